import { vi } from 'vitest';
import { callOf, settingsOf } from '../../../cli/args.ts';
import { checkedRequest, putInForce } from '../../../cli/commands/schedule-define.ts';
import { sasferry } from '../../support/cli-here.ts';
import { runHere } from '../../support/migrate.ts';

/** A run is followed on this thread, where the command would follow it on Temporal. */
vi.mock('../../../cli/client/follow.ts', async (original) => ({
  ...(await original()),
  async runAndFollow(request, asJson) {
    const { summarise } = await import('../../../cli/output/summary.ts');
    return summarise((await globalThis.runHere(request)).report, 'report.html', asJson);
  },
}));
globalThis.runHere = runHere;

/** The share has a file system without change times, as FAT and some SMB servers are. */
vi.mock('../../../lib/storage/look-up.ts', async (original) => {
  const real = await original();
  const lookUp = async (name, path, ...rest) => {
    const found = await real.lookUp(name, path, ...rest);
    if (!`${path}/`.includes('/share/') || !found) return found;
    for (const entry of { stat: [found], list: found.entries, describe: found }[name] ?? [])
      entry.revision = entry.revision.replace(/-(\d+)-\d+$/, '-$1-$1');
    return found;
  };
  return { ...real, lookUp };
});

/** Gives a command to the real command line, in this process. */
export function type(...words) {
  const forStores = Object.entries(process.env).filter(([name]) => /^(AWS|AZURE)_/.test(name));
  return sasferry(words, { env: { ...Object.fromEntries(forStores), SASFERRY_LOG_LEVEL: 'silent' } });
}

/** Does what `sasferry schedule create` does, and gives a function that does what Temporal then would. */
export async function schedule(source, flags) {
  const args = { words: [source], flags };
  const request = await checkedRequest(await settingsOf(args), await callOf('migrate', args));
  await putInForce(request);
  // A run that is refused has no report.
  return () => runHere(request).catch((error) => error);
}
