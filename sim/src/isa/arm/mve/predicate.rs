//! The instructions that make and use predicates.

use super::active::{Active, BYTES, predicated};
use super::float::RULES;
use super::lanewise::{Source, Takes};
use crate::isa::arm::state::{Arm, Core, emulate};
use crate::isa::arm::syntax::Syntax;
use crate::lanes::Mask;
use crate::lanes::float::Relations;
use crate::lanes::integer::{self, Op};
use crate::machine::guest::Route;

const LESS: u8 = Relations::LESS;
const EQUAL: u8 = Relations::EQUAL;
const GREATER: u8 = Relations::GREATER;

/// Each condition on integers, and the outcomes that it accepts of floats. The negated ones accept NaNs.
static CONDITIONS: &[(&str, &Op, u8)] = &[
    ("eq", &integer::EQ, EQUAL),
    ("ne", &integer::NE, !EQUAL),
    ("ge", &integer::GE_S, GREATER | EQUAL),
    ("gt", &integer::GT_S, GREATER),
    ("lt", &integer::LT_S, LESS | Relations::UNORDERED),
    ("le", &integer::LE_S, !GREATER),
    ("cs", &integer::GE_U, 0),
    ("hi", &integer::GT_U, 0),
];

pub fn route(syntax: &Syntax, bytes: &[u8]) -> Option<Route<Arm>> {
    // Bit 22 and bits 15 to 13 of `vpt` and `vpst`.
    let block = bytes[0] >> 3 & 0b1000 | bytes[3] >> 5;
    Some(match syntax.mnemonic.as_str() {
        "vcmp" => define(comparison(syntax)?),
        "vpnot" => define(|cpu| Mask((!cpu.state.predication.p0).into())),
        "vctp" => {
            let (count, width) = (syntax.gpr(0)?, syntax.lane_type().width);
            define(move |cpu| Mask::first(count.get(cpu) as usize * width.bytes()))
        }
        "vpsel" => {
            let (result, [n, m, _]) = (syntax.fp(0)?, Takes::Nm.sources(syntax)?);
            predicated(move |cpu, active| {
                let chosen = n.read(cpu).merge(Mask(cpu.state.predication.p0.into()), &m.read(cpu));
                active.write(cpu, result, &chosen);
            })
        }
        name if name.starts_with("vpst") => emulate(move |cpu| cpu.state.predication.block = block),
        name if name.starts_with("vpt") => {
            let compare = comparison(syntax)?;
            emulate(move |cpu| {
                set_p0(cpu, compare(cpu), Active::now(cpu));
                cpu.state.predication.block = block;
            })
        }
        _ => return None,
    })
}

fn define(predicate: impl Fn(&Core) -> Mask + 'static) -> Route<Arm> {
    predicated(move |cpu, active| set_p0(cpu, predicate(cpu), active))
}

fn set_p0(cpu: &mut Core, value: Mask, active: Active) {
    cpu.state.predication.p0 = (value.0 & active.mask.0) as u16;
}

fn comparison(syntax: &Syntax) -> Option<impl Fn(&Core) -> Mask + use<>> {
    let &(_, op, relations) = CONDITIONS.iter().find(|row| Some(row.0) == syntax.operand(0))?;
    let (n, m, lane) = (Source::at(syntax, 1)?, Source::at(syntax, 2)?, syntax.lane_type());
    let kernel = op.at(lane.width);
    Some(move |cpu: &Core| {
        let (n, m) = (&n.read(cpu), &m.read(cpu));
        match lane.is_float() {
            true => RULES.compare_lanes(Relations(relations), lane.width, n, m, BYTES).to_mask(),
            false => kernel(n, m, m, BYTES).to_mask(),
        }
    })
}
