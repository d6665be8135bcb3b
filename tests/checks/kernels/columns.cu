// A store to one column of tensor memory, of which 32 are allocated.
//
// build: columns.cubin sm_100a -lineinfo

extern "C" __global__ void columns(unsigned column) {
    __shared__ unsigned address;
    unsigned slot = __cvta_generic_to_shared(&address);
    asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;" ::"r"(slot) : "memory");
    __syncthreads();
    asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(address + column), "r"(0));
    asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory");
    asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 32;" ::"r"(address) : "memory");
}
