//! BMI1, BMI2 and ADX. Unicorn gets several of them wrong, in results or in flags.

use super::form::{Form, Location};
use super::state::{AddWithCarry, Deferred, X86};
use super::{encoding, flag};
use crate::Error;
use crate::lanes::Width;
use crate::machine::guest::{Action, Cpu};
use unicorn_engine::RegisterX86 as Reg;

/// From two operands and their width in bits to the result, and the carry flag if it sets flags.
type Compute = fn(u64, u64, u32) -> (u64, Option<bool>);

static ROWS: &[(&str, Compute)] = &[
    ("ANDN#", |a, b, _| (!a & b, Some(false))),
    ("BLSI#", |a, _, _| (a & a.wrapping_neg(), Some(a != 0))),
    ("BLSMSK#", |a, _, _| (a ^ a.wrapping_sub(1), Some(a == 0))),
    ("BLSR#", |a, _, _| (a & a.wrapping_sub(1), Some(a == 0))),
    ("BEXTR#", |a, b, _| (lowest(a.unbounded_shr(b as u32 & 0xff), b >> 8), Some(false))),
    ("BZHI#", |a, b, bits| (lowest(a, b), Some(b as u32 & 0xff >= bits))),
    ("SHLX#", |a, b, bits| (a << (b as u32 % bits), None)),
    ("SHRX#", |a, b, bits| (a >> (b as u32 % bits), None)),
    ("SARX#", |a, b, bits| (((a << (64 - bits)) as i64 >> (64 - bits + b as u32 % bits)) as u64, None)),
    ("RORX#", |a, b, bits| (a >> (b as u32 % bits) | a.unbounded_shl(bits - b as u32 % bits), None)),
    ("PDEP#", |a, b, _| (set_bits(b).fold(0, |sum, (nth, at)| sum | (a >> nth & 1) << at), None)),
    ("PEXT#", |a, b, _| (set_bits(b).fold(0, |sum, (nth, at)| sum | (a >> at & 1) << nth), None)),
];

/// The lowest bits of `value`, as many as the lowest byte of `count` says.
fn lowest(value: u64, count: u64) -> u64 {
    value & !u64::MAX.unbounded_shl(count as u32 & 0xff)
}

fn set_bits(mask: u64) -> impl Iterator<Item = (usize, u32)> {
    (0..64).filter(move |at| mask >> at & 1 == 1).enumerate()
}

pub fn action(form: &Form) -> Option<Action<X86>> {
    let (Location::General(result), first, last) =
        (*form.results.first()?, *form.sources.first()?, *form.sources.last()?)
    else {
        return None;
    };
    if let Some(captures) = encoding::matches("ADCX# ADOX#", form.stem) {
        let (width, carry) =
            (captures.widths[0], if form.stem.starts_with("ADCX") { flag::CARRY } else { flag::OVERFLOW });
        return Some(Box::new(move |cpu| {
            let addend = read(cpu, &last, width)?;
            cpu.state.deferred = Some(Deferred::AddWithCarry(AddWithCarry { result, addend, width, carry }));
            Ok(())
        }));
    }
    if let (Some(captures), Some(&Location::General(low))) =
        (encoding::matches("MULX#", form.stem), form.results.last())
    {
        let width = captures.widths[0];
        return Some(Box::new(move |cpu| {
            let product = u128::from(cpu.get(Reg::RDX) & width.ones()) * u128::from(read(cpu, &last, width)?);
            cpu.set(low, product as u64 & width.ones());
            cpu.set(result, (product >> width.bits()) as u64);
            Ok(())
        }));
    }
    let (&compute, captures) = encoding::find(ROWS, form.stem)?;
    let (width, binary, immediate) = (captures.widths[0], form.sources.len() == 2, form.immediate() as u64);
    Some(Box::new(move |cpu| {
        let a = read(cpu, &first, width)?;
        let b = if binary { read(cpu, &last, width)? } else { immediate };
        let (value, carry) = compute(a, b, width.bits());
        *cpu.at_mut(result) = value & width.ones();
        if let Some(carry) = carry {
            let zero = flag::when(value & width.ones() == 0, flag::ZERO);
            let sign = flag::when(value & width.sign_bit() != 0, flag::SIGN);
            cpu.state.set_flags(flag::when(carry, flag::CARRY) | zero | sign);
        }
        Ok(())
    }))
}

pub fn read(cpu: &mut Cpu<X86>, place: &Location, width: Width) -> Result<u64, Error> {
    let mut bytes = [0; 8];
    match place {
        Location::General(register) => return Ok(cpu.at::<u64>(*register) & width.ones()),
        Location::Memory(address) => cpu.load(address.resolve(cpu), &mut bytes[..width.bytes()])?,
        _ => unreachable!("a scalar instruction reads a general register or memory"),
    }
    Ok(u64::from_le_bytes(bytes))
}
