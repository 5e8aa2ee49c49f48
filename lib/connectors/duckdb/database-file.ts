import { mkdir, open } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { checkFence } from '../../core/locks/fence.ts';
import type { TableToLoad } from '../../model/target.ts';
import { usualBlockBytes } from '../../sql/blocks.ts';
import type { Session } from '../../sql/engine.ts';
import { sqlName } from '../../sql/quote.ts';
import { folderMode, localDisk, realLocation } from '../../storage/local.ts';
import {
  cannotOpen,
  closeDatabase,
  isLocked,
  type KnownCatalog,
  logOf,
  type OpenDatabase,
  openDatabase,
  readFrom,
} from './attach.ts';
import { Catalog, catalogName } from './catalog.ts';
import { compactFile } from './compact.ts';
import { type FileState, stateOf } from './file-state.ts';
import { peekAt } from './peek.ts';
import { createFile, leaveToReaders, type Replaced, rewriteFile } from './replace-file.ts';
import { readShapes, shapeKey, type Shapes } from './shapes.ts';

type Work<T> = (database: OpenDatabase) => Promise<T>;
type WithFile<T> = (file: FileState) => Promise<T>;

interface Attached extends OpenDatabase {
  access: 'read' | 'write';
  /** The file as it was just before it was opened. */
  opened: FileState;
  /** How long it stays open once it is not in use. */
  idleMilliseconds: number;
}

/** Thousands of views are slow to list, so a listing serves for as long as the file has the same revision. */
interface Listing {
  catalog: Catalog;
  revision: string;
  /** No change can hide behind that revision, as one could where times are whole seconds. So it outlasts the run. */
  isSure?: boolean;
  goodUntil?: number;
}

/** While we have the file open for writing, nobody else can open it. */
const idleMilliseconds = 3000;
/** Each opening reads and writes every view. So while changes follow each other this closely, the file stays open. */
const closelyMillisecondsPerEntry = 0.5;

/** A rewrite costs in proportion to the file, so a larger one is changed in place. */
const mostRewrittenBytes = 32 * 2 ** 20;
/** The limit while one change follows another, which keeps the cost of very many tables linear. */
const mostOftenRewrittenBytes = 2 * 2 ** 20;

const mostTakeovers = 10;

const files = new Map<string, DatabaseFile>();
const readCatalog = (session: Session) => Catalog.read(session);

/** The one way to a database file in this process: two DuckDB instances on one file silently lose each other's work. */
export class DatabaseFile {
  /** Each load has all of DuckDB's threads. A second one fills the gaps while the first waits for the disk. */
  readonly loadTurn = pLimit(2);
  /** For when the file has to be made. */
  blockBytes = usualBlockBytes;
  changesUnderWay = 0;
  private readonly fileTurn = pLimit(1);
  private readonly uses = new Set<Promise<unknown>>();
  private readonly lastChanges = new Map<string, Promise<unknown>>();
  private readonly questions = new Map<string, Promise<unknown>>();
  private database: Attached | undefined;
  private listed: Listing | undefined;
  private isToBeOpened = false;
  /** They are counted again only once someone else may have changed the file. */
  private counted: { shapes: Shapes; revision: string } | undefined;
  private lastRewrite = -Infinity;
  private lastUse = -Infinity;
  private idleTimer: NodeJS.Timeout | undefined;

  private constructor(
    private readonly path: string,
    private readonly scratch: string,
  ) {}

  static async at(file: string, scratch: string): Promise<DatabaseFile> {
    await mkdir(dirname(file), { recursive: true, mode: folderMode });
    const path = await realLocation(file);
    const shared = files.get(path) ?? new DatabaseFile(path, scratch);
    files.set(path, shared);
    return shared;
  }

  /** What the file holds, whoever has it open. */
  catalog(): Promise<Catalog> {
    return this.askTogether('catalog', async ({ size, revision, hasFineTimes }) => {
      if (size === 0) return new Catalog();
      if (this.database) return this.database.catalog;
      const { listed } = this;
      const started = performance.now();
      if (listed && (listed.revision === revision || started < (listed.goodUntil ?? 0))) return listed.catalog;
      try {
        this.listed = { revision, isSure: hasFineTimes, catalog: await readFrom(this.path, this.scratch, readCatalog) };
      } catch (error) {
        if (!isLocked(error)) throw error;
        const catalog = await peekAt(this.path, this.scratch, readCatalog);
        // A busy writer changes the file all the time, and must not have each table wait for a new look.
        this.listed = { revision, catalog, goodUntil: performance.now() * 2 - started };
      }
      return this.listed.catalog;
    });
  }

  /** The rows and columns of our copies, whoever has the file open. */
  shapes(): Promise<Shapes> {
    return this.askTogether('shapes', async ({ size, revision }) => {
      if (size === 0) return new Map();
      if (this.counted && (this.database || this.counted.revision === revision)) return this.counted.shapes;
      const shapes = this.database
        ? await this.database.engine.withSession(readShapes)
        : await readFrom(this.path, this.scratch, readShapes).catch((error: unknown) => {
            if (isLocked(error)) return peekAt(this.path, this.scratch, readShapes);
            throw error;
          });
      this.counted = { shapes, revision };
      return shapes;
    });
  }

  /** A copy has just been loaded and checked. */
  noteCopy(table: TableToLoad): void {
    this.counted?.shapes.set(shapeKey(table), {
      rows: table.rows,
      columns: table.columns.map(({ name, type }) => ({ name, type })),
    });
  }

  /** For a change that moves no rows. Where it can, it leaves the file open to readers throughout. */
  async edit<T>(work: Work<T>): Promise<T> {
    const rewritten = await this.withFile(async ({ size, hasLog }) => {
      const isOften = performance.now() < this.lastRewrite + idleMilliseconds;
      const isSmall = size <= (isOften ? mostOftenRewrittenBytes : mostRewrittenBytes);
      if (size > 0 && (this.database || hasLog || !isSmall)) return undefined;
      const known = this.takeListed();
      const withCatalog = async (database: OpenDatabase) => ({ ...database, result: await work(database) });
      const {
        result: { catalog, result },
        written,
      } = await (size > 0 ? rewriteFile(this.path, this.scratch, withCatalog, known) : this.create(withCatalog));
      this.lastRewrite = performance.now();
      this.listed = await this.listingOf(catalog, written);
      return { result };
    });
    return rewritten ? rewritten.result : this.use('write', work);
  }

  /** Opens the file itself if need be, and keeps it open until `work` ends. */
  async use<T>(access: 'read' | 'write', work: Work<T>): Promise<T> {
    const { result, database } = await this.withFile(async ({ size }) => {
      if (access === 'write' && this.database?.access === 'read') await this.detach();
      if (access === 'write' && size === 0) await this.create(async () => {});
      if (!this.database) {
        this.database = await this.attach(access);
        const now = await stateOf(this.path).catch(() => undefined);
        if (!now || this.counted?.revision !== now.revision) this.counted = undefined;
      }
      // DuckDB's own lock is held by now, so no later controller can have written since this check.
      const { database } = this;
      const started = checkFence().then(() => work(database));
      this.uses.add(started);
      return { result: started, database };
    });
    try {
      return await result;
    } finally {
      this.uses.delete(result);
      clearTimeout(this.idleTimer);
      this.lastUse = performance.now();
      if (this.uses.size === 0) this.idleTimer = setTimeout(() => void this.close(), database.idleMilliseconds).unref();
    }
  }

  /** Leaves nothing in the file, or in its log, of what was dropped from it. */
  async compact(): Promise<void> {
    const { size, hasLog } = await stateOf(this.path);
    if (size === 0) return localDisk.remove(logOf(this.path));
    if (hasLog) await this.use('write', async () => {});
    await this.withFile(async () => {
      await this.detach();
      await compactFile(this.path, this.scratch);
    });
  }

  /** Two transactions that change one schema or table conflict, so they take turns. */
  async inTurn<T>(object: string, change: () => Promise<T>): Promise<T> {
    const result = Promise.allSettled([this.lastChanges.get(object)]).then(change);
    this.lastChanges.set(object, result);
    try {
      return await result;
    } finally {
      if (this.lastChanges.get(object) === result) this.lastChanges.delete(object);
    }
  }

  /** Waits for the work that is under way. The next `use` opens the file again. */
  close(): Promise<void> {
    return this.fileTurn(async () => {
      await this.detach();
      this.isToBeOpened = true;
      if (!this.listed?.isSure) this.listed = this.counted = undefined;
    });
  }

  /** The same, for when our catalog may not be the file's. */
  startAfresh(): Promise<void> {
    return this.fileTurn(async () => {
      await this.detach();
      this.listed = this.counted = undefined;
    });
  }

  /** The catalog for whoever is about to change the file, if it is still the file's once writers are kept out. */
  private takeListed(): KnownCatalog {
    const { listed } = this;
    this.listed = undefined;
    return async () =>
      listed?.isSure && listed.revision === (await stateOf(this.path)).revision ? listed.catalog : undefined;
  }

  /** All who ask before the question has its turn get one answer, for which the file is looked at after they asked. */
  private askTogether<T>(question: string, answer: WithFile<T>): Promise<T> {
    const waiting = this.questions.get(question) ?? this.withFile(answer, () => this.questions.delete(question));
    this.questions.set(question, waiting);
    return waiting as Promise<T>;
  }

  private withFile<T>(use: WithFile<T>, onTurn?: () => void): Promise<T> {
    return this.fileTurn(async () => {
      onTurn?.();
      // NFS may answer `stat` from its cache until a file is opened. We hold no lock now, so closing it loses none.
      if (this.isToBeOpened && this.listed && !this.database)
        await open(this.path).then(
          (handle) => handle.close(),
          () => (this.listed = undefined),
        );
      this.isToBeOpened = false;
      let file = await stateOf(this.path);
      // The file that we have open may have been deleted, or another put in its place.
      if (this.database && (file.size === 0 || file.inode !== this.database.opened.inode)) {
        await this.detach();
        file = await stateOf(this.path);
      }
      return use(file).catch((error: unknown) => {
        throw cannotOpen(this.path, error);
      });
    });
  }

  private create<T>(work: Work<T>): Promise<Replaced<T>> {
    return createFile(this.path, this.scratch, this.blockBytes, work);
  }

  /** `written` marks the file as we left it. If a writer has come since, the file is listed anew. */
  private async listingOf(catalog: Catalog, written?: string): Promise<Listing | undefined> {
    if (!written) return undefined;
    const { hasLog, content, revision, hasFineTimes } = await stateOf(this.path);
    return content === written && !hasLog ? { catalog, revision, isSure: hasFineTimes } : undefined;
  }

  /** Folds our log into the file while we hold its lock. Without a log, or in a file put there since, nothing is vouched for. */
  private async foldLog({ engine, access, opened }: Attached): Promise<string | undefined> {
    if (access === 'read') return undefined;
    const before = await stateOf(this.path);
    if (!before.hasLog) return undefined;
    await engine.withSession((session) => session.run(`CHECKPOINT ${sqlName(catalogName)}`));
    const after = await stateOf(this.path);
    return after.inode === opened.inode && after.content !== before.content ? after.content : undefined;
  }

  /** If it is a writer who holds the lock, `leaveToReaders` fails on it too. */
  private async attach(access: 'read' | 'write'): Promise<Attached> {
    const known = this.takeListed();
    const pause = performance.now() - this.lastUse;
    for (let takeovers = 0; ; takeovers++) {
      try {
        const opened = await stateOf(this.path);
        const database = await openDatabase(this.path, access, this.scratch, availableParallelism(), known);
        const closely = Math.max(idleMilliseconds, database.catalog.size * closelyMillisecondsPerEntry);
        return { ...database, access, opened, idleMilliseconds: pause < closely ? closely : idleMilliseconds };
      } catch (error) {
        if (access === 'read' || !isLocked(error) || takeovers === mostTakeovers) throw error;
        await leaveToReaders(this.path, this.scratch);
      }
    }
  }

  private async detach(): Promise<void> {
    await Promise.allSettled(this.uses);
    clearTimeout(this.idleTimer);
    const { database } = this;
    if (!database) return;
    this.database = this.listed = undefined;
    // If these fail, the log still holds every commit.
    const written = await this.foldLog(database).catch(() => undefined);
    await closeDatabase(database).catch(() => {});
    this.listed = await this.listingOf(database.catalog, written).catch(() => undefined);
    if (this.counted) this.counted.revision = (this.listed ?? database.opened).revision;
  }
}
