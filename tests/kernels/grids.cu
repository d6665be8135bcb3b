// Kernels that do little for each element, so that addressing and starting warps are most of them.
// build: bin/grids.cubin sm_90
// build: bin/grids.hsaco gfx942
#include "portable.h"

// Seven points in planes of 64 x 32. The faces are copied.
KERNEL heat(GLOBAL const float *in, GLOBAL float *out, u32 planes) {
  int x = BLOCK_X * 32 + THREAD_X, y = BLOCK_Y % 8 * 4 + THREAD_Y, z = BLOCK_Y / 8;
  int i = (z * 32 + y) * 64 + x;
  float value = in[i];
  if (x > 0 && x < 63 && y > 0 && y < 31 && z > 0 && z < planes - 1)
    value = FMA(in[i - 1] + in[i + 1] + in[i - 64] + in[i + 64] + in[i - 2048] + in[i + 2048], 0.125f, value);
  out[i] = value;
}

// The mean of four neighbours, in a grid with a border of one.
KERNEL jacobi(GLOBAL const double *in, GLOBAL double *out, u32 width) {
  u64 x = INDEX, y = BLOCK_Y, i = (y + 1) * (width + 2) + x + 1;
  if (x < width) out[y * width + x] = (in[i - 1] + in[i + 1] + in[i - width - 2] + in[i + width + 2]) / 4;
}

// The mean of 3 x 3 bytes, with clamped edges.
KERNEL blur(GLOBAL const u8 *in, GLOBAL u8 *out, int width, int height) {
  int x = BLOCK_X * 16 + THREAD_X, y = BLOCK_Y * 16 + THREAD_Y, sum = 0;
  if (x >= width || y >= height) return;
  for (int row = y - 1; row <= y + 1; row++)
    for (int column = x - 1; column <= x + 1; column++)
      sum += in[(row < 0 ? 0 : row == height ? y : row) * width + (column < 0 ? 0 : column == width ? x : column)];
  out[y * width + x] = sum / 9;
}

// A filter of 17 taps, in blocks of 128.
KERNEL convolve(GLOBAL const float *in, GLOBAL const float *taps, GLOBAL float *out) {
  SHARED float tile[144];
  for (u32 i = THREAD_X; i < 144; i += 128) tile[i] = in[BLOCK_X * 128 + i];
  BARRIER();
  float sum = 0;
  for (int tap = 0; tap < 17; tap++) sum = FMA(tile[THREAD_X + tap], taps[tap], sum);
  out[INDEX] = sum;
}

// Channels first to channels last, by a grid-stride loop and division.
KERNEL permute(GLOBAL const u16 *in, GLOBAL u16 *out, u32 channels, u32 pixels, u32 count) {
  for (u32 i = INDEX; i < count; i += GRID_SIZE_X * BLOCK_SIZE_X) {
    u32 channel = i % channels, pixel = i / channels % pixels, image = i / channels / pixels;
    out[i] = in[(image * channels + channel) * pixels + pixel];
  }
}

KERNEL increment(GLOBAL u32 *data) { data[INDEX] += 1; }

// Rows of 64 floats, 16 bytes to a thread.
typedef struct __attribute__((aligned(16))) { float x, y, z, w; } Four;
KERNEL embedding(GLOBAL const Four *table, GLOBAL const u32 *rows, GLOBAL Four *out) {
  u32 i = INDEX;
  out[i] = table[rows[i / 16] * 16 + i % 16];
}

KERNEL scatter(GLOBAL const u32 *in, GLOBAL const u32 *places, GLOBAL u32 *out) {
  out[places[INDEX]] = in[INDEX];
}
