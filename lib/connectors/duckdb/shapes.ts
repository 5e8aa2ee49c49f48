import { groupBy, inLotsOf } from '../../core/collections.ts';
import { isSameData } from '../../core/hashing.ts';
import type { TableName, TableToLoad } from '../../model/target.ts';
import { type ColumnType, columnTypeOf } from '../../sql/column-types.ts';
import type { Session } from '../../sql/engine.ts';
import { sqlName, sqlText } from '../../sql/quote.ts';
import { catalogName, keyOf, schemaOf } from './catalog.ts';

/** What a copy's mark cannot vouch for, since a user's `DELETE` or `ALTER` leaves the mark as it is. */
export interface Shape {
  rows: number;
  columns: { name: string; type: ColumnType }[];
}

/** By `shapeKey`. */
export type Shapes = Map<string, Shape>;

const countsInQuery = 200;

export function shapeKey(name: TableName): string {
  return keyOf(schemaOf(name.library), name.table);
}

/** Of every copy of ours. DuckDB counts rows without reading their values. */
export async function readShapes(session: Session): Promise<Shapes> {
  const listed = await session.rows(`
    SELECT schema_name, table_name, column_name, data_type FROM system.main.duckdb_columns()
    WHERE database_name = ${sqlText(catalogName)}
      AND table_oid IN (SELECT table_oid FROM system.main.duckdb_tables() WHERE comment LIKE '%[sasferry%]')
    ORDER BY table_oid, column_index`);
  const tables = groupBy(listed, ([schema, table]) => sqlName(catalogName, String(schema), String(table)));
  const shapes: Shapes = new Map();
  for (const some of inLotsOf(countsInQuery, tables)) {
    const [counts] = await session.rows(`SELECT ${some.map(([name]) => `(SELECT count(*) FROM ${name})`).join(', ')}`);
    for (const [index, [, columns]] of some.entries()) {
      const described = columns.map(([, , column, type]) => ({
        name: String(column),
        type: columnTypeOf(String(type)),
      }));
      shapes.set(keyOf(String(columns[0][0]), String(columns[0][1])), {
        rows: Number(counts[index]),
        columns: described,
      });
    }
  }
  return shapes;
}

/** How a copy differs from its parts, in words that follow its name. */
export function shapeFault(shapes: Shapes, table: TableToLoad): string | undefined {
  const found = shapes.get(shapeKey(table));
  if (!found) return 'is missing';
  if (found.rows !== table.rows) return `has ${found.rows} rows, not ${table.rows}`;
  const columns = table.columns.map(({ name, type }) => ({ name, type }));
  return columns.length === 0 || isSameData(found.columns, columns) ? undefined : 'has other columns than its parts';
}
