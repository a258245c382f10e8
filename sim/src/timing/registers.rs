//! Which registers carry values into and out of an instruction.

use crate::Isa;
use llvm::mc::{Decoder, Inst, Operand, OperandInfo, Register};
use smallvec::SmallVec;

/// LLVM's `MCOI::OPERAND_MEMORY`.
const MEMORY_OPERAND: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Integer,
    Vector,
    Mask,
    Flags,
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub register: Register,
    /// LLVM's number for the input, by which it says when the value is needed.
    pub position: u32,
    pub address: bool,
    /// The instruction overwrites it.
    pub tied: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub register: Register,
    /// LLVM's number for the result.
    pub position: usize,
    /// An updated base register, which does not wait for the data.
    pub writeback: bool,
}

#[derive(Debug, Default)]
pub struct Registers {
    pub inputs: SmallVec<[Input; 6]>,
    pub outputs: SmallVec<[Output; 3]>,
}

impl Registers {
    pub fn of(isa: Isa, decoder: &Decoder, inst: &Inst) -> Self {
        let mut found = Self::default();
        // LLVM has it write all sixteen registers, but it leaves their values alone.
        if inst.name() == "VZEROUPPER" {
            return found;
        }
        let effects = decoder.effects(inst.opcode);
        let infos: SmallVec<[OperandInfo; 10]> = decoder.operand_infos(inst.opcode).collect();
        let accesses = inst.opcode.may_load || inst.opcode.may_store;
        let is_base = |register| isa != Isa::X86 && accesses && file(isa, register) == File::Integer;
        let mut past_base = false;
        let (mut reads, mut writes) = (0, 0);
        for index in 0..inst.operands.len() {
            let (info, register) = (infos.get(index), inst.register(index));
            if effects.written_operands >> index & 1 == 1 {
                if let Some(register) = register {
                    let writeback = is_base(register) && infos.iter().any(|info| info.tied_to == Some(index));
                    found.outputs.push(Output { register, position: writes, writeback });
                    let class = info.and_then(|info| info.class).map_or("", |class| class.name);
                    if class.starts_with("GR8") || class.starts_with("GR16") {
                        found.inputs.push(Input { register, position: u32::MAX, address: false, tied: true });
                    }
                }
                writes += 1;
                continue;
            }
            if let Some(register) = register {
                let tied = info.is_some_and(|info| info.tied_to.is_some());
                past_base |= tied && is_base(register);
                let address = match isa {
                    Isa::X86 => accesses && info.is_some_and(|info| info.kind == MEMORY_OPERAND),
                    _ => (inst.opcode.may_load && !tied) || (past_base && is_base(register) && info.is_some()),
                };
                found.inputs.push(Input { register, position: reads, address, tied });
            }
            reads += 1;
        }
        // x86 cores keep the stack pointer of pushes, pops, calls and returns in the front end.
        let tracked = |register: &Register| register.name != "RSP" && register.name != "ESP";
        for register in effects.implicit_reads.iter().map(|&id| decoder.register(id)).filter(tracked) {
            found.inputs.push(Input { register, position: reads, address: register.name == "SP", tied: false });
            reads += 1;
        }
        for register in effects.implicit_writes.iter().map(|&id| decoder.register(id)).filter(tracked) {
            found.outputs.push(Output { register, position: writes, writeback: accesses && register.name == "SP" });
            writes += 1;
        }
        if isa == Isa::Arm {
            super::arm::correct(&mut found, decoder, inst);
        }
        found
    }
}

/// Whether the last two registers that an instruction names as inputs are the same.
pub fn same_inputs(inst: &Inst) -> bool {
    let mut inputs = (inst.opcode.definitions..inst.operands.len()).rev().filter_map(|index| inst.register(index));
    !inst.opcode.may_load && inputs.next().is_some_and(|last| inputs.next() == Some(last))
}

pub fn file(isa: Isa, register: Register) -> File {
    let letters = register.name.split(|letter: char| letter.is_ascii_digit()).next().unwrap_or_default();
    match (isa, letters) {
        (_, "EFLAGS" | "NZCV" | "CPSR" | "FPSCR_NZCV" | "APSR_NZCV") => File::Flags,
        (Isa::X86, "XMM" | "YMM" | "ZMM") => File::Vector,
        (Isa::X86, "K") => File::Mask,
        (Isa::X86, _) => File::Integer,
        (_, "B" | "H" | "S" | "D" | "Q" | "Z") => File::Vector,
        (_, "P" | "PN" | "VPR") => File::Mask,
        _ => File::Integer,
    }
}

/// The width of the widest vector register that an instruction names, or 0.
pub fn widest_vector(isa: Isa, scalable_bits: u16, inst: &Inst) -> u16 {
    let bits = |register: Register| match (isa, register.name.as_bytes()[0]) {
        _ if file(isa, register) != File::Vector => 0,
        (Isa::X86, b'Z') => 512,
        (_, b'Z') => scalable_bits,
        (_, b'Y') => 256,
        (_, b'X' | b'Q') => 128,
        (_, b'D') => 64,
        (_, b'S') => 32,
        (_, b'H') => 16,
        _ => 8,
    };
    (0..inst.operands.len()).filter_map(|index| inst.register(index)).map(bits).max().unwrap_or(0)
}

/// How an x86 instruction spells its address, as a number that is never 0.
pub fn address_spelling(decoder: &Decoder, inst: &Inst) -> u64 {
    let parts = decoder.operand_infos(inst.opcode).zip(&inst.operands).filter(|(info, _)| info.kind == MEMORY_OPERAND);
    let number = |operand: &Operand| match *operand {
        Operand::Register(register) => register.id.into(),
        Operand::Immediate(value) => value as u64,
    };
    parts.fold(0, |hash: u64, (_, operand)| hash.wrapping_mul(1_000_003).wrapping_add(number(operand))) << 1 | 1
}
