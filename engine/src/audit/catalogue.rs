//! The operations that are measured, one row for each, in the notation of `notation`.

use super::notation::Element::{self, Float, Int};
use super::notation::{Body, Type};
use itertools::Itertools;
use sim::Target;

const INTS: &[Element] = &[Int(8), Int(16), Int(32), Int(64)];
const NARROW: &[Element] = &[Int(8), Int(16), Int(32)];
const SMALL: &[Element] = &[Int(8), Int(16)];
const WORDS: &[Element] = &[Int(32), Int(64)];
const FLOATS: &[Element] = &[Float(32), Float(64)];
const SINGLE: &[Element] = &[Float(32)];
const DOUBLE: &[Element] = &[Float(64)];

/// A name, the types of its operands' lanes, and what it computes.
type Row = (&'static str, &'static [Element], &'static str);

/// The vectorizer prices these by a hook of their own, which `print<cost-model>` does not reach.
const INTERLEAVED: &str = "interleaved";

#[rustfmt::skip]
const GROUPS: &[(&str, &[Row])] = &[
    ("arithmetic", &[
        ("add", INTS, "(add a b)"),
        ("and", &[Int(32)], "(and a b)"),
        ("mul", INTS, "(mul a b)"),
        ("shl", INTS, "(shl a b)"),
        ("ashr", INTS, "(ashr a b)"),
        ("lshr by a constant", INTS, "(lshr a 3)"),
        ("ashr by a constant", INTS, "(ashr a 3)"),
        ("sdiv", WORDS, "(sdiv a b)"),
        ("sdiv by a constant", NARROW, "(sdiv a 7)"),
        ("udiv by a constant", NARROW, "(udiv a 7)"),
        ("smax", INTS, "(smax a b)"),
        ("umin", INTS, "(umin a b)"),
        ("abs", INTS, "(abs a)"),
        ("sadd.sat", NARROW, "(sadd.sat a b)"),
        ("usub.sat", NARROW, "(usub.sat a b)"),
        ("ctpop", INTS, "(ctpop a)"),
        ("fadd", FLOATS, "(fadd a b)"),
        ("fmul", FLOATS, "(fmul a b)"),
        ("fmuladd", FLOATS, "(fmuladd a b acc)"),
        ("fdiv", FLOATS, "(fdiv a b)"),
        ("sqrt", FLOATS, "(sqrt a)"),
        ("fabs", FLOATS, "(fabs a)"),
        ("maxnum", FLOATS, "(maxnum a b)"),
    ]),
    ("cast", &[
        ("sext", NARROW, "(sext:2N a)"),
        ("zext", NARROW, "(zext:2N a)"),
        ("sext", SMALL, "(sext:4N a)"),
        ("trunc", NARROW, "(trunc:N a:2N)"),
        ("trunc", SMALL, "(trunc:N a:4N)"),
        ("sitofp", WORDS, "(sitofp:N a)"),
        ("uitofp", WORDS, "(uitofp:N a)"),
        ("fptosi", FLOATS, "(fptosi:N a)"),
        ("fptoui", FLOATS, "(fptoui:N a)"),
        ("fpext", SINGLE, "(fpext:64 a)"),
        ("fptrunc", DOUBLE, "(fptrunc:32 a)"),
    ]),
    ("compare", &[
        ("icmp eq and sext", INTS, "(sext:N (eq a b))"),
        ("icmp slt and select", INTS, "(select (slt a b) c d)"),
        ("icmp ult and select", INTS, "(select (ult a b) c d)"),
        ("fcmp olt and select", FLOATS, "(select (olt a b) c d)"),
        ("select", INTS, "(select mask b a)"),
    ]),
    ("shuffle", &[
        ("broadcast", INTS, "(broadcast a)"),
        ("reverse", INTS, "(reverse a)"),
        ("splice", INTS, "(splice a b)"),
        ("zip", INTS, "(zip a b)"),
        ("even lanes", INTS, "(even a b)"),
        ("blend", INTS, "(blend a b)"),
    ]),
    ("memory", &[
        ("load", &[Int(32)], "(load p)"),
        ("store", &[Int(32)], "(store a p)"),
        ("load and sext", NARROW, "(sext:2N (load p))"),
        ("trunc and store", NARROW, "(store (trunc:N a:2N) p)"),
        ("masked load", INTS, "(masked.load p mask)"),
        ("masked store", INTS, "(masked.store a p mask)"),
        ("gather", WORDS, "(gather p index)"),
        ("scatter", WORDS, "(scatter a p index)"),
    ]),
    (INTERLEAVED, &[
        ("load of 2 fields", NARROW, "(load-fields:2 p)"),
        ("load of 3 fields", NARROW, "(load-fields:3 p)"),
        ("load of 4 fields", NARROW, "(load-fields:4 p)"),
        ("store of 2 fields", NARROW, "(store (interleave a b) p)"),
        ("store of 3 fields", NARROW, "(store (interleave a b c) p)"),
        ("store of 4 fields", NARROW, "(store (interleave a b c d) p)"),
    ]),
    ("reduction", &[
        ("reduce.add", INTS, "(reduce.add a)"),
        ("reduce.smax", INTS, "(reduce.smax a)"),
        ("reduce.xor", INTS, "(reduce.xor a)"),
        ("reduce.fadd, ordered", FLOATS, "(reduce.fadd sum a)"),
        ("reduce.fadd, tree", FLOATS, "(tree.fadd a)"),
    ]),
    // Each name starts with that of a rule of the vectorizer's grammar.
    ("pattern", &[
        ("narrow-min", SMALL, "(trunc:N (umin (zext:2N a) (zext:2N b)))"),
        ("narrow-max", SMALL, "(trunc:N (smax (sext:2N a) (sext:2N b)))"),
        ("narrow-abs", SMALL, "(trunc:N (abs (sext:2N a)))"),
        ("narrow-shift", SMALL, "(trunc:N (lshr (zext:2N a) 3))"),
        ("narrow-compare", SMALL, "(select (ult (zext:2N a) (zext:2N b)) c d)"),
        ("narrow-max-reduction", SMALL, "(reduce.umax (zext:32 a))"),
        ("narrow-min-reduction", SMALL, "(reduce.smin (sext:32 a))"),
        ("multiply-high, signed", NARROW, "(trunc:N (lshr (mul (sext:2N a) (sext:2N b)) N))"),
        ("multiply-high, unsigned", NARROW, "(trunc:N (lshr (mul (zext:2N a) (zext:2N b)) N))"),
        ("rounding-multiply-high", &[Int(16)], "(trunc:N (lshr (add (mul (sext:2N a) (sext:2N b)) 32768) N))"),
        ("doubling-multiply-high", &[Int(16)], "(trunc:N (smin (ashr (mul (sext:2N a) (sext:2N b)) 15) smax))"),
        ("rounding-doubling-multiply-high", &[Int(16)], "(trunc:N (smin (ashr (add (mul (sext:2N a) (sext:2N b)) 16384) 15) smax))"),
        ("wrapping-rounding-multiply-high", &[Int(16)], "(trunc:N (lshr (add (mul (sext:2N a) (sext:2N b)) 16384) 15))"),
        ("multiply-and-shift", &[Int(16)], "(trunc:N (lshr (mul (sext:2N a) (sext:2N b)) 12))"),
        ("multiply-add-pairs", &[Int(16)], "(add (mul (sext:2N a) (sext:2N b)) (mul (sext:2N c) (sext:2N d)))"),
        ("widening-multiply", NARROW, "(mul (sext:2N a) (sext:2N b))"),
        ("halving-add", NARROW, "(trunc:N (lshr (add (zext:2N a) (zext:2N b)) 1))"),
        ("rounding-halving-add", NARROW, "(trunc:N (lshr (add (add (zext:2N a) 1) (zext:2N b)) 1))"),
        ("absolute-difference", NARROW, "(trunc:N (abs (sub (zext:2N a) (zext:2N b))))"),
        ("saturating-narrow, signed", SMALL, "(trunc:N (smin (smax a:2N smin) smax))"),
        ("saturating-narrow, unsigned", SMALL, "(trunc:N (smin (smax a:2N 0) umax))"),
        ("clamped-narrow", SMALL, "(trunc:N (smin (smax a:2N 0) 100))"),
        ("rounding-narrow", &[Int(8)], "(trunc:N (smin (smax (ashr (add a:2N 32) 6) 0) umax))"),
        ("saturating-add", SMALL, "(trunc:N (umin (add (zext:2N a) (zext:2N b)) umax))"),
        ("saturating-sum", &[Int(16)], "(trunc:N (smin (smax (ashr (add (sext:2N a) (sext:2N b)) 7) 0) 255))"),
        ("rounding-shift", SMALL, "(trunc:N (ashr (add (sext:2N a) 32) 6))"),
        ("saturating-conversion", SINGLE, "(fptosi.sat:N a)"),
        ("converted-min-max", SINGLE, "(fptosi:N (minnum (maxnum a 0.0) 255.0))"),
        ("converted-abs", SINGLE, "(fptosi:N (fabs a))"),
        ("dot-product, signed", SMALL, "(reduce.add (mul (sext:32 a) (sext:32 b)))"),
        ("dot-product, unsigned", &[Int(8)], "(reduce.add (mul (zext:32 a) (zext:32 b)))"),
        ("dot-product, mixed", &[Int(8)], "(reduce.add (mul (zext:32 a) (sext:32 b)))"),
        ("sum-of-differences", &[Int(8)], "(reduce.add (abs (sub (zext:32 a) (zext:32 b))))"),
        ("widening-sum", SMALL, "(reduce.add (zext:32 a))"),
    ]),
];

/// A row, for one type and width.
pub struct Operation {
    pub name: String,
    pub group: &'static str,
    pub body: Body,
}

impl Operation {
    pub fn is_pattern(&self) -> bool {
        self.body.steps > 1
    }

    pub fn is_priced(&self) -> bool {
        self.group != INTERLEAVED
    }
}

/// Every row, at each width of register that the target has.
pub fn operations(target: &Target) -> Result<Vec<Operation>, sim::Error> {
    let mut registers = [128, 256, 512].map(|bits| (bits, false)).to_vec();
    registers.retain(|(bits, _)| *bits <= target.fixed_vector_bits());
    registers.extend(target.is_scalable()?.then_some((128, true)));

    let mut operations = Vec::new();
    for &(group, rows) in GROUPS {
        for &(name, elements, text) in rows {
            for (&element, &(register, scalable)) in elements.iter().cartesian_product(&registers) {
                let sample = Body::new(text, Type { element, lanes: Some(2), scalable: false }).expect("it is fixed");
                let vectors = sample.interface().filter(|ty| ty.lanes.is_some() && ty.element != Int(1));
                let (narrowest, widest) =
                    vectors.map(|ty| ty.element.bits()).minmax().into_option().expect("it has one");
                // A vector of less than 128 bits has no one layout in a register.
                let ty = Type { element, lanes: Some((register / widest).max(128 / narrowest)), scalable };
                let Some(body) = Body::new(text, ty) else { continue };
                let name = match group {
                    "cast" => format!("{name} {} to {}", body.operands[0].ty, body.results[0].ty),
                    _ => format!("{name} {ty}"),
                };
                operations.push(Operation { name, group, body });
            }
        }
    }
    Ok(operations.into_iter().unique_by(|operation| operation.name.clone()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_of_the_grammar_has_a_row() {
        // These only rearrange what a row of another name measures.
        let rearranging = "negated-sum biased-dot-product reduce-in-loop reduce-by-shuffles keep-order strided-gather \
                           strided-table strided-mask deinterleave lane-interleave saturating-merge \
                           rounding-by-multiply scaled-multiply-high blend-by-multiply-high";
        let rows = GROUPS.iter().flat_map(|(_, rows)| *rows).flat_map(|row| row.0.split(',').next());
        let known = rows.chain(rearranging.split(' ')).collect_vec();
        let missing = vectorizer::graph::rule_names().into_iter().filter(|rule| !known.contains(rule)).collect_vec();
        assert_eq!(missing, [""; 0]);
    }
}
