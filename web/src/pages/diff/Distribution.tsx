import * as Plot from "@observablehq/plot";
import type { JSX } from "preact";
import type { Schema } from "../../api";
import { change, count } from "../../format";
import { Chart, Legend } from "../../ui/Chart";
import { Empty } from "../../ui/states";

const VERDICTS = [
  { name: "faster", color: "var(--blue)", glyph: "◀" },
  { name: "unchanged", color: "var(--faint)", glyph: "■" },
  { name: "slower", color: "var(--vermilion)", glyph: "▶" },
];

/** The axis is logarithmic, so that twice as fast and twice as slow lie equally far from its middle. */
export function Distribution({ bins }: { bins: Schema["DiffBin"][] }): JSX.Element {
  if (bins.length === 0) return <Empty>There is nothing to compare.</Empty>;
  const reach = Math.max(0.1, ...bins.flatMap(({ low, high }) => [-Math.log(low), Math.log(high)]));
  const tallest = Math.max(...bins.map(({ cases }) => cases));
  const options = (width: number): Plot.PlotOptions => ({
    height: 190,
    marginBottom: 38,
    marginTop: 28,
    marginLeft: 48,
    x: {
      domain: [-reach, reach],
      ticks: ticks(reach, width).map(Math.log),
      tickFormat: (at: number) => (at === 0 ? "0" : change(Math.exp(at), 0)),
      label: "change in cycles",
    },
    // A few outliers must show beside thousands of cases that did not change.
    y: { type: "sqrt", label: "cases", grid: true, ticks: Math.min(3, tallest), tickFormat: ",d" },
    color: { domain: VERDICTS.map(({ name }) => name), range: VERDICTS.map(({ color }) => color) },
    marks: [
      Plot.rectY(bins, {
        x1: ({ low }) => Math.log(low),
        x2: ({ high }) => Math.log(high),
        y: "cases",
        fill: "verdict",
        insetLeft: 0.5,
        insetRight: 0.5,
        title: ({ low, high, cases }) => `${count(cases, "case")}, ${change(low)} to ${change(high)}`,
      }),
      Plot.ruleY([0]),
    ],
  });
  return (
    <>
      <Chart label="Histogram of the changes in cycles" options={options} />
      <Legend series={VERDICTS} />
    </>
  );
}

/** Round ratios within reach of 1, as many as have room for their labels. */
function ticks(reach: number, width: number): number[] {
  const gap = (2 * reach * 60) / width;
  const outwards = (ratios: number[]): number[] => {
    let last = 0;
    return ratios.filter((ratio) => {
      const distance = Math.abs(Math.log(ratio));
      const fits = distance <= reach && distance - last >= gap;
      if (fits) last = distance;
      return fits;
    });
  };
  return [1, ...outwards([0.95, 0.9, 0.75, 0.5, 0.25, 0.1, 0.01]), ...outwards([1.05, 1.1, 1.25, 1.5, 2, 4, 10, 100])];
}
