//! An instruction, resolved once into the numbers that the pipeline needs.

use super::event::Event;
use super::slots::{Slots, Split, UNWRITTEN};
use crate::core::{Cost, Costs, PortSet, UpperHalves, Use};
use crate::isa::operands::{Conventions, Input, Output, RegisterFile, Registers, address_spelling};
use crate::{Code, Error, InstId};
use itertools::Itertools;
use llvm::mc::{Flow, Inst};

#[derive(Clone, Copy, Debug)]
pub struct Read {
    pub slot: u8,
    /// The value is needed only this many cycles after the start, if it is of one of `kinds`.
    pub advance: i16,
    pub kinds: u64,
}

impl Read {
    /// When its instruction can start, given when the value is ready.
    #[inline(always)]
    pub fn needed_at(&self, ready: u64, kind: u64) -> u64 {
        let advance = if self.kinds & kind == 0 { 0 } else { self.advance };
        ready.saturating_add_signed(-i64::from(advance))
    }
}

/// The inputs of one part of an instruction.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// The first few that are needed at the start, and then [`UNWRITTEN`]. Reading these takes no branch.
    pub prompt: [u8; 3],
    pub others: Vec<Read>,
}

impl Reads {
    fn push(&mut self, read: Read) {
        let is_prompt = read.advance == 0 || read.kinds == 0;
        match self.prompt.iter_mut().find(|slot| **slot == UNWRITTEN || **slot == read.slot) {
            Some(slot) if is_prompt => *slot = read.slot,
            _ => self.others.push(read),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Read> {
        self.prompt.iter().map(|&slot| Read { slot, advance: 0, kinds: 0 }).chain(self.others.iter().copied())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub slot: u8,
    pub writeback: bool,
    /// How many cycles before the instruction completes.
    pub early: u16,
    /// One bit, for [`Read::kinds`].
    pub kind: u64,
}

impl Write {
    #[inline(always)]
    pub fn ready_at(&self, event: &Event) -> u64 {
        (if self.writeback { event.accessed + 1 } else { event.completed }) - u64::from(self.early)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchKind {
    Conditional,
    /// Its target is known ahead.
    Certain,
    /// It counts for itself.
    LoopEnd,
    Indirect,
    Call {
        indirect: bool,
    },
    Return {
        conditional: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub kind: BranchKind,
    pub taken_cycles: u16,
}

/// A scheduler, and a bit for each of its banks that can take an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub scheduler: u8,
    pub banks: u8,
    /// The ports of the use that leads there.
    pub ports: PortSet,
}

/// What an instruction does to the first 16 vector registers beyond their low 128 bits.
#[derive(Clone, Copy, Debug)]
pub enum UpperEffect {
    Keeps,
    /// A bit for each register.
    Writes {
        filled: u16,
        zeroed: u16,
    },
}

/// Besides the window, what an instruction holds from dispatch until it retires.
#[derive(Clone, Copy, Debug)]
pub enum Buffer {
    IntegerRegister,
    VectorRegister,
    MaskRegister,
    Load,
}

#[derive(Clone, Debug)]
pub struct Op {
    pub address: u64,
    pub end: u64,
    /// The fetch block of its last byte.
    pub block: u64,
    /// A zero-overhead loop end is not fetched at all.
    pub is_fetched: bool,
    pub branch: Option<Branch>,
    pub micro_ops: u16,
    pub begins_group: bool,
    pub ends_group: bool,
    /// Nothing on a core where it makes no difference.
    pub upper_halves: Option<UpperEffect>,
    /// It includes `bypass`, which only an instruction of another domain waits for.
    pub latency: u16,
    pub bypass: u16,
    pub load_latency: u16,
    pub loads: bool,
    pub stores: bool,
    /// Whether it has an address to work out.
    pub accesses: bool,
    pub buffers: Box<[Buffer]>,
    /// The schedulers in which its access and its operation wait.
    pub address_scheduler: Option<Route>,
    pub scheduler: Option<Route>,
    /// From a store's data to the start of this load, if it takes it.
    pub forward_delay: u32,
    /// Equal for accesses between which memory renaming works; 0 if it cannot.
    pub spelling: u64,
    pub address_reads: Reads,
    pub reads: Reads,
    pub writes: Vec<Write>,
    pub address_uses: Box<[Use]>,
    pub uses: Box<[Use]>,
}

impl Op {
    #[cold]
    pub fn new(costs: &Costs, slots: &mut Slots, code: &Code, id: InstId) -> Result<Self, Error> {
        let (conventions, decoder, inst) = (costs.conventions(), code.decoder(id), code.inst(id));
        let mut cost = costs.of(decoder, inst).ok_or_else(|| Error::UnknownCost {
            core: costs.core.clone(),
            instruction: format!("{} ({})", code.text(id), inst.name()),
        })?;
        let registers = Registers::of(conventions, decoder, inst);
        // Slots that the instruction splits must be split before any is handed out.
        let named = registers.inputs.iter().map(|input| input.register);
        for register in named.chain(registers.outputs.iter().map(|output| output.register)) {
            slots.of(conventions, decoder, register);
        }
        // The whole delay is added to a float's latency, and another float may start that much sooner.
        let bypass = if cost.float_domain { costs.pipeline.bypass_delay } else { 0 };
        let domain = (costs.pipeline.bypass_delay > 0).then_some(kind_bit(cost.float_domain.into()));
        let (mut address_reads, mut reads) = (Reads::default(), Reads::default());
        for input in registers.inputs.iter().filter(|_| !cost.independent) {
            let (advance, kinds) = match domain {
                Some(own) if bypass > 0 => (bypass as i16, own),
                _ => advance(&cost, &registers, input),
            };
            for slot in slots.of(conventions, decoder, input.register) {
                if input.address { &mut address_reads } else { &mut reads }.push(Read { slot, advance, kinds });
            }
        }

        // The second of a fused pair pays for both, and has the first's result at once.
        let partner =
            code.id_at(inst.end()).map(|next| code.inst(next)).filter(|next| costs.fuses(decoder, inst, next));
        let passed = partner.map(|next| Registers::of(conventions, decoder, next)).unwrap_or_default();
        if partner.is_some() {
            cost.micro_ops = 0;
            cost.uses.clear();
        }
        let mut writes = Vec::new();
        let mut buffers = Vec::from_iter(inst.opcode.may_load.then_some(Buffer::Load));
        for output in &registers.outputs {
            let (mut early, kind) = result(&cost, output);
            let kind = domain.unwrap_or(kind);
            if passed.inputs.iter().any(|input| input.register == output.register) {
                early = cost.latency;
            }
            if output.writeback {
                let own = cost.schedule.and_then(|llvm| llvm.writes.get(output.position));
                early = (conventions.early_writeback && own.is_some_and(|own| own.latency == 0)).into();
            }
            let parts = slots.of(conventions, decoder, output.register);
            let renamed = match conventions.file(output.register) {
                RegisterFile::Integer => Some(Buffer::IntegerRegister),
                RegisterFile::Vector => Some(Buffer::VectorRegister),
                RegisterFile::Mask => Some(Buffer::MaskRegister),
                RegisterFile::Flags => None,
            };
            buffers.extend(renamed.filter(|_| !parts.is_empty() && cost.latency.max(cost.load_latency) > 0));
            writes.extend(parts.into_iter().map(|slot| Write { slot, writeback: output.writeback, early, kind }));
        }

        let (address_scheduler, scheduler) = routes(costs, &cost);
        let integer = |register| matches!(conventions.file(register), RegisterFile::Integer | RegisterFile::Flags);
        let scalar = registers.inputs.iter().all(|input| integer(input.register))
            && registers.outputs.iter().all(|output| integer(output.register));
        let branch = branch_kind(conventions, inst, &cost, &registers);
        Ok(Self {
            address: inst.address,
            end: inst.end(),
            block: (inst.end() - 1) / u64::from(costs.pipeline.fetch_block),
            is_fetched: branch != Some(BranchKind::LoopEnd),
            branch: branch.map(|kind| Branch { kind, taken_cycles: cost.taken_cycles }),
            micro_ops: cost.micro_ops,
            begins_group: cost.begins_group,
            ends_group: cost.ends_group,
            upper_halves: upper_effect(costs, &cost, &registers),
            latency: cost.latency.saturating_add(bypass),
            bypass,
            load_latency: cost.load_latency,
            loads: inst.opcode.may_load,
            stores: inst.opcode.may_store,
            accesses: inst.opcode.may_load || inst.opcode.may_store || !cost.address_uses.is_empty(),
            buffers: buffers.into(),
            address_scheduler,
            scheduler,
            forward_delay: u32::from(costs.pipeline.forward_delay)
                + if scalar { costs.pipeline.integer_forward_delay.into() } else { 0 },
            spelling: if scalar && costs.pipeline.memory_renaming { address_spelling(decoder, inst) } else { 0 },
            address_reads,
            reads,
            writes,
            address_uses: cost.address_uses[..].into(),
            uses: cost.uses[..].into(),
        })
    }

    /// Makes it read and write both halves of a slot that has been split.
    pub fn split(&mut self, Split { old, new }: Split) {
        for reads in [&mut self.address_reads, &mut self.reads] {
            let halves = reads.iter().filter(|read| read.slot == old).collect_vec();
            halves.into_iter().for_each(|read| reads.push(Read { slot: new, ..read }));
        }
        let halves = self.writes.iter().filter(|write| write.slot == old).map(|write| Write { slot: new, ..*write });
        self.writes.extend(halves.collect_vec());
    }
}

/// Where the access and the operation wait. In one scheduler, they share a place.
fn routes(costs: &Costs, cost: &Cost) -> (Option<Route>, Option<Route>) {
    let route = |used: &Use| {
        costs.schedulers.iter().zip(0..).find_map(|(banks, scheduler)| {
            let banks = banks.iter().rev().fold(0, |all, ports| all << 1 | u8::from(ports & used.ports != 0));
            (banks != 0).then_some(Route { scheduler, banks, ports: used.ports })
        })
    };
    match (cost.address_uses.iter().find_map(route), cost.uses.iter().find_map(route)) {
        (Some(access), Some(own)) if access.scheduler == own.scheduler => {
            let both = access.banks & own.banks;
            (None, Some(Route { banks: if both == 0 { own.banks } else { both }, ..own }))
        }
        apart => apart,
    }
}

fn upper_effect(costs: &Costs, cost: &Cost, registers: &Registers) -> Option<UpperEffect> {
    let is_zero_idiom = cost.schedule.is_some_and(|llvm| llvm.zero_idiom);
    let (mut filled, mut zeroed) = (0, 0);
    for &Output { register, .. } in &registers.outputs {
        let bit = 1_u16.unbounded_shl(register.number.into());
        match costs.conventions().vector_bits(0, register) {
            0 => {}
            bits if bits > 128 && !is_zero_idiom => filled |= bit,
            _ => zeroed |= bit,
        }
    }
    match cost.upper_halves {
        _ if costs.pipeline.sse_transition_cycles == 0 => None,
        Some(UpperHalves::Kept) => Some(UpperEffect::Keeps),
        Some(UpperHalves::Cleared) => Some(UpperEffect::Writes { filled: 0, zeroed: u16::MAX }),
        // The rows spare a zero idiom, so it has no word of its own.
        None if !is_zero_idiom || zeroed == 0 => None,
        Some(UpperHalves::Written) | None => Some(UpperEffect::Writes { filled, zeroed }),
    }
}

fn branch_kind(conventions: &Conventions, inst: &Inst, cost: &Cost, registers: &Registers) -> Option<BranchKind> {
    // LLVM's Arm decoder gives `bx lr` and `pop {pc}` as plain jumps.
    let reads_link = registers.inputs.iter().any(|input| matches!(input.register.name, "LR" | "SP"));
    let conditional = (conventions.is_conditional)(inst);
    Some(match inst.flow {
        Flow::Next | Flow::Trap => return None,
        Flow::Return => BranchKind::Return { conditional },
        Flow::Call { target } => BranchKind::Call { indirect: target.is_none() },
        Flow::Jump { .. } if cost.foreseen => BranchKind::LoopEnd,
        Flow::Jump { target: None, .. } if reads_link => BranchKind::Return { conditional },
        Flow::Jump { target: None, conditional: false } => BranchKind::Indirect,
        Flow::Jump { conditional: true, .. } => BranchKind::Conditional,
        Flow::Jump { .. } => BranchKind::Certain,
    })
}

fn kind_bit(kind: u32) -> u64 {
    1 << (kind % 64)
}

/// How late an input may come, and from which kinds of result.
fn advance(cost: &Cost, registers: &Registers, input: &Input) -> (i16, u64) {
    // A floating-point instruction's very last input is its control register.
    let last = registers.inputs.iter().rfind(|input| input.register.name != "FPCR").map(|last| last.position);
    let accumulates = if cost.accumulator_last { last == Some(input.position) } else { input.tied };
    if let Some(latency) = cost.accumulator_latency.filter(|_| accumulates) {
        return ((i32::from(cost.latency) - i32::from(latency)) as i16, u64::MAX);
    }
    let listed = cost.schedule.filter(|_| cost.llvm_forwarding).map_or(&[][..], |llvm| llvm.advances);
    let mut own = listed.iter().filter(|advance| advance.input == input.position).peekable();
    let cycles = own.peek().map_or(0, |first| first.cycles);
    let kinds = own.filter(|advance| advance.cycles == cycles).map(|advance| match advance.kind {
        0 => u64::MAX,
        kind => kind_bit(kind),
    });
    (cycles as i16, kinds.fold(0, |all, kind| all | kind))
}

/// How early a result comes, and its kind.
fn result(cost: &Cost, output: &Output) -> (u16, u64) {
    let own = cost.schedule.and_then(|llvm| llvm.writes.get(output.position));
    let total = cost.load_latency.saturating_add(cost.latency);
    let early = own.filter(|_| cost.llvm_latency).map_or(0, |own| total.saturating_sub(own.latency.max(0) as u16));
    // LLVM's models often list a load's results in the wrong order, so all wait for the data.
    (early.min(cost.latency), kind_bit(own.map_or(0, |own| own.kind.into())))
}
