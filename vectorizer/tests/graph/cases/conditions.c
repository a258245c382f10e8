// Loads and stores under a condition, which go lane by lane where the target has no mask for them or a slow one.

// The condition holds in long runs, fails in long runs, and is mixed between them.
// choices: bylane
CASE(store_in_runs, i32, i32, i32) { EACH if (i % 48 < 16 || (i % 48 > 31 && a[i] > b[i])) out[i] += a[i]; return 0; }

// lanes: 16
CASE(bytes_stored_in_runs, u8, u8, u8) { u32 most = n % 3 * 128; EACH if (a[i] < most) out[i] += b[i]; return 0; }

// extents: 2n n n
// choices: bylane
CASE(pairs_under_two_conditions, f32, f32, i32) {
  for (int i = 0; i < n; i++) { if (b[i] & 1) out[2 * i] = a[i]; if (b[i] & 2) out[2 * i + 1] = -a[i]; }
  return 0;
}

// choices: bylane
// lanes: 2
CASE(stored_backwards, u64, u64, u8) { for (int i = n - 1; i >= 0; i--) if (b[i] & 3) out[i] ^= a[i]; return 0; }

// `b` ends where its lanes are last on.
// extents: n n 21
// lanes: 8
CASE(halfwords_loaded_while_they_exist, i16, i16, i16) { MAP(i < 21 && (n | a[i]) & 1 ? b[i] : a[i]); }

// Each array has only the elements that are read.
// extents: n n 7
CASE(choice_of_arrays, u32, u32, u32) { EACH { const u32 *from = i < 7 && (out[i] & 1) ? b : a; out[i] = from[i] + 1; } return 0; }

// LLVM makes one store of each of these pairs.
// extents: 2n n n
// has: store
CASE(stores_to_either, u32, u32, u32) {
  u32 *other = out + (n > 0 ? n : 0);
  EACH if (a[i] & 4) out[i] = b[i] + other[i]; else other[i] = b[i] * 3;
  return 0;
}

// extents: 3n n n
ALIASED(stores_to_one_of_three, u16, u16, u16) {
  if (n <= 0) return 0;
  u16 *places[] = {out, out + n, out + n + n / 2};
  EACH if (a[i] & 1) places[0][i] = 7; else if (b[i] & 2) places[1][i] = b[i] >> 1; else places[2][i] = a[i] >> 2;
  return 0;
}
