//! Where Unicorn keeps its registers. Going through its API costs more than most instructions do.

use std::ptr::NonNull;
use unicorn_engine::{Arch, Unicorn, uc_engine, uc_reg_write};

/// More than any of Unicorn's register ids.
const IDS: usize = 512;
/// The registers lie in the same allocation as Unicorn's CPU, and no further into it than this.
const REACH: usize = 1 << 17;
/// Unicorn never numbers its one CPU.
const UNASSIGNED_CPU_INDEX: i32 = -1;

// Unicorn is linked statically, so its inner functions can be named.
unsafe extern "C" {
    fn qemu_get_cpu_x86_64(engine: *mut uc_engine, index: i32) -> *mut u8;
    fn qemu_get_cpu_arm(engine: *mut uc_engine, index: i32) -> *mut u8;
    fn qemu_get_cpu_aarch64(engine: *mut uc_engine, index: i32) -> *mut u8;
}

/// By Unicorn's id. They are valid for as long as the engine is.
pub struct Homes([Option<NonNull<u8>>; IDS]);

impl Homes {
    /// Finds each register, given with its size, by writing to it, so no layout is assumed but that the first lies
    /// before the others. Unicorn must store each as it is given. They are left zero.
    pub fn find(unicorn: &Unicorn<()>, registers: impl Iterator<Item = (i32, usize)>) -> Self {
        let (engine, mut homes, mut first) = (unicorn.get_handle(), [None; IDS], None);
        let cpu = match unicorn.get_arch() {
            Arch::X86 => qemu_get_cpu_x86_64,
            Arch::ARM => qemu_get_cpu_arm,
            _ => qemu_get_cpu_aarch64,
        };
        for (id, size) in registers {
            let write =
                |byte: u8| unsafe { uc_reg_write(engine, id, [u128::from_ne_bytes([byte; 16])].as_ptr().cast()) };
            // This also makes Unicorn create its CPU.
            write(0xa5);
            let start = first.unwrap_or_else(|| unsafe { cpu(engine, UNASSIGNED_CPU_INDEX) });
            // SAFETY: the search ends at the register, which lies within the allocation.
            let holds = |at: *mut u8, byte| (0..size).all(|index| unsafe { at.add(index).read_volatile() } == byte);
            // A second value rules out a chance match.
            let follows = |at: *mut u8| {
                write(0x5a);
                let follows = holds(at, 0x5a);
                write(if follows { 0 } else { 0xa5 });
                follows
            };
            let mut places = (start.align_offset(size)..REACH).step_by(size).map(|offset| start.wrapping_add(offset));
            let home = places.find(|&at| holds(at, 0xa5) && follows(at)).expect("Unicorn keeps the register as it is");
            (homes[id as usize], first) = (NonNull::new(home), first.or(Some(home)));
        }
        Self(homes)
    }

    #[inline(always)]
    pub fn of(&self, id: i32) -> NonNull<u8> {
        self.0[id as usize % IDS].expect("the instruction set lists the register")
    }
}
