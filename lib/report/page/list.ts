import { plural } from '../../core/formatting.ts';
import type { TableId } from '../../model/table.ts';
import { idOf, linkTo } from './links.ts';
import { type Content, inOnePiece, type Markup, tag, tagWith } from './markup.ts';

type SortKey = string | number;

/** One table of the list. Its cells are a name, a badge, a word and three figures. */
export interface Entry {
  /** What the badge says. */
  kind: string;
  /** The filters that it passes, besides its library and its kind. */
  facets: [name: string, value: string | undefined][];
  /** What a search finds it by. */
  words: (string | undefined)[];
  cells: [key: SortKey, shown: Content][];
  details: Content;
}

export interface ListIndex {
  pageSize: number;
  /** The name of the filter by kind. */
  kindName: string;
  /** Each as in `library=dw`. An entry has their places in this list. */
  facets: string[];
  entries: [words: string, facets: number[], keys: SortKey[]][];
}

const pageSize = 100;
/** For a viewer that blocks the script and yet hides the `noscript`. The script removes it. */
const unscripted = `. If the list ends after ${pageSize}, save this file and open it in a browser.`;

/**
 * All but the first page lies in a `noscript`. A browser without scripts shows it; one with them holds it as mere text,
 * at almost no cost, and the script takes from it what is to be shown.
 */
export function tableList<Item extends TableId>(
  headings: string[],
  items: Item[],
  entryOf: (item: Item) => Entry,
): Markup {
  const kindName = headings[1].toLowerCase();
  const index: ListIndex = { pageSize, kindName, facets: [], entries: [] };
  const places = new Map<string, number>();
  const placeOf = (facet: string) => {
    if (!places.has(facet)) places.set(facet, index.facets.push(facet) - 1);
    return places.get(facet) ?? -1;
  };
  const kinds = new Set<string>();
  const entries = items.map((item) => {
    const { kind, facets, words, cells, details } = entryOf(item);
    const searched = [...new Set([kind, ...words])].filter(Boolean).join(' ').normalize().toLowerCase();
    const passed = [[kindName, kind], ['library', item.library], ...facets].filter(([, value]) => value !== undefined);
    for (const [name, value] of passed) if (name === kindName && value) kinds.add(value);
    index.entries.push([searched, passed.map((facet) => placeOf(facet.join('='))), cells.map(([key]) => key)]);
    const summary = cells.map(([, shown]) => tag('span', shown));
    return inOnePiece(tagWith('details', { id: idOf(item) }, tag('summary.line', summary), details));
  });
  const sorters = headings.map((heading, column) =>
    tagWith(
      'button',
      { disabled: true, 'aria-label': `Sort by ${heading}`, 'data-order': column === 0 && 'ascending' },
      heading,
    ),
  );
  return tagWith(
    'section',
    { id: 'tables', hidden: items.length === 0 },
    tag('h2', 'Tables'),
    tag(
      'div.toolbar',
      controls(headings[1], kinds),
      tagWith(
        'p',
        { id: 'count', role: 'status', tabindex: -1 },
        plural(items.length, 'table'),
        items.length > pageSize && unscripted,
      ),
      tagWith('span', { id: 'show-all', hidden: true }, linkTo('tables', 'Show all')),
    ),
    tagWith('div.line', { id: 'headings' }, sorters),
    tagWith('div', { id: 'entries' }, entries.slice(0, pageSize)),
    tagWith('noscript', { id: 'later-entries' }, entries.slice(pageSize)),
    pager(),
    tagWith(
      'script',
      { id: 'index', type: 'application/json' },
      { html: JSON.stringify(index).replaceAll('<', '\\u003c') },
    ),
  );
}

function controls(kindName: string, kinds: Set<string>): Markup {
  const options = [...kinds].sort().map((kind) => tagWith('option', { value: kind }, kind.replace('-', ' ')));
  return tagWith(
    'div',
    { id: 'controls', role: 'search', hidden: true },
    tagWith('input', {
      id: 'search',
      type: 'search',
      'aria-label': 'Search the tables',
      placeholder: 'Name, path, format or error',
      autocomplete: 'off',
    }),
    tagWith(
      'select',
      { id: 'kind', 'aria-label': kindName, autocomplete: 'off' },
      tagWith('option', { value: '' }, 'All'),
      options,
    ),
  );
}

function pager(): Markup {
  return tagWith(
    'nav',
    { id: 'pager', 'aria-label': 'Pages of the list', hidden: true },
    tagWith('button', { id: 'previous' }, 'Previous'),
    tagWith('span', { id: 'page', role: 'status' }),
    tagWith('button', { id: 'next' }, 'Next'),
  );
}
