// The kinds of memory.

inline int memory_type(const void *pointer) {
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

inline size_t free_bytes() {
  size_t spare = 0, total = 0;
  OK(cudaMemGetInfo(&spare, &total));
  return spare;
}

CASE(device_memory) {
  size_t before = free_bytes();
  int *data = zeros(16 << 20);
  EQUAL(0, size_t(data) % 256);
  HOLDS(free_bytes() <= before - (64 << 20));
  EQUAL(cudaMemoryTypeDevice, memory_type(data + 100));
  OK(cudaFree(data));
  EQUAL(before, free_bytes());
}

CASE(untouched_memory_costs_nothing) {
  if (!simulated()) return;
  size_t bytes = free_bytes() / 8 * 7;
  char *data;
  OK(cudaMalloc(&data, bytes));
  int *last = (int *)(data + (bytes & ~size_t(255))) - 32;
  number<<<1, 32>>>(last);
  EACH(last, 32, i);
  HOLDS(resident_bytes() < 100 << 20);
}

CASE(pinned_memory) {
  int *host, *device;
  OK(cudaHostAlloc((void **)&host, 256, cudaHostAllocMapped));
  OK(cudaHostGetDevicePointer((void **)&device, host, 0));
  EQUAL(cudaMemoryTypeHost, memory_type(host));
  for (int i = 0; i < 64; i++) host[i] = i;
  step<<<2, 32>>>(device, 7);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 64; i++) EQUAL(i * 10 + 7, host[i]);
  OK(cudaFreeHost(host));
}

CASE(registered_memory) {
  std::vector<int> host(5000, 3);
  int *device;
  OK(cudaHostRegister(host.data(), 20000, cudaHostRegisterMapped));
  OK(cudaHostGetDevicePointer((void **)&device, host.data(), 0));
  step<<<50, 100>>>(device, 1);
  OK(cudaDeviceSynchronize());
  OK(cudaHostUnregister(host.data()));
  for (int value : host) EQUAL(31, value);
}

__managed__ int managed_total = 5;
__global__ void add_to_total(const int *data) { atomicAdd(&managed_total, data[THREAD]); }

CASE(managed_memory) {
  int *data;
  OK(cudaMallocManaged(&data, 400));
  EQUAL(cudaMemoryTypeManaged, memory_type(data));
  for (int i = 0; i < 100; i++) data[i] = i;
  managed_total *= 2;
  add_to_total<<<4, 25>>>(data);
  step<<<4, 25>>>(data, 9);
  OK(cudaDeviceSynchronize());
  EQUAL(10 + 4950, managed_total);
  EQUAL(999, data[99]);
  OK(cudaFree(data));
}

CASE(stream_ordered_memory) {
  cudaStream_t stream = new_stream();
  cudaMemPool_t pool;
  unsigned long long used = 0;
  int *data, host[64];
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  OK(cudaMallocAsync((void **)&data, sizeof host, stream));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  HOLDS(used >= sizeof host);
  number<<<1, 64, 0, stream>>>(data);
  OK(cudaMemcpyAsync(host, data, sizeof host, cudaMemcpyDeviceToHost, stream));
  // The free is queued behind a kernel that still needs the memory.
  step<<<1, 64, 0, stream>>>(data, 1);
  OK(cudaFreeAsync(data, stream));
  OK(cudaStreamSynchronize(stream));
  for (int i = 0; i < 64; i++) EQUAL(i, host[i]);
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  EQUAL(0, used);
}

// One piece of memory is mapped twice, side by side, and a kernel writes across the seam.
CASE(virtual_memory) {
  OK(cudaFree(nullptr));
  CUmemAllocationProp wanted = {};
  wanted.type = CU_MEM_ALLOCATION_TYPE_PINNED, wanted.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemAccessDesc access = {wanted.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle backing;
  CUdeviceptr start;
  size_t page = 0;
  OK(cuMemGetAllocationGranularity(&page, &wanted, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  OK(cuMemAddressReserve(&start, 2 * page, 0, 0, 0));
  OK(cuMemCreate(&backing, page, &wanted, 0));
  char *halves[] = {(char *)start, (char *)start + page};
  for (char *half : halves) OK(cuMemMap(CUdeviceptr(half), page, 0, backing, 0));
  OK(cuMemRelease(backing));
  OK(cuMemSetAccess(start, 2 * page, &access, 1));
  number<<<1, 32>>>((int *)halves[1] - 16);
  EACH((int *)halves[0], 16, 16 + i);
  EACH((int *)halves[1] - 16, 32, i);
  for (char *half : halves) OK(cuMemUnmap(CUdeviceptr(half), page));
  OK(cuMemAddressFree(start, 2 * page));
}
