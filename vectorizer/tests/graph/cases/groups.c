// Patterns of strided accesses.

// extents: n 3n n
// lanes: 16
CASE(gray, u8, u8, u8) { MAP((77 * a[3 * i] + 150 * a[3 * i + 1] + 29 * a[3 * i + 2]) >> 8); }

// rewrites: gather
// fires: strided-gather
// emits: avx512 pgather, x86 pinsrd, sve ld1w, mve vldrw
// misses: strided-gather if 4 * i => i
// extents: n 4n-3 n
CASE(strided_gather, i32, i32, i32) { MAP(a[4 * i] >> 2); }

// rewrites: table
// fires: strided-table
// emits: avx512 permt2b, x86 pshufb, neon tbl
// misses: strided-table if u32, u8 => u32, i8
// extents: n 3n-2 n
// lanes: 8
CASE(every_third_byte, u32, u8, u8) { MAP(a[3 * i]); }

// rewrites: table
// fires: strided-table
// emits: neon tbl
// extents: n 4n-2 n
CASE(every_fourth_by_table, f64, u16, u8) { MAP(a[4 * i] - (f64)a[4 * i + 1]); }

// rewrites: mask
// fires: strided-mask
// emits: avx512 cvtqq2pd, x86 pblendw, neon and, sve and
// misses: strided-mask if 4 * i => 3 * i
// extents: n 4n-3 n
// lanes: 2
CASE(every_fourth_by_mask, f64, u16, u8) { MAP(a[4 * i]); }

// rewrites: mask
// fires: strided-mask
// emits: x86 psrlw, neon ushr, sve lsr, neon32 vshr.u16, mve vshr.u16
// extents: n 2n n
// lanes: 8
CASE(pairs_by_mask, u16, u8, u8) { MAP(a[2 * i] * a[2 * i + 1]); }

// rewrites: deinterleave
// fires: deinterleave
// emits: x86 xorps, neon eor, sve eor, mve veor
// misses: deinterleave if -a[2 * i + 1] => __builtin_fabsf(a[2 * i + 1])
// extents: 2n 2n n
// data: wild
CASE(conjugate, f32, f32, f32) { EACH out[2 * i] = a[2 * i], out[2 * i + 1] = -a[2 * i + 1]; return 0; }

// rewrites: deinterleave
// extents: 2n 2n 2n
CASE(complex_product, f32, f32, f32) {
  EACH {
    out[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    out[2 * i + 1] = b[2 * i + 1] * a[2 * i] + a[2 * i + 1] * b[2 * i];
  }
  return 0;
}

// rewrites: deinterleave
// fires: deinterleave
// emits: x86 paddb, neon add, neon32 vadd.i8, mve vadd.i8
// extents: 3n 3n n
// lanes: 16
CASE(channels, u8, u8, u8) {
  EACH out[3 * i] = a[3 * i] + 9, out[3 * i + 1] = a[3 * i + 1], out[3 * i + 2] = (a[3 * i + 2] ^ b[i]) + 200;
  return 0;
}

// rewrites: deinterleave avg
// fires: deinterleave, rounding-halving-add
// emits: x86 pavgb, neon urhadd, neon32 vrhadd.u8, mve vrhadd.u8
// extents: 5n 5n 5n
// lanes: 16
CASE(five_averages, u8, u8, u8) {
  EACH for (int k = 0; k < 5; k++) out[5 * i + k] = (a[5 * i + k] + b[5 * i + k] + 1) >> 1;
  return 0;
}

// Both members of a group take the same 64-bit load.
// choices: deinterleave
// lanes: 2
// extents: 2n 2n n
CASE(shifted_twice, u64, u64, u64) { EACH out[2 * i] = b[i] >> (a[2 * i] & 7), out[2 * i + 1] = b[i] >> (a[2 * i + 1] & 7); return 0; }
