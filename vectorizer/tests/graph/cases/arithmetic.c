// Patterns of lane-wise arithmetic. `extents` with no `b` run every 16-bit value of `a`.

// rewrites: narrow
// fires: narrow-min, narrow-max
// emits: x86 pminub, sse pmaxub, neon umin, sve umin, neon32 vmin.u8, mve vmin.u8
// lanes: 16
CASE(chained_min_max, u8, u8, u8) { MAP(MAX(MIN((a[i] + b[i]) >> 1, a[i] ^ 85), b[i] >> 2) + 1); }

// rewrites: narrow
// fires: narrow-abs, narrow-shift
// emits: x86 pabsw, neon abs, sve abs, neon32 vabs.s16, mve vabs.s16
// lanes: 8
CASE(narrow_abs, i32, i8, i8) { MAP(ABS((a[i] * b[i] + a[i]) >> 3)); }

// rewrites: narrow
// fires: narrow-compare
// emits: x86 pcmp, neon cmhi, neon32 vcgt.u16
// lanes: 8
CASE(narrow_blend, u32, u8, u8) { EACH { int p = a[i] * b[i]; out[i] = p > a[i] * 200 + b[i] ? (p + 127) / (u8)(n | 1) : p << 9; } return 0; }

// The sums just fit in 16 bits.
// rewrites: narrow
// fires: narrow-min, narrow-max, narrow-abs, narrow-shift, narrow-compare
// emits: x86 pminsw, neon smin, sve smin, neon32 vmin.s16, mve vmin.s16
// misses: narrow-min, narrow-max, narrow-abs, narrow-shift, narrow-compare if * 255 => * 256
// lanes: 8
CASE(narrow_signed, i32, i8, i8) {
  EACH {
    int x = a[i] * 255 + b[i], y = b[i] * 255 + a[i];
    out[i] = MIN(x, y) * 5 + MAX(x, y) * 3 + ABS(x) + (y >> 3) + (x < y - 9) + (y <= x + 9);
  }
  return 0;
}

// rewrites: narrow
// lanes: 8
CASE(narrow_signed_comparison, u8, i8, i8) { MAP(a[i] * 3 + b[i] < a[i] * b[i]); }

// rewrites: narrow
// lanes: 8
CASE(narrow_unsigned, u32, u8, u8) {
  EACH {
    u32 x = a[i] * 255 + b[i], y = b[i] * 3 + 700;
    out[i] = (x >> 3) + (x <= y) + (x == y + 1) + (x != y + 2);
  }
  return 0;
}

// rewrites: mulh
// fires: multiply-high
// emits: x86 pmulhw, sve smulh, mve vmulh.s16
// misses: multiply-high if >> 16 => >> 17
// misses: multiply-high if i16, i16, i16 => i16, i16, u16
// lanes: 8
CASE(multiply_high, i16, i16, i16) { MAP((a[i] * b[i] >> 16) + a[i]); }

// rewrites: mulh
// fires: multiply-high
// emits: sve umulh, mve vmulh.u8
// lanes: 16
CASE(multiply_high_bytes, u8, u8, u8) { MAP(a[i] * b[i] >> 8); }

// rewrites: mulh
// fires: rounding-multiply-high
// emits: mve vrmulh.s8
// misses: rounding-multiply-high if 128 => 127
// lanes: 16
CASE(rounding_multiply_high, i8, i8, i8) { MAP((a[i] * b[i] + 128) >> 8); }

// rewrites: mulh
// fires: wrapping-rounding-multiply-high
// emits: x86 pmulhrsw
// misses: wrapping-rounding-multiply-high if 16384 => 16385
// lanes: 8
CASE(wrapping_multiply_high, i16, i16, i16) { MAP((a[i] * b[i] + 16384) >> 15); }

// rewrites: mulh
// fires: multiply-and-shift
// emits: x86 pmulhw
// misses: multiply-and-shift if i16, i16, i16 => i16, i16, u16
// lanes: 8
CASE(multiply_and_shift, i16, i16, i16) { MAP(a[i] * b[i] >> 12); }

// rewrites: mulh
// fires: doubling-multiply-high
// emits: x86 paddsw, neon sqdmulh, sve sqdmulh, neon32 vqdmulh.s16, mve vqdmulh.s16
// misses: doubling-multiply-high if 32767 => 32766
// misses: doubling-multiply-high if >> 15 => >> 14
// lanes: 8
CASE(q15, i16, i16, i16) { MAP(CLAMP(a[i] * b[i] >> 15, -32768, 32767)); }

// rewrites: mulh
// fires: doubling-multiply-high
// emits: sve sqdmulh, mve vqdmulh.s8
// lanes: 16
CASE(q7, i8, i8, i8) { MAP(MIN(a[i] * b[i] >> 7, 127)); }

// rewrites: mulh
// fires: rounding-doubling-multiply-high
// emits: x86 pmulhrsw, neon sqrdmulh, sve sqrdmulh, neon32 vqrdmulh.s16, mve vqrdmulh.s16
// misses: rounding-doubling-multiply-high if 16384 => 16383
// lanes: 8
CASE(q15_rounded, i16, i16, i16) { MAP(MIN((a[i] * b[i] + 16384) >> 15, 32767)); }

// rewrites: mulh
// lanes: 8
CASE(unsigned_multiply_and_shift, u16, u16, u16) { MAP((u32)a[i] * b[i] >> 12); }

// rewrites: mulh
// fires: rounding-doubling-multiply-high
// emits: sve sqrdmulh, mve vqrdmulh.s8
// lanes: 16
CASE(q7_rounded, i8, i8, i8) { MAP(MIN((a[i] * b[i] + 64) >> 7, 127)); }

// rewrites: pairs
// fires: multiply-add-pairs
// emits: x86 pmaddwd
// misses: multiply-add-pairs if 23170 => 32769
// lanes: 8
CASE(two_products, i16, i16, i16) { MAP((a[i] * 23170 + b[i] * -11585) >> 15); }

// rewrites: halves
// fires: lane-interleave, multiply-add-pairs
// emits: x86 pmaddwd
// lanes: 8
CASE(two_products_in_halves, i16, i16, i16) { MAP((a[i] * -23170 + b[i] * (i16)(n * 999)) >> 15); }

// rewrites: avg
// fires: rounding-halving-add
// emits: x86 pavgb, neon urhadd, sve urhadd, neon32 vrhadd.u8, mve vrhadd.u8
// misses: rounding-halving-add if + 1 => + 2
// misses: rounding-halving-add if u8, u8, u8 => u8, u8, i8
// lanes: 16
CASE(rounding_average, u8, u8, u8) { MAP((a[i] + b[i] + 1) >> 1); }

// rewrites: avg
// fires: rounding-halving-add
// emits: neon srhadd, sve srhadd, neon32 vrhadd.s8, mve vrhadd.s8
// lanes: 16
CASE(signed_rounding_average, i8, i8, i8) { MAP((a[i] + b[i] + 1) >> 1); }

// The sum has another use, so LLVM leaves the 1 last.
// rewrites: avg
// lanes: 16
CASE(rounding_average_of_a_sum, u8, u8, u8) { EACH { int s = a[i] + b[i]; out[i] = ((s + 1) >> 1) ^ (s >> 3); } return 0; }

// rewrites: avg
// lanes: 16
CASE(signed_average_of_a_sum, i8, i8, i8) { EACH { int s = a[i] + b[i]; out[i] = ((s + 1) >> 1) ^ (s >> 3); } return 0; }

// rewrites: avg
// fires: halving-add
// emits: x86 pavgb, neon uhadd, sve uhadd, neon32 vhadd.u8, mve vhadd.u8
// misses: halving-add if >> 1 => >> 2
// lanes: 16
CASE(average, u8, u8, u8) { MAP((a[i] + b[i]) >> 1); }

// rewrites: avg
// fires: halving-add
// emits: neon shadd, sve shadd, neon32 vhadd.s8, mve vhadd.s8
// lanes: 16
CASE(signed_average, i8, i8, i8) { MAP((a[i] + b[i]) >> 1); }

// rewrites: abd
// fires: absolute-difference
// emits: x86 pmaxub, neon uabd, sve uabd, neon32 vabd.u8, mve vabd.u8
// misses: absolute-difference if - b[i] => - b[i] + 1
// lanes: 16
CASE(distance, u8, u8, u8) { MAP(ABS(a[i] - b[i])); }

// rewrites: abd
// fires: absolute-difference
// emits: x86 pmaxsb, neon sabd, sve sabd, mve vabd.s8
// lanes: 16
CASE(signed_distance, u16, i8, i8) { MAP(ABS(a[i] - b[i])); }

// rewrites: abd
// lanes: 16
CASE(distance_of_extremes, u8, u8, u8) { MAP(MAX(a[i], b[i]) - MIN(a[i], b[i])); }

// rewrites: abd
// fires: absolute-difference
// emits: x86 pmaxud, neon uabd, sve uabd, neon32 vabd.u32, mve vabd.u32
// misses: absolute-difference if a[i] > b[i] => (i32)(a[i] - b[i]) > 0
CASE(distance_by_select, u32, u32, u32) { MAP(a[i] > b[i] ? a[i] - b[i] : b[i] - a[i]); }

// rewrites: abd
CASE(signed_distance_by_select, u32, i32, i32) { MAP(a[i] > b[i] ? (u32)a[i] - b[i] : (u32)b[i] - a[i]); }

// rewrites: sat
// fires: saturating-narrow
// emits: x86 packuswb, neon sqxtun, neon32 vqmovun.s16
// misses: saturating-narrow if 255 => 254
// misses: saturating-narrow if 0, => -1,
// lanes: 16
// extents: n n 0
CASE(clamp_to_unsigned, u8, i16, u8) { MAP(CLAMP(a[i], 0, 255)); }

// rewrites: sat
// fires: clamped-narrow
// emits: x86 packuswb, neon sqxtun, neon32 vqmovun.s16
// misses: clamped-narrow if 235 => 256
// misses: clamped-narrow if 0, => -1,
// lanes: 16
// extents: n n 0
CASE(clamp_below_the_top, u8, i16, u8) { MAP(CLAMP(a[i], 0, 235)); }

// rewrites: sat
// fires: saturating-narrow
// emits: x86 packsswb, neon sqxtn, neon32 vqmovn.s16
// lanes: 8
// extents: n n 0
CASE(clamp_to_signed, i8, i16, u8) { MAP(CLAMP(a[i], -128, 127)); }

// rewrites: sat
// fires: saturating-narrow
// emits: neon uqxtn, neon32 vqmovn.u16
// lanes: 16
// extents: n n 0
CASE(clamp_unsigned, u8, u16, u8) { MAP(MIN(a[i], 255)); }

// rewrites: sat
// fires: saturating-narrow
// emits: x86 packssdw, neon sqxtun, neon32 vqmovun.s16
// lanes: 16
CASE(clamp_twice_as_far, u8, i32, u8) { MAP(CLAMP(a[i], 0, 255)); }

// rewrites: sat
// lanes: 16
CASE(clamp_signed_twice_as_far, i8, i32, u8) { MAP(CLAMP(a[i], -128, 127)); }

// rewrites: sat
// fires: saturating-add
// emits: x86 paddusb, neon uqadd, sve uqadd, neon32 vqadd.u8, mve vqadd.u8
// misses: saturating-add if u8, u8, u8 => u8, u8, i8
// lanes: 16
CASE(saturating_add, u8, u8, u8) { MAP(MIN(a[i] + b[i], 255) ^ MAX(a[i] - b[i], 0)); }

// rewrites: minmax
// fires: saturating-conversion
// emits: neon fcvtzu, sve fcvtzu, mve vcvt.u32.f32
// misses: saturating-conversion if 255.0f => 254.0f
// data: wild
CASE(float_to_byte, u8, f32, u8) { EACH { f32 x = MAX(a[i], 0.0f); out[i] = MIN(x, 255.0f); } return 0; }

// rewrites: minmax
CASE(float_clamped_to_byte, u8, f32, u8) { MAP(CLAMP(a[i], 0.0f, 255.0f)); }

// rewrites: minmax
CASE(float_clamped_to_short, i16, f32, f32) { MAP((i16)CLAMP(a[i], -32768.0f, 32767.0f)); }

// rewrites: minmax
CASE(float_clamped_from_above, i16, f32, f32) { MAP(a[i] > 32767.0f ? 32767.0f : a[i] < -32768.0f ? -32768.0f : a[i]); }

// Here the conversion comes after the selects.
// rewrites: minmax
CASE(float_clamped_then_converted, i16, f32, f32) {
  EACH {
    f32 x = a[i], y = b[i], byte = CLAMP(x, 0.0f, 255.0f), low_first = CLAMP(x, -32768.0f, 32767.0f);
    f32 high_first = y > 32767.0f ? 32767.0f : y < -32768.0f ? -32768.0f : y;
    out[i] = (u8)byte ^ (i16)low_first ^ (i16)high_first;
  }
  return 0;
}

// rewrites: minmax
// fires: converted-min-max
// emits: neon fmaxnm, sve fmaxnm, mve vmaxnm.f32
// misses: converted-min-max if i32, f32 => f32, f32
// data: wild
CASE(float_clamp, i32, f32, u8) { EACH { f32 x = a[i] * 3.0f; x = MAX(x, -0.0f); out[i] = MIN(x, 1000.0f); } return 0; }

// rewrites: minmax
// data: wild
CASE(float_clamp_upper_first, i32, f32, u8) { EACH { f32 x = MIN(a[i] * 3.0f, 1000.0f); out[i] = MAX(x, -7.0f); } return 0; }

// rewrites: minmax
CASE(float_clamps_bound_first, i32, f32, f32) {
  EACH {
    f32 x = MAX(-7.0f, a[i]), y = MIN(1000.0f, b[i]);
    out[i] = (i32)MIN(1000.0f, x) ^ (i32)MAX(-7.0f, y);
  }
  return 0;
}

// rewrites: minmax
CASE(float_bounded_on_one_side, i32, f32, f32) { MAP((i32)MIN(a[i] * 3.0f, 1000.0f) ^ (i32)MAX(b[i] * 3.0f, -7.0f)); }

// rewrites: minmax
// fires: converted-abs
// emits: x86 andps, neon fabs, sve fabs, mve vabs.f32
// misses: converted-abs if (i32)x => (i32)(x + 0.5f)
CASE(float_abs, i32, f32, u8) { EACH { f32 x = ABS(a[i]); out[i] = (i32)x + (x < 9.0f); } return 0; }

// rewrites: halves
// fires: lane-interleave, widening-multiply
// emits: sve smullb, mve vmullb.s8
// misses: lane-interleave if i8, i8, i8 => i8, i8, i16
// lanes: 16
CASE(top_and_bottom, i8, i8, i8) { MAP((a[i] * 45 + b[i] * 23) >> 6); }

// rewrites: halves
// fires: widening-multiply
// emits: sve umullb, mve vmullb.u8
// misses: widening-multiply if u8, u8, u8 => u8, u8, i8
// lanes: 16
CASE(top_and_bottom_product, u8, u8, u8) { MAP((a[i] * b[i] + 99) >> 7); }

// rewrites: halves
// fires: lane-interleave
// emits: x86 psrld, sse psrad, mve vmovnt.i32
// lanes: 8
CASE(top_and_bottom_shifts, i16, i16, u16) { MAP((a[i] * 3 + b[i]) >> 3); }

// rewrites: narrow halves
// fires: saturating-merge
// emits: sve sqxtnt, mve vqmovnt.s16
// misses: saturating-merge if 127 => 126
// lanes: 16
CASE(top_and_bottom_clamped, i8, i8, i8) { MAP(CLAMP(a[i] * b[i] >> 3, -128, 127)); }

// rewrites: narrow halves
// fires: saturating-merge
// emits: sve sqxtunt, mve vqmovunt.s16
// lanes: 16
CASE(top_and_bottom_unsigned, u8, u8, i8) { MAP(CLAMP(a[i] * 2 + b[i], 0, 255)); }
