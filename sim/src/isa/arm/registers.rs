//! Unicorn's registers, by their names in assembly.

use super::state::Core;
use crate::lanes::{Block, Vector};
use crate::machine::guest::PlainRegister;
use unicorn_engine::RegisterARM;

/// The general-purpose and Q registers.
pub fn plain() -> impl Iterator<Item = PlainRegister> {
    let general =
        (0..13).map(Gpr::numbered).chain([Gpr::SP, Gpr::LR]).map(|register| PlainRegister { id: register.0, bytes: 4 });
    general.chain((0..16).map(|number| PlainRegister { id: RegisterARM::Q0 as i32 + number, bytes: 16 }))
}

/// A general-purpose register other than the PC, or the zero register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Gpr(i32);

impl Gpr {
    pub const ZERO: Self = Self(RegisterARM::INVALID as i32);
    pub const SP: Self = Self(RegisterARM::SP as i32);
    pub const LR: Self = Self(RegisterARM::LR as i32);

    pub const fn numbered(number: i32) -> Self {
        Self(RegisterARM::R0 as i32 + number)
    }

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "zr" => Some(Self::ZERO),
            "sp" => Some(Self::SP),
            "lr" => Some(Self::LR),
            _ => name.strip_prefix('r')?.parse().ok().map(Self::numbered),
        }
    }

    #[inline]
    pub fn get(self, cpu: &Core) -> u32 {
        if self == Self::ZERO { 0 } else { *cpu.at(self.0) }
    }

    #[inline]
    pub fn set(self, cpu: &mut Core, value: u32) {
        if self != Self::ZERO {
            *cpu.at_mut(self.0) = value;
        }
    }
}

/// A value in one register, or in two with the low word first.
#[derive(Clone, Copy)]
pub struct Pair(pub Gpr, pub Gpr);

impl Pair {
    #[inline]
    pub fn get(self, cpu: &Core) -> u64 {
        u64::from(self.0.get(cpu)) | u64::from(self.1.get(cpu)) << 32
    }

    #[inline]
    pub fn set(self, cpu: &mut Core, value: u64) {
        self.0.set(cpu, value as u32);
        self.1.set(cpu, (value >> 32) as u32);
    }
}

/// An S, D or Q register.
#[derive(Clone, Copy)]
pub struct Fp(i32);

impl Fp {
    pub fn named(name: &str) -> Option<Self> {
        let first = match name.get(..1)? {
            "s" => RegisterARM::S0,
            "d" => RegisterARM::D0,
            "q" => RegisterARM::Q0,
            _ => return None,
        };
        Some(Self(first as i32 + name[1..].parse::<i32>().ok()?))
    }

    #[inline]
    pub fn get(self, cpu: &Core) -> u128 {
        cpu.get_wide(self.0)
    }

    #[inline]
    pub fn set(self, cpu: &mut Core, value: u128) {
        cpu.set_wide(self.0, value);
    }

    /// For a Q register only.
    #[inline(always)]
    pub fn vector(self, cpu: &Core) -> Vector {
        Vector::from_block(*cpu.at(self.0))
    }

    #[inline(always)]
    pub fn set_vector(self, cpu: &mut Core, value: &Vector) {
        *cpu.at_mut::<Block>(self.0) = value.lanes()[0];
    }
}

/// The carry flag, in the APSR and in the FPSCR.
pub const CARRY: u64 = 1 << 29;

/// A condition code, as instructions encode it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const ALWAYS: Self = Self(14);

    #[inline]
    pub fn holds(self, cpu: &Core) -> bool {
        let flags = cpu.get(RegisterARM::APSR_NZCV);
        let [n, z, c, v] = [31, 30, 29, 28].map(|bit| flags >> bit & 1 == 1);
        let tests = [z, c, n, v, c && !z, n == v, n == v && !z];
        tests.get(usize::from(self.0 / 2)).is_none_or(|&test| test != (self.0 & 1 == 1))
    }
}
