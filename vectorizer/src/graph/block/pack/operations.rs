//! Packs an operation other than a sum in each lane, in the narrowest lanes that will do.

use super::{POINTER, Packer};
use crate::graph::block::terms::{Kind, Term, lane_for};
use crate::graph::isa::Fault;
use crate::graph::nodes::{BOOL, Id, Lane, Op, Range, Scalar};
use itertools::Itertools;

impl Packer<'_, '_> {
    fn columns(&self, lanes: &[Term]) -> Vec<Vec<Term>> {
        let column = |position: usize| lanes.iter().map(|&term| self.terms[term].args[position]).collect();
        let own = || (0..self.terms[lanes[0]].args.len()).map(column).collect();
        self.network.bundle(lanes).map_or_else(own, |bundle| bundle.columns.clone())
    }

    /// Does an operation that looks at whole numbers, in lanes that hold `range`. `choices` are for unsigned and signed.
    fn exactly(&mut self, choices: [Lane; 2], columns: &[Vec<Term>], range: Range, least: u32) -> Id {
        let (bits, _) = lane_for(range, if columns[0].len() == 1 { 32 } else { least });
        let args = columns.iter().map(|column| self.value(column, bits)).collect_vec();
        self.graph().apply(choices[usize::from(Range::of(bits, true).contains(range))], &args)
    }

    /// What a clamp and a shift before it span, so that all of their steps have one size of lane, as patterns expect.
    fn clamped_range(&self, columns: &[Vec<Term>]) -> Range {
        let mut all = columns.concat();
        let own = self.terms.hull(&all);
        for kinds in [&[Kind::Min, Kind::Max][..], &[Kind::ShiftRight]] {
            let inner =
                all.iter().filter(|&&term| kinds.contains(&self.terms[term].kind) && !self.network.holds(&[term]));
            all.extend(inner.flat_map(|&term| self.terms[term].args.clone()).collect_vec());
        }
        Some(self.terms.hull(&all)).filter(|&range| lane_for(range, 8).0 <= 32).unwrap_or(own)
    }

    pub(super) fn operation(&mut self, kind: &Kind, lanes: &[Term], bits: u32) -> Id {
        let columns = self.columns(lanes);
        let operands = |packer: &Self| packer.terms.hull(&columns.concat());
        let needs_one_lane = matches!(
            kind,
            Kind::Min | Kind::Max | Kind::Abs | Kind::Quotient | Kind::ShiftRight | Kind::Less | Kind::Equal
        );
        if needs_one_lane && lanes.len() > 1 && lane_for(operands(self), 8).0 > 64 {
            return self.by_shape(lanes, bits);
        }
        let widens = *kind == Kind::Product && self.grammar.accumulates_products() && lanes.len() > 1;
        let half =
            Some(bits / 2).filter(|&half| widens && half == 8 && Range::of(half, false).contains(operands(self)));
        if widens
            && bits == 32
            && let Some(product) = self.weighted_byte(&columns)
        {
            return product;
        }
        let mut on_low_bits = |lane| {
            let mut args = columns.iter().map(|column| self.extended(column, half.unwrap_or(bits), bits)).collect_vec();
            // With weights second, an instruction that pairs two products takes both weights in one operand.
            args.sort_by_key(|&arg| self.vectors.graph.is_uniform(arg));
            self.graph().apply(lane, &args)
        };
        let value = match *kind {
            Kind::Input(number) => self.input(number, self.terms.range(lanes[0])),
            Kind::Shared => self.value(&columns[0], bits),
            Kind::Product => on_low_bits(Lane::Mul),
            Kind::And => on_low_bits(Lane::And),
            Kind::Or => on_low_bits(Lane::Or),
            Kind::Xor => on_low_bits(Lane::Xor),
            Kind::Wrap { bits: kept, .. } if kept >= bits => self.value(&columns[0], bits),
            Kind::Wrap { bits: kept, signed } => return self.wrapped(&columns[0], kept, signed, bits),
            Kind::ShiftRight => return self.shift_right(&columns[0], &columns[1], bits),
            Kind::Power => {
                let wide = lane_for(self.terms.hull(lanes), 32).0;
                let args = [self.graph().number(Scalar::Int(wide), 1), self.value(&columns[0], wide)];
                self.graph().apply(Lane::Shl, &args)
            }
            Kind::Quotient => {
                let quotient = self.exactly([Lane::UDiv, Lane::SDiv], &columns, operands(self), 16);
                let hides = (2..16).contains(&lanes.len()) && self.grammar.avoids(Fault::ShortQuotients);
                if hides { self.graph().apply(Lane::Hide, &[quotient]) } else { quotient }
            }
            Kind::Min => self.exactly([Lane::UMin, Lane::SMin], &columns, self.clamped_range(&columns), 8),
            Kind::Max => self.exactly([Lane::UMax, Lane::SMax], &columns, self.clamped_range(&columns), 8),
            Kind::Abs => self.exactly([Lane::Abs; 2], &columns, operands(self).hull(Range::new(-1, 0)), 8),
            Kind::Less | Kind::Equal => self.condition(lanes),
            Kind::Select => {
                let args = [self.condition(&columns[0]), self.value(&columns[1], bits), self.value(&columns[2], bits)];
                self.graph().apply(Lane::Select, &args)
            }
            Kind::Sum { .. } | Kind::Load(_) => unreachable!("{kind:?} is packed by itself"),
        };
        let signed = self.terms.hull(lanes).low < 0;
        self.graph().resize(value, bits, signed)
    }

    /// Bytes times a signed halfword, or times invariant ones. LLVM would extend the bytes to 32 bits by lookups, and
    /// miss the widening multiply.
    fn weighted_byte(&mut self, columns: &[Vec<Term>]) -> Option<Id> {
        let [bytes, weight] =
            [[0, 1], [1, 0]].map(|it| it.map(|at| &columns[at])).into_iter().find(|[bytes, weight]| {
                let is_signed = lane_for(self.terms.hull(weight), 16) == (16, true);
                let is_kept = self.terms.varies(bytes[0]) && !weight.iter().any(|&term| self.terms.varies(term));
                is_signed
                    && (weight.iter().all_equal() || is_kept)
                    && Range::of(8, false).contains(self.terms.hull(bytes))
            })?;
        let [bytes, weight] = [bytes, weight].map(|terms| self.value(terms, 16));
        let graph = self.graph();
        let args = [graph.apply(Lane::Hide, &[bytes]), weight].map(|factor| graph.resize(factor, 32, true));
        Some(graph.apply(Lane::Mul, &args))
    }

    /// An unsigned factor that is computed in `narrow` bits, so that the back end finds a widening multiply.
    fn extended(&mut self, terms: &[Term], narrow: u32, bits: u32) -> Id {
        let (value, graph) = (self.value(terms, narrow), self.graph());
        let hides = narrow < bits && graph.is_uniform(value) && matches!(graph[value].op, Op::Lane(_));
        let value = if hides { graph.apply(Lane::Hide, &[value]) } else { value };
        graph.resize(value, bits, false)
    }

    /// An integer comes with its sign extended to the size of a lane, and a condition as 0 or 1.
    fn input(&mut self, number: usize, range: Range) -> Id {
        let Some(bits) = self.inputs[number].bits() else {
            let pointer = self.graph().add(Op::Outer(number), POINTER, &[]);
            return self.graph().add(Op::Lane(Lane::PtrToInt), Scalar::Int(64), &[pointer]);
        };
        self.graph().leaf(Op::Outer(number), Scalar::Int(bits.next_power_of_two().max(8)), range)
    }

    fn wrapped(&mut self, operands: &[Term], kept: u32, signed: bool, bits: u32) -> Id {
        let lane = kept.next_power_of_two().max(8);
        let (mut value, spare) = (self.value(operands, lane), i64::from(lane - kept));
        if spare > 0 && signed {
            value = self.apply_number(Lane::Shl, value, spare);
            value = self.apply_number(Lane::AShr, value, spare);
        } else if spare > 0 {
            value = self.apply_number(Lane::And, value, ((1_u64 << kept) - 1) as i64);
        } else if signed && lane == 16 && self.graph().is_uniform(value) && !self.terms.reads_memory(operands[0]) {
            // LLVM would fold the truncation into shifts, in which the back end finds no widening multiply.
            value = self.graph().apply(Lane::Hide, &[value]);
        }
        self.graph().resize(value, bits, signed)
    }

    fn shift_right(&mut self, values: &[Term], distances: &[Term], bits: u32) -> Id {
        let (range, furthest) = (self.terms.hull(values), self.terms.hull(distances).high as u32);
        let (mut wide, mut signed) = lane_for(range, if values.len() == 1 { 32 } else { 8 });
        let (needed, mut distances) = ((bits + furthest).next_power_of_two(), distances.to_vec());
        if needed < wide {
            (wide, signed) = (needed, false);
        } else if furthest >= wide {
            // Past its top bit, a signed number stays the same however far it is shifted.
            (wide, signed) = lane_for(range.hull(Range::new(-1, 0)), wide);
            let limit = self.terms.constant((wide - 1).into());
            distances.iter_mut().for_each(|by| *by = self.terms.make(Kind::Min, &[*by, limit]));
        }
        let args = [self.value(values, wide), self.value(&distances, wide)];
        let shifted = self.graph().apply(if signed { Lane::AShr } else { Lane::LShr }, &args);
        self.graph().resize(shifted, bits, signed)
    }

    /// Whether each of some terms that are 0 or 1 is 1.
    pub fn condition(&mut self, lanes: &[Term]) -> Id {
        let kind = self.terms[lanes[0]].kind.clone();
        let is_plain = lanes.iter().all_unique() && lanes.iter().all(|&term| self.terms[term].kind == kind);
        let columns = if is_plain { self.columns(lanes) } else { Vec::new() };
        let range = columns.first().map(|_| self.terms.hull(&columns.concat())).filter(|&it| lane_for(it, 8).0 <= 64);
        let mut logic = |lane| {
            let args = columns.iter().map(|column| self.condition(column)).collect_vec();
            self.graph().add(Op::Lane(lane), BOOL, &args)
        };
        match (kind, range, range.is_some_and(|range| Range::new(0, 1).contains(range))) {
            (Kind::Less, Some(range), _) => self.exactly([Lane::Ult, Lane::Slt], &columns, range, 8),
            (Kind::Equal, Some(range), _) => self.exactly([Lane::Eq; 2], &columns, range, 8),
            (Kind::And, _, true) => logic(Lane::And),
            (Kind::Or, _, true) => logic(Lane::Or),
            (Kind::Xor, _, true) => logic(Lane::Xor),
            (Kind::Select, _, true) => logic(Lane::Select),
            _ => match lanes.iter().all_equal_value().ok().and_then(|&term| self.terms.as_constant(term)) {
                Some(known) => self.graph().truth(known != 0),
                None => {
                    let value = self.value(lanes, 8);
                    self.apply_number(Lane::Ne, value, 0)
                }
            },
        }
    }
}
