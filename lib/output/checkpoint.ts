import { randomBytes } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import * as z from 'zod';
import { ifAbsent } from '../core/errors.ts';
import type { ReadPlan } from '../model/part-source.ts';
import type { FileVersion, SourceVersion } from '../model/source-format.ts';
import type { Table, TableId } from '../model/table.ts';
import type { Range } from '../rows/source.ts';
import type { SpdeIndex } from '../sas-language/indexes.ts';
import type { Schema } from '../sas-language/schema.ts';
import { localDisk } from '../storage/local.ts';
import { joinLocation } from '../storage/location.ts';
import { lookUp } from '../storage/look-up.ts';
import { stagingFolder } from '../storage/slot.ts';
import { type Storage, type StorageSettings, unlessMissing } from '../storage/storage.ts';
import type { OutputColumn } from '../transcode/columns.ts';
import type { TableFacts } from '../transcode/facts.ts';
import { cachingLargeFiles } from './file-cache.ts';
import { type Findings, mergeFindings } from './findings.ts';
import type { OutputFolder } from './folder.ts';
import { checkPartFiles, isIntact, namePart, type PartFile } from './part-files.ts';
import { RecordKind, stored } from './records.ts';
import * as is from './schemas.ts';
import { type Committed, partsFolder } from './table-folder.ts';

/** How one version of a table is being made. Any node can make any part from it. */
export interface Plan extends SourceVersion, Pick<Table, 'route' | 'reason'> {
  /** Names the staging folder and the jobs, so that late work on another version can spoil nothing. */
  version: string;
  staging: string;
  /** The source's files as the controller saw them. Every node must read just these versions. */
  files: FileVersion[];
  reading: ReadPlan;
  schema: Schema;
  columns: OutputColumn[];
  indexes: SpdeIndex[];
  /** For each part, the bytes of the source that it covers. */
  partBytes: number[];
  /** What becomes of each part. Where a server loads the table, a part is only measured, to check that load by. */
  outcome: 'written' | 'read-back' | 'measured';
  storage: StorageSettings;
  planned: string;
  /** Parts can be kept only from a version with the same recipe. There is none where SAS exports the rows. */
  recipe?: string;
  /** The earlier versions whose staging folders hold parts that are offered to this one. */
  holders?: string[];
  /** Its source has changed, so it serves only to offer its parts to the next version. */
  isSetAside?: boolean;
  /** Why work that was done for an earlier version does not count as done, in sentences for `status`. */
  wentBack?: string;
}

/** How a part was made, and from where. */
export interface PartOrigin {
  recipe: string;
  columns: string;
  range: Range;
  /** It differs after any change to the files that hold the range. */
  files: string;
  inodes?: string;
}

/** A part of an earlier version, which is kept if its rows are still the same. */
export interface Offer extends Committed {
  record: PartRecord;
  version: string;
  isPublished: boolean;
}

/** Written once a part is whole, flushed and read back: the record of progress. A part that was only measured has no file. */
export interface PartRecord extends PartSummary, Findings {
  origin?: PartOrigin;
}

/** What the manifest and the report say of each part. */
export interface PartSummary extends Partial<PartFile> {
  /** Of all the rows in its range, as the source holds them. */
  sourceHash?: string;
  /** It was made for an earlier version, by the node and at the times below. */
  isKept?: boolean;
  node: string;
  started: string;
  finished: string;
}

export const plans = new RecordKind(
  stored<Plan>({
    ...is.all(is.text, 'reason', 'version', 'staging', 'planned'),
    ...is.sourceVersion,
    route: is.routeName,
    files: z.array(stored<FileVersion>({ location: is.text, size: is.count, modified: is.count })),
    reading: z.union([
      z.looseObject({
        by: is.text,
        layout: z.looseObject({ kind: is.text, schema: z.looseObject({}) }),
        ranges: z.array(is.range),
      }),
      z.looseObject({
        by: is.text,
        export: z.looseObject({ request: z.looseObject({}), slices: z.array(z.unknown()) }),
      }),
    ]),
    schema: is.rowSchema,
    columns: is.outputColumns,
    indexes: is.indexes,
    partBytes: z.array(is.count),
    outcome: z.enum(['written', 'read-back', 'measured']),
    storage: is.storageSettings,
    holders: is.texts.optional(),
  }),
);

const facts = stored<TableFacts>({
  rowsRead: is.count,
  rowsWritten: is.count,
  columns: z.array(z.looseObject({ name: is.text })),
});
const partRecord = stored<PartRecord>({ facts, node: is.text, started: is.text, finished: is.text });
export const partRecords = new RecordKind(partRecord);
const offers = new RecordKind(stored<Offer>({ record: partRecord, version: is.text, isPublished: is.flag }));

const recordsAtOnce = 32;

/** Every part needs the plan, which grows with the number of parts. */
const readPlan = cachingLargeFiles((path, text) => plans.parse(path, text));

/** The work in progress on one table: its plan, and a record of each finished part. */
export class Checkpoint {
  constructor(
    private readonly storage: Storage,
    private readonly folder: OutputFolder,
    private readonly table: TableId,
  ) {}

  readPlan(): Promise<Plan | undefined> {
    return readPlan(this.folder.work(this.table, 'plan.json'));
  }

  async writePlan(plan: Plan): Promise<Plan> {
    await plans.write(this.folder.work(this.table, 'plan.json'), plan);
    return plan;
  }

  /** Starts a new version, with no part done. */
  async restart(draft: Omit<Plan, 'version' | 'staging'>): Promise<Plan> {
    await this.discardParts();
    return this.writePlan({ ...draft, ...this.newVersion() });
  }

  /** Puts a plan whose offers are written in the place of the last, and clears away what it is not offered. */
  async supersede(plan: Plan): Promise<Plan> {
    const old = await this.readPlan();
    await this.writePlan(plan);
    if (old) await this.removeVersion(old, plan.holders);
    return plan;
  }

  /** Ends the present version. If its parts can be offered to the next, it tells how many have never been made. */
  async setAside(): Promise<number | undefined> {
    const plan = await this.readPlan();
    if (!plan?.recipe) {
      await this.discard();
      return undefined;
    }
    await this.writePlan({ ...plan, isSetAside: true });
    return (await this.partsLeft(plan)).unmade.length;
  }

  /** CAS takes a folder for a table only if its name ends in `.parquet`. */
  newVersion(): Pick<Plan, 'version' | 'staging'> {
    const version = `${randomBytes(8).toString('hex')}.parquet`;
    return { version, staging: stagingFolder(this.folder.slot(this.table), version) };
  }

  partFile({ version }: Pick<Plan, 'version'>, part: number): string {
    return this.folder.work(this.table, version, `${part}.json`);
  }

  /** Those with no offer come first: that work outlasts the next change, and a comparison with the source does not. */
  async pendingParts(plan: Plan): Promise<number[]> {
    const { unmade, offered } = await this.partsLeft(plan);
    return [...unmade, ...offered];
  }

  /** The record of a published part, if its `sha256` is the manifest's. */
  publishedRecord(part: number): Promise<PartRecord | undefined> {
    return partRecords.read(this.folder.partRecords(this.table, `${part}.json`));
  }

  /** A part that a version in progress has made, or was itself offered by another. */
  async unpublishedOffer(plan: Plan, part: number): Promise<Offer | undefined> {
    const record = await partRecords.read(this.partFile(plan, part));
    if (record) return { record, version: plan.version, isPublished: false };
    const offer = await this.readOffer(plan, part);
    return offer?.isPublished ? undefined : offer;
  }

  readOffer(plan: Plan, part: number): Promise<Offer | undefined> {
    return offers.read(this.offerFile(plan, `${part}.json`));
  }

  writeOffer(plan: Plan, part: number, offer: Offer): Promise<void> {
    return offers.write(this.offerFile(plan, `${part}.json`), offer);
  }

  /** Makes an offered part this version's own. It declines one whose file is missing or damaged. */
  async keep(plan: Plan, part: number, offer: Offer): Promise<boolean> {
    const { record } = offer;
    const location = this.locationOf(offer);
    const { sha256, bytes } = record;
    const place = { folder: plan.staging, index: part, count: plan.partBytes.length, sha256, bytes };
    const take = async (from: string) =>
      (await isIntact(this.storage, from, record))
        ? namePart(this.storage, from, place, offer.isPublished ? 'copy' : 'move')
        : undefined;
    // A part may be given to two nodes, of which only one can move its file.
    const file = location ? await unlessMissing(take(location)) : {};
    if (!file) {
      await this.decline(plan, part, offer);
      return false;
    }
    await partRecords.write(this.partFile(plan, part), { ...record, ...file, isKept: true });
    await localDisk.remove(this.offerFile(plan, `${part}.json`));
    return true;
  }

  async decline(plan: Plan, part: number, offer: Offer): Promise<void> {
    const location = this.locationOf(offer);
    await localDisk.remove(this.offerFile(plan, `${part}.json`));
    if (location && !offer.isPublished) await this.storage.remove(location);
  }

  /** Forgets any part whose record is damaged or whose file is not as recorded. The findings are of use only if none is missing. */
  async soundParts(plan: Plan): Promise<{ parts: PartSummary[]; findings: Findings }> {
    const { parts, findings } = await this.readParts(plan);
    const written = parts.flatMap((part, index) =>
      part?.name && part.bytes !== undefined ? { ...part, name: part.name, bytes: part.bytes, index } : [],
    );
    const { found } = await checkPartFiles(this.storage, plan.staging, written);
    for (const [place, file] of found.entries()) {
      const { index } = written[place];
      if (file !== written[place]) parts[index] = file && (await this.renewRevision(plan, index, file));
    }
    for (const [index, part] of parts.entries()) if (!part) await localDisk.remove(this.partFile(plan, index));
    return { parts: parts.filter((part) => part !== undefined), findings };
  }

  async discard(): Promise<void> {
    await this.discardParts();
    await localDisk.remove(this.folder.work(this.table));
  }

  /** A record grows with the table's columns, so only a few are held at a time. */
  private async readParts(plan: Plan): Promise<{ parts: (PartSummary | undefined)[]; findings: Findings }> {
    const parts: (PartSummary | undefined)[] = [];
    let findings = mergeFindings([]);
    while (parts.length < plan.partBytes.length) {
      const some = plan.partBytes.slice(parts.length, parts.length + recordsAtOnce);
      const records = await Promise.all(some.map((_, at) => partRecords.read(this.partFile(plan, parts.length + at))));
      findings = mergeFindings([findings, ...records.filter((record) => record !== undefined)]);
      parts.push(...records.map((record) => record && summaryOf(record)));
    }
    return { parts, findings };
  }

  private async renewRevision(plan: Plan, index: number, { revision }: PartFile): Promise<PartSummary | undefined> {
    const earlier = await partRecords.read(this.partFile(plan, index));
    if (earlier) await partRecords.write(this.partFile(plan, index), { ...earlier, revision });
    return earlier && summaryOf({ ...earlier, revision });
  }

  private async discardParts(): Promise<void> {
    const plan = await this.readPlan();
    if (!plan) return;
    await localDisk.remove(this.folder.work(this.table, 'plan.json'));
    await this.removeVersion(plan);
  }

  private async removeVersion(plan: Plan, spared: string[] = []): Promise<void> {
    await localDisk.remove(this.folder.work(this.table, plan.version));
    await localDisk.remove(this.offerFile(plan));
    for (const version of [plan.version, ...(plan.holders ?? [])].filter((one) => !spared.includes(one)))
      await this.storage.remove(stagingFolder(this.folder.slot(this.table), version));
  }

  private async partsLeft(plan: Plan): Promise<{ unmade: number[]; offered: number[] }> {
    const namesIn = async (folder: string) => new Set(await lookUp('namesIn', folder));
    const offered = await namesIn(this.offerFile(plan));
    const done = await namesIn(this.folder.work(this.table, plan.version));
    const pending = [...plan.partBytes.keys()].filter((part) => !done.has(`${part}.json`));
    return {
      unmade: pending.filter((part) => !offered.has(`${part}.json`)),
      offered: pending.filter((part) => offered.has(`${part}.json`)),
    };
  }

  private offerFile({ version }: Plan, ...names: string[]): string {
    return this.folder.work(this.table, `${version}.offers`, ...names);
  }

  /** It is worked out anew each time, since the output folder may have been moved or copied. */
  private locationOf({ record: { name }, version, isPublished, commits }: Offer): string | undefined {
    const slot = this.folder.slot(this.table);
    const folder = isPublished ? partsFolder(slot, { commits }) : stagingFolder(slot, version);
    return name && joinLocation(folder, name);
  }
}

function summaryOf({
  name,
  bytes,
  sha256,
  revision,
  sourceHash,
  isKept,
  node,
  started,
  finished,
}: PartRecord): PartSummary {
  return { name, bytes, sha256, revision, sourceHash, isKept, node, started, finished };
}

/** The tables that have work in progress, by `pathOf`. */
export async function tablesWithWork(folder: OutputFolder): Promise<string[]> {
  const listed = (...path: string[]) =>
    readdir(folder.state('work', ...path), { withFileTypes: true }).catch(ifAbsent([]));
  const libraries = (await listed()).filter((entry) => entry.isDirectory());
  const paths = libraries.map(async ({ name: library }) =>
    (await listed(library)).map(({ name }) => `${library}/${name}`),
  );
  return (await Promise.all(paths)).flat();
}

export function checkpointOf(
  { storage, folder }: { storage: Storage; folder: OutputFolder },
  table: TableId,
): Checkpoint {
  return new Checkpoint(storage, folder, table);
}
