import { FerryError } from '../../core/errors.ts';
import { checkFence } from '../../core/locks/fence.ts';
import { type Family, type FamilyViews, isFamilyVersion } from '../../model/family.ts';
import { type TableId, titleOf } from '../../model/table.ts';
import { plainNameOf } from '../../model/target.ts';
import { errorKind, machineFailure } from '../../sql/engine.ts';
import type { Catalog } from './catalog.ts';
import type { DatabaseFile } from './database-file.ts';
import { familyEntry, replaceFamilyView } from './family-entry.ts';

export class DuckDbFamilyViews implements FamilyViews {
  constructor(private readonly file: () => Promise<DatabaseFile>) {}

  async list(): Promise<TableId[]> {
    return (await this.catalog()).ourFamilies();
  }

  async whyNotHeld(family: Family): Promise<string | undefined> {
    const catalog = await this.catalog();
    refuseNamesake(catalog, family);
    const [found, wanted] = [catalog.find(plainNameOf(family)), familyEntry(family)];
    if (!found) return 'Its view is missing.';
    if (found.version !== wanted.version) return 'Its view is not of the members as they now are.';
    return found.query === wanted.query ? undefined : 'Its view has been changed since sasferry made it.';
  }

  remove(name: TableId): Promise<void> {
    return this.make({ ...name, members: [], lacking: [] });
  }

  async make(family: Family): Promise<void> {
    const file = await this.file();
    await file.edit(async ({ engine, catalog }) => {
      refuseNamesake(catalog, family);
      await engine.withSession(async (session) => {
        try {
          await session.run('BEGIN');
          const entry = await replaceFamilyView(session, family);
          await checkFence();
          await session.run('COMMIT');
          catalog.record(plainNameOf(family), entry);
        } catch (error) {
          // After a cut-off commit our catalog may be wrong.
          void file.startAfresh();
          throw notMade(family, error);
        }
      });
    });
  }

  private async catalog(): Promise<Catalog> {
    return (await this.file()).catalog();
  }
}

function refuseNamesake(catalog: Catalog, family: TableId): void {
  const found = catalog.find(plainNameOf(family));
  if (!found || isFamilyVersion(found.version)) return;
  const message = `tables.duckdb already has a ${found.kind} ${titleOf(family)}${found.ours ? '' : ' that sasferry did not put there'}.`;
  throw new FerryError(
    'target-refused',
    message,
    `Give the family another name${found.ours ? '' : ', or rename or drop that one'}.`,
  );
}

function notMade(family: TableId, error: unknown): FerryError {
  if (error instanceof FerryError) return error;
  const doing = `change the view ${titleOf(family)}`;
  const remedy = 'Run the command again; if it fails again, split the family.';
  return (
    machineFailure(error, doing) ??
    new FerryError('target-refused', `DuckDB could not ${doing} (${errorKind(error)}).`, remedy)
  );
}
