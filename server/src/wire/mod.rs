//! What the API's requests and answers hold, shared by the server and its client.

mod core;
mod job;
mod problem;
mod question;

pub use self::core::CoreInfo;
pub use job::{BatchBody, BatchKernel, JobItem, RemeasureBody};
pub use problem::{Kind, Problem};
pub use question::{CandidateBody, CompareBody, FileBody, KernelBody, Language, TripBody, UnknownFields};
