import { FerryError } from '../core/errors.ts';

/** Every byte that sasferry reads or publishes goes through this interface. Locations are as in `location.ts`. */
export interface Storage {
  /** The folder's own entries, sorted by name. Fails with `source-missing` if there is no such folder. */
  list(folder: string): Promise<Entry[]>;
  stat(location: string): Promise<Entry | undefined>;
  /** Opens the bytes from `start` up to `end`, to be read in order. */
  read(location: string, start: number, end: number): Promise<RangeReader>;
  /** The file appears whole and flushed, or not at all. Missing folders are made. */
  write(location: string, chunks: Chunks, options?: WriteOptions): Promise<void>;
  /** Removes a file, or a folder with all that it holds. Nothing there is no error. */
  remove(location: string): Promise<void>;
  /** Moves a file, which may be another program's, and leaves it as `write` would have. */
  move(from: string, to: string): Promise<void>;
  /** Copies a file of ours as cheaply as the store can. On a disk the two may be one file, so neither is to be edited. */
  copy(from: string, to: string): Promise<void>;
  /**
   * Makes the staged version the current one and discards all others. Calling it again completes an interrupted call.
   * An object store does so file by file, and leaves those of the slot's files that are `staying`, staged or not.
   */
  publish(slot: Slot, version: string, staying?: string[]): Promise<void>;
}

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export interface WriteOptions {
  /** On a disk, where it is not the usual one. */
  mode?: number;
  /** False spares a disk the flush, for a file that may be lost or that `move` is going to flush. */
  flush?: boolean;
  /** Fails with `output-occupied` if anything is there. Of two such writes at once, only one succeeds. */
  exclusive?: boolean;
}

export interface Entry {
  name: string;
  kind: 'file' | 'folder';
  size: number;
  /** Milliseconds since 1970. */
  modified: number;
  /** Differs whenever the file has been written or replaced. */
  revision: string;
  /** On a disk, where times may be too coarse to tell one file from another. */
  inode?: string;
  /** Where a listing gives them at no cost. A disk's gives the mode, and HDFS's both. */
  owner?: string;
  mode?: number;
}

export interface RangeReader {
  /** Fills the whole buffer with the next bytes, or fails: a short read is never taken for the end. */
  fill(buffer: Uint8Array): Promise<void>;
  close(): Promise<void>;
}

/** A folder that is replaced as a whole, such as `dw/sales.parquet` under the output folder. */
export interface Slot {
  root: string;
  path: string;
}

/** What a thread or another node needs to reach the same storage. Secrets come from its own environment. */
export interface StorageSettings {
  /** The address of WebHDFS, HttpFS or Knox. Several name nodes are separated by commas. */
  webhdfs?: string;
  /** The folder with Hadoop's site files, where a SAS program sets SAS_HADOOP_CONFIG_PATH. */
  hadoopConfigPath?: string;
}

/** Takes just these from a run's settings. */
export function storageSettingsOf({ webhdfs, hadoopConfigPath }: StorageSettings): StorageSettings {
  return { webhdfs, hadoopConfigPath };
}

export async function readBytes(storage: Storage, location: string, start: number, end: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafe(end - start);
  const reader = await storage.read(location, start, end);
  try {
    await reader.fill(bytes);
    return bytes;
  } finally {
    await reader.close();
  }
}

export async function* readChunks(storage: Storage, location: string, size: number): AsyncGenerator<Buffer> {
  const chunkBytes = 2 ** 20;
  const reader = await storage.read(location, 0, size);
  try {
    for (let done = 0; done < size; done += chunkBytes) {
      const chunk = Buffer.allocUnsafe(Math.min(chunkBytes, size - done));
      await reader.fill(chunk);
      yield chunk;
    }
  } finally {
    await reader.close();
  }
}

export async function copyFile(storage: Storage, from: string, to: string): Promise<void> {
  const { size } = await statFile(storage, from);
  await storage.write(to, readChunks(storage, from, size));
}

export async function statFile(storage: Storage, location: string): Promise<Entry> {
  const entry = await storage.stat(location);
  if (entry?.kind !== 'file') throw missing('file', location);
  return entry;
}

export function missing(kind: Entry['kind'], location: string): FerryError {
  const remedy = 'Restore the path, or translate it with --map.';
  return new FerryError('source-missing', `There is no ${kind} ${location}.`, remedy);
}

export function occupied(location: string): FerryError {
  const remedy = 'See that nothing else writes there, then run the command again.';
  return new FerryError('output-occupied', `${location} exists already, and was left as it is.`, remedy);
}

export async function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof FerryError && error.code === 'source-missing') return undefined;
    throw error;
  }
}

/** A folder's entries by name. One that is missing has none. */
export async function entriesIn(storage: Storage, folder: string): Promise<Map<string, Entry>> {
  const entries = (await unlessMissing(storage.list(folder))) ?? [];
  return new Map(entries.map((entry) => [entry.name, entry]));
}

export function sortedByName(entries: Entry[]): Entry[] {
  return entries.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}
