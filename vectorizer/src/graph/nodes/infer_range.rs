//! Works out a node's range from those of its operands.

use super::{Graph, Id, Lane, Node, Op, Range};
use crate::graph::patterns::{Form, Instruction};

impl Graph {
    /// Whether a node is an integer that a narrower one of `bits` can hold.
    pub fn fits(&self, id: Id, bits: u32, signed: bool) -> bool {
        self[id].ty.is_int() && bits < self.bits(id) && Range::of(bits, signed).contains(self.range(id))
    }

    pub fn is_natural(&self, id: Id) -> bool {
        self.range(id).low >= 0
    }

    /// A node's range with its bits read as unsigned.
    fn unsigned_range(&self, id: Id) -> Range {
        if self.is_natural(id) { self.range(id) } else { Range::of(self.bits(id), false) }
    }

    pub(super) fn infer_range(&self, node: &Node) -> Range {
        let whole = node.ty.range();
        let exact = || match node.op {
            Op::Constant(value) => Some(Range::new(value, value)),
            Op::Lane(lane) => self.lane_range(lane, &node.args),
            Op::Spread { signed: true } => Some(self.range(node.args[0])),
            Op::Spread { signed: false } | Op::Table(_) => Some(self.unsigned_range(node.args[0])),
            Op::Interleave | Op::Pick(_) => node.args.iter().map(|&arg| self.range(arg)).reduce(Range::hull),
            // An instruction may read either operand as signed or not.
            Op::Machine(&Instruction { form: Form::Neighbours(count), .. }) => {
                let most =
                    node.args.iter().map(|&arg| self.unsigned_range(arg).high).product::<i128>() * i128::from(count);
                Some(Range::new(-most, most))
            }
            _ => None,
        };
        node.ty.is_int().then(exact).flatten().filter(|&range| whole.contains(range)).unwrap_or(whole)
    }

    /// The range of the exact result, which may not fit the node's type.
    fn lane_range(&self, lane: Lane, args: &[Id]) -> Option<Range> {
        let (first, last) = (args[0], args[args.len() - 1]);
        let (left, right) = (self.range(first), self.range(last));
        let (unsigned_left, unsigned_right) = (self.unsigned_range(first), self.unsigned_range(last));
        let distance = Some(right).filter(|range| range.low >= 0 && range.high < self.bits(first).into());
        Some(match lane {
            Lane::SExt | Lane::Trunc => left,
            Lane::ZExt => unsigned_left,
            Lane::Add => left.corners(right, |a, b| a + b),
            Lane::Sub => left.corners(right, |a, b| a - b),
            Lane::Mul if first == last => Range::new(0, left.magnitude().pow(2)),
            Lane::Mul => left.corners(right, |a, b| a * b),
            Lane::SMin => left.corners(right, i128::min),
            Lane::SMax => left.corners(right, i128::max),
            Lane::UMin => unsigned_left.corners(unsigned_right, i128::min),
            Lane::UMax => unsigned_left.corners(unsigned_right, i128::max),
            Lane::Shl => left.corners(distance?, |a, b| a << b),
            Lane::AShr => left.corners(distance?, |a, b| a >> b),
            Lane::LShr => unsigned_left.corners(distance?, |a, b| a >> b),
            Lane::And => Range::new(0, unsigned_left.high.min(unsigned_right.high)),
            Lane::Or | Lane::Xor => Range::new(
                0,
                ((unsigned_left.high.max(unsigned_right.high) + 1) as u128).next_power_of_two() as i128 - 1,
            ),
            Lane::UDiv => Range::new(0, unsigned_left.high / unsigned_right.low.max(1)),
            Lane::Abs => Range::new(0, left.magnitude()),
            Lane::Ctpop | Lane::Ctlz | Lane::Cttz => Range::new(0, self.bits(first)),
            Lane::Select => self.range(args[1]).hull(right),
            _ => return None,
        })
    }
}
