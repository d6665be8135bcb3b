// The driver API alone, with code that NVRTC compiles. A host compiler builds it, and it holds no GPU code.
#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include "check.h"

static const char SOURCE[] = R"(
__device__ int offset = 100;
template <typename T> __global__ void scale(T *data, T by) { data[threadIdx.x] = data[threadIdx.x] * by + offset; }
)";

struct Compiled {
  std::string cubin, ptx, name;
};

static CUcontext start() {
  CUcontext context = nullptr;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  return context;
}

static Compiled compile() {
  int major = 0, minor = 0;
  OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  OK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
  std::string arch = "-arch=sm_" + std::to_string(major * 10 + minor);
  const char *option = arch.c_str(), *name;
  nvrtcProgram program;
  size_t size;
  Compiled compiled;
  OK(nvrtcCreateProgram(&program, SOURCE, "scale.cu", 0, nullptr, nullptr));
  OK(nvrtcAddNameExpression(program, "scale<int>"));
  OK(nvrtcCompileProgram(program, 1, &option));
  OK(nvrtcGetLoweredName(program, "scale<int>", &name));
  compiled.name = name;
  OK(nvrtcGetCUBINSize(program, &size));
  compiled.cubin.resize(size);
  OK(nvrtcGetCUBIN(program, compiled.cubin.data()));
  OK(nvrtcGetPTXSize(program, &size));
  compiled.ptx.resize(size);
  OK(nvrtcGetPTX(program, compiled.ptx.data()));
  OK(nvrtcDestroyProgram(&program));
  return compiled;
}

// What the kernel makes of 7, times 3.
static int scaled(CUfunction function, decltype(cuLaunchKernel) launch = cuLaunchKernel) {
  CUdeviceptr data;
  int by = 3, host[40] = {};
  void *arguments[] = {&data, &by};
  OK(cuMemAlloc(&data, sizeof host));
  OK(cuMemsetD32(data, 7, 40));
  OK(launch(function, 1, 1, 1, 40, 1, 1, 0, nullptr, arguments, nullptr));
  OK(cuMemcpyDtoH(host, data, sizeof host));
  OK(cuMemFree(data));
  return host[39];
}

static CUfunction function_in(const void *image, const std::string &name) {
  CUmodule module;
  CUfunction function = nullptr;
  OK(cuModuleLoadData(&module, image));
  OK(cuModuleGetFunction(&function, module, name.c_str()));
  return function;
}

CASE(cubin_and_ptx) {
  start();
  Compiled code = compile();
  EQUAL(121, scaled(function_in(code.cubin.data(), code.name)));
  EQUAL(121, scaled(function_in(code.ptx.data(), code.name)));
  CUlinkState link;
  void *linked;
  size_t size;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, code.ptx.data(), code.ptx.size(), "scale.ptx", 0, nullptr, nullptr));
  OK(cuLinkComplete(link, &linked, &size));
  EQUAL(121, scaled(function_in(linked, code.name)));
  OK(cuLinkDestroy(link));
}

CASE(libraries_and_kernels) {
  start();
  Compiled code = compile();
  CUlibrary library;
  CUkernel kernel;
  CUfunction function;
  CUdeviceptr offset;
  size_t size, place;
  OK(cuLibraryLoadData(&library, code.cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cuLibraryGetKernel(&kernel, library, code.name.c_str()));
  OK(cuKernelGetParamInfo(kernel, 1, &place, &size));
  HOLDS(place == 8 && size == 4);
  EQUAL(121, scaled(CUfunction(kernel)));
  OK(cuLibraryGetGlobal(&offset, &size, library, "offset"));
  OK(cuMemsetD32(offset, 200, 1));
  OK(cuKernelGetFunction(&function, kernel));
  EQUAL(221, scaled(function));
  CUmodule module;
  const char *name;
  OK(cuLibraryGetModule(&module, library));
  EQUAL(CUDA_ERROR_NOT_PERMITTED, cuModuleUnload(module));
  EQUAL(CUDA_ERROR_INVALID_VALUE, cuKernelGetName(&name, nullptr));
  EQUAL(CUDA_ERROR_INVALID_VALUE, cuLibraryUnload(nullptr));
  OK(cuLibraryUnload(library));
}

CASE(entry_points_by_name) {
  start();
  Compiled code = compile();
  void *entry, *library = dlopen("libcuda.so.1", RTLD_NOW);
  CUdriverProcAddressQueryResult found;
  OK(cuGetProcAddress("cuLaunchKernel", &entry, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, &found));
  EQUAL(dlsym(library, "cuLaunchKernel_ptsz"), entry);
  EQUAL(121, scaled(function_in(code.cubin.data(), code.name), decltype(&cuLaunchKernel)(entry)));
  OK(cuGetProcAddress("cuMemAlloc", &entry, 12000, 0, &found));
  EQUAL(dlsym(library, "cuMemAlloc_v2"), entry);
  OK(cuGetProcAddress("cuNothing", &entry, 12000, 0, &found));
  HOLDS(!entry && found == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

CASE(contexts) {
  CUdeviceptr address;
  CUcontext own, popped;
  int count;
  EQUAL(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGetCount(&count));
  OK(cuInit(0));
  EQUAL(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc(&address, 16));
  CUcontext primary = start();
#if CUDA_VERSION >= 13000
  OK(cuCtxCreate(&own, nullptr, 0, 0));
#else
  OK(cuCtxCreate(&own, 0, 0));
#endif
  OK(cuMemAlloc(&address, 16));
  CUevent event;
  OK(cuEventCreate(&event, 0));
  OK(cuCtxPopCurrent(&popped));
  EQUAL(CUDA_ERROR_INVALID_HANDLE, cuEventRecord(event, nullptr));
  EQUAL(own, popped);
  OK(cuCtxGetCurrent(&popped));
  EQUAL(primary, popped);
  OK(cuPointerGetAttribute(&popped, CU_POINTER_ATTRIBUTE_CONTEXT, address));
  EQUAL(own, popped);
  OK(cuCtxDestroy(own));
  EQUAL(CUDA_ERROR_INVALID_VALUE, cuPointerGetAttribute(&popped, CU_POINTER_ATTRIBUTE_CONTEXT, address));
}

CASE(misuse) {
  start();
  Compiled code = compile();
  CUmodule module;
  CUdeviceptr address;
  int by = 1;
  char log[500] = {};
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log}, *arguments[] = {&address, &by};
  const char *wrong = ".version 7.0\n.target sm_50\n.address_size 64\n.entry k() { mistake; }";
  EQUAL(CUDA_ERROR_INVALID_PTX, cuModuleLoadDataEx(&module, wrong, 2, options, values));
  HOLDS(contains(log, "mistake"));
  EQUAL(CUDA_ERROR_INVALID_IMAGE, cuModuleLoadData(&module, "this is no module"));
  EQUAL(CUDA_ERROR_INVALID_VALUE, cuMemAlloc(&address, 0));
  OK(cuMemAlloc(&address, 16));
  OK(cuMemFree(address));
  EQUAL(CUDA_ERROR_INVALID_VALUE, cuMemFree(address));
  CUfunction function = function_in(code.cubin.data(), code.name);
  EQUAL(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 1, 1, 1, 1025, 1, 1, 0, nullptr, arguments, nullptr));
  EQUAL(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  EQUAL(CUDA_ERROR_INVALID_HANDLE, cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
}
