import { readdirSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { keepReport, lastCompletion, lightOfExecution, readHistory } from '../../lib/report/history.ts';
import { runIdAt } from '../../workflows/run-id.ts';
import { sasferry } from '../support/cli-here.ts';
import { baseEstate, cities } from '../support/estate.ts';
import { releases, restore } from '../support/released.ts';
import { sas7bdatFile } from '../support/tables.ts';

const runsOf = async (out) => JSON.parse((await sasferry(['history', '--out', out, '--json'])).stdout).runs;
const filesIn = (out, shelf) => readdirSync(join(out, '.sasferry', shelf));
const reportIn = (out) => JSON.parse(readFileSync(join(out, 'report.json'), 'utf8'));

/** The same report, as of a run that ended this many days later. */
function later(report, days, run = {}) {
  const time = new Date(Date.parse(report.run.finished) + days * 86_400_000).toISOString();
  const id = runIdAt(new Date(time), String(days).padStart(8, '0'));
  return { ...report, run: { ...report.run, id, started: time, finished: time, ...run } };
}

it('lists the runs, newest first, with what each changed', async () => {
  const { library, out, fileOf } = await baseEstate({ a: cities, b: cities });
  const convert = (...flags) => sasferry(['convert', library, '--out', out, ...flags]);
  await convert('--where', "city ne 'Oslo'");
  await convert('--where', "city ne 'Oslo'");
  await sas7bdatFile(fileOf('a'), { ...cities, rows: cities.rows.slice(1) });
  truncateSync(fileOf('b'), 100);
  await convert('--where', "city ne 'Oslo'");
  const { code } = reportIn(out).tables[1].error;

  const { stdout } = await sasferry(['history', '--out', out]);
  expect(stdout.replaceAll(/^[\d: -]{20}UTC {2}/gm, '').split('\n')).toEqual([
    'convert  completed  red    1 replaced, 1 failed',
    '  replaced  dw.a: 3 to 2 rows',
    `  failed    dw.b: ${code}`,
    'convert  completed  green  no change',
    'convert  completed  green  2 new',
    '  new       dw.a: 3 rows',
    '  new       dw.b: 3 rows',
    '',
  ]);
  const runs = await runsOf(out);
  expect(runs[0]).toMatchObject({ ...reportIn(out).run, replaced: [{ table: 'dw.a', rowsBefore: 3, rows: 2 }] });
  expect(JSON.stringify(runs)).not.toContain('Oslo');
});

it('keeps a few whole reports, and a summary of each run for 400 days', async () => {
  const { library, out } = await baseEstate({ a: cities });
  await sasferry(['convert', library, '--out', out]);
  const report = reportIn(out);
  for (const days of [1, 2, 3, 4, 5, 6, 7, 400]) await keepReport(later(report, days), out);
  expect(await readHistory(out)).toHaveLength(9);
  // The run that `status` tells of keeps its report too.
  expect(filesIn(out, 'reports')).toHaveLength(6);
  expect(filesIn(out, 'reports')).toContain(`${report.run.id}.json`);
  expect(await lightOfExecution(out, 'abc-00000001')).toBe('green');

  await keepReport(later(report, 403), out);
  expect((await readHistory(out)).map(({ id }) => Number(id.slice(-8)))).toEqual([403, 400, 7, 6, 5, 4, 3]);
});

it('orders the runs of one second by their ends, whatever their ids say', async () => {
  const { library, out } = await baseEstate({ a: cities });
  await sasferry(['convert', library, '--out', out]);
  const report = reportIn(out);
  const second = new Date(report.run.finished).setUTCHours(48, 0, 0, 0);
  const runs = [1, 2, 3, 4, 5, 6, 7].map((step) => {
    const time = new Date(second + step * 100);
    const id = runIdAt(time, String(9 - step).repeat(8));
    return { ...report.run, id, started: time.toISOString(), finished: time.toISOString() };
  });
  for (const run of runs) {
    await keepReport({ ...report, run }, out);
    expect(await lastCompletion(out, 'the next run')).toBe(run.finished);
  }
  const kept = [report.run, ...runs.slice(-5)].map(({ id }) => `${id}.json`);
  expect(filesIn(out, 'reports').sort()).toEqual(kept.sort());
});

it('takes a migration that waited for its window as the last to end', async () => {
  const { library, out } = await baseEstate({ a: cities });
  await sasferry(['convert', library, '--out', out]);
  const report = reportIn(out);
  const { finished } = later(report, 3).run;
  await keepReport(later(report, 2), out);
  await keepReport({ ...later(report, 1, { finished }), command: 'migrate' }, out);
  expect(await lastCompletion(out, 'the next run')).toBe(finished);
});

it('counts a table once, though the run that resumes another reports it again', async () => {
  const { library, out } = await baseEstate({ a: cities });
  await sasferry(['convert', library, '--out', out]);
  const report = reportIn(out);
  await keepReport(later(report, 1, { started: report.run.started }), out);
  expect((await readHistory(out)).map((run) => run.new.length)).toEqual([0, 1]);
});

it.each(releases)('keeps the runs of %s', async (release) => {
  const { out } = await restore(release, 'finished');
  const stored = filesIn(out, 'reports');
  const before = await runsOf(out);
  expect(before.map(({ id }) => `${id}.json`).sort()).toEqual(stored);
  expect(before.at(-1).new.map(({ table }) => table)).toContain('dw.visits');

  const report = { ...reportIn(out), run: before[0] };
  for (const days of [1, 2, 3, 4, 5]) await keepReport(later(report, days), out);
  for (const name of stored) rmSync(join(out, '.sasferry', 'reports', name), { force: true });
  expect(await runsOf(out)).toEqual(expect.arrayContaining(before));
});
