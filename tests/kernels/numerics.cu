// Kernels that spend their time on arithmetic, in each precision.
// build: bin/numerics.cubin sm_90
// build: bin/numerics.hsaco gfx942
#include "portable.h"

// A thread for each element, with no tiling. `b` is square.
KERNEL dgemm(GLOBAL const double *a, GLOBAL const double *b, GLOBAL double *c, int side) {
  int column = BLOCK_X * 32 + THREAD_X, row = BLOCK_Y * 4 + THREAD_Y;
  double sum = 0;
  for (int k = 0; k < side; k++) sum = FMA(a[row * side + k], b[k * side + column], sum);
  c[row * side + column] = sum;
}

KERNEL half_axpy(GLOBAL const u16 *x, GLOBAL u16 *y, float a) {
  u32 i = INDEX;
  STORE_HALF(y, i, FMA(a, LOAD_HALF(x, i), LOAD_HALF(y, i)));
}

// Black and Scholes's price of a call, with a logistic curve for the normal distribution.
KERNEL options(GLOBAL const float *spots, GLOBAL const float *years, GLOBAL float *prices) {
  float spot = spots[INDEX], time = years[INDEX], spread = 0.3f * SQRT(time);
  float high = (LOG(spot / 2) + 0.065f * time) / spread, low = high - spread;
  prices[INDEX] = spot / (1 + EXP(-1.702f * high)) - 2 * EXP(-0.02f * time) / (1 + EXP(-1.702f * low));
}

// A block of 64 for each row of 512.
KERNEL softmax(GLOBAL const float *in, GLOBAL float *out) {
  SHARED float part[64];
  u32 t = THREAD_X, first = BLOCK_X * 512 + t;
  float values[8], most = -1e30f, sum = 0;
  for (int i = 0; i < 8; i++) {
    values[i] = in[first + 64 * i];
    most = values[i] > most ? values[i] : most;
  }
  part[t] = most;
  for (u32 step = 32; step > 0; step /= 2) {
    BARRIER();
    if (t < step && part[t + step] > part[t]) part[t] = part[t + step];
  }
  BARRIER();
  most = part[0];
  for (int i = 0; i < 8; i++) sum += values[i] = EXP(values[i] - most);
  BARRIER();
  part[t] = sum;
  for (u32 step = 32; step > 0; step /= 2) {
    BARRIER();
    if (t < step) part[t] += part[t + step];
  }
  BARRIER();
  for (int i = 0; i < 8; i++) out[first + 64 * i] = values[i] / part[0];
}

// A thread for each query of 16 features, with a running softmax.
KERNEL attention(GLOBAL const float *queries, GLOBAL const float *keys, GLOBAL const float *values, u32 length,
                 GLOBAL float *out) {
  float query[16], mixed[16], most = -1e30f, sum = 0;
  for (int i = 0; i < 16; i++) query[i] = queries[INDEX * 16 + i], mixed[i] = 0;
  for (u32 at = 0; at < length; at++) {
    float score = 0;
    for (int i = 0; i < 16; i++) score = FMA(query[i], keys[at * 16 + i], score);
    float top = score > most ? score : most, fade = EXP(most - top), weight = EXP(score - top);
    for (int i = 0; i < 16; i++) mixed[i] = FMA(weight, values[at * 16 + i], mixed[i] * fade);
    most = top, sum = FMA(sum, fade, weight);
  }
  for (int i = 0; i < 16; i++) out[INDEX * 16 + i] = mixed[i] / sum;
}

// Rounds of the Philox generator on two words: a loop with no memory in it.
KERNEL philox(GLOBAL u32 *out, u32 rounds) {
  u32 a = INDEX, b = 0;
  for (u32 round = 0; round < rounds; round++) {
    u64 product = (u64)a * 0xd256d193u;
    a = (u32)(product >> 32) ^ b ^ round * 0x9e3779b9u, b = (u32)product;
  }
  out[INDEX] = a;
}

// The assignment step of k-means, for points of three coordinates.
KERNEL nearest(GLOBAL const float *points, GLOBAL const float *centres, u32 count, GLOBAL u32 *labels) {
  u32 i = INDEX, label = 0;
  float least = 1e30f;
  for (u32 centre = 0; centre < count; centre++) {
    float distance = 0;
    for (int axis = 0; axis < 3; axis++) {
      float d = points[3 * i + axis] - centres[3 * centre + axis];
      distance = FMA(d, d, distance);
    }
    if (distance < least) least = distance, label = centre;
  }
  labels[i] = label;
}

// A block of 128 for each Walsh-Hadamard transform of 256, which has an FFT's strides.
KERNEL butterflies(GLOBAL float *data) {
  SHARED float tile[256];
  u32 t = THREAD_X, first = BLOCK_X * 256 + t;
  tile[t] = data[first], tile[t + 128] = data[first + 128];
  for (u32 step = 1; step < 256; step *= 2) {
    BARRIER();
    u32 low = 2 * t - (t & (step - 1));
    float a = tile[low], b = tile[low + step];
    tile[low] = a + b, tile[low + step] = a - b;
  }
  BARRIER();
  data[first] = tile[t], data[first + 128] = tile[t + 128];
}
