//! Writes seeded random blocks as cases: filters, blends, sums, quantizers and two-pass transforms. None has undefined behaviour,
//! whatever its data. The end-to-end test of random loops uses this file too.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const TYPES: [&str; 10] = ["u8", "u8", "u8", "u8", "i8", "i16", "i16", "u16", "i32", "u32"];
const WIDTHS: [&str; 9] = ["w", "w", "w", "4", "8", "16", "6", "12", "3"];
const HEIGHTS: [&str; 6] = ["h", "h", "4", "8", "2", "5"];
const CONSTANTS: [&str; 14] =
    ["1", "2", "3", "-5", "20", "32", "64", "-1", "255", "128", "-3", "181", "65535", "-32768"];

/// Each `$` is another `int`, and each `#` a constant. Sums and products wrap.
const SHAPES: [&str; 44] = [
    "(int)((u32)$ + $)",
    "(int)((u32)$ + $)",
    "(int)((u32)$ - $)",
    "(int)((u32)$ - $)",
    "(int)((u32)$ * # + (u32)$ * # + #)",
    "(int)((u32)$ * # + $)",
    "(int)((u32)$ * $)",
    "(int)((u32)$ * k + (u32)$ * (64u - k) + 32) >> 6",
    "(int)((u32)$ * (k & 7) + (u32)$ * (i8)k)",
    "({ int m = (u8)$; (u8)$ * m + (u8)$ * (255 - m) + 127; })",
    "(int)((u8)$ * (32u - k) + (u8)$ * (u32)k + 16) >> 5",
    "(u8)$ * (i8)k + (u8)$ * 11 - (u8)$ * 6 + (u8)$ * 40",
    "(u16)$ * (i8)k + (u16)$ * (i8)(k >> 2)",
    "(int)((u32)$ + $ + 1) >> 1",
    "(int)((u32)$ + $ + 16) >> 5",
    "((i16)$ * 181 + 128) >> 8",
    "((u8)$ + (u8)$ + (u8)$) * 21846 >> 16",
    "({ int v = $; u8 r; if (v < 9) r = 9; else if (v > 200) r = 200; else r = v; r; })",
    "({ int v = (i16)$ + (u8)$; MIN(v, k); })",
    "$ >> 3",
    "(int)((u32)$ >> 17)",
    "$ >> (k & 31)",
    "(int)((u32)$ << ($ & 15))",
    "(int)((u32)$ << 16) >> 16",
    "({ int v = $; (int)(v < 0 ? -(u32)v : v); })",
    "({ int v = (i16)$ - (i16)$; v * (u32)v; })",
    "({ int v = $; CLAMP(v, 0, 255); })",
    "({ int v = $; CLAMP(v, -32768, 32767); })",
    "({ int v = $; v & ~255 ? (u8)(~v >> 31) : v; })",
    "({ int v = $; v & ~255 ? (int)-(u32)v >> 31 : v; })",
    "({ int u = $, v = $; MIN(u, v); })",
    "({ u32 u = $, v = $; (int)MAX(u, v); })",
    "$ < $ ? $ : $",
    "({ int u = $, v = $, t = $; u <= v && u != t ? u : v == # ? v : t; })",
    "$ & $",
    "$ | #",
    "$ ^ $",
    "(u8)$",
    "(i16)$",
    "({ int v = (i16)$, m = (u8)$; v < 0 ? -((-v * m + 64) >> 7) : (v * m + 64) >> 7; })",
    "(u8)$ * (u8)b[-y] + (u8)b[x] * (200 - (u8)b[-y]) + (u8)b[2] * (u8)b[-y]",
    "$ / 7",
    "(int)((u32)$ % 9)",
    "(int)((i64)$ * $ >> 20)",
];

/// What a total starts as, and how it takes in a value `v`.
const TOTALS: [(&str, &str); 7] = [
    ("u32 s = k", "s += v"),
    ("u32 s = 0", "s -= v"),
    ("u64 s = 0", "s += v"),
    ("u16 s = 0", "s += v"),
    ("int s = -9", "s = MAX(s, v)"),
    ("int s = 0", "s |= v"),
    ("int s = 0", "s ^= v"),
];

/// Four outputs from the inputs `p`, `q`, `r` and `t`.
const BUTTERFLIES: [&str; 4] = [
    "u32 e = p + q, f = p - q, g = r + t, j = r - t; int o[4] = {e + g, f + j, e - g, f - j};",
    "u32 e = p + t, f = q + r, g = p - t, j = q - r; int o[4] = {e + f, 2 * g + j, e - f, g - 2 * j};",
    "u32 e = p + r, f = p - r, g = ((int)q >> 1) - t, j = q + ((int)t >> 1); int o[4] = {e + j, f + g, f - g, e - j};",
    "u32 e = p + r, f = p - r, g = 83 * q + 36 * t, j = 36 * q - 83 * t; int o[4] = {(int)(64 * e + g + 64) >> 7, \
     (int)(64 * f + j + 64) >> 7, (int)(64 * f - j + 64) >> 7, (int)(64 * e - g + 64) >> 7};",
];

/// Reads both ends of what a row's branches may read, so that a plan may load all that lies between.
const ENDS: &str = "A(-1, 0) ^ A(17, 0) ^ B(-1, 0) ^ B(17, 0)";

struct Writer {
    random: Pcg64,
    /// The index of the element of `a` that a column is nearest to.
    column: &'static str,
    /// The rows of `a` that are read, from a result's own.
    rows: &'static [i32],
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn leaf(&mut self) -> String {
        let (across, down) = (self.pick(&[0, 0, 0, 1, -1, 2]), self.pick(self.rows));
        match self.random.random_range(0..16) {
            0..7 => format!("(int)A({} + {across}, {down})", self.column),
            7..11 => "(int)B(x, 0)".into(),
            11 => "(int)OUT(x)".into(),
            12 => self.pick(&["(int)b[x]", "(int)b[-y]", "(int)b[2]"]).into(),
            13 => self.pick(&["x", "y", "k"]).into(),
            _ => format!("(int)B(x + {across}, 0)"),
        }
    }

    fn value(&mut self, depth: u32) -> String {
        if depth == 0 || self.random.random_bool(0.15) {
            return self.leaf();
        }
        let shape = self.pick(&SHAPES);
        let part = |character| match character {
            '$' => format!("({})", self.value(depth - 1)),
            '#' => format!("({})", self.pick(&CONSTANTS)),
            other => String::from(other),
        };
        shape.chars().map(part).collect()
    }

    fn elementwise(&mut self) -> String {
        let (area, depth) =
            (format!("AREA({}, {})", self.pick(&WIDTHS), self.pick(&HEIGHTS)), self.pick(&[1, 2, 2, 3]));
        let (first, (start, step)) = (self.value(depth), self.pick(&TOTALS));
        match self.random.random_range(0..8) {
            0..4 => format!("{area} OUT(x) = {first};\n  return 0;"),
            4 => {
                let [one, other] = self.pick(&[["2 * x", "2 * x + 1"], ["x", "x + bp"], ["x", "x + op"]]);
                format!("{area} {{ OUT({one}) = {first}; OUT({other}) = {}; }}\n  return 0;", self.value(1))
            }
            5 => format!("{start};\n  {area} {{ int v = {first}; OUT(x) = v; {step}; }}\n  return s;"),
            _ => format!("{start};\n  {area} {{ int v = {first}; {step}; }}\n  return s;"),
        }
    }

    /// Each of a row's results has a formula of its own, and may be an input of the next row.
    fn across_rows(&mut self) -> String {
        (self.column, self.rows) = ("x", &[0]);
        let (height, width) = (self.pick(&["h", "h", "8", "16", "4"]), self.random.random_range(2..=7));
        let result = |x| format!("int v{x}; {{ int x = {x}; v{x} = {}; }} ", self.value(2));
        let results: String = (0..width).map(result).collect();
        let stores: String = (0..width).map(|x| format!("OUT({x}) = v{x}; ")).collect();
        format!(
            "for (int y = 0; y < {height}; y++) {{ int ends = {ENDS}; {results}{stores}OUT({width}) = ends; }}\n  return 0;"
        )
    }

    /// Both arms store, in an order that comes from a table, and one of them notes its place or adds to a total.
    fn branching(&mut self) -> String {
        (self.column, self.rows) = ("x", &[0]);
        let mut order: Vec<u8> = (0..self.pick(&[8, 12, 16])).collect();
        order.shuffle(&mut self.random);
        let (count, order) = (order.len(), format!("{order:?}").replace('[', "{").replace(']', "}"));
        let [left, right, then, otherwise] = [1, 1, 2, 1].map(|depth| self.value(depth));
        let note = self.pick(&["s = n", "if (v & 1) s = n", "s = (u32)s + v", "s = MAX(s, v)", "s = x"]);
        format!(
            "static const u8 order[] = {order};\n  int y = 0, s = k & 1 ? -1 : -2;\n  out[op - 1] = {ENDS};\n  _Pragma(\"nounroll\") \
             for (int n = 0; n < {count}; n++) {{\n    int x = order[n];\n    \
             if (({left}) < ({right})) {{ int v = {then}; OUT(x) = v; out[op + n] = n; {note}; }}\n    \
             else {{ int v = {otherwise}; out[op + n] = v; OUT(x) = k; }}\n  }}\n  return s;"
        )
    }

    /// Each pass works on four elements that lie along a row or down a column.
    fn transform(&mut self) -> String {
        let (width, between) = (self.pick(&[4, 4, 8]), self.pick(&["int", "int", "i16"]));
        let (input, mut passes) = (self.pick(&["(u32)A(x, 0) - B(x, 0)", "A(x, 0)"]), String::new());
        let order = self.pick(&[[true, false], [false, true]]);
        for is_along_rows in order {
            let at = if is_along_rows { "m[i % 4][i / 4 * 4 + $]" } else { "m[$][i]" };
            let [p, q, r, t, each] = ["0", "1", "2", "3", "n"].map(|index| at.replace('$', index));
            passes += &format!(
                "  for (int i = 0; i < {width}; i++) {{ u32 p = {p}, q = {q}, r = {r}, t = {t}; {} \
                 for (int n = 0; n < 4; n++) {each} = o[n]; }}\n",
                self.pick(&BUTTERFLIES)
            );
        }
        let end = self.pick(&[
            "OUT(x) = v",
            "s += v < 0 ? -(u32)v : v",
            "s += v < 0 ? -(u32)v : v",
            "v = (u32)OUT(x) + (v >> 6), OUT(x) = CLAMP(v, 0, 255)",
        ]);
        format!(
            "{between} m[4][{width}];\n  u32 s = 0;\n  AREA({width}, 4) m[y][x] = {input};\n{passes}  \
             AREA({width}, 4) {{ int v = m[y][x]; {end}; }}\n  return s;"
        )
    }
}

/// A case named `blockSEED`, in the notation of `driver/case.h`.
pub fn case(seed: u64) -> String {
    let mut writer = Writer { random: Pcg64::seed_from_u64(seed), column: "x", rows: &[0, 0, 0, 1, -1] };
    writer.column = writer.pick(&["x", "x", "x", "x", "2 * x", "x / 2", "-x"]);
    let [out, a, other] = [(); 3].map(|()| writer.pick(&TYPES));
    let b = writer.pick(&[a, a, other]);
    let body = match seed % 8 {
        3 | 7 => writer.transform(),
        5 => writer.across_rows(),
        6 => writer.branching(),
        _ => writer.elementwise(),
    };
    format!("// random: yes\nBLOCK(block{seed}, {out}, {a}, {b}) {{\n  {body}\n}}\n")
}
