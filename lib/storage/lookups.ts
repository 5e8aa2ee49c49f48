import { closeSync, fstatSync, lstatSync, openSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { sumOf } from '../core/collections.ts';
import { ifAbsent, systemCodeOf } from '../core/errors.ts';
import type { Entry } from './storage.ts';

// Questions to a mounted disk, which change nothing. They block, so `lookUp` has threads for them.

/** A folder with more is described a slice at a time, so that several threads can wait for a file server. */
export const entriesAtOnce = 128;

export interface FileText {
  revision: string;
  changed: number;
  text?: string;
}

export const lookups = {
  stat,
  describe,

  /** It gives the names alone where they are many. */
  list(folder: string): { entries: Entry[] } | { names: string[] } {
    const names = readdirSync(folder).sort();
    return names.length > entriesAtOnce ? { names } : { entries: describe(folder, names) };
  },

  /** A folder that is missing has none. */
  namesIn: (folder: string): string[] => unlessAbsent(() => readdirSync(folder)) ?? [],

  realPath: (path: string): string => realpathSync.native(path),

  /**
   * A file's text, unless it still has the revision that the caller knows. NFS may answer `stat` from its cache, but
   * asks the server when a file is opened.
   */
  read(path: string, known?: string): FileText | undefined {
    const file = unlessAbsent(() => openSync(path, 'r'));
    if (file === undefined) return undefined;
    try {
      const { ino, size, mtimeMs, ctimeMs } = fstatSync(file);
      const revision = `${ino}-${size}-${mtimeMs}-${ctimeMs}`;
      return { revision, changed: ctimeMs, text: revision === known ? undefined : readFileSync(file, 'utf8') };
    } finally {
      closeSync(file);
    }
  },
};

export type Lookups = typeof lookups;

function stat(path: string): Entry | undefined {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return (
      stats && {
        name: basename(path),
        kind: stats.isDirectory() ? 'folder' : 'file',
        size: Number(stats.size),
        modified: Number(stats.mtimeMs),
        // A copy that keeps the old modification time cannot keep the change time.
        revision: `${stats.size}-${stats.mtimeNs}-${stats.ctimeNs}`,
        inode: String(stats.ino),
        mode: Number(stats.mode) & 0o777,
      }
    );
  } catch (error) {
    if (systemCodeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

function describe(folder: string, names: string[]): Entry[] {
  return names.flatMap((name) => {
    const path = join(folder, name);
    return orNothing(() => stat(path)) ?? describeBroken(path) ?? [];
  });
}

/** A link that cannot be followed, or a name that is not UTF-8, is listed all the same, so that it fails alone. */
function describeBroken(path: string): Entry | undefined {
  const isMisspelt = path.includes('\uFFFD');
  if (!isMisspelt && !unlessAbsent(() => lstatSync(path))) return undefined;
  // Nothing but its name tells what a broken link once led to.
  const isFolder = isMisspelt ? isFolderByBytes(path) : !/.\.[a-z]\w*$/i.test(basename(path));
  return { name: basename(path), kind: isFolder ? 'folder' : 'file', size: 0, modified: 0, revision: 'broken link' };
}

/** A name that is not UTF-8 can be reached only by its bytes. */
function isFolderByBytes(path: string): boolean {
  const folder = Buffer.from(`${dirname(path)}/`);
  return readdirSync(folder, 'buffer').some(
    (name) =>
      String(name) === basename(path) && orNothing(() => statSync(Buffer.concat([folder, name])))?.isDirectory(),
  );
}

function unlessAbsent<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    return ifAbsent(undefined)(error);
  }
}

function orNothing<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch {
    return undefined;
  }
}

export type Question = [name: keyof Lookups, ...args: unknown[]];

export interface Answers {
  /** In the order of the questions. */
  values: unknown[];
  /** By the question's place. An error loses its code on the way between threads. */
  errors: Record<number, Pick<NodeJS.ErrnoException, 'message' | 'code' | 'syscall'> | undefined>;
  /** Most of them had to wait, as for a file server. A thread that loses its core is held up in only one. */
  areSlow: boolean;
}

const slowMs = 0.15;
const fewestSlow = 4;

/** How many files a question is about. */
export function weightOf([name, , names]: Question): number {
  return name === 'describe' && Array.isArray(names) ? names.length : 1;
}

export function answer(questions: Question[]): Answers {
  const errors: Answers['errors'] = {};
  let slow = 0;
  const values = questions.map((question, at) => {
    const [[name, ...args], started] = [question, performance.now()];
    try {
      return (lookups[name] as (...given: unknown[]) => unknown)(...args);
    } catch (error) {
      const { message, code, syscall } = error as NodeJS.ErrnoException;
      errors[at] = { message, code, syscall };
      return undefined;
    } finally {
      if (performance.now() - started > slowMs * weightOf(question)) slow += weightOf(question);
    }
  });
  return { values, errors, areSlow: slow >= fewestSlow && slow > sumOf(questions, weightOf) / 2 };
}
