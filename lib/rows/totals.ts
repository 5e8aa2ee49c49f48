import { readNumber } from '../sas-language/numbers.ts';
import type { Column, Schema } from '../sas-language/schema.ts';
import { addChecksums, checksumsOf } from './checksum.ts';
import { addFineTotals, type FineTotals, fineTotalsOf, noFineTotals } from './fine-totals.ts';
import type { RowBlock } from './source.ts';

/** A table's aggregates, as SAS computed them or as we did. */
export interface Totals {
  rows: number;
  columns: ColumnTotals[];
}

export interface ColumnTotals extends FineTotals {
  name: string;
  /** Values that are not missing; for text, not blank. */
  count: number;
  /** These three are of raw SAS numbers, and absent for text and where `count` is 0. */
  min?: number;
  max?: number;
  sum?: number;
  /** Only on request. It is exact, so it notices what the rounding of a sum can hide. */
  checksum?: number;
  /** Only in totals that were written as decimals: how far that may have moved each. */
  rounding?: { min?: number; max?: number; sum?: number };
  /** Only in totals that we measured: the sum of absolute values, which bounds the rounding of any sum of them. */
  magnitude?: number;
  /** Only in totals that we measured: whether any value is no whole number. */
  fractional?: boolean;
}

/** Totals the rows that it is shown. The fine totals and the checksums take longer, and are taken only on request. */
export class Totaller {
  private readonly tallies: Tally[];
  private readonly fine: FineTotals[] = [];
  private checksums: number[];
  private rows = 0;

  constructor(
    private readonly schema: Schema,
    private readonly isFine = false,
    hasChecksums = false,
  ) {
    this.checksums = hasChecksums ? schema.columns.map(() => 0) : [];
    this.tallies = schema.columns.map(({ name }) => emptyTally(name));
  }

  add(block: RowBlock): void {
    const { schema, tallies, fine } = this;
    this.rows += block.rows;
    for (const [index, column] of schema.columns.entries()) {
      if (column.type === 'numeric') tallyNumbers(tallies[index], block, column, schema);
      else tallies[index].count += countText(block, column, schema.rowLength);
      if (this.isFine) fine[index] = addFineTotals([fineTotalsOf(block, column, schema), fine[index] ?? noFineTotals]);
    }
    if (this.checksums.length > 0)
      this.checksums = checksumsOf(block, schema).map((sum, index) => addChecksums([sum, this.checksums[index]]));
  }

  private fineOf(index: number): FineTotals | undefined {
    return this.isFine ? (this.fine[index] ?? noFineTotals) : undefined;
  }

  get totals(): Totals {
    return {
      rows: this.rows,
      columns: this.tallies.map((tally, index) => ({
        ...finish(tally),
        ...this.fineOf(index),
        ...(index in this.checksums && { checksum: this.checksums[index] }),
      })),
    };
  }
}

/** The totals of a table, from those that we measured for its parts. */
export function mergeTotals(parts: Totals[]): Totals {
  const tallies = parts.at(0)?.columns.map(({ name }) => emptyTally(name)) ?? [];
  for (const part of parts) {
    for (const [index, { count, min, max, sum, magnitude, fractional }] of part.columns.entries()) {
      const tally = tallies[index];
      tally.count += count;
      if (min === undefined || max === undefined) continue;
      tally.min = Math.min(tally.min, min);
      tally.max = Math.max(tally.max, max);
      tally.sum += sum ?? NaN;
      tally.magnitude += magnitude ?? NaN;
      tally.fractional ||= fractional ?? true;
    }
  }
  const columns = tallies.map((tally, index) => ({
    ...finish(tally),
    ...addFineTotals(parts.map((part) => part.columns[index])),
    ...mergeChecksums(parts.map((part) => part.columns[index].checksum)),
  }));
  return { rows: parts.reduce((rows, part) => rows + part.rows, 0), columns };
}

export function hasChecksums(totals: Totals | undefined): boolean {
  return totals?.columns.some(({ checksum }) => checksum !== undefined) ?? false;
}

function mergeChecksums(checksums: (number | undefined)[]): Pick<ColumnTotals, 'checksum'> {
  return checksums.every((checksum) => checksum !== undefined) ? { checksum: addChecksums(checksums) } : {};
}

/**
 * How the totals that we measured differ from SAS's: a sentence each, and none if they agree. The sentences hold counts
 * but no value. Counts, minima and maxima must be equal, and sums as near as `sumTolerance` says, but for `rounding`.
 */
export function compareTotals(ours: Totals, theirs: Totals): string[] {
  const differences =
    ours.rows === theirs.rows ? [] : [`sasferry read ${ours.rows} rows, and SAS counted ${theirs.rows}.`];
  const unmatched = new Map(theirs.columns.map((column) => [column.name.trim().toLowerCase(), column]));
  for (const column of ours.columns) {
    const key = column.name.trim().toLowerCase();
    const other = unmatched.get(key);
    unmatched.delete(key);
    const difference = other ? compareColumn(column, other) : "is not in SAS's totals";
    if (difference) differences.push(`Column ${column.name} ${difference}.`);
  }
  for (const { name } of unmatched.values()) differences.push(`Column ${name} is only in SAS's totals.`);
  return differences;
}

function compareColumn(ours: ColumnTotals, theirs: ColumnTotals): string | undefined {
  if (ours.count !== theirs.count) return `has ${ours.count} values, and SAS counted ${theirs.count}`;
  const agrees = (total: 'min' | 'max' | 'sum', tolerance = 0) =>
    ours[total] === theirs[total] ||
    Math.abs((ours[total] ?? NaN) - (theirs[total] ?? NaN)) <= tolerance + (theirs.rounding?.[total] ?? 0);
  if (!agrees('min')) return "has a minimum that differs from SAS's";
  if (!agrees('max')) return "has a maximum that differs from SAS's";
  if (ours.sum !== undefined && !agrees('sum', sumTolerance(ours))) return "has a sum that differs from SAS's";
  if (theirs.checksum === undefined || theirs.checksum === ours.checksum) return undefined;
  return "has a checksum that differs from SAS's";
}

/**
 * Whole numbers add up exactly while they stay below 2^53. Otherwise n additions in any order are off by at most about
 * n × 2^-53 × the sum of absolute values, and both sides may be.
 */
function sumTolerance({ count, magnitude = 0, fractional }: ColumnTotals): number {
  return !fractional && magnitude < 2 ** 53 ? 0 : count * Number.EPSILON * magnitude;
}

type Tally = Required<Omit<ColumnTotals, 'rounding' | 'checksum' | keyof FineTotals>>;

function emptyTally(name: string): Tally {
  return { name, count: 0, min: Infinity, max: -Infinity, sum: 0, magnitude: 0, fractional: false };
}

/** A sum that could overflow is left out: SAS gives a missing value for it, and JSON has no infinity. */
function finish({ name, count, min, max, ...sums }: Tally): ColumnTotals {
  if (min > max) return { name, count };
  return Number.isFinite(sums.magnitude) ? { name, count, min, max, ...sums } : { name, count, min, max };
}

function tallyNumbers(tally: Tally, { bytes, rows }: RowBlock, { offset, length }: Column, schema: Schema): void {
  const { rowLength, littleEndian } = schema;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let { count, min, max, sum, magnitude, fractional } = tally;
  for (let at = offset, end = rows * rowLength; at < end; at += rowLength) {
    const value = length === 8 ? view.getFloat64(at, littleEndian) : readNumber(bytes, at, length, littleEndian);
    if (Number.isNaN(value)) continue;
    count++;
    if (value < min) min = value;
    if (value > max) max = value;
    sum += value;
    magnitude += Math.abs(value);
    fractional ||= value !== Math.floor(value);
  }
  Object.assign(tally, { count, min, max, sum, magnitude, fractional });
}

/** To SAS only blanks are blank: a cell of NULs counts as a value. */
function countText({ bytes, rows }: RowBlock, { offset, length }: Column, rowLength: number): number {
  let count = 0;
  for (let at = offset, end = rows * rowLength; at < end; at += rowLength) {
    let blanks = 0;
    while (blanks < length && bytes[at + blanks] === 0x20) blanks++;
    if (blanks < length) count++;
  }
  return count;
}
