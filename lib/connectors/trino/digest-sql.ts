import { inLotsOf } from '../../core/collections.ts';
import type { ColumnType } from '../../sql/column-types.ts';
import { sqlName } from '../../sql/quote.ts';
import type { TrinoColumn, TypeSignature } from './client.ts';

/**
 * Trino keeps no order of rows. So each cell becomes a text that stands for its value alone, each row's texts are hashed
 * together, and the hashes are added up. Trino does that for its table, and DuckDB for the parts.
 */
export interface Dialect {
  /** 60 bits of a text's MD5, as a number. */
  hash(text: string): string;
  sum(number: string): string;
  hexMd5(bytesOrText: string, isText: boolean): string;
  bits(double: string): string;
  /** The clock's reading in UTC. */
  inUtc(instant: string): string;
  /** With twelve decimals, which is the most that Trino has. */
  timeOfDay(timeOrTimestamp: string, isTime: boolean): string;
  joinEach(list: string, element: string, text: string, isSorted: boolean): string;
  field(row: string, place: number): string;
  /** Keeps the subquery before it from being merged into one expression, which Trino could not compile. */
  barrier: string;
}

export const trinoDialect: Dialect = {
  hash: (text) => `bitwise_right_shift(from_big_endian_64(substr(md5(to_utf8(${text})), 1, 8)), 4)`,
  sum: (number) => `sum(CAST(${number} AS DECIMAL(38, 0)))`,
  hexMd5: (value, isText) => `to_hex(md5(${isText ? `to_utf8(${value})` : value}))`,
  bits: (double) => `from_big_endian_64(to_ieee754_64(${double}))`,
  inUtc: (instant) => `CAST(${instant} AT TIME ZONE 'UTC' AS TIMESTAMP(12))`,
  // Cast to TIME, a timestamp before 1970 would lose a second.
  timeOfDay: (value, isTime) => `substr(CAST(CAST(${value} AS ${isTime ? 'TIME' : 'TIMESTAMP'}(12)) AS VARCHAR), -21)`,
  joinEach: (list, element, text, isSorted) =>
    `array_join(${isSorted ? 'array_sort' : ''}(transform(${list}, ${element} -> ${text})), ',')`,
  field: (row, place) => `${row}[${place}]`,
  barrier: ' CROSS JOIN UNNEST(ARRAY[1]) AS once(n)',
};

/** Java has only this one NaN. */
const nanBits = '9221120237041090560';

export const duckDbDialect: Dialect = {
  hash: (text) => `CAST('0x' || substr(md5(${text}), 1, 15) AS BIGINT)`,
  sum: (number) => `sum(${number})`,
  hexMd5: (value) => `upper(md5(${value}))`,
  bits: (double) => `CASE WHEN isnan(${double}) THEN ${nanBits} ELSE ${double}::DOUBLE::BIT::BIGINT END`,
  inUtc: (instant) => `make_timestamp(epoch_us(${instant}))`,
  timeOfDay: (value, isTime) => `strftime(${isTime ? `DATE '1970-01-01' + ` : ''}${value}, '%H:%M:%S.%f000000')`,
  joinEach: (list, element, text, isSorted) =>
    `array_to_string(${isSorted ? 'list_sort' : ''}(list_transform(${list}, lambda ${element}: ${text})), ',')`,
  field: (row, place) => `struct_extract_at(${row}, ${place})`,
  barrier: '',
};

const kinds: Record<string, ColumnType | undefined> = {
  double: 'double',
  real: 'double',
  date: 'date',
  timestamp: 'timestamp',
  'timestamp with time zone': 'timestamp',
  time: 'time',
  varchar: 'text',
  varbinary: 'binary',
  tinyint: 'integer',
  smallint: 'integer',
  integer: 'integer',
  bigint: 'integer',
  decimal: 'decimal',
  boolean: 'boolean',
  array: 'other',
  map: 'other',
  row: 'other',
};

export const kindOf = ({ rawType }: TypeSignature) => kinds[rawType];

const columnsPerHash = 25;
/** A longer text is hashed first, since Trino joins no more than a megabyte. */
const longestPlainText = 1000;

/** Gives the number of rows, and one digest of all the columns. */
export function rowDigestSql(dialect: Dialect, relation: string, columns: TrinoColumn[]): string {
  const hashes = inLotsOf(columnsPerHash, columns).map((lot) => hashOf(dialect, lot));
  if (hashes.length === 1) return sumsSql(dialect, hashes, relation);
  const named = hashes.map((hash, place) => `${asText(hash)} AS h${place}`);
  const hash = dialect.hash(joined(hashes.map((_, place) => `h${place}`)));
  return sumsSql(dialect, [hash], `(SELECT ${named.join(', ')} FROM ${relation})${dialect.barrier}`);
}

/** Gives the number of rows, and a digest of each column, which shows where a table differs. */
export function columnDigestsSql(dialect: Dialect, relation: string, columns: TrinoColumn[]): string {
  const hashes = columns.map((column) => hashOf(dialect, [column]));
  return sumsSql(dialect, hashes, relation);
}

function sumsSql(dialect: Dialect, hashes: string[], relation: string): string {
  const sums = ['count(*)', ...hashes.map((hash) => `coalesce(${dialect.sum(hash)}, 0)`)];
  return `SELECT ${sums.map(asText).join(', ')} FROM ${relation}`;
}

function hashOf(dialect: Dialect, columns: TrinoColumn[]): string {
  return dialect.hash(
    joined(columns.map(({ name, typeSignature }) => cellText(dialect, sqlName(name), typeSignature))),
  );
}

const asText = (value: string) => `CAST(${value} AS VARCHAR)`;

const joined = (texts: string[]) => (texts.length === 1 ? texts[0] : `concat_ws(',', ${texts.join(', ')})`);

/** Only NULL gives `-`. */
function cellText(dialect: Dialect, value: string, type: TypeSignature, depth = 0): string {
  return `coalesce(${valueText(dialect, value, type, depth)}, '-')`;
}

function valueText(dialect: Dialect, value: string, type: TypeSignature, depth: number): string {
  const days = (of: string) => asText(`date_diff('day', DATE '1970-01-01', CAST(${of} AS DATE))`);
  switch (kindOf(type)) {
    case 'double':
      return asText(dialect.bits(value));
    case 'date':
      return days(value);
    case 'time':
      return dialect.timeOfDay(value, true);
    case 'timestamp': {
      const reading = type.rawType === 'timestamp' ? value : dialect.inUtc(value);
      return `${days(reading)} || ' ' || ${dialect.timeOfDay(reading, false)}`;
    }
    case 'text': {
      const length = `length(${value})`;
      return `if(${length} > ${longestPlainText}, '#' || ${dialect.hexMd5(value, true)}, ${asText(length)} || ':' || ${value})`;
    }
    case 'binary':
      return dialect.hexMd5(value, false);
    case 'decimal':
      // DuckDB writes .50 where Trino writes 0.50.
      return `replace(replace(' ' || ${asText(value)}, ' 0.', ' .'), '-0.', '-.')`;
    case 'other':
      return `if(${value} IS NULL, NULL, ${dialect.hexMd5(nestedText(dialect, value, type, depth), true)})`;
    default:
      return asText(value);
  }
}

function nestedText(dialect: Dialect, value: string, type: TypeSignature, depth: number): string {
  const inner = type.arguments.map(({ value: argument }) =>
    type.rawType === 'row' ? (argument as { typeSignature: TypeSignature }).typeSignature : (argument as TypeSignature),
  );
  const fieldsOf = (row: string) =>
    inner.map((field, place) => cellText(dialect, dialect.field(row, place + 1), field, depth + 1)).join(" || ',' || ");
  if (type.rawType === 'row') return fieldsOf(value);
  const element = `sasferry_element${depth}`;
  const texts =
    type.rawType === 'map'
      ? dialect.joinEach(`map_entries(${value})`, element, dialect.hexMd5(fieldsOf(element), true), true)
      : dialect.joinEach(value, element, cellText(dialect, element, inner[0], depth + 1), false);
  return `coalesce(${texts}, '')`;
}
