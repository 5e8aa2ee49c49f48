import { memoizeByIdentity } from '../core/collections.ts';
import { isLocal } from '../storage/location.ts';
import { hasCas } from './cas.ts';
import { globsIn } from './column-globs.ts';
import { type Load, type Settings, type TableOverrides, tableSettingNames } from './schema.ts';
import { joinTypes } from './types.ts';

export type TableSettings = TableOverrides &
  Required<Pick<TableOverrides, 'partSize' | 'dates'>> & { datesByFormat?: boolean };

/** Gives the function that finds a table's settings. Names are in lower case. */
export function tableSettingsFinder(
  settings: Settings,
): (library: string, table: string, isCatalog?: boolean) => TableSettings {
  // CAS takes SAS's own numbers, and has formats to show them by.
  const keepsNumbers = hasCas(settings);
  const defaults = { partSize: 128 * 2 ** 20, dates: keepsNumbers ? 'sas' : 'typed' } as const;
  const general = setIn(settings);
  const libraries = new Map(
    Object.entries(settings.libraries).map(([name, library]) => [
      name,
      { library, shared: { ...general, ...setIn(library) }, tables: new Map(Object.entries(library.tables ?? {})) },
    ]),
  );
  return (library, table, isCatalog = false) => {
    const entry = libraries.get(library);
    const shared = entry?.shared ?? general;
    // What is set for the rows and columns of many tables is not meant for a catalog.
    const { encoding, caslib, tableFormat } = shared;
    const inherited = isCatalog ? setIn({ encoding, caslib, tableFormat }) : shared;
    const own = setIn(entry?.tables.get(table));
    const { types: _, ...rest } = { ...defaults, ...inherited, ...own };
    // A glob stands for a rule of the estate, which a table's own list must not lift.
    const rules = isCatalog ? [] : globsIn([...(settings.drop ?? []), ...(entry?.library.drop ?? [])]);
    if (rules.length > 0) rest.drop = [...new Set([...(rest.drop ?? []), ...rules])];
    const types = joinTypes(isCatalog ? [own.types] : [own.types, entry?.library.types, settings.types]);
    return types ? { ...rest, types, ...(keepsNumbers && { datesByFormat: true }) } : rest;
  };
}

function setIn(level?: TableOverrides): TableOverrides {
  if (!level) return {};
  return Object.fromEntries(
    tableSettingNames.flatMap((name) => (level[name] === undefined ? [] : [[name, level[name]]])),
  );
}

/** The same function, made once for each set of settings. */
export const finderOf = memoizeByIdentity(tableSettingsFinder);

export function needsSas({ sortBy, query }: TableSettings): string | undefined {
  return (sortBy ?? query) ? 'only SAS does sortBy and query' : undefined;
}

export function defaultLoad(out: string): Load {
  return isLocal(out) ? 'view' : 'copy';
}

/** Each value that a setting has for all tables, a library or a table. */
export function valuesIn(settings: Settings, name: 'load' | 'tableFormat'): string[] {
  const libraries = Object.values(settings.libraries);
  const tables = libraries.flatMap((library) => Object.values(library.tables ?? {}));
  return [settings, ...libraries, ...tables].flatMap((level) => level[name] ?? []);
}

/** The embedded target's file in the output folder. */
export const databaseName = 'tables.duckdb';
