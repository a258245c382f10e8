//! Follows a block's branches. Where they depend on data, it runs every arm and then chooses among their results.

use super::memory::Contents;
use super::{Stored, Tracer};
use crate::Refusal;
use crate::graph::block::terms::{Cell, Kind, Term};
use crate::refusal::require;
use itertools::Itertools;
use llvm::ir::Block;
use llvm::ir::Opcode::LLVMBr;

struct Edge<'m> {
    from: Block<'m>,
    to: Block<'m>,
    /// The condition under which it is taken.
    taken: Term,
    /// What has been stored on the way to it.
    stored: Contents,
    /// What is loaded on every way to it, since the last block that is sure to run.
    read: Vec<Cell>,
}

impl<'m> Tracer<'m> {
    /// Goes from a block that has run to the next that is sure to run, and sets the phis there.
    pub fn advance(&mut self, from: Block<'m>) -> Result<Block<'m>, Refusal> {
        // Else an empty endless loop would be followed for ever.
        if super::body(from).next().is_none() {
            self.count_instruction()?;
        }
        let always = self.terms.constant(1);
        let (mut edges, mut passed) = (self.edges(from, always)?, vec![from]);
        loop {
            let targets = edges.iter().map(|edge| edge.to).unique().collect_vec();
            let is_ready = |to: &&Block<'m>| !passed.contains(to) && to.predecessors().all(|it| passed.contains(&it));
            let next = match targets[..] {
                [only] => only,
                _ => *targets.iter().find(is_ready).ok_or(Refusal::UnknownBranch)?,
            };
            let arriving = edges.extract_if(.., |edge| edge.to == next).collect_vec();
            let conditions = arriving.iter().map(|edge| edge.taken).collect_vec();
            self.set_phis(next, &arriving)?;
            let is_always_read = |cell: &&Cell| arriving.iter().all(|edge| edge.read.contains(cell));
            self.memory.read_in_arm = arriving[0].read.iter().filter(is_always_read).copied().collect();
            self.join_stores(arriving)?;
            if targets.len() == 1 {
                if passed.len() > 1 {
                    self.memory.confirm_arms();
                }
                return Ok(next);
            }
            self.is_conditional = true;
            self.run(next)?;
            self.is_conditional = false;
            let reached = conditions.into_iter().reduce(|one, other| self.terms.make(Kind::Or, &[one, other]));
            edges.extend(self.edges(next, reached.expect("an edge leads there"))?);
            passed.push(next);
        }
    }

    /// The edges that a block may take. They take over what has been stored.
    fn edges(&mut self, from: Block<'m>, reached: Term) -> Result<Vec<Edge<'m>>, Refusal> {
        let (branch, to) = (from.terminator(), from.successors().collect_vec());
        require(branch.is(LLVMBr), Refusal::UnknownBranch)?;
        let holds = branch.condition().map(|condition| self.get(condition)).transpose()?.map(|it| it.term());
        let (stored, read) = (std::mem::take(&mut self.memory.stored), std::mem::take(&mut self.memory.read_in_arm));
        let Some(holds) = holds.filter(|&holds| self.terms.as_constant(holds).is_none()) else {
            let fails = holds.is_some_and(|holds| self.terms.as_constant(holds) == Some(0));
            return Ok(vec![Edge { from, to: to[usize::from(fails)], taken: reached, stored, read }]);
        };
        let sides =
            itertools::izip!(to, [holds, self.terms.not(holds)], [stored.clone(), stored], [read.clone(), read]);
        Ok(sides
            .map(|(to, side, stored, read)| Edge { from, to, taken: self.terms.both(reached, side), stored, read })
            .collect())
    }

    fn set_phis(&mut self, block: Block<'m>, edges: &[Edge<'m>]) -> Result<(), Refusal> {
        let mut entered = Vec::new();
        for phi in block.phis() {
            let (last, others) = edges.split_last().expect("an edge leads there");
            let mut traced = self.get(phi.incoming_from(last.from))?;
            for edge in others {
                let other = self.get(phi.incoming_from(edge.from))?;
                traced = self.select(phi, edge.taken, other, traced)?;
            }
            entered.push((phi, traced));
        }
        self.values.extend(entered);
        Ok(())
    }

    /// Every way has to store the same cells, since a plan writes only what the source writes.
    fn join_stores(&mut self, mut edges: Vec<Edge<'m>>) -> Result<(), Refusal> {
        let mut joined = edges.pop().expect("an edge leads there").stored;
        let place = |stored: &Stored| (stored.cell, stored.stretch.class);
        for edge in edges {
            require(edge.stored.values().map(place).eq(joined.values().map(place)), Refusal::ConditionalAccess)?;
            for (own, other) in edge.stored.values().zip(joined.values_mut()) {
                other.stretch = other.stretch.join(own.stretch);
                if other.value != own.value {
                    other.value = self.terms.choice([edge.taken, own.value, other.value], own.cell.bits);
                }
            }
        }
        self.memory.stored = joined;
        Ok(())
    }
}
