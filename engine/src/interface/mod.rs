//! What a function expects of its caller, read from how its IR uses memory.

mod names;
mod objects;
mod origins;
mod roles;
mod types;

pub use objects::{ARGUMENTS, Field, Object, RESULT, Roles, Storage};
pub use origins::Origins;
pub use types::{Kind, Layout};

use llvm::ir::Opcode::{LLVMFPToSI, LLVMFPToUI, LLVMStore};
use llvm::ir::{Function, fast_math};
use vectorizer::source_loops::{Location, SourceLoop, base_name};

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub objects: Vec<Object>,
    /// Where each parameter lies in [`ARGUMENTS`].
    pub parameters: Vec<u64>,
    /// Outer loops first.
    pub loops: Vec<LoopOutline>,
    pub floats: FloatRules,
    /// Why the arguments cannot be worked out without a set-up function.
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug)]
pub struct LoopOutline {
    pub location: Option<Location>,
    /// Its number, where it has no location.
    pub number: Option<u64>,
    /// The loops around it, innermost first.
    pub parents: Vec<usize>,
}

/// The freedom that the source gives with floating point.
#[derive(Clone, Debug, Default)]
pub struct FloatRules {
    /// Operations may be reordered or approximated.
    pub relaxed: bool,
    /// Infinities and NaNs are ruled out.
    pub finite: bool,
    /// It turns floats into integers.
    pub truncates: bool,
    /// The sign of a zero is unspecified.
    pub unsigned_zeros: bool,
    /// The floats that it stores anywhere.
    pub stored: Vec<Kind>,
}

impl Interface {
    /// The function's callees should be inlined, and its variables in registers.
    pub fn of<'m>(function: Function<'m>, loops: &[SourceLoop<'m>], origins: &mut Origins<'m>) -> Self {
        roles::assign(function, loops, origins);
        let (objects, floats) = (origins.finish(), FloatRules::of(function, origins.layout));
        let (parameters, obstacle) = (origins.parameter_offsets.clone(), origins.obstacle.clone());
        let mut interface = Self { objects, parameters, loops: Vec::new(), floats, obstacle };
        for (index, each) in loops.iter().enumerate() {
            let parents = (0..index).rev().filter(|&outer| loops[outer].has_block(each.header)).collect();
            interface.loops.push(LoopOutline { location: each.location(), number: each.number(), parents });
        }
        interface
    }

    /// The copies of the loop at `file:line`, which a column may follow.
    pub fn loops_starting_at(&self, location: &str) -> Vec<usize> {
        let wanted = format!("{}:", base_name(location));
        let is_there = |at: &Location| format!("{}:{}:{}:", at.file, at.line, at.column).starts_with(&wanted);
        (0..self.loops.len()).filter(|&at| self.loops[at].location.as_ref().is_some_and(is_there)).collect()
    }

    /// The innermost of the loops that have a number or lie at a location, or of all loops if there are none.
    pub fn loops_at(&self, location: &str, number: Option<u64>) -> Vec<usize> {
        let mut found = self.loops_starting_at(location);
        found.extend((0..self.loops.len()).filter(|&at| number.is_some() && self.loops[at].number == number));
        let pool = if found.is_empty() { (0..self.loops.len()).collect() } else { found };
        let is_outer = |outer| pool.iter().any(|&inner| self.loops[inner].parents.contains(outer));
        pool.iter().filter(|each| !is_outer(*each)).copied().collect()
    }
}

impl FloatRules {
    fn of(function: Function, layout: Layout) -> Self {
        let mut rules = Self::default();
        for instruction in function.instructions() {
            rules.relaxed |=
                instruction.allows(fast_math::REASSOCIATE | fast_math::RECIPROCAL | fast_math::APPROXIMATE);
            rules.finite |= instruction.allows(fast_math::NO_INFINITIES | fast_math::NO_NANS);
            rules.unsigned_zeros |= instruction.allows(fast_math::NO_SIGNED_ZEROS);
            rules.truncates |= instruction.is(LLVMFPToSI) || instruction.is(LLVMFPToUI);
            let callee = instruction.callee_name();
            rules.unsigned_zeros |= callee.starts_with("llvm.minnum") || callee.starts_with("llvm.maxnum");
            if instruction.is(LLVMStore) {
                for (_, kind) in layout.scalars(instruction.operand(0).ty()) {
                    if kind.is_float() && !rules.stored.contains(&kind) {
                        rules.stored.push(kind);
                    }
                }
            }
        }
        rules
    }
}
