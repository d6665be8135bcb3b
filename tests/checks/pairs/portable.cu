// Races and undefined values that any GPU can have. `out` has 4,096 zeros.
//
// build: portable.sm_90.cubin sm_90
// build: portable.sm_52.cubin sm_52
// build: portable.gfx942.hsaco gfx942
// build: portable.gfx900.hsaco gfx900
#include "pair.h"

#ifdef __HIP__
#define BLOCK_FENCE() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup")
#else
#define BLOCK_FENCE() __threadfence_block()
#endif

PAIR(tree_sum) {
  SHARED u32 sums[256];
  sums[T] = T;
  for (u32 half = 128; half; half /= 2) {
    if (right || half != 64) BARRIER();
    if (T < half) sums[T] += sums[T + half];
  }
  if (T == 0) out[B] = sums[0];
}

// Only the first thread overwrites what all have read, and long after.
PAIR(late_overwrite) {
  SHARED u32 scale;
  if (T == 0) scale = 3;
  BARRIER();
  u32 x = scale;
  for (u32 i = 0; i < 2000 + out[4000]; i++) x = x * x + i;
  if (right) BARRIER();
  if (T == 0) scale = x;
  BARRIER();
  out[T] = x + scale;
}

// Threads of different warps have the bytes of one word.
PAIR(bytes) {
  SHARED u8 marks[256];
  marks[T % 64 * 4 + T / 64] = T;
  if (right) BARRIER();
  out[T] = marks[T % 64 * 4 + 3 - T / 64];
}

PAIR(counter) {
  SHARED u32 count;
  if (T == 0) count = 0;
  if (right) BARRIER();
  out[ATOMIC_ADD(&count, 1u) % 256] = 1;
}

PAIR(swapped_maximum) {
  SHARED u32 most;
  if (T == 0) most = 0;
  BARRIER();
  for (u32 old = most, seen; old < T && (seen = ATOMIC_CAS(&most, old, T)) != old;) old = seen;
  if (right) BARRIER();
  out[T] = most;
}

PAIR(smoothing) { out[INDEX + (right ? 2048 : 0)] = out[INDEX] + out[INDEX + 1] + 1; }

PAIR(overlapping_tiles) { out[B * (right ? 256 : 255) + T] = T; }

PAIR(message) {
  volatile u32 *flag = out + 1000;
  if (B == 1) {
    out[T] = T + 1;
    if (right) FENCE(); else BLOCK_FENCE();
    BARRIER();
    if (T == 0) *flag = 1;
  } else {
    if (T == 0) while (*flag == 0) {}
    if (right) FENCE(); else BLOCK_FENCE();
    BARRIER();
    out[2000 + T] = out[T ^ 77];
  }
}

PAIR(spin_lock) {
  if (T % LANES) return;
  while (ATOMIC_CAS(out, 0u, 1u)) {}
  if (right) FENCE();
  out[100] += 1;
  if (right) FENCE();
  ATOMIC_EXCHANGE(out, 0u);
}

// The last block sums the others' parts, and resets the count.
PAIR(last_block) {
  SHARED bool is_last;
  out[256 + INDEX] = T;
  FENCE();
  if (right) BARRIER();
  if (T == 0) is_last = ATOMIC_ADD(out, 1u) == GRID_SIZE_X - 1;
  BARRIER();
  if (!is_last) return;
  u32 sum = 0;
  for (u32 block = 0; block < GRID_SIZE_X; block++) sum += out[256 + block * 256 + T];
  out[3000 + T] = sum;
  if (T == 0) *out = 0;
}

// Each block waits for the one before it to publish its sum.
PAIR(chained_scan) {
  if (T) return;
  volatile u32 *ready = out + 1000;
  if (B) while (!ready[B - 1]) {}
  if (right) FENCE();
  out[B] = (B ? out[B - 1] : 0) + 7;
  if (right) FENCE();
  ready[B] = 1;
}

DEVICE inline void meet(u32 *count, u32 round) {
  FENCE();
  BARRIER();
  if (T == 0) {
    ATOMIC_ADD(count, 1u);
    while (*(volatile u32 *)count < round * GRID_SIZE_X) {}
  }
  FENCE();
  BARRIER();
}

PAIR(grid_barrier) {
  u32 round = 0;
  for (u32 step = 1; step < 4; step++) {
    u32 next = out[(INDEX + 300) % 1024];
    if (right) meet(out + 4000, ++round);
    out[INDEX] = next + step;
    meet(out + 4000, ++round);
  }
}

// Each warp's lanes pass values through shared memory.
PAIR(lane_exchange) {
  SHARED volatile u32 words[256];
  words[T] = T;
#ifdef __HIP__
  __builtin_amdgcn_wave_barrier();
#else
  if (right) __syncwarp();
#endif
  out[T] = words[T ^ 1];
}

PAIR(unzeroed_bins) {
  SHARED u32 bins[64];
  if (T < (right ? 64 : 63)) bins[T] = 0;
  BARRIER();
  ATOMIC_ADD(&bins[T % 64], 1u);
  BARRIER();
  if (T < 64) out[T] = bins[T];
}

// Half of each word is written. The code masks off the other half, or does not quite.
PAIR(half_words) {
  SHARED u32 words[256];
  ((u16 *)words)[2 * T] = T;
  BARRIER();
  out[T] = words[255 - T] << 3 & (right ? 0x7fff8 : 0xffff8);
}

// Lanes past the count have junk, which a sum across the warp takes or leaves.
PAIR(shuffled_junk) {
  SHARED u32 words[256];
  if (T % LANES < 20) words[T] = 1;
  BARRIER();
  u32 sum = ((volatile u32 *)words)[T];
  for (u32 by = 1; by < LANES; by *= 2) {
    u32 below = SHUFFLE_UP(sum, by);
    if (T % LANES >= by) sum += below;
  }
  if (T % LANES < (right ? 20 : 21)) out[T] = sum;
}

PAIR(short_array) {
  u32 items[40];
  for (u32 i = 0; i < (right ? 40 : 39) + out[4000]; i++) items[i] = i * T;
  out[T] = items[T % 40];
}

PAIR(junk_test) {
  SHARED u32 keys[256];
  if (right || T != 200) keys[T] = T;
  BARRIER();
  if (keys[255 - T] == 12345) out[T] = 1;
}
