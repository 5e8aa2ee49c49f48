import { join } from 'node:path';
import pLimit from 'p-limit';
import * as z from 'zod';
import { localDisk } from '../storage/local.ts';
import { lookUp } from '../storage/look-up.ts';
import { RecordKind, stored } from './records.ts';

export interface SignoffEntry {
  /** Its compact UTC time. Once it is superseded, this is the name of its folder under `signoff/earlier`. */
  id: string;
  time: string;
  passed: boolean;
  headline: string;
  /** How many tables passed their checks. */
  tables: number;
  /** The choice of tables in words, unless it is of the whole estate. */
  part?: string;
  isReleased?: boolean;
  /** The folders of the tables whose signed version was gone before versions were kept. */
  lapsed?: string[];
  /** Those whose signed version has lost its record, and which a person has said to keep all the same. */
  kept?: string[];
  /** Those whose signed version has lost its record, and in which a close look has found a part altered. */
  damaged?: string[];
  /** Where its files now lie. */
  folder: string;
}

export const entryFile = 'signoff.json';

const entries = new RecordKind(
  stored<Omit<SignoffEntry, 'folder'>>({
    id: z.string().regex(/^\d{8}T[^/]+$/),
    time: z.string(),
    passed: z.boolean(),
    headline: z.string(),
    tables: z.number(),
    part: z.string().optional(),
  }),
);

/** Every sign-off of an output folder, whether it passed or not, oldest first. */
export async function readSignoffs(home: string): Promise<SignoffEntry[]> {
  const [latest, earlier] = [join(home, 'signoff'), join(home, 'signoff', 'earlier')];
  const names = await lookUp('namesIn', latest);
  if (names.length === 0) return [];
  const kept = names.includes('earlier') ? await localDisk.list(earlier) : [];
  const folders = kept.filter(({ kind }) => kind === 'folder').map(({ name }) => join(earlier, name));
  const found: SignoffEntry[] = [];
  for (const folder of [...folders.sort(), latest]) {
    const entry = await readEntry(folder);
    if (entry) found.push(entry);
  }
  return found.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}

export async function readEntry(folder: string): Promise<SignoffEntry | undefined> {
  const entry = await entries.read(join(folder, entryFile));
  return entry && { ...entry, folder };
}

export function writeEntry({ folder, ...entry }: SignoffEntry): Promise<void> {
  return entries.writeDurably(join(folder, entryFile), entry);
}

const inTurn = pLimit(1);

/** The caller holds the output folder's lock. */
export function amendEntry({ folder }: SignoffEntry, news: (entry: SignoffEntry) => Partial<SignoffEntry>) {
  return inTurn(async () => {
    const entry = await readEntry(folder);
    if (entry) await writeEntry({ ...entry, ...news(entry) });
  });
}

/** A second sign-off within one second gets a number as well. */
export function newSignoffId(time: string, earlier: SignoffEntry[]): string {
  const compact = time.replaceAll(/[-:]|\.\d+/g, '');
  let id = compact;
  for (let count = 2; earlier.some((entry) => entry.id === id); count++) id = `${compact}-${count}`;
  return id;
}
