import { FerryError } from '../../core/errors.ts';
import type { TableName, TableToLoad } from '../../model/target.ts';
import { Engine } from '../../sql/engine.ts';
import { sqlText } from '../../sql/quote.ts';
import { tableSql } from './catalog.ts';
import type { DatabaseFile } from './database-file.ts';
import { digestOfQuery } from './definition.ts';
import { formatTablesOf, isLabelledNameTaken, viewOf } from './labelled-entry.ts';
import { type Derived, labelledName } from './labelled-view.ts';

/** Holds a table's labelled view, and the formats' tables that it reads, against `labels`. Says what that proves. */
export async function recheckLabels(
  file: DatabaseFile,
  table: TableToLoad,
  scratch: string,
): Promise<string | undefined> {
  const catalog = await file.catalog();
  const name = labelledName(table);
  const view = viewOf(catalog, table);
  if (!view) return undefined;
  if (isLabelledNameTaken(catalog, table)) return 'It has no labelled view, because something else has that name.';
  // A view that this process has made is noted without the spelling that DuckDB gave its query.
  if (!catalog.find(name)?.query) await file.startAfresh();
  const found = (await file.catalog()).find(name)?.query;
  if (found !== digestOfQuery(await asPrinted(view.query(), scratch))) throw edited(name);
  for (const format of formatTablesOf(catalog, table))
    if (!(await hasItsSteps(file, format))) throw edited(format.name);
  return 'Its labelled view has the labels that the catalogs now give.';
}

/** DuckDB keeps a view's query in a spelling of its own. */
async function asPrinted(query: string, scratch: string): Promise<string> {
  const engine = await Engine.start(scratch, 1);
  const print = `SELECT json_deserialize_sql(json_serialize_sql(${sqlText(query)}))`;
  const [[printed]] = await engine.withSession((session) => session.rows(print)).finally(() => engine.close());
  return String(printed);
}

function hasItsSteps(file: DatabaseFile, { name, query }: Derived): Promise<boolean> {
  const asText = (relation: string) => `(SELECT list(CAST(steps AS VARCHAR)) FROM ${relation} AS steps)`;
  const compare = `SELECT ${asText(tableSql(name))} = ${asText(`(${query()})`)}`;
  return file.use('read', async ({ engine }) => {
    const [[isSame]] = await engine.withSession((session) => session.rows(compare));
    return isSame === true;
  });
}

function edited({ library, table }: TableName): FerryError {
  const message = `In DuckDB, ${library}.${table} has been changed since sasferry made it, so it may give wrong labels.`;
  return new FerryError('target-outdated', message, 'Run `sasferry migrate`, which makes it again.');
}
