// Digests of source rows, with DuckDB 2.0's hash, so that DuckDB can check a part at its own speed. This file imports
// none of the encoder's kernels, so that no fault of theirs can be repeated here.
//
// Each kernel takes `rows` cells that lie `step` bytes apart, the first of them at `place` in its row group. It adds them
// to the two words at `totals`: `bit_xor(hash(xor(cell, place)))`, which binds each to its row, and `sum(cell)`.

import { keyOf, offer } from './extremes';

const multiplier: u64 = 0xd6e8feb86659fd93;
const nullHash: u64 = 0xbf58476d1ce4e5b9;
const nullDoubleHash: u64 = 0xfcbe93f69915e605;
/** What `hash(signbit(x), x)` adds to `hash(x)` for a negative number. For a positive one it adds nothing. */
const negativeSalt: u64 = 0x463b71af95b142a3;
const negativeZero: u64 = 0x8000000000000000;
const highBits: u64 = 0x8080808080808080;
/** Clears every bit of a blank or a NUL, and leaves some bit of any other byte. */
const notPadding: u64 = 0xdfdfdfdfdfdfdfdf;

// SAS counts from 1960, and has no 29 February in 4000 or 8000.
const epochDays: i64 = 3653;
const sasMarch4000: i64 = 745_154;
const sasMarch8000: i64 = 2_206_123;

enum Integers {
  Date,
  Timestamp,
  Time,
  Plain,
}

/** `statistics` is 0, or holds three doubles: the least value so far, the greatest, and the number of nulls. */
export function digestDoubles(
  totals: usize,
  at: usize,
  step: usize,
  rows: u32,
  place: u32,
  length: i32,
  isLittleEndian: bool,
  statistics: usize,
): void {
  let digest: u64 = 0;
  let sum: u64 = 0;
  let least = Infinity;
  let greatest = -Infinity;
  let nulls: u32 = 0;
  for (const end = place + rows; place < end; place++, at += step) {
    const bits = numberBits(at, length, isLittleEndian);
    // DuckDB hashes -0 as 0.
    const signed = mix(bits === negativeZero ? 0 : bits) ^ (u64(i64(bits) >> 63) & negativeSalt);
    const isNull = bits << 1 > 0xffe0000000000000;
    const cell = either(isNull, nullDoubleHash, signed);
    digest ^= mix(cell ^ place);
    sum += cell;
    nulls += u32(isNull);
    const value = reinterpret<f64>(bits);
    if (value < least) least = value;
    if (value > greatest) greatest = value;
  }
  addTo(totals, digest, sum);
  addStatistics(statistics, least, greatest, nulls);
}

/** A value that does not fit its type gives some integer, and its part is redone. Only dates have `statistics`. */
export function digestIntegers(
  totals: usize,
  at: usize,
  step: usize,
  rows: u32,
  place: u32,
  length: i32,
  isLittleEndian: bool,
  type: Integers,
  statistics: usize,
): void {
  let digest: u64 = 0;
  let sum: u64 = 0;
  let least = Infinity;
  let greatest = -Infinity;
  let nulls: u32 = 0;
  for (const end = place + rows; place < end; place++, at += step) {
    const value = reinterpret<f64>(numberBits(at, length, isLittleEndian));
    const cell = either(isNaN(value), nullHash, mix(inline.always(integerOf(value, type))));
    digest ^= mix(cell ^ place);
    sum += cell;
    nulls += u32(isNaN(value));
    if (value < least) least = value;
    if (value > greatest) greatest = value;
  }
  addTo(totals, digest, sum);
  if (nulls < rows) {
    least = f64(i32(integerOf(least, type)));
    greatest = f64(i32(integerOf(greatest, type)));
  }
  addStatistics(statistics, least, greatest, nulls);
}

/** The cells are a byte each: a special missing value's letter, or 0 for null. */
export function digestLetters(totals: usize, at: usize, rows: u32, place: u32): void {
  for (const end = place + rows; place < end; place++, at++) {
    const cell = load<u8>(at) ? hashBytes(at, 1) : nullHash;
    addTo(totals, mix(cell ^ place), cell);
  }
}

export function digestBytes(totals: usize, at: usize, step: usize, rows: u32, place: u32, length: i32): void {
  for (const end = place + rows; place < end; place++, at += step) {
    const cell = hashBytes(at, length);
    addTo(totals, mix(cell ^ place), cell);
  }
}

/**
 * Trims and transcodes each cell, with `spare` for its UTF-8. `characters` is a table by one byte or two, or 0 for text
 * that is UTF-8 already. It stops at a cell that has anything else, and gives the number of cells before it.
 * Unless `least` is 0, it keeps the extremes there and at `greatest`.
 */
export function digestTexts(
  totals: usize,
  at: usize,
  step: usize,
  rows: u32,
  place: u32,
  width: i32,
  characters: usize,
  spare: usize,
  least: usize,
  greatest: usize,
): u32 {
  let digest: u64 = 0;
  let sum: u64 = 0;
  const lastPair = (width - 1) & ~15;
  const earlyMask = firstBytes(min(width - lastPair, 8));
  const lateMask = firstBytes(max(width - lastPair - 8, 0));
  let below = least ? load<u64>(least) : 0;
  let above = least ? load<u64>(greatest) : u64.MAX_VALUE;
  let row: u32 = 0;
  for (; row < rows; row++, at += step) {
    // Words go in pairs. The last pair that is not all padding is trimmed with no branch.
    let head = lastPair;
    let early = load<u64>(at + head) & earlyMask;
    let late = load<u64>(at + head, 8) & lateMask;
    while (head > 0 && !((early | late) & notPadding)) {
      head -= 16;
      early = load<u64>(at + head);
      late = load<u64>(at + head, 8);
    }
    const lateBytes = trimmedBytes(late);
    const earlyBytes = i32(either(lateBytes > 0, 8, trimmedBytes(early)));
    let length = head + earlyBytes + lateBytes;
    let seen = early | late;
    let cell = seedOf(length);
    for (let next = at; next < at + head; next += 16) {
      seen |= load<u64>(next) | load<u64>(next, 8);
      cell = withPair(cell, next);
    }
    cell = mix(withPart(withPart(cell, early, earlyBytes), late, lateBytes));
    let utf8 = at;
    if (seen & highBits) {
      if (characters) {
        length = toUtf8(at, at + length, characters, spare);
        if (length < 0) break;
        utf8 = spare;
        cell = hashBytes(spare, length);
      } else if (!isUtf8(at, at + length)) break;
    }
    digest ^= mix(cell ^ (place + row));
    sum += cell;
    const key = keyOf(utf8, length);
    if (key < below) below = offer(least, -1, utf8, length);
    if (key > above) above = offer(greatest, 1, utf8, length);
  }
  addTo(totals, digest, sum);
  return row;
}

function addTo(totals: usize, digest: u64, sum: u64): void {
  store<u64>(totals, load<u64>(totals) ^ digest);
  store<u64>(totals, load<u64>(totals, 8) + sum, 8);
}

function addStatistics(statistics: usize, least: f64, greatest: f64, nulls: u32): void {
  if (!statistics) return;
  store<f64>(statistics, min(least, load<f64>(statistics)));
  store<f64>(statistics, max(greatest, load<f64>(statistics, 8)), 8);
  store<f64>(statistics, f64(nulls) + load<f64>(statistics, 16), 16);
}

/** V8 makes a branch of `select`, which the processor would often mispredict. */
function either(condition: bool, then: u64, otherwise: u64): u64 {
  return otherwise ^ ((then ^ otherwise) & -u64(condition));
}

function mix(word: u64): u64 {
  word = (word ^ (word >> 32)) * multiplier;
  word = (word ^ (word >> 32)) * multiplier;
  return word ^ (word >> 32);
}

/** SAS keeps the highest `length` bytes of a double. */
function numberBits(at: usize, length: i32, isLittleEndian: bool): u64 {
  const word = load<u64>(at);
  const cut = u64(64 - 8 * length);
  return isLittleEndian ? word << cut : (bswap<u64>(word) >> cut) << cut;
}

/** The integer that DuckDB keeps. */
function integerOf(value: f64, type: Integers): u64 {
  const whole = i64(floor(value));
  if (type === Integers.Plain) return whole;
  if (type === Integers.Date) return u32(sinceUnixEpoch(whole, 1));
  const micros = i64(Math.round((value - floor(value)) * 1e6));
  return (type === Integers.Time ? whole : sinceUnixEpoch(whole, 86_400)) * 1_000_000 + micros;
}

function sinceUnixEpoch(count: i64, perDay: i64): i64 {
  const leapDays = i64(count >= sasMarch4000 * perDay) + i64(count >= sasMarch8000 * perDay);
  return count + (leapDays - epochDays) * perDay;
}

/** How many of a word's bytes come before its padding. */
function trimmedBytes(word: u64): i32 {
  return (71 - i32(clz(word & notPadding))) >> 3;
}

/** A mask, for a count of 0 to 8. A shift by 64 is one by 0, so it is made in two steps. */
function firstBytes(count: i32): u64 {
  return ~((u64.MAX_VALUE << u64(4 * count)) << u64(4 * count));
}

function seedOf(length: i32): u64 {
  return 0xe17a1465 ^ (u64(length) * 0xc6a4a7935bd1e995);
}

function withPair(hash: u64, at: usize): u64 {
  return (((hash ^ load<u64>(at)) * multiplier) ^ load<u64>(at, 8)) * multiplier;
}

function withPart(hash: u64, word: u64, count: i32): u64 {
  return either(count > 0, (hash ^ (word & firstBytes(count))) * multiplier, hash);
}

function hashBytes(at: usize, length: i32): u64 {
  let hash = seedOf(length);
  for (; length >= 16; length -= 16, at += 16) hash = withPair(hash, at);
  const hasWhole = length >= 8;
  hash = either(hasWhole, (hash ^ load<u64>(at)) * multiplier, hash);
  return mix(withPart(hash, load<u64>(at + (length & 8)), length & 7));
}

/** Gives the length, or -1 at a character that the table lacks. An entry is up to three bytes, under their count. */
function toUtf8(at: usize, end: usize, characters: usize, start: usize): i32 {
  let to = start;
  while (at < end) {
    const word = load<u64>(at);
    if (!(word & 0x80)) {
      const ascii = usize(ctz(word & highBits)) >> 3;
      store<u64>(to, word);
      at += ascii;
      to += ascii;
      continue;
    }
    const first = usize(word & 0xff);
    let character = load<u32>(characters + 4 * first);
    if (character) {
      at++;
    } else {
      character = load<u32>(characters + 4 * ((first << 8) | load<u8>(at, 1)));
      at += 2;
      if (!character || at > end) return -1;
    }
    store<u32>(to, character);
    to += character >> 24;
  }
  // The last ASCII may have run on past the end.
  return i32(to - start - (at - end));
}

function isUtf8(at: usize, end: usize): bool {
  while (at < end) {
    let code = u32(load<u8>(at++));
    if (code < 0x80) continue;
    const length = clz(~(code << 24));
    if (length < 2 || length > 4 || at + length - 1 > end) return false;
    code &= 0x7f >> length;
    for (const next = at + length - 1; at < next; at++) {
      const byte = u32(load<u8>(at));
      if (byte >> 6 !== 2) return false;
      code = (code << 6) | (byte & 0x3f);
    }
    const least: u32 = length === 2 ? 0x80 : length === 3 ? 0x800 : 0x10000;
    if (code < least || code > 0x10ffff || code >> 11 === 0xd800 >> 11) return false;
  }
  return true;
}
