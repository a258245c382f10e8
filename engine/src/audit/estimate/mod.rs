//! Ranks the plans of a loop without running them, by a model that is fitted to measured loops.

mod fit;
mod recipe;
mod terms;

pub use fit::fit;
pub use model::estimate::{Estimate, Estimates, Ranking, Validation};

use crate::{Error, Request, Trip};
use itertools::Itertools;
use recipe::Recipe;
use serde::{Deserialize, Serialize};
use std::time::Instant;
use terms::{Terms, Workload};
use vectorizer::Plan;

/// The cycles for each thing that a plan does, on one core.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    pub core: String,
    /// The lanecost that fitted it. A later one takes it while its terms are the same.
    pub version: String,
    pub validation: Validation,
    weights: Vec<f64>,
}

fn predict(weights: &[f64], terms: &Terms) -> f64 {
    weights.iter().zip(terms).map(|(weight, term)| weight * term).sum()
}

impl Model {
    pub fn estimate(&self, request: &Request) -> Result<Estimates, Error> {
        if self.weights.len() != terms::COUNT {
            return Err(Error::Usage("the model is from another build of lanecost: fit it again".into()));
        }
        let core = crate::cores::resolve(request)?;
        if core.name != self.core {
            return Err(Error::Usage(format!("the model is for {}, not {}", self.core, core.name)));
        }
        let (recipes, failures): (Vec<_>, Vec<_>) = Recipe::of_loops(request, &core)?.into_iter().partition_result();
        let failures = failures.iter().map(Error::to_string).collect_vec();
        if recipes.is_empty() {
            return Err(Error::Unsupported(format!("no loop can be estimated. {}", failures.join("; "))));
        }
        let trips = if request.trips.is_empty() { &Trip::sweep() } else { &request.trips };
        let rankings = recipes.iter().cartesian_product(trips).map(|(recipe, trip)| self.rank(recipe, trip)).collect();
        Ok(Estimates { estimate: true, core: core.name, validation: self.validation.clone(), rankings, failures })
    }

    fn rank(&self, recipe: &Recipe, trip: &Trip) -> Ranking {
        let (started, workload) = (Instant::now(), Workload::of(trip));
        let estimate = |plan: &Plan| {
            Some(Estimate {
                plan: plan.clone(),
                estimated_cycles: predict(&self.weights, &workload.terms(recipe, plan)?),
            })
        };
        let plans = recipe.plans.iter().filter_map(estimate);
        let plans = plans.sorted_by(|a, b| a.estimated_cycles.total_cmp(&b.estimated_cycles)).collect();
        let (function, location) = (recipe.function.clone(), recipe.location.clone());
        Ranking { function, location, trip: trip.to_string(), microseconds: started.elapsed().as_micros(), plans }
    }
}
