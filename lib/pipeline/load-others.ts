import { inLotsOf, lookAtEach } from '../core/collections.ts';
import { toFailure } from '../core/errors.ts';
import { plural } from '../core/formatting.ts';
import { formatOf, isReadBack } from '../estate/record.ts';
import { hasArrived, type TableResult } from '../model/result.ts';
import type { JobControls } from '../model/server.ts';
import { pathOf, type Table, titleOf } from '../model/table.ts';
import type { Notice } from '../sas-language/library.ts';
import { wouldCopyExpose } from '../settings/access.ts';
import { finderOf } from '../settings/table-settings.ts';
import { holdsBackAsMuch } from './decisions.ts';
import { type LoadRequest, loadTables } from './load.ts';
import { type EstateLook, publishedAt, type TableLook } from './look.ts';
import { formatInForce, mendFormat } from './table-format.ts';

const tablesTogether = 500;

/**
 * After a run's own tables, puts back into the target every other published table that it has lost, each in the form that
 * it last had. A table that failed keeps its last good version, and so is among them.
 */
export async function loadOthers(
  { tables }: EstateLook,
  results: TableResult[] = [],
  signal = new AbortController().signal,
) {
  const tried = new Set(
    results.filter((result) => hasArrived(result) || result.error?.code.startsWith('target-')).map(pathOf),
  );
  const faults: Notice[] = [];
  const others = tables.filter((table) => !tried.has(pathOf(table.subject)));
  const looks = await lookAtEach(
    others,
    (table) =>
      withFormatMended(table).catch((error: unknown) => {
        const { message, remedy } = toFailure(error);
        faults.push({ file: titleOf(table.subject), kind: 'warning', message: `${message} ${remedy}` });
        return table;
      }),
    8,
  );
  const due = looks.filter(isToLoad);
  const count = looks.filter((table, index) => table !== others[index] || isToLoad(table)).length;
  const failures: string[] = [];
  const complete = async (table: Table, work: () => Promise<unknown>) => {
    await work().catch((error: unknown) => {
      signal.throwIfAborted();
      const { message, remedy } = toFailure(error);
      failures.push(`${titleOf(table)}: ${message} ${remedy}`);
    });
  };
  await loadAgain(due, { signal, complete });
  const message = `${plural(failures.length, 'table')} of earlier runs could not be added to the target again. The first is ${failures.sort()[0]}`;
  const file = due.at(0)?.inForce?.context.target?.place ?? '';
  if (failures.length > 0) faults.push({ file, kind: 'warning', message });
  return { count, faults };
}

/** Loads from their parts those of these tables that the target lacks, and that may be loaded without a run. */
export async function loadAgain(tables: TableLook[], controls: JobControls<TableResult>): Promise<void> {
  const due = tables.filter(isToLoad);
  for (const call of new Set(due.map(({ inForce }) => inForce))) {
    const target = call?.context.target;
    if (!target) continue;
    const requests = due.filter(({ inForce }) => inForce === call).flatMap(requestFor);
    for (const lot of inLotsOf(tablesTogether, requests)) await loadTables({ ...call.context, target }, lot, controls);
  }
}

/** A table that a run could read keeps its format until one does, since its columns' types may have to change with it. */
async function withFormatMended(look: TableLook): Promise<TableLook> {
  const { facts, inForce } = look;
  const [record, manifest] = publishedAt(look) ?? [];
  if (!record || !inForce || facts.format?.found !== 'wrong' || facts.parts?.found !== 'right' || manifest?.wrong)
    return look;
  const isMaster = record.hold !== undefined || (facts.source.found !== 'table' && facts.leftOut !== undefined);
  const format = isMaster ? formatInForce(inForce.context.settings, record) : formatOf(record);
  if (!(await mendFormat(inForce.context, record, format))) return look;
  const target = facts.target && { ...facts.target, look: facts.format };
  return { ...look, facts: { ...facts, target } };
}

/** Loading would publish a table anew, so the settings in force must not have left it, or more of it, out since. */
function isToLoad(look: TableLook): boolean {
  const { facts, inForce, subject } = look;
  const [record, manifest] = publishedAt(look) ?? [];
  if (
    !record ||
    !manifest?.parts.length ||
    manifest.wrong ||
    facts.parts?.found !== 'right' ||
    !facts.target ||
    !inForce
  )
    return false;
  if (record.targets[facts.target.name]?.form.load === 'copy' && mayBeClosed(look)) return true;
  const isListed = facts.source.found === 'table';
  const isWrong = record.targets[facts.target.name]?.wrong !== undefined;
  if (facts.target.look.found !== 'wrong' && ((isListed && !record.hold) || !isWrong)) return false;
  if (record.hold?.kind === 'retired') return true;
  if (facts.leftOut) return !isListed;
  const now = look.table?.settings ?? finderOf(inForce.context.settings)(subject.library, subject.name);
  const earlier = manifest.table.settings;
  return (
    holdsBackAsMuch(earlier, now) &&
    (record.hold !== undefined || (isReadBack(manifest) && now.dates === earlier.dates))
  );
}

/** The copy that it last had may now show it to too many. */
function mayBeClosed(look: TableLook): boolean {
  const table = look.table ?? publishedAt(look)?.[1].table;
  return Boolean(table && look.inForce && wouldCopyExpose(look.inForce.context.settings, table));
}

function requestFor(look: TableLook): LoadRequest[] {
  const [record, manifest] = publishedAt(look) ?? [];
  const { target } = look.facts;
  return record && manifest && target
    ? [{ table: manifest.table, form: (!mayBeClosed(look) && record.targets[target.name]?.form) || target.form }]
    : [];
}
