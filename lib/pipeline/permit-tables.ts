import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import * as z from 'zod';
import { memoizeByIdentity } from '../core/collections.ts';
import { toFailure } from '../core/errors.ts';
import { isSameData } from '../core/hashing.ts';
import type { Manifest } from '../estate/record.ts';
import { readPublished } from '../estate/store.ts';
import { seen } from '../estate/transitions.ts';
import { pathOf } from '../model/table.ts';
import type { OutputFolder } from '../output/folder.ts';
import { type Permissions, permissionsFor, permissionsOf, permit } from '../output/permissions.ts';
import { RecordKind } from '../output/records.ts';
import { partsFolder, tableFolder } from '../output/table-folder.ts';
import { openLikeTable, storeOf } from '../output/version-store.ts';
import type { Notice } from '../sas-language/library.ts';
import type { FolderContext } from '../scan/context.ts';
import { accessOf, type Audience, audienceOf, audienceOfLibrary, ownAudienceOf } from '../settings/access.ts';
import type { Settings } from '../settings/schema.ts';
import { fileMode, localDisk, realLocation } from '../storage/local.ts';
import { isLocal } from '../storage/location.ts';
import { slotFolder } from '../storage/slot.ts';
import { type EstateLook, publishedAt } from './look.ts';

/** The tables whose permissions are not everyone's, so that they get the usual ones back once that ends. */
const exceptions = new RecordKind(z.looseObject({ tables: z.array(z.string()) }));

/** Brings every published table into line, whichever run made it, and the folders that lead to them. */
export async function permitTables({ folder, target, settings }: FolderContext, look: EstateLook): Promise<Notice[]> {
  if (!isLocal(folder.out)) return [];
  const faults: unknown[] = [];
  const trying = (work: () => Promise<unknown>) => work().catch((error: unknown) => faults.push(error));
  const resolve = (audience: Audience) => permissionsFor(audience, folder.out);
  // A run that was refused for these settings has said so already.
  const general = await permissionsOf(settings).catch(() => undefined);
  const { outGroup, outMode } = settings;
  const withOurAudience = memoizeByIdentity((given: Settings) => ({ ...given, outGroup, outMode }));
  const tables = look.tables.flatMap((one) => {
    const [, manifest] = publishedAt(one) ?? [];
    if (!manifest?.parts.length) return [];
    const table = one.table ?? manifest.table;
    const inForce = withOurAudience(one.inForce?.context.settings ?? settings);
    const isException = accessOf(inForce, table) === 'private' || ownAudienceOf(inForce, table) !== undefined;
    const ofLibrary = { outGroup, outMode, ...audienceOfLibrary(inForce, table.library) };
    return { table, audience: audienceOf(inForce, table), ofLibrary, isException };
  });

  const list = folder.state('own-permissions.json');
  const earlier = new Set((await exceptions.read(list).catch(() => undefined))?.tables);
  const present = tables.flatMap(({ table, isException }) => (isException ? pathOf(table) : []));
  if (present.some((path) => !earlier.has(path)))
    await trying(() => exceptions.write(list, { tables: [...new Set([...earlier, ...present])] }));
  const state = await stat(folder.state());
  const usual = { gid: state.gid, mode: state.mode & fileMode };

  const out = await realLocation(folder.out);
  const folders = new Map<string, Permissions>([[out, { ...general }]]);
  const passable = new Set<string>();
  const due = tables.filter(({ table, isException }) => general || isException || earlier.has(pathOf(table)));
  await pLimit(16).map(due, ({ table, audience, ofLibrary, isException }) =>
    trying(async () => {
      const isOrWasException = isException || earlier.has(pathOf(table));
      const filled = async (wanted: Audience) => {
        const { gid, mode } = (await resolve(wanted)) ?? {};
        return isOrWasException ? { gid: gid ?? usual.gid, mode: mode ?? usual.mode } : { gid, mode };
      };
      const library = dirname(slotFolder(folder.slot(table)));
      const manifest = await readPublished(folder, table);
      const permissions = await filled(audience);
      if (manifest) await permitFolder(folder, manifest, permissions);
      const isLibrarysOwn = ofLibrary.outGroup !== settings.outGroup || ofLibrary.outMode !== settings.outMode;
      if (isLibrarysOwn || !isException) folders.set(library, await filled(ofLibrary));
      else if (!folders.has(library)) folders.set(library, { ...general });
      if (!isException) return;
      if (isWiderThan(permissions, await filled(ofLibrary))) passable.add(library);
      if (isWiderThan(permissions, await filled(settings))) passable.add(out);
    }),
  );
  for (const path of general ? (target?.files ?? []) : []) await trying(() => permit(path, { ...general }));
  for (const [path, permissions] of folders)
    await trying(() => permit(path, { ...permissions, isPassable: passable.has(path) }));
  const slots = due.map(({ table }) => folder.slot(table));
  await pLimit(16).map(slots, (slot) =>
    trying(async () => (await localDisk.stat(storeOf(slot))) && openLikeTable(slot)),
  );
  if (faults.length === 0) {
    if (!isSameData([...earlier].sort(), present.sort())) await exceptions.write(list, { tables: present });
    return [];
  }
  const { message, remedy } = toFailure(faults[0]);
  const more = faults.length > 1 ? ` Nor can those of ${faults.length - 1} more.` : '';
  return [{ file: folder.out, kind: 'warning', message: `${message}${more} ${remedy}` }];
}

/** Permits a table's folder, and records the revisions that its published parts get by it. */
async function permitFolder(folder: OutputFolder, manifest: Manifest, permissions: Permissions) {
  const slot = folder.slot(manifest.table);
  const [top, holder] = [tableFolder(slot, manifest), partsFolder(slot, manifest)];
  await permit(top, permissions);
  const parts = [];
  for (const part of manifest.parts) {
    const path = join(holder, part.name);
    const isAsRecorded = (await localDisk.stat(path))?.revision === part.revision;
    // The change gives the part a new revision, for which the next run would read all of it.
    const isRevised = (await permit(path, permissions)) && isAsRecorded;
    parts.push(isRevised ? { ...part, revision: (await localDisk.stat(path))?.revision } : part);
  }
  if (parts.some((part, at) => part !== manifest.parts[at])) await seen(folder, manifest.table, { parts });
  // A log holds values too, as the bounds of each part.
  for (const name of manifest.commits ? await readdir(top, { recursive: true }) : [])
    await permit(join(top, name), permissions);
}

/** Whether a table has readers who could not enter a folder above it. */
function isWiderThan({ gid, mode = 0 }: Permissions, above: Permissions): boolean {
  const lets = (bits: number) => ((above.mode ?? 0) & bits) !== 0;
  if (lets(0o004)) return false;
  return (mode & 0o004) !== 0 || ((mode & 0o040) !== 0 && (gid !== above.gid || !lets(0o040)));
}
