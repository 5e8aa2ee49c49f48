import { FerryError } from '../../core/errors.ts';
import { checkFence } from '../../core/locks/fence.ts';
import { plainNameOf, type TableName, type TableToLoad } from '../../model/target.ts';
import type { Session } from '../../sql/engine.ts';
import { type Catalog, type CatalogEntry, tableSql } from './catalog.ts';
import { commentStatements } from './comments.ts';
import { createCopy } from './copy.ts';
import { digestOfQuery, viewQuery } from './definition.ts';
import { familiesChangedBy, replaceFamilyView } from './family-entry.ts';
import { isLabelledAsWanted, isLabelledNameTaken, replaceLabelledView } from './labelled-entry.ts';
import { labelledName } from './labelled-view.ts';
import type { PartAccess } from './parts.ts';
import { createView } from './view.ts';

/** What is to stand under a name: a table's view or copy or, without `table`, nothing of ours. */
export interface Change {
  name: TableName;
  table?: TableToLoad;
  /** What is there is replaced, though its marks may be right. */
  isForced?: boolean;
}

function entryOf(table: TableToLoad, out: string): CatalogEntry {
  const entry = { ours: true, version: table.version };
  if (table.load === 'copy') return { ...entry, kind: 'table' };
  return { ...entry, kind: 'view', query: digestOfQuery(viewQuery(table, out)) };
}

export function isMade(catalog: Catalog, change: Change, out: string): boolean {
  return isTableMade(catalog, change, out) && isLabelledAsWanted(catalog, change);
}

export function isTableMade(catalog: Catalog, { name, table }: Change, out: string): boolean {
  const found = catalog.find(name);
  if (!table) return !found?.ours;
  if (!found?.ours || (table.version && table.version !== found.version)) return false;
  const { kind, query } = entryOf(table, out);
  return found.kind === kind && found.query === query;
}

/**
 * Makes the changes in one transaction, so the old entries stay until the new ones have passed their checks, and no reader
 * sees a family's view that does not suit its members.
 */
export async function commitChanges(
  session: Session,
  catalog: Catalog,
  changes: Change[],
  access: PartAccess,
): Promise<void> {
  const made: [TableName, CatalogEntry | undefined][] = [];
  await session.run('BEGIN');
  for (const change of changes) {
    const { name, table } = change;
    // A copy is not loaded again for the sake of its labels.
    if (change.isForced || !isTableMade(catalog, change, access.out)) {
      await dropEntry(session, catalog, change);
      if (table) await createEntry(session, table, access);
      made.push([name, table && entryOf(table, access.out)]);
    }
    if ((table?.isWrong && !isLabelledNameTaken(catalog, name)) || !isLabelledAsWanted(catalog, change))
      made.push([labelledName(name), await replaceLabelledView(session, catalog, change, access)]);
  }
  for (const family of familiesChangedBy(catalog, changes))
    made.push([plainNameOf(family), await replaceFamilyView(session, family)]);
  await checkFence();
  await session.run('COMMIT');
  for (const [name, entry] of made) catalog.record(name, entry);
}

export function refuseUsersOwn(catalog: Catalog, { name, table }: Change): void {
  const old = catalog.find(name);
  if (!table || !old || old.ours || table.replace) return;
  const message = `tables.duckdb has a ${old.kind} ${name.library}.${name.table} that sasferry did not put there.`;
  throw new FerryError('target-refused', message, 'Rename or drop it, or run again with --replace to overwrite it.');
}

async function dropEntry(session: Session, catalog: Catalog, change: Change): Promise<void> {
  refuseUsersOwn(catalog, change);
  const old = catalog.find(change.name);
  if (old) await session.run(`DROP ${old.kind} ${tableSql(change.name)}`);
}

async function createEntry(session: Session, table: TableToLoad, access: PartAccess): Promise<void> {
  if (table.load !== 'copy') return createView(session, table, access);
  await createCopy(session, table, access);
  await session.run(commentStatements(table, 'table').join(';\n'));
}
