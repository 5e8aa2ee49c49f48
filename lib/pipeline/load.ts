import { lookAtEach, pick } from '../core/collections.ts';
import { FerryError, toFailure } from '../core/errors.ts';
import { describePublished, type Manifest, shortName, type TableRecord } from '../estate/record.ts';
import { requirePublished } from '../estate/store.ts';
import { loaded, partsFoundWrong, seen } from '../estate/transitions.ts';
import type { TableResult } from '../model/result.ts';
import type { JobControls } from '../model/server.ts';
import { limitsOf } from '../model/standing.ts';
import type { Table } from '../model/table.ts';
import { targetColumns } from '../model/target-columns.ts';
import type { Form, TableToLoad, Target } from '../model/target.ts';
import type { PartFile } from '../output/part-files.ts';
import { partsFolder, tableFolder } from '../output/table-folder.ts';
import { findUnlinked, linkParts, storedName, storeOf } from '../output/version-store.ts';
import type { FolderContext } from '../scan/context.ts';
import { addressForEngines, joinLocation } from '../storage/location.ts';
import { holdsBackAsMuch } from './decisions.ts';
import { frozenLabels } from './frozen-formats.ts';
import { labelledColumns } from './user-formats.ts';

/** A table whose published parts are as recorded, and how the target is to hold it. */
export interface LoadRequest {
  table: Table;
  form: Form;
}

type Loading = FolderContext & { target: Target };

const reloadedNote = 'Its entry in the target was brought up to date from its published parts.';

/** Hands all the tables to the target at once, so that it can write them together. */
export async function loadTables(
  context: Loading,
  requests: LoadRequest[],
  { signal, complete }: JobControls<TableResult>,
): Promise<void> {
  const prepared = await lookAtEach(requests, async (request) => {
    const [outcome] = await Promise.allSettled([prepare(context, request)]);
    return outcome;
  });
  await Promise.all(
    prepared.map((outcome, index) =>
      complete(requests[index].table, () =>
        outcome.status === 'fulfilled' ? load(context, outcome.value, signal) : Promise.reject(outcome.reason),
      ),
    ),
  );
}

/** A quick look at whether the target holds the published version, in the form that it was loaded in. */
export async function whyNotLoaded(
  context: Loading,
  record: TableRecord,
  manifest: Manifest,
): Promise<string | undefined> {
  const state = record.targets[context.target.name];
  if (!state) return 'It is published, but has not been loaded into the target.';
  if (state.version !== manifest.version) return 'The target does not have its published version.';
  const lost = state.readsStore && (await findUnlinked(context.folder.slot(record), manifest));
  if (lost) return `The target reads it through ${lost}, which is missing or is not as it was made.`;
  return context.target.whyNotHeld(await tableToLoad(context, record, manifest, state.form));
}

/** A published table as the target takes it. */
export async function tableToLoad(
  context: Loading,
  { targets, hold, log }: TableRecord,
  manifest: Manifest,
  form: Form,
  readsStore = targets[context.target.name]?.readsStore,
): Promise<TableToLoad> {
  const { table, version, columns, serverColumns, parts, result, indexes, unloaded } = manifest;
  const state = targets[context.target.name];
  const slot = context.folder.slot(table);
  const locationOf = (part: PartFile) =>
    readsStore ? joinLocation(storeOf(slot), storedName(part)) : joinLocation(partsFolder(slot, manifest), part.name);
  return {
    ...((state?.version === version && state.table) || {
      ...context.target.nameOf(table),
      version: shortName(manifest),
    }),
    ...form,
    label: result.label ?? '',
    columns: serverColumns ?? targetColumns(columns),
    rows: result.rows,
    limits: limitsOf(table) ?? { where: result.subset?.where, drop: result.subset?.columnsLeftOut },
    holdsBackMore: !holdsBackAsMuch(state?.limits ?? {}, table.settings),
    parts: parts.map((part) => ({ location: locationOf(part), bytes: part.bytes })),
    lakehouse: log && {
      format: log.format,
      folder: addressForEngines(tableFolder(slot, manifest)),
      commitFile: log.commitFile,
    },
    proof: unloaded?.proof,
    labels: await (hold?.formats ? frozenLabels(context, hold.formats) : labelledColumns(context, manifest)),
    indexes,
    isWrong: state?.wrong !== undefined,
    figures: state?.figures,
  };
}

async function prepare(context: Loading, { table, form }: LoadRequest) {
  const [record, manifest] = await requirePublished(context.folder, table);
  // A view of the store goes on giving this version while the next one is published.
  const { isLinked: readsStore, parts } =
    form.load === 'view'
      ? await linkParts(context.folder.slot(table), manifest)
      : { isLinked: false, parts: manifest.parts };
  return {
    manifest: { ...manifest, parts },
    form,
    readsStore,
    table: { ...(await tableToLoad(context, record, manifest, form, readsStore)), replace: context.settings.replace },
  };
}

async function load(
  { target, folder }: Loading,
  { manifest, form, readsStore, table }: Awaited<ReturnType<typeof prepare>>,
  signal: AbortSignal,
): Promise<TableResult> {
  const { version, unloaded } = manifest;
  const { held, ...outcome } = await target.load(table, signal).catch(async (error: unknown) => {
    await Promise.allSettled([seen(folder, manifest.table, { parts: manifest.parts })]);
    if (!(error instanceof FerryError)) throw error;
    if (error.code === 'verification-failed')
      await partsFoundWrong(folder, manifest.table, { error: toFailure(error), against: 'source' });
    if (!unloaded) throw error;
    throw new FerryError(
      error.code,
      `${error.message} The Parquet is published, but the table is not in the target yet.`,
      error,
    );
  });
  const name = held ? { library: table.library, table: table.table, version: table.version } : undefined;
  const limits = pick(manifest.table.settings, ['where', 'query', 'keep', 'drop']);
  const record = await loaded(folder, manifest, target.name, {
    ...outcome,
    version,
    form,
    readsStore,
    limits,
    table: name,
  });
  const result = {
    ...describePublished(record, record.versions[0]),
    folder: tableFolder(folder.slot(manifest.table), manifest),
  };
  if (unloaded) return result;
  return {
    ...result,
    status: 'unchanged',
    earlierStatus: result.status,
    notes: [...(result.notes ?? []), reloadedNote],
  };
}
