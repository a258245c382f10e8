//! Follows a block's loads and stores.

use super::{Stored, Traced, Tracer};
use crate::graph::block::terms::{Cell, Kind, Row, Term};
use crate::refusal::require;
use crate::{Refusal, tables};
use llvm::ir::Opcode::LLVMGetElementPtr;
use llvm::ir::Value;

/// Arithmetic on offsets below this cannot overflow.
const FARTHEST: u64 = 1 << 30;
const LONGEST_FILL: i64 = 256;

pub fn fills_or_copies(instruction: Value) -> bool {
    ["llvm.memset.p", "llvm.memcpy.p", "llvm.memmove.p"].iter().any(|name| instruction.calls(name))
}

impl<'m> Tracer<'m> {
    fn accessed(&mut self, access: Value<'m>) -> Result<Cell, Refusal> {
        let (address, value) = access.access().expect("it is a load or a store");
        let bits = value.bits().filter(|bits| [8, 16, 32, 64].contains(bits)).ok_or(Refusal::NotIntegers)?;
        require(access.is_plain_access(), Refusal::UnusualAccess)?;
        let cell = self.cell(address, bits)?;
        if !self.is_conditional {
            self.memory.confirm(cell.row, (cell.offset, cell.after(1).offset));
            if cell.offset > 0 && self.terms.as_constant(cell.row.distance).is_some() && self.is_member(address, cell) {
                self.memory.confirm(cell.row, (0, 0));
            }
        }
        Ok(cell)
    }

    /// Whether an address is sure to lie in the object that its base points into, as that of a struct's member is.
    fn is_member(&self, address: Value<'m>, cell: Cell) -> bool {
        let is_bounded = |each: &Value| each.is_instruction() && each.is(LLVMGetElementPtr) && each.is_in_bounds();
        let mut pointers = std::iter::successors(Some(address), |each| is_bounded(each).then(|| each.operand(0)));
        pointers.any(|pointer| pointer == self.inputs[cell.row.base])
    }

    fn cell(&mut self, address: Value<'m>, bits: u32) -> Result<Cell, Refusal> {
        let Traced::Pointer { base, distance } = self.get(address)? else { return Err(Refusal::NotIntegers) };
        let distance = self.without_wraps(distance);
        let (parts, offset) = self.terms.parts(distance);
        require(!self.terms.reads_memory(distance) && offset.unsigned_abs() < FARTHEST, Refusal::IndexedBlock)?;
        Ok(Cell { row: Row { base, distance: self.terms.sum(parts, 0) }, offset, bits })
    }

    /// Takes the 32-bit arithmetic of an address not to wrap, so that `p[1 - pitch]` lies beside `p[-pitch]`.
    pub fn without_wraps(&mut self, distance: Term) -> Term {
        let (mut parts, constant) = self.terms.parts(distance);
        for (term, _) in &mut parts {
            match (&self.terms[*term].kind, &self.terms[*term].args[..]) {
                _ if self.terms.reads_memory(*term) => {}
                (&Kind::Wrap { bits: 32, signed }, &[value]) => {
                    *term = self.terms.expanded(value);
                    self.memory.unwrapped.insert((*term, signed));
                }
                (Kind::Product, &[left, right]) => {
                    let [left, right] = [left, right].map(|factor| self.without_wraps(factor));
                    *term = self.terms.expanded_product(left, right);
                }
                _ => {}
            }
        }
        self.terms.sum(parts, constant)
    }

    pub(super) fn load(&mut self, load: Value<'m>) -> Result<Traced, Refusal> {
        let cell = self.accessed(load)?;
        self.read(load, cell).map(Traced::of)
    }

    fn read(&mut self, load: Value<'m>, cell: Cell) -> Result<Term, Refusal> {
        let offset = self.terms.as_constant(cell.row.distance).map(|_| cell.offset);
        if let Some(known) = offset.and_then(|it| tables::element(self.inputs[cell.row.base], it, cell.bits)) {
            return Ok(self.terms.constant(known));
        }
        self.memory.note(load, cell, false);
        self.memory.read_in_arm.extend(self.is_conditional.then_some(cell));
        if let Some(stored) = self.memory.content(cell)? {
            return Ok(stored);
        }
        if self.memory.loaded.insert(cell) && self.is_conditional {
            self.memory.doubtful.push(cell);
        }
        Ok(self.terms.load(cell))
    }

    pub(super) fn store(&mut self, store: Value<'m>) -> Result<(), Refusal> {
        let (cell, value) = (self.accessed(store)?, self.get(store.operand(0))?.term());
        self.write(store, cell, value)
    }

    /// A short `memset` or `memcpy`, as LLVM makes of a row that is all one value or a copy.
    pub(super) fn fill_or_copy(&mut self, call: Value<'m>) -> Result<(), Refusal> {
        let (first, length) = (self.cell(call.operand(0), 8)?, self.get(call.operand(2))?);
        let length = self.terms.as_constant(length.term()).filter(|length| (0..=LONGEST_FILL).contains(length));
        let length = length.filter(|_| call.operand(3).is_zero()).ok_or_else(|| Refusal::Call(call.callee_name()))?;
        let values = if call.operand(1).is_pointer() {
            let source = self.cell(call.operand(1), 8)?;
            (0..length).map(|byte| self.read(call, source.after(byte))).collect::<Result<_, _>>()?
        } else {
            vec![self.get(call.operand(1))?.term(); length as usize]
        };
        values.into_iter().zip(0..).try_for_each(|(value, byte)| self.write(call, first.after(byte), value))
    }

    fn write(&mut self, access: Value<'m>, cell: Cell, value: Term) -> Result<(), Refusal> {
        self.memory.content(cell)?;
        let stretch = self.memory.note(access, cell, true);
        self.memory.stored.insert((cell.row, cell.offset), Stored { cell, value, stretch });
        Ok(())
    }
}
