import { copyFileSync, existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { isHeld } from '../../support/context.ts';
import { newDuckDbTarget } from '../../support/duckdb-target.ts';
import { openElsewhere } from './elsewhere.ts';

const one = (n) => `SELECT ${n}::DOUBLE AS n`;
const largeTable = 'CREATE TABLE large AS SELECT random() AS r FROM range(6e6::INT)';

describe.each(['view', 'copy'])('with entries by %s', (load) => {
  it('a reader holds nothing up', async () => {
    const { target, file, tableOf, query } = await newDuckDbTarget(load);
    await target.load(await tableOf(one(1)));
    await target.close();
    await openElsewhere(file, 'READ_ONLY');
    await target.load(await tableOf(one(2)));
    expect(await query('FROM dw.sales')).toEqual([[2]]);
  });

  it('a writer holds up only what must change, going by its log too, and loses nothing', async () => {
    const { target, file, tableOf, query } = await newDuckDbTarget(load);
    const table = await tableOf(one(1));
    const dropped = { ...table, table: 'dropped' };
    await Promise.all([target.load(table), target.load(dropped)]);
    await target.close();
    const drop = `DROP ${load === 'view' ? 'VIEW' : 'TABLE'} dw.dropped`;
    const user = await openElsewhere(file, 'READ_WRITE', `${drop}; CREATE TABLE mine AS SELECT 7`);
    expect([await isHeld(target, table), await isHeld(target, dropped)]).toEqual([true, false]);
    const outcomes = [table, { ...table, table: 'parquet', load: 'none' }, dropped].map((entry) => target.load(entry));
    expect(await Promise.allSettled(outcomes)).toMatchObject([
      { value: { held: true } },
      { value: { held: false } },
      { reason: { code: 'target-busy', message: expect.stringContaining(`(PID ${user.pid})`) } },
    ]);

    await user.kill();
    await openElsewhere(file, 'READ_ONLY');
    await target.load(dropped);
    expect(await query('FROM dw.dropped, mine')).toEqual([[1, 7]]);
  });

  it.each(['duckdb-1.4', 'duckdb-1.5', '@duckdb/node-api'])(
    '%s reads a new file, and may write to it',
    async (duckdb) => {
      const { target, file, tableOf, query } = await newDuckDbTarget(load);
      const cells = `SELECT range::DOUBLE AS n, 'é' || range % 3 AS word, DATE '2020-01-01' AS day FROM range(5000)`;
      const table = { ...(await tableOf(cells, cells)), label: 'Sales' };
      table.columns[0].label = 'Count';
      const mounted = { ...table, table: 'mounted', readersPath: file.replace('/tables.duckdb', '/.') };
      const two = await tableOf(one(1), one(2));
      const many = {
        ...two,
        table: 'many',
        rows: 201,
        proof: undefined,
        parts: [...Array(200).fill(two.parts[0]), two.parts[1]],
      };
      await Promise.all([table, mounted, many].map((entry) => target.load(entry)));
      await target.close();
      const sql = `CREATE TABLE mine AS SELECT 7; CHECKPOINT;
      SELECT version()[:4], sum(n), max(word), max(day), (FROM dw.many OFFSET 200),
        (SELECT list(comment) FROM duckdb_columns() WHERE table_name IN ('sales', 'mounted') AND column_name = 'n')
      FROM (FROM dw.sales UNION ALL FROM dw.mounted)`;
      const user = await openElsewhere(file, 'READ_WRITE', sql, duckdb);
      const version = `v${/\d\.\d/.exec(duckdb)?.[0] ?? '2.0'}`;
      expect(user.rows).toEqual([[version, 49_990_000, 'é2', '2020-01-01', 2, ['Count', 'Count']]]);
      for (const entry of [table, mounted, many]) expect(await isHeld(target, entry)).toBe(true);
      await user.leave();

      await target.load({ ...table, table: 'later' });
      await target.close();
      const reader = await openElsewhere(file, 'READ_ONLY', 'SELECT count(*)::INT FROM dw.later, mine', duckdb);
      expect(reader.rows).toEqual([[10_000]]);
      await reader.leave();
      expect(await query('FROM mine')).toEqual([[7]]);
    },
  );
});

it('leaves a catalogue of views open to readers and writers between its changes', async () => {
  const { target, file, tableOf } = await newDuckDbTarget();
  await target.load(await tableOf(one(1)));
  await target.load(await tableOf(one(2)));
  expect((await openElsewhere(file, 'READ_WRITE', 'FROM dw.sales')).rows).toEqual([[2]]);
});

it.each([
  ['a small', 'in a run'],
  ['a small', 'between runs'],
  ['a large', 'between runs'],
])('sees what a user did to %s catalogue %s, and builds on it', async (size, when) => {
  const { target, file, tableOf, query } = await newDuckDbTarget();
  if (size === 'a large') await query(largeTable);
  const table = await tableOf(one(1));
  const [dropped, taken] = ['dropped', 'taken'].map((name) => ({ ...table, table: name }));
  for (const entry of [table, dropped]) await target.load(entry);
  if (when === 'between runs') await target.close();
  const user = await openElsewhere(file, 'READ_WRITE', 'DROP VIEW dw.dropped; CREATE TABLE dw.taken AS SELECT 7');
  await user.leave();

  await expect(target.load(taken)).rejects.toMatchObject({ code: 'target-refused' });
  expect([await isHeld(target, table), await isHeld(target, dropped)]).toEqual([true, false]);
  await target.load(dropped);
  expect(await query('FROM dw.dropped, dw.taken')).toEqual([[1, 7]]);
});

it('changes a large file in place, and copies it once to get away from a reader', async () => {
  const { target, file, tableOf, query } = await newDuckDbTarget();
  await query(largeTable);
  const inodes = [statSync(file).ino];
  for (const n of [1, 2, 3]) {
    if (n === 2) await openElsewhere(file, 'READ_ONLY');
    await target.load(await tableOf(one(n)));
    await target.close();
    inodes.push(statSync(file).ino);
  }
  expect(inodes.map((inode) => inode === inodes[0])).toEqual([true, true, false, false]);
  expect(inodes[3]).toBe(inodes[2]);
  expect(await query('SELECT count(*)::INT, max(n) FROM large, dw.sales')).toEqual([[6e6, 3]]);
});

describe.each(['in a run', 'between runs'])('a file that is put in the place of the open one is seen %s', (when) => {
  it('to lack a view', async () => {
    const { target, file, tableOf, query } = await newDuckDbTarget();
    await query(largeTable);
    copyFileSync(file, `${file}.backup`);
    const table = await tableOf(one(1));
    await target.load(table);
    renameSync(`${file}.backup`, file);
    if (when === 'between runs') await target.close();
    expect(await isHeld(target, table)).toBe(false);
    await target.load(table);
    expect(await query('FROM dw.sales')).toEqual([[1]]);
  });

  it('to lack rows of a copy', async () => {
    const { target, file, tableOf } = await newDuckDbTarget('copy');
    const table = await tableOf(one(1));
    await target.load(table);
    await target.close();
    copyFileSync(file, `${file}.backup`);
    await (await openElsewhere(`${file}.backup`, 'READ_WRITE', 'DELETE FROM dw.sales')).leave();
    expect(await isHeld(target, table)).toBe(true);
    await target.load({ ...table, table: 'later' });
    renameSync(`${file}.backup`, file);
    if (when === 'between runs') await target.close();
    expect(await isHeld(target, table)).toBe(false);
  });
});

it('sees what a large file holds while a writer has it', async () => {
  const { target, file, tableOf, query } = await newDuckDbTarget();
  const table = await tableOf(one(1));
  await query(largeTable);
  await target.load(table);
  await target.close();
  await openElsewhere(
    file,
    'READ_WRITE',
    'INSERT INTO large FROM large LIMIT 500000; DELETE FROM large WHERE r < 0.01',
  );
  expect([await isHeld(target, table), await isHeld(target, { ...table, version: 'other' })]).toEqual([true, false]);
});

it('does not replay the log of a lost file into the new one', async () => {
  const { target, file, tableOf, query } = await newDuckDbTarget();
  await (await openElsewhere(file, 'READ_WRITE', 'CREATE SCHEMA dw; CREATE TABLE dw.sales AS SELECT 0')).kill();
  expect(existsSync(`${file}.wal`)).toBe(true);
  rmSync(file);
  await target.load(await tableOf(one(1)));
  expect(await query('FROM dw.sales')).toEqual([[1]]);
});
