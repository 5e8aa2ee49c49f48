import { randomUUID } from 'node:crypto';
import { close } from 'node:fs';
import { chmod, link, mkdir, open as openHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { inLotsOf } from '../core/collections.ts';
import { FerryError, rethrowTyped, systemCodeOf, toFailure } from '../core/errors.ts';
import { fenced } from '../core/locks/fence.ts';
import { fsync, open, rename, rm, withDescriptor, writeFile } from './file-calls.ts';
import { isLocal } from './location.ts';
import { lookUp } from './look-up.ts';
import { entriesAtOnce } from './lookups.ts';
import { RenamingStorage } from './publish-by-rename.ts';
import { allStaging, slotFolder, stagingFolder } from './slot.ts';
import {
  type Chunks,
  copyFile,
  type Entry,
  occupied,
  type RangeReader,
  type Slot,
  type Storage,
  type WriteOptions,
} from './storage.ts';

/** What we write is for its owner and group only. */
export const fileMode = 0o660;
export const folderMode = 0o770;

export class LocalStorage extends RenamingStorage implements Storage {
  async list(folder: string): Promise<Entry[]> {
    try {
      const listed = await lookUp('list', folder);
      if ('entries' in listed) return listed.entries;
      const slices = inLotsOf(entriesAtOnce, listed.names).map((names) => lookUp('describe', folder, names));
      return (await Promise.all(slices)).flat();
    } catch (error) {
      return rethrowTyped(error);
    }
  }

  stat(location: string): Promise<Entry | undefined> {
    return lookUp('stat', location).catch(rethrowTyped);
  }

  async read(location: string, start: number): Promise<RangeReader> {
    const file = await openHandle(location).catch(rethrowTyped);
    let position = start;
    return {
      async fill(buffer) {
        for (let filled = 0; filled < buffer.length;) {
          const { bytesRead } = await file.read(buffer, filled, buffer.length - filled, position).catch(rethrowTyped);
          if (bytesRead === 0) throw shrank(location, position);
          filled += bytesRead;
          position += bytesRead;
        }
      },
      close: () => file.close(),
    };
  }

  async write(
    location: string,
    chunks: Chunks,
    { flush: flushes = true, exclusive, mode = fileMode }: WriteOptions = {},
  ): Promise<void> {
    const folder = dirname(location);
    const temporary = join(folder, `.${randomUUID()}.tmp`);
    try {
      await withDescriptor(await inFolder(folder, () => open(temporary, 'wx', mode)), async (file) => {
        for await (const chunk of chunks) await writeFile(file, chunk);
        if (flushes) await fsync(file);
      });
      await (exclusive ? renameUnlessTaken(temporary, location) : rename(temporary, fenced(location)));
      if (flushes) await flush(folder);
    } catch (error) {
      await rm(temporary, { force: true }).catch(() => {});
      if (error instanceof FerryError || !(error instanceof Error && 'syscall' in error)) throw error;
      const failure = toFailure(error);
      throw FerryError.from({ ...failure, message: `Cannot write ${location}: ${failure.message}` });
    }
  }

  async remove(location: string): Promise<void> {
    await rm(fenced(location), { recursive: true, force: true, maxRetries: 3 }).catch(rethrowTyped);
  }

  async move(from: string, to: string): Promise<void> {
    try {
      await chmod(from, fileMode);
      await flush(from);
      await this.rename(from, to);
    } catch {
      // It is another account's file, or on another disk. Any other cause fails the copy too.
      await copyFile(this, from, to);
      await this.remove(from);
    }
  }

  async copy(from: string, to: string): Promise<void> {
    try {
      await inFolder(dirname(to), () => link(from, fenced(to)));
      await flush(dirname(to));
    } catch {
      // It is on another disk or one without hard links, or a file is in the way. Any other cause fails the copy too.
      await copyFile(this, from, to);
    }
  }

  /** No rename crosses from one mount to another, so a library's folder that is a mount gets a copy, and stages that. */
  override async publish(slot: Slot, version: string): Promise<void> {
    try {
      return await super.publish(slot, version);
    } catch (error) {
      if (!(error instanceof FerryError && systemCodeOf(error.cause) === 'EXDEV')) throw error;
    }
    const current = slotFolder(slot);
    const beside = { root: dirname(current), path: basename(current) };
    const [staged, copy] = [slot, beside].map((one) => stagingFolder(one, version));
    await this.remove(allStaging(beside));
    for (const { name } of await this.list(staged)) await copyFile(this, join(staged, name), join(copy, name));
    await super.publish(beside, version);
    await this.remove(allStaging(slot));
  }

  protected async rename(from: string, to: string): Promise<void> {
    await moveFenced(from, to).catch(rethrowTyped);
    await flush(dirname(to));
  }
}

export const localDisk = new LocalStorage();

const flushing = new Map<string, { running: Promise<void>; next?: Promise<void> }>();

/** A flush that is under way may have missed the caller's change. So all who ask meanwhile share the one after it. */
export function flush(path: string): Promise<void> {
  const busy = flushing.get(path);
  if (busy) return (busy.next ??= Promise.allSettled([busy.running]).then(() => flush(path)));
  const running = open(path, 'r')
    // Nothing was written through it, so nobody need wait for it to close.
    .then((file) => fsync(file).finally(() => close(file, () => {})))
    .finally(() => flushing.delete(path));
  flushing.set(path, { running });
  return running;
}

/** Makes a call that puts something in `folder`. The folder is nearly always there, so it is made only after a failure. */
function inFolder<T>(folder: string, call: () => Promise<T>): Promise<T> {
  return call().catch(async (error: unknown) => {
    if (!['ENOENT', 'ENOTDIR'].includes(systemCodeOf(error) ?? '')) throw error;
    await mkdir(folder, { recursive: true, mode: folderMode });
    return call();
  });
}

/** Renames without a flush, making the new folder if need be. */
export function moveFenced(from: string, to: string): Promise<void> {
  return inFolder(dirname(to), () => rename(fenced(from), to));
}

/** A link, unlike a rename, fails where its name is taken. A disk without links gets a look first, which is all that it allows. */
async function renameUnlessTaken(from: string, to: string): Promise<void> {
  try {
    await link(from, fenced(to));
  } catch (error) {
    const code = systemCodeOf(error) ?? '';
    if (code === 'EEXIST' || (await localDisk.stat(to))) throw occupied(to);
    if (!['EPERM', 'ENOTSUP', 'EOPNOTSUPP', 'ENOSYS'].includes(code)) throw error;
    return rename(from, fenced(to));
  }
  await rm(from, { force: true });
}

function shrank(location: string, size: number): FerryError {
  const message = `${location} ends at byte ${size}, sooner than it did when it was listed.`;
  return new FerryError('source-changed', message, 'Stop the job that writes it, then run the command again.');
}

/** The path with its links resolved, as far as it exists and can be entered. */
export async function realLocation(location: string): Promise<string> {
  if (!isLocal(location)) return location;
  return lookUp('realPath', location).catch(async () =>
    join(await realLocation(dirname(location)), basename(location)),
  );
}
