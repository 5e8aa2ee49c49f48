// Each adds up, place by place, the digits of `rows` cells that lie `step` bytes apart. `lib/rows/checksum.ts` says what
// the digits are.

import { firstLanes } from './lanes';

const blanks: u64 = 0x2020202020202020;

/** Writes four doubles at `sums`. It leaves out the missing values, lists their rows at `missing`, and gives their count. */
export function sumNumberDigits(
  at: usize,
  step: usize,
  rows: u32,
  length: i32,
  isLittleEndian: bool,
  sums: usize,
  missing: usize,
): u32 {
  const cut = u64(64 - 8 * length);
  let first: u64 = 0;
  let second: u64 = 0;
  let third: u64 = 0;
  let fourth: u64 = 0;
  let count: u32 = 0;
  for (let row: u32 = 0; row < rows; row++, at += step) {
    const stored = isLittleEndian ? load<u64>(at) << cut : (bswap<u64>(load<u64>(at)) >> cut) << cut;
    const isMissing = stored << 1 > 0xffe0000000000000;
    const bits = stored & (u64(i32(isMissing) | i32(stored << 1 === 0)) - 1);
    store<u32>(missing + 4 * count, row);
    count += u32(isMissing);
    first += bits >> 48;
    second += (bits >> 32) & 0xffff;
    third += (bits >> 16) & 0xffff;
    fourth += bits & 0xffff;
  }
  store<f64>(sums, f64(first));
  store<f64>(sums, f64(second), 8);
  store<f64>(sums, f64(third), 16);
  store<f64>(sums, f64(fourth), 24);
  return count;
}

/** Writes a word at `sums` for each of `length` places, rounded up to 16. No block has rows enough to overflow one. */
export function sumTextDigits(at: usize, step: usize, rows: u32, length: i32, sums: usize): void {
  memory.fill(sums, 0, 4 * ((length + 15) & ~15));
  for (; rows > 0; rows--, at += step) {
    const kept = lengthWithoutBlanks(at, length);
    for (let place = 0; place < kept; place += 16) {
      const lanes = firstLanes(min(kept - place, 16));
      const bytes = v128.and(v128.load(at + place), lanes);
      // A lane that is set holds -1.
      addDigits(sums + 4 * place, i16x8.sub(i16x8.extend_low_i8x16_u(bytes), i16x8.extend_low_i8x16_s(lanes)));
      addDigits(sums + 4 * place + 32, i16x8.sub(i16x8.extend_high_i8x16_u(bytes), i16x8.extend_high_i8x16_s(lanes)));
    }
  }
}

function addDigits(sums: usize, digits: v128): void {
  v128.store(sums, i32x4.add(v128.load(sums), i32x4.extend_low_i16x8_u(digits)));
  v128.store(sums, i32x4.add(v128.load(sums, 16), i32x4.extend_high_i16x8_u(digits)), 16);
}

/** The last 8 bytes that it looks at may begin before the cell does, and then it may give less than 0. */
function lengthWithoutBlanks(cell: usize, length: i32): i32 {
  for (let end = length; end > 0; end -= 8) {
    const others = load<u64>(cell + end - 8) ^ blanks;
    if (others) return end - (i32(clz(others)) >> 3);
  }
  return 0;
}
