//! Applies or describes a plan for a block.

use super::draft::{Draft, Setting};
use super::rows::{RowLoop, Version};
use super::{BlockPlan, FixedBlock, Scope, row_loops, width};
use crate::graph::Description;
use crate::graph::editor::allow_512_bits;
use crate::graph::patterns::Rule;
use crate::graph::target::Target;
use crate::refusal::require;
use crate::{Code, Loop, Refusal};
use itertools::Itertools;

/// The hint on a loop of a fixed block that has its plan, and runs only if that plan's tests fail.
const FALLBACK: &str = "lanecost.fallback";

/// The bytes for which a row that is a `memset` or a `memcpy` gets code of its own.
const CALL_LENGTHS: [u32; 5] = [16, 8, 4, 32, 64];

pub(super) fn target_of(code: &Code) -> Result<Target, Refusal> {
    let function = code.function;
    require(function.data_layout().pointer_bits() == 64, Refusal::ShortPointers)?;
    // A load may span bytes that the source does not read.
    let sanitizers = ["sanitize_address", "sanitize_hwaddress", "sanitize_memory", "sanitize_thread"];
    require(!sanitizers.iter().any(|name| function.has_attribute(name)), Refusal::SanitizedBlock)?;
    Target::of_function(function, &code.analyses, false)
}

/// Applies a plan's patterns. Each of its families has to match in some draft.
fn rewrite<'a, 'm: 'a>(
    drafts: impl Iterator<Item = &'a mut Draft<'m>>,
    setting: &Setting,
) -> Result<Vec<&'static Rule>, Refusal> {
    let (mut matched, mut rules) = (Vec::new(), Vec::new());
    drafts.for_each(|draft| draft.rewrite(setting.target, &setting.plan.rewrites, &mut matched, &mut rules));
    let unmatched = setting.plan.rewrites.iter().find(|family| !matched.contains(family));
    unmatched.map_or(Ok(rules), |family| Err(Refusal::NoMatch(family.to_string())))
}

pub(super) fn row_drafts<'m>(
    site: &Loop<'m>,
    setting: &Setting<'_, 'm>,
) -> Result<(RowLoop<'m>, Vec<Version<'m>>), Refusal> {
    let levels = u32::from(setting.plan.scope != Scope::Rows);
    let rows = RowLoop::of(&site.enclosing(levels).ok_or(Refusal::NoParent)?)?;
    let widths = match setting.plan.widths() {
        [] if let Some(length) = width::call_length(site).filter(|_| levels == 0) => {
            CALL_LENGTHS.map(|bytes| Some((length, bytes))).into()
        }
        [] => vec![None],
        widths => widths.iter().map(|&width| width::bound_for(&rows, site, width).map(Some)).try_collect()?,
    };
    let versions = widths.into_iter().map(|width| rows.version(setting, width)).try_collect()?;
    Ok((rows, versions))
}

/// Whether the plan for a fixed block has covered a loop, given that no other kind of plan has been applied yet.
pub fn has_fixed_plan(site: &Loop) -> bool {
    !site.exists() || site.hints().number(FALLBACK).is_some()
}

/// Replaces a fixed block, and drops its function's analyses. After an error nothing has changed.
pub fn apply_fixed(block: &FixedBlock, plan: &BlockPlan) -> Result<(), Refusal> {
    require(plan.scope == Scope::Fixed, Refusal::Vanished)?;
    let (code, target) = (&block.code, &target_of(&block.code)?);
    let setting = &Setting { plan, target, analyses: &code.analyses };
    let mut draft = block.draft(setting)?;
    rewrite([&mut draft].into_iter(), setting)?;
    allow_512_bits(code.function, target);
    for each in Loop::all(&code.analyses, code.function).iter().filter(|each| block.holds(each)) {
        each.set_hints(&each.hints().with_flag(FALLBACK, true));
    }
    block.replace(&draft, target.register_bits);
    code.analyses.invalidate(code.function);
    Ok(())
}

/// Replaces what a plan for this loop covers. After an error, only the form of the function's loops has changed.
pub fn apply(site: &Loop, plan: &BlockPlan) -> Result<(), Refusal> {
    if plan.scope == Scope::Fixed {
        require(!has_fixed_plan(site), Refusal::Replaced)?;
        return apply_fixed(&FixedBlock::of(&site.code(), Some(site))?, plan);
    }
    site.canonicalize();
    let target = &target_of(&site.code())?;
    let setting = &Setting { plan, target, analyses: &site.analyses };
    let (rows, mut versions) = row_drafts(site, setting)?;
    rewrite(versions.iter_mut().map(|version| &mut version.draft), setting)?;
    allow_512_bits(site.function, target);
    row_loops::replace(&rows, &versions, target.register_bits);
    drop(rows);
    site.analyses.invalidate(site.function);
    Ok(())
}

/// A plan for rows needs its loop. Changes nothing but the form of the function's loops.
pub fn describe<'m>(code: &Code<'m>, site: Option<&Loop<'m>>, plan: &BlockPlan) -> Result<Description, Refusal> {
    site.inspect(|site| site.canonicalize());
    let target = &target_of(code)?;
    let setting = &Setting { plan, target, analyses: &code.analyses };
    let mut drafts: Vec<(String, Draft)> = if plan.scope == Scope::Fixed {
        vec![("a fixed block".into(), FixedBlock::of(code, site)?.draft(setting)?)]
    } else {
        let site = site.ok_or(Refusal::Vanished)?;
        let heading = |version: &Version| {
            let width = version.width.map(|(_, width)| format!("at a bound of {width}, ")).unwrap_or_default();
            format!("{width}rows in steps of {}", version.rows.iter().join(" and then "))
        };
        row_drafts(site, setting)?.1.into_iter().map(|version| (heading(&version), version.draft)).collect()
    };
    let rules = rewrite(drafts.iter_mut().map(|(_, draft)| draft), setting)?;
    let section = |(heading, draft): &(String, Draft)| {
        format!("{heading}, after {} tests\n{}", draft.tests.len(), draft.vectors.graph.print(&draft.roots()))
    };
    let rows = rules.iter().map(|rule| format!("{rule}\n")).collect::<String>();
    Ok(Description {
        graph: [rows].into_iter().filter(|rows| !rows.is_empty()).chain(drafts.iter().map(section)).join("\n"),
        rules: rules.iter().map(|rule| rule.name.into()).unique().collect(),
        work: drafts.iter().flat_map(|(_, draft)| draft.vectors.graph.work(&draft.roots())).collect(),
        in_place: false,
    })
}
