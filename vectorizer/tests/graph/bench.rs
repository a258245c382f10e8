//! Collects the planned functions of one target, and has the driver run them.

use crate::cases::Case;
use crate::edits;
use crate::targets::Target;
use itertools::Itertools;
use lanecost_vectorizer::graph::{self, Description, Dispatch, GraphPlan, OperationCosts};
use lanecost_vectorizer::{Loop, Pipeline, Refusal, Width};
use llvm::ir::Module;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

/// Between them, these have each ending and each further choice.
const MASKED_SCHEDULES: [&str; 6] = [
    "ic1-folded-graph",
    "ic3-maskedepilogue-graph",
    "ic2-folded-graph-aligned",
    "ic1-maskedepilogue-graph-upto37",
    "ic5-folded-graph-scalarto3",
    "ic2-vectorepilogue-graph-upto2",
];
const UNMASKED_SCHEDULES: [&str; 4] = [
    "ic2-overlap-graph",
    "ic2-vectorepilogue-graph",
    "ic1-scalarepilogue-graph-aligned",
    "ic1-overlap-graph-scalarto9",
];

/// SVE runs with vectors of 256 bits.
const VSCALE: u32 = 2;

pub struct Bench<'a> {
    target: &'a Target,
    pipeline: Pipeline,
    prepared: Module<'static>,
    folder: tempfile::TempDir,
    objects: Vec<String>,
    declarations: String,
    entries: String,
    faults: Vec<String>,
    /// The rules that have fired, each with a case and its instructions; and those that had an instruction checked.
    fired: BTreeMap<String, String>,
    emitted: BTreeSet<String>,
    random_plans: usize,
}

impl<'a> Bench<'a> {
    pub fn new(target: &'a Target, cases: &[Case]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (prepared, pipeline) = target.prepare(cases, folder.path());
        let (objects, declarations, entries, faults, fired, emitted, random_plans) = Default::default();
        Self {
            target,
            pipeline,
            prepared,
            folder,
            objects,
            declarations,
            entries,
            faults,
            fired,
            emitted,
            random_plans,
        }
    }

    /// Runs `look` on the loop of a copy of a case's function, and gives the copy too.
    fn on_copy<T>(&self, case: &Case, look: impl FnOnce(&Loop) -> T) -> (Module<'static>, T) {
        let module = self.prepared.copy_keeping(&|global| global.name() == case.name);
        let loops = self.pipeline.loops(module.function(&case.name).unwrap());
        let seen = look(&loops[0]);
        drop(loops);
        (module, seen)
    }

    fn keep(&mut self, module: &Module) {
        let name = format!("{}.o", self.objects.len());
        let object = self.pipeline.object(module.clone()).unwrap();
        fs::write(self.folder.path().join(&name), object).unwrap();
        self.objects.push(name);
    }

    /// Adds a changed case, whose longest step is given, to those that the driver runs. Gives the module as it was
    /// before code generation.
    fn add(
        &mut self,
        case: &Case,
        label: &str,
        step: u64,
        change: impl FnOnce(&Loop) -> Result<(), Refusal>,
    ) -> Result<Module<'static>, Refusal> {
        // If LLVM aborts, `--nocapture` shows on what.
        println!("{} {label}", case.name);
        let (mut module, changed) = self.on_copy(case, change);
        changed?;
        module.verify().unwrap_or_else(|fault| panic!("{} {label}: {fault}\n{module}", case.name));
        let symbol = format!("planned{}", self.objects.len());
        self.pipeline.finish(&mut module, &case.name);
        module.function(&case.name).unwrap().set_name(&symbol);
        self.declarations += &format!("Kernel {0}, {symbol}; extern const int {0}_kinds[3];\n", case.name);
        self.entries += &case.entry(label, &symbol, 2 * step + u64::from(self.width(case).lanes) + 2);
        self.keep(&module);
        Ok(module)
    }

    fn add_plan(&mut self, case: &Case, plan: &GraphPlan) -> Result<Module<'static>, Refusal> {
        let step = plan.steps(VSCALE).into_iter().max().unwrap();
        self.add(case, &plan.to_string(), step, |site| graph::apply(site, plan))
    }

    fn width(&self, case: &Case) -> Width {
        let lanes = case.get("lanes").unwrap_or("4").parse::<u32>().unwrap() * self.target.granules;
        Width { lanes, scalable: self.target.scalable }
    }

    fn plan(&self, case: &Case, schedule: &str) -> GraphPlan {
        let words = case.get("choices").into_iter().chain(case.get("rewrites")).flat_map(|words| words.split(' '));
        words.fold(format!("vf{}-{schedule}", self.width(case)), |name, word| name + "-" + word).parse().unwrap()
    }

    /// The plan on which a case's rules are checked.
    fn plainest(&self, case: &Case) -> GraphPlan {
        self.plan(case, if self.target.masks { "ic1-folded-graph" } else { "ic1-scalarepilogue-graph" })
    }

    pub fn describe(&self, case: &Case) -> Result<Description, Refusal> {
        self.on_copy(case, |site| graph::describe(site, &self.plainest(case))).1
    }

    fn require(&mut self, holds: bool, case: &Case, fault: impl FnOnce() -> String) {
        if !holds {
            self.faults.push(format!("{}: {}", case.name, fault()));
        }
    }

    fn check_rules(&mut self, case: &Case) {
        let described = self.describe(case);
        let fired = |rule: &str| described.as_ref().is_ok_and(|it| it.rules.iter().any(|each| each == rule));
        for rule in case.spared() {
            self.require(!fired(rule), case, || format!("{rule} fired: {described:?}"));
        }
        let module = self.add_plan(case, &self.plainest(case));
        if case.get("fires").is_none() {
            return;
        }
        let code = module.map(|module| self.pipeline.assembly(module).unwrap()).unwrap_or_default();
        let words = code.lines().filter(|line| line.starts_with('\t')).flat_map(|line| line.split_whitespace().next());
        let mnemonics = words.filter(|word| !word.starts_with('.')).unique().collect_vec();
        for rule in case.list("fires").filter(|rule| fired(rule)) {
            self.fired.entry(rule.into()).or_insert_with(|| format!("{}: {}", case.name, mnemonics.join(" ")));
        }
        let Some(instruction) = case.emits(self.target.name) else { return };
        for rule in case.list("fires") {
            self.require(fired(rule), case, || format!("{rule} did not fire: {described:?}"));
            self.emitted.insert(rule.into());
        }
        let spellings = [instruction.into(), format!("v{instruction}")];
        let is_emitted = mnemonics.iter().cartesian_product(&spellings).any(|(word, start)| word.starts_with(start));
        self.require(is_emitted, case, || format!("no {instruction} in {}", mnemonics.join(" ")));
    }

    fn check_edits(&mut self, case: &Case) {
        let width = self.width(case);
        for edit in case.get("edits").into_iter().flat_map(|edits| edits.split(' ')) {
            let step = width.lanes * edits::MOST_PARTS * if width.scalable { VSCALE } else { 1 };
            let reason = self.add(case, edit, step.into(), |site| edits::apply(site, edit, width)).err();
            self.require(reason.is_none(), case, || format!("{edit}: {reason:?}"));
        }
    }

    /// The plans that are offered for a case, if it is accepted.
    fn offered(&mut self, case: &Case) -> Option<Vec<GraphPlan>> {
        let (costs, dispatches) = (OperationCosts::default(), [Dispatch::Masked(7), Dispatch::Scalar(7)]);
        let (_, offered) = self.on_copy(case, |site| {
            Ok::<_, Refusal>(
                [graph::dispatching(site, &costs, &dispatches).unwrap_or_default(), graph::candidates(site, &costs)?]
                    .concat(),
            )
        });
        let is_right = match (&offered, case.get("refused").filter(|_| case.get("except") != Some(self.target.name))) {
            (Ok(_), expected) => expected.is_none(),
            (Err(Refusal::FlushesDenormals), _) => self.target.name == "neon32",
            (Err(Refusal::FlushesUnlikeClang), _) => self.target.name == "mve",
            (Err(reason), Some(expected)) => reason.to_string().contains(expected),
            (Err(_), None) => case.get("random").is_some(),
        };
        self.require(is_right, case, || offered.as_ref().err().map_or("it was accepted".into(), Refusal::to_string));
        offered.ok()
    }

    fn check_offer(&mut self, case: &Case, plans: Vec<&GraphPlan>, turn: usize) {
        let may_lack = ["neon32", "mve"].contains(&self.target.name)
            && crate::cases::source(std::slice::from_ref(case)).contains("f32");
        self.require(may_lack || !plans.is_empty(), case, || "no such plan was offered".into());
        let count = if std::env::var_os("LANECOST_ALL_PLANS").is_some() { plans.len() } else { 1 };
        for plan in plans.iter().cycle().skip(turn).take(count) {
            let reason = self.add_plan(case, plan).err();
            self.require(reason.is_none(), case, || format!("{plan} was offered but refused: {reason:?}"));
        }
    }

    pub fn check(&mut self, case: &Case, turn: usize) {
        let is_random = case.get("random").is_some();
        if self.pipeline.loops(self.prepared.function(&case.name).unwrap()).len() != 1 {
            return self.require(is_random, case, || "it should have one innermost loop".into());
        }
        if is_random {
            println!("{}", crate::cases::source(std::slice::from_ref(case)));
        }
        self.check_edits(case);
        let Some(offered) = self.offered(case) else { return };
        if let Some(word) = case.get("denies") {
            self.require(!offered.iter().any(|plan| plan.to_string().contains(word)), case, || {
                format!("{word} is offered")
            });
        }
        if let Some(node) = case.get("has") {
            let plan = self.plan(case, "ic1-scalarepilogue-graph");
            let described = self.on_copy(case, |site| graph::describe(site, &plan)).1;
            let is_there = described.as_ref().is_ok_and(|it| it.graph.split_whitespace().contains(&node))
                || (self.target.scalable && node.starts_with("load-each"));
            self.require(is_there, case, || format!("no {node} in {described:?}"));
        }
        if let Some(word) = case.get("offers") {
            return self.check_offer(
                case,
                offered.iter().filter(|plan| plan.to_string().contains(word)).collect(),
                turn,
            );
        }
        let has_rules = case.get("rewrites").is_some();
        if has_rules {
            self.check_rules(case);
        }
        let wants_all = std::env::var_os("LANECOST_ALL_PLANS").is_some();
        let sample = |plans: &[GraphPlan], count: usize| {
            let from_here = plans.iter().cycle().skip(turn * 7 % plans.len().max(1));
            from_here.take(if wants_all { plans.len() } else { count }).cloned().collect_vec()
        };
        let masked = MASKED_SCHEDULES.iter().filter(|_| self.target.masks || self.target.granules > 1);
        let scheduled = masked.chain(&UNMASKED_SCHEDULES).map(|schedule| self.plan(case, schedule)).collect_vec();
        // A schedule that a case does not allow is passed over, so that each case runs as many as are asked for.
        let scheduled = scheduled.into_iter().filter(|plan| {
            let refusal = self.on_copy(case, |site| graph::describe(site, plan).err()).1;
            !matches!(refusal, Some(Refusal::Stage(_)))
        });
        let scheduled = if has_rules && !wants_all { Vec::new() } else { scheduled.collect_vec() };
        for plan in sample(&scheduled, 2 - usize::from(is_random)) {
            let reason = self.add_plan(case, &plan).err();
            let reason = reason.filter(|reason| {
                matches!(
                    reason,
                    Refusal::CannotJam | Refusal::NoVariableStride | Refusal::NoWideFactor | Refusal::NoSumOverRows
                )
            });
            self.require(reason.is_none(), case, || format!("{plan}: {reason:?}"));
        }
        // A random loop gets one plan of each form of its body.
        let plain = self.plainest(case);
        let form = |plan: &GraphPlan| (plan.rewrites.clone(), plain.clone().read_as(plan), plan.outer);
        let forms = offered.chunk_by(|one, next| !is_random || form(one) == form(next));
        let count = usize::from(is_random || (turn.is_multiple_of(4) && case.spared().count() == 0));
        for plan in forms.flat_map(|plans| sample(plans, count)) {
            let reason = self.add_plan(case, &plan).err();
            self.require(reason.is_none(), case, || format!("{plan} was offered but refused: {reason:?}"));
            self.random_plans += usize::from(is_random);
        }
    }

    pub fn finish(mut self) {
        println!("{} plans, {} of them of random loops", self.objects.len(), self.random_plans);
        assert!(!self.objects.is_empty(), "no case got a plan");
        if std::env::var_os("LANECOST_CASES").is_none() {
            assert!(self.random_plans >= 7, "too few random loops were accepted");
            for (rule, example) in self.fired.iter().filter(|(rule, _)| !self.emitted.contains(*rule)) {
                self.faults.push(format!("no case says what {rule} emits here; {example}"));
            }
        }
        // Code generation alone leaves the loops scalar.
        self.keep(&self.prepared.clone());
        let table =
            format!("{}static const struct Entry entries[] = {{\n{}{{0}}}};\n", self.declarations, self.entries);
        fs::write(self.folder.path().join("entries.h"), table).unwrap();
        let printed = self.target.run("driver/driver.c", self.folder.path(), &self.objects);
        assert!(
            printed.ends_with("finished\n") && !printed.contains(" differs ") && self.faults.is_empty(),
            "{}\n{printed}",
            self.faults.join("\n")
        );
    }
}
