import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { FerryError } from '../core/errors.ts';

/** A place in the kernels' memory. */
export type Address = number;

type Strided = [at: Address, step: number, rows: number];
type Digested = [totals: Address, ...Strided, place: number, length: number];
type Cells = [cells: Address, cellBytes: number];
type Bounded = [at: Address, end: Address, bounds: Address];
type Expanded = [row: Address, rowLength: number];
/** WebAssembly has no booleans. */
type Truth = 0 | 1;

/** The exports of `kernels/index.ts`, which says what each does. */
export interface Kernels {
  heapStart(): Address;

  digestDoubles(...cells: [...Digested, isLittleEndian: boolean, statistics: Address]): void;
  digestIntegers(...cells: [...Digested, isLittleEndian: boolean, type: number, statistics: Address]): void;
  digestLetters(totals: Address, at: Address, rows: number, place: number): void;
  digestBytes(...cells: Digested): void;
  digestTexts(...cells: [...Digested, characters: Address, spare: Address, least: Address, greatest: Address]): number;

  sumNumberDigits(
    ...cells: [...Strided, length: number, isLittleEndian: boolean, sums: Address, missing: Address]
  ): number;
  sumTextDigits(...cells: [...Strided, length: number, sums: Address]): void;

  expandRow(scheme: number, start: Address, end: Address, ...row: Expanded): Truth;
  expandRows(
    scheme: number,
    page: Address,
    least: number,
    pageSize: number,
    wordSize: number,
    isLittleEndian: boolean,
    pointer: Address,
    count: number,
    ...row: Expanded
  ): number;

  countZeros(at: Address, most: number): number;
  findZeros(at: Address, length: number, least: number): number;
  findZeroRow(...rows: [...Strided, probe: number]): number;

  gatherNumbers(...column: [...Strided, to: Address, length: number, isLittleEndian: boolean]): void;
  gatherTexts(...column: [...Strided, to: Address, length: number, cellBytes: number]): void;

  closeUpNumbers(cells: Address, rows: number, presence: Address, tags: Address): number;
  areAllSame(words: Address, count: number): Truth;
  areAllWhole(cells: Address, count: number): Truth;

  toDates(cells: Address, count: number): void;
  toTimestamps(cells: Address, count: number): void;
  toTimes(cells: Address, count: number): void;
  toIntegers(cells: Address, count: number): void;

  writeTexts(...texts: [...Cells, count: number, beyond: number, progress: Address]): number;
  writeByteArrays(...arrays: [...Cells, count: number, length: number, to: Address]): void;
  endOfValidUtf8(at: Address, end: Address): Address;

  indexCells(
    cells: Address,
    cellBytes: number,
    from: number,
    to: number,
    indices: Address,
    entries: Address,
    size: number,
    limit: number,
    slots: Address,
    slotBits: number,
  ): number;
  countRareEntries(indices: Address, count: number, size: number, sightings: Address, counts: Address): void;

  writeIndices(to: Address, indices: Address, count: number, size: number): Address;
  writeRun(to: Address, value: number, length: number, bits: number): Address;
  writeBits(to: Address, packed: Address, groups: number): Address;

  boundDoubles(...values: Bounded): void;
  boundInt32s(...values: Bounded): void;
  boundInt64s(...values: Bounded): void;
  boundByteArrays(...values: Bounded): void;
}

interface Memory {
  readonly buffer: SharedArrayBuffer;
  grow(pages: number): void;
}

/** TypeScript has these types only among a browser's. */
declare const WebAssembly: {
  Memory: new (limits: { initial: number; maximum: number; shared: true }) => Memory;
  validate(bytes: Uint8Array): boolean;
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: Kernels };
};

const pageBytes = 2 ** 16;
/** As in the build. Within 2 GiB, an address is the same with a sign and without. */
const mostPages = 2 ** 15;

let started: { exports: Kernels; memory: Memory } | undefined;

/** This thread's kernels. They are loaded at first use. */
export function kernels(): Kernels {
  return (started ??= start()).exports;
}

/** The kernels' memory, grown to at least `size` bytes. */
export function kernelMemory(size: number): SharedArrayBuffer {
  const { memory } = (started ??= start());
  const lacking = size - memory.buffer.byteLength;
  if (lacking > 0) orRefuse(() => memory.grow(Math.ceil(lacking / pageBytes)));
  return memory.buffer;
}

function start() {
  // No other thread sees it. It is shared because only such memory can grow and leave its views valid.
  const memory = orRefuse(() => new WebAssembly.Memory({ initial: 1, maximum: mostPages, shared: true }));
  const code = readFileSync(createRequire(import.meta.url).resolve('#kernels'));
  if (!WebAssembly.validate(code)) {
    const message =
      'This processor lacks the SIMD instructions that are needed to convert rows. On x86-64, those are SSE4.1.';
    const remedy =
      "If this is a virtual machine, give it the CPU type x86-64-v2 or its host's. If not, use another machine.";
    throw new FerryError('setup-needed', message, remedy);
  }
  return { memory, exports: new WebAssembly.Instance(new WebAssembly.Module(code), { env: { memory } }).exports };
}

function orRefuse<T>(allocate: () => T): T {
  try {
    return allocate();
  } catch {
    const remedy = 'Lift any limit on virtual memory (ulimit -v), or give fewer --threads.';
    throw new FerryError('limit-exceeded', 'The system refused the memory that is needed to convert rows.', remedy);
  }
}
