//! Changes to LLVM's cycle table.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::num::NonZeroU16;

/// Corrections that rest on one source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Corrections {
    pub source: String,
    pub rows: Vec<Correction>,
}

/// Sets some of the costs of the instructions that meet all its conditions. Later rows override earlier ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    /// A pattern for the whole of LLVM's opcode name.
    pub opcodes: String,
    /// Condition: the width of the widest vector register named; 0 if there is none.
    pub bits: Option<u16>,
    /// Condition: whether it names a vector register.
    pub vector: Option<bool>,
    /// Condition: whether it reads memory.
    pub loads: Option<bool>,
    /// Condition: whether it writes memory.
    pub stores: Option<bool>,
    /// Condition: whether its last two inputs are one register.
    pub same_inputs: Option<bool>,
    /// Condition: a pattern for the whole of its assembly text.
    pub text: Option<String>,

    /// From its inputs, loaded data included, to its result.
    pub latency: Option<u16>,
    /// From an address to the loaded data.
    pub load_latency: Option<u16>,
    /// From the input that it overwrites to its result.
    pub accumulator_latency: Option<u16>,
    /// Its accumulator is its last input instead.
    pub accumulator_last: Option<bool>,
    /// Whether its inputs may still come as late as LLVM's model lets them.
    pub llvm_forwarding: Option<bool>,
    /// It runs among the floating-point units, which pass results to each other without the core's `bypass_delay`.
    pub float_domain: Option<bool>,
    /// Dispatch slots.
    pub micro_ops: Option<u16>,
    /// The ports of its operation, such as `FP0|FP1*2 + Divider*9`.
    pub ports: Option<String>,
    /// The ports of its access to memory.
    pub address_ports: Option<String>,
    /// How many times over its operation takes the ports that a correction gave it.
    pub pumps: Option<u16>,
    /// For an Arm register list: the bytes that move at once. Each further step takes the micro-ops and ports again,
    /// and one more cycle.
    pub list_bytes: Option<NonZeroU16>,
    /// Its result does not depend on its inputs.
    pub independent: Option<bool>,
    /// It is the first, or the last, to dispatch in its cycle.
    pub begins_group: Option<bool>,
    pub ends_group: Option<bool>,
    /// For a branch: in place of the core's `taken_branch_cycles`.
    pub taken_cycles: Option<u16>,
    /// For the end of a counted loop: it is never mispredicted, and is free once it has been taken.
    pub foreseen: Option<bool>,
    pub upper_halves: Option<UpperHalves>,
}

/// What an x86 instruction does to the vector registers beyond their first 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UpperHalves {
    /// An SSE instruction leaves them as they are.
    Kept,
    /// An AVX instruction fills that of its result, or zeroes it.
    Written,
    /// It zeroes them all.
    Cleared,
}

/// As a row of a core file.
impl fmt::Display for Correction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut row = String::new();
        self.serialize(toml::ser::ValueSerializer::new(&mut row)).map_err(|_| fmt::Error)?;
        formatter.write_str(&row)
    }
}
