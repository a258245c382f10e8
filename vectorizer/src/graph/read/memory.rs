//! Turns accesses into nodes: contiguous, in groups, or lane by lane.

use super::Reader;
use super::access::Access;
use crate::Refusal;
use crate::analysis::WalkOffset;
use crate::graph::nodes::{BOOL, Id, Lane, Layout, Op, Scalar};
use itertools::Itertools;
use llvm::ir::Value;
use std::cmp::Reverse;

/// Accesses that one wide access can make.
pub struct Group<'m> {
    first: WalkOffset,
    layout: Layout,
    /// For each element of an iteration, its access.
    pub members: Vec<Option<Access<'m>>>,
}

impl<'m> Reader<'_, 'm> {
    /// The group of an access among those of its kind, unless it has to go lane by lane.
    pub(super) fn group(&self, access: &Access<'m>) -> Option<Group<'m>> {
        let (place, step, size) = (access.place?, self.step(access)?, access.ty.bytes());
        let factor = if step == -size { 1 } else { step / size };
        if step % size != 0 || !self.target.groups(factor) {
            return None;
        }
        if factor == 1 {
            let layout = Layout { factor: 1, span: 1, reversed: step < 0, alignment: access.alignment };
            return Some(Group { first: place, layout, members: vec![Some(*access)] });
        }
        let offset_of = |other: &Access<'m>| {
            let at = other.place.filter(|at| at.walk == place.walk && (at.offset - place.offset) % size == 0)?;
            let joins = other.ty == access.ty && other.stores() == access.stores() && (other.always || other.stores());
            joins.then_some(at.offset)
        };
        offset_of(access)?;
        let offsets = self.accesses.iter().filter_map(offset_of).filter(|&offset| offset <= place.offset).sorted();
        let first = offsets.reduce(|first, next| if next < first + step { first } else { next })?;
        let member = |index| self.accesses.iter().find(|other| offset_of(other) == Some(first + index * size)).copied();
        let members: Vec<_> = (0..factor).map(member).collect();
        let span = members.iter().rposition(Option::is_some)? as u32 + 1;
        let alignment = members.iter().flatten().map(|member| member.alignment).min()?;
        let layout = Layout { factor: factor as u32, span, reversed: false, alignment };
        Some(Group { first: WalkOffset { offset: first, ..place }, layout, members })
    }

    pub(super) fn runs(&mut self, access: &Access<'m>) -> Result<Id, Refusal> {
        self.condition(access.instruction.block().expect("an access is an instruction"))
    }

    /// Each iteration's address.
    fn addresses(&mut self, access: &Access<'m>) -> Result<Id, Refusal> {
        let Some(place) = access.place else { return self.value(access.pointer()) };
        let args = [self.first_address(place), self.walks[place.walk].step];
        Ok(self.graph.add(Op::Induction, Scalar::Pointer(self.pointer_bits), &args))
    }

    pub(super) fn load(&mut self, instruction: Value<'m>) -> Result<Id, Refusal> {
        let position = self.accesses.iter().position(|access| access.instruction == instruction);
        let position = position.expect("every load has been found");
        let access = self.accesses[position];
        let condition = if access.always { self.graph.truth(true) } else { self.runs(&access)? };
        let loaded = match (self.group(&access), access.place) {
            (Some(Group { first, layout, .. }), Some(place)) => {
                let address = self.first_address(first);
                let group = self.graph.add(Op::Load(layout), access.ty, &[address, condition]);
                let index = ((place.offset - first.offset) / access.ty.bytes()) as u32;
                if layout.factor == 1 { group } else { self.graph.add(Op::Field(index), access.ty, &[group]) }
            }
            (_, Some(place)) if access.always && self.step(&access) == Some(0) => {
                let address = self.first_address(place);
                self.graph.add(Op::Fetch(access.alignment), access.ty, &[address])
            }
            (_, Some(_)) => {
                let args = [self.addresses(&access)?, condition];
                self.graph.add(Op::Gather(access.alignment), access.ty, &args)
            }
            (_, None) => self.indexed_load(&access, condition)?,
        };
        // The graph's loads come before its stores, so what this iteration has stored here is handed over.
        Ok(self.stored(&access, position, Some(loaded))?.0.unwrap_or(loaded))
    }

    /// What the first `count` accesses leave at the place of `access`, and whether any of them stores there.
    fn stored(
        &mut self,
        access: &Access<'m>,
        count: usize,
        mut value: Option<Id>,
    ) -> Result<(Option<Id>, Id), Refusal> {
        let mut any = self.graph.truth(false);
        for index in 0..count {
            let store = self.accesses[index];
            if store.stores() && (store.coincides(access) || store.instruction == access.instruction) {
                let (runs, new) = (self.runs(&store)?, self.value(store.instruction.operand(0))?);
                value = Some(value.map_or(new, |old| self.graph.apply(Lane::Select, &[runs, new, old])));
                any = self.graph.apply(Lane::Or, &[any, runs]);
            }
        }
        Ok((value, any))
    }

    /// What an iteration leaves at the place of a store, and whether it stores there.
    fn outcome(&mut self, store: &Access<'m>) -> Result<[Id; 2], Refusal> {
        let (value, condition) = self.stored(store, self.accesses.len(), None)?;
        Ok([value.expect("a store stores at its own place"), condition])
    }

    pub(super) fn stores(&mut self) -> Result<Vec<Id>, Refusal> {
        let stores = self.accesses.iter().filter(|access| access.stores()).copied();
        let stores = stores.sorted_by_key(|store| Reverse(self.lead(store).unwrap_or(0))).collect_vec();
        let nodes = stores.iter().map(|store| self.store(store)).collect::<Result<Vec<_>, _>>()?;
        Ok(nodes.into_iter().unique().collect())
    }

    fn store(&mut self, store: &Access<'m>) -> Result<Id, Refusal> {
        if let Some(tally) = self.tallying_store(store)? {
            return Ok(tally);
        }
        let has_gaps = |group: &Group<'m>| group.members.iter().any(Option::is_none);
        let masks = self.target.masks(store.ty) && !self.decisions.by_lane;
        let Some(group) = self.group(store).filter(|group| !has_gaps(group) || masks) else {
            let ([value, condition], addresses) = (self.outcome(store)?, self.addresses(store)?);
            let compact = self.compacting_store(store, value, condition);
            return Ok(compact.unwrap_or_else(|| {
                self.graph.add(Op::Scatter(store.alignment), store.ty, &[addresses, value, condition])
            }));
        };
        let (mut values, mut conditions) = (Vec::new(), Vec::new());
        for member in &group.members {
            let [value, condition] = self.outcome(member.as_ref().or(group.members[0].as_ref()).unwrap_or(store))?;
            values.push(value);
            conditions.push(if member.is_some() { condition } else { self.graph.truth(false) });
        }
        let args = [
            self.first_address(group.first),
            self.graph.add(Op::Interleave, store.ty, &values),
            self.graph.add(Op::Interleave, BOOL, &conditions),
        ];
        Ok(self.graph.add(Op::Store(group.layout), store.ty, &args))
    }
}
