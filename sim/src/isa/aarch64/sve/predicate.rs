//! Instructions that make, combine and test predicates.

use super::action::{Action, infallible};
use super::count::lanes_in_pattern;
use super::permute;
use super::syntax::{Asm, Inactive};
use super::value::Value;
use crate::isa::aarch64::registers::Core;
use crate::lanes::resize::Sign::{self, Signed, Unsigned};
use crate::lanes::{Mask, Vector, Width};

/// Bit operations on the governing predicate and two sources.
fn bitwise(mnemonic: &str) -> Option<fn(u64, u64, u64) -> u64> {
    Some(match mnemonic {
        "mov" => |active, a, _| active & a,
        "not" => |active, a, _| active & !a,
        "and" => |active, a, b| active & a & b,
        "bic" => |active, a, b| active & a & !b,
        "orr" => |active, a, b| active & (a | b),
        "orn" => |active, a, b| active & (a | !b),
        "eor" => |active, a, b| active & (a ^ b),
        "nand" => |active, a, b| active & !(a & b),
        "nor" => |active, a, b| active & !(a | b),
        "sel" => |active, a, b| active & a | !active & b,
        "brka" => |active, a, _| active & through_first(active & a),
        "brkb" => |active, a, _| active & before_first(active & a),
        "brkpa" => |active, a, b| if last(active) & a == 0 { 0 } else { active & through_first(active & b) },
        "brkpb" => |active, a, b| if last(active) & a == 0 { 0 } else { active & before_first(active & b) },
        "brkn" => |active, a, b| if last(active) & a == 0 { 0 } else { b },
        "pfirst" => |active, a, _| a | first(active),
        "pfalse" => |_, _, _| 0,
        _ => return None,
    })
}

pub fn action(asm: &Asm) -> Option<Action> {
    let all = Mask::first(asm.bytes).0;
    if asm.mnemonic == "setffr" {
        return Some(infallible(move |cpu| cpu.state.first_fault = all));
    }
    let (destination, lanes) = (asm.p(0)?, asm.lanes(0)?);
    let [a, b] = [1, 2].map(|index| asm.p(index).unwrap_or(destination));
    let guard = asm.guard;
    let active = move |cpu: &Core| guard.map_or(all, |guard| cpu.state.p[guard.number]);
    let leaders = Mask::leaders(lanes.width).0;
    let lowest = move |count: usize| leaders & Mask::first(count * lanes.width.bytes()).0;
    match asm.mnemonic {
        "ptrue" | "ptrues" => {
            let bits = lowest(lanes_in_pattern(asm, lanes));
            if asm.mnemonic == "ptrue" {
                assign(asm, move |_| bits)
            } else {
                assign_with_flags(asm, move |_| (bits, bits))
            }
        }
        "ptest" => Some(infallible(move |cpu| cpu.set_flags(test(cpu.state.p[destination], cpu.state.p[a])))),
        "pnext" => assign_and_test(asm, move |cpu| {
            let visited = cpu.state.p[a] & leaders;
            first(active(cpu) & leaders & !Mask::first(64 - visited.leading_zeros() as usize).0)
        }),
        "wrffr" => Some(infallible(move |cpu| cpu.state.first_fault = cpu.state.p[destination])),
        "rdffr" => assign(asm, move |cpu| cpu.state.first_fault & active(cpu)),
        "rdffrs" => assign_and_test(asm, move |cpu| cpu.state.first_fault & active(cpu)),
        "whilelt" => count_while(asm, Signed, Step::Up, false),
        "whilele" => count_while(asm, Signed, Step::Up, true),
        "whilelo" => count_while(asm, Unsigned, Step::Up, false),
        "whilels" => count_while(asm, Unsigned, Step::Up, true),
        "whilegt" => count_while(asm, Signed, Step::Down, false),
        "whilege" => count_while(asm, Signed, Step::Down, true),
        "whilehi" => count_while(asm, Unsigned, Step::Down, false),
        "whilehs" => count_while(asm, Unsigned, Step::Down, true),
        "whilewr" | "whilerw" => {
            let (from, to, either_way) = (asm.general(1)?, asm.general(2)?, asm.mnemonic == "whilerw");
            assign_and_test(asm, move |cpu| {
                let (from, to) = (from.get(cpu), to.get(cpu));
                let distance = if either_way { to.abs_diff(from) } else { to.saturating_sub(from) };
                all & match lanes.width.lanes(distance.min(64) as usize) {
                    0 => leaders,
                    count => lowest(count),
                }
            })
        }
        "punpklo" | "punpkhi" => {
            let start = if asm.mnemonic == "punpkhi" { asm.bytes / 2 } else { 0 };
            assign(asm, move |cpu| Mask::from_lanes(cpu.state.p[a] >> start, Width::B16).0 & leaders & all)
        }
        name => {
            let stem = name.strip_suffix('s');
            let Some(op) = bitwise(stem.unwrap_or(name)) else {
                let bytes = permute::fixed(name, lanes, [&as_bytes(a), &as_bytes(b)])?;
                return assign(asm, move |cpu| bytes.get(cpu).to_mask().0);
            };
            let kept = if guard.is_some_and(|guard| guard.inactive == Inactive::Kept) { all } else { 0 };
            let compute = move |cpu: &Core| {
                let (active, p) = (active(cpu), &cpu.state.p);
                op(active, p[a], p[b]) | p[destination] & kept & !active
            };
            match name {
                "brkns" => assign_with_flags(asm, move |cpu| (compute(cpu), all)),
                "movs" if guard.is_none() => assign_with_flags(asm, move |cpu| (cpu.state.p[a], cpu.state.p[a])),
                _ if stem.is_some() || name == "pfirst" => assign_and_test(asm, compute),
                _ => assign(asm, compute),
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Up,
    Down,
}

/// Lanes are active, from the lowest up or the highest down, until a counter passes its limit.
fn count_while(asm: &Asm, sign: Sign, step: Step, inclusive: bool) -> Option<Action> {
    let (counter, limit, size, lanes) = (asm.general(1)?, asm.general(2)?, asm.width(1)?, asm.lanes(0)?);
    // This turns every case into an unsigned count upwards.
    let flip = if sign == Signed { size.sign_bit() } else { 0 } ^ if step == Step::Down { u64::MAX } else { 0 };
    let (leaders, all) = (Mask::leaders(lanes.width).0, Mask::first(lanes.bytes).0);
    assign_and_test(asm, move |cpu| {
        let [counter, limit] = [counter, limit].map(|register| (register.get(cpu) ^ flip) & size.ones());
        // A counter wraps rather than pass the largest number.
        let count = if inclusive && limit == size.ones() {
            u64::MAX
        } else {
            (limit + u64::from(inclusive)).saturating_sub(counter)
        };
        let bytes = count.min(lanes.count() as u64) as usize * lanes.width.bytes();
        leaders & if step == Step::Up { Mask::first(bytes).0 } else { all & !Mask::first(lanes.bytes - bytes).0 }
    })
}

/// A byte for each bit of a predicate.
fn as_bytes(number: usize) -> Value {
    Value::new(move |cpu| Vector([0xff; 64]).merge(Mask(cpu.state.p[number]), &Vector::ZERO))
}

pub fn assign(asm: &Asm, compute: impl Fn(&Core) -> u64 + 'static) -> Option<Action> {
    let destination = asm.p(0)?;
    Some(infallible(move |cpu| cpu.state.p[destination] = compute(cpu)))
}

/// Also sets the flags from the lanes that are active; without a governing predicate, all are.
pub fn assign_and_test(asm: &Asm, compute: impl Fn(&Core) -> u64 + 'static) -> Option<Action> {
    let (guard, lanes) = (asm.guard, Mask::leaders(asm.width(0)?).0 & Mask::first(asm.bytes).0);
    assign_with_flags(asm, move |cpu| (compute(cpu), guard.map_or(lanes, |guard| cpu.state.p[guard.number] & lanes)))
}

/// `compute` gives the result, and the lanes from which the flags are set.
fn assign_with_flags(asm: &Asm, compute: impl Fn(&Core) -> (u64, u64) + 'static) -> Option<Action> {
    let destination = asm.p(0)?;
    Some(infallible(move |cpu| {
        let (result, active) = compute(cpu);
        cpu.state.p[destination] = result;
        cpu.set_flags(test(active, result));
    }))
}

fn test(active: u64, result: u64) -> [bool; 4] {
    [first(active) & result != 0, active & result == 0, last(active) & result == 0, false]
}

fn first(bits: u64) -> u64 {
    bits & bits.wrapping_neg()
}

fn last(bits: u64) -> u64 {
    bits.checked_ilog2().map_or(0, |bit| 1 << bit)
}

fn before_first(bits: u64) -> u64 {
    first(bits).wrapping_sub(1)
}

fn through_first(bits: u64) -> u64 {
    before_first(bits) | first(bits)
}
