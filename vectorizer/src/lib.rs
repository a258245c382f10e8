//! Lists, costs and applies vectorization plans for a loop.
//!
//! A compiler reads a function's [`Loop`]s, cuts each out as a [`CutOut`], asks a [`costs::CostSource`] what its
//! [`Plan`]s cost, chooses, and calls [`apply`]. [`candidates`] lists the plans, [`costs::queries`] answers questions
//! about a target, and [`plugin`] does all of this inside clang.
//!
//! ```
//! use lanecost_vectorizer::costs::{Answer, CostSource, Costs, Error, PlanCost, Question};
//! use lanecost_vectorizer::{CutOut, Options, Pipeline, apply};
//! use llvm::ir::Module;
//!
//! /// Stands in for `costs::Service::new("http://127.0.0.1:7878")` or `costs::Snapshot::read(path)`.
//! struct Table;
//!
//! impl CostSource for Table {
//!     fn ask(&self, questions: &[Question]) -> Result<Vec<Answer>, Error> {
//!         let cost = |name: &str, cycles| PlanCost::new(name.parse().unwrap(), cycles);
//!         let plans = vec![cost("llvm", 44.0), cost("vf16-ic1-folded", 28.0)];
//!         let costs = Costs { tie_margin: 0.03, plans, llvm_is_wrong: false };
//!         Ok(vec![Answer::Measured(costs); questions.len()])
//!     }
//! }
//!
//! let source = r#"
//!     target triple = "x86_64-unknown-linux-gnu"
//!     define void @negate(ptr %values, i64 %count) "target-cpu"="znver4" {
//!     entry:
//!       br label %loop
//!     loop:
//!       %index = phi i64 [ 0, %entry ], [ %next, %loop ]
//!       %address = getelementptr inbounds float, ptr %values, i64 %index
//!       %value = load float, ptr %address
//!       %negated = fneg float %value
//!       store float %negated, ptr %address
//!       %next = add nuw i64 %index, 1
//!       %done = icmp eq i64 %next, %count
//!       br i1 %done, label %end, label %loop
//!     end:
//!       ret void
//!     }"#;
//! let mut module = Module::parse(source.as_bytes())?;
//! let pipeline = Pipeline::new(&module, &Options::default())?;
//! pipeline.prepare(&mut module);
//! for target in pipeline.loops(module.function("negate").unwrap()) {
//!     let question = CutOut::of(&target)?.question("1..32", &[]);
//!     if let [Answer::Measured(costs)] = &Table.ask(&[question])?[..]
//!         && let Some(choice) = costs.choose(|_| true)
//!     {
//!         assert_eq!(apply(&target, &choice.plan)?, choice.plan);
//!     }
//! }
//! pipeline.finish_all(&mut module);
//! assert!(pipeline.assembly(module)?.contains("{%k1}"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

pub mod analysis;
mod apply;
mod candidates;
pub mod costs;
mod cutout;
mod denormals;
pub mod faults;
pub mod graph;
mod hints;
mod loops;
mod pipeline;
#[cfg(feature = "client")]
pub mod plugin;
mod pragma;
pub mod recording;
mod refusal;
mod remarks;
mod reorder;
pub mod source_loops;
mod tables;
mod widen;

pub use apply::{apply, apply_to_block};
pub use candidates::{Candidates, candidates};
pub use cutout::{CutOut, DEFAULT_TRIP, TripOrigin};
pub use hints::{Hints, align_loop};
pub use loops::{Code, Location, Loop};
pub use model::plan::{ForcedPlan, Memory, Plan, Reduction, Tail, Width};
pub use pipeline::{Options, Pipeline};
pub use pragma::Pragma;
pub use refusal::{ExitInput, Refusal};
pub use remarks::why_declined;
