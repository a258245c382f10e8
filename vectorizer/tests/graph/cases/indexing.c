// Strides that are known only at run time, and lookups that may alias a store.

// extents: 2n 3n n
// choices: unitstride
CASE(variable_strides, u32, u32, u32) {
  int to = n % 5 == 0 ? 2 : n != 11, from = n % 7 == 0 ? 3 : n != 9;
  EACH out[i * to] = a[i * from] + b[i];
  return 0;
}

// extents: 2n 2n n
// lanes: 8
// choices: unitstride
ALIASED(variable_stride_in_place, u16, u16, u16) {
  long step = n % 3 == 0 ? 2 : 1;
  EACH *out += *a * 3, out += step, a += step;
  return 0;
}

// extents: n 2n n
// choices: unitstride
CASE(variable_stride_backwards, u32, u32, u32) { long step = n % 4 == 0 ? 2 : n != 7; MAP(a[2 * n - 1 - i * step]); }

// extents: n 256 n
ALIASED(small_table_may_overlap, u8, u8, u8) { MAP(a[b[i]] + 1); }

// extents: n n n
// has: escape
ALIASED(lookup_may_overlap, u32, u32, u16) { MAP(a[b[i] % (u32)n] + 1); }

// extents: 2n n n
// has: escape
ALIASED(lookups_in_a_chain, u8, u8, u8) {
  for (int i = n - 1; i >= 0; i--) out[2 * i] = a[a[b[i] % (u32)n] % (u32)n], out[2 * i + 1] = i;
  return 0;
}

// extents: 256 n n
ALIASED(scatter_may_overlap, u16, u16, u8) { EACH out[a[i] & 255] = a[i] >> 3; return 0; }

// extents: 2n 2n n
// offers: unitstride
CASE(counter_with_a_stride, u32, u32, u32) {
  volatile int unknown = n % 3 == 0 ? 2 : 1;
  for (int i = 0, step = unknown; i < n; i += step) out[i] += a[i];
  return 0;
}

// has: load-each-2-times
// lanes: 16
CASE(half_as_many, u8, u8, u8) { MAP(a[i] + (b + n / 2)[i / 2]); }

// has: load-each-4-times
ALIASED(quarter_as_many, u32, u32, u32) { for (int i = 1; i < n; i++) out[i] = b[i] & 1 ? a[i >> 2] : 7; return 0; }

CASE(edges_of_a_polygon, u32, u32, u32) { for (int i = 0, last = n - 1; i < n; last = i++) out[i] = a[i] * b[last]; return 0; }

// denies: rare
CASE(two_trailing_indices, u32, u32, u32) {
  u32 sum = 0;
  for (long i = 0, last = n - 1, older = n / 2; i < n; older = last, last = i++) sum += a[older] ^ b[last];
  return sum;
}

// offers: stretches
CASE(crosses_its_mirror, u32, u32, u32) { EACH out[i] = out[n - 1 - i] * 3 + a[i]; return 0; }

// offers: stretches
ALIASED(crosses_a_pivot, u16, u16, u16) { u32 sum = 0; EACH sum += out[i] = out[n / 3] + a[i]; return sum; }

// extents: 2n n n
// offers: stretches
CASE(outruns_what_it_reads, u8, u8, u8) { EACH out[2 * i] = out[i] + a[i]; return 0; }

// offers: stretches
CASE(stores_from_both_ends, u32, u32, u32) { for (int i = n - 1; i >= 0; i--) out[i] = a[i], out[n - 1 - i] = b[i]; return 0; }
