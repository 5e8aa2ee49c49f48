import { setTimeout as delay } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import type { ActiveRun } from '../controller/active-run.ts';
import { endOrphans } from '../controller/executions.ts';
import type { NodeContext } from '../controller/node-context.ts';
import { formatBytes, plural } from '../lib/core/formatting.ts';
import { finishAllPublishing } from '../lib/estate/publish.ts';
import { upgradeFolder } from '../lib/estate/upgrade/upgrade-folder.ts';
import type { Subject } from '../lib/model/result.ts';
import { titleOf } from '../lib/model/table.ts';
import { OutputFolder } from '../lib/output/folder.ts';
import { readRequest } from '../lib/output/request.ts';
import { readRunRecord } from '../lib/output/run-record.ts';
import { beginRun, planRun } from '../lib/pipeline/begin.ts';
import { endUnchanged } from '../lib/pipeline/end-unchanged.ts';
import { selectForFollowUp } from '../lib/pipeline/follow-up.ts';
import { prepareConnectors, refuseUnsafeRun } from '../lib/pipeline/run.ts';
import { withSettingsInForce } from '../lib/pipeline/unattended.ts';
import { createContext, withTarget } from '../lib/scan/context.ts';
import { groupByRoute, groupTables } from '../lib/scan/groups.ts';
import { Window } from '../lib/settings/window.ts';
import type { GroupSummary, RunRef, Scanned, Wait } from './contract.ts';
import { waitForWindow } from './next-step.ts';

export function scanActivities({ runs, registry, client, drained, log }: NodeContext) {
  return {
    async scanEstate(ref: RunRef): Promise<Scanned | Wait> {
      await upgradeFolder(ref.home);
      const request = await withSettingsInForce(registry, await readRequest(ref.home, ref.request));
      const { settings, nodes, followUp } = request;
      const closed = waitForWindow(Window.of(settings));
      if (closed) return closed;
      const context = await withTarget(createContext(registry, settings, OutputFolder.of(settings)));
      await refuseUnsafeRun(context, followUp);
      const { plan, selection } = followUp
        ? { plan: undefined, selection: await selectForFollowUp(context, followUp) }
        : await planRun(registry, request).then((made) => ({ plan: made, selection: made.selection }));
      const { cancellationSignal, info } = Context.current();
      // An attempt that Temporal has given up on must not record the folder anew under its successor.
      cancellationSignal.throwIfAborted();
      const last = await readRunRecord(ref.home);
      const active = await runs.begin(ref, request);
      await endOrphans(client, [ref.workflowId, last?.workflow?.id ?? ref.workflowId], info.scheduledTimestampMs);
      await (plan ? beginRun(plan, request) : finishAllPublishing(context));
      for (const notice of followUp ? [] : await prepareConnectors(active.run, selection.tables, cancellationSignal)) {
        log.warn({ file: notice.file }, notice.message);
        selection.notices.push(notice);
      }
      const { ended, due } = followUp
        ? { ended: [], due: selection.tables }
        : await endUnchanged(active.run, selection, cancellationSignal);
      const groups = followUp ? groupByRoute(due) : groupTables(due);
      await active.setSelection(selection, ended, groups);
      const asBefore = ended.length > 0 ? `, of which ${plural(ended.length, 'table')} had nothing left to do` : '';
      return {
        groups: groups.length,
        window: settings.maxTables ?? 2 + 2 * nodes.length,
        summary: `${plural(selection.tables.length, 'table')}, ${formatBytes(bytesOf(selection.tables))}${asBefore}`,
        firstPage: pageOf(active, 0),
      };
    },

    /** The migration continues as new after each page, which keeps its history short. */
    async listGroups(ref: RunRef, from: number): Promise<GroupSummary[]> {
      return pageOf(await runs.open(ref), from);
    },

    /** A table workflow outlives the execution that started it, so the next one learns of its end this way. */
    async awaitWorkflow(id: string): Promise<void> {
      const signal = AbortSignal.any([Context.current().cancellationSignal, drained]);
      const hasEnded = () =>
        client
          .withAbortSignal(signal, () => client.workflow.result(id))
          .then(
            () => true,
            (error: unknown) => error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError,
          );
      while (!(await hasEnded())) await delay(1000, undefined, { signal });
    },
  };
}

function pageOf({ overview, run }: ActiveRun, from: number): GroupSummary[] {
  return (overview?.groups ?? [])
    .slice(from, from + run.settings.workflowsPerHistory)
    .map((tables, offset) => summarise(tables, from + offset));
}

/** The number keeps ids apart, whatever the names. */
function summarise(tables: Subject[], index: number): GroupSummary {
  const [first] = tables;
  const [library, name, lastName] = [first.library, first.name, tables[tables.length - 1].name].map(shortened);
  const size = formatBytes(bytesOf(tables));
  if (tables.length === 1) {
    const summary = `${titleOf({ library, name })}: ${size} by the ${first.route} route`;
    return { index, id: `${index + 1}-${titleOf({ library, name })}`, library, table: name, summary };
  }
  const span = `${name}..${lastName}`;
  const summary = `${plural(tables.length, 'table')} of ${library}, ${span}: ${size} by the ${first.route} route`;
  return { index, id: `${index + 1}-${library}.batch-of-${tables.length}`, library, table: span, summary };
}

/** A name may be a file's. On SQL, Temporal keeps 255 characters of an id or a keyword, and more blocks the workflow. */
function shortened(name: string): string {
  return name.replace(/^(.{63}).{2,}$/su, '$1…');
}

function bytesOf(tables: Subject[]): number {
  return tables.reduce((sum, { bytes }) => sum + bytes, 0);
}
