import { distinctNames, lookAtEach } from '../core/collections.ts';
import { type Failure, FerryError, toFailure } from '../core/errors.ts';
import { formatCount } from '../core/formatting.ts';
import { limits } from '../core/limits.ts';
import { nearest } from '../core/nearest.ts';
import { tablesIn } from '../estate/store.ts';
import { nameTheEncoding } from '../formats/header-text.ts';
import { otherFiles } from '../formats/other-files.ts';
import type { Context } from '../model/context.ts';
import { type Inventory, isOursAlone, type Listing, type Member, type Sources } from '../model/table.ts';
import { OutputFolder } from '../output/folder.ts';
import { findEncoding } from '../sas-language/encodings.ts';
import { inEncodingOf, type Library } from '../sas-language/library.ts';
import { accessOf } from '../settings/access.ts';
import { hasCas } from '../settings/cas.ts';
import { hasSas } from '../settings/sas.ts';
import type { Settings } from '../settings/schema.ts';
import { finderOf } from '../settings/table-settings.ts';
import { routeChooser } from './choose-route.ts';
import { dropDuplicates } from './duplicates.ts';
import { filesLeftBehind } from './left-behind.ts';
import { isOwnerOnly } from './owners.ts';
import { isOtherMember, surveyFiles } from './survey-files.ts';

const privateInCas: Failure = {
  code: 'decision-needed',
  message: 'Only its owner may read its source, and in CAS everyone who may read its caslib could read it.',
  remedy: 'Give it a caslib with the right readers and set outMode to 640 for it, or set openPrivateSources for all.',
};

/** Lists every library, and gives each table its name, settings and route. It opens no table. */
export async function takeInventory(context: Context): Promise<Inventory> {
  const { settings } = context;
  const sources = await context.sources();
  refuseIdleRenames(settings, sources);
  const inventory: Inventory = {
    libraries: [],
    absent: [],
    tables: [],
    others: [],
    strays: [],
    leftBehind: [],
    unlisted: [],
    notices: [...sources.notices],
  };
  const warn = ({ origin }: Library, message: string) =>
    inventory.notices.push({ ...origin, kind: 'warning', message });

  const chooseRoute = await routeChooser(context.registry);
  const inUse = new Set(Array.from(sources.names.values(), ({ name }) => name));
  const givenBefore = new Set(sources.recalled.map(({ name }) => name));
  for (const definition of sources.libraries) {
    if (definition.engine === 'other')
      warn(definition, `The library ${definition.name} is left out: ${definition.reason}`);
    const { name: library, refusal, renamed } = sources.names.get(definition) ?? {};
    if (library === undefined) continue;
    const libref = definition.name.toLowerCase();
    if (library !== libref && renamed === undefined) {
      const why = givenBefore.has(library)
        ? 'the name that the output folder has given to its place'
        : 'which distinguishes it from other libraries';
      warn(definition, `The library ${definition.name} becomes ${library}, ${why}.`);
    }
    let listing: Listing;
    try {
      if (refusal) throw FerryError.from(refusal);
      listing = await listLibrary(context, definition).catch(emptyIfGone(settings, definition));
      for (const name of new Set([libref, renamed?.toLowerCase() ?? libref]))
        refuseUnsetNamesake(settings, name, library, inUse);
    } catch (error) {
      const failure = toFailure(error);
      const neverAssigned = definition.conditional && failure.code === 'source-missing';
      if (neverAssigned) inventory.absent.push({ name: library, definition, error: failure });
      else inventory.unlisted.push({ library, error: failure });
      continue;
    }
    inventory.libraries.push({ name: library, definition, emptyPlaces: listing.emptyPlaces });
    for (const message of listing.warnings) warn(definition, message);
    for (const other of listing.others) inventory.others.push({ library, ...other });

    const members = listing.members.filter(({ member, source, place }) => {
      if (source.kind !== 'view' || hasSas(settings)) return true;
      inventory.others.push({ library, name: member, location: place, ...otherFiles.view });
      return false;
    });
    // SAS itself writes lower-case file names, so such a file is the table that SAS knows by the name.
    members.sort((a, b) => Number(isLower(b.member)) - Number(isLower(a.member)));
    // A data set keeps its name, even if a catalog, a transport file or a gzipped copy would have it too.
    members.sort((a, b) => Number(isOursAlone(a.source)) - Number(isOursAlone(b.source)));
    const encoding = inEncodingOf(definition);
    const ownerOnly = await lookAtEach(members, (member) => isOwnerOnly(context.storage, member));
    for (const [place, name] of distinctNames(members.map(({ member }) => member.toLowerCase())).entries()) {
      const member = members[place];
      if (name !== member.member.toLowerCase())
        warn(definition, `${member.place} has the same name as another table, so it becomes ${name}.`);
      const inForce = context.settingsFor({ library, name });
      const table = {
        library,
        name,
        ...member,
        ...(ownerOnly[place] && { isOwnerOnly: true as const }),
        definition,
        settings: { ...(encoding && { encoding }), ...finderOf(inForce)(library, name, isCatalog(member)) },
      };
      const routing = chooseRoute(table, inForce);
      if (table.settings.encoding && !findEncoding(table.settings.encoding))
        routing.refusal = unknownInEncoding(definition);
      if (hasCas(inForce) && accessOf(inForce, table) === 'private') routing.refusal ??= privateInCas;
      inventory.tables.push({ ...table, ...routing });
    }
  }
  const folder = context.folder && new OutputFolder(context.folder.out, context.folder.home);
  const strays = await surveyFiles(context.storage, sources, inventory);
  const distinct = await dropDuplicates(
    { ...inventory, others: [] },
    settings,
    folder ? await tablesIn(folder, 'manifests') : [],
  );
  const { leftBehind, notices } = filesLeftBehind(strays, settings);
  const others = strays.filter(isOtherMember).map(({ bytes: _bytes, modified: _modified, ...other }) => other);
  return {
    ...distinct,
    others: [...others, ...distinct.others],
    strays: [...strays, ...distinct.others],
    leftBehind: [...sources.leftBehind, ...leftBehind],
    notices: [...notices, ...distinct.notices],
  };
}

/** A library keeps its first name for good, so a mistyped entry must not pass. One that an earlier run used may. */
function refuseIdleRenames({ rename = {} }: Settings, { names, recalled, leftBehind }: Sources): void {
  const used = new Set(Array.from(names.values(), ({ renamed }) => renamed));
  const [idle] =
    Object.entries(rename).find(([old, name]) => !used.has(old) && !recalled.some((given) => given.name === name)) ??
    [];
  const unrenamed = [...names.values()].flatMap(({ name, renamed }) => (renamed ? [] : name));
  if (idle === undefined || unrenamed.length === 0) return;
  const hint = leftBehind.length > 0 ? ' If its statement is unresolved, mend that first.' : '';
  const message = `rename names ${idle}, which is not a library in the sources.`;
  throw new FerryError('bad-settings', message, `Did you mean ${nearest(idle, unrenamed)}?${hint}`);
}

export function refuseTooManyTables(count: number): void {
  if (count <= limits.tablesPerRun) return;
  const message = `The sources hold ${formatCount(count)} tables, and a run takes at most ${formatCount(limits.tablesPerRun)}.`;
  throw new FerryError('limit-exceeded', message, 'Move them in waves, with fewer sources or with --tables.');
}

/** What is set for a libref may be meant for either of its libraries, and a guess would move or lose the wrong data. */
function refuseUnsetNamesake(
  { libraries, exclude }: Settings,
  libref: string,
  library: string,
  inUse: Set<string>,
): void {
  const idle = !inUse.has(libref) && exclude?.find((glob) => glob.toLowerCase().startsWith(`${libref}.`));
  if (idle) {
    const message = `--exclude names ${idle}, but this library is ${library} in the output.`;
    throw new FerryError('bad-settings', message, `Write ${library} in place of ${libref} there.`);
  }
  if (!Object.hasOwn(libraries, libref) || Object.hasOwn(libraries, library)) return;
  const message = `A library named ${libref} is ${library} in the output, and the settings file has no settings for ${library}.`;
  throw new FerryError(
    'bad-settings',
    message,
    `Give it an entry of its own under libraries, even an empty one such as "${library}: {}".`,
  );
}

/** Files are listed without a server's help where they can be, and CAS lists only what no other route does. */
async function listLibrary(context: Context, library: Library): Promise<Listing> {
  const [first, ...rest] = context.registry.routeNames;
  for (const name of [...rest, first]) {
    const listing = await (await context.registry.capability(name, 'list'))?.(context, library);
    if (listing) return listing;
  }
  throw new FerryError(
    'route-unavailable',
    `No route can list ${library.name}.`,
    'Take its LIBNAME statement out of the sources.',
  );
}

function unknownInEncoding(library: Library): Failure {
  return {
    code: 'encoding-unsupported',
    message: `LIBNAME ${library.name} has INENCODING=${inEncodingOf(library)}, which sasferry does not know.`,
    ...nameTheEncoding,
  };
}

function isCatalog({ source }: Member): boolean {
  return source.kind === 'sas7bcat';
}

/** A subfolder that was a library and is gone is like an empty one: either may be a mount that is down. */
function emptyIfGone({ recursive }: Settings, { origin }: Library) {
  return (error: unknown): Listing => {
    const isSubfolder = origin.line === undefined && recursive;
    if (!isSubfolder || toFailure(error).code !== 'source-missing') throw error;
    return { members: [], others: [], warnings: [], emptyPlaces: [origin.file] };
  };
}

function isLower(name: string): boolean {
  return name === name.toLowerCase();
}
