import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Catalog } from '../../../lib/connectors/duckdb/catalog.ts';
import { mergeProofs } from '../../../lib/verify/proof.ts';
import { newDuckDbTarget } from '../../support/duckdb-target.ts';
import { holdsEach } from '../../support/context.ts';
import { runElsewhere } from './elsewhere.ts';

const patience = { timeout: 60_000, interval: 20 };

/** A target that holds one row, and a version of that table which takes far longer to load than any test waits. */
async function oldAndHuge() {
  const setup = await newDuckDbTarget('copy');
  const old = await setup.tableOf('SELECT 7::DOUBLE AS n');
  await setup.target.load(old);
  await setup.target.close();
  const { parts, proof } = await setup.tableOf('SELECT random() AS n FROM range(500000)');
  const huge = {
    ...old,
    version: 'huge',
    parts: Array(500).fill(parts[0]),
    proof: mergeProofs(Array(500).fill(proof)),
    rows: 250e6,
  };
  const untilWriting = () => vi.waitUntil(() => statSync(setup.file).size > 2 ** 21, patience);
  return { ...setup, old, huge, untilWriting };
}

function loader(file, scratch, tables) {
  return `
    import { DuckDbTarget } from './lib/connectors/duckdb/target.ts';
    import { localDisk } from './lib/storage/local.ts';
    const target = new DuckDbTarget({ storage: localDisk, folder: ${JSON.stringify({ out: dirname(file), home: dirname(file), scratch })} });
    const outcomes = [];
    for (const table of ${JSON.stringify(tables)}) {
      outcomes.push(await target.load(table).then((loaded) => loaded.status, (error) => error.code));
    }
    console.log(outcomes.join(' '));`;
}

it('keeps the old table, and what was committed before, when killed in mid-load', async () => {
  const { file, scratch, old, huge, untilWriting, target, query } = await oldAndHuge();
  const before = { ...old, table: 'before', columns: [{ ...old.columns[0], label: 'Count' }] };
  const child = await runElsewhere(loader(file, scratch, [before, huge]));
  await untilWriting();
  await child.kill();
  expect(await holdsEach(target, [old, before])).toEqual([true, true]);
  expect(await query('FROM dw.sales, dw.before')).toEqual([[7, 7]]);
});

it('keeps the old table when cancelled', async () => {
  const { target, huge, untilWriting, query } = await oldAndHuge();
  const controller = new AbortController();
  const loading = target.load(huge, controller.signal);
  await untilWriting();
  controller.abort(new Error('cancelled'));
  await expect(loading).rejects.toThrow('cancelled');
  expect(await query('FROM dw.sales')).toEqual([[7]]);
});

it('says that the disk is full, keeps the old table and goes on with what fits', async () => {
  const { file, scratch, old, huge, query } = await oldAndHuge();
  const child = await runElsewhere(loader(file, scratch, [huge, { ...old, table: 'after' }]), 'ulimit -f 8000');
  expect(await child.said).toBe('disk-full verified');
  await child.kill();
  expect(await query('FROM dw.sales, dw.after')).toEqual([[7, 7]]);
});

it('lets go of the file when idle', async () => {
  const { target, file, scratch, tableOf } = await newDuckDbTarget('copy');
  const table = await tableOf('SELECT 1 AS n');
  await target.load(table);
  const loadElsewhere = async () => (await runElsewhere(loader(file, scratch, [{ ...table, table: 'more' }]))).said;
  await expect.poll(loadElsewhere, { ...patience, interval: 1500 }).toBe('verified');
});

it('keeps a file of very many tables open between changes, but only once they follow each other', async () => {
  const { target, file, tableOf } = await newDuckDbTarget('copy');
  const table = await tableOf('SELECT 1 AS n');
  const size = vi.spyOn(Catalog.prototype, 'size', 'get').mockReturnValue(100_000);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => {
    vi.useRealTimers();
    size.mockRestore();
  });
  const isOpenAfter = async (seconds) => {
    vi.advanceTimersByTime(seconds * 1000);
    // It waits its turn behind a closing.
    await target.list();
    return existsSync(`${file}.wal`);
  };
  await target.load(table);
  expect([await isOpenAfter(2), await isOpenAfter(2)]).toEqual([true, false]);
  await target.load({ ...table, table: 'more' });
  expect([await isOpenAfter(40), await isOpenAfter(20)]).toEqual([true, false]);
});
