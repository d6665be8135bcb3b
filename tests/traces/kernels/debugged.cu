// Kernels for the debugger's tests.
//
// build: variables.sm_90.cubin sm_90 -G -DVARIABLES
// build: variables.gfx942.hsaco gfx942 -g -O0 -DVARIABLES
// build: variables.gfx90a.hsaco gfx90a -g -O0 -DVARIABLES
// build: debugged.sm_90.cubin sm_90 -lineinfo
// build: debugged.gfx942.hsaco gfx942 -gline-tables-only

#include "../../kernels/portable.h"

#ifdef VARIABLES

struct Pair {
  int count;
  float value;
};

DEVICE int table[4] = {5, 6, 7, 8};

DEVICE __attribute__((noinline)) float scaled(float x, int by) {
  float product = x * by;
  return product + 1;
}

KERNEL variables(const float *in, float *out, int rounds) {
  int i = THREAD_X;
  Pair pair = {3 * i, in[i]};
  float three[3] = {1, 2, pair.value};
  double half = pair.value * 0.5;
  float sum = 0;
  for (int j = 0; j < rounds; j++) {
    sum += scaled(in[j], table[j]) + three[j];
  }
  out[i] = sum + pair.count + half;
}

#else

// The second barrier of each round is missing.
KERNEL rotate(u32 *out, u32 rounds) {
  SHARED u32 tile[128];
  u32 value = THREAD_X;
#pragma unroll 1
  for (u32 round = 0; round < rounds; round++) {
    tile[THREAD_X] = value;
    BARRIER();
    value = tile[(THREAD_X + 64) % 128] + 1000;
  }
  out[THREAD_X] = value;
}

// Each result depends on the order of warps and blocks.
KERNEL tickets(u32 *next, u32 *out) {
  for (int round = 0; round < 3; round++) out[ATOMIC_ADD(next, 1u)] = BLOCK_X * BLOCK_SIZE_X + THREAD_X;
}

KERNEL undefined(const float *in, float *out, int which) {
  float x = in[THREAD_X];
  if (which == 0) out[THREAD_X] = SQRT(x - 1);
  if (which == 1) out[THREAD_X] = (x - 3) / (x * x - 9);
}

KERNEL butterfly(const u32 *in, u32 *out) { out[THREAD_X] = SHUFFLE_XOR(in[THREAD_X], 5); }

KERNEL clear(u32 *out) { out[THREAD_X] = 0; }

#endif
