//! Chooses a plan for each loop of a module, on a copy of it.

use super::ask::{Asker, Knowledge};
use super::blocks::{Unrolled, unrolled};
use super::choose::{choose, why_llvm};
use super::questions::{Asked, Questions};
use super::settings::{Settings, SettingsError};
use super::verdict::{Kept, LoopKey, Verdict, apply_exactly};
use super::warning::{panic_on_request, printable, warn};
use crate::costs::{self, Answer, Choice, Question, Snapshot};
use crate::cutout::movable_callees;
use crate::graph::block::FixedBlock;
use crate::recording::positions;
use crate::{Code, Loop, Options, Pipeline, Plan};
use itertools::Itertools;
use llvm::ir::Opcode::LLVMFRem;
use llvm::ir::{Function, Metadata, Module, Value};
use llvm::passes::VectorLibrary;
use llvm::passes::host::{Host, Phase, remark};
use model::recording::Usage;
use model::tuning::{Decision, PlannedLoop};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;

/// By the name of the function.
pub type Verdicts = FxHashMap<String, Vec<Verdict>>;

/// Why no loop of a module gets a plan.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Costs(#[from] costs::Error),
    #[error(transparent)]
    Llvm(#[from] llvm::Error),
}

#[derive(Default)]
pub struct Decisions {
    pub verdicts: Verdicts,
    /// The loops that a record says are hot.
    pub hot: Vec<PlannedLoop>,
}

struct Found<'m> {
    function: Function<'m>,
    start: Option<Metadata<'m>>,
    /// `None` for a block with no loop.
    target: Option<Loop<'m>>,
    key: LoopKey,
    questions: Result<Questions, Kept>,
    hot: Option<usize>,
}

type Answers = FxHashMap<Question, Answer>;

/// Any loop has a branch that does not lead forward. Asking the compiler's own analyses could change its code.
fn may_loop(function: Function) -> bool {
    let mut passed = FxHashSet::default();
    function.blocks().any(|block| passed.insert(block) && block.successors().any(|next| passed.contains(&next)))
}

/// Those of clang's flags that bear on a loop's code, and that the IR does not record.
pub fn flags(host: &Host) -> Vec<String> {
    let unrolls = host.optimizations().contains("no-interleave-forced-only");
    [format!("-O{}", host.speed)].into_iter().chain((!unrolls).then(|| "-fno-unroll-loops".into())).collect()
}

/// Only a loop that calls a maths function depends on the vector library, which the server may lack.
fn flags_for(target: &Loop, host: &Host, common: &[String]) -> Vec<String> {
    const MATHS: [&str; 9] = ["exp", "log", "pow", "sin", "cos", "tan", "asin", "acos", "atan"];
    let is_maths = |each: Value| {
        let is_called = |name| each.calls(&format!("llvm.{name}"));
        each.is(LLVMFRem) || (each.inputs().any(|input| input.ty().is_float()) && MATHS.into_iter().any(is_called))
    };
    let matters = host.vector_library != VectorLibrary::None && target.instructions().any(is_maths);
    common.iter().cloned().chain(matters.then(|| format!("-fveclib={}", host.vector_library.name()))).collect()
}

/// Each loop that gets no verdict gets its remark here. `plugin` is the file that the compiler loaded.
pub fn decide(module: &Module, host: &Host, plugin: &Path) -> Result<Decisions, Error> {
    let has_work = |&each: &Function| (may_loop(each) || FixedBlock::may_be_in(each)) && !each.name().is_empty();
    let looping: FxHashSet<_> = module.functions().filter(has_work).collect();
    if looping.is_empty() || host.speed < 2 || host.phase == Phase::Link {
        return Ok(Decisions::default());
    }
    let veto = match (host.size > 0, host.optimizations().contains("no-vectorize-forced-only")) {
        (true, _) => Some(Kept::ForSize),
        (_, false) => Some(Kept::SwitchedOff),
        _ => None,
    };
    let (flags, settings) = (flags(host), Settings::of(plugin)?);

    let kept: FxHashSet<_> = looping.iter().flat_map(|&each| movable_callees(each).chain([each])).collect();
    let mut copy =
        module.copy_keeping(&|global| global.as_function().map_or(global.is_variable(), |it| kept.contains(&it)));
    let pipeline = Pipeline::new(&copy, &Options::from_flags(&flags))?;
    pipeline.run_to_vectorizer(&mut copy, false);
    let (mut found, mut decisions) = (Vec::new(), Decisions::default());
    for (code @ Code { function, .. }, loops) in pipeline.all_loops(&copy) {
        let blocks = if veto.is_none() { unrolled(&code, &loops, &settings, &flags) } else { Vec::new() };
        for Unrolled { block, questions, hot } in blocks {
            let (key, index) = (LoopKey::of_block(&block), hot.as_ref().map(|_| decisions.hot.len()));
            decisions.hot.extend(hot);
            found.push(Found {
                function,
                start: block.start(),
                target: None,
                key,
                questions: Ok(questions),
                hot: index,
            });
        }
        let places = LoopKey::of_all(function, &loops).into_iter().zip(positions(&loops));
        for (number, (target, (key, position))) in loops.into_iter().zip(places).enumerate() {
            let flags = flags_for(&target, host, &flags);
            let asker = Asker { target: &target, number, settings: &settings, flags: &flags };
            let knowledge = asker.knowledge(&position);
            let ask = || asker.questions(knowledge.as_ref().map_err(Kept::clone)?);
            let questions = veto.clone().map_or_else(ask, Err);
            let hot = if let Ok(Knowledge::Recorded(usage)) = &knowledge {
                decisions.hot.push(hot_loop(&asker, usage, questions.as_ref().ok()));
                Some(decisions.hot.len() - 1)
            } else {
                None
            };
            found.push(Found { function, start: target.start(), target: Some(target), key, questions, hot });
        }
    }
    panic_on_request("decide");

    let answers = ask_all(&settings, &found.iter().flat_map(|each| &each.questions).collect_vec())?;
    let mut choices = Vec::new();
    for Found { function, start, target, key, questions, hot } in &found {
        let (name, target) = (function.name(), target.as_ref());
        let best = questions.as_ref().map_err(Kept::clone).and_then(|it| best(target, it, &answers, &mut choices));
        if let Some(hot) = *hot {
            decisions.hot[hot].decision = match &best {
                Ok(best) => Decision::Chosen(best[0].0.question.clone().into(), best[0].1.clone()),
                Err(kept) => Decision::Kept(kept.in_brief()),
            };
        }
        match best {
            Ok(best) => {
                let verdict = |(asked, choice)| Verdict { key: *key, choice, setting: setting(asked), hot: *hot };
                decisions.verdicts.entry(name).or_default().extend(best.into_iter().map(verdict));
            }
            Err(kept) => remark(*function, *start, &kept.remark()),
        }
    }
    if let Some(path) = &settings.record {
        Snapshot::record(path, choices)?;
    }
    Ok(decisions)
}

fn hot_loop(asker: &Asker, usage: &Usage, questions: Option<&Questions>) -> PlannedLoop {
    let pair = |asked: &Asked| (asked.question.clone(), asked.calls);
    PlannedLoop {
        function: asker.target.function.name(),
        number: asker.number,
        location: asker.target.location().map(|at| at.to_string()).unwrap_or_default(),
        is_unrolled: false,
        share: usage.share,
        operations: usage.operations,
        questions: questions.iter().flat_map(|it| &it.own).map(pair).collect(),
        outer: questions.and_then(|it| it.outer.as_ref()).map(pair),
        decision: Decision::Open,
    }
}

/// The first of a loop's own questions that has not failed, or else the last.
fn current<'q>(questions: &'q Questions, answers: &Answers) -> Option<&'q Asked> {
    let has_failed =
        |asked: &&Asked| matches!(answers.get(&asked.question), Some(Answer::Failed { refused: false, .. }));
    questions.own.iter().find(|asked| !has_failed(asked)).or(questions.own.last())
}

/// One lookup for all loops, and another for those whose nests turn out to have no costs.
fn ask_all(settings: &Settings, loops: &[&Questions]) -> Result<Answers, costs::Error> {
    let mut answers = Answers::default();
    loop {
        let asked = loops.iter().flat_map(|&each| current(each, &answers).into_iter().chain(&each.outer));
        let open = asked.map(|asked| &asked.question).filter(|question| !answers.contains_key(question));
        let open = open.unique().cloned().collect_vec();
        if open.is_empty() {
            return Ok(answers);
        }
        let given = settings.source.ask(&open)?;
        answers.extend(open.into_iter().zip(given));
    }
}

fn setting(Asked { question, origin, .. }: &Asked) -> String {
    format!("on {} at trip {} ({origin}); loop {}", question.core, question.trip, question.fingerprint())
}

/// The plan that gains most over LLVM's. One with code for some widths is followed by the loop's own, for the others.
/// Adds the choice for each question to `choices`.
fn best<'q>(
    target: Option<&Loop>,
    questions: &'q Questions,
    answers: &Answers,
    choices: &mut Vec<(&'q Question, Choice)>,
) -> Result<Vec<(&'q Asked, Choice)>, Kept> {
    let mut choice_for = |asked: &'q Asked| {
        let costs = measured(&answers[&asked.question])?;
        let choice = choose(target, costs, asked)?;
        choices.push((&asked.key, choice.clone()));
        match &choice.plan {
            Plan::Llvm => return Err(why_llvm(costs, setting(asked))),
            // LLVM's vectorizer can make something other than it is asked for, so it tries on the copy first.
            plan @ Plan::Forced(_) => target.into_iter().try_for_each(|target| apply_exactly(target, plan))?,
            _ => {}
        }
        Ok((asked, choice))
    };
    let gain = |(_, choice): &(_, Choice)| choice.llvm_cycles.unwrap_or(f64::INFINITY) / choice.cycles;
    // Trying one of LLVM's plans can leave nothing of the loop, and only its own questions have those.
    let outer = questions.outer.as_ref().map(&mut choice_for);
    match (current(questions, answers).map(&mut choice_for), outer) {
        (Some(Ok(own)), Some(Ok(outer))) => Ok(match (&own.1.plan, &outer.1.plan) {
            (Plan::Forced(_) | Plan::Own(_), Plan::Block(rows)) if !rows.widths().is_empty() => vec![outer, own],
            _ => vec![if gain(&own) >= gain(&outer) { own } else { outer }],
        }),
        (_, Some(Ok(outer))) => Ok(vec![outer]),
        (own, outer) => own.or(outer).expect("a loop with no question is not asked about").map(|only| vec![only]),
    }
}

fn measured(answer: &Answer) -> Result<&costs::Costs, Kept> {
    match answer {
        Answer::Measured(costs) => Ok(costs),
        Answer::Pending => Err(Kept::Pending),
        Answer::Failed { reason, refused } => {
            // A wrong `-mcpu` or `LANECOST_TRIP` would otherwise make the plugin do nothing, and say nothing.
            if *refused {
                warn(reason);
            }
            Err(Kept::NoCosts(printable(reason)))
        }
    }
}
