import type { DuckDBValue } from '@duckdb/node-api';
import { inLotsOf } from '../core/collections.ts';
import type { Session } from '../sql/engine.ts';
import type { PartProof } from './proof.ts';
import { packWords } from '../transcode/digests/words.ts';

/** A query's time and memory grow faster than its number of columns. */
const columnsPerQuery = 1000;

export interface Cell {
  /** The column's place in the table, from 0. */
  index: number;
  /** The column in SQL, by position, so that no name can get in the way. */
  value: string;
  /** The SQL for the hash that `kernels/digests.ts` works out from the source. */
  hash: string;
}

export function cellsOf(columns: { type: string }[]): Cell[] {
  return columns.map(({ type }, index) => ({ index, value: `#${index + 1}`, hash: hashSql(type, `#${index + 1}`) }));
}

/** DuckDB hashes -0 as 0, so the sign goes in beside a number. */
export function hashSql(type: string, value: string): string {
  return type === 'double' ? `hash(signbit(${value}), ${value})` : `hash(${value})`;
}

export function slicesOf(cells: Cell[]): Cell[][] {
  return inLotsOf(columnsPerQuery, cells);
}

/** Each column's aggregates over a whole relation, as `select` spells them. */
export async function aggregateColumns(
  session: Session,
  relation: string,
  columns: { type: string }[],
  select: (cell: Cell) => string[],
): Promise<{ rows: number; values: DuckDBValue[][] }> {
  const result = { rows: 0, values: [] as DuckDBValue[][] };
  for (const slice of slicesOf(cellsOf(columns))) {
    const selected = slice.map(select);
    const [row] = await session.rows(`SELECT count(*), ${selected.flat().join(', ')} FROM ${relation}`);
    result.rows = Number(row[0]);
    let next = 1;
    for (const { length } of selected) result.values.push(row.slice(next, (next += length)));
  }
  return result;
}

export async function measureProof(
  session: Session,
  relation: string,
  columns: { type: string }[],
): Promise<PartProof> {
  const { rows, values } = await aggregateColumns(session, relation, columns, (cell) => [checksumSql(cell)]);
  return { rows, checksums: packWords(BigUint64Array.from(values, ([sum]) => wordOf(sum))) };
}

/** A sum, since under exclusive or two equal values would cancel out. DuckDB adds in 128 bits. */
export function checksumSql({ hash }: Pick<Cell, 'hash'>): string {
  return `sum(${hash})`;
}

/** An aggregate of no rows is null. */
export function wordOf(value: DuckDBValue): bigint {
  return typeof value === 'bigint' ? value : 0n;
}

/** Such as `columns "a", "b" and 12 more`. */
export function namedColumns(names: string[]): string {
  const shown = names.slice(0, 10).map((name) => `"${name}"`);
  const more = names.length > shown.length ? ` and ${names.length - shown.length} more` : '';
  return `${names.length === 1 ? 'column' : 'columns'} ${shown.join(', ')}${more}`;
}
