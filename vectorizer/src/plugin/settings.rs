//! Where the plugin gets its costs, from the environment or from files that are pinned beside it.

use super::ccache;
use crate::costs::{Answer, CostSource, Error, Question, Service, Snapshot};
use model::lookup::{PINNED_SNAPSHOT, PINNED_TRIP, QUESTIONS_VARIABLE};
use model::recording::{FILE_NAME, INSTRUMENT_VARIABLE, RecordError, Recording, WORKLOAD_VARIABLE};
use model::tuning::{ANSWERS_FILE, TUNING_VARIABLE};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Path, PathBuf};

pub struct Settings {
    pub source: Box<dyn CostSource>,
    pub trip: Option<String>,
    /// The snapshot to add the choices to.
    pub record: Option<PathBuf>,
    pub recording: Option<Recording>,
    /// The trips in a snapshot, where those of recorded loops name the loop's place.
    pub snapshot_trips: FxHashSet<String>,
}

/// What the build does about records, which it has to know before any pass runs.
#[derive(PartialEq)]
pub enum Purpose {
    Instrument(PathBuf),
    PlanForRecord,
    Plan,
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("neither LANECOST_URL nor LANECOST_SNAPSHOT is set")]
    NoSource,
    #[error("ccache would store this object whatever LANECOST_* says, so use `lanecost plugin-path --snapshot`")]
    Cached,
    #[error(transparent)]
    Snapshot(#[from] Error),
    #[error(transparent)]
    Record(#[from] RecordError),
}

struct QuestionFile(PathBuf);

impl CostSource for QuestionFile {
    fn ask(&self, questions: &[Question]) -> Result<Vec<Answer>, Error> {
        let text = serde_json::to_vec(questions).expect("strings can be written");
        std::fs::write(&self.0, text).map_err(Error::file(&self.0))?;
        Ok(vec![Answer::Pending; questions.len()])
    }
}

/// What `lanecost tune` has measured so far.
struct AnswerFile(PathBuf);

impl CostSource for AnswerFile {
    fn ask(&self, questions: &[Question]) -> Result<Vec<Answer>, Error> {
        let pairs =
            std::fs::read(&self.0).and_then(|bytes| Ok(serde_json::from_slice::<Vec<(Question, Answer)>>(&bytes)?));
        let answers: FxHashMap<_, _> = pairs.map_err(Error::file(&self.0))?.into_iter().collect();
        Ok(questions.iter().map(|question| answers.get(question).cloned().unwrap_or(Answer::Pending)).collect())
    }
}

pub fn tuning_folder() -> Option<PathBuf> {
    variable(TUNING_VARIABLE).map(PathBuf::from)
}

fn read_recording(folder: String) -> Result<Recording, SettingsError> {
    let path = Path::new(&folder).join(FILE_NAME);
    let bytes = if path.exists() { std::fs::read(&path).map_err(Error::file(&path))? } else { Vec::new() };
    Ok(Recording::of_folder(Path::new(&folder), &bytes)?)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Settings {
    /// Whether the plugin's path stands for all of its settings, so that it reads no variable.
    pub fn are_pinned(plugin: &Path) -> bool {
        plugin.with_extension(PINNED_SNAPSHOT).exists()
    }

    pub fn purpose(plugin: &Path) -> Result<Purpose, SettingsError> {
        Ok(match variable(INSTRUMENT_VARIABLE) {
            _ if Self::are_pinned(plugin) => Purpose::Plan,
            Some(_) if ccache::is_caching() => return Err(SettingsError::Cached),
            Some(folder) => Purpose::Instrument(folder.into()),
            None if variable(WORKLOAD_VARIABLE).is_some() => Purpose::PlanForRecord,
            None => Purpose::Plan,
        })
    }

    fn with_source(source: impl CostSource + 'static) -> Self {
        Self {
            source: Box::new(source),
            trip: None,
            record: None,
            recording: None,
            snapshot_trips: FxHashSet::default(),
        }
    }

    fn with_snapshot(path: &Path) -> Result<Self, Error> {
        let snapshot = Snapshot::read(path)?;
        Ok(Self { snapshot_trips: snapshot.trips().map(String::from).collect(), ..Self::with_source(snapshot) })
    }

    pub fn of(plugin: &Path) -> Result<Self, SettingsError> {
        if Self::are_pinned(plugin) {
            let path = plugin.with_extension(PINNED_TRIP);
            let trip =
                Some(std::fs::read_to_string(&path).map_err(Error::file(&path))?).filter(|trip| !trip.is_empty());
            return Ok(Self { trip, ..Self::with_snapshot(&plugin.with_extension(PINNED_SNAPSHOT))? });
        }
        // In its depend mode, ccache runs no preprocessor, and so cannot be told to store nothing.
        if ccache::is_caching() {
            return Err(SettingsError::Cached);
        }
        let settings = if let Some(path) = variable(QUESTIONS_VARIABLE) {
            Self::with_source(QuestionFile(path.into()))
        } else if let Some(folder) = tuning_folder() {
            Self::with_source(AnswerFile(folder.join(ANSWERS_FILE)))
        } else if let Some(path) = variable("LANECOST_SNAPSHOT") {
            Self::with_snapshot(Path::new(&path))?
        } else {
            let url = variable("LANECOST_URL").ok_or(SettingsError::NoSource)?;
            let wait = variable("LANECOST_WAIT").is_some_and(|value| value != "0");
            Self::with_source(Service { url, token: variable("LANECOST_TOKEN"), wait })
        };
        Ok(Self {
            trip: variable("LANECOST_TRIP"),
            record: variable("LANECOST_RECORD").map(PathBuf::from),
            recording: variable(WORKLOAD_VARIABLE).map(read_recording).transpose()?,
            ..settings
        })
    }
}
