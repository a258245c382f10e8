//! A core's cycle table, for people to read.

use crate::Error;
use crate::core::Core;
use itertools::Itertools;
use llvm::mc::{Decoder, Flow, Inst, Opcode, Operand};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The cost of an opcode whose registers all differ and whose immediates are 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableRow {
    /// LLVM's name.
    pub opcode: String,
    /// From its inputs to its result, a load included.
    pub latency: u32,
    pub micro_ops: u16,
    /// Such as `FP0|FP1*2 + Load`: two cycles on either of the first two, and one on the third.
    pub ports: String,
    /// Whether it differs from LLVM's scheduling model by a correction.
    pub corrected: bool,
    /// The sources of its corrections.
    pub sources: Vec<String>,
}

/// Every opcode of the core's architecture that has a cost, in order of name.
pub fn table(core: &Core) -> Result<Vec<TableRow>, Error> {
    let (costs, decoder) = (core.costs()?, core.target.decoder()?);
    let sources: Vec<&String> =
        core.corrections().iter().flat_map(|group| group.rows.iter().map(|_| &group.source)).collect();
    let row = |opcode: Opcode| {
        let cost = costs.of(&decoder, &specimen(&decoder, opcode))?;
        Some(TableRow {
            opcode: opcode.name.into(),
            latency: u32::from(cost.load_latency) + u32::from(cost.latency),
            micro_ops: cost.micro_ops,
            ports: costs.units.print(cost.uses.iter().chain(&cost.address_uses)),
            corrected: !cost.rows.is_empty(),
            sources: cost.rows.iter().map(|&row| sources[row]).unique().cloned().collect(),
        })
    };
    Ok(decoder.opcodes().filter(|opcode| !opcode.pseudo).filter_map(row).collect())
}

/// Each kind of port that a row can name, and how many of it the core has.
pub fn port_counts(core: &Core) -> Result<Vec<(String, usize)>, Error> {
    Ok(core.costs()?.units.counts().collect())
}

/// Looks up, by LLVM's name for an opcode, the cycles that each of many independent instances takes.
pub fn reciprocal_throughputs(core: &Core) -> Result<impl Fn(&str) -> Option<f64>, Error> {
    let (costs, decoder) = (core.costs()?, core.target.decoder()?);
    let opcodes: FxHashMap<_, _> = decoder.opcodes().map(|opcode| (opcode.name, opcode)).collect();
    Ok(move |name: &str| {
        let cost = costs.of(&decoder, &specimen(&decoder, *opcodes.get(name)?))?;
        let uses = || cost.uses.iter().chain(&cost.address_uses);
        let on_ports = uses().map(|wide| {
            let within = uses().filter(|used| used.ports & !wide.ports == 0);
            within.map(|used| f64::from(used.cycles)).sum::<f64>() / f64::from(wide.ports.count_ones())
        });
        Some(on_ports.fold(f64::from(cost.micro_ops) / f64::from(costs.pipeline.dispatch_width), f64::max))
    })
}

/// Its size of 0 marks it as one that was never decoded.
fn specimen(decoder: &Decoder, opcode: Opcode) -> Inst {
    let operands = decoder.operand_infos(opcode).enumerate().map(|(index, info)| match info.class {
        Some(class) if !class.members.is_empty() => {
            Operand::Register(decoder.register(class.members[info.tied_to.unwrap_or(index) % class.members.len()]))
        }
        _ => Operand::Immediate(0),
    });
    Inst { address: 0, size: 0, opcode, flags: 0, operands: operands.collect(), flow: Flow::Next }
}
