//! The loops of the source, as the vectorizer meets them.

use super::assumed::Assumed;
use llvm::ir::Function;
use serde::{Deserialize, Serialize};
use vectorizer::source_loops::NUMBER_HINT;
use vectorizer::{Code, Location, Loop, Pipeline, Plan};

/// One innermost loop of the source. Unswitching, unrolling and inlining can leave any number of copies of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// `file:line`, and the column too where a line has several loops. Without debug information, `function#number`.
    pub location: String,
    /// Whether the source lets the function's floating-point arithmetic be reordered.
    pub reassociates: bool,
    /// Whether it carries a floating-point value, such as a sum, that must keep its order.
    pub orders_floats: bool,
    /// Whether a pragma forces it to be vectorized.
    pub is_forced: bool,
    /// Whether no iteration hands anything but a counter to the next.
    pub is_elementwise: bool,
    /// Whether it lies inside another loop.
    pub is_nested: bool,
    /// What its body does that no vector can.
    pub(super) obstacles: Vec<String>,
    /// Which loop of the source it is, in a function of several loops that has no debug information.
    pub number: Option<u64>,
    pub(super) assumed: Assumed,
    pub(super) start: Option<Location>,
    /// Which of the function's innermost loops are copies of this one.
    pub(super) copies: Vec<usize>,
}

/// The plan for one loop of a whole file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub symbol: String,
    pub site: Site,
    pub plan: Plan,
}

impl Site {
    /// Stands for the block of a function whose source has no loop.
    pub(super) fn without_loop(symbol: &str, reassociates: bool) -> Self {
        Self { location: format!("{symbol}#1"), reassociates, ..Self::default() }
    }

    /// Lets its copies among the loops use the user's contract. The baselines never do, so they stay as they are.
    pub(super) fn grant_assumed(&self, code: &Code, loops: &[Loop], copies: &[usize], plan: Option<&Plan>) {
        if !matches!(plan, Some(Plan::Scalar | Plan::Slp | Plan::Llvm)) {
            self.assumed.grant_to_function(code.function());
            copies
                .iter()
                .map(|&index| &loops[index])
                .filter(|each| each.exists())
                .for_each(|each| self.assumed.grant(each));
        }
    }

    /// Whether the user means this loop by `file:line`, `file:line:column` or a line alone.
    pub fn matches(&self, wanted: &str) -> bool {
        let wanted = wanted.rsplit('/').next().unwrap_or_default();
        wanted == self.location
            || self.start.as_ref().is_some_and(|start| wanted == start.to_string() || wanted.parse() == Ok(start.line))
    }
}

/// Groups a function's innermost loops by where they start in the source.
pub fn sites(pipeline: &Pipeline, function: Function) -> Vec<Site> {
    let reassociates = pipeline.reassociates(function);
    let loops = pipeline.loops(function);
    let starts: Vec<Option<Location>> = loops.iter().map(Loop::location).collect();
    let mut sites: Vec<Site> = Vec::new();
    for (index, start) in starts.iter().enumerate() {
        let is_elementwise = loops[index].is_elementwise();
        let number = loops[index].hints().number(NUMBER_HINT);
        let is_same =
            |site: &&mut Site| (start.is_some() || number.is_some()) && (&site.start, site.number) == (start, number);
        if let Some(site) = sites.iter_mut().find(is_same) {
            site.copies.push(index);
            site.is_elementwise &= is_elementwise;
            continue;
        }
        let shares_line = |start: &Location| {
            starts.iter().flatten().any(|other| other != start && other.to_string() == start.to_string())
        };
        let location = match start {
            Some(start) if shares_line(start) => format!("{start}:{}", start.column),
            Some(start) => start.to_string(),
            None => format!("{}#{}", function.name(), index + 1),
        };
        let orders_floats = !reassociates && loops[index].carries_floats();
        sites.push(Site {
            location,
            reassociates,
            orders_floats,
            is_elementwise,
            is_nested: loops[index].enclosing(1).is_some(),
            obstacles: super::obstacles::in_body(&loops[index]),
            is_forced: loops[index].hints().allow_reordering(),
            number,
            assumed: Assumed::default(),
            start: start.clone(),
            copies: vec![index],
        });
    }
    sites.sort_by(|one, other| one.start.cmp(&other.start));
    sites
}
