import { lookAtEach } from '../core/collections.ts';
import { holdIn, isReadable, publishedIn, readRecords, type Records } from '../estate/store.ts';
import type { Context } from '../model/context.ts';
import { failedResult, skippedResult, type TableResult } from '../model/result.ts';
import { wholeLibrary } from '../model/standing.ts';
import { type Inventory, pathOf, type Table, type TableId } from '../model/table.ts';
import type { FindPublished } from '../model/target.ts';
import type { OutputFolder } from '../output/folder.ts';
import type { Settings } from '../settings/schema.ts';
import { accountForAbsences, missingTables, retiredIn } from './absences.ts';
import { refuseTooManyTables, takeInventory } from './inventory.ts';
import { refuseWorkingInSource, refuseWritingToSource } from './placement.ts';
import { withRememberedEncoding } from './remembered-encoding.ts';
import { excludedBy, mayChooseFrom, refuseUnknownTables, selector } from './selection.ts';
import { refuseWhollyUnresolved } from './sources.ts';
import { refuseIdleGlobs, refuseUselessSubsetting } from './subsetting.ts';

/** What a run is to move, and the results that are known before it starts. */
export interface Selection extends Pick<Inventory, 'others' | 'notices'>, Partial<Pick<Inventory, 'leftBehind'>> {
  tables: Table[];
  decided: TableResult[];
  /** As they were read for it, so that a look soon after need not parse them again. It is emptied after a minute. */
  records?: Records;
}

const recordsKeptMs = 60_000;

/** Gives a further reason for a run to pass a table by. */
export type Narrowing = (table: Table) => string | undefined;

/** It writes nothing. */
export async function selectTables(
  context: Context & { folder?: OutputFolder },
  whyPassedBy?: Narrowing,
): Promise<Selection> {
  return (await scanSources(context, whyPassedBy)).selection;
}

/** The selection, with all that it was made from. */
export async function scanSources(
  context: Context & { folder?: OutputFolder },
  whyPassedBy?: Narrowing,
): Promise<{ selection: Selection; inventory: Inventory }> {
  const { settings, folder, target } = context;
  const sources = await context.sources();
  if (folder) {
    refuseWhollyUnresolved(sources);
    await refuseWritingToSource(folder, sources);
  }
  await refuseWorkingInSource(settings, sources);
  const inventory = await takeInventory(context);
  const records: Records = folder ? await readRecords(folder) : new Map();
  refuseUnknownNames(settings, inventory, records);

  const whyNotChosen = selector({ ...settings, exclude: undefined });
  const isExcluded = (table: TableId) => excludedBy(context.settingsFor(table))(table);
  const { others, leftBehind } = inventory;
  const selection: Selection = {
    tables: [],
    decided: [],
    others,
    leftBehind,
    notices: [...inventory.notices],
    records,
  };
  for (const table of inventory.tables) {
    const reason = isExcluded(table)
      ? 'Left out by --exclude.'
      : (whyHeld(settings, records, table) ?? whyPassedBy?.(table) ?? whyNotChosen(table));
    if (reason) selection.decided.push(skippedResult(table, reason));
    else selection.tables.push(table);
  }
  refuseTooManyTables(selection.tables.length);
  selection.tables = await lookAtEach(selection.tables, (table) =>
    withRememberedEncoding(context, table, publishedIn(records, table)),
  );
  await refuseUselessSubsetting(context, selection.tables);
  selection.notices.push(...(await refuseIdleGlobs(context, selection.tables, inventory, records)));
  const findPublished: FindPublished = async (isWanted) =>
    [...records.values()]
      .filter(isReadable)
      .filter(isWanted)
      .flatMap(({ versions, targets }) =>
        versions.slice(0, 1).map(({ table }) => ({ table, targets: Object.keys(targets) })),
      );
  if (target) selection.tables = await target.admit(selection.tables, findPublished);

  const missing = missingTables(records, new Set(inventory.tables.map(pathOf)));
  const isRetired = retiredIn(records);
  const { unseen, notices } = accountForAbsences(
    (table) => isExcluded(table) || isRetired(table),
    sources,
    inventory,
    missing,
    folder,
  );
  for (const { library, reason, error } of unseen.filter((one) => mayChooseFrom(settings, one.library)))
    selection.decided.push(failedResult({ ...wholeLibrary(library), reason }, error));
  selection.notices.push(...notices);
  setTimeout(letGo, recordsKeptMs, new WeakRef(records)).unref();
  return { selection, inventory };
}

/** A long run must not hold every record in memory. */
function letGo(records: WeakRef<Records>): void {
  records.deref()?.clear();
}

/** `--replace` with `--tables` is a person's word that a restored table is to follow its source again. */
function whyHeld({ replace, tables }: Settings, records: Records, table: TableId): string | undefined {
  const hold = holdIn(records, table)?.kind;
  if (hold === 'retired') return 'It is retired, so no run replaces it.';
  return hold && !(replace && tables) ? 'An earlier version was restored, so no run replaces it.' : undefined;
}

export function refuseUnknownNames(
  settings: Settings,
  { tables, libraries, unlisted }: Inventory,
  records: Records,
): void {
  refuseUnknownTables(settings, [...tables, ...records.values()], {
    listed: libraries.map(({ name }) => name),
    unlisted: unlisted.map(({ library }) => library),
  });
}
