//! Fits a core to hardware: the same small loops are timed there by a standalone program, and here by the model.

mod core_file;
mod dialect;
mod fit;
mod knobs;
mod loops;
mod model;
mod ports;

pub use ::model::calibration::{Calibration, Errors, LeftOut, LoopFit};

use crate::Error;
use crate::native::{self, Executable, Reading, Untrusted};
use dialect::Dialect;
use itertools::Itertools;
use loops::{Benchmark, SCRATCH_BYTES, UNCACHED_KIB};
use model::Model;
use sim::core::Core;

/// However poor the fit, plans this far apart are not called a tie.
const WIDEST_TIE: f64 = 0.1;

/// The loops for one core.
pub struct Suite {
    parent: Core,
    dialect: Dialect,
    loops: Vec<Benchmark>,
    assembly: Vec<String>,
}

impl Suite {
    /// For a built-in core.
    pub fn new(core: &str) -> Result<Self, Error> {
        let parent = Core::named(core)?;
        let dialect = Dialect::of(&parent.target)?;
        let loops = loops::all(&dialect, parent.pipeline());
        Ok(Self { assembly: loops::assembly(&dialect, &loops), parent, dialect, loops })
    }

    /// It is on each row that the program prints, so that no row is taken for another loop's.
    pub fn program_name(&self) -> String {
        format!("{}-{}", self.parent.name, &blake3::hash(self.assembly.concat().as_bytes()).to_hex()[..6])
    }

    /// One C file that times the loops and prints CSV.
    pub fn program(&self) -> Result<String, Error> {
        let assembly = self.assembly.iter().map(|line| format!("\"{line}\\n\"")).join("\n");
        let entry = |(at, Benchmark { name, lap, .. }): (usize, &Benchmark)| {
            format!("X({}, \"{name}\", {lap})", loops::symbol(at))
        };
        let body = format!(
            "#define SCRATCH_BYTES {SCRATCH_BYTES}\n#define MEMORY_BYTES {}\n#define LOOPS(X) \\\n  {}\n\n{}\n\
             __asm__(\n{assembly});\n",
            self.memory_bytes(),
            self.loops.iter().enumerate().map(entry).join(" \\\n  "),
            include_str!("main.c"),
        );
        let program = native::timing_program(&self.parent.target, &self.program_name(), &body)?;
        Ok(format!("// Times small loops for `lanecost calibrate --core {}`.\n{program}", self.parent.name))
    }

    /// Runs the program on this machine for at most about so long, and gives its CSV.
    pub fn run_here(&self, seconds: u32) -> Result<String, Error> {
        native::check_host(&self.parent)?;
        Executable::build(&self.program()?)?.run(&[seconds.to_string()], &[])
    }

    /// Each loop's name, and the cycles of a turn on a core that runs the same code as the parent.
    pub fn simulate(&self, core: &Core) -> Result<Vec<(String, f64)>, Error> {
        let model = self.model()?;
        self.loops.iter().enumerate().map(|(at, each)| Ok((each.name.clone(), model.cycles(core, at)?))).collect()
    }

    /// Fits the core to the program's CSV.
    pub fn fit(&self, file_name: &str, csv: &str) -> Result<Calibration, Error> {
        let mut readings = native::read(file_name, csv, &self.program_name())?;
        let (mut measured, mut left_out) = (Vec::new(), Vec::new());
        for Benchmark { name, .. } in &self.loops {
            let reading = readings.remove(name).ok_or(Untrusted::Missing).and_then(Reading::trusted);
            measured.push(reading.as_ref().ok().map(|reading| reading.cycles));
            left_out.extend(reading.err().map(|reason| LeftOut { name: name.clone(), reason: reason.to_string() }));
        }
        if let Some(name) = readings.keys().next() {
            return Err(Error::Usage(format!("{file_name}: the program has no loop `{name}`")));
        }
        if 2 * left_out.len() > self.loops.len() {
            return Err(Error::Environment(format!(
                "{} of the {} loops are missing from {file_name} or too noisy: run for longer, or on a quieter machine",
                left_out.len(),
                self.loops.len()
            )));
        }

        let (parent, model) = (&self.parent, &self.model()?);
        let knobs = &knobs::all(parent, &self.dialect, &self.loops, model)?;
        let settings = fit::Fit { parent, model, knobs, measured: &measured }.settings()?;
        let write = |tie_margin| core_file::write(parent, tie_margin, settings.iter().copied());
        let core = Core::from_toml(&write(parent.tie_margin))?;
        let mut loops = Vec::new();
        for (index, measured) in measured.iter().enumerate().filter_map(|(index, cycles)| Some((index, (*cycles)?))) {
            let held_out = !knobs.iter().any(|knob| knob.loops.contains(&index));
            let (before, after) = (model.cycles(parent, index)?, model.cycles(&core, index)?);
            loops.push(LoopFit { name: self.loops[index].name.clone(), held_out, measured, before, after });
        }
        let (fitted, held_out) = (Errors::of(&loops, false), Errors::of(&loops, true));
        // Plans of one loop share much of their error.
        let tie_margin =
            held_out.map_or(WIDEST_TIE, |errors| errors.after / 2.0).min(WIDEST_TIE).max(parent.tie_margin);
        Ok(Calibration { core_file: write(tie_margin), fitted, held_out, loops, left_out })
    }

    fn memory_bytes(&self) -> u64 {
        if self.parent.pipeline().memory.len() > 1 { u64::from(UNCACHED_KIB) << 10 } else { 1024 }
    }

    fn model(&self) -> Result<Model, Error> {
        Model::new(&self.parent.target, &(self.assembly.join("\n") + "\n"), &self.loops, self.memory_bytes())
    }
}
