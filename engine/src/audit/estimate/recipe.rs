//! What a loop's body does, as its plan graph tells before and after each set of rewrites.

use crate::lower::{Lowering, Site};
use crate::source::{Compiler, Function, Program};
use crate::{Error, Request};
use model::error::within;
use sim::core::Core;
use std::collections::HashMap;
use vectorizer::graph::{Ending, GraphPlan, Work};
use vectorizer::{Plan, Width};

pub struct Recipe {
    pub function: String,
    pub location: String,
    /// Those that `compare` would try.
    pub plans: Vec<Plan>,
    /// By the rewrites that give them.
    pub bodies: HashMap<Vec<&'static str>, Vec<Work>>,
    /// Whether it stores where it loads.
    pub in_place: bool,
    pub vector_bits: u32,
    pub fixed_bits: u32,
}

impl Recipe {
    /// For each innermost loop, its recipe or why it has none.
    pub fn of_loops(request: &Request, core: &Core) -> Result<Vec<Result<Self, Error>>, Error> {
        if request.toolchain.is_some() {
            return Err(Error::Usage("estimates are only for lanecost's own compiler".into()));
        }
        let compiler = Compiler::new(&core.target, request);
        let program = Program::load(&compiler, &request.source, request.function.as_deref())?;
        let mut recipes = Vec::new();
        for function in &program.functions {
            let lowering = Lowering::new(&compiler, &request.source, &program.bitcode(function)?)?.guided(core);
            for site in lowering.sites(&function.symbol)? {
                if request.loop_location.as_ref().is_none_or(|wanted| site.matches(wanted)) {
                    let recipe = Self::new(core, &lowering, function, &site);
                    recipes.push(
                        recipe.map_err(|error| within(&format!("{} at {}", function.name, site.location), error)),
                    );
                }
            }
        }
        Ok(recipes)
    }

    fn new(core: &Core, lowering: &Lowering, function: &Function, site: &Site) -> Result<Self, Error> {
        let plans = lowering.candidates(&function.symbol, site)?;
        let describe = |plan: GraphPlan| {
            let described = lowering.describe(&function.symbol, site, &Plan::Own(plan))?;
            Ok::<_, Error>(described.expect("each plan of the graph has a description"))
        };
        let plain = describe(GraphPlan::new(Width::fixed(2), 1, Ending::ScalarEpilogue))?;
        let mut bodies = HashMap::from([(Vec::new(), plain.work)]);
        for plan in &plans {
            if let Plan::Own(own) = plan
                && !bodies.contains_key(&own.rewrites)
            {
                bodies.insert(own.rewrites.clone(), describe(own.clone())?.work);
            }
        }
        Ok(Self {
            function: function.name.clone(),
            location: site.location.clone(),
            plans,
            bodies,
            in_place: plain.in_place,
            vector_bits: core.target.vector_bits,
            fixed_bits: core.target.fixed_vector_bits(),
        })
    }
}
