//! Moves, loads and stores of Armv8.1-M's floating-point status and predicate registers.

use super::access::Updating;
use super::state::{Arm, Core, emulate, try_emulate};
use super::syntax::Syntax;
use crate::lanes::Width;
use crate::machine::guest::Route;
use unicorn_engine::RegisterARM::FPSCR;

/// The FPSCR's flags and its cumulative saturation bit.
const NZCVQC: u32 = 0xf800_0000;

/// Where the FPSCR has the lane size of a tail-predicated loop, Unicorn's has the length of VFP's short vectors.
const LANE_SIZE_SHIFT: u32 = 16;
const SHORT_VECTOR_BITS: u32 = 0x3f << LANE_SIZE_SHIFT;

type Read = fn(&Core) -> u32;
type Write = fn(&mut Core, u32);

const REGISTERS: &[(&str, Read, Write)] = &[
    ("p0", |cpu| cpu.state.predication.p0.into(), |cpu, value| cpu.state.predication.p0 = value as u16),
    (
        "fpscr_nzcvqc",
        |cpu| cpu.get(FPSCR) as u32 & NZCVQC,
        |cpu, value| cpu.set(FPSCR, (cpu.get(FPSCR) as u32 & !NZCVQC | value & NZCVQC).into()),
    ),
    (
        "fpscr",
        |cpu| cpu.get(FPSCR) as u32 | cpu.state.predication.tail.map_or(4, |width| width as u32) << LANE_SIZE_SHIFT,
        |cpu, value| {
            cpu.state.predication.tail = Width::ALL.get((value >> LANE_SIZE_SHIFT & 7) as usize).copied();
            cpu.set(FPSCR, (value & !SHORT_VECTOR_BITS).into());
        },
    ),
];

pub fn route(syntax: &Syntax) -> Option<Route<Arm>> {
    let name = syntax.operand(usize::from(syntax.mnemonic == "vmrs"))?;
    let &(_, read, write) = REGISTERS.iter().find(|row| row.0 == name)?;
    Some(match syntax.mnemonic.as_str() {
        "vmrs" => {
            let result = syntax.gpr(0)?;
            emulate(move |cpu| result.set(cpu, read(cpu)))
        }
        "vmsr" => {
            let source = syntax.gpr(1)?;
            emulate(move |cpu| write(cpu, source.get(cpu)))
        }
        "vldr" => {
            let place = Updating::new(&syntax.address()?, 4)?;
            try_emulate(move |cpu| {
                let (address, mut bytes) = (place.step(cpu, true)?, [0; 4]);
                cpu.load(address, &mut bytes)?;
                write(cpu, u32::from_le_bytes(bytes));
                Ok(())
            })
        }
        "vstr" => {
            let place = Updating::new(&syntax.address()?, 4)?;
            try_emulate(move |cpu| place.step(cpu, true).and_then(|at| cpu.store(at, &read(cpu).to_le_bytes())))
        }
        _ => return None,
    })
}
