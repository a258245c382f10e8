//! Operands as vectors, and the instructions that compute a vector from them.

use super::active::{BYTES, predicated};
use crate::isa::arm::registers::{Fp, Gpr};
use crate::isa::arm::state::{Arm, Core};
use crate::isa::arm::syntax::Syntax;
use crate::lanes::{Block, Mask, Vector, Width};
use crate::machine::guest::Route;

/// An operand, as a vector.
#[derive(Clone, Copy)]
pub enum Source {
    Vector(Fp),
    Scalar(Gpr, Width),
    Constant(Block),
}

impl Source {
    pub const NONE: Self = Self::Constant(Block::ZERO);

    pub fn at(syntax: &Syntax, index: usize) -> Option<Self> {
        let width = syntax.types.last().map_or(Width::B32, |lane| lane.width);
        let scalar = || syntax.gpr(index).map(|register| Self::Scalar(register, width));
        let constant = || syntax.constant(index).map(|bits| Self::splat(width, bits));
        syntax.fp(index).map(Self::Vector).or_else(scalar).or_else(constant)
    }

    pub fn splat(width: Width, bits: u64) -> Self {
        Self::Constant(Vector::splat(width, bits).lanes()[0])
    }

    #[inline(always)]
    pub fn read(self, cpu: &Core) -> Vector {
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
pub enum Takes {
    M,
    Nm,
    Nmd,
    Ndm,
}

impl Takes {
    pub fn sources(self, syntax: &Syntax) -> Option<[Source; 3]> {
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
pub fn lanewise(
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
pub fn even_lanes(width: Width) -> Mask {
    Mask::from_lanes(0x5555, width)
}

/// `vcadd` and `vhcadd`: adds the second operand, turned by 90 or 270 degrees, to the first.
pub fn complex_add(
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
pub fn half_of(mnemonic: &str) -> Option<(&str, bool)> {
    Some((mnemonic.strip_suffix(['b', 't'])?, mnemonic.ends_with('t')))
}
