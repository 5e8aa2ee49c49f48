import { readFileSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import v8 from 'node:v8';
import { expect, it, onTestFinished, vi } from 'vitest';
import { sasferry as sasferryHere } from '../support/cli-here.ts';
import { sasferry } from '../support/cli.ts';
import { baseEstate, cities } from '../support/estate.ts';
import { migrateHere } from '../support/migrate.ts';
import { sas7bdatFile } from '../support/tables.ts';

it.each([
  ['tables', { tables: 8000, columns: 1 }],
  ['columns', { tables: 300, columns: 1000 }],
])('refuses an estate with too many %s for the heap, and its remedy is enough', async (_, { tables, columns }) => {
  const names = Array.from({ length: columns }, (_name, at) => `c${at}`);
  const { library, out } = await baseEstate({ a: { columns: names, rows: [names.map(() => 1)] } });
  await sasferry(['convert', library, '--out', out]);
  const check = (NODE_OPTIONS) => sasferry(['status', '--check', '--out', out], { env: { NODE_OPTIONS } });
  const small = '--max-old-space-size=200';
  expect((await check(small)).code).toBe(0);

  const recordOf = (name) => join(out, '.sasferry', 'manifests', 'dw', `${name}.json`);
  const record = readFileSync(recordOf('a'), 'utf8');
  for (let copy = 1; copy < tables; copy++)
    writeFileSync(recordOf(`a${copy}`), record.replaceAll('"name":"a"', `"name":"a${copy}"`));
  const { code, stderr } = await check(small);
  expect([code, stderr]).toEqual([2, expect.stringContaining('more memory than Node allows')]);
  const { stdout } = await check(/NODE_OPTIONS=(\S+)/.exec(stderr)[1]);
  expect(stdout).toContain(`1 current, ${(tables - 1).toLocaleString('en')} gone`);
});

it.each([
  ['convert', ({ library, out }) => sasferryHere(['convert', library, '--out', out])],
  ['migrate', ({ library, out }) => migrateHere({ sources: [library], out }).catch(() => {})],
])('%s leaves no green report of an estate that has outgrown the heap', async (_, move) => {
  const estate = await baseEstate({ a: cities });
  const run = async () => {
    await move(estate);
    return JSON.parse(readFileSync(join(estate.out, 'report.json'), 'utf8'));
  };
  const heap = vi.spyOn(v8, 'getHeapStatistics');
  syncBuiltinESMExports();
  onTestFinished(() => {
    heap.mockRestore();
    syncBuiltinESMExports();
  });
  const [roomForOne, ample] = [{ heap_size_limit: 60_000 }, { heap_size_limit: 2 ** 32 }];
  const refused = { light: 'red', run: { outcome: 'failed', error: { code: 'limit-exceeded' } } };

  heap.mockReturnValue(roomForOne);
  expect(await run()).toMatchObject({ light: 'green' });
  await sas7bdatFile(estate.fileOf('b'), cities);
  expect(await run()).toMatchObject(refused);
  heap.mockReturnValue(ample);
  const { light, tables } = await run();
  expect([light, ...tables.map(({ status }) => status === 'unchanged')]).toEqual(['green', true, false]);
  heap.mockReturnValue(roomForOne);
  expect(await run()).toMatchObject(refused);
});
