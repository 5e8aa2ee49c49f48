import pLimit from 'p-limit';
import * as z from 'zod';
import { groupBy } from '../core/collections.ts';
import type { ErrorCode } from '../core/errors.ts';
import { hasArrived } from '../model/result.ts';
import type { EstateResult } from '../model/standing.ts';
import { pathOf, titleOf } from '../model/table.ts';
import { RecordKind, stored } from '../output/records.ts';
import { readRunRecord } from '../output/run-record.ts';
import * as is from '../output/schemas.ts';
import { localDisk } from '../storage/local.ts';
import { withoutLiterals } from './literals.ts';
import {
  command,
  fileOfRun,
  light,
  outcome,
  readReportAsStored,
  type ReportAsStored,
  runIdsIn,
  writePastReport,
} from './past-reports.ts';
import type { Report } from './report.ts';
import { heldVersion } from './standings.ts';

/** What is remembered of a run: names and counts alone. */
export interface PastRun extends Omit<Report['run'], 'error'>, Pick<ReportAsStored, 'command' | 'light'> {
  /** Why the run stopped. */
  code?: ErrorCode;
  new: { table: string; rows: number }[];
  replaced: { table: string; rowsBefore: number; rows: number }[];
  failed: { table: string; code: ErrorCode }[];
}

export const daysOfHistory = 400;
/** A command that follows a run reads its report a moment after its end, when others may already have followed it. */
const wholeReportsKept = 5;

const counts = { table: is.text, rows: is.count };
const errorCode = z.custom<ErrorCode>((code) => typeof code === 'string');
const pastRuns = new RecordKind(
  stored<PastRun>({
    ...is.all(is.text, 'id', 'started', 'finished'),
    command,
    outcome,
    light: light.optional(),
    new: z.array(z.object(counts)),
    replaced: z.array(z.object({ ...counts, rowsBefore: is.count })),
    failed: z.array(z.object({ table: is.text, code: errorCode })),
  }),
);

/** Adds a run to the history, and clears away what is no longer kept. The caller holds the output folder's lock. */
export async function keepReport(report: Report, home: string): Promise<void> {
  const { id, finished } = report.run;
  const write = (run: PastRun) => pastRuns.writeDurably(fileOfRun(home, 'history', run.id), run);
  for (const run of await summariseWholeReports(home)) {
    // Earlier releases kept no summaries, and did not mask conditions.
    const whole = await readReportAsStored(home, run.id);
    if (whole) await writePastReport(home, await withoutLiterals(whole, home));
    await write(run);
  }
  const before = await findRun(home, (run) => run.id !== id && isMove(run));
  await writePastReport(home, await withoutLiterals(report, home));
  await write(summaryOf(report, before));

  const summarised = await runIdsIn(home, 'history');
  const needed = [id, (await readRunRecord(home))?.id];
  for (const old of (await oldestFirst(home, await runIdsIn(home, 'reports'))).slice(0, -wholeReportsKept))
    if (summarised.includes(old) && !needed.includes(old)) await localDisk.remove(fileOfRun(home, 'reports', old));
  const oldestKept = new Date(Date.parse(finished) - daysOfHistory * 86_400_000).toISOString();
  for (const old of summarised) {
    const run = await readRun(home, old);
    if (run && run.finished >= oldestKept) break;
    for (const shelf of ['reports', 'history'] as const) await localDisk.remove(fileOfRun(home, shelf, old));
  }
}

/** Newest first. */
export async function readHistory(home: string): Promise<PastRun[]> {
  const unsummarised = await summariseWholeReports(home);
  const summaries = await pLimit(16).map(await runIdsIn(home, 'history'), (id) => readRun(home, id));
  const runs = new Map([...unsummarised, ...summaries].flatMap((run) => (run ? [[run.id, run]] : [])));
  return [...runs.values()].sort((a, b) => Date.parse(b.finished) - Date.parse(a.finished));
}

/** A run's id ends as that of its workflow's first execution does. */
export async function lightOfExecution(home: string, execution: string): Promise<PastRun['light']> {
  const ids = [...(await runIdsIn(home, 'history')), ...(await runIdsIn(home, 'reports'))];
  const id = ids.find((one) => one.endsWith(`-${execution.slice(-8)}`));
  return id ? ((await readRun(home, id)) ?? (await readReportAsStored(home, id)))?.light : undefined;
}

/** When the last `migrate` or `convert` before this run came to its end. */
export async function lastCompletion(home: string, runId: string): Promise<string | undefined> {
  return (await findRun(home, (run) => run.id !== runId && isMove(run) && run.outcome === 'completed'))?.finished;
}

/** The one that ended last. A `migrate` may wait for its window, and so end after a `convert` that began later. */
async function findRun(home: string, isWanted: (run: PastRun) => boolean): Promise<PastRun | undefined> {
  let last: PastRun | undefined;
  for (const id of (await oldestFirst(home, await runIdsIn(home, 'history'))).reverse()) {
    const run = await readRun(home, id);
    if (!run || !isWanted(run)) continue;
    if (!last || run.finished > last.finished) last = run;
    if (run.command === 'migrate') break;
  }
  return last;
}

/** An id tells only the second in which its run began, so the runs of one second go by their ends. */
async function oldestFirst(home: string, ids: string[]): Promise<string[]> {
  const seconds = groupBy(ids, (id) => id.slice(0, id.lastIndexOf('-'))).map(([, same]) => same);
  const ends = new Map<string, string | undefined>();
  for (const id of seconds.filter(({ length }) => length > 1).flat())
    ends.set(id, ((await readRun(home, id)) ?? (await readReportAsStored(home, id))?.run)?.finished);
  return seconds.flatMap((same) => same.sort((a, b) => (ends.get(a) ?? '').localeCompare(ends.get(b) ?? '')));
}

function readRun(home: string, id: string): Promise<PastRun | undefined> {
  return pastRuns.read(fileOfRun(home, 'history', id));
}

function isMove(run: Pick<PastRun, 'command'>): boolean {
  return run.command === 'migrate' || run.command === 'convert';
}

/** The runs that have a whole report and no summary. Where a report does not say what a table replaced, those before it do. */
async function summariseWholeReports(home: string): Promise<PastRun[]> {
  const summarised = new Set(await runIdsIn(home, 'history'));
  const [runs, rows]: [PastRun[], Map<string, number>] = [[], new Map()];
  const unsummarised = (await runIdsIn(home, 'reports')).filter((id) => !summarised.has(id));
  for (const id of await oldestFirst(home, unsummarised)) {
    const report = await readReportAsStored(home, id);
    if (!report) continue;
    runs.push(summaryOf(report, runs.findLast(isMove), rows));
    for (const held of isMove(report) ? report.tables.flatMap((table) => heldVersion(table) ?? []) : [])
      rows.set(pathOf(held), held.rows);
  }
  return runs;
}

function summaryOf(report: ReportAsStored, before?: PastRun, earlierRows = new Map<string, number>()): PastRun {
  const { error, ...run } = report.run;
  // A run that resumes another also reports the tables that the other moved.
  const isItsOwn = (table: EstateResult) =>
    hasArrived(table) &&
    table.status !== 'unchanged' &&
    !(before?.started === run.started && table.finished && table.finished <= before.finished);
  const moved = (isMove(report) ? report.tables.filter(isItsOwn) : []).map((table) => ({
    table: titleOf(table),
    rowsBefore: table.replaced?.rowsBefore ?? earlierRows.get(pathOf(table)),
    rows: table.rows,
  }));
  return {
    ...run,
    command: report.command,
    light: report.light,
    code: error?.code,
    new: moved.flatMap(({ table, rowsBefore, rows }) => (rowsBefore === undefined ? { table, rows } : [])),
    replaced: moved.flatMap(({ table, rowsBefore, rows }) =>
      rowsBefore === undefined ? [] : { table, rowsBefore, rows },
    ),
    failed: report.tables.flatMap((table) => (table.error ? { table: titleOf(table), code: table.error.code } : [])),
  };
}
