//! Drives Unicorn: decodes code before it runs, patches what Unicorn must not see, and records the trace.

use super::guest::{Action, Call, Cpu, Decoded, Guest};
use super::homes::Homes;
use super::{Code, InstId, Memory, PAGE, Permission, STACK};
use crate::{Error, Image, Observer, Step, Target, Trace};
use llvm::mc::Flow;
use std::ffi::c_void;
use std::ops::Range;
use unicorn_engine::{HookType, Prot, uc_emu_start, uc_emu_stop, uc_engine, uc_error, uc_hook_add};

/// A call ends when it returns here.
const RETURN_ADDRESS: u64 = 0x8000;

/// Steps in one stretch of a trace: few enough to stay in the host's cache.
const STRETCH: usize = 2048;

/// An [`Engine`] of any instruction set.
pub(super) trait Run {
    fn memory(&self) -> &Memory;
    fn memory_mut(&mut self) -> &mut Memory;
    fn code(&self) -> &Code;
    fn map(&mut self, pages: Range<u64>, permission: Permission) -> Result<(), Error>;
    fn unmap(&mut self, pages: Range<u64>) -> Result<(), Error>;
    fn set_thread_pointer(&mut self, address: u64);
    fn call(&mut self, entry: u64, arguments: &[u64], budget: u64, observer: &mut dyn Observer) -> Result<u64, Error>;
}

enum Pause {
    /// The code that follows has just been patched.
    Patched(u64),
    Failed(Error),
}

pub(super) struct Engine<G> {
    cpu: Cpu<G>,
    code: Code,
    /// By instruction id.
    actions: Vec<Option<Action<G>>>,
    steps: Vec<Step>,
    thread_pointer: u64,
    thumb_bit: u64,
    executed: u64,
    budget: u64,
    pause: Option<Pause>,
    /// Set only while a call runs.
    observer: Option<*mut dyn Observer>,
}

impl<G: Guest> Engine<G> {
    pub(super) fn open(target: &Target, image: &Image) -> Result<Box<dyn Run>, Error> {
        let (unicorn, state) = G::open(target)?;
        let (handle, homes) = (unicorn.get_handle(), Homes::find(&unicorn, G::plain_registers()));
        let mut engine = Box::new(Self {
            cpu: Cpu { state, unicorn, memory: Memory::new()?, skippable: 0, handle, homes, accesses: Vec::new() },
            code: Code::new(target, image)?,
            actions: Vec::new(),
            steps: Vec::with_capacity(STRETCH),
            thread_pointer: 0,
            thumb_bit: (target.isa == crate::Isa::Arm).into(),
            executed: 0,
            budget: 0,
            pause: None,
            observer: None,
        });
        // Unicorn calls a lone hook straight from translated code. The box keeps the engine where the hook expects it.
        let (callback, data) = (Self::hook as *mut c_void, (&raw mut *engine).cast());
        unsafe { uc_hook_add(handle, &mut 0, HookType::CODE.0 as i32, callback, data, 1, 0) }.and(Ok(()))?;
        engine.map(RETURN_ADDRESS..RETURN_ADDRESS + PAGE, Permission::Execute)?;
        engine.map(STACK, Permission::Write)?;
        for segment in &image.segments {
            engine.map(super::pages(segment.address, segment.size)?, segment.permission)?;
            engine.cpu.memory.load(segment.address, &segment.bytes);
        }
        Ok(engine)
    }

    extern "C" fn hook(_: *mut uc_engine, address: u64, _size: u32, engine: *mut Self) {
        // SAFETY: `resume` holds no reference to the engine while Unicorn runs.
        let engine = unsafe { &mut *engine };
        let is_plain = engine.pause.is_none() & (engine.cpu.skippable == 0) & (engine.steps.len() < STRETCH);
        match engine.code.id_at(address) {
            Some(inst) if is_plain => engine.step(inst),
            _ => engine.prepare_and_step(address),
        }
    }

    #[inline(always)]
    fn step(&mut self, inst: InstId) {
        G::settle(&mut self.cpu);
        let Some(action) = &self.actions[inst.0 as usize] else { return self.steps.push(Step { inst, accesses: 0 }) };
        let before = self.cpu.accesses.len();
        if let Err(error) = action(&mut self.cpu) {
            self.stop(Pause::Failed(error));
        }
        self.steps.push(Step { inst, accesses: (self.cpu.accesses.len() - before) as u32 });
    }

    #[cold]
    #[inline(never)]
    fn prepare_and_step(&mut self, address: u64) {
        // Inside an IT block Unicorn forgets a request to stop, so it is repeated until it holds.
        match self.pause.take().map_or_else(|| self.prepare(address), Err) {
            Ok(inst) => self.step(inst),
            Err(pause) => self.stop(pause),
        }
    }

    fn prepare(&mut self, address: u64) -> Result<InstId, Pause> {
        let inst = self.code.id_at(address).map_or_else(|| self.reach(address), Ok)?;
        self.record_skipped(address);
        if self.steps.len() >= STRETCH {
            self.flush(address).map_err(Pause::Failed)?;
        }
        Ok(inst)
    }

    #[cold]
    fn stop(&mut self, pause: Pause) {
        self.pause = Some(pause);
        unsafe { uc_emu_stop(self.cpu.handle) };
    }

    /// Decodes new code, and pauses only to have patches translated. A-profile Arm code needs none, which matters:
    /// Unicorn cannot stop in a block of Arm code that it translated straight after an IT block.
    fn reach(&mut self, address: u64) -> Result<InstId, Pause> {
        match self.discover(address, G::in_thumb(&self.cpu)).map_err(Pause::Failed)? {
            (inst, false) => Ok(inst),
            (_, true) => Err(Pause::Patched(address)),
        }
    }

    /// Adds to the trace the instructions of an IT block that were passed over on the way to `reached`.
    fn record_skipped(&mut self, reached: u64) {
        while self.cpu.skippable > 0 {
            self.cpu.skippable -= 1;
            let next = self.steps.last().map(|step| self.code.inst(step.inst).end()).filter(|&next| next != reached);
            let Some(inst) = next.and_then(|next| self.code.id_at(next)) else { break };
            self.steps.push(Step { inst, accesses: 0 });
        }
    }

    fn flush(&mut self, next: u64) -> Result<(), Error> {
        let observer = self.observer.expect("code runs only within a call");
        // SAFETY: `call` has the observer borrowed for as long as it is set.
        let observer = unsafe { &mut *observer };
        let observed = observer.observe(&self.code, Trace { steps: &self.steps, accesses: &self.cpu.accesses, next });
        self.executed += self.steps.len() as u64;
        self.steps.clear();
        self.cpu.accesses.clear();
        if self.executed > self.budget { observed.and(Err(Error::Budget(self.budget))) } else { observed }
    }

    /// Decodes and routes what direct jumps reach from `entry`. Gives the first, and whether any was patched.
    ///
    /// What follows a call is left until it is reached: after a call that never returns, it may be data.
    fn discover(&mut self, entry: u64, thumb: bool) -> Result<(InstId, bool), Error> {
        let (mut pending, mut patched) = (vec![entry], false);
        while let Some(mut address) = pending.pop() {
            while self.code.id_at(address).is_none() {
                let Some(id) = self.code.decode(address, thumb) else { break };
                let (inst, decoder) = (self.code.inst(id), self.code.decoder(id));
                let route = self.cpu.state.route(Decoded { inst, bytes: self.code.bytes(id), decoder, thumb });
                if let Some(replacement) = route.as_ref().and_then(|route| route.replacement.as_ref()) {
                    assert_eq!(replacement.len(), inst.size.into(), "a patch for {} changes its length", inst.name());
                    self.cpu.memory.load(address, replacement);
                    patched = true;
                }
                self.actions.push(route.map_or_else(|| Some(refusal(&self.code, id)), |route| route.action));
                match inst.flow {
                    Flow::Next => {}
                    Flow::Jump { target, conditional } => {
                        pending.extend(target);
                        if !conditional {
                            break;
                        }
                    }
                    Flow::Call { .. } | Flow::Return | Flow::Trap => break,
                }
                address = inst.end();
            }
        }
        if let Some(first) = self.code.id_at(entry) {
            return Ok((first, patched));
        }
        Err(match self.code.bytes_from(entry) {
            [] => Error::Exception(format!("jumped to {entry:#x}, outside its code")),
            bytes => Error::Exception(format!(
                "reached bytes that are no instruction of this core: {:02x?}",
                &bytes[..bytes.len().min(8)]
            )),
        })
    }

    fn resume(&mut self, mut address: u64, mut thumb: bool) -> Result<(), Error> {
        self.discover(address, thumb)?;
        loop {
            let handle = self.cpu.handle;
            // The hook changes the engine behind `self`, so the compiler must see its address escape.
            std::hint::black_box(&raw mut *self);
            let status = unsafe { uc_emu_start(handle, address | u64::from(thumb), RETURN_ADDRESS, 0, 0) };
            match self.pause.take() {
                Some(Pause::Failed(error)) => return Err(error),
                Some(Pause::Patched(reached)) => {
                    // Unicorn has translated this block as it was before patching.
                    self.cpu.unicorn.ctl_remove_cache(reached, reached + 1)?;
                    (address, thumb) = (reached, G::in_thumb(&self.cpu));
                }
                None if status == uc_error::OK && self.last_step_jumped() => return self.flush(RETURN_ADDRESS),
                None => return Err(self.exception(status)),
            }
        }
    }

    /// Unicorn reports success for a halted core too.
    fn last_step_jumped(&self) -> bool {
        self.steps.last().is_some_and(|step| self.code.inst(step.inst).flow != Flow::Next)
    }

    fn exception(&self, status: uc_error) -> Error {
        let last = self.steps.last().map_or_else(String::new, |step| self.code.text(step.inst));
        match status {
            uc_error::OK => Error::Exception(format!("`{last}` halted the core")),
            uc_error::INSN_INVALID => Error::UnknownSemantics(last),
            uc_error::FETCH_UNMAPPED | uc_error::FETCH_PROT => Error::Exception(format!("`{last}` left its code")),
            _ => Error::Exception(format!("`{last}` raised an exception ({status:?})")),
        }
    }
}

/// The action of an instruction that must not run.
fn refusal<G>(code: &Code, id: InstId) -> Action<G> {
    let (text, inst) = (code.text(id), code.inst(id));
    let (name, trap) = (inst.name(), inst.flow == Flow::Trap);
    Box::new(move |_| match trap {
        true => Err(Error::Exception(format!("trapped at `{text}`"))),
        false => Err(Error::UnknownSemantics(format!("{text} ({name})"))),
    })
}

impl<G: Guest> Run for Engine<G> {
    fn memory(&self) -> &Memory {
        &self.cpu.memory
    }

    fn memory_mut(&mut self) -> &mut Memory {
        &mut self.cpu.memory
    }

    fn code(&self) -> &Code {
        &self.code
    }

    fn map(&mut self, pages: Range<u64>, permission: Permission) -> Result<(), Error> {
        let protection = match permission {
            Permission::Read => Prot::READ,
            Permission::Write => Prot::READ | Prot::WRITE,
            Permission::Execute => Prot::READ | Prot::EXEC,
        };
        let host = self.cpu.memory.map(pages.clone(), permission);
        Ok(unsafe { self.cpu.unicorn.mem_map_ptr(pages.start, pages.end - pages.start, protection, host.cast()) }?)
    }

    fn unmap(&mut self, pages: Range<u64>) -> Result<(), Error> {
        self.cpu.unicorn.mem_unmap(pages.start, pages.end - pages.start)?;
        self.cpu.memory.unmap(pages);
        Ok(())
    }

    fn set_thread_pointer(&mut self, address: u64) {
        self.thread_pointer = address;
    }

    fn call(&mut self, entry: u64, arguments: &[u64], budget: u64, observer: &mut dyn Observer) -> Result<u64, Error> {
        let thread_pointer = self.thread_pointer;
        G::enter(
            &mut self.cpu,
            &Call { arguments, stack: STACK.end - PAGE, return_address: RETURN_ADDRESS, thread_pointer },
        )?;
        self.steps.clear();
        self.cpu.accesses.clear();
        (self.executed, self.budget, self.cpu.skippable) = (0, budget, 0);
        // SAFETY: only the lifetime changes, and the pointer is dropped before the borrow ends.
        self.observer = Some(unsafe { std::mem::transmute::<&mut dyn Observer, *mut dyn Observer>(observer) });
        let outcome = self.resume(entry & !self.thumb_bit, entry & self.thumb_bit != 0);
        if outcome.as_ref().is_err_and(Error::is_guest_fault) && !self.steps.is_empty() {
            // The observer sees what led up to the fault, which stays the error.
            let _ = self.flush(RETURN_ADDRESS);
        }
        self.observer = None;
        outcome.map(|()| G::result(&self.cpu))
    }
}
