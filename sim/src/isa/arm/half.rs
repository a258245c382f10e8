//! Scalar half-precision arithmetic.

use super::access::Location;
use super::convert::conversion;
use super::native::does_half_arithmetic;
use super::registers::{Condition, Fp};
use super::state::{Arm, Core, emulate, try_emulate};
use super::syntax::Syntax;
use crate::lanes::Width::B16;
use crate::lanes::float::{Nans, Op, Rules};
use crate::machine::guest::{Decoded, Route};
use rustc_apfloat::Round;
use std::cmp::Ordering;
use unicorn_engine::RegisterARM::FPSCR;

const SIGN: u64 = B16.sign_bit();

/// From the destination's old value and the last two operands.
type Arithmetic = fn(Rules, [u64; 3]) -> u64;

const ARITHMETIC: &[(&str, Arithmetic)] = &[
    ("vabs", |_, [_, _, m]| m & !SIGN),
    ("vneg", |_, [_, _, m]| m ^ SIGN),
    ("vsqrt", |r, [_, _, m]| two(r, Op::Sqrt, m, 0)),
    ("vadd", |r, [_, n, m]| two(r, Op::Add, n, m)),
    ("vsub", |r, [_, n, m]| two(r, Op::Sub, n, m)),
    ("vmul", |r, [_, n, m]| two(r, Op::Mul, n, m)),
    ("vdiv", |r, [_, n, m]| two(r, Op::Div, n, m)),
    ("vminnm", |r, [_, n, m]| two(r, Op::MinNumber, n, m)),
    ("vmaxnm", |r, [_, n, m]| two(r, Op::MaxNumber, n, m)),
    ("vnmul", |r, [_, n, m]| two(r, Op::Mul, n, m) ^ SIGN),
    ("vmla", |r, [d, n, m]| two(r, Op::Add, d, two(r, Op::Mul, n, m))),
    ("vmls", |r, [d, n, m]| two(r, Op::Add, d, two(r, Op::Mul, n, m) ^ SIGN)),
    ("vnmla", |r, [d, n, m]| two(r, Op::Add, d ^ SIGN, two(r, Op::Mul, n, m) ^ SIGN)),
    ("vnmls", |r, [d, n, m]| two(r, Op::Add, d ^ SIGN, two(r, Op::Mul, n, m))),
    ("vfma", |r, [d, n, m]| r.apply(Op::MulAdd, B16, [n, m, d])),
    ("vfms", |r, [d, n, m]| r.apply(Op::MulAdd, B16, [n ^ SIGN, m, d])),
    ("vfnma", |r, [d, n, m]| r.apply(Op::MulAdd, B16, [n ^ SIGN, m, d ^ SIGN])),
    ("vfnms", |r, [d, n, m]| r.apply(Op::MulAdd, B16, [n, m, d ^ SIGN])),
];

const SELECTS: [(&str, Condition); 4] =
    [("vseleq", Condition(0)), ("vselvs", Condition(6)), ("vselge", Condition(10)), ("vselgt", Condition(12))];

fn two(rules: Rules, op: Op, a: u64, b: u64) -> u64 {
    rules.apply(op, B16, [a, b, 0])
}

pub fn route(syntax: &Syntax, decoded: Decoded) -> Option<Route<Arm>> {
    if matches!(decoded.inst.name(), "VLDRH" | "VSTRH") {
        return transfer(syntax, decoded);
    }
    if !does_half_arithmetic(syntax) || (0..2).any(|index| syntax.operand(index).is_some_and(is_vector)) {
        return None;
    }
    let mnemonic = syntax.mnemonic.as_str();
    if mnemonic == "vmov" {
        return moves(syntax);
    }
    let d = syntax.fp(0)?;
    if matches!(mnemonic, "vcmp" | "vcmpe") {
        let m = syntax.fp(1);
        return Some(emulate(move |cpu| compare(cpu, low(cpu, d), m.map_or(0, |m| low(cpu, m)))));
    }
    let n = syntax.fp(1)?;
    let m = syntax.fp(2).unwrap_or(n);
    Some(if let Some(convert) = conversion(syntax) {
        let [output, input] = [syntax.types.first()?, syntax.types.last()?];
        let (kept, read) = (if output.is_float() { B16.ones() } else { u32::MAX.into() }, input.width.ones());
        emulate(move |cpu| d.set(cpu, (convert(rules(cpu), m.get(cpu) as u64 & read) & kept).into()))
    } else if let Some(&(_, condition)) = SELECTS.iter().find(|row| row.0 == mnemonic) {
        emulate(move |cpu| d.set(cpu, low(cpu, if condition.holds(cpu) { n } else { m }).into()))
    } else if mnemonic == "vmovx" {
        emulate(move |cpu| d.set(cpu, m.get(cpu) >> 16))
    } else if mnemonic == "vins" {
        emulate(move |cpu| d.set(cpu, (low(cpu, m) << 16 | low(cpu, d)).into()))
    } else {
        let &(_, compute) = ARITHMETIC.iter().find(|row| row.0 == mnemonic)?;
        emulate(move |cpu| d.set(cpu, compute(rules(cpu), [d, n, m].map(|register| low(cpu, register))).into()))
    })
}

fn is_vector(operand: &str) -> bool {
    operand.starts_with(['d', 'q'])
}

fn low(cpu: &Core, register: Fp) -> u64 {
    register.get(cpu) as u64 & B16.ones()
}

fn rules(cpu: &Core) -> Rules {
    const ROUNDING: [Round; 4] =
        [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero];
    let control = cpu.get(FPSCR);
    let nans = if control >> 25 & 1 == 1 { Nans::ArmDefault } else { Nans::Arm };
    Rules { nans, round: ROUNDING[(control >> 22 & 3) as usize], ..Rules::ARM }
}

fn compare(cpu: &mut Core, a: u64, b: u64) {
    let flags = match Rules::ARM.compare(B16, a, b) {
        Some(Ordering::Less) => 0b1000,
        Some(Ordering::Equal) => 0b0110,
        Some(Ordering::Greater) => 0b0010,
        None => 0b0011,
    };
    cpu.set(FPSCR, cpu.get(FPSCR) & 0x0fff_ffff | flags << 28);
}

fn moves(syntax: &Syntax) -> Option<Route<Arm>> {
    Some(match (syntax.gpr(0), syntax.gpr(1)) {
        (Some(result), _) => {
            let source = syntax.fp(1)?;
            emulate(move |cpu| result.set(cpu, low(cpu, source) as u32))
        }
        (_, Some(source)) => {
            let result = syntax.fp(0)?;
            emulate(move |cpu| result.set(cpu, (source.get(cpu) as u16).into()))
        }
        _ => {
            let (result, bits) = (syntax.fp(0)?, syntax.constant(1)?);
            emulate(move |cpu| result.set(cpu, bits.into()))
        }
    })
}

fn transfer(syntax: &Syntax, decoded: Decoded) -> Option<Route<Arm>> {
    let (register, location) = (syntax.fp(0)?, Location::new(&syntax.address()?, 2, decoded)?);
    Some(match syntax.mnemonic == "vstr" {
        true => try_emulate(move |cpu| cpu.store(location.resolve(cpu)?, &register.get(cpu).to_le_bytes()[..2])),
        false => try_emulate(move |cpu| {
            let mut bytes = [0; 2];
            cpu.load(location.resolve(cpu)?, &mut bytes)?;
            register.set(cpu, u16::from_le_bytes(bytes).into());
            Ok(())
        }),
    })
}
