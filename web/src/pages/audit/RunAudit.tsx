import type { JSX } from "preact";
import { api, type Schema } from "../../api";
import { useLoad } from "../../api/hooks";
import { decimal, percent } from "../../format";
import { href, param } from "../../route";
import { ParamSelect } from "../../ui/forms";
import { Card, Empty, Facts, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { LLVM } from "../kernel/loop";
import { Regret } from "../kernel/tables";

type Row = Schema["Regret"];

function plansHref({ kernel, toolchain, core, loop, trip, best_plan, function: name }: Row): string {
  return href("/plans", {
    key: kernel,
    core,
    function: name,
    loop,
    trip,
    a: LLVM,
    b: best_plan,
    toolchain,
    b_toolchain: toolchain,
  });
}

const COLUMNS: Column<Row>[] = [
  {
    title: "Loop",
    cell: (row) => (
      <>
        <a href={plansHref(row)}>{row.function}</a>
        <small>{row.loop}</small>
      </>
    ),
  },
  { title: "Regret", kind: "number", cell: ({ regret }) => <Regret share={regret} /> },
  { title: "Core", cell: ({ core }) => core },
  { title: "Trip", cell: ({ trip }) => trip },
  { title: "LLVM’s pick", kind: "code", cell: ({ llvm_plan }) => llvm_plan },
  { title: "Its cycles", kind: "number", cell: ({ llvm_cycles }) => decimal(llvm_cycles) },
  { title: "Best plan", kind: "code", cell: ({ best_plan }) => best_plan },
  { title: "Best cycles", kind: "number", cell: ({ best_cycles }) => decimal(best_cycles) },
];

export function RunAudit(): JSX.Element {
  const run = param("run");
  return (
    <Loaded load={useLoad(api.runs, [])}>
      {({ items }) => (
        <>
          <div class="controls">
            <ParamSelect label="Run" name="run" options={items.flatMap((job) => job.run ?? [])} />
          </div>
          {run ? <Choices run={run} /> : <Empty>Choose a run, to see how good LLVM’s choices were over it.</Empty>}
        </>
      )}
    </Loaded>
  );
}

function Choices({ run }: { run: string }): JSX.Element {
  return (
    <Loaded load={useLoad(api.runAudit, [run])}>
      {({ cases, mean_regret, best_share, correlation, worst }) => (
        <Card title="LLVM’s choices">
          <Facts
            facts={{
              cases,
              "mean regret": percent(mean_regret),
              "ties with the fastest": percent(best_share),
              "rank correlation of speed-ups": decimal(correlation, 2),
            }}
          />
          {worst.length > 0 && <Table label="Worst loops" columns={COLUMNS} rows={worst} />}
        </Card>
      )}
    </Loaded>
  );
}
