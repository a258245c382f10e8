//! The tricks with which scalar code spares a branch or does two things at once, put back into what they mean.

use super::{Kind, Node, Term, Terms};
use crate::graph::nodes::{Range, Scalar};

impl Terms {
    /// The operand and the constant of a term of this kind.
    fn with_constant(&self, term: Term, kind: Kind) -> Option<(Term, i64)> {
        let [value, constant] = self[term].args[..] else { return None };
        (self[term].kind == kind).then_some((value, self.as_constant(constant)?))
    }

    /// Whether two terms are known to have the same low bits.
    pub fn agree(&mut self, first: Term, second: Term, bits: u32) -> bool {
        self.low_bits(first, bits) == self.low_bits(second, bits)
    }

    /// `(w + m) ^ m`, where `w` is `x + (y << 16)` and `m` has all ones in each half of `w` whose top bit is set, has the
    /// low bits of `|x| + (|y| << 16)`. A negative `x` borrows one from the upper half, and adding `m` carries it back.
    pub fn packed_magnitudes(&mut self, sum: Term, mask: Term, bits: u32) -> Option<Term> {
        let half = Some(bits / 2).filter(|_| [16, 32, 64].contains(&bits))?;
        let ([(signs, ones)], 0) = ({ <[_; 1]>::try_from(self.parts(mask).0).ok()? }, self.parts(mask).1) else {
            return None;
        };
        let (shifted, low_bits) = self.with_constant(signs, Kind::And)?;
        let (word, distance) = self.with_constant(shifted, Kind::ShiftRight)?;
        let packed = self.minus(sum, mask);
        if (ones, low_bits, distance) != ((1 << half) - 1, (1 << half) + 1, i64::from(half) - 1)
            || !self.agree(packed, word, bits)
        {
            return None;
        }
        let (parts, constant) = self.parts(packed);
        let lower = |factor: i64| Scalar::Int(half).wrap(factor);
        let upper = |factor: i64| lower(factor.wrapping_sub(lower(factor)) >> half);
        let [x, y] = [&lower as &dyn Fn(i64) -> i64, &upper]
            .map(|part| self.sum(parts.iter().map(|&(term, factor)| (term, part(factor))), part(constant)));
        if self.hull(&[x, y]).magnitude() >= 1 << (half - 1) {
            return None;
        }
        let [x, y] = [x, y].map(|value| self.make(Kind::Abs, &[value]));
        Some(self.sum([(x, 1), (y, 1 << half)], 0))
    }

    /// The plainest term with the low bits of a choice between two values.
    pub fn choice(&mut self, args @ [holds, then, otherwise]: [Term; 3], bits: u32) -> Term {
        let fails = self.not(holds);
        let taken_in = self.taken_in(holds, then, otherwise).or_else(|| self.taken_in(fails, otherwise, then));
        taken_in.unwrap_or_else(|| {
            let choice = self.make(Kind::Select, &args);
            let clamp = self.clamp(choice, bits).or_else(|| self.clamp_from_below(args, bits));
            let rounded = clamp.or_else(|| self.rounded_by_sign(args, bits));
            rounded.or_else(|| self.with_arms_merged(args)).unwrap_or(choice)
        })
    }

    /// `v < 0 ? -((-v + 32) >> 6) : (v + 32) >> 6` is `(v + 32 + (v >> 31)) >> 6`, and either arm may have `|v|`.
    fn rounded_by_sign(&mut self, [holds, then, otherwise]: [Term; 3], bits: u32) -> Option<Term> {
        let (value, 0) = self.with_constant(holds, Kind::Less)? else { return None };
        let (negated, zero) = (self.sum([(then, -1)], 0), self.constant(0));
        let (negated, magnitude) = (self.low_bits(negated, bits), self.make(Kind::Abs, &[value]));
        let opposite = self.minus(zero, value);
        let mut bias_and_shift = |arm: Term, own: Term| {
            let (sum, shift) = self.with_constant(arm, Kind::ShiftRight)?;
            // Where its arm is taken, the sum is not negative.
            let sum = if self[sum].kind == (Kind::Wrap { bits: 32, signed: false }) { self[sum].args[0] } else { sum };
            let biases = [own, magnitude].map(|each| self.minus(sum, each));
            Some((biases.into_iter().find_map(|bias| self.as_constant(bias))?, shift))
        };
        let (bias, shift) =
            bias_and_shift(otherwise, value).filter(|&it| Some(it) == bias_and_shift(negated, opposite))?;
        ((1..31).contains(&shift) && bias == 1 << (shift - 1) && self.fits(value, 32, true)).then_some(())?;
        let [top, shift] = [31, shift].map(|by| self.constant(by));
        let sign = self.make(Kind::ShiftRight, &[value, top]);
        let sum = self.sum([(value, 1), (sign, 1)], bias);
        Some(self.make(Kind::ShiftRight, &[sum, shift]))
    }

    /// `if (c) last = i`, `if (c) most = max(most, x)` and `if (c) sum += x` make a chain of choices, each of which waits
    /// for the one before. This makes them one operation on many values, whose order is free.
    fn taken_in(&mut self, holds: Term, new: Term, old: Term) -> Option<Term> {
        let is_chosen = |terms: &Self, term: Term| terms[term].kind == Kind::Select && terms.reads_memory(term);
        let (parts, range) = (self.parts(old).0, self.range(old));
        let is_chain = matches!(self[old].kind, Kind::Max) && self[old].args.iter().any(|&it| is_chosen(self, it))
            || parts.iter().any(|&(part, _)| is_chosen(self, part));
        if !is_chain || !self.fits(old, 64, true) {
            return None;
        }
        let added = match self[new].args[..] {
            [one, other] | [other, one] if self[new].kind == Kind::Max && one == old => Some(other),
            _ => self.as_constant(new).filter(|&number| i128::from(number) >= range.high).map(|_| new),
        };
        if let Some(added) = added {
            let least = self.constant(range.low as i64);
            let chosen = self.make(Kind::Select, &[holds, added, least]);
            return Some(self.make(Kind::Max, &[old, chosen]));
        }
        let own = self.parts(new).0;
        let [added, zero] = [self.minus(new, old), self.constant(0)];
        let chosen =
            parts.iter().all(|part| own.contains(part)).then(|| self.make(Kind::Select, &[holds, added, zero]))?;
        Some(self.plus(old, chosen))
    }

    /// `(unsigned)x < 256 ? x : -x >> 31`, and any other choice that has the low bits of a clamp from zero.
    pub fn clamp(&mut self, choice: Term, bits: u32) -> Option<Term> {
        let Node { kind: Kind::Select, args } = self[choice].clone() else { return None };
        let Node { kind: Kind::Less, args: compared } = self[args[0]].clone() else { return None };
        let (unsigned, most, inside, outside) = match [0, 1].map(|side| self.as_constant(compared[side])) {
            [_, Some(limit)] => (compared[0], limit.checked_sub(1)?, args[1], args[2]),
            [Some(most), _] => (compared[1], most, args[2], args[1]),
            _ => return None,
        };
        let Kind::Wrap { bits: tested, signed: false } = self[unsigned].kind else { return None };
        let whole = Range::of(tested, true);
        if bits > tested || !(1..whole.high).contains(&most.into()) || !self.agree(inside, unsigned, bits) {
            return None;
        }
        let value = self.wrap(self[unsigned].args[0], tested, true);
        let mut gives = |range, wanted: i64| {
            let given = self.value_where(outside, (value, tested), range);
            given.is_some_and(|given| Scalar::Int(bits).wrap(given.wrapping_sub(wanted)) == 0)
        };
        if !(gives(Range { high: -1, ..whole }, 0) && gives(Range { low: i128::from(most) + 1, ..whole }, most)) {
            return None;
        }
        let [zero, most] = [0, most].map(|bound| self.constant(bound));
        let raised = self.make(Kind::Max, &[value, zero]);
        Some(self.make(Kind::Min, &[raised, most]))
    }

    /// `x < low ? low : min((unsigned)x, high)`, which is what LLVM makes of a clamp whose result is narrower than `x`.
    fn clamp_from_below(&mut self, [holds, then, otherwise]: [Term; 3], bits: u32) -> Option<Term> {
        let ((value, low), (capped, high)) =
            (self.with_constant(holds, Kind::Less)?, self.with_constant(otherwise, Kind::Min)?);
        let is_same = match self[capped].kind {
            Kind::Wrap { bits, signed: false } => self.fits(value, bits, true) && self.agree(capped, value, bits),
            _ => capped == value,
        };
        let is_clamp = is_same && (0..=high).contains(&low);
        let [low, high] = [low, high].map(|bound| self.constant(bound));
        (is_clamp && self.agree(then, low, bits)).then_some(())?;
        let raised = self.make(Kind::Max, &[value, low]);
        Some(self.make(Kind::Min, &[raised, high]))
    }

    /// The one value that a term has while a signed number of some size lies in a range, if it depends only on its sign.
    fn value_where(&mut self, term: Term, known @ (value, bits): (Term, u32), range: Range) -> Option<i64> {
        let Node { kind, args } = self[term].clone();
        let mut range_of = |arg: Term| match self.fits(arg, bits, true) && self.agree(arg, value, bits) {
            true => range,
            false => self.range(arg),
        };
        match kind {
            Kind::Less => match [args[0], args[1]].map(range_of) {
                [left, right] if left.high < right.low => Some(1),
                [left, right] => (left.low >= right.high).then_some(0),
            },
            Kind::ShiftRight => {
                let shifted = range_of(args[0]).corners(range_of(args[1]), |a, b| a >> b);
                i64::try_from(shifted.low).ok().filter(|_| shifted.low == shifted.high)
            }
            Kind::Sum { constant, factors } if args.len() < 2 => {
                let part = args
                    .first()
                    .map_or(Some(0), |&arg| Some(self.value_where(arg, known, range)?.wrapping_mul(factors[0])));
                Some(constant.wrapping_add(part?))
            }
            Kind::Wrap { bits, signed } => {
                let inner = self.value_where(args[0], known, range)?;
                let inner = self.constant(inner);
                let wrapped = self.wrap(inner, bits, signed);
                self.as_constant(wrapped)
            }
            Kind::Select => {
                let arm = if self.value_where(args[0], known, range)? != 0 { 1 } else { 2 };
                self.value_where(args[arm], known, range)
            }
            _ => None,
        }
    }
}
