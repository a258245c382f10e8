//! The registers that Unicorn lacks, and the way to those that it has.

use crate::lanes::Vector;
use crate::lanes::float::Rules;
use crate::machine::guest::Cpu;
use llvm::mc::Operand;
use unicorn_engine::RegisterARM64;

pub struct AArch64 {
    /// The length of a Z register.
    pub(super) bytes: usize,
    /// One bit for each byte of a Z register, and zero past them.
    pub(super) p: [u64; 16],
    pub(super) first_fault: u64,
    /// What FPCR asks for.
    pub(super) rules: Rules,
}

pub type Core = Cpu<AArch64>;

/// One bit for each vector register.
pub type VectorSet = u32;

impl AArch64 {
    pub(super) fn new(bytes: usize) -> Self {
        Self { bytes, p: [0; 16], first_fault: 0, rules: Rules::ARM }
    }
}

pub fn vector_id(number: usize) -> i32 {
    RegisterARM64::Q0 as i32 + (number % 32) as i32
}

impl Core {
    /// Unicorn has room for a whole Z register behind each V register, and with SVE off it leaves that room alone.
    #[inline(always)]
    pub(super) fn z(&self, number: usize) -> &Vector {
        self.at(vector_id(number))
    }

    #[inline(always)]
    pub(super) fn set_z(&mut self, number: usize, value: Vector) {
        *self.at_mut(vector_id(number)) = value;
    }

    /// What writes a V register clears the rest of its Z register.
    #[inline]
    pub(super) fn clear_past_neon(&mut self, written: VectorSet) {
        members(written).for_each(|number| self.at_mut::<Vector>(vector_id(number)).0[16..].fill(0));
    }

    /// Sets N, Z, C and V.
    #[inline]
    pub(super) fn set_flags(&mut self, flags: [bool; 4]) {
        self.set(RegisterARM64::NZCV, flags.iter().fold(0, |bits, &flag| bits << 1 | u64::from(flag)) << 28);
    }

    pub(super) fn flags(&self) -> [bool; 4] {
        let bits = self.get(RegisterARM64::NZCV);
        [31, 30, 29, 28].map(|bit| bits >> bit & 1 == 1)
    }
}

#[inline]
fn members(set: VectorSet) -> impl Iterator<Item = usize> {
    let rest = |&set: &VectorSet| Some(set & set.wrapping_sub(1));
    std::iter::successors(Some(set), rest).take_while(|&set| set != 0).map(|set| set.trailing_zeros() as usize)
}

/// The vector registers among LLVM's operands, which names them like `S3`, `Z3` and `Q3_Q4`.
pub fn vectors_among(operands: &[Operand]) -> VectorSet {
    let names = operands.iter().filter_map(|operand| match operand {
        Operand::Register(register) => Some(register.name),
        Operand::Immediate(_) => None,
    });
    names
        .flat_map(|name| name.split('_'))
        .filter_map(|name| name.strip_prefix(['B', 'H', 'S', 'D', 'Q', 'Z'])?.parse::<u32>().ok())
        .fold(0, |set, number| set | 1 << number)
}

/// A general register, by Unicorn's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpr(pub(super) i32);

impl Gpr {
    pub const ZERO: Self = Self(RegisterARM64::XZR as i32);

    /// Number 31 is the zero register.
    pub fn x(number: u32) -> Self {
        match number {
            29 => Self(RegisterARM64::X29 as i32),
            30 => Self(RegisterARM64::X30 as i32),
            31 => Self::ZERO,
            _ => Self(RegisterARM64::X0 as i32 + number as i32),
        }
    }

    /// Number 31 is the stack pointer.
    pub fn x_or_sp(number: u32) -> Self {
        if number == 31 { Self(RegisterARM64::SP as i32) } else { Self::x(number) }
    }

    #[inline]
    pub fn get(self, cpu: &Core) -> u64 {
        if self == Self::ZERO { 0 } else { *cpu.at(self.0) }
    }

    #[inline]
    pub fn set(self, cpu: &mut Core, value: u64) {
        if self != Self::ZERO {
            *cpu.at_mut(self.0) = value;
        }
    }
}
