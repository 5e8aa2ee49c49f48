import { familyInQuery } from '../../model/family-query.ts';
import { type Family, isFamilyVersion } from '../../model/family.ts';
import type { TableId } from '../../model/table.ts';
import type { TableName } from '../../model/target.ts';
import type { Session } from '../../sql/engine.ts';
import { sqlName, sqlText } from '../../sql/quote.ts';
import { digestOfQuery, queryOfView } from './definition.ts';
import { formatsLibrary, formatTablesIn, isFormatVersion, isLabelledVersion } from './labelled-view.ts';

/** What the file is attached as. Names always have all three parts, or a library called `temp` would be misread. */
export const catalogName = 'target';

/** No library's schema has this name. */
export const estateSchema = 'sasferry__estate';
const reservedSchemas = `(?:information_schema|pg_catalog|${estateSchema})_*`;
const [likeReserved, movedAside] = [
  new RegExp(`^${reservedSchemas}$`, 'i'),
  new RegExp(`^(${reservedSchemas})_$`, 'i'),
];

/** The mark is in the table's comment, so it goes when the table goes and never passes to a namesake. */
const ourMark = /\[sasferry(?: (\w+))?\]$/;

export const conditionOpening = 'Only the rows where ';

export interface CatalogEntry extends Pick<TableName, 'version'> {
  kind: 'table' | 'view';
  ours: boolean;
  /** A view's query, by `digestOfQuery`. */
  query?: string;
  /** The formats' tables that a view reads. */
  formats?: string[];
  /** What a family's view was made for. */
  family?: Family;
}

/** The file's tables and views. Listing them takes time in proportion to their number, so it is done once. */
export class Catalog {
  /** Our comments that told of a condition when the file was listed, of the entries that have not changed since. */
  readonly conditions = new Map<string, { name: string; isView: boolean; comment: string }>();
  private readonly entries = new Map<string, CatalogEntry>();
  /** The names of our formats' tables, by their keys. */
  private readonly formatTables = new Map<string, TableName>();

  private readonly published = new Map<string, TableId>();
  private readonly families = new Map<string, TableId>();

  static async read(session: Session): Promise<Catalog> {
    const inFile = `database_name = ${sqlText(catalogName)}`;
    const rows = await session.rows(`
      SELECT schema_name, table_name, comment, NULL FROM system.main.duckdb_tables() WHERE ${inFile}
      UNION ALL
      SELECT schema_name, view_name, comment, sql FROM system.main.duckdb_views() WHERE ${inFile}`);
    const catalog = new Catalog();
    for (const [schema, name, comment, sql] of rows) {
      const mark = ourMark.exec(String(comment));
      catalog.set(String(schema), String(name), {
        kind: sql === null ? 'table' : 'view',
        ours: mark !== null,
        version: mark?.[1],
        query: mark && sql !== null ? digestOfQuery(queryOfView(String(sql))) : undefined,
        formats: sql === null ? undefined : formatTablesIn(String(sql)),
        family: isFamilyVersion(mark?.[1]) ? familyInQuery(String(sql), mark?.[1]) : undefined,
      });
      if (mark && String(comment).includes(conditionOpening))
        catalog.conditions.set(keyOf(String(schema), String(name)), {
          name: sqlName(catalogName, String(schema), String(name)),
          isView: sql !== null,
          comment: String(comment),
        });
    }
    return catalog;
  }

  get size(): number {
    return this.entries.size;
  }

  find({ library, table }: TableName): CatalogEntry | undefined {
    return this.get(schemaOf(library), table);
  }

  /** Notes a change that has been committed. */
  record({ library, table }: TableName, entry: CatalogEntry | undefined): void {
    this.set(schemaOf(library), table, entry);
  }

  /** The views and copies of published tables. */
  ourTables(): TableId[] {
    return [...this.published.values()];
  }

  ourFamilies(): TableId[] {
    return [...this.families.values()];
  }

  /** Those that no view reads, of ours or of a user's. */
  unusedFormatTables(): TableName[] {
    const unused = new Map(this.formatTables);
    for (const { formats = [] } of this.entries.values()) {
      if (unused.size === 0) break;
      for (const table of formats) unused.delete(keyOf(formatsLibrary, table));
    }
    return [...unused.values()];
  }

  /** By the names in the file, for what belongs to no library. */
  get(schema: string, table: string): CatalogEntry | undefined {
    return this.entries.get(keyOf(schema, table));
  }

  set(schema: string, table: string, entry: CatalogEntry | undefined): void {
    const key = keyOf(schema, table);
    if (entry) this.entries.set(key, entry);
    else this.entries.delete(key);
    if (schema === formatsLibrary && isFormatVersion(entry?.version))
      this.formatTables.set(key, { library: schema, table });
    else this.formatTables.delete(key);
    this.conditions.delete(key);
    this.published.delete(key);
    this.families.delete(key);
    if (entry?.ours && schema !== estateSchema && !isFormatVersion(entry.version) && !isLabelledVersion(entry.version))
      (isFamilyVersion(entry.version) ? this.families : this.published).set(key, {
        library: schema.replace(movedAside, '$1'),
        name: table,
      });
  }
}

export function markOf({ version }: TableName): string {
  return version ? `[sasferry ${version}]` : '[sasferry]';
}

/** DuckDB keeps two schema names for itself, and we keep one. Their look-alikes gain an underscore too, so that none can clash. */
export function schemaOf(library: string): string {
  return likeReserved.test(library) ? `${library}_` : library;
}

export function tableSql({ library, table }: TableName): string {
  return sqlName(catalogName, schemaOf(library), table);
}

/** DuckDB ignores the case of ASCII letters only. */
export function keyOf(schema: string, table: string): string {
  return sqlName(schema, table).replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}
