//! The one file of a record. Compilers and programs append entries to it, each in a single write.
//!
//! An entry is a list of little-endian 64-bit words, and then a [`Note`] as JSON, which may be empty. A sample has the
//! words that [`Field`] names and then a value for each invariant of its site. Any other entry has only the first two.

use super::Site;
use serde::{Deserialize, Serialize};

pub const FILE_NAME: &str = "samples";

const MAGIC: u32 = u32::from_le_bytes(*b"lcw1");

/// The place of each word.
#[derive(Clone, Copy)]
pub enum Field {
    /// What [`header`] gives.
    Header,
    NoteBytes,
    /// What [`Site::id`] gives.
    Site,
    /// The operations that the sample stands for.
    Weight,
    /// Those of the sampled call.
    Operations,
    Iterations,
    /// How often the call entered the innermost loop.
    Rows,
    /// The trip count of the last of those.
    Trip,
    /// Four bits for each of the last 16 calls' trip counts.
    History,
    FirstInvariant,
}

#[derive(Serialize, Deserialize)]
pub enum Note {
    /// It comes with the first sample that a process takes at the site.
    Site(Site),
    /// The names of a file's loops, as it is instrumented.
    Compiled(Vec<String>),
}

pub(super) struct Sample(pub(super) Vec<u64>);

impl Sample {
    pub fn get(&self, field: Field) -> u64 {
        self.0[field as usize]
    }

    pub fn invariant(&self, index: usize) -> Option<i64> {
        self.0.get(Field::FirstInvariant as usize + index).map(|&word| word as i64)
    }
}

/// The first word of an entry that has so many.
pub fn header(words: usize) -> u64 {
    u64::from(MAGIC) | (words as u64) << 32
}

impl Site {
    pub fn id(&self) -> u64 {
        let hash = blake3::hash(&serde_json::to_vec(self).expect("it is plain data"));
        u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash is longer"))
    }
}

impl Note {
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it is plain data")
    }

    /// An entry that has no sample.
    pub fn to_entry(&self) -> Vec<u8> {
        let note = self.to_bytes();
        [&header(2).to_le_bytes()[..], &(note.len() as u64).to_le_bytes(), &note].concat()
    }
}
