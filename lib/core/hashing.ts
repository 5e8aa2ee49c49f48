import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';

/** A short name for plain data, equal whenever the data is. */
export function digestOf(data: unknown): string {
  return hash('sha256', JSON.stringify(data)).slice(0, 24);
}

/** Whether two values would be stored alike, whatever the order of their keys. */
export function isSameData(one: unknown, other: unknown): boolean {
  const [first, second] = [JSON.stringify([one]), JSON.stringify([other])];
  return first === second || isDeepStrictEqual(JSON.parse(first), JSON.parse(second));
}

/** Gives one result for all arguments that are equal as plain data. */
export function memoize<Key, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const [byText, byJson] = [new Map<string, Value>(), new Map<string, Value>()];
  return (key) => {
    const made = typeof key === 'string' ? byText : byJson;
    const name = typeof key === 'string' ? key : JSON.stringify(key);
    if (!made.has(name)) made.set(name, make(key));
    return made.get(name) as Value;
  };
}
