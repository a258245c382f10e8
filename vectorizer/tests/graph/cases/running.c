// Running totals and compaction.

CASE(prefix_sum, u32, u32, u32) { u32 s = 7; EACH out[i] = s += a[i]; return s; }

// lanes: 16
ALIASED(prefix_sum_before, u8, u8, u8) { u8 s = 0; EACH out[i] = s, s += a[i] > b[i] ? a[i] : 1; return 0; }

// lanes: 8
CASE(running_maximum, i16, i16, i16) { i16 s = -9; EACH out[i] = s - b[i], s = MAX(s, a[i]); return s; }

CASE(sum_of_totals, u8, u8, u8) { u32 low = 1, high = 0; EACH low += a[i], high += low; return (u64)high << 32 | low; }

CASE(sum_in_place, u32, u32, u32) { for (int i = 1; i < n; i++) out[i] += out[i - 1]; return 0; }

// lanes: 16
ALIASED(sum_from_the_end, u8, u8, u8) { for (int i = n - 2; i >= 0; i--) out[i] = out[i + 1] + a[i]; return 0; }

// refused: through memory
CASE(sum_that_skips, u32, u32, u32) { for (int i = 1; i < n; i++) if (a[i] & 1) out[i] += out[i - 1]; return 0; }

// refused: must keep its order
CASE(strict_prefix_sum, f32, f32, f32) { f32 s = 0; MAP(s += a[i]); }

// has: compact
CASE(compaction, i32, i32, i32) { int k = 0; EACH if (a[i] > b[i]) out[k++] = a[i] ^ 5; return k; }

// has: compact
CASE(compaction_by_pointer, u8, u8, u8) { u8 *to = out; EACH if (!(a[i] & 1)) *to++ = b[i]; return to - out; }

// has: compact
ALIASED(compaction_in_place, u32, u32, u32) { int k = -1; EACH if (a[i] & 2) out[++k] = a[i] + 1; return k; }

// Few are kept, so the first of them wait for several vectors.
// has: compact
CASE(sparse_compaction, i16, i16, u8) { long k = 0; EACH if (b[i] % 5 == 2) out[k++] = a[i]; return k; }

// has: compact
// data: wild
CASE(compaction_of_floats, f32, f32, u32) { int k = 0; EACH if (b[i] & 3) out[k++] = a[i]; return k; }

// It writes one element past the last that it keeps.
CASE(compaction_without_a_branch, u32, u32, u32) { long k = 0; EACH out[k] = a[i], k += b[i] & 1; return k; }

CASE(expansion, u32, u32, u32) { long k = 0; EACH if (b[i] & 1) out[i] = a[k++]; return k; }

// Only the low bits of each total are stored, and the last is returned whole.
// lanes: 16
CASE(sum_of_deltas, u8, i8, u8) { u32 s = 70000; EACH out[i] = s += a[i]; return s; }

// lanes: 8
CASE(peak_so_far, i32, i32, i32) { i32 s = -9; EACH out[i] = s = MAX(s, a[i]); return s; }
