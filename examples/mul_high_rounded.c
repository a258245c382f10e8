#include <stdint.h>

// A multiply-high that rounds to nearest.
void mul_high_rounded(int16_t *restrict out, const int16_t *a, const int16_t *b, int n) {
  for (int i = 0; i < n; i++)
    out[i] = (a[i] * b[i] + 32768) >> 16;
}
