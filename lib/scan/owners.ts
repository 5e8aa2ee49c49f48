import { execFile } from 'node:child_process';
import { stat } from 'node:fs/promises';
import { promisify } from 'node:util';
import { memoize } from '../core/hashing.ts';
import type { Member, Table } from '../model/table.ts';
import { isLocal, isObjectStore } from '../storage/location.ts';
import type { Entry, Storage } from '../storage/storage.ts';

/** Who owns a table's file, and who may read it, as `ls -l` shows them. */
export async function ownershipOf(
  storage: Storage,
  { source, place }: Table,
): Promise<{ owner?: string; mode?: string }> {
  if (source.kind === 'served' || isObjectStore(place)) return {};
  const found = await (isLocal(place) ? onDisk(place) : storage.stat(place)).catch(() => undefined);
  const bits = found?.mode;
  const letters =
    bits === undefined
      ? undefined
      : 'rwxrwxrwx'.replaceAll(/./g, (letter, at: number) => (bits & (0o400 >> at) ? letter : '-'));
  return { owner: found?.owner, mode: letters };
}

/** A file that cannot be looked at cannot be read either, and fails with the cause in its turn. */
export async function isOwnerOnly(storage: Storage, { source, place }: Member): Promise<boolean> {
  if (source.kind === 'served' || isObjectStore(place)) return false;
  const found = await storage.stat(place).catch(() => undefined);
  return found?.mode !== undefined && (found.mode & 0o044) === 0;
}

async function onDisk(file: string): Promise<Pick<Entry, 'owner' | 'mode'>> {
  const { uid, mode } = await stat(file);
  return { owner: await accountName(uid), mode };
}

/** `id` also knows the accounts of a directory service. An account that is gone has only its number. */
const accountName = memoize((uid: number) =>
  promisify(execFile)('id', ['-nu', String(uid)]).then(
    ({ stdout }) => stdout.trim(),
    () => String(uid),
  ),
);
