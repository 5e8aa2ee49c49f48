import { getHeapStatistics } from 'node:v8';
import { sumOf } from '../core/collections.ts';
import { FerryError } from '../core/errors.ts';
import { plural } from '../core/formatting.ts';
import { allVersionsOf, type TableRecord } from './record.ts';

/** What a look and its report hold at their peak, as measured. Each version of a table has columns of its own. */
const heapBytes = { table: 12_500, column: 300, allElse: 256 * 2 ** 20 };

/**
 * Node ends a process that outgrows its heap, with no word of what to do. So this is shown each of the `tables` records
 * as it is read, and refuses an estate that will not fit.
 */
export function memoryCheck(tables: number): (record: TableRecord) => void {
  const limit = getHeapStatistics().heap_size_limit;
  // A small estate fits even where the heap has been made very small.
  const room = Math.max(limit / 3, limit - heapBytes.allElse);
  let [read, columns] = [0, 0];
  return (record) => {
    read++;
    columns += sumOf(allVersionsOf(record), (version) => version.columns.length + (version.serverColumns?.length ?? 0));
    const neededFor = (allColumns: number) => tables * heapBytes.table + allColumns * heapBytes.column;
    if (neededFor(columns) <= room) return;
    const gibibytes = Math.ceil((1.5 * neededFor((columns * tables) / read) + heapBytes.allElse) / 2 ** 30);
    throw new FerryError(
      'limit-exceeded',
      `The output folder has ${plural(tables, 'table')}, and their records need more memory than Node allows itself.`,
      `Set NODE_OPTIONS=--max-old-space-size=${gibibytes * 1024} for this command and for every worker, then run it again.`,
    );
  };
}
