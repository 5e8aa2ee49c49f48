import { groupBy, inLotsOf } from '../../core/collections.ts';
import type { TableName, TableToLoad } from '../../model/target.ts';
import { sqlName } from '../../sql/quote.ts';
import { Answers } from './answers.ts';
import { TrinoError } from './errors.ts';
import type { Entry, Ledger } from './ledger.ts';
import { markedVersion, nameSql, titleIn, type TrinoName } from './names.ts';
import { type Statements, textList } from './statements.ts';

type Loaded = NonNullable<Entry['loaded']>;
type Signed = TrinoName & Omit<Loaded, 'sign'>;
type Sign = string | TrinoError;

/** What one catalog has of the ledger's tables, by `keyOf`. */
interface Listing {
  /** Each gives the signs of its whole batch. */
  signs: Map<string, () => Promise<Map<string, Sign>>>;
  /** These two are taken of copies. */
  versions: Map<string, string | undefined>;
  columns: Map<string, string[]>;
}

/** Each takes up to three of the 150 stages that a query may have. */
const tablesPerQuery = 40;

const keyOf = ({ library, table }: TableName) => JSON.stringify([library, table]);

/** Tells whether Trino still has the tables as they were loaded. It lists each catalog once, and asks about many tables in one query. */
export class QuickLook {
  private readonly answers = new Answers();
  /** What has been loaded since is known without asking. */
  private readonly justLoaded = new Set<string>();

  constructor(
    private readonly trino: Statements,
    private readonly ledger: Ledger,
    private readonly folderId: string,
  ) {}

  noteLoaded(name: TableName): void {
    this.justLoaded.add(keyOf(name));
  }

  /** Completes a sentence that begins with the table's name. */
  async findFault(table: TableToLoad, { catalog, folder, sign }: Loaded): Promise<string | undefined> {
    const key = keyOf(table);
    if (this.justLoaded.has(key)) return undefined;
    const { signs, versions, columns } = await this.answers.to(`list ${catalog}`, () => this.list(catalog));
    const batch = signs.get(key);
    if (!batch) return 'is missing';
    if (!folder) {
      if (versions.get(key) !== (table.version ?? '')) return 'is not the copy that was loaded';
      const names = table.columns.map(({ name }) => name.toLowerCase());
      if (names.length > 0 && JSON.stringify(columns.get(key)) !== JSON.stringify(names))
        return 'has other columns than its parts';
    }
    const found = (await batch()).get(key);
    if (found instanceof TrinoError) {
      if (found.code === 'access-denied') throw found;
      return `cannot be read (${found.errorName})`;
    }
    if (found === sign) return undefined;
    return folder ? 'does not read the version that was registered' : `has ${found} rows, not ${sign}`;
  }

  /** The copies in a catalog that bear our mark. */
  async marked(catalog: string): Promise<(TrinoName & { version: string })[]> {
    return (await this.answers.to(`marks ${catalog}`, () => this.trino.comments(catalog))).flatMap(
      ({ comment, ...name }) => {
        const version = markedVersion(comment, this.folderId);
        return version === undefined ? [] : { ...name, version };
      },
    );
  }

  private async list(catalog: string): Promise<Listing> {
    const ours = (await this.ledger.readAll()).flatMap(({ library, table, loaded }) =>
      loaded?.catalog === catalog ? { library, table, ...loaded } : [],
    );
    const libraries = [...new Set(ours.map(({ library }) => library))];
    const present = new Set(ours.length > 0 ? (await this.trino.list(catalog, libraries)).map(keyOf) : []);
    const tables = ours.filter((table) => present.has(keyOf(table)));
    const listing: Listing = { signs: new Map(), versions: new Map(), columns: new Map() };
    for (const [index, batch] of inLotsOf(tablesPerQuery, tables).entries()) {
      const ask = () => this.answers.to(`signs ${catalog} ${index}`, () => this.signsOf(batch));
      for (const table of batch) listing.signs.set(keyOf(table), ask);
    }
    if (tables.every(({ folder }) => folder)) return listing;
    listing.versions = new Map((await this.marked(catalog)).map((copy) => [keyOf(copy), copy.version]));
    return { ...listing, columns: await this.columnsIn(catalog, libraries) };
  }

  private async columnsIn(catalog: string, libraries: string[]): Promise<Map<string, string[]>> {
    const from = sqlName(catalog, 'information_schema', 'columns');
    // The memory catalog gives each column once for every schema that is named.
    const sql = `SELECT DISTINCT table_schema, table_name, column_name, CAST(ordinal_position AS VARCHAR) FROM ${from} WHERE table_schema IN (${textList(libraries)})`;
    const rows = await this.trino.rows(sql, { doing: `list the columns in ${catalog}` });
    rows.sort((one, other) => Number(one[3]) - Number(other[3]));
    const tables = groupBy(rows, ([library, table]) => keyOf({ library: library!, table: table! }));
    return new Map(tables.map(([key, columns]) => [key, columns.map(([, , name]) => name!)]));
  }

  /** A table that cannot be read fails its whole query, and is found by halving. */
  private async signsOf(tables: Signed[]): Promise<Map<string, Sign>> {
    try {
      const signs = await readSigns(this.trino, tables);
      return new Map(tables.map((table, place) => [keyOf(table), signs[place]]));
    } catch (error) {
      if (!(error instanceof TrinoError) || error.code === 'server-unavailable') throw error;
      if (tables.length === 1) return new Map([[keyOf(tables[0]), error]]);
      const half = tables.length >> 1;
      return new Map([...(await this.signsOf(tables.slice(0, half))), ...(await this.signsOf(tables.slice(half)))]);
    }
  }
}

/** For each table, something that is quick to read and that changes if Trino loses rows or reads other files. */
export async function readSigns(trino: Statements, tables: Signed[]): Promise<string[]> {
  const sql = tables.map((table, place) => `SELECT '${place}', ${signSql(table)}`).join(' UNION ALL ');
  const rows = await trino.rows(sql, { doing: `look at ${titleIn(tables[0])}`, readsRows: true });
  const signs = new Map(rows as [string, string | null][]);
  return tables.map((_, place) => signs.get(String(place)) ?? '');
}

function signSql({ folder, format, ...name }: Signed): string {
  if (!folder) return `CAST(count(*) AS VARCHAR) FROM ${nameSql(name)}`;
  if (format === 'iceberg')
    return `max_by(manifest_list, committed_at) FROM ${nameSql({ ...name, table: `${name.table}$snapshots` })}`;
  return `substr("$path", 1, ${folder.length}) FROM (SELECT "$path" FROM ${nameSql(name)} LIMIT 1)`;
}
