// Blocks of a fixed size, with or without a loop left.

// offers: block, dot
BLOCK(fixed_moments, u8, u8, u8) { u32 s = 0, q = 0; AREA(16, 16) s += A(x, 0), q += A(x, 0) * A(x, 0); return (u64)s << 32 | q; }

// offers: block, dot
BLOCK(fixed_squared_differences, u8, u8, u8) { int s = 0; AREA(4, 4) s += (A(x, 0) - B(x, 0)) * (A(x, 0) - B(x, 0)); return s; }

// Each total goes to a place of its own, beside the others.
// offers: block
BLOCK(fixed_several_totals, i32, u8, u8) {
  int s[2] = {0, 0};
  AREA(4, 4) s[0] += ABS(A(x, 0) - B(x, 0)), s[1] += ABS(A(x, 0) - B(x + 5, 1));
  out[0] = s[0], out[1] = s[1];
  return 0;
}

// offers: block
// has: smin
BLOCK(fixed_clamp_by_sign, u8, u8, i16) { AREA(4, 4) { int v = OUT(x) + B(x, 0); OUT(x) = v & ~255 ? ~v >> 31 : v; } return 0; }

// The same is no clamp where more than its low byte is kept.
// offers: block
// lacks: smin, umin
BLOCK(fixed_not_a_clamp, i16, u8, i16) { AREA(4, 4) { int v = A(x, 0) + B(x, 0); OUT(x) = v & ~255 ? ~v >> 31 : v; } return 0; }

// offers: block
BLOCK(fixed_branches, i16, u16, u16) {
  int any = 0;
  for (int x = 0; x < 16; x++) {
    u32 bias = a[x], scale = b[x];
    any |= out[x] = out[x] > 0 ? (bias + out[x]) * scale >> 16 : -((bias - out[x]) * scale >> 16);
  }
  return any != 0;
}

// offers: block
BLOCK(fixed_from_edges, u8, u8, u8) {
  AREA(8, 4) { int t = a[x], l = b[y], c = a[-1], p = t + l - c; OUT(x) = ABS(p - l) <= ABS(p - t) ? l : t; }
  return 0;
}

// offers: block
BLOCK(fixed_mean, u8, u8, u8) { int s = 8; for (int x = 0; x < 8; x++) s += a[x] + b[x * bp]; AREA(8, 4) OUT(x) = s >> 4; return s; }

// offers: block
BLOCK(fixed_transposed, i16, i16, u8) { AREA(4, 4) OUT(x) = a[x * ap + y]; return 0; }

// The block lies in a loop, and hands its total on.
// offers: block
BLOCK(fixed_in_a_loop, u8, u8, u8) {
  u32 s = 0;
  for (int n = 0; n < h && s < 9000; n++) { _Pragma("nounroll") AREA(8, 3) s += A(x, n) ^ B(x, 0); }
  return s;
}

// Two halves of a word hold a difference each, and lose their signs at once.
// offers: butterflies
// has: abs
// lacks: xor
BLOCK(fixed_packed_halves, u8, u8, u8) { return packed_hadamard(a, ap, b, bp, 1, 15); }

// These halves could overflow.
// offers: block
// lacks: abs
BLOCK(fixed_packed_halves_too_large, u8, u8, u8) { return packed_hadamard(a, ap, b, bp, 9, 15); }

// offers: block
// lacks: abs
BLOCK(fixed_packed_halves_other_bit, u8, u8, u8) { return packed_hadamard(a, ap, b, bp, 1, 14); }

// Each magnitude could be 12240, but their total keeps within its half of the word.
// offers: butterflies
// lacks: and
BLOCK(fixed_packed_total, u8, u8, u8) { return packed_hadamard(a, ap, b, bp, 3, 15); }

// This total does not.
// offers: butterflies
BLOCK(fixed_packed_total_carries, u8, u8, u8) { return packed_hadamard(a, ap, b, bp, 7, 15); }

// offers: shared
BLOCK(fixed_shared_sums, i16, i16, u8) {
  int m[8][8];
  for (int y = 0; y < 8; y++)
    for (int x = 0; x < 4; x++) { int e = A(x, 0) + A(7 - x, 0), f = A(x, 0) - A(7 - x, 0); m[y][x] = e + (f >> 1), m[y][x + 4] = (e >> 2) - f; }
  for (int x = 0; x < 8; x++)
    for (int y = 0; y < 4; y++) { int e = m[y][x] + m[7 - y][x], f = m[y][x] - m[7 - y][x]; out[16 * y + x] = e + f * 3, out[16 * y + 8 + x] = e - (f >> 1); }
  return 0;
}

// The block lies between things that it cannot hold, and clears its input.
// offers: block
BLOCK(fixed_between_obstacles, u8, i16, u8) {
  int bias = *(volatile const u8 *)b, s = 0;
  i16 *coefficients = (i16 *)((u64)(out + (h & 1 ? 600 : op)) & -2);
  AREA(4, 4) { int v = OUT(x) + (coefficients[4 * y + x] >> 6) + bias; s += OUT(x) = CLAMP(v, 0, 255); }
  __builtin_memset(coefficients, 0, 32);
  return s / (*(volatile const i16 *)a | 1u);
}

// The local array is also read through a pointer that comes from before the block.
// offers: block
BLOCK(fixed_local_seen_twice, u8, u8, u8) {
  u8 local[32];
  u8 *through = local + (h & 7);
  for (int n = 0; n < k % 3; n++) through += *(volatile const u8 *)b & 1;
  _Pragma("nounroll") for (int x = 0; x < 32; x++) local[x] = a[x] + 1;
  _Pragma("nounroll") for (int x = 0; x < 16; x++) out[x] = through[x] ^ local[x];
  return 0;
}

// The order comes from a table, both arms store, and only one arm loads the scales, which lie between other loads.
// offers: block
// has: smax-all
BLOCK(fixed_zigzag, i16, i16, u16) {
  static const u8 order[16] = {0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15};
  int last = -1;
  _Pragma("nounroll") for (int n = 0; n < 16; n++) {
    int at = order[n], size = ABS(a[at]) + b[at];
    if (size > b[32 + at]) {
      int level = (u32)size * b[16 + at] >> 17;
      out[n] = a[at] < 0 ? -level : level, out[op + at] = level * 3;
      if (level) last = n;
    } else {
      out[op + at] = 0, out[n] = 0;
    }
  }
  return last;
}

// A plan would write elements that the source leaves alone.
// denies: block
BLOCK(fixed_one_arm_stores, i16, i16, u16) { _Pragma("nounroll") for (int x = 0; x < 16; x++) if (a[x] > 0) out[x] = a[x]; return 0; }

// A plan would read elements that may not exist.
// denies: block
BLOCK(fixed_one_arm_loads, i16, i16, u16) { _Pragma("nounroll") for (int x = 0; x < 16; x++) out[x] = a[x] > 0 ? b[x] : 0; return 0; }

// offers: vf
BLOCK(fixed_long_filter, u8, u8, i8) {
  AREA(32, 2) {
    int v = 64;
    for (int tap = 0; tap < 7; tap++) v += A(x + tap - 3, 0) * b[tap];
    OUT(x) = CLAMP(v >> 7, 0, 255);
  }
  return 0;
}

// Each vector has a few remainders of bytes among other sums, which LLVM's x86 back end would lose.
// offers: block-shortsums
BLOCK(fixed_remainders_among_sums, u8, u8, u8) {
  for (int y = 0; y < 2; y++) {
    u8 first = B(2, 0) * (i8)k + A(-1, 0) * (i8)(k >> 2), second = A(1, 0) % 9, third = (k & A(1, 0)) - A(2, 0);
    u8 fourth = MAX(B(3, 0) * 181 + 128 >> 8, 9);
    OUT(0) = first, OUT(1) = second, OUT(2) = third, OUT(3) = fourth;
  }
  return 0;
}
