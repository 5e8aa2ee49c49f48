import { z } from 'zod';
import { inLotsOf } from '../../../core/collections.ts';
import type { FineTotals } from '../../../rows/fine-totals.ts';
import type { ColumnTotals } from '../../../rows/totals.ts';
import { sasName } from '../../../sas-language/quote.ts';
import { type Parameters, resultOf, rowsOf } from '../client/reply.ts';
import type { CasSession } from '../client/session.ts';
import type { CasName } from '../plan/names.ts';
import { longestChar } from '../plan/widths.ts';
import { type CasColumn, reference, tableExists, withScratchTable } from './tables.ts';

/** Of a number column's values, or of the lengths of a text column's values that are not blank, in bytes of UTF-8 without padding. */
export type Aggregates = Omit<ColumnTotals, 'name'>;

export type Kind = 'number' | 'text' | 'other';

const cell = z
  .number()
  .nullish()
  .transform((value) => value ?? undefined);
const summaryRow = z.object({ _Column_: z.string(), _NObs_: z.number(), _Min_: cell, _Max_: cell, _Sum_: cell });
const columnsPerCall = 500;

export function kindOf({ Type }: CasColumn): Kind {
  if (/^(var)?char$/i.test(Type)) return 'text';
  return /^(double|int32|int64)$/i.test(Type) ? 'number' : 'other';
}

export async function countRows(session: CasSession, name: CasName): Promise<number> {
  return resultOf(await session.call('simple.numRows', { table: reference(name) }), 'numrows', z.number());
}

/** CAS's own aggregates of number and text columns, in their order. */
export function measureColumns(session: CasSession, name: CasName, columns: CasColumn[]): Promise<Aggregates[]> {
  const inputs = columns.map((column) => (kindOf(column) === 'text' ? textLength(column) : column.Column));
  return summarise(session, name, inputs);
}

/** For each of these columns, how many values are special missing ones, and the sum of their letters' codes. */
export async function measureLetters(session: CasSession, name: CasName, columns: CasColumn[]): Promise<FineTotals[]> {
  const codes = columns.map(({ Column }): Computation => {
    const number = sasName(Column);
    return (variable) =>
      `${variable} = ifn(missing(${number}) and ${number} ne ., rank(strip(put(${number}, 2.))), .);`;
  });
  return (await summarise(session, name, codes)).map(({ count, sum = 0 }) => ({ lettered: count, letterSum: sum }));
}

/** A text is measured in a CHAR, which ends at the last whole character within its 32,767 bytes. */
export function mayBeLonger(length: number): boolean {
  return length > longestChar - 4;
}

/** A number worked out for each row: given a variable's name, the statements that set it. */
export type Computation = (variable: string) => string;

/** Unconfirmed: `inputs`, and computed columns as inputs. `check` tries both on the real server. */
export async function summarise(session: CasSession, name: CasName, inputs: (string | Computation)[]) {
  const all: Aggregates[] = [];
  for (const batch of inLotsOf(columnsPerCall, inputs)) {
    const names = batch.map((input, index) => (typeof input === 'string' ? input : `_sasferry_${index}`));
    const computed = batch.flatMap((input, index) =>
      typeof input === 'string' ? [] : { name: names[index], statements: input(names[index]) },
    );
    const table: Parameters = reference(name);
    if (computed.length > 0) {
      table.computedVars = computed.map((variable) => ({ name: variable.name }));
      table.computedVarsProgram = computed.map(({ statements }) => statements).join('\n');
    }
    // The figures go into a table, since the reply to a long summary may not outlive the gateway.
    const reply = await withScratchTable(session, name.caslib, async (figures) => {
      const parameters = { table, inputs: names, subSet: ['N', 'MIN', 'MAX', 'SUM'], casOut: reference(figures) };
      await session.call('simple.summary', parameters, () => tableExists(session, figures));
      return session.call('table.fetch', { table: reference(figures), to: columnsPerCall });
    });
    const rows = new Map(rowsOf(reply, 'Fetch', summaryRow).map((row) => [row._Column_.toLowerCase(), row]));
    for (const input of names) {
      const row = rows.get(input.trimEnd().toLowerCase());
      all.push({ count: row?._NObs_ ?? Number.NaN, min: row?._Min_, max: row?._Max_, sum: row?._Sum_ });
    }
  }
  return all;
}

/** LENGTHN counts a VARCHAR's characters and a CHAR's bytes, so a VARCHAR is first copied into a CHAR. It trims no NULs. */
function textLength({ Column, Type, RawLength }: CasColumn): Computation {
  const length = (variable: string, text: string) =>
    `${variable} = ifn(lengthn(${text}) > 0, lengthn(translate(${text}, ' ', '00'x)), .);`;
  if (Type.toLowerCase() === 'char') return (variable) => length(variable, sasName(Column));
  const room = RawLength > 0 ? Math.min(longestChar, RawLength * 4) : longestChar;
  return (variable) =>
    `length ${variable}c $ ${room}; ${variable}c = ${sasName(Column)}; ${length(variable, `${variable}c`)}`;
}
