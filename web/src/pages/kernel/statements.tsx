// What the pages say of a loop in words.

import type { JSX } from "preact";
import type { Schema } from "../../api";
import { useServer } from "../../api/hooks";
import { decimal, percent } from "../../format";
import { href } from "../../route";
import { DownloadButton } from "../../ui/forms";
import { Link, Notice, Tag } from "../../ui/states";
import { find, LLVM, type Loop, type Measurement, plansHref, predicationHref, ranking } from "./loop";

type AtTrip = { loop: Loop; choice: Schema["Choice"] };

function CoreLink({ name }: { name: string }): JSX.Element {
  const isBuiltIn = useServer().cores.some((core) => core.name === name);
  return <Link to={isBuiltIn ? href("/core", { name }) : undefined}>{name}</Link>;
}

/** A core that came as a file has no page, even if a built-in one has its name. */
export function Validation({ core, isFile }: { core: Schema["CoreSummary"]; isFile?: boolean }): JSX.Element {
  const members = core.members ?? [];
  return (
    <>
      {isFile ? `${core.name}, from a core file,` : <CoreLink name={core.name} />}
      {members.length > 0 ? (
        <>
          {" "}
          is timed on {members.map((name, index) => [index > 0 && ", ", <CoreLink name={name} />])}, and its cycles are
          their geometric mean. The least checked is checked against:
        </>
      ) : (
        " is checked against:"
      )}{" "}
      <Tag>{core.validation}</Tag> Plans within {percent(core.tie_margin)} are tied. {members.length === 0 && core.note}
    </>
  );
}

/** Where a plan that is advised for one trip is slower than LLVM's pick. */
function Losses({ of: { advice } }: { of: Measurement }): JSX.Element | null {
  const losses = advice?.losses ?? [];
  if (losses.length === 0) return null;
  const list = losses.map(({ count, ratio }) => `${count} (${decimal(ratio, 2)} times as long)`);
  return (
    <Notice>
      This plan is slower than LLVM’s pick at {losses.length > 1 ? "trips" : "trip"} {list.join(", ")}.
    </Notice>
  );
}

/** What a reader should do about a loop at one trip. Nothing is advised unless LLVM's pick was measured. */
export function Advice({ loop, choice: { trip, best, tied } }: AtTrip): JSX.Element | null {
  const [llvm, winner] = [find(loop, trip, LLVM), find(loop, trip, best)];
  if (!llvm || !winner?.cycles) return null;
  const cycles = decimal(winner.cycles);
  const verdict = (): JSX.Element | string => {
    if (best !== LLVM && !llvm.cycles) {
      return (
        <>
          LLVM’s pick <strong>gives wrong results</strong>. <code>{best}</code> is right, at {cycles} cycles.
        </>
      );
    }
    if (best !== LLVM) {
      const ratio = decimal((llvm.cycles ?? NaN) / (winner.cycles ?? NaN), 2);
      return (
        <>
          <code>{best}</code> is <strong>{ratio} times as fast</strong> as LLVM’s pick: {cycles} cycles against{" "}
          {decimal(llvm.cycles)}.
        </>
      );
    }
    if (loop.about.no_plan)
      return `LLVM’s pick takes ${cycles} cycles. There was no vector plan to try: ${loop.about.no_plan}.`;
    const isFastest = ranking(loop, trip).every(
      ({ plan, cycles, loses_on }) => !loses_on?.length || (cycles ?? 0) >= (llvm.cycles ?? 0) || tied.includes(plan),
    );
    return isFastest
      ? `LLVM’s pick is the fastest plan or ties with it, at ${cycles} cycles.`
      : `LLVM’s pick takes ${cycles} cycles. Each plan that beats it here loses to it on some core, or on changing data.`;
  };
  return (
    <>
      <p class="advice">
        At trip {trip}, {verdict()} {loop.origin && <a href={plansHref(loop, trip, best)}>See why</a>}
      </p>
      <Losses of={winner} />
      {winner.together_cycles && llvm.cycles && (
        <p>
          With the best plan for each of its loops, the function takes {decimal(winner.together_cycles)} cycles, and is{" "}
          {decimal(llvm.cycles / winner.together_cycles, 2)} times as fast as LLVM’s code.
        </p>
      )}
      {llvm.reordered_cycles && (
        <p class="muted">
          Strict floating point holds this loop back. If its sum may be reordered, LLVM’s pick takes{" "}
          {decimal(llvm.reordered_cycles)} cycles: put <code>#pragma clang loop vectorize(enable)</code> before the
          loop.
        </p>
      )}
    </>
  );
}

/** Whether it pays to run the loop's tail under a mask, at one trip. */
export function Predication({ loop, choice }: AtTrip): JSX.Element {
  const { trip, best_predicated, best_unpredicated, predicated_leads } = choice;
  const [masked, plain] = [best_predicated, best_unpredicated].map((plan) => find(loop, trip, plan)?.cycles);
  if (!masked || !plain) {
    return <p class="predication">No {masked ? "unpredicated" : "predicated"} plan has a cost for this loop here.</p>;
  }
  const isTie = predicated_leads == null;
  const winner = predicated_leads ? "Predicated" : "Unpredicated";
  const ratio = decimal(Math.max(masked, plain) / Math.min(masked, plain), 2);
  return (
    <p class="predication">
      <strong>{isTie ? "Predicated and unpredicated plans tie" : `${winner} wins, ${ratio} times as fast`}</strong> at
      trip {trip}: the best predicated plan takes {decimal(masked)} cycles, and the best unpredicated one{" "}
      {decimal(plain)}. {loop.origin && <Link to={predicationHref(loop, choice)}>See the two side by side</Link>}
    </p>
  );
}

/** The arguments that lanecost was given or worked out, and the contract under which plans were verified. */
export function Call({ about }: { about: Schema["LoopReport"] }): JSX.Element {
  return (
    <>
      <p class="muted">
        Called as{" "}
        <code>
          {about.function}({about.arguments.map(({ name, value }) => `${name}: ${value}`).join(", ")})
        </code>
      </p>
      <Assumptions about={about} />
    </>
  );
}

export function Assumptions({ about: { assumptions = [] } }: { about: Schema["LoopReport"] }): JSX.Element | null {
  if (assumptions.length === 0) return null;
  return (
    <p class="assumptions">
      Verified only for calls that keep to:{" "}
      {assumptions.map((fact) => (
        <Tag>{fact}</Tag>
      ))}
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

export function Failures({ failures }: { failures: Schema["Failure"][] }): JSX.Element {
  return (
    <>
      {failures.map((failure) => (
        <div class="failure">
          <strong>
            Not measured in function <code>{failure.function}</code>
          </strong>
          <pre>{failure.reason}</pre>
        </div>
      ))}
    </>
  );
}

/** In the form that `lanecost compare --format json` prints, and that `lanecost diff` reads. */
export function ResultsDownload({ report }: { report: Schema["Report"] }): JSX.Element {
  const content = (): string => `${JSON.stringify(report, null, 2)}\n`;
  return <DownloadButton label="Download the costs" name={`${report.core.name}.json`} content={content} />;
}
