import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, type Schema } from "../../api";
import { useLoad } from "../../api/hooks";
import { navigate, param, refine } from "../../route";
import { Card, Heading, Loaded, Notice } from "../../ui/states";
import { CostChart } from "../kernel/CostChart";
import { isFixed, kernelHref, type Loop, loopsOf, worstChoice } from "../kernel/loop";
import { Advice, Call, Failures, Notes, Predication, ResultsDownload, Validation } from "../kernel/statements";
import { Ranking, Winners } from "../kernel/tables";
import { coresOf, type Draft, draftHref, draftInUrl, questionOf, useEdits } from "./draft";
import { DraftForm } from "./DraftForm";

/** A message is worded for the command line. */
const CALL_OPTIONS = /--(arg|assume|setup)\b/;

export function TryPage(): JSX.Element {
  const asked = draftInUrl();
  const { draft, isEdited, edit, undo } = useEdits(asked);
  const [output, setOutput] = useState("");
  // A link from elsewhere cannot set the history's state.
  const submission: number | null = history.state;
  const linked = submission || !location.hash ? null : (param("kernel") ?? null);
  const isAnswered = Boolean(submission || linked);
  const measure = (): void => {
    if (coresOf(draft).length === 0) return;
    // Back is to show what was measured before, as it was.
    if (isAnswered) undo();
    navigate(draftHref(draft), Date.now());
  };
  return (
    <>
      <Heading title="Try a loop">Paste a function that has a loop. Ctrl+Enter measures it.</Heading>
      <div class={isAnswered ? "columns answered" : undefined}>
        <DraftForm draft={draft} output={draft.source === asked.source ? output : ""} edit={edit} measure={measure} />
        {isAnswered && (
          <div class={isEdited ? "stack superseded" : "stack"}>
            {isEdited && (
              <Notice>
                What follows is from before your edits. <button onClick={measure}>Measure again</button>{" "}
                <button onClick={undo}>Undo the edits</button>
              </Notice>
            )}
            <Answers key={submission} asked={asked} linked={linked} retry={measure} onOutput={setOutput} />
          </div>
        )}
      </div>
    </>
  );
}

interface Handlers {
  /** Measures what the form holds now. */
  retry: () => void;
  onOutput: (text: string) => void;
}

function Answers({ asked, linked, ...handlers }: { asked: Draft; linked: string | null } & Handlers): JSX.Element {
  return (
    <Loaded load={useLoad(questionOf, [asked, linked])} refusal="This cannot be measured" retry={handlers.retry}>
      {(question) =>
        question ? (
          coresOf(asked).map((core) => <Answer key={core} question={{ ...question, core }} {...handlers} />)
        ) : (
          <Notice>No stored costs belong to what this link holds. Press Measure to have it compiled.</Notice>
        )
      }
    </Loaded>
  );
}

function Answer({ question, retry, onOutput }: { question: Schema["CompareBody"] } & Handlers): JSX.Element {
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
  const reasons = output ? [output] : (load.data?.report.failures.map(({ reason }) => reason) ?? []);
  return (
    <Card title={question.core} tools={key && load.data && <ResultsDownload report={load.data.report} />}>
      <Loaded load={load} waiting="Compiling, running and timing every plan…" retry={retry}>
        {({ kernel, report }) => (
          <>
            <p class="muted">
              <Validation core={report.core} />
            </p>
            <Failures failures={report.failures} />
            {/* No other page can ask for a candidate's costs. */}
            {loopsOf(report, question.candidates ? undefined : { key: kernel, core: question.core }).map((loop) => (
              <LoopAnswer loop={loop} />
            ))}
          </>
        )}
      </Loaded>
      {reasons.some((reason) => CALL_OPTIONS.test(reason)) && (
        <p class="muted">
          Here, what <code>--arg</code>, <code>--assume</code> and <code>--setup</code> take goes under “How it is
          called” in the form.
        </p>
      )}
    </Card>
  );
}

function LoopAnswer({ loop }: { loop: Loop }): JSX.Element {
  const worst = worstChoice(loop);
  return (
    <>
      <h3>
        {loop.about.function} at {loop.about.loop}
        {loop.origin && (
          <>
            : <a href={kernelHref(loop, worst?.trip)}>all plans</a>
          </>
        )}
      </h3>
      {worst && <Advice loop={loop} choice={worst} />}
      {worst && <Predication loop={loop} choice={worst} />}
      <Call about={loop.about} />
      <Winners loop={loop} marked={worst?.trip} />
      {loop.choices.filter(({ trip }) => isFixed(trip)).length > 1 && <CostChart loop={loop} />}
      {!loop.origin &&
        loop.choices.map((choice) => (
          <details open={choice === worst}>
            <summary>All plans at trip {choice.trip}</summary>
            <Ranking loop={loop} choice={choice} />
          </details>
        ))}
      <Notes about={loop.about} />
    </>
  );
}
