// What lets a kernel be written once for CUDA, HIP (without its headers) and OpenCL C.
// OpenCL C gets only what the benchmark's kernels need.
//
// Kernels spell every fused multiply-add as FMA, so that no result depends on what a compiler
// chooses to contract.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef long i64;

#if defined(__OPENCL_VERSION__)

#define KERNEL __kernel void
#define GLOBAL __global
#define SHARED __local
#define THREAD_X ((u32)get_local_id(0))
#define THREAD_Y ((u32)get_local_id(1))
#define BLOCK_X ((u32)get_group_id(0))
#define BLOCK_Y ((u32)get_group_id(1))
#define BLOCK_SIZE_X ((u32)get_local_size(0))
#define GRID_SIZE_X ((u32)get_num_groups(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD atomic_add
#define ATOMIC_CAS atomic_cmpxchg
#define FMA fma
#define SQRT sqrt
#define EXP exp
#define LOG log
#define LOAD_HALF(p, i) vload_half(i, (GLOBAL const half *)(p))
#define STORE_HALF(p, i, v) vstore_half(v, i, (GLOBAL half *)(p))

#elif defined(__HIP__)

#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define CONSTANT __attribute__((constant))
#define GLOBAL
#define SHARED __attribute__((shared))
#define LANES 64
#define THREAD_X __builtin_amdgcn_workitem_id_x()
#define THREAD_Y __builtin_amdgcn_workitem_id_y()
#define THREAD_Z __builtin_amdgcn_workitem_id_z()
#define BLOCK_X __builtin_amdgcn_workgroup_id_x()
#define BLOCK_Y __builtin_amdgcn_workgroup_id_y()
#define BLOCK_Z __builtin_amdgcn_workgroup_id_z()
#define BLOCK_SIZE_X __builtin_amdgcn_workgroup_size_x()
#define BLOCK_SIZE_Y __builtin_amdgcn_workgroup_size_y()
#define BLOCK_SIZE_Z __builtin_amdgcn_workgroup_size_z()
// The hidden arguments start with the block counts.
#define GRID_SIZE_X (((const u32 *)__builtin_amdgcn_implicitarg_ptr())[0])
#define GRID_SIZE_Y (((const u32 *)__builtin_amdgcn_implicitarg_ptr())[1])
#define BARRIER()                                            \
  do {                                                       \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");   \
    __builtin_amdgcn_s_barrier();                            \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");   \
  } while (0)
#define FENCE() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")
#define TRAP() __builtin_trap()
#define RELAXED __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT
#define ATOMIC_ADD(p, v) __hip_atomic_fetch_add(p, v, RELAXED)
#define ATOMIC_MIN(p, v) __hip_atomic_fetch_min(p, v, RELAXED)
#define ATOMIC_MAX(p, v) __hip_atomic_fetch_max(p, v, RELAXED)
#define ATOMIC_AND(p, v) __hip_atomic_fetch_and(p, v, RELAXED)
#define ATOMIC_OR(p, v) __hip_atomic_fetch_or(p, v, RELAXED)
#define ATOMIC_XOR(p, v) __hip_atomic_fetch_xor(p, v, RELAXED)
#define ATOMIC_EXCHANGE(p, v) __hip_atomic_exchange(p, v, RELAXED)
DEVICE inline u32 ATOMIC_CAS(u32 *p, u32 expected, u32 v) {
  __hip_atomic_compare_exchange_strong(p, &expected, v, __ATOMIC_RELAXED, RELAXED);
  return expected;
}
#define SHUFFLE(v, lane) ((u32)__builtin_amdgcn_ds_bpermute((lane) << 2, v))
#define SHUFFLE_XOR(v, bits) SHUFFLE(v, THREAD_X ^ (bits))
#define SHUFFLE_UP(v, by) SHUFFLE(v, THREAD_X % LANES < (by) ? THREAD_X : THREAD_X - (by))
#define BALLOT(p) __builtin_amdgcn_ballot_w64(p)
#define ANY(p) (BALLOT(p) != 0)
#define ALL(p) (BALLOT(!(p)) == 0)
#define POPCOUNT __builtin_popcountl
#define FMA __builtin_elementwise_fma
#define SQRT __builtin_elementwise_sqrt
#define EXP __builtin_expf
#define LOG __builtin_logf
#define LOAD_HALF(p, i) ((float)((const _Float16 *)(p))[i])
#define STORE_HALF(p, i, v) (((_Float16 *)(p))[i] = (v))

#else

#define KERNEL extern "C" __global__ void
#define DEVICE __device__
#define CONSTANT __constant__
#define GLOBAL
#define SHARED __shared__
#define LANES 32
#define THREAD_X threadIdx.x
#define THREAD_Y threadIdx.y
#define THREAD_Z threadIdx.z
#define BLOCK_X blockIdx.x
#define BLOCK_Y blockIdx.y
#define BLOCK_Z blockIdx.z
#define BLOCK_SIZE_X blockDim.x
#define BLOCK_SIZE_Y blockDim.y
#define BLOCK_SIZE_Z blockDim.z
#define GRID_SIZE_X gridDim.x
#define GRID_SIZE_Y gridDim.y
#define BARRIER() __syncthreads()
#define FENCE() __threadfence()
#define TRAP() __trap()
#define ATOMIC_ADD atomicAdd
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
__device__ inline void atomicAdd(double *sum, double value) {
  unsigned long long *bits = (unsigned long long *)sum, seen = 0, old;
  do {
    old = seen;
    seen = atomicCAS(bits, old, __double_as_longlong(__longlong_as_double(old) + value));
  } while (seen != old);
}
#endif
#define ATOMIC_MIN atomicMin
#define ATOMIC_MAX atomicMax
#define ATOMIC_AND atomicAnd
#define ATOMIC_OR atomicOr
#define ATOMIC_XOR atomicXor
#define ATOMIC_EXCHANGE atomicExch
#define ATOMIC_CAS atomicCAS
#define SHUFFLE(v, lane) __shfl_sync(~0u, v, lane)
#define SHUFFLE_XOR(v, bits) __shfl_xor_sync(~0u, v, bits)
#define SHUFFLE_UP(v, by) __shfl_up_sync(~0u, v, by)
#define BALLOT(p) ((u64)__ballot_sync(~0u, p))
#define ANY(p) __any_sync(~0u, p)
#define ALL(p) __all_sync(~0u, p)
#define POPCOUNT __popcll
#define FMA fma
#define SQRT sqrt
#define EXP expf
#define LOG logf
#define LOAD_HALF(p, i) ({ float f_; asm("cvt.f32.f16 %0, %1;" : "=f"(f_) : "h"((p)[i])); f_; })
#define STORE_HALF(p, i, v) asm("cvt.rn.f16.f32 %0, %1;" : "=h"((p)[i]) : "f"(v))

#endif

#define NOINLINE __attribute__((noinline))
#define INDEX (BLOCK_X * BLOCK_SIZE_X + THREAD_X)
