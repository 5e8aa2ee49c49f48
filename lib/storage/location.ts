import { posix } from 'node:path';
import { FerryError } from '../core/errors.ts';
import { parseContainer } from './azure/account.ts';

/**
 * A location is an absolute local path, `hdfs://[user@][host[:port]]/path`, `s3://bucket/key`, `az://container/path` or
 * `abfss://container@account.dfs.core.windows.net/path`. It is no URL: nothing in its path is escaped, so a name with `%`,
 * `?` or `#` means just that.
 */
export interface ParsedLocation {
  scheme: 'local' | 'hdfs' | 's3' | 'azure';
  authority: string;
  path: string;
}

export function parseLocation(location: string): ParsedLocation {
  const remote = /^(hdfs|s3|az|abfss):\/\/([^/]*)(.*)$/s.exec(location);
  if (!remote) return { scheme: 'local', authority: '', path: location };
  const [, word, authority, path] = remote;
  return { scheme: word === 'hdfs' || word === 's3' ? word : 'azure', authority, path: path || '/' };
}

export function isLocal(location: string): boolean {
  return location.startsWith('/') || parseLocation(location).scheme === 'local';
}

/** An object store has no real folders and cannot rename, and its files have no owners. */
export function isObjectStore(location: string): boolean {
  return !['local', 'hdfs'].includes(parseLocation(location).scheme);
}

/** The absolute URI by which Spark, Trino and Iceberg's metadata name a location. They too take its path unescaped. */
export function addressForEngines(location: string): string {
  const { scheme, authority, path } = parseLocation(location);
  if (scheme === 'azure') {
    const { container, account } = parseContainer(authority);
    return `abfss://${container}@${account.name}.dfs.${account.domain}${path}`;
  }
  return scheme === 'local' ? `file://${path}` : `${scheme}://${authority.replace(/^.*@/, '')}${path}`;
}

export function joinLocation(folder: string, ...names: string[]): string {
  return [withoutLastSlashes(folder), ...names].join('/');
}

export function nameOf(location: string): string {
  const { authority, path } = parseLocation(location);
  return posix.basename(path) || authority;
}

export function folderOf(location: string): string {
  const { scheme, authority, path } = parseLocation(location);
  return (scheme === 'local' ? '' : `${location.slice(0, location.indexOf(':'))}://${authority}`) + posix.dirname(path);
}

/** Resolves a local path against a folder, and leaves a remote location as it is. */
export function absoluteLocation(location: string, from: string): string {
  if (hasSasToken(location)) {
    const remedy = 'Take it out, and set AZURE_STORAGE_SAS_TOKEN.';
    throw new FerryError(
      'bad-settings',
      'A location on Azure holds a SAS token, which would get into the reports.',
      remedy,
    );
  }
  if (!isLocal(location)) return withoutLastSlashes(location);
  const scheme = /^(?:[a-z][a-z\d+.-]+:\/\/|(?:hdfs|s3|az|abfss|file):\/)/i.exec(location)?.[0];
  if (!scheme) return posix.resolve(from, location);
  const remedy =
    'Write a plain path, hdfs://host/path, hdfs:///path, s3://bucket/key, az://container/path or abfss://container@account.dfs.core.windows.net/path.';
  throw new FerryError('bad-settings', `A location begins with ${scheme}, which sasferry does not know.`, remedy);
}

export function hasSasToken(location: string): boolean {
  return parseLocation(location).scheme === 'azure' && /[?&]sig=/.test(location);
}

/** The default cluster's root keeps the two that make it remote. */
function withoutLastSlashes(location: string): string {
  return location.endsWith('/') ? location.replace(/(?<!^hdfs:\/?)\/+$/, '') : location;
}
