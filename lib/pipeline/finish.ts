import { lookAtEach, omit } from '../core/collections.ts';
import { type ErrorCode, errorCodes, type Failure, toFailure } from '../core/errors.ts';
import { failed, succeeded } from '../estate/transitions.ts';
import type { Registry } from '../model/context.ts';
import type { FollowUp } from '../model/follow-up.ts';
import { failedResult, hasArrived, type TableResult } from '../model/result.ts';
import { pathOf, type Table, titleOf } from '../model/table.ts';
import { checkpointOf } from '../output/checkpoint.ts';
import { OutputFolder } from '../output/folder.ts';
import { withOutputLock } from '../output/lock.ts';
import { permissionsOf } from '../output/permissions.ts';
import { completeRun, readRunRecord, recordStartFailure } from '../output/run-record.ts';
import { buildReport, readLastReport, writeReport } from '../report/build.ts';
import { type ContentsByTable, contentsOfVersions } from '../report/contents.ts';
import { keepReport, lastCompletion } from '../report/history.ts';
import { lossesOf } from '../report/losses.ts';
import type { Report } from '../report/report.ts';
import type { Notice } from '../sas-language/library.ts';
import type { Selection } from '../scan/select-tables.ts';
import type { Call } from '../settings/call.ts';
import type { Settings } from '../settings/schema.ts';
import { localDisk } from '../storage/local.ts';
import { describeEstate, type Estate } from './describe-estate.ts';
import { forgetWithdrawn } from './forget.ts';
import { loadOthers } from './load-others.ts';
import { type EstateLook, publishedAt, withFamiliesMended, withLook } from './look.ts';
import { permitTables } from './permit-tables.ts';
import type { Run } from './run.ts';
import { showStandings } from './show-standings.ts';

export type Ending = Pick<Report['run'], 'outcome' | 'error'>;

interface Settled {
  estate: Pick<Estate, 'tables' | 'otherMembers' | 'notices'>;
  contents?: ContentsByTable;
  /** Why the estate could not be looked at. */
  refusal?: Failure;
}

/** A run that cannot look at the estate still writes a report, lest the last one pass for its own. */
const unseenEstate: Settled['estate'] = { tables: [], otherMembers: [], notices: [] };

export const notReached = 'The run ended before it was done. Run the same command again to continue.';

/** Faults of the surroundings, which say nothing against the parts made so far. */
const keepsItsParts: ErrorCode[] = [
  'disk-full',
  'access-denied',
  'path-mismatch',
  'output-occupied',
  'target-refused',
  'sas-needed',
  'source-missing',
  'dictionary-missing',
  'dictionary-stale',
  'partition-mismatch',
  'decision-needed',
];

/** Nothing of the table is published, and its previous version stays. A fault in clearing up must not hide the failure. */
export async function failTable(run: Run, table: Table, failure: Failure): Promise<TableResult> {
  const checkpoint = checkpointOf(run, table);
  const { route, reason } = (await checkpoint.readPlan().catch(() => undefined)) ?? table;
  const isResumable = errorCodes[failure.code].retry || keepsItsParts.includes(failure.code);
  if (!isResumable && !run.followUp) await Promise.allSettled([checkpoint.discard()]);
  // The unpacked copy of a gzipped source holds every row and column, and the next run can make it again.
  await Promise.allSettled([localDisk.remove(run.folder.work(table, 'unpacked'))]);
  return failedResult({ ...table, route, reason }, failure);
}

/** Records how the tables ended, looks at the whole estate, and writes `report.json` and `report.html`. */
export async function finishRun(
  run: Run,
  selection: Omit<Selection, 'tables'>,
  results: TableResult[],
  given: Ending,
  signal?: AbortSignal,
): Promise<Report> {
  const { record, folder, settings } = run;
  await lookAtEach(results, (result) => recordEnd(folder, result));
  const { estate, contents, refusal } = await settleEstate(run, selection, results, given, signal).catch(refusedLook);
  const ending: Ending = refusal ? { outcome: 'failed', error: given.error ?? refusal } : given;
  // A run that was refused for these settings still leaves its report.
  const permissions = await permissionsOf(settings).catch(() => undefined);
  const told = new Set(estate.notices.map(({ file, message }) => `${file} ${message}`));
  const ofRun = selection.notices.filter(
    ({ kind, file, message }) => kind === 'warning' && !told.has(`${file} ${message}`),
  );
  const report = buildReport({
    ...aboutRun(run, ending),
    ...estate,
    losses: lossesOf(estate.tables, folder, await lastCompletion(folder.home, record.id)),
    notices: [...estate.notices, ...ofRun],
  });
  await keepReport(report, folder.home);
  await writeReport(report, folder.home, 'report', permissions, contents);
  if (ending.outcome === 'completed') await completeRun(folder.home, record);
  return report;
}

/** Does what is left to do for the estate as a whole, and describes it as it then is. */
async function settleEstate(
  run: Run,
  selection: Omit<Selection, 'tables'>,
  results: TableResult[],
  ending: Ending,
  signal?: AbortSignal,
): Promise<Settled> {
  const { folder, registry } = run;
  const options = {
    justRead: run.call?.file?.path,
    justAsked: new Set(results.filter(hasArrived).map(pathOf)),
    earlier: selection.records,
  };
  const all = [...selection.decided, ...results];
  const notices: Notice[] = [];
  const conclude = async (look: EstateLook) => {
    const estate = await concludeFrom(run.target ? await withFamiliesMended(look) : look, all);
    const published = look.tables.flatMap((table) => publishedAt(table)?.[1] ?? []);
    const contents = contentsOfVersions(published, estate.tables.length);
    return { estate: { ...estate, notices: [...estate.notices, ...notices] }, contents };
  };
  return (
    (await withLook(registry, folder, options, async (look) => {
      const isToLoad = run.target && ending.outcome === 'completed';
      const { count, faults } = isToLoad ? await loadOthers(look, results, signal) : { count: 0, faults: [] };
      notices.push(...faults, ...(ending.outcome === 'completed' ? await forgetWithdrawn(look) : []));
      notices.push(...(await permitTables(run, look)));
      return count === 0 ? conclude(look) : undefined;
    })) ?? (await withLook(registry, folder, options, conclude))
  );
}

/** A retry may cure any other fault. */
function refusedLook(error: unknown): Settled {
  const refusal = toFailure(error);
  if (refusal.code !== 'limit-exceeded') throw error;
  return { estate: unseenEstate, refusal };
}

/** The same for a `save` or a `reload`, whose report is about its own tables alone. */
export async function finishFollowUp(
  run: Run,
  followUp: FollowUp,
  results: TableResult[],
  ending: Ending,
): Promise<Report> {
  const { record, folder, settings } = run;
  const about = aboutRun(run, ending);
  const target = followUp.command === 'save' ? `the library ${followUp.to.name}` : about.target;
  const report = buildReport({ ...about, target, tables: results, otherMembers: [], notices: [] });
  await keepReport(report, folder.home);
  await writeReport(report, folder.home, followUp.command, await permissionsOf(settings).catch(() => undefined));
  if (ending.outcome === 'completed') await completeRun(folder.home, record);
  return report;
}

/**
 * Has the report say that a run stopped before it had a list of tables, lest the last one pass for its own. A folder
 * that no run has used gets none, and one that another run holds is left to that run.
 */
export async function reportStartFailure(
  registry: Registry,
  settings: Settings,
  command: Call['command'],
  id: string,
  error: Failure,
) {
  const folder = OutputFolder.of(settings);
  if (error.code === 'output-busy' || !(await readRunRecord(folder.home))) return;
  await withOutputLock(folder.home, async () => {
    await recordStartFailure(folder.home, id, error);
    const now = new Date().toISOString();
    const run = { id, started: now, finished: now, outcome: 'failed', error } as const;
    const estate = await withLook(registry, folder, {}, concludeFrom).catch(() => unseenEstate);
    const report = buildReport({ command, run, sources: settings.sources, out: folder.out, ...estate });
    await writeReport(report, folder.home, 'report');
    await keepReport(report, folder.home);
  });
}

/** Gives the last run's report the standings of now, for a command that changes them without being a run. */
export async function refreshReport(look: EstateLook): Promise<void> {
  const last = await readLastReport(look.folder.home);
  if (!last) {
    await showStandings(look);
    return;
  }
  const { command, run, sources, target } = last;
  // What the run said of a table is no longer so once an earlier version has been restored.
  const asLeft = look.tables.filter((table) => publishedAt(table)?.[0].hold?.kind !== 'restored');
  const present = new Set(asLeft.map(({ subject }) => pathOf(subject)));
  const estate = await concludeFrom(
    look,
    last.tables.filter((table) => table.status !== 'skipped' && present.has(pathOf(table))),
  );
  // A loss is over once its version is no longer the published one.
  const replacedAt = new Map(
    look.tables.map((table) => [titleOf(table.subject), publishedAt(table)?.[1].result.replaced?.time]),
  );
  const losses = last.losses?.filter(({ table, time }) => replacedAt.get(table) === time);
  await writeReport(
    buildReport({ command, run, sources, out: look.folder.out, target, losses, ...estate }),
    look.folder.home,
    'report',
  );
}

/** The estate for a report, once the target's users have been told the same. */
async function concludeFrom(look: EstateLook, results?: TableResult[]): Promise<Estate> {
  const estate = await describeEstate(look, results);
  return { ...estate, notices: [...estate.notices, ...(await showStandings(look))] };
}

function aboutRun({ record, settings, folder, target }: Run, ending: Ending) {
  return {
    command: record.command,
    run: { id: record.id, started: record.since, finished: new Date().toISOString(), ...ending },
    sources: settings.sources,
    out: folder.out,
    target: target?.place,
  };
}

/** A record that cannot be read or written keeps its table from green by itself. */
async function recordEnd(folder: OutputFolder, result: TableResult): Promise<void> {
  const { error, source: place, sourceBytes: bytes } = result;
  if (error)
    await Promise.allSettled([failed(folder, { ...result, place, bytes }, omit(error, ['runbook']) as Failure)]);
  else if (hasArrived(result)) await Promise.allSettled([succeeded(folder, result)]);
}
