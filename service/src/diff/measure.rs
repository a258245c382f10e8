//! Measures a side of a diff from source.

use super::run::{MeasuredFile, Unmeasured};
use crate::Backend;
use crate::batch::{self, CoreChoice, Defaults};
use crate::progress::Task;
use model::digest::{BEST, Digest};
use model::{Error, Request};
use std::path::Path;

/// A source file, folder or manifest, and how to measure it.
pub struct SourceSide<'a> {
    pub input: &'a Path,
    pub defaults: Defaults,
    /// In place of each kernel's own.
    pub function: Option<String>,
    /// They follow each kernel's own.
    pub arguments: &'a [String],
}

impl SourceSide<'_> {
    /// The costs of `plan`. A file that cannot be measured fails alone.
    pub fn measure(mut self, backend: &Backend, plan: &str) -> Result<Vec<MeasuredFile>, Error> {
        self.defaults.plans = if plan == BEST { Vec::new() } else { vec![plan.into()] };
        let listed = batch::list(self.input, &self.defaults.or_native(self.input)?)?;
        let (mut files, total) = (Vec::new(), listed.iter().map(|listed| listed.cores.len()).sum());
        let task = Task::begin("Measuring files");
        for entry in batch::load(&listed) {
            for (core, core_file) in entry.cores.iter().map(CoreChoice::parts) {
                task.advance(files.len(), total);
                let report = entry.request.clone().and_then(|mut request| {
                    request.function = self.function.clone().or(request.function);
                    request.arguments.extend_from_slice(self.arguments);
                    backend.compare(&Request { core: core.clone(), core_file, ..request })
                });
                // A machine that fails says nothing of the code.
                if let (Ok(_), Err(Error::Environment(why))) = (&entry.request, &report) {
                    return Err(Error::Environment(why.clone()));
                }
                let digest = report
                    .map(|report| Digest::of(&report, plan))
                    .map_err(|error| Unmeasured::Failed(error.to_string()));
                files.push(MeasuredFile { file: entry.label.clone(), core, stored: Default::default(), digest });
            }
        }
        Ok(files)
    }
}
