import { type Address, kernels } from '../kernels/kernels.ts';
import { Scratch } from '../kernels/scratch.ts';
import { missingLetter } from '../sas-language/numbers.ts';
import type { Column, Schema } from '../sas-language/schema.ts';
import type { RowBlock } from './source.ts';

/**
 * A column's checksum, which SAS can work out exactly. Each value is a list of digits to the base `checksumBase`, the
 * lowest first, and the values are added up modulo a prime, in any order. No step reaches 2^49.
 *
 * A text's digits are its bytes plus one, without its trailing blanks. A number's are the four 16-bit words of its
 * double, from the sign on. Zero has none, and a missing value has the code of its letter or dot.
 */
export const checksumBase = 65_599;
export const checksumPrime = 4_294_967_291;

const rowMemory = new Scratch();
const sumMemory = new Scratch();
const missingMemory = new Scratch();

/** One for each column. */
export function checksumsOf(block: RowBlock, schema: Schema): number[] {
  const start = rowMemory.locate(block.bytes);
  return schema.columns.map((column) => {
    const sums = (column.type === 'numeric' ? sumNumberDigits : sumTextDigits)(block, start, column, schema);
    let checksum = 0;
    for (let place = sums.length - 1; place >= 0; place--)
      checksum = (checksum * checksumBase + sums[place]) % checksumPrime;
    return checksum;
  });
}

export function addChecksums(checksums: number[]): number {
  return checksums.reduce((sum, checksum) => (sum + checksum) % checksumPrime, 0);
}

function sumNumberDigits({ bytes, rows }: RowBlock, start: Address, { offset, length }: Column, schema: Schema) {
  const { rowLength, littleEndian } = schema;
  const [sums, missing] = [sumMemory.reserve(4 * 8), missingMemory.reserve(4 * rows)];
  const cells = [start + offset, rowLength, rows, length, littleEndian] as const;
  const count = kernels().sumNumberDigits(...cells, sums.address, missing.address);
  for (let index = 0; index < count; index++) {
    const letter = missingLetter(bytes, offset + missing.words[index] * rowLength, length, littleEndian) ?? '.';
    sums.doubles[0] += letter.charCodeAt(0);
  }
  return sums.doubles.subarray(0, 4);
}

function sumTextDigits({ rows }: RowBlock, start: Address, { offset, length }: Column, { rowLength }: Schema) {
  const sums = sumMemory.reserve(4 * (length + 16));
  kernels().sumTextDigits(start + offset, rowLength, rows, length, sums.address);
  return sums.words.subarray(0, length);
}
