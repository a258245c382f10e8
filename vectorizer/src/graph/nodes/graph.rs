//! The nodes, and the graph that holds each of them once.

use super::{BOOL, Lane, Range, Scalar};
use crate::graph::patterns::Instruction;
use llvm::analysis::Scev;
use llvm::ir::fast_math;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u32);

/// How the elements of a load or store lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The elements that each iteration moves on by.
    pub factor: u32,
    /// The elements up to the last that an iteration touches. Those after it may not exist in the last iteration.
    pub span: u32,
    /// Whether addresses fall. Then the factor is 1.
    pub reversed: bool,
    pub alignment: u32,
}

/// Where and how the lanes of a reduction come together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    AfterLoop,
    /// After the loop too, but by plain shuffles in place of LLVM's intrinsic.
    Shuffles,
    InLoop,
}

/// The operands of each are in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An integer with its sign extended, or the bits of an `f64`.
    Constant(i64),
    /// A value from before the loop, by its number among those that the graph names.
    Outer(usize),
    /// An expression that the preheader can compute.
    Expression(Scev),
    /// A load from a fixed address, with its alignment. [pointer]
    Fetch(u32),
    /// False in the lanes that lie past the trip count.
    Active,
    /// [start, step]
    Induction,
    /// The value of the iteration before. [value before the first, value]
    Previous,
    Lane(Lane),
    /// An instruction that the editor's client clones, lane by lane, by its number likewise. [its inputs]
    Custom(usize),
    /// `pointer + index * scale`. [pointer, index]
    Offset(u64),
    /// Gives `factor` lanes for each iteration. [first address, condition]
    Load(Layout),
    /// [first address, value, condition]
    Store(Layout),
    /// With its alignment. [pointer, condition]
    Gather(u32),
    /// The element at `index >> shift`, where the index rises by one. [array, first index, condition]
    Repeated {
        shift: u32,
        alignment: u32,
    },
    /// With its alignment. [pointer, value, condition]
    Scatter(u32),
    /// One of each iteration's lanes. [group]
    Field(u32),
    /// A field, extended with zeros by a lookup of its bytes. [group]
    Table(u32),
    /// Each iteration's lanes as one integer. [group]
    Whole,
    /// Gives each iteration a lane for each operand. [members]
    Interleave,
    /// Extends to twice the size, the even lanes first and then the odd ones. [value]
    Spread {
        signed: bool,
    },
    /// Truncates to half the size and undoes the order of `Spread`. [value]
    Collect,
    /// An instruction of the target.
    Machine(&'static Instruction),
    /// What a carried value, by its number, is before the iterations.
    Start(usize),
    /// A carried value, by its number, in iterations that are known to leave it alone.
    Held(usize),
    /// All iterations' values combined in any order. [value]
    Reduce(Lane, Method),
    /// A floating-point sum in the order of the source. [start, each iteration's terms]
    Ordered,
    /// The value that the next iteration would see. [previous or scan]
    Last,
    /// A running total, with this iteration's term in it. [start, term]
    Scan(Lane),
    /// Stores the values whose condition holds side by side, with this alignment. [first address, value, condition]
    Compact(u32),
    /// Adds an invariant at each lane's address, however many lanes share it. [pointer, amount, condition]
    Tally,
    /// How many values have been stored. [compact]
    Count,
    /// Leaves this vector and all after it to the scalar loop if the condition holds in any lane. Is true. [condition]
    Escape,
    /// In a nest, an address that is the nth to be used, which tells its access from like ones. [pointer]
    Pinned(usize),
    /// The start of an inner loop, by its number. [guard, turns, any delay, what each slot starts as]
    Enter(usize),
    /// Its end. [what each slot holds next]
    Leave(usize),
    /// How many turns it has taken.
    Turn(usize),
    /// Whether a lane takes this turn.
    Running(usize),
    /// What one of its slots holds as a turn starts, and after the last.
    Current(usize, usize),
    Final(usize, usize),
    /// In a block, so many elements side by side. [address]
    Span(u32),
    /// In a block, lanes of its operands, and a number in each lane. Each has a table of this number.
    Pick(usize),
    Constants(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Scalar,
    pub args: Vec<Id>,
    pub flags: fast_math::Flags,
}

/// How often a node has a new value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rate {
    /// A scalar from before the loop. It serves any number of lanes.
    Uniform,
    Varying,
    /// A scalar that is known once the iterations have run.
    Total,
}

struct Entry {
    node: Node,
    rate: Rate,
    factor: u32,
    range: Range,
}

#[derive(Default)]
pub struct Graph {
    /// The names of the values that `Op::Outer` and `Op::Custom` stand for.
    pub names: Vec<String>,
    entries: Vec<Entry>,
    known: FxHashMap<Node, Id>,
    pub(super) truncated: FxHashMap<(Id, u32), Id>,
}

/// One form of a loop's body.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Roots {
    pub stores: Vec<Id>,
    /// What each carried value is after the iterations.
    pub results: Vec<Id>,
}

impl Op {
    /// Whether each step hands something of it to the next.
    pub fn keeps_state(self) -> bool {
        self.accumulates() || matches!(self, Self::Previous | Self::Scan(_) | Self::Compact(_))
    }

    /// Whether it gathers up the values of many iterations.
    pub fn accumulates(self) -> bool {
        match self {
            Self::Reduce(..) | Self::Ordered => true,
            Self::Machine(instruction) => instruction.form.accumulates(),
            _ => false,
        }
    }
}

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.entries[id.index()].node
    }
}

impl Graph {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        (0..self.entries.len() as u32).map(Id)
    }

    pub fn rate(&self, id: Id) -> Rate {
        self.entries[id.index()].rate
    }

    pub fn is_uniform(&self, id: Id) -> bool {
        self.rate(id) == Rate::Uniform
    }

    /// The lanes that a node has for each iteration.
    pub fn factor(&self, id: Id) -> u32 {
        self.entries[id.index()].factor
    }

    pub fn range(&self, id: Id) -> Range {
        self.entries[id.index()].range
    }

    pub fn bits(&self, id: Id) -> u32 {
        self[id].ty.bits()
    }

    /// The operation and operands of a lane-wise node.
    pub fn as_lane(&self, id: Id) -> Option<(Lane, &[Id])> {
        let Op::Lane(lane) = self[id].op else { return None };
        Some((lane, &self[id].args))
    }

    pub fn as_integer(&self, id: Id) -> Option<i64> {
        let Op::Constant(value) = self[id].op else { return None };
        self[id].ty.is_int().then_some(value)
    }

    pub fn as_float(&self, id: Id) -> Option<f64> {
        let Op::Constant(bits) = self[id].op else { return None };
        (!self[id].ty.is_int()).then(|| f64::from_bits(bits as u64))
    }

    /// A constant from a whole number.
    pub fn number(&mut self, ty: Scalar, value: i64) -> Id {
        let held = if ty.is_int() { ty.wrap(value) } else { (value as f64).to_bits() as i64 };
        self.add(Op::Constant(held), ty, &[])
    }

    pub fn truth(&mut self, value: bool) -> Id {
        self.number(BOOL, value.into())
    }

    pub fn identity(&mut self, lane: Lane, ty: Scalar) -> Option<Id> {
        Some(self.add(Op::Constant(lane.identity(ty)?), ty, &[]))
    }

    /// A value from before the loop that is known to lie in `range`.
    pub fn leaf(&mut self, op: Op, ty: Scalar, range: Range) -> Id {
        if ty.is_int() && range.low == range.high {
            return self.number(ty, range.low as i64);
        }
        let id = self.add(op, ty, &[]);
        self.entries[id.index()].range = range;
        id
    }

    /// Notes that an integer also lies in this range.
    pub fn restrict(&mut self, id: Id, range: Range) {
        let known = &mut self.entries[id.index()].range;
        *known = Range::new(known.low.max(range.low), known.high.min(range.high));
    }

    pub fn add(&mut self, op: Op, ty: Scalar, args: &[Id]) -> Id {
        self.insert(Node { op, ty, args: args.to_vec(), flags: 0 })
    }

    /// A lane-wise operation whose result has the type of its last operand.
    pub fn apply(&mut self, lane: Lane, args: &[Id]) -> Id {
        let ty = if lane.is_comparison() { BOOL } else { self[args[args.len() - 1]].ty };
        self.add(Op::Lane(lane), ty, args)
    }

    pub fn not(&mut self, condition: Id) -> Id {
        let yes = self.truth(true);
        self.apply(Lane::Xor, &[condition, yes])
    }

    /// `first && second`: where `first` is false, `second` may be poison.
    pub fn both(&mut self, first: Id, second: Id) -> Id {
        let no = self.truth(false);
        self.apply(Lane::Select, &[first, second, no])
    }

    /// Adds a node, or finds a simpler one of the same value.
    pub fn insert(&mut self, node: Node) -> Id {
        if let Some(id) = self.known.get(&node).copied().or_else(|| self.simplify(&node)) {
            return id;
        }
        let of_args = node.args.iter().map(|&arg| self.rate(arg)).max().unwrap_or(Rate::Uniform);
        let rate = match node.op {
            op if op.accumulates() => Rate::Total,
            Op::Start(_) | Op::Last | Op::Count => Rate::Total,
            Op::Pick(_) => Rate::Varying,
            Op::Constant(_) | Op::Outer(_) | Op::Expression(_) | Op::Fetch(_) | Op::Held(_) => of_args,
            Op::Lane(_) | Op::Custom(_) | Op::Offset(_) | Op::Pinned(_) | Op::Turn(_) => of_args,
            Op::Previous | Op::Scan(_) | Op::Compact(_) => {
                node.args[1..].iter().map(|&arg| self.rate(arg)).fold(Rate::Varying, Rate::max)
            }
            _ => of_args.max(Rate::Varying),
        };
        let factor = match node.op {
            Op::Load(layout) | Op::Store(layout) => layout.factor,
            Op::Interleave => node.args.len() as u32,
            Op::Field(_) | Op::Table(_) | Op::Whole => 1,
            _ => node.args.iter().map(|&arg| self.factor(arg)).max().unwrap_or(1),
        };
        let (id, range) = (Id(self.entries.len() as u32), self.infer_range(&node));
        self.known.insert(node.clone(), id);
        self.entries.push(Entry { node, rate, factor, range });
        id
    }

    /// Whether a node needs nothing of its iteration but the number.
    pub fn follows_from_index(&self, id: Id) -> bool {
        use Op::*;
        self.live(&Roots { stores: Vec::new(), results: vec![id] }).into_iter().all(|id| {
            matches!(self[id].op, Constant(_) | Outer(_) | Expression(_) | Fetch(_) | Induction | Lane(_) | Offset(_))
        })
    }

    /// The nodes that the roots need, operands first.
    pub fn live(&self, roots: &Roots) -> Vec<Id> {
        let mut needed = vec![false; self.entries.len()];
        roots.stores.iter().chain(&roots.results).for_each(|root| needed[root.index()] = true);
        for id in self.ids().rev() {
            if needed[id.index()] {
                self[id].args.iter().for_each(|arg| needed[arg.index()] = true);
            }
        }
        self.ids().filter(|id| needed[id.index()]).collect()
    }
}
