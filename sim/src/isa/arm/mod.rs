//! 32-bit Arm and Thumb, of the A profile and of Armv8.1-M.
//!
//! Unicorn's Armv8-A core serves both: in Thumb state it has all of Armv8-M's unprivileged instructions, and
//! double precision, which its Cortex-M cores lack. Every register but the predication state stays in Unicorn.

mod access;
mod convert;
mod encodings;
mod half;
mod loops;
mod mve;
mod native;
mod operands;
mod registers;
mod scalar;
mod state;
mod status;
mod syntax;

use super::description::{Description, ThreadStorage};
use crate::machine::engine::Engine;
use crate::machine::guest::{Call, Decoded, FindCpu, Guest, PlainRegister, Route};
use crate::{Coverage, Error, Target};
use registers::Gpr;
use state::{Arm, Core, Predication};
use syntax::Syntax;
use unicorn_engine::{Arch, ArmCpuModel, Mode, RegisterARM, Unicorn, uc_engine};

pub static DESCRIPTION: Description = Description {
    linux_system: "arm-linux-gnueabihf",
    packages: ["libc6-dev-armhf-cross", "libgcc-12-dev-armhf-cross", "libstdc++-12-dev-armhf-cross"],
    elf_architecture: object::Architecture::Arm,
    cpu_flag: "-mcpu",
    thread_storage: ThreadStorage::Above(8),
    scalable_feature: None,
    wide_features: &[],
    extensions: "neon mve mve.fp",
    vector_registers: |target| if target.triple.starts_with("thumb") { 8 } else { 16 },
    vector_constraint: 'w',
    single_constraint: 't',
    vectors_fuse_differently: true,
    operands: operands::CONVENTIONS,
    // A-profile libraries mix Thumb with Arm code.
    second_encoding: |target| target.triple.strip_prefix("arm").map(|rest| format!("thumb{rest}")),
    encoding_bit: 1,
    open: Engine::<Arm>::open,
    coverage,
};

unsafe extern "C" {
    fn qemu_get_cpu_arm(engine: *mut uc_engine, index: i32) -> *mut u8;
}

impl Guest for Arm {
    const ARCH: (Arch, Mode) = (Arch::ARM, Mode::ARM);
    const FIND_CPU: FindCpu = qemu_get_cpu_arm;

    fn open(unicorn: &mut Unicorn<()>, target: &Target) -> Result<Self, Error> {
        const FULL_ACCESS_TO_FP: u64 = 0xf << 20;
        const FP_ENABLED: u64 = 1 << 30;
        unicorn.ctl_set_cpu_model(ArmCpuModel::MAX as i32)?;
        unicorn.reg_write(RegisterARM::C1_C0_2, FULL_ACCESS_TO_FP)?;
        unicorn.reg_write(RegisterARM::FPEXC, FP_ENABLED)?;
        Ok(Self::new(target))
    }

    fn plain_registers() -> impl Iterator<Item = PlainRegister> {
        registers::plain()
    }

    fn route(&mut self, decoded: Decoded) -> Option<Route<Self>> {
        if self.m_profile && !decoded.thumb {
            return Some(Route::before(|_| {
                Err(Error::Exception("jumped to an address that lacks the Thumb bit".into()))
            }));
        }
        let syntax = Syntax::of(decoded);
        let added = || match decoded.inst.name().starts_with("MVE_") {
            true => scalar::shift(&syntax).or_else(|| mve::route(&syntax, decoded)),
            false => scalar::select(decoded.inst)
                .or_else(|| status::route(&syntax))
                .or_else(|| half::route(&syntax, decoded)),
        };
        let added = self.m_profile.then(|| loops::route(&syntax, decoded.inst.end()).or_else(added)).flatten();
        if added.is_some() || decoded.inst.name().starts_with("MVE_") {
            return added;
        }
        access::route(&syntax, decoded).or_else(|| native::route(&syntax, decoded))
    }

    fn enter(cpu: &mut Core, call: &Call) -> Result<(), Error> {
        const USER_MODE: u64 = 0x10;
        cpu.set(RegisterARM::CPSR, USER_MODE);
        cpu.set(RegisterARM::FPSCR, 0);
        cpu.state.predication = Predication::default();
        cpu.set(RegisterARM::C13_C0_3, call.thread_pointer);
        for (number, &argument) in (0..).zip(call.arguments) {
            Gpr::numbered(number).set(cpu, argument as u32);
        }
        Gpr::SP.set(cpu, call.stack as u32);
        Gpr::LR.set(cpu, call.return_address as u32);
        Ok(())
    }

    fn result(cpu: &Core) -> u64 {
        Gpr::numbered(0).get(cpu).into()
    }

    /// The lookup stores the state of an IT block, which translated code expects to stay zero. Unicorn would take the
    /// next code that it enters for the rest of that block.
    fn after_page_lookup(unicorn: &mut Unicorn<()>) {
        const IT_STATE: u64 = 0x0600_fc00;
        let status = unicorn.reg_read(RegisterARM::CPSR).expect("the register exists");
        if status & IT_STATE != 0 {
            unicorn.reg_write(RegisterARM::CPSR, status & !IT_STATE).expect("the register exists");
        }
    }

    fn in_thumb(cpu: &Core) -> bool {
        cpu.get(RegisterARM::CPSR) & 1 << 5 != 0
    }
}

/// Covers MVE, NEON and the floating-point unit.
fn coverage(target: &Target) -> Result<Coverage, Error> {
    let (decoder, mut guest, mut coverage) = (target.decoder()?, Arm::new(target), Coverage::default());
    for (name, word) in encodings::encodings(&decoder) {
        if ["MVE_", "NEON_", "V", "FCONST", "AES", "SHA1", "SHA256"].iter().any(|prefix| name.starts_with(prefix)) {
            let inst = &encodings::decode_alone(&decoder, word).expect("it was decoded before");
            let decoded = Decoded { inst, bytes: &word.to_le_bytes(), decoder: &decoder, thumb: guest.m_profile };
            if guest.route(decoded).is_some() { &mut coverage.supported } else { &mut coverage.unsupported }.push(name);
        }
    }
    Ok(coverage)
}
