import type { JSX } from "preact";
import { api, type Schema } from "../../api";
import { useAction, useLoad } from "../../api/hooks";
import { count, unique } from "../../format";
import { param, refine } from "../../route";
import { LoopSource } from "../../ui/code";
import { ParamSelect, ParamTabs, Select, WorkButton } from "../../ui/forms";
import { Card, Empty, Failure, Heading, Loaded, Reasons } from "../../ui/states";
import { CostChart } from "./CostChart";
import { type Loop, loopsOf, worstChoice } from "./loop";
import { Advice, Failures, Notes, Ranking, Validation, Winners } from "./tables";

type Kernel = Schema["KernelDetail"];

export function KernelPage(): JSX.Element {
  const load = useLoad(api.kernel, [param("key") ?? ""]);
  return <Loaded load={load}>{(kernel) => <Cores kernel={kernel} reload={load.reload} />}</Loaded>;
}

function Cores({ kernel, reload }: { kernel: Kernel; reload: () => void }): JSX.Element {
  const { summary, measured } = kernel;
  const fresh = measured.filter(({ stale }) => !stale).map(({ core }) => core);
  const core = param("core") ?? fresh[0] ?? measured[0]?.core;
  const action = useAction();
  const measure = (core: string): void => {
    const trips = measured.find((each) => each.core === core)?.trips;
    action.run(() => api.compare({ kernel: summary.key, core, trips }).then(reload));
  };
  return (
    <>
      <Heading title={summary.name}>{summary.flags.length > 0 && `Compiled with ${summary.flags.join(" ")}`}</Heading>
      <ParamTabs label="Core" name="core" value={core} options={unique(measured.map((each) => each.core))} />
      {core && fresh.includes(core) ? (
        <Costs kernel={kernel} core={core} />
      ) : (
        <>
          <Empty>
            <p>No costs of every plan are stored{core && ` for ${core}`} from today’s compiler and model.</p>
            {core && (
              <WorkButton disabled={action.busy} onClick={() => measure(core)}>
                {action.busy ? "Measuring…" : "Measure now"}
              </WorkButton>
            )}
          </Empty>
          <Failure error={action.error} />
          <Source kernel={kernel} />
        </>
      )}
    </>
  );
}

function Costs({ kernel, core }: { kernel: Kernel; core: string }): JSX.Element {
  return (
    <Loaded load={useLoad(api.costs, [kernel.summary.key, core])}>
      {(report) => {
        const loops = loopsOf(kernel.summary.key, report);
        const named = loops.find(({ about }) => about.function === param("function") && about.loop === param("loop"));
        const loop = named ?? loops[0];
        return (
          <>
            <p class="muted">
              <Validation core={report.core} /> Compiler: {report.compiler}
            </p>
            <Failures failures={report.failures} />
            {loop && loops.length > 1 && <LoopChoice loops={loops} chosen={loop} />}
            {loop ? <LoopCosts kernel={kernel} loop={loop} /> : <Source kernel={kernel} />}
          </>
        );
      }}
    </Loaded>
  );
}

function LoopChoice({ loops, chosen }: { loops: Loop[]; chosen: Loop }): JSX.Element {
  const name = ({ about }: Loop): string => `${about.function} at ${about.loop}`;
  const choose = (value: string): void => {
    const about = loops.find((loop) => name(loop) === value)?.about;
    refine({ function: about?.function, loop: about?.loop });
  };
  return (
    <div class="controls">
      <Select label="Loop" value={name(chosen)} options={loops.map(name)} onChange={choose} />
    </div>
  );
}

function LoopCosts({ kernel, loop }: { kernel: Kernel; loop: Loop }): JSX.Element {
  const choice = loop.choices.find(({ trip }) => trip === param("trip")) ?? worstChoice(loop);
  const { rejected } = loop.about;
  const scales = (
    <ParamTabs
      label="Scale"
      name="scale"
      options={[
        ["", "Cycles"],
        ["relative", "Relative"],
      ]}
    />
  );
  return (
    <>
      {choice && <Advice loop={loop} choice={choice} />}
      <div class="columns lead">
        <Card title="Cycles against trip count" tools={scales}>
          <CostChart loop={loop} relative={param("scale") === "relative"} />
        </Card>
        <Source kernel={kernel} about={loop.about} />
      </div>
      <Card title="Best plan by trip">
        <Winners loop={loop} marked={choice?.trip} />
      </Card>
      {choice && (
        <Card
          title={`All plans at trip ${choice.trip}`}
          tools={
            <ParamSelect label="Trip" name="trip" value={choice.trip} options={loop.choices.map(({ trip }) => trip)} />
          }
        >
          <Ranking loop={loop} choice={choice} />
        </Card>
      )}
      <Reasons
        summary={`${count(rejected.length, "plan")} could not be made`}
        reasons={rejected.map(({ plan, reason }) => [plan, reason])}
      />
    </>
  );
}

function Source({ kernel: { code, summary }, about }: { kernel: Kernel; about?: Schema["LoopReport"] }): JSX.Element {
  return (
    <Card title="Source">
      <LoopSource source={code.source ?? ""} name={summary.name} loop={about?.loop} />
      {about && (
        <p class="muted">
          Called as{" "}
          <code>
            {about.function}({about.arguments.map(({ name, value }) => `${name}: ${value}`).join(", ")})
          </code>
        </p>
      )}
      <Notes about={about} />
    </Card>
  );
}
