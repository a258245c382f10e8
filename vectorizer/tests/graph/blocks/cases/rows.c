// Nests whose width or height is known only at run time.

// offers: w4-w8-w16-w22, avg
BLOCK(rows_average, u8, u8, u8) { AREA(w, h) OUT(x) = (A(x, 0) + B(x, 0) + 1) >> 1; return 0; }

// offers: w4, satsum
BLOCK(rows_saturating_sum, u8, i16, i16) { AREA(w, h) OUT(x) = CLAMP((A(x, 0) + B(x, 0) + 16) >> 5, 0, 255); return 0; }

// offers: w4
BLOCK(rows_in_place, u8, u8, u8) { AREA(w, h) OUT(x) = (OUT(x) * (64 - b[x]) + A(x, 0) * b[x] + 32) >> 6; return 0; }

// offers: w4
BLOCK(rows_vertical, u8, u8, u8) {
  AREA(w, h) { int v = (A(x, -1) + A(x, 2) - 5 * (A(x, 0) + A(x, 1)) + 16) >> 3; OUT(x) = CLAMP(v, 0, 255); }
  return 0;
}

// Each row needs the one before it.
// offers: w4
BLOCK(rows_recurring, u8, u8, u8) { AREA(w, h) OUT(x) = out[(y - 1) * op + x] + A(x, 0); return 0; }

// The second pointer trails the first by a row, and the two outputs are written in turn.
// offers: w4
BLOCK(rows_two_planes, u8, u8, u8) {
  const u8 *next = a + ap;
  u8 *other = out + bp;
  for (int y = 0, m = k & 7; y < h; y++, out += op, other += op, a = next, next += ap)
    for (int x = 0; x < w; x++) {
      out[x] = (m * a[2 * x] + (8 - m) * next[2 * x + 2] + 4) >> 3;
      other[x] = (m * a[2 * x + 1] + (8 - m) * next[2 * x + 3] + 4) >> 3;
    }
  return 0;
}

// offers: w4, abd, dot
BLOCK(rows_total, u8, u8, u8) { u32 s = k; AREA(w, h) s += ABS(A(x, 0) - B(x, 0)); return s; }

// The total is looked at after each row.
// offers: w4
BLOCK(rows_running_total, u32, u8, u8) {
  u32 s = 0;
  for (int y = 0; y < h; y++) { for (int x = 0; x < w; x++) s += A(x, 0); out[y] = s; }
  return s;
}

// offers: rows
BLOCK(rows_of_eight, i16, u8, u8) { int most = 0; AREA(8, h) { int v = OUT(x) = A(x, 0) - B(x, 0); most = MAX(most, v); } return most; }

// offers: rows-outer
BLOCK(rows_of_a_long_constant_width, u8, u8, u8) {
  for (int y = 0; y < h; y++) { _Pragma("nounroll") for (int x = 0; x < 40; x++) OUT(x) = A(x, 0) ^ B(x, 0); }
  return 0;
}

// offers: w4, shortsums
BLOCK(rows_short_taps, u8, u8, i8) {
  AREA(w, h) { int v = (b[0] * A(x - 1, 0) + b[1] * A(x, 0) + b[2] * A(x + 1, 0) + 32) >> 6; OUT(x) = CLAMP(v, 0, 255); }
  return 0;
}

// offers: w4, shortsums
BLOCK(rows_short_weight, u8, u8, u8) {
  AREA(w, h) { int v = (A(x, 0) * k + B(x, 0) * (64 - k) + 32) >> 6; OUT(x) = CLAMP(v, 0, 255); }
  return 0;
}

// offers: w4, shortsums
BLOCK(rows_short_factor, i16, i16, i16) { AREA(w, h) OUT(x) = (int)((u32)A(x, 0) * k + (u32)B(x, 0) * (16u - k)) >> 8; return 0; }

// The weight that a store may change is not loaded before the rows unless a test shows that none does.
// offers: w4
BLOCK(rows_weight_in_memory, u8, u8, u8) { AREA(w, h) OUT(x) = A(x, 0) * b[3] + b[x]; return 0; }

// denies: rows
BLOCK(rows_conditional_store, u8, u8, u8) { AREA(w, h) if (B(x, 0) & 1) OUT(x) = A(x, 0); return 0; }

// denies: rows
BLOCK(rows_conditional_load, u8, u8, u8) { AREA(w, h) OUT(x) = B(x, 0) & 1 ? A(x, 0) : 7; return 0; }

// denies: rows
BLOCK(rows_lookup, u8, u8, u8) { AREA(w, h) OUT(x) = b[A(x, 0)]; return 0; }

// Six taps make two windows of four, which overlap.
// offers: w4
BLOCK(rows_six_taps, i32, u8, i8) {
  AREA(w, h) { int v = 0; for (int tap = 0; tap < 6; tap++) v += b[tap] * A(x + tap - 2, 0); OUT(x) = v; }
  return 0;
}

// Each pair of products fits 16 bits, and just so.
// offers: w4
BLOCK(rows_byte_pairs, i16, u8, u8) { AREA(w, h) OUT(x) = 100 * A(x, 0) + 28 * A(x + 1, 0) - 128 * B(x, 0) + B(x, 1); return 0; }

// This pair does not.
// offers: w4
BLOCK(rows_large_byte_pairs, i16, u8, u8) { AREA(w, h) OUT(x) = 100 * A(x, 0) + 29 * A(x + 1, 0); return 0; }

// offers: w4
BLOCK(rows_masked_blend, u8, i16, u8) {
  AREA(w, h) { int v = (A(x, 0) * B(x, 0) + A(x, 1) * (64 - B(x, 0)) + 512) >> 10; OUT(x) = CLAMP(v, 0, 255); }
  return 0;
}

// The count is a quarter of the bound.
// offers: w4
BLOCK(rows_four_at_a_time, u8, u8, u8) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < 2 * w; x += 4) OUT(x) = A(x + 2, 0), OUT(x + 1) = A(x + 1, 0), OUT(x + 2) = A(x, 0), OUT(x + 3) = 255;
  return 0;
}

// offers: w4
BLOCK(rows_counted_down, u8, u8, u8) {
  for (; w > 0 && h > 0; h--, out += op, a += ap) {
    u8 *to = out;
    const u8 *from = a;
    for (int left = w; left--; from++) *to++ = (from[0] + from[1]) >> 1;
  }
  return 0;
}

// offers: w4
// has: addneighbours
BLOCK(rows_halved, u8, u8, u8) { AREA(w, h) OUT(x) = (A(2 * x, 0) + A(2 * x + 1, 0) + B(2 * x, 0) + B(2 * x + 1, 0) + 2) >> 2; return 0; }

// One of two pairs of weighted bytes is the same in all the lanes of a row.
// offers: w4
BLOCK(rows_weighted_edge, i16, u8, u8) { AREA(w, h) OUT(x) = 3 * b[y] + 5 * b[y + 1] + 7 * A(x, 0) + 9 * A(x, 1); return 0; }

// A filter across a vertical edge, in place. Each of a row's results has a formula of its own.
// offers: rows, columns
BLOCK(rows_across_an_edge, u8, u8, u8) {
  for (int y = 0; y < h; y++, out += op) {
    int is_flat = ABS(out[0] - out[1]) < b[0] & ABS(out[7] - out[6]) < b[0];
    int step = is_flat ? CLAMP(3 * (out[4] - out[3]) + out[2] - out[5], -128, 127) : 0;
    int p2 = out[1] + (step >> 4), p1 = out[2] + (step >> 3), p0 = out[3] + (step + 3 >> 2);
    int q0 = out[4] - (step + 4 >> 2), q1 = out[5] - (step >> 3), q2 = out[6] - (step >> 4);
    out[1] = p2, out[2] = CLAMP(p1, 0, 255), out[3] = CLAMP(p0, 0, 255);
    out[4] = CLAMP(q0, 0, 255), out[5] = CLAMP(q1, 0, 255), out[6] = q2;
  }
  return 0;
}

// offers: rows, columns
BLOCK(rows_transformed, i16, i16, u8) {
  for (int y = 0; y < h; y++) {
    int e = A(0, 0) + A(3, 0), f = A(1, 0) + A(2, 0), g = A(0, 0) - A(3, 0), j = A(1, 0) - A(2, 0);
    OUT(0) = e + f, OUT(1) = g * 83 + j * 36 >> 7, OUT(2) = e - f + A(4, 0), OUT(3) = g * 36 - j * 83 >> 7;
  }
  return 0;
}

// offers: w4, shortsums
BLOCK(rows_between_neighbours, u8, u8, u8) {
  int weight = k % 5 ? k % 17 : k * 9;
  AREA(w, h) OUT(x) = CLAMP((16 * A(x, 0) + weight * (A(x + 1, 0) - A(x, 0)) + 8) >> 4, 0, 255);
  return 0;
}

// The sum fits 16 bits only because the two weights add up to 255.
// offers: w4
BLOCK(rows_alpha, u8, u8, u8) { AREA(w, h) OUT(x) = (A(x, 0) * B(x, 0) + OUT(x) * (255 - B(x, 0)) + 128) >> 8; return 0; }

// offers: w4, fractions
BLOCK(rows_bilinear, u8, u8, u8) {
  int p = k % 7 ? k & 7 : k, q = k % 5 ? k >> 3 & 7 : -k;
  AREA(w, h) OUT(x) = ((8u - p) * (8u - q) * A(x, 0) + p * (8u - q) * A(x + 1, 0) + (8u - p) * q * A(x, 1) + 1u * p * q * A(x + 1, 1) + 32) >> 6;
  return 0;
}

// offers: w4, fractions
BLOCK(rows_fraction, u8, u8, u8) { AREA(w, h) OUT(x) = (A(x, 0) * k + B(x, 0) * (256 - k) + 128) >> 8; return 0; }

// offers: w4, shortsums
BLOCK(rows_eight_taps, u8, u8, i8) {
  int taps[8];
  for (int tap = 0; tap < 8; tap++) taps[tap] = b[tap] >> (k & 3);
  AREA(w, h) { int v = 34; for (int tap = 0; tap < 8; tap++) v += taps[tap] * A(x + tap - 3, 0); OUT(x) = CLAMP(v >> 6, 0, 255); }
  return 0;
}

// offers: w4
BLOCK(rows_constant_taps, i16, u8, u8) { AREA(w, h) OUT(x) = -4 * A(x - 1, 0) + 54 * A(x, 0) + 16 * A(x + 1, 0) - 3 * A(x + 2, 0); return 0; }

// The bytes between the taps are never read, and a gap is wider than a window.
// offers: w4
BLOCK(rows_spread_taps, i16, u8, u8) { AREA(w, h) OUT(x) = 9 * A(x - 7, 0) + 21 * A(x, 0) - 7 * A(x + 5, 0); return 0; }

// offers: w4
BLOCK(rows_deep_pixels, u16, u16, i8) {
  AREA(w, h) { int v = (b[0] * A(x, -1) + b[1] * A(x, 0) + b[2] * A(x, 1) + 32) >> 6; OUT(x) = CLAMP(v, 0, 1023); }
  return 0;
}

// offers: w4, satsum
BLOCK(rows_residual, u8, u8, i16) { AREA(w, h) OUT(x) = CLAMP(A(x, 0) + B(x, 0), 0, 255); return 0; }

// offers: w4, sat
BLOCK(rows_clamp_by_returns, u8, i16, u8) {
  AREA(w, h) { int v = A(x, 0) >> 2; u8 r; if (v < 0) r = 0; else if (v > 255) r = 255; else r = v; OUT(x) = r; }
  return 0;
}

// offers: w4
BLOCK(rows_clamp_to_video_levels, u8, i32, u8) {
  AREA(w, h) { int v = A(x, 0); u8 r; if (v < 16) r = 16; else if (v > 235) r = 235; else r = v; OUT(x) = r; }
  return 0;
}

// Each row's sum serves three rows of results, and is added up in 16 bits.
// offers: w4, mulh
BLOCK(rows_box, u8, u8, u8) {
  AREA(w, h) {
    int v = 0;
    for (int down = -1; down < 2; down++) v += A(x - 1, down) + A(x, down) + A(x + 1, down);
    OUT(x) = (v * 7282 + 32768) >> 16;
  }
  return 0;
}

// LLVM forgets that `1 - pitch` cannot overflow.
// offers: w4
BLOCK(rows_around_a_pixel, i16, u8, u8) {
  int pitch = ap;
  AREA(w, h) {
    const u8 *p = &A(x, 0);
    OUT(x) = p[-pitch - 1] + 2 * p[-pitch] + p[-pitch + 1] - p[pitch - 1] - 2 * p[pitch] - p[pitch + 1];
  }
  return 0;
}

// offers: w4
BLOCK(rows_unsigned_index, u8, u8, u8) {
  u32 pitch = ap & 63;
  for (u32 y = 0; y < h; y++)
    for (u32 x = 0; x < w; x++) out[y * op + x] = a[y * pitch + x] + 1;
  return 0;
}

// Only by wrapping do the later rows' indices come back into the array.
// offers: w4
BLOCK(rows_wrapping_index, u8, u8, u8) {
  u32 pitch = k & 1 ? ap & 63 : k & 2 ? -40u : 40, first = k & 1 ? 0 : 1000;
  for (u32 y = 0, at = first; y < h; y++, at += pitch)
    for (u32 x = 0; x < w; x++) out[y * op + x] = a[at + x] + 1;
  return 0;
}

// Here the index would not be the same number without its wrap.
// offers: w4
BLOCK(rows_far_index, u8, u8, u8) {
  u32 first = k & 1 ? -1000u : 0;
  const u8 *volatile start = (const u8 *)((u64)a - first), *from = start;
  for (u32 y = 0; y < h; y++)
    for (u32 x = 0; x < w; x++) out[y * op + x] = from[first + y * 32 + x] + 1;
  return 0;
}

// offers: w4, shortsums
BLOCK(rows_offset_and_limit, u16, u8, i16) {
  int limit = k % 3 ? k : 1023;
  AREA(w, h) { int v = (A(x, 0) * 5 >> 1) + (k >> 1); OUT(x) = MIN(v, limit) + (B(x, 0) < k); }
  return 0;
}

// offers: w4
BLOCK(rows_wide_taps, u8, u8, u8) {
  int taps[] = {k, 3 - k, k >> 1, k & 255};
  AREA(w, h) { int v = 64; for (int tap = 0; tap < 4; tap++) v += taps[tap] * A(x + tap, 0); OUT(x) = CLAMP(v >> 7, 0, 255); }
  return 0;
}

// offers: w4
BLOCK(rows_doubled, u8, u8, u8) {
  AREA(w, h) OUT(2 * x) = (3 * A(x, 0) + A(x - 1, 0) + 1) >> 2, OUT(2 * x + 1) = (3 * A(x, 0) + A(x + 1, 0) + 2) >> 2;
  return 0;
}

// offers: w4, abd
BLOCK(rows_gradients, u8, u8, u8) { u32 s = 0; AREA(w, h) s += ABS(A(x + 1, 0) - A(x, 0)) + ABS(A(x, 1) - A(x, 0)); return s; }

// offers: w4
BLOCK(rows_negative_taps, i16, i16, u8) { AREA(w, h) OUT(x) = (40 * (A(x, 0) + A(x, 1)) - 11 * (A(x, -1) + A(x, 2))) >> 6; return 0; }

// offers: w4, blend
BLOCK(rows_deep_blend, u16, u16, u8) { AREA(w, h) OUT(x) = (B(x, 0) * A(x, 0) + (64 - B(x, 0)) * OUT(x) + 32) >> 6; return 0; }

// The totals are in memory, where an input may overlap them.
// offers: w4
BLOCK(rows_totals_in_memory, i32, u8, u8) {
  AREA(w, h) { u32 d = A(x, 0) - B(x, 0); out[0] += d, out[op] += d * d; }
  return 0;
}

// LLVM carries this one in a phi, and stores it for each element.
// offers: w4
BLOCK(rows_total_also_stored, u32, u8, u8) { out[1] = 0; AREA(w, h) out[1] += A(x, 0); return out[1]; }

// offers: w4
BLOCK(rows_extreme_beside_rows, u8, u8, u8) {
  AREA(w, h) { u8 v = A(x, 0); OUT(x) = v ^ out[-3]; out[-4] = MAX(out[-4], v); }
  return 0;
}

// offers: w4
// lacks: select
BLOCK(rows_rounded_by_sign, i16, i16, i8) {
  AREA(w, h) { int v = A(x, 0) * b[0]; OUT(x) = v < 0 ? -((-v + 32) >> 6) : (v + 32) >> 6; }
  return 0;
}

// LLVM cuts `y + tap - 3` to 32 bits before it multiplies, and `y * 64` after.
// offers: w4
BLOCK(rows_cut_indices, i16, u8, i8) {
  AREA(w, h) {
    int v = 0;
    for (int tap = 0; tap < 8; tap++) v += A(x, tap - 3) * b[tap];
    out[y * 64 + x] = v;
  }
  return 0;
}

// offers: w4
BLOCK(rows_running_index, u8, u8, u8) { int at = 0; AREA(w, h) out[at++] = A(x, 0) + A(x, 1); return at; }

// Each row of `a` serves two of the result.
// offers: w4
BLOCK(rows_halved_number, u8, u8, u8) { AREA(w, h) OUT(x) = (a[(y >> 1) * ap + x] + 3 * OUT(x)) >> 2; return 0; }

// offers: w4
BLOCK(rows_along_a_slope, u8, u8, u8) {
  AREA(w, h) {
    int at = (y + 1) * (i8)k, part = at & 31;
    OUT(x) = ((32 - part) * a[x + (at >> 5)] + part * a[x + (at >> 5) + 1] + 16) >> 5;
  }
  return 0;
}

// Two rows are added into one, so a step cannot do its loads first.
// denies: ic4-rows
BLOCK(rows_stored_twice, u8, u8, u8) { AREA(w, h) out[(y >> 1) * op + x] += A(x, 0); return 0; }

// The offset rises and falls, so its ends do not bound it.
// denies: rows
BLOCK(rows_swaying, u8, u8, u8) { AREA(w, h) OUT(x) = a[x + (y * 11 & 31 ^ 5)] + 1; return 0; }

// offers: w4, mulh
BLOCK(rows_clamped_blend, u8, u8, u8) {
  AREA(w, h) OUT(x) = CLAMP((A(x, 0) * B(x, 0) + OUT(x) * (64 - B(x, 0)) + 32) >> 6, 0, 255);
  return 0;
}

// offers: w4, shortsums, sat
BLOCK(rows_limit_of_a_depth, u16, i32, u16) {
  AREA(w, h) { int v = B(x, 0) + (A(x, 0) >> 14); OUT(x) = v < 0 ? 0 : v > k ? k : v; }
  return 0;
}

// offers: w4
BLOCK(rows_weighted_square, i32, u8, i8) {
  AREA(w, h) {
    int v = 0;
    for (int tap = 0; tap < 9; tap++) v += A(x + tap % 3, tap / 3) * b[tap];
    OUT(x) = v;
  }
  return 0;
}

// Only the weight changes from row to row.
// offers: w4
BLOCK(rows_weight_of_a_row, u8, u8, u8) {
  AREA(w, h) OUT(x) = (b[-y] * a[x] + (256 - b[-y]) * a[-1] + b[x] * a[-2 - y] + (256 - b[x]) * a[-2] + 256) >> 9;
  return 0;
}

// offers: w4
BLOCK(rows_high_bytes, u8, u8, u8) { AREA(w, h) OUT(x) = (A(x, 0) * b[-y] + B(x, 0) * (256 - b[-y]) + 128) >> 8; return 0; }

// offers: w4
BLOCK(rows_halved_by_taps, u8, u8, u8) {
  AREA(w, h) { int v = (19 * A(2 * x, 0) + 21 * A(2 * x + 1, 0) - 7 * A(2 * x + 2, 0) + 16) >> 5; OUT(x) = CLAMP(v, 0, 255); }
  return 0;
}

// The two products of a pair would saturate.
// offers: w4
BLOCK(rows_halved_by_large_taps, u16, u8, u8) { AREA(w, h) OUT(x) = 101 * A(2 * x, 0) + 103 * A(2 * x + 1, 0); return 0; }

// offers: w4
BLOCK(rows_quantized, i16, i16, u16) {
  AREA(w, h) { int v = A(x, 0); OUT(x) = v > 0 ? (b[x] + (u32)v) * B(x, 0) >> 16 : -((b[x] - (u32)v) * B(x, 0) >> 16); }
  return 0;
}

// offers: rows
BLOCK(rows_filled, u8, u8, u8) { for (int y = 0; y < h; y++) __builtin_memset(&OUT(0), a[y], w); return 0; }

// offers: rows
BLOCK(rows_copied, u16, u16, u8) { for (int y = 0; y < h; y++) __builtin_memmove(&OUT(0), &A(0, 0), w * sizeof *a); return 0; }

// Each row is a copy of the last, as it has just been written.
// offers: rows
BLOCK(rows_repeated, u8, u8, u8) { for (int y = 0; y < h; y++) __builtin_memmove(&OUT(0), &OUT(0) - op, w); return 0; }

// Two of its three arms load from `b`.
// denies: rows
BLOCK(rows_loaded_in_most_arms, i16, i16, u16) {
  AREA(w, h) { int v = A(x, 0); OUT(x) = v > 9 ? B(x, 0) * (u32)v >> 16 : v < -9 ? v / 3 - B(x, 0) : v; }
  return 0;
}
