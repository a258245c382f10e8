//! The instructions that Unicorn gets right and that touch no memory.

use super::state::Arm;
use super::syntax::Syntax;
use crate::Error;
use crate::lanes::Width;
use crate::machine::guest::{Decoded, Route};
use unicorn_engine::RegisterARM;

/// Each may also end in an `s`.
const INTEGER: &str = "adc add addw adr and asr bfc bfi bic clz cmn cmp eor lsl lsr mla mls mov movt movw mul mvn \
    orn orr pkhbt pkhtb rbit rev rev16 revsh ror rrx rsb rsc sbc sel sub subw teq tst qadd qdadd qdsub qsub \
    crc32b crc32h crc32w crc32cb crc32ch crc32cw \
    b bl blx bx cbz cbnz nop dmb dsb isb clrex csdb ssbb pssbb pld pldw pli bti pac pacbti aut";

/// Families of the DSP extension and their kin, after an `s`, a `u` or neither.
const FAMILIES: &str = "add sub asx sax qadd qsub qasx qsax hadd hsub hasx hsax bfx div sat sad xt \
    mul mla mls mmul mmla mmls muad musd maal";

const CRYPTO: [&str; 3] = ["aes", "sha1", "sha256"];

pub fn route(syntax: &Syntax, decoded: Decoded) -> Option<Route<Arm>> {
    let mnemonic = syntax.mnemonic.as_str();
    if decoded.inst.name() == "t2IT" {
        let length = mnemonic.len() as u8 - 1;
        return Some(Route::before(move |cpu| {
            cpu.skippable = length;
            Ok(())
        }));
    }
    if matches!(decoded.inst.name(), "VSLTOS" | "VULTOS") {
        // From fixed point the architecture rounds to nearest, and Unicorn as the FPSCR says.
        return Some(Route::before(|cpu| match cpu.get(RegisterARM::FPSCR) >> 22 & 3 {
            0 => Ok(()),
            _ => Err(Error::UnknownSemantics("vcvt from fixed point, under directed rounding".into())),
        }));
    }
    let operands_are = |expected: &[&str], from: usize| {
        expected.iter().enumerate().all(|(index, &operand)| syntax.operand(from + index) == Some(operand))
    };
    let known = match mnemonic {
        // Of the system registers, only the thread pointer and the flags.
        "mrc" => operands_are(&["p15", "#0"], 0) && operands_are(&["c13", "c0", "#3"], 3),
        "mrs" => operands_are(&["apsr"], 1),
        "msr" => syntax.operand(0)?.to_lowercase().starts_with("apsr"),
        "vmrs" => operands_are(&["fpscr"], 1),
        "vmsr" => operands_are(&["fpscr"], 0),
        "vscclrm" => false,
        _ if mnemonic.starts_with('v') => {
            let opcode = decoded.inst.opcode;
            !opcode.may_load && !opcode.may_store && !does_half_arithmetic(syntax)
        }
        _ => is_integer(mnemonic) || CRYPTO.iter().any(|family| mnemonic.starts_with(family)),
    };
    known.then(Route::unicorn)
}

/// Unicorn can convert half precision to and from the wider formats, but do nothing else with it.
pub fn does_half_arithmetic(syntax: &Syntax) -> bool {
    let has = |half: bool| syntax.types.iter().any(|lane| lane.is_float() && (lane.width == Width::B16) == half);
    has(true) && !has(false)
}

fn is_integer(mnemonic: &str) -> bool {
    let family = mnemonic.strip_prefix(['s', 'u']).or(mnemonic.starts_with('q').then_some(mnemonic));
    INTEGER.split(' ').any(|name| matches!(mnemonic.strip_prefix(name), Some("" | "s")))
        || family.is_some_and(|family| FAMILIES.split(' ').any(|name| family.starts_with(name)))
}
