import type { JSX } from "preact";
import type { Schema } from "../../api";
import { change, decimal, percent } from "../../format";
import { href } from "../../route";
import { barStyle } from "../../ui/Chart";
import { shade } from "../../ui/heat";
import { Tag } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { find, kernelHref, LLVM, type Loop, type Measurement, plansHref, ranking } from "./loop";

type Choice = Schema["Choice"];

export function Validation({ core }: { core: Schema["CoreSummary"] }): JSX.Element {
  return (
    <>
      <a href={href("/core", { name: core.name })}>{core.name}</a> is checked against: <Tag>{core.validation}</Tag>{" "}
      Plans within {percent(core.tie_margin)} are tied.
    </>
  );
}

export function Regret({ share }: { share?: number | null }): JSX.Element {
  return <span class={`regret ${shade(share ?? 0)}`}>{percent(share)}</span>;
}

/** What a reader should do about a loop at one trip, in a sentence. */
export function Advice({ loop, choice: { trip, best } }: { loop: Loop; choice: Choice }): JSX.Element | null {
  const [llvm, winner] = [find(loop, trip, LLVM)?.cycles, find(loop, trip, best)?.cycles];
  if (!llvm || !winner) return null;
  return (
    <p class="advice">
      At trip {trip},{" "}
      {best === LLVM ? (
        <>LLVM’s pick is the fastest plan or ties with it, at {decimal(llvm)} cycles.</>
      ) : (
        <>
          <code>{best}</code> is <strong>{decimal(llvm / winner, 2)} times as fast</strong> as LLVM’s pick:{" "}
          {decimal(winner)} cycles against {decimal(llvm)}.
        </>
      )}{" "}
      <a href={plansHref(loop, trip, best)}>See why</a>
    </p>
  );
}

export function Notes({ about }: { about?: Schema["LoopReport"] }): JSX.Element {
  return (
    <>
      {about?.notes.map((note) => (
        <p class="muted">Note: {note}</p>
      ))}
    </>
  );
}

export function Winners({ loop, marked }: { loop: Loop; marked?: string }): JSX.Element {
  const cycles = (title: string, plan: (choice: Choice) => string | null | undefined): Column<Choice> => ({
    title,
    kind: "number",
    cell: (choice) => <span title={plan(choice) ?? ""}>{decimal(find(loop, choice.trip, plan(choice))?.cycles)}</span>,
  });
  const columns: Column<Choice>[] = [
    { title: "Trip", cell: ({ trip }) => <a href={kernelHref(loop, trip)}>{trip}</a> },
    { title: "Best plan", kind: "code", cell: ({ trip, best }) => <a href={plansHref(loop, trip, best)}>{best}</a> },
    cycles("Cycles", ({ best }) => best),
    cycles("LLVM", () => LLVM),
    { title: "LLVM’s regret", kind: "number", cell: ({ llvm_regret }) => <Regret share={llvm_regret} /> },
    cycles("Predicated", (choice) => choice.best_predicated),
    cycles("Unpredicated", (choice) => choice.best_unpredicated),
    { title: "Over scalar", kind: "number", cell: ({ speedup }) => speedup && `${decimal(speedup, 2)}×` },
  ];
  return (
    <Table label="Best plan by trip" columns={columns} rows={loop.choices} isMarked={({ trip }) => trip === marked} />
  );
}

export function Ranking({ loop, choice }: { loop: Loop; choice: Choice }): JSX.Element {
  const rows = ranking(loop, choice.trip);
  const costs = rows.flatMap(({ cycles }) => cycles ?? []);
  const notes = ({ plan, problem, verified, sampled }: Measurement): JSX.Element => {
    const same = loop.about.plans.find(({ name }) => name === plan)?.same_code ?? [];
    return (
      <>
        {plan === choice.best ? <Tag tone="good">best</Tag> : choice.tied.includes(plan) && <Tag>tied</Tag>}
        {plan === LLVM && <Tag>LLVM’s pick</Tag>}
        {sampled && <Tag>cold call</Tag>}
        {!verified && <Tag tone="bad">not verified</Tag>} {problem}
        {same.length > 0 && (
          <span class="muted" title={same.join(", ")}>
            same code as {same[0]}
            {same.length > 1 && ` and ${same.length - 1} more`}
          </span>
        )}
      </>
    );
  };
  const columns: Column<Measurement>[] = [
    { title: "Rank", kind: "number", cell: (row) => row.verified && rows.indexOf(row) + 1 },
    {
      title: "Plan",
      kind: "code",
      cell: ({ plan, verified }) => (verified ? <a href={plansHref(loop, choice.trip, plan)}>{plan}</a> : plan),
    },
    {
      title: "Cycles",
      kind: "number",
      cell: (row) => (
        <span class="bar wide" style={barStyle((row.cycles ?? 0) / Math.max(...costs))}>
          {decimal(row.cycles)}
        </span>
      ),
    },
    { title: "±", kind: "number", cell: ({ interval }) => interval > 0 && decimal(interval) },
    { title: "Over fastest", kind: "number", cell: ({ cycles }) => change(cycles && cycles / Math.min(...costs)) },
    { title: "Instructions", kind: "number", cell: ({ instructions }) => decimal(instructions) },
    { title: "Tail", cell: ({ predicated }) => (predicated ? "predicated" : "unpredicated") },
    { title: "Notes", kind: "prose", cell: notes },
  ];
  return <Table label="Ranked plans" columns={columns} rows={rows} isMarked={({ plan }) => plan === LLVM} />;
}

export function Failures({ failures }: { failures: Schema["Failure"][] }): JSX.Element {
  return (
    <>
      {failures.map((failure) => (
        <div class="failure">
          <strong>Not measured in {failure.function}</strong>
          <pre>{failure.reason}</pre>
        </div>
      ))}
    </>
  );
}
