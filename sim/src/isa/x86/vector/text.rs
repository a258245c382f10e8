//! The string comparisons of SSE4.2.

use super::row::IrregularRow;
use crate::isa::x86::flag::{CARRY, OVERFLOW, SIGN, ZERO, when};
use crate::isa::x86::form::{Form, Location};
use crate::isa::x86::state::X86;
use crate::lanes::Width::{self, B8, B16};
use crate::lanes::{Mask, Vector};
use crate::machine::guest::Action;
use unicorn_engine::RegisterX86 as Reg;

pub static ROWS: &[IrregularRow] = &[("PCMP.STR.", compare_strings)];

fn compare_strings(f: &Form) -> Option<Action<X86>> {
    let [Location::Vector(first), second] = f.sources[..] else { return None };
    let (explicit, gives_index, control) = (f.stem.starts_with("PCMPE"), f.stem.ends_with('I'), f.immediate());
    if explicit && has_wide_lengths(f) {
        return None;
    }
    let (width, written) = (if control & 1 == 0 { B8 } else { B16 }, if f.is_legacy() { 16 } else { 64 });
    let lanes = width.lanes(16);
    Some(Box::new(move |cpu| {
        let (a, mut b) = (cpu.state.vectors[first], Vector::ZERO);
        match &second {
            Location::Memory(address) => cpu.load(address.resolve(cpu), &mut b.0[..16])?,
            Location::Vector(register) => b = cpu.state.vectors[*register],
            _ => unreachable!("a string is in a vector register or in memory"),
        }
        let [a, b] = [(a, Reg::RAX), (b, Reg::RDX)].map(|(string, length)| {
            let all = (0..lanes)
                .map(|i| if control & 2 == 0 { string.get(width, i) as i64 } else { string.get_signed(width, i) });
            match explicit {
                true => all.take((cpu.get(length) as i32).unsigned_abs() as usize).collect::<Vec<_>>(),
                false => all.take_while(|&character| character != 0).collect(),
            }
        });
        let found = search(&a, &b, width, control);
        let top = control & 0x40 != 0;
        if gives_index {
            let index = if top { found.checked_ilog2() } else { (found != 0).then(|| found.trailing_zeros()) };
            cpu.set(Reg::RCX, index.map_or(lanes as u64, u64::from));
        } else {
            let spread = Vector::splat(B8, 0xff).merge(Mask::from_lanes(found, width), &Vector::ZERO);
            let mask = if top { spread } else { Vector::from_low(found.into()) };
            cpu.state.vectors[0].0[..written].copy_from_slice(&mask.0[..written]);
        }
        let ends = when(b.len() < lanes, ZERO) | when(a.len() < lanes, SIGN);
        cpu.state.set_flags(ends | when(found != 0, CARRY) | when(found & 1 == 1, OVERFLOW));
        Ok(())
    }))
}

/// Whether REX.W or VEX.W makes the lengths 64-bit, which LLVM's opcode does not say.
fn has_wide_lengths(f: &Form) -> bool {
    let bytes = f.decoded.bytes;
    match f.is_legacy() {
        true => bytes.iter().take_while(|&&byte| byte != 0x0f).any(|byte| byte & 0xf8 == 0x48),
        false => bytes.iter().skip_while(|&&byte| byte != 0xc4).nth(2).is_some_and(|byte| byte & 0x80 != 0),
    }
}

/// One bit for each position in `b`.
fn search(a: &[i64], b: &[i64], width: Width, control: usize) -> u64 {
    let lanes = width.lanes(16);
    let matches_at = |j: usize| match control >> 2 & 3 {
        0 => b.get(j).is_some_and(|character| a.contains(character)),
        1 => b.get(j).is_some_and(|character| a.chunks_exact(2).any(|range| (range[0]..=range[1]).contains(character))),
        2 => a.get(j) == b.get(j),
        _ => (j..lanes).zip(a).all(|(at, character)| b.get(at) == Some(character)),
    };
    let negated = [0, lanes, 0, b.len()][control >> 4 & 3];
    (0..lanes).map(|j| u64::from(matches_at(j)) << j).sum::<u64>() ^ Mask::first(negated).0
}
