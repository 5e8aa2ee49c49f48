import { channel } from 'node:diagnostics_channel';

/** Every way that a call or a table can fail, and whether trying again can help. Each is in runbooks/errors.md. */
export const errorCodes = {
  'bad-settings': { retry: false },
  'setup-needed': { retry: false },
  'limit-exceeded': { retry: false },
  'name-clash': { retry: false },
  'decision-needed': { retry: false },
  'route-unavailable': { retry: false },
  'source-missing': { retry: false },
  'source-damaged': { retry: false },
  'source-encrypted': { retry: false },
  'source-unsupported': { retry: false },
  'source-changed': { retry: true },
  'source-locked': { retry: true },
  'dictionary-missing': { retry: false },
  'dictionary-invalid': { retry: false },
  'dictionary-stale': { retry: false },
  'partition-mismatch': { retry: false },
  'sample-mismatch': { retry: false },
  'encoding-unsupported': { retry: false },
  'bad-text': { retry: false },
  'type-mismatch': { retry: false },
  'path-mismatch': { retry: false },
  'verification-failed': { retry: false },
  'access-denied': { retry: false },
  'storage-failed': { retry: true },
  'disk-full': { retry: false },
  'output-occupied': { retry: false },
  'output-busy': { retry: false },
  'record-damaged': { retry: false },
  'target-busy': { retry: true },
  'target-outdated': { retry: false },
  'target-refused': { retry: false },
  'server-unavailable': { retry: true },
  'sas-needed': { retry: false },
  'sas-failed': { retry: false },
  'spark-failed': { retry: false },
  internal: { retry: false },
} as const;

export type ErrorCode = keyof typeof errorCodes;

/** An error as plain data, for reports and for crossing threads and queues. It holds no secret and no row value. */
export interface Failure {
  code: ErrorCode;
  /** The cause, in a sentence that names the file, column or row. */
  message: string;
  /** What the administrator should do, in a sentence. */
  remedy: string;
  /** The remedy's first choice, if that is a setting. The command for the table alone is made from it. */
  fix?: Fix;
}

export interface Fix {
  encoding?: string;
  /** `any` leaves the choice to `migrate`. */
  route?: 'direct' | 'sas' | 'cas' | 'spark' | 'any';
  dates?: 'sas';
  load?: 'none';
  tableFormat?: 'parquet';
  types?: Record<string, 'integer' | 'double' | 'date' | 'datetime' | 'time'>;
  exclude?: true;
}

/** Stands where only the administrator can know the encoding. */
export const unknownEncoding = 'ENCODING';

export type Remedy = string | Pick<Failure, 'remedy' | 'fix'>;

export function remedyWith(fix: Fix, remedy: string): Pick<Failure, 'remedy' | 'fix'> {
  return { remedy, fix };
}

export const letMigrateChooseRoute = remedyWith(
  { route: 'any' },
  'Run `sasferry migrate` without --route, so that it chooses the route.',
);

/** A failure as reports show it. */
export function withoutFix<T extends Failure>(failure: T): Omit<T, 'fix'> {
  const { fix: _, ...shown } = failure;
  return shown;
}

export class FerryError extends Error implements Failure {
  override readonly name = 'FerryError';
  readonly remedy: string;
  readonly fix?: Fix;

  constructor(
    readonly code: ErrorCode,
    message: string,
    remedy: Remedy,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.remedy = typeof remedy === 'string' ? remedy : remedy.remedy;
    if (typeof remedy !== 'string') this.fix = remedy.fix;
  }

  static from(failure: Failure): FerryError {
    return new FerryError(failure.code, failure.message, failure);
  }
}

export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For a `catch`: only a file that does not exist means that nothing is there. Any other error is thrown on. */
export function ifAbsent<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (systemCodeOf(error) === 'ENOENT') return fallback;
    throw error;
  };
}

/** Carries the stack of each error that we did not expect to the log, from wherever it was caught. */
export const internalErrors = channel('sasferry:internal-error');

/** Node 20 has no name for EDQUOT, which is 122 on Linux. DuckDB and SQLite give no code, only words. */
const fullDiskWords = /no space left on device|disk quota exceeded|or disk is full|unknown system error -122\b/i;

/** A library may wrap the system's error in its own. */
function isDiskFull(error: unknown, depth = 0): boolean {
  if (['ENOSPC', 'EDQUOT', 'EFBIG'].includes(systemCodeOf(error) ?? '') || fullDiskWords.test(messageOf(error)))
    return true;
  if (!(error instanceof Error) || depth > 5) return false;
  const causes: unknown[] = error instanceof AggregateError ? error.errors : [error.cause];
  return causes.some((cause) => isDiskFull(cause, depth + 1));
}

/** Gives any thrown value a code and a remedy. The operating system's messages already name the path. */
export function toFailure(error: unknown): Failure {
  if (error instanceof FerryError)
    return { code: error.code, message: error.message, remedy: error.remedy, ...(error.fix && { fix: error.fix }) };
  const message = messageOf(error);
  switch (systemCodeOf(error)) {
    case 'ENOENT':
    case 'ENOTDIR':
    case 'ELOOP':
      return {
        code: 'source-missing',
        message,
        remedy: 'Mount or restore the path. If it has another name on this machine, translate it with --map OLD=NEW.',
      };
    case 'EACCES':
    case 'EPERM':
    case 'EROFS':
      return { code: 'access-denied', message, remedy: 'Give the account that runs sasferry access to the path.' };
    case 'EIO':
    case 'ESTALE':
    case 'EMFILE':
    case 'ETIMEDOUT':
      return { code: 'storage-failed', message, remedy: 'Check the disk or the mount, then run the command again.' };
    default:
      if (isDiskFull(error))
        return { code: 'disk-full', message, remedy: 'Free some space, then run the same command again.' };
      if (error instanceof Error && !/^(Abort|Timeout|Cancelled)/.test(error.name)) internalErrors.publish(error);
      return { code: 'internal', message, remedy: 'Run the command again; if it fails again, report this message.' };
  }
}

export function rethrowTyped(error: unknown): never {
  if (error instanceof FerryError) throw error;
  const { code, message, remedy } = toFailure(error);
  throw new FerryError(code, message, remedy, { cause: error });
}
