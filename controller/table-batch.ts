import { Context } from '@temporalio/activity';
import pLimit, { type LimitFunction } from 'p-limit';
import { errorCodes, type Failure, toFailure } from '../lib/core/errors.ts';
import { checkFence } from '../lib/core/locks/fence.ts';
import { partSourceOf } from '../lib/model/part-source.ts';
import type { TableResult } from '../lib/model/result.ts';
import { pathOf, type Table } from '../lib/model/table.ts';
import { decideTransfer, nodesToAsk, type Transfer, transfers } from '../lib/nodes/transfer.ts';
import type { Plan } from '../lib/output/checkpoint.ts';
import { failTable } from '../lib/pipeline/finish.ts';
import { nextFollowUpStep } from '../lib/pipeline/follow-up.ts';
import { type NextStep, nextStep } from '../lib/pipeline/next-step.ts';
import type { Completion, Run } from '../lib/pipeline/run.ts';
import { nextWaitMs, retryMsOf } from '../lib/settings/retries.ts';
import type { ActiveRun } from './active-run.ts';

export interface Entry {
  /** Its place in the batch. */
  key: number;
  table: Table;
  result?: TableResult;
  retry?: Retry;
}

/** A fault that may pass. The table is left alone until `retryAt`, while the others go on. */
interface Retry {
  failure: Failure;
  /** The step that first failed, or `next` if that was working the step out. */
  stage: Stage;
  /** The time spent on tries and on the waits between them, which leaves out pauses and closed windows. */
  spentMs: number;
  retryAt: number;
}

type Stage = NextStep['next'] | 'next';
type Take = (entry: Entry, step: NextStep) => unknown;

export type StepOf<Next extends NextStep['next']> = NextStep & { next: Next };

/** The lookups of many tables travel together, but a server is asked about few at a time. */
const tablesAtOnce = { direct: 32, byServer: 8 };

/** The tables of one table workflow, each of which fails alone. */
export class TableBatch {
  readonly run: Run;
  private readonly steps = new Map<number, Promise<NextStep>>();
  private readonly planning: LimitFunction;

  constructor(
    readonly active: ActiveRun,
    readonly index: number,
    readonly entries: Entry[],
  ) {
    this.run = active.run;
    const isDirect = entries.every(({ table }) => table.route === 'direct');
    this.planning = pLimit(isDirect ? tablesAtOnce.direct : tablesAtOnce.byServer);
  }

  get isDone(): boolean {
    return this.entries.every(({ result }) => result);
  }

  /** Takes the next step of each table that has not ended, and is not waiting to be tried again. */
  each(take: Take): Promise<void> {
    return this.takeSteps(this.planning.concurrency, take);
  }

  /** For steps that mostly wait for other nodes. */
  allAtOnce(take: Take, interrupted: AbortSignal): Promise<void> {
    return this.takeSteps(Infinity, take, interrupted);
  }

  /** Gives all the tables whose next step is `next` to one piece of work, which ends them one by one. */
  async together<Next extends NextStep['next']>(
    next: Next,
    work: (due: (StepOf<Next> & Entry)[], completion: Completion) => Promise<void>,
  ): Promise<void> {
    const due: (StepOf<Next> & Entry)[] = [];
    await this.each((entry, step) => step.next === next && due.push({ ...(step as StepOf<Next>), ...entry }));
    const entries = new Map(due.map(({ table, key }) => [pathOf(table), this.entries[key]]));
    const faults: unknown[] = [];
    const complete: Completion['complete'] = async (table, last) => {
      const entry = entries.get(pathOf(table));
      if (entry) faults.push(...(await this.attempt(entry, next, async () => this.end(entry, await last()))));
    };
    try {
      if (due.length > 0) await work(due, { signal: Context.current().cancellationSignal, complete });
    } catch (error) {
      for (const { table } of due) await complete(table, () => Promise.reject(error));
    }
    for (const fault of faults) throw fault;
  }

  /** Has every table's next step worked out afresh. */
  reconsider(): void {
    this.steps.clear();
  }

  /** Without a result, the table has its next step worked out afresh. */
  async end(entry: Entry, result: TableResult | undefined): Promise<void> {
    if (result && !entry.result) await this.active.recordResult(this.index, entry.key, result);
    entry.result ??= result;
    this.advanced(entry);
    this.steps.delete(entry.key);
  }

  /** A table that has got further has the whole time for retries again. */
  advanced(entry: Entry): void {
    entry.retry = undefined;
  }

  async fail(entry: Entry, failure: Failure): Promise<void> {
    await this.end(entry, await failTable(this.run, entry.table, failure));
  }

  /** Undefined until the nodes have been asked about the files that this plan is for. */
  async transferOf(entry: Entry, plan: Plan): Promise<Transfer | undefined> {
    const { settings, registry } = this.run;
    const { runsOn } = await partSourceOf(registry, plan.route);
    const able = this.active.nodes.slice(0, runsOn === 'controller' ? 1 : undefined);
    if (nodesToAsk(settings, able).length === 0) return decideTransfer(settings, able, []);
    return transfers.read(this.transferFile(entry, plan));
  }

  setTransfer(entry: Entry, plan: Plan, transfer: Transfer): Promise<void> {
    return transfers.write(this.transferFile(entry, plan), transfer);
  }

  private async takeSteps(atOnce: number, take: Take, interrupted?: AbortSignal): Promise<void> {
    const due = this.entries.filter(({ retry }) => !retry || retry.retryAt <= Date.now());
    const faults = await pLimit(atOnce).map(due, async (entry) => {
      let step: NextStep | undefined;
      const unplanned = await this.attempt(
        entry,
        'next',
        async () => (step = await this.nextStepOf(entry)),
        interrupted,
      );
      const known = step as NextStep | undefined;
      if (!known) return unplanned;
      // Only a result that cannot be recorded fails at `end`, and that is no step forward.
      if (entry.retry?.stage !== known.next && known.next !== 'end') this.advanced(entry);
      const work = async () => (known.next === 'end' ? this.end(entry, known.result) : take(entry, known));
      return this.attempt(entry, known.next, work, interrupted);
    });
    for (const fault of faults.flat()) throw fault;
  }

  /** Does work for one table, which fails or waits for a retry if the work does. It gives any error that is not the table's. */
  private async attempt(
    entry: Entry,
    stage: Stage,
    work: () => Promise<unknown>,
    interrupted?: AbortSignal,
  ): Promise<unknown[]> {
    const { cancellationSignal } = Context.current();
    const started = Date.now();
    try {
      cancellationSignal.throwIfAborted();
      if (!entry.result) await work();
      return [];
    } catch (error) {
      this.steps.delete(entry.key);
      if (cancellationSignal.aborted || interrupted?.aborted) return [error];
      try {
        await checkFence();
        const failure = toFailure(error);
        if (!this.scheduleRetry(entry, stage, failure, Date.now() - started)) await this.fail(entry, failure);
        return [];
      } catch (unrecorded) {
        return [unrecorded];
      }
    }
  }

  /** False if the fault will not pass, or has had its time. */
  private scheduleRetry(entry: Entry, stage: Stage, failure: Failure, triedMs: number): boolean {
    const { retry } = entry;
    const spentMs = retry ? retry.spentMs + triedMs : 0;
    const waitMs = errorCodes[failure.code].retry && nextWaitMs(spentMs, retryMsOf(this.run.settings));
    if (!waitMs) return false;
    entry.retry = {
      failure,
      stage: retry?.stage ?? stage,
      spentMs: spentMs + waitMs,
      retryAt: Date.now() + waitMs,
    };
    return true;
  }

  private async nextStepOf({ key, table }: Entry): Promise<NextStep> {
    const { run, steps } = this;
    if (run.followUp) return nextFollowUpStep(run.followUp, table);
    const step = steps.get(key) ?? this.planning(nextStep, run, table, Context.current().cancellationSignal);
    steps.set(key, step);
    return step;
  }

  private transferFile({ key }: Entry, { version }: Plan): string {
    // Each controller holds the nodes against its own files.
    const { term } = this.active.ref;
    return this.active.file(term ? `transfers-${term}` : 'transfers', `${this.index}-${key}-${version}.json`);
  }
}
