//! Stretches of code that always do the same work: their loops have constant counts, or have been unrolled.

use super::draft::{Draft, Run, Setting, is_private};
use super::emit::{Emitter, keep_slots_alive};
use super::trace::{Tracer, body};
use crate::analysis::SCOPE_DECLARATION;
use crate::graph::code::Builder;
use crate::refusal::require;
use crate::{Code, Hints, Location, Loop, Refusal};
use itertools::Itertools;
use llvm::ir::{Block, Function, Metadata, Value};
use model::plan::Sums;
use rustc_hash::FxHashSet;
use std::ops::RangeInclusive;

/// A stretch that touches fewer cells is no block, and one that touches more is better left a loop.
const CELLS: RangeInclusive<usize> = 8..=1536;

/// It is entered only at its start, and left only at its end. A plan for another one of its function leaves it valid, and
/// any other change does not.
#[derive(Clone)]
pub struct FixedBlock<'m> {
    pub(crate) code: Code<'m>,
    pub(crate) first: Block<'m>,
    pub(crate) last: Block<'m>,
    pub(crate) blocks: FxHashSet<Block<'m>>,
    /// Its first instruction, in the first block, and the one after its last, in the last block.
    from: Value<'m>,
    until: Value<'m>,
    /// How many it loads and stores.
    cells: usize,
}

fn rest_of_block<'m>(from: Value<'m>) -> impl Iterator<Item = Value<'m>> {
    std::iter::successors(Some(from), |each| each.next()).filter(|each| !each.is_terminator())
}

fn first_of(block: Block) -> Value {
    body(block).next().unwrap_or(block.terminator())
}

/// A block does not start with a mark of a slot's life, which the plan for another block may erase.
fn past_marks(from: Value) -> Option<Value> {
    std::iter::successors(Some(from), |each| each.next()).find(|each| !each.calls("llvm.lifetime"))
}

/// The longest that starts at an instruction. If that ends in the same block, also the instruction that has ended it.
fn longest<'m>(
    code: &Code<'m>,
    from: Value<'m>,
    taken: &FxHashSet<Block<'m>>,
) -> (Option<FixedBlock<'m>>, Option<Value<'m>>) {
    let first = from.block().expect("it is an instruction");
    let (mut tracer, mut last, mut longest) = (Tracer::new(false), first, None::<FixedBlock>);
    loop {
        tracer.visit(last);
        let part = if last == first { from } else { first_of(last) };
        let obstacle = rest_of_block(part).find(|&instruction| tracer.execute(instruction).is_err());
        let (blocks, cells) = (&tracer.visited, tracer.memory.loaded.len() + tracer.memory.stored.len());
        let is_inside = |block: Block<'m>| blocks.contains(&block);
        let is_closed = |&block: &Block<'m>| {
            let stays = |to| is_inside(to) && to != first;
            (block == first || block.predecessors().all(is_inside)) && (block == last || block.successors().all(stays))
        };
        // A loop's whole body is a block only if it has loops inside or other work. Otherwise it is a row.
        let is_part = !tracer.repeated.is_empty() || obstacle.is_some() || Some(from) != past_marks(first_of(first));
        let leaves = last.successors().all(|to| !is_inside(to) || to == first && is_part);
        let gains = obstacle.is_none() || longest.as_ref().is_none_or(|known| known.cells < cells);
        if gains
            && leaves
            && tracer.memory.can_load_all()
            && !tracer.repeated.contains(&last)
            && blocks.is_disjoint(taken)
            && blocks.iter().all(is_closed)
        {
            let until = obstacle.unwrap_or(last.terminator());
            longest = Some(FixedBlock { code: code.clone(), first, last, blocks: blocks.clone(), from, until, cells });
        }
        match obstacle.is_none().then(|| tracer.advance(last)) {
            Some(Ok(next)) if next != first && !taken.contains(&next) => last = next,
            _ => return (longest, obstacle.filter(|_| last == first)),
        }
    }
}

impl<'m> FixedBlock<'m> {
    /// Whether a function has the loads and stores for one, short of a loop.
    pub fn may_be_in(function: Function) -> bool {
        function.blocks().any(|block| block.instructions().filter_map(Value::access).nth(CELLS.start() - 1).is_some())
    }

    /// Each is as long as it can be.
    pub fn all(code: &Code<'m>) -> Vec<Self> {
        // A loop that may yet be widened must keep its scalar body.
        let calls = |each: &Loop| each.instructions().any(|it| it.callee().is_some() && !it.calls("llvm."));
        let loops = Loop::all(&code.analyses, code.function);
        let bodies: FxHashSet<_> = loops.iter().filter(|each| !calls(each)).flat_map(Loop::blocks).collect();
        let (mut covered, mut found) = (FxHashSet::default(), Vec::new());
        for first in code.function.blocks().filter(|block| !bodies.contains(block)) {
            let (mut from, mut stretches) = ((!covered.contains(&first)).then(|| first_of(first)), Vec::new());
            while let Some((stretch, obstacle)) = from.and_then(past_marks).map(|from| longest(code, from, &covered)) {
                stretches.extend(stretch.filter(|stretch| stretch.cells >= *CELLS.start()));
                from = obstacle.and_then(Value::next);
            }
            // Replacing one splits its blocks, so no two may share any.
            if let Some(block) = stretches.into_iter().max_by_key(|stretch| stretch.cells) {
                covered.extend(block.blocks.iter().copied());
                found.extend(CELLS.contains(&block.cells).then_some(block));
            }
        }
        found
    }

    /// The one that a plan means: that around its loop, or with no loop the largest.
    pub fn of(code: &Code<'m>, site: Option<&Loop<'m>>) -> Result<Self, Refusal> {
        let around = Self::all(code).into_iter().filter(|block| site.is_none_or(|site| block.holds(site)));
        around.max_by_key(|block| block.cells).ok_or(Refusal::NoFixedBlock)
    }

    pub fn holds(&self, site: &Loop<'m>) -> bool {
        site.blocks().iter().all(|block| self.blocks.contains(block) && ![self.first, self.last].contains(block))
    }

    /// What it runs of one of its blocks, less any phis.
    fn part(&self, block: Block<'m>) -> impl Iterator<Item = Value<'m>> + use<'m> {
        let until = self.until;
        rest_of_block(if block == self.first { self.from } else { first_of(block) })
            .take_while(move |&each| each != until)
    }

    /// What it computes, in the order of its function. The phis of its first block come from before it.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = Value<'m>> {
        let (first, blocks) = (self.first, self.first.function().blocks().filter(|block| self.blocks.contains(block)));
        blocks.flat_map(move |block| block.phis().filter(move |_| block != first).chain(self.part(block)))
    }

    /// The same with the branches between its blocks.
    pub(crate) fn with_branches(&self) -> impl Iterator<Item = Value<'m>> {
        let blocks = self.first.function().blocks().filter(|block| self.blocks.contains(block) && *block != self.last);
        self.instructions().chain(blocks.map(Block::terminator))
    }

    /// Whether nothing else can see a slot of the stack, and none of these inputs leads to it.
    pub(crate) fn owns(&self, slot: Value<'m>, inputs: &[Value<'m>]) -> bool {
        let own: FxHashSet<_> = self.instructions().collect();
        is_private(slot, inputs, |user| own.contains(&user))
    }

    pub(crate) fn start(&self) -> Option<Metadata<'m>> {
        self.instructions().filter_map(Value::debug_location).find(|&at| Location::of(at).is_some_and(|at| at.line > 0))
    }

    /// `None` without debug information.
    pub fn location(&self) -> Option<Location> {
        Location::of(self.start()?)
    }

    /// What it computes for the code after it, each with its users there.
    fn uses(&self) -> Vec<(Value<'m>, Vec<Value<'m>>)> {
        let own: FxHashSet<_> = self.with_branches().collect();
        let outside = |each: Value<'m>| (each, each.users().filter(|user| !own.contains(user)).unique().collect_vec());
        self.instructions().map(outside).filter(|(_, users)| !users.is_empty()).collect()
    }

    pub(crate) fn results(&self) -> Vec<Value<'m>> {
        self.uses().into_iter().map(|(result, _)| result).collect()
    }

    pub(super) fn draft(&self, setting: &Setting<'_, 'm>) -> Result<Draft<'m>, Refusal> {
        let (mut tracer, mut block) = (Tracer::new(setting.plan.sums == Sums::Shared), self.first);
        loop {
            tracer.visit(block);
            self.part(block).try_for_each(|instruction| tracer.execute(instruction))?;
            if block == self.last {
                break;
            }
            block = tracer.advance(block)?;
            require(self.blocks.contains(&block), Refusal::UnknownBranch)?;
        }
        let mut run = Run { rows: 1, results: tracer.results(&self.results())?, memory: tracer.restart() };
        run.forget_local_arrays(&tracer.inputs, |slot| self.owns(slot, &tracer.inputs));
        Draft::new(setting, tracer, vec![run], None)
    }

    /// The stretch stays, as a second version, if the draft has tests.
    pub(super) fn replace(&self, draft: &Draft<'m>, register_bits: u32) {
        let (results, users): (Vec<_>, Vec<_>) = self.uses().into_iter().unzip();
        let instructions = self.instructions().collect_vec();
        let after = self.last.split_before(self.until);
        let original = self.first.split_before(self.from);
        let scopes = instructions.iter().copied().filter(|each| each.calls(SCOPE_DECLARATION)).collect_vec();
        keep_slots_alive(instructions.into_iter());
        let end = if self.last == self.first { original } else { self.last };
        let ir = &Builder::before(original, Hints::on(end.terminator()));
        let mut emitter = Emitter::new(ir, register_bits, draft);
        ir.reopen(self.first);
        emitter.test(original);
        // Accesses after the block may belong to them.
        scopes.into_iter().for_each(|scope| _ = ir.copy(scope, |same| same));
        emitter.step(&draft.steps[0]);
        let values =
            draft.steps[0].results.iter().zip(&results).map(|(&id, &like)| emitter.result(id, like)).collect_vec();
        let from = ir.block();
        ir.jump(after);
        ir.move_before(after.instructions().next().expect("it has its terminator"));
        for ((&old, new), users) in results.iter().zip(values).zip(users) {
            let phi = ir.phi(old.ty());
            for user in users {
                let places = user.operands().positions(|operand| operand == old).collect_vec();
                places.into_iter().for_each(|place| user.set_operand(place as u32, phi));
            }
            phi.add_incoming(new, from);
            phi.add_incoming(old, end);
        }
        if draft.tests.is_empty() {
            let others = self.blocks.iter().copied().filter(|&block| block != self.first);
            Block::delete_all(&others.chain([original]).collect_vec());
        }
    }
}
