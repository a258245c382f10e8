import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { Refusal } from "../api/client";
import type { Load } from "../api/hooks";

export interface Parent {
  children?: ComponentChildren;
}

export function Heading({ title, children }: { title: string } & Parent): JSX.Element {
  useEffect(() => {
    document.title = `${title} · lanecost`;
  }, [title]);
  return (
    <div class="heading">
      <h1>{title}</h1>
      {children && <p class="muted">{children}</p>}
    </div>
  );
}

export function Card({ title, tools, children }: { title: string; tools?: ComponentChildren } & Parent): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{typeof value === "number" ? value.toLocaleString("en") : value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Tag({ tone = "", children }: { tone?: "good" | "bad" | "" } & Parent): JSX.Element {
  return <span class={`tag ${tone}`}>{children}</span>;
}

export function Empty({ children }: Parent): JSX.Element {
  return <div class="empty">{children}</div>;
}

/** Names, each with why it was left out. */
export function Reasons({ summary, reasons }: { summary: string; reasons: [string, string][] }): JSX.Element | null {
  if (reasons.length === 0) return null;
  return (
    <details>
      <summary>{summary}</summary>
      <ul>
        {reasons.map(([name, reason]) => (
          <li>
            <code>{name}</code>: {reason}
          </li>
        ))}
      </ul>
    </details>
  );
}

export function Failure({ error, retry }: { error?: Error; retry?: () => void }): JSX.Element | null {
  if (!error) return null;
  // This is how `fetch` says that it got no answer.
  const plainTitle = error instanceof TypeError ? "The request could not be completed" : "That did not work";
  return (
    <div class="failure" role="alert">
      <strong>{error instanceof Refusal ? error.problem.title : plainTitle}</strong>
      <pre>{error.message}</pre>
      {retry && <button onClick={retry}>Try again</button>}
    </div>
  );
}

interface LoadedProps<T> {
  load: Load<T>;
  waiting?: string;
  /** For a list: leave the last answer up, dimmed, so that the page does not jump at each key. */
  keep?: boolean;
  children: (data: T) => ComponentChildren;
}

export function Loaded<T>({ load, waiting = "Loading…", keep, children }: LoadedProps<T>): JSX.Element {
  if (load.error) return <Failure error={load.error} retry={load.reload} />;
  if (load.data === undefined || (load.outdated && !keep)) {
    return (
      <p class="loading" role="status" aria-busy="true">
        {waiting}
      </p>
    );
  }
  return (
    <div class="stack" aria-busy={load.outdated}>
      {children(load.data)}
    </div>
  );
}
