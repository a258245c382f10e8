//! Where LLVM's cost and the measured one disagree, written up for a bug report.

use super::catalogue::Operation;
use super::loops::reproducer;
use super::tools::Tools;
use super::{Audit, Finding, Kind, OperationCost};
use crate::Error;
use itertools::Itertools;

/// One port more or less makes a factor of two, which whole-numbered costs cannot be expected to follow.
const TOLERATED_FACTOR: f64 = 2.1;

/// Worst first.
pub fn find(audit: &Audit, tools: &Tools, rows: &[(&Operation, OperationCost)]) -> Result<Vec<Finding>, Error> {
    let disagreements = rows.iter().filter_map(|(operation, cost)| {
        let ratio = cost.compiler_cost?.max(1.0) / cost.measured_cost.max(1.0);
        let registers = operation.body.interface().map(|ty| ty.pieces(tools.target.fixed_vector_bits()).len()).max()?;
        let kind = match ratio {
            _ if ratio > TOLERATED_FACTOR && cost.pattern && cost.instructions <= registers => Kind::SumOfParts,
            _ if ratio > TOLERATED_FACTOR => Kind::Overestimate,
            _ if ratio < 1.0 / TOLERATED_FACTOR => Kind::Underestimate,
            _ => return None,
        };
        Some((*operation, cost, kind, ratio))
    });
    let disagreements = disagreements.sorted_by(|a, b| b.3.ln().abs().total_cmp(&a.3.ln().abs())).collect_vec();
    let listings = tools.assembly(&disagreements.iter().map(|each| each.0).collect_vec())?;
    let findings = disagreements.into_iter().zip(listings).map(|((operation, cost, kind, ratio), assembly)| {
        let finding = Finding {
            cost: cost.clone(),
            kind,
            suggested_cost: cost.measured_cost.round().max(1.0) as u32,
            ratio,
            reproducer: tools.module(&reproducer(&operation.body, "reproducer")),
            assembly: assembly.unwrap_or_else(|why| format!("{why}\n")),
            report: String::new(),
        };
        Finding { report: report(audit, &finding), ..finding }
    });
    Ok(findings.collect())
}

fn report(Audit { core, compiler, cycles_per_unit, .. }: &Audit, finding: &Finding) -> String {
    let Finding { cost, suggested_cost, reproducer, assembly, .. } = finding;
    let OperationCost { operation, measured_cost, throughput, instructions, registers, .. } = cost;
    let (name, validation, estimate) = (&core.name, &core.validation, cost.compiler_cost.unwrap_or_default());
    let latency = cost.latency.map_or("none".into(), |latency| latency.to_string());
    let caveat = match cost.pattern {
        true => " The cost is the sum over the instructions; a vectorizer may price the pattern by a hook of its own.",
        false => "",
    };
    format!(
        "### `{operation}` on {name} is costed at {estimate}, and should be about {suggested_cost}

`opt -passes='print<cost-model>' -disable-output reproducer.ll` gives {estimate} for:

```llvm
{reproducer}```

`llc -O3 reproducer.ll` emits:

```asm
{assembly}```

| in a loop, with constants hoisted | |
| --- | --- |
| instructions | {instructions} |
| registers held by constants | {registers} |
| latency in cycles | {latency} |
| reciprocal throughput in cycles | {throughput} |
| the same in units of cost, at {cycles_per_unit} cycles each | {measured_cost} |

The cycles are from lanecost's model of {name} (checked against: {validation}).{caveat}
Compiler: {compiler}
"
    )
}
