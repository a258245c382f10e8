// Values that change only under a condition, for which a plan searches.

// offers: rare
// data: wild
CASE(maximum_that_takes_nans, f32, f32, f32) { f32 s = 0; EACH s = MAX(s, a[i]); *(n ? out : &s) = s; return 0; }

// offers: rare
// data: wild
CASE(last_place_of_a_double, u8, f64, u8) { f64 s = -9; int at = -1; EACH if (a[i] >= s) s = a[i], at = i; return at; }

// offers: rare
CASE(place_of_a_maximum_by_search, u8, i16, u8) { int at = -1, s = -9; EACH if (a[i] > s) s = a[i], at = i; return (u64)s << 32 ^ at; }

// offers: rare
CASE(best_ratio, u8, u8, u8) {
  u32 top = 0, bottom = 1, at = 0;
  EACH if (a[i] * bottom > top * (b[i] + 1)) top = a[i], bottom = b[i] + 1, at = i;
  return at << 20 | top << 10 | bottom;
}

// offers: rare
CASE(best_by_its_index, u8, i32, u8) { long at = 0; EACH if (a[i] < a[at]) at = i; return at; }

// Every iteration changes it, so the searches pause for longer and longer.
// choices: rare
CASE(ever_rising, u8, u8, u8) { u64 s = 0, at = 0; EACH if (300ul * i + a[i] > s) s = 300ul * i + a[i], at += i; return s ^ at << 32; }

// What it assigns is loaded only then, and the other iterations use what is held.
// offers: rare
ALIASED(sample_and_hold, u32, u32, u32) { u32 s = 5; EACH { if (a[i] % 13 == 1) s = s * 3 + b[i]; out[i] = s + a[i]; } return s; }

// offers: rare
// data: ended
CASE(best_before_an_exit, u8, u64, u8) { u64 s = 0, at = 0; for (long i = 0; a[i]; i++) if (a[i] > s) s = a[i], at = 3 * at + i; return at; }

// offers: unitstride-rare
// extents: n 2n n
CASE(best_at_a_stride, u8, u64, u8) {
  long step = n % 3 == 0 ? 2 : n != 7;
  u64 s = 0, at = 0;
  EACH if (a[i * step] >= s) s = a[i * step], at = i;
  return at;
}
