import { groupBy, lookAtEach } from '../core/collections.ts';
import type { Failure } from '../core/errors.ts';
import { plural } from '../core/formatting.ts';
import { isSameData } from '../core/hashing.ts';
import { type Inventory, pathOf, type Table, type TableId, titleOf } from '../model/table.ts';
import { foldersOf } from '../sas-language/library.ts';
import type { Settings } from '../settings/schema.ts';
import { realLocation } from '../storage/local.ts';
import { excludedBy, selector } from './selection.ts';

/**
 * Leaves one table for each file that several names lead to. A name that is in the output already, or that has settings
 * of its own, stays too, since someone reads it or means it to differ.
 */
export async function dropDuplicates(
  inventory: Inventory,
  settings: Settings,
  published: TableId[],
): Promise<Inventory> {
  const isPublished = new Set(published.map(pathOf));
  const whyNotChosen = selector({ ...settings, exclude: undefined });
  const isExcluded = excludedBy(settings);
  const hasSettings = ({ library, name }: Table) => {
    const { tables = {}, ...own } = Object.hasOwn(settings.libraries, library) ? settings.libraries[library] : {};
    return Object.keys(own).length > 0 || Object.hasOwn(tables, name);
  };
  const files = await lookAtEach(
    inventory.tables.filter(({ source }) => source.kind !== 'served'),
    async (table) => ({ table, real: await realLocation(table.place) }),
  );
  const rank = ({ table, real }: (typeof files)[0]) => {
    const { definition, place } = table;
    const merits = [
      isPublished.has(pathOf(table)),
      hasSettings(table),
      !whyNotChosen(table),
      'inencoding' in definition.options,
      definition.engine !== 'base' || foldersOf(definition).length === 1,
      definition.origin.line !== undefined,
      real === place,
    ];
    return merits.map((merit) => (merit ? 'a' : 'b')).join('') + pathOf(table);
  };

  const originals = new Map<Table, Table>();
  // One file may hold several tables, which share its place.
  for (const [, group] of groupBy(files, ({ table, real }) => JSON.stringify([real, insideFile(table)]))) {
    if (group.length === 1) continue;
    const [first, ...rest] = group.sort((a, b) => (rank(a) < rank(b) ? -1 : 1)).map(({ table }) => table);
    for (const table of rest) {
      if (isPublished.has(pathOf(table)) || (hasSettings(table) && !isSameData(table.settings, first.settings)))
        continue;
      if (!isExcluded(first) || isExcluded(table)) originals.set(table, first);
      else if (!Object.hasOwn(settings.libraries, table.library)) table.refusal ??= excludedElsewhere(table, first);
    }
  }

  const others = Array.from(originals, ([{ library, member, place }, original]) => {
    const reason = `It is the same file as ${titleOf(original)}, and moves once, under that name.`;
    return { library, name: member, kind: 'duplicate', location: place, reason };
  });
  const notices = groupBy([...originals], ([{ library }]) => library).map(([library, pairs]) => {
    const under = [...new Set(pairs.map(([, original]) => original.library))].join(', ');
    const message = `The library ${library} has ${plural(pairs.length, 'table')} whose files move once, under ${under}.`;
    return { ...pairs[0][0].definition.origin, kind: 'warning', message } as const;
  });
  return {
    ...inventory,
    tables: inventory.tables.filter((table) => !originals.has(table)),
    others: [...inventory.others, ...others],
    notices: [...inventory.notices, ...notices],
  };
}

/** Whoever left a table out may have meant its data, or only that name. */
function excludedElsewhere(table: Table, original: Table): Failure {
  return {
    code: 'bad-settings',
    message: `${titleOf(table)} is the same file as ${titleOf(original)}, which --exclude leaves out.`,
    remedy: `Leave this name out too, with --exclude. To move it instead, add "${table.library}: {}" under libraries in sasferry.yaml.`,
    fix: { exclude: true },
  };
}

function insideFile({ source }: Table): unknown {
  return source.kind === 'spde' ? undefined : { ...source, location: undefined };
}
