import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod';
import { statePath } from '../../lib/output/folder.ts';
import { RecordKind } from '../../lib/output/records.ts';
import { readRequest } from '../../lib/output/request.ts';
import { localDisk } from '../../lib/storage/local.ts';
import { sasferry } from '../support/cli-here.ts';
import { filesIn, outcomesIn } from '../support/cli.ts';
import { baseEstate, cities } from '../support/estate.ts';
import { scratchFolder } from '../support/scratch.ts';

const store = (path, record, format = 3) => localDisk.write(path, [Buffer.from(JSON.stringify({ format, record }))]);

it.each([{}, [], null, 7])(
  'follows the remedies back to work when every record in the folder has become %j',
  async (record) => {
    const { library, out } = await baseEstate({ t: cities });
    const convert = (...flags) => sasferry(['convert', library, '--out', out, ...flags]);
    await convert();
    const records = filesIn(statePath(out)).filter((file) => file.endsWith('.json'));
    for (const file of [...records, 'work/dw/t/plan.json', 'publishing/dw/t.json'])
      await store(statePath(out, file), record);
    expect(await convert()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/calls.json is damaged[^]*delete it/),
    });
    rmSync(statePath(out, 'calls.json'));
    expect([(await convert()).code, outcomesIn(out)]).toEqual([1, { 'dw.t': 'record-damaged' }]);
    expect([(await convert('--replace')).code, outcomesIn(out)]).toEqual([0, { 'dw.t': 'converted' }]);
  },
);

it('refuses the state of a newer release, and leaves it as it is', async () => {
  const { library, out } = await baseEstate({ t: cities });
  await store(statePath(out, 'run.json'), {}, 99);
  expect((await sasferry(['convert', library, '--out', out])).stderr).toContain('written by a newer sasferry');
  expect(readFileSync(statePath(out, 'run.json'), 'utf8')).toContain('99');
});

it('gives stored settings the defaults of the keys that they lack', async () => {
  const out = scratchFolder();
  const settings = { sources: [], out, lockWait: 5, cas: { url: 'https://cas' } };
  await store(statePath(out, 'requests', 'r.json'), { settings, nodes: ['a'] });
  expect((await readRequest(out, 'r')).settings).toMatchObject({
    lockWait: 5,
    transferMode: 'auto',
    cas: { url: 'https://cas', maxSessions: 4 },
  });
});

it('does not take a folder of manifests that cannot be listed for an empty one', async () => {
  const { library, out } = await baseEstate({ t: cities });
  await store(statePath(out, 'run.json'), {});
  writeFileSync(statePath(out, 'manifests'), '');
  expect(await sasferry(['scan', library, '--out', out])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(join(out, '.sasferry')),
  });
});

it('parses a record again unless its file has been at rest and is still the same', async () => {
  const [kind, path] = [new RecordKind(z.object({ rows: z.number() })), join(scratchFolder(), 'one.json')];
  await kind.write(path, { rows: 1 });
  const fresh = await kind.readAgain(path);
  expect(await kind.readAgain(path, fresh)).not.toBe(fresh);

  const later = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
  onTestFinished(() => later.mockRestore());
  const first = await kind.readAgain(path);
  expect(await kind.readAgain(path, first)).toBe(first);
  await kind.write(path, { rows: 2 });
  const second = await kind.readAgain(path, first);
  expect(second).toEqual({ rows: 2 });
  writeFileSync(path, '{');
  await expect(kind.readAgain(path, second)).rejects.toMatchObject({ code: 'record-damaged' });
  rmSync(path);
  expect(await kind.readAgain(path, second)).toBeUndefined();
});
