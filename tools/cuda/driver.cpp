// A stand-in for NVIDIA's driver and runtime, on which real CuPy allocates, copies and launches.
// It has two devices. Their memory is the host's, and their kernels are those of the CPU library.
#include <cuda.h>

#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <string>

// The runtime's own headers need more of the toolkit, so its few constants are written out here.
enum { SUCCESS = 0, INVALID_VALUE = 1, TO_DEVICE = 1, TO_HOST = 2, DEVICE_MEMORY = 2 };
constexpr int PROCESSORS = 4;

using i64 = long long;
using Run = void (*)(const void* table, const void* even, const void* odd, const i64* program,
                     i64 launches, i64 repeats, i64 threads);

namespace {
thread_local int device = 0;
std::map<const char*, size_t> blocks;
std::map<std::string, i64> kernels;
Run run;
const void* table;

bool on_device(const void* pointer, size_t size) {
  const char* at = static_cast<const char*>(pointer);
  auto found = blocks.upper_bound(at);
  if (found == blocks.begin()) return false;
  --found;
  return at + size <= found->first + found->second;
}

i64 cpu_ns() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}
}  // namespace

extern "C" {
i64 stand_in_launches = 0, stand_in_kernel_ns = 0;
i64 stand_in_uses[2] = {};  // allocations and launches on each device

void stand_in_set_runner(Run runner, const void* kernel_table) {
  run = runner, table = kernel_table;
}
void stand_in_add_kernel(const char* name, i64 number) { kernels[name] = number; }

// CuPy's precompiled kernels call these as they load. None of them is ever launched.
void* __cudaRegisterFatBinary(void*) { return nullptr; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction() {}
void __cudaRegisterVar() {}

int cudaDriverGetVersion(int* version) { return *version = 12000, SUCCESS; }
int cudaRuntimeGetVersion(int* version) { return *version = 12000, SUCCESS; }
const char* cudaGetErrorName(int) { return "cudaErrorInvalidValue"; }
const char* cudaGetErrorString(int) { return "invalid argument"; }
int cudaGetLastError() { return SUCCESS; }
int cudaGetDeviceCount(int* count) { return *count = 2, SUCCESS; }
int cudaGetDevice(int* current) { return *current = device, SUCCESS; }
int cudaSetDevice(int wanted) { return device = wanted, SUCCESS; }
int cudaMemGetInfo(size_t* free, size_t* total) {
  return *free = *total = size_t(1) << 32, SUCCESS;
}
int cudaStreamSynchronize(void*) { return SUCCESS; }
int cudaStreamIsCapturing(void*, int* status) { return *status = 0, SUCCESS; }

int cudaDeviceGetAttribute(int* value, int attribute, int) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return *value = 9, SUCCESS;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return *value = 0, SUCCESS;
  return INVALID_VALUE;
}

// The name comes first in cudaDeviceProp. Every number after it reads as PROCESSORS.
int cudaGetDeviceProperties_v2(int* properties, int) {
  for (int k = 0; k < 128; ++k) properties[k] = PROCESSORS;
  strcpy(reinterpret_cast<char*>(properties), "stand-in driver");
  return SUCCESS;
}

int cudaMalloc(void** pointer, size_t size) {
  *pointer = memset(malloc(size), 0xA5, size);  // a GPU's new memory is not zero either
  blocks[static_cast<char*>(*pointer)] = size;
  ++stand_in_uses[device];
  return SUCCESS;
}

int cudaFree(void* pointer) {
  blocks.erase(static_cast<char*>(pointer));
  return free(pointer), SUCCESS;
}

// DLPack asks for these. Of cudaPointerAttributes, it reads only the type of memory.
int cudaPointerGetAttributes(int* attributes, const void* pointer) {
  memset(attributes, 0, 2 * sizeof(int) + 2 * sizeof(void*));
  return *attributes = on_device(pointer, 0) ? DEVICE_MEMORY : 0, SUCCESS;
}

int cudaMemsetAsync(void* to, int value, size_t size, void*) {
  return on_device(to, size) ? (memset(to, value, size), SUCCESS) : INVALID_VALUE;
}

int cudaMemcpy(void* to, const void* from, size_t size, int kind) {
  if (on_device(to, size) != (kind == TO_DEVICE) || on_device(from, size) != (kind == TO_HOST))
    return INVALID_VALUE;
  return memcpy(to, from, size), SUCCESS;
}

int cudaMemcpyAsync(void* to, const void* from, size_t size, int kind, void*) {
  return cudaMemcpy(to, from, size, kind);
}

CUresult cuGetErrorName(CUresult, const char** name) { return *name = "CUDA_ERROR", CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult, const char** text) {
  return *text = "refused by the stand-in", CUDA_SUCCESS;
}

// A module is its PTX. Machine code is taken to have any function.
struct CUmod_st {
  std::string text;
};
struct CUfunc_st {
  i64 number;
};

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return *module = new CUmod_st{static_cast<const char*>(image)}, CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) { return delete module, CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const auto has = [&](const std::string& part) { return module->text.find(part) != part.npos; };
  if (!kernels.count(name) || !(has("\177ELF") || has(".entry " + std::string(name) + "(")))
    return CUDA_ERROR_NOT_FOUND;
  return *function = new CUfunc_st{kernels[name]}, CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned threads,
                        unsigned, unsigned, unsigned, CUstream, void** parameters, void**) {
  if (threads > 1024) return CUDA_ERROR_INVALID_VALUE;
  const i64 program[] = {function->number, *static_cast<i64*>(parameters[1])};
  const i64 began = cpu_ns();
  run(table, parameters[0], parameters[0], program, 1, 1, 1);
  stand_in_kernel_ns += cpu_ns() - began;
  ++stand_in_launches, ++stand_in_uses[device];
  return CUDA_SUCCESS;
}
}
