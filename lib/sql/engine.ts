import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import type { DuckDBConnection, DuckDBInstance, DuckDBValue } from '@duckdb/node-api';
import { FerryError, messageOf } from '../core/errors.ts';
import { folderMode } from '../storage/local.ts';
import { memoryToRead } from './memory.ts';

/** An in-memory DuckDB that fetches nothing, and spills into `scratch` once it has used its share of memory. */
export class Engine {
  private memoryLimit: number;

  private constructor(
    private readonly instance: DuckDBInstance,
    private readonly threads: number,
  ) {
    this.memoryLimit = memoryToRead(threads);
  }

  /** Unless it `ordersJoins`, it plans much sooner over a wide file: ordering searches all columns for each that is read. */
  static async start(scratch: string, threads: number, { ordersJoins = true } = {}): Promise<Engine> {
    const { DuckDBInstance } = await import('@duckdb/node-api');
    keepNewFilesFromOthers();
    await mkdir(scratch, { recursive: true, mode: folderMode });
    const instance = await DuckDBInstance.create(':memory:', {
      threads: String(threads),
      memory_limit: `${memoryToRead(threads)} bytes`,
      temp_directory: join(scratch, `duckdb-${randomUUID()}`),
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      // Each part is read once, and a check must see the disk and not a copy.
      enable_external_file_cache: 'false',
      // Nor may it answer from a footer's statistics, which are also slow to look up in a wide part.
      disabled_optimizers: `statistics_propagation${ordersJoins ? '' : ',join_order'}`,
      // It would compress and write a freshly loaded table all over again, to even out its row groups.
      max_vacuum_tasks: '0',
      // These would read a whole part ahead into memory, though it has just been written and is still in the system's cache.
      async_threads: '0',
    });
    const engine = new Engine(instance, threads);
    // Otherwise an instant would be printed by the machine's clock, and a footer's bounds in UTC.
    await engine.withSession((session) => session.run("SET GLOBAL TimeZone = 'UTC'"));
    return engine;
  }

  /** Runs `use` on a connection of its own. Closing it rolls back whatever was not committed. */
  async withSession<T>(use: (session: Session) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const connection = await this.instance.connect();
    // A timer rather than one listener, because an interrupt is lost on a statement that is yet to start.
    const watch = signal && setInterval(() => signal.aborted && connection.interrupt(), 50);
    try {
      return await use(new Session(connection, signal));
    } catch (error) {
      signal?.throwIfAborted();
      throw error;
    } finally {
      clearInterval(watch);
      connection.closeSync();
    }
  }

  /** Raises the memory limit, if a table this wide needs that. */
  async makeRoomFor(columns: number, memoryTo = memoryToRead): Promise<void> {
    const needed = memoryTo(this.threads, columns);
    if (needed <= this.memoryLimit) return;
    this.memoryLimit = needed;
    await this.withSession((session) => session.run(`SET memory_limit = '${this.memoryLimit} bytes'`));
  }

  close(): void {
    this.instance.closeSync();
  }
}

export interface DescribedColumn {
  name: string;
  sqlType: string;
}

export class Session {
  constructor(
    private readonly connection: DuckDBConnection,
    private readonly signal: AbortSignal | undefined,
  ) {}

  async run(sql: string): Promise<void> {
    this.signal?.throwIfAborted();
    await this.connection.run(sql);
  }

  async rows(sql: string): Promise<DuckDBValue[][]> {
    this.signal?.throwIfAborted();
    const result = await this.connection.run(sql);
    // The whole result is in memory, so its chunks need no journey through another thread.
    return Array.from({ length: result.chunkCount }, (_, chunk) => result.getChunk(chunk).getRows()).flat();
  }

  /** For many rows, which DuckDB would take long to parse as SQL. Each text is cast to its column's type. */
  async append([catalog, schema, table]: string[], rows: (string | undefined)[][]): Promise<void> {
    const appender = await this.connection.createAppender(table, schema, catalog);
    try {
      for (const row of rows) {
        for (const value of row)
          if (value === undefined) appender.appendNull();
          else appender.appendVarchar(value);
        appender.endRow();
      }
    } finally {
      appender.closeSync();
    }
  }

  async describe(relation: string): Promise<DescribedColumn[]> {
    const rows = await this.rows(`DESCRIBE FROM ${relation}`);
    return rows.map(([name, sqlType]) => ({ name: String(name), sqlType: String(sqlType) }));
  }
}

/** The failure of the machine that an error from DuckDB stands for, if it is no fault of the data. */
export function machineFailure(error: unknown, doing: string): FerryError | undefined {
  const message = messageOf(error);
  const failure = (code: FerryError['code'], cause: string, remedy: string) =>
    new FerryError(code, `DuckDB could not ${doing}: ${cause}.`, remedy);
  if (/No space left on device|Disk quota exceeded|File too large|max_temp_directory_size/.test(message)) {
    return failure('disk-full', 'the disk is full', 'Free some space, then run the same command again.');
  }
  if (/Permission denied|Read-only file system/.test(message)) {
    return failure('access-denied', 'access was denied', 'Give the account that runs sasferry access to the path.');
  }
  if (/Input\/output error|Stale file handle|Too many open files/.test(message)) {
    return failure('storage-failed', 'the disk failed', 'Check the disk or the mount, then run the command again.');
  }
  if (/^Out of Memory Error|failed to (pin|allocate)/.test(message)) {
    return failure('limit-exceeded', 'it ran out of memory', 'Move fewer columns at a time, with --keep.');
  }
  return undefined;
}

/** Only the kind of an error, such as `IO Error`, because the rest of DuckDB's message may quote a row's value. */
export function errorKind(error: unknown): string {
  return /\b[A-Z][A-Za-z]*( [A-Z][a-z]+)* Error(?=:)/.exec(messageOf(error))?.[0] ?? 'an unknown error';
}

/** DuckDB makes and remakes its log and spill files as it goes, and only the umask decides their mode. */
function keepNewFilesFromOthers(): void {
  if (isMainThread) process.umask(process.umask(0o077) | 0o007);
}
