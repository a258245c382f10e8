//! Stores the chosen lanes of each vector side by side, and writes nothing past the last of them.

use super::{Part, Widener};
use crate::graph::code::Progress;
use crate::graph::nodes::{Id, Op, Scalar};
use llvm::ir::Opcode::{LLVMBitCast, LLVMLShr};
use llvm::ir::{self, Value};

/// The bytes of the window.
const WINDOW: u32 = 16;
/// With more, the table of shuffles would not stay in the cache.
const MOST_WINDOW_LANES: u32 = 8;

/// What a compaction keeps from one step to the next.
pub const SLOTS: u32 = 4;

#[derive(Clone, Copy)]
struct State<'m> {
    /// How many values have been chosen.
    count: Value<'m>,
    /// Where the first goes.
    first: Value<'m>,
    /// A place on the stack.
    spare: Value<'m>,
    /// The bytes of the latest values, with the very latest last.
    window: Value<'m>,
}

impl<'m> State<'m> {
    fn of(slots: &[Value<'m>]) -> Self {
        Self { count: slots[0], first: slots[1], spare: slots[2], window: slots[3] }
    }

    fn slots(self) -> [Value<'m>; SLOTS as usize] {
        [self.count, self.first, self.spare, self.window]
    }
}

enum Method {
    /// One instruction packs the lanes, and a masked store writes them.
    Instruction,
    /// This byte shuffle moves them into the window, which is stored so that it ends with the latest value. The earlier
    /// values in it are written again. Until there are enough to fill it, they wait there.
    Window(&'static str),
    /// Each lane is stored either to its place or to the spare one.
    ByLane,
}

impl<'m> Widener<'_, 'm> {
    fn method(&self, id: Id) -> Method {
        let (isa, ty) = (self.target.isa, self.graph[id].ty);
        if (isa.compresses)(ty.bits()).is_some_and(|features| self.target.has(features)) {
            return Method::Instruction;
        }
        let suits = |&(_, features): &(_, &str)| {
            self.target.has(features) && ty.bits() < 64 && !matches!(ty, Scalar::Pointer(_))
        };
        isa.byte_shuffle.filter(suits).map_or(Method::ByLane, |(shuffle, _)| Method::Window(shuffle))
    }

    /// A compaction's state before any step.
    pub(super) fn open_compaction(&self, id: Id, carried: &[Value<'m>]) -> [Value<'m>; SLOTS as usize] {
        let (ir, scalars) = (self.ir, self.scalars.clone());
        for &node in &self.live {
            if let Op::Start(index) = self.graph[node].op {
                scalars.set(node, carried[index]);
            }
        }
        let (function, window) = (ir.block().function(), ir.context().int(8).vector_of(WINDOW, false).zero());
        let entry = function.instructions().next().expect("a function has an instruction");
        let (count, spare) =
            (ir.int(function.data_layout().pointer_bits(), 0), ir::Builder::before(entry).alloca(window.ty()));
        State { count, first: scalars.get(self.graph[id].args[0]), spare, window }.slots()
    }

    /// Stores any values that still wait in the window.
    pub(super) fn close_compaction(&self, id: Id, slots: &[Value<'m>]) {
        if let Method::Window(_) = self.method(id) {
            let (ir, state) = (self.ir, State::of(slots));
            let waits = ir.below(state.count, ir.like(state.count, self.window_lanes(id)));
            self.store_waiting(id, State { count: ir.select(waits, state.count, state.count.ty().zero()), ..state });
        }
    }

    fn window_lanes(&self, id: Id) -> u32 {
        WINDOW * 8 / self.graph.bits(id)
    }

    /// Stores the first values one by one, all of which are still in the window.
    fn store_waiting(&self, id: Id, State { count, first, spare, window }: State<'m>) {
        let (ir, ty, zero) = (self.ir, self.graph[id].ty, count.ty().zero());
        let (element, size) = (ir.context().int(ty.bits()), ty.bytes() as u64);
        ir.store(window, spare);
        let oldest = ir.offset(spare, ir.sub(ir.like(count, self.window_lanes(id)), count), size);
        ir.repeat_if(ir.below(zero, count), Progress::at(zero), |Progress { index, .. }| {
            // Volatile, or LLVM would call `memcpy`, around which the main loop's registers would have to be saved.
            let value = ir.load(element, ir.offset(oldest, index, size)).volatile();
            ir.store(value, ir.offset(first, index, size)).with_alignment(1);
            let next = ir.add(index, ir.like(index, 1));
            (Progress::at(next), ir.below(next, count))
        });
    }

    /// For each mask of `lanes` lanes of `size` bytes: the bytes that the new window takes from the old one, and those
    /// that it takes from the values. After these rows come the numbers of lanes that each mask has on.
    fn shuffles(&self, lanes: u32, size: u32) -> Value<'m> {
        let row = |mask: u32| {
            let chosen = (0..lanes * size).filter(move |byte| mask >> (byte / size) & 1 == 1);
            let moved = mask.count_ones() * size;
            let none = |count| std::iter::repeat_n(128, count as usize);
            (moved..WINDOW).chain(none(moved)).chain(none(WINDOW - moved)).chain(chosen)
        };
        let bytes = || self.ir.constants(8, (0..1 << lanes).flat_map(row).chain((0..1 << lanes).map(u32::count_ones)));
        self.ir.block().function().private_constant(&format!("lanecost.compaction.{lanes}x{size}"), bytes).as_value()
    }
}

impl<'m> Part<'_, 'm> {
    pub(super) fn compact(&self, id: Id, slots: &mut [Value<'m>]) {
        let (ir, of, mut state) = (self.ir, self.of, State::of(slots));
        let (values, chosen) = (self.operand(id, 1), ir.freeze(ir.both(self.active(), self.operand(id, 2))));
        let method = of.method(id);
        let lanes = values.lanes().min(match method {
            Method::Instruction => of.target.register_bits / of.graph.bits(id),
            Method::Window(_) => of.window_lanes(id).min(MOST_WINDOW_LANES),
            Method::ByLane => values.lanes(),
        });
        let masks = match method {
            Method::Window(_) => self.rows_of(chosen, lanes, state.count.ty().bits()),
            _ => ir.split(chosen, lanes),
        };
        for (values, chosen) in ir.split(values, lanes).into_iter().zip(masks) {
            state = match method {
                Method::Instruction => self.pack(id, values, chosen, state),
                Method::Window(shuffle) => self.slide(id, shuffle, values, chosen, state),
                Method::ByLane => self.store_lanes(id, values, chosen, state),
            };
        }
        slots.copy_from_slice(&state.slots());
    }

    /// The size of an element and its alignment.
    fn element(&self, id: Id) -> (u64, u32) {
        let node = &self.of.graph[id];
        let Op::Compact(alignment) = node.op else { unreachable!("it is a compaction") };
        (node.ty.bytes() as u64, alignment.min(node.ty.bytes() as u32))
    }

    /// A fixed mask as the low bits of an integer.
    fn bits_of(&self, mask: Value<'m>, bits: u32) -> Value<'m> {
        self.ir.resize(self.ir.cast(LLVMBitCast, mask, self.ir.context().int(mask.lanes())), bits, false)
    }

    /// Each `lanes` lanes of a mask as the number of a row of shuffles. One move out of a vector serves several rows.
    fn rows_of(&self, mask: Value<'m>, lanes: u32, bits: u32) -> Vec<Value<'m>> {
        let ir = self.ir;
        let rows = |piece: Value<'m>| {
            let word = ir.opaque(self.bits_of(piece, bits));
            let row =
                move |first| ir.and(ir.binary(LLVMLShr, word, ir.like(word, first)), ir.like(word, (1 << lanes) - 1));
            (0..piece.lanes()).step_by(lanes as usize).map(row)
        };
        ir.split(mask, mask.lanes().min(bits)).into_iter().flat_map(rows).collect()
    }

    fn pack(&self, id: Id, values: Value<'m>, chosen: Value<'m>, state: State<'m>) -> State<'m> {
        let (ir, counter, (size, alignment)) = (self.ir, state.count.ty(), self.element(id));
        let packed = ir.call("experimental.vector.compress", values.ty(), &[values, chosen, values.ty().poison()]);
        let more = match values.ty().is_scalable() {
            true => ir.call("vector.reduce.add", counter, &[ir.resize(chosen, counter.bits(), false)]),
            false => ir.call("ctpop", counter, &[self.bits_of(chosen, counter.bits())]),
        };
        let arguments =
            [packed, ir.offset(state.first, state.count, size), self.prefix(more, 0, values.lanes(), values.lanes())];
        ir.aligned(ir.call("masked.store", ir.context().void(), &arguments), 1, alignment);
        State { count: ir.add(state.count, more), ..state }
    }

    fn slide(&self, id: Id, shuffle: &str, values: Value<'m>, mask: Value<'m>, before: State<'m>) -> State<'m> {
        let (ir, bytes, (size, alignment)) = (self.ir, before.window.ty(), self.element(id));
        let table = self.of.shuffles(values.lanes(), size as u32);
        let row = ir.offset(table, mask, (2 * WINDOW).into());
        let pick = |source, offset: u32| {
            ir.call(shuffle, bytes, &[source, ir.load(bytes, ir.offset(row, ir.like(mask, offset), 1))])
        };
        // A lane that is not chosen may be poison.
        let new = ir.slice(ir.reinterpret(ir.freeze(values), 8), 0, WINDOW);
        let window = ir.or(pick(before.window, 0), pick(new, WINDOW));
        let counts = ir.offset(table, ir.like(mask, (2 * WINDOW) << values.lanes()), 1);
        let more = ir.resize(ir.load(bytes.element(), ir.offset(counts, mask, 1)), mask.ty().bits(), false);
        let (count, room) = (ir.add(before.count, more), ir.like(mask, self.of.window_lanes(id)));

        let [filling, filled, full, next] = ["filling", "filled", "full", "slid"].map(|name| ir.new_block(name));
        ir.favor_first(ir.branch(ir.at_most(room, before.count), full, filling));
        ir.move_to(filling);
        ir.branch(ir.below(count, room), next, filled);
        ir.move_to(filled);
        self.of.store_waiting(id, before);
        ir.jump(full);
        ir.move_to(full);
        ir.store(window, ir.offset(before.first, ir.sub(count, room), size)).with_alignment(alignment);
        ir.jump(next);
        ir.move_to(next);
        State { count, window, ..before }
    }

    /// With no branch, since the data would decide it.
    fn store_lanes(&self, id: Id, values: Value<'m>, chosen: Value<'m>, mut state: State<'m>) -> State<'m> {
        let (ir, (size, alignment)) = (self.ir, self.element(id));
        for lane in (0..values.lanes()).map(|lane| ir.int(32, lane)) {
            let is_chosen = ir.extract(chosen, lane);
            let address = ir.select_without_branch(is_chosen, ir.offset(state.first, state.count, size), state.spare);
            ir.store(ir.extract(values, lane), address).with_alignment(alignment);
            state.count = ir.add(state.count, ir.resize(is_chosen, state.count.ty().bits(), false));
        }
        state
    }
}
