import { groupBy, lookAtEach } from '../core/collections.ts';
import { type Failure, withoutFix } from '../core/errors.ts';
import { plural } from '../core/formatting.ts';
import { describePublished, type Manifest, publishedOf, signoffsOf } from '../estate/record.ts';
import type { Facts, Judgement } from '../estate/standing.ts';
import { isReadable } from '../estate/store.ts';
import { isDoubt } from '../estate/verdict.ts';
import { hasArrived, resultOf, runbookOf, skippedResult, type TableResult } from '../model/result.ts';
import { type EstateResult, limitsOf, type Obstacle, type Published, wholeLibrary } from '../model/standing.ts';
import { globOf, pathOf, type TableId, titleOf } from '../model/table.ts';
import { folderCommand, pruneCommand } from '../output/folder-command.ts';
import { commandOf, mergedSettings, releaseCommand, stepsFor, withWholeCommands } from '../report/remedy.ts';
import type { Report } from '../report/report.ts';
import { standingFailures } from '../report/standings.ts';
import type { CallInForce } from '../scan/in-force.ts';
import { wordsOfFlags } from '../settings/call.ts';
import { finderOf } from '../settings/table-settings.ts';
import { lostSubset } from './decisions.ts';
import { accessAt, accessNotices } from './describe-access.ts';
import { describeFamilies } from './describe-families.ts';
import { overrideIn } from './describe-parts.ts';
import { unforgotten } from './forget.ts';
import { type EstateLook, publishedAt, type TableLook } from './look.ts';

export type Estate = Pick<Report, 'tables' | 'families' | 'notices' | 'otherMembers' | 'remedies' | 'settings'> & {
  time: string;
  hasTarget: boolean;
};

const mostReasons = 5;
/** A command names this many tables at most. */
const mostInCommand = 100;
const unseenLibrary = 'Its library cannot be seen.';

/** A look as the rows of a report. `results` say what a command did with some of the tables. */
export async function describeEstate(look: EstateLook, results: TableResult[] = []): Promise<Estate> {
  const ran = new Map(results.map((result) => [pathOf(result), result]));
  const tables = await lookAtEach(look.tables, (table) => rowOf(table, ran.get(pathOf(table.subject))));
  for (const { library, reason, error, of } of look.unseen) {
    const subject = { ...wholeLibrary(library), reason };
    const lastError = await withSteps(subject, error, of);
    const hasFailed = ran.get(pathOf(subject))?.error !== undefined;
    tables.push({
      ...resultOf(subject, hasFailed ? 'failed' : 'skipped'),
      standing: 'failed',
      [hasFailed ? 'error' : 'lastError']: lastError,
    });
  }
  // A table that failed because it vanished in mid-run is in no source any more, and the run must still tell of it.
  const known = new Set(tables.map(pathOf));
  for (const result of results.filter((one) => one.error && !known.has(pathOf(one))))
    tables.push({ ...result, standing: 'failed' });
  const { others: otherMembers, time, inForce } = look;
  const notices = [...look.notices, ...accessNotices(look), ...(await unforgotten(look))];
  const remedies = remediesOf({ ...look, notices }, tables);
  return {
    tables,
    families: describeFamilies(look.families),
    notices,
    otherMembers,
    remedies,
    settings: await mergedSettings(remedies),
    time,
    hasTarget: inForce.hasTarget,
  };
}

async function rowOf(look: TableLook, result?: TableResult): Promise<EstateResult> {
  const { subject, facts, judgement, formats, inForce } = look;
  const { standing, reason, error, needs } = judgement;
  const [record, manifest] = publishedAt(look) ?? [];
  const held = record && manifest && { ...describePublished(record, manifest), ...formats, ...overrideIn(manifest) };
  const stepsFor = (failure: Failure) => withSteps(subject, failure, inForce, { needs, manifest });
  const lastError = standing === 'failed' && error ? await stepsFor(error) : undefined;
  const limitedBy = manifest && limitsOf(manifest.table);
  const [access, signed] = [accessAt(look), signedOf(facts.record)];
  if (result && hasArrived(result))
    return { ...held, ...result, ...formats, standing, lastError, access, limitedBy, signed };
  const row = {
    standing,
    access,
    limitedBy,
    signed,
    published: held && publishedPart(held),
    ...(facts.source.found === 'nothing' && { vanished: true as const }),
  };
  // A failure that comes from an earlier report has lost its fix, which the record still has.
  if (result?.error)
    return {
      ...result,
      ...row,
      error: result.error.command ? (lastError ?? result.error) : await stepsFor(result.error),
    };
  const isPassedBy = standing === 'current' || (standing === 'waiting' && !manifest);
  const why = isPassedBy
    ? (result?.reason ?? (standing === 'current' ? 'This run was not asked to move it.' : reason))
    : reason;
  return {
    ...skippedResult(subject, facts.source.found === 'unseen' && lastError ? unseenLibrary : why),
    ...row,
    lastError,
  };
}

function signedOf(record: Facts['record']): EstateResult['signed'] {
  if (!isReadable(record)) return undefined;
  const signoff = publishedOf(record)?.signoffs?.at(-1);
  if (signoff) return { signoff, hasChanged: false };
  const latest = signoffsOf(record).sort().at(-1);
  return latest ? { signoff: latest, hasChanged: true } : undefined;
}

function publishedPart(result: TableResult): Published {
  const { library: _library, name: _name, source: _source, reason: _reason, reads: _reads, ...published } = result;
  return published;
}

async function withSteps(
  table: TableId,
  failure: Failure,
  inForce?: CallInForce,
  { needs, manifest }: { needs?: Judgement['needs']; manifest?: Manifest } = {},
): Promise<NonNullable<TableResult['error']>> {
  const shown = { ...withoutFix(failure), runbook: runbookOf(failure) };
  if (!inForce) return shown;
  const { settings, folder } = inForce.context;
  shown.remedy = withWholeCommands(shown.remedy, folder, [table]);
  if (needs === 'prune') return { ...shown, command: pruneCommand(folder, [table]) };
  if (needs === 'reload') return { ...shown, command: folderCommand(folder, ['reload']) };
  const earlier = failure.code === 'decision-needed' ? manifest?.table.settings : undefined;
  const restored = earlier && lostSubset(finderOf(settings)(table.library, table.name), earlier);
  const steps = await stepsFor(table, failure, inForce.call, settings, restored);
  return { ...shown, ...steps, ...(needs === 'replace' && { command: `${steps.command} --replace` }) };
}

/** One for each failure and each doubt, and one for all the tables that the same command would mend. */
function remediesOf({ tables, notices, folder, inForce }: EstateLook, rows: EstateResult[]): Obstacle[] {
  const behind = tables.filter(({ judgement }) => judgement.standing === 'waiting' || judgement.standing === 'gone');
  const calls = [...new Set(behind.map((table) => table.inForce))];
  const alike = groupBy(behind, ({ judgement: { needs, signoff, remedy, error }, inForce: call, table }) =>
    JSON.stringify([needs, signoff, remedy, error?.fix, calls.indexOf(call), table === undefined]),
  );
  const forTables = alike.map(([, group]): Obstacle => {
    const [{ judgement, inForce: call, of }] = group;
    const subjects = group.map(({ subject }) => subject);
    const named = subjects.slice(0, mostInCommand);
    const isWhole =
      !judgement.error &&
      judgement.needs !== 'replace' &&
      !of?.hasCallsForTables &&
      !(call?.context.settings.tables ?? call?.context.settings.tablesFrom);
    const flags = { ...judgement.error?.fix, ...(!isWhole && { tables: named.map(globOf) }) };
    const run = call && commandOf(call.call, call.context.settings, flags);
    const commands = {
      run,
      replace: run && `${run} --replace`,
      prune: pruneCommand(folder, named),
      reload: folderCommand(folder, ['reload']),
      retire: folderCommand(folder, ['retire'], [...wordsOfFlags({ tables: named.map(globOf) }), '--yes']),
      release: releaseCommand(folder, judgement.signoff ?? ''),
    };
    return {
      table: titleOf(subjects[0]) + (subjects.length > 1 ? ` and ${plural(subjects.length - 1, 'more table')}` : ''),
      message: group.every((one) => one.judgement.reason === judgement.reason) ? judgement.reason : reasonsOf(group),
      remedy: withWholeCommands(judgement.remedy ?? '', folder, named),
      standing: judgement.standing,
      command: commands[judgement.needs ?? 'run'],
    };
  });
  const doubts = notices
    .filter((notice) => isDoubt(notice) && notice.kind !== 'vanished')
    .map(({ file, line, library, message }): Obstacle => {
      const of =
        inForce.sources.findLast(({ libraries }) => libraries.includes(library ?? '')) ?? inForce.sources.at(-1);
      const command = of && commandOf(of.call, of.context.settings);
      return {
        table: line ? `${file}:${line}` : file,
        message,
        remedy: 'Mend that, and run the migration again.',
        command,
      };
    });
  return [...standingFailures(rows), ...forTables, ...doubts];
}

function reasonsOf(tables: TableLook[]): string {
  const first = tables
    .slice(0, mostReasons)
    .map(({ subject, judgement }) => `${titleOf(subject)}: ${judgement.reason}`);
  return [...first, ...(tables.length > mostReasons ? ['The report has the reason for each of the others.'] : [])].join(
    ' ',
  );
}
