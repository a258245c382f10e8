#include <stdint.h>

// Halving add, with no rounding.
void halving_add(int16_t *restrict out, const int16_t *a, const int16_t *b, int n) {
  for (int i = 0; i < n; i++)
    out[i] = (a[i] + b[i]) >> 1;
}
