//! What is known of one loop and of the loops inside it.

use super::{Access, Region, SCOPE_DECLARATION, Walk};
use crate::Refusal;
use llvm::analysis::{Affine, Analyses, LoopFacts, NarrowCounter, Scev};
use llvm::ir::{Block, Value};

/// A loop at any depth of a nest. It holds while the function's control flow stays as it is.
pub struct LoopAnalysis<'m> {
    pub facts: LoopFacts<'m>,
    pub region: Region<'m>,
    /// The loops directly inside it, in program order.
    pub inner: Vec<LoopAnalysis<'m>>,
    /// In program order, with those of the inner loops. Each is described by how it moves in this loop.
    pub accesses: Vec<Access<'m>>,
    pub walks: Vec<Walk>,
    /// Where there is no trip count to test them against, the counters until whose wrapping the walks hold.
    pub narrow_counters: Vec<NarrowCounter>,
    /// A `noalias` scope that opens in the loop says nothing about two different iterations.
    trusts_scopes: bool,
}

impl<'m> LoopAnalysis<'m> {
    /// The function's loops must have been made canonical. Changes no IR.
    pub fn of(analyses: &Analyses<'m>, header: Block<'m>) -> Result<Self, Refusal> {
        let facts = LoopFacts::new(analyses, header);
        let region = Region::of(&facts)?;
        let children = facts.children();
        let headers = region.blocks.iter().filter(|block| children.contains(block));
        let inner = headers.map(|&header| Self::of(analyses, header)).collect::<Result<_, _>>()?;
        let trusts_scopes = !region.instructions().any(|each| each.calls(SCOPE_DECLARATION));
        let mut analysis = Self {
            facts,
            region,
            inner,
            accesses: Vec::new(),
            walks: Vec::new(),
            narrow_counters: Vec::new(),
            trusts_scopes,
        };
        analysis.find_accesses();
        Ok(analysis)
    }

    /// How often the back edge is taken, if that is known when the loop starts and it has no other exit than its latch.
    pub fn back_edges(&self) -> Option<Scev> {
        let count = self.region.only_exit().and_then(|_| self.facts.back_edges())?;
        // A count that divides by a stride is safe to work out once the stride is assumed.
        Some(if self.facts.can_expand(count) { count } else { self.facts.assuming(count) })
    }

    /// Whether each cycle in it is the whole of a loop that ends with its latch.
    pub fn is_structured(&self) -> bool {
        let blocks = &self.region.blocks;
        let is_inside =
            |from, to| self.inner.iter().any(|it| [from, to].iter().all(|end| it.region.blocks.contains(end)));
        let (last, others) = blocks.split_last().expect("a loop has a header");
        let goes_back = |(at, &from): (usize, &Block<'m>)| {
            from.successors().any(|to| blocks[..=at].contains(&to) && !is_inside(from, to))
        };
        *last == self.region.latch()
            && !others.iter().enumerate().any(goes_back)
            && self.inner.iter().all(Self::is_structured)
    }

    /// Whether each iteration that reaches the latch runs a block.
    pub fn always_runs(&self, block: Block<'m>) -> bool {
        self.facts.dominates(block, self.region.latch())
    }

    /// How an integer or a pointer moves from one iteration to the next, if that is known for certain. One that also
    /// moves in an inner loop, by the same step in each of this loop's iterations, is described by its first value there.
    pub fn movement(&self, value: Value<'m>) -> Option<Affine> {
        let mut expression = self.facts.expression(value)?;
        while let Some((header, inner)) = self.facts.recurrence(expression)
            && self.region.blocks[1..].contains(&header)
            && self.facts.is_invariant(inner.step)
        {
            expression = inner.start;
        }
        self.facts.affine(expression)
    }

    /// Whether an expression is, or is made from, another.
    pub fn mentions(&self, expression: Scev, part: Scev) -> bool {
        expression == part || self.facts.operands(expression).into_iter().any(|operand| self.mentions(operand, part))
    }

    /// Whether two loads or stores may touch the same memory, in any two iterations.
    pub fn may_alias(&self, first: Value<'m>, second: Value<'m>) -> bool {
        self.facts.may_alias(first, second, self.trusts_scopes)
    }
}
