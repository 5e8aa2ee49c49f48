import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeRows, schemaOf } from '../../lib/rows/build-rows.ts';
import { blockBytes } from '../../lib/rows/source.ts';
import { compareTotals, mergeTotals, Totaller } from '../../lib/rows/totals.ts';
import { checksumByHand } from '../support/sas-figures.ts';

const numberAndText = [
  { name: 'x', type: 'numeric', length: 8 },
  { name: 't', type: 'character', length: 12 },
];

function totalsOf(rows, littleEndian = true, columns = numberAndText) {
  const schema = schemaOf({ columns, littleEndian });
  const totaller = new Totaller(schema, false, true);
  for (const bytes of encodeRows(schema, rows)) totaller.add({ bytes, rows: bytes.length / schema.rowLength });
  return totaller.totals;
}

test('the checksums of any parts add up to what whole-number arithmetic gives', () => {
  const number = fc.oneof(
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.constantFrom(-0, null, { missing: 'Z' }, { missing: '_' }),
  );
  const part = fc.array(fc.tuple(number, fc.string({ unit: fc.constantFrom(' ', '\0', 'a', 'ÿ'), maxLength: 12 })));
  const property = fc.property(part, part, fc.boolean(), (first, second, littleEndian) => {
    const { columns } = mergeTotals([first, second].map((rows) => totalsOf(rows, littleEndian)));
    const expected = [0, 1].map((at) => checksumByHand([...first, ...second].map((row) => row[at])));
    expect(columns.map(({ checksum }) => checksum)).toEqual(expected);
  });
  fc.assert(property);
});

test('a cell of any length takes nothing from its neighbours', () => {
  // Three bytes hold each of these whole.
  const number = fc.oneof(fc.integer({ min: -8192, max: 8192 }), fc.constantFrom(-0, null, { missing: 'A' }));
  const text = (maxLength) => fc.string({ unit: fc.constantFrom(' ', ' ', '\0', 'ÿ'), maxLength, size: 'max' });
  const column = fc.oneof(
    fc.record({ type: fc.constant('numeric'), length: fc.integer({ min: 3, max: 8 }) }),
    fc.record({ type: fc.constant('character'), length: fc.integer({ min: 1, max: 50 }) }),
  );
  const table = fc.array(column, { minLength: 1 }).chain((columns) => {
    const row = fc.tuple(...columns.map(({ type, length }) => (type === 'numeric' ? number : text(length))));
    return fc.tuple(fc.constant(columns.map((one, at) => ({ name: `c${at}`, ...one }))), fc.array(row));
  });
  const property = fc.property(table, fc.boolean(), ([columns, rows], littleEndian) => {
    const expected = columns.map((_, at) => checksumByHand(rows.map((row) => row[at])));
    expect(totalsOf(rows, littleEndian, columns).columns.map(({ checksum }) => checksum)).toEqual(expected);
  });
  fc.assert(property);
});

test('a whole block of the greatest digits overflows no sum', () => {
  const rows = Array.from({ length: blockBytes }, () => ['ÿ']);
  const [{ checksum }] = totalsOf(rows, true, [{ name: 't', type: 'character', length: 1 }]).columns;
  expect(checksum).toBe(256 * blockBytes);
});

test.each([
  ['a number that is off by less than the sum may be', [100.1 + 2 ** -46, 'C1'], 'x'],
  ['one wrong byte', [100.1, 'C2'], 't'],
  ['a NUL for a blank', [100.1, 'C1\0'], 't'],
  ['two bytes that changed places', [100.1, '1C'], 't'],
])('%s is noticed', (_, row, column) => {
  const others = [
    [0.5, 'a'],
    [1e9, 'b'],
  ];
  expect(compareTotals(totalsOf([...others, row]), totalsOf([[100.1, 'C1'], ...others]))).toEqual([
    `Column ${column} has a checksum that differs from SAS's.`,
  ]);
});
