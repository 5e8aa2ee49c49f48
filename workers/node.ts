import { randomUUID } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import type { Client } from '@temporalio/client';
import pTimeout from 'p-timeout';
import type { Logger } from 'pino';
import { ActiveRuns } from '../controller/active-runs.ts';
import { repeat } from '../lib/core/repeat.ts';
import { logResult } from '../lib/model/result.ts';
import { PartMaker } from '../lib/pipeline/make-part.ts';
import { registry } from '../lib/registry.ts';
import { Dispatcher } from './dispatcher.ts';
import { createMetrics, type Metrics } from './metrics.ts';
import { type Caps, type Lease, NodeRegistry, renewalMs } from './node-registry.ts';
import { linkToTemporal, type Polling, pollNodeQueues, pollWorkflows, type TemporalLink } from './polling.ts';
import { openReadQueue, type ReadQueue } from './read-queue.ts';
import { startReader } from './reader.ts';
import type { RedisLink } from './redis.ts';
import { Standby } from './standby.ts';
import type { TemporalConfig } from './temporal-config.ts';
import { ThreadPool } from './thread-pool.ts';

export interface NodeOptions extends Omit<Lease, 'holder'> {
  name: string;
  temporal: TemporalConfig;
  client: Client;
  redis: RedisLink;
  log: Logger;
}

/** One worker process: it runs workflows and reads parts and, while it leads its node, does the node's activities. */
export class NodeWorker {
  readonly metrics: Metrics;
  /** Rejects if Temporal's worker gives up, as it does when its login is refused for good. */
  readonly broken: Promise<never>;
  private readonly lease: Lease;
  private readonly nodeRegistry: NodeRegistry;
  private readonly queue: ReadQueue;
  private readonly pool: ThreadPool;
  private readonly maker: PartMaker;
  private readonly dispatcher: Dispatcher;
  private readonly reader: ReturnType<typeof startReader>;
  private readonly pulse = repeat(1000, () => this.beat());
  private readonly renewal = repeat(renewalMs, () => this.renew());
  private workflows: Polling | undefined;
  private leading: Promise<{ stop(drained: Promise<unknown>): Promise<void> }> | undefined;
  private throttle: Caps | undefined;
  private isStopping = false;
  private breakDown: (error: unknown) => void = () => {};

  private constructor(
    private readonly options: NodeOptions,
    private readonly link: TemporalLink,
  ) {
    const { name, threads = availableParallelism(), isPassing, maxReads, maxMbps, redis, log } = options;
    this.broken = new Promise((_, reject) => (this.breakDown = reject));
    this.broken.catch(() => {});
    this.lease = { holder: randomUUID(), threads, isPassing, maxReads, maxMbps };
    this.metrics = createMetrics(name);
    this.nodeRegistry = new NodeRegistry(redis);
    this.queue = openReadQueue(redis, name);
    this.pool = new ThreadPool({ threads });
    this.maker = new PartMaker(name, this.pool, registry);
    this.dispatcher = new Dispatcher(redis);
    this.reader = startReader({ node: name, redis, maker: this.maker, metrics: this.metrics, log });
  }

  static async start(options: NodeOptions): Promise<NodeWorker> {
    // On a machine with memory to spare, V8 would let garbage grow to three times what is in use.
    setFlagsFromString('--heap-growing-percent=40');
    const link = await linkToTemporal(options.temporal, `${options.name}:${process.pid}`, options.log);
    const worker = new NodeWorker(options, link);
    worker.workflows = await pollWorkflows(link);
    worker.workflows.ended.catch(worker.breakDown);
    await worker.beat();
    await worker.leading;
    return worker;
  }

  /** What keeps this worker from working, if anything. */
  async diagnose(): Promise<string[]> {
    const { name, client } = this.options;
    let isRegistered = false;
    const answers = (question: Promise<unknown>) =>
      pTimeout(question, { milliseconds: 3000 }).then(
        () => true,
        () => false,
      );
    const [hasRedis, hasTemporal] = await Promise.all([
      answers(this.nodeRegistry.isRegistered(name, this.lease.holder).then((is) => (isRegistered = is))),
      answers(client.workflowService.getSystemInfo({})),
    ]);
    const faults = [
      this.isStopping && 'It is draining.',
      !hasRedis && 'Redis does not answer.',
      hasRedis && !isRegistered && !this.isStopping && 'It is not registered in Redis, which may be read-only.',
      !hasTemporal && 'Temporal does not answer.',
    ];
    return faults.filter((fault) => fault !== false);
  }

  /** Takes no more work, and finishes the parts and loads in hand. */
  async stop(): Promise<void> {
    const { name, redis } = this.options;
    this.isStopping = true;
    this.workflows?.stop();
    const hasRedis = redis.isReady;
    if (hasRedis) await briefly(this.nodeRegistry.release(name, this.lease));
    const drained = this.reader.close(!hasRedis);
    await Promise.allSettled([drained, this.workflows?.ended, this.leading?.then((leader) => leader.stop(drained))]);
    this.pulse.stop();
    this.renewal.stop();
    if (redis.isReady) await briefly(this.nodeRegistry.resign(name, this.lease.holder));
    const closing = [
      this.dispatcher.close(),
      this.queue.close(),
      this.pool.close(),
      this.maker.close(),
      this.link.connection.close(),
    ];
    await briefly(Promise.allSettled(closing));
  }

  /** Says again all that Redis should know of this node, so that it is back within a second of being lost. */
  private async beat(): Promise<void> {
    const { nodeRegistry, lease } = this;
    const { name } = this.options;
    const throttle = await nodeRegistry.throttle(name);
    if (throttle) this.throttle = throttle;
    else if (this.throttle) await nodeRegistry.setThrottle(name, this.throttle);
    await this.renew();
    await this.queue.setGlobalConcurrency((await nodeRegistry.state(name)).maxReads);

    if (this.isStopping && !this.leading) return;
    const isLeader = await nodeRegistry.lead(name, lease.holder);
    if (this.isStopping) return;
    if (isLeader && !this.leading) {
      this.leading = this.lead();
      this.leading.catch(this.breakDown);
    } else if (!isLeader && this.leading) {
      const former = this.leading;
      this.leading = undefined;
      former.then((leader) => leader.stop(Promise.resolve())).catch(this.breakDown);
    }
  }

  private async renew(): Promise<void> {
    if (!this.isStopping) await this.nodeRegistry.renew(this.options.name, this.lease);
  }

  private async lead() {
    const { name, client, log, isPassing } = this.options;
    const runs = new ActiveRuns(client, registry, this.pool, (result) => {
      this.metrics.tables.inc({ status: result.status });
      logResult(log, result);
    });
    const drain = new AbortController();
    const polling = await pollNodeQueues(this.link, {
      name,
      client,
      runs,
      registry,
      reads: this.dispatcher,
      log,
      drained: drain.signal,
    });
    polling.ended.catch(this.breakDown);
    const standby = isPassing ? undefined : new Standby(name, client, this.nodeRegistry, log);
    return {
      async stop(drained: Promise<unknown>) {
        standby?.stop();
        polling.stop();
        await drained.finally(() => drain.abort());
        await polling.ended.finally(() => runs.closeAll());
      },
    };
  }
}

/** A worker that stops does not wait long for a server. */
async function briefly(farewell: Promise<unknown>): Promise<void> {
  await pTimeout(farewell, { milliseconds: 5000 }).catch(() => {});
}
