//! The M-profile Vector Extension.

mod across;
mod float;
mod integer;
mod memory;
mod predicate;
mod sequence;

use super::registers::{Fp, Gpr};
use super::syntax::Syntax;
use super::{Arm, Core, try_emulate};
use crate::Error;
use crate::lanes::{Block, Mask, Vector, Width};
use crate::machine::guest::{Decoded, Route};

/// The length of a vector.
const BYTES: usize = 16;

pub fn route(syntax: &Syntax, decoded: Decoded) -> Option<Route<Arm>> {
    match decoded.inst.name() {
        // NEON has these, with the same encoding.
        name if name.starts_with("MVE_VMOV_to_lane") || name.starts_with("MVE_VMOV_from_lane") => {
            Some(Route::unicorn())
        }
        "MVE_VMOV_q_rr" | "MVE_VMOV_rr_q" => sequence::move_two_lanes(syntax),
        _ => predicate::route(syntax, decoded.bytes)
            .or_else(|| memory::route(syntax))
            .or_else(|| across::route(syntax))
            .or_else(|| sequence::route(syntax))
            .or_else(|| float::route(syntax))
            .or_else(|| integer::route(syntax)),
    }
}

#[derive(Default)]
pub struct Predication {
    /// One bit for each byte of a vector.
    pub p0: u16,
    /// What is left of the current VPT block. The lowest set bit ends it, and each above that inverts P0.
    pub block: u8,
    /// The lanes that LR counts, within a tail-predicated loop.
    pub tail: Option<Width>,
}

/// The bytes that an instruction works on.
#[derive(Clone, Copy)]
struct Active {
    mask: Mask,
    /// It runs in a VPT block or a tail-predicated loop.
    predicated: bool,
}

impl Active {
    #[inline]
    fn now(cpu: &Core) -> Self {
        let Predication { p0, block, tail } = cpu.state.predication;
        let left = tail.map_or(BYTES, |width| Gpr::LR.get(cpu) as usize * width.bytes());
        let mask = Mask::first(left).0 & u64::from(if block == 0 { u16::MAX } else { p0 });
        Self { mask: Mask(mask), predicated: block != 0 || tail.is_some() }
    }

    /// Inactive bytes keep their value.
    #[inline]
    fn write(self, cpu: &mut Core, register: Fp, value: &Vector) {
        match self.mask == Mask::first(BYTES) {
            true => register.set_vector(cpu, value),
            false => register.set_vector(cpu, &value.merge(self.mask, &register.vector(cpu))),
        }
    }
}

/// An instruction that obeys predication, and takes one place in a VPT block.
fn try_predicated(body: impl Fn(&mut Core, Active) -> Result<(), Error> + 'static) -> Route<Arm> {
    try_emulate(move |cpu| {
        body(cpu, Active::now(cpu))?;
        let state = &mut cpu.state.predication;
        if state.block > 0b1000 {
            state.p0 = !state.p0;
        }
        state.block = state.block << 1 & 0b1111;
        Ok(())
    })
}

fn predicated(body: impl Fn(&mut Core, Active) + 'static) -> Route<Arm> {
    try_predicated(move |cpu, active| {
        body(cpu, active);
        Ok(())
    })
}

/// An operand, as a vector.
#[derive(Clone, Copy)]
enum Source {
    Vector(Fp),
    Scalar(Gpr, Width),
    Constant(Block),
}

impl Source {
    const NONE: Self = Self::Constant(Block::ZERO);

    fn at(syntax: &Syntax, index: usize) -> Option<Self> {
        let width = syntax.types.last().map_or(Width::B32, |lane| lane.width);
        let scalar = || syntax.gpr(index).map(|register| Self::Scalar(register, width));
        let constant = || syntax.constant(index).map(|bits| Self::splat(width, bits));
        syntax.fp(index).map(Self::Vector).or_else(scalar).or_else(constant)
    }

    fn splat(width: Width, bits: u64) -> Self {
        Self::Constant(Vector::splat(width, bits).lanes()[0])
    }

    #[inline(always)]
    fn read(self, cpu: &Core) -> Vector {
        Vector::from_block(match self {
            Self::Vector(register) => register.vector(cpu).lanes()[0],
            Self::Scalar(register, width) => Vector::splat(width, register.get(cpu).into()).lanes()[0],
            Self::Constant(block) => block,
        })
    }
}

/// Which operands a lane operation gets, of the destination `d` and the last two, `n` and `m`.
/// In an instruction with two operands, `n` is `d`.
#[derive(Clone, Copy)]
enum Takes {
    M,
    Nm,
    Nmd,
    Ndm,
}

impl Takes {
    fn sources(self, syntax: &Syntax) -> Option<[Source; 3]> {
        let (d, n) = (Source::at(syntax, 0)?, Source::at(syntax, usize::from(syntax.count() > 2))?);
        let m = Source::at(syntax, if syntax.count() > 2 { 2 } else { 1 })?;
        Some(match self {
            Self::M => [m, Source::NONE, Source::NONE],
            Self::Nm => [n, m, Source::NONE],
            Self::Nmd => [n, m, d],
            Self::Ndm => [n, d, m],
        })
    }
}

/// An instruction that computes its first operand from three vectors.
fn lanewise(
    syntax: &Syntax,
    [a, b, c]: [Source; 3],
    compute: impl Fn(&Vector, &Vector, &Vector) -> Vector + 'static,
) -> Option<Route<Arm>> {
    let result = syntax.fp(0)?;
    Some(predicated(move |cpu, active| {
        let value = compute(&a.read(cpu), &b.read(cpu), &c.read(cpu));
        active.write(cpu, result, &value);
    }))
}

/// The real parts of complex numbers.
fn even_lanes(width: Width) -> Mask {
    Mask::from_lanes(0x5555, width)
}

/// `vcadd` and `vhcadd`: adds the second operand, turned by 90 or 270 degrees, to the first.
fn complex_add(
    syntax: &Syntax,
    sum_and_difference: impl Fn(&Vector, &Vector) -> [Vector; 2] + 'static,
) -> Option<Route<Arm>> {
    let width = syntax.lane_type().width;
    let swap = crate::lanes::permute::Shuffle::reverse(width, BYTES, 2 * width.bytes());
    let real = even_lanes(width);
    let subtracted = if syntax.immediate(3)? == 90 { real } else { Mask(!real.0) };
    lanewise(syntax, Takes::Nm.sources(syntax)?, move |n, m, _| {
        let [sum, difference] = sum_and_difference(n, &swap.apply(m, m));
        difference.merge(subtracted, &sum)
    })
}

/// Splits off the `b` or `t` that picks the bottom or top half of each wide lane.
fn half_of(mnemonic: &str) -> Option<(&str, bool)> {
    Some((mnemonic.strip_suffix(['b', 't'])?, mnemonic.ends_with('t')))
}
