//! Loads whose addresses follow no one walk. Some need no gather all the same.

use super::Reader;
use super::access::Access;
use crate::Refusal;
use crate::graph::nodes::{Id, Lane, Layout, Node, Op};

/// A load chooses among at most `1 << DEEPEST_CHOICE` walks.
const DEEPEST_CHOICE: u32 = 2;

impl<'m> Reader<'_, 'm> {
    pub(super) fn indexed_load(&mut self, load: &Access<'m>, runs: Id) -> Result<Id, Refusal> {
        let address = self.value(load.pointer())?;
        if self.is_held_load(load) {
            return Ok(self.graph.add(Op::Fetch(load.alignment), load.ty, &[address]));
        }
        let runs = self.guarded(load, address, runs)?;
        let whole = self.repeated(load, address, runs).or_else(|| self.chosen(load, address, runs, DEEPEST_CHOICE));
        Ok(whole.unwrap_or_else(|| self.graph.add(Op::Gather(load.alignment), load.ty, &[address, runs])))
    }

    /// LLVM makes one load of `c ? p[i] : q[i]`. Vectors are better off with a masked load for each.
    fn chosen(&mut self, load: &Access<'m>, address: Id, runs: Id, depth: u32) -> Option<Id> {
        let Some((condition, then, otherwise)) = self.choice(address) else {
            let layout = Layout { factor: 1, span: 1, reversed: false, alignment: load.alignment };
            let first = self.start_of_walk(address, load.ty.bytes()).filter(|_| depth < DEEPEST_CHOICE)?;
            return Some(self.graph.add(Op::Load(layout), load.ty, &[first, runs]));
        };
        let (depth, fails) = (depth.checked_sub(1).filter(|_| self.target.masks(load.ty))?, self.graph.not(condition));
        let [then, otherwise] = [(then, condition), (otherwise, fails)].map(|(address, taken)| {
            let runs = self.graph.both(runs, taken);
            self.chosen(load, address, runs, depth)
        });
        Some(self.graph.apply(Lane::Select, &[condition, then?, otherwise?]))
    }

    /// An address as a condition that varies, and the two addresses that it chooses between.
    fn choice(&mut self, address: Id) -> Option<(Id, Id, Id)> {
        let Node { op, ty, args, .. } = self.graph[address].clone();
        match op {
            _ if self.graph.is_uniform(address) => None,
            Op::Lane(Lane::Select) => Some((args[0], args[1], args[2])),
            Op::Offset(_) => {
                let (condition, then, otherwise) = self.choice(args[0])?;
                let [then, otherwise] = [then, otherwise].map(|base| self.graph.add(op, ty, &[base, args[1]]));
                Some((condition, then, otherwise))
            }
            _ => None,
        }
    }

    /// The first value of an address or an index that rises by `step`.
    fn start_of_walk(&mut self, id: Id, step: i64) -> Option<Id> {
        let Node { op, ty, args, .. } = self.graph[id].clone();
        let starts = match op {
            _ if ty.bits() != self.pointer_bits => return None,
            Op::Induction => return (self.graph.as_integer(args[1])? == step).then_some(args[0]),
            Op::Offset(_) | Op::Lane(Lane::Add) if self.graph.is_uniform(args[1]) => {
                [self.start_of_walk(args[0], step)?, args[1]]
            }
            Op::Offset(scale) if self.graph.is_uniform(args[0]) && scale as i64 == step => {
                [args[0], self.start_of_walk(args[1], 1)?]
            }
            _ => return None,
        };
        Some(self.graph.add(op, ty, &starts))
    }

    /// `array[i / 2]` or `array[i / 4]`, as in a picture whose colours have fewer samples than its brightness.
    fn repeated(&mut self, load: &Access<'m>, address: Id, runs: Id) -> Option<Id> {
        let Node { op: Op::Offset(scale), args, .. } = self.graph[address].clone() else { return None };
        let is_plain = scale as i64 == load.ty.bytes() && self.graph.is_uniform(args[0]) && !self.target.is_scalable();
        // What is left of an `int` index changes nothing while the index fits one.
        let (index, kept) = match self.graph.as_lane(args[1])? {
            (Lane::And, &[index, mask]) => {
                (index, self.graph.as_integer(mask).filter(|&mask| (mask as u64).wrapping_add(1).is_power_of_two())?)
            }
            (Lane::ZExt, &[index]) => (index, i64::MAX),
            _ => (args[1], i64::MAX),
        };
        let (Lane::LShr, &[counter, shift]) = self.graph.as_lane(index).filter(|_| is_plain)? else { return None };
        let shift = self.graph.as_integer(shift).filter(|shift| (1..=2).contains(shift))? as u32;
        let Node { op: Op::Induction, ty, args: moves, .. } = self.graph[counter].clone() else { return None };
        let trips = self.trips().ok()?;
        let last = self.graph.range(moves[0]).high + self.graph.range(trips).high - 1;
        let never_wraps = [moves[0], trips].iter().all(|&id| self.graph.is_natural(id))
            && last < 1 << ty.bits()
            && last >> shift <= kept.into();
        let rises_by_one = self.graph.as_integer(moves[1]) == Some(1);
        // A count from zero that is as wide as a pointer would run out of memory before it wrapped.
        let is_whole_index =
            ty.bits() == self.pointer_bits && index == args[1] && self.graph.as_integer(moves[0]) == Some(0);
        (rises_by_one && (never_wraps || is_whole_index)).then(|| {
            let operands = [args[0], self.graph.resize(moves[0], self.pointer_bits, false), runs];
            self.graph.add(Op::Repeated { shift, alignment: load.alignment }, load.ty, &operands)
        })
    }
}
