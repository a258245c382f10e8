//! Packs a list of terms, by the kind of term that it holds.

use super::grouped;
use super::network::Network;
use crate::graph::block::terms::{Cell, Kind, Term, Terms, lane_for};
use crate::graph::nodes::{Graph, Id, Lane, Method, Op, Range, Rate, Scalar};
use crate::graph::patterns::Grammar;
use itertools::Itertools;
use llvm::ir::Value;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const POINTER: Scalar = Scalar::Pointer(64);

/// What `Op::Pick` does: its operands have so many lanes, which are numbered through.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Pick {
    pub sizes: Vec<usize>,
    pub lanes: Vec<usize>,
}

/// A graph in which a node is a vector if it varies, and has as many lanes as its operands or its table say.
#[derive(Default)]
pub struct Vectors {
    pub graph: Graph,
    pub picks: Vec<Pick>,
    pub constants: Vec<Vec<i64>>,
}

pub struct Packer<'a, 'm> {
    pub(super) terms: &'a mut Terms,
    pub(super) inputs: &'a [Value<'m>],
    pub(super) loaded: &'a FxHashSet<Cell>,
    pub(super) vectors: &'a mut Vectors,
    /// The most lanes in a vector.
    pub(super) lanes: usize,
    pub(super) grammar: &'a Grammar<'a>,
    pub(super) network: Network,
    pub(super) known: FxHashMap<(Vec<Term>, u32), Id>,
}

/// The number of an entry, which is added if it is new.
fn number_in<T: PartialEq>(table: &mut Vec<T>, entry: T) -> usize {
    table.iter().position(|known| *known == entry).unwrap_or_else(|| {
        table.push(entry);
        table.len() - 1
    })
}

impl<'a, 'm> Packer<'a, 'm> {
    pub fn new(
        terms: &'a mut Terms,
        inputs: &'a [Value<'m>],
        loaded: &'a FxHashSet<Cell>,
        vectors: &'a mut Vectors,
        lanes: u32,
        grammar: &'a Grammar<'a>,
    ) -> Self {
        let (network, known) = Default::default();
        Self { terms, inputs, loaded, vectors, lanes: lanes as usize, grammar, network, known }
    }

    pub(super) fn graph(&mut self) -> &mut Graph {
        &mut self.vectors.graph
    }

    pub(super) fn apply_number(&mut self, lane: Lane, value: Id, number: i64) -> Id {
        let graph = self.graph();
        let number = graph.number(graph[value].ty, number);
        graph.apply(lane, &[value, number])
    }

    /// The low bits of some terms. If they are all the same, the node may be a scalar.
    pub fn value(&mut self, lanes: &[Term], bits: u32) -> Id {
        if lanes.len() > 1 && lanes.iter().all_equal() {
            let scalar = self.value(&lanes[..1], bits);
            return self.pick(&[(scalar, 1)], vec![0; lanes.len()]);
        }
        if let Some(&known) = self.known.get(&(lanes.to_vec(), bits)) {
            return known;
        }
        let id = self.pack(lanes, bits);
        self.known.insert((lanes.to_vec(), bits), id);
        id
    }

    fn pack(&mut self, lanes: &[Term], bits: u32) -> Id {
        if let Some(numbers) = lanes.iter().map(|&term| self.terms.as_constant(term)).collect::<Option<Vec<_>>>() {
            return self.numbers(&numbers, bits);
        }
        let kind = self.terms[lanes[0]].kind.clone();
        if let Some(value) = self.by_registers(lanes, bits) {
            return value;
        }
        let is_gathered = self.network.holds(lanes) && self.network.bundle(lanes).is_none();
        let is_linear =
            matches!(kind, Kind::Sum { .. } | Kind::Shared | Kind::Select | Kind::And | Kind::Or | Kind::Xor);
        let (narrow, signed) = lane_for(self.terms.hull(lanes), if lanes.len() == 1 { 32 } else { 16 });
        if narrow < bits && (is_linear || is_gathered) {
            let value = self.value(lanes, narrow);
            self.note_range(value, lanes, narrow);
            return self.graph().resize(value, bits, signed);
        }
        if is_gathered {
            return self.gather(lanes, bits);
        }
        let cells =
            lanes.iter().map(|&term| if let Kind::Load(cell) = self.terms[term].kind { Some(cell) } else { None });
        if let Some(cells) = cells.collect::<Option<Vec<_>>>().filter(|it| it.iter().map(|cell| cell.bits).all_equal())
        {
            let loaded = self.load(&cells);
            return self.graph().resize(loaded, bits, false);
        }
        if !lanes.iter().all_unique() {
            return self.in_groups(lanes, bits, vec![lanes.iter().copied().unique().collect()]);
        }
        if lanes.iter().any(|&term| matches!(self.terms[term].kind, Kind::Sum { .. })) {
            return self.sum(lanes, bits);
        }
        if lanes.iter().any(|&term| self.terms[term].kind != kind) {
            return self.by_shape(lanes, bits);
        }
        if let [term] = *lanes
            && let Some(total) = self.reduction(term, bits)
        {
            return total;
        }
        self.operation(&kind, lanes, bits)
    }

    /// Gives a node the range of its terms, if its lanes hold that as signed numbers.
    pub(super) fn note_range(&mut self, value: Id, lanes: &[Term], bits: u32) {
        let range = self.terms.hull(lanes);
        if Range::of(bits, true).contains(range) {
            self.graph().restrict(value, range);
        }
    }

    /// If each register has one term in all of its lanes, as with a value for each row, it is filled from a scalar.
    fn by_registers(&mut self, lanes: &[Term], bits: u32) -> Option<Id> {
        let runs = lanes.iter().copied().dedup_with_count().collect_vec();
        let size = runs.iter().map(|&(size, _)| size).all_equal_value().ok()?;
        let are_whole = runs.len() > 1 && size as u32 * bits >= self.grammar.register_bits();
        (are_whole && !self.network.holds(lanes)).then_some(())?;
        let sources = runs.into_iter().map(|(_, term)| (self.value(&[term], bits), size)).collect_vec();
        Some(self.pick(&sources, (0..lanes.len()).collect()))
    }

    /// Packs the terms of each shape together, or if they have one shape, each term alone.
    pub(super) fn by_shape(&mut self, lanes: &[Term], bits: u32) -> Id {
        let groups = grouped(lanes.iter().copied(), |&term| self.terms.shape(term));
        self.in_groups(
            lanes,
            bits,
            if groups.len() > 1 { groups } else { lanes.iter().map(|&term| vec![term]).collect() },
        )
    }

    pub(super) fn in_groups(&mut self, lanes: &[Term], bits: u32, groups: Vec<Vec<Term>>) -> Id {
        let (narrow, signed) = lane_for(self.terms.hull(lanes), 8);
        let sources = groups.iter().map(|group| (self.value(group, narrow.min(bits)), group.len())).collect_vec();
        let all = groups.concat();
        let places = lanes.iter().map(|term| all.iter().position(|each| each == term).expect("a group has it"));
        let picked = self.pick(&sources, places.collect());
        self.graph().resize(picked, bits, signed)
    }

    /// Each source comes with its number of lanes.
    pub(super) fn pick(&mut self, sources: &[(Id, usize)], lanes: Vec<usize>) -> Id {
        let (args, sizes): (Vec<_>, Vec<_>) = sources.iter().copied().unzip();
        let Vectors { graph, picks, .. } = self.vectors;
        if args.iter().all_equal() && graph.is_uniform(args[0]) {
            return args[0];
        }
        let picked = match args[..] {
            [only] if graph.rate(only) == Rate::Varying && lanes.iter().copied().eq(0..sizes[0]) => only,
            _ => graph.add(Op::Pick(number_in(picks, Pick { sizes, lanes: lanes.clone() })), graph[args[0]].ty, &args),
        };
        // One lane is a scalar, which is its own sum.
        if lanes.len() == 1 {
            graph.add(Op::Reduce(Lane::Add, Method::AfterLoop), graph[picked].ty, &[picked])
        } else {
            picked
        }
    }

    pub(super) fn numbers(&mut self, numbers: &[i64], bits: u32) -> Id {
        let (ty, Vectors { graph, constants, .. }) = (Scalar::Int(bits), &mut *self.vectors);
        let numbers = numbers.iter().map(|&number| ty.wrap(number)).collect_vec();
        let (low, high) = numbers.iter().copied().minmax().into_option().expect("there is a lane");
        graph.leaf(Op::Constants(number_in(constants, numbers)), ty, Range::new(low, high))
    }
}
