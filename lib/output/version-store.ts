import { randomUUID } from 'node:crypto';
import { link, mkdir, rmdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import { inLotsOf } from '../core/collections.ts';
import { fenced } from '../core/locks/fence.ts';
import { flush, folderMode, localDisk, moveFenced } from '../storage/local.ts';
import { isLocal, joinLocation } from '../storage/location.ts';
import { slotFolder } from '../storage/slot.ts';
import { entriesIn, type Entry, type Slot, type Storage } from '../storage/storage.ts';
import { hashFile, type NamedPart, type PartFile } from './part-files.ts';
import { permit } from './permissions.ts';
import { type Committed, dataName, logTableFolder, partsFolder } from './table-folder.ts';

// The parts of a table's other versions than the published one lie in its store, once each, unless its log offers them.
// On disk the store also has a link to each published part that a view or a sign-off names, since that path outlasts a replacement.

type Published = Committed & { parts: PartFile[] };

const storesName = '.versions';
const partsAtOnce = 64;

export function storesOf(out: string): string {
  return joinLocation(out, storesName);
}

/** The store's path below the output folder. */
export function storePath({ path }: Slot): string {
  return `${storesName}/${path}`;
}

export function storeOf(slot: Slot): string {
  return joinLocation(slot.root, storePath(slot));
}

/** In a store, every name has the mark of its content. */
export function storedName({ name, sha256 = '' }: NamedPart): string {
  return name.replace(/^(part-\d+)\.parquet$/, `$1-${sha256.slice(0, 12)}.parquet`);
}

/** Copies those of the parts that the store lacks and that the table's folder still has. */
export async function storeParts(storage: Storage, slot: Slot, parts: NamedPart[]): Promise<void> {
  if (parts.length === 0) return;
  const locations = await locateParts(storage, slot, parts);
  const copies = parts.flatMap((part, index) => {
    const [from, to] = [locations[index], joinLocation(storeOf(slot), storedName(part))];
    return from && from !== to ? { from, to } : [];
  });
  if (copies.length > 0 && isLocal(slot.root)) await openLikeTable(slot);
  await pLimit(8).map(copies, ({ from, to }) => storage.copy(from, to));
}

/**
 * Makes each published part one file with its namesake in the store, if the storage has hard links. A link gives its file
 * a new revision, for which the next look would read all of it. So it also gives the parts as they are now to be recorded.
 */
export async function linkParts(slot: Slot, version: Published): Promise<{ isLinked: boolean; parts: PartFile[] }> {
  const { parts } = version;
  if (!isLocal(slot.root) || parts.length === 0) return { isLinked: false, parts };
  const published = partsFolder(slot, version);
  const [stored, before] = await Promise.all([entriesIn(localDisk, storeOf(slot)), entriesIn(localDisk, published)]);
  const due = parts.filter((part) => stored.get(storedName(part))?.inode !== before.get(part.name)?.inode);
  if (due.length === 0) return { isLinked: stored.size > 0, parts };
  const isLinked = await linkIntoStore(slot, published, due, stored);
  const after = await entriesIn(localDisk, published);
  const revised = (part: PartFile) =>
    before.get(part.name)?.revision === part.revision ? { ...part, revision: after.get(part.name)?.revision } : part;
  return { isLinked, parts: parts.map(revised) };
}

async function linkIntoStore(
  slot: Slot,
  published: string,
  due: PartFile[],
  stored: Map<string, Entry>,
): Promise<boolean> {
  const store = storeOf(slot);
  await openLikeTable(slot);
  for (const part of due) {
    const [from, to] = [join(published, part.name), join(store, storedName(part))];
    const made = stored.has(storedName(part)) ? join(store, `.${randomUUID()}.tmp`) : to;
    const isLinked = await link(from, fenced(made)).then(
      () => true,
      () => false,
    );
    if (!isLinked) return false;
    if (made !== to) await moveFenced(made, to);
  }
  await flush(store);
  return true;
}

/** A published part that the store lacks, or has in other bytes. A copy of an output folder may have parted the two. */
export async function findUnlinked(slot: Slot, version: Published): Promise<string | undefined> {
  const [store, published] = [storeOf(slot), partsFolder(slot, version)];
  for (const parts of inLotsOf(partsAtOnce, version.parts)) {
    const paths = parts.flatMap((part) => [joinLocation(store, storedName(part)), joinLocation(published, part.name)]);
    const entries = await Promise.all(paths.map((path) => localDisk.stat(path)));
    for (const [at, { sha256 }] of parts.entries()) {
      const [path, stored, present] = [paths[2 * at], entries[2 * at], entries[2 * at + 1]];
      if (!stored || (stored.inode !== present?.inode && (await hashFile(localDisk, path)) !== sha256)) return path;
    }
  }
  return undefined;
}

/** Where each part of a version lies, unless it is lost: in the store, or in the table's folder, whatever its format. */
export function locateParts(storage: Storage, slot: Slot, parts: NamedPart[]): Promise<(string | undefined)[]> {
  const folders = [storeOf(slot), slotFolder(slot), logTableFolder(slot, dataName)];
  return locateIn(folders, (folder) => entriesIn(storage, folder), parts);
}

/** Each part's place in the first of the folders that has it. */
export async function locateIn(
  folders: string[],
  list: (folder: string) => Promise<Map<string, Entry>>,
  parts: NamedPart[],
): Promise<(string | undefined)[]> {
  let locations: (string | undefined)[] = parts.map(() => undefined);
  for (const folder of folders) {
    if (!locations.includes(undefined)) break;
    const entries = await list(folder);
    locations = parts.map((part, index) => {
      const entry = entries.get(storedName(part)) ?? entries.get(part.name);
      const isIt = entry && entry.size === (part.bytes ?? entry.size);
      return locations[index] ?? (isIt ? joinLocation(folder, entry.name) : undefined);
    });
  }
  return locations;
}

/** Removes these parts from the store, but for those that are `needed`. */
export async function discardParts(
  storage: Storage,
  slot: Slot,
  parts: NamedPart[],
  needed: NamedPart[],
): Promise<void> {
  const spared = new Set(needed.map(storedName));
  const doomed = new Set(parts.map(storedName).filter((name) => !spared.has(name)));
  if (doomed.size === 0) return;
  const stored = [...(await entriesIn(storage, storeOf(slot))).keys()];
  if (stored.every((name) => doomed.has(name))) return removeStore(storage, slot);
  await pLimit(8).map(
    stored.filter((name) => doomed.has(name)),
    (name) => storage.remove(joinLocation(storeOf(slot), name)),
  );
}

export async function removeStore(storage: Storage, slot: Slot): Promise<void> {
  await storage.remove(storeOf(slot));
}

/** For a command that holds the output folder alone, since a run's other tables may be about to use them. */
export async function removeEmptyStores(slot: Slot): Promise<void> {
  const library = dirname(storeOf(slot));
  if (isLocal(library)) for (const folder of [library, dirname(library)]) await rmdir(folder).catch(() => {});
}

/** Whoever may enter the table's folder may enter its store, and nobody else. */
export async function openLikeTable(slot: Slot): Promise<void> {
  const isPlain = await localDisk.stat(slotFolder(slot));
  let [model, folder] = [isPlain ? slotFolder(slot) : logTableFolder(slot), storeOf(slot)];
  await mkdir(folder, { recursive: true, mode: folderMode });
  for (let level = 0; level < 3; level++, [model, folder] = [dirname(model), dirname(folder)]) {
    // A table that is being pruned has no folder, and one of another account's making is not ours to change.
    await stat(model)
      .then(({ gid, mode }) => permit(folder, { gid, mode: mode & 0o777 }))
      .catch(() => {});
  }
}
