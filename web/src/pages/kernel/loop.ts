import type { Schema } from "../../api";
import { naturalOrder } from "../../format";
import { href } from "../../route";

export type Measurement = Schema["Measurement"];

export const LLVM = "llvm";
export const SCALAR = "scalar";

/** What a report says of one loop. */
export interface Loop {
  kernel: string;
  core: Schema["CoreSummary"];
  about: Schema["LoopReport"];
  results: Measurement[];
  /** Fixed counts in order, and then ranges and mixes. */
  choices: Schema["Choice"][];
  crossovers: Schema["Crossover"][];
}

export function isFixed(trip: string): boolean {
  return /^\d+$/.test(trip);
}

export function loopsOf(kernel: string, report: Schema["Report"]): Loop[] {
  return report.loops.map((about) => {
    const isOwn = (row: { function: string; loop: string }): boolean =>
      row.function === about.function && row.loop === about.loop;
    const choices = report.choices.filter(isOwn);
    choices.sort((a, b) => Number(isFixed(b.trip)) - Number(isFixed(a.trip)) || naturalOrder(a.trip, b.trip));
    const [results, crossovers] = [report.results.filter(isOwn), report.crossovers.filter(isOwn)];
    return { kernel, core: report.core, about, results, choices, crossovers };
  });
}

export function find(loop: Loop, trip: string, plan?: string | null): Measurement | undefined {
  return loop.results.find((result) => result.trip === trip && result.plan === plan);
}

/** Fastest first, and then the plans with no cost. */
export function ranking(loop: Loop, trip: string): Measurement[] {
  const results = loop.results.filter((result) => result.trip === trip);
  return results.sort((a, b) => (a.cycles ?? Number.MAX_VALUE) - (b.cycles ?? Number.MAX_VALUE));
}

/** Where LLVM's pick does worst. */
export function worstChoice({ choices }: Loop): Schema["Choice"] | undefined {
  return [...choices].sort((a, b) => (b.llvm_regret ?? 0) - (a.llvm_regret ?? 0))[0];
}

export function kernelHref({ kernel, core, about }: Loop, trip?: string): string {
  return href("/kernel", { key: kernel, core: core.name, function: about.function, loop: about.loop, trip });
}

/** The page that sets a plan against LLVM's, or LLVM's against its nearest rival. */
export function plansHref(loop: Loop, trip: string, plan: string): string {
  const rival = ranking(loop, trip).find((result) => result.verified && result.plan !== LLVM);
  const { kernel, core, about } = loop;
  const b = plan === LLVM ? (rival?.plan ?? SCALAR) : plan;
  return href("/plans", { key: kernel, core: core.name, function: about.function, loop: about.loop, trip, a: LLVM, b });
}
