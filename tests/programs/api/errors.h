// Return codes for misuse, from the vendors' API manuals.
#include <dlfcn.h>

CASE(misuse_of_memory) {
  char *device = zeros<char>(64), *freed = zeros<char>(4 << 20), *other, host[128];
  OK(cudaFree(freed));
  EQUAL(cudaErrorInvalidValue, cudaFree(freed));
  EQUAL(cudaErrorInvalidValue, cudaFree(device + 16));
  EQUAL(cudaErrorInvalidValue, cudaFree(host));
  OK(cudaFree(nullptr));
  EQUAL(cudaErrorMemoryAllocation, cudaMalloc(&other, size_t(1) << 50));
  EQUAL(cudaErrorInvalidValue, cudaMalloc((void **)nullptr, 16));
  EQUAL(cudaErrorInvalidValue, cudaMemcpy(device, host, 65, cudaMemcpyHostToDevice));
  EQUAL(cudaErrorInvalidValue, cudaMemset(device, 0, 65));
  EQUAL(cudaErrorInvalidMemcpyDirection, cudaMemcpy(device, host, 4, cudaMemcpyKind(7)));
  EQUAL(cudaErrorInvalidPitchValue, cudaMemcpy2D(device, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
  EQUAL(cudaErrorInvalidSymbol, cudaMemcpyToSymbol(host, host, 4));
  EQUAL(cudaErrorInvalidValue, cudaMemcpyToSymbol(weights, host, 17));
  EQUAL(cudaErrorHostMemoryNotRegistered, cudaHostUnregister(host));
  OK(cudaFree(device));
}

CASE(sizes_of_zero_are_no_error) {
  char *device = zeros<char>(64), *none = device, host[4] = {1};
  size_t pitch;
  OK(cudaMalloc(&none, 0));
  HOLDS(!none);
  OK(cudaMallocPitch((void **)&none, &pitch, 0, 4));
  OK(cudaMallocAsync((void **)&none, 0, nullptr));
  OK(cudaMemcpy(device, host, 0, cudaMemcpyHostToDevice));
  OK(cudaMemcpy2D(device, 4, host, 4, 4, 0, cudaMemcpyHostToDevice));
  OK(cudaMemset(device, 1, 0));
  OK(cudaMemcpyToSymbol(weights, host, 0));
  EACH(device, 64, 0);
}

CASE(only_whole_managed_allocations_attach) {
  char *managed;
  cudaStream_t stream = new_stream();
  OK(cudaMallocManaged(&managed, 8192));
  OK(cudaStreamAttachMemAsync(stream, managed, 0, cudaMemAttachSingle));
  OK(cudaStreamAttachMemAsync(nullptr, managed, 8192, cudaMemAttachGlobal));
  EQUAL(cudaErrorInvalidValue, cudaStreamAttachMemAsync(stream, managed, 4096, cudaMemAttachSingle));
  EQUAL(cudaErrorInvalidValue, cudaStreamAttachMemAsync(nullptr, managed, 0, cudaMemAttachSingle));
  EQUAL(cudaErrorInvalidValue, cudaStreamAttachMemAsync(stream, zeros<char>(4), 0, cudaMemAttachSingle));
}

CASE(a_graph_with_memory_is_not_copied_or_cut) {
  cudaGraph_t parent, copy, graph;
  cudaStream_t stream = new_stream();
  void *scratch;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&scratch, 128, stream));
  OK(cudaFreeAsync(scratch, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t first, second;
  cudaGraphNode_t node;
  size_t count = 1;
  OK(cudaGraphCreate(&parent, 0));
  HOLDS(cudaGraphClone(&copy, graph) != cudaSuccess);
  HOLDS(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, graph) != cudaSuccess);
  OK(cudaGraphGetNodes(graph, &node, &count));
  HOLDS(cudaGraphDestroyNode(node) != cudaSuccess);
  OK(cudaGraphInstantiateWithFlags(&first, graph, 0));
  HOLDS(cudaGraphInstantiateWithFlags(&second, graph, 0) != cudaSuccess);
  OK(cudaGraphExecDestroy(first));
  OK(cudaGraphInstantiateWithFlags(&second, graph, 0));
}

#ifndef __HIP__
CASE(rules_of_cudas_alone) {
  int devices[2] = {}, clusters;
  unsigned flags;
  size_t depth;
  char *big;
  OK(cudaInitDevice(0, cudaDeviceScheduleBlockingSync, cudaInitDeviceFlagsAreValid));
  OK(cudaGetDeviceFlags(&flags));
  EQUAL(cudaDeviceScheduleBlockingSync, flags & cudaDeviceScheduleMask);
  EQUAL(cudaErrorInvalidValue, cudaSetValidDevices(devices, 2));
  EQUAL(SM >= 900 ? cudaErrorUnsupportedLimit : cudaSuccess, cudaDeviceGetLimit(&depth, cudaLimitDevRuntimeSyncDepth));
  size_t pitch = properties().memPitch + 1;
  if (cudaMalloc(&big, pitch + 4) == cudaSuccess)
    EQUAL(cudaErrorInvalidPitchValue, cudaMemcpy2D(big, pitch, devices, 4, 4, 2, cudaMemcpyHostToDevice));
  cudaLaunchConfig_t unclustered = {1, 32};
  HOLDS(cudaOccupancyMaxActiveClusters(&clusters, nothing, &unclustered) != cudaSuccess);
}
#endif

#if CUDART_VERSION >= 13000
CASE(a_batch_of_copies_says_when_its_sources_are_read) {
  int *data = zeros(1), *source;
  OK(cudaMallocHost(&source, 4));
  size_t size = 4, first = 0;
  cudaStream_t stream = new_stream();
  cudaMemcpyAttributes attributes = {};
  auto copy = [&] { return cudaMemcpyBatchAsync((void **)&data, (const void **)&source, &size, 1, &attributes, &first, 1, stream); };
  EQUAL(cudaErrorInvalidValue, copy());
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
  step<<<1, 1, 0, stream>>>(data, 1);
  *source = 5;
  OK(copy());
  *source = 6;
  OK(cudaStreamSynchronize(stream));
  EACH(data, 1, 5);
}
#endif

CASE(bad_handles) {
  cudaStream_t stream = new_stream();
  cudaEvent_t gone = new_event(), untimed = new_event(cudaEventDisableTiming), unrecorded = new_event();
  float time;
  OK(cudaEventRecord(untimed));
  EQUAL(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&time, untimed, untimed));
  EQUAL(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&time, unrecorded, unrecorded));
  EQUAL(cudaErrorInvalidResourceHandle, cudaEventRecord(nullptr));
  EQUAL(cudaErrorInvalidResourceHandle, cudaStreamDestroy(nullptr));
  EQUAL(cudaErrorInvalidValue, cudaGraphDestroy(nullptr));
  EQUAL(cudaErrorInvalidDevice, cudaSetDevice(99));
  if (!simulated()) return;
  OK(cudaStreamDestroy(stream));
  OK(cudaEventDestroy(gone));
  EQUAL(cudaErrorInvalidResourceHandle, cudaStreamSynchronize(stream));
  EQUAL(cudaErrorInvalidResourceHandle, cudaStreamSynchronize(cudaStream_t(untimed)));
  EQUAL(cudaErrorInvalidResourceHandle, cudaEventDestroy(gone));
  EQUAL(cudaErrorInvalidResourceHandle, LAUNCH(nothing<<<1, 1, 0, stream>>>()));
}

CASE(oversized_launches) {
  EQUAL(cudaErrorInvalidConfiguration, LAUNCH(nothing<<<1, 1025>>>()));
  EQUAL(cudaErrorInvalidConfiguration, LAUNCH(nothing<<<1, dim3(32, 33)>>>()));
  EQUAL(cudaErrorInvalidConfiguration, LAUNCH(nothing<<<0, 1>>>()));
  EQUAL(cudaErrorInvalidConfiguration, LAUNCH(nothing<<<1, 1, 1 << 20>>>()));
  if (SM) EQUAL(cudaErrorInvalidConfiguration, LAUNCH(nothing<<<dim3(1, 65536), 1>>>()));
  EQUAL(cudaErrorInvalidDeviceFunction, cudaLaunchKernel((void *)oversized_launches, 1, 1, nullptr, 0, nullptr));
  EQUAL(cudaErrorCooperativeLaunchTooLarge, cudaLaunchCooperativeKernel((void *)nothing, 1 << 20, 64, nullptr, 0, nullptr));
  OK(cudaDeviceSynchronize());
}

CASE(the_last_error_is_read_once) {
  EQUAL(cudaErrorInvalidDevice, cudaSetDevice(99));
  EQUAL(cudaErrorInvalidDevice, cudaPeekAtLastError());
  EQUAL(cudaErrorInvalidDevice, cudaGetLastError());
  OK(cudaGetLastError());
  HOLDS(contains(cudaGetErrorName(cudaErrorInvalidDevice), "ErrorInvalidDevice"));
  HOLDS(contains(cudaGetErrorString(cudaErrorInvalidDevice), "invalid device ordinal"));
}

FAULTS(a_fault_is_sticky, "out-of-bounds") {
  int *data = zeros(1), *other, host;
  OK(LAUNCH(number<<<1, 1>>>(nullptr)));
  EQUAL(cudaErrorIllegalAddress, cudaDeviceSynchronize());
  EQUAL(cudaErrorIllegalAddress, cudaGetLastError());
  EQUAL(cudaErrorIllegalAddress, cudaMalloc(&other, 4));
  EQUAL(cudaErrorIllegalAddress, cudaMemcpy(&host, data, 4, cudaMemcpyDeviceToHost));
  EQUAL(cudaErrorIllegalAddress, LAUNCH(nothing<<<1, 1>>>()));
  EQUAL(cudaErrorIllegalAddress, cudaDeviceSynchronize());
  if (!simulated()) return;
  OK(cudaFree(data));
  OK(cudaDeviceReset());
  EACH(zeros(1), 1, 0);
}

FAULTS(a_test_runner_can_clear_a_fault, "out-of-bounds") {
  if (!simulated()) return;
  int *data = zeros(1);
  step<<<1, 1>>>(data, 1);
  step<<<1, 1>>>(data + 1, 2);
  step<<<1, 1>>>(data, 3);
  EQUAL(cudaErrorIllegalAddress, cudaDeviceSynchronize());
  OK(((int (*)())dlsym(RTLD_DEFAULT, "warpsimClearFaults"))());
  OK(LAUNCH(step<<<1, 1>>>(data, 4)));
  EACH(data, 1, 14);
}

FAULTS(a_fault_that_nobody_waits_for_is_found, "out-of-bounds") { number<<<1, 1>>>(nullptr); }
