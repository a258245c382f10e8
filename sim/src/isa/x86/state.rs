//! The registers that Unicorn does not hold, and the changes to its flags that are still to be made.

use super::features::Features;
use super::flag;
use crate::Target;
use crate::lanes::float::Rules;
use crate::lanes::{Vector, Width};
use crate::machine::guest::Cpu;
use unicorn_engine::RegisterX86 as Reg;

/// Every exception masked, rounding to nearest.
pub const INITIAL_MXCSR: u32 = 0x1f80;

/// The vector registers are followed by a slot for each operand that comes from elsewhere.
pub const VECTOR_REGISTERS: usize = 32;

/// Work on EFLAGS that waits for the next instruction's hook.
///
/// Unicorn evaluates flags lazily, and after a hook it computes them again from the last arithmetic instruction.
/// They are plain bits only once it has passed an instruction that leaves them alone, such as our no-op.
pub enum Deferred {
    Flags(u64),
    /// Clears every arithmetic flag but these.
    Keep(u64),
    /// `adcx` or `adox`, which also read a flag.
    AddWithCarry(AddWithCarry),
}

pub struct X86 {
    pub(super) vectors: [Vector; VECTOR_REGISTERS + 3],
    pub(super) masks: [u64; 8],
    pub(super) mxcsr: u32,
    /// What `mxcsr` selects.
    pub(super) rules: Rules,
    pub(super) thread_pointer: u64,
    pub(super) deferred: Option<Deferred>,
    pub(super) features: Features,
}

impl X86 {
    pub fn new(target: &Target) -> Self {
        Self {
            vectors: [Vector::ZERO; _],
            masks: [0; _],
            mxcsr: INITIAL_MXCSR,
            rules: Rules::X86,
            thread_pointer: 0,
            deferred: None,
            features: Features::new(target),
        }
    }

    /// Sets the six arithmetic flags.
    pub fn set_flags(&mut self, flags: u64) {
        self.deferred = Some(Deferred::Flags(flags));
    }

    #[inline(never)]
    pub fn finish_flags(cpu: &mut Cpu<Self>) {
        let before = cpu.get(Reg::RFLAGS);
        let flags = match cpu.state.deferred.take() {
            Some(Deferred::Flags(flags)) => before & flag::DIRECTION | flags,
            Some(Deferred::Keep(flags)) => before & (flag::DIRECTION | flags),
            Some(Deferred::AddWithCarry(add)) => add.run(cpu, before),
            None => before,
        };
        cpu.set(Reg::RFLAGS, flags);
    }
}

pub struct AddWithCarry {
    pub(super) result: Reg,
    pub(super) addend: u64,
    pub(super) width: Width,
    /// The flag that carries in and out.
    pub(super) carry: u64,
}

impl AddWithCarry {
    /// Returns the new flags.
    fn run(&self, cpu: &mut Cpu<X86>, flags: u64) -> u64 {
        let terms = [cpu.get(self.result) & self.width.ones(), self.addend, (flags & self.carry != 0).into()];
        let sum: u128 = terms.into_iter().map(u128::from).sum();
        cpu.set(self.result, sum as u64 & self.width.ones());
        flags & !self.carry | flag::when(sum >> self.width.bits() != 0, self.carry)
    }
}
