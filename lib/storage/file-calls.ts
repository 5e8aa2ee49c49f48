import * as fs from 'node:fs';
import { promisify } from 'node:util';

// A small table takes dozens of these calls, and those of `node:fs/promises` cost twice the CPU time.

export const open = promisify(fs.open);
const close = promisify(fs.close);
export const fsync = promisify(fs.fsync);
export const writeFile = promisify(fs.writeFile);
export const rename = promisify(fs.rename);
export const rm = promisify(fs.rm);

/** Closes the descriptor once `use` has ended, in whatever way. */
export async function withDescriptor<T>(descriptor: number, use: (descriptor: number) => Promise<T>): Promise<T> {
  try {
    return await use(descriptor);
  } finally {
    await close(descriptor);
  }
}
