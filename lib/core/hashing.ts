import { hash } from 'node:crypto';

/** A short name for plain data, equal whenever the data is. */
export function digestOf(data: unknown): string {
  return hash('sha256', JSON.stringify(data)).slice(0, 24);
}

/** Whether two values would be stored alike, whatever the order of their keys. */
export function isSameData(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (!isPlain(one) || !isPlain(other) || Array.isArray(one) !== Array.isArray(other))
    return JSON.stringify([one]) === JSON.stringify([other]);
  if (Array.isArray(one) && Array.isArray(other))
    return one.length === other.length && one.findIndex((item, at) => !isSameData(item, other[at])) < 0;
  const keysOf = (fields: Fields) => Object.keys(fields).filter((key) => fields[key] !== undefined);
  const keys = keysOf(one);
  return (
    keys.length === keysOf(other).length &&
    keys.every((key) => Object.hasOwn(other, key) && other[key] !== undefined && isSameData(one[key], other[key]))
  );
}

type Fields = Record<string, unknown>;

/** It is compared piece by piece, since a record of many parts takes megabytes as text. */
function isPlain(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !('toJSON' in value && typeof value.toJSON === 'function');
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
