//! AArch64. Unicorn runs the scalar and NEON instructions of Armv8.5-A; SVE, SVE2, I8MM and BF16 run here.

mod access;
mod atomic;
mod encoding;
mod registers;
mod sve;
mod system;

use super::description::{Description, ThreadStorage};
use super::operands::{Conventions, Kind};
use crate::lanes::Vector;
use crate::machine::engine::Engine;
use crate::machine::guest::{Call, Decoded, FindCpu, Guest, PlainRegister, Route};
use crate::{Coverage, Error, Target};
use encoding::{NOP, field};
use llvm::mc::Decoder;
use registers::{AArch64, Core, Gpr, vector_id, vectors_among};
use std::collections::BTreeMap;
use unicorn_engine::{Arch, Arm64CpuModel, Mode, RegisterARM64, Unicorn, uc_engine};

pub static DESCRIPTION: Description = Description {
    linux_system: "aarch64-linux-gnu",
    packages: ["libc6-dev-arm64-cross", "libgcc-12-dev-arm64-cross", "libstdc++-12-dev-arm64-cross"],
    elf_architecture: object::Architecture::Aarch64,
    cpu_flag: "-mcpu",
    thread_storage: ThreadStorage::Above(16),
    scalable_feature: Some("+sve"),
    wide_features: &[],
    extensions: "lse rdm complxnum fullfp16 dotprod i8mm bf16 sve sve2",
    vector_registers: |_| 32,
    vector_constraint: 'w',
    single_constraint: 'w',
    vectors_fuse_differently: false,
    operands: Conventions {
        memory_operands: false,
        kinds: &[
            ("B", Kind::Vector(8)),
            ("H", Kind::Vector(16)),
            ("S", Kind::Vector(32)),
            ("D", Kind::Vector(64)),
            ("Q", Kind::Vector(128)),
            ("Z", Kind::Scalable),
            ("P", Kind::Mask),
            ("PN", Kind::Mask),
            ("NZCV", Kind::Flags),
        ],
        untracked: &["WZR", "XZR", "FPCR", "FPSR", "FPMR", "VG", "FFR"],
        renamed_with: &[],
        front_end_registers: &[],
        correct: |_, _, _| {},
        is_conditional: |_| false,
        list_bytes: |_| 0,
        early_writeback: false,
    },
    second_encoding: |_| None,
    encoding_bit: 0,
    open: Engine::<AArch64>::open,
    coverage,
};

unsafe extern "C" {
    fn qemu_get_cpu_aarch64(engine: *mut uc_engine, index: i32) -> *mut u8;
}

// The extensions that the tests compare with QEMU. Later ones reuse these mnemonics with other meanings, and
// encodings that Unicorn may take for something else.
thread_local! {
    static RUN_BY_UNICORN: Decoder = decoder_of("+v8.5a,+fp16fml,+aes,+sha3,+sm4");
    static RUN_HERE: Decoder = decoder_of("+sve2,+sve-bitperm,+i8mm,+bf16");
}

fn decoder_of(features: &str) -> Decoder {
    Decoder::new("aarch64", "generic", features).expect("LLVM has a generic AArch64 CPU")
}

impl Guest for AArch64 {
    const ARCH: (Arch, Mode) = (Arch::ARM64, Mode::LITTLE_ENDIAN);
    const FIND_CPU: FindCpu = qemu_get_cpu_aarch64;

    fn open(unicorn: &mut Unicorn<()>, target: &Target) -> Result<Self, Error> {
        const ENABLE_SIMD: u64 = 3 << 20;
        unicorn.ctl_set_cpu_model(Arm64CpuModel::MAX as i32)?;
        unicorn.reg_write(RegisterARM64::CPACR_EL1, ENABLE_SIMD)?;
        Ok(Self::new(vector_bytes(target)?))
    }

    fn plain_registers() -> impl Iterator<Item = PlainRegister> {
        let general = (0..32).map(|number| PlainRegister { id: Gpr::x_or_sp(number).0, bytes: 8 });
        general.chain((0..32).map(|number| PlainRegister { id: vector_id(number), bytes: size_of::<Vector>() }))
    }

    fn route(&mut self, Decoded { inst, bytes, decoder, .. }: Decoded) -> Option<Route<Self>> {
        let word = u32::from_le_bytes(bytes.try_into().ok()?);
        if system::contains(word) {
            return system::route(inst, word);
        }
        if atomic::is_signed_bound(word) {
            return Some(atomic::route(word));
        }
        if RUN_BY_UNICORN.with(|known| known.decode(bytes, 0)).is_none() {
            RUN_HERE.with(|known| known.decode(bytes, 0))?;
            return Some(Route::instead(sve::action(&decoder.print(inst), self.bytes)?, &NOP));
        }
        let transfer = if access::contains(word) { Some(access::decode(word, inst.address)?) } else { None };
        let written = if self.bytes > 16 { vectors_among(&inst.operands[..inst.opcode.definitions]) } else { 0 };
        if written == 0 && transfer.is_none() {
            return Some(Route::unicorn());
        }
        Some(Route::before(move |cpu: &mut Core| {
            cpu.clear_past_neon(written);
            transfer.as_ref().map_or(Ok(()), |transfer| transfer.note(cpu))
        }))
    }

    fn enter(cpu: &mut Core, call: &Call) -> Result<(), Error> {
        cpu.state = Self::new(cpu.state.bytes);
        (0..32).for_each(|number| cpu.set_z(number, Vector::ZERO));
        for number in 0..30 {
            Gpr::x(number).set(cpu, call.arguments.get(number as usize).copied().unwrap_or(0));
        }
        cpu.set(RegisterARM64::SP, call.stack);
        cpu.set(RegisterARM64::LR, call.return_address);
        cpu.set(RegisterARM64::TPIDR_EL0, call.thread_pointer);
        // Unicorn uses the host's floating point only once some result has been inexact, as in any real program.
        const INEXACT: u64 = 1 << 4;
        for (register, value) in [(RegisterARM64::NZCV, 0), (RegisterARM64::FPCR, 0), (RegisterARM64::FPSR, INEXACT)] {
            cpu.set(register, value);
        }
        Ok(())
    }

    fn result(cpu: &Core) -> u64 {
        cpu.get(RegisterARM64::X0)
    }
}

fn vector_bytes(target: &Target) -> Result<usize, Error> {
    match target.vector_bits {
        bits @ (128 | 256 | 512) => Ok(bits as usize / 8),
        bits => Err(Error::CoreFile(format!("an AArch64 core has vectors of 128, 256 or 512 bits, not {bits}"))),
    }
}

/// LLVM does not say which opcodes a CPU has, so this decodes its way through the vector encodings.
fn coverage(target: &Target) -> Result<Coverage, Error> {
    let (decoder, mut guest) = (target.decoder()?, AArch64::new(vector_bytes(target)?));
    let mut opcodes = BTreeMap::new();
    for high in (0..1 << 22).map(|high| high << 10) {
        // The low ten bits mostly name registers; these few also select opcodes.
        let lows: &[u32] = match field(high, 25, 4) {
            0b0010 => &[0, 0x10, 0x200, 0x210],
            0b1111 if field(high, 24, 8) == 0x1e => &[0, 0x08, 0x10, 0x18],
            0b0110 | 0b0111 | 0b1110 | 0b1111 => &[0x01],
            _ => &[],
        };
        for bytes in lows.iter().map(|low| (high | low).to_le_bytes()) {
            let Some(inst) = decoder.decode(&bytes, 0) else { continue };
            let decoded = Decoded { inst: &inst, bytes: &bytes, decoder: &decoder, thumb: false };
            opcodes.entry(inst.name()).or_insert_with(|| guest.route(decoded).is_some());
        }
    }
    let names = |wanted| opcodes.iter().filter(|&(_, &supported)| supported == wanted).map(|(&name, _)| name).collect();
    Ok(Coverage { supported: names(true), unsupported: names(false) })
}
