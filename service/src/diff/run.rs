//! Many files' costs, as one side of a diff or the subject of an audit.

use costdb::State;
use itertools::Itertools;
use model::Error;
use model::digest::Digest;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::ToSchema;

/// Files, measured on cores.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub name: String,
    pub files: Vec<MeasuredFile>,
}

#[derive(Clone, Debug)]
pub struct MeasuredFile {
    pub file: String,
    pub core: String,
    pub stored: Arc<Stored>,
    pub digest: Result<Digest, Unmeasured>,
}

/// Why a file of a run has no costs.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unmeasured {
    /// With the text of its problem, which is all that a saved answer keeps.
    #[error("{0}")]
    Failed(String),
    /// Its item has come only so far, which says nothing of its code.
    #[error("{}", .0.name())]
    Stopped(State),
}

impl MeasuredFile {
    pub fn is_cancelled(&self) -> bool {
        matches!(self.digest, Err(Unmeasured::Stopped(State::Cancelled)))
    }
}

/// How to ask the API about a file of a stored run again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = StoredKernel)]
pub struct Stored {
    /// The kernel's key.
    pub kernel: Option<String>,
    /// Null for lanecost's own.
    pub toolchain: Option<String>,
    /// The job, and the item's position in it. These give its own costs and code, whatever has changed since.
    pub job: Option<String>,
    pub position: Option<i64>,
}

impl Run {
    /// Drops what was measured on other cores.
    pub fn on_core(mut self, core: Option<&str>) -> Result<Self, Error> {
        let Some(core) = core else { return Ok(self) };
        let known = self.cores().join(", ");
        self.files.retain(|file| file.core.eq_ignore_ascii_case(core));
        if self.files.is_empty() {
            return Err(Error::Usage(format!("`{}` has nothing on {core}, only on {known}", self.name)));
        }
        Ok(self)
    }

    pub fn cancelled(&self) -> usize {
        self.files.iter().filter(|file| file.is_cancelled()).count()
    }

    pub fn cores(&self) -> Vec<String> {
        self.files.iter().map(|file| &file.core).unique().cloned().collect()
    }

    /// The files that were measured.
    pub fn digests(&self) -> impl Iterator<Item = (&MeasuredFile, &Digest)> {
        self.files.iter().filter_map(|file| Some((file, file.digest.as_ref().ok()?)))
    }
}
