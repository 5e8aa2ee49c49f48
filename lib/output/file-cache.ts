import { rethrowTyped } from '../core/errors.ts';
import { lookUp } from '../storage/look-up.ts';

interface Cached<T> {
  revision: string;
  value: T;
  expiry: NodeJS.Timeout;
}

const smallestCached = 16 * 1024;
const idleMs = 60_000;

/**
 * Has a large file read and parsed only once for as long as it stays the same and is in use. Nobody may alter what it
 * gives. A missing file has no text.
 */
export function cachingLargeFiles<T>(parse: (path: string, text?: string) => T): (path: string) => Promise<T> {
  const cache = new Map<string, Cached<T>>();
  const forget = (path: string) => {
    clearTimeout(cache.get(path)?.expiry);
    cache.delete(path);
  };
  const read = async (path: string) => {
    const before = cache.get(path);
    const { revision, text } = (await lookUp('read', path, before?.revision).catch(rethrowTyped)) ?? {};
    const cached = [cache.get(path), before].find((one) => one && one.revision === revision);
    if (cached) {
      cached.expiry.refresh();
      return cached.value;
    }
    forget(path);
    const value = parse(path, text);
    if (revision && text && text.length >= smallestCached)
      cache.set(path, { revision, value, expiry: setTimeout(forget, idleMs, path).unref() });
    return value;
  };
  const firstReadings = new Map<string, Promise<unknown>>();
  return (path) => {
    if (cache.has(path)) return read(path);
    // Those who come together for a large file must not each be sent its text.
    const first = firstReadings.get(path);
    if (first) return first.then(() => read(path));
    const reading = read(path);
    firstReadings.set(
      path,
      Promise.allSettled([reading]).then(() => firstReadings.delete(path)),
    );
    return reading;
  };
}
