import { stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { FerryError } from '../core/errors.ts';
import type { TableId } from '../model/table.ts';
import { isLocal, joinLocation } from '../storage/location.ts';
import { replacementMarker } from '../storage/publish-by-copy.ts';
import { slotFolder } from '../storage/slot.ts';
import { entriesIn, type Entry, readBytes, type Slot, type Storage, unlessMissing } from '../storage/storage.ts';
import { metadataKey } from '../transcode/metadata.ts';
import { OutputFolder, tableAt } from './folder.ts';
import { isSkippedByReaders, type PartFile, partNamePattern } from './part-files.ts';
import { partsInData, slotPathOf } from './table-folder.ts';

/** Publishing discards the old folder, so it must hold nothing but parts of ours. `known` are the published ones. */
export async function refuseOccupied(storage: Storage, slot: Slot, known: PartFile[] = []): Promise<void> {
  const published = slotFolder(slot);
  const found = isLocal(published) && (await storage.stat(published));
  if (found && (await stat(published)).dev !== (await stat(dirname(published))).dev) {
    const message = `${published} is on a file system of its own, so it cannot be replaced in one step.`;
    throw new FerryError('output-occupied', message, "Mount that file system at the library's folder instead.");
  }
  const foreign = (found || !isLocal(published)) && (await findForeignFile(storage, slot, known));
  if (!foreign) return;
  const message = `${foreign} lies where the table is to be written, and sasferry did not write it.`;
  throw new FerryError('output-occupied', message, 'Move it elsewhere, or choose another --out.');
}

/**
 * A file is ours if a record lists it. Only where no record lists any does the mark in its footer count.
 * A folder that was left in mid-replacement also has parts of a version that may never have been recorded.
 */
export async function findForeignFile(
  storage: Storage,
  slot: Slot,
  known: PartFile[],
  next: PartFile[] = [],
): Promise<string | undefined> {
  const published = slotFolder(slot);
  const kind = (await storage.stat(published))?.kind;
  if (kind !== 'folder') return kind && published;
  const listed = new Set([...known, ...next].map(({ name }) => name));
  const entries = await entriesIn(storage, published);
  const isBeingReplaced = entries.delete(replacementMarker);
  for (const entry of entries.values()) {
    const location = joinLocation(published, entry.name);
    if (entry.kind === 'file' && isSkippedByReaders(entry)) continue;
    if (entry.kind !== 'file' || !partNamePattern.test(entry.name)) return location;
    if (isBeingReplaced && hasHashInName(entry)) continue;
    if (!listed.has(entry.name) && (known.length > 0 || !(await bearsOurMark(storage, location, entry))))
      return location;
  }
  return undefined;
}

/** The tables whose parts lie in the output, and that `isKnown` does not know. */
export async function findUnrecorded(
  storage: Storage,
  folder: OutputFolder,
  isKnown: (table: TableId) => boolean,
): Promise<TableId[]> {
  const ours = await pLimit(16).map(
    (await tablesUnder(storage, folder.out)).filter((table) => !isKnown(table)),
    async (table) => {
      const published = slotFolder(folder.slot(table));
      if ((await partsInData(storage, folder.slot(table)).catch(() => [])).length > 0) return [table];
      const entries = (await unlessMissing(storage.list(published))) ?? [];
      const parts = entries.filter(({ name }) => partNamePattern.test(name));
      const isMarked = (part: Entry) => bearsOurMark(storage, joinLocation(published, part.name), part);
      return parts.some(hasHashInName) || (parts.length > 0 && (await isMarked(parts[0]))) ? [table] : [];
    },
  );
  return ours.flat();
}

function hasHashInName({ name }: Entry): boolean {
  return /-[\da-f]{12}\./.test(name);
}

/** The tables that have a folder there, in any format. A folder that is closed to us is someone else's. */
export async function tablesUnder(storage: Storage, root: string): Promise<TableId[]> {
  const foldersIn = async (location: string) =>
    (await storage.list(location).catch(() => [])).filter(
      ({ kind, name }) => kind === 'folder' && !name.startsWith('.'),
    );
  const tables = await pLimit(16).map(await foldersIn(root), async ({ name: library }) =>
    (await foldersIn(joinLocation(root, library))).map(({ name }) => slotPathOf(`${library}/${name}`)),
  );
  return [...new Set(tables.flat())].map(tableAt);
}

/** A Parquet file ends with its footer, the footer's length and four magic bytes. */
async function bearsOurMark(storage: Storage, location: string, { size }: Entry): Promise<boolean> {
  if (size < 8) return false;
  const tail = await readBytes(storage, location, size - 8, size);
  const footerStart = size - 8 - tail.readUInt32LE(0);
  if (tail.toString('latin1', 4) !== 'PAR1' || footerStart < 0) return false;
  return (await readBytes(storage, location, footerStart, size - 8)).includes(metadataKey);
}
