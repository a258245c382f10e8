import type { JSX } from "preact";
import { useLoad } from "../../api/hooks";
import { change, cost, decimal } from "../../format";
import { href, param } from "../../route";
import { Snippet } from "../../ui/code";
import { ParamSelect, ParamTabs } from "../../ui/forms";
import { Card, Facts, Heading, Loaded } from "../../ui/states";
import { type Loop, ranking } from "../kernel/loop";
import { Validation } from "../kernel/tables";
import { FlowGraph, Shares } from "./charts";
import { RunDiff, TextDiff } from "./CodeDiff";
import { commands, loadPair, type Pair, type Side, wantedSides } from "./sides";

export function PlansPage(): JSX.Element {
  const [a, b] = wantedSides();
  const load = useLoad(loadPair, [a, b]);
  const stored = load.data?.stored;
  const kernel = href("/kernel", { key: a.kernel, core: a.core, function: a.function, loop: a.loop, trip: a.trip });
  return (
    <>
      <Heading title={`${a.function}: plan against plan`}>
        <a href={kernel}>{a.loop}</a> on {a.core === b.core ? a.core : `${a.core} and ${b.core}`} at trip {a.trip}.{" "}
        {stored && <Validation core={stored.core} />}
      </Heading>
      {stored && <Choices loop={stored} trip={a.trip} a={a.plan} b={b.plan} />}
      <Loaded load={load} waiting="Running both plans…">
        {(pair) => <Comparison {...pair} />}
      </Loaded>
    </>
  );
}

function Choices({ loop, trip, a, b }: { loop: Loop; trip: string; a: string; b: string }): JSX.Element {
  const verified = ranking(loop, trip).filter((result) => result.verified);
  const plans = verified.map(({ plan, cycles }): [string, string] => [plan, `${plan} (${decimal(cycles)})`]);
  return (
    <div class="controls">
      <ParamSelect label="Left plan" name="a" value={a} options={plans} />
      <ParamSelect label="Right plan" name="b" value={b} options={plans} />
      <ParamSelect label="Trip" name="trip" options={loop.choices.map((choice) => choice.trip)} />
    </div>
  );
}

function Comparison({ sides, contrasts, stored }: Pair): JSX.Element {
  const [a, b] = sides;
  const view = param("view");
  const views = (
    <ParamTabs
      label="Listing"
      name="view"
      options={[
        ["", "As run"],
        ["assembly", "Assembly"],
        ["ir", "LLVM IR"],
      ]}
    />
  );
  return (
    <>
      <Card title="Cycles per call">
        <Facts
          facts={{
            [a.name]: cost(a.explained),
            [b.name]: cost(b.explained),
            Change: change(b.explained.cycles / a.explained.cycles),
            Instructions: `${decimal(a.explained.instructions)} → ${decimal(b.explained.instructions)}`,
          }}
        />
        {contrasts.map((sentence) => (
          <p>{sentence}</p>
        ))}
      </Card>
      <div class="columns">
        <Card title="Cycles by cause">
          <Shares sides={sides} field="causes" title="Cause" />
        </Card>
        <Card title="Port pressure, in busy cycles">
          <Shares sides={sides} field="ports" title="Port" />
        </Card>
      </div>
      <Card title="Code" tools={views}>
        {view === "assembly" || view === "ir" ? <TextDiff sides={sides} field={view} /> : <RunDiff sides={sides} />}
      </Card>
      <div class="columns">
        {sides.map((side) => (
          <Details side={side} pragma={stored?.about.plans.find(({ name }) => name === side.plan)?.pragma} />
        ))}
      </div>
    </>
  );
}

function Details({ side, pragma }: { side: Side; pragma?: string | null }): JSX.Element {
  const { graph, rules } = side.explained;
  return (
    <Card title={side.name}>
      {pragma && <Snippet label="Pragma" text={pragma} />}
      <Snippet label="Commands" text={commands(side)} isCommand />
      {graph && <Snippet label="Plan graph" text={graph} />}
      {rules.length > 0 && <p>Rewrites: {rules.join(", ")}</p>}
      <h3>Blocks that ran</h3>
      <FlowGraph side={side} />
      <p class="muted">In order of address. Loops are on the left, and forward jumps on the right.</p>
    </Card>
  );
}
