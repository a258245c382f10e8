//! The rules that rearrange sums of any length.

use super::Instruction;
use crate::graph::nodes::{Graph, Id, Lane, Node, Op, Range};
use crate::graph::target::Target;
use itertools::Itertools;

const MOST_TERMS: usize = 64;

/// The terms of a sum of integers, in order.
fn terms(graph: &Graph, sum: Id) -> Option<Vec<Id>> {
    let (mut terms, mut pending) = (Vec::new(), vec![sum]);
    while let Some(id) = pending.pop() {
        match graph.as_lane(id) {
            Some((Lane::Add, &[left, right])) if !graph.is_uniform(id) => pending.extend([right, left]),
            _ if terms.len() == MOST_TERMS => return None,
            _ => terms.push(id),
        }
    }
    Some(terms)
}

/// A product's factors, in both orders.
fn factors(graph: &Graph, term: Id) -> Vec<(Id, Id)> {
    let Some((Lane::Mul, &[left, right])) = graph.as_lane(term) else { return Vec::new() };
    vec![(left, right), (right, left)]
}

/// Makes one product of two, given the factors of each, if it can.
type Merge<'a> = &'a dyn Fn(&mut Graph, (Id, Id), (Id, Id)) -> Option<Id>;

/// Replaces each two products of a sum that `merge` can make one.
fn merge_products(graph: &mut Graph, sum: Id, merge: Merge) -> Option<Id> {
    let (mut left, mut done) = (terms(graph, sum)?, Vec::new());
    let count = left.len();
    while let Some(term) = left.pop() {
        let with = |(position, &other): (usize, &Id)| {
            let mut ways = factors(graph, term).into_iter().cartesian_product(factors(graph, other));
            ways.find_map(|(one, two)| merge(graph, one, two).or_else(|| merge(graph, two, one)))
                .map(|it| (position, it))
        };
        let merged = left.iter().enumerate().find_map(with);
        merged.inspect(|&(position, _)| _ = left.remove(position));
        done.push(merged.map_or(term, |(_, merged)| merged));
    }
    let has_merged = done.len() < count;
    done.into_iter().rev().filter(|_| has_merged).reduce(|sum, term| graph.apply(Lane::Add, &[sum, term]))
}

/// The 64 of `64 - m`, which may have been computed in narrower lanes.
fn complement(graph: &mut Graph, rest: Id, weight: Id) -> Option<i64> {
    let narrow = if let (Lane::SExt, &[narrow]) = graph.as_lane(rest)? { narrow } else { rest };
    let (Lane::Sub, &[whole, same]) = graph.as_lane(narrow)? else { return None };
    let (whole, part) = (graph.as_integer(whole)?, graph.range(same));
    let is_exact = narrow == rest || part.low >= 0 && whole >= 0;
    (is_exact && graph.resize(same, graph.bits(rest), true) == weight).then_some(whole)
}

/// `a * m + b * (64 - m)` is `(a - b) * m + (b << 6)`, for any power of two.
pub fn blend(graph: &mut Graph, target: &Target, id: Id) -> Option<Id> {
    merge_products(graph, id, &|graph, (first, weight), (second, rest)| {
        let whole = complement(graph, rest, weight).filter(|&whole| whole > 0 && whole.count_ones() == 1)?;
        // Two widening multiplies of signed operands cost less than a wide one.
        let is_signed = graph.range(first).low < 0 && graph.as_lane(rest)?.0 == Lane::SExt;
        (!is_signed).then_some(())?;
        let (scaled, bits) = (apply_constant(graph, Lane::Shl, second, whole.ilog2().into()), graph.bits(rest));
        let are_narrow = [first, second, weight].iter().all(|&it| bits > 8 && graph.fits(it, bits / 2, false));
        // Two widening multiplies need no operand to be extended.
        if are_narrow && target.isa.accumulates_products && !graph.is_uniform(second) && !target.isa.scalable {
            let [gained, lost] = [first, second].map(|value| graph.apply(Lane::Mul, &[value, weight]));
            let sum = graph.apply(Lane::Add, &[scaled, gained]);
            return Some(graph.apply(Lane::Sub, &[sum, lost]));
        }
        let difference = graph.apply(Lane::Sub, &[first, second]);
        let args = [graph.apply(Lane::Mul, &[difference, weight]), scaled];
        Some(graph.apply(Lane::Add, &args))
    })
}

/// The operand and the constant of a node that does one of these operations.
fn with_constant(graph: &Graph, id: Id, lanes: &[Lane]) -> Option<(Id, i64)> {
    let (lane, &[value, constant]) = graph.as_lane(id)? else { return None };
    lanes.contains(&lane).then_some((value, graph.as_integer(constant)?))
}

fn apply_constant(graph: &mut Graph, lane: Lane, value: Id, constant: i64) -> Id {
    let constant = graph.number(graph[value].ty, constant);
    graph.apply(lane, &[value, constant])
}

/// `clamp((a + b + k) >> s, low, high)` in lanes of half the size, where every sum that saturates there is clamped anyway.
/// `b` may be subtracted, and `k` and `s` may be missing.
pub fn saturating_sum(graph: &mut Graph, _: &Target, id: Id) -> Option<Id> {
    let (raised, high) = with_constant(graph, id, &[Lane::SMin, Lane::UMin])?;
    let (shifted, low) = with_constant(graph, raised, &[Lane::SMax]).filter(|&(_, low)| low <= high)?;
    let (sum, shift) = with_constant(graph, shifted, &[Lane::AShr]).unwrap_or((shifted, 0));
    let (bits, half) = (graph.bits(id), Some(graph.bits(id) / 2).filter(|&half| half >= 8)?);
    let (constants, values): (Vec<_>, Vec<_>) =
        terms(graph, sum)?.into_iter().partition(|&it| graph.as_integer(it).is_some());
    let bias: i128 = constants.iter().filter_map(|&it| graph.as_integer(it)).map(i128::from).sum();
    let (limits, shift) = (Range::of(half, true), Some(shift).filter(|shift| (0..half.into()).contains(shift))?);
    let is_signed = low >= 0 || graph.as_lane(id)?.0 == Lane::SMin;
    let is_clamped = (limits.low + bias) >> shift <= low.into() && limits.high >> shift >= high.into();
    let (lane, values) = match values[..] {
        [first, second] => (Lane::SAddSat, [first, second]),
        [only] if let (Lane::Sub, &[first, second]) = graph.as_lane(only)? => (Lane::SSubSat, [first, second]),
        _ => return None,
    };
    let fits = values.iter().all(|&it| graph.fits(it, half, true));
    if !(fits && is_signed && is_clamped && (0..=limits.high).contains(&bias)) {
        return None;
    }
    let narrow = values.map(|value| graph.resize(value, half, true));
    let steps = [(Lane::SAddSat, bias as i64), (Lane::AShr, shift)].into_iter().filter(|&(_, constant)| constant != 0);
    let (steps, sum) = (steps.chain([(Lane::SMax, low), (Lane::SMin, high)]), graph.apply(lane, &narrow));
    let clamped = steps.fold(sum, |value, (lane, constant)| apply_constant(graph, lane, value, constant));
    Some(graph.resize(clamped, bits, true))
}

/// `(a + 32) >> 6` in lanes of half the size, as `(a >> 6) + (a >> 5 & 1)`, which cannot overflow.
pub fn rounding_shift(graph: &mut Graph, _: &Target, id: Id) -> Option<Id> {
    let (sum, shift) = with_constant(graph, id, &[Lane::AShr])?;
    let (value, bias) = with_constant(graph, sum, &[Lane::Add])?;
    let (bits, half) = (graph.bits(id), graph.bits(id) / 2);
    let rounds = half >= 8 && (1..half.into()).contains(&shift) && bias == 1 << (shift - 1);
    let narrow = (rounds && graph.fits(value, half, true) && !graph.fits(sum, half, true))
        .then(|| graph.resize(value, half, true))?;
    let [whole, finer] = [shift, shift - 1].map(|by| apply_constant(graph, Lane::AShr, narrow, by));
    let carry = apply_constant(graph, Lane::And, finer, 1);
    let rounded = graph.apply(Lane::Add, &[whole, carry]);
    Some(graph.resize(rounded, bits, true))
}

/// `a` and 6, of `(a + 32) >> 6`. The instructions that round cannot overflow. So the source's sum must not either, or
/// else it must saturate only where the result is above `clamped`.
fn rounded(graph: &mut Graph, shifted: Id, clamped: Option<i128>) -> Option<(Id, i64)> {
    let (sum, shift) = with_constant(graph, shifted, &[Lane::AShr, Lane::LShr])?;
    let half = (1..graph.bits(sum).into()).contains(&shift).then(|| 1 << (shift - 1))?;
    let highest = graph[sum].ty.range().high;
    (graph.as_lane(shifted)?.0 == Lane::AShr || graph.is_natural(sum)).then_some(())?;
    if let Some((value, bias)) = with_constant(graph, sum, &[Lane::SAddSat]) {
        return (bias == half && highest >> shift >= clamped?).then_some((value, shift));
    }
    let value = match with_constant(graph, sum, &[Lane::Add]) {
        Some((value, bias)) if bias == half => value,
        _ => {
            let mut others = terms(graph, sum)?;
            others.remove(others.iter().position(|&term| graph.as_integer(term) == Some(half))?);
            others.into_iter().reduce(|sum, term| graph.apply(Lane::Add, &[sum, term]))?
        }
    };
    (graph.range(value).high + i128::from(half) <= highest).then_some((value, shift))
}

fn instruction(target: &Target, name: &str, bits: u32) -> Option<&'static Instruction> {
    let all = target.isa.dialect.instructions.iter();
    all.filter(|it| it.name == name && it.sizes.contains(&bits)).find(|it| target.has(it.needs))
}

/// `(a * k) >> s` or `(a * k + (1 << s - 1)) >> s` in lanes of half the size, as the high half of a product with a
/// multiple of `k`.
pub fn scaled_multiply_high(graph: &mut Graph, target: &Target, id: Id) -> Option<Id> {
    // The low 16 bits are the same for both kinds of shift.
    let (bits, is_cut) = (graph.bits(id), graph.as_lane(id)?.0 == Lane::Trunc && graph.bits(id) <= 16);
    let id = if is_cut { graph[id].args[0] } else { id };
    let (sum, shift) = with_constant(graph, id, &[Lane::AShr, Lane::LShr]).filter(|it| (1..=16).contains(&it.1))?;
    let (product, bias) = with_constant(graph, sum, &[Lane::Add]).unwrap_or((sum, 0));
    let (value, factor) = with_constant(graph, product, &[Lane::Mul]).filter(|it| it.1.abs() < 1 << 16)?;
    let is_exact = graph.bits(id) == 32 && (is_cut || graph.as_lane(id)?.0 == Lane::AShr || graph.is_natural(sum));
    // Each with the bits that it shifts by, and whether it is signed.
    let choices: &[_] = match bias {
        0 => &[("smulh", 16, true), ("sqdmulh", 15, true), ("umulh", 16, false)],
        _ if bias == 1 << (shift - 1) => &[("mulhrs", 15, true), ("sqrdmulh", 15, true)],
        _ => &[],
    };
    let suits = |&(name, by, signed): &(&str, i64, bool)| {
        let scaled = Some((factor << by) >> shift).filter(|scaled| scaled << shift == factor << by)?;
        // Two factors of -32768 would saturate.
        let holds = if signed { scaled.abs() < 1 << 15 } else { (0..1 << 16).contains(&scaled) };
        let is_right = is_exact && holds && graph.fits(value, 16, signed) && (signed || graph.is_natural(sum));
        Some((instruction(target, name, 16).filter(|_| is_right)?, scaled, signed))
    };
    let (multiply, scaled, signed) = choices.iter().find_map(suits)?;
    let (narrow, range) = (graph.resize(value, 16, signed), graph.range(id));
    let args = [narrow, graph.number(graph[narrow].ty, scaled)];
    let high = graph.add(Op::Machine(multiply), graph[narrow].ty, &args);
    if graph.fits(id, 16, true) {
        graph.restrict(high, range);
    }
    Some(graph.resize(high, bits, signed))
}

/// `(a * m + b * (64 - m) + 32) >> 6` of bytes is `b` plus a rounding multiply-high of `a - b` and `m`, both scaled up.
pub fn blend_by_multiply_high(graph: &mut Graph, target: &Target, id: Id) -> Option<Id> {
    let (sum, shift) = with_constant(graph, id, &[Lane::AShr]).filter(|it| (2..=8).contains(&it.1))?;
    let multiply = instruction(target, "mulhrs", 16).or(instruction(target, "sqrdmulh", 16))?;
    let (biases, products): (Vec<_>, Vec<_>) =
        terms(graph, sum)?.into_iter().partition(|&it| graph.as_integer(it) == Some(1 << (shift - 1)));
    let (32, [_], &[one, other]) = (graph.bits(id), &biases[..], &products[..]) else { return None };
    let ways =
        [(one, other), (other, one)].map(|it| factors(graph, it.0).into_iter().cartesian_product(factors(graph, it.1)));
    let ((first, weight), (second, _)) = ways.into_iter().flatten().find(|&((first, weight), (second, rest))| {
        [first, second, weight].iter().all(|&it| graph.fits(it, 8, false))
            && complement(graph, rest, weight) == Some(1 << shift)
    })?;
    let [first, second, weight] = [first, second, weight].map(|value| graph.resize(value, 16, false));
    let difference = graph.apply(Lane::Sub, &[first, second]);
    let args = [(difference, 7), (weight, 8 - shift)].map(|(value, by)| apply_constant(graph, Lane::Shl, value, by));
    let high = graph.add(Op::Machine(multiply), graph[first].ty, &args);
    let blended = graph.apply(Lane::Add, &[high, second]);
    Some(graph.resize(blended, 32, true))
}

/// A saturating narrow of `(a + 32) >> 6` as one instruction.
pub fn rounding_narrow(graph: &mut Graph, target: &Target, id: Id) -> Option<Id> {
    let Op::Machine(narrow) = graph[id].op else { return None };
    let (_, name) = [("sqxtn", "sqrshrn"), ("sqxtun", "sqrshrun")].into_iter().find(|it| it.0 == narrow.name)?;
    let (shifted, ty) = (graph[id].args[0], graph[id].ty);
    let instruction = instruction(target, name, graph.bits(shifted))?;
    let (value, shift) = rounded(graph, shifted, Some(Range::of(ty.bits(), false).high))?;
    (shift <= ty.bits().into()).then(|| graph.add(Op::Machine(instruction), ty, &[value, graph[shifted].args[1]]))
}

/// `(a + 32) >> 6` as a rounding multiply-high by `1 << 9`, alone or before a saturating narrow.
pub fn rounding_by_multiply(graph: &mut Graph, target: &Target, id: Id) -> Option<Id> {
    let node = graph[id].clone();
    let narrows = matches!(node.op, Op::Machine(Instruction { name: "sqxtn" | "sqxtun", .. }));
    let shifted = if narrows { node.args[0] } else { id };
    let (ty, range) = (graph[shifted].ty, graph.range(shifted));
    let multiply = instruction(target, "mulhrs", ty.bits())?;
    let (value, shift) = rounded(graph, shifted, narrows.then(|| Range::of(node.ty.bits(), false).high))?;
    let args = [value, graph.number(ty, 1 << (i64::from(ty.bits()) - 1 - shift))];
    let product = graph.add(Op::Machine(multiply), ty, &args);
    graph.restrict(product, Range { high: range.high + i128::from(narrows), ..range });
    Some(if narrows { graph.insert(Node { args: vec![product], ..node }) } else { product })
}
