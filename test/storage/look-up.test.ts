import { execFileSync } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { localDisk } from '../../lib/storage/local.ts';
import { lookUp } from '../../lib/storage/look-up.ts';
import { scratchFolder } from '../support/scratch.ts';

it('gives each of many lookups its own answer, and lets one fail alone with its code', async () => {
  const folder = scratchFolder();
  const numbers = Array.from({ length: 300 }, (_, at) => at);
  for (const number of numbers) {
    if (number % 7 === 0) symlinkSync(`${number}`, `${folder}/${number}`);
    else if (number % 5 !== 0) writeFileSync(`${folder}/${number}`, `é${number}`);
  }
  const read = (number) =>
    lookUp('read', `${folder}/${number}`).then(
      (file) => file?.text,
      ({ code }) => code,
    );
  expect(await Promise.all(numbers.map(read))).toEqual(
    numbers.map((number) => (number % 7 === 0 ? 'ELOOP' : number % 5 === 0 ? undefined : `é${number}`)),
  );
  const listed = numbers.filter((number) => number % 7 === 0 || number % 5 !== 0).map(String);
  expect((await localDisk.list(folder)).map(({ name }) => name)).toEqual(listed.sort());
});

it('goes on answering while one lookup hangs, as on a mount that is down', async () => {
  const folder = scratchFolder();
  execFileSync('mkfifo', [`${folder}/pipe`]);
  const hanging = lookUp('read', `${folder}/pipe`);
  await setImmediate();
  expect(await localDisk.stat(folder)).toMatchObject({ kind: 'folder' });
  await writeFile(`${folder}/pipe`, 'at last');
  expect(await hanging).toMatchObject({ text: 'at last' });
});
