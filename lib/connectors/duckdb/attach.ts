import { FerryError, messageOf, toFailure } from '../../core/errors.ts';
import { Engine, errorKind, machineFailure, type Session } from '../../sql/engine.ts';
import { sqlName, sqlText } from '../../sql/quote.ts';
import { Catalog, catalogName } from './catalog.ts';

export interface OpenDatabase {
  engine: Engine;
  catalog: Catalog;
}

/** It is asked once the file is locked, and spares its listing. */
export type KnownCatalog = () => Promise<Catalog | undefined>;

export type Access = 'read' | 'write' | { newWithBlockBytes: number };

/** The storage version of a new file is the oldest DuckDB that can open it. */
function attachOptions(access: Access): string {
  if (typeof access === 'string') return access === 'read' ? 'READ_ONLY' : 'READ_WRITE';
  return `STORAGE_VERSION 'v1.4.0', BLOCK_SIZE ${access.newWithBlockBytes}`;
}

/** Attaching takes DuckDB's lock on the file: one that readers share, or a writer's own. */
export async function attachFile(path: string, access: Access, scratch: string, threads = 1): Promise<Engine> {
  const engine = await Engine.start(scratch, threads);
  const attach = `ATTACH ${sqlText(path)} AS ${sqlName(catalogName)} (TYPE duckdb, ${attachOptions(access)})`;
  try {
    await engine.withSession((session) => session.run(attach));
    return engine;
  } catch (error) {
    engine.close();
    throw error;
  }
}

export async function openDatabase(
  path: string,
  access: Access,
  scratch: string,
  threads = 1,
  known?: KnownCatalog,
): Promise<OpenDatabase> {
  const engine = await attachFile(path, access, scratch, threads);
  try {
    return { engine, catalog: (await known?.()) ?? (await engine.withSession((session) => Catalog.read(session))) };
  } catch (error) {
    engine.close();
    throw error;
  }
}

/** Folds the log into the file, without blocking as closing would. */
export async function closeDatabase({ engine }: OpenDatabase): Promise<void> {
  await engine.withSession((session) => session.run(`DETACH ${sqlName(catalogName)}`)).finally(() => engine.close());
}

/** Opens the file for one reading. */
export async function readFrom<T>(path: string, scratch: string, read: (session: Session) => Promise<T>): Promise<T> {
  const engine = await attachFile(path, 'read', scratch);
  return engine.withSession(read).finally(() => engine.close());
}

export function logOf(path: string): string {
  return `${path}.wal`;
}

export function isLocked(error: unknown): boolean {
  return messageOf(error).includes('Could not set lock on file');
}

export function busy(path: string, holder = 'another program'): FerryError {
  const remedy =
    'Close it there, or open it read-only. Then run the same command again, which does not have to read the source again.';
  return new FerryError('target-busy', `${path} is open for writing in ${holder}.`, remedy);
}

export function cannotOpen(path: string, error: unknown): FerryError {
  if (error instanceof FerryError) return error;
  if (error instanceof Error && 'syscall' in error) {
    const failure = toFailure(error);
    return FerryError.from({ ...failure, message: `Cannot change ${path}: ${failure.message}` });
  }
  if (isLocked(error)) return busy(path, /lock is held in (.+? \(PID \d+\))/.exec(messageOf(error))?.[1]);
  const remedy = 'Move the file away, then run the same command again to have a new one made from the Parquet.';
  return (
    machineFailure(error, `open ${path}`) ??
    new FerryError(
      'target-refused',
      `${path} is not a database that this version of DuckDB can open (${errorKind(error)}).`,
      remedy,
    )
  );
}
