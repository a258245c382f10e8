//! The main job: build the plans of each loop, check them, time them and rank them.

mod advice;
mod compiled;
mod dispatch;
mod each_loop;
mod finalists;
mod linked_loop;
mod listing;
mod reordering;
mod results;
mod shortlist;
mod timing;
mod together;

pub use compiled::CompiledRequest;
pub use each_loop::each_loop;
pub use linked_loop::{LinkedLoop, NamedVersion};
pub use listing::list;

use crate::lower::Site;
use crate::report::Failure;
use crate::source::with_prototype;
use crate::{Error, Report, Request, progress, rank};
use compiled::AskedLoop;
use model::call::{MeasuredLoop, Message};

pub fn compare(request: &Request) -> Result<Report, Error> {
    compare_loops(request, &[], results::measure)
}

/// The same, but the `finished` loops are not measured again. The caller is told of each further loop as it is
/// finished, unless that loop is the only one.
pub fn resume(request: &Request, finished: &[MeasuredLoop]) -> Result<Report, Error> {
    compare_loops(request, finished, |linked| {
        let measured = results::measure(linked)?;
        let is_alone = linked.compiled.is_one_function() && linked.target.is_only_loop;
        // After a failure of the machine, the loop may lack a plan that it should have.
        if !is_alone && crate::error::first_machine_failure().is_none() {
            progress::send(&Message::Finished(measured.clone().into())).ok();
        }
        Ok(measured)
    })
}

fn compare_loops(
    request: &Request,
    finished: &[MeasuredLoop],
    measure: impl Fn(&LinkedLoop) -> Result<MeasuredLoop, Error> + Sync + Send,
) -> Result<Report, Error> {
    let request = &*with_prototype(request)?;
    let compiled = CompiledRequest::new(request)?;
    // Unfused forms take half as long again to build, and most plans fuse just as `scalar` does. Ordered sums do not,
    // nor does 32-bit Arm code, whose scalar and vector units LLVM treats apart.
    let fuses_apart = compiled.core.target.isa.description().vectors_fuse_differently;
    let needs_unfused =
        |site: &Site| site.orders_floats || fuses_apart && !site.reassociates || !request.candidates.is_empty();
    let earlier = |target: &AskedLoop| {
        let wanted = (&target.callee.function.name, &target.site.location);
        let found = finished.iter().find(|each| (&each.report.function, &each.report.location) == wanted)?;
        Some((found.clone(), found.arguments_taken.clone()))
    };
    let (compiler, outcomes) = rayon::join(
        || compiled.program.compiler_version(&compiled.compiler),
        || each_loop::each_loop_with(&compiled, needs_unfused, earlier, measure),
    );
    let core = crate::cores::set_summary(&compiled.cores);
    let mut report = Report { core, compiler: compiler?, ..Report::default() };
    for (function, outcome) in outcomes? {
        let reasons = match outcome {
            Ok(measured) => {
                report.loops.push(measured.report);
                report.results.extend(measured.results);
                measured.skipped
            }
            Err(error) => vec![error.to_string()],
        };
        report.failures.extend(reasons.into_iter().map(|reason| Failure { function: function.clone(), reason }));
    }
    rank::rank(&mut report);
    together::note_gains(&compiled, &mut report);
    Ok(report)
}
