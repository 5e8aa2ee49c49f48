import pLimit from 'p-limit';
import { digestOf, isSameData } from '../core/hashing.ts';
import { describePublished, isReadBack, type Manifest, publishedOf, type TableRecord } from '../estate/record.ts';
import { readRecord } from '../estate/store.ts';
import { seen } from '../estate/transitions.ts';
import type { Context } from '../model/context.ts';
import { descriptionOf, type Fingerprint, isSameVersion, type SourceVersion } from '../model/source-format.ts';
import type { Table } from '../model/table.ts';
import type { Target } from '../model/target.ts';
import { checkPartFiles, isSkippedByReaders } from '../output/part-files.ts';
import { partsFolder, partsPath, tableFolder } from '../output/table-folder.ts';
import type { FolderContext } from '../scan/context.ts';
import { joinLocation } from '../storage/location.ts';
import { replacementMarker } from '../storage/publish-by-copy.ts';
import { whyNotLoaded } from './load.ts';
import type { NextStep } from './next-step.ts';
import type { Run } from './run.ts';
import { formatFor, mendFormat } from './table-format.ts';
import { hasSameTypes } from './user-formats.ts';

/** A change to these has a table read again only if `hasSameTypes` says so. */
const outsideKey = ['load', 'tableFormat', 'times', 'datetimes'];

/** Each question may start a SAS. */
const serverTurn = pLimit(16);

/** Records hold `settingsKey`, so any change to what goes into it would have every table moved again. */
export async function settingsKeyOf(context: FolderContext, table: Table): Promise<string> {
  const { out, home } = context.folder;
  const settings = Object.entries(table.settings).filter(
    ([name, value]) => !outsideKey.includes(name) && (name !== 'route' || value !== 'direct'),
  );
  return digestOf([
    settings.sort(([a], [b]) => (a < b ? -1 : 1)),
    out !== home && out,
    context.target?.settingsKey,
    await descriptionOf(context, table),
  ]);
}

/** Where not even a server can tell whether a table has changed, it counts as changed in every new run. */
export async function sourceVersionOf(
  run: Run,
  table: Table,
  { fingerprint, inodes }: Fingerprint,
): Promise<SourceVersion> {
  const revision = (await needsRevision(run, table)) ? ((await revisionOf(run, table)) ?? run.record.since) : undefined;
  return { fingerprint, inodes, revision, settingsKey: await settingsKeyOf(run, table) };
}

/** Whether a table's files do not tell its state. */
export async function needsRevision({ registry }: Context, table: Table): Promise<boolean> {
  return !(await registry.format(table.source.kind)).inspect || table.settings.query !== undefined;
}

export async function revisionOf(context: Context, table: Table): Promise<string | undefined> {
  const ask = await context.registry.capability(table.route, 'revision');
  return ask && serverTurn(ask, context, table);
}

/** The step for a table whose published version is of this very source and these settings, and is all still there. */
export async function stepIfUnchanged(
  run: Run,
  table: Table,
  record: TableRecord,
  source: SourceVersion,
): Promise<NextStep | undefined> {
  const { target, folder } = run;
  const manifest = publishedOf(record);
  if (!manifest || manifest.wrong || !isSameVersion(manifest, source) || (target && !isReadBack(manifest)))
    return undefined;
  // The settings' key does not tell the direct route from none, but whoever names it wants parts.
  if (table.settings.route === 'direct' && manifest.parts.length === 0) return undefined;
  if (!(await hasSameTypes(run, table, manifest.columns)) || (await findWrongPart(run, manifest, true)))
    return undefined;
  if (source.inodes && !manifest.inodes) await seen(folder, table, { inodes: source.inodes });
  const hasLog = record.log !== undefined || formatFor(table) !== 'parquet';
  const isMended = hasLog && (await mendFormat(run, await readRecord(folder, table), formatFor(table)));
  const step = await stepToTarget(run, table, isMended ? await readRecord(folder, table) : record);
  if (!isMended || step?.next !== 'end') return step;
  const note = `It was written again from its published parts, in the format ${formatFor(table)}.`;
  return { ...step, result: { ...step.result, notes: [...(step.result.notes ?? []), note] } };
}

async function stepToTarget(run: Run, table: Table, record: TableRecord): Promise<NextStep | undefined> {
  const { target, folder } = run;
  const [manifest] = record.versions;
  if (target) {
    const state = record.targets[target.name];
    const isAsAsked = !state?.wrong && isSameData(state?.form, target.formOf(table));
    if (!isAsAsked || (await whyNotLoaded({ ...run, target }, record, manifest)))
      return manifest.parts.length > 0 ? loadStep(target, table) : undefined;
  }
  // The output folder may have moved since.
  const place = manifest.result.folder && tableFolder(folder.slot(table), manifest);
  const result = { ...describePublished(record, manifest), folder: place };
  const isThisRuns = (result.finished ?? '') >= run.record.since;
  return {
    next: 'end',
    result: isThisRuns ? result : { ...result, status: 'unchanged', earlierStatus: result.status },
  };
}

export function loadStep(target: Target, table: Table): NextStep {
  return { next: 'load', doing: 'Load and check', request: { table, form: target.formOf(table) } };
}

/**
 * Says what is wrong, unless a table's folder holds just its parts and they are as they were made. A part whose times have
 * changed is read, and a caller that holds the lock has the new times recorded.
 */
export async function findWrongPart(
  { storage, folder }: FolderContext,
  manifest: Manifest,
  holdsLock = false,
): Promise<string | undefined> {
  const { table, parts } = manifest;
  if (parts.length === 0) return undefined;
  const slot = folder.slot(table);
  const [path, published] = [partsPath(slot, manifest), partsFolder(slot, manifest)];
  const { found, others } = await checkPartFiles(storage, published, parts);
  if (others.some(({ name }) => name === replacementMarker))
    return `The replacement of ${path} has not been completed, so it cannot be read.`;
  if (!found.some(Boolean) && !(await storage.stat(published))) return `${path} is missing.`;
  const wrong = parts.find((_, index) => !found[index]);
  if (wrong) return `${joinLocation(path, wrong.name)} is missing, or is not as it was made.`;
  // The readers of a log take no file that it does not name.
  const foreign = !manifest.commits && others.find((entry) => !isSkippedByReaders(entry));
  if (foreign) return `${joinLocation(path, foreign.name)} is not one of the table's parts.`;
  if (holdsLock && found.some((part, index) => part !== parts[index]))
    await seen(folder, table, { parts: found.filter((part) => part !== undefined) });
  return undefined;
}
