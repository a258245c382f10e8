//! An instruction's operands, sorted by role.

use super::encoding::{self, Captures, Encoding, Scheme};
use super::state::X86;
use crate::lanes::Width;
use crate::machine::guest::{Cpu, Decoded};
use llvm::mc::{Inst, Operand, Register};
use rustc_apfloat::Round;
use smallvec::SmallVec;
use unicorn_engine::RegisterX86 as Reg;

/// By their number in an encoding.
pub const GENERAL_REGISTERS: [Reg; 16] = {
    use Reg::*;
    [RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15]
};

/// By their number in MXCSR, an immediate or an EVEX prefix.
pub const ROUNDINGS: [Round; 4] =
    [Round::NearestTiesToEven, Round::TowardNegative, Round::TowardPositive, Round::TowardZero];

// LLVM's operand types.
pub const MEMORY_OPERAND: u8 = 3;
const ROUNDING_OPERAND: u8 = 13;

#[derive(Clone, Copy)]
pub struct Address {
    base: Option<Reg>,
    index: Option<Reg>,
    /// The indices of a gather or scatter.
    pub vector_index: Option<usize>,
    scale: u64,
    displacement: u64,
    /// The bits that count: 32 under an address-size prefix.
    bits: u64,
    thread_local: bool,
}

impl Address {
    /// From LLVM's five operands, starting at `at`.
    fn new(inst: &Inst, at: usize) -> Option<Self> {
        let mut address = Self {
            base: None,
            index: None,
            vector_index: None,
            scale: inst.immediate(at + 1)? as u64,
            displacement: inst.immediate(at + 3)? as u64,
            bits: u64::MAX,
            thread_local: false,
        };
        for (register, is_base) in [(inst.register(at), true), (inst.register(at + 2), false)] {
            let Some(register) = register else { continue };
            if register.name.starts_with('E') || register.name.ends_with('D') {
                address.bits = u32::MAX.into();
            }
            match (&register.name[1..], Location::of(register)) {
                ("IP", _) => address.displacement = address.displacement.wrapping_add(inst.end()),
                ("IZ", _) => {}
                (_, Some(Location::General(register))) if is_base => address.base = Some(register),
                (_, Some(Location::General(register))) => address.index = Some(register),
                (_, Some(Location::Vector(register))) => address.vector_index = Some(register),
                _ => return None,
            }
        }
        match inst.register(at + 4).map(|segment| segment.name) {
            Some("GS") => return None,
            segment => address.thread_local = segment == Some("FS"),
        }
        Some(address)
    }

    #[inline]
    pub fn resolve(&self, cpu: &Cpu<X86>) -> u64 {
        self.indexed(cpu, self.base(cpu), self.index.map_or(0, |index| *cpu.at(index)))
    }

    #[inline]
    pub fn base(&self, cpu: &Cpu<X86>) -> u64 {
        self.base.map_or(0, |base| *cpu.at::<u64>(base)).wrapping_add(self.displacement)
    }

    #[inline]
    pub fn indexed(&self, cpu: &Cpu<X86>, base: u64, index: u64) -> u64 {
        let offset = base.wrapping_add(index.wrapping_mul(self.scale)) & self.bits;
        offset.wrapping_add(if self.thread_local { cpu.state.thread_pointer } else { 0 })
    }
}

#[derive(Clone, Copy)]
pub enum Location {
    Vector(usize),
    Mask(usize),
    /// The whole register, whichever part the instruction names.
    General(Reg),
    Memory(Address),
    /// An x87 register, which only Unicorn touches.
    Stack,
}

impl Location {
    fn of(register: Register) -> Option<Self> {
        let number = register.number.into();
        Some(match register.name.as_bytes() {
            [b'X' | b'Y' | b'Z', b'M', b'M', ..] => Self::Vector(number),
            [b'K', _] => Self::Mask(number),
            [b'S', b'T', _] => Self::Stack,
            // MMX, tile, control, debug and segment registers, and pairs of masks.
            [b'M' | b'T' | b'K', ..] | [b'C' | b'D', b'R', ..] | [_, b'S'] => return None,
            _ => Self::General(*GENERAL_REGISTERS.get(number)?),
        })
    }
}

#[derive(Clone)]
pub struct Form<'a> {
    pub decoded: Decoded<'a>,
    pub stem: &'static str,
    pub encoding: Encoding,
    pub results: SmallVec<[Location; 2]>,
    /// In LLVM's order, which is Intel's. A result that is also read comes first.
    pub sources: SmallVec<[Location; 4]>,
    pub memory: Option<Address>,
    pub write_mask: Option<usize>,
    pub rounding: Option<Round>,
    pub immediates: SmallVec<[usize; 2]>,
    /// The first and the last width in the stem, once a row has matched it.
    pub width: Width,
    pub last_width: Width,
    /// It works on the lowest lane alone.
    pub scalar: bool,
    /// The bytes that it works on.
    pub bytes: usize,
}

impl<'a> Form<'a> {
    /// `None` if it names a register that lanecost does not model.
    pub fn new(decoded: Decoded<'a>) -> Option<Self> {
        let (inst, encoding) = (decoded.inst, Encoding(decoded.inst.opcode.target_flags));
        let mut form = Self {
            decoded,
            stem: encoding::stem(inst.opcode),
            encoding,
            results: SmallVec::new(),
            sources: SmallVec::new(),
            memory: None,
            write_mask: None,
            rounding: None,
            immediates: SmallVec::new(),
            width: Width::B32,
            last_width: Width::B32,
            scalar: false,
            bytes: encoding.length(),
        };
        // Their operands are not accesses, or are implied.
        if encoding::matches("LEA* NOOP* PREFETCH* MOVSB MOVSW MOVSL MOVSQ STOS.", form.stem).is_some() {
            return Some(form);
        }
        let mut operands = decoded.decoder.operand_infos(inst.opcode).zip(&inst.operands).enumerate();
        while let Some((at, (info, operand))) = operands.next() {
            match *operand {
                _ if info.kind == MEMORY_OPERAND => {
                    let address = Address::new(inst, at)?;
                    operands.nth(3);
                    form.memory = Some(address);
                    // LLVM does not mark every extraction to memory as a store.
                    let is_result = at == inst.opcode.definitions && (inst.opcode.may_store || !inst.opcode.may_load);
                    if is_result {
                        form.results.push(Location::Memory(address))
                    } else {
                        form.sources.push(Location::Memory(address))
                    }
                }
                Operand::Immediate(value) if info.kind == ROUNDING_OPERAND => {
                    form.rounding = Some(ROUNDINGS[value as usize & 3]);
                }
                Operand::Immediate(value) => form.immediates.push(value as usize & 0xff),
                Operand::Register(register) if at < inst.opcode.definitions => {
                    form.results.push(Location::of(register)?)
                }
                Operand::Register(register) => match Location::of(register)? {
                    Location::Mask(mask) if encoding.is_masked() && form.write_mask.is_none() => {
                        form.write_mask = Some(mask);
                    }
                    place => form.sources.push(place),
                },
            }
        }
        Some(form)
    }

    pub fn capture(&mut self, captures: Captures) {
        ([self.width, self.last_width], self.scalar) = (captures.widths, captures.scalar);
        if self.scalar {
            self.bytes = self.width.bytes();
        }
    }

    pub fn is_legacy(&self) -> bool {
        self.encoding.scheme() == Scheme::Legacy
    }

    /// The immediate byte, or zero.
    pub fn immediate(&self) -> usize {
        self.immediates.first().copied().unwrap_or(0)
    }

    /// A group of `bits` bits of the immediate, counted from the bottom.
    pub fn selector(&self, bits: usize, group: usize) -> usize {
        self.immediate() >> (bits * group % 8) & ((1 << bits) - 1)
    }

    pub fn lanes(&self) -> usize {
        self.width.lanes(self.bytes)
    }
}
