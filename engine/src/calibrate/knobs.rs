//! What the fit may change in a core, and the loops that show each thing.

use super::dialect::{Dialect, Operation, Unit};
use super::loops::{Benchmark, CHASE_KIB, STREAM_KIB, UNCACHED_KIB};
use super::model::Model;
use super::ports::Terms;
use crate::Error;
use itertools::Itertools;
use regex::Regex;
use sim::core::{Core, Correction};
use std::collections::HashMap;

#[derive(Clone, Debug)]
pub enum Setting {
    /// A field of the pipeline.
    Parameter(&'static str, toml::Value),
    /// A level of memory, by its number, and a value for one of its fields.
    Latency(usize, u16),
    Bandwidth(usize, f64),
    WriteBandwidth(usize, Option<f64>),
    Capacity(usize, u32),
    /// At least so many ports of each of these kinds.
    Ports(Vec<(String, usize)>),
    Row(Box<Correction>),
}

/// The order of the fit. A knob's loops depend on earlier stages, but not on other knobs of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Branches,
    Fetch,
    Latencies,
    Pumps,
    Width,
    /// The units share ports, so each has a stage of its own.
    Ports(usize),
    Rates,
    Delays,
    Failures,
    Masks,
    MaskedFailures,
    Level(usize),
    Capacity(usize),
    WriteBacks,
}

pub struct Knob {
    pub stage: Stage,
    /// By their place in the suite.
    pub loops: Vec<usize>,
    /// From fast to slow.
    pub settings: Vec<Setting>,
}

struct Builder<'a> {
    parent: &'a Core,
    dialect: &'a Dialect,
    loops: &'a [Benchmark],
    model: &'a Model,
    /// The parent's ports, by opcode.
    ports: HashMap<String, String>,
    /// How many the parent has of each kind.
    counts: HashMap<String, usize>,
    address_ports: Regex,
    knobs: Vec<Knob>,
}

pub fn all(parent: &Core, dialect: &Dialect, loops: &[Benchmark], model: &Model) -> Result<Vec<Knob>, Error> {
    let ports = sim::timing::table(parent)?.into_iter().map(|row| (row.opcode, row.ports)).collect();
    let address_ports = whole(&parent.pipeline().address_ports);
    let counts = sim::timing::port_counts(parent)?.into_iter().collect();
    let mut builder = Builder { parent, dialect, loops, model, ports, counts, address_ports, knobs: Vec::new() };
    builder.pipeline();
    builder.port_counts()?;
    for unit in dialect.units() {
        builder.instructions(unit)?;
    }
    builder.levels();
    Ok(builder.knobs)
}

fn whole(pattern: &str) -> Regex {
    Regex::new(&format!("^(?:{pattern})$")).expect("the patterns are our own")
}

fn row(correction: Correction) -> Setting {
    Setting::Row(correction.into())
}

/// Steps of about 3%.
fn geometric(from: f64, to: f64) -> impl Iterator<Item = f64> {
    std::iter::successors(Some(from), |value| Some(value * 1.03)).take_while(move |value| *value <= to)
}

impl Builder<'_> {
    fn place(&self, name: &str) -> Option<usize> {
        self.loops.iter().position(|each| each.name == name)
    }

    /// A core has the knob only if it has some of the loops.
    fn add(&mut self, stage: Stage, loops: &[impl AsRef<str>], settings: impl IntoIterator<Item = Setting>) {
        let loops = loops.iter().filter_map(|name| self.place(name.as_ref())).collect_vec();
        let settings = settings.into_iter().collect_vec();
        if !loops.is_empty() && !settings.is_empty() {
            self.knobs.push(Knob { stage, loops, settings });
        }
    }

    fn parameter<T: Into<toml::Value>>(
        &mut self,
        stage: Stage,
        name: &'static str,
        loops: &[&str],
        values: impl IntoIterator<Item = T>,
    ) {
        self.add(stage, loops, values.into_iter().map(|value| Setting::Parameter(name, value.into())));
    }

    fn pipeline(&mut self) {
        let (pipeline, dialect) = (self.parent.pipeline(), self.dialect);
        self.parameter(Stage::Branches, "taken_branch_cycles", &["taken-branches"], 0..=8);
        if !pipeline.in_order() {
            self.parameter(Stage::Fetch, "paired_fetch", &["two-blocks"], [true, false]);
            // The blend can run short of ports, which are not fitted yet.
            let width = if dialect.filler.is_empty() { "width" } else { "width-no-ops" };
            self.parameter(Stage::Width, "dispatch_width", &[width], (1..=12).rev());
        }
        if pipeline.branch_patterns > 0 {
            self.parameter(Stage::Delays, "mispredict_penalty", &["random-branches"], 0..=63);
        }
        self.parameter(Stage::Delays, "forward_delay", &["forward-vector"], 0..=31);
        self.parameter(Stage::Delays, "split_delay", &["split-64"], 0..=31);
        self.parameter(Stage::Failures, "forward_failure_delay", &["forward-failure"], 0..=63);
        self.parameter(Stage::Failures, "split_bytes", &["split-16", "split-32"], [64, 32, 16]);
        self.parameter(Stage::Masks, "forward_masked", &["forward-masked"], [true, false]);
        self.parameter(Stage::MaskedFailures, "masked_failure_delay", &["forward-masked"], 0..=31);
        self.parameter(Stage::Masks, "integer_forward_delay", &["forward-int"], 0..=15);
        if self.parent.target.isa.description().operands.memory_operands {
            self.parameter(Stage::Failures, "memory_renaming", &["forward-int"], [true, false]);
        }
        let loads = family(&dialect.integers, dialect.integers.operation("load"));
        let latencies = (1..=15).map(|cycles| row(Correction { load_latency: Some(cycles), ..loads.clone() }));
        self.add(Stage::Latencies, &["load-latency"], latencies);
        // One row for all that is wide reaches the opcodes that have no loop of their own.
        let Unit { name, bits, .. } = dialect.widest();
        if bits.is_some_and(|bits| bits > 128) {
            let wide = Correction { opcodes: ".*".into(), bits: *bits, ..Correction::default() };
            let pumps = [1, 2].map(|pumps| row(Correction { pumps: Some(pumps), ..wide.clone() }));
            self.add(Stage::Pumps, &["logic", "fadd", "fmul"].map(|kind| format!("{name}-{kind}-rate")), pumps);
        }
    }

    fn parents_ports(&self, unit: &Unit, operation: &Operation) -> Result<&str, Error> {
        let place = self.place(&format!("{}-{}-rate", unit.name, operation.name)).expect("each has a loop");
        let opcode = self.model.first_opcode(place);
        let ports = self.ports.get(opcode).filter(|_| whole(operation.opcodes).is_match(opcode));
        Ok(ports.ok_or_else(|| Error::Bug(format!("{opcode} cannot stand for {}", operation.opcodes)))?)
    }

    /// The parent's ports for an operation: those that need only its address, or the others.
    fn terms(&self, unit: &Unit, operation: &Operation) -> Result<Terms, Error> {
        let is_wanted = |port: &str| !is_access(operation) || self.address_ports.is_match(port);
        Ok(Terms::parse(self.parents_ports(unit, operation)?, is_wanted))
    }

    /// Only the simplest operations get new ports. The others can then borrow them.
    fn port_counts(&mut self) -> Result<(), Error> {
        let dialect = self.dialect;
        let units = [&dialect.integers, dialect.narrowest()].into_iter();
        let operations = units.flat_map(|unit| {
            [&unit.operations[0], unit.operation("load"), unit.operation("store")].map(|it| (unit, it))
        });
        for (stage, (unit, operation)) in operations.enumerate() {
            let terms = Terms::parse(self.parents_ports(unit, operation)?, |_| true);
            let grown =
                (2..=8).rev().map(|rate| terms.counts_for(rate, &self.counts)).filter(|counts| !counts.is_empty());
            let grown = grown.map(Setting::Ports).collect_vec();
            self.add(Stage::Ports(stage), &[format!("{}-{}-rate", unit.name, operation.name)], grown);
        }
        Ok(())
    }

    fn instructions(&mut self, unit: &Unit) -> Result<(), Error> {
        let roomiest = self.terms(unit, &unit.operations[0])?;
        for operation in &unit.operations {
            let (family, terms) = (family(unit, operation), self.terms(unit, operation)?);
            let named = |kind| [format!("{}-{}-{kind}", unit.name, operation.name)];
            let latencies = (1..=127).map(|cycles| row(Correction { latency: Some(cycles), ..family.clone() }));
            self.add(Stage::Latencies, &named("latency"), latencies);
            let rates = terms.alternatives((!is_access(operation)).then_some(&roomiest)).into_iter().map(Some);
            let rates = rates.map(|ports| match operation.name {
                "load" => row(Correction { address_ports: ports, ..family.clone() }),
                // The port of its data would hide any faster rate.
                "store" => row(Correction { address_ports: ports, ports: Some(String::new()), ..family.clone() }),
                _ => row(Correction { ports, pumps: unit.bits.map(|_| 1), ..family.clone() }),
            });
            self.add(Stage::Rates, &named("rate"), rates);
        }
        // A gather is microcode, which holds up dispatch.
        let gathers = Correction { opcodes: "VP?GATHERD(PS|D).*".into(), bits: unit.bits, ..Correction::default() };
        let lengths = geometric(4.0, 500.0).map(|count| count as u16).dedup();
        let lengths = lengths.map(|count| row(Correction { micro_ops: Some(count), ..gathers.clone() }));
        self.add(Stage::Delays, &[format!("{}-gather-rate", unit.name)], lengths);
        Ok(())
    }

    fn levels(&mut self) {
        let levels = &self.parent.pipeline().memory;
        for (number, (nearer, level)) in (1..).zip(levels.iter().tuple_windows()) {
            let well_within = |kind: &str, sizes: &[u32]| {
                let fits = |own: u32| sizes.iter().copied().rfind(|&kib| 3 * kib <= own && Some(kib) > nearer.kib);
                level.kib.map_or(Some(UNCACHED_KIB), fits).map(|kib| format!("{kind}-{kib}k")).into_iter().collect_vec()
            };
            let latencies = geometric(6.0, 2000.0).map(|cycles| cycles as u16).dedup();
            let latencies = latencies.map(|cycles| Setting::Latency(number, cycles));
            self.add(Stage::Level(2 * number + 1), &well_within("chase", &CHASE_KIB), latencies);
            let rates = geometric(0.5, 128.0).map(|rate| (rate * 10.0).round() / 10.0).dedup().collect_vec();
            let rates = rates.into_iter().rev().map(|rate| Setting::Bandwidth(number, rate));
            self.add(Stage::Level(2 * number), &well_within("read", &STREAM_KIB), rates);
        }
        if levels.len() > 2 {
            let rates =
                geometric(2.0, 128.0).map(|rate| Some((rate * 10.0).round() / 10.0)).chain([None]).collect_vec();
            self.add(
                Stage::WriteBacks,
                &["update-192k"],
                rates.into_iter().rev().map(|rate| Setting::WriteBandwidth(1, rate)),
            );
        }
        // A later cache is shared, and what a program gets of it changes from one minute to the next.
        let capacities: [(&[u32], _); 2] =
            [(&[64, 48, 32, 16], &STREAM_KIB[..4]), (&[2048, 1024, 512, 256, 128], &STREAM_KIB[4..9])];
        for (number, (sizes, streams)) in capacities.into_iter().enumerate().take(levels.len().saturating_sub(2)) {
            let loops = streams.iter().map(|kib| format!("read-{kib}k")).collect_vec();
            self.add(Stage::Capacity(number), &loops, sizes.iter().map(|&kib| Setting::Capacity(number, kib)));
        }
    }
}

fn is_access(operation: &Operation) -> bool {
    ["load", "store"].contains(&operation.name)
}

/// A row that picks out an operation's family, and sets nothing yet.
fn family(unit: &Unit, operation: &Operation) -> Correction {
    let loads = (operation.name == "load").then_some(true);
    Correction { opcodes: operation.opcodes.into(), bits: unit.bits, loads, ..Correction::default() }
}
