import { expect, it } from 'vitest';
import { registry } from '../../lib/registry.ts';
import { routeChooser } from '../../lib/scan/choose-route.ts';

const kinds = {
  base: { engine: 'base', kind: 'sas7bdat' },
  view: { engine: 'base', kind: 'view' },
  spde: { engine: 'spde', kind: 'spde' },
  spds: { engine: 'spds', kind: 'spde' },
  hive: { engine: 'hive', kind: 'served' },
  lasr: { engine: 'lasr', kind: 'served' },
};

/** `cas` is true for a CAS whose largest table is 1,000 bytes. */
function routing(what, { cas, bytes = 10, path = '/dw', sparkRefusal, ...settings } = {}) {
  const { engine, kind } = kinds[what];
  const folder = { sasPath: path, location: '/dw' };
  const definition = { engine, folders: [folder], primary: folder, dataPaths: [], indexPaths: [], metaPaths: [] };
  const table = {
    member: 't',
    place: 'dw/t',
    bytes,
    source: { kind, location: `/dw/t.${kind}` },
    definition,
    settings,
    sparkRefusal,
  };
  return routeChooser(registry).then((choose) => choose(table, { cas: cas && { largestTable: 1000 } }));
}

it.each([
  ['base', {}, 'direct sas', 'a .sas7bdat file'],
  ['spde', {}, 'direct sas', 'plain SPDE partitions'],
  ['view', {}, 'sas', 'only SAS can run'],
  ['spds', {}, 'sas', 'the server reads'],
  ['hive', {}, 'spark', 'Spark writes as Parquet'],
  ['base', { sortBy: ['id'] }, 'sas', 'only SAS does sortBy and query'],
  ['spde', { query: 'select 1' }, 'sas', 'only SAS does sortBy and query'],
  ['base', { cas: true }, 'cas direct sas', "CAS's own connector"],
  ['spds', { cas: true }, 'sas', 'CAS has no connector for SPD Server'],
  ['hive', { cas: true }, 'cas spark', "CAS's own connector"],
  ['lasr', { cas: true }, 'cas', "CAS's own connector"],
  ['base', { cas: true, bytes: 1000 }, 'cas direct sas', "CAS's own connector"],
  ['base', { cas: true, bytes: 1001 }, 'direct cas sas', 'needs resumable, throttled parts'],
  ['hive', { cas: true, bytes: 1001 }, 'cas spark', "CAS's own connector"],
  ['base', { cas: true, path: 'D:/dw' }, 'direct sas', 'a .sas7bdat file; CAS reads a library at its original path'],
  ['view', { cas: true }, 'sas', 'CAS cannot run a view'],
  ['base', { cas: true, encoding: 'utf-8' }, 'direct sas', 'the encoding in its header'],
  ['base', { cas: true, binary: ['id'] }, 'direct sas', 'transcode its binary columns'],
  ['base', { cas: true, sortBy: ['id'] }, 'sas', 'only SAS does sortBy and query'],
  ['base', { route: 'sas' }, 'sas', 'as asked'],
  ['base', { cas: true, route: 'direct' }, 'direct', 'as asked'],
  ['base', { cas: true, route: 'cas', bytes: 1001 }, 'cas', 'as asked'],
  ['spds', { route: 'direct' }, 'direct', 'as asked'],
])('offers a %s table with %j to: %s', async (what, options, routes, why) => {
  const { route, fallbacks, reason, refusal } = await routing(what, options);
  expect([route, ...fallbacks].join(' ')).toBe(routes);
  expect(reason).toContain(why);
  expect(refusal).toBeUndefined();
});

it.each([
  ['base', { route: 'cas' }, /cas route cannot take dw\/t: no CAS is given/, '--route'],
  ['base', { route: 'spark' }, /Spark reads only Hive tables/, '--route'],
  ['view', { route: 'direct' }, /only SAS can run/, '--route'],
  ['hive', { route: 'direct' }, /only its server can read it/, '--route'],
  ['hive', { route: 'sas' }, /reads only Base, SPDE and SPD Server/, '--route'],
  ['hive', { sortBy: ['id'] }, /spark route .* only SAS does sortBy/, 'that setting'],
  ['lasr', {}, /cas route .* no CAS is given/, ''],
])('refuses a %s table with %j', async (what, options, message, remedy) => {
  expect(await routing(what, options)).toMatchObject({
    fallbacks: [],
    refusal: {
      code: 'route-unavailable',
      message: expect.stringMatching(message),
      remedy: expect.stringContaining(remedy),
    },
  });
});

it('refuses what Spark would read wrongly, unless CAS reads it', async () => {
  const sparkRefusal = { code: 'source-unsupported', message: 'It is transactional.', remedy: 'Copy it.' };
  expect((await routing('hive', { sparkRefusal })).refusal).toEqual(sparkRefusal);
  expect((await routing('hive', { sparkRefusal, cas: true })).refusal).toBeUndefined();
});
