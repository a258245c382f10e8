//! Permutations, by an immediate or by a vector of indices.

use super::operation::Operation;
use super::row::Row;
use crate::isa::x86::form::Form;
use crate::lanes::Vector;
use crate::lanes::Width::{B8, B16, B32, B64};
use crate::lanes::float::Rules;
use crate::lanes::permute::{Shuffle, pick};

pub static ROWS: &[Row] = &[
    ("PUNPCKL?. PUNPCKL?DQ UNPCKL%", |f| f.shuffled(2, Shuffle::zip(f.width, f.bytes, 16, false))),
    ("PUNPCKH?. PUNPCKH?DQ UNPCKH%", |f| f.shuffled(2, Shuffle::zip(f.width, f.bytes, 16, true))),
    ("MOVSLDUP", |f| f.shuffle(1, |i| Some(i & !1))),
    ("MOVSHDUP", |f| f.shuffle(1, |i| Some(i | 1))),
    ("MOVDDUP", |f| f.at(B64).shuffle(1, |i| Some(i & !1)).loads(B64, if f.bytes == 16 { 8 } else { f.bytes })),
    ("PSHUFD", in_fours),
    ("PSHUFLW", |f| f.at(B16).shuffle(1, |i| Some(if i & 4 == 0 { i / 4 * 4 + f.selector(2, i) } else { i }))),
    ("PSHUFHW", |f| f.at(B16).shuffle(1, |i| Some(if i & 4 != 0 { i / 4 * 4 + f.selector(2, i) } else { i }))),
    ("SHUFPS", |f| f.shuffle(2, |i| Some(i / 2 % 2 * f.lanes() + i / 4 * 4 + f.selector(2, i)))),
    ("SHUFPD", |f| f.at(B64).shuffle(2, |i| Some(i % 2 * f.bytes / 8 + i / 2 * 2 + f.selector(1, i)))),
    ("SHUF.#X.", |f| {
        let (blocks, span) = (f.bytes / 16, f.width.lanes(16));
        let source = |block: usize| 2 * block / blocks * blocks + f.selector(blocks / 2, block);
        f.shuffle(2, |i| Some(source(i / span) * span + i % span))
    }),
    ("PERM2.128", |f| {
        f.at(B64).shuffle(2, |i| (f.selector(4, i / 2) < 8).then(|| f.selector(4, i / 2) % 4 * 2 + i % 2))
    }),
    // Shifts of whole lanes.
    ("PSLLDQ", |f| f.at(B8).shuffle(1, |i| (i % 16 >= f.immediate()).then(|| i - f.immediate()))),
    ("PSRLDQ", |f| f.at(B8).shuffle(1, |i| (i % 16 + f.immediate() < 16).then(|| i + f.immediate()))),
    ("PALIGNR", |f| {
        f.at(B8).shuffle(2, |i| match i % 16 + f.immediate() {
            from @ 0..16 => Some(f.bytes + i / 16 * 16 + from),
            from @ 16..32 => Some(i / 16 * 16 + from - 16),
            _ => None,
        })
    }),
    ("ALIGN?", |f| f.shuffle(2, |i| Some((i + f.immediate() % f.lanes()) ^ f.lanes()))),
    // By indices.
    ("PSHUF?", |f| {
        f.each(2, |x, i| if x.b.0[i] < 0x80 { x.a.0[i & 48 | usize::from(x.b.0[i] & 15)].into() } else { 0 }).whole()
    }),
    ("PERMIL%", |f| match (f.immediates.is_empty(), f.width) {
        (true, B32) => f.each(2, |x, i| x.a.get(B32, i / 4 * 4 + x.b.get(B32, i) as usize % 4)).whole(),
        (true, _) => f.each(2, |x, i| x.a.get(B64, i / 2 * 2 + x.b.get(B64, i) as usize / 2 % 2)).whole(),
        (false, B32) => in_fours(f),
        (false, _) => f.shuffle(1, |i| Some(i / 2 * 2 + f.selector(1, i))),
    }),
    ("PERM? PERM%", |f| if f.immediates.is_empty() { look_up(f, 2, [0, 1, 1]) } else { in_fours(f) }),
    ("PERMI2? PERMI2%", |f| look_up(f, 3, [0, 1, 2])),
    ("PERMT2? PERMT2%", |f| look_up(f, 3, [1, 0, 2])),
];

impl Form<'_> {
    pub fn permutation(&self, source: impl Fn(usize) -> Option<usize>) -> Shuffle {
        Shuffle::new(self.width, self.bytes, source)
    }

    /// `source(i)` counts lanes through the first source, then the second; `None` gives zero.
    pub fn shuffle(&self, arity: usize, source: impl Fn(usize) -> Option<usize>) -> Operation {
        self.shuffled(arity, self.permutation(source))
    }

    fn shuffled(&self, arity: usize, shuffle: Shuffle) -> Operation {
        self.op(arity, move |x| shuffle.apply(x.a, x.b)).whole()
    }

    /// Combines neighbouring lanes. Each 128 bits of the result take the first source's pairs, then the second's.
    pub fn pairwise(&self, combine: impl Fn(&Vector, &Vector, Rules) -> Vector + 'static) -> Operation {
        let span = self.width.lanes(16);
        let [even, odd] = [0, 1].map(|parity| {
            self.permutation(|i| Some(2 * (i % span) / span * self.lanes() + i / span * span + 2 * i % span + parity))
        });
        self.op(2, move |x| combine(&even.apply(x.a, x.b), &odd.apply(x.a, x.b), x.rules))
    }
}

/// The immediate permutes each four lanes.
fn in_fours(f: &Form) -> Operation {
    f.shuffle(1, |i| Some(i / 4 * 4 + f.selector(2, i)))
}

/// `roles` says which sources are the indices, the first table and the second.
fn look_up(f: &Form, arity: usize, roles: [usize; 3]) -> Operation {
    let (width, bytes, last) = (f.width, f.bytes, 2 * f.lanes() - 1);
    let operation = f.op(arity, move |x| {
        let [indices, low, high] = roles.map(|role| [x.a, x.b, x.c][role]);
        pick(&[low, high], bytes, low, width, bytes, |lane| usize::from(indices.0[lane * width.bytes()]) & last)
    });
    operation.whole()
}
