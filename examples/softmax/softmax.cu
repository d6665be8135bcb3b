// The softmax of each row of x, with one warp for a row. It has a bug, which docs/tutorial.md finds.
//
// build: softmax.cubin sm_90 -lineinfo -use_fast_math

__global__ void softmax(const float *x, float *y, int n) {
  x += blockIdx.x * n, y += blockIdx.x * n;
  float top = 0, sum = 0;
  for (int i = threadIdx.x; i < n; i += 32) top = fmaxf(top, x[i]);
  for (int step = 16; step; step /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, step));
  for (int i = threadIdx.x; i < n; i += 32) sum += expf(x[i] - top);
  for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  for (int i = threadIdx.x; i < n; i += 32) y[i] = expf(x[i] - top) / sum;
}
