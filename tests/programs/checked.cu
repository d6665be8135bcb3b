// Mistakes that only `--check` finds, beside what looks like them. Plain runs pass every case.
#include "gpu.h"

__global__ void twice(const int *in, int *out, int count) {
  int value = in[THREAD];
  if (THREAD < count) out[THREAD] = 2 * value;
}

__global__ void fill(int *out) { out[THREAD] = THREAD; }

__global__ void total(int *sum) { atomicAdd(sum, 1); }

__global__ void racy(int *sum) {
  if (threadIdx.x == 0) *sum += 1;
}

__global__ void tickets(int *count, int *order) { order[THREAD] = atomicAdd(count, 1); }

static int *blank(size_t count) {
  int *device = nullptr;
  OK(cudaMalloc(&device, count * sizeof(int)));
  return device;
}

// A copy covers 60 of 64 words, and a kernel uses `count` of them.
static void use_copy(int count) {
  int *in = blank(64), *out = blank(64), host[60] = {};
  OK(cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice));
  OK(LAUNCH(twice<<<1, 64>>>(in, out, count)));
  OK(cudaDeviceSynchronize());
}

CASE(whole_copy) { use_copy(60); }

CASE(short_copy) { use_copy(61); }

CASE(no_memset) {
  OK(LAUNCH(total<<<2, 64>>>(blank(1))));
  OK(cudaDeviceSynchronize());
}

CASE(written_by_a_kernel) {
  int *in = blank(64), *out = blank(64);
  OK(LAUNCH(fill<<<1, 64>>>(in)));
  OK(LAUNCH(twice<<<1, 64>>>(in, out, 64)));
  EACH(out, 64, 2 * i);
}

CASE(written_by_the_host) {
  int *managed, *pinned, *out = blank(64);
  OK(cudaMallocManaged(&managed, 256));
  OK(cudaHostAlloc(&pinned, 256, 0));
  for (int *in : {managed, pinned}) {
    for (int i = 0; i < 64; i++) in[i] = i;
    OK(LAUNCH(twice<<<1, 64>>>(in, out, 64)));
    EACH(out, 64, 2 * i);
  }
}

CASE(race) {
  OK(LAUNCH(racy<<<3, 64>>>(zeros(1))));
  OK(cudaDeviceSynchronize());
}

CASE(race_again) {
  for (int time = 0; time < 2; time++) OK(LAUNCH(racy<<<3, 64>>>(zeros(1))));
  OK(cudaDeviceSynchronize());
}

CASE(order) {
  int *order = blank(512);
  OK(LAUNCH(tickets<<<1, 512>>>(zeros(1), order)));
  for (int ticket : fetch(order, 512)) printf("%d ", ticket);
}
