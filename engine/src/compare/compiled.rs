//! A request, compiled as far as all of its loops share.

use crate::callee::Callee;
use crate::contract::Assumption;
use crate::error::within;
use crate::guest::Spares;
use crate::link::{Compiled, Linker};
use crate::lower::{Lowering, Site, start_workers};
use crate::request::ALL_PLANS;
use crate::source::profile::trip_counts;
use crate::source::recorded::RecordedLoops;
use crate::source::{Compiler, Function, Program};
use crate::{Error, Request, Trip};
use itertools::Itertools;
use model::recording::Workload;
use rayon::prelude::*;
use sim::core::{Core, CoreSet};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use vectorizer::{Options, Plan};

pub struct CompiledRequest<'a> {
    pub request: &'a Request,
    /// The first of `cores`, all of which run the same code.
    pub core: Core,
    pub cores: CoreSet,
    pub compiler: Compiler,
    pub(super) program: Program,
    /// Empty for every plan.
    pub(super) plans: Vec<Plan>,
    pub(super) candidates: Vec<Compiled<'a>>,
    /// Serves every function that the source exports.
    shared: OnceLock<Result<Arc<Lowering>, Error>>,
    pub(super) linkers: Spares<Linker>,
    /// The mean trip count that the profile saw, by loop.
    pub(super) profile: Option<BTreeMap<String, u64>>,
    recorded: Option<RecordedLoops<'a>>,
}

/// One loop to be measured.
pub struct AskedLoop {
    pub callee: Arc<Callee>,
    pub lowering: Arc<Lowering>,
    pub site: Site,
    /// What a record says of it.
    pub(super) recorded: Option<Workload>,
    pub(super) is_only_loop: bool,
    /// Whether or not they were asked for.
    pub(super) loops_in_function: usize,
}

impl<'a> CompiledRequest<'a> {
    pub fn new(request: &'a Request) -> Result<Self, Error> {
        let cores = crate::cores::resolve_set(request)?;
        let core = cores.cores[0].clone();
        let compiler = Compiler::new(&core.target, request);
        let plans = wanted_plans(request)?;
        compiler.system().require(Options::from_flags(&request.flags).vector_library())?;
        request.assumptions.iter().try_for_each(|text| text.parse::<Assumption>().map(drop))?;
        let linkers = Spares::default();
        // Other cores would be idle while the front end runs. What fails here fails again where it is needed.
        let get_ready = || {
            start_workers(&request.flags);
            Linker::start().into_iter().for_each(|linker| linkers.give(linker));
            cores.cores.iter().for_each(Core::prepare);
        };
        let (program, ()) =
            rayon::join(|| Program::load(&compiler, &request.source, request.function.as_deref()), get_ready);
        let mut program = program?;
        let only = program.functions.iter().exactly_one().ok();
        let candidates: Vec<_> =
            request.candidates.par_iter().map(|each| Compiled::new(&compiler, each, only)).collect();
        let has_candidate = |function: &Function| candidates.iter().any(|candidate| candidate.defines(function));
        if program.functions.iter().any(has_candidate) {
            program.functions.retain(has_candidate);
        }
        let profile =
            request.profile.as_ref().map(|profile| trip_counts(&compiler, &request.source, profile)).transpose()?;
        let recorded = request.workloads.as_ref().map(|all| RecordedLoops::new(&compiler, &request.source, all));
        Ok(Self {
            recorded: recorded.transpose()?,
            request,
            core,
            cores,
            compiler,
            program,
            plans,
            candidates,
            shared: OnceLock::new(),
            linkers,
            profile,
        })
    }

    pub(super) fn is_one_function(&self) -> bool {
        self.program.functions.len() == 1
    }

    /// The function's loops that were asked for, and the locations of all that it has.
    pub(super) fn loops(&self, function: &Function) -> Result<(Vec<AskedLoop>, Vec<String>), Error> {
        let bitcode = self.program.bitcode(function)?;
        let open = || {
            let lowering = Lowering::new(&self.compiler, &self.request.source, &bitcode)?;
            Ok(Arc::new(if self.plans.is_empty() { lowering.guided(&self.core) } else { lowering }))
        };
        let lowering = if function.is_exported() { self.shared.get_or_init(open).clone() } else { open() }?;
        let callee = || Callee::new(&self.compiler, self.request, function, &bitcode).map(Arc::new);
        let (sites, callee) = rayon::join(|| lowering.sites(&function.symbol), callee);
        let (mut sites, callee) = (sites?, callee?);
        // The optimiser makes copies of outer loops for when the inner ones do not run. No call is timed in those.
        let locations = sites.iter().map(|site| site.location.clone()).collect_vec();
        sites.retain(|site| !locations.iter().any(|inner| callee.encloses(&site.location, inner)));
        if sites.is_empty() {
            return Err(Error::Kernel(format!("`{}` has no loop", function.name)));
        }
        let loops_in_function = sites.len();
        let all = sites.iter().map(|site| site.location.clone()).collect();
        sites.retain(|site| self.request.loop_location.as_ref().is_none_or(|wanted| site.matches(wanted)));
        let is_only_loop = sites.len() == 1;
        let asked = sites.into_iter().map(|site| AskedLoop {
            callee: callee.clone(),
            lowering: lowering.clone(),
            recorded: self.recorded.as_ref().and_then(|all| all.of(&function.symbol, &site)).cloned(),
            site,
            is_only_loop,
            loops_in_function,
        });
        Ok((asked.collect(), all))
    }
}

impl AskedLoop {
    /// The trips that plans are made for: those that were asked for and the recorded one, or else the sweep.
    pub(super) fn asked_trips(&self, request: &Request) -> Vec<Trip> {
        let recorded = self.recorded.iter().map(|workload| &workload.trip);
        let asked = request.trips.iter().filter(|_| !request.is_sweep());
        let trips = asked.chain(recorded).cloned().unique_by(Trip::to_string).collect_vec();
        if trips.is_empty() { Trip::sweep() } else { trips }
    }

    pub(super) fn locate(&self, error: Error) -> Error {
        if self.is_only_loop { error } else { within(&self.site.location, error) }
    }
}

pub(super) fn is_all(plan: &str) -> bool {
    plan.eq_ignore_ascii_case(ALL_PLANS)
}

fn wanted_plans(request: &Request) -> Result<Vec<Plan>, Error> {
    let names = request.candidates.iter().map(|candidate| &candidate.name).collect_vec();
    if let Some(name) = names.iter().duplicates().next() {
        return Err(Error::Usage(format!("two candidates are named `{name}`")));
    }
    if let Some(name) = names.iter().find(|name| name.parse::<Plan>().is_ok() || **name == ALL_PLANS) {
        return Err(Error::Usage(format!("`{name}` is the name of a plan: give the candidate another")));
    }
    let plans = request.plans.iter().filter(|name| !names.contains(name) && !is_all(name));
    let plans = plans.map(|name| name.parse::<Plan>().map_err(|error| Error::Usage(error.to_string())));
    let scalar = (!names.is_empty()).then_some(Ok(Plan::Scalar));
    let plans = scalar.into_iter().chain(plans).collect::<Result<_, _>>()?;
    Ok(if request.plans.iter().any(|name| is_all(name)) { Vec::new() } else { plans })
}
