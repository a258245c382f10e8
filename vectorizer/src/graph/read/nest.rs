//! Reads a loop that has loops inside it. Its lanes go through those together, one turn at a time, so each lane does
//! its work in the order of the source.
//!
//! The roots' stores then list all that must stay in order: each load and store, and the two ends of each inner loop.

use super::Reader;
use super::{Grid, InnerLoop, Slot};
use crate::Refusal;
use crate::analysis::{Access, LoopAnalysis};
use crate::graph::nodes::{BOOL, Id, Lane, Layout, Op, Rate, Scalar};
use itertools::Itertools;
use llvm::analysis::{Scev, ScevKind};
use llvm::ir::{Block, Value};

impl<'m> Reader<'_, 'm> {
    /// Gives what an iteration must do in order.
    pub(super) fn read_nest(&mut self) -> Result<Vec<Id>, Refusal> {
        if !self.carried.iter().all(|&phi| self.reduces(phi)) {
            return Err(Refusal::OuterDependence);
        }
        let always = self.graph.truth(true);
        self.read_blocks(self.analysis, always)?;
        Ok(std::mem::take(&mut self.nest.effects))
    }

    /// Reads, in order, the blocks of the outer loop or of one inside it.
    fn read_blocks(&mut self, of: &LoopAnalysis<'m>, running: Id) -> Result<(), Refusal> {
        for &block in &of.region.blocks {
            match of.inner.iter().find(|inner| inner.region.blocks.contains(&block)) {
                Some(inner) if inner.region.header() == block => self.read_inner(inner)?,
                Some(_) => {}
                None => {
                    if of.always_runs(block) {
                        self.conditions.insert(block, running);
                    }
                    let dropped = &self.decisions.dropped;
                    for access in block.instructions().filter(|each| each.access().is_some() && !dropped.contains(each))
                    {
                        self.read_access(access, block, running)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn read_inner(&mut self, inner: &LoopAnalysis<'m>) -> Result<(), Refusal> {
        let (preheader, header, latch) = (inner.region.preheader, inner.region.header(), inner.region.latch());
        let (exit, number) = (inner.region.only_exit().ok_or(Refusal::EarlyExit)?, self.nest.loops.len());
        let (guard, turns) = (self.condition(preheader)?, self.turns(latch)?);
        let delay = self.rows_down(inner).map(|rows| {
            let args = [0, rows].map(|number| self.offset(number));
            self.graph.add(Op::Induction, self.graph[turns].ty, &args)
        });
        let is_uniform = self.graph.is_uniform(guard) && self.graph.is_uniform(turns) && delay.is_none();
        let running = if is_uniform { self.graph.truth(true) } else { self.graph.add(Op::Running(number), BOOL, &[]) };
        let turn = self.graph.add(Op::Turn(number), self.graph[turns].ty, &[]);
        self.nest.loops.push(InnerLoop { turn, delay, guard, turns, running, slots: Vec::new() });
        self.nest.open.push((header, number));

        // What each slot starts as, and the value of a turn that it takes next.
        let mut slots = Vec::new();
        for phi in header.phis() {
            let ty = self.scalar(phi.ty())?;
            let moves = self.facts.expression(phi).filter(|&it| self.facts.recurrence(it).is_some());
            let current = match moves.and_then(|moves| self.computed(moves)) {
                Some(induction) => induction,
                None => {
                    slots.push((self.value(phi.incoming_from(preheader))?, phi.incoming_from(latch)));
                    self.graph.add(Op::Current(number, slots.len() - 1), ty, &[])
                }
            };
            self.values.insert(phi, current);
        }
        for phi in exit.phis() {
            let (ty, value) = (self.scalar(phi.ty())?, phi.incoming_from(latch));
            // After no turn at all, a lane goes another way and does not use the value.
            let slot = slots.iter().position(|&(_, next)| next == value).unwrap_or_else(|| {
                slots.push((self.graph.number(ty, 0), value));
                slots.len() - 1
            });
            self.values.insert(phi, self.graph.add(Op::Final(number, slot), ty, &[]));
        }
        let firsts = [guard, turns].into_iter().chain(delay).chain(slots.iter().map(|&(first, _)| first)).collect_vec();
        self.add_effect(Op::Enter(number), BOOL, &firsts)?;
        self.read_blocks(inner, running)?;
        let nexts: Vec<_> = slots.iter().map(|&(_, next)| self.value(next)).try_collect()?;
        self.add_effect(Op::Leave(number), BOOL, &nexts)?;
        for (slot, (&(first, _), next)) in slots.iter().zip(nexts).enumerate() {
            let [current, last] =
                [Op::Current, Op::Final].map(|op| self.graph.add(op(number, slot), self.graph[next].ty, &[]));
            self.nest.loops[number].slots.push(Slot { first, current, next, last });
        }
        self.nest.open.pop();
        self.nest.closed.extend(&inner.region.blocks);
        self.conditions.insert(exit, guard);
        Ok(())
    }

    /// The rows by which each iteration starts an inner loop further down than the one before, as in a triangle.
    fn rows_down(&self, inner: &LoopAnalysis<'m>) -> Option<i64> {
        let facts = self.facts;
        let rows = |access: &Access<'m>| {
            let (header, rows) = facts.recurrence(facts.expression(access.instruction.access()?.0)?)?;
            let is_regular = header == inner.region.header() && facts.is_invariant(rows.step);
            let outer = facts.affine(rows.start).filter(|_| is_regular)?;
            Some(self.diagonal(outer.step, rows.step, access.bytes as i64)?.0)
        };
        inner.accesses.iter().find_map(rows)
    }

    /// The address of an access in the first iteration, and its step, at turns that all lanes share.
    fn at_shared_turns(&mut self, grid: &Grid) -> (Id, Id) {
        let (mut address, mut step) = (grid.start, grid.step);
        for &(number, pitch) in &grid.pitches {
            let InnerLoop { turn, delay, .. } = self.nest.loops[number];
            address = self.after_turns(address, pitch, turn);
            let Some(rows) = delay.map(|delay| self.graph[delay].args[1]) else { continue };
            let diagonal = grid.last_pitch.and_then(|pitch| self.diagonal(grid.stride, pitch, grid.bytes));
            step = match diagonal
                .filter(|&(own, _)| grid.pitches.len() == 1 && self.graph.as_integer(rows) == Some(own))
            {
                Some((_, along)) => self.offset(along),
                None if step == pitch && self.graph.as_integer(rows) == Some(1) => self.offset(0),
                None => {
                    let passed = self.graph.apply(Lane::Mul, &[pitch, rows]);
                    self.graph.apply(Lane::Sub, &[step, passed])
                }
            };
        }
        (address, step)
    }

    fn turns(&mut self, latch: Block<'m>) -> Result<Id, Refusal> {
        let back_edges = self.facts.exit_count(latch).and_then(|count| self.computed(count));
        let back_edges = back_edges.filter(|&count| self.graph.bits(count) <= self.pointer_bits);
        let back_edges = back_edges.ok_or(Refusal::InnerUncounted)?;
        let args = [self.graph.resize(back_edges, self.pointer_bits, false), self.offset(1)];
        Ok(self.graph.apply(Lane::Add, &args))
    }

    /// The number of the inner loop with this header, if the block that is being read is in it.
    pub(super) fn open_loop(&self, header: Block<'m>) -> Option<usize> {
        self.nest.open.iter().find(|(open, _)| *open == header).map(|&(_, number)| number)
    }

    /// An expression of scalar evolution as nodes, for the block that is being read.
    fn computed(&mut self, expression: Scev) -> Option<Id> {
        let facts = self.facts;
        if facts.is_invariant(expression) {
            return self.expression(expression).ok();
        }
        let ty = self.scalar(facts.type_of(expression)).ok()?;
        if let Some(value) = facts.value_of(expression) {
            return if self.nest.closed.contains(&value.block()?) { None } else { self.value(value).ok() };
        }
        let args: Vec<_> = facts.operands(expression).into_iter().map(|it| self.computed(it)).collect::<Option<_>>()?;
        let lane = match facts.kind(expression) {
            ScevKind::Truncate | ScevKind::ZeroExtend => return Some(self.graph.resize(args[0], ty.bits(), false)),
            ScevKind::SignExtend => return Some(self.graph.resize(args[0], ty.bits(), true)),
            ScevKind::PointerToInteger => return Some(self.graph.add(Op::Lane(Lane::PtrToInt), ty, &args)),
            ScevKind::Recurrence => return self.recurrence(facts.recurrence(expression)?.0, ty, &args),
            ScevKind::Add => return args.into_iter().reduce(|sum, term| self.plus(sum, term)),
            ScevKind::Multiply => Lane::Mul,
            ScevKind::Divide if self.graph.as_integer(args[1]).is_some_and(|by| by != 0) => Lane::UDiv,
            ScevKind::UnsignedMax if ty.is_int() => Lane::UMax,
            ScevKind::SignedMax if ty.is_int() => Lane::SMax,
            ScevKind::UnsignedMin if ty.is_int() => Lane::UMin,
            ScevKind::SignedMin if ty.is_int() => Lane::SMin,
            _ => return None,
        };
        args.into_iter().reduce(|all, each| self.graph.apply(lane, &[all, each]))
    }

    fn recurrence(&mut self, header: Block<'m>, ty: Scalar, args: &[Id]) -> Option<Id> {
        let &[start, step] = args else { return None };
        if header == self.region.header() {
            return Some(self.graph.add(Op::Induction, ty, args));
        }
        let InnerLoop { turn, delay, .. } = self.nest.loops[self.open_loop(header)?];
        let taken = delay.map_or(turn, |delay| self.graph.apply(Lane::Sub, &[turn, delay]));
        Some(self.after_turns(start, step, taken))
    }

    /// `start`, moved on by `step` for each of so many turns.
    fn after_turns(&mut self, start: Id, step: Id, turns: Id) -> Id {
        let turn = self.graph.resize(turns, self.graph.bits(step), false);
        let travelled = self.graph.apply(Lane::Mul, &[turn, step]);
        self.plus(start, travelled)
    }

    /// Either may be a pointer.
    fn plus(&mut self, left: Id, right: Id) -> Id {
        match [left, right].map(|id| self.graph[id].ty) {
            [ty @ Scalar::Pointer(_), _] => self.graph.add(Op::Offset(1), ty, &[left, right]),
            [_, ty @ Scalar::Pointer(_)] => self.graph.add(Op::Offset(1), ty, &[right, left]),
            _ => self.graph.apply(Lane::Add, &[left, right]),
        }
    }

    fn add_effect(&mut self, op: Op, ty: Scalar, args: &[Id]) -> Result<Id, Refusal> {
        if args.iter().any(|&arg| self.graph.rate(arg) == Rate::Total) {
            return Err(Refusal::OuterDependence);
        }
        let effect = self.graph.add(op, ty, args);
        self.nest.effects.push(effect);
        Ok(effect)
    }

    /// `running` is the condition of the loop that the block is directly in.
    fn read_access(&mut self, access: Value<'m>, block: Block<'m>, running: Id) -> Result<(), Refusal> {
        let (pointer, data) = access.access().expect("it is a load or a store");
        let (ty, address_type) = (self.scalar(data.ty())?, self.scalar(pointer.ty())?);
        if !access.is_plain_access() || ty.bits() < 8 {
            return Err(Refusal::UnusualAccess);
        }
        let (condition, alignment, loads) = (self.condition(block)?, access.alignment(), data == access);
        let grid = self.grid(pointer, ty.bytes());
        let (first, stride) = grid.as_ref().map(|grid| self.at_shared_turns(grid)).unzip();
        let step = stride.and_then(|stride| self.graph.as_integer(stride));
        let mut address = first.map_or_else(|| self.value(pointer), Ok)?;
        // A loop takes a turn only if some lane does, or between two such turns.
        let is_shared = if grid.is_some() { step == Some(0) } else { self.graph.is_uniform(address) };
        let is_fetch = loads && is_shared && condition == running;
        if !(is_fetch && self.nest.open.is_empty()) {
            address = self.graph.add(Op::Pinned(self.nest.effects.len()), address_type, &[address]);
        }
        let factor = step.filter(|step| step % ty.bytes() == 0).map(|step| step / ty.bytes());
        let is_certain = self.graph.as_integer(condition).is_some();
        let factor = factor.filter(|&factor| factor.abs() == 1 || (loads && is_certain && self.target.groups(factor)));
        let layout = factor.map(|it| Layout { factor: it.unsigned_abs() as u32, span: 1, reversed: it < 0, alignment });
        if let Some(stride) = stride.filter(|_| layout.is_none() && !is_fetch) {
            address = self.graph.add(Op::Induction, address_type, &[address, stride]);
        }
        let always = self.analysis.always_runs(block);
        self.nest.walks |= always && step.is_some_and(|step| step != 0);
        self.nest.accesses.push((access, grid));
        if !loads {
            let args = [address, self.value(data)?, condition];
            return self.add_effect(layout.map_or(Op::Scatter(alignment), Op::Store), ty, &args).map(drop);
        }
        let mut loaded = match is_fetch {
            true => self.add_effect(Op::Fetch(alignment), ty, &[address])?,
            false => self.add_effect(layout.map_or(Op::Gather(alignment), Op::Load), ty, &[address, condition])?,
        };
        if self.graph.factor(loaded) > 1 {
            loaded = self.graph.add(Op::Field(0), ty, &[loaded]);
        }
        self.values.insert(access, loaded);
        Ok(())
    }
}
