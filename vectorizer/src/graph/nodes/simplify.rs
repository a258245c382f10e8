//! The normal form that every node is given as it is made, so that patterns need only know one.

use super::{BOOL, Graph, Id, Lane, Node, Op, Range, Rate, Scalar};
use llvm::ir::fast_math;

impl Graph {
    /// Extends or truncates an integer.
    pub fn resize(&mut self, id: Id, bits: u32, signed: bool) -> Id {
        let lane = match bits.cmp(&self.bits(id)) {
            std::cmp::Ordering::Equal => return id,
            std::cmp::Ordering::Less => Lane::Trunc,
            std::cmp::Ordering::Greater if signed => Lane::SExt,
            std::cmp::Ordering::Greater => Lane::ZExt,
        };
        self.add(Op::Lane(lane), Scalar::Int(bits), &[id])
    }

    pub(super) fn simplify(&mut self, node: &Node) -> Option<Id> {
        match (node.op, &node.args[..]) {
            (Op::Interleave, &[first, ref rest @ ..]) => {
                (rest.iter().all(|&each| each == first) && (rest.is_empty() || self.is_uniform(first))).then_some(first)
            }
            (Op::Offset(_), &[pointer, index]) => (self.as_integer(index) == Some(0)).then_some(pointer),
            (Op::Lane(Lane::Trunc), &[value]) => self.truncate(value, node.ty.bits()),
            (Op::Lane(lane @ (Lane::SExt | Lane::ZExt)), &[value]) => self.extend(value, node.ty, lane == Lane::SExt),
            (Op::Lane(lane @ (Lane::SiToFp | Lane::UiToFp)), &[value]) if self.bits(value) < 32 => {
                let word = self.resize(value, 32, lane == Lane::SiToFp);
                Some(self.add(Op::Lane(Lane::SiToFp), node.ty, &[word]))
            }
            (Op::Lane(Lane::Select), &[condition, then, otherwise]) => self.choose(node, condition, then, otherwise),
            (Op::Lane(lane), &[left, right]) if node.ty.is_int() => self.combine(lane, left, right),
            _ => None,
        }
    }

    /// Does the arithmetic at the narrow size, where the high bits cannot reach the low ones.
    fn truncate(&mut self, id: Id, bits: u32) -> Option<Id> {
        if let Some(&known) = self.truncated.get(&(id, bits)) {
            return Some(known);
        }
        let (Node { op, args, .. }, ty) = (self[id].clone(), Scalar::Int(bits));
        let distance = args.get(1).and_then(|&arg| self.as_integer(arg)).filter(|by| (0..64).contains(by));
        let narrow = |graph: &mut Self, args: &[Id], bits| -> Vec<_> {
            args.iter().map(|&arg| graph.resize(arg, bits, false)).collect()
        };
        let result = match op {
            Op::Constant(value) => self.number(ty, value),
            Op::Lane(lane @ (Lane::SExt | Lane::ZExt | Lane::Trunc)) => self.resize(args[0], bits, lane == Lane::SExt),
            _ if ty == BOOL || self.rate(id) != Rate::Varying => return None,
            Op::Induction | Op::Lane(Lane::Add | Lane::Sub | Lane::Mul | Lane::And | Lane::Or | Lane::Xor) => {
                let args = narrow(self, &args, bits);
                self.add(op, ty, &args)
            }
            Op::Lane(Lane::Shl) if distance? < bits.into() => {
                let args = narrow(self, &args, bits);
                self.add(op, ty, &args)
            }
            Op::Lane(Lane::Select) => {
                let arms = narrow(self, &args[1..], bits);
                self.add(op, ty, &[args[0], arms[0], arms[1]])
            }
            Op::Lane(Lane::LShr | Lane::AShr) => {
                let needed = Some(bits + distance? as u32).filter(|&needed| needed < self.bits(id))?;
                let operands = narrow(self, &args, needed.next_power_of_two());
                let value = self.with_small_constants(operands[0], needed, 3);
                if value == args[0] {
                    return None;
                }
                let shifted = self.apply(Lane::LShr, &[value, operands[1]]);
                self.resize(shifted, bits, false)
            }
            _ => return None,
        };
        self.truncated.insert((id, bits), result);
        Some(result)
    }

    /// LLVM clears the bits of a constant that do not matter, which turns a small negative factor into a huge one.
    fn with_small_constants(&mut self, id: Id, needed: u32, depth: u32) -> Id {
        let Node { op, ty, args, .. } = self[id].clone();
        match op {
            Op::Constant(value) => self.number(ty, Scalar::Int(needed).wrap(value)),
            Op::Lane(lane @ (Lane::Add | Lane::Sub | Lane::Mul)) if depth > 0 => {
                let args: Vec<_> = args.iter().map(|&arg| self.with_small_constants(arg, needed, depth - 1)).collect();
                self.apply(lane, &args)
            }
            _ => id,
        }
    }

    fn extend(&mut self, id: Id, ty: Scalar, signed: bool) -> Option<Id> {
        let (from, unsigned_most) = (self.bits(id), Range::of(self.bits(id), false).high as i64);
        if let Some(value) = self.as_integer(id) {
            return Some(self.number(ty, if signed { value } else { value & unsigned_most }));
        }
        match self.as_lane(id)? {
            (Lane::ZExt, &[inner]) => Some(self.resize(inner, ty.bits(), false)),
            (Lane::SExt, &[inner]) if signed => Some(self.resize(inner, ty.bits(), true)),
            (Lane::Trunc, &[inner]) if self[inner].ty == ty && self.fits(inner, from, signed) => Some(inner),
            (Lane::Trunc, &[inner]) if self[inner].ty == ty && !signed => {
                let mask = self.number(ty, unsigned_most);
                Some(self.apply(Lane::And, &[inner, mask]))
            }
            _ => None,
        }
    }

    fn negated(&self, id: Id) -> Option<Id> {
        let (Lane::Xor, &[inner, ones]) = self.as_lane(id)? else { return None };
        (self.as_integer(ones) == Some(-1)).then_some(inner)
    }

    fn choose(&mut self, node: &Node, condition: Id, then: Id, otherwise: Id) -> Option<Id> {
        if let Some(known) = self.as_integer(condition) {
            return Some(if known != 0 { then } else { otherwise });
        }
        if then == otherwise {
            return Some(then);
        }
        if node.ty == BOOL {
            return ([then, otherwise].map(|arm| self.as_integer(arm)) == [Some(-1), Some(0)]).then_some(condition);
        }
        if let Some(inner) = self.negated(condition) {
            return Some(self.insert(Node { args: vec![inner, otherwise, then], ..node.clone() }));
        }
        let (test, &[left, right]) = self.as_lane(condition)? else { return None };
        if let Some(clamp) = (test == Lane::Slt).then(|| self.clamp([left, right], then, otherwise)).flatten() {
            return Some(clamp);
        }
        let lesser = (left, right) == (then, otherwise);
        if !lesser && (right, left) != (then, otherwise) {
            return None;
        }
        let flags = node.flags & (self[condition].flags | fast_math::NO_SIGNED_ZEROS);
        let is_total = !flags & (fast_math::NO_NANS | fast_math::NO_SIGNED_ZEROS) == 0;
        let [least, greatest] = match test {
            Lane::Slt | Lane::Sle if node.ty.is_int() => [Lane::SMin, Lane::SMax],
            Lane::Ult | Lane::Ule if node.ty.is_int() => [Lane::UMin, Lane::UMax],
            Lane::Olt | Lane::Ole | Lane::FUlt | Lane::FUle if is_total => [Lane::MinNum, Lane::MaxNum],
            Lane::Olt => [Lane::Lesser, Lane::Greater],
            _ => return None,
        };
        let op = Op::Lane(if lesser { least } else { greatest });
        Some(self.insert(Node { op, ty: node.ty, args: vec![then, otherwise], flags }))
    }

    /// `x < low ? low : umin(x, high)`, which is what LLVM makes of a clamp whose result is narrower than `x`.
    fn clamp(&mut self, [value, low]: [Id; 2], then: Id, otherwise: Id) -> Option<Id> {
        let capped = if let (Lane::Trunc, &[wide]) = self.as_lane(otherwise)? { wide } else { otherwise };
        let (Lane::UMin | Lane::SMin, &[same, high]) = self.as_lane(capped)? else { return None };
        let least = self.as_integer(low).filter(|&least| self.as_integer(then) == Some(self[then].ty.wrap(least)))?;
        (same == value && (0..=self.as_integer(high)?).contains(&least)).then_some(())?;
        let raised = self.apply(Lane::SMax, &[value, low]);
        let clamped = self.apply(Lane::SMin, &[raised, high]);
        Some(self.resize(clamped, self.bits(then), false))
    }

    fn combine(&mut self, lane: Lane, left: Id, right: Id) -> Option<Id> {
        let (ty, constant) = (self[left].ty, self.as_integer(right));
        if lane.commutes() && self.as_integer(left).is_some() && constant.is_none() {
            return Some(self.apply(lane, &[right, left]));
        }
        if constant.is_some() && constant == lane.identity(ty) {
            return Some(left);
        }
        let (first, second) = (self.range(left), self.range(right));
        match lane {
            Lane::Or
                if constant == Some(-1) || self.negated(left) == Some(right) || self.negated(right) == Some(left) =>
            {
                Some(self.number(ty, -1))
            }
            Lane::And
                if first.low >= 0
                    && first.high <= second.low
                    && (constant? as u64).wrapping_add(1).is_power_of_two() =>
            {
                Some(left)
            }
            Lane::SMin if first.high <= second.low => Some(left),
            Lane::UMin if first.low >= 0 && first.high <= second.low => Some(left),
            Lane::SMax if first.low >= second.high => Some(left),
            // A clamp takes its lower bound first.
            Lane::SMax => match self.as_lane(left)? {
                (Lane::SMin, &[value, upper]) if constant? <= self.as_integer(upper)? => {
                    let raised = self.apply(Lane::SMax, &[value, right]);
                    Some(self.apply(Lane::SMin, &[raised, upper]))
                }
                _ => None,
            },
            _ => None,
        }
    }
}
