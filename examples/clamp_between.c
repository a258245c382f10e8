#include <stdint.h>

// A chained minimum and maximum that C does in 32 bits, and that 16 would hold.
void clamp_between(uint8_t *restrict out, const uint8_t *a, const uint8_t *b, int n) {
  for (int i = 0; i < n; i++) {
    int x = 2 * a[i] - b[i], low = b[i] >> 1;
    x = x > low ? x : low;
    out[i] = x < b[i] + 40 ? x : b[i] + 40;
  }
}
