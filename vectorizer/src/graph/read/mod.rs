//! Builds the plan graph of a loop, or says why the loop is not accepted.

mod accesses;
mod carried;
mod dependence;
mod memory;
mod picked;
mod values;

pub use dependence::{Check, Dependences, Extent};

use super::code::{Block, Type, Value};
use super::hook::Decisions;
use super::nodes::{Graph, Id, Op, Range, Rate, Roots, Scalar};
use super::target::Target;
use crate::{Loop, ir};
use accesses::{Access, Base};
use llvm::analysis::{LoopFacts, Scev};
use llvm_sys::LLVMOpcode::*;
use rustc_hash::{FxHashMap, FxHashSet};

const MOST_INSTRUCTIONS: usize = 500;

/// An accepted loop.
pub struct Body {
    pub facts: LoopFacts,
    pub shape: Shape,
    pub graph: Graph,
    pub roots: Roots,
    /// The trip count, which is at least 1, as an integer of a pointer's size.
    pub trips: Id,
    /// The phis that reduce or recur, in the order of `Op::Start` and of the roots' results.
    pub carried: Vec<Value>,
    /// The other phis.
    pub derived: Vec<(Value, Derived)>,
    /// The phis of the exit block.
    pub exits: Vec<(Value, Exit)>,
    /// What must hold if each iteration runs once.
    pub once: Dependences,
    /// What must hold if a step may run some iterations again.
    pub again: Dependences,
    /// Whether LLVM 22 would miscompile it in fixed vectors of two lanes.
    pub fails_in_pairs: bool,
}

/// The blocks of a loop that leaves only from its latch.
pub struct Shape {
    pub preheader: Block,
    /// Each comes after its predecessors, so the header is first and the latch last.
    pub blocks: Vec<Block>,
    pub exit: Block,
}

/// `start + step * iteration`, both uniform.
#[derive(Clone, Copy)]
pub struct Progression {
    pub start: Id,
    pub step: Id,
}

/// A phi whose value follows from the number of the iteration.
#[derive(Clone, Copy)]
pub enum Derived {
    Induction(Progression),
    /// What lies at an address, with its alignment.
    Loaded(Progression, u32),
}

/// A value that is used after the loop.
#[derive(Clone, Copy)]
pub enum Exit {
    Outer,
    Carried(usize),
    Induction(Progression),
    /// Any other. It comes from a scalar copy of the last iteration.
    Peeled,
}

impl Shape {
    fn of(facts: &LoopFacts) -> Result<Self, String> {
        let outline = facts.outline();
        if outline.exiting.is_null() || outline.exiting != outline.latch || outline.exit.is_null() {
            return Err("it does not leave only at the end of an iteration".into());
        }
        if !outline.closed {
            return Err("it is not in loop-simplify and LCSSA form".into());
        }
        let blocks = facts.blocks().into_iter().map(Block).collect();
        let shape = Self { preheader: Block(outline.preheader), blocks, exit: Block(outline.exit) };
        if shape.instructions().count() > MOST_INSTRUCTIONS {
            return Err(format!("it has more than {MOST_INSTRUCTIONS} instructions"));
        }
        let inner = &shape.blocks[..shape.blocks.len() - 1];
        let goes_back = |(at, block): (usize, &Block)| block.successors().any(|to| shape.blocks[..=at].contains(&to));
        if inner.iter().enumerate().any(goes_back) || shape.latch() != Block(outline.latch) {
            return Err("its body has a cycle of its own".into());
        }
        Ok(shape)
    }

    pub fn header(&self) -> Block {
        self.blocks[0]
    }

    pub fn latch(&self) -> Block {
        self.blocks[self.blocks.len() - 1]
    }

    fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    fn defines(&self, value: Value) -> bool {
        value.block().is_some_and(|block| self.blocks.contains(&block))
    }
}

struct Reader<'a> {
    facts: &'a LoopFacts,
    shape: &'a Shape,
    target: &'a Target,
    decisions: &'a Decisions<'a>,
    graph: Graph,
    pointer_bits: u32,
    /// A `noalias` scope that opens in the loop says nothing about two different iterations.
    trusts_scopes: bool,
    values: FxHashMap<Value, Id>,
    /// The recurrences whose next value is being read.
    open: FxHashSet<Value>,
    conditions: FxHashMap<Block, Id>,
    bases: Vec<Base>,
    /// In program order.
    accesses: Vec<Access>,
    carried: Vec<Value>,
    derived: Vec<(Value, Derived)>,
}

impl Body {
    /// Changes no IR.
    pub fn read(site: &Loop, target: &Target, decisions: &Decisions) -> Result<Self, String> {
        let facts = unsafe { LoopFacts::new(site.analyses, site.header) };
        let shape = Shape::of(&facts)?;
        let mut reader = Reader {
            facts: &facts,
            shape: &shape,
            target,
            decisions,
            graph: Graph::default(),
            pointer_bits: shape.exit.pointer_bits(),
            trusts_scopes: !shape.instructions().any(|each| ir::calls(each.0, values::SCOPE_DECLARATION)),
            values: FxHashMap::default(),
            open: FxHashSet::default(),
            conditions: FxHashMap::default(),
            bases: Vec::new(),
            accesses: Vec::new(),
            carried: Vec::new(),
            derived: Vec::new(),
        };
        reader.kept().into_iter().try_for_each(|instruction| reader.admit(instruction))?;
        reader.find_accesses()?;
        let trips = reader.trips()?;
        reader.classify_phis()?;
        let (once, again) = (reader.dependences(false)?, reader.dependences(true)?);
        let roots = Roots { stores: reader.stores()?, results: reader.results(trips)? };
        if roots.stores.iter().any(|&store| reader.graph.rate(store) == Rate::Total) {
            return Err("it stores something that depends on a running total".into());
        }
        let exits = shape.exit.phis().map(|phi| (phi, reader.exit(phi.incoming_from(shape.latch())))).collect();
        let Reader { graph, carried, derived, .. } = reader;
        let fails_in_pairs = crate::apply::becomes_halfword_sqdmulh(site);
        Ok(Self { facts, shape, graph, roots, trips, carried, derived, exits, once, again, fails_in_pairs })
    }

    pub fn carried_index(&self, phi: Value) -> usize {
        self.carried.iter().position(|&each| each == phi).expect("a phi is carried or derived")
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
        self.roots.results.iter().any(|&result| self.graph[result].op == Op::Last)
    }
}

impl Reader<'_> {
    /// The instructions that the hook leaves to the editor.
    fn kept(&self) -> Vec<Value> {
        let is_kept = |&each: &Value| !self.decisions.dropped.contains(&each) && !self.decisions.replaces(each);
        self.shape.instructions().filter(is_kept).collect()
    }

    /// Refuses what has an effect that the graph cannot hold. Other instructions matter only if they are needed.
    fn admit(&self, instruction: Value) -> Result<(), String> {
        match instruction.opcode() {
            Some(LLVMCall) if !values::is_annotation(instruction) && values::intrinsic(instruction).is_none() => {
                return Err(match instruction.callee() {
                    "" => "it has an indirect call or inline assembly".into(),
                    name => format!("it calls {name}"),
                });
            }
            Some(LLVMFence | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMVAArg | LLVMAlloca) => {
                return Err("it has an atomic or stack operation".into());
            }
            Some(LLVMInvoke | LLVMCallBr | LLVMIndirectBr) => return Err("it has an unusual branch".into()),
            _ => {}
        }
        let only_moves = instruction.is(LLVMPHI) || instruction.is(LLVMSelect);
        let is_strict = ir::fast_math_flags(instruction.0).is_some_and(|flags| flags != llvm_sys::LLVMFastMathAll);
        if self.target.unit.flushes_denormals && is_strict && !only_moves {
            return Err("the vector unit flushes denormals, which the source does not allow".into());
        }
        Ok(())
    }

    fn scalar(&self, ty: Type) -> Result<Scalar, String> {
        ty.as_scalar(self.pointer_bits).ok_or_else(|| "it has a value of a type that no lane holds".into())
    }

    fn expression(&mut self, expression: Scev) -> Result<Id, String> {
        let ty = self.scalar(Type(self.facts.type_of(expression)))?;
        if !self.facts.can_expand(expression) {
            return Err("an address or its trip count cannot be computed before it".into());
        }
        let (low, high) = self.facts.range(expression);
        Ok(self.graph.leaf(Op::Expression(expression), ty, Range::new(low, high)))
    }

    /// How an integer or a pointer moves, if that is known for certain.
    fn progression(&mut self, value: Value) -> Option<Progression> {
        let affine = unsafe { self.facts.affine(value.0, false) }?;
        Some(Progression { start: self.expression(affine.start).ok()?, step: self.expression(affine.step).ok()? })
    }

    fn trips(&mut self) -> Result<Id, String> {
        let back_edges = self.facts.back_edges().ok_or("its trip count is not known when it starts")?;
        let counter = Type(self.facts.type_of(back_edges));
        let bits = self.scalar(counter)?.bits();
        // A loop that walks through memory ends before its count can wrap.
        let walks = self.accesses.iter().any(|access| access.always && self.step(access).is_some_and(|step| step != 0));
        let (low, high) = self.facts.range(back_edges);
        if !(walks || bits < self.pointer_bits || (low >= 0 && high < 1 << 31)) {
            return Err("its trip count may be too large to hold".into());
        }
        self.expression(unsafe { self.facts.trips(back_edges, counter.with_bits(self.pointer_bits).0) })
    }

    fn exit(&mut self, value: Value) -> Exit {
        if !self.shape.defines(value) {
            return Exit::Outer;
        }
        let latch = self.shape.latch();
        let is_result = |&phi: &Value| phi.incoming_from(latch) == value && self.reduces(phi);
        let exit = self.carried.iter().position(is_result).map(Exit::Carried);
        exit.or_else(|| self.progression(value).map(Exit::Induction)).unwrap_or(Exit::Peeled)
    }
}
