import { existsSync } from 'node:fs';
import { memoizeByIdentity } from '../lib/core/collections.ts';
import { withHadoopSite } from '../lib/scan/sources.ts';
import { type Call, settingsInFlags } from '../lib/settings/call.ts';
import { loadSettings, loadSettingsFile, withAbsolutePaths } from '../lib/settings/load.ts';
import type { Settings } from '../lib/settings/schema.ts';
import { say } from './output/print.ts';

/** What a command was given. */
export interface Args {
  words: string[];
  flags: Record<string, unknown>;
}

const usualFile = 'sasferry.yaml';
/** A command may ask for its settings more than once. */
const sayOnceThatItIsUsed = memoizeByIdentity(() => say(`Using the settings in ./${usualFile}.`));

/** The call's words are its sources. */
export async function settingsOf({ words, flags }: Args): Promise<Settings> {
  const file = settingsFileOf({ words, flags });
  if (file && !flags.config) sayOnceThatItIsUsed(flags);
  const settings = await withHadoopSite(
    await loadSettings({ ...settingsInFlags(flags), ...(words.length > 0 && { sources: words }) }, file),
  );
  return withSheet(settings);
}

export async function withSheet(settings: Settings): Promise<Settings> {
  if (!settings.tablesFrom) return settings;
  const { readSheet } = await import('../lib/scan/sheet.ts');
  return { ...settings, wave: await readSheet(settings.tablesFrom) };
}

/** How a run was asked for, so that its settings can be worked out again. */
export async function callOf(command: Call['command'], args: Args): Promise<Call> {
  const { words, flags } = args;
  const file = settingsFileOf(args);
  return {
    command,
    file: file ? await loadSettingsFile(file) : undefined,
    flags: withAbsolutePaths({ ...(words.length > 0 && { sources: words }), ...settingsInFlags(flags) }, process.cwd()),
  };
}

export function settingsFileOf({ flags }: Args): string | undefined {
  return textFlag(flags, 'config') ?? (existsSync(usualFile) ? usualFile : undefined);
}

/** For a command that a settings file, which is about one migration, has no say in. */
export function flagSettingsOf({ flags }: Args): Promise<Settings> {
  return loadSettings(settingsInFlags(flags));
}

export function textFlag(flags: Args['flags'], name: string): string | undefined {
  return typeof flags[name] === 'string' ? flags[name] : undefined;
}
