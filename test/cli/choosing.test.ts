import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { sasferry } from '../support/cli-here.ts';
import { outcomesIn } from '../support/cli.ts';
import { baseEstate, cities, readParts } from '../support/estate.ts';
import { spdeLibrary } from '../support/tables.ts';

function convert({ root, out }, libraries, ...sources) {
  writeFileSync(join(root, 'sasferry.yaml'), `libraries: ${libraries}`);
  return sasferry(['convert', ...sources, '--out', out], { cwd: root });
}

it('moves nothing while the settings may mistype a library, so that a dropped column stays behind', async () => {
  const estate = await baseEstate({ cities });
  const refused = await convert(estate, '{wd: {drop: city}}', estate.library);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/names wd, [^]*Did you mean dw\?/) });
  expect(existsSync(estate.partsOf('cities'))).toBe(false);

  expect((await convert(estate, '{hr: {drop: pay}, dw: {drop: city}}', estate.library)).code).toBe(0);
  expect(await readParts(estate.partsOf('cities'))).toEqual([[1], [2], [3]]);
});

it("holds back the second library of a libref until the settings say whether the first one's apply", async () => {
  const estate = await baseEstate({ cities });
  const sources = [estate.library, join(estate.root, 'old', 'dw')];
  cpSync(sources[0], sources[1], { recursive: true });
  await convert(estate, '{dw: {drop: city}}', sources[0]);
  const refused = await convert(estate, '{dw: {drop: city}}', ...sources);
  expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining('has no settings for old_dw') });
  expect(existsSync(join(estate.out, 'old_dw'))).toBe(false);

  await convert(estate, '{dw: {drop: city}, old_dw: {}}', ...sources);
  expect(outcomesIn(estate.out)).toMatchObject({ 'old_dw.cities': 'converted' });
});

it("says that a folder holds tables of an engine which is not its library's", async () => {
  const { root, fileOf } = await baseEstate({ cities });
  const { program, primary } = await spdeLibrary(join(root, 'spde'), { tables: [{ name: 'towns', ...cities }] });
  cpSync(fileOf('cities'), join(primary, 'cities.sas7bdat'));
  expect((await sasferry(['scan', primary])).stdout).toContain(`${primary}: unresolved: Its SPDE tables are left out`);
  expect((await sasferry(['scan', program])).stdout).toContain('cities.sas7bdat: unresolved: An SPDE library does not');
});

it('fails a table that cannot be opened because its name is not UTF-8, and moves the others', async () => {
  const estate = await baseEstate({ cities });
  writeFileSync(Buffer.from(estate.fileOf('café'), 'latin1'), readFileSync(estate.fileOf('cities')));
  const { stdout } = await convert(estate, '{}', estate.library);
  expect(stdout).toMatch(/The name of .*caf.* is not UTF-8/);
  expect(outcomesIn(estate.out)).toEqual({ 'dw.caf\uFFFD': 'source-missing', 'dw.cities': 'converted' });
});

it('finds a mistyped table in the settings even while another library cannot be listed', async () => {
  const estate = await baseEstate({ cities });
  const program = join(estate.root, 'autoexec.sas');
  writeFileSync(program, `libname dw '${estate.library}'; libname gone '${estate.root}/gone';`);
  const refused = await convert(estate, '{dw: {tables: {citys: {drop: city}}}}', program);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('The nearest is dw.cities') });

  await convert(estate, '{gone: {tables: {any: {drop: city}}}}', program);
  expect(outcomesIn(estate.out)).toEqual({ 'dw.cities': 'converted', 'gone.*': 'source-missing' });
});

it('refuses a program of which no library can be resolved', async () => {
  const estate = await baseEstate({ cities });
  const program = join(estate.root, 'autoexec.sas');
  writeFileSync(program, "libname dw 'D:\\sas\\dw';");
  const refused = await convert(estate, '{}', program);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/line 1: .*--map/) });
});

it('refuses a file as the output folder', async () => {
  const estate = await baseEstate({ cities });
  writeFileSync(estate.out, 'notes');
  const refused = await convert(estate, '{}', estate.library);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('is a file') });
});

it('refuses a second --where, which would replace the first', async () => {
  const estate = await baseEstate({ cities });
  const refused = await convert(estate, '{}', estate.library, '--where', 'id > 1', '--where', 'id < 3');
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('with AND') });
});

it('says once which settings file it has taken', async () => {
  const { root, library, out } = await baseEstate({ cities });
  writeFileSync(join(root, 'sasferry.yaml'), JSON.stringify({ sources: [library], out }));
  for (const command of ['convert', 'reload']) {
    const { stderr } = await sasferry([command], { cwd: root });
    expect(stderr.match(/Using the settings in/g)).toHaveLength(1);
  }
});
