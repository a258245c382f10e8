//! Writes seeded random loops as cases: the shapes that the patterns look for, and shapes beside them. None has
//! undefined behaviour, whatever its data. The end-to-end test of random loops uses this file too.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const INTEGERS: [&str; 12] = ["u8", "u8", "i8", "i8", "i16", "i16", "i16", "u16", "i32", "u32", "i64", "u64"];
const FLOATS: [&str; 3] = ["f32", "f32", "f64"];

/// `$x`, `$y` and `$z` are held in `$W`, which has room for their sum, and `$U` is its unsigned twin. The result has
/// `$N` bits and lies from `$low` to `$high`.
const INTEGER_SHAPES: [&str; 30] = [
    "$x + $y",
    "$x - $y",
    "$x ^ $y",
    "$x & ~$y",
    "($W)(($U)$x * $y)",
    "($W)(($U)$x * $y)",
    "($x + $y + 1) >> 1",
    "($x + $y) >> 1",
    "ABS($x)",
    "ABS($x - $y)",
    "$x > $y ? $x - $y : $y - $x",
    "MIN(MAX($x, $y), $z)",
    "MIN($x + $y, $z * 2)",
    "($W)(($U)$x * $y) >> $N",
    "($W)(($U)$x * $y + (1u << ($N - 1))) >> $N",
    "MIN(($W)(($U)$x * $y) >> ($N - 1), $high)",
    "MIN(($W)(($U)$x * $y + (1u << ($N - 2))) >> ($N - 1), $high)",
    "($W)(($U)$x * $y + (1u << ($N - 2))) >> ($N - 1)",
    "($W)(($U)$x * $y + ($U)$z * -93) >> 5",
    "CLAMP($x, $low, $high)",
    "CLAMP($x + $y, $low, $high)",
    "CLAMP($x * 3 - $y, $low, $high)",
    "$x < $y ? $z : $x",
    "$x != 3 ? $y : $z",
    "$x / (($y & 63) + 1)",
    "$x / 255 + $y % 7",
    "$x >> ($y & 7)",
    "($x >> 3) + ($W)(($U)$y << 5)",
    "__builtin_popcount($x) + __builtin_clz($y | 1)",
    "__builtin_bswap32($x) ^ $y",
];

/// `$f` ends the name of a function for the type.
const FLOAT_SHAPES: [&str; 13] = [
    "$x + $y",
    "$x - $y",
    "$x * $y",
    "$x * -$y + $z",
    "MIN($x, $y)",
    "MAX($x, $y)",
    "ABS($x)",
    "MIN(MAX($x * 3, 0), 255)",
    "$x <= $y ? $z : $x",
    "__builtin_floor$f($x) + __builtin_rint$f($y)",
    "__builtin_ceil$f($x) - __builtin_trunc$f($y)",
    "__builtin_sqrt$f(__builtin_fabs$f($x)) - $y",
    "$x / (__builtin_fabs$f($y) + 1)",
];

const HEADERS: [&str; 5] = ["EACH", "EACH", "EACH", "for (long i = 0; i < n; i++)", "for (int i = n - 1; i >= 0; i--)"];

type Type = &'static str;

fn bits(ty: Type) -> u32 {
    ty[1..].parse().unwrap()
}

fn is_float(ty: Type) -> bool {
    ty.starts_with('f')
}

/// The range of an integer type, or of its like in `most` bits.
fn limits(ty: Type, most: u32) -> (i64, i64) {
    let size = 1_i64 << bits(ty).min(most);
    if ty.starts_with('i') { (-size / 2, size / 2 - 1) } else { (0, size - 1) }
}

/// In its text, `$k` is the number of a group's member.
struct Writer {
    random: Pcg64,
    /// The elements of `a` and of `b`.
    inputs: [Type; 2],
    /// The elements of `a` that each iteration moves on by, or 0 if `b` indexes it.
    stride: u32,
    /// One past the farthest element of `a` that an iteration reads.
    reach: u32,
    /// Whether `a` is indexed by a stride or a bound that is known only at run time.
    varies: bool,
}

impl Writer {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        *options.choose(&mut self.random).unwrap()
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.random_ratio(1, count)
    }

    fn any_type(&mut self) -> Type {
        if self.one_in(4) { self.pick(&FLOATS) } else { self.pick(&INTEGERS) }
    }

    /// Real loops keep to a type or two.
    fn mostly(&mut self, usual: Type) -> Type {
        if self.one_in(4) { self.any_type() } else { usual }
    }

    fn leaf(&mut self) -> (String, Type) {
        match self.random.random_range(0..11) {
            0..5 if self.varies && self.stride == 0 => ("a[(u8)b[i] % (u32)n]".into(), self.inputs[0]),
            0..5 if self.varies => ("a[step * i]".into(), self.inputs[0]),
            0..5 if self.stride == 0 => ("a[(u8)b[i]]".into(), self.inputs[0]),
            0..5 => {
                let offset = self.pick(&[0, 0, 0, self.stride - 1, 2]);
                self.reach = self.reach.max(offset + 1);
                let member = if offset == 0 { "$k".into() } else { offset.to_string() };
                (format!("a[{} * i + {member}]", self.stride), self.inputs[0])
            }
            5..9 => (
                self.pick(&["b[i]", "b[i]", "b[i]", "b[i]", "b[n - 1 - i]", "b[0]", "b[i / 2]"]).into(),
                self.inputs[1],
            ),
            9 => (self.pick(&["i", "(n * 999u)"]).into(), "i32"),
            _ => (self.pick(&[1, 3, 77, 127, 128, 255, -128, 23170, -32768]).to_string(), "i32"),
        }
    }

    fn convert(value: &str, from: Type, to: Type) -> String {
        match (is_float(from), is_float(to)) {
            (true, false) => {
                let (low, high) = limits(to, 16);
                // A NaN fails the first test, so the value is always in range.
                format!("({{ {from} v = {value}; v = MAX(v, {low}); ({to})MIN(v, {high}); }})")
            }
            // Small enough that no product is infinite.
            (false, true) => format!("({to})(i16)({value})"),
            _ => format!("({to})({value})"),
        }
    }

    fn expression(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 {
            let (value, from) = self.leaf();
            return Self::convert(&value, from, ty);
        }
        let operands = self.mostly(self.inputs[0]);
        let (wide, unsigned, most) = match bits(operands) {
            _ if is_float(operands) => (operands, operands, 16),
            ..32 => ("i32", "u32", 16),
            32 => ("i64", "u64", 32),
            _ => ("u64", "u64", 32),
        };
        let mut text = self.pick(if is_float(operands) { &FLOAT_SHAPES[..] } else { &INTEGER_SHAPES }).to_string();
        for name in ["$x", "$y", "$z"] {
            if text.contains(name) {
                let depth = if self.one_in(4) { depth - 1 } else { 0 };
                text = text.replace(name, &format!("({wide}){}", self.expression(operands, depth)));
            }
        }
        let (low, high) = limits(ty, most);
        let numbers = [("$N", bits(ty).min(most).into()), ("$low", low), ("$high", high)];
        let text = numbers.iter().fold(text, |text, (name, number)| text.replace(name, &format!("($W){number}")));
        let text = text.replace("$W", wide).replace("$U", unsigned).replace("$f", if wide == "f32" { "f" } else { "" });
        Self::convert(&text, wide, ty)
    }

    fn condition(&mut self) -> String {
        let [left, right] = [(); 2].map(|()| self.expression(self.inputs[0], 0));
        format!("{left} {} {right}", self.pick(&["<", "<=", ">", ">=", "!="]))
    }

    /// Statements that write `out`, and its extent.
    fn stores(&mut self, ty: Type) -> (String, String) {
        let value = self.expression(ty, 2);
        let sum = |left| format!("({}){left} + {value}", if is_float(ty) { ty } else { "u64" });
        match self.random.random_range(0..11) {
            9 => (format!("out[i] = {};", sum(self.pick(&["out[n - 1 - i]", "out[n / 2]"]))), "n".into()),
            10 => (format!("if (i & 16 || {}) out[i + 1] = {value}; out[i] = 5;", self.condition()), "n+1".into()),
            0 => (format!("if ({}) out[i] = {value};", self.condition()), "n".into()),
            1 => (format!("out[i] = {};", sum("out[i]")), "n".into()),
            2 => {
                let distance = self.pick(&[4, 8, 17, 64]);
                (format!("out[i + {distance}] = {};", sum("out[i]")), format!("n+{distance}"))
            }
            _ if self.stride > 1 && self.one_in(2) => {
                let size = self.stride;
                self.reach = self.reach.max(size);
                let member = |k| {
                    let sign = if is_float(ty) && k == 1 { "-" } else { "" };
                    format!("out[{size} * i + {k}] = {sign}{};", value.replace("$k", &format!("{k}")))
                };
                ((0..size).map(member).collect(), format!("{size}n"))
            }
            3 => {
                let size = self.random.random_range(2..=4);
                let member = |k| format!("out[{size} * i + {k}] = {};", self.expression(ty, 1));
                ((0..size).map(member).collect(), format!("{size}n"))
            }
            _ => (format!("out[i] = {value};"), "n".into()),
        }
    }

    /// A statement that updates `s`, of type `ty`, and perhaps `at`.
    fn reduction(&mut self, ty: Type) -> String {
        let wraps = if is_float(ty) { ty.into() } else { format!("u{}", bits(ty).max(32)) };
        let update = match self.random.random_range(0..11) {
            10 => format!("if (t > s && {}) s = t, at += 2", self.condition()),
            0 => format!("s = {}(t, s)", self.pick(&["MIN", "MAX"])),
            1 => format!("if (t {} s) s = t, at = i", self.pick(&["<", ">", "<=", ">="])),
            2 if !is_float(ty) => format!("s = ({wraps})s {} t", self.pick(&["^", "|", "&", "*"])),
            3 => format!("if ({}) s = ({wraps})s + t", self.condition()),
            4 => format!("if ({}) at = {}", self.condition(), self.pick(&["i", "7"])),
            _ => format!("s = ({wraps})s {} t", self.pick(&["+", "+", "-"])),
        };
        format!("{ty} t = {}; {update};", self.expression(ty, 1))
    }

    /// Statements that store a running total `s` of type `ty`, or that store at the running count `at`.
    fn running(&mut self, ty: Type) -> String {
        let value = self.expression(ty, 1);
        match self.random.random_range(0..6) {
            _ if is_float(ty) => format!("if ({}) out[++at] = {value};", self.condition()),
            0 | 1 => format!("if ({}) out[++at] = {value};", self.condition()),
            2 => format!("{ty} t = {value}; out[i] = s = {}(s, t);", self.pick(&["MIN", "MAX"])),
            3 => format!("out[i] = s; if ({}) s = (u64)s + {value};", self.condition()),
            _ => format!("out[i] = s = (u64)s {} {value};", self.pick(&["+", "-", "^"])),
        }
    }

    /// Statements that store and reduce, with a rare exit before, between or after them. It sets `at`.
    fn leaving(&mut self, out: Type, total: Type) -> (String, String) {
        let (stores, extent) = if self.one_in(2) { self.stores(out) } else { (String::new(), "n".into()) };
        let reduction = if self.one_in(3) { self.reduction(total) } else { String::new() };
        let mut statements = vec![stores, reduction];
        for _ in 0..self.random.random_range(1..=2) {
            let depth = self.random.random_range(0..2);
            let exit = format!("if (({} & 31) == 5) {{ at = i; break; }}", self.expression("u8", depth));
            statements.insert(self.random.random_range(0..=statements.len()), exit);
        }
        (statements.concat(), extent)
    }

    /// An inner loop that carries a value of type `ty`, which it then stores.
    fn nest(&mut self, ty: Type) -> String {
        let (turns, element) = self.pick(&[("n", "b[k]"), ("n - i", "b[i + k]"), ("i", "b[i - k]")]);
        let [first, term] = [0, 1].map(|depth| self.expression(ty, depth));
        let element = Self::convert(element, self.inputs[1], ty);
        let next = if is_float(ty) { format!("t / 2 + {element}") } else { format!("(u64)t * 3 + {element}") };
        let guard = if self.one_in(4) { format!("if ({})", self.condition()) } else { String::new() };
        format!(
            "{ty} t = {first}; {guard} for (int k = 0; k < MIN({turns}, 3 + n / 8); k++) t = {next} - {term}; out[i] = t;"
        )
    }

    fn case(&mut self, seed: u64) -> String {
        let [a, b] = self.inputs;
        let (out, header) = (self.mostly(a), self.pick(&HEADERS));
        let (total, (body, extent), end) = if seed % 8 == 5 {
            (out, (self.running(out), "n".into()), "return at;")
        } else if seed % 8 == 3 {
            let total = self.pick(&INTEGERS);
            (total, self.leaving(out, total), "return (u64)s + at;")
        } else if seed % 8 == 6 {
            (out, (self.nest(out), "n".into()), "return 0;")
        } else if self.one_in(3) {
            let total = if is_float(a) { a } else { self.pick(&[a, "u32", "i32", "u64"]) };
            (total, (self.reduction(total), "1".into()), "*out = s; return at;")
        } else if self.one_in(4) {
            let ((stores, extent), total) = (self.stores(out), self.pick(&INTEGERS));
            (total, (stores + &self.reduction(total), extent), "return (u64)s + at;")
        } else {
            (out, self.stores(out), "return 0;")
        };
        let (stores, body) = (extent != "1", body.replace("$k", "0"));
        let out = if stores { out } else { total };
        let may_alias = out == a || (!is_float(a) && !is_float(out) && bits(a).min(bits(out)) == 8);
        let kind = if stores && may_alias && (self.one_in(3) || self.varies) { "ALIASED" } else { "CASE" };
        let extra = i64::from(self.reach) - i64::from(self.stride);
        let read = if self.stride == 0 { "256".into() } else { format!("{}n{extra:+}", self.stride) };
        format!(
            "// random: yes\n// lanes: {}\n// extents: {extent} {read} n\n\
             {kind}(random{seed}, {out}, {a}, {b}) {{ {total} s = {}; \
             int at = -1, step = n % 3 == 0 ? 2 : n != 7; {header} {{ {body} }} {end} }}\n",
            128 / bits(a),
            self.pick(&[-7, 0, 1])
        )
    }
}

/// A case named `randomSEED`, in the notation of `driver/case.h`.
pub fn case(seed: u64) -> String {
    let mut writer =
        Writer { random: Pcg64::seed_from_u64(seed), inputs: ["u8"; 2], stride: 1, reach: 0, varies: false };
    let first = writer.any_type();
    writer.inputs = [first, writer.mostly(first)];
    writer.stride = writer.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 5, is_float(writer.inputs[1]).into()]);
    if seed % 8 == 7 {
        writer.varies = true;
        writer.stride = writer.pick(&[2, if is_float(writer.inputs[1]) { 2 } else { 0 }]);
        writer.reach = writer.stride;
    }
    writer.case(seed)
}

/// The seeds that `RANDOM_LOOPS=FIRST..END` names, or else so many.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(seeds) = std::env::var("RANDOM_LOOPS") else { return 0..usual };
    let (first, end) = seeds.split_once("..").expect("RANDOM_LOOPS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}
