// Builds dist/. It is plain JavaScript, since on a fresh clone it runs before anything is installed.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

/**
 * Node takes longer to find and link many small modules than to run them, so our own are bundled, and with them the
 * packages that `convert` loads. Those stay among the dependencies, where their licences are. hive-driver is bundled
 * because it is no dependency: npm would give it an old thrift, since `overrides` do not hold in an installed package.
 */
const bundled = [
  '@exodus/bytes',
  'commander',
  'csv-parse',
  'fastest-levenshtein',
  'flatbuffers',
  'p-limit',
  'p-timeout',
  'picomatch',
  'pino',
  'pretty-bytes',
  'pretty-ms',
  'string-width',
  'wrap-ansi',
  'zod',
];
/** Code is split where it is imported dynamically, but these, with all that they import, are one file each. */
const groups = [
  { name: 'start', tags: ['$initial'], priority: 2 },
  { name: 'convert', test: /(commands.convert|connectors.files.(route|sas7bdat))\.ts$/, priority: 1 },
];

// To prepare a git URL, npm runs `npm install` in a temporary clone. If that inherits --global, it links the clone in
// the package's place and then deletes it.
const { _PACOTE_NO_PREPARE_: isFromGit, npm_config_global: global, npm_config_install_links: copies } = process.env;
if (isFromGit && global === 'true' && copies !== 'true') {
  console.error('From a git URL, a global install needs one more flag: npm install --global --install-links URL');
  process.exit(1);
}

if (!existsSync('node_modules/rolldown')) {
  console.error('Installing the npm packages that sasferry needs.');
  // Under `npm link` or `npm install --global`, this npm would inherit their settings.
  const install = 'npm ci --ignore-scripts --include=dev --global=false --prefix=.';
  if (spawnSync(install, { shell: true, stdio: 'inherit' }).status !== 0) process.exit(1);
}

const { build } = await import('rolldown');
const { parseAst } = await import('rolldown/parseAst');
const { Visitor } = await import('rolldown/utils');
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const unbundled = Object.keys(dependencies).filter((name) => !bundled.includes(name));

rmSync('dist', { recursive: true, force: true });
const modules = [];
// Each on its own, so that a thread has few files to load.
for (const entry of ['cli/main', 'workers/thread', 'workers/hash-thread', 'workers/lookup-thread', 'infra/lint']) {
  const { output } = await build({
    input: { [entry]: `${entry}.ts` },
    platform: 'node',
    external: (id) => unbundled.some((name) => id === name || id.startsWith(`${name}/`)),
    plugins: [{ name: 'shared-shapes', renderChunk: withSharedShapes }],
    output: { dir: 'dist', chunkFileNames: `${entry}/[name].js`, codeSplitting: { groups } },
  });
  modules.push(...output.flatMap(({ moduleIds = [] }) => moduleIds));
}
writeFileSync('dist/cli/licences.txt', licencesOf(modules));
// It is loaded with `require`, in the middle of a column, and its many modules would take four times as long.
await build({
  input: 'iconv-lite',
  platform: 'node',
  output: { file: 'dist/workers/iconv.cjs', format: 'cjs', exports: 'named' },
});
chmodSync('dist/cli/main.js', 0o755);
copyFileSync(await compiledKernels(), 'dist/workers/kernels.wasm');

const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
const workflowsPath = resolve('workflows/all.ts');
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
writeFileSync('dist/workflow-bundle.js', code);

/**
 * In Node 20, each object that `{ ...one, more }` makes has a hidden class of its own, and is slow to make, to read and to
 * collect. That is a quarter of a look at many tables. Naming the usual prototype first makes the same object without it.
 */
function withSharedShapes(code) {
  const cuts = [];
  new Visitor({
    ObjectExpression({ properties }) {
      if (properties.length > 1 && properties[0].type === 'SpreadElement') cuts.push(properties[0].start);
    },
  }).visit(parseAst(code));
  const starts = [0, ...cuts.sort((a, b) => a - b)];
  return starts.map((start, at) => code.slice(start, starts[at + 1])).join('__proto__: Object.prototype, ');
}

/** The name, version and licence of each package that these modules come from. */
function licencesOf(ids) {
  const folders = new Set(ids.flatMap((id) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? []));
  const notices = [...folders].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const texts = files.map((file) => readFileSync(`${folder}/${file}`, 'utf8'));
    return [`==== ${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
  });
  return `${notices.sort().join('\n\n')}\n`;
}

/** The compiler takes longer than all the rest, so its output is kept for as long as its inputs are the same. */
async function compiledKernels() {
  const sources = readdirSync('kernels').map((name) => `kernels/${name}`);
  const hash = createHash('sha256');
  for (const path of [...sources, 'infra/build.mjs', 'node_modules/assemblyscript/package.json']) {
    hash.update(readFileSync(path));
  }
  const output = `node_modules/.cache/kernels/${hash.digest('hex')}.wasm`;
  if (existsSync(output)) return output;
  const { main } = await import('assemblyscript/asc');
  const options = [
    '-O3 --noAssert --runtime stub --use abort= --enable simd,threads',
    '--importMemory --noExportMemory --sharedMemory --initialMemory 1 --maximumMemory 32768',
    // This keeps the names of functions, for profiles.
    '--debug',
  ].flatMap((line) => line.split(' '));
  const { error } = await main(['kernels/index.ts', '--outFile', output, ...options], { stderr: process.stderr });
  if (error) throw error;
  return output;
}
