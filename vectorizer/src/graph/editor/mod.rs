//! The loop editor: replaces a loop by [`Stage`]s, which nest and chain. Each of lanecost's own plans is one such tree.
//!
//! | operation | how |
//! | --- | --- |
//! | version, on overlap or on trip count | [`Stage::version`] with a [`Test`] |
//! | widen and interleave | [`Stage::Widened`] with its [`Steps`] |
//! | peel before | a stage that runs [`Until::Aligned`] |
//! | peel after | [`Stage::Scalar`] or a masked step that runs [`Until::End`] |
//! | chain one loop's results into the next | [`Stage::then`] |
//! | unroll-and-jam | [`unroll_and_jam`], before [`replace`] |
//!
//! A hook decides how each instruction is cloned. Here it gives a vector form to a call that has none:
//!
//! ```
//! use lanecost_vectorizer::graph::editor::{self, Cloning, Stage, Steps, Test, Until};
//! use lanecost_vectorizer::{Options, Pipeline, Refusal, Width};
//! use llvm::ir::Module;
//!
//! let source = r#"
//!     target triple = "x86_64-unknown-linux-gnu"
//!     declare i32 @square(i32)
//!     define void @squares(ptr %out, ptr %in, i64 %count) "target-cpu"="haswell" {
//!     entry:
//!       br label %loop
//!     loop:
//!       %index = phi i64 [ 0, %entry ], [ %next, %loop ]
//!       %from = getelementptr inbounds i32, ptr %in, i64 %index
//!       %to = getelementptr inbounds i32, ptr %out, i64 %index
//!       %value = load i32, ptr %from
//!       %squared = call i32 @square(i32 %value)
//!       store i32 %squared, ptr %to
//!       %next = add nuw i64 %index, 1
//!       %done = icmp eq i64 %next, %count
//!       br i1 %done, label %end, label %loop
//!     end:
//!       ret void
//!     }"#;
//! let module = Module::parse(source.as_bytes())?;
//! let pipeline = Pipeline::new(&module, &Options::default())?;
//! let site = pipeline.loops(module.function("squares").unwrap()).remove(0);
//!
//! let width = Width::fixed(8);
//! let vectors = Stage::Widened(width, vec![Steps::Whole { parts: 1, peel_last: false }]);
//! let if_long = Stage::version(Test::AtLeast(width, 0), vectors, Stage::NOTHING);
//! let stage = Stage::version(Test::Apart, if_long, Stage::NOTHING).then(Stage::Scalar(Until::End));
//! assert_eq!(editor::replace(&site, &stage, &[], |_| Cloning::Keep), Err(Refusal::Call("square".into())));
//!
//! editor::replace(&site, &stage, &[], |instruction| match instruction.callee_name() == "square" {
//!     true => Cloning::replace(|builder, _, operands| builder.mul(operands[0], operands[0])),
//!     false => Cloning::Keep,
//! })?;
//! module.verify().unwrap();
//! let text = module.to_string();
//! assert!(text.contains("mul <8 x i32>") && text.contains("mul i32") && !text.contains("call i32 @square"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checks;
pub(super) mod clone;
mod coverage;
mod emitter;
mod fault;
mod grid_checks;
pub(super) mod jam;
pub(super) mod legality;
pub(super) mod row_sums;
mod search;
mod stage;

pub use super::hook::Cloning;
pub use fault::StageFault;
pub use stage::{Run, Stage, Steps, Test, Until};

use super::hook::Decisions;
use super::patterns::{Grammar, Rule};
use super::read::Body;
use super::target::Target;
use crate::refusal::require;
use crate::{Loop, Refusal};
use llvm::ir::{Function, Value};

/// Replaces a loop by `stage`, after the families of patterns in `rewrites` have rewritten its body. `hook` is asked
/// once for each instruction. The function's analyses are dropped.
///
/// A stage that could give another result than the loop is refused, and then only the form of the function's loops has
/// changed.
pub fn replace<'m>(
    site: &Loop<'m>,
    stage: &Stage,
    rewrites: &[&str],
    hook: impl FnMut(Value<'m>) -> Cloning<'m>,
) -> Result<(), Refusal> {
    super::prepare(site)?;
    let decisions = Decisions::ask(site, hook)?;
    let scalable = stage.steps().any(|(width, _)| width.scalable);
    Draft::new(site, scalable, rewrites, &decisions)?.commit(stage)
}

/// Unrolls a loop's parent `count` times and fuses the copies of the loop, which can then be edited further. The
/// parent's last iterations run in a copy of the nest.
pub fn unroll_and_jam(site: &Loop, count: u32) -> Result<(), Refusal> {
    site.canonicalize();
    jam::check_jam(site, count)?;
    let jammed = site.parent_facts().is_some_and(|parent| parent.jam(count));
    if jammed { Ok(()) } else { Err(Refusal::CannotJam) }
}

/// A loop that has been read and rewritten. Its IR is still as it was.
pub(super) struct Draft<'a, 'm> {
    site: &'a Loop<'m>,
    decisions: &'a Decisions<'m>,
    pub target: Target,
    pub body: Body<'m>,
    /// The rules that fired, in order.
    pub rules: Vec<&'static Rule>,
}

impl<'a, 'm> Draft<'a, 'm> {
    pub fn new(
        site: &'a Loop<'m>,
        scalable: bool,
        rewrites: &[&str],
        decisions: &'a Decisions<'m>,
    ) -> Result<Self, Refusal> {
        let target = Target::of(site, scalable)?;
        let (mut body, mut rules) = (Body::read(site, &target, decisions)?, Vec::new());
        if !rewrites.is_empty() {
            require(body.inner.is_empty(), Refusal::OuterChoice)?;
            let grammar = Grammar::of(&target);
            for family in rewrites {
                let rewritten = grammar.rewrite(&mut body.graph, &body.roots, family, &mut rules);
                body.roots = rewritten.ok_or_else(|| Refusal::NoMatch(family.to_string()))?;
            }
        }
        Ok(Self { site, decisions, target, body, rules })
    }

    pub fn commit(self, stage: &Stage) -> Result<(), Refusal> {
        let Self { site, decisions, target, body, .. } = self;
        legality::check(&body, &body.roots, stage)?;
        allow_512_bits(site.function, &target);
        emitter::replace(&body, &target, stage, decisions);
        drop(body);
        site.analyses.invalidate(site.function);
        Ok(())
    }
}

/// Where LLVM prefers 256 bits, it cannot select a 512-bit intrinsic unless the function says that it needs them.
pub(super) fn allow_512_bits(function: Function, target: &Target) {
    let key = "min-legal-vector-width";
    let is_narrow = function.string_attribute(key).is_some_and(|bits| bits.parse().is_ok_and(|bits: u32| bits < 512));
    if is_narrow && target.has_mask_registers() {
        function.set_string_attribute(key, "512");
    }
}
