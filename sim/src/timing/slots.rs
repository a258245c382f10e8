//! Gives registers small numbers, or slots, so that overlapping registers share some.
//!
//! The parts of a register share one slot until an instruction names only some of them. An Arm Q register then costs
//! one lookup and not four.

use crate::Conventions;
use llvm::mc::{Decoder, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The slot of no register.
pub const UNWRITTEN: u8 = 0;

/// Some of the parts in one slot have moved to another.
#[derive(Clone, Copy)]
pub struct Split {
    pub old: u8,
    pub new: u8,
}

#[derive(Clone, Default)]
pub struct Slots {
    of_part: FxHashMap<&'static str, u8>,
    /// How many parts each slot after [`UNWRITTEN`] holds.
    sizes: Vec<usize>,
    /// By LLVM's id, the slots of the registers that were asked for since the last split.
    of_register: FxHashMap<u16, SmallVec<[u8; 4]>>,
    /// Those that whoever holds slots has yet to hear of.
    pub splits: Vec<Split>,
}

impl Slots {
    pub fn of(&mut self, conventions: &Conventions, decoder: &Decoder, register: Register) -> SmallVec<[u8; 4]> {
        if let Some(slots) = self.of_register.get(&register.id) {
            return slots.clone();
        }
        let parts =
            decoder.register_parts(register.id).into_iter().filter(|part| !conventions.untracked.contains(&part.name));
        let partner = |name| conventions.renamed_with.iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1);
        let names = parts.map(|part| partner(part.name));
        let mut parts: SmallVec<[_; 4]> = names.map(|name| (self.of_part.get(name).copied(), name)).collect();
        parts.sort_unstable();
        parts.dedup();
        let together = parts.chunk_by(|one, other| one.0 == other.0);
        let slots: SmallVec<_> = together.map(|together| self.set_apart(together)).collect();
        self.of_register.insert(register.id, slots.clone());
        slots
    }

    /// Gives the slot that holds these parts and no others. They come from one slot, or are all new.
    fn set_apart(&mut self, parts: &[(Option<u8>, &'static str)]) -> u8 {
        let new = u8::try_from(self.sizes.len() + 1).expect("no instruction set has 255 separate registers");
        if let Some(old) = parts[0].0 {
            let size = &mut self.sizes[usize::from(old - 1)];
            if *size == parts.len() {
                return old;
            }
            *size -= parts.len();
            self.of_register.clear();
            self.splits.push(Split { old, new });
        }
        self.sizes.push(parts.len());
        self.of_part.extend(parts.iter().map(|&(_, name)| (name, new)));
        new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_register_has_one_slot_until_part_of_it_is_named() {
        let decoder = Decoder::new("armv8a-linux-gnueabihf", "cortex-a57", "").unwrap();
        let mut slots = Slots::default();
        let mut of = |name| {
            let register = (1..).map(|id| decoder.register(id)).find(|register| register.name == name).unwrap();
            slots.of(&crate::Isa::Arm.description().operands, &decoder, register).to_vec()
        };
        assert_eq!([of("Q0"), of("Q1"), of("Q0")], [[1], [2], [1]]);
        assert_eq!([of("S1"), of("Q0"), of("D0"), of("D1")], [vec![3], vec![1, 3], vec![4, 3], vec![1]]);
        assert_eq!(slots.splits.iter().map(|split| (split.old, split.new)).collect::<Vec<_>>(), [(1, 3), (1, 4)]);
    }
}
