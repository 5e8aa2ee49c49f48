import { memoize } from '../../core/hashing.ts';

/** HTML that is safe as it stands. A plain string is always text. */
export interface Markup {
  html: string;
}

export type Content = Markup | string | false | undefined | Content[];
type Attributes = Record<string, string | number | boolean | undefined>;

/** An element. Its tag may carry classes, as in `p.note`. Tags and attribute names are ours, never a user's. */
export function tag(name: string, ...children: Content[]): Markup {
  return element(name, '', children);
}

export function tagWith(name: string, attributes: Attributes, ...children: Content[]): Markup {
  let written = '';
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false)
      written += value === true ? ` ${key}` : ` ${key}="${escape(`${value}`)}"`;
  }
  return element(name, written, children);
}

/** A text that was built up from pieces holds on to each of them, which slows the making of a long list. */
export function inOnePiece({ html }: Markup): Markup {
  return { html: Buffer.from(html).toString() };
}

function element(name: string, attributes: string, children: Content[]): Markup {
  const { start, end } = tagsOf(name);
  return { html: `${start}${attributes}>${htmlOf(children)}${end}` };
}

const tagsOf = memoize((name: string) => {
  const [kind, ...classes] = name.split('.');
  return {
    start: classes.length > 0 ? `<${kind} class="${classes.join(' ')}"` : `<${kind}`,
    end: kind === 'meta' || kind === 'input' ? '' : `</${kind}>`,
  };
});

function htmlOf(content: Content): string {
  if (!content) return '';
  if (typeof content === 'string') return escape(content);
  if (!Array.isArray(content)) return content.html;
  let html = '';
  for (const child of content) html += htmlOf(child);
  return html;
}

const entities: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };
/** Besides HTML's own: characters that cannot be seen, or that would make one name read as another. */
const special = /[&<>"\u202a-\u202e\u2066-\u2069]|[^\P{Cc}\t\n]/gu;
const mayBeSpecial = /[^ !#-%'-;=?-~]/;

function escape(text: string): string {
  if (!mayBeSpecial.test(text)) return text;
  return text.replaceAll(
    special,
    (character) => entities[character] ?? `[U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}]`,
  );
}
