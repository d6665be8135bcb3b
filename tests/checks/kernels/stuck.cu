// Kernels that never end, or do what the manuals leave undefined, and correct ones that look alike.
//
// build: stuck.cubin sm_90 -lineinfo
// build: stuck.sm_52.cubin sm_52 -lineinfo
// build: stuck.hsaco gfx942 -gline-tables-only
#include "../../kernels/portable.h"

KERNEL crossed(int *out) {
    SHARED volatile int flag;
    if (THREAD_X == 0) flag = 0;
    BARRIER();
    if (THREAD_X < 64) while (!flag) {}
    BARRIER();
    if (THREAD_X == 64) flag = 1;
    *out = 1;
}

// It counts its rounds, and with a `limit` gives up.
KERNEL counting(volatile int *flags, int limit) {
    int rounds = 0;
    if (limit) while (flags[0] == 0 && rounds < limit) rounds++;
    else while (flags[0] == 0) rounds++;
    flags[1] = rounds;
}

DEVICE inline int peek(const int *cell) { return *cell; }

NOINLINE DEVICE int descend(const int *cell, int depth) {
    if (depth == 0) return peek(cell);
    return 3 * descend(cell, depth - 1) ^ depth;
}

KERNEL overrun(int *out, int depth) { out[0] = descend(out, 2) + descend(out + 1000, depth); }

KERNEL second_block_overruns(int *out) {
  if (BLOCK_X == 1) out[0] = descend(out + 1000, 5);
}

KERNEL racing(int *out) {
    if (BLOCK_X == 0) *out = 1;
    else out[1] = descend(out, 1);
}

#ifdef __CUDA_ARCH__
// For a long time, nothing changes but the clock's low bits.
KERNEL delay(int *out) {
    long long start = clock64() >> 19;
    while (clock64() >> 19 == start) {}
    *out = 1;
}

KERNEL divergent(int *out) {
    __shared__ int tile[32];
    if (threadIdx.x % 2) { tile[threadIdx.x] = out[1]; __syncthreads(); out[threadIdx.x] = tile[1]; }
    else { atomicAdd(out, 1); __syncthreads(); atomicAdd(out + 2, tile[1]); }
}

KERNEL dangling(int *out, int depth) {
    int *cell = (int *)malloc(4);
    free(cell);
    *out = descend(cell, depth);
}
#endif

#if __CUDA_ARCH__ >= 900
KERNEL absent_lanes(int *out) {
    int value = out[threadIdx.x];
    if (threadIdx.x < 16) value = __shfl_xor_sync(~0u, value, 16);
    out[threadIdx.x] = value;
    __syncthreads();
}

KERNEL short_count(int *out) {
    __shared__ long long word;
    unsigned barrier = __cvta_generic_to_shared(&word);
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(barrier));
    __syncthreads();
    if (threadIdx.x >= 32) return;
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier));
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }" ::"r"(barrier));
    *out = 1;
}

// It sleeps for longer as its clock goes on, as libcu++ does.
KERNEL backing_off(volatile int *flag) {
    long long start = clock64();
    while (*flag == 0) __nanosleep(clock64() - start > 4000 ? 1000000 : 100);
}
#endif
