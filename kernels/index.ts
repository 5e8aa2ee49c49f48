// AssemblyScript, which the build compiles to WebAssembly. `lib/kernels/kernels.ts` has the types of these exports.
//
// Every address is in memory that JavaScript allots, with spare bytes on both sides: a kernel may read 16 bytes beyond
// either end of what it is given, and write 16 beyond the end.

export * from './bounds';
export * from './calendar';
export * from './checksums';
export * from './decompress';
export * from './dictionary';
export * from './digests';
export * from './gather';
export * from './hybrid';
export * from './numbers';
export * from './text';
export * from './zeros';

/** Where the memory that JavaScript may allot begins. */
export function heapStart(): usize {
  return __heap_base;
}
