//! How a plan is put together from the editor's operations.

use super::editor::{Stage, StageFault, Steps, Test, Until, jam, legality, row_sums};
use super::nodes::{Id, Op, Roots};
use super::read::Body;
use super::target::Target;
use crate::Refusal;
use crate::Width;
use model::plan::{Dispatch, Ending, GraphPlan};

/// The stage that a plan names, or why one form of a loop does not allow it.
pub fn of(plan: &GraphPlan, body: &Body, roots: &Roots, target: &Target) -> Result<Stage, Refusal> {
    if plan.aligned && plan.width.scalable {
        return Err(StageFault::ScalableAlignment.into());
    }
    if plan.keeps_sums && (plan.jam > 1 || row_sums::find(body, roots).is_empty()) {
        return Err(Refusal::NoSumOverRows);
    }
    if plan.jam > 1 {
        jam::check_jam(&body.site, plan.jam)?;
    }
    let mut stage = vectors(plan, reads_past_last_iteration(body, target), plan.predicated() && !body.recurs());
    if !legality::dependences(body, &stage).checks.is_empty() {
        stage = Stage::version(Test::Apart, stage, Stage::Scalar(Until::End));
    }
    let stage = with_scalar_dispatch(plan, stage);
    legality::check(body, roots, &stage).map(|()| stage)
}

/// The stage that a plan names for a loop that needs no test and no scalar iteration.
pub fn plain(plan: &GraphPlan) -> Stage {
    with_scalar_dispatch(plan, vectors(plan, false, plan.predicated()))
}

fn with_scalar_dispatch(plan: &GraphPlan, stage: Stage) -> Stage {
    let Some(Dispatch::Scalar(limit)) = plan.dispatch else { return stage };
    Stage::version(Test::AtMost(limit), Stage::Scalar(Until::End), stage)
}

/// Whether a group has a gap after its last member that no cheap mask can cover.
pub fn reads_past_last_iteration(body: &Body, target: &Target) -> bool {
    let overshoots = |id: Id| match body.graph[id].op {
        Op::Load(layout) => layout.span < layout.factor && !target.masks(body.graph[id].ty),
        _ => false,
    };
    body.graph.live(&body.roots).into_iter().any(overshoots)
}

/// `peel_last` keeps the last iteration out of unmasked vectors. `peel_masked` allows a mask before the loop.
fn vectors(plan: &GraphPlan, peel_last: bool, peel_masked: bool) -> Stage {
    let width = plan.width;
    let mut stage = loops(plan, peel_last);
    if plan.aligned {
        let until = Until::Aligned(width.lanes);
        let peel =
            if peel_masked { Stage::Widened(width, vec![Steps::Masked(1, until)]) } else { Stage::Scalar(until) };
        stage = peel.then(stage.if_any());
    }
    let Some(Dispatch::Masked(limit)) = plan.dispatch else { return stage };
    let lanes = if width.scalable { width.lanes } else { width.lanes.min(limit.next_power_of_two().max(2)) };
    let step = Steps::Masked(limit.div_ceil(lanes), Until::End);
    Stage::version(Test::AtMost(limit), Stage::Widened(Width { lanes, ..width }, vec![step]), stage)
}

/// The main loop and its ending.
fn loops(plan: &GraphPlan, peel_last: bool) -> Stage {
    let (width, parts) = (plan.width, plan.interleave);
    let whole = |width: Width, steps: &[u32]| {
        let least = Width { lanes: width.lanes * steps[steps.len() - 1], ..width };
        let steps = steps.iter().map(|&parts| Steps::Whole { parts, peel_last }).collect();
        Stage::version(Test::AtLeast(least, peel_last.into()), Stage::Widened(width, steps), Stage::NOTHING)
    };
    let shrinking: &[u32] = if parts > 1 { &[parts, 1] } else { &[1] };
    let narrower = |by: u32| Some(Width { lanes: width.lanes / by, ..width }).filter(|it| it.lanes >= 2 * by.ilog2());
    match plan.ending {
        Ending::ScalarEpilogue => whole(width, &[parts]).then(Stage::Scalar(Until::End)),
        Ending::NarrowerVectors => {
            let epilogue = narrower(4).or(narrower(2)).map_or(Stage::NOTHING, |width| whole(width, &[1]));
            whole(width, shrinking).then(epilogue).then(Stage::Scalar(Until::End))
        }
        Ending::Overlap => {
            let widths = [4, 2].into_iter().filter_map(narrower).map(|width| (width, &[1][..]));
            widths.chain([(width, shrinking)]).fold(Stage::Scalar(Until::End), |shorter, (width, steps)| {
                let steps = steps.iter().map(|&parts| Steps::Whole { parts, peel_last: true });
                let widened = Stage::Widened(width, steps.chain([Steps::Overlapping]).collect());
                Stage::version(Test::AtLeast(width, 0), widened, shorter)
            })
        }
        Ending::MaskedStep => {
            Stage::Widened(width, vec![Steps::Whole { parts, peel_last: true }, Steps::Masked(parts, Until::End)])
        }
        Ending::Folded => Stage::Widened(width, vec![Steps::Folded(parts)]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(name: &str, peel_last: bool, expected: &[&str]) {
        let plan: GraphPlan = name.parse().unwrap();
        let text = vectors(&plan, peel_last, plan.predicated()).to_string();
        assert_eq!(text.lines().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_dispatch_takes_the_narrowest_vectors_that_do() {
        let long = ["else", "  loop of 2 x vf16, short of the last iteration", "  masked step of 2 x vf16 to the end"];
        let short = ["if at most 7 are left", "  masked step of 1 x vf8 to the end"];
        check("vf16-ic2-maskedepilogue-graph-upto7", false, &[&short[..], &long].concat());
    }

    #[test]
    fn a_group_with_a_trailing_gap_leaves_the_last_iteration_scalar() {
        let lines =
            ["if at least 8 + 1 are left", "  loop of 2 x vf4, short of the last iteration", "scalar loop to the end"];
        check("vf4-ic2-scalarepilogue-graph", true, &lines);
    }

    #[test]
    fn the_runs_cover_each_trip_count() {
        for name in ["vf8-ic2-overlap-graph", "vfx4-ic2-maskedepilogue-graph-upto5", "vf16-ic3-vectorepilogue-graph"] {
            let stage = plain(&name.parse().unwrap());
            for count in 1..200 {
                let runs = stage.runs(count, 2);
                let room: u64 = runs.iter().map(|run| run.lanes * run.times).sum();
                assert!((count..count + runs.last().unwrap().lanes).contains(&room), "{name} at {count}: {runs:?}");
            }
        }
    }

    #[test]
    fn peeling_can_use_up_the_iterations() {
        let lines =
            ["masked step of 1 x vf4 until aligned", "if at most 0 are left", "else", "  masked loop of 1 x vf4"];
        check("vf4-ic1-folded-graph-aligned", false, &lines);
    }
}
