import type { DuckDBValue } from '@duckdb/node-api';
import type { Session } from '../sql/engine.ts';
import { sqlPath } from '../sql/quote.ts';
import type { OutputColumn } from '../transcode/columns.ts';
import type { Statistics } from '../transcode/digests/statistics.ts';

/** What a footer says of one column in one row group. It may leave anything unsaid. */
interface StatedStatistics {
  nulls: number | null;
  min: StatedBound;
  max: StatedBound;
}

interface StatedBound {
  value: string | null;
  isExact: boolean | null;
}

/** For each row group, by its first row, what is said of each column. */
export type FooterStatistics = Map<number, StatedStatistics[]>;

export type Statistic = 'minimum' | 'maximum' | 'null count';

export async function readFooterStatistics(session: Session, path: string): Promise<FooterStatistics> {
  const chunks = await session.rows(
    `SELECT row_group_id, column_id, row_group_num_rows, stats_null_count,
       ${textSql('stats_min_value')}, min_is_exact, ${textSql('stats_max_value')}, max_is_exact
     FROM parquet_metadata(${sqlPath(path)})`,
  );
  // Having DuckDB sort, filter and cast them would double the cost of a small part's query.
  chunks.sort((a, b) => Number(a[0]) - Number(b[0]) || Number(a[1]) - Number(b[1]));
  const groups: FooterStatistics = new Map();
  let group: StatedStatistics[] = [];
  let nextRow = 0;
  for (const [, column, rows, nulls, min, minIsExact, max, maxIsExact] of chunks) {
    if (!(Number(rows) > 0)) continue;
    if (column === 0n) {
      groups.set(nextRow, (group = []));
      nextRow += Number(rows);
    }
    group.push({
      nulls: nulls === null ? null : Number(nulls),
      min: { value: boundOf(min), isExact: minIsExact },
      max: { value: boundOf(max), isExact: maxIsExact },
    } as StatedStatistics);
  }
  return groups;
}

/** DuckDB's client drops a byte order mark from the start of a text, so a bound comes after a character of ours. */
function textSql(text: string): string {
  return `'=' || ${text}`;
}

export function boundSql(value: string): string {
  return textSql(`${value}::VARCHAR`);
}

export function boundOf(printed: DuckDBValue | undefined): string | null {
  return typeof printed === 'string' ? printed.slice(1) : null;
}

export function statesBounds(footer: FooterStatistics): boolean {
  return [...footer.values()].some((group) => group.some(({ min, max }) => isStated(min) || isStated(max)));
}

/** Readers skip row groups by these, and answer `min`, `max` and `count` from them, so a bound may not be too wide either. */
export function findWrongStatistic(
  type: OutputColumn['type'],
  stated: StatedStatistics,
  found: Statistics,
): Statistic | undefined {
  if (!isRightBound(type, stated.min, found.min, -1)) return 'minimum';
  if (!isRightBound(type, stated.max, found.max, 1)) return 'maximum';
  return stated.nulls === null || stated.nulls === found.nulls ? undefined : 'null count';
}

function isStated({ value, isExact }: StatedBound): boolean {
  return value !== null || isExact === true;
}

/** `side` is -1 for a minimum, and 1 for a maximum. */
function isRightBound(type: OutputColumn['type'], stated: StatedBound, found: string | null, side: -1 | 1): boolean {
  const { value, isExact } = stated;
  if (!isStated(stated) || value === found) return true;
  // DuckDB shows no bound that is infinite or NaN, but the mark of an exact one gives it away.
  if (value === null) return type === 'double' && (found === 'inf' || found === '-inf');
  if (type === 'text' || type === 'missing-letter' || type === 'binary') {
    // The bound of a long value is cut short, and then it need only lie beyond the values.
    return !isExact && (found === null || Buffer.compare(bytesOf(type, value), bytesOf(type, found)) === side);
  }
  // The format has -0 for a minimum of zero and +0 for a maximum, whichever of them the rows hold.
  return type === 'double' && found !== null && Number(value) === Number(found);
}

/** Parquet orders text by its bytes, which JavaScript does not. DuckDB prints a binary value with escapes like `\xFF`. */
function bytesOf(type: OutputColumn['type'], printed: string): Buffer {
  if (type !== 'binary') return Buffer.from(printed);
  const unescaped = printed.replace(/\\x(..)/g, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return Buffer.from(unescaped, 'latin1');
}
