export function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): [string, Item[]][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups];
}

export function sumOf<Item>(items: Item[], measure: (item: Item) => number | undefined): number {
  return items.reduce((sum, item) => sum + (measure(item) ?? 0), 0);
}

export function inLotsOf<Item>(size: number, items: Item[]): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, lot) => items.slice(lot * size, (lot + 1) * size));
}

/**
 * Gives what `pLimit(atOnce).map` would, without the ten promises that it makes for each item, which are most of the cost
 * of a look at a table. It starts no more work after a failure.
 */
export async function lookAtEach<Item, Found>(
  items: Item[],
  look: (item: Item, place: number) => Promise<Found>,
  atOnce = 64,
): Promise<Found[]> {
  const found = Array.from<Found>({ length: items.length });
  let next = 0;
  const takeTurns = async () => {
    try {
      while (next < items.length) {
        const at = next++;
        found[at] = await look(items[at], at);
      }
    } finally {
      next = items.length;
    }
  };
  await Promise.all(items.slice(0, atOnce).map(takeTurns));
  return found;
}

/** As `Promise.all`, but it waits for every one, and of several failures gives the first in the list. */
export async function allInOrder<T>(promises: Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(promises)).map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
}

/** Works something out once for each list or object, for as long as that is kept. */
export function memoizeByIdentity<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new WeakMap<Key, Value>();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key) as Value;
  };
}

/** Of several equal names the first stays, and the others are numbered, as in `sales_2`, never taking another's own. */
export function distinctNames(wanted: string[]): string[] {
  const reserved = new Set(wanted);
  const given = new Set<string>();
  return wanted.map((name) => {
    let free = name;
    for (let number = 2; given.has(free) || (free !== name && reserved.has(free)); number++) free = `${name}_${number}`;
    given.add(free);
    return free;
  });
}

export function pick<T extends object>(from: T, names: string[]): Partial<T> {
  return Object.fromEntries(Object.entries(from).filter(([name]) => names.includes(name))) as Partial<T>;
}

export function omit<T extends object>(from: T, names: string[]): Partial<T> {
  return pick(
    from,
    Object.keys(from).filter((name) => !names.includes(name)),
  );
}
