import * as Plot from "@observablehq/plot";
import type { JSX } from "preact";
import { decimal, unique } from "../../format";
import { Chart, Legend, logAxis, type Series } from "../../ui/Chart";
import { Empty } from "../../ui/states";
import { find, isFixed, LLVM, type Loop, type Measurement, ranking, SCALAR } from "./loop";

/** Predicated plans are cool and dashed; unpredicated ones are warm and solid. */
const COLORS = {
  predicated: ["var(--blue)", "var(--green)", "var(--sky)"],
  unpredicated: ["var(--vermilion)", "var(--amber)", "var(--purple)"],
};
const SHAPES = [
  ["circle", "●"],
  ["triangle", "▲"],
  ["square", "■"],
] as const;

interface Line extends Series {
  plan: string;
  symbol: Plot.SymbolName;
  dashed: boolean;
}

/** Of each kind, the plans that lead it at the most trips; and then `scalar` and LLVM's pick. */
function leadingLines(loop: Loop, choices: Loop["choices"]): Line[] {
  const leaders = (["predicated", "unpredicated"] as const).flatMap((kind) => {
    const wins = choices.flatMap((choice) => choice[`best_${kind}`] ?? []);
    // To be best of all counts for more than to lead the kind that loses.
    const points = [...wins, ...choices.flatMap(({ best }) => [best, best])];
    const tally = (plan: string): number => points.filter((winner) => winner === plan).length;
    const plans = unique(wins).filter((plan) => plan !== LLVM && plan !== SCALAR);
    plans.sort((a, b) => tally(b) - tally(a));
    const dashed = kind === "predicated";
    return SHAPES.flatMap(([symbol, shape], index): Line[] => {
      const [plan, color = ""] = [plans[index], COLORS[kind][index]];
      return plan ? [{ plan, name: plan, color, symbol, dashed, glyph: dashed ? `╌${shape}╌` : `─${shape}─` }] : [];
    });
  });
  const dashed = loop.results.some(({ plan, predicated }) => plan === LLVM && predicated);
  return [
    ...leaders,
    { plan: SCALAR, name: SCALAR, color: "var(--faint)", symbol: "cross", dashed: false, glyph: "─✚─" },
    { plan: LLVM, name: "LLVM’s pick", color: "var(--text)", symbol: "star", dashed, glyph: dashed ? "╍★╍" : "━★━" },
  ];
}

export function CostChart({ loop, relative }: { loop: Loop; relative?: boolean }): JSX.Element {
  // A logarithmic axis has no place for a count of zero.
  const choices = loop.choices.filter(({ trip }) => isFixed(trip) && Number(trip) > 0);
  if (choices.length < 2) return <Empty>The chart needs costs at two or more fixed trip counts.</Empty>;
  const lines = leadingLines(loop, choices);
  const counts = choices.map(({ trip }) => Number(trip));
  const fastest = new Map(choices.map(({ trip }) => [trip, ranking(loop, trip)[0]?.cycles ?? NaN]));
  const point = {
    x: ({ trip }: Measurement) => Number(trip),
    y: ({ trip, cycles }: Measurement) => (cycles ?? NaN) / (relative ? (fastest.get(trip) ?? NaN) : 1),
  };
  const pointsOf = ({ plan }: Line): Measurement[] => choices.flatMap(({ trip }) => find(loop, trip, plan) ?? []);
  const title = ({ plan, trip, cycles, predicated }: Measurement): string =>
    `${plan}${predicated ? " (predicated)" : ""}\n${decimal(cycles)} cycles at trip ${trip}`;
  const crossovers = loop.crossovers.map(({ after, at }) => ({ after: Math.max(after, Math.min(...counts)), at }));
  const options = (width: number): Plot.PlotOptions => ({
    height: Math.min(380, width * 0.85),
    marginLeft: 46,
    marginTop: 28,
    marginBottom: 38,
    x: { type: "log", label: "trip count", ticks: spread(counts, width / 45) },
    y: {
      ...logAxis(lines.flatMap(pointsOf).map(point.y)),
      label: relative ? "cycles over the fastest plan’s" : "cycles per call",
    },
    marks: [
      Plot.rectX(crossovers, { x1: "after", x2: "at", fill: "var(--text)", fillOpacity: 0.07 }),
      Plot.ruleX(crossovers, { x: "at", stroke: "var(--faint)", strokeDasharray: "2 3" }),
      lines.map((line) => [
        Plot.line(pointsOf(line), {
          ...point,
          stroke: line.color,
          strokeWidth: line.plan === LLVM ? 3 : 1.75,
          strokeDasharray: line.dashed ? "6 4" : undefined,
        }),
        Plot.dot(pointsOf(line), {
          ...point,
          fill: line.color,
          symbol: line.symbol,
          r: line.plan === LLVM ? 4.5 : 3.5,
        }),
      ]),
      Plot.tip(lines.flatMap(pointsOf), Plot.pointer({ ...point, title })),
    ],
  });
  return (
    <>
      <Chart label="Cycles against trip count for the leading plans" options={options} />
      <Legend series={lines} />
      <p class="muted">
        Dashed lines are predicated plans.{" "}
        {crossovers.length > 0 ? "Shaded bands hold a crossover: " : "The lead does not pass between the two kinds."}
        {loop.crossovers
          .map(({ at, predicated }) => `${predicated ? "predicated" : "unpredicated"} plans lead from ${at}`)
          .join("; ")}
        {crossovers.length > 0 && "."}
      </p>
    </>
  );
}

/** Those of the counts, in order, that are far enough apart on a logarithmic axis with room for so many labels. */
function spread(counts: number[], room: number): number[] {
  const step = (Math.max(...counts) / Math.min(...counts)) ** (1 / room);
  return counts.reduce<number[]>((kept, each) => (each >= (kept.at(-1) ?? 0) * step ? [...kept, each] : kept), []);
}
