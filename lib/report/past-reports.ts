import { readdir } from 'node:fs/promises';
import * as z from 'zod';
import { ifAbsent } from '../core/errors.ts';
import { statePath } from '../output/folder.ts';
import { RecordKind, stored } from '../output/records.ts';
import * as is from '../output/schemas.ts';
import type { Report } from './report.ts';

export const light = z.enum(['green', 'amber', 'red']);
export const command = z.enum(['migrate', 'convert', 'verify', 'save', 'reload']);
export const outcome = z.enum(['completed', 'cancelled', 'failed']);

const withoutVerdict = {
  format: z.literal(1),
  command,
  verdict: is.text,
  totals: z.record(is.text, is.count),
  run: z.looseObject({ ...is.all(is.text, 'id', 'started', 'finished'), outcome }),
  sources: is.texts,
  out: is.text,
  otherMembers: is.otherMembers,
  notices: is.notices,
  tables: z.array(is.tableResult),
};

export type ReportAsStored = Omit<Report, 'light' | 'time'> & Partial<Pick<Report, 'light'>>;

export const storedReport = stored<Report>({
  ...withoutVerdict,
  light: light.default('amber'),
  time: is.text.default(''),
});
const pastReports = new RecordKind(storedReport);
const reportsAsStored = new RecordKind(stored<ReportAsStored>({ ...withoutVerdict, light: light.optional() }));

/** Whole reports are in `reports`, and their summaries in `history`. */
type Shelf = 'reports' | 'history';

export function fileOfRun(home: string, shelf: Shelf, runId: string): string {
  return statePath(home, shelf, `${runId}.json`);
}

/** In the order of the seconds in which the runs began. */
export async function runIdsIn(home: string, shelf: Shelf): Promise<string[]> {
  const files = await readdir(statePath(home, shelf)).catch(ifAbsent([]));
  return files.flatMap((name) => /^([^.].*)\.json$/.exec(name)?.[1] ?? []).sort();
}

export function writePastReport(home: string, report: ReportAsStored): Promise<void> {
  return reportsAsStored.write(fileOfRun(home, 'reports', report.run.id), report);
}

/** Only the latest few runs have one. */
export function readPastReport(home: string, runId: string): Promise<Report | undefined> {
  return pastReports.read(fileOfRun(home, 'reports', runId));
}

/** It makes up no colour for a report that has none. */
export function readReportAsStored(home: string, runId: string): Promise<ReportAsStored | undefined> {
  return reportsAsStored.read(fileOfRun(home, 'reports', runId));
}
