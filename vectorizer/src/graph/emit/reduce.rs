//! What vector steps keep for each other: accumulators, and the last vector of a recurrence.

use super::{Coverage, Part, Widener, compaction, lanes};
use crate::graph::nodes::{Graph, Id, Lane, Method, Op, Rate};
use crate::graph::patterns::Instruction;
use itertools::Itertools;
use llvm::ir::{Type, Value};

/// More independent accumulators than this hide no more latency.
const MOST_SLOTS: u32 = 4;

/// What is known of a node in the lanes past the trip count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Inactive {
    Zero,
    /// Anything but poison.
    Defined,
    Unknown,
}

fn inactive(graph: &Graph, id: Id, depth: u32) -> Inactive {
    use Lane::*;
    let node = &graph[id];
    if depth == 0 || !node.ty.is_int() {
        return Inactive::Unknown;
    }
    let bounds = || {
        let known = node.args.iter().map(|&arg| inactive(graph, arg, depth - 1));
        known.minmax().into_option().unwrap_or((Inactive::Unknown, Inactive::Unknown))
    };
    match node.op {
        Op::Constant(0) | Op::Load(_) | Op::Gather(_) | Op::Field(_) | Op::Table(_) | Op::Whole => Inactive::Zero,
        Op::Constant(_) => Inactive::Defined,
        Op::Lane(Mul | And) => match bounds() {
            (best, Inactive::Defined) => best,
            (_, worst) => worst,
        },
        Op::Lane(Add | Sub | Or | Xor | SMin | SMax | UMin | UMax | UAbd | SAbd) => bounds().1,
        Op::Lane(ZExt | SExt | Trunc | Abs | Ctpop) => bounds().1,
        Op::Lane(Shl | LShr | AShr)
            if graph.as_integer(node.args[1]).is_some_and(|by| (by as u64) < node.ty.bits().into()) =>
        {
            inactive(graph, node.args[0], depth - 1)
        }
        _ => Inactive::Unknown,
    }
}

impl<'m> Widener<'_, 'm> {
    fn accumulator(&self, instruction: &Instruction, id: Id) -> Type<'m> {
        let [sum, operand] = [id, self.graph[id].args[0]].map(|id| self.ir.ty(self.graph[id].ty));
        self.machine().accumulator(instruction, sum, self.ir.vector(operand, self.width))
    }

    pub(super) fn slot_count(&self, id: Id, parts: u32) -> usize {
        let wanted = match self.graph[id].op {
            Op::Reduce(_, Method::AfterLoop | Method::Shuffles) => parts,
            Op::Machine(instruction) if self.accumulator(instruction, id).is_vector() => {
                parts
                    * self.width.lanes.div_ceil(
                        self.machine().register_lanes(self.graph.bits(self.graph[id].args[0]), self.width.lanes),
                    )
            }
            Op::Compact(_) => return compaction::SLOTS as usize,
            _ => 1,
        };
        wanted.min(MOST_SLOTS) as usize
    }

    pub(super) fn identity(&self, lane: Lane, id: Id) -> Value<'m> {
        let scalar = self.graph[id].ty;
        let (ty, held) = (self.ir.ty(scalar), lane.identity(scalar).expect("a reduction has an identity"));
        if scalar.is_int() { ty.integer(held) } else { ty.real(f64::from_bits(held as u64)) }
    }

    pub(super) fn last_lane(&self) -> Value<'m> {
        self.ir.sub(self.ir.count(self.ir.int(32, 0).ty(), self.width), self.ir.int(32, 1))
    }

    /// The state before any step, given the carried values.
    pub fn open(&self, carried: &[Value<'m>]) -> Vec<Value<'m>> {
        let start = |id: Id| match self.graph[self.graph[id].args[0]].op {
            Op::Start(index) => carried[index],
            _ => self.scalars.get(self.graph[id].args[0]),
        };
        let initial = |id: Id| match self.graph[id].op {
            Op::Previous => self.ir.insert(self.type_of(id).zero(), start(id), self.last_lane()),
            Op::Reduce(lane, Method::InLoop) => self.identity(lane, id),
            Op::Reduce(lane, _) => self.ir.splat(self.identity(lane, id), self.width),
            Op::Machine(instruction) => self.accumulator(instruction, id).zero(),
            Op::Scan(_) if self.graph[id].ty.is_int() => {
                self.ir.splat(self.ir.resize(start(id), self.graph.bits(id), false), self.width)
            }
            Op::Scan(_) => self.ir.splat(start(id), self.width),
            _ => start(id),
        };
        let all = |(id, slots): &(Id, std::ops::Range<usize>)| match self.graph[*id].op {
            Op::Compact(_) => self.open_compaction(*id, carried).into(),
            _ => vec![initial(*id); slots.len()],
        };
        self.slots.iter().flat_map(all).collect()
    }

    /// The carried values after the steps, of which at least one must have run.
    pub fn close(&self, carried: &[Value<'m>], state: &[Value<'m>]) -> Vec<Value<'m>> {
        let totals = self.scalars.clone();
        let slots_of =
            |id: Id| self.slots.iter().find(|(owner, _)| *owner == id).map_or(&[][..], |(_, at)| &state[at.clone()]);
        for &store in self.roots.stores.iter().filter(|&&store| matches!(self.graph[store].op, Op::Compact(_))) {
            self.close_compaction(store, slots_of(store));
        }
        for &id in self.live.iter().filter(|&&id| self.graph.rate(id) == Rate::Total) {
            let total = match self.graph[id].op {
                Op::Start(index) => carried[index],
                Op::Last => self.ir.extract(slots_of(self.graph[id].args[0])[0], self.last_lane()),
                Op::Count => slots_of(self.graph[id].args[0])[0],
                Op::Reduce(lane, method) => self.total(id, lane, method, slots_of(id)),
                Op::Machine(_) | Op::Ordered => self.total(id, Lane::Add, Method::AfterLoop, slots_of(id)),
                _ => totals.get(id),
            };
            totals.set(id, total);
        }
        self.roots.results.iter().map(|&result| totals.get(result)).collect()
    }

    pub(super) fn combine(&self, id: Id, lane: Lane, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        lanes::compute(self.ir, lane, left.ty(), &[left, right], self.graph[id].flags)
    }

    fn total(&self, id: Id, lane: Lane, method: Method, slots: &[Value<'m>]) -> Value<'m> {
        let ir = self.ir;
        if let [_, _, ..] = slots {
            let (left, right) = slots.split_at(slots.len() / 2);
            let sum =
                |half: &[Value<'m>]| half[1..].iter().fold(half[0], |sum, &slot| self.combine(id, lane, sum, slot));
            return self.total(id, lane, method, &[self.combine(id, lane, sum(left), sum(right))]);
        }
        let vector = slots[0];
        if !vector.ty().is_vector() {
            return vector;
        }
        if method == Method::Shuffles {
            return match vector.lanes() {
                1 => ir.extract(vector, ir.int(32, 0)),
                lanes => self.total(id, lane, method, &ir.split(vector, lanes / 2)),
            };
        }
        let name = format!("vector.reduce.{}", lane.reduction().expect("the operation reduces"));
        let start = matches!(lane, Lane::FAdd | Lane::FMul).then(|| self.identity(lane, id));
        let args: Vec<_> = start.into_iter().chain([vector]).collect();
        ir.flagged(self.graph[id].flags, ir.call(&name, vector.ty().element(), &args))
    }
}

impl<'m> Part<'_, 'm> {
    /// What is known of a node in the lanes that must add nothing.
    fn stale(&self, id: Id) -> Inactive {
        let known = inactive(self.of.graph, id, 8);
        let runs_again = matches!(self.coverage, Coverage::Overlap { .. }) && self.of.graph.as_integer(id) != Some(0);
        if runs_again { known.max(Inactive::Defined) } else { known }
    }

    pub(super) fn carry(&mut self, id: Id, slots: &mut [Value<'m>]) {
        let (ir, of, node) = (self.ir, self.of, &self.of.graph[id]);
        let slot = self.number as usize % slots.len();
        let or_identity = |lane, value| ir.select(self.fresh(), value, ir.splat(of.identity(lane, id), of.width));
        match node.op {
            Op::Previous => {
                let current = self.operand(id, 1);
                self.values.insert(id, ir.shift_in(std::mem::replace(&mut slots[0], current), current));
            }
            Op::Scan(lane) => {
                let totals = self.scan(id, lane, or_identity(lane, self.operand(id, 1)), &mut slots[0]);
                self.values.insert(id, totals);
            }
            Op::Ordered => {
                let terms: Vec<_> =
                    (1..node.args.len()).map(|at| or_identity(Lane::FAdd, self.operand(id, at))).collect();
                slots[0] = ir.call("vector.reduce.fadd", slots[0].ty(), &[slots[0], ir.interleave(&terms)]);
            }
            Op::Reduce(lane, method) => {
                let (sum, value) = (slots[slot], self.operand(id, 0));
                let is_harmless = lane.identity(node.ty) == Some(0) && self.stale(node.args[0]) == Inactive::Zero;
                let masked = || if is_harmless { value } else { or_identity(lane, value) };
                slots[slot] = match method {
                    Method::InLoop => of.combine(id, lane, sum, of.total(id, lane, method, &[masked()])),
                    _ if node.ty.is_int() => of.combine(id, lane, sum, masked()),
                    // In this order, a product and its sum can fuse.
                    _ => ir.select(self.fresh(), of.combine(id, lane, sum, value), sum),
                };
            }
            Op::Machine(instruction) => {
                let mut operands = self.operands(id);
                let mut known: Vec<_> = node.args.iter().map(|&arg| self.stale(arg)).collect();
                // One zero is enough for a product, but there must be one.
                let harmless = if instruction.multiplies() { Inactive::Defined } else { Inactive::Zero };
                if known.iter().all(|&each| each == Inactive::Defined) {
                    known[node.args.iter().rposition(|&arg| !of.graph.is_uniform(arg)).unwrap_or(0)] =
                        Inactive::Unknown;
                }
                for (operand, _) in operands.iter_mut().zip(known).filter(|&(_, known)| known > harmless) {
                    *operand = ir.select(self.fresh(), *operand, operand.ty().zero());
                }
                of.machine().accumulate(instruction, &operands, self.number as usize, slots);
            }
            op => unreachable!("{} keeps nothing", op.name()),
        }
    }
}
