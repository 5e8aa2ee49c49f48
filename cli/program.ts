import { createRequire } from 'node:module';
import { Command } from 'commander';
import { prepareLookups } from '../lib/storage/look-up.ts';
import { commands, type Definition, scheduleCommands } from './definitions.ts';
import { paragraph, prose } from './output/print.ts';
import { widthOf, wrap } from './output/wrap.ts';

export function program(): Command {
  const require = createRequire(import.meta.url);
  const { version, description } = require('#package');
  const installedIn = require.resolve('#package').replace(/package\.json$/, '');
  const root = new Command('sasferry').description(`${description}.`).version(version).exitOverride();
  // After a command, --version is that command's own flag.
  root.enablePositionalOptions();
  root.configureHelp({ minWidthToWrap: 16, boxWrap: (text, width) => wrap(text, width).join('\n') });
  root.configureOutput({
    outputError: (text, write) => write(text.replaceAll(/.+/g, (line) => prose(line, widthOf(process.stderr)))),
  });
  const notes = [
    'A source is a SAS program with LIBNAME statements, a libnames.parm, a folder, or a .sas7bdat, .sas7bdat.gz or .xpt file.',
    `The docs/ and runbooks/ that messages name are in ${installedIn}`,
  ];
  root.addHelpText('after', () => ['', ...notes.map((note) => paragraph(note))].join('\n'));
  for (const definition of commands) add(root, definition);
  const schedule = root
    .command('schedule')
    .description('create, update, show, list, trigger, pause, resume and delete scheduled runs');
  schedule.addHelpText('after', exampleText(scheduleCommands[0]));
  for (const definition of scheduleCommands) add(schedule, definition);
  return root;
}

function add(parent: Command, definition: Definition): void {
  const command = parent
    .command(definition.usage)
    .description(definition.does)
    .addHelpText('after', exampleText(definition));
  for (const option of definition.flags ?? []) command.addOption(option);
  command.action(async () => {
    // Until a command says how it ended, it has not succeeded.
    process.exitCode = 1;
    prepareLookups();
    const run = await definition.load();
    process.exitCode = (await run({ words: command.args, flags: command.opts() })) ?? 0;
  });
}

function exampleText({ example }: Definition): string {
  return `\nExample:\n  sasferry ${example}`;
}
