import { lookAtEach } from '../core/collections.ts';
import { errorCodes, toFailure } from '../core/errors.ts';
import { formatOf, publishedOf } from '../estate/record.ts';
import { readRecord, type Records, tablesIn } from '../estate/store.ts';
import type { TableResult } from '../model/result.ts';
import { fingerprint } from '../model/source-format.ts';
import { pathOf, type Table } from '../model/table.ts';
import { tablesWithWork } from '../output/checkpoint.ts';
import type { Selection } from '../scan/select-tables.ts';
import type { Run } from './run.ts';
import { formatFor } from './table-format.ts';
import { needsRevision, sourceVersionOf, stepIfUnchanged } from './unchanged.ts';

/**
 * Ends the tables that have nothing left to do, so that they need no workflow and no batch. Any other is `due`, and so is
 * one that meets a fault here, since its own steps will retry or report that.
 */
export async function endUnchanged(
  run: Run,
  { tables, records }: Selection,
  signal: AbortSignal,
): Promise<{ ended: TableResult[]; due: Table[] }> {
  const { folder } = run;
  const atRest = new Set((await tablesIn(folder, 'manifests')).map(pathOf));
  for (const path of [...(await tablesIn(folder, 'publishing')).map(pathOf), ...(await tablesWithWork(folder))])
    atRest.delete(path);
  const results = await lookAtEach(tables, async (table) => {
    if (signal.aborted || !atRest.has(pathOf(table))) return undefined;
    try {
      return await resultIfUnchanged(run, table, records);
    } catch (error) {
      // A server that is down must not be waited for once for each table.
      if (errorCodes[toFailure(error).code].retry) atRest.clear();
      return undefined;
    }
  });
  signal.throwIfAborted();
  return { ended: results.filter((result) => result !== undefined), due: tables.filter((_, at) => !results[at]) };
}

async function resultIfUnchanged(run: Run, listed: Table, earlier?: Records): Promise<TableResult | undefined> {
  if (listed.refusal || (await needsRevision(run, listed))) return undefined;
  const record = await readRecord(run.folder, listed, earlier);
  if (record.hold || record.failure || publishedOf(record)?.unloaded) return undefined;
  if (formatOf(record) !== formatFor(listed)) return undefined;
  const seen = await fingerprint(run, listed);
  if (seen.lockedAt !== undefined || seen.modified !== listed.modified) return undefined;
  const table = { ...listed, source: seen.source };
  const step = await stepIfUnchanged(run, table, record, await sourceVersionOf(run, table, seen));
  return step?.next === 'end' ? step.result : undefined;
}
