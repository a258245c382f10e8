//! Which of a core's vector opcodes can run.

use super::encoding::{self, Encoding};
use super::form::MEMORY_OPERAND;
use super::state::X86;
use crate::machine::guest::{Decoded, Guest};
use crate::{Coverage, Error, Target};
use llvm::mc::{Decoder, Opcode, Operand};

pub fn coverage(target: &Target) -> Result<Coverage, Error> {
    let (decoder, mut state, mut coverage) = (target.decoder()?, X86::new(target), Coverage::default());
    for opcode in decoder.opcodes().filter(|opcode| !opcode.pseudo && Encoding(opcode.target_flags).is_real()) {
        if !encoding::is_vector(&decoder, opcode) || state.features.missing(&decoder, opcode).is_some() {
            continue;
        }
        let bytes = decoder.encode(opcode, &sample_operands(&decoder, opcode));
        // Many opcodes exist only for the code generator, and share their encoding with another.
        let Some(inst) = decoder.decode(&bytes, 0).filter(|inst| inst.opcode.id == opcode.id) else { continue };
        match state.route(Decoded { inst: &inst, bytes: &bytes, decoder: &decoder, thumb: false }) {
            Some(_) => coverage.supported.push(opcode.name),
            None => coverage.unsupported.push(opcode.name),
        }
    }
    Ok(coverage)
}

fn sample_operands(decoder: &Decoder, opcode: Opcode) -> Vec<Operand> {
    let operands = decoder.operand_infos(opcode).map(|info| match info.class {
        Some(class) if info.kind == MEMORY_OPERAND && class.name == "SEGMENT_REG" => {
            Operand::Register(decoder.register(0))
        }
        Some(class) => Operand::Register(decoder.register(class.members[1])),
        None => Operand::Immediate(1),
    });
    operands.collect()
}
