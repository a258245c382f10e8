//! SSE instructions leave the upper halves of the vector registers alone. Where those are in use, microcode must put
//! them aside first, and bring them back for the next AVX instruction.

use crate::timing::op::UpperEffect;

#[derive(Clone, Default)]
pub struct UpperState {
    /// A bit for each register.
    in_use: u16,
    saved: bool,
}

impl UpperState {
    /// Moves on past an instruction, and says whether microcode had to step in.
    #[inline(always)]
    pub fn needs_microcode(&mut self, effect: UpperEffect) -> bool {
        let saved = match effect {
            UpperEffect::Keeps => self.in_use != 0,
            UpperEffect::Writes { filled, zeroed } => {
                self.in_use = self.in_use & !zeroed | filled;
                false
            }
        };
        std::mem::replace(&mut self.saved, saved) != saved
    }
}
