//! SSE, AVX and AVX-512. A row says what an instruction computes; [`operation`] handles every operand form.

mod convert;
mod estimate;
mod float;
mod galois;
mod indirect;
mod integer;
mod mask;
mod moves;
mod operation;
mod row;
mod shuffle;
mod special;
mod text;

use super::encoding;
use super::form::Form;
use super::state::X86;
use crate::machine::guest::Action;

pub fn action(mut form: Form) -> Option<Action<X86>> {
    let tables = [
        moves::ROWS,
        integer::ROWS,
        float::ROWS,
        shuffle::ROWS,
        convert::ROWS,
        mask::ROWS,
        special::ROWS,
        estimate::ROWS,
        galois::ROWS,
    ];
    if let Some((row, captures)) = encoding::find(tables.into_iter().flatten(), form.stem) {
        form.capture(captures);
        return row(&form).action(&form);
    }
    let (row, captures) = encoding::find(indirect::ROWS.iter().chain(text::ROWS), form.stem)?;
    form.capture(captures);
    row(&form)
}
