//! A rough count of the instructions in a draft, which tells the plans that are not worth compiling.

use super::draft::Draft;
use crate::graph::nodes::{Id, Op, Rate};
use rustc_hash::FxHashMap;

/// For its first step, before any pattern has rewritten it.
pub fn instructions(draft: &Draft, register_bits: u32) -> usize {
    let (vectors, step) = (&draft.vectors, &draft.steps[0]);
    let (graph, mut lanes) = (&vectors.graph, FxHashMap::<Id, usize>::default());
    let mut count = |id: Id| {
        let node = &graph[id];
        let (own, each) = match node.op {
            Op::Span(own) => (own as usize, 1),
            Op::Constants(number) => (vectors.constants[number].len(), 0),
            Op::Pick(number) => (vectors.picks[number].lanes.len(), node.args.len().max(2) - 1),
            Op::Constant(_) | Op::Outer(_) | Op::Offset(_) => (1, 0),
            _ if graph.rate(id) != Rate::Varying => (1, 1),
            _ => (node.args.iter().map(|arg| lanes[arg]).max().unwrap_or(1), 1),
        };
        lanes.insert(id, own);
        each * (own * graph.bits(id) as usize).div_ceil(register_bits as usize)
    };
    draft.needed_by(step).into_iter().map(&mut count).sum::<usize>() + step.stores.len()
}
