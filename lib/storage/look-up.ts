import { createRequire } from 'node:module';
import { setImmediate, setTimeout } from 'node:timers';
import { Worker } from 'node:worker_threads';
import { type Answers, type Lookups, type Question, weightOf } from './lookups.ts';

// Node hands each call on a file to a thread by itself, which costs the main thread several times what the call takes.
// So the lookups that are asked for together go to a thread of ours together.

interface Asked {
  question: Question;
  resolve: (value: unknown) => void;
  reject: (error: unknown) => void;
}

interface Thread {
  worker: Worker;
  lot?: Asked[];
}

const script = createRequire(import.meta.url).resolve('#lookup-thread');
/** Lots are small while lookups are slow, so that threads share the waits for a file server. */
const filesInLot = { quick: 32, slow: 4 };
const mostThreads = 8;
/** Another thread starts where lookups are slow, or a lot has kept others waiting this long. */
const patienceMs = 200;

const threads = new Set<Thread>();
const waiting: Asked[] = [];
let areLookupsSlow = false;
let isWatching = false;

/** Fails as the call in `node:fs` would. */
export function lookUp<Name extends keyof Lookups>(
  ...question: [Name, ...Parameters<Lookups[Name]>]
): Promise<ReturnType<Lookups[Name]>> {
  return new Promise((resolve, reject) => {
    if (waiting.push({ question, resolve: resolve as Asked['resolve'], reject }) === 1) setImmediate(dispatch);
  });
}

/** A thread takes a moment to start, which can pass while a command loads its code. */
export function prepareLookups(): void {
  if (threads.size === 0) startThread();
}

function dispatch(): void {
  prepareLookups();
  for (const thread of threads) {
    if (thread.lot || waiting.length === 0) continue;
    thread.lot = takeLot();
    thread.worker.ref();
    thread.worker.postMessage(thread.lot.map(({ question }) => question));
  }
  if (waiting.length > 0 && threads.size < mostThreads && !isWatching) watchForDelay();
}

function takeLot(): Asked[] {
  let room = areLookupsSlow ? filesInLot.slow : filesInLot.quick;
  const last = waiting.findIndex(({ question }) => (room -= weightOf(question)) <= 0);
  return waiting.splice(0, last < 0 ? waiting.length : last + 1);
}

function watchForDelay(): void {
  const [first] = waiting;
  const decide = () => {
    isWatching = false;
    if (waiting[0] === first || (waiting.length > 0 && areLookupsSlow)) startThread();
    dispatch();
  };
  isWatching = true;
  // If it was the main thread that was busy, the answers that have come meanwhile are taken first.
  setTimeout(() => setImmediate(decide), patienceMs).unref();
}

function startThread(): void {
  const worker = new Worker(script, { resourceLimits: { maxYoungGenerationSizeMb: 2 } });
  const thread: Thread = { worker };
  worker.on('message', (answers: Answers) => receive(thread, answers));
  worker.on('error', (error) => {
    threads.delete(thread);
    for (const { reject } of thread.lot ?? []) reject(error);
    if (waiting.length > 0) dispatch();
  });
  worker.unref();
  threads.add(thread);
}

function receive(thread: Thread, { values, errors, areSlow }: Answers): void {
  const { lot = [] } = thread;
  areLookupsSlow = areSlow;
  thread.lot = undefined;
  dispatch();
  if (!thread.lot) thread.worker.unref();
  lot.forEach(({ resolve, reject }, at) => {
    const error = errors[at];
    if (error) reject(Object.assign(new Error(error.message), error));
    else resolve(values[at]);
  });
}
