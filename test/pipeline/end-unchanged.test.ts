import { rmSync, statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { readListedTables } from '../../controller/active-run.ts';
import { OutputFolder } from '../../lib/output/folder.ts';
import { queryDuckDb } from '../support/duckdb.ts';
import { baseEstate, cities, partFiles } from '../support/estate.ts';
import { migrateHere } from '../support/migrate.ts';
import { sas7bdatFile } from '../support/tables.ts';

const other = { ...cities, rows: [[9, 'Köln']] };

async function migrated(...names) {
  const estate = await baseEstate(Object.fromEntries(names.map((name) => [name, cities])));
  const migrate = (hooks) => migrateHere({ sources: [estate.library], out: estate.out }, hooks);
  await migrate();
  return { ...estate, migrate };
}

it('gives a batch only the tables that have something left to do', async () => {
  const { migrate, out, fileOf, partsOf, database } = await migrated('same', 'changed', 'lost', 'dropped');
  await sas7bdatFile(fileOf('changed'), other);
  rmSync(partFiles(partsOf('lost'))[0]);
  await queryDuckDb('DROP VIEW dw.dropped', database);
  const recordOfSame = () => statSync(new OutputFolder(out, out).record({ library: 'dw', name: 'same' })).ino;
  const before = recordOfSame();

  const { report, outcomes } = await migrate();
  expect(outcomes).toEqual({ same: 'unchanged', changed: 'verified', lost: 'verified', dropped: 'unchanged' });
  expect([report.light, recordOfSame()]).toEqual(['green', before]);
  const batched = await readListedTables({ home: out, id: report.run.id }, 10);
  expect(batched.map(({ name }) => name).sort()).toEqual(['changed', 'dropped', 'lost']);
});

it('is not green if a table that it found unchanged changes while others move', async () => {
  const { migrate, fileOf } = await migrated('early', 'late');
  await sas7bdatFile(fileOf('early'), other);
  const { report } = await migrate({ beforePart: () => sas7bdatFile(fileOf('late'), other) });
  expect([report.light, ...report.tables.map(({ standing }) => standing)]).toEqual(['amber', 'current', 'waiting']);
});

it("keeps no stale list of DuckDB's views from one run to the next", async () => {
  const { migrate, fileOf, database } = await migrated('kept', 'taken');
  await migrate();
  await queryDuckDb('DROP VIEW dw.taken; CREATE TABLE dw.taken AS SELECT 7 AS mine', database);
  await sas7bdatFile(fileOf('kept'), other);
  expect((await migrate()).outcomes).toEqual({ kept: 'verified', taken: 'target-refused' });
  expect(await queryDuckDb('FROM dw.taken', database)).toEqual([[7]]);
});
