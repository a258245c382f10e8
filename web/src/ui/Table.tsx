import type { ComponentChildren, JSX } from "preact";
import { decimal, naturalOrder } from "../format";
import { here, param, refine } from "../route";
import type { Parent } from "./states";

const PAGE_ROWS = 50;

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  kind?: "number" | "code" | "prose";
  /** Makes a `SortedTable` sortable by this column. Rows without a value come last. */
  key?: (row: Row) => number | string | null | undefined;
  /** For a column that the server sorts. Either way, the `sort` parameter is its title in lower case. */
  sortable?: boolean;
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  isMarked?: (row: Row) => boolean;
}

/** Wide content scrolls by itself, from the keyboard too, so that the page does not. */
export function Scroll({ label, kind = "", children }: { label: string; kind?: string } & Parent): JSX.Element {
  return (
    <div class={`scroll ${kind}`} role="group" aria-label={label} tabIndex={0}>
      {children}
    </div>
  );
}

export function Table<Row>({ label, columns, rows, isMarked }: TableProps<Row>): JSX.Element {
  return (
    <Scroll label={label}>
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Header column={column} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr class={isMarked?.(row) ? "marked" : undefined}>
              {columns.map(({ kind, cell }) => (
                <td class={kind}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroll>
  );
}

function Header<Row>({ column: { title, kind, key, sortable = Boolean(key) } }: { column: Column<Row> }): JSX.Element {
  const name = title.toLowerCase();
  const order = sortable && param("sort") === name ? (param("descending") ? "descending" : "ascending") : undefined;
  const sort = (): void => refine({ sort: name, descending: order === "ascending" ? 1 : null });
  return (
    <th scope="col" class={kind === "number" ? kind : undefined} aria-sort={order}>
      {sortable ? <button onClick={sort}>{title}</button> : title}
    </th>
  );
}

function sorted<Row>(rows: Row[], columns: Column<Row>[]): Row[] {
  const key = columns.find(({ title }) => title.toLowerCase() === param("sort"))?.key;
  if (!key) return rows;
  const sign = param("descending") ? -1 : 1;
  return [...rows].sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return sign * (typeof a === "number" && typeof b === "number" ? a - b : naturalOrder(String(a), String(b)));
  });
}

/** Sorts and pages rows that are all at hand. */
export function SortedTable<Row>(props: TableProps<Row>): JSX.Element {
  const { offset, limit } = pageWindow();
  return (
    <>
      <Table {...props} rows={sorted(props.rows, props.columns).slice(offset, offset + limit)} />
      <Pager total={props.rows.length} />
    </>
  );
}

function pageNumber(): number {
  return Math.max(1, Number.parseInt(param("page") ?? "") || 1);
}

export function pageWindow(): { offset: number; limit: number } {
  return { offset: (pageNumber() - 1) * PAGE_ROWS, limit: PAGE_ROWS };
}

export function Pager({ total }: { total: number }): JSX.Element | null {
  const [page, last] = [pageNumber(), Math.max(1, Math.ceil(total / PAGE_ROWS))];
  if (page === 1 && last === 1) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {page > 1 && <a href={here({ page: Math.min(page - 1, last) })}>Previous</a>}
      <span class="muted">
        Page {page} of {last}, {decimal(total, 0)} rows
      </span>
      {page < last && <a href={here({ page: page + 1 })}>Next</a>}
    </nav>
  );
}
