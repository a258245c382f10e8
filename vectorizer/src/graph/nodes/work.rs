//! What the nodes of a body do, in the broad classes that an estimate counts.

use super::{Graph, Id, Lane, Op, Roots, Scalar};
use crate::graph::patterns::Form;
use serde::{Deserialize, Serialize};

/// Nodes that cost about the same. A fitted model has its weights in this order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum WorkClass {
    Load,
    Store,
    Simple,
    Multiply,
    Resize,
    Shuffle,
    Divide,
    Reduce,
    /// A gather or a scatter.
    Indirect,
    /// A floating-point sum that must keep its order.
    Ordered,
}

/// What one node does for each iteration of the source's loop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub class: WorkClass,
    pub bits: u32,
}

fn class(op: Op) -> Option<WorkClass> {
    use Lane::*;
    Some(match op {
        Op::Constant(_) | Op::Outer(_) | Op::Expression(_) | Op::Fetch(_) | Op::Active => return None,
        Op::Start(_) | Op::Held(_) => return None,
        Op::Load(_) | Op::Repeated { .. } | Op::Span(_) => WorkClass::Load,
        Op::Store(_) => WorkClass::Store,
        Op::Gather(_) | Op::Scatter(_) | Op::Compact(_) | Op::Tally => WorkClass::Indirect,
        Op::Ordered => WorkClass::Ordered,
        Op::Reduce(..) => WorkClass::Reduce,
        Op::Lane(UDiv | SDiv | URem | SRem | FDiv | Sqrt) => WorkClass::Divide,
        Op::Lane(Mul | FMul | Fma | FMulAdd) => WorkClass::Multiply,
        Op::Machine(instruction) if instruction.multiplies() => WorkClass::Multiply,
        Op::Lane(Trunc | ZExt | SExt | FpTrunc | FpExt) => WorkClass::Resize,
        Op::Machine(instruction) if matches!(instruction.form, Form::Narrow | Form::Pack | Form::Merge(_)) => {
            WorkClass::Resize
        }
        Op::Field(_) | Op::Table(_) | Op::Interleave | Op::Previous | Op::Scan(_) | Op::Pick(_) => WorkClass::Shuffle,
        _ => WorkClass::Simple,
    })
}

impl Graph {
    /// Addresses are left out, since they mostly cost nothing.
    pub fn work(&self, roots: &Roots) -> Vec<Work> {
        let data = self.live(roots).into_iter().filter(|&id| !matches!(self[id].ty, Scalar::Pointer(_)));
        data.filter_map(|id| Some(Work { class: class(self[id].op)?, bits: self.bits(id) * self.factor(id) })).collect()
    }

    /// Whether the body stores where it loads.
    pub fn works_in_place(&self, roots: &Roots) -> bool {
        let loads: Vec<Id> = self.live(roots).into_iter().filter(|&id| matches!(self[id].op, Op::Load(_))).collect();
        let is_loaded = |store: Id| loads.iter().any(|&load| self[load].args[0] == self[store].args[0]);
        roots.stores.iter().any(|&store| matches!(self[store].op, Op::Store(_)) && is_loaded(store))
    }
}
