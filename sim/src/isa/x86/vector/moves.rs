//! Loads, stores, broadcasts, blends, and moves of parts of a vector.

use super::operation::{Masking, Operation};
use super::row::Row;
use crate::isa::x86::form::{Form, Location};
use crate::lanes::Width::{self, B8, B16, B32, B64};
use crate::lanes::{Mask, Vector, permute};

pub static ROWS: &[Row] = &[
    ("MOVU% MOVDQU MOVDQU# LDDQU", |f| copy(f).aligned(false)),
    ("MOVA% MOVDQA MOVDQA# MOVNT% MOVNTDQ MOVNTDQA", |f| copy(f).aligned(!f.scalar)),
    ("MOV%", |f| copy(f).upper((f.memory.is_none() && matches!(f.results[0], Location::Vector(_))).then_some(1))),
    ("MOVW MOVW64 MOVW2SH MOVSH2W", |f| copy_low(f, B16)),
    ("MOVDI2PDI MOVPDI2DI", |f| copy_low(f, B32)),
    ("MOV64 MOVPQI MOVQI2PQI MOVPQI2QI MOVZPQIL", |f| copy_low(f, B64)),
    ("KMOV?", |f| copy_low(f, f.width).in_bits()),
    ("MOVLPS MOVLPD", |f| half(f, 0)),
    ("MOVHPS MOVHPD MOVLHPS", |f| half(f, 1)),
    ("MOVHLPS", |f| f.at(B64).shuffle(2, |i| Some([3, 1][i]))),
    // Parts.
    ("PEXTR?", |f| extract(f, f.width.bytes(), f.immediate())),
    ("EXTRACTPS", |f| extract(f, 4, f.immediate())),
    ("EXTRACT.128 EXTRACT.#X.", |f| extract(f, part_bytes(f), f.immediate())),
    ("PINSR?", |f| insert(f, f.width.bytes(), f.immediate())),
    ("INSERT.128 INSERT.#X.", |f| insert(f, part_bytes(f), f.immediate())),
    ("INSERTPS", insert_single),
    ("EXTRQ EXTRQI INSERTQ INSERTQI", bit_field),
    // Broadcasts.
    ("PBROADCAST?", |f| broadcast(f, f.width.bytes())),
    ("BROADCASTSS", |f| broadcast(&f.at(B32), 4)),
    ("BROADCASTSD", |f| broadcast(&f.at(B64), 8)),
    ("BROADCAST.128 BROADCAST.#X.", |f| broadcast(f, part_bytes(f))),
    ("PBROADCASTM?2?", |f| {
        let (from, to) = (f.width, f.last_width);
        f.at(to).op(1, move |x| Vector::splat(to, x.a.get(from, 0)))
    }),
    // Blends.
    ("PBLENDM? BLENDM%", |f| f.op(2, |x| *x.b).masking(Masking::Blend)),
    ("PBLEND? BLEND%", |f| {
        let chosen = Mask::from_lanes(f.immediate() as u64 * 0x101, f.width);
        f.op(2, move |x| x.b.merge(chosen, x.a))
    }),
    ("PBLENDV? BLENDV%", |f| {
        let (width, bytes) = (f.width, f.bytes);
        f.op(3, move |x| x.b.merge(Mask::from_lanes(x.c.sign_bits(width, bytes), width), x.a))
    }),
    ("PCOMPRESS? COMPRESS%", |f| {
        let (width, bytes) = (f.width, f.bytes);
        f.op(1, move |x| permute::compress(x.a, Mask::from_lanes(x.active, width), width, bytes).0)
            .masking(Masking::Compress)
    }),
    ("PEXPAND? EXPAND%", |f| {
        let width = f.width;
        f.each(1, move |x, i| x.a.get(width, (x.active & Mask::first(i).0).count_ones() as usize))
            .masking(Masking::Expand)
    }),
];

fn copy(f: &Form) -> Operation {
    f.op(1, |x| *x.a)
}

fn copy_low(f: &Form, width: Width) -> Operation {
    copy(f).gives(width, width.bytes()).loads(width, width.bytes())
}

fn half(f: &Form, which: usize) -> Operation {
    if matches!(f.results[0], Location::Memory(_)) { extract(f, 8, which) } else { insert(f, 8, which) }
}

/// The size of the part in a stem that ends like `32X4` or `128`.
fn part_bytes(f: &Form) -> usize {
    f.stem
        .rsplit_once('X')
        .and_then(|(_, lanes)| lanes.parse::<usize>().ok())
        .map_or(16, |lanes| lanes * f.width.bytes())
}

fn extract(f: &Form, size: usize, part: usize) -> Operation {
    let start = part * size % f.bytes;
    let operation = f.op(1, move |x| {
        let mut result = Vector::ZERO;
        result.0[..size].copy_from_slice(&x.a.0[start..][..size]);
        result
    });
    operation.gives(f.width, size).whole()
}

fn insert(f: &Form, size: usize, part: usize) -> Operation {
    let start = part * size % f.bytes;
    let operation = f.op(2, move |x| {
        let mut result = *x.a;
        result.0[start..][..size].copy_from_slice(&x.b.0[..size]);
        result
    });
    operation.loads(f.width, size).whole()
}

fn insert_single(f: &Form) -> Operation {
    let (from, to) = (if f.memory.is_some() { 0 } else { f.selector(2, 3) }, f.selector(2, 2));
    f.shuffle(2, |i| (f.selector(1, i) == 0).then_some(if i == to { 4 + from } else { i })).loads(B32, 4)
}

/// SSE4a's fields within the low 64 bits. The high 64 are undefined.
fn bit_field(f: &Form) -> Operation {
    let inserts = f.stem.starts_with("INSERT");
    let fixed = f.immediates.get(1).map(|&start| [f.immediate() as u8, start as u8]);
    let operation = f.op(if inserts || fixed.is_none() { 2 } else { 1 }, move |x| {
        let [length, start] = fixed.unwrap_or_else(|| x.b.lanes::<[u8; 2]>()[if inserts { 4 } else { 0 }]);
        let (field, start) = (u64::MAX >> (length.wrapping_neg() % 64), start % 64);
        let (a, b) = (x.a.get(B64, 0), x.b.get(B64, 0));
        Vector::from_low(if inserts { a & !(field << start) | (b & field) << start } else { a >> start & field }.into())
    });
    operation.gives(B8, 16)
}

fn broadcast(f: &Form, size: usize) -> Operation {
    let operation = match Width::from_bits(8 * size as u32) {
        Some(width) => f.op(1, move |x| Vector::splat(width, x.a.get(B64, 0))),
        None => f.op(1, move |x| Vector::from_fn(B64, 64, |i| x.a.get(B64, i & (size / 8 - 1)))),
    };
    operation.loads(f.width, size)
}
