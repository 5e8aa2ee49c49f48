import { setTimeout as delay } from 'node:timers/promises';
import type { RedisLink } from './redis.ts';

export interface Caps {
  /** Parts being read at once. */
  maxReads?: number;
  /** Millions of bytes a second. */
  maxMbps?: number;
}

/** A worker's or a run's hold on a node. It lapses unless renewed, so a dead holder is soon forgotten. */
export interface Lease extends Caps {
  holder: string;
  /** Only a worker has threads. */
  threads?: number;
  /** A worker inside a command, which ends when that command does. */
  isPassing?: boolean;
}

export interface NodeState extends Caps {
  isUp: boolean;
  maxReads: number;
}

export const leaseMs = 8000;
/** A worker renews its lease this often, since a command counts only on one that is no older. */
export const renewalMs = 200;

// Every time comes from Redis's own clock, since the nodes' clocks may differ.
const now = `local time = redis.call('TIME') local now = time[1] * 1000 + time[2] / 1000`;
const renewScript = `${now}
  redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
  redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])`;
const liveScript = `${now} return {math.floor(now), redis.call('ZRANGEBYSCORE', KEYS[1], now, '+inf', 'WITHSCORES')}`;
const leadScript = `local leader = redis.call('GET', KEYS[1])
  if leader and leader ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return 1`;
const resignScript = `if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end`;
const reserveScript = `${now}
  local free = math.max(now, tonumber(redis.call('GET', KEYS[1]) or 0)) + ARGV[1]
  redis.call('SET', KEYS[1], string.format('%.3f', free), 'PX', math.ceil(free - now) + 1000)
  return math.floor(free - ARGV[1] - now)`;

/** Which nodes are up and what holds each back. Workers and runs keep renewing it, so losing Redis loses nothing. */
export class NodeRegistry {
  private readonly redis: RedisLink['client'];

  constructor(private readonly link: RedisLink) {
    this.redis = link.client;
  }

  async renew(node: string, lease: Lease): Promise<void> {
    await this.redis.eval(renewScript, 1, this.key(node, 'leases'), JSON.stringify(lease), leaseMs);
    await this.redis.sadd(this.link.key('nodes'), node);
  }

  /** Redis knows a lease by its JSON, so this must be given the one that was renewed. */
  async release(node: string, lease: Lease): Promise<void> {
    await this.redis.zrem(this.key(node, 'leases'), JSON.stringify(lease));
  }

  nodesUp(): Promise<string[]> {
    return this.nodesWhere(async (node) => (await this.state(node)).isUp);
  }

  lastingNodes(): Promise<string[]> {
    return this.nodesWhere((node) => this.isLasting(node));
  }

  /** Whether a new run can count on the node. A killed worker's lease stands until it lapses, so this awaits a fresh one. */
  async isLasting(node: string): Promise<boolean> {
    for (; ; await delay(20)) {
      const workers = (await this.leases(node)).filter((lease) => lease.threads && !lease.isPassing);
      if (workers.length === 0) return false;
      if (workers.some(({ ageMs }) => ageMs <= renewalMs)) return true;
    }
  }

  async isRegistered(node: string, holder: string): Promise<boolean> {
    return (await this.leases(node)).some((lease) => lease.holder === holder);
  }

  /** The operator's throttle wins; otherwise the lowest cap that any worker or run asks for holds for all. */
  async state(node: string): Promise<NodeState> {
    const [leases, throttle] = await Promise.all([this.leases(node), this.throttle(node)]);
    const lowest = (cap: keyof Caps) => {
      const asked = leases.flatMap((lease) => lease[cap] ?? []);
      return throttle?.[cap] ?? (asked.length > 0 ? Math.min(...asked) : undefined);
    };
    const threads = leases.reduce((sum, lease) => sum + (lease.threads ?? 0), 0);
    return {
      isUp: threads > 0,
      maxReads: lowest('maxReads') ?? Math.max(4, threads),
      maxMbps: lowest('maxMbps'),
    };
  }

  async throttle(node: string): Promise<Caps | undefined> {
    const stored = await this.redis.get(this.key(node, 'throttle'));
    return stored ? JSON.parse(stored) : undefined;
  }

  async setThrottle(node: string, caps: Caps): Promise<void> {
    await this.redis.set(this.key(node, 'throttle'), JSON.stringify(caps));
  }

  /** Tells whichever worker has the job to drop it. */
  async askToStop(node: string, job: string): Promise<void> {
    await this.redis.set(this.key(node, `stop:${job}`), 1, 'PX', leaseMs);
  }

  /** It says so once, so that the part can be read when it is queued again. */
  async isAskedToStop(node: string, job: string): Promise<boolean> {
    return (await this.redis.del(this.key(node, `stop:${job}`))) === 1;
  }

  /**
   * Books the node's next free stretch of time for reading these bytes, and gives the milliseconds until it starts. Each
   * cap has its own bookings, so that those under a low one do not hold back a raised one.
   */
  async reserve(node: string, bytes: number, maxMbps: number): Promise<number> {
    return Number(
      await this.redis.eval(reserveScript, 1, this.key(node, `bucket:${maxMbps}`), bytes / (maxMbps * 1000)),
    );
  }

  /** Of several workers on one node, one at a time leads: it alone may own an output folder and its database. */
  async lead(node: string, holder: string): Promise<boolean> {
    return (await this.redis.eval(leadScript, 1, this.key(node, 'leader'), holder, leaseMs)) === 1;
  }

  async hasLeader(node: string): Promise<boolean> {
    return (await this.redis.exists(this.key(node, 'leader'))) === 1;
  }

  async resign(node: string, holder: string): Promise<void> {
    await this.redis.eval(resignScript, 1, this.key(node, 'leader'), holder);
  }

  private async nodesWhere(holds: (node: string) => Promise<boolean>): Promise<string[]> {
    const nodes = (await this.redis.smembers(this.link.key('nodes'))).sort();
    const answers = await Promise.all(nodes.map(holds));
    return nodes.filter((_, index) => answers[index]);
  }

  private async leases(node: string): Promise<(Lease & { ageMs: number })[]> {
    const [time, live] = (await this.redis.eval(liveScript, 1, this.key(node, 'leases'))) as [number, string[]];
    return live.flatMap((lease, index) =>
      index % 2 ? [] : { ...JSON.parse(lease), ageMs: time + leaseMs - Number(live[index + 1]) },
    );
  }

  private key(node: string, name: string): string {
    return this.link.key('node', node, name);
  }
}
