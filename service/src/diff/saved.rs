//! Reads a side of a diff from a file.

use super::run::{MeasuredFile, Run, Unmeasured};
use crate::{input::read_text, wire::JobItem};
use model::{Error, Report, digest::Digest};
use serde::Deserialize;
use std::path::Path;

/// Whether a side of a diff is a saved answer.
pub fn is_saved(input: &str) -> bool {
    input.to_lowercase().ends_with(".json") && !input.to_lowercase().ends_with("compile_commands.json")
}

/// The costs of `plan` in the JSON of `compare` or `jobs --results`.
pub fn saved(path: &str, plan: &str) -> Result<Run, Error> {
    #[derive(Deserialize)]
    struct Listed {
        item: JobItem,
        report: Report,
    }

    let text = read_text(Path::new(path))?;
    let text = text.trim_start();
    let measured = |file: &str, report: &Report| MeasuredFile {
        file: file.into(),
        core: report.core.name.clone(),
        stored: Default::default(),
        digest: Ok(Digest::of(report, plan)),
    };
    let of_item = |Listed { item, report }| match item.problem {
        Some(problem) => MeasuredFile {
            core: item.core,
            digest: Err(Unmeasured::Failed(problem.detail)),
            ..measured(&item.label, &report)
        },
        None => measured(&item.label, &report),
    };
    let files = if text.starts_with('[') {
        let listed = serde_json::from_str::<Vec<Listed>>(text);
        listed.map(|all| all.into_iter().map(of_item).collect())
    } else {
        serde_json::from_str::<Report>(text).map(|report| {
            let file = report.loops.first().and_then(|found| found.location.split_once(':')).map_or(path, |at| at.0);
            vec![measured(file, &report)]
        })
    };
    let invalid = |error| Error::Usage(format!("{path} is not the JSON of `compare` or `jobs --results`: {error}"));
    Ok(Run { name: path.into(), files: files.map_err(invalid)? })
}
