//! Reads the folder in which an instrumented program has left its samples.

use super::read;
use model::Error;
use model::recording::{FILE_NAME, LoopWorkload, Recording};
use std::path::Path;

pub fn read_recording(folder: &Path) -> Result<Recording, Error> {
    let path = folder.join(FILE_NAME);
    let bytes = if path.exists() { read(&path)? } else { Vec::new() };
    Recording::of_folder(folder, &bytes).map_err(|error| Error::Usage(error.to_string()))
}

/// Those of the loops that were compiled from a file of this name.
pub fn workloads_of(recording: &Recording, file: &Path) -> Vec<LoopWorkload> {
    recording.of_file(&file.file_name().unwrap_or_default().to_string_lossy())
}
