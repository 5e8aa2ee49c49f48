import { createHash } from 'node:crypto';
import { cpSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { partsFoundWrong } from '../../lib/estate/transitions.ts';
import { plans } from '../../lib/output/checkpoint.ts';
import { filesToRead } from '../../lib/pipeline/catch-up.ts';
import { failTable } from '../../lib/pipeline/finish.ts';
import { prepareConnectors } from '../../lib/pipeline/run.ts';
import { standInSas } from '../connectors/sas9/stand-in/stand-in.ts';
import { changingTable, partsIn, visits } from '../support/catching-up.ts';
import { filesIn } from '../support/cli.ts';
import { partFiles, readParts } from '../support/estate.ts';
import { migrateHere } from '../support/migrate.ts';
import { scratchFolder } from '../support/scratch.ts';
import { begin as beginRun } from '../support/steps.ts';

async function published(kind, rows = visits(1000), flags = {}) {
  const table = changingTable(kind);
  await table.write(rows);
  const again = async (more = {}) => {
    const { report, work } = await migrateHere({ ...table.call, partSize: '8K', load: 'none', ...flags, ...more });
    return { kept: undefined, ...report.tables[0], ...work };
  };
  const first = await again();
  return { ...table, rows, first, again };
}

const idsIn = async (folder) => (await readParts(folder, 'id')).flat();
const leftOver = (out) => filesIn(join(out, '.sasferry')).filter((file) => /^(staging|work)/.test(file));
describe('after an append', () => {
  it('reads only the last parts of an SPDE table, and links the others', async () => {
    const { write, rows, again, folder } = await published('spde');
    const inodes = () => partFiles(folder).map((file) => statSync(file).ino);
    const before = inodes();
    await write([...rows, ...visits(100, 1000)]);
    const result = await again();
    expect(result).toMatchObject({ rows: 1100, parts: 9, encoded: [896, 1024], hashed: [], reads: [{ parts: 2 }] });
    const sizes = partFiles(folder).map((file) => statSync(file).size);
    const parquetBytes = sizes.slice(0, 7).reduce((sum, size) => sum + size);
    expect(result.kept).toEqual({ parts: 7, sourceBytes: 7 * 8192, parquetBytes });
    expect(inodes().slice(0, 7)).toEqual(before.slice(0, 7));
    expect((await again()).status).toBe('unchanged');
  });

  it.each(['none', 'run-length', 'ross'])('only hashes the earlier parts of a file, compression %s', async (kind) => {
    const { write, rows, again, first } = await published(kind, visits(3000));
    // These rows compress far worse, and so change the table's average.
    const noise = (id) => createHash('sha256').update(`${id}`).digest('base64');
    await write([...rows, ...visits(3000, 3000).map(([id, day]) => [id, day, noise(id)])]);
    const { kept, hashed, encoded, parts } = await again();
    expect(kept.parts).toBeGreaterThanOrEqual(first.parts - 1);
    expect(encoded).toHaveLength(parts - kept.parts);
    expect(hashed.length).toBeGreaterThanOrEqual(kept.parts);
  });

  it('gives the target a proof of all the parts, and keeps none that was not read back', async () => {
    const { write, begin, call } = changingTable('spde');
    const migrate = async () => (await migrateHere({ ...call, partSize: '8K', load: 'copy' })).report.tables[0];
    const rows = visits(300);
    await write(rows);
    await (await begin()).finish();
    expect((await migrate()).kept).toBeUndefined();
    await write([...rows, ...visits(10, 300)]);
    // A copy is held against the proof of its parts, the kept ones among them.
    expect(await migrate()).toMatchObject({ status: 'verified', rows: 310, kept: { parts: 2 } });
  });

  it('remakes every part when a new row needs another column, and again when that row is gone', async () => {
    const { write, rows, again, folder } = await published('spde', visits(300), { replace: true });
    const odd = [...rows, [{ missing: 'A' }, 1e9, 'odd']];
    await write(odd);
    expect(await again()).toMatchObject({ columns: 4, kept: undefined, keptAsNumbers: [{ column: 'day' }] });
    await write([...odd, ...visits(5)]);
    expect(await again()).toMatchObject({ columns: 4, encoded: [256] });
    await write(rows);
    expect(await again()).toMatchObject({ columns: 3, keptAsNumbers: [] });
    expect(await idsIn(folder)).toHaveLength(300);
  });

  it("holds kept and new parts together against SAS's totals", async () => {
    const { write, rows, again, home } = await published('spde', visits(300));
    const withTotals = async (count, error = 0) => {
      await write([...rows, ...visits(count - 300, 300).map(([id]) => [id, 20_000 + id, 'new'])]);
      const sum = (count * (count - 1)) / 2;
      const lines = [
        'libname,memname,name,count,min,max,sum',
        `DW,T,id,${count},0,${count - 1},${sum + error}`,
        `DW,T,day,${count},20000,${20_000 + count - 1},${sum + 20_000 * count}`,
        `DW,T,note,${count},,,`,
      ];
      writeFileSync(join(home, 'dictionary', 'totals.csv'), `${lines.join('\n')}\n`);
      return again();
    };
    const checks = { source: expect.stringContaining("SAS's totals") };
    expect(await withTotals(310)).toMatchObject({ checks, hashed: [0, 128], encoded: [256] });
    expect(await withTotals(320)).toMatchObject({ checks, hashed: [], encoded: [256] });
    expect((await withTotals(330, 1)).error).toMatchObject({ code: 'verification-failed' });
  });
});

describe.each(['spde', 'none'])('a published table of kind %s', (kind) => {
  it('has a row that was updated in place put right, in its part alone', async () => {
    const { write, rows, again, folder } = await published(kind);
    await write(rows.with(500, [-1, 0, 'updated']));
    expect((await again()).encoded).toHaveLength(1);
    expect((await idsIn(folder)).slice(499, 502)).toEqual([499, -1, 501]);
  });

  it.each([
    ['missing', (file) => rmSync(file)],
    ['overwritten', (file) => writeFileSync(file, readFileSync(file).fill(0, 10, 20))],
  ])('has a part that is %s remade alone', async (_, damage) => {
    const { again, folder } = await published(kind);
    const before = partsIn(folder);
    damage(partFiles(folder)[2]);
    expect(await again()).toMatchObject({ encoded: [expect.anything()], hashed: [] });
    expect(partsIn(folder)).toEqual(before);
  });

  it('has all its rows compared once verify has found it wrong', async () => {
    const { begin, again, first } = await published(kind);
    const { run, table } = await begin();
    await partsFoundWrong(run.folder, table, {
      error: { code: 'verification-failed', message: '', remedy: '' },
      against: 'source',
    });
    const { hashed, encoded } = await again();
    expect([hashed.length, encoded.length]).toEqual([first.parts, 0]);
  });

  it('keeps nothing under another condition, or another label', async () => {
    const { write, rows, again } = await published(kind);
    expect(await again({ where: 'id > 5' })).toMatchObject({ rows: 994, kept: undefined });
    await write(rows, { label: 'New' });
    expect(await again({ where: 'id > 5' })).toMatchObject({ label: 'New', kept: undefined });
  });
});

it("records the SHA-256 of each part's source rows", async () => {
  const { begin, home } = await published('spde', visits(64));
  const partition = readFileSync(join(home, 'data2', 't.dpf.00002aac.0.1.spds9'));
  const { parts } = await (await begin()).manifest();
  expect(parts).toMatchObject([{ sourceHash: createHash('sha256').update(partition).digest('hex') }]);
});

describe('work in progress', () => {
  it.each(['spde', 'none'])('finishes a table of kind %s that grows after every other part', async (kind) => {
    const { write, begin, folder, out } = changingTable(kind);
    let count = 2500;
    await write(visits(count));
    const { next, make, finish, work } = await begin();
    for (let night = 0; night < 8; night++) {
      await make(await next(), 2);
      await write(visits((count += 10)));
      expect((await next()).next).toBe('wait');
    }
    expect((await next()).plan.wentBack).toMatch(/changed while it was being moved/);
    const { parts, status } = await finish();
    expect([status, work.encoded.length]).toEqual(['converted', parts]);
    expect(await idsIn(folder)).toEqual([...Array(count).keys()]);
    expect(leftOver(out)).toEqual([]);
  });

  it('outlasts a dictionary that is out of date, and a copy of the output folder', async () => {
    const { write, begin, home, out } = changingTable('spde');
    await write(visits(1000));
    const first = await begin();
    await first.make(await first.next(), 5);
    writeFileSync(join(home, 'meta', 't.mdf.0.0.0.spds9'), 'appended to');
    expect((await first.next()).next).toBe('wait');
    const { result } = await first.next();
    expect(result.error.code).toBe('dictionary-stale');
    await failTable(first.run, first.table, result.error);

    await write(visits(1010));
    cpSync(out, `${out}2`, { recursive: true });
    for (const folder of [`${out}2`, out])
      expect(await (await begin({ out: folder })).finish()).toMatchObject({ rows: 1010, kept: { parts: 5 } });
  });

  it('has SAS describe a table again that grows in mid-run, and goes on reading it directly', async () => {
    const root = scratchFolder();
    const sas = await standInSas(root);
    const write = (count) => {
      const tables = [{ name: 't', columns: ['id', 'day', { name: 'note', length: 48 }], rows: visits(count) }];
      return sas.spdeLibrary(join(root, 'spde'), { tables, partitionBytes: 4096 });
    };
    const { program } = await write(600);
    const flags = { sources: [program], out: join(root, 'out'), sas: { command: sas.command } };
    const { run, table, next, make, finish } = await beginRun(flags);
    await prepareConnectors(run, [table], new AbortController().signal);
    await make(await next(), 3);
    await write(700);
    expect(await finish()).toMatchObject({ route: 'direct', rows: 700, kept: { parts: 3 } });
  });

  it('says why it went back when a late value needs another column', async () => {
    const { write, begin } = changingTable('none');
    await write([...visits(300), [{ missing: 'A' }, 1, 'odd']]);
    const { next, make } = await begin();
    await make(await next());
    expect((await next()).plan.wentBack).toMatch(/call for other columns, so the 3 parts made so far/);
  });

  it('reads the plan of a table once for all its parts', async () => {
    const { write, begin } = changingTable('spde');
    await write(visits(1000));
    const { next, make } = await begin({ partSize: '0.0625K' });
    const step = await next();
    const parse = vi.spyOn(plans, 'parse');
    await make(step, 5);
    expect(parse).toHaveBeenCalledTimes(1);
    parse.mockRestore();
  });

  it('has the nodes compare only the partitions that are still to be read', async () => {
    const { write, rows, begin } = await published('spde');
    await write([...rows, ...visits(10, 1000)]);
    const { run, next } = await begin();
    const { plan, parts } = await next();
    const names = (await filesToRead(run, plan, parts)).map(({ location }) => basename(location));
    expect(names).toEqual(['t.mdf.0.0.0.spds9', 't.dpf.00002aac.14.1.spds9', 't.dpf.00002aac.15.1.spds9']);
  });

  it("looks at a table's partitions a few at a time", async () => {
    const { write, begin } = changingTable('spde');
    await write(visits(6400));
    const { run, next } = await begin();
    const stat = run.storage.stat.bind(run.storage);
    let [open, most] = [0, 0];
    run.storage.stat = (location) => ((most = Math.max(most, ++open)), stat(location).finally(() => open--));
    await next();
    expect(most).toBe(8);
  });
});
