import type { DuckDBValue } from '@duckdb/node-api';
import { inLotsOf } from '../core/collections.ts';
import type { OutputColumn } from '../transcode/columns.ts';
import type { Statistics } from '../transcode/digests/statistics.ts';
import { parquetFiles, sqlName } from '../sql/quote.ts';
import { type Cell, cellsOf, hashSql, wordOf } from './aggregates.ts';
import { boundOf, boundSql } from './statistics.ts';

/** What DuckDB finds for one column in one group of rows. */
export interface FoundDigest {
  firstRow: number;
  rows: number;
  column: number;
  digest: bigint;
  statistics?: Statistics;
}

/** Which statistics DuckDB is to take. */
export interface Wanted {
  ofColumn: (index: number) => boolean;
  withBounds: boolean;
}

export interface DigestQuery {
  cells: Cell[];
  sql: string;
  read(result: DuckDBValue[][]): FoundDigest[];
}

/** Beyond this a part has so few rows that planning an aggregate for each column costs more than running it. */
const mostColumnsSideBySide = 2000;
/** A query holds some 3 MB for each column that it reads, and is no faster for reading more than these at once. */
const fewColumns = 25;
const mostQueries = 8;

/** The queries that digest every column of a part, for groups of rows that begin at `firstRows`. */
export function digestQueries(
  path: string,
  columns: OutputColumn[],
  firstRows: number[],
  wanted: Wanted,
): DigestQuery[] {
  const firstRow = firstRowSql(firstRows);
  const position = `${firstRow} AS first_row, (file_row_number - ${firstRow})::UBIGINT AS place`;
  const { relation, names } = numberedRows(path, columns);
  const scan: Scan = (selected) => `(SELECT ${position}, ${selected.join(', ')} FROM ${relation})`;
  const cells = cellsOf(columns);
  if (cells.length <= mostColumnsSideBySide) {
    const columnsPerQuery = Math.max(fewColumns, Math.ceil(cells.length / mostQueries));
    return inLotsOf(columnsPerQuery, cells).map((slice) =>
      firstRows.length > 1 ? sideBySide(scan, slice, wanted) : asOneGroup(relation, slice, wanted),
    );
  }
  return [...new Set(columns.map((column) => column.type))].flatMap((type) => {
    const ofType = cells
      .filter((cell) => columns[cell.index].type === type)
      // DuckDB finds a column by its position with a linear search, but by its name at once.
      .map((cell) => ({ ...cell, value: sqlName('part', names[cell.index]) }));
    return inLotsOf(columnsPerStack(cells.length), ofType).map((slice) =>
      stacked(scan, slice, type, wanted.withBounds),
    );
  });
}

/** Every query parses the whole footer again, and is planned in the square of its own columns. This balances the two. */
function columnsPerStack(columns: number): number {
  return Math.ceil(40 * Math.sqrt(columns));
}

/** A subquery of some expressions, beside each row's `first_row` and its `place` in its group. */
type Scan = (selected: string[]) => string;

/** The quickest for each cell: every column has its own aggregate. */
function sideBySide(scan: Scan, cells: Cell[], { ofColumn, withBounds }: Wanted): DigestQuery {
  const aggregates = cells.map(({ index }) => [
    digestSql(`h${index}`),
    ...(ofColumn(index) ? statisticsSql(`v${index}`, withBounds) : []),
  ]);
  const hashes = scan(
    cells.flatMap(({ index, hash, value }) => [
      `${hash} AS h${index}`,
      ...(ofColumn(index) ? [`${value} AS v${index}`] : []),
    ]),
  );
  const sql = `SELECT first_row, count(*), ${aggregates.flat().join(', ')} FROM ${hashes} GROUP BY first_row`;
  return { cells, sql, read: readSideBySide(cells, aggregates) };
}

/** The same for a part of one group, whose query takes longer to plan than to run. */
function asOneGroup(relation: string, cells: Cell[], { ofColumn, withBounds }: Wanted): DigestQuery {
  const aggregates = cells.map(({ index, hash, value }) => [
    digestSql(hash, 'file_row_number::UBIGINT'),
    ...(ofColumn(index) ? statisticsSql(value, withBounds) : []),
  ]);
  const sql = `SELECT 0, count(*), ${aggregates.flat().join(', ')} FROM ${relation}`;
  const read = readSideBySide(cells, aggregates);
  return { cells, sql, read: (result) => read(result.filter(([, rows]) => Number(rows) > 0)) };
}

function readSideBySide(cells: Cell[], aggregates: string[][]): DigestQuery['read'] {
  return (result) =>
    result.flatMap(([firstRow, rows, ...found]) => {
      let next = 0;
      return cells.map((cell, slot) =>
        foundDigest(cell, [firstRow, rows, ...found.slice(next, (next += aggregates[slot].length))]),
      );
    });
}

/** The quickest for each column: those of one type are stacked into one, and told apart by grouping. */
function stacked(scan: Scan, cells: Cell[], type: string, withBounds: boolean): DigestQuery {
  const values = cells.map((cell) => cell.value).join(', ');
  const stack = scan([`unnest([${values}]) AS cell`, `unnest(range(${cells.length})) AS slot`]);
  const aggregates = [digestSql(hashSql(type, 'cell')), ...statisticsSql('cell', withBounds)].join(', ');
  return {
    cells,
    sql: `SELECT slot, first_row, count(*), ${aggregates} FROM ${stack} GROUP BY slot, first_row`,
    read: (result) => result.map(([slot, ...found]) => foundDigest(cells[Number(slot)], found)),
  };
}

function digestSql(hash: string, place = 'place'): string {
  return `bit_xor(hash(xor(${hash}, ${place})))`;
}

function statisticsSql(value: string, withBounds: boolean): string[] {
  return [`count(${value})`, ...(withBounds ? [`min(${value})`, `max(${value})`].map(boundSql) : [])];
}

function foundDigest(cell: Cell, [firstRow, rows, digest, values, min, max]: DuckDBValue[]): FoundDigest {
  const statistics =
    values === undefined ? undefined : { nulls: Number(rows) - Number(values), min: boundOf(min), max: boundOf(max) };
  return { firstRow: Number(firstRow), rows: Number(rows), column: cell.index, digest: wordOf(digest), statistics };
}

/** A column named `file_row_number` would hide DuckDB's own, so then all are read under other names. */
function numberedRows(path: string, columns: OutputColumn[]): { relation: string; names: string[] } {
  const hides = columns.some((column) => column.name.toLowerCase() === 'file_row_number');
  const names = columns.map((column, index) => (hides ? `c${index}` : column.name));
  return { relation: `${parquetFiles([path])} AS part${hides ? `(${names.join(', ')})` : ''}`, names };
}

/** A binary search for the first row of a row's group. */
function firstRowSql(firstRows: number[]): string {
  if (firstRows.length <= 1) return `${firstRows[0] ?? 0}::BIGINT`;
  const middle = firstRows.length >> 1;
  const [before, after] = [firstRows.slice(0, middle), firstRows.slice(middle)].map(firstRowSql);
  return `CASE WHEN file_row_number < ${firstRows[middle]} THEN ${before} ELSE ${after} END`;
}
