import type { JSX } from "preact";
import { api, type QueryOf, type Schema } from "../../api";
import { useLoad, useServer } from "../../api/hooks";
import { change } from "../../format";
import { href, param } from "../../route";
import { type Option, ParamSelect } from "../../ui/forms";
import { Card, Empty, Facts, Heading, Loaded } from "../../ui/states";
import { pageWindow } from "../../ui/Table";
import { Changes } from "./Changes";
import { Distribution } from "./Distribution";
import { type Diff, meanChange, tallies } from "./summary";

type Query = QueryOf<"diff">;

export function DiffPage(): JSX.Element {
  const runs = useLoad(api.runs, []);
  const names = runs.data?.items.flatMap(({ run }) => run ?? []) ?? [];
  const cores: Option[] = [["", "all"], ...useServer().cores.map(({ name }) => name)];
  const [before, after] = [param("before"), param("after")];
  const rest = { before_core: param("before_core"), after_core: param("after_core"), plan: param("plan") };
  return (
    <>
      <Heading title="Run against run">
        Two compilers, sets of flags or revisions. For two cores, take one run twice, and a core on each side.
      </Heading>
      <div class="controls">
        <ParamSelect label="Before" name="before" options={names} />
        <ParamSelect label="Core before" name="before_core" options={cores} />
        <ParamSelect label="After" name="after" options={names} />
        <ParamSelect label="Core after" name="after_core" options={cores} />
        <ParamSelect label="Plan" name="plan" options={[["", "LLVM’s pick"], ["best", "the fastest"], "scalar"]} />
      </div>
      {before && after ? (
        <Comparison key={JSON.stringify([before, after, rest])} sides={{ before, after, ...rest }} />
      ) : (
        <Loaded load={runs}>
          {({ total }) => (
            <Empty>
              {total > 1 && (
                <p>
                  <a href={href("/diff", { before: names[1], after: names[0] })}>
                    Compare the latest two: {names[1]} and {names[0]}
                  </a>
                </p>
              )}
              {total > 0 ? "Choose two runs." : "There are no runs yet."} A run is a{" "}
              <a href="/jobs">batch that has a name</a>.
            </Empty>
          )}
        </Loaded>
      )}
    </>
  );
}

function Comparison({ sides }: { sides: Query }): JSX.Element {
  const verdict = param("verdict");
  const selection = {
    search: param("search")?.trim(),
    verdict: verdict === "all" ? undefined : (verdict as Query["verdict"]),
    only_changed: !verdict,
    sort: param("sort") as Query["sort"],
    descending: Boolean(param("descending")),
  };
  return (
    <Loaded load={useLoad(api.diff, [{ ...sides, ...selection, ...pageWindow() }])} keep>
      {(diff) => (
        <>
          <div class="columns">
            <Card title="Summary">
              <Headline diff={diff} />
              <Facts facts={tallies(diff)} />
              <p class="muted">
                Before: {describe(diff.before)}
                <br />
                After: {describe(diff.after)}
                <br />A case is one loop, core and trip. It is unchanged while within the core’s tie margin or the
                sampling error.
              </p>
            </Card>
            <Card title="Distribution">
              <Distribution bins={diff.summary.distribution} />
            </Card>
          </div>
          <Changes diff={diff} />
        </>
      )}
    </Loaded>
  );
}

function Headline({ diff }: { diff: Diff }): JSX.Element {
  const { ratio = 1, significant = false } = diff.summary.geomean ?? {};
  return (
    <div class="headline">
      <strong class={significant ? (ratio > 1 ? "slower" : "faster") : undefined}>
        {change(diff.summary.geomean?.ratio)}
      </strong>
      <p>{meanChange(diff)}</p>
    </div>
  );
}

function describe({ compilers, cores }: Schema["DiffSide"]): string {
  return `${compilers.join(", ")} on ${cores.join(", ")}`;
}
