import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { namePart } from '../../lib/output/part-files.ts';
import { localDisk } from '../../lib/storage/local.ts';
import { scratchFolder } from '../support/scratch.ts';

/** Names a file of five bytes, on a storage with these methods in place of its own. */
function nameWith(methods) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'made'), 'whole');
  const place = { folder, index: 0, count: 1, sha256: 'a'.repeat(64), bytes: 5 };
  return namePart(Object.assign(Object.create(localDisk), methods), join(folder, 'made'), place, 'copy');
}

it('records no size that the storage gives only at first', async () => {
  let looks = 0;
  const stat = async (path) => ({ ...(await localDisk.stat(path)), ...(looks++ === 0 && { size: 0, revision: '0-' }) });
  expect(await nameWith({ stat })).toMatchObject({ bytes: 5, revision: expect.stringMatching(/^5-/) });
});

it('refuses a copy that was cut short, which would pass for the part from then on', async () => {
  const copy = async (_, to) => writeFileSync(to, 'who');
  await expect(nameWith({ copy })).rejects.toMatchObject({
    code: 'storage-failed',
    message: expect.stringContaining('has 3 bytes, but was written with 5'),
  });
});
