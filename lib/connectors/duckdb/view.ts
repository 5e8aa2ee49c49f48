import type { TableToLoad } from '../../model/target.ts';
import type { Session } from '../../sql/engine.ts';
import { sqlPath } from '../../sql/quote.ts';
import { withLocalCopy } from '../../storage/local-copy.ts';
import { tableSql } from './catalog.ts';
import { commentStatements } from './comments.ts';
import { needsStandIn, standInVariable, viewQuery } from './definition.ts';
import type { PartAccess } from './parts.ts';

/** Its columns need no check of their own, since DuckDB has read them back from these very files. */
export function createView(session: Session, table: TableToLoad, access: PartAccess): Promise<void> {
  const create = `CREATE VIEW ${tableSql(table)} AS ${viewQuery(table, access.out)}`;
  const statements = [create, ...commentStatements(table, 'view')].join(';\n');
  return withOpenableParts(session, table, access, () => session.run(statements));
}

/** DuckDB opens a view's files to make it, and to make any view that reads it. */
export async function withOpenableParts(
  session: Session,
  table: TableToLoad,
  access: PartAccess,
  create: () => Promise<void>,
): Promise<void> {
  if (!needsStandIn(table)) return create();
  await withLocalCopy(access.storage, table.parts[0].location, access.scratch, async (path) => {
    await session.run(`SET VARIABLE ${standInVariable} = [${sqlPath(path)}]`);
    await create();
  });
}
