//! Carried values that pick one iteration's value: the last that was assigned, the extreme of floats that must keep
//! their order, and the place of an extreme. Each becomes reductions that may run in any order.

use super::Reader;
use crate::graph::nodes::{BOOL, Graph, Id, Lane, Method, Node, Op, Rate, Scalar};
use llvm::ir::Value;
use llvm::ir::fast_math;

const WORD: Scalar = Scalar::Int(32);
const KEY: Scalar = Scalar::Int(64);

/// How deep an expression of the index may be.
const DEEPEST: u32 = 6;

fn reduce(graph: &mut Graph, lane: Lane, value: Id) -> Id {
    graph.add(Op::Reduce(lane, Method::AfterLoop), graph[value].ty, &[value])
}

fn with_number(graph: &mut Graph, lane: Lane, value: Id, number: i64) -> Id {
    let number = graph.number(graph[value].ty, number);
    graph.apply(lane, &[value, number])
}

/// `first + step * iteration`.
fn count(graph: &mut Graph, ty: Scalar, first: i64, step: i64) -> Id {
    let args = [first, step].map(|number| graph.number(ty, number));
    graph.add(Op::Induction, ty, &args)
}

fn bits_of(graph: &mut Graph, float: Id) -> Id {
    graph.add(Op::Lane(Lane::Bitcast), Scalar::Int(graph.bits(float)), &[float])
}

/// What a node is in one iteration, if it follows from the number of that alone.
fn in_iteration(graph: &mut Graph, id: Id, index: Id, depth: u32) -> Option<Id> {
    let node = graph[id].clone();
    match node.op {
        _ if graph.is_uniform(id) => Some(id),
        Op::Induction if node.ty.is_int() => {
            let index = graph.resize(index, node.ty.bits(), false);
            let travelled = graph.apply(Lane::Mul, &[index, node.args[1]]);
            Some(graph.apply(Lane::Add, &[node.args[0], travelled]))
        }
        Op::Lane(_) if depth > 0 => {
            let args = node.args.iter().map(|&arg| in_iteration(graph, arg, index, depth - 1));
            let args = args.collect::<Option<_>>()?;
            Some(graph.insert(Node { args, ..node }))
        }
        _ => None,
    }
}

/// When an iteration assigns to a carried value that it otherwise leaves alone, and what.
fn assignment(graph: &mut Graph, start: Id, next: Id) -> Option<(Id, Id)> {
    if graph.rate(next) != Rate::Total {
        return Some((graph.truth(true), next));
    }
    let (Lane::Select, &[condition, then, otherwise]) = graph.as_lane(next)? else { return None };
    let (taken, arm) = match (then == start, otherwise == start) {
        _ if graph.rate(condition) == Rate::Total => return None,
        (false, true) => (condition, then),
        (true, false) => (graph.not(condition), otherwise),
        _ => return None,
    };
    let (changes, value) = assignment(graph, start, arm)?;
    Some((graph.both(taken, changes), value))
}

/// `if (condition) result = value`, for a value that is invariant or follows from the index.
fn last_assigned(graph: &mut Graph, start: Id, next: Id, trips: Id) -> Option<Id> {
    let (changes, value) = assignment(graph, start, next)?;
    if graph.is_uniform(value) {
        let any = reduce(graph, Lane::Or, changes);
        return Some(graph.apply(Lane::Select, &[any, value, start]));
    }
    // Iterations are counted from 1, so that 0 can stand for none.
    let counter = if graph.fits(trips, 32, false) { WORD } else { graph[trips].ty };
    let args = [changes, count(graph, counter, 1, 1), graph.number(counter, 0)];
    let marked = graph.apply(Lane::Select, &args);
    let last = reduce(graph, Lane::UMax, marked);
    let (none, index) = (with_number(graph, Lane::Eq, last, 0), with_number(graph, Lane::Sub, last, 1));
    let assigned = in_iteration(graph, value, index, DEEPEST)?;
    Some(graph.apply(Lane::Select, &[none, start, assigned]))
}

/// For `Greater` or `Lesser`, the reduction that ignores order, and the value with its NaNs made to lose.
fn without_nans(graph: &mut Graph, pick: Lane, value: Id) -> Option<(Lane, Id)> {
    let lane = if pick == Lane::Greater { Lane::MaxNum } else { Lane::MinNum };
    let loser = graph.identity(lane, graph[value].ty)?;
    Some((lane, graph.apply(pick, &[value, loser])))
}

/// `if (value > result) result = value`, or the same with `<`. A NaN never wins, and of two zeros the first does.
/// `zero` gives that one, or a NaN.
fn strict_extreme(
    graph: &mut Graph,
    [start, next]: [Id; 2],
    initial: Option<f64>,
    zero: impl FnOnce(&mut Graph, Id) -> Option<Id>,
) -> Option<Id> {
    let (pick @ (Lane::Greater | Lane::Lesser), &[value, held]) = graph.as_lane(next)? else { return None };
    if held != start || graph.rate(value) == Rate::Total {
        return None;
    }
    let (ty, (lane, ordered)) = (graph[value].ty, without_nans(graph, pick, value)?);
    let flags = fast_math::NO_NANS | fast_math::NO_SIGNED_ZEROS;
    let total = graph.insert(Node { op: Op::Reduce(lane, Method::AfterLoop), ty, args: vec![ordered], flags });
    let zero_loses = initial.is_some_and(|initial| if pick == Lane::Greater { initial >= 0.0 } else { initial <= 0.0 });
    let result = graph.apply(pick, &[total, start]);
    if zero_loses || graph[value].op == Op::Lane(Lane::FAbs) {
        return Some(result);
    }
    let (is_zero, zero) = (with_number(graph, Lane::Oeq, total, 0), zero(graph, value)?);
    let wins = graph.apply(Lane::Olt, &if pick == Lane::Greater { [start, total] } else { [total, start] });
    let zero_wins = graph.both(is_zero, wins);
    Some(graph.apply(Lane::Select, &[zero_wins, zero, result]))
}

/// Zero, or a NaN if any of a float's values is a negative zero.
fn only_zero(graph: &mut Graph, value: Id) -> Option<Id> {
    let (ty, bits) = (graph[value].ty, bits_of(graph, value));
    let (least, sign) = (reduce(graph, Lane::SMin, bits), graph[bits].ty.range().low as i64);
    let nan = graph.add(Op::Constant(f64::NAN.to_bits() as i64), ty, &[]);
    let args = [with_number(graph, Lane::Eq, least, sign), nan, graph.number(ty, 0)];
    Some(graph.apply(Lane::Select, &args))
}

/// The first of a float's values that is a zero, with its sign.
fn first_zero(graph: &mut Graph, value: Id, trips: Id) -> Option<Id> {
    let (ty, counter) = (graph[value].ty, if graph.fits(trips, 31, false) { WORD } else { KEY });
    let bits = bits_of(graph, value);
    let sign = with_number(graph, Lane::LShr, bits, i64::from(ty.bits()) - 1);
    let args = [count(graph, counter, 0, 2), graph.resize(sign, counter.bits(), false)];
    let args = [with_number(graph, Lane::Oeq, value, 0), graph.apply(Lane::Or, &args), graph.number(counter, -1)];
    let marked = graph.apply(Lane::Select, &args);
    let first = reduce(graph, Lane::UMin, marked);
    let args = [graph.add(Op::Lane(Lane::Trunc), BOOL, &[first]), graph.identity(Lane::FAdd, ty)?, graph.number(ty, 0)];
    Some(graph.apply(Lane::Select, &args))
}

/// An integer that orders as a float does under `Greater` or `Lesser`, with both zeros alike.
fn rank(graph: &mut Graph, pick: Lane, value: Id) -> Option<Id> {
    let (_, ordered) = without_nans(graph, pick, value)?;
    let (bits, size) = (bits_of(graph, ordered), i64::from(graph.bits(value)));
    let magnitude = with_number(graph, Lane::And, bits, (1 << (size - 1)) - 1);
    let sign = with_number(graph, Lane::AShr, bits, size - 1);
    let flipped = graph.apply(Lane::Xor, &[magnitude, sign]);
    Some(graph.apply(Lane::Sub, &[flipped, sign]))
}

/// The first iteration in which a value of up to 32 bits is at its extreme. The value and the iteration share a key.
fn first_extreme(graph: &mut Graph, pick: Lane, value: Id) -> Option<Id> {
    let (lane, value) = match pick {
        Lane::Greater => (Lane::SMax, rank(graph, pick, value)?),
        Lane::Lesser => (Lane::SMin, rank(graph, pick, value)?),
        _ => (pick, value),
    };
    let flip = -i64::from(matches!(lane, Lane::SMax | Lane::UMax));
    let wide = graph.resize(value, KEY.bits(), matches!(lane, Lane::SMax | Lane::SMin));
    let args = [with_number(graph, Lane::Shl, wide, 32), count(graph, KEY, flip & 0xffff_ffff, flip | 1)];
    let key = graph.apply(Lane::Or, &args);
    let best = reduce(graph, lane, key);
    let low = graph.resize(best, WORD.bits(), false);
    Some(with_number(graph, Lane::Xor, low, flip))
}

impl<'m> Reader<'_, 'm> {
    /// What a carried value is after the iterations, if it is one of these kinds.
    pub(super) fn picked(&mut self, phi: Value<'m>, start: Id, next: Id, trips: Id) -> Option<Id> {
        let initial = phi.incoming_from(self.region.preheader).float();
        let zero = |graph: &mut Graph, value| match &mut self.doubted {
            Some(doubted) => only_zero(graph, value).inspect(|_| doubted.push(phi)),
            None => first_zero(graph, value, trips),
        };
        last_assigned(&mut self.graph, start, next, trips)
            .or_else(|| strict_extreme(&mut self.graph, [start, next], initial, zero))
            .or_else(|| self.place_of_extreme(start, next, trips))
    }

    /// `if (value > best) best = value, result = i`, or the same with `<`.
    fn place_of_extreme(&mut self, start: Id, next: Id, trips: Id) -> Option<Id> {
        let (Lane::Select, &[wins, place, held]) = self.graph.as_lane(next)? else { return None };
        let (test, &[left, right]) = self.graph.as_lane(wins)? else { return None };
        let rises = matches!(self.graph[left].op, Op::Start(_));
        let (best, value) = if rises { (left, right) } else { (right, left) };
        let pick = match test {
            Lane::Slt => [Lane::SMin, Lane::SMax],
            Lane::Ult => [Lane::UMin, Lane::UMax],
            Lane::Olt => [Lane::Lesser, Lane::Greater],
            _ => return None,
        }[usize::from(rises)];
        let Op::Start(index) = self.graph[best].op else { return None };
        let is_small = self.graph.bits(trips) == 32 || self.graph.fits(trips, 32, false);
        if held != start || self.graph.rate(value) == Rate::Total || self.graph.bits(value) > 32 || !is_small {
            return None;
        }
        let phi = self.carried[index];
        let next_best = self.value(phi.incoming_from(self.region.latch())).ok()?;
        let (lane, operands) = self.graph.as_lane(next_best)?;
        if lane != pick || !(operands == [value, best] || (pick.commutes() && operands == [best, value])) {
            return None;
        }
        let last_best = self.result(phi, trips).ok()?;
        let graph = &mut self.graph;
        let changed = graph.apply(test, &if rises { [best, last_best] } else { [last_best, best] });
        let first = first_extreme(graph, pick, value)?;
        let place = in_iteration(graph, place, first, DEEPEST)?;
        Some(graph.apply(Lane::Select, &[changed, place, start]))
    }
}
