import { FerryError, rethrowTyped } from '../core/errors.ts';
import { behindFence } from '../core/locks/fence.ts';
import { type FencedLock, isLocked, type Tenure, tryFencedLock } from '../core/locks/folder-lock.ts';
import { statePath } from './folder.ts';

/** Keeps other processes, on any machine, from writing to an output folder. Work that loses the lock can change nothing more. */
export async function withOutputLock<T>(home: string, work: () => Promise<T>): Promise<T> {
  const lock = await tryLockOutput(home);
  if (!lock) throw outputBusy(home);
  return behindFence(lock.fence, work).finally(lock.unlock);
}

/** It is undefined while another process has the lock. A controller gives its tenure. */
export function tryLockOutput(home: string, tenure?: Tenure): Promise<FencedLock | undefined> {
  return tryFencedLock(statePath(home, 'lock'), tenure).catch(rethrowTyped);
}

export function isOutputLocked(home: string): Promise<boolean> {
  return isLocked(statePath(home, 'lock'));
}

export function outputBusy(home: string): FerryError {
  const remedy = 'Wait for it to end, or stop it with `sasferry cancel`; `sasferry status` shows how far it is.';
  return new FerryError('output-busy', `Another run is writing to ${home}.`, remedy);
}
