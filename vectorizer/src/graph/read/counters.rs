//! Floats that count, as in `x += 0.25f`. While no sum is rounded, each follows from the number of its iteration.

use super::{Derived, Progression, Reader};
use crate::graph::nodes::{Id, Lane, Op, Scalar};
use llvm::ir::Opcode::LLVMFAdd;
use llvm::ir::Value;

const COUNT: Scalar = Scalar::Int(32);
/// The finest unit is `2^-FINEST`.
const FINEST: i32 = 16;
/// A count that is exact for fewer iterations than this is not worth its test.
const FEWEST_TRIPS: f64 = 4096.0;

impl<'m> Reader<'_, 'm> {
    /// Notes the premise that the loop ends while its sums are exact.
    pub(super) fn float_counter(&mut self, phi: Value<'m>) -> Option<Derived> {
        let (ty, next) = (self.scalar(phi.ty()).ok()?, phi.incoming_from(self.region.latch()));
        let adds = next.is(LLVMFAdd) && self.region.defines(next) && next.operand(0) == phi;
        let step =
            (adds && self.analysis.inner.is_empty() && self.is_observed(phi)).then(|| next.operand(1))?.float()?;
        // No integer converts to a negative zero.
        let start =
            phi.incoming_from(self.region.preheader).float().filter(|it| it.to_bits() != (-0.0_f64).to_bits())?;
        let is_whole = |scale: &f64| [start, step].iter().all(|number| (number * scale).fract() == 0.0);
        let scale = (0..=FINEST).map(|bits| 2_f64.powi(bits)).find(is_whole)?;
        let largest = match ty.bits() {
            32 => 2_f64.powi(f32::MANTISSA_DIGITS as i32),
            64 => i32::MAX.into(),
            _ => return None,
        };
        let most =
            Some((largest - (start * scale).abs()) / (step * scale).abs()).filter(|&most| most >= FEWEST_TRIPS)?;
        let (trips, most) = (self.trips().ok()?, most.min(largest) as i64);
        if !self.graph.is_natural(trips) || self.graph.range(trips).high > most.into() {
            let args = [trips, self.offset(most)];
            self.premises.push(self.graph.apply(Lane::Ule, &args));
        }
        let [start, step] = [start, step].map(|number| self.graph.number(COUNT, (number * scale) as i64));
        let unit = self.graph.add(Op::Constant(scale.recip().to_bits() as i64), ty, &[]);
        Some(Derived::Counted(Progression { start, step }, unit))
    }

    pub(super) fn counted(&mut self, moves: Progression, unit: Id) -> Id {
        let count = self.graph.add(Op::Induction, COUNT, &[moves.start, moves.step]);
        let whole = self.graph.add(Op::Lane(Lane::SiToFp), self.graph[unit].ty, &[count]);
        self.graph.apply(Lane::FMul, &[whole, unit])
    }
}
