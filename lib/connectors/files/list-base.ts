import { lookAtEach } from '../../core/collections.ts';
import type { FileKindName } from '../../formats/file-kinds.ts';
import type { Context } from '../../model/context.ts';
import { memberNameOf, roleFinder } from '../../model/table-files.ts';
import { isOursAlone, isTableFile, type Listing, type Member } from '../../model/table.ts';
import type { BaseLibrary } from '../../sas-language/library.ts';
import { joinLocation, nameOf } from '../../storage/location.ts';
import type { Entry, Storage } from '../../storage/storage.ts';

interface TableFile {
  entry: Entry;
  location: string;
  kind: FileKindName;
}

const hidden = {
  kind: 'hidden',
  reason: 'A table of this name in an earlier folder of the concatenation hides it, as in SAS.',
  remedy: 'To move it, name it as a source too.',
};

/**
 * The tables of a Base library. In a concatenation, the first table of a name hides the later ones. `namedFiles` are
 * those that are sources themselves.
 */
export async function listBaseLibrary(
  { storage, registry }: Pick<Context, 'storage' | 'registry'>,
  library: BaseLibrary,
  onlyFiles?: Set<string>,
  namedFiles?: Set<string>,
): Promise<Listing> {
  const listing: Listing = { members: [], others: [], warnings: [], emptyPlaces: [] };
  const earlier = new Set<string>();
  for (const folder of new Set(library.folders.map(({ location }) => location))) {
    const entries = await storage.list(folder);
    const names = new Set(entries.map(({ name }) => name.toLowerCase()));
    const files = await tableFilesIn(storage, folder, entries, onlyFiles, namedFiles);
    for (const { entry, location, kind } of files) {
      const format = await registry.format(kind);
      if (format.list) await format.list(storage, listing, entry, location);
      else {
        const member = memberOf(entry, location, kind, names);
        if (member && !isOursAlone(member.source) && earlier.has(member.member.toLowerCase()))
          listing.others.push({ name: entry.name, location, ...hidden });
        else if (member) listing.members.push(member);
      }
    }
    // A library of formats has catalogs alone, and they show that it is mounted.
    if (files.length === 0) listing.emptyPlaces.push(folder);
    for (const { member, source } of listing.members) if (!isOursAlone(source)) earlier.add(member.toLowerCase());
    const found = new Set(files.map(({ location }) => location));
    for (const location of library.transportFiles ?? [])
      if (!found.has(location)) listUnread(listing, library, location);
  }
  return listing;
}

/** Those with the usual endings come first, and so keep their names. */
async function tableFilesIn(
  storage: Storage,
  folder: string,
  entries: Entry[],
  onlyFiles?: Set<string>,
  namedFiles?: Set<string>,
): Promise<TableFile[]> {
  const roleOf = roleFinder(storage, entries);
  const ordered = [true, false].flatMap((isUsual) => entries.filter(({ name }) => isTableFile(name) === isUsual));
  const files = await lookAtEach(ordered, async (entry) => {
    const location = joinLocation(folder, entry.name);
    if (onlyFiles && !onlyFiles.has(location)) return [];
    const { table: kind } = await roleOf(entry, location, (onlyFiles ?? namedFiles)?.has(location));
    return kind ? [{ entry, location, kind }] : [];
  });
  return files.flat();
}

/** A LIBNAME's transport file that is missing, or is something else, is a table that fails with the cause. */
function listUnread(listing: Listing, { conditional }: BaseLibrary, location: string): void {
  const name = nameOf(location);
  if (conditional) {
    const reason = 'A conditional LIBNAME statement names it, but no transport file is there.';
    listing.others.push({ name, kind: 'transport file', location, reason, remedy: 'Mount or restore it.' });
  } else {
    const source = { kind: 'xport', location } as const;
    listing.members.push({ member: memberNameOf(name), source, place: location, bytes: 0, indexes: [] });
  }
}

/** A lock file with no data set beside it is a table that SAS is writing for the first time. */
function memberOf(
  { name, size, modified }: Entry,
  location: string,
  kind: FileKindName,
  names: Set<string>,
): Member | undefined {
  const isLock = /\.sas7b\w+\.lck$/i.test(name);
  if (isLock && names.has(name.slice(0, -'.lck'.length).toLowerCase())) return undefined;
  const place = isLock ? location.slice(0, -'.lck'.length) : location;
  const member = memberNameOf(name);
  const source = { kind, location: place };
  const indexFile = `${member.toLowerCase()}.sas7bndx`;
  const indexes = names.has(indexFile) && !isOursAlone(source) ? [indexFile] : [];
  return { member, source, place, bytes: size, modified, indexes };
}
