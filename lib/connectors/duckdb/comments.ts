import { limitsInWords } from '../../model/standing.ts';
import type { TableName, TableToLoad, TargetColumn } from '../../model/target.ts';
import { maskLiterals } from '../../sas-language/where/mask.ts';
import { sqlName, sqlText } from '../../sql/quote.ts';
import { type Catalog, type CatalogEntry, conditionOpening, markOf, tableSql } from './catalog.ts';

/** Each comment copies the table's whole definition, so their cost grows with the square of the columns. */
export const mostCommentedColumns = 2000;

type Commented = TableName & Pick<TableToLoad, 'label' | 'columns' | 'limits'>;

export function commentStatements(table: Commented, kind: CatalogEntry['kind']): string[] {
  const name = tableSql(table);
  const commented = table.columns.length <= mostCommentedColumns ? table.columns.filter(columnComment) : [];
  return [
    `COMMENT ON ${kind} ${name} IS ${commentSql(tableComment(table))}`,
    ...commented.map(
      (column) => `COMMENT ON COLUMN ${name}.${sqlName(column.name)} IS ${commentSql(columnComment(column))}`,
    ),
  ];
}

const conditionInComment = new RegExp(
  String.raw`(?<=${conditionOpening})(?:/\*[^]*?\*/|'[^']*'|"[^"]*"|[^'"])*?(?=\. (?:Only |Columns left out: |\[sasferry))`,
);

/** Earlier releases wrote a condition into the comment as it was given. */
export function statementsToMask({ conditions }: Catalog): string[] {
  return [...conditions.values()].flatMap(({ name, isView, comment }) => {
    const masked = comment.replace(conditionInComment, (condition) => maskLiterals(condition));
    return masked === comment ? [] : `COMMENT ON ${isView ? 'VIEW' : 'TABLE'} ${name} IS ${commentSql(masked)}`;
  });
}

/** The mark must come last. */
function tableComment(table: Commented): string {
  const where = table.limits?.where && maskLiterals(table.limits.where);
  return [table.label, ...limitsInWords({ ...table.limits, where }), markOf(table)].filter(Boolean).join(' ');
}

/** Such as `Net amount [format=DOLLAR12.2 length=8]`. */
function columnComment({ label, format, sasLength }: TargetColumn): string {
  const attributes = [format && `format=${format}`, sasLength && `length=${sasLength}`].filter(Boolean).join(' ');
  return [label, attributes && `[${attributes}]`].filter(Boolean).join(' ');
}

/** A zero byte would end the statement. */
function commentSql(comment: string): string {
  return sqlText(comment.replaceAll('\0', ' '));
}
