import type { JSX } from "preact";
import { api, type QueryOf, type Schema } from "../../api";
import { useAction, useLoad } from "../../api/hooks";
import { moment } from "../../format";
import { href, param } from "../../route";
import { ParamSelect, WorkButton } from "../../ui/forms";
import { Card, Empty, Facts, Failure, Heading, Loaded } from "../../ui/states";
import { type Column, Pager, pageWindow, Table } from "../../ui/Table";
import { isActive, type Job, jobName, Progress, State } from "./progress";

const COLUMNS: Column<Schema["JobItem"]>[] = [
  {
    title: "Kernel",
    cell: ({ label, kernel, core, state }) =>
      state === "done" ? <a href={href("/kernel", { key: kernel, core })}>{label}</a> : label,
  },
  { title: "Core", cell: ({ core }) => core },
  { title: "State", cell: ({ state }) => <State state={state} /> },
  { title: "Problem", kind: "prose", cell: ({ problem }) => problem && <pre>{problem.detail}</pre> },
];

async function loadJob(id: string, query: QueryOf<"list_items">): Promise<Schema["Page_JobItem"] & { job: Job }> {
  // The job first: once it has ended, the items that follow are final.
  const job = await api.job(id);
  return { job, ...(await api.items(id, query)) };
}

export function JobPage(): JSX.Element {
  const state = param("state") as Schema["State"] | undefined;
  const load = useLoad(loadJob, [param("id") ?? "", { state, ...pageWindow() }], ({ job }) => isActive(job));
  const action = useAction();
  const states = (
    <ParamSelect
      label="State"
      name="state"
      options={[["", "any"], "queued", "running", "done", "failed", "cancelled"]}
    />
  );
  return (
    <Loaded load={load} keep>
      {({ job, items, total }) => {
        const { measured, skipped, failed, running, queued, cancelled } = job;
        return (
          <>
            <Heading title={jobName(job)}>
              Started {moment(job.created_at)}. <a href="/">See the results on the overview</a>
              {job.run && !isActive(job) && (
                <>
                  , <a href={href("/diff", { after: job.run })}>compare them with another run</a> or{" "}
                  <a href={href("/audit", { view: "run", run: job.run })}>audit LLVM’s choices</a>
                </>
              )}
              .
            </Heading>
            <Card
              title="Progress"
              tools={
                <span role="status">
                  <State state={job.state} />
                </span>
              }
            >
              <Progress job={job} />
              <Facts facts={{ measured, "already stored": skipped, failed, running, queued, cancelled }} />
              {isActive(job) && (
                <WorkButton
                  disabled={action.busy}
                  onClick={() => action.run(() => api.cancel(job.id).then(load.reload))}
                >
                  Cancel the rest
                </WorkButton>
              )}
              <Failure error={action.error} />
            </Card>
            <Card title="Kernels" tools={states}>
              {total > 0 ? (
                <Table label="Kernels" columns={COLUMNS} rows={items} />
              ) : (
                <Empty>None is in this state.</Empty>
              )}
              <Pager total={total} />
            </Card>
          </>
        );
      }}
    </Loaded>
  );
}
