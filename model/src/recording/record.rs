//! All the samples of a record, by their sites.

use super::file::Sample;
use super::{FILE_NAME, Field, LoopWorkload, Note, Position, Site, Usage, header};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("it is not a record of this version, or is damaged at byte {0}; delete its folder and record again")]
pub struct Malformed(usize);

/// Why a folder gives no record.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("the record is missing: no instrumented program has run into {}", .0.display())]
    Missing(PathBuf),
    #[error("{}: {source}", path.display())]
    Malformed { path: PathBuf, source: Malformed },
}

#[derive(Default)]
pub struct Recording {
    sites: Vec<(Site, Vec<Sample>)>,
    /// The names of all loops that were instrumented, whether or not they ran.
    compiled: BTreeSet<String>,
    operations: f64,
}

/// Why a record has no workload for a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Absence {
    #[error("the record says that the loop is cold")]
    Cold,
    #[error("the record is stale, as the loop has changed since it was made")]
    Stale,
    #[error("the loop is missing from the record")]
    Missing,
}

/// A loop's name is that of its function in the source, this mark, and then what tells it from others.
pub const NAME_MARK: char = '#';

impl Recording {
    /// The record of a folder, from the bytes of its [`FILE_NAME`]. A file that does not exist has none.
    pub fn of_folder(folder: &Path, bytes: &[u8]) -> Result<Self, RecordError> {
        let malformed = |source| RecordError::Malformed { path: folder.join(FILE_NAME), source };
        let recording = Self::parse(bytes).map_err(malformed)?;
        if recording.is_empty() { Err(RecordError::Missing(folder.into())) } else { Ok(recording) }
    }

    /// An entry that is cut short at the end is passed over, since a program may be writing it.
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        let (mut recording, mut sites, mut samples) = (Self::default(), BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        let mut rest = bytes;
        while let Some(&first) = rest.first_chunk() {
            let malformed = Malformed(bytes.len() - rest.len());
            let count = (u64::from_le_bytes(first) >> 32) as usize;
            let is_sample = count >= Field::FirstInvariant as usize;
            if u64::from_le_bytes(first) != header(count) || !(is_sample || count == 2) {
                return Err(malformed);
            }
            let Some((words, after)) = rest.split_at_checked(8 * count) else { break };
            let sample = Sample(words.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect());
            let Some((note, after)) = after.split_at_checked(sample.get(Field::NoteBytes) as usize) else { break };
            match (!note.is_empty()).then(|| serde_json::from_slice(note)).transpose().or(Err(malformed))? {
                Some(Note::Site(site)) if is_sample => drop(sites.insert(sample.get(Field::Site), site)),
                Some(Note::Compiled(names)) => recording.compiled.extend(names),
                _ => {}
            }
            if is_sample {
                recording.operations += sample.get(Field::Weight) as f64;
                samples.entry(sample.get(Field::Site)).or_default().push(sample);
            }
            rest = after;
        }
        recording.sites = sites.into_iter().filter_map(|(id, site)| Some((site, samples.remove(&id)?))).collect();
        Ok(recording)
    }

    /// Whether no instrumented program has run.
    pub fn is_empty(&self) -> bool {
        self.operations == 0.0
    }

    /// In all of the runs.
    pub fn operations(&self) -> f64 {
        self.operations
    }

    fn usage_where(&self, accept: impl Fn(&Site) -> bool) -> Option<Usage<'_>> {
        let sites = self.sites.iter().filter(|(site, _)| accept(site));
        Usage::of(sites.flat_map(|(site, samples)| samples.iter().map(move |it| (site, it))).collect(), self.operations)
    }

    /// How a function's copy of a loop ran. Where another target's compiler has made other copies, theirs stand for it.
    pub fn usage(&self, function: &str, position: &Position) -> Result<Usage<'_>, Absence> {
        let is_loop = |site: &Site| site.position.as_ref().is_some_and(|own| own.name == position.name);
        let is_here = |site: &Site| is_loop(site) && site.function == function;
        let is_alike =
            |site: &Site| is_here(site) && site.position.as_ref().is_some_and(|it| it.copies == position.copies);
        let usage = if self.sites.iter().any(|(site, _)| is_alike(site)) {
            self.usage_where(|site| is_here(site) && site.position.as_ref() == Some(position))
        } else if self.has_copies(function, position) {
            None
        } else {
            self.usage_where(is_here).or_else(|| self.usage_where(is_loop))
        };
        usage.ok_or_else(|| absence(&self.compiled, &position.name))
    }

    /// Whether the function that was instrumented had just these copies of the loop.
    pub fn has_copies(&self, function: &str, position: &Position) -> bool {
        self.compiled.contains(&position.in_function(function))
    }

    /// The share of the work that a function does outside the loops that have sites of their own.
    pub fn share_outside_loops(&self, function: &str) -> f64 {
        self.usage_where(|site| site.position.is_none() && site.function == function).map_or(0.0, |it| it.share)
    }

    /// Each function that does work outside such loops, with its file and that work's share.
    pub fn shares_outside_loops(&self) -> impl Iterator<Item = (&Site, f64)> {
        let functions: BTreeMap<_, _> = self
            .sites
            .iter()
            .filter(|(site, _)| site.position.is_none())
            .map(|(site, _)| (&site.function, site))
            .collect();
        functions.into_values().map(|site| (site, self.share_outside_loops(&site.function)))
    }

    /// What a request needs to know of the loops in files of this base name.
    pub fn of_file(&self, file: &str) -> Vec<LoopWorkload> {
        let own = self.sites.iter().filter(|(site, _)| site.file == file);
        let names: BTreeSet<_> =
            own.filter_map(|(site, _)| Some((&site.position.as_ref()?.name, &site.function))).collect();
        let entry = |name: &String, function: Option<&String>| {
            let usage = self.usage_where(|site| {
                site.position.as_ref().is_some_and(|own| own.name == *name)
                    && function.is_none_or(|it| *it == site.function)
            })?;
            let invariants = if function.is_some() { &usage.heaviest_site().invariants[..] } else { &[] };
            let (workload, _) = usage.workload(invariants);
            Some(LoopWorkload { name: Some(name.clone()), function: function.cloned(), workload })
        };
        let anywhere = names.iter().map(|&(name, _)| (name, None)).collect::<BTreeSet<_>>();
        let in_functions = names.iter().map(|&(name, function)| (name, Some(function)));
        in_functions.chain(anywhere).filter_map(|(name, function)| entry(name, function)).collect()
    }
}

fn absence(compiled: &BTreeSet<String>, name: &str) -> Absence {
    let function = format!("{}{NAME_MARK}", name.rsplit_once(NAME_MARK).map_or(name, |(function, _)| function));
    match compiled.range(function.clone()..).next() {
        _ if compiled.contains(name) => Absence::Cold,
        Some(next) if next.starts_with(&function) => Absence::Stale,
        _ => Absence::Missing,
    }
}
