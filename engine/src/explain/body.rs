//! The steady state of a bare loop body. It is timed without being run, so no data and no arguments are needed.

use super::account;
use crate::link::{REGION_END, REGION_START, assemble};
use crate::request::Source;
use crate::source::Compiler;
use crate::time::Cost;
use crate::{Error, Request};
use itertools::Itertools;
use llvm::mc::Flow;
use model::explanation::{Case, ExplainedPlan, PlanCode, STEADY_STATE};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use regex::Regex;
use sim::core::Core;
use sim::timing::{Profiler, Timer};
use sim::{Code, Image, InstId, Observer, Permission, Segment, Step, Symbol, Trace};
use std::ops::Range;

/// Where the code is taken to lie. It starts a line of the cache, as an aligned loop does.
const BASE: u64 = 0x1_0000;
/// About how many instructions warm the core up, and how many are then timed.
const INSTRUCTIONS: usize = 20_000;
const MOST_INSTRUCTIONS: usize = 100_000;

const NOTE: &str = "Nothing was verified, and the code was not run. Every load hits the first cache and waits for no \
                    store, and only the last branch is taken. Give --prototype to time real calls.";

/// Each marked region; or else each innermost loop; or else the whole file.
pub fn cases(core: &Core, request: &Request) -> Result<Vec<Case>, Error> {
    let Source { name, text } = &request.source;
    let source = Source { name: name.clone(), text: format!("{text}\n{}", missing_labels(text)) };
    let object = assemble(&Compiler::new(&core.target, request), &source)?;
    let file = object::File::parse(&*object).map_err(sim::Error::from)?;
    let is_marked = file.symbols().any(|symbol| symbol.name().is_ok_and(|name| name.starts_with(REGION_START)));
    let mut cases = Vec::new();
    for section in file.sections().filter(|section| section.kind() == SectionKind::Text && section.size() > 0) {
        let labels = file.symbols().filter(|symbol| symbol.section_index() == Some(section.index()));
        let labels = labels
            .filter_map(|symbol| Some((symbol.name().ok()?, BASE + (symbol.address() & !u64::from(!file.is_64())))));
        let labels = labels.sorted_by_key(|(_, address)| *address).collect_vec();
        let bytes = section.data().map_err(sim::Error::from)?.to_vec();
        let whole = BASE..BASE + bytes.len() as u64;
        let segment = Segment { address: BASE, size: bytes.len() as u64, bytes, permission: Permission::Execute };
        let mut image = Image { segments: vec![segment], ..Image::default() };
        let functions = labels.iter().filter(|(label, _)| !label.is_empty() && !label.starts_with(['.', '$']));
        image.symbols.extend(functions.map(|&(label, address)| (label.into(), Symbol { address, size: 1 })));
        let regions = if is_marked {
            marked(&labels, whole.end)
        } else {
            loops(&Code::straight(&core.target, &image, whole.clone())?)
        };
        for region in if regions.is_empty() && !is_marked { vec![whole] } else { regions } {
            let before = image.symbols.iter().filter(|(_, symbol)| symbol.address <= region.start);
            let (function, start) = before
                .map(|(label, symbol)| (symbol.address, &**label))
                .max()
                .map_or((&**name, BASE), |(start, label)| (label, start));
            if request.function.as_ref().is_none_or(|wanted| wanted == function) {
                let location = format!("{function}+{:#x}", region.start - start);
                let plans = vec![steady_state(core, &image, region, function)?];
                let (function, trip) = (function.into(), STEADY_STATE.into());
                cases.push(Case { function, location, trip, plans, contrasts: Vec::new(), notes: vec![NOTE.into()] });
            }
        }
    }
    if cases.is_empty() {
        let within =
            request.function.as_ref().map(|function| format!(" under the label `{function}`")).unwrap_or_default();
        return Err(Error::Usage(format!("{name} has no loop or marked region{within}")));
    }
    Ok(cases)
}

/// Definitions of the local labels that a piece cut from a listing jumps to, but does not hold.
fn missing_labels(text: &str) -> String {
    let label = Regex::new(r"(\.L[\w.$]+)(\s*[:=])?").expect("it is valid");
    let (defined, used): (Vec<_>, Vec<_>) = label.captures_iter(text).partition(|found| found.get(2).is_some());
    let missing =
        used.iter().map(|found| &found[1]).unique().filter(|name| !defined.iter().any(|found| found[1] == **name));
    missing.filter(|name| !text.contains(&format!(".set {name}"))).map(|name| format!("{name}:\n")).collect()
}

fn marked(labels: &[(&str, u64)], end: u64) -> Vec<Range<u64>> {
    let at = |prefix: &'static str| {
        labels.iter().filter(move |(label, _)| label.starts_with(prefix)).map(|(_, address)| *address)
    };
    let regions = at(REGION_START).dedup().map(|start| start..at(REGION_END).find(|&end| end > start).unwrap_or(end));
    regions.filter(|region| !region.is_empty()).collect()
}

/// From the target of each backward branch to that branch, if no other such stretch lies inside.
fn loops(code: &Code) -> Vec<Range<u64>> {
    let insts = (0..code.len() as u32).map(|id| code.inst(InstId(id))).collect_vec();
    let backward = insts.iter().filter_map(|inst| match inst.flow {
        // A branch that the linker has yet to fill in points at itself.
        Flow::Jump { target: Some(target), .. } if (BASE..inst.address).contains(&target) => Some(target..inst.end()),
        _ => None,
    });
    let returns =
        |stretch: &Range<u64>| insts.iter().any(|inst| inst.flow == Flow::Return && stretch.contains(&inst.address));
    let all = backward.filter(|stretch| !returns(stretch)).collect_vec();
    let holds_another = |outer: &Range<u64>| {
        all.iter().any(|inner| inner != outer && outer.start <= inner.start && inner.end <= outer.end)
    };
    all.iter().filter(|each| !holds_another(each)).cloned().collect()
}

fn steady_state(core: &Core, image: &Image, region: Range<u64>, function: &str) -> Result<ExplainedPlan, Error> {
    let code = Code::straight(&core.target, image, region.clone())?;
    let steps = (0..code.len() as u32).map(|id| Step { inst: InstId(id), accesses: 0 }).collect_vec();
    if steps.len() > MOST_INSTRUCTIONS {
        return Err(Error::Limit(format!("a loop body is limited to {MOST_INSTRUCTIONS} instructions")));
    } else if steps.last().is_none_or(|last| code.inst(last.inst).end() < region.end) {
        return Err(Error::Usage(format!("`{function}` has bytes that are no instruction of {}", core.name)));
    }
    let (trace, iterations) =
        (Trace { steps: &steps, accesses: &[], next: region.start }, INSTRUCTIONS.div_ceil(steps.len()).max(8));
    let (mut timer, mut profiler) = (Timer::new(core), Profiler::default());
    (0..iterations).try_for_each(|_| timer.observe(&code, trace))?;
    let warm = timer.cycles();
    (0..iterations).try_for_each(|_| profiler.observe(&mut timer, &code, trace, 1.0 / iterations as f64))?;
    let cycles = ((timer.cycles() - warm) / iterations as f64 * 100.0).round() / 100.0;
    let cost = Cost {
        cycles,
        interval: 0.0,
        instructions: steps.len() as f64,
        sampled: false,
        masked: false,
        on_cores: Vec::new(),
    };
    let account =
        account::of(&cost, profiler.finish(&timer, cycles), &code, &account::Functions::of_body(image, function, BASE));
    Ok(ExplainedPlan { plan: "loop body".into(), account, code: PlanCode::default() })
}
