import { createReadStream } from 'node:fs';
import { type FileHandle, mkdtemp, open, rename, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { fenced } from '../../core/locks/fence.ts';
import { fileMode, flush, localDisk } from '../../storage/local.ts';
import { statFile } from '../../storage/storage.ts';
import {
  attachFile,
  busy,
  closeDatabase,
  type KnownCatalog,
  logOf,
  type OpenDatabase,
  openDatabase,
} from './attach.ts';
import { markOfContent } from './file-state.ts';

const chunkBytes = 4 * 2 ** 20;

export interface Replaced<T> {
  result: T;
  /** By `markOfContent`, before anyone else could open the new file. */
  written: string;
}

/** The output folder may be on NFS, where DuckDB does not write safely. */
export async function withLocalFile<T>(use: (path: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'sasferry-catalogue-'));
  try {
    return await use(join(folder, 'tables.duckdb'));
  } finally {
    await localDisk.remove(folder);
  }
}

/** Makes the file on local disk, and puts it in place. */
export function createFile<T>(
  path: string,
  scratch: string,
  blockBytes: number,
  work: (database: OpenDatabase) => Promise<T>,
): Promise<Replaced<T>> {
  return withLocalFile(async (draft) => {
    const result = await edit(await openDatabase(draft, { newWithBlockBytes: blockBytes }, scratch), draft, work);
    const written = await putInPlace(path, createReadStream(draft), async () => {
      if ((await localDisk.stat(path))?.size) throw busy(path);
      // The log of a file that was lost would be replayed into the new one.
      await localDisk.remove(logOf(path));
    });
    return { result, written };
  });
}

/** Changes a copy on local disk, and puts that in the file's place. Readers keep the file that they have open. */
export function rewriteFile<T>(
  path: string,
  scratch: string,
  work: (database: OpenDatabase) => Promise<T>,
  known: KnownCatalog,
): Promise<Replaced<T>> {
  return keepingWritersOut(path, scratch, (old) =>
    withLocalFile(async (draft) => {
      // A writer has died since the caller looked. The next attempt takes its log in.
      if (await localDisk.stat(logOf(path))) throw busy(path);
      await writeFile(draft, contentOf(old));
      const result = await edit(await openDatabase(draft, 'write', scratch, 1, known), draft, work);
      return { result, written: await putInPlace(path, createReadStream(draft), likeFile(old)) };
    }),
  );
}

/** Leaves the file to those who are reading it, and puts the same bytes in its place, which its log still fits. */
export async function leaveToReaders(path: string, scratch: string): Promise<void> {
  await keepingWritersOut(path, scratch, (old) => putInPlace(path, contentOf(old), likeFile(old)));
}

/** A process loses its lock on a file once it closes any handle on it, so all reading goes through one that stays open. */
async function keepingWritersOut<T>(path: string, scratch: string, use: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path);
  try {
    const lock = await attachFile(path, 'read', scratch);
    return await use(file).finally(() => lock.close());
  } finally {
    await file.close();
  }
}

async function edit<T>(database: OpenDatabase, draft: string, work: (database: OpenDatabase) => Promise<T>) {
  const result = await work(database).finally(() => closeDatabase(database));
  if ((await localDisk.stat(logOf(draft)))?.size) throw new Error('DuckDB did not fold its log into the file.');
  return result;
}

async function* contentOf(file: FileHandle): AsyncIterable<Buffer> {
  for (let position = 0; ;) {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(chunkBytes), 0, chunkBytes, position);
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** Those whom the administrator has let read the file keep that right. Only root can give a file away. */
export function likeFile(old: FileHandle): (file: FileHandle) => Promise<void> {
  return async (file) => {
    const { uid, gid, mode } = await old.stat();
    await file.chown(uid, gid).catch(() => file.chown(-1, gid).catch(() => {}));
    await file.chmod(mode);
  };
}

/** The draft's name is fixed, so that one which a crash has left is cleared away by the next. */
async function putInPlace(
  path: string,
  content: AsyncIterable<Buffer>,
  beforeRename: (file: FileHandle) => Promise<void>,
): Promise<string> {
  const next = join(dirname(path), `.${basename(path)}.next`);
  await localDisk.remove(next);
  try {
    const file = await open(fenced(next), 'wx', fileMode);
    try {
      await writeFile(file, content);
      await file.sync();
      await beforeRename(file);
    } finally {
      await file.close();
    }
    const written = markOfContent(await statFile(localDisk, next));
    await rename(fenced(next), path);
    await flush(dirname(path));
    return written;
  } finally {
    await localDisk.remove(next);
  }
}
