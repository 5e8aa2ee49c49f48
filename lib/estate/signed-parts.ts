import { join } from 'node:path';
import { groupBy } from '../core/collections.ts';
import { isSameData } from '../core/hashing.ts';
import type { TableId } from '../model/table.ts';
import { cachingLargeFiles } from '../output/file-cache.ts';
import type { OutputFolder } from '../output/folder.ts';
import type { NamedPart } from '../output/part-files.ts';
import { readSignoffs, type SignoffEntry } from '../output/signoffs.ts';
import { slotPathOf } from '../output/table-folder.ts';
import { discardParts, removeStore, storedName, storeOf } from '../output/version-store.ts';
import { entriesIn, type Slot, type Storage } from '../storage/storage.ts';
import type { TableRecord } from './record.ts';

// A table's record can be lost, or come back from an old backup. So which parts are signed is asked of the sign-offs' own files.

/** A version of a table, as a sign-off that has not been released lists it. */
export interface SignedVersion {
  signoff: SignoffEntry;
  /** Of the table's folder, below the output folder. */
  path: string;
  parts: NamedPart[];
}

const readPartsList = cachingLargeFiles((_, text = '') => {
  const lines = [...text.matchAll(/^(\w{64}) {2}(.*)\/([^/\r\n]+)/gm)];
  const partsIn = (own: typeof lines) => own.map(([, sha256, , name]): NamedPart => ({ name, sha256 }));
  return new Map(groupBy(lines, ([, , path]) => path).map(([path, own]) => [slotPathOf(path), partsIn(own)]));
});

export async function holdingSignoffs({ home }: OutputFolder): Promise<SignoffEntry[]> {
  return (await readSignoffs(home)).filter(({ passed, isReleased }) => passed && !isReleased);
}

/** All the versions that one sign-off holds, or only that of the table at `only`. */
export async function versionsSignedIn(signoff: SignoffEntry, only?: string): Promise<SignedVersion[]> {
  const [listed, lapsed] = [await readPartsList(join(signoff.folder, 'parts.sha256')), new Set(signoff.lapsed)];
  return (only ? [only] : [...listed.keys()]).flatMap((path) => {
    const parts = listed.get(path);
    return parts && !lapsed.has(path) ? [{ signoff, path, parts }] : [];
  });
}

export async function signedVersionsOf(folder: OutputFolder, table: TableId): Promise<SignedVersion[]> {
  const versions = [];
  for (const signoff of await holdingSignoffs(folder))
    versions.push(...(await versionsSignedIn(signoff, folder.slot(table).path)));
  return versions;
}

export async function signedPartsOf(folder: OutputFolder, table: TableId): Promise<NamedPart[]> {
  return (await signedVersionsOf(folder, table)).flatMap(({ parts }) => parts);
}

export function haveSameParts(...[one, other]: { parts: NamedPart[] }[]): boolean {
  return isSameData(
    one.parts.map(({ sha256 }) => sha256),
    other.parts.map(({ sha256 }) => sha256),
  );
}

/** A table that is moved again after its record was lost may come out as the very version that was signed. */
export async function withSignoffsRegained(folder: OutputFolder, record: TableRecord): Promise<TableRecord> {
  const [published, ...earlier] = record.versions;
  const same = (await signedVersionsOf(folder, record)).filter((version) => haveSameParts(version, published));
  if (same.length === 0) return record;
  const signoffs = [...new Set([...(published.signoffs ?? []), ...same.map(({ signoff }) => signoff.id)])];
  return { ...record, versions: [{ ...published, signoffs }, ...earlier] };
}

/** Leaves only these parts in a table's store, and so clears away those of versions that no record knows any more. */
export async function discardAllBut(storage: Storage, slot: Slot, needed: NamedPart[]): Promise<void> {
  if (needed.length === 0) return removeStore(storage, slot);
  const spared = new Set(needed.map(storedName));
  const stored = [...(await entriesIn(storage, storeOf(slot))).keys()];
  const doomed = stored.filter((name) => /^part-|\.tmp$/.test(name) && !spared.has(name)).map((name) => ({ name }));
  await discardParts(storage, slot, doomed, []);
}
