// Nests whose outer loop gives the lanes. Floats must come out bit for bit.

// extents: n n+6 7
// offers: outer
CASE(nest_filter, f32, f32, f32) {
  EACH { f32 sum = 0; for (int tap = 0; tap < 4 + n % 4u; tap++) sum += b[tap] * a[i + tap]; out[i] = sum; }
  return 0;
}

// extents: n n+6 7
// offers: outer
ALIASED(nest_filter_in_memory, i32, i32, i16) {
  EACH { out[i] = 1; for (int tap = 0; tap < 4 + n % 4u; tap++) out[i] += b[tap] * a[i + 6 - tap]; }
  return 0;
}

// extents: n 2n+5 7
// offers: outer
CASE(nest_decimation, f32, f32, f32) {
  EACH { f32 sum = 0; for (int tap = 0; tap < 4 + n % 4u; tap++) sum += b[tap] * a[2 * i + tap]; out[i] = sum; }
  return 0;
}

// Each lane takes one turn fewer than the one before it.
// offers: outer
ALIASED(nest_triangle, f32, f32, f32) {
  EACH { f32 sum = 0; for (int at = i; at < n; at++) sum += a[at] * b[at - i]; out[i] = sum; }
  return 0;
}

// extents: 7n 7n n
// offers: outer
ALIASED(nest_column_scan, u32, u32, u32) {
  EACH for (long row = 1; row < 4 + n % 4u; row++) out[row * n + i] = out[(row - 1) * n + i] * 3 + a[row * n + i];
  return 0;
}

// The rows are closer than they are long, so the test at run time fails.
// extents: n+30 n n
// offers: outer
CASE(nest_overlapping_rows, u32, u32, u32) {
  long pitch = 1 + n % 5u;
  EACH for (long row = 0; row < 4 + n % 4u; row++) out[row * pitch + i] = out[row * pitch + i] * 3 + a[i];
  return 0;
}

// extents: 8n 7n n
// offers: outer
ALIASED(nest_channels, f32, f32, f32) {
  EACH {
    f32 state = b[i];
    for (long at = 0; at < 4 + n % 4u; at++) out[at * n + i] = state = 0.5f * state + a[at * n + i];
    b[i] > 0 ? out[7 * n + i] = state : 0;
  }
  return 0;
}

// extents: 9n 9n n
// offers: outer
ALIASED(nest_planes, u32, u32, u32) {
  EACH { u32 state = b[i]; for (int at = 0; at < 6 + n % 4u; at++) out[9 * i + at] = state = state * 5 ^ a[9 * i + at]; }
  return 0;
}

// extents: 7n 7n n
// offers: outer
CASE(nest_guarded, i32, i32, i32) {
  EACH if (b[i] & 4) { u32 sum = 0; for (long row = 0; row < 4 + n % 4u; row++) out[row * n + i] = sum += a[row * n + i]; }
  return 0;
}

// extents: n n+6 7
// offers: outer
CASE(nest_reduced, u8, i16, i16) {
  u32 best = 0, last = 0;
  EACH { last = 0; for (int tap = 0; tap < 4 + n % 4u; tap++) last = last * 3 + a[i + tap] * b[tap]; best = MAX(best, last); }
  return best + ((u64)last << 32);
}

// extents: n 3n+6 21
// offers: outer2
CASE(nest_three_deep, f32, f32, f32) {
  EACH {
    f32 sum = 0;
    for (long row = 0; row < 2 + n % 2u; row++)
      for (int tap = 0; tap < 4 + n % 4u; tap++) sum += b[row * 7 + tap] * a[row * n + i + tap];
    out[i] = sum;
  }
  return 0;
}

// Each lane starts one row further down than the one before it.
// extents: 150n n n
// offers: outer
CASE(nest_lower_triangle, u32, u32, u32) {
  long size = MIN(n, 147), pitch = size + n % 3;
  for (long column = 0; column < size; column++) {
    u32 sum = b[column];
    for (long row = column; row < size; row++) out[row * pitch + column] += sum = sum * 3 + a[row] + row;
  }
  return 0;
}

// A band whose rows rise as its columns go on, in some columns only.
// extents: n 150n+900 n
// offers: outer
CASE(nest_rising_band, f32, f32, i32) {
  for (long column = 0; column < MIN(n, 140); column++) {
    f32 sum = 0;
    if (b[column] & 6) for (long row = 0; row < 3 + n % 4u; row++) sum += a[(n - 1 - column + row) * 150 + column];
    out[column] = sum;
  }
  return 0;
}

// extents: 150n n n
// offers: outer
CASE(nest_with_a_diagonal, u32, u32, u32) {
  for (long column = 0; column < MIN(n, 150); column++) {
    for (long row = 0; row < n; row++) out[row * 150 + column] = a[row];
    out[column * 151] = b[column];
  }
  return 0;
}
