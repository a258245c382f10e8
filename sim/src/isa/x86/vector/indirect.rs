//! Gathers, scatters, and loads and stores under a mask in a vector register.

use super::row::IrregularRow;
use crate::isa::x86::form::{Form, Location};
use crate::isa::x86::state::X86;
use crate::lanes::Width::B8;
use crate::lanes::{Mask, Vector};
use crate::machine::guest::Action;
use unicorn_engine::RegisterX86 as Reg;

pub static ROWS: &[IrregularRow] = &[
    ("GATHER?% PGATHER??", gather),
    ("SCATTER?% PSCATTER??", scatter),
    ("MASKMOV% PMASKMOV?", masked_move),
    ("MASKMOVDQU64", |f| {
        let [Location::Vector(data), Location::Vector(mask)] = f.sources[..] else { return None };
        Some(Box::new(move |cpu| {
            let (data, active) = (cpu.state.vectors[data], cpu.state.vectors[mask].sign_bits(B8, 16));
            cpu.store_masked(cpu.get(Reg::RDI), active, &data.0[..16])
        }))
    }),
];

/// The wider of index and element fills the vector.
fn lanes(f: &Form) -> usize {
    f.width.max(f.last_width).lanes(f.bytes)
}

// The lanes of gathers and scatters count as plain accesses: they need a mask even where nothing is predicated.

fn gather(f: &Form) -> Option<Action<X86>> {
    let (address, index_width, width, lanes) = (f.memory?, f.width, f.last_width, lanes(f));
    let (index, [Location::Vector(result), mask]) =
        (address.vector_index?, <[Location; 2]>::try_from(&f.results[..]).ok()?)
    else {
        return None;
    };
    Some(Box::new(move |cpu| {
        let state = &mut cpu.state;
        let (indices, mut value) = (state.vectors[index], state.vectors[result].truncated(lanes * width.bytes()));
        let active = match mask {
            Location::Mask(mask) => std::mem::take(&mut state.masks[mask]),
            Location::Vector(mask) => std::mem::take(&mut state.vectors[mask]).sign_bits(width, 32),
            _ => unreachable!("a gather's mask is a mask or vector register"),
        };
        let base = address.base(cpu);
        for lane in (0..lanes).filter(|lane| active >> lane & 1 == 1) {
            let at = address.indexed(cpu, base, indices.get_signed(index_width, lane) as u64);
            cpu.load(at, &mut value.0[lane * width.bytes()..][..width.bytes()])?;
        }
        cpu.state.vectors[result] = value;
        Ok(())
    }))
}

fn scatter(f: &Form) -> Option<Action<X86>> {
    let (address, index_width, width, lanes, mask) = (f.memory?, f.width, f.last_width, lanes(f), f.write_mask?);
    let (index, Location::Vector(data)) = (address.vector_index?, *f.sources.last()?) else { return None };
    Some(Box::new(move |cpu| {
        let (indices, value, base) = (cpu.state.vectors[index], cpu.state.vectors[data], address.base(cpu));
        let active = std::mem::take(&mut cpu.state.masks[mask]);
        for lane in (0..lanes).filter(|lane| active >> lane & 1 == 1) {
            let at = address.indexed(cpu, base, indices.get_signed(index_width, lane) as u64);
            cpu.store(at, &value.0[lane * width.bytes()..][..width.bytes()])?;
        }
        Ok(())
    }))
}

fn masked_move(f: &Form) -> Option<Action<X86>> {
    let (address, width, bytes) = (f.memory?, f.width, f.bytes);
    let active = move |mask: &Vector| Mask::from_lanes(mask.sign_bits(width, bytes), width).0;
    Some(match (f.results[0], &f.sources[..]) {
        (Location::Vector(result), &[Location::Vector(mask), _]) => Box::new(move |cpu| {
            let mut value = Vector::ZERO;
            cpu.load_masked(address.resolve(cpu), active(&cpu.state.vectors[mask]), &mut value.0[..bytes])?;
            cpu.state.vectors[result] = value;
            Ok(())
        }),
        (_, &[Location::Vector(mask), Location::Vector(data)]) => Box::new(move |cpu| {
            let value = cpu.state.vectors[data];
            cpu.store_masked(address.resolve(cpu), active(&cpu.state.vectors[mask]), &value.0[..bytes])
        }),
        _ => return None,
    })
}
