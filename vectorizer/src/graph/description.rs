//! What is shown of a plan without applying it.

use super::Work;
use serde::{Deserialize, Serialize};

/// What a plan does to a loop.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// For people: the loops that run, the rows of the grammar that fired, and the nodes of the body.
    pub graph: String,
    /// The names of the rules that fired, in order.
    pub rules: Vec<String>,
    /// What each node of the body does.
    pub work: Vec<Work>,
    /// Whether the body stores where it loads.
    pub in_place: bool,
}
