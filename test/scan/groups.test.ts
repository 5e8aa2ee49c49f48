import { expect, it } from 'vitest';
import { groupByRoute, groupTables } from '../../lib/scan/groups.ts';

/** The names in each group, for a migration or for a `save`. */
function groups(tables, command = 'migrate') {
  return (command === 'save' ? groupByRoute : groupTables)(tables).map((group) => group.map(({ name }) => name));
}

function table(name, megabytes, { library = 'dw', route = 'direct', engine = 'base' } = {}) {
  return { name, library, route, bytes: megabytes * 2 ** 20, definition: { engine } };
}

const many = (count, ...rest) => Array.from({ length: count }, (_, index) => table(`t${index}`, ...rest));
const sizes = (tables) => groups(tables).map((group) => group.length);

it('moves a table of 16 MB or more alone, and starts with the largest group', () => {
  const tables = [table('a', 15.9), table('b', 16), table('c', 500), table('d', 2)];
  expect(groups(tables)).toEqual([['c'], ['a', 'd'], ['b']]);
});

it('batches only the tables of one library and one route', () => {
  const tables = [table('a', 3), table('b', 2, { library: 'hr' }), table('c', 1, { route: 'sas' }), table('d', 3)];
  expect(groups(tables)).toEqual([['a', 'd'], ['b'], ['c']]);
});

it('ends a batch at 1,000 tables or at 128 MB', () => {
  expect(sizes(many(2001, 0.01))).toEqual([1000, 1000, 1]);
  expect(sizes(many(17, 8))).toEqual([16, 1]);
});

it('keeps a Hive library together, however many and large its tables are', () => {
  expect(sizes(many(150, 500, { engine: 'hive', route: 'spark' }))).toEqual([150]);
});

it('makes no group of no tables', () => {
  expect([groups([]), groups([], 'save')]).toEqual([[], []]);
});

it('saves all the tables of a route together', () => {
  const tables = [table('a', 500, { route: 'cas' }), table('b', 1, { route: 'sas' })];
  expect(groups([...tables, table('c', 1, { route: 'cas', library: 'hr' })], 'save')).toEqual([['a', 'c'], ['b']]);
});
