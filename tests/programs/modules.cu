// A small program, which is built in each way that a compiler can pack its code.
#include <dlfcn.h>

#include <fstream>

#include "gpu.h"

__device__ int offset = 100;
extern "C" __global__ void add_offset(int *data, int times) { data[THREAD] = THREAD + offset * times; }

CASE(registered_code) {
  int *data = zeros(64);
  OK(LAUNCH(add_offset<<<2, 32>>>(data, 1)));
  EACH(data, 64, i + 100);
}

// `$MODULE` is this source, built without its host code.
CASE(a_module_from_a_file) {
  struct {
    int *data = zeros(64), times = 2;
  } arguments;
  size_t size = 12, bytes = 0;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CUmodule module;
  CUfunction function;
  CUdeviceptr variable;
  int seven = 7;
  EQUAL(CUDA_ERROR_FILE_NOT_FOUND, cuModuleLoad(&module, "absent"));
  OK(cuModuleLoad(&module, getenv("MODULE")));
  EQUAL(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&function, module, "absent"));
  OK(cuModuleGetFunction(&function, module, "add_offset"));
  OK(cuModuleGetGlobal(&variable, &bytes, module, "offset"));
  EQUAL(4, bytes);
  OK(cuMemcpyHtoD(variable, &seven, 4));
  OK(cuLaunchKernel(function, 2, 1, 1, 32, 1, 1, 0, nullptr, nullptr, extra));
  EACH(arguments.data, 64, i + 14);
  OK(cuModuleUnload(module));
  // The program's own copy of the variable is another.
  OK(cudaMemcpyFromSymbol(&seven, offset, 4));
  EQUAL(100, seven);
}

CASE(loads_hold_memory_flat) {
  int *data = zeros(1), times = 1;
  void *arguments[] = {&data, &times};
  holds_flat(10'000, [&](int) {
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoad(&module, getenv("MODULE")));
    OK(cuModuleGetFunction(&function, module, "add_offset"));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    OK(cudaDeviceSynchronize());
    OK(cuModuleUnload(module));
  });
  EACH(data, 1, 100);
}

// Calls each function that the header `$HEADER` declares after the word `$MARK`, with every argument zero. None may be
// missing or crash, and one that takes a pointer succeeds only if it has nothing to do, or its results are optional.
CASE(every_entry_point_takes_zeros) {
  std::ifstream header(getenv("HEADER"));
  std::string mark = getenv("MARK"), line;
  int called = 0;
  while (getline(header, line)) {
    size_t start = line.find(mark), end = line.find('(', start);
    if (end == line.npos || line.find_first_of("#*") < start || line.find('=') < end) continue;
    if (contains(line, "inline") || contains(line, "typedef")) continue;
    std::string name = line.substr(start + mark.size(), end - start - mark.size());
    name.erase(name.find_last_not_of(' ') + 1).erase(0, name.find_first_not_of(' '));
    if (name == "hip_init") continue;  // It is in a C++ namespace of HIP's own.
    using Entry = int(size_t, ...);
    Entry *entry = nullptr;
    for (const char *suffix : {"_v2", "R0600", ""}) entry = entry ? entry : (Entry *)dlsym(RTLD_DEFAULT, (name + suffix).c_str());
    compare(entry != nullptr, true, name.c_str(), __FILE__, __LINE__);
    if (!entry) continue;
    OK(cudaSetDevice(0));
    bool may_succeed = !contains(line.substr(end), "*");
    for (const char *idle : {"Free", "Memcpy", "Memset", "MemGetInfo", "PriorityRange", "PopCurrent", "SetValidDevices"})
      may_succeed |= contains(name, idle);
    size_t o = 0;
    int code = entry(o, o, o, o, o, o, o, o, o, o, o, o, o, o, o, o, o, o, o, o, o, o);
    compare(code != 0 || may_succeed, true, name.c_str(), __FILE__, __LINE__);
    called++;
  }
  HOLDS(called > 250);
}

#ifdef LAUNCHES_FROM_KERNELS
__global__ void parent(int *data) { add_offset<<<1, 1>>>(data, 1); }

CASE(launches_from_a_kernel) {
  parent<<<1, 1>>>(zeros(1));
  EQUAL(cudaErrorNotSupported, cudaDeviceSynchronize());
}
#endif

// For `--memory 64M`.
CASE(capped_memory) {
  char *first, *second;
  OK(cudaMalloc(&first, 40 << 20));
  EQUAL(cudaErrorMemoryAllocation, cudaMalloc(&second, 40 << 20));
  OK(cudaFree(first));
  OK(cudaMalloc(&second, 40 << 20));
}

CASE(carries_on_after_refusals) {
  for (int round = 0; round < 2; round++) EQUAL(cudaErrorNotSupported, cudaFreeArray(cudaArray_t(8)));
}

CASE(fails_after_a_refusal) { OK(cudaFreeArray(cudaArray_t(8))); }

CASE(ignores_errors) { add_offset<<<1, 1>>>(nullptr, 0); }
