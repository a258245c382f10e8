//! Instructions that only tell the optimiser something.

use llvm::ir::Value;

pub const SCOPE_DECLARATION: &str = "llvm.experimental.noalias.scope.decl";

/// Calls that generate no code.
const ANNOTATIONS: [&str; 5] =
    ["llvm.assume", SCOPE_DECLARATION, "llvm.lifetime", "llvm.pseudoprobe", "llvm.sideeffect"];

/// Whether an instruction only tells the optimiser something.
pub fn is_annotation(instruction: Value) -> bool {
    ANNOTATIONS.iter().any(|name| instruction.calls(name))
}
