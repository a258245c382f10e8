//! What each instruction costs on a core: LLVM's scheduling model, then the core's corrections.

use super::correction::{Correction, Corrections, UpperHalves};
use super::pipeline::{Pipeline, Scheduler};
use super::units::{PortSet, Units, Use, Uses};
use crate::isa::operands::{Conventions, same_inputs};
use crate::{Error, Isa, Target};
use llvm::mc::{Decoder, Inst};
use llvm::sched::Schedule;
use regex::{Regex, RegexBuilder, bytes};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug, Default)]
pub struct Cost {
    pub latency: u16,
    pub load_latency: u16,
    pub accumulator_latency: Option<u16>,
    pub accumulator_last: bool,
    pub llvm_forwarding: bool,
    pub float_domain: bool,
    pub micro_ops: u16,
    pub uses: Uses,
    pub address_uses: Uses,
    pub independent: bool,
    pub begins_group: bool,
    pub ends_group: bool,
    pub taken_cycles: u16,
    pub foreseen: bool,
    pub upper_halves: Option<UpperHalves>,
    pub schedule: Option<Schedule>,
    /// Whether its results still have LLVM's separate latencies.
    pub llvm_latency: bool,
    /// The core's corrections that applied, counted through all their groups.
    pub rows: SmallVec<[usize; 4]>,
}

impl Cost {
    fn repeat(&mut self, steps: u16, loads: bool) {
        let latency = if loads { &mut self.load_latency } else { &mut self.latency };
        *latency = latency.saturating_add(steps - 1);
        self.micro_ops = self.micro_ops.saturating_mul(steps);
        for used in self.uses.iter_mut().chain(&mut self.address_uses) {
            used.cycles = used.cycles.saturating_mul(steps);
        }
    }
}

#[derive(Debug)]
struct Row {
    correction: Correction,
    text: Option<Regex>,
    uses: Option<Uses>,
    address_uses: Option<Uses>,
}

pub struct Costs {
    pub core: String,
    isa: Isa,
    pub pipeline: Pipeline,
    pub units: Units,
    /// For each scheduler, the ports that each of its banks feeds.
    pub schedulers: Vec<Vec<PortSet>>,
    /// Of the CPU whose scheduling model this core starts from, whichever CPU the code was decoded for.
    model: Mutex<Decoder>,
    scalable_bits: u16,
    address_ports: PortSet,
    rows: Vec<Row>,
    /// The rows' patterns, then the first and second of each fusion.
    patterns: bytes::RegexSet,
    fusion_texts: Vec<Option<Regex>>,
    matches: Mutex<FxHashMap<u32, Arc<[usize]>>>,
}

impl Costs {
    /// `model` is a decoder for the CPU whose scheduling model the corrections apply to.
    pub fn new(
        core: &str,
        target: &Target,
        model: Decoder,
        pipeline: Pipeline,
        corrections: &[Corrections],
    ) -> Result<Self, Error> {
        let units = Units::new(&model, &pipeline)?;
        let parse = |ports: &Option<String>| ports.as_ref().map(|ports| units.parse(ports)).transpose();
        let row = |correction: &Correction| {
            Ok(Row {
                correction: correction.clone(),
                text: correction.text.as_deref().map(pattern).transpose()?,
                uses: parse(&correction.ports)?,
                address_uses: parse(&correction.address_ports)?,
            })
        };
        let rows: Vec<Row> = corrections.iter().flat_map(|group| &group.rows).map(row).collect::<Result<_, Error>>()?;
        let fusions = pipeline.fusions.iter().flat_map(|fusion| [&fusion.first, &fusion.second]);
        let patterns = rows.iter().map(|row| &row.correction.opcodes).chain(fusions).map(|text| whole(text));
        let patterns = bytes::RegexSetBuilder::new(patterns).unicode(false).build().map_err(bad_pattern)?;
        let ports = |text: &str| Ok::<_, Error>(units.matching(&pattern(text)?));
        let banks = |scheduler: &Scheduler| match &scheduler.banks[..] {
            [] => Ok(vec![ports(&scheduler.ports)?]),
            banks => banks.iter().map(|bank| Ok(ports(bank)? & ports(&scheduler.ports)?)).collect(),
        };
        Ok(Self {
            core: core.into(),
            isa: target.isa,
            schedulers: pipeline.schedulers.iter().map(banks).collect::<Result<_, Error>>()?,
            model: Mutex::new(model),
            scalable_bits: target.vector_bits as u16,
            address_ports: ports(&pipeline.address_ports)?,
            rows,
            patterns,
            fusion_texts: pipeline
                .fusions
                .iter()
                .map(|fusion| fusion.first_text.as_deref().map(pattern).transpose())
                .collect::<Result<_, _>>()?,
            matches: Mutex::default(),
            pipeline,
            units,
        })
    }

    pub fn conventions(&self) -> &'static Conventions {
        &self.isa.description().operands
    }

    /// `None` if LLVM has no cost for it and the corrections do not give both a latency and ports.
    pub fn of(&self, decoder: &Decoder, inst: &Inst) -> Option<Cost> {
        let bits = self.conventions().widest_vector(self.scalable_bits, inst);
        let schedule = self.model.lock().expect("no holder panics").schedule(inst);
        let mut cost = Cost { micro_ops: 1, taken_cycles: self.pipeline.taken_branch_cycles, ..Cost::default() };
        if let Some(schedule) = schedule {
            self.start_from_llvm(&mut cost, inst, bits, schedule);
        }
        let (mut has_latency, mut has_ports, mut pumps) = (false, false, 1);
        let mut steps = 1;
        for &index in self.matching(inst).iter() {
            let Some(row @ Row { correction, .. }) = self.rows.get(index) else { break };
            // What is said of an opcode in general does not hold for its zero idiom.
            let spared = schedule.is_some_and(|llvm| llvm.zero_idiom) && correction.same_inputs.is_none();
            if spared || !row.applies(decoder, inst, bits) {
                continue;
            }
            row.apply(&mut cost);
            cost.rows.push(index);
            has_latency |= correction.latency.is_some();
            has_ports |= row.uses.is_some();
            steps = correction
                .list_bytes
                .map_or(steps, |bytes| (self.conventions().list_bytes)(inst).div_ceil(bytes.get()).max(1));
            pumps = correction.pumps.unwrap_or(pumps);
        }
        for used in cost.uses.iter_mut().filter(|_| has_ports) {
            used.cycles = used.cycles.saturating_mul(pumps.max(1));
        }
        cost.repeat(steps, inst.opcode.may_load);
        (schedule.is_some() || has_latency && has_ports).then_some(cost)
    }

    /// A misspelt pattern would otherwise leave its correction silently unused.
    pub fn check_rows(&self, decoder: &Decoder) -> Result<(), Error> {
        let mut unmatched: BTreeSet<_> = (0..self.rows.len()).collect();
        for opcode in decoder.opcodes() {
            self.patterns.matches(opcode.name.as_bytes()).iter().for_each(|row| _ = unmatched.remove(&row));
        }
        unmatched.first().map_or(Ok(()), |&row| {
            let pattern = &self.rows[row].correction.opcodes;
            Err(Error::CoreFile(format!(
                "`{pattern}` matches no opcode; `lanecost cores CORE --table` lists their names"
            )))
        })
    }

    pub fn fuses(&self, decoder: &Decoder, first: &Inst, second: &Inst) -> bool {
        let (firsts, seconds) = (self.matching(first), self.matching(second));
        (self.rows.len()..).step_by(2).zip(&self.fusion_texts).any(|(pair, text)| {
            firsts.contains(&pair)
                && seconds.contains(&(pair + 1))
                && text.as_ref().is_none_or(|text| text.is_match(&decoder.print(first)))
        })
    }

    fn matching(&self, inst: &Inst) -> Arc<[usize]> {
        let mut matches = self.matches.lock().expect("matching does not panic");
        matches
            .entry(inst.opcode.id)
            .or_insert_with(|| self.patterns.matches(inst.name().as_bytes()).iter().collect())
            .clone()
    }

    fn start_from_llvm(&self, cost: &mut Cost, inst: &Inst, bits: u16, llvm: Schedule) {
        let (loads, stores) = (inst.opcode.may_load, inst.opcode.may_store);
        let total = llvm.writes.iter().map(|write| write.latency.max(0) as u16).max().unwrap_or(1);
        (cost.load_latency, cost.latency) = match (self.conventions().memory_operands, loads, stores) {
            // Some x86 models count the time until a store can be read back.
            (true, false, true) => (0, 1),
            (true, true, _) => {
                // How late the other inputs may come is what LLVM allowed for the load.
                let allowed = llvm.advances.iter().filter_map(|advance| u16::try_from(advance.cycles).ok()).max();
                let usual = if bits > 0 { self.pipeline.vector_load_latency } else { self.pipeline.memory[0].latency };
                let load = allowed.filter(|&cycles| cycles > 0).unwrap_or(usual);
                (load.min(total), if stores { 2 } else { total.saturating_sub(load) })
            }
            (_, true, _) => (total, 0),
            _ => (0, total),
        };
        let needs_only_address = |used: &Use| (loads || stores) && used.ports & !self.address_ports == 0;
        for used in self.units.own_uses(llvm.uses) {
            if needs_only_address(&used) { &mut cost.address_uses } else { &mut cost.uses }.push(used);
        }
        let shared = self.pipeline.micro_fusion && llvm.micro_ops > 1 && (loads || stores);
        cost.micro_ops = llvm.micro_ops - u16::from(shared);
        cost.independent = llvm.independent;
        cost.begins_group = llvm.begins_group;
        cost.ends_group = llvm.ends_group;
        cost.schedule = Some(llvm);
        cost.llvm_latency = true;
        // With a memory operand it only says that a load comes first, which the pipeline knows.
        cost.llvm_forwarding = !self.conventions().memory_operands;
    }
}

impl std::fmt::Debug for Costs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Costs").field("core", &self.core).finish_non_exhaustive()
    }
}

impl Row {
    fn applies(&self, decoder: &Decoder, inst: &Inst, bits: u16) -> bool {
        let wanted = &self.correction;
        wanted.bits.is_none_or(|wanted| wanted == bits)
            && wanted.vector.is_none_or(|wanted| wanted == (bits > 0))
            && wanted.loads.is_none_or(|wanted| wanted == inst.opcode.may_load)
            && wanted.stores.is_none_or(|wanted| wanted == inst.opcode.may_store)
            && wanted.same_inputs.is_none_or(|wanted| wanted == same_inputs(inst))
            // LLVM may abort if asked to print an instruction that was never decoded.
            && self.text.as_ref().is_none_or(|text| inst.size > 0 && text.is_match(&decoder.print(inst)))
    }

    fn apply(&self, cost: &mut Cost) {
        fn set<T: Clone>(field: &mut T, value: &Option<T>) {
            if let Some(value) = value {
                field.clone_from(value);
            }
        }
        let row = &self.correction;
        set(&mut cost.latency, &row.latency);
        set(&mut cost.load_latency, &row.load_latency);
        set(&mut cost.accumulator_last, &row.accumulator_last);
        set(&mut cost.llvm_forwarding, &row.llvm_forwarding);
        set(&mut cost.float_domain, &row.float_domain);
        set(&mut cost.micro_ops, &row.micro_ops);
        set(&mut cost.uses, &self.uses);
        set(&mut cost.address_uses, &self.address_uses);
        set(&mut cost.independent, &row.independent);
        set(&mut cost.begins_group, &row.begins_group);
        set(&mut cost.ends_group, &row.ends_group);
        set(&mut cost.taken_cycles, &row.taken_cycles);
        cost.upper_halves = row.upper_halves.or(cost.upper_halves);
        set(&mut cost.foreseen, &row.foreseen);
        cost.accumulator_latency = row.accumulator_latency.or(cost.accumulator_latency);
        cost.llvm_latency &= row.latency.or(row.load_latency).is_none();
    }
}

fn whole(pattern: &str) -> String {
    format!("^(?:{pattern})$")
}

fn pattern(text: &str) -> Result<Regex, Error> {
    RegexBuilder::new(&whole(text)).build().map_err(bad_pattern)
}

fn bad_pattern(error: regex::Error) -> Error {
    Error::CoreFile(error.to_string())
}
