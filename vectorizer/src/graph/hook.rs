//! The hook through which a client of the editor decides how each instruction is cloned.

use crate::Loop;
use crate::Refusal;
use llvm::ir::Opcode::{LLVMLoad, LLVMPHI};
use llvm::ir::{Builder, Type, Value};
use model::plan::GraphPlan;
use rustc_hash::FxHashMap;

type Replacement<'m> = dyn Fn(&Builder<'m>, Type<'m>, &[Value<'m>]) -> Value<'m> + 'm;

/// What becomes of one instruction of the loop, in every scalar and vector copy of the body.
pub enum Cloning<'m> {
    /// The editor copies it and widens it.
    Keep,
    /// It is left out. Nothing may use it.
    Drop,
    /// See [`Cloning::replace`].
    Replace(Box<Replacement<'m>>),
}

impl<'m> Cloning<'m> {
    /// The client emits each clone, given its type and the clones of the operands (of a call, the arguments). These are
    /// all scalars, or all vectors of one width.
    ///
    /// The code must give the original's value in each lane and stay in the builder's block. It also runs on lanes that
    /// the source does not run, so it must have no effect and no trap, whatever its operands.
    pub fn replace(emit: impl Fn(&Builder<'m>, Type<'m>, &[Value<'m>]) -> Value<'m> + 'm) -> Self {
        Self::Replace(Box::new(emit))
    }
}

/// A hook's answers for one loop. The default keeps everything.
#[derive(Default)]
pub struct Decisions<'m> {
    /// Whether strides that are known only at run time are taken to be one element.
    pub unit_stride: bool,
    /// Whether the invariant factors of narrow values are taken to fit 16 signed bits.
    pub short_factors: bool,
    /// Whether carried values that are assigned under a condition are taken to change seldom.
    pub rare: bool,
    /// Whether vectors stop short of where two walks through one array cross.
    pub stretches: bool,
    /// Whether no store is given a mask.
    pub by_lane: bool,
    /// Whether integer sums stay in vectors until the parent loop ends.
    pub keeps_sums: bool,
    pub dropped: Vec<Value<'m>>,
    replaced: FxHashMap<Value<'m>, Box<Replacement<'m>>>,
}

impl<'m> Decisions<'m> {
    /// Keeps every instruction.
    pub fn of(plan: &GraphPlan) -> Self {
        let &GraphPlan { unit_stride, short_factors, rare, stretches, by_lane, keeps_sums, .. } = plan;
        Self { unit_stride, short_factors, rare, stretches, by_lane, keeps_sums, ..Self::default() }
    }

    pub fn ask(site: &Loop<'m>, mut hook: impl FnMut(Value<'m>) -> Cloning<'m>) -> Result<Self, Refusal> {
        let mut decisions = Self::default();
        for original in site.instructions() {
            let (branches, is_used) = (original.is_terminator(), original.is_used());
            let computes = is_used && !branches && !original.is(LLVMPHI) && !original.is(LLVMLoad);
            match hook(original) {
                Cloning::Keep => {}
                Cloning::Drop if branches || is_used => return Err(Refusal::HookDrops),
                Cloning::Drop => decisions.dropped.push(original),
                Cloning::Replace(_) if !computes => {
                    return Err(Refusal::HookReplaces);
                }
                Cloning::Replace(emit) => drop(decisions.replaced.insert(original, emit)),
            }
        }
        Ok(decisions)
    }

    pub fn replaces(&self, original: Value<'m>) -> bool {
        self.replaced.contains_key(&original)
    }

    /// The client's clone of an instruction that it replaces.
    pub fn emit(&self, original: Value<'m>, ir: &Builder<'m>, ty: Type<'m>, operands: &[Value<'m>]) -> Value<'m> {
        let clone = self.replaced[&original](ir, ty, operands);
        assert_eq!(clone.ty(), ty, "a replacement must have the type that it was given");
        clone
    }
}
