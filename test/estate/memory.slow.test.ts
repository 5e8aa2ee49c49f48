import { linkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { sasferry } from '../support/cli.ts';
import { baseEstate } from '../support/estate.ts';

it.each([
  ['tables', { tables: 12_000, columns: 1 }],
  ['columns', { tables: 600, columns: 1000 }],
])('refuses an estate with too many %s for the heap, and its remedy is enough', async (_, { tables, columns }) => {
  const names = Array.from({ length: columns }, (_name, at) => `c${at}`);
  const { library, out } = await baseEstate({ a: { columns: names, rows: [names.map(() => 1)] } });
  await sasferry(['convert', library, '--out', out]);
  const check = (NODE_OPTIONS) => sasferry(['status', '--check', '--out', out], { env: { NODE_OPTIONS } });
  const small = '--max-old-space-size=200';
  expect((await check(small)).code).toBe(0);

  const recordOf = (name) => join(out, '.sasferry', 'manifests', 'dw', `${name}.json`);
  for (let copy = 1; copy < tables; copy++) linkSync(recordOf('a'), recordOf(`a${copy}`));
  const { code, stderr } = await check(small);
  expect([code, stderr]).toEqual([2, expect.stringContaining('more memory than Node allows')]);
  expect((await check(/NODE_OPTIONS=(\S+)/.exec(stderr)[1])).code).toBe(0);
});
