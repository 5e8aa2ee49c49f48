import { groupBy, lookAtEach, memoizeByIdentity } from '../core/collections.ts';
import { toFailure } from '../core/errors.ts';
import { emptyRecord, type Manifest, type TableRecord, unlistedSubject } from '../estate/record.ts';
import { type Facts, type Judgement, judgeTable, type Look, type SourceLook } from '../estate/standing.ts';
import { isReadable, publishedIn, readRecords, type Records } from '../estate/store.ts';
import type { Registry } from '../model/context.ts';
import type { TableDetails } from '../model/result.ts';
import { fingerprint } from '../model/source-format.ts';
import { pathOf, type Table, type TableId } from '../model/table.ts';
import { OutputFolder } from '../output/folder.ts';
import { findUnrecorded } from '../output/foreign-files.ts';
import { createContext, type FolderContext } from '../scan/context.ts';
import { type Amendments, type CallInForce, type InForce, readInForce, settingsOfCall } from '../scan/in-force.ts';
import { withRememberedEncoding } from '../scan/remembered-encoding.ts';
import { chooser, refuseUnknownTables } from '../scan/selection.ts';
import { prunedTable, type Survey, type SurveyedTable, surveySources } from '../scan/survey.ts';
import type { Settings } from '../settings/schema.ts';
import { finderOf } from '../settings/table-settings.ts';
import { familyNotices } from './describe-families.ts';
import { type FamilyLook, lookAtFamilies, mendFamilies } from './families.ts';
import { findBrokenSignoffs } from './kept-versions.ts';
import { whyNotLoaded } from './load.ts';
import { findUnrecordedStores, findUnrecordedVersions, lookAtUnrecorded } from './signoff/unrecorded-versions.ts';
import { findFormatFault, findHeldFormatFault, formatInForce } from './table-format.ts';
import { findWrongPart, revisionOf, settingsKeyOf } from './unchanged.ts';
import { accountForFormats, hasSameTypes } from './user-formats.ts';

/** One table, as it was just found. */
export interface TableLook extends Omit<SurveyedTable, 'source' | 'leftOut'> {
  facts: Facts;
  judgement: Judgement;
  /** The call in force for it, unless the output folder remembers none at all. */
  inForce?: CallInForce;
  /** What its formats now come to. */
  formats: Partial<TableDetails>;
}

export interface EstateLook extends Pick<Survey, 'unseen' | 'notices' | 'others'> {
  folder: OutputFolder;
  inForce: InForce;
  tables: TableLook[];
  families: FamilyLook[];
  /** When it began. */
  time: string;
}

export interface LookOptions extends Amendments {
  /** Tables whose server has just been asked about them, by `pathOf`. */
  justAsked?: Set<string>;
  /** A run is writing to the target, and would have to make way for a look. So only the records say what it holds. */
  isTargetInUse?: boolean;
  /** Records that were read a moment ago. */
  earlier?: Records;
}

/**
 * Looks at every source, record, part and target of an output folder, by sizes, times and marks, and judges each table.
 * It changes nothing and needs no lock. What it gives is good for as long as `use` takes.
 */
export async function withLook<T>(
  registry: Registry,
  folder: OutputFolder,
  options: LookOptions,
  use: (look: EstateLook) => Promise<T> | T,
): Promise<T> {
  const time = new Date().toISOString();
  const inForce = await readInForce(registry, folder, options);
  try {
    const records = await readRecords(folder, options.earlier);
    const survey = await surveySources(inForce, records);
    const unrecorded = await unrecordedTables(inForce, records, options);
    for (const [path, table] of unrecorded)
      if (!survey.tables.has(path))
        survey.tables.set(path, { subject: unlistedSubject(table), source: { found: 'nothing' } });
    const signed = await findUnrecordedVersions(folder, records);
    const signedBy = new Map(groupBy(signed, ({ table }) => pathOf(table)));
    for (const [path, [{ table }]] of signedBy)
      if (!survey.tables.has(path)) survey.tables.set(path, prunedTable(table));

    const notices = new Map(survey.notices.map((notice) => [JSON.stringify(notice), notice]));
    const fallback = createContext(registry, settingsOfCall({ command: 'convert', flags: {} }, folder), folder);
    const tables = await lookAtEach([...survey.tables], async ([path, { source, leftOut, ...surveyed }]) => {
      const call = (surveyed.of ?? inForce.sources.at(-1))?.callFor(surveyed.subject);
      const context = withoutWrites(call?.context ?? fallback);
      const record = records.get(path) ?? emptyRecord(surveyed.subject);
      const facts: Facts = { leftOut, source, record, isUnrecorded: unrecorded.has(path) };
      const manifest = publishedIn(records, record);
      if (isReadable(record) && surveyed.table && !leftOut && (manifest ?? record.noColumns))
        facts.source = await lookAtSource(context, surveyed.table, manifest, options.justAsked?.has(path));
      if (isReadable(record) && manifest) {
        facts.parts = await looking(findWrongPart(context, manifest));
        facts.format = await looking(lookAtFormat(context, record, facts.source));
        facts.target = await lookAtTarget(context, record, manifest, surveyed.table ?? manifest.table, options);
      }
      if (isReadable(record)) facts.brokenSignoffs = await findBrokenSignoffs(context, record).catch(() => []);
      facts.unrecordedVersions = await lookAtUnrecorded(context, signedBy.get(path) ?? []).catch(() => []);
      // Where the catalogs cannot be searched, every user format is listed as not carried.
      const frozen = isReadable(record) && record.hold?.formats;
      const formats = frozen
        ? { ...frozen, notices: [] }
        : manifest && (await accountForFormats(context, manifest).catch(() => undefined));
      for (const notice of formats?.notices ?? []) notices.set(JSON.stringify(notice), notice);
      return { ...surveyed, facts, judgement: judgeTable(facts), inForce: call, formats: formats?.details ?? {} };
    });
    const families = options.isTargetInUse ? [] : await lookAtFamilies(inForce, tables);
    const all = [...notices.values(), ...familyNotices(families)];
    return await use({ ...survey, folder, inForce, tables, families, notices: all, time });
  } finally {
    await inForce.close();
  }
}

/** Brings the families' views up to date, and gives the look as it then is. It needs the output's lock. */
export async function withFamiliesMended(look: EstateLook): Promise<EstateLook> {
  const families = await mendFamilies(look.families);
  const faults = familyNotices(families).filter(({ kind }) => kind === 'family');
  return { ...look, families, notices: [...look.notices.filter(({ kind }) => kind !== 'family'), ...faults] };
}

/** The record and the published version of a table that has both. */
export function publishedAt({ facts: { record } }: TableLook): [TableRecord, Manifest] | undefined {
  return isReadable(record) && record.versions.length > 0 ? [record, record.versions[0]] : undefined;
}

/** The tables that `--tables`, `--tables-from` and `--exclude` choose. A name that is no table's is an error. */
export function chooseAmong(settings: Settings, { tables }: EstateLook): TableLook[] {
  refuseUnknownTables(
    { ...settings, libraries: {} },
    tables.map(({ subject }) => subject),
  );
  const whyNotChosen = chooser(settings);
  return tables.filter(({ subject }) => !whyNotChosen(subject));
}

/** A server that cannot say whether a table has changed is taken at its last word. */
async function lookAtSource(
  context: FolderContext,
  listed: Table,
  manifest?: Manifest,
  wasJustAsked = false,
): Promise<SourceLook> {
  try {
    const { source, fingerprint: files, inodes, lockedAt } = await fingerprint(context, listed);
    const table = await withRememberedEncoding(context, { ...listed, source }, manifest);
    const isAsked = !wasJustAsked && manifest?.revision !== undefined;
    const now = {
      fingerprint: files,
      inodes,
      revision: (isAsked ? await revisionOf(context, table) : undefined) ?? manifest?.revision,
      settingsKey: await settingsKeyOf(context, table),
      isLocked: lockedAt !== undefined,
      hasSameTypes: await hasSameTypes(context, table, manifest?.columns ?? []),
    };
    return { found: 'table', now };
  } catch (error) {
    return { found: 'table', error: toFailure(error) };
  }
}

/** A table that no run will read again may have columns that the format does not take. */
function lookAtFormat(context: FolderContext, record: TableRecord, source: SourceLook): Promise<string | undefined> {
  const isRunsToMend = source.found === 'table' && !record.hold;
  return (isRunsToMend ? findFormatFault : findHeldFormatFault)(
    context,
    record,
    formatInForce(context.settings, record),
  );
}

async function lookAtTarget(
  context: FolderContext,
  record: TableRecord,
  manifest: Manifest,
  table: Table,
  { isTargetInUse }: LookOptions,
): Promise<Facts['target']> {
  const { target, settings } = context;
  if (!target) return undefined;
  const isLoaded = record.targets[target.name]?.version === manifest.version;
  const look = await looking(
    isTargetInUse && isLoaded ? Promise.resolve(undefined) : whyNotLoaded({ ...context, target }, record, manifest),
  );
  const isCatalog = manifest.table.source.kind === 'sas7bcat';
  return {
    name: target.name,
    form: target.formOf({ ...table, settings: finderOf(settings)(record.library, record.name, isCatalog) }),
    look,
  };
}

function looking(finding: Promise<string | undefined>): Promise<Look> {
  return finding.then(
    (why): Look => (why ? { found: 'wrong', why } : { found: 'right' }),
    (error: unknown): Look => ({ found: 'unseen', error: toFailure(error) }),
  );
}

/** Tables that people can read though their records are lost. */
async function unrecordedTables(
  { sources }: InForce,
  records: Records,
  { isTargetInUse }: LookOptions,
): Promise<Map<string, TableId>> {
  const context = sources.at(-1)?.context;
  if (!context || isTargetInUse) return new Map();
  const isKnown = (table: TableId) => publishedIn(records, table) !== undefined;
  const found = [
    ...(await findUnrecorded(context.storage, context.folder, isKnown)),
    ...(await findUnrecordedStores(context, records)),
    // A target that cannot be looked at says so for each of its tables.
    ...((await context.target?.list().catch(() => [])) ?? []).filter((table) => !isKnown(table)),
  ];
  return new Map(found.map((table) => [pathOf(table), table]));
}

/** A run keeps the formats that it has read, and a look must not. */
const withoutWrites = memoizeByIdentity((context: FolderContext): FolderContext => {
  const { formats } = context;
  return {
    ...context,
    formats: { of: (user) => formats.of(user), remember: async () => {}, refresh: () => formats.refresh() },
  };
});
