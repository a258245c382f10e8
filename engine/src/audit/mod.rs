//! Sets LLVM's cost estimates beside measured costs.

mod bench;
mod catalogue;
pub mod estimate;
mod findings;
mod loops;
mod notation;
mod tools;

pub use model::audit::{Audit, Finding, Kind, OperationCost, Skipped};

use crate::source::Compiler;
use crate::{Error, Request};
use itertools::Itertools;
use model::statistics::{median, rank_correlation};
use tools::Tools;

/// Takes only the core and the toolchain from the request.
pub fn audit(request: &Request) -> Result<Audit, Error> {
    let core = crate::cores::resolve(request)?;
    let compiler = Compiler::new(&core.target, request).version()?;
    let tools = Tools::new(&core.target, request.toolchain.as_deref())?;
    let operations = catalogue::operations(&core.target)?;
    let (timings, estimates) = rayon::join(|| bench::time(&core, &tools, &operations), || tools.estimates(&operations));

    let (mut rows, mut skipped) = (Vec::new(), Vec::new());
    for ((operation, timing), estimate) in operations.iter().zip(timings?).zip(estimates?) {
        match timing {
            Ok(timing) => rows.push((operation, timing, estimate.ok().flatten().filter(|_| operation.is_priced()))),
            Err(why) => skipped.push(Skipped { operation: operation.name.clone(), reason: why.to_string() }),
        }
    }
    let singles = rows.iter().filter(|(operation, ..)| !operation.is_pattern());
    let scales = singles.filter_map(|(_, timing, cost)| Some(timing.throughput / cost.filter(|&cost| cost > 0.0)?));
    let cycles_per_unit = rounded(median(scales));
    if !cycles_per_unit.is_normal() {
        let why = skipped.first().map_or("LLVM gives no costs", |skipped| &skipped.reason);
        return Err(Error::Unsupported(format!("no operation could be audited on {}: {why}", core.name)));
    }
    let rows = rows.into_iter().map(|(operation, timing, compiler_cost)| {
        let cost = OperationCost {
            operation: operation.name.clone(),
            group: operation.group.into(),
            pattern: operation.is_pattern(),
            compiler_cost,
            measured_cost: rounded(rounded(timing.throughput) / cycles_per_unit),
            throughput: rounded(timing.throughput),
            latency: timing.latency.map(rounded),
            instructions: timing.instructions,
            registers: timing.registers,
        };
        (operation, cost)
    });
    let rows = rows.collect_vec();
    let mut audit = Audit {
        core: crate::cores::summary(&core),
        compiler,
        cycles_per_unit,
        correlation: rank_correlation(rows.iter().filter_map(|(_, it)| Some((it.compiler_cost?, it.measured_cost)))),
        findings: Vec::new(),
        operations: rows.iter().map(|(_, cost)| cost.clone()).collect(),
        skipped,
    };
    audit.findings = findings::find(&audit, &tools, &rows)?;
    Ok(audit)
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
