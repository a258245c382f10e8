// The loops that the graph accepts, and those that it refuses.

CASE(in_place, f32, f32, f32) { MAP(out[i] * a[i] + b[i]); }

// lanes: 16
CASE(mixed_sizes, u8, i32, i16) { MAP(a[i] >> (b[i] & 15)); }

CASE(uses_index, i32, i32, u8) { MAP(a[i] + i * 3 - b[i]); }

CASE(conditional_store, i32, i32, i32) { EACH if (a[i] > b[i]) out[i] = a[i]; return 0; }

// `b` is read only where it exists.
// extents: n n 5
CASE(conditional_load, i32, i32, i32) { MAP(i < 5 && a[i] & 1 ? b[i] : a[i]); }

CASE(branches, u32, u32, u32) {
  EACH switch (a[i] & 7) {
  case 1: case 5: out[i] = b[i]; break;
  case 2: if (b[i] & 1) out[i] += 7; break;
  case 3: break;
  default: out[i] = a[i] / (b[i] | 1);
  }
  return 0;
}

CASE(guarded_division, i32, i32, i32) { MAP(b[i] > 0 ? a[i] / b[i] : 1); }

// The first masked-off lane has a divisor of zero.
CASE(division, u32, u32, u8) { MAP(a[i] % (n - i)); }

CASE(reversed, i16, i16, i16) { EACH out[n - 1 - i] = a[i] - b[n - 1 - i]; return 0; }

// extents: n 3n-2 4n-1
CASE(strides_with_gaps, i32, i32, i16) { MAP(a[3 * i] ^ (b[4 * i] + b[4 * i + 2])); }

// extents: 2n n n
CASE(interleaved_store, u8, u8, u8) { EACH out[2 * i] = a[i], out[2 * i + 1] = b[i] + 1; return 0; }

// extents: 4n-2 n n
CASE(store_with_gaps, i32, i32, i32) { EACH out[4 * i] = a[i], out[4 * i + 1] = b[i]; return 0; }

// extents: 2n-1 n n
CASE(every_other_store, u16, u16, u16) { EACH out[2 * i] = a[i]; return 0; }

// extents: 2n 2n n
// rewrites: deinterleave
// lanes: 2
CASE(wide_constant_pairs, u64, u64, u8) { EACH out[2 * i] = a[2 * i] + 3, out[2 * i + 1] = a[2 * i + 1] + 5; return 0; }

// extents: 11n-10 9n-8 n
CASE(long_strides, i32, i32, i32) { EACH out[11 * i] = a[9 * i] ^ b[i]; return 0; }

// extents: n 256 n
CASE(indexed_load, f32, f32, u8) { MAP(a[b[i]]); }

// extents: 256 n n
CASE(indexed_store, i32, i32, u8) { EACH out[b[i]] = a[i]; return 0; }

// extents: n n+2 n
// lanes: 2
CASE(stencil, f64, f64, f64) { MAP(a[i] + a[i + 1] * b[i] - a[i + 2]); }

CASE(recurrence, u32, u32, u32) {
  u32 last = 9, older = 1;
  EACH out[i] = a[i] - last + older, older = last, last = a[i] ^ b[i];
  return 0;
}

// extents: n+4 n n
CASE(carried_through_memory, u32, u32, u32) { EACH out[i + 4] = out[i] * 3 + a[i]; return 0; }

// extents: n+1 n n
CASE(loads_ahead, u32, u32, u32) { MAP(out[i + 1] + a[i]); }

CASE(pointer_pair, u32, u32, u32) {
  const u32 *end = a + n;
  while (a != end) *out++ = *a++ + 1;
  return (uintptr_t)out;
}

CASE(unsigned_index, u32, u32, u32) {
  for (u32 i = b != 0; i < (u32)n; i += 1) out[i - 1] = a[i] + b[i - 1];
  return 0;
}

// edits: version-on-overlap all
ALIASED(may_overlap, u32, u32, u32) { MAP(a[i] * 3 + b[i]); }

ALIASED(may_overlap_reversed, u8, u8, u8) { for (int i = n - 1; i >= 0; i--) out[i] = a[i] + b[i] + 1; return 0; }

ALIASED(may_overlap_in_sizes, u16, u8, u8) { MAP(a[i] * 5 + b[i]); }

ALIASED(may_overlap_in_directions, u32, u32, u32) { MAP(a[n - 1 - i] + 1); }

// extents: 2n 2n n
ALIASED(may_overlap_in_groups, u32, u32, u32) {
  EACH { out[2 * i] = a[2 * i + 1] + b[i]; out[2 * i + 1] = a[2 * i] * 3; }
  return 0;
}

// extents: n 1 n
ALIASED(may_overlap_a_fixed_load, u32, u32, u32) { MAP(*a + b[i]); }

// edits: widen interleave version-on-count peel-before peel-after chain all
CASE(two_reductions, u32, u32, i32) {
  u32 sum = 5; i32 least = 77;
  EACH sum -= a[i] | 1, least = MIN(least, b[i] | 1), out[i] = a[i];
  return (u64)sum << 32 | (u32)least;
}

CASE(conditional_product, u32, u32, u32) { FOLD(u32, 3, a[i] > b[i] ? s * (a[i] | 1) : s); }

// lanes: 16
CASE(count, u8, u8, u8) { FOLD(int, 0, s + (a[i] == b[i])); }

CASE(any, u8, i32, i32) { FOLD(int, 4, a[i] == 255 && b[i] < 0 ? 9 : s); }

CASE(last_value, u32, u32, u32) { u32 last = 0; EACH out[i] = last = out[i] + a[i]; return last; }

CASE(total_before_the_last, u32, u32, u32) {
  u32 sum = 0, before = 0, last = 7;
  EACH before = sum, sum += a[i] ^ last, last = b[i] + 1;
  return (u64)before << 32 | sum;
}

CASE(last_index, u8, i32, i32) { FOLD(int, -1, a[i] == 0 && b[i] < 0 ? 5 - 3 * i : s); }

// data: wild
CASE(peak, f32, f32, f32) { f32 s = 0; EACH s = MAX(a[i], s); *(n ? out : &s) = s; return 0; }

// Every maximum is a zero, of either sign.
// data: wild
CASE(first_zero, f32, f32, f32) { f32 s = -1; EACH s = MAX(a[i] * 0.0f, s); *(n ? out : &s) = s; return 0; }

// lanes: 2
// data: wild
CASE(strict_minimum, f64, f64, u8) { f64 s = 9; EACH s = MIN(a[i] * (b[i] & 1), s); *(n ? out : &s) = s; return 0; }

// lanes: 8
CASE(place_of_maximum, u8, i16, u8) { int at = -1, s = -9; EACH if (a[i] > s) s = a[i], at = i; return (u64)s << 32 ^ at; }

CASE(place_of_minimum, u8, u32, u8) { u32 s = 300, at = 0; EACH if (a[i] < s) s = a[i], at = 2 * i + 1; return at; }

// data: wild
CASE(place_of_first_zero, u8, f32, u8) {
  f32 s = 1;
  int at = -1;
  EACH if (__builtin_fabsf(a[i]) * (i & 3 ? 1 : -0.0f) < s) s = __builtin_fabsf(a[i]) * (i & 3 ? 1 : -0.0f), at = i;
  return at;
}

// Either zero may come first, or be the only kind.
CASE(least_of_two_zeros, u8, u32, u8) {
  union { u32 bits; f32 value; } each, least = {.value = n % 5};
  EACH {
    each.bits = a[i] & 6 ? 0x40000000 | (a[i] & 0xffff) : (a[i] & n & 1) << 31;
    if (each.value < least.value) least.value = each.value;
  }
  f32 result = least.value;
  return __builtin_signbit(result) ? 1 : result == 0 ? 2 : (u64)(result * 0x1p23f);
}

CASE(greatest_of_two_zeros, f32, f32, f32) {
  f32 s = -5;
  EACH { f32 x = a[i] * b[i] > 0 ? -__builtin_fabsf(a[i]) : a[i] * 0; if (x > s) s = x; }
  *(n > 0 ? out : &s) = s;
  return 0;
}

// data: wild
CASE(place_of_peak, u8, f32, u8) { f32 s = -1e9f; int at = -1; EACH if (a[i] > s) s = a[i], at = i; return at; }

// data: wild
CASE(compared_with_a_scalar, u32, f32, f32) { MAP((a[i] < n) + 2 * (b[i] <= 0)); }

// extents: n 4n-3 n
CASE(gathered_backwards, u8, u32, u8) { u32 s = 0; for (int i = n - 1; i >= 0; i--) s += a[4 * i]; return s; }

CASE(ordered_sum, f32, f32, f32) {
  f32 s = -0.0f;
  EACH { s += a[i]; if (b[i] > 0) s -= b[i]; }
  *(n ? out : &s) = s;
  return 0;
}

// extents: 5n n 5
// choices: jam2
// edits: jam
CASE(nest, u32, u32, u32) {
  if (n > 0)
    for (int row = 0, rows = 4 + (n & 1); row < rows; row++) {
      u32 sum = 0;
      EACH sum += a[i] ^ row;
      out[row] = sum;
    }
  return 0;
}

// Each row overwrites most of the one before.
// extents: n+4 n n
// denies: jam
CASE(rows_that_overlap, u32, u32, u32) {
  if (n > 0)
    for (long row = 0, rows = 4 + (n & 1); row < rows; row++)
      for (long i = 0; i < n; i++) out[row + i] = a[i] ^ row;
  return 0;
}

// refused: no reduction
CASE(hash, u32, u32, u32) { FOLD(u32, 0, s * 31 + a[i]); }

// extents: n+2 n n
CASE(stores_that_follow_each_other, u32, u32, u32) { EACH { out[i] = a[i]; if (b[i] & 1) out[i + 2] += b[i]; } return 0; }

// extents: n+1 n n
CASE(stores_that_follow_backwards, u16, u16, u16) { for (int i = n - 1; i >= 0; i--) out[i] = a[i], out[i + 1] = b[i]; return 0; }

CASE(float_that_counts, f32, f32, f32) { f32 x = -3.5f; EACH out[i] = a[i] * (x += 0.25f); return (i64)(4 * x); }

// Its sums are exact for only 4,216 iterations, so a longer loop takes LLVM's code.
// extents: 4300 n n
CASE(float_that_stops_counting, f32, u8, u8) { f32 x = 16773000; for (int i = 0; i < 4200 + n % 64u; i++) out[i] = x++; return 0; }

// refused: must keep its order
CASE(float_that_rounds, f32, f32, f32) { f32 x = 0; EACH out[i] = a[i] * (x += 0.1f); return 0; }

// refused: it calls
// edits: hook
__attribute__((noinline, const)) u32 difference(u32 x, u32 y) { return x - y; }
__attribute__((noinline)) void trace(void) { __asm volatile(""); }
CASE(hooked, u32, u32, u32) { EACH trace(), out[i] = difference(a[i], 7) ^ difference(b[i], a[i]); return 0; }

// refused: must keep its order
CASE(strict_product, f32, f32, f32) { FOLD(f32, 1, s * a[i]); }

// refused: indexed access
// except: sve
// extents: 256 n n
ALIASED(histogram, u32, u8, u8) { EACH if (b[i] & 3) out[a[i]] += 3; return 0; }

// refused: through memory
CASE(stores_then_loads, u32, u32, u32) { EACH out[2 * i + 2] = a[i], out[2 * i + 1] = ((u8 *)out)[8 * i]; return 0; }

// refused: volatile
CASE(device, u32, u32, u32) { MAP(((const volatile u32 *)a)[i]); }
