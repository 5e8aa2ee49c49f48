import { shellWord } from '../core/formatting.ts';
import { escapeGlob } from '../core/glob-escapes.ts';
import type { Failure } from '../core/errors.ts';
import { type FileKindName, kindByName } from '../formats/file-kinds.ts';
import type { SpdeTable } from '../formats/spde/components.ts';
import type { SearchedCatalog } from '../sas-language/libname/format-search.ts';
import type { Library, Notice, SpdeFolders } from '../sas-language/library.ts';
import type { RouteName } from '../settings/schema.ts';
import type { TableSettings } from '../settings/table-settings.ts';
import type { Entry } from '../storage/storage.ts';

export function isCatalogFile(name: string): boolean {
  return kindByName(name) === 'sas7bcat';
}

export function isTableFile(name: string): boolean {
  return kindByName(name) !== undefined;
}

/** Whether SAS and CAS would not find it among the tables of its library. */
export function isOursAlone(source: TableSource): boolean {
  if (source.kind === 'sas7bdat') return !/\.sas7bdat$/i.test(source.location);
  return !['view', 'spde', 'served'].includes(source.kind);
}

/** The name of the table that a catalog's formats become. */
export function catalogTableName(file: string): string {
  return file.replace(/(?:\.sas7bcat)?$/i, '__catalog');
}

export type TableSource =
  /** `member` is given where the file has several tables. */
  | { kind: FileKindName; location: string; member?: string }
  | { kind: 'spde'; folders: SpdeFolders; components: SpdeTable }
  /** Only its server can read it. */
  | { kind: 'served' };

/** What listing a library shows of one table, with none of its files opened. */
export interface Member {
  /** As its library spells it. */
  member: string;
  source: TableSource;
  /** Where it is, for people, and for telling it from another table of its name. */
  place: string;
  bytes: number;
  modified?: number;
  indexes: string[];
  /** Why Spark would not read it right, where Hive's catalog shows that. */
  sparkRefusal?: Failure;
}

export interface Table extends TableId, Member, Routing {
  definition: Library;
  settings: TableSettings;
  /** What its header says, where the settings give an encoding. */
  headerEncoding?: string;
  /** Its file's mode lets neither a group nor others read it. */
  isOwnerOnly?: true;
}

export interface Routing {
  route: RouteName;
  /** Those to try next, should it refuse the table. */
  fallbacks: RouteName[];
  reason: string;
  /** Why it cannot move at all, where that is known before any file is opened. */
  refusal?: Failure;
}

/** Something in a library that is no table, such as an audit trail. */
export interface OtherMember {
  name: string;
  kind: string;
  location: string;
  reason: string;
  /** It has one if it may hold SAS data. */
  remedy?: string;
}

/** A file under a source that is no part of a library's table, or a folder that was not searched. */
export interface StrayFile extends OtherMember {
  /** The library that it lies in, or the one that its folder would be. */
  library: string;
  bytes?: number;
  modified?: number;
}

/** Something that may hold SAS data, and that is not moved, excluded or acknowledged. */
export interface LeftBehind {
  kind: NonNullable<Notice['about']>;
  location: string;
  line?: number;
  library?: string;
  reason: string;
  remedy: string;
}

/** A folder at or under a source, or under a library's folder. */
export interface FoundFolder {
  location: string;
  real: string;
  /** The folder that it was reached from. */
  root: string;
  /** What it would be called as a library. */
  name: string;
  entries: Entry[];
  /** Why it could not be listed. */
  error?: Failure;
}

export interface Tree {
  folders: FoundFolder[];
  /** Folders that were not entered, each with the reason. Those that are `routine` deserve no notice. */
  passedOver: { location: string; reason: string; routine?: boolean }[];
}

export interface Listing {
  members: Member[];
  others: OtherMember[];
  warnings: string[];
  /** The library's folders, or its place on a server, where no table was found. */
  emptyPlaces: string[];
}

export interface Inventory {
  libraries: { name: string; definition: Library; emptyPlaces: string[] }[];
  /** Conditional libraries whose folder is not there, which SAS may never have assigned. */
  absent: { name: string; definition: Library; error: Failure }[];
  tables: Table[];
  /** The files that hold data or belong to SAS, and are no tables. */
  others: (OtherMember & { library: string })[];
  /** Those, and everything else under the sources that is no table. */
  strays: StrayFile[];
  leftBehind: LeftBehind[];
  /** Libraries that could not be listed, so that nothing is known of their tables. */
  unlisted: { library: string; error: Failure }[];
  notices: Notice[];
}

/** A table's lower-case names in the output. */
export interface TableId {
  library: string;
  name: string;
}

/** For people. Two tables may share a title, as in `a.b` + `c` and `a` + `b.c`; they never share a path. */
export function titleOf({ library, name }: TableId): string {
  return `${library}.${name}`;
}

/** What chooses just this table in `--tables` or `--exclude`. A `*` that has no place stands for its whole library. */
export function globOf(table: TableId & { place?: string }): string {
  return table.name === '*' && !table.place ? `${escapeGlob(table.library)}.*` : escapeGlob(titleOf(table));
}

/** For a remedy: the flag that chooses a table, as a shell takes it. */
export function flagFor(flag: '--tables' | '--exclude', table: TableId): string {
  return `${flag} ${shellWord(globOf(table))}`;
}

export function pathOf({ library, name }: TableId): string {
  return `${libraryFolderName(library)}/${fileName(name)}`;
}

export function libraryFolderName(library: string): string {
  const isOurFile = /^(report|verification|save|reload)\.(json|html)$|^tables\.duckdb|^formats\.sas$/.test(library);
  return isOurFile ? fileName(library).replace('.', '%2e') : fileName(library);
}

/** Escapes what would leave the folder, hide the file or be taken for an escape. */
function fileName(name: string): string {
  if (/^\w*$/.test(name)) return name;
  return name.replaceAll(/^\.|[%/\\\p{Cc}]/gu, (character) =>
    Buffer.from(character).toString('hex').replaceAll(/../g, '%$&'),
  );
}

/** Where a library lies, and what it was called there. */
export interface LibraryPlace {
  /** Its libref, or the name made from its folder, in lower case. */
  libref: string;
  /** The program that assigned it, or the folder itself. */
  file: string;
  /** Its engine and its folders or address: as written, then with links resolved. */
  keys: string[];
  folders: string[];
}

/** A name that the output folder has given to a place. */
export interface GivenName extends LibraryPlace {
  name: string;
}

export interface Sources {
  libraries: Library[];
  notices: Notice[];
  /** For a library of which only some files were named: their locations. */
  onlyFiles: Map<Library, Set<string>>;
  /** Each library's name in the output, with why it may not use that name yet. One that is out of scope has none. */
  names: Map<Library, { name: string; refusal?: Failure; /** The entry of `rename` that applies. */ renamed?: string }>;
  /** The names that the output folder had given before. */
  recalled: GivenName[];
  /** The files that are named as sources. */
  namedFiles: Set<string>;
  /** The folders that are named as sources. */
  trees: string[];
  /** What a recursive search found. */
  tree?: Tree;
  /** The statements and programs that may hide a library. */
  leftBehind: LeftBehind[];
  /** What FMTSEARCH is at the end of each program. */
  formatSearch?: (SearchedCatalog & { file: string })[];
}
