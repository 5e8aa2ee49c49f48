import { FerryError, rethrowTyped } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Check } from '../../model/check.ts';
import type { TableId } from '../../model/table.ts';
import type { Loaded, TableName, TableToLoad } from '../../model/target.ts';
import { blockBytesFor } from '../../sql/blocks.ts';
import { Engine, errorKind, machineFailure } from '../../sql/engine.ts';
import { memoryToLoad } from '../../sql/memory.ts';
import { sqlName } from '../../sql/quote.ts';
import { localDisk } from '../../storage/local.ts';
import type { OpenDatabase } from './attach.ts';
import { type Catalog, catalogName, schemaOf, tableSql } from './catalog.ts';
import { statementsToMask } from './comments.ts';
import { compareCopy } from './copy.ts';
import { DatabaseFile } from './database-file.ts';
import { type Change, commitChanges, isMade, isTableMade, refuseUsersOwn } from './entries.ts';
import { familiesChangedBy } from './family-entry.ts';
import { recheckLabels } from './labelled-check.ts';
import {
  createFormatTable,
  dropUnusedFormatTables,
  formatTablesOf,
  isLabelledAsWanted,
  isLabelledNameTaken,
  missingFormatTables,
} from './labelled-entry.ts';
import { formatsLibrary, labelledName } from './labelled-view.ts';
import { describeEntry, whatVerifyChecks } from './outcome.ts';
import { columnsOfParts, type PartAccess, refuseDamagedParts } from './parts.ts';
import { shapeFault } from './shapes.ts';

/** Changes that move no rows and wait to be written together, and the fault of each that then failed. */
interface Gathering {
  changes: Change[];
  faults: Promise<Map<Change, unknown>>;
}

/** Makes and checks the entries of the published tables in `tables.duckdb`. */
export class Loader {
  private shared: Promise<DatabaseFile> | undefined;
  private gathering: Gathering | undefined;

  constructor(
    private readonly place: string,
    private readonly access: PartAccess,
    /** This file is there from before values are withdrawn until they have left the database's bytes. */
    private readonly reminder: string,
  ) {}

  async expectCopies(sources: { bytes: number }[]): Promise<void> {
    (await this.file()).blockBytes = blockBytesFor(sources);
  }

  async whyNotHeld(table: TableToLoad): Promise<string | undefined> {
    const file = await this.file();
    const [catalog, change] = [await file.catalog(), changeFor(table)];
    const inDuckDb = ({ library, table: name }: TableName, fault: string) => `In DuckDB, ${library}.${name} ${fault}.`;
    if (!isTableMade(catalog, change, this.access.out))
      return inDuckDb(table, catalog.find(table)?.ours ? 'does not match its published parts' : 'is missing');
    const fault = change.table?.load === 'copy' && shapeFault(await file.shapes(), table);
    if (fault) return inDuckDb(table, fault);
    if (isLabelledAsWanted(catalog, change)) return undefined;
    const view = labelledName(table);
    return inDuckDb(view, catalog.find(view) ? 'does not have the labels that the catalogs now give' : 'is missing');
  }

  async list(): Promise<TableId[]> {
    return (await (await this.file()).catalog()).ourTables();
  }

  async load(given: TableToLoad, signal?: AbortSignal): Promise<Loaded> {
    const table = await this.withColumns(given);
    const change = changeFor(table);
    await this.make(change, signal);
    const loaded = describeEntry(table, change.table !== undefined);
    if (change.table?.labels?.length && isLabelledNameTaken(await (await this.file()).catalog(), table))
      loaded.notes.push(`It has no labelled view, because the name ${labelledName(table).table} is taken.`);
    return loaded;
  }

  remove(name: TableName): Promise<void> {
    return this.make({ name });
  }

  async verify(table: TableToLoad): Promise<Check> {
    const file = await this.file();
    const why = await this.whyNotHeld(table);
    if (why) throw new FerryError('target-outdated', why, 'Run `sasferry migrate`, which loads it again.');
    if (table.load === 'copy') {
      await file.use('read', async ({ engine }) => {
        await engine.makeRoomFor(table.columns.length);
        await engine.withSession((session) => compareCopy(session, table, this.access));
      });
    }
    const { claims, text } = whatVerifyChecks(table);
    return { claims, text: [text, await recheckLabels(file, table, this.access.scratch)].filter(Boolean).join(' ') };
  }

  async hasToForget(): Promise<boolean> {
    return (await localDisk.stat(this.reminder)) !== undefined;
  }

  async forget(): Promise<void> {
    const file = await this.file();
    // A file that cannot be listed says so for each of its tables.
    const masking = await file.catalog().then(statementsToMask, () => []);
    if (masking.length > 0) {
      await localDisk.write(this.reminder, []);
      await file.edit(({ engine }) => engine.withSession((session) => session.run(masking.join(';\n'))));
      await file.startAfresh();
    }
    if (!(await this.hasToForget())) return;
    await file.compact();
    await localDisk.remove(this.reminder);
  }

  async close(): Promise<void> {
    await (await this.shared)?.close();
  }

  file(): Promise<DatabaseFile> {
    this.shared ??= DatabaseFile.at(this.place, this.access.scratch).catch((error: unknown) => {
      this.shared = undefined;
      return rethrowTyped(error);
    });
    return this.shared;
  }

  private async withColumns(table: TableToLoad): Promise<TableToLoad> {
    if (table.columns.length > 0 || table.load === 'none') return table;
    const engine = await Engine.start(this.access.scratch, 1);
    const columns = engine.withSession((session) => columnsOfParts(session, table, this.access));
    return { ...table, columns: await columns.finally(() => engine.close()) };
  }

  /** What need not change, or may not, is settled without the file's lock. */
  private async make(change: Change, signal?: AbortSignal): Promise<void> {
    const file = await this.file();
    const { name, table } = change;
    if (table?.load !== 'copy') {
      const faults = await this.gather(file, change);
      if (faults.has(change)) throw faults.get(change);
      return;
    }
    await file.inTurn(tableSql(name), async () => {
      const catalog = await file.catalog();
      const isAltered =
        isTableMade(catalog, change, this.access.out) && Boolean(shapeFault(await file.shapes(), table));
      const due = { ...change, isForced: change.isForced || isAltered };
      if (!due.isForced && isMade(catalog, change, this.access.out)) return;
      refuseUsersOwn(catalog, change);
      await file.loadTurn(() => file.use('write', (database) => this.commitAlone(file, database, due, signal)));
      file.noteCopy(table);
    });
  }

  /** The changes that arrive while one lot is being written make up the next. */
  private gather(file: DatabaseFile, change: Change): Gathering['faults'] {
    if (!this.gathering) {
      const changes: Change[] = [];
      const faults = file.inTurn('', async () => {
        await file.catalog().finally(() => (this.gathering = undefined));
        return this.commitTogether(file, changes);
      });
      this.gathering = { changes, faults };
    }
    this.gathering.changes.push(change);
    return this.gathering.faults;
  }

  /** Each change fails alone. */
  private async commitTogether(file: DatabaseFile, changes: Change[]): Gathering['faults'] {
    const faults = new Map<Change, unknown>();
    const catalog = await file.catalog();
    const due = changes.filter((change) => {
      try {
        refuseUsersOwn(catalog, change);
      } catch (error) {
        faults.set(change, error);
      }
      return !faults.has(change) && (change.isForced || !isMade(catalog, change, this.access.out));
    });
    if (due.length === 0) return faults;
    const commit = (database: OpenDatabase) =>
      this.commit(file, database, due).catch(async () => {
        for (const change of due)
          await this.commitAlone(file, database, change).catch((error: unknown) => faults.set(change, error));
      });
    await file.edit(commit).catch((error: unknown) => {
      for (const change of due) faults.set(change, error);
    });
    return faults;
  }

  private async commit(file: DatabaseFile, { engine, catalog }: OpenDatabase, changes: Change[], signal?: AbortSignal) {
    if (changes.some((change) => withdraws(catalog, change)) && !(await this.hasToForget()))
      await localDisk.write(this.reminder, []);
    const tables = changes.flatMap(({ table }) => table ?? []);
    for (const { columns, load } of tables)
      await engine.makeRoomFor(columns.length, load === 'copy' ? memoryToLoad : undefined);
    await engine.withSession(async (session) => {
      for (const schema of new Set(tables.map(({ library }) => sqlName(catalogName, schemaOf(library)))))
        await file.inTurn(schema, () => session.run(`CREATE SCHEMA IF NOT EXISTS ${schema}`));
      file.changesUnderWay++;
      try {
        for (const table of tables)
          for (const format of table.isWrong ? formatTablesOf(catalog, table) : missingFormatTables(catalog, table))
            await file.inTurn(formatsLibrary, () => createFormatTable(session, catalog, format, table.isWrong));
        const commit = () => commitChanges(session, catalog, changes, this.access);
        await (familiesChangedBy(catalog, changes).length > 0 ? file.inTurn('families', commit) : commit());
      } finally {
        file.changesUnderWay--;
      }
      // A change that is under way may count on a format's table that no view reads yet, so the last one clears up.
      await file.inTurn(formatsLibrary, async () => {
        if (file.changesUnderWay === 0) await dropUnusedFormatTables(session, catalog);
      });
    }, signal);
  }

  /** Says what went wrong, in words that quote no value. */
  private async commitAlone(file: DatabaseFile, database: OpenDatabase, change: Change, signal?: AbortSignal) {
    const { name, table } = change;
    try {
      await this.commit(file, database, [change], signal).catch(async (error: unknown) => {
        if (table && !(error instanceof FerryError || machineFailure(error, 'load')))
          await database.engine.withSession((session) => refuseDamagedParts(session, table, this.access), signal);
        throw error;
      });
    } catch (error) {
      if (error instanceof FerryError) throw error;
      // After a full disk DuckDB refuses all work, and after a cut-off commit our catalog may be wrong: start afresh.
      void file.startAfresh();
      signal?.throwIfAborted();
      const doing = `change ${name.library}.${name.table} in ${this.place}`;
      const message = `DuckDB could not ${doing} (${errorKind(error)}). The change was undone.`;
      const remedy = 'Run the command again; if it fails again, move tables.duckdb away first.';
      throw machineFailure(error, doing) ?? new FerryError('target-refused', message, remedy);
    }
  }
}

/** A table that goes altogether counts even if it is a view by now, since an earlier release may have held a copy. */
function withdraws(catalog: Catalog, { name, table }: Change): boolean {
  const old = catalog.find(name);
  if (!old?.ours) return false;
  if (!table) return true;
  return old.kind === 'table' && (table.load !== 'copy' || table.holdsBackMore === true);
}

/** A table that gets no entry loses its earlier one, which would pass for the current version. */
function changeFor(table: TableToLoad): Change {
  const hasEntry = table.load !== 'none' && table.columns.length <= limits.duckdbColumns;
  return { name: table, table: hasEntry ? table : undefined, isForced: hasEntry && (table.isWrong || !table.version) };
}
