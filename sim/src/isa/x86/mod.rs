//! x86-64. Unicorn runs the scalar instructions that it gets right; every vector and mask register lives here.

mod bits;
mod coverage;
mod encoding;
mod features;
mod flag;
mod form;
mod scalar;
mod state;
mod system;
mod vector;

use super::description::{Description, ThreadStorage};
use super::operands::{Conventions, Input, Kind, Registers};
use crate::lanes::Vector;
use crate::lanes::float::Rules;
use crate::machine::engine::Engine;
use crate::machine::guest::{Action, Call, Cpu, Decoded, FindCpu, Guest, PlainRegister, Route};
use crate::{Error, Target};
use form::Form;
use state::{INITIAL_MXCSR, X86};
use unicorn_engine::{Arch, Mode, RegisterX86 as Reg, Unicorn, uc_engine};

pub static DESCRIPTION: Description = Description {
    linux_system: "x86_64-linux-gnu",
    packages: ["libc6-dev", "libgcc-12-dev", "libstdc++-12-dev"],
    elf_architecture: object::Architecture::X86_64,
    cpu_flag: "-march",
    thread_storage: ThreadStorage::Below,
    scalable_feature: None,
    wide_features: &[("+avx512f", 512), ("+avx", 256)],
    extensions: "ssse3 sse4.2 avx avx2 fma f16c bmi bmi2 gfni avxvnni avx512f avx512bw avx512vbmi avx512vbmi2 \
                 avx512vnni avx512bf16 avx512fp16",
    vector_registers: |target| if target.vector_bits == 512 { 32 } else { 16 },
    vector_constraint: 'v',
    single_constraint: 'v',
    vectors_fuse_differently: false,
    operands: Conventions {
        memory_operands: true,
        kinds: &[
            ("XMM", Kind::Vector(128)),
            ("YMM", Kind::Vector(256)),
            ("ZMM", Kind::Vector(512)),
            ("K", Kind::Mask),
            ("EFLAGS", Kind::Flags),
        ],
        untracked: &["RIP", "IP", "SSP", "MXCSR", "FPCW", "FPSW", "DF", "FS", "GS", "EIZ"],
        renamed_with: &[("AH", "AL"), ("BH", "BL"), ("CH", "CL"), ("DH", "DL")],
        // The stack pointer of pushes, pops, calls and returns.
        front_end_registers: &["RSP", "ESP"],
        correct: |registers, _, inst| {
            // LLVM has it write all sixteen registers, but it leaves their values alone.
            if inst.name() == "VZEROUPPER" {
                *registers = Registers::default();
            }
            // It keeps the rest of RDX, so it waits for the division that last wrote there.
            if inst.name() == "CWD" {
                let merged = registers.outputs.iter().map(|output| output.register);
                let merged = merged.map(|register| Input { register, position: u32::MAX, address: false, tied: true });
                registers.inputs.extend(merged);
            }
        },
        is_conditional: |_| false,
        list_bytes: |_| 0,
        early_writeback: false,
    },
    second_encoding: |_| None,
    encoding_bit: 0,
    open: Engine::<X86>::open,
    coverage: coverage::coverage,
};

unsafe extern "C" {
    fn qemu_get_cpu_x86_64(engine: *mut uc_engine, index: i32) -> *mut u8;
}

impl Guest for X86 {
    const ARCH: (Arch, Mode) = (Arch::X86, Mode::MODE_64);
    const FIND_CPU: FindCpu = qemu_get_cpu_x86_64;

    fn open(_: &mut Unicorn<()>, target: &Target) -> Result<Self, Error> {
        Ok(Self::new(target))
    }

    fn plain_registers() -> impl Iterator<Item = PlainRegister> {
        form::GENERAL_REGISTERS.into_iter().map(|register| PlainRegister { id: register.into(), bytes: 8 })
    }

    fn route(&mut self, decoded: Decoded) -> Option<Route<Self>> {
        let form = Form::new(decoded)?;
        let action: Action<Self> = match self.features.missing(decoded.decoder, decoded.inst.opcode) {
            Some(_) if form.stem.starts_with("TZCNT") => return scalar::tzcnt_as_bsf(&form),
            Some(feature) => {
                let text = decoded.decoder.print(decoded.inst);
                Box::new(move |_| Err(Error::Exception(format!("`{text}` needs {feature}, which this core lacks"))))
            }
            None if encoding::is_vector(decoded.decoder, decoded.inst.opcode) => vector::action(form)?,
            None => match bits::action(&form).or_else(|| system::action(&form, &mut self.features)) {
                Some(action) => action,
                None => return scalar::route(&form),
            },
        };
        Some(scalar::instead(decoded, action))
    }

    fn enter(cpu: &mut Cpu<Self>, call: &Call) -> Result<(), Error> {
        let state = &mut cpu.state;
        (state.vectors, state.masks, state.deferred) = ([Vector::ZERO; _], [0; _], None);
        (state.mxcsr, state.rules, state.thread_pointer) = (INITIAL_MXCSR, Rules::X86, call.thread_pointer);
        for register in form::GENERAL_REGISTERS {
            cpu.set(register, 0);
        }
        for (register, &value) in [Reg::RDI, Reg::RSI, Reg::RDX, Reg::RCX].into_iter().zip(call.arguments) {
            cpu.set(register, value);
        }
        let x87 = [(Reg::FPCW, 0x37f), (Reg::FPSW, 0), (Reg::FPTAG, 0xffff)];
        let top = call.stack - 8;
        for (register, value) in [(Reg::RSP, top), (Reg::RFLAGS, 0), (Reg::FS_BASE, call.thread_pointer)] {
            cpu.set(register, value);
        }
        x87.into_iter().for_each(|(register, value)| cpu.set(register, value));
        cpu.memory.write(top, 8)?.copy_from_slice(&call.return_address.to_le_bytes());
        Ok(())
    }

    fn result(cpu: &Cpu<Self>) -> u64 {
        cpu.get(Reg::RAX)
    }

    #[inline(always)]
    fn settle(cpu: &mut Cpu<Self>) {
        if cpu.state.deferred.is_some() {
            Self::finish_flags(cpu);
        }
    }
}
