import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { lookAtEach } from '../core/collections.ts';
import { type Failure, FerryError, ifAbsent, toFailure } from '../core/errors.ts';
import { logFormatNames } from '../model/table-format.ts';
import { pathOf, type TableId, titleOf } from '../model/table.ts';
import type { TableName } from '../model/target.ts';
import { OutputFolder } from '../output/folder.ts';
import { RecordKind, stored } from '../output/records.ts';
import * as is from '../output/schemas.ts';
import { localDisk, moveFenced } from '../storage/local.ts';
import { memoryCheck } from './memory.ts';
import { emptyRecord, type Hold, type Manifest, publishedOf, type TableRecord, type TargetState } from './record.ts';

const manifest = stored<Manifest>({
  version: is.text,
  table: is.table,
  ...is.sourceVersion,
  access: z.looseObject({ storage: is.storageSettings }),
  columns: is.outputColumns,
  indexes: is.indexes,
  parts: z.array(z.looseObject({ name: is.text, bytes: is.count, range: is.range.optional() })),
  checks: z.object({ source: is.check.optional(), parts: is.check.optional() }),
  result: is.tableResult,
  wrong: z.object({ error: is.failure, against: z.enum(['hashes', 'source']) }).optional(),
});

const targetState = stored<TargetState>({
  version: is.text,
  form: z.looseObject({}),
  table: stored<TableName>({ library: is.text, table: is.text }).optional(),
  status: z.enum(['verified', 'loaded']),
  check: is.check.optional(),
  notes: is.texts,
  wrong: is.failure.optional(),
});

const records = new RecordKind(
  stored<TableRecord>({
    ...is.all(is.text, 'library', 'name'),
    versions: z.array(manifest),
    withdrawn: z.array(manifest).optional(),
    hold: z.looseObject({ kind: z.enum(['retired', 'restored']), time: is.text }).optional(),
    log: z
      .looseObject({
        format: z.enum(logFormatNames),
        ...is.all(is.text, 'id', 'commitFile'),
        files: z.array(z.looseObject({ name: is.text, bytes: is.count })),
      })
      .optional(),
    targets: z.record(is.text, targetState),
    failure: z.object({ subject: is.subject, error: is.failure }).optional(),
  }),
  'Restore it from a backup. It may have said which rows or columns to leave out, so see that the settings still do, and then move the table once with --replace.',
);

/** A record that is there, but cannot be read. */
export interface UnreadableRecord extends TableId {
  unreadable: Failure;
}

/** A record that cannot be read may have held a decision, so that is an error and never an absence. */
export async function readRecord(folder: OutputFolder, table: TableId, earlier?: Records): Promise<TableRecord> {
  const known = earlier?.get(pathOf(table));
  return (
    (await records.readAgain(folder.record(table), known && isReadable(known) ? known : undefined)) ??
    emptyRecord(table)
  );
}

export async function readPublished(folder: OutputFolder, table: TableId): Promise<Manifest | undefined> {
  return publishedOf(await readRecord(folder, table));
}

/** For a table that is known to be published. */
export async function requirePublished(folder: OutputFolder, table: TableId): Promise<[TableRecord, Manifest]> {
  const record = await records.require(folder.record(table));
  if (record.versions.length > 0) return [record, record.versions[0]];
  throw new FerryError('source-missing', `${folder.out} holds no version of ${titleOf(table)}.`, 'Migrate it first.');
}

/** By `pathOf`. */
export type Records = Map<string, TableRecord | UnreadableRecord>;

/** Every record in the folder. One that cannot be read does not hide the others. Those of `earlier` are kept where their files are the same. */
export async function readRecords(folder: OutputFolder, earlier: Records = new Map()): Promise<Records> {
  const tables = await tablesIn(folder, 'manifests');
  const checkMemory = memoryCheck(tables.length);
  const read = await lookAtEach(tables, (table) =>
    readRecord(folder, table, earlier).then(
      (record) => (checkMemory(record), record),
      (error: unknown) => ({ ...table, unreadable: toFailure(error) }),
    ),
  );
  return new Map(read.map((record) => [pathOf(record), record]));
}

export function isReadable(record: TableRecord | UnreadableRecord): record is TableRecord {
  return !('unreadable' in record);
}

export function publishedIn(records: Records, table: TableId): Manifest | undefined {
  const record = records.get(pathOf(table));
  return record && isReadable(record) ? publishedOf(record) : undefined;
}

export function holdIn(records: Records, table: TableId): Hold | undefined {
  const record = records.get(pathOf(table));
  return record && isReadable(record) ? record.hold : undefined;
}

/** The tables that have a record, or one that waits for its parts to be published. */
export async function tablesIn(folder: OutputFolder, kind: 'manifests' | 'publishing'): Promise<TableId[]> {
  const root = folder.state(kind);
  const libraries = (await readdir(root, { withFileTypes: true }).catch(ifAbsent([]))).filter((entry) =>
    entry.isDirectory(),
  );
  const tables = libraries.map(async ({ name: library }) => {
    const files = (await readdir(join(root, library))).filter((file) => /^[^.].*\.json$/s.test(file));
    return files.map((file) => ({
      library: decodeURIComponent(library),
      name: decodeURIComponent(file.slice(0, -'.json'.length)),
    }));
  });
  return (await Promise.all(tables)).flat();
}

/** The ways to write. The linter keeps them to this folder. */
export const recordWriter = {
  write: (folder: OutputFolder, record: TableRecord) => records.writeDurably(folder.record(record), record),
  remove: (folder: OutputFolder, table: TableId) => localDisk.remove(folder.record(table)),
  /** The record as it is to be once its new parts are published. It lets a later run complete what a crash interrupts. */
  stage: (folder: OutputFolder, record: TableRecord, mode?: number) =>
    records.writeDurably(stagedPath(folder, record), record, mode),
  readStaged: (folder: OutputFolder, table: TableId) => records.read(stagedPath(folder, table)),
  removeStaged: (folder: OutputFolder, table: TableId) => localDisk.remove(stagedPath(folder, table)),
  commitStaged: (folder: OutputFolder, table: TableId) => moveFenced(stagedPath(folder, table), folder.record(table)),
};

function stagedPath(folder: OutputFolder, table: TableId): string {
  return folder.state('publishing', `${pathOf(table)}.json`);
}
