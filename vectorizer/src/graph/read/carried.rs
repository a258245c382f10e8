//! The values that one iteration hands to the next: inductions, recurrences and reductions.

use super::access::Access;
use super::{Derived, Progression, Reader};
use crate::Refusal;
use crate::analysis::WalkOffset;
use crate::graph::nodes::{Id, Lane, Method, Node, Op, Rate};
use itertools::Itertools;
use llvm::ir::Opcode::*;
use llvm::ir::fast_math;
use llvm::ir::{Block, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A reduction's path from its value before an iteration to its value after it.
struct Chain {
    start: Id,
    operation: Option<Lane>,
    /// The fast-math flags that all its operations have.
    flags: fast_math::Flags,
    terms: FxHashMap<Id, Option<Vec<Id>>>,
}

const MOST_TERMS: usize = 64;

/// The fast-math flags without which an operation has to keep the order of its terms.
pub fn flags_to_reorder(operation: Lane) -> fast_math::Flags {
    match operation {
        Lane::FAdd | Lane::FMul => fast_math::REASSOCIATE,
        Lane::MinNum | Lane::MaxNum => fast_math::NO_NANS | fast_math::NO_SIGNED_ZEROS,
        _ => 0,
    }
}

impl<'m> Reader<'_, 'm> {
    pub(super) fn classify_phis(&mut self) -> Result<(), Refusal> {
        for phi in self.region.header().phis() {
            self.scalar(phi.ty())?;
            let induction = self.progression(phi).filter(|moves| self.graph.bits(moves.step) > 1);
            match induction.map(Derived::Induction).or_else(|| self.reload(phi)).or_else(|| self.float_counter(phi)) {
                Some(derived) => self.derived.push((phi, derived)),
                None => self.carried.push(phi),
            }
        }
        Ok(())
    }

    /// LLVM hands `a[i + 1]` on as the next iteration's `a[i]`. A vector is better off loading it again.
    fn reload(&mut self, phi: Value<'m>) -> Option<Derived> {
        // A scalar iteration loads it too, and may come after a counter has wrapped.
        let (access, place) = self.reloaded(phi, 8).filter(|_| self.analysis.narrow_counters.is_empty())?;
        self.accesses.push(Access { instruction: phi, place: Some(place), ..access });
        let walk = Progression { start: self.first_address(place), step: self.walks[place.walk].step };
        Some(Derived::Loaded(walk, access.alignment))
    }

    /// The load whose earlier value this is, and the place where that value still lies.
    fn reloaded(&self, value: Value<'m>, depth: u32) -> Option<(Access<'m>, WalkOffset)> {
        if value.is(LLVMLoad) {
            let access = *self.accesses.iter().find(|access| access.instruction == value && access.always)?;
            return Some((access, access.place?));
        }
        if !value.is(LLVMPHI) || value.block() != Some(self.region.header()) {
            return None;
        }
        let (access, next) = self.reloaded(value.incoming_from(self.region.latch()), depth.checked_sub(1)?)?;
        let place = WalkOffset { offset: next.offset - self.step(&access)?, ..next };
        let (first, preheader) = (value.incoming_from(self.region.preheader), self.region.preheader);
        // A loop that tests an element has tested the first in the block that guards it.
        let guard = preheader.predecessors().exactly_one().ok();
        let since =
            guard.into_iter().chain([preheader]).flat_map(Block::instructions).skip_while(|&each| each != first);
        let since = since.collect_vec();
        if !(first.is(LLVMLoad) && !since.is_empty() && first.is_plain_access()) {
            return None;
        }
        let may_write = |each: Value<'m>| {
            matches!(each.opcode(), Some(LLVMStore | LLVMCall | LLVMInvoke | LLVMAtomicRMW | LLVMAtomicCmpXchg))
        };
        let is_overwritten = since.into_iter().any(may_write)
            || (self.accesses.iter().filter(|other| other.stores())).any(|store| {
                [first, access.instruction].iter().any(|&load| self.analysis.may_alias(store.instruction, load))
            });
        let access = Access { alignment: access.alignment.min(first.alignment()), ..access };
        (!is_overwritten && self.distance_from(place.walk, first.operand(0))? == place.offset)
            .then_some((access, place))
    }

    /// Whether a phi's next value is computed from the phi itself.
    pub(super) fn reduces(&self, phi: Value<'m>) -> bool {
        let (mut pending, mut seen) = (vec![phi.incoming_from(self.region.latch())], FxHashSet::default());
        while let Some(value) = pending.pop() {
            let is_carried = value.is(LLVMPHI) && value.block() == Some(self.region.header());
            if self.region.defines(value) && seen.insert(value) && !is_carried {
                pending.extend(value.operands());
            }
        }
        seen.contains(&phi)
    }

    pub(super) fn header_phi(&mut self, phi: Value<'m>) -> Result<Id, Refusal> {
        let ty = self.scalar(phi.ty())?;
        match self.derived.iter().find(|(known, _)| *known == phi) {
            Some(&(_, Derived::Induction(moves))) => {
                return Ok(self.graph.add(Op::Induction, ty, &[moves.start, moves.step]));
            }
            Some(&(_, Derived::Counted(moves, unit))) => return Ok(self.counted(moves, unit)),
            Some((_, Derived::Loaded(..))) => return self.load(phi),
            None => {}
        }
        let index = self.carried.iter().position(|&each| each == phi).expect("every phi has been classified");
        let start = self.graph.add(Op::Start(index), ty, &[]);
        if self.is_held(phi) {
            self.known_results.insert(phi, start);
            return Ok(self.graph.add(Op::Held(index), ty, &[]));
        }
        if self.reduces(phi) {
            return Ok(self.running_total(phi, start)?.unwrap_or(start));
        }
        if !self.open.insert(phi) {
            return Err(Refusal::Recurrence);
        }
        let next = self.value(phi.incoming_from(self.region.latch()))?;
        if self.graph.rate(next) == Rate::Total {
            return Err(Refusal::RunningTotal);
        }
        Ok(self.graph.add(Op::Previous, ty, &[start, next]))
    }

    pub(super) fn results(&mut self, trips: Id) -> Result<Vec<Id>, Refusal> {
        self.carried.clone().into_iter().map(|phi| self.result(phi, trips)).collect()
    }

    pub(super) fn result(&mut self, phi: Value<'m>, trips: Id) -> Result<Id, Refusal> {
        let start = self.value(phi)?;
        if let Some(&known) = self.known_results.get(&phi) {
            return Ok(known);
        }
        let ty = self.graph[start].ty;
        if !self.reduces(phi) {
            return Ok(self.graph.add(Op::Last, ty, &[start]));
        }
        let next = self.value(phi.incoming_from(self.region.latch()))?;
        if let Some(result) = self.picked(phi, start, next, trips) {
            return Ok(result);
        }
        let (operation, flags, terms) = self.chain(start, next).ok_or(Refusal::Recurrence)?;
        if flags_to_reorder(operation) & !flags != 0 {
            return match operation {
                Lane::FAdd => Ok(self.graph.add(Op::Ordered, ty, &[&[start], &terms[..]].concat())),
                _ => Err(Refusal::OrderedReduction(operation.name())),
            };
        }
        // The identities of min and max are infinities.
        let flags = if ty.is_int() { 0 } else { flags & !fast_math::NO_INFINITIES };
        let mut node = |op, args| self.graph.insert(Node { op, ty, args, flags });
        let term = terms.into_iter().reduce(|sum, term| node(Op::Lane(operation), vec![sum, term]));
        let total = node(Op::Reduce(operation, Method::AfterLoop), vec![term.ok_or(Refusal::Recurrence)?]);
        Ok(node(Op::Lane(operation), vec![start, total]))
    }

    /// The operation that leads from `start` to `next`, the fast-math flags that it always has, and its terms in order.
    pub(super) fn chain(&mut self, start: Id, next: Id) -> Option<(Lane, fast_math::Flags, Vec<Id>)> {
        let mut chain = Chain { start, operation: None, flags: fast_math::ALL, terms: FxHashMap::default() };
        let terms = self.terms(&mut chain, next)?;
        Some((chain.operation?, chain.flags, terms))
    }

    /// What has been combined with the chain's start, in order, to give `id`.
    fn terms(&mut self, chain: &mut Chain, id: Id) -> Option<Vec<Id>> {
        if id == chain.start {
            return Some(Vec::new());
        }
        if let Some(known) = chain.terms.get(&id) {
            return known.clone();
        }
        let terms = self.find_terms(chain, id).filter(|terms| terms.len() <= MOST_TERMS);
        chain.terms.insert(id, terms.clone());
        terms
    }

    fn find_terms(&mut self, chain: &mut Chain, id: Id) -> Option<Vec<Id>> {
        let Node { op: Op::Lane(lane), ty, args, flags } = self.graph[id].clone() else { return None };
        let carries: Vec<_> = args.iter().map(|&arg| self.graph.rate(arg) == Rate::Total).collect();
        let mut node = |lane, args| self.graph.insert(Node { op: Op::Lane(lane), ty, args, flags });
        let (operation, before, term) = match (lane, &carries[..]) {
            (Lane::Select, [false, true, true]) => return self.either_terms(chain, args[0], args[1], args[2]),
            (Lane::FMulAdd, [false, false, true]) => (Lane::FAdd, args[2], node(Lane::FMul, args[..2].to_vec())),
            (Lane::FSub, [true, false]) => (Lane::FAdd, args[0], node(Lane::FNeg, vec![args[1]])),
            (Lane::Sub, [true, false]) => {
                let zero = self.graph.number(ty, 0);
                (Lane::Add, args[0], self.graph.apply(Lane::Sub, &[zero, args[1]]))
            }
            (_, [true, false]) => (lane, args[0], args[1]),
            (_, [false, true]) => (lane, args[1], args[0]),
            _ => return None,
        };
        operation.reduction().filter(|_| *chain.operation.get_or_insert(operation) == operation)?;
        chain.flags &= flags;
        let mut terms = self.terms(chain, before)?;
        // A product that could fuse with its sum still can.
        let fuses = lane == Lane::FMulAdd && flags & fast_math::REASSOCIATE != 0;
        if fuses {
            let product = Node { flags: flags | fast_math::CONTRACT, ..self.graph[term].clone() };
            chain.flags |= fast_math::CONTRACT;
            terms.push(self.graph.insert(product));
        } else {
            terms.push(term);
        }
        Some(terms)
    }

    /// Where only one arm of a select has a term, the other combines the identity.
    fn either_terms(&mut self, chain: &mut Chain, condition: Id, then: Id, otherwise: Id) -> Option<Vec<Id>> {
        let arms = [self.terms(chain, then)?, self.terms(chain, otherwise)?];
        let identity = self.graph.identity(chain.operation?, self.graph[then].ty)?;
        let either = |index| {
            let [then, otherwise] = arms.each_ref().map(|terms| terms.get(index).copied().unwrap_or(identity));
            self.graph.apply(Lane::Select, &[condition, then, otherwise])
        };
        Some((0..arms[0].len().max(arms[1].len())).map(either).collect())
    }
}
