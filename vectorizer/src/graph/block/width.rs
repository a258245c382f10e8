//! Finds the invariant that sets the width of a row, and the value that it has for a width.
//!
//! A wrong answer costs only speed, since a version is traced for the very value that it tests.

use super::rows::RowLoop;
use super::trace::fills_or_copies;
use crate::graph::nodes::Lane;
use crate::graph::read::operation;
use crate::{Loop, Refusal};
use itertools::Itertools;
use llvm::analysis::{LoopFacts, Scev, ScevKind};
use llvm::ir::Opcode::{LLVMSExt, LLVMZExt};
use llvm::ir::Value;

/// A bound is looked for up to this many times the width, as for a loop that takes several elements at once.
const LONGEST_STEP: u32 = 16;

/// The values of which nothing more is known, in an expression.
fn unknowns<'m>(facts: &LoopFacts<'m>, expression: Scev) -> Vec<Value<'m>> {
    let own = facts.value_of(expression).filter(|value| value.integer().is_none());
    own.into_iter().chain(facts.operands(expression).into_iter().flat_map(|it| unknowns(facts, it))).collect()
}

/// What an unknown such as `n / 2` is for this `n`.
fn derived(unknown: Value, number: i64) -> i64 {
    let step = unknown.is_instruction().then(|| operation(unknown)).flatten();
    match step
        .filter(|_| unknown.operands().count() == 2)
        .and_then(|(lane, _)| Some((lane, unknown.operand(1).integer()?)))
    {
        Some((Lane::SDiv, by @ 1..)) => derived(unknown.operand(0), number) / by,
        Some((Lane::AShr, by @ 0..64)) => derived(unknown.operand(0), number) >> by,
        Some((Lane::Add, more)) => derived(unknown.operand(0), number).saturating_add(more),
        _ => number,
    }
}

/// An expression's value if its one unknown is a small number, so that nothing wraps.
fn evaluate(facts: &LoopFacts, expression: Scev, unknown: i64) -> Option<i64> {
    let operands = facts.operands(expression).into_iter().map(|operand| evaluate(facts, operand, unknown));
    let mut operands = operands.collect::<Option<Vec<_>>>()?.into_iter();
    match facts.kind(expression) {
        ScevKind::Constant => facts.value_of(expression)?.integer(),
        ScevKind::Unknown => Some(unknown),
        ScevKind::Truncate | ScevKind::ZeroExtend | ScevKind::SignExtend => operands.next(),
        ScevKind::Add => operands.try_fold(0, i64::checked_add),
        ScevKind::Multiply => operands.try_fold(1, i64::checked_mul),
        ScevKind::Divide => operands.next()?.checked_div(operands.next()?),
        ScevKind::UnsignedMax | ScevKind::SignedMax => operands.max(),
        ScevKind::UnsignedMin | ScevKind::SignedMin => operands.min(),
        _ => None,
    }
}

/// How often a loop goes round again, and the one value that this follows from.
fn back_edges<'m>(facts: &LoopFacts<'m>) -> Option<(Scev, Value<'m>)> {
    let back_edges = facts.exit_count(facts.outline().latch?)?;
    Some((back_edges, unknowns(facts, back_edges).into_iter().unique().exactly_one().ok()?))
}

/// A loop's count if the argument that bounds it has this value. A loop from 1 to `n - 1` runs 16 times for 18.
pub fn count_at(inner: &Loop, argument: u64) -> Option<u64> {
    inner.canonicalize();
    let facts = inner.facts();
    let (back_edges, bound) = back_edges(&facts)?;
    u64::try_from(evaluate(&facts, back_edges, derived(bound, argument.try_into().ok()?))?).ok().map(|it| it + 1)
}

/// The bound, and the roundest that it can be for this count.
fn solved<'m>(inner: &Loop<'m>, width: u32) -> Option<(Value<'m>, u32)> {
    let facts = inner.facts();
    let (back_edges, bound) = back_edges(&facts)?;
    let gives = |&value: &u32| evaluate(&facts, back_edges, value.into()) == Some(i64::from(width) - 1);
    let multiples = (1..=LONGEST_STEP).map(|step| step * width);
    multiples.chain(1..=width + LONGEST_STEP).find(gives).map(|value| (bound, value))
}

/// The invariant that the inner loop's counter is compared with, such as a difference of two others.
fn compared<'m>(rows: &RowLoop<'m>, inner: &Loop<'m>) -> Option<Value<'m>> {
    let test = inner.back_edge().condition().filter(|test| test.predicate().is_some())?;
    let narrower = |value: &Value<'m>| (value.is(LLVMZExt) || value.is(LLVMSExt)).then(|| value.operand(0));
    let mut operands = test.operands().filter_map(|value| std::iter::successors(Some(value), narrower).last());
    operands.find(|&value| !rows.has(value))
}

pub fn bound_for<'m>(rows: &RowLoop<'m>, inner: &Loop<'m>, width: u32) -> Result<(Value<'m>, u32), Refusal> {
    let can_be_tested = |&(bound, value): &(Value<'m>, u32)| {
        let holds = bound.bits().is_some_and(|bits| bits <= 64 && bits > value.ilog2() + 1);
        holds && !bound.is_constant() && !rows.has(bound)
    };
    let found = [solved(inner, width), compared(rows, inner).map(|bound| (bound, width))];
    found.into_iter().flatten().find(can_be_tested).ok_or(Refusal::NoWidth)
}

/// The length of the `memset` or `memcpy` that is a loop's row, if it is known only at run time.
pub fn call_length<'m>(site: &Loop<'m>) -> Option<Value<'m>> {
    let lengths = site.instructions().filter(|&each| fills_or_copies(each)).map(|call| call.operand(2));
    let length = lengths.filter(|length| !length.is_constant()).unique().exactly_one().ok()?;
    site.instructions().all(|each| each != length).then_some(length)
}
