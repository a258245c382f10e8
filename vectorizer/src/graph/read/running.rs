//! Carried values that the loop itself uses: a running total, and the count of `if (condition) out[count++] = value`.

use super::access::Access;
use super::carried::flags_to_reorder;
use super::{Extent, Progression, Reader};
use crate::Refusal;
use crate::graph::nodes::{Id, Lane, Method, Node, Op, Rate, Scalar};
use llvm::ir::Opcode::{LLVMAdd, LLVMPHI, LLVMStore, LLVMTrunc};
use llvm::ir::{Value, fast_math};
use rustc_hash::FxHashSet;

/// A store that moves on by one element each time that it runs.
#[derive(Clone, Copy)]
struct Compaction<'m> {
    /// The count or the pointer, and its node.
    phi: Value<'m>,
    start: Id,
    address: Id,
}

impl<'m> Reader<'_, 'm> {
    /// Whether anything but a phi's own next value depends on it.
    pub(super) fn is_observed(&self, phi: Value<'m>) -> bool {
        let (mut pending, mut seen) = (vec![phi], FxHashSet::default());
        while let Some(value) = pending.pop() {
            let is_carried = value.is(LLVMPHI) && value.block() == Some(self.region.header());
            if value != phi && (is_carried || value.is(LLVMStore) || value.is_terminator()) {
                return true;
            }
            pending.extend(value.users().filter(|&user| self.region.defines(user) && seen.insert(user)));
        }
        false
    }

    /// How many low bits of a total the loop uses, if it uses only those. C adds bytes and halfwords as `int`.
    fn bits_seen(&self, phi: Value<'m>, next: Value<'m>) -> Option<u32> {
        let users = [phi, next].into_iter().flat_map(Value::users).filter(|&user| self.region.defines(user));
        let bits =
            users.filter(|&user| user != phi && user != next).map(|user| user.bits().filter(|_| user.is(LLVMTrunc)));
        let most = bits.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        Some(most.next_power_of_two().max(8)).filter(|&most| Some(most) < phi.bits())
    }

    /// The total before each iteration, for a phi that is read as a running total.
    pub(super) fn running_total(&mut self, phi: Value<'m>, start: Id) -> Result<Option<Id>, Refusal> {
        if !self.reads_scans || !self.is_observed(phi) || !self.open.insert(phi) {
            return Ok(None);
        }
        let next = phi.incoming_from(self.region.latch());
        let after = self.value(next)?;
        let (operation, flags, terms) = self.chain(start, after).ok_or(Refusal::Recurrence)?;
        if flags_to_reorder(operation) & !flags != 0 {
            return Err(Refusal::OrderedReduction(operation.name()));
        }
        let ty = self.graph[start].ty;
        let flags = if ty.is_int() { 0 } else { flags & !fast_math::NO_INFINITIES };
        let mut node = |op, args| self.graph.insert(Node { op, ty, args, flags });
        let term = terms.into_iter().reduce(|sum, term| node(Op::Lane(operation), vec![sum, term]));
        let term = term.ok_or(Refusal::Recurrence)?;
        let seen = self.bits_seen(phi, next).filter(|_| operation == Lane::Add);
        let (scan, last) = match seen {
            Some(bits) => {
                let args = [start, self.graph.resize(term, bits, false)];
                let low = self.graph.add(Op::Scan(operation), Scalar::Int(bits), &args);
                let sum = self.graph.add(Op::Reduce(operation, Method::AfterLoop), ty, &[term]);
                (self.graph.resize(low, ty.bits(), false), self.graph.apply(operation, &[start, sum]))
            }
            None => {
                let scan = self.graph.insert(Node { op: Op::Scan(operation), ty, args: vec![start, term], flags });
                (scan, self.graph.add(Op::Last, ty, &[scan]))
            }
        };
        // What was read to find the term took the phi for a scalar.
        self.values.retain(|_, id| self.graph.rate(*id) != Rate::Total);
        self.conditions.retain(|_, id| self.graph.rate(*id) != Rate::Total);
        self.values.insert(next, scan);
        self.known_results.insert(phi, last);
        Ok(Some(match operation {
            Lane::Add => self.graph.apply(Lane::Sub, &[scan, term]),
            _ => self.graph.add(Op::Previous, ty, &[start, scan]),
        }))
    }

    /// Whether a node is the count plus one, or the pointer plus one element.
    fn is_advanced(&self, id: Id, start: Id, size: i64) -> bool {
        let (node, by) = (&self.graph[id], |by: Id| self.graph.as_integer(by));
        match (node.op, &node.args[..]) {
            (Op::Lane(Lane::Add), &[count, one]) => count == start && by(one) == Some(1),
            (Op::Offset(scale), &[pointer, index]) => {
                pointer == start && by(index).and_then(|index| index.checked_mul(scale as i64)) == Some(size)
            }
            _ => false,
        }
    }

    /// When an iteration advances a count or a pointer that it otherwise leaves alone.
    fn advances(&mut self, next: Id, start: Id, size: i64) -> Option<Id> {
        if self.is_advanced(next, start, size) {
            return Some(self.graph.truth(true));
        }
        let (taken, arm) = match self.graph.as_lane(next)? {
            (Lane::Select, &[condition, arm, same]) if same == start => (condition, arm),
            (Lane::Select, &[condition, same, arm]) if same == start => (self.graph.not(condition), arm),
            (Lane::Add, &[left, right]) if left == start || right == start => {
                let (Lane::ZExt, &[condition]) = self.graph.as_lane(if left == start { right } else { left })? else {
                    return None;
                };
                return Some(condition);
            }
            _ => return None,
        };
        let inner = self.advances(arm, start, size)?;
        Some(self.graph.both(taken, inner))
    }

    /// Whether an address moves on by one element whenever the count or the pointer does.
    fn follows(&mut self, address: Id, at: Compaction<'m>, size: i64) -> bool {
        let is_own = |reader: &Self, id| id == at.start || reader.is_advanced(id, at.start, size);
        let Node { op, args, .. } = self.graph[address].clone();
        match op {
            _ if is_own(self, address) => true,
            Op::Offset(_) if self.graph.is_uniform(args[1]) => self.follows(args[0], at, size),
            Op::Offset(scale) if scale == size as u64 && self.graph.is_uniform(args[0]) => {
                match self.graph.as_lane(args[1]) {
                    Some((lane @ (Lane::SExt | Lane::ZExt), &[count])) => {
                        is_own(self, count) && self.never_wraps(at.phi, lane == Lane::SExt)
                    }
                    _ => is_own(self, args[1]) && self.graph.bits(args[1]) == self.pointer_bits,
                }
            }
            _ => false,
        }
    }

    fn never_wraps(&mut self, count: Value<'m>, signed: bool) -> bool {
        let mut additions = count.users().filter(|&user| self.region.defines(user) && user.is(LLVMAdd)).peekable();
        let is_promised = additions.peek().is_some() && additions.all(Value::has_no_signed_wrap);
        let (Ok(trips), Some(bits)) = (self.trips(), count.bits()) else { return false };
        let first = count.incoming_from(self.region.preheader).integer().filter(|&first| first >= 0);
        let fits = |first: i64| i128::from(first) + self.graph.range(trips).high < 1 << (bits - u32::from(signed));
        (is_promised && (signed || first.is_some())) || (self.graph.is_natural(trips) && first.is_some_and(fits))
    }

    fn compaction(&mut self, store: &Access<'m>) -> Option<Compaction<'m>> {
        if !store.stores() || store.place.is_some() {
            return None;
        }
        let (address, size) = (self.value(store.pointer()).ok()?, store.ty.bytes());
        if self.graph.rate(address) != Rate::Total {
            return None;
        }
        let runs = self.condition(store.instruction.block()?).ok()?;
        self.carried.clone().into_iter().find_map(|phi| {
            let (start, next) = (self.value(phi).ok()?, self.value(phi.incoming_from(self.region.latch())).ok()?);
            let found = Compaction { phi, start, address };
            let is_carried = matches!(self.graph[start].op, Op::Start(_));
            (is_carried && self.follows(address, found, size) && self.advances(next, start, size)? == runs)
                .then_some(found)
        })
    }

    /// The node of a store, if it is a compaction.
    pub(super) fn compacting_store(&mut self, store: &Access<'m>, value: Id, runs: Id) -> Option<Id> {
        let Compaction { phi, start, address } = self.compaction(store)?;
        let compact = self.graph.add(Op::Compact(store.alignment), store.ty, &[address, value, runs]);
        let count = self.graph.add(Op::Count, Scalar::Int(self.pointer_bits), &[compact]);
        let result = match self.graph[start].ty {
            ty @ Scalar::Pointer(_) => self.graph.add(Op::Offset(store.ty.bytes() as u64), ty, &[start, count]),
            ty => {
                let count = self.graph.resize(count, ty.bits(), false);
                self.graph.apply(Lane::Add, &[start, count])
            }
        };
        self.known_results.insert(phi, result);
        Some(compact)
    }

    /// What a compaction would write if every iteration stored.
    pub(super) fn compacted_extent(&mut self, store: &Access<'m>) -> Option<Extent> {
        let (Compaction { phi, start, address }, size) = (self.compaction(store)?, store.ty.bytes());
        // Its length must not wrap. With 64 bits, it cannot at a few times the length of real memory.
        let least = if self.pointer_bits == 64 { 1 } else { size };
        self.accesses.iter().find(|other| other.always && self.step(other).is_some_and(|step| step.abs() >= least))?;
        let first = self.value(phi.incoming_from(self.region.preheader)).ok()?;
        let walk = Progression { start: self.with_start(address, start, first), step: self.offset(size) };
        Some(Extent { walk, low: 0, high: size })
    }

    /// A node with `value` in the place of a carried value's start.
    fn with_start(&mut self, id: Id, start: Id, value: Id) -> Id {
        if id == start || self.graph.is_uniform(id) {
            return if id == start { value } else { id };
        }
        let node = self.graph[id].clone();
        let args = node.args.iter().map(|&arg| self.with_start(arg, start, value)).collect();
        self.graph.insert(Node { args, ..node })
    }
}
