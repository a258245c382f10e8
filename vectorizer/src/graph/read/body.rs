//! An accepted loop, and the order in which its parts are read.

use super::inner_loops::Nest;
use super::{Check, Dependences, Derived, Exit, InnerLoop, Reader, Search, values};
use crate::analysis::{LoopAnalysis, is_annotation};
use crate::graph::hook::Decisions;
use crate::graph::nodes::{Graph, Id, Lane, Op, Rate, Roots};
use crate::graph::target::Target;
use crate::refusal::require;
use crate::{Loop, Refusal};
use llvm::ir::Opcode::*;
use llvm::ir::{Block, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// An accepted loop.
pub struct Body<'m> {
    pub site: Loop<'m>,
    pub analysis: LoopAnalysis<'m>,
    pub graph: Graph,
    /// What `Op::Outer` and `Op::Custom` stand for.
    pub named: Vec<Value<'m>>,
    pub roots: Roots,
    /// The trip count, which is at least 1, as an integer of a pointer's size. With a search, no more are widened.
    pub trips: Id,
    /// For a loop whose trip count is not known when it starts.
    pub search: Option<Search>,
    /// The loops inside it.
    pub inner: Vec<InnerLoop>,
    /// The phis that reduce or recur, in the order of `Op::Start` and of the roots' results.
    pub carried: Vec<Value<'m>>,
    /// The other phis.
    pub derived: Vec<(Value<'m>, Derived)>,
    /// The phis of the exit block.
    pub exits: Vec<(Value<'m>, Exit)>,
    /// What must hold if each iteration runs once.
    pub once: Dependences,
    /// What must hold if a step may run some iterations again.
    pub again: Dependences,
    /// Uniform conditions without which the graph does not compute what the loop does.
    pub premises: Vec<Id>,
    /// The carried floats for which a NaN may stand for a result that vectors cannot tell. The scalar loop then starts over.
    pub doubted: Vec<Value<'m>>,
    /// Whether LLVM 22 would miscompile it in fixed vectors of two lanes.
    pub fails_in_pairs: bool,
}

impl<'m> Body<'m> {
    /// Changes no IR.
    pub fn read(site: &Loop<'m>, target: &Target, decisions: &Decisions<'m>) -> Result<Self, Refusal> {
        // A running total costs more than the reductions, picks and compactions that are tried first.
        match Self::read_as(site, target, decisions, false) {
            Err(Refusal::RunningTotal | Refusal::Recurrence) => Self::read_as(site, target, decisions, true),
            plain => plain,
        }
    }

    fn read_as(
        site: &Loop<'m>,
        target: &Target,
        decisions: &Decisions<'m>,
        reads_scans: bool,
    ) -> Result<Self, Refusal> {
        let mut analysis = site.analyze()?;
        require(!decisions.unit_stride || analysis.assume_unit_strides(), Refusal::NoVariableStride)?;
        let region = &analysis.region;
        require(analysis.is_structured(), Refusal::InnerCycle)?;
        let mut reader = Reader {
            facts: &analysis.facts,
            analysis: &analysis,
            region,
            target,
            decisions,
            graph: Graph::default(),
            named: Vec::new(),
            pointer_bits: site.function.data_layout().pointer_bits(),
            values: FxHashMap::default(),
            reads_scans: reads_scans && analysis.inner.is_empty(),
            premises: Vec::new(),
            has_short_factors: false,
            doubted: None,
            known_results: FxHashMap::default(),
            open: FxHashSet::default(),
            conditions: FxHashMap::default(),
            walks: Vec::new(),
            accesses: Vec::new(),
            carried: Vec::new(),
            derived: Vec::new(),
            nest: Nest::default(),
        };
        reader.kept().into_iter().try_for_each(admit)?;
        let mut search = None;
        let (trips, once, again, stores) = if analysis.inner.is_empty() {
            reader.find_accesses()?;
            reader.merge_tallies();
            let counted = analysis.back_edges().map(|_| reader.trips()).transpose()?;
            reader.classify_phis()?;
            let trips = match counted {
                Some(trips) if !decisions.rare && !decisions.stretches => trips,
                _ => search.insert(reader.search(counted)?).bound.unwrap_or_else(|| reader.offset(-1)),
            };
            (trips, reader.dependences(false)?, reader.dependences(true)?, reader.stores()?)
        } else {
            region.only_exit().ok_or(Refusal::EarlyExit)?;
            require(!decisions.rare && !decisions.stretches, Refusal::OuterChoice)?;
            reader.classify_phis()?;
            let effects = reader.read_nest()?;
            (reader.trips()?, reader.nest_dependences(false)?, reader.nest_dependences(true)?, effects)
        };
        let can_run_twice = stores.is_empty() && search.is_none() && analysis.inner.is_empty() && !decisions.keeps_sums;
        reader.doubted = can_run_twice.then(Vec::new);
        let roots = Roots { stores, results: reader.results(trips)? };
        if roots.stores.iter().any(|&store| reader.graph.rate(store) == Rate::Total) {
            return Err(Refusal::RunningTotal);
        }
        let exits = region.only_exit().filter(|_| search.is_none()).into_iter().flat_map(Block::phis);
        let exits = exits.map(|phi| (phi, reader.exit(phi.incoming_from(region.latch())))).collect();
        require(!decisions.short_factors || reader.has_short_factors, Refusal::NoWideFactor)?;
        let Reader { premises, graph, named, carried, derived, nest, doubted, .. } = reader;
        let fails_in_pairs = crate::apply::becomes_halfword_sqdmulh(site);
        Ok(Self {
            site: site.clone(),
            analysis,
            graph,
            named,
            roots,
            trips,
            search,
            inner: nest.loops,
            carried,
            derived,
            exits,
            once,
            again,
            premises,
            doubted: doubted.unwrap_or_default(),
            fails_in_pairs,
        })
    }

    pub fn carried_index(&self, phi: Value<'m>) -> usize {
        self.carried.iter().position(|&each| each == phi).expect("a phi is carried or derived")
    }

    /// The nodes that the roots or the search need.
    pub fn live(&self, roots: &Roots) -> Vec<Id> {
        let stops = self.search.iter().flat_map(|search| &search.roots.results);
        self.graph.live(&Roots { stores: roots.stores.iter().chain(stops).copied().collect(), ..roots.clone() })
    }

    /// Whether the iterations before the one that a search finds change anything.
    pub fn has_effects(&self) -> bool {
        let is_held = |&result: &Id| matches!(self.graph[result].op, Op::Start(_));
        !self.roots.stores.is_empty() || !self.roots.results.iter().all(is_held)
    }

    /// Whether it takes the least or the greatest of something that has the number of the iteration in it.
    pub fn reduces_places(&self) -> bool {
        let graph = &self.graph;
        let counts = |id| {
            let parts = graph.live(&Roots { stores: Vec::new(), results: vec![id] });
            parts.into_iter().any(|part| graph[part].op == Op::Induction && graph[part].ty.is_int())
        };
        let picks = |id: &Id| matches!(graph[*id].op, Op::Reduce(Lane::SMin | Lane::SMax | Lane::UMin | Lane::UMax, _));
        graph.live(&self.roots).into_iter().filter(picks).any(counts)
    }

    /// Whether all of any number of iterations can load before any of them stores.
    pub fn allows_any_width(&self) -> bool {
        let escapes = self.graph.live(&self.roots).into_iter().any(|id| self.graph[id].op == Op::Escape);
        let is_of_width = |check: &Check| matches!(check, Check::Distance { .. });
        self.once.most_lanes == u32::MAX && !self.once.checks.iter().any(is_of_width) && !escapes
    }

    /// Whether a store may touch what another access does.
    pub fn may_meet_itself(&self) -> bool {
        self.again.most_lanes < u32::MAX || !self.again.checks.is_empty()
    }

    /// Whether the last iteration runs by itself, after the plan's loops.
    pub fn peels_last(&self) -> bool {
        self.exits.iter().any(|(_, exit)| matches!(exit, Exit::Peeled))
    }

    /// Whether an iteration uses a value of the one before it, other than a total.
    pub fn recurs(&self) -> bool {
        let recurs = |id: Id| matches!(self.graph[id].op, Op::Tally | Op::Compact(_) | Op::Scan(_) | Op::Last);
        self.graph.live(&self.roots).into_iter().any(recurs)
    }

    pub fn compacts(&self) -> bool {
        self.roots.stores.iter().any(|&store| matches!(self.graph[store].op, Op::Compact(_)))
    }
}

/// Refuses what has an effect that the graph cannot hold. Other instructions matter only if they are needed.
fn admit(instruction: Value) -> Result<(), Refusal> {
    match instruction.opcode() {
        Some(LLVMCall) if !is_annotation(instruction) && values::intrinsic(instruction).is_none() => {
            return Err(match instruction.callee_name().as_str() {
                "" => Refusal::IndirectCall,
                name => Refusal::Call(name.into()),
            });
        }
        // A local of one iteration would be shared by all the lanes.
        Some(LLVMCall) if instruction.calls("llvm.lifetime") => return Err(Refusal::AtomicOrStack),
        Some(LLVMFence | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMVAArg | LLVMAlloca) => {
            return Err(Refusal::AtomicOrStack);
        }
        Some(LLVMInvoke | LLVMCallBr | LLVMIndirectBr) => return Err(Refusal::UnusualBranch),
        _ => {}
    }
    Ok(())
}

/// Whether an instruction always ends, and touches memory only as a plain load or store.
pub fn only_computes(instruction: Value) -> bool {
    admit(instruction).is_ok() && (instruction.access().is_none() || instruction.is_plain_access())
}
