import type { Schema } from "../../api";
import { change, cost, percent } from "../../format";

export type Change = Diff["changes"]["items"][number];
export type Diff = Schema["DiffPage"];

export function meanChange({ summary: { geomean } }: Diff): string {
  if (!geomean) return "No loop has a cost in both runs.";
  const { ratio, low, high, significant } = geomean;
  const mean = `Cycles changed by ${change(ratio)} in the geometric mean`;
  if (low == null || high == null) return `${mean}, over too few functions for an interval.`;
  const verdict = significant ? "significant" : "not significant";
  return `${mean} (${percent(0.95)} interval ${change(low)} to ${change(high)}: ${verdict}).`;
}

export function tallies({ summary }: Diff): Record<string, number> {
  const { slower, faster, unchanged, changed_plan, failed, appeared, vanished } = summary;
  return { slower, faster, unchanged, "changed plan": changed_plan, failed, appeared, vanished };
}

export function planChange({ before, after, changed_plan }: Change): string {
  return changed_plan ? `${before?.plan} → ${after?.plan}` : ((after ?? before)?.plan ?? "");
}

export function outcomeCost(outcome: Change["before"]): string {
  return cost(outcome ?? { interval: 0 });
}

/** A code span, in which a name can be neither markup, nor a mention, nor the end of a table's cell. */
function literal(text: string): string {
  const fence = "`".repeat(1 + Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length)));
  return text && `${fence} ${text.replace(/\s+/g, " ").replaceAll("|", "\\|")} ${fence}`;
}

/** The summary, and the rows that are on the page. */
export function markdown(diff: Diff): string {
  const { items, total } = diff.changes;
  const row = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const rows = items.map((each) => {
    const names = [each.function, each.loop || each.file, each.core, each.trip, planChange(each)].map(literal);
    return row([...names, outcomeCost(each.before), outcomeCost(each.after), change(each.ratio), each.verdict]);
  });
  const titles = ["function", "loop", "core", "trip", "plan", "before", "after", "change", "verdict"];
  const table = [row(titles), row([...Array(5).fill("---"), ...Array(3).fill("--:"), "---"]), ...rows];
  const paragraphs = [
    `### ${literal(diff.before.name)} → ${literal(diff.after.name)}, plan ${literal(diff.plan)}`,
    meanChange(diff),
    Object.entries(tallies(diff))
      .map(([name, amount]) => `${amount} ${name}`)
      .join(", "),
    rows.length > 0 && table.join("\n"),
    total > rows.length && `And ${total - rows.length} more.`,
  ];
  return `${paragraphs.filter(Boolean).join("\n\n")}\n`;
}
