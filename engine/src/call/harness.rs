//! One loop of a function, with every version of the function linked, and the arguments that it is called with.

use super::terms::Terms;
use super::tracer::Tracer;
use super::trial::{LAST_ELEMENT_SEEDS, Sizes, Trial};
use crate::callee::probe;
use crate::callee::{Callee, setup};
use crate::guest::Spares;
use crate::guest::memory_map::{self, BUFFERS};
use crate::interface::{ARGUMENTS, Object, Storage};
use crate::link::{Linked, Linker, variables_in};
use crate::lower::Site;
use crate::report::Argument;
use crate::request::Placement;
use crate::values::{Arguments, Bound, Dataset, Filler};
use crate::{Error, Request};
use itertools::Itertools;
use std::ops::Range;
use std::sync::Arc;

/// What is unmapped on each side of a buffer's region.
const GUARD: u64 = 1 << 16;

/// How far from a count one is looked for that the contract allows.
const NEARBY_COUNTS: u64 = 1 << 16;

/// A plan or a candidate.
#[derive(Clone, Debug, Default)]
pub struct Version {
    pub symbol: String,
    /// The same plan with no multiply fused into an add, if that is other code.
    pub unfused: Option<String>,
    /// The iterations in one step of each of its loops; `None` where they are not known, as for a candidate.
    pub steps: Option<Vec<u64>>,
    /// The counts that have code of their own.
    pub widths: Vec<u64>,
    /// Whether it is known to differ from the scalar plan only in a loop that accumulates nothing.
    pub is_elementwise: bool,
}

impl Version {
    pub fn is_candidate(&self) -> bool {
        self.steps.is_none()
    }
}

/// Where an object lies when buffers are apart, and the room that it has.
#[derive(Clone, Default)]
pub struct Region {
    pub base: u64,
    pub range: Range<u64>,
}

pub struct Harness<'a> {
    pub request: &'a Request,
    pub callee: Arc<Callee>,
    pub linked: Arc<Linked>,
    pub scalar: Version,
    /// The copies of the loop among the interface's loops.
    pub loops: Vec<usize>,
    /// Whether the loop lies inside another.
    pub is_nested: bool,
    /// With which the count is the bound of the loop.
    pub arguments: Arguments,
    /// The arguments of timed calls, where `trip` is something else than the loop's bound.
    pub timed_arguments: Option<Arguments>,
    pub placement: Placement,
    /// What the source's pragmas and the user's contract allow, besides what they say of single arguments.
    pub terms: Terms,
    /// The loop's trip count, if nothing that the caller passes changes it.
    pub constant_trip: Option<u64>,
    /// Those of the request's arguments and assumptions that apply to this function.
    pub taken: Vec<String>,
    /// What a reader should know about how it is called.
    pub notes: Vec<String>,
    /// Whether a pragma forces the loop to be vectorized.
    is_forced: bool,
    tracers: Spares<Tracer>,
}

impl<'a> Harness<'a> {
    /// `objects` define the versions' symbols, and the first to define a variable holds. The first version is the scalar
    /// one, which the others must agree with.
    pub fn new(
        linker: Linker,
        request: &'a Request,
        callee: &Arc<Callee>,
        site: &Site,
        objects: &[&[u8]],
        probe: &[u8],
        versions: &[Version],
    ) -> Result<Self, Error> {
        let (variables, notes) = without_folded_globals(callee, objects);
        let objects = objects.iter().copied().chain(callee.setup.as_deref()).chain([probe]).collect_vec();
        let symbols = versions.iter().flat_map(|version| version.unfused.iter().chain([&version.symbol]));
        let roots = symbols.cloned().chain([probe::SYMBOL, setup::ENTRY].map(String::from));
        Ok(Self {
            request,
            callee: callee.clone(),
            linked: Arc::new(Linked::new(
                linker,
                &callee.compiler,
                &request.source,
                &objects,
                &roots.unique().collect_vec(),
            )?),
            scalar: versions[0].clone(),
            loops: callee.interface.loops_at(&site.location, site.number),
            arguments: Arguments::plain(variables),
            timed_arguments: None,
            placement: request.placement,
            terms: Terms { reorder: site.reassociates, ..Terms::default() },
            is_forced: site.is_forced,
            is_nested: site.is_nested,
            constant_trip: None,
            taken: Vec::new(),
            notes,
            tracers: Spares::default(),
        })
    }

    /// How the function is called.
    pub fn arguments(&self) -> Vec<Argument> {
        let setup = self.request.setup.iter().map(|file| Argument { name: "set-up".into(), value: file.name.clone() });
        setup.chain(self.arguments_for(Sizes::Timed).describe()).collect()
    }

    pub fn arguments_for(&self, sizes: Sizes) -> &Arguments {
        self.timed_arguments.as_ref().filter(|_| sizes == Sizes::Timed).unwrap_or(&self.arguments)
    }

    /// The nearest count that the terms and the user's contract allow.
    pub fn allowed_count(&self, terms: &Terms, sizes: Sizes, count: u64) -> u64 {
        let arguments = self.arguments_for(sizes);
        if arguments.exit.as_ref().is_some_and(|exit| exit.is_timed && sizes == Sizes::Timed) {
            // The count is the place of the exit, which no contract limits.
            return count;
        }
        let limited =
            arguments.bounds().filter_map(|(id, size)| Some((size, arguments.limits.get(&id)?))).collect_vec();
        let is_allowed = |count: &u64| {
            terms.counts.allows(*count as i64) && limited.iter().all(|(size, limits)| limits.allows(size.at(*count)))
        };
        let lowest = limited.iter().map(|(size, limits)| (limits.low - size.offset) / size.scale.abs());
        let highest = limited.iter().map(|(size, limits)| (limits.high - size.offset) / size.scale.abs());
        let start = lowest.fold(count as i64, i64::max).max(terms.counts.low);
        let start = highest.fold(start, i64::min).min(terms.counts.high).max(0) as u64;
        let nearby = (start..start + NEARBY_COUNTS).chain((start.saturating_sub(NEARBY_COUNTS)..start).rev());
        nearby.into_iter().find(is_allowed).unwrap_or(count)
    }

    /// A trial in which the loop is as long as the count, and that is sure to end.
    pub fn plain_trial(&self, count: u64) -> Trial {
        let exit = self.arguments.exit.as_ref().and_then(|exit| match exit.bound {
            Bound::Trip => None,
            Bound::Fixed(most) => Some(count.max(1)).filter(|&tested| exit.is_timed && tested <= most),
            Bound::None => Some(count.max(1)),
        });
        Trial { exit, ..Trial::plain(count) }
    }

    /// The call that is timed at a trip count.
    pub fn timed_trial(&self, count: u64) -> Trial {
        let Some(timed) = &self.timed_arguments else {
            return self.plain_trial(self.allowed_count(&self.terms, Sizes::Plain, count));
        };
        let count = self.allowed_count(&self.terms, Sizes::Timed, count);
        let exit = timed.exit.as_ref().and_then(|exit| exit.tested_when_timed(count));
        Trial { sizes: Sizes::Timed, exit, ..Trial::plain(count) }
    }

    /// The names that `--arg` takes.
    pub fn argument_names(&self) -> String {
        self.arguments.names()
    }

    /// The linked program, with its symbols.
    pub fn image(&self) -> &sim::Image {
        &self.linked.image
    }

    /// Whether the compiler's own vector code may flush denormals: MVE always does, and LLVM uses it regardless. So
    /// does 32-bit NEON, which LLVM uses where a pragma forces it to vectorize.
    pub fn may_flush(&self) -> bool {
        let target = &self.linked.target;
        let is_forced_to_neon = self.is_forced && target.isa.description().vectors_fuse_differently;
        self.callee.interface.floats.relaxed || target.triple.contains("m.main") || is_forced_to_neon
    }

    pub fn can_end_early(&self) -> bool {
        self.arguments.fields().any(|(_, field)| field.stride != 0 && !field.roles.exits.is_empty())
    }

    /// Whether the trips are lanecost's own choice, and so not worth a long wait.
    pub fn is_sweep(&self) -> bool {
        self.request.is_sweep() && !self.request.has_observed_trips() && self.constant_trip.is_none()
    }

    fn dataset(&self, Trial { count, data, seed, exit, evenly_sized, .. }: Trial) -> Dataset<'_> {
        let (floats, denormals) = (&self.callee.interface.floats, !self.may_flush());
        let calm_until =
            if LAST_ELEMENT_SEEDS.contains(&seed) { count as i64 - 1 } else { (count * (seed % 4) / 4) as i64 };
        let is_bounded = self.arguments.exit.as_ref().is_some_and(|exit| exit.bound != Bound::None);
        let varies_keys = is_bounded && exit.is_none() && seed % 4 == 0;
        Dataset {
            kind: data,
            seed,
            calm: self.arguments.calm,
            calm_until,
            floats,
            denormals,
            evenly_sized,
            varies_keys,
        }
    }

    pub fn regions(&self) -> Vec<Region> {
        let objects = &self.arguments.objects;
        let buffers = objects.iter().filter(|object| object.storage == Storage::Buffer).count() as u64;
        let room = (BUFFERS.end - BUFFERS.start) / buffers.max(1) / GUARD * GUARD;
        let mut starts = (0..).map(|index| BUFFERS.start + index * room);
        let whole = |base: u64, size: u64| Region { base, range: base..base + size };
        let region = |(index, object): (usize, &Object)| match &object.storage {
            Storage::Call if index == ARGUMENTS => whole(memory_map::ARGUMENTS, object.declared_size),
            Storage::Call => whole(memory_map::RESULT, object.declared_size),
            Storage::Buffer => {
                let start = starts.next().expect("it is endless");
                Region { base: start + GUARD + room / 8 / GUARD * GUARD, range: start + GUARD..start + room }
            }
            Storage::Global { symbol, .. } => {
                self.linked.variable(symbol).map_or_else(Region::default, |found| whole(found.address, found.size))
            }
            Storage::Private => Region::default(),
        };
        objects.iter().enumerate().map(region).collect()
    }

    pub fn filler<'k>(&'k self, trial: Trial, bases: &'k [u64]) -> Filler<'k> {
        let Trial { count, sizes, exit, range, nudge, .. } = trial;
        let (arguments, files, data) = (self.arguments_for(sizes), &self.request.data, self.dataset(trial));
        let variation = if let Sizes::Varied(variation) = sizes { variation } else { 0 };
        Filler { arguments, files, data, bases, count, largest: count, exit, variation, range, nudge }
    }

    /// Whether it is a buffer of numbers that can be put anywhere.
    pub fn is_plain_array(&self, object: usize) -> bool {
        let own = &self.arguments.objects[object];
        let is_flat = own.fields.iter().all(|field| field.stride != 0 && field.pointee.is_none());
        own.storage == Storage::Buffer && is_flat && !own.is_opaque() && !self.arguments.has_rows(object)
    }

    /// Each buffer has a region of its own, with nothing mapped on either side.
    pub fn tracer(&self) -> Result<Tracer, Error> {
        let open = || {
            let buffers = self.regions().into_iter().zip(&self.arguments.objects);
            self.open_tracer(
                buffers.filter(|(_, object)| object.storage == Storage::Buffer).map(|(region, _)| region.range),
            )
        };
        self.tracers.take().map_or_else(open, Ok)
    }

    /// Buffers can lie anywhere, as they do when timed.
    pub fn timing_tracer(&self) -> Result<Tracer, Error> {
        self.open_tracer(std::iter::once(BUFFERS))
    }

    fn open_tracer(&self, mapped: impl Iterator<Item = Range<u64>>) -> Result<Tracer, Error> {
        let ranges = self.regions().into_iter().map(|region| region.range);
        let mut tracer = Tracer::open(&self.callee, &self.linked, ranges)?;
        for range in mapped {
            tracer.machine.map(range.start, range.end - range.start)?;
        }
        Ok(tracer)
    }

    /// Lets [`Self::tracer`] give it out again.
    pub fn put_back(&self, tracer: Tracer) {
        if tracer.is_small() {
            self.tracers.give(tracer);
        }
    }
}

/// The function's objects, with no say for the caller in globals that the optimiser has done away with.
fn without_folded_globals(callee: &Callee, objects: &[&[u8]]) -> (Vec<Object>, Vec<String>) {
    let (kept, mut notes, mut all) = (variables_in(objects), Vec::new(), callee.interface.objects.clone());
    for object in &mut all {
        if let Storage::Global { symbol, initialised, is_static: true } = &object.storage
            && !kept.contains(symbol)
        {
            if !initialised {
                notes.push(format!("`{}` is static, and the compiler has optimised it away", object.name));
            }
            object.storage = Storage::Private;
        }
    }
    (all, notes)
}
