import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { FerryError } from '../core/errors.ts';
import { formatCount, plural } from '../core/formatting.ts';
import { joinLocation } from '../storage/location.ts';
import { type Entry, readChunks, statFile, type Storage, unlessMissing } from '../storage/storage.ts';

/** What tells a part's file from any other. */
export interface PartFile {
  name: string;
  bytes: number;
  sha256?: string;
  /** The storage's size and times for the file when its hash was last right. */
  revision?: string;
}

/** All that a sign-off's list says of a part. */
export type NamedPart = Pick<PartFile, 'name' | 'sha256'> & Partial<PartFile>;

export const partNamePattern = /^part-\d{5,}(-[\da-f]{12})?\.parquet$/;

/** After an output has been copied, a look at many tables reads all their parts, and must not swamp the storage. */
const hashTurn = pLimit(16);

/** A name changes with its part's content, so a query that straddles a replacement fails rather than mixes versions. */
export function partName(index: number, count: number, sha256: string): string {
  const digits = Math.max(5, String(count - 1).length);
  return `part-${String(index).padStart(digits, '0')}-${sha256.slice(0, 12)}.parquet`;
}

/** Gives a finished file its name as a part. Its hash and size are read from it, unless the writer knows them. */
export async function namePart(
  storage: Storage,
  location: string,
  place: { folder: string; index: number; count: number } & Partial<Pick<PartFile, 'sha256' | 'bytes'>>,
  how: 'move' | 'copy' = 'move',
): Promise<Required<PartFile>> {
  const sha256 = place.sha256 ?? (await hashFile(storage, location));
  const name = partName(place.index, place.count, sha256);
  const named = joinLocation(place.folder, name);
  await storage[how](location, named);
  const first = await statFile(storage, named);
  const { bytes = first.size } = place;
  // An S3 gateway may at first give the size that the copy had while it was being written.
  const { size, revision } = first.size === bytes ? first : await statFile(storage, named);
  if (size === bytes) return { name, bytes, sha256, revision };
  const message = `${named} has ${plural(size, 'byte')}, but was written with ${formatCount(bytes)}.`;
  throw new FerryError(
    'storage-failed',
    message,
    'Check the storage that holds the output, then run the command again.',
  );
}

export async function hashFile(storage: Storage, location: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of readChunks(storage, location, (await statFile(storage, location)).size)) hash.update(chunk);
  return hash.digest('hex');
}

/** Whether a file is still as recorded. It is read only if its times differ. */
export async function isIntact(storage: Storage, location: string, part: Partial<PartFile>): Promise<boolean> {
  const entry = await storage.stat(location);
  if (entry?.kind !== 'file' || entry.size !== part.bytes) return false;
  return entry.revision === part.revision || (await hashFile(storage, location)) === part.sha256;
}

/**
 * Each part's record with its present revision, or nothing if its file is not as recorded. Only a part whose times differ
 * is read. `others` are the folder's other entries.
 */
export async function checkPartFiles<Part extends PartFile>(
  storage: Storage,
  folder: string,
  parts: Part[],
): Promise<{ found: (Part | undefined)[]; others: Entry[] }> {
  const listed = (await unlessMissing(storage.list(folder))) ?? [];
  const entries = new Map(listed.map((entry) => [entry.name, entry]));
  const found = parts.map((part) => (entries.get(part.name)?.size === part.bytes ? part : undefined));
  const revisionOf = ({ name }: Part) => entries.get(name)?.revision;
  const touched = [...parts.entries()].filter(([at, part]) => found[at] && revisionOf(part) !== part.revision);
  if (touched.length > 0)
    await pLimit(4).map(touched, async ([at, part]) => {
      const isRight = (await hashTurn(hashFile, storage, joinLocation(folder, part.name))) === part.sha256;
      found[at] = isRight ? { ...part, revision: revisionOf(part) } : undefined;
    });
  for (const { name } of parts) entries.delete(name);
  return { found, others: [...entries.values()] };
}

/** Readers skip names such as `.DS_Store` and `_SUCCESS`, though one that goes by the pattern `*.parquet` takes `_old.parquet`. */
export function isSkippedByReaders({ name }: Pick<Entry, 'name'>): boolean {
  return name.startsWith('._') || (/^[._]/.test(name) && !name.endsWith('.parquet'));
}
