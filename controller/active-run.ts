import { readdir } from 'node:fs/promises';
import pLimit from 'p-limit';
import * as z from 'zod';
import type { RunRef } from '../activities/contract.ts';
import { lookAtEach } from '../lib/core/collections.ts';
import { type Failure, ifAbsent, toFailure } from '../lib/core/errors.ts';
import { repeat } from '../lib/core/repeat.ts';
import { type Subject, subjectOf, type TableResult } from '../lib/model/result.ts';
import { pathOf, type Table } from '../lib/model/table.ts';
import type { Mismatch } from '../lib/nodes/probe.ts';
import { runFile } from '../lib/output/folder.ts';
import { RecordKind, stored } from '../lib/output/records.ts';
import * as is from '../lib/output/schemas.ts';
import type { Run } from '../lib/pipeline/run.ts';
import { ProgressCounter, progressRecords } from '../lib/report/progress.ts';
import type { Selection } from '../lib/scan/select-tables.ts';
import { Window } from '../lib/settings/window.ts';
import type { RunCaps } from './node-context.ts';
import { TableBatch } from './table-batch.ts';

/** The selection without its tables' details, which lie in one file for each batch. */
export interface Overview extends Omit<Selection, 'tables'> {
  groups: Subject[][];
  /** The tables that had nothing left to do, and so are in no group. */
  ended?: TableResult[];
}

const overviews = new RecordKind(
  stored<Overview>({
    groups: z.array(z.array(is.subject)),
    decided: z.array(is.tableResult),
    ended: z.array(is.tableResult).optional(),
    others: is.otherMembers,
    notices: is.notices,
  }),
);
const batches = new RecordKind(z.array(is.table));
const results = new RecordKind(is.tableResult);
const mismatches = new RecordKind(
  stored<Mismatch>({
    ...is.all(is.text, 'node', 'path'),
    differs: z.enum(['absent', 'unreadable', 'unwritable', 'size', 'content', 'time', 'silent']),
  }),
);

type RunPlace = Pick<RunRef, 'home' | 'id'>;

/** How a node's files differed from the controller's in this run, if they did. */
export function readMismatch({ home, id }: RunPlace, node: string): Promise<Mismatch | undefined> {
  return mismatches.read(runFile(home, id, 'mismatches', `${node}.json`));
}

/** The tables of some of a run's batches, spread over all of them, as its controller listed them. */
export async function readListedTables({ home, id }: RunPlace, most: number): Promise<Table[]> {
  const files = (await readdir(runFile(home, id, 'groups')).catch(ifAbsent([]))).filter((file) =>
    file.endsWith('.json'),
  );
  const some = files.filter((_, at) => at % Math.ceil(files.length / most) === 0);
  const found = await pLimit(8).map(some, (file) => batches.read(runFile(home, id, 'groups', file)));
  return found.flatMap((tables = []) => tables.slice(0, Math.ceil(most / some.length)));
}

/** One run on its controller. All that it keeps in memory can be read again from the run's folder. */
export class ActiveRun {
  progress = new ProgressCounter([]);
  overview: Overview | undefined;
  readonly window: Window | undefined;
  readonly caps: RunCaps;
  /** Nodes that were down when they were last asked about paths. */
  readonly absent = new Set<string>();
  /** Why the results of some tables could not be written, as on a full disk. */
  readonly unrecorded = new Map<string, Failure>();
  private readonly batches = new Map<number, Promise<TableBatch>>();
  private publisher: { stop(): void } | undefined;

  constructor(
    readonly ref: RunRef,
    readonly run: Run,
    readonly nodes: string[],
    private readonly onResult: (result: TableResult) => void,
  ) {
    const { maxReads, maxMbps } = run.settings;
    this.window = Window.of(run.settings);
    let span: { maxMbps?: number } | undefined;
    const caps = () => {
      // Reading takes a moment to stop once the window has closed, and until then the last span's cap holds.
      span = this.window?.at(Date.now()) ?? span;
      const asked = [maxMbps, span?.maxMbps].filter((cap) => cap !== undefined);
      return { maxReads, maxMbps: asked.length > 0 ? Math.min(...asked) : undefined };
    };
    this.caps = { id: ref.id, caps };
  }

  isOutsideWindow(): boolean {
    return this.window !== undefined && !this.window.at(Date.now());
  }

  noteMismatch(mismatch: Mismatch): Promise<void> {
    return mismatches.write(this.file('mismatches', `${mismatch.node}.json`), mismatch);
  }

  /** Takes up whatever an earlier controller had done of the run. */
  async start(): Promise<this> {
    const overview = await overviews.read(this.file('overview.json'));
    if (overview) this.follow(overview);
    for (const result of await this.results()) this.progress.ended(result);
    this.publisher = repeat(500, async () => {
      if (this.overview) await progressRecords.write(this.file('progress.json'), this.progress.snapshot());
    });
    return this;
  }

  file(...names: string[]): string {
    return runFile(this.ref.home, this.ref.id, ...names);
  }

  async setSelection(
    { decided, others, notices, records }: Selection,
    ended: TableResult[],
    groups: Table[][],
  ): Promise<void> {
    await pLimit(8).map(groups, (tables, index) => batches.write(this.file('groups', `${index}.json`), tables));
    const overview = { decided, ended, others, notices, groups: groups.map((tables) => tables.map(subjectOf)) };
    await overviews.write(this.file('overview.json'), overview);
    this.follow({ ...overview, records });
    for (const result of ended) this.onResult(result);
  }

  batch(index: number): Promise<TableBatch> {
    const batch = this.batches.get(index) ?? this.readBatch(index);
    this.batches.set(index, batch);
    batch.catch(() => this.forgetBatch(index));
    return batch;
  }

  forgetBatch(index: number): void {
    this.batches.delete(index);
  }

  async recordResult(batch: number, place: number, result: TableResult): Promise<void> {
    await results.write(this.file('results', `${batch}-${place}.json`), result).catch((error: unknown) => {
      this.unrecorded.set(pathOf(result), toFailure(error));
      throw error;
    });
    this.progress.ended(result);
    this.onResult(result);
  }

  async results(): Promise<TableResult[]> {
    const files = (await readdir(this.file('results')).catch(ifAbsent([]))).filter((file) => file.endsWith('.json'));
    const found = await lookAtEach(files, (file) => results.read(this.file('results', file)));
    return found.filter((result) => result !== undefined);
  }

  async close(): Promise<void> {
    this.publisher?.stop();
    await this.run.target?.close();
  }

  private follow(overview: Overview): void {
    this.overview = overview;
    const { groups, ended = [] } = overview;
    const sizes = ended.map(({ library, name, sourceBytes: bytes }) => ({ library, name, bytes }));
    this.progress = new ProgressCounter([...groups.flat(), ...sizes]);
    for (const result of ended) this.progress.ended(result);
  }

  private async readBatch(index: number): Promise<TableBatch> {
    const tables = await batches.require(this.file('groups', `${index}.json`));
    const entries = await lookAtEach(tables, async (table, key) => ({
      key,
      table,
      result: await results.read(this.file('results', `${index}-${key}.json`)),
    }));
    return new TableBatch(this, index, entries);
  }
}
