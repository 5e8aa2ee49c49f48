import { parentPort } from 'node:worker_threads';
import { answer, type Question } from '../lib/storage/lookups.ts';

// Many lookups find nothing, and an error's stack would cost more than the lookup.
Error.stackTraceLimit = 0;

parentPort?.on('message', (questions: Question[]) => parentPort?.postMessage(answer(questions)));
