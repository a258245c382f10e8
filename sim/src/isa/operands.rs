//! Which registers carry values into and out of an instruction.

use llvm::mc::{Decoder, Inst, Operand, OperandInfo, Register};
use smallvec::SmallVec;

/// LLVM's `MCOI::OPERAND_MEMORY`.
const MEMORY_OPERAND: u8 = 3;

/// How an instruction set names its registers and passes values in them.
pub struct Conventions {
    /// Whether an operation can take an input from memory, as opposed to only loads and stores reaching it.
    pub memory_operands: bool,
    /// Every register that is not an integer one, by LLVM's name without its number.
    pub(crate) kinds: &'static [(&'static str, Kind)],
    /// Constants, and state that loops do not pass values through.
    pub(crate) untracked: &'static [&'static str],
    /// Parts of registers that are renamed together with another part.
    pub(crate) renamed_with: &'static [(&'static str, &'static str)],
    /// Implicit operands that the front end keeps for itself.
    pub(crate) front_end_registers: &'static [&'static str],
    /// Mends what LLVM's decoder says of an instruction's inputs and results.
    pub(crate) correct: fn(&mut Registers, &Decoder, &Inst),
    /// Whether an instruction carries a condition that LLVM does not show as control flow.
    pub(crate) is_conditional: fn(&Inst) -> bool,
    /// The bytes that an instruction's list of registers moves.
    pub(crate) list_bytes: fn(&Inst) -> u16,
    /// Whether an updated base register comes a cycle early where LLVM gives it no latency.
    pub(crate) early_writeback: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    /// A vector register, or its low part, of so many bits.
    Vector(u16),
    /// Registers of so many bits that lie side by side in the 128-bit ones.
    Packed(u16),
    Scalable,
    Mask,
    Flags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegisterFile {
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
    pub fn of(conventions: &Conventions, decoder: &Decoder, inst: &Inst) -> Self {
        let mut found = Self::default();
        let effects = decoder.effects(inst.opcode);
        let infos: SmallVec<[OperandInfo; 10]> = decoder.operand_infos(inst.opcode).collect();
        let accesses = inst.opcode.may_load || inst.opcode.may_store;
        let is_base =
            |register| !conventions.memory_operands && accesses && conventions.file(register) == RegisterFile::Integer;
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
                let address = match conventions.memory_operands {
                    true => accesses && info.is_some_and(|info| info.kind == MEMORY_OPERAND),
                    false => (inst.opcode.may_load && !tied) || (past_base && is_base(register) && info.is_some()),
                };
                found.inputs.push(Input { register, position: reads, address, tied });
            }
            reads += 1;
        }
        let tracked = |register: &Register| !conventions.front_end_registers.contains(&register.name);
        for register in effects.implicit_reads.iter().map(|&id| decoder.register(id)).filter(tracked) {
            found.inputs.push(Input { register, position: reads, address: register.name == "SP", tied: false });
            reads += 1;
        }
        for register in effects.implicit_writes.iter().map(|&id| decoder.register(id)).filter(tracked) {
            found.outputs.push(Output { register, position: writes, writeback: accesses && register.name == "SP" });
            writes += 1;
        }
        (conventions.correct)(&mut found, decoder, inst);
        found
    }
}

/// Whether the last two registers that an instruction names as inputs are the same.
pub fn same_inputs(inst: &Inst) -> bool {
    let mut inputs = (inst.opcode.definitions..inst.operands.len()).rev().filter_map(|index| inst.register(index));
    !inst.opcode.may_load && inputs.next().is_some_and(|last| inputs.next() == Some(last))
}

impl Conventions {
    fn kind(&self, name: &str) -> Option<Kind> {
        let letters = name.split(|letter: char| letter.is_ascii_digit()).next().unwrap_or_default();
        self.kinds.iter().find(|(own, _)| *own == letters).map(|&(_, kind)| kind)
    }

    pub fn file(&self, register: Register) -> RegisterFile {
        match self.kind(register.name) {
            Some(Kind::Vector(_) | Kind::Packed(_) | Kind::Scalable) => RegisterFile::Vector,
            Some(Kind::Mask) => RegisterFile::Mask,
            Some(Kind::Flags) => RegisterFile::Flags,
            None => RegisterFile::Integer,
        }
    }

    /// The whole vector and mask registers that one lies in, by number. A tuple's name lists its parts.
    pub fn whole_registers(&self, register: Register) -> impl Iterator<Item = (RegisterFile, u32)> {
        register.name.split('_').filter_map(|name| {
            let number: u32 = name.trim_start_matches(|letter: char| letter.is_ascii_alphabetic()).parse().ok()?;
            match self.kind(name)? {
                Kind::Vector(_) | Kind::Scalable => Some((RegisterFile::Vector, number)),
                Kind::Packed(bits) => Some((RegisterFile::Vector, number * u32::from(bits) / 128)),
                Kind::Mask => Some((RegisterFile::Mask, number)),
                Kind::Flags => None,
            }
        })
    }

    /// The width of a vector register, or 0 for any other.
    pub(crate) fn vector_bits(&self, scalable_bits: u16, register: Register) -> u16 {
        match self.kind(register.name) {
            Some(Kind::Vector(bits) | Kind::Packed(bits)) => bits,
            Some(Kind::Scalable) => scalable_bits,
            Some(Kind::Mask | Kind::Flags) | None => 0,
        }
    }

    /// The width of the widest vector register that an instruction names, or 0.
    pub(crate) fn widest_vector(&self, scalable_bits: u16, inst: &Inst) -> u16 {
        let registers = (0..inst.operands.len()).filter_map(|index| inst.register(index));
        registers.map(|register| self.vector_bits(scalable_bits, register)).max().unwrap_or(0)
    }
}

/// How an instruction spells its memory operand, as a number that is never 0.
pub fn address_spelling(decoder: &Decoder, inst: &Inst) -> u64 {
    let parts = decoder.operand_infos(inst.opcode).zip(&inst.operands).filter(|(info, _)| info.kind == MEMORY_OPERAND);
    let number = |operand: &Operand| match *operand {
        Operand::Register(register) => register.id.into(),
        Operand::Immediate(value) => value as u64,
    };
    parts.fold(0, |hash: u64, (_, operand)| hash.wrapping_mul(1_000_003).wrapping_add(number(operand))) << 1 | 1
}
