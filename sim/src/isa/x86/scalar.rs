//! The scalar instructions that Unicorn runs, and where they touch memory.

use super::encoding::{Scheme, matches};
use super::form::{Address, Form, GENERAL_REGISTERS, Location};
use super::state::{Deferred, X86};
use super::{bits, flag};
use crate::Error;
use crate::lanes::Width;
use crate::machine::guest::{Action, Cpu, Decoded, Route};
use unicorn_engine::RegisterX86 as Reg;

/// The width in the stem is that of the memory operand, unless the name ends with another.
const INTEGER: &str = "MOV# MOVZX# MOVSX# MOVBE# CMOV# XCHG# XADD# CMPXCHG# BSWAP32 BSWAP64 CRC32 \
    ADD# ADC# SUB# SBB# CMP# INC# DEC# NEG# MUL# IMUL# AND# OR# XOR# NOT# TEST# \
    SHL# SHR# SAR# ROL# ROR# RCL# RCR# SHLD# SHRD# BSF# BSR# POPCNT# LZCNT# TZCNT#";

const WITHOUT_ACCESS: &str = "LEA64 LEA32 LEA16 NOOP* PREFETCH* PAUSE .FENCE JCC JMP JRCXZ JECXZ LOOP* \
    CBW CWDE CDQE CWD CDQ CQO CLC STC CMC CLD STD LAHF SAHF";

/// By name. Unicorn computes the transcendental functions and the remainders in double precision, so they are not here.
const X87: &str = "LD_F* ILD_F* ST_F* IST_F* ISTT_F* XCH_F ADD_F* SUB_F* SUBR_F* MUL_F* DIV_F* DIVR_F* SQRT_F \
    ABS_F CHS_F TST_F COM_F* COMP_F* UCOM_F* FCOM* CMOVB_F CMOVBE_F CMOVE_F CMOVP_F CMOVNB_F CMOVNBE_F CMOVNE_F \
    CMOVNP_F FRNDINT FLDCW16m FNSTCW16m FNSTSW16r FFREE* WAIT XAM_F FLDPI FLDL2E FLDL2T FLDLG2 FLDLN2 \
    FNCLEX";

pub fn route(form: &Form) -> Option<Route<X86>> {
    let opcode = form.decoded.inst.opcode;
    let (name, loads, stores) = (opcode.name, opcode.may_load, opcode.may_store);
    if form.encoding.scheme() != Scheme::Legacy {
        return None;
    }
    // With one thread a lock changes nothing, and shadow stacks are off.
    if matches("LOCK_PREFIX ENDBR64 RDSSP.", name).is_some() {
        return Some(Route { action: None, ..instead(form.decoded, Box::new(|_| Ok(()))) });
    }
    if matches(WITHOUT_ACCESS, form.stem).is_some() {
        return Some(Route::unicorn());
    }
    let size = match form.stem {
        "PUSH64" | "PUSHF64" | "CALL64" => return Some(stack(form.memory, Reg::RSP, true)),
        "POP64" | "POPF64" | "RET64" if form.memory.is_none() => return Some(stack(None, Reg::RSP, false)),
        "LEAVE64" => return Some(stack(None, Reg::RBP, false)),
        "MOVSB" | "MOVSW" | "MOVSL" | "MOVSQ" | "STOSB" | "STOSW" | "STOSL" | "STOSQ" => return string(form),
        "DIV8" | "DIV16" | "DIV32" | "DIV64" | "IDIV8" | "IDIV16" | "IDIV32" | "IDIV64" => return divide(form),
        // Unicorn leaves the other flags as they were.
        "COM" | "UCOM" if name.contains("_FI") => {
            return Some(Route::before(|cpu: &mut Cpu<X86>| {
                cpu.state.deferred = Some(Deferred::Keep(flag::CARRY | flag::PARITY | flag::ZERO));
                Ok(())
            }));
        }
        // Unicorn clears the top of the register even if the comparison fails.
        "CMPXCHG32" if form.memory.is_none() => return None,
        // Unicorn misses the immediate when it adds the instruction's length to the address.
        _ if matches("SHLD#mri8 SHRD#mri8", name).is_some()
            && form.decoded.inst.register(0).is_some_and(|base| base.name == "RIP") =>
        {
            return None;
        }
        "FSTENV" | "FLDENV" => 28,
        "JMP64" => 8,
        "SETCC" => 1,
        "MOVNTI" => 4 << usize::from(name.contains("64")),
        _ if matches(X87, name).is_some() => bits_in(name).unwrap_or(0) / 8,
        _ => match matches("BT# BTC# BTR# BTS#", form.stem) {
            Some(captures) => return Some(bit_test(form, captures.widths[0])),
            None => {
                let own = matches(INTEGER, form.stem)?.widths[0].bytes();
                let narrower = name.rsplit_once('m').and_then(|(_, bits)| bits.parse::<usize>().ok());
                narrower.filter(|&bits| bits >= 8).map_or(own, |bits| bits / 8)
            }
        },
    };
    Some(match form.memory {
        None => Route::unicorn(),
        Some(address) => Route::before(move |cpu| note(cpu, address.resolve(cpu), size, loads, stores)),
    })
}

/// Without BMI a core ignores the prefix that turns `bsf` into `tzcnt`, and compilers count on that.
pub fn tzcnt_as_bsf(form: &Form) -> Option<Route<X86>> {
    const IGNORED_PREFIX: u8 = 0x3e;
    let mut bytes = form.decoded.bytes.to_vec();
    *bytes.iter_mut().find(|byte| **byte == 0xf3)? = IGNORED_PREFIX;
    Some(Route { replacement: Some(bytes), ..route(form)? })
}

fn bits_in(name: &str) -> Option<usize> {
    name.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()
}

#[inline]
fn note(cpu: &mut Cpu<X86>, address: u64, size: usize, loads: bool, stores: bool) -> Result<(), Error> {
    if loads {
        cpu.note(address, size, false)?;
    }
    if stores { cpu.note(address, size, true) } else { Ok(()) }
}

fn stack(operand: Option<Address>, pointer: Reg, push: bool) -> Route<X86> {
    Route::before(move |cpu| {
        if let Some(operand) = &operand {
            cpu.note(operand.resolve(cpu), 8, false)?;
        }
        cpu.note(cpu.at::<u64>(pointer).wrapping_sub(if push { 8 } else { 0 }), 8, push)
    })
}

/// Checks the quotient first: Unicorn takes a second divide error for a double fault, and then halts in silence.
fn divide(form: &Form) -> Option<Route<X86>> {
    let (width, signed) = (matches("DIV# IDIV#", form.stem)?.widths[0], form.stem.starts_with('I'));
    let (divisor, text) = (*form.sources.first()?, form.decoded.decoder.print(form.decoded.inst));
    let high_byte = form.decoded.inst.register(0).filter(|register| register.name.ends_with('H'));
    let high_byte = high_byte.map(|register| GENERAL_REGISTERS[usize::from(register.number & 3)]);
    Some(Route::before(move |cpu| {
        let divisor = match high_byte {
            Some(register) => cpu.get(register) >> 8 & 0xff,
            None => bits::read(cpu, &divisor, width)?,
        };
        let low = cpu.get(Reg::RAX);
        let high = if width == Width::B8 { low >> 8 } else { cpu.get(Reg::RDX) };
        let fits = if signed {
            let dividend = i128::from(width.sign_extend(high)) << width.bits() | i128::from(low & width.ones());
            let quotient = dividend.checked_div(width.sign_extend(divisor).into());
            quotient.is_some_and(|quotient| quotient == width.sign_extend(quotient as u64).into())
        } else {
            high & width.ones() < divisor
        };
        match divisor {
            _ if fits => Ok(()),
            0 => Err(Error::Exception(format!("`{text}` divided by zero"))),
            _ => Err(Error::Exception(format!("the quotient of `{text}` overflowed"))),
        }
    }))
}

/// A bit number in a register may reach beyond the operand.
fn bit_test(form: &Form, width: Width) -> Route<X86> {
    let Some(address) = form.memory else { return Route::unicorn() };
    let (number, stores) = (form.sources.last().copied(), form.decoded.inst.opcode.may_store);
    Route::before(move |cpu| {
        let bit = if let Some(Location::General(number)) = number { width.sign_extend(cpu.get(number)) } else { 0 };
        let offset = bit >> 3 & -(width.bytes() as i64);
        note(cpu, address.resolve(cpu).wrapping_add_signed(offset), width.bytes(), true, stores)
    })
}

/// `movs` and `stos`. Unicorn would make each repetition an instruction of its own.
fn string(form: &Form) -> Option<Route<X86>> {
    let (_, prefixes) = form.decoded.bytes.split_last()?;
    if prefixes.iter().any(|prefix| matches!(prefix, 0x64 | 0x65 | 0x67 | 0xf2)) {
        return None;
    }
    let (repeats, copies) = (prefixes.contains(&0xf3), form.stem.starts_with("MOVS"));
    let size: u64 = 1 << "BWLQ".find(&form.stem[4..])?;
    let action = move |cpu: &mut Cpu<X86>| {
        let (mut from, mut to) = (cpu.get(Reg::RSI), cpu.get(Reg::RDI));
        let backward = cpu.get(Reg::RFLAGS) & flag::DIRECTION != 0;
        let mut left = if repeats { cpu.get(Reg::RCX).saturating_mul(size) } else { size };
        let most = if backward || copies && to.wrapping_sub(from) < 64 { size } else { 64 };
        let mut data = crate::lanes::Vector::splat(Width::ALL[size.ilog2() as usize], cpu.get(Reg::RAX));
        while left > 0 {
            let chunk = left.min(most);
            let bytes = &mut data.0[..chunk as usize];
            let step = if backward { chunk.wrapping_neg() } else { chunk };
            if copies {
                cpu.load(from, bytes)?;
                from = from.wrapping_add(step);
            }
            cpu.store(to, bytes)?;
            (to, left) = (to.wrapping_add(step), left - chunk);
        }
        cpu.set(Reg::RSI, from);
        cpu.set(Reg::RDI, to);
        if repeats {
            cpu.set(Reg::RCX, 0);
        }
        Ok(())
    };
    Some(instead(form.decoded, Box::new(action)))
}

/// The action does the work, and Unicorn runs a no-op of the same length.
pub fn instead(decoded: Decoded, action: Action<X86>) -> Route<X86> {
    let mut no_op = vec![0x66; decoded.bytes.len() - 1];
    no_op.push(0x90);
    Route::instead(action, &no_op)
}
