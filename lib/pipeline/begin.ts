import { changeCalls, type SourcesCall, withCall } from '../estate/calls.ts';
import { finishAllPublishing } from '../estate/publish.ts';
import { publishedOf, type TableRecord } from '../estate/record.ts';
import { isReadable, readRecords, tablesIn, type UnreadableRecord } from '../estate/store.ts';
import { unheld } from '../estate/transitions.ts';
import type { Context, Registry } from '../model/context.ts';
import { standingOf, wholeLibrary } from '../model/standing.ts';
import { pathOf, type TableId } from '../model/table.ts';
import { claimRemoteOutput } from '../output/folder-id.ts';
import { OutputFolder } from '../output/folder.ts';
import { findUnrecorded } from '../output/foreign-files.ts';
import type { Request } from '../output/request.ts';
import { readLastReport } from '../report/build.ts';
import { createContext, type FolderContext, withTarget } from '../scan/context.ts';
import { rememberNames } from '../scan/places.ts';
import { type Narrowing, type Selection, selectTables } from '../scan/select-tables.ts';
import type { Call } from '../settings/call.ts';
import { scanInForce } from './unattended.ts';

/** What a run is to do, worked out before it holds the output folder. */
export interface RunPlan {
  context: FolderContext;
  selection: Selection;
  /** Each list of sources that was read, with the tables that it gave. */
  scans: { context: FolderContext; selection: Selection }[];
  /** The tables of `--only-failed`. */
  failed?: TableId[];
}

type Asked = Pick<Request, 'settings' | 'call' | 'only' | 'isUnattended'>;

/** A person's run goes by what that person gave. It writes nothing. */
export async function planRun(registry: Registry, request: Asked): Promise<RunPlan> {
  const { settings, only, call, isUnattended } = request;
  const folder = OutputFolder.of(settings);
  const bare = createContext(registry, settings, folder);
  const context = call?.command === 'convert' ? bare : await withTarget(bare);
  const failed = settings.onlyFailed ? await failedTables(folder) : undefined;
  const [hasFailed, isPicked] = [failed && new Set(failed.map(pathOf)), only && new Set(only)];
  const whyPassedBy: Narrowing = (table) => {
    if (hasFailed && ![table, wholeLibrary(table.library)].some((one) => hasFailed.has(pathOf(one))))
      return 'It had not failed, and --only-failed was given.';
    return isPicked && !isPicked.has(pathOf(table)) ? 'The watch did not pick it this time.' : undefined;
  };
  const scans =
    isUnattended && call
      ? await scanInForce(context, call, whyPassedBy)
      : [{ context, selection: await selectTables(context, whyPassedBy) }];
  const all = scans.map(({ selection }) => selection);
  const selection = {
    tables: [...new Map(all.flatMap(({ tables }) => tables).map((table) => [pathOf(table), table])).values()],
    decided: all.flatMap(({ decided }) => decided),
    others: all.flatMap(({ others }) => others),
    notices: all.flatMap(({ notices }) => notices),
    records: all.at(-1)?.records,
  };
  const listed = [...selection.tables, ...selection.decided].filter(({ library }) =>
    hasFailed?.has(pathOf(wholeLibrary(library))),
  );
  return {
    context,
    selection,
    scans,
    failed: failed && [...failed, ...listed.map(({ library, name }) => ({ library, name }))],
  };
}

/** What a run does once it holds the output folder, before any table moves. From here on, its call is in force. */
export async function beginRun(
  { context, selection, scans, failed }: RunPlan,
  { call, isUnattended }: Asked,
): Promise<void> {
  const { folder, settings } = context;
  await claimOutput(context);
  await finishAllPublishing(context);
  // A restored table is among a run's tables only where a person has said that it is to follow its source again.
  if (settings.replace) for (const table of selection.tables) await unheld(folder, table).catch(() => {});
  for (const scan of scans) await rememberNames(scan.context, scan.selection);
  if (call && !isUnattended)
    await recordCall(context, call, failed ?? (call.flags.tablesFrom ? settings.wave : undefined));
  if (isUnattended) for (const scan of scans) await recordLibraries(scan.context);
}

/** `listed` are the only tables that the call is about, where no pattern gives them. */
export async function recordCall(context: FolderContext, call: Call, listed?: TableId[]): Promise<void> {
  const { sources, tables } = context.settings;
  const made = {
    call,
    sources,
    tables: call.flags.tables ? tables : undefined,
    listed: listed?.map(({ library, name }) => ({ library, name })),
    libraries: await librariesOf(context),
  };
  await changeCalls(context.folder, (calls) => withCall(calls, made));
}

/** A program may have gained a library since a person last gave it. */
async function recordLibraries(context: FolderContext): Promise<void> {
  const [libraries, { sources }] = [await librariesOf(context), context.settings];
  await changeCalls(context.folder, (calls) => {
    const own =
      calls.sources.findLast((one) => one.sources.some((source) => sources.includes(source))) ?? calls.sources.at(-1);
    const withLibraries = (one: SourcesCall) =>
      one === own ? { ...one, libraries: [...new Set([...one.libraries, ...libraries])] } : one;
    return { ...calls, sources: calls.sources.map(withLibraries) };
  });
}

async function librariesOf({ sources }: Context): Promise<string[]> {
  return Array.from((await sources()).names.values(), ({ name }) => name);
}

function claimOutput({ storage, folder, settings }: FolderContext): Promise<void> {
  const isOthers = async () => {
    const known = new Set(
      [...(await tablesIn(folder, 'manifests')), ...(await tablesIn(folder, 'publishing'))].map(pathOf),
    );
    return known.size === 0 && (await findUnrecorded(storage, folder, () => false)).length > 0;
  };
  return claimRemoteOutput(storage, folder, { replace: settings.replace, isOthers });
}

/** A library that could not be seen has no record, so the last report tells of those. */
async function failedTables(folder: OutputFolder): Promise<TableId[]> {
  const hasFailed = (record: TableRecord | UnreadableRecord) =>
    !isReadable(record) ||
    record.failure ||
    publishedOf(record)?.wrong ||
    Object.values(record.targets).some(({ wrong }) => wrong);
  const reported = (await readLastReport(folder.home))?.tables.filter((table) => standingOf(table) === 'failed') ?? [];
  const recorded = [...(await readRecords(folder)).values()].filter(hasFailed);
  return [...recorded, ...reported].map(({ library, name }) => ({ library, name }));
}
