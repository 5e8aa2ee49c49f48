import * as z from 'zod';
import { FerryError, ifAbsent, rethrowTyped } from '../core/errors.ts';
import { localDisk } from '../storage/local.ts';
import { lookUp } from '../storage/look-up.ts';

/** The version of every JSON file under `.sasferry`. Raise it only together with a tested step in `lib/estate/upgrade/`. */
export const stateFormat = 3;

/** A file's times may be coarse, so they vouch for it only if it had been at rest this long when it was read. */
const restMs = 3000;

/** One kind of JSON file under `.sasferry`. Its schema checks what is read. */
export class RecordKind<T extends object> {
  private compiled: z.ZodType<T> | undefined;
  private readonly revisions = new WeakMap<T, string>();

  constructor(
    private readonly schema: z.ZodType<T>,
    private readonly remedyForDamage = 'Delete it, then run the command again.',
  ) {}

  /** A record that was torn by a power cut, or is damaged otherwise, counts as absent. */
  async read(path: string): Promise<T | undefined> {
    return this.parse(path, await readText(path));
  }

  /** The same, from its file's text. */
  parse(path: string, text?: string): T | undefined {
    const record = this.decode(path, text);
    return record === 'damaged' ? undefined : record;
  }

  /** For a record that cannot be worked out again, so that damage must not pass for absence. */
  async readWhole(path: string, read = readText): Promise<T | undefined> {
    return this.whole(path, await read(path).catch(ifAbsent(undefined)).catch(rethrowTyped));
  }

  /** The same, but it gives back what an earlier call gave, for as long as the file is as it was then. */
  async readAgain(path: string, earlier?: T): Promise<T | undefined> {
    const file = await lookUp('read', path, earlier && this.revisions.get(earlier)).catch(rethrowTyped);
    if (file?.text === undefined) return file && earlier;
    const record = this.whole(path, file.text);
    if (record && Date.now() - file.changed > restMs) this.revisions.set(record, file.revision);
    return record;
  }

  async require(path: string, read = readText): Promise<T> {
    const record = await this.readWhole(path, read);
    if (record) return record;
    const remedy = 'Mount the output folder at the same path on every node, then run the command again.';
    throw new FerryError('path-mismatch', `${path} is missing.`, remedy);
  }

  /** For notes of progress: atomic, but not flushed, since losing one costs only its work. */
  write(path: string, record: T): Promise<void> {
    return localDisk.write(path, [serialise(record)], { flush: false });
  }

  /** For what must outlast a power cut. */
  writeDurably(path: string, record: T, mode?: number): Promise<void> {
    return localDisk.write(path, [serialise(record)], { mode });
  }

  private whole(path: string, text?: string): T | undefined {
    const record = this.decode(path, text);
    if (record !== 'damaged') return record;
    throw new FerryError('record-damaged', `${path} is damaged.`, this.remedyForDamage);
  }

  private decode(path: string, text?: string): T | 'damaged' | undefined {
    if (text === undefined) return undefined;
    let stored: { format?: unknown; record?: unknown } | null;
    try {
      stored = JSON.parse(text);
    } catch {
      return 'damaged';
    }
    if (typeof stored?.format !== 'number') return 'damaged';
    if (stored.format <= stateFormat)
      return (this.compiled ??= z.compile(this.schema)).safeParse(stored.record).data ?? 'damaged';
    throw new FerryError(
      'output-occupied',
      `${path} was written by a newer sasferry.`,
      'Upgrade sasferry on this machine.',
    );
  }
}

/** The schema of a stored object. It stops compiling when `T` gains a field that earlier records lack. Other keys are kept. */
export function stored<T>(shape: { [Key in keyof T]: z.ZodType<T[Key]> }): z.ZodType<T> {
  return z.looseObject(shape) as unknown as z.ZodType<T>;
}

function readText(path: string): Promise<string | undefined> {
  return lookUp('read', path).then((file) => file?.text, rethrowTyped);
}

function serialise(record: object): Buffer {
  return Buffer.from(JSON.stringify({ format: stateFormat, record }));
}
