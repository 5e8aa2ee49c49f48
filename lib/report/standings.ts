import { memoizeByIdentity, sumOf } from '../core/collections.ts';
import { formatCount, listOfNames, plural } from '../core/formatting.ts';
import { failuresOf, hasArrived, type Status, type TableFailure } from '../model/result.ts';
import { type EstateResult, isHeld, isWholeLibrary, type Standing, standingOf, standings } from '../model/standing.ts';
import { titleOf } from '../model/table.ts';
import type { EstateTotals } from './report.ts';

const mostNamed = 5;

/** The version that the output holds, described as by a run that found it unchanged. */
export function heldVersion(table: EstateResult): EstateResult | undefined {
  if (hasArrived(table)) return table;
  return table.published && asUnchanged(table);
}

/** A report asks for it several times over. */
const asUnchanged = memoizeByIdentity((table: EstateResult): EstateResult => ({
  ...table,
  ...table.published,
  status: 'unchanged',
  earlierStatus: table.published?.status,
}));

export function currentVersions(tables: EstateResult[]): EstateResult[] {
  return tables.flatMap((table) => (isHeld(table) && heldVersion(table)) || []);
}

/** A library that cannot be seen counts as one table only where none of its own are known to have failed with it. */
export function counted(tables: EstateResult[]): EstateResult[] {
  const own = tables.filter((table) => standingOf(table) === 'failed' && !isWholeLibrary(table));
  const libraries = new Set(own.map(({ library }) => library));
  return tables.filter((table) => !isWholeLibrary(table) || !libraries.has(table.library));
}

export function estateTotals(all: EstateResult[]): EstateTotals {
  const tables = counted(all);
  const current = currentVersions(tables);
  const counts = standings.map((standing) => [
    standing,
    tables.filter((table) => standingOf(table) === standing).length,
  ]);
  return {
    tables: tables.length,
    ...(Object.fromEntries(counts) as Record<Standing, number>),
    subsets: current.filter(({ subset, limitedBy }) => subset ?? limitedBy).length,
    rows: sumOf(current, ({ rows }) => rows),
    sourceBytes: sumOf(current, ({ sourceBytes }) => sourceBytes),
    parquetBytes: sumOf(current, ({ parquetBytes }) => parquetBytes),
  };
}

/** Why tables stand as failed, in this run or since an earlier one. A library that cannot be seen is told once. */
export function standingFailures(tables: EstateResult[]): TableFailure[] {
  const unseen = new Set(tables.filter(isWholeLibrary).map(({ library }) => library));
  const failed = tables.filter((table) => standingOf(table) === 'failed');
  const told = failed.filter((table) => table.error ?? (isWholeLibrary(table) || !unseen.has(table.library)));
  return failuresOf(told.map((table) => ({ ...table, error: table.error ?? table.lastError })));
}

/** Whether it stands between the estate and green. */
export function needsSomeone(table: EstateResult): boolean {
  return ['waiting', 'gone', 'failed'].includes(standingOf(table));
}

/** Its standing or, in a report that has none, its status. */
export function stateOf({ standing, status }: EstateResult): Standing | Status {
  return standing ?? status;
}

/** As in `3 current, 1 waiting`. */
export function tallyStandings(totals: EstateTotals): string {
  const shown = standings.filter((standing) => totals[standing] > 0);
  return shown.map((standing) => `${formatCount(totals[standing])} ${standing.replace('-', ' ')}`).join(', ');
}

/** What has been signed, and what has changed since. It is empty where nothing is signed. */
export function signedInWords(tables: EstateResult[]): string {
  const signed = tables.filter((table) => table.signed);
  if (signed.length === 0) return '';
  const changed = signed.filter((table) => table.signed?.hasChanged);
  const unsigned = tables.filter((table) => !table.signed && heldVersion(table)).length;
  const names = listOfNames(changed.map(titleOf), mostNamed);
  return [
    `Signed as now published: ${plural(signed.length - changed.length, 'table')}.`,
    changed.length > 0 && `Changed since a sign-off: ${names}.`,
    unsigned > 0 && `Not signed: ${plural(unsigned, 'table')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}
