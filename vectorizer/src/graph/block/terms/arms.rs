//! Does once what both arms of a choice do, as a quantizer does with the two signs of a coefficient.

use super::{Kind, Node, Term, Terms};
use itertools::Itertools;

impl Terms {
    /// A term with the value of the choice. `None` unless it spares a product or a quotient.
    pub(super) fn with_arms_merged(&mut self, [holds, then, otherwise]: [Term; 3]) -> Option<Term> {
        let mut gains = false;
        let merged = self.merged(holds, [then, otherwise], &mut gains);
        gains.then_some(merged)
    }

    fn merged(&mut self, holds: Term, arms @ [then, otherwise]: [Term; 2], gains: &mut bool) -> Term {
        let merged = match arms.map(|arm| matches!(self[arm].kind, Kind::Sum { .. })) {
            [false, false] => self.merged_operations(holds, arms, gains),
            _ => self.merged_sums(holds, arms, gains),
        };
        let merged = merged.unwrap_or_else(|| self.make(Kind::Select, &[holds, then, otherwise]));
        self.restrict(merged, self.hull(&arms));
        merged
    }

    /// For the same operation on operands of which only one differs.
    fn merged_operations(&mut self, holds: Term, [then, otherwise]: [Term; 2], gains: &mut bool) -> Option<Term> {
        let (Node { kind, mut args }, other) = (self[then].clone(), &self[otherwise]);
        let commutes = matches!(kind, Kind::Product | Kind::Min | Kind::Max);
        let pair = match (&kind, &args[..], &other.args[..]) {
            _ if kind != other.kind => return None,
            (Kind::Wrap { .. }, &[one], &[two]) => [one, two],
            (Kind::ShiftRight | Kind::Quotient, &[one, by], &[two, same]) if by == same => [one, two],
            (_, &[one, shared] | &[shared, one], &[two, same] | &[same, two]) if commutes && shared == same => {
                args[1] = shared;
                [one, two]
            }
            _ => return None,
        };
        *gains |= matches!(kind, Kind::Product | Kind::Quotient);
        args[0] = self.merged(holds, pair, gains);
        Some(self.make(kind, &args))
    }

    /// For sums that differ only in one operand, and perhaps in its sign.
    fn merged_sums(&mut self, holds: Term, arms: [Term; 2], gains: &mut bool) -> Option<Term> {
        let [(parts, constant), (others, same)] = arms.map(|arm| self.parts(arm));
        let (mut shared, own): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| others.contains(part));
        let (two, other_factor) = others.into_iter().filter(|part| !shared.contains(part)).exactly_one().ok()?;
        let [(one, factor)] = own[..] else { return None };
        (constant == same && [factor, factor.checked_neg()?].contains(&other_factor)).then_some(())?;
        let inner = if one == two { one } else { self.merged(holds, [one, two], gains) };
        shared.push(match self.sign_tested(holds, inner) {
            _ if factor == other_factor => (inner, factor),
            Some(sign) => (self.make(Kind::Abs, &[inner]), sign * factor),
            None => {
                let negated = self.sum([(inner, -1)], 0);
                (self.make(Kind::Select, &[holds, inner, negated]), factor)
            }
        });
        Some(self.sum(shared, constant))
    }

    /// 1 if a condition holds for the positive values of a term and fails for its negative ones, and -1 for the reverse.
    fn sign_tested(&self, holds: Term, value: Term) -> Option<i64> {
        (self[holds].kind == Kind::Less && self.fits(value, 32, true)).then_some(())?;
        match self[holds].args[..] {
            [limit, same] if same == value => matches!(self.as_constant(limit)?, -1 | 0).then_some(1),
            [same, limit] if same == value => matches!(self.as_constant(limit)?, 0 | 1).then_some(-1),
            _ => None,
        }
    }
}
