//! The 32-bit Arm instructions that LLVM's decoder wrongly calls unpredictable.

use super::{Decoder, Inst, Operand};

impl Inst {
    /// LLVM wrongly takes `strd r0, r1, [sp, #-8]!` and its `ldrd` as unpredictable on a Cortex-M. libgcc has them.
    fn pushes_or_pops_a_pair(&self) -> bool {
        matches!(self.name(), "t2STRD_PRE" | "t2LDRD_PRE") && self.register(3).is_some_and(|base| base.name == "SP")
    }
}

impl Decoder {
    /// What the bytes really are, if they are a sound instruction.
    pub(super) fn reconsider(&self, inst: Inst, bytes: &[u8]) -> Option<Inst> {
        if inst.name() == "t2RRX" {
            return self.select_of_zero_if_lower(bytes, inst.address);
        }
        (inst.pushes_or_pops_a_pair() || self.has_offset_taken_for_pc(&inst, bytes)).then_some(inst)
    }

    /// In Arm state's `strd r4, r5, [r0, #15]`, LLVM takes the offset's low four bits for the PC as an index register.
    fn has_offset_taken_for_pc(&self, inst: &Inst, bytes: &[u8]) -> bool {
        const IMMEDIATE_FORM: u8 = 0x40;
        ["STRD", "LDRD"].iter().any(|name| inst.name().starts_with(name))
            && (bytes[0] & 15, bytes[2] & IMMEDIATE_FORM) == (15, IMMEDIATE_FORM)
            && self.decode(&[bytes[0] - 1, bytes[1], bytes[2], bytes[3]], inst.address).is_some()
    }

    /// LLVM takes Armv8.1-M's `csel r0, zr, r1, lo` for a malformed `rrxs`, but reads the same with `hs`.
    fn select_of_zero_if_lower(&self, bytes: &[u8], address: u64) -> Option<Inst> {
        const LOWER: i64 = 3;
        let with_higher_or_same = [bytes[0], bytes[1], bytes[2] & !0x10, bytes[3]];
        let mut inst = self.decode(&with_higher_or_same, address).filter(|inst| inst.name() == "t2CSEL")?;
        inst.operands[3] = Operand::Immediate(LOWER);
        Some(inst)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conditional_select_is_not_a_rotation() {
        let decoder = Decoder::new("thumbv8.1m.main-none-eabihf", "cortex-m55", "").unwrap();
        let select = decoder.decode(&[0x5f, 0xea, 0x36, 0x82], 0).unwrap();
        assert_eq!(decoder.print(&select), "csel r2, zr, r6, lo");
    }

    #[test]
    fn a_pair_can_be_stored_at_any_offset_but_not_from_an_odd_register() {
        let decoder = Decoder::new("armv8a-linux-gnueabihf", "cortex-a57", "").unwrap();
        let store = decoder.decode(&0xe140_47ff_u32.to_le_bytes(), 0).unwrap();
        assert_eq!(decoder.print(&store), "strd r4, r5, [r0, #-127]");
        assert!(decoder.decode(&0xe140_57ff_u32.to_le_bytes(), 0).is_none());
    }
}
