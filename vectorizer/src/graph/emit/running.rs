//! Running totals.

use super::Part;
use crate::graph::nodes::{Id, Lane};
use llvm::ir::Value;

impl<'m> Part<'_, 'm> {
    /// Each lane's total so far. `before` has the total of the earlier vectors in every lane, and is brought up to date.
    pub(super) fn scan(&self, id: Id, lane: Lane, terms: Value<'m>, before: &mut Value<'m>) -> Value<'m> {
        let (ir, of) = (self.ir, self.of);
        let identity = ir.splat(of.identity(lane, id), of.width);
        let combine = |left, right| of.combine(id, lane, left, right);
        let ignores_repeats =
            matches!(lane, Lane::SMin | Lane::SMax | Lane::UMin | Lane::UMax) && of.target.register_bits > 128;
        let own = match of.target.isa.splice {
            Some(splice) => self.scalable_totals(splice, terms, identity, combine),
            None => self.fixed_totals(terms, Some(identity).filter(|_| !ignores_repeats), combine),
        };
        let totals = combine(own, *before);
        // Taken from this vector's own totals, so that only one operation waits for the vector before.
        *before = combine(ir.splat(ir.extract(own, of.last_lane()), of.width), *before);
        totals
    }

    /// Shifts within 128 bits, which is cheap everywhere, and then hands each block's last lane to the next block. With
    /// no `identity`, a lane that gets nothing takes its own value again, which spares a blend.
    fn fixed_totals(
        &self,
        terms: Value<'m>,
        identity: Option<Value<'m>>,
        combine: impl Fn(Value<'m>, Value<'m>) -> Value<'m>,
    ) -> Value<'m> {
        let (lanes, block) = (terms.lanes(), 128 / terms.ty().bits().max(8));
        (0..lanes.ilog2()).map(|power| 1 << power).fold(terms, |totals, distance| {
            let source = |lane: u32| match distance < block {
                true => (lane % block >= distance).then(|| lane - distance),
                false => (lane & distance != 0).then(|| lane / distance * distance - 1),
            };
            let sources = (0..lanes).map(|lane| source(lane).unwrap_or(lanes + lane));
            combine(totals, self.ir.shuffle(totals, identity.unwrap_or(totals), sources))
        })
    }

    /// The shifts past 128 bits are a loop, since the length of a vector is not known until it runs.
    fn scalable_totals(
        &self,
        splice: &str,
        terms: Value<'m>,
        identity: Value<'m>,
        combine: impl Fn(Value<'m>, Value<'m>) -> Value<'m>,
    ) -> Value<'m> {
        let (ir, width, counter) = (self.ir, self.of.width, self.index.ty());
        let add_shifted = |totals: Value<'m>, distance| {
            let first = ir.call("get.active.lane.mask", totals.ty().with_bits(1), &[counter.zero(), distance]);
            combine(totals, ir.call(splice, totals.ty(), &[first, identity, totals]))
        };
        let near =
            (0..width.lanes.ilog2()).fold(terms, |totals, power| add_shifted(totals, counter.integer(1 << power)));
        let (least, all) = (counter.integer(width.lanes.into()), ir.count(counter, width));
        let (before, turn, after) = (ir.block(), ir.new_block("farther"), ir.new_block("scanned"));
        ir.branch(ir.below(least, all), turn, after);

        ir.move_to(turn);
        let (totals, distance) = (ir.phi(terms.ty()), ir.phi(counter));
        let (far, doubled) = (add_shifted(totals, distance), ir.add(distance, distance));
        let back = ir.branch(ir.below(doubled, all), turn, after);
        crate::Hints::on(back).with_number("isvectorized", 1).with_flag("unroll.disable", true).attach(back);
        distance.add_incoming(least, before);
        distance.add_incoming(doubled, turn);

        ir.move_to(after);
        let result = ir.phi(terms.ty());
        for phi in [totals, result] {
            phi.add_incoming(near, before);
            phi.add_incoming(far, turn);
        }
        result
    }
}
