//! The state of reading one loop, which the other files here add their parts to.

use super::access::Access;
use super::inner_loops::Nest;
use super::{Derived, Exit, Progression};
use crate::Refusal;
use crate::analysis::{LoopAnalysis, Region};
use crate::graph::code::scalar_of;
use crate::graph::hook::Decisions;
use crate::graph::nodes::{Graph, Id, Op, Range, Scalar};
use crate::graph::target::Target;
use llvm::analysis::{LoopFacts, Scev};
use llvm::ir::{Block, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Reader<'a, 'm> {
    pub(super) facts: &'a LoopFacts<'m>,
    pub(super) analysis: &'a LoopAnalysis<'m>,
    pub(super) region: &'a Region<'m>,
    pub(super) target: &'a Target,
    pub(super) decisions: &'a Decisions<'m>,
    pub(super) graph: Graph,
    pub(super) named: Vec<Value<'m>>,
    pub(super) pointer_bits: u32,
    pub(super) values: FxHashMap<Value<'m>, Id>,
    /// Whether a total that the loop itself uses is read as a running one.
    pub(super) reads_scans: bool,
    pub(super) premises: Vec<Id>,
    pub(super) has_short_factors: bool,
    /// See [`super::Body::doubted`]. None where the loop cannot run twice.
    pub(super) doubted: Option<Vec<Value<'m>>>,
    /// What a carried value is after the iterations, where reading the body has shown that.
    pub(super) known_results: FxHashMap<Value<'m>, Id>,
    /// The recurrences whose next value is being read.
    pub(super) open: FxHashSet<Value<'m>>,
    pub(super) conditions: FxHashMap<Block<'m>, Id>,
    /// One for each of the analysis's.
    pub(super) walks: Vec<Progression>,
    /// In program order.
    pub(super) accesses: Vec<Access<'m>>,
    pub(super) carried: Vec<Value<'m>>,
    pub(super) derived: Vec<(Value<'m>, Derived)>,
    pub(super) nest: Nest<'m>,
}

impl<'m> Reader<'_, 'm> {
    /// The instructions that the hook leaves to the editor.
    pub(super) fn kept(&self) -> Vec<Value<'m>> {
        let is_kept = |&each: &Value<'m>| !self.decisions.dropped.contains(&each) && !self.decisions.replaces(each);
        self.region.instructions().filter(is_kept).collect()
    }

    pub(super) fn scalar(&self, ty: Type<'m>) -> Result<Scalar, Refusal> {
        scalar_of(ty, self.pointer_bits).ok_or(Refusal::UnusualType)
    }

    pub(super) fn expression(&mut self, expression: Scev) -> Result<Id, Refusal> {
        let ty = self.scalar(self.facts.type_of(expression))?;
        if !self.facts.can_expand(expression) {
            return Err(Refusal::NotComputable);
        }
        let (low, high) = self.facts.range(expression);
        Ok(self.graph.leaf(Op::Expression(expression), ty, Range::new(low, high)))
    }

    /// The number by which the graph names a value.
    pub(super) fn number_of(&mut self, value: Value<'m>) -> usize {
        self.graph.names.push(value.name());
        self.named.push(value);
        self.named.len() - 1
    }

    /// How an integer or a pointer moves, if that is known for certain.
    pub(super) fn progression(&mut self, value: Value<'m>) -> Option<Progression> {
        let affine = self.facts.affine(self.facts.expression(value)?)?;
        Some(Progression { start: self.expression(affine.start).ok()?, step: self.expression(affine.step).ok()? })
    }

    /// The constant that a node is, or that it is assumed to be.
    pub(super) fn assumed_integer(&self, id: Id) -> Option<i64> {
        let Op::Expression(expression) = self.graph[id].op else { return self.graph.as_integer(id) };
        self.facts.value_of(self.facts.assuming(expression))?.integer()
    }

    pub(super) fn trips(&mut self) -> Result<Id, Refusal> {
        let back_edges = self.analysis.back_edges().ok_or(Refusal::Uncounted)?;
        let counter = self.facts.type_of(back_edges);
        let bits = self.scalar(counter)?.bits();
        // A loop that walks through memory ends before its count can wrap.
        let walks = self.accesses.iter().any(|access| access.always && self.step(access).is_some_and(|step| step != 0));
        let ((low, high), most) = (self.facts.range(back_edges), self.facts.trip_facts().most);
        let is_bounded = (1..1 << 31).contains(&most);
        if !(walks || self.nest.walks || is_bounded || bits < self.pointer_bits || (low >= 0 && high < 1 << 31)) {
            return Err(Refusal::CountTooLarge);
        }
        let trips = self.expression(self.facts.trips(back_edges, self.pointer_bits))?;
        if is_bounded {
            self.graph.restrict(trips, Range::new(1, most));
        }
        Ok(trips)
    }

    pub(super) fn exit(&mut self, value: Value<'m>) -> Exit {
        if !self.region.defines(value) {
            return Exit::Outer;
        }
        let latch = self.region.latch();
        let is_result = |&phi: &Value<'m>| phi.incoming_from(latch) == value && self.reduces(phi);
        let exit = self.carried.iter().position(is_result).map(Exit::Carried);
        exit.or_else(|| self.progression(value).map(Exit::Induction)).unwrap_or(Exit::Peeled)
    }
}
