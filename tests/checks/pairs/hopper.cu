// Races over scopes, mbarriers, asynchronous copies and clusters. `out` has 4,096 zeros.
//
// build: hopper.cubin sm_90
#include <cooperative_groups.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cuda/atomic>
#include <cuda/ptx>

#include "pair.h"

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;

PAIR(atomic_scope) {
  if (right) atomicAdd(out, T); else atomicAdd_block(out, T);
}

PAIR(release_scope) {
  cuda::atomic_ref<u32, right ? cuda::thread_scope_device : cuda::thread_scope_block> flag(out[1000]);
  if (T) return;
  if (B == 0) {
    out[0] = 7;
    flag.store(1, cuda::memory_order_release);
  } else if (flag.load(cuda::memory_order_acquire)) {
    out[B] = out[0];
  }
}

PAIR(warp_sum) {
  __shared__ u32 sums[256];
  u32 sum = T;
  for (u32 by = 16; by; by /= 2) {
    sums[T] = sum;
    __syncwarp();
    sum += sums[T ^ by];
    if (right) __syncwarp();
  }
  out[T] = sum;
}

PAIR(leader_broadcast) {
  __shared__ volatile u32 first[8];
  if (T % 32 == 31) first[T / 32] = T;
  if (right) cg::tiled_partition<32>(cg::this_thread_block()).sync();
  out[T] = first[T / 32];
}

__device__ inline void wait(uint64_t *barrier, u32 parity) {
  while (!ptx::mbarrier_try_wait_parity(barrier, parity)) {}
}

// Warp 0 fills two slots in turn for the others. The wrong one waits for the phase before.
PAIR(ring) {
  __shared__ u32 slots[2][32];
  __shared__ uint64_t full[2], empty[2];
  if (T < 2) ptx::mbarrier_init(full + T, 32), ptx::mbarrier_init(empty + T, 224);
  if (T < 64) slots[T / 32][T % 32] = 0;
  __syncthreads();
  u32 sum = 0;
  for (u32 i = 0; i < (right ? 8 : 2); i++) {
    if (T < 32) {
      wait(empty + i % 2, i / 2 % 2 ^ 1);
      slots[i % 2][T] = i + 1;
      if (right || T) ptx::mbarrier_arrive(full + i % 2);
    } else {
      wait(full + i % 2, i / 2 % 2 ^ !right);
      sum += slots[i % 2][T % 32];
      ptx::mbarrier_arrive(empty + i % 2);
    }
  }
  out[T] = sum;
}

// Each thread waits for its own copy only.
PAIR(lane_copies) {
  __shared__ u32 tile[256];
  __pipeline_memcpy_async(tile + T, out + T, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  if (right) __syncthreads();
  if (T >= 128) out[1000 + T] = tile[T - 128];
}

PAIR(proxy_fence) {
  __shared__ alignas(16) u32 tile[256];
  tile[T] = T;
  if (right) ptx::fence_proxy_async(ptx::space_shared);
  __syncthreads();
  if (T) return;
  ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, tile, 1024);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>{});
}

// The second copy overwrites the tile, which other warps may still be reading.
PAIR(refill) {
  __shared__ alignas(16) u32 tile[256];
  __shared__ uint64_t full;
  if (T == 0) ptx::mbarrier_init(&full, 1);
  __syncthreads();
  for (u32 round = 0; round < 2; round++) {
    if (T == 0) {
      if (round) __nanosleep(100000);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, out + 256 * round, 1024, &full);
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, 1024);
    }
    wait(&full, round);
    out[1000 + 256 * round + T] = tile[T];
    if (right) __syncthreads();
  }
}

PAIR(peer_memory) {
  __shared__ u32 tile[256];
  cg::cluster_group cluster = cg::this_cluster();
  tile[T] = T;
  if (right) cluster.sync(); else __syncthreads();
  out[INDEX] = cluster.map_shared_rank(tile, 0)[255 - T];
  cluster.sync();
}

PAIR(accumulator) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> c;
  __shared__ alignas(32) float sums[8][256];
  for (u32 i = T % 32; i < (right ? 256 : 255); i += 32) sums[T / 32][i] = 0;
  __syncwarp();
  load_matrix_sync(a, (half *)(out + 3072), 16);
  load_matrix_sync(b, (half *)(out + 3072), 16);
  load_matrix_sync(c, sums[T / 32], 16, mem_row_major);
  mma_sync(c, a, b, c);
  store_matrix_sync((float *)out + T / 32 * 256, c, 16, mem_row_major);
}

PAIR(heap) {
  if (T) return;
  volatile u32 *items = (u32 *)malloc(16);
  for (u32 i = 0; i < (right ? 4 : 3); i++) items[i] = i;
  out[B] = items[3];
  free((void *)items);
}
