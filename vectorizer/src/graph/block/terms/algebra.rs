//! Makes terms in their normal form.
//!
//! Factors wrap at 64 bits, which keeps the low bits right. An operation that looks at more than low bits must be given
//! operands that have been through [`Terms::wrap`].

use super::{Cell, Kind, Node, Term, Terms};
use crate::graph::nodes::{Range, Scalar};
use itertools::Itertools;

/// A product of sums with more terms than this is not multiplied out.
const MOST_EXPANDED: usize = 16;

/// The greatest divisor of some factors, with the sign of the first. `None` if one is 0 or too large to matter.
pub fn common_factor(factors: impl Iterator<Item = i64>) -> Option<i64> {
    let factors = factors.map(|factor| (1..1 << 32).contains(&factor.unsigned_abs()).then_some(factor));
    let factors = factors.collect::<Option<Vec<_>>>()?;
    Some(factors.first()?.signum() * factors.iter().copied().fold(0, num_integer::gcd))
}

impl Terms {
    pub fn constant(&mut self, constant: i64) -> Term {
        self.sum([], constant)
    }

    pub fn as_constant(&self, term: Term) -> Option<i64> {
        let Kind::Sum { constant, .. } = self[term].kind else { return None };
        self[term].args.is_empty().then_some(constant)
    }

    pub fn load(&mut self, cell: Cell) -> Term {
        self.insert(Node { kind: Kind::Load(cell), args: Vec::new() })
    }

    /// Any term as a sum: its operands with their factors, and its constant.
    pub fn parts(&self, term: Term) -> (Vec<(Term, i64)>, i64) {
        match &self[term] {
            Node { kind: Kind::Sum { constant, factors }, args } => {
                (args.iter().copied().zip(factors.iter().copied()).collect(), *constant)
            }
            _ => (vec![(term, 1)], 0),
        }
    }

    pub fn sum(&mut self, parts: impl IntoIterator<Item = (Term, i64)>, mut constant: i64) -> Term {
        let mut flat = Vec::new();
        for (term, factor) in parts {
            let (inner, own) = self.parts(term);
            constant = constant.wrapping_add(own.wrapping_mul(factor));
            flat.extend(inner.into_iter().map(|(term, own)| (term, own.wrapping_mul(factor))));
        }
        flat.sort_by_key(|&(term, _)| term);
        let merged = flat.into_iter().coalesce(|one, next| {
            if one.0 == next.0 { Ok((one.0, one.1.wrapping_add(next.1))) } else { Err((one, next)) }
        });
        let (args, factors): (Vec<_>, Vec<_>) = merged.filter(|&(_, factor)| factor != 0).unzip();
        if (&factors[..], constant) == (&[1], 0) {
            return args[0];
        }
        self.insert(Node { kind: Kind::Sum { constant, factors }, args })
    }

    pub fn plus(&mut self, left: Term, right: Term) -> Term {
        self.sum([(left, 1), (right, 1)], 0)
    }

    pub fn minus(&mut self, left: Term, right: Term) -> Term {
        self.sum([(left, 1), (right, -1)], 0)
    }

    /// The same with the products of sums multiplied out, as an address needs them.
    pub fn expanded_product(&mut self, left: Term, right: Term) -> Term {
        let [left_parts, right_parts] = [left, right].map(|side| {
            let (parts, constant) = self.parts(side);
            parts.into_iter().chain([(self.constant(1), constant)]).collect_vec()
        });
        if left_parts.len() * right_parts.len() > MOST_EXPANDED {
            return self.make(Kind::Product, &[left, right]);
        }
        let pairs = left_parts.into_iter().cartesian_product(right_parts);
        let products = pairs.map(|(one, two)| (self.make(Kind::Product, &[one.0, two.0]), one.1.wrapping_mul(two.1)));
        let products = products.collect_vec();
        self.sum(products, 0)
    }

    /// A sum with each of its products multiplied out.
    pub fn expanded(&mut self, sum: Term) -> Term {
        let (mut parts, constant) = self.parts(sum);
        for (term, _) in &mut parts {
            if self[*term].kind == Kind::Product {
                *term = self.expanded_product(self[*term].args[0], self[*term].args[1]);
            }
        }
        self.sum(parts, constant)
    }

    /// Those that its factors give it.
    fn trailing_zeros(&self, term: Term) -> u32 {
        let (parts, constant) = self.parts(term);
        parts.into_iter().fold(constant, |all, (_, factor)| all | factor).trailing_zeros()
    }

    /// The simplest term with the same low bits.
    pub fn low_bits(&mut self, term: Term, bits: u32) -> Term {
        let (parts, constant) = self.parts(term);
        let reduced = |(term, factor): (Term, i64)| {
            let is_idle = matches!(self[term].kind, Kind::Wrap { bits: kept, .. } if kept >= bits);
            (if is_idle { self[term].args[0] } else { term }, Scalar::Int(bits).wrap(factor))
        };
        let parts = parts.into_iter().map(reduced).collect_vec();
        let simpler = self.sum(parts, Scalar::Int(bits).wrap(constant));
        if simpler == term { term } else { self.low_bits(simpler, bits) }
    }

    /// A shifted sum with the same low bits. LLVM clears the bits of a negative factor that cannot reach those.
    pub fn with_small_factors(&mut self, term: Term, bits: u32) -> Option<Term> {
        let &[value, distance] = Some(&self[term].args[..]).filter(|_| self[term].kind == Kind::ShiftRight)? else {
            return None;
        };
        let needed = Some(bits + self.as_constant(distance)? as u32).filter(|&needed| needed < 32)?;
        let small = (!self.fits(value, 30, true)).then(|| self.low_bits(value, needed))?;
        self.fits(small, 30, true).then(|| self.make(Kind::ShiftRight, &[small, distance]))
    }

    /// The number that a term's low bits make.
    pub fn wrap(&mut self, term: Term, bits: u32, signed: bool) -> Term {
        if self.fits(term, bits, signed) {
            return term;
        }
        let low = self.low_bits(term, bits);
        // Factors of both signs may also be what is left of large ones.
        for each in [term, low] {
            self.tighten(each);
            let (range, whole) = (self.range(each), Range::of(bits, signed));
            let turns = (range.low - whole.low) >> bits;
            let shifted = Range::new(range.low - (turns << bits), range.high - (turns << bits));
            let (parts, constant) = self.parts(each);
            if let Ok(constant) = i64::try_from(i128::from(constant) - (turns << bits))
                && whole.contains(shifted)
            {
                let same = self.sum(parts, constant);
                self.restrict(same, shifted);
                return same;
            }
        }
        // Wraps inside a sum keep its lanes narrow, so they are dropped only from a lone operand.
        let (parts, constant) = self.parts(term);
        let parts = parts.into_iter().map(|(term, factor)| (term, Scalar::Int(bits).wrap(factor))).collect_vec();
        let operand = if parts.len() == 1 { low } else { self.sum(parts, Scalar::Int(bits).wrap(constant)) };
        self.insert(Node { kind: Kind::Wrap { bits, signed }, args: vec![operand] })
    }

    pub fn not(&mut self, condition: Term) -> Term {
        let one = self.constant(1);
        self.make(Kind::Xor, &[condition, one])
    }

    /// `first && second`: where `first` is false, `second` may be poison.
    pub fn both(&mut self, first: Term, second: Term) -> Term {
        let no = self.constant(0);
        self.make(Kind::Select, &[first, second, no])
    }

    pub fn make(&mut self, kind: Kind, args: &[Term]) -> Term {
        let mut args = args.to_vec();
        if matches!(kind, Kind::Product | Kind::And | Kind::Or | Kind::Xor | Kind::Min | Kind::Max | Kind::Equal) {
            args.sort_by_key(|&arg| (self.as_constant(arg).is_some(), self.shape(arg), self.position(arg), arg));
        }
        let term = self.simplify(&kind, &args).unwrap_or_else(|| self.insert(Node { kind, args }));
        match (self.range(term), i64::try_from(self.range(term).low)) {
            (range, Ok(only)) if range.low == range.high => self.constant(only),
            _ => term,
        }
    }

    fn simplify(&mut self, kind: &Kind, args: &[Term]) -> Option<Term> {
        let (first, last) = (*args.first()?, *args.last()?);
        let (left, right, constant) = (self.range(first), self.range(last), self.as_constant(last));
        let constants = self.as_constant(first).zip(constant);
        Some(match *kind {
            Kind::Sum { constant, ref factors } => {
                self.sum(args.iter().copied().zip(factors.iter().copied()), constant)
            }
            Kind::Wrap { bits, signed } => self.wrap(first, bits, signed),
            Kind::Shared if self.parts(first).0.len() < 2 => first,
            Kind::Product => self.sum([(first, constant?)], 0),
            Kind::ShiftRight => self.shift_right(first, constant?)?,
            Kind::And if constants.is_some() => self.constant(constants?.0 & constant?),
            Kind::Or if constants.is_some() => self.constant(constants?.0 | constant?),
            Kind::Xor if constants.is_some() => self.constant(constants?.0 ^ constant?),
            // LLVM clears the bits of a mask that meet only zeros.
            Kind::And => match constant? | ((1 << self.trailing_zeros(first).min(62)) - 1) {
                -1 => first,
                mask @ 1.. if (mask as u64 + 1).is_power_of_two() => self.wrap(first, mask.count_ones(), false),
                _ => return None,
            },
            Kind::Or | Kind::Xor if constant == Some(0) => first,
            Kind::Xor if constant == Some(-1) => self.sum([(first, -1)], -1),
            // LLVM writes `255 - x` so.
            Kind::Xor
                if constant? > 1
                    && (constant? as u64 + 1).is_power_of_two()
                    && Range::new(0, constant?).contains(left) =>
            {
                self.sum([(first, -1)], constant?)
            }
            Kind::Min if left.high <= right.low => first,
            Kind::Min if right.high <= left.low => last,
            Kind::Max if left.low >= right.high => first,
            Kind::Max if right.low >= left.high => last,
            // One that comes from memory keeps the shape of its neighbours.
            Kind::Abs if left.low >= 0 && !self.reads_memory(first) => first,
            Kind::Abs => match self.parts(first) {
                (parts, 0) if parts.len() == 1 && parts[0].1 == -1 && self.fits(parts[0].0, 64, true) => {
                    self.make(Kind::Abs, &[parts[0].0])
                }
                _ => return None,
            },
            Kind::Less if left.high < right.low => self.constant(1),
            Kind::Less if left.low >= right.high => self.constant(0),
            Kind::Equal if first == last => self.constant(1),
            Kind::Equal if left.high < right.low || right.high < left.low => self.constant(0),
            Kind::Select => self.choose(first, args[1], last)?,
            _ => return None,
        })
    }

    fn choose(&mut self, condition: Term, then: Term, otherwise: Term) -> Option<Term> {
        match (self.as_constant(condition), &self[condition]) {
            (Some(known), _) => Some(if known != 0 { then } else { otherwise }),
            _ if then == otherwise => Some(then),
            _ if [then, otherwise].map(|arm| self.as_constant(arm)) == [Some(1), Some(0)] => Some(condition),
            (_, Node { kind: Kind::Xor, args }) if self.as_constant(args[1]) == Some(1) => {
                Some(self.make(Kind::Select, &[args[0], otherwise, then]))
            }
            // `x < low ? low : min(x, high)`, where `high` is never the lesser.
            (_, Node { kind: Kind::Less, args }) if args[1] == then && self[otherwise].kind == Kind::Min => {
                let (value, capped) = (args[0], &self[otherwise].args);
                let high = capped[1 - capped.iter().position(|&it| it == value)?];
                (self.range(then).high <= self.range(high).low).then_some(())?;
                let raised = self.make(Kind::Max, &[value, then]);
                Some(self.make(Kind::Min, &[raised, high]))
            }
            _ => None,
        }
    }

    /// Where the terms that are not multiples of the divisor cannot change the result, the shift divides the factors.
    fn shift_right(&mut self, value: Term, by: i64) -> Option<Term> {
        if let Kind::Wrap { bits, signed } = self[value].kind {
            let (parts, constant) = self.parts(self[value].args[0]);
            let spare = by.min(self.trailing_zeros(self[value].args[0]).into());
            let kept = bits.checked_sub(by as u32).filter(|&kept| kept > 0)?;
            let divided = self.sum(parts.into_iter().map(|(term, factor)| (term, factor >> spare)), constant >> spare);
            if spare == by {
                return Some(self.wrap(divided, kept, signed));
            }
            // LLVM merges a shift with the extension after it, by scaling the sum up to the top of its word.
            let rest = self.constant(by - spare);
            let is_scaled = spare > 0 && kept.is_power_of_two() && self.fits(divided, bits, true);
            let shifted = is_scaled.then(|| self.make(Kind::ShiftRight, &[divided, rest]))?;
            return Some(self.wrap(shifted, kept, signed));
        }
        let (parts, constant) = self.parts(value);
        let (multiples, others): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|(_, factor)| i64::from(factor.trailing_zeros()) >= by);
        multiples.first()?;
        let rest = self.sum(others, constant);
        self.tighten(rest);
        let Range { low, high } = self.range(rest);
        let carried = i64::try_from(low >> by).ok().filter(|_| low >> by == high >> by)?;
        let shifted = self.sum(multiples.into_iter().map(|(term, factor)| (term, factor >> by)), carried);
        self.restrict(shifted, self.range(value).corners(Range::new(by, by), |a, b| a >> b));
        Some(shifted)
    }
}
