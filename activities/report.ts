import { Context } from '@temporalio/activity';
import type { NodeContext } from '../controller/node-context.ts';
import type { Failure } from '../lib/core/errors.ts';
import { failedResult, skippedResult, type Subject, type TableResult } from '../lib/model/result.ts';
import { pathOf } from '../lib/model/table.ts';
import { readRequestOfRun } from '../lib/output/request.ts';
import { recordStartFailure } from '../lib/output/run-record.ts';
import { type Ending, finishFollowUp, finishRun, notReached, reportStartFailure } from '../lib/pipeline/finish.ts';
import { readPastReport } from '../lib/report/past-reports.ts';
import { isWebhookSet, sendOutcome, webhookOf } from '../lib/report/webhook.ts';
import type { RunRef } from './contract.ts';

export function reportActivities({ runs, reads, registry }: NodeContext) {
  return {
    async finishRun(
      ref: RunRef,
      ending: Ending,
    ): Promise<{ verdict: string; hasFailures: boolean; hasWebhook: boolean }> {
      const { settings, nodes, followUp } = await readRequestOfRun(ref);
      const hasWebhook = isWebhookSet(settings);
      const active = await runs.find(ref);
      try {
        if (!active?.overview) {
          const { error } = ending;
          if (error && error.code !== 'output-busy') await recordStartFailure(ref.home, ref.id, error);
          await runs.close(ref);
          // The run's own error is what must be told, even if no report can be written.
          if (error && !followUp)
            await Promise.allSettled([reportStartFailure(registry, settings, 'migrate', ref.id, error)]);
          return { verdict: error?.message ?? 'Nothing was moved.', hasFailures: !!error, hasWebhook };
        }
        const results = await active.results();
        const ended = new Set(results.map(pathOf));
        const unended = active.overview.groups.flat().filter((table) => !ended.has(pathOf(table)));
        const { overview, run } = active;
        const decided = [...overview.decided, ...(overview.ended ?? [])];
        const all = [
          ...results,
          ...unended.map((table) => cutShort(table, ending, active.unrecorded.get(pathOf(table)))),
        ];
        const report = await (followUp
          ? finishFollowUp(run, followUp, [...decided, ...all], ending)
          : finishRun(run, { ...overview, decided }, all, ending, Context.current().cancellationSignal));
        return { verdict: report.verdict, hasFailures: report.totals.failed > 0 || !!report.run.error, hasWebhook };
      } finally {
        await runs.close(ref);
        // This is not awaited, since Redis may be down, and the caps lapse anyway.
        void reads.release(ref, nodes);
      }
    },

    async callWebhook(ref: RunRef, ending: Ending): Promise<void> {
      const { settings } = await readRequestOfRun(ref);
      const report = await readPastReport(ref.home, ref.id);
      const webhook = webhookOf(settings);
      // A run may yet have failed as it wrote its report.
      const { outcome, error } = report?.run.error && !ending.error ? report.run : ending;
      if (webhook) await sendOutcome(webhook, { id: ref.id, out: settings.out, outcome, error }, report);
    },
  };
}

function cutShort(table: Subject, { outcome, error }: Ending, unrecorded?: Failure): TableResult {
  if (outcome === 'cancelled') return skippedResult(table, notReached);
  const message = 'Its workflow ended without a result: it was terminated, or its result could not be written.';
  return failedResult(
    table,
    error ??
      unrecorded ?? {
        code: 'internal',
        message,
        remedy:
          "Check that the output folder has free space, then run the command again. Temporal's UI shows how the workflow ended.",
      },
  );
}
