import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { lookAtEach } from '../../lib/core/collections.ts';
import { isSameData, memoize } from '../../lib/core/hashing.ts';

const leaf = fc.constantFrom(0, -0, 1, NaN, '1', '', null, undefined, true, new Date(0), new Date(0).toJSON());
const { data } = fc.letrec((tie) => ({
  data: fc.oneof(
    { maxDepth: 2 },
    leaf,
    fc.array(tie('data'), { maxLength: 2 }),
    fc.dictionary(fc.constantFrom('0', 'a', 'constructor'), tie('data'), { maxKeys: 2 }),
  ),
}));
const asStored = (value) => JSON.parse(JSON.stringify([value]));

it('takes two values for the same just where they would be read back alike', () => {
  const agrees = (one, other) =>
    isSameData(one, other) === isDeepStrictEqual(asStored(one), asStored(other)) && isSameData(one, asStored(one)[0]);
  fc.assert(fc.property(data, data, agrees), { numRuns: 20_000 });
  expect(isSameData({ a: 1, b: [{ c: 2, d: 3 }] }, { b: [{ d: 3, c: 2 }], a: 1, e: undefined })).toBe(true);
});

it('does not take a text for the value that it spells', () => {
  const kindOf = memoize((key) => typeof key);
  expect([kindOf('null'), kindOf(null), kindOf(1), kindOf('1')]).toEqual(['string', 'object', 'number', 'string']);
});

it('looks at a few items at a time, keeps their order, and starts no more after a failure', async () => {
  const items = Array.from({ length: 50 }, (_, at) => at);
  let [underWay, most, started] = [0, 0, 0];
  const double = async (item) => {
    [started, most] = [started + 1, Math.max(most, ++underWay)];
    await new Promise((resolve) => setTimeout(resolve, item % 3));
    underWay--;
    return 2 * item;
  };
  expect([await lookAtEach(items, double, 4), most]).toEqual([items.map((item) => 2 * item), 4]);

  started = 0;
  const failing = (item) => (item === 2 ? Promise.reject(new Error('no')) : double(item));
  await expect(lookAtEach(items, failing, 4)).rejects.toThrow('no');
  await expect.poll(() => underWay).toBe(0);
  expect(started).toBe(3);
});
