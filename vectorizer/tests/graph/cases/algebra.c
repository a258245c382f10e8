// Sums that are rearranged, and factors that are taken to be short.

// rewrites: satsum
// fires: saturating-sum
// emits: x86 paddsw, neon sqadd, sve sqadd, neon32 vqadd.s16, mve vqadd.s16
// misses: saturating-sum if >> 6 => >> 8
// misses: saturating-sum if + 32 => - 32
// lanes: 8
CASE(clamped_average, u8, i16, i16) { MAP(CLAMP((a[i] + b[i] + 32) >> 6, 0, 255)); }

// rewrites: satsum
// lanes: 8
CASE(clamped_signed_average, i8, i16, i16) { MAP(CLAMP((a[i] + b[i] + 100) >> 7, -128, 127)); }

// rewrites: satsum
// fires: rounding-shift
// emits: x86 psraw, neon ssra, sve ssra, neon32 vsra.s16, mve vshr.s16
// misses: rounding-shift if 32 => 31
// lanes: 8
// extents: n n 0
CASE(rounded_residue, i16, i16, u8) { MAP(CLAMP((a[i] + 32) >> 6, -500, 500)); }

// rewrites: blend
// fires: blend
// emits: x86 psubd, neon sub, sve sub, neon32 vsub, mve vsub
// misses: blend if 64 => 63
// extents: n n+1 n
CASE(masked_blend, u32, u32, u32) { MAP(a[i] * b[i] + 32 + a[i + 1] * (64 - b[i])); }

// A third of the trip counts give a weight that is not short.
// choices: shortfactors
// lanes: 8
CASE(weighted_average, i16, i16, i16) {
  u32 weight = n % 3 ? n * 77 - 900 : 32768 + n % 2 * 999;
  MAP((i32)(a[i] * weight + b[i] * (16 - weight)) >> 8);
}

// extents: 1 3n 3n
// choices: keepsums
// lanes: 16
CASE(sums_over_rows, u8, u8, u8) {
  u32 sum = 5;
  u64 squares = 0;
  if (n <= 0) return 0;
  for (int row = 0, rows = 1 + (u32)n % 3; row < rows; row++, a += n, b += n)
    EACH sum += ABS(a[i] - b[i]), squares += a[i] * a[i];
  return squares << 24 ^ sum;
}

// Each row's total is seen, so it cannot stay in vectors.
// extents: 3 3n n
// denies: keepsums
CASE(totals_of_rows, u32, u32, u32) {
  u32 sum = 0;
  if (n <= 0) return 0;
  for (int row = 0, rows = 1 + (u32)n % 3; row < rows; row++, a += n) {
    EACH sum += a[i];
    out[row] = sum;
  }
  return sum;
}

// rewrites: narrow sat
// fires: rounding-narrow
// emits: neon sqrshrun
// misses: rounding-narrow if + 16 => + 15
// lanes: 16
CASE(rounded_difference, u8, u8, u8) { MAP(CLAMP((a[i] * 45 - b[i] * 13 + 16) >> 5, 0, 255)); }

// rewrites: sat
// fires: rounding-narrow
// emits: neon sqrshrn
// misses: rounding-narrow if a[i] * 77 => (u32)a[i] * 77777
// lanes: 8
// extents: n n 0
CASE(rounded_product, i16, i16, u8) { MAP(CLAMP((i32)(a[i] * 77 + 32) >> 6, -32768, 32767)); }

// rewrites: satsum sat
// fires: rounding-narrow
// emits: neon sqrshrun
// lanes: 8
CASE(rounded_average, u8, i16, i16) { MAP(CLAMP((a[i] + b[i] + 32) >> 6, 0, 255)); }

// rewrites: narrow sat round
// fires: rounding-by-multiply
// emits: x86 pmulhrsw
// misses: rounding-by-multiply if + 16 => + 15
// lanes: 16
CASE(rounded_mix, u8, u8, u8) { MAP(CLAMP((a[i] * 45 - b[i] * 13 + 16) >> 5, 0, 255)); }

// rewrites: satsum sat round
// fires: rounding-by-multiply
// emits: x86 pmulhrsw
// lanes: 16
CASE(rounded_clamped_average, u8, i16, i16) { MAP(CLAMP((a[i] + b[i] + 16) >> 5, 0, 255)); }

// rewrites: satsum
// fires: saturating-sum
// lanes: 8
CASE(clamped_difference, u8, i16, u8) { MAP(CLAMP(a[i] - b[i], 0, 255)); }

// rewrites: mulh
// fires: scaled-multiply-high
// emits: x86 pmulhrsw, neon sqrdmulh, sve sqrdmulh, neon32 vqrdmulh.s16, mve vqrdmulh.s16
// misses: scaled-multiply-high if 2896 => 4097
// misses: scaled-multiply-high if 2048 => 2047
// lanes: 8
// extents: n n 0
CASE(scaled_and_rounded, i16, i16, u8) { MAP((a[i] * 2896 + 2048) >> 12); }

// rewrites: mulh
// fires: scaled-multiply-high
// lanes: 8
// extents: n n 0
CASE(scaled_down, i32, i16, u8) { MAP(a[i] * -181 >> 9); }

// rewrites: mulh
// lanes: 8
// extents: n n 0
CASE(scaled_unsigned, i32, u16, u8) { MAP(a[i] * 205 >> 8); }

// rewrites: sat
// fires: saturating-narrow
// lanes: 16
// extents: n n 0
CASE(clamp_by_returns, u8, i16, u8) {
  EACH { int v = a[i] >> 1; u8 r; if (v < 0) r = 0; else if (v > 255) r = 255; else r = v; out[i] = r; }
  return 0;
}

// A mask above 64 takes the result out of a byte.
// rewrites: mulh
// fires: blend-by-multiply-high
// emits: x86 pmulhrsw, neon sqrdmulh, sve sqrdmulh, neon32 vqrdmulh.s16, mve vqrdmulh.s16
// misses: blend-by-multiply-high if + 32 => + 31
// misses: blend-by-multiply-high if 64 => 63
// lanes: 8
// extents: n n+1 n
CASE(unclamped_blend, i32, u8, u8) { MAP((a[i] * b[i] + a[i + 1] * (64 - b[i]) + 32) >> 6); }
