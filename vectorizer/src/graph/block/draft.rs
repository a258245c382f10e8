//! From a traced block to its vectors, its stores and the tests that they need. No IR changes here.

use super::motion::RowCounter;
use super::overlap::{self, Hazard};
use super::pack::{Packer, Store, Vectors};
use super::terms::Term;
use super::trace::{Memory, Stored, Traced, Tracer};
use super::wrapping;
use crate::Refusal;
use crate::graph::nodes::{Id, Op, Roots};
use crate::graph::patterns::{Form, Grammar, Instruction, Rule};
use crate::graph::target::{OperationCosts, Target};
use crate::refusal::require;
use itertools::Itertools;
use llvm::analysis::Analyses;
use llvm::ir::Opcode::{LLVMAlloca, LLVMGetElementPtr, LLVMPHI};
use llvm::ir::Value;
use model::plan::{BlockPlan, Sums, Weights};
use rustc_hash::FxHashSet;

/// The families of patterns that work on vectors of any number of lanes.
const FAMILIES: [&str; 10] = ["abd", "avg", "blend", "dot", "mulh", "narrow", "pairs", "round", "sat", "satsum"];
/// A block whose loads are scalars gains nothing unless it stores more elements at once than this.
const FEWEST_LANES: usize = 2;

/// What a plan needs to know of a function.
#[derive(Clone, Copy)]
pub struct Setting<'a, 'm> {
    pub plan: &'a BlockPlan,
    pub target: &'a Target,
    pub analyses: &'a Analyses<'m>,
}

/// One run of a block as it was traced.
pub struct Run<'m> {
    /// How many iterations of a loop over rows it stands for, or else 1.
    pub rows: usize,
    pub memory: Memory<'m>,
    /// The values that it has to give, each with its size.
    pub results: Vec<(Traced, u32)>,
}

/// The same in vectors.
pub struct Step {
    pub stores: Vec<Store>,
    pub results: Vec<Id>,
}

pub struct Draft<'m> {
    pub vectors: Vectors,
    /// What `Op::Outer` stands for.
    pub inputs: Vec<Value<'m>>,
    pub steps: Vec<Step>,
    /// The addresses of the cells that a loop keeps in registers.
    pub kept: Vec<Id>,
    /// The conditions under which the steps do what the source does.
    pub tests: Vec<Id>,
    /// On x86, the instruction that narrows two registers of 16-bit lanes to unsigned bytes.
    pub packs_bytes: Option<&'static Instruction>,
    pub permutes_bytes: bool,
}

/// Whether a slot on the stack is seen only by a block's own loads and stores, and through none of its other `inputs`.
pub fn is_private<'m>(slot: Value<'m>, inputs: &[Value<'m>], is_inside: impl Fn(Value<'m>) -> bool) -> bool {
    let (mut pending, mut seen) = (Vec::from_iter(slot.is(LLVMAlloca).then_some(slot)), FxHashSet::default());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().filter(|&user| seen.insert(user) && !user.calls("llvm.lifetime")) {
            if (user.is(LLVMGetElementPtr) || user.is(LLVMPHI)) && !inputs.contains(&user) {
                pending.push(user);
            } else if user.access().is_none_or(|(_, value)| value.is_pointer()) || !is_inside(user) {
                return false;
            }
        }
    }
    slot.is(LLVMAlloca)
}

impl<'m> Run<'m> {
    /// Leaves out the stores to a local array that the block alone uses, and reads only where it has written.
    pub fn forget_local_arrays(&mut self, inputs: &[Value<'m>], is_private: impl Fn(Value<'m>) -> bool) {
        let Memory { stored, loaded, reads, writes, .. } = &mut self.memory;
        let rows = reads.keys().chain(writes.keys()).map(|&(row, _)| row).unique().into_group_map_by(|row| row.base);
        let is_local = |base: usize| rows[&base].len() == 1 && loaded.iter().all(|cell| cell.row.base != base);
        let local = rows.keys().copied().filter(|&base| is_local(base) && is_private(inputs[base])).collect_vec();
        stored.retain(|(row, _), _| !local.contains(&row.base));
        [reads, writes].into_iter().for_each(|all| all.retain(|(row, _), _| !local.contains(&row.base)));
    }

    pub fn roots(&self) -> Vec<Term> {
        let stored = self.memory.stored.values().map(|stored| stored.value);
        stored.chain(self.results.iter().map(|(result, _)| result.term())).collect()
    }
}

impl<'m> Draft<'m> {
    pub fn new(
        setting: &Setting<'_, 'm>,
        tracer: Tracer<'m>,
        runs: Vec<Run<'m>>,
        counter: Option<RowCounter>,
    ) -> Result<Self, Refusal> {
        let (Setting { plan, target, analyses }, Tracer { mut terms, inputs, .. }) = (*setting, tracer);
        require(runs.iter().all(|run| run.memory.can_load_all()), Refusal::ConditionalAccess)?;
        let (mut vectors, mut steps) = (Vectors::default(), Vec::new());
        let (mut hazards, mut premises) = (Vec::<Hazard>::new(), Vec::new());
        vectors.graph.names = inputs.iter().map(|input| input.name()).collect();
        let grammar = &Grammar::of(target);
        let has_byte_weights = grammar.instruction("mulbytepairs", 8).is_some();
        let mut roots = runs.iter().map(Run::roots).collect_vec();
        for roots in &mut roots {
            if plan.sums == Sums::Butterflies {
                terms.find_butterflies(roots);
            }
            premises.extend(match plan.weights {
                Weights::Any => Vec::new(),
                Weights::ShortSums => terms.shorten_sums(roots, has_byte_weights),
                Weights::Fractions => terms.bound_fractions(roots),
                Weights::Bytes => terms.narrow_taps(roots),
            });
            if plan.sums == Sums::Flat && plan.weights == Weights::Any {
                terms.factor_invariants(roots);
            }
            if plan.sums == Sums::Flat {
                terms.share_row_sums(roots);
            }
        }
        require(plan.weights == Weights::Any || !premises.is_empty(), Refusal::NoWideFactor)?;
        for (run, roots) in runs.iter().zip(&roots) {
            let mut packer = Packer::new(&mut terms, &inputs, &run.memory.loaded, &mut vectors, plan.lanes, grammar);
            require(plan.sums == Sums::Flat || plan.columns || packer.place_network(roots), Refusal::NoSharedSums)?;
            let (values, results) = roots.split_at(run.memory.stored.len());
            let stored = run.memory.stored.values().zip(values).map(|(&stored, &value)| Stored { value, ..stored });
            let mut stored = stored.collect_vec();
            let columns = if plan.columns { packer.store_columns(&mut stored) } else { Vec::new() };
            require(!plan.columns || !columns.is_empty() || !steps.is_empty(), Refusal::NoColumns)?;
            let stores = columns.into_iter().chain(packer.stores(&stored)).sorted_by_key(Store::time).collect_vec();
            let results = run.results.iter().zip(results).map(|(&(traced, bits), &term)| match traced {
                Traced::Pointer { base, .. } => packer.address(base, term, 0),
                Traced::Integer { .. } => packer.value(&[term], bits.next_power_of_two().max(8)),
            });
            let results = results.collect();
            let order = stores.iter().flat_map(|store| store.stretches.clone()).collect_vec();
            hazards.extend(overlap::hazards(&terms, &run.memory, &order, counter.is_some(), analyses));
            steps.push(Step { stores, results });
        }
        premises.extend(wrapping::tests(&mut terms, &runs, counter)?);
        premises.extend(overlap::tests(&mut terms, &hazards, counter)?);
        premises.retain(|&premise| terms.as_constant(premise) != Some(1));
        let can_hold = |&premise: &Term| terms.as_constant(premise) != Some(0) && !terms.varies(premise);
        require(premises.iter().all(can_hold), Refusal::MemoryRecurrence)?;
        let Memory { loaded, kept, .. } = &runs[0].memory;
        let mut packer = Packer::new(&mut terms, &inputs, loaded, &mut vectors, plan.lanes, grammar);
        let tests = premises.into_iter().unique().map(|premise| packer.condition(&[premise])).collect();
        let kept = kept.iter().map(|cell| packer.address(cell.row.base, cell.row.distance, cell.offset)).collect();
        let packs_bytes = grammar.instruction("sqxtun", 16).filter(|it| it.form == Form::Pack);
        let draft = Self { vectors, inputs, steps, kept, tests, packs_bytes, permutes_bytes: grammar.permutes_bytes() };
        let graph = &draft.vectors.graph;
        let loads_vectors = graph.ids().any(|id| matches!(graph[id].op, Op::Span(_)));
        let has_quads = graph.ids().any(|id| matches!(graph[id].op, Op::Machine(it) if it.form == Form::Neighbours(4)));
        require(plan.weights != Weights::Bytes || has_quads, Refusal::NoWideFactor)?;
        let stores_vectors = draft.steps[0].stores.iter().any(|store| store.lanes.len() > FEWEST_LANES);
        require(loads_vectors || stores_vectors, Refusal::NoRows).map(|()| draft)
    }

    /// The values that the steps store or give.
    pub fn roots(&self) -> Roots {
        let of_step =
            |step: &Step| step.stores.iter().map(|store| store.value).chain(step.results.clone()).collect_vec();
        Roots { stores: Vec::new(), results: self.steps.iter().flat_map(of_step).collect() }
    }

    pub fn needed(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        self.vectors.graph.live(&Roots { stores: Vec::new(), results: roots.into_iter().collect() })
    }

    pub fn needed_by(&self, step: &Step) -> Vec<Id> {
        self.needed(step.stores.iter().flat_map(|store| [store.value, store.address]).chain(step.results.clone()))
    }

    /// Applies the families of patterns that match, and notes them and their rules.
    pub fn rewrite(
        &mut self,
        target: &Target,
        families: &[&'static str],
        matched: &mut Vec<&'static str>,
        rules: &mut Vec<&'static Rule>,
    ) {
        let (grammar, mut roots) = (Grammar::of(target), self.roots());
        for &family in families.iter().filter(|family| FAMILIES.contains(family)) {
            if let Some(rewritten) = grammar.rewrite(&mut self.vectors.graph, &roots, family, rules) {
                roots = rewritten;
                matched.push(family);
            }
        }
        let places = self
            .steps
            .iter_mut()
            .flat_map(|step| step.stores.iter_mut().map(|it| &mut it.value).chain(&mut step.results));
        places.zip(roots.results).for_each(|(place, root)| *place = root);
    }

    /// The lists of families that give the cheapest forms, best first.
    pub fn forms(&mut self, target: &Target, costs: &OperationCosts) -> Vec<Vec<&'static str>> {
        let roots = self.roots();
        let variants = Grammar::of(target).search_among(&FAMILIES, &mut self.vectors.graph, &roots, costs);
        variants.into_iter().map(|variant| variant.families).collect()
    }
}
