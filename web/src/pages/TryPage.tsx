import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, type Schema } from "../api";
import { useLoad } from "../api/hooks";
import { tripList, words } from "../format";
import { href, listParam, navigate, param, refine } from "../route";
import { diagnostics, Editor } from "../ui/Editor";
import { CorePicker, Form, Select, WorkButton, WorkloadFields } from "../ui/forms";
import { Card, Heading, Loaded } from "../ui/states";
import { CostChart } from "./kernel/CostChart";
import { isFixed, kernelHref, type Loop, loopsOf, worstChoice } from "./kernel/loop";
import { Advice, Failures, Notes, Validation, Winners } from "./kernel/tables";

const SAMPLE = `void scale(int n, float a,
           const float *restrict x,
           float *restrict y) {
  for (int i = 0; i < n; i++)
    y[i] = a * x[i];
}
`;
const FILES: [string, string][] = [
  ["kernel.c", "C"],
  ["kernel.cpp", "C++"],
  ["kernel.ll", "LLVM IR"],
];

interface Asked {
  source: string;
  name: string;
  cores: string[];
  trips: string;
  flags: string;
}

/** The source is in the fragment, which may be long and is not sent to the server. */
function askedInUrl(): Asked {
  const source = new URLSearchParams(location.hash.slice(1)).get("source");
  return {
    source: source ?? SAMPLE,
    name: param("file") ?? "kernel.c",
    cores: param("cores") ? listParam("cores") : ["neoverse-v1"],
    trips: param("trips") ?? "",
    flags: param("flags") ?? "",
  };
}

export function TryPage(): JSX.Element {
  const asked = askedInUrl();
  const { source, name, flags } = asked;
  const [output, setOutput] = useState("");
  // A link from elsewhere must not have code compiled. It cannot set the history's state, so it gets stored kernels only.
  const submission: number | null = history.state;
  const kernel = location.hash ? param("kernel") : undefined;
  const code = submission ? { source, name, flags: words(flags) } : kernel && { kernel };
  return (
    <>
      <Heading title="Try a loop">Paste a function that has a loop. Ctrl+Enter measures it.</Heading>
      <div class={code ? "columns answered" : undefined}>
        <Question key={JSON.stringify(asked)} asked={asked} output={code ? output : ""} />
        {code && (
          <div class="stack">
            {asked.cores.map((core) => (
              <Answer
                key={`${core} ${submission}`}
                question={{ ...code, core, trips: tripList(asked.trips) }}
                onOutput={setOutput}
              />
            ))}
          </div>
        )}
      </div>
    </>
  );
}

function Question({ asked, output }: { asked: Asked; output: string }): JSX.Element {
  const [source, setSource] = useState(asked.source);
  const [name, setName] = useState(asked.name);
  const [cores, setCores] = useState(asked.cores);
  const submit = (text: (name: string) => string): void => {
    const url = href("/try", { file: name, cores: cores.join(), trips: text("trips"), flags: text("flags") });
    if (cores.length > 0) navigate(`${url}#${new URLSearchParams({ source })}`, Date.now());
  };
  return (
    <Form class="card" onSubmit={submit}>
      <Editor
        text={source}
        problems={source === asked.source ? diagnostics(output, asked.name) : []}
        onInput={setSource}
      />
      <CorePicker chosen={cores} onChange={setCores} />
      <div class="controls">
        <Select label="Language" value={name} options={FILES} onChange={setName} />
        <WorkloadFields trips={asked.trips} flags={asked.flags} />
        <WorkButton disabled={cores.length === 0}>Measure</WorkButton>
      </div>
    </Form>
  );
}

function Answer({
  question,
  onOutput,
}: {
  question: Schema["CompareBody"];
  onOutput: (text: string) => void;
}): JSX.Element {
  const load = useLoad(api.compare, [question]);
  const [key, output] = [load.outdated ? undefined : load.data?.kernel, load.error?.message];
  useEffect(() => {
    if (key) refine({ kernel: key });
  }, [key]);
  useEffect(() => {
    if (!output) return;
    onOutput(output);
    return () => onOutput("");
  }, [output, onOutput]);
  return (
    <Card title={question.core}>
      <Loaded load={load} waiting="Compiling, running and timing every plan…">
        {({ kernel, report }) => (
          <>
            <p class="muted">
              <Validation core={report.core} />
            </p>
            <Failures failures={report.failures} />
            {loopsOf(kernel, report).map((loop) => (
              <LoopAnswer loop={loop} />
            ))}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function LoopAnswer({ loop }: { loop: Loop }): JSX.Element {
  const worst = worstChoice(loop);
  return (
    <>
      <h3>
        {loop.about.function} at {loop.about.loop}: <a href={kernelHref(loop)}>all plans</a>
      </h3>
      {worst && <Advice loop={loop} choice={worst} />}
      <Winners loop={loop} marked={worst?.trip} />
      {loop.choices.filter(({ trip }) => isFixed(trip)).length > 1 && <CostChart loop={loop} />}
      <Notes about={loop.about} />
    </>
  );
}
