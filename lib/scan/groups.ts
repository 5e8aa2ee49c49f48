import { groupBy } from '../core/collections.ts';
import type { Table } from '../model/table.ts';

/** Below this size a table costs less to move than its own workflow would. */
const smallTableBytes = 16 * 2 ** 20;
const batchBytes = 128 * 2 ** 20;
/** Each batch costs a workflow, and a new writing of DuckDB's whole catalogue. */
const batchTables = 1000;

/** Largest first: each large table alone, and the small ones of a library in batches. */
export function groupTables(tables: Table[]): Table[][] {
  const groups: { tables: Table[]; bytes: number }[] = [];
  const filling = new Map<string, (typeof groups)[number]>();
  for (const table of tables) {
    // Hive's tables share one Spark session, however many and large they are.
    const sharesSession = table.definition.engine === 'hive';
    const isBatched = sharesSession || table.bytes < smallTableBytes;
    const key = `${table.route} ${table.library}`;
    let group = isBatched ? filling.get(key) : undefined;
    const isFull = group && (group.tables.length === batchTables || group.bytes + table.bytes > batchBytes);
    if (!group || (isFull && !sharesSession)) {
      group = { tables: [], bytes: 0 };
      groups.push(group);
      if (isBatched) filling.set(key, group);
    }
    group.tables.push(table);
    group.bytes += table.bytes;
  }
  return groups.sort((a, b) => b.bytes - a.bytes).map((group) => group.tables);
}

/** For `save` and `reload`, whose servers take whole lists and spread the tables themselves. */
export function groupByRoute(tables: Table[]): Table[][] {
  return groupBy(tables, ({ route }) => route).map(([, group]) => group);
}
