//! Where the scalar, VFP and NEON loads and stores that Unicorn runs touch memory.

use super::registers::{CARRY, Gpr};
use super::state::{Arm, Core};
use super::syntax::{Address, Syntax};
use crate::Error;
use crate::machine::guest::{Decoded, Route};
use unicorn_engine::RegisterARM;

/// Transfers of one value: the load, the store, the size and the alignment that the address must have.
const SINGLE: &[(&str, &str, u32, u32)] = &[
    ("ldr", "str", 4, 1),
    ("ldrb", "strb", 1, 1),
    ("ldrh", "strh", 2, 1),
    ("ldrd", "strd", 8, 4),
    ("ldrsb", "", 1, 1),
    ("ldrsh", "", 2, 1),
    ("tbb", "", 1, 1),
    ("tbh", "", 2, 1),
    ("lda", "stl", 4, 4),
    ("ldab", "stlb", 1, 1),
    ("ldah", "stlh", 2, 2),
    ("ldrex", "strex", 4, 4),
    ("ldrexb", "strexb", 1, 1),
    ("ldrexh", "strexh", 2, 2),
    ("ldrexd", "strexd", 8, 8),
    ("ldaex", "stlex", 4, 4),
    ("ldaexb", "stlexb", 1, 1),
    ("ldaexh", "stlexh", 2, 2),
    ("ldaexd", "stlexd", 8, 8),
];

/// Transfers of a register list: the load, the store, whether they lie below the base, and a further offset.
const MULTIPLE: &[(&str, &str, bool, u32)] = &[
    ("ldm", "stm", false, 0),
    ("ldmib", "stmib", false, 4),
    ("ldmdb", "stmdb", true, 0),
    ("ldmda", "stmda", true, 4),
    ("vldmia", "vstmia", false, 0),
    ("vldmdb", "vstmdb", true, 0),
    ("pop", "", false, 0),
    ("vpop", "", false, 0),
    ("", "push", true, 0),
    ("", "vpush", true, 0),
];

pub fn route(syntax: &Syntax, decoded: Decoded) -> Option<Route<Arm>> {
    let (location, size, store) = transfer(syntax, decoded)?;
    // In Thumb code Unicorn calls the hook only if the condition holds.
    let condition = syntax.condition.filter(|_| !decoded.thumb);
    Some(Route::before(move |cpu| match condition.is_none_or(|condition| condition.holds(cpu)) {
        true => cpu.note(location.resolve(cpu)?, size as usize, store),
        false => Ok(()),
    }))
}

fn transfer(syntax: &Syntax, decoded: Decoded) -> Option<(Location, u32, bool)> {
    let mnemonic = syntax.mnemonic.as_str();
    if let Some(&(_, store, below, offset)) = MULTIPLE.iter().find(|row| mnemonic == row.0 || mnemonic == row.1) {
        // A caret selects another mode's registers, and then there is no plain list.
        let size = syntax.list()?.into_iter().map(register_size).sum();
        let base = if syntax.count() == 1 { Gpr::SP } else { Gpr::named(syntax.operand(0)?.trim_end_matches('!'))? };
        let offset = offset.wrapping_sub(if below { size } else { 0 });
        return Some((Location { base, offset, index: None, alignment: 4 }, size, mnemonic == store));
    }
    let (size, alignment, store) = match mnemonic {
        "vldr" | "vstr" if syntax.fp(0).is_some() && syntax.types.is_empty() => {
            (register_size(syntax.operand(0)?), 4, mnemonic == "vstr")
        }
        "vld1" | "vld2" | "vld3" | "vld4" | "vst1" | "vst2" | "vst3" | "vst4" => {
            let (list, lane) = (syntax.list()?, syntax.lane_type().width.bytes() as u32);
            let size = match list[0].ends_with(']') {
                true => mnemonic[3..].parse::<u32>().ok()? * lane,
                false => 8 * list.len() as u32,
            };
            (size, 1, mnemonic.starts_with("vst"))
        }
        _ => {
            let &(_, store, size, alignment) = SINGLE.iter().find(|row| mnemonic == row.0 || mnemonic == row.1)?;
            (size, alignment, mnemonic == store)
        }
    };
    Some((Location::new(&syntax.address()?, alignment, decoded)?, size, store))
}

fn register_size(name: &str) -> u32 {
    if name.starts_with('d') { 8 } else { 4 }
}

/// An address in terms of general-purpose registers.
#[derive(Clone, Copy)]
pub struct Location {
    base: Gpr,
    offset: u32,
    index: Option<Index>,
    alignment: u32,
}

#[derive(Clone, Copy)]
struct Index {
    register: Gpr,
    negative: bool,
    shift: fn(&Core, u32, u32) -> u32,
    amount: u32,
}

impl Location {
    pub fn new(address: &Address, alignment: u32, decoded: Decoded) -> Option<Self> {
        let index = match address.index {
            Some(name) => Some(Index {
                register: Gpr::named(name.trim_start_matches('-'))?,
                negative: name.starts_with('-'),
                shift: match address.shift.0 {
                    "lsl" => |_, value, amount| value << amount,
                    "lsr" => |_, value, amount| value.unbounded_shr(amount),
                    "asr" => |_, value, amount| value.cast_signed().unbounded_shr(amount).cast_unsigned(),
                    "ror" => |_, value, amount| value.rotate_right(amount),
                    "rrx" => |cpu, value, _| value >> 1 | u32::from(cpu.get(RegisterARM::APSR) & CARRY != 0) << 31,
                    _ => return None,
                },
                amount: address.shift.1,
            }),
            None => None,
        };
        let (base, origin) = match address.base {
            "pc" => {
                let pc = decoded.inst.address as u32 + if decoded.thumb { 4 } else { 8 };
                (Gpr::ZERO, if index.is_some() { pc } else { pc & !3 })
            }
            name => (Gpr::named(name)?, 0),
        };
        let (offset, alignment) = (origin.wrapping_add(address.offset), alignment.max(address.alignment));
        Some(Self { base, offset, index, alignment })
    }

    #[inline]
    pub fn resolve(&self, cpu: &Core) -> Result<u64, Error> {
        let index = self.index.map_or(0, |index| {
            let value = (index.shift)(cpu, index.register.get(cpu), index.amount);
            if index.negative { value.wrapping_neg() } else { value }
        });
        aligned(self.base.get(cpu).wrapping_add(self.offset).wrapping_add(index), self.alignment)
    }
}

/// Real cores fault on these accesses, and Unicorn does not.
#[inline]
pub fn aligned(address: u32, alignment: u32) -> Result<u64, Error> {
    match address & (alignment - 1) {
        0 => Ok(address.into()),
        _ => Err(Error::Exception(format!("made an access at {address:#x} that must be aligned to {alignment} bytes"))),
    }
}

/// A base register and a constant, which may be added to the register before or after the access.
#[derive(Clone, Copy)]
pub struct Updating {
    base: Gpr,
    offset: u32,
    advance: u32,
    alignment: u32,
}

impl Updating {
    pub fn new(address: &Address, alignment: u32) -> Option<Self> {
        let advance = address.post_offset.unwrap_or(if address.writes_back { address.offset } else { 0 });
        Some(Self { base: Gpr::named(address.base)?, offset: address.offset, advance, alignment })
    }

    /// Gives the address, and updates the base. The alignment matters only if memory is `touched`.
    #[inline]
    pub fn step(&self, cpu: &mut Core, touched: bool) -> Result<u64, Error> {
        let base = self.base.get(cpu);
        if self.advance != 0 {
            self.base.set(cpu, base.wrapping_add(self.advance));
        }
        aligned(base.wrapping_add(self.offset), if touched { self.alignment } else { 1 })
    }
}
