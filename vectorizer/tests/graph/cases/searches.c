// Loops whose trip count is not known when they start. Each may read no page that the scalar loop does not.

// data: ended
// offers: graph
CASE(search_unbounded, u8, u8, u8) { unsigned long i = 0; while (a[i]) i++; return i; }

// The bound lies far past the buffers.
// data: ended
// offers: graph
CASE(search_mismatch, u8, u8, u8) {
  for (unsigned long i = 0; i < n + 999; i++) if ((a[i] ^ b[i]) & 1) return a[i] - b[i] + 1000 * i;
  return 0;
}

// data: ended
// offers: graph
CASE(search_ended_by_its_bound, i16, i16, u8) { for (int i = 0; i < n - 1; i++) if (a[i] < 1) return i; return -1; }

// data: ended
// offers: graph
CASE(search_by_pointers, u8, i64, u8) {
  for (const i64 *at = a, *end = a + n + 70; at != end; at++) if (*at == n >> 20) return at - a;
  return -1;
}

// data: begun
// offers: graph
CASE(search_backwards, u8, i32, u8) { for (int i = n - 1; i > -50; i--) if (a[i] == 0) return i + b[i]; return 99; }

// data: begun
// offers: graph
CASE(search_backwards_unbounded, u8, u8, u8) { const u8 *at = a + n; while (*--at) {} return at - a; }

// The index wraps after a few iterations, and then finds the zero.
// data: begun
// extents: n 256 n
// offers: graph
CASE(search_with_an_index_that_wraps, u8, u8, u8) {
  u8 at = 256 - n;
  u32 sum = 0;
  while (a[at]) sum += a[at++];
  return sum;
}

// data: begun
// offers: graph
CASE(search_backwards_by_an_int, u8, i16, u8) { int i = n; while (i > 0 && a[i - 1]) i--; return i; }

// `b` ends before the iteration that leaves.
// data: ended
// extents: n n n-1
// offers: graph
CASE(search_with_a_late_load, u8, u8, u16) {
  unsigned long i = 0;
  for (; a[i]; i++) if (b[i] > 99) return ~i;
  return i;
}

// data: ended
// offers: graph
CASE(search_floats, u8, f32, f32) { for (int i = 0; i < n + 9; i++) if (!(a[i] * b[i] > 0.5f)) return i; return -1; }

// data: ended
// extents: n 2n n
// offers: graph
CASE(search_a_member, u8, i32, u8) { for (int i = 0; i < n + 9; i++) if (a[2 * i + 1] == 0) return a[2 * i] + i; return -1; }

// data: ended
// offers: graph
CASE(search_neighbours, u8, i32, u8) { for (int i = 1; i < n; i++) if (a[i - 1] > 64 * a[i]) return i; return -1; }

// data: ended
// offers: graph
CASE(search_from_both_ends, u8, u8, u8) {
  for (long low = 0, high = n - 1; low < high; low++, high--) if (!b[low] || b[high] > 99) return low;
  return -1;
}

// data: ended
// offers: graph
CASE(search_for_several, u8, u8, u8) {
  for (unsigned long i = 0;; i++) switch (a[i]) { case 0: case 100: return i; case 102: return ~i; }
}

// data: ended
// offers: graph
CASE(search_and_sum, u8, u8, i16) { u32 sum = 0; for (unsigned long i = 0; a[i]; i++) sum += a[i] * b[i]; return sum; }

// data: ended
// offers: graph
CASE(search_and_copy, u16, u8, u8) { unsigned long i = 0; while ((out[i] = a[i])) i++; return i; }

// data: ended
// offers: graph
ALIASED(search_and_store, u8, u8, u8) { EACH { if (a[i] < 3) return i; out[i] = a[i] - 1 + b[i]; } return -1; }

// data: ended
// offers: graph
ALIASED(search_and_store_wider, u32, u8, u8) { EACH { out[i] = b[i] * 0x1010100; if (!a[i]) return i; } return -1; }

// data: ended
// offers: graph
CASE(search_in_place, i32, i32, u8) { EACH { out[i] += b[i]; if (out[i] * a[i] == 0) return i; } return -1; }

// offers: graph
CASE(search_two_bounds, i32, i32, u8) { int most = n > 0 ? b[0] : 0; EACH { if (i == most) return 1; out[i] = a[i]; } return 0; }

// data: ended
// offers: graph
CASE(search_for_a_total, u8, u32, u8) { u32 sum = 0; EACH if ((sum += a[i]) > 20u * n) return i; return sum; }

// refused: earlier iteration may store
CASE(search_of_what_is_stored, u32, u32, u8) { for (int i = 3; i < n; i++) { if (out[i - 3] == 5) return i; out[i] = a[i]; } return 0; }

// data: ended
// offers: scalarto
CASE(search_after_scalar_iterations, u8, u8, u8) { u32 sum = 0; for (unsigned long i = 0; a[i]; i++) sum += out[i] = b[i]; return sum; }
