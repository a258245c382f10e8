//! Finds the extensions whose lanes may be in any order, because a narrowing puts them back. On x86 that spares the
//! shuffles across the halves of a register.

use super::draft::Draft;
use crate::graph::nodes::{Graph, Id, Lane, Op, Rate};
use crate::graph::patterns::Form;
use rustc_hash::FxHashSet;

fn extends_bytes(graph: &Graph, id: Id) -> bool {
    graph[id].op == Op::Lane(Lane::ZExt) && graph.bits(id) == 16 && graph.bits(graph[id].args[0]) == 8
}

pub fn free_extensions(draft: &Draft) -> FxHashSet<Id> {
    let (graph, roots) = (&draft.vectors.graph, draft.roots());
    let (live, is_vector) = (graph.live(&roots), |id: &Id| graph.rate(*id) == Rate::Varying);
    // The vectors that would be out of order, and those whose operands all would be.
    let (mut unpacked, mut takes_order) = (FxHashSet::default(), FxHashSet::default());
    for &id in live.iter().filter(|id| is_vector(id)) {
        let (node, form) = (&graph[id], if let Op::Machine(it) = graph[id].op { Some(it.form) } else { None });
        let is_lanewise = matches!(node.op, Op::Lane(_)) || matches!(form, Some(Form::Lanewise | Form::Pack));
        if is_lanewise && node.args.iter().filter(|arg| is_vector(arg)).all(|arg| unpacked.contains(arg)) {
            takes_order.insert(id);
        }
        let widens = extends_bytes(graph, id) || (form == Some(Form::Pairs) && graph.bits(id) == 16);
        if widens || (takes_order.contains(&id) && graph.bits(id) != 8) {
            unpacked.insert(id);
        }
    }
    let mut in_order: FxHashSet<Id> = roots.results.into_iter().collect();
    for &id in live.iter().rev() {
        if !takes_order.contains(&id) || (unpacked.contains(&id) && in_order.contains(&id)) {
            in_order.extend(&graph[id].args);
        }
    }
    unpacked.into_iter().filter(|&id| extends_bytes(graph, id) && !in_order.contains(&id)).collect()
}
