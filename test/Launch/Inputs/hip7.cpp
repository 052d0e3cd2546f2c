// Uses HIP as the header of 7.1 declares it. The first argument picks a part,
// and the second is a code object with `append(int *number, int digit)`.

#include "expect.h"

#include <hip/hip_runtime_api.h>

#include <cstring>
#include <map>
#include <string>
#include <thread>

static hipFunction_t append;
static int *number;
static int digit = 1;
static void *arguments[] = {&number, &digit};

static int attribute(hipDeviceAttribute_t which) {
  int value;
  OK(hipDeviceGetAttribute(&value, which, 0));
  return value;
}

static void device() {
  hipDeviceProp_t all;
  hipUUID uuid;
  int version;
  size_t limit;
  OK(hipGetDeviceProperties(&all, 0));
  OK(hipDeviceGetUuid(&uuid, 0));
  CHECK(*uuid.bytes && !std::memcmp(&uuid, &all.uuid, sizeof uuid));
  CHECK(all.cooperativeLaunch && !all.cooperativeMultiDeviceLaunch);
  CHECK(all.memoryPoolsSupported && !all.clusterLaunch);
  CHECK(attribute(hipDeviceAttributeMemoryPoolsSupported) == 1);
  CHECK(attribute(hipDeviceAttributeNumberOfXccs) == 1);
  CHECK(attribute(hipDeviceAttributeMaxAvailableVgprsPerThread) == 512);
  CHECK(attribute(hipDeviceAttributePciChipId) == 0);
  OK(hipRuntimeGetVersion(&version));
  CHECK(version / 100000 == HIP_VERSION / 100000);
  OK(hipDeviceSetLimit(hipLimitStackSize, 20001));
  OK(hipDeviceGetLimit(&limit, hipLimitStackSize));
  CHECK(limit == 20016);
  FAILS(InvalidValue, hipDeviceSetLimit(hipLimitStackSize, 1 << 20));
  FAILS(UnsupportedLimit, hipDeviceGetLimit(&limit, hipLimitPrintfFifoSize));

  void *call;
  hipDriverProcAddressQueryResult outcome;
  OK(hipGetProcAddress("hipGetDeviceProperties", &call, 600, 0, &outcome));
  CHECK(call == hipGetDevicePropertiesR0600 && !outcome);
  OK(hipGetProcAddress("hipGetDeviceProperties", &call, 507, 0, nullptr));
  CHECK(call != hipGetDevicePropertiesR0600);
  FAILS(InvalidValue, hipGetProcAddress("malloc", &call, 700, 0, &outcome));
  CHECK(outcome == HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  OK(hipGetDriverEntryPoint("hipStreamQuery", &call,
                            hipEnablePerThreadDefaultStream, nullptr));
  CHECK(call == hipStreamQuery_spt);
}

static void memory() {
  hipMemPool_t pool;
  hipMemPoolProps properties = {hipMemAllocationTypePinned};
  properties.location = {hipMemLocationTypeDevice, 0};
  char *bytes, *start, plain;
  uint64_t used, most;
  OK(hipMemPoolCreate(&pool, &properties));
  OK(hipDeviceSetMemPool(0, pool));
  OK(hipMallocAsync((void **)&bytes, 100, nullptr));
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &used));
  CHECK(used == 100);

  hipMemoryType type;
  uint32_t size;
  OK(hipPointerGetAttribute(&type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, bytes));
  OK(hipPointerGetAttribute(&size, HIP_POINTER_ATTRIBUTE_RANGE_SIZE, bytes));
  OK(hipPointerGetAttribute(&start, HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                            bytes + 9));
  CHECK(type == hipMemoryTypeDevice && size == 100 && start == bytes);
  FAILS(InvalidValue,
        hipPointerGetAttribute(&start, HIP_POINTER_ATTRIBUTE_DEVICE_POINTER,
                               &plain));

  char text[] = "abc", back[4] = {};
  void *to[] = {bytes, back}, *from[] = {text, bytes + 1};
  size_t sizes[] = {3, 2}, failed;
  OK(hipMemcpyBatchAsync(to, from, sizes, 2, nullptr, nullptr, 0, &failed, 0));
  CHECK(std::string(back) == "bc" && failed == SIZE_MAX);

  OK(hipFreeAsync(bytes, nullptr));
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &used));
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemHigh, &most));
  CHECK(used == 0 && most == 100);
  OK(hipMemPoolDestroy(pool));
  FAILS(InvalidValue, hipMallocFromPoolAsync((void **)&bytes, 1, pool, 0));
}

static void launches() {
  hipLaunchAttribute cooperative = {hipLaunchAttributeCooperative};
  HIP_LAUNCH_CONFIG driver = {1, 1, 1, 1, 1, 1, 0, nullptr, &cooperative, 1};
  hipLaunchConfig_t runtime = {1, 1, 0, nullptr, &cooperative, 1};
  for (int isCooperative : {0, 1}) {
    cooperative.val.cooperative = isCooperative;
    OK(hipDrvLaunchKernelEx(&driver, append, arguments, nullptr));
    OK(hipLaunchKernelExC(&runtime, append, arguments));
  }
  OK(hipModuleLaunchCooperativeKernel(append, 1, 1, 1, 1, 1, 1, 0, nullptr,
                                      arguments));
  driver.gridDimY = runtime.gridDim.z = 1000;
  FAILS(CooperativeLaunchTooLarge,
        hipDrvLaunchKernelEx(&driver, append, arguments, nullptr));
  FAILS(CooperativeLaunchTooLarge,
        hipLaunchKernelExC(&runtime, append, arguments));
  FAILS(CooperativeLaunchTooLarge,
        hipModuleLaunchCooperativeKernel(append, 1000, 1, 1, 1, 1, 1, 0,
                                         nullptr, arguments));
  CHECK(*number == 11111);
}

static void nodes() {
  hipGraph_t graph;
  hipGraphNode_t allocate, fill, launch, copy;
  OK(hipGraphCreate(&graph, 0));
  hipGraphNodeParams any = {hipGraphNodeTypeMemAlloc};
  any.alloc.poolProps = {hipMemAllocationTypePinned};
  any.alloc.poolProps.location = {hipMemLocationTypeDevice, 0};
  any.alloc.bytesize = 4;
  OK(hipGraphAddNode(&allocate, graph, nullptr, 0, &any));
  int *scratch = (int *)any.alloc.dptr, back = 0;
  hipMemsetParams four = {scratch, 4, 1, 0, 4, 1};
  OK(hipDrvGraphAddMemsetNode(&fill, graph, &allocate, 1, &four, nullptr));
  void *onScratch[] = {&scratch, &digit};
  any.type = hipGraphNodeTypeKernel;
  any.kernel = {1, nullptr, append, 1, onScratch, 0};
  OK(hipGraphAddNode(&launch, graph, &fill, 1, &any));
  any.type = hipGraphNodeTypeMemcpy;
  any.memcpy = {};
  any.memcpy.copyParams = {
      nullptr,          {},        {scratch, 4, 4, 1},   nullptr, {},
      {&back, 4, 4, 1}, {4, 1, 1}, hipMemcpyDeviceToHost};
  OK(hipGraphAddNode(&copy, graph, &launch, 1, &any));
  hipGraphNodeType types[2];
  OK(hipGraphNodeGetType(allocate, &types[0]));
  OK(hipGraphNodeGetType(copy, &types[1]));
  CHECK(types[0] == hipGraphNodeTypeMemAlloc && types[1] == any.type);
  OK(hipGraphDebugDotPrint(graph, "graph.dot", 0));

  hipUserObject_t object;
  bool isGone = false;
  auto destroy = [](void *flag) { *(bool *)flag = true; };
  OK(hipUserObjectCreate(&object, &isGone, destroy, 1,
                         hipUserObjectNoDestructorSync));
  OK(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
  hipGraphExec_t executable;
  OK(hipGraphInstantiateWithFlags(&executable, graph, 0));
  OK(hipGraphLaunch(executable, nullptr));
  CHECK(back == 41);
  FAILS(InvalidValue, hipGraphLaunch(executable, nullptr));
  OK(hipFree(scratch));
  OK(hipGraphNodeSetEnabled(executable, launch, 0));
  OK(hipGraphDestroy(graph));
  OK(hipGraphLaunch(executable, nullptr));
  CHECK(back == 4 && !isGone);
  OK(hipGraphExecDestroy(executable));
  uint64_t used;
  OK(hipDeviceGetGraphMemAttribute(0, hipGraphMemAttrUsedMemCurrent, &used));
  CHECK(isGone && used == 4 && *scratch == 4);
}

static void capture() {
  hipGraph_t graph, ended;
  hipGraphNode_t first;
  hipEvent_t event;
  OK(hipEventCreate(&event));
  OK(hipGraphCreate(&graph, 0));
  hipMemsetParams seven = {number, 4, 1, 0, 7, 1};
  OK(hipGraphAddMemsetNode(&first, graph, nullptr, 0, &seven));
  OK(hipStreamBeginCaptureToGraph(hipStreamPerThread, graph, &first, nullptr, 1,
                                  hipStreamCaptureModeRelaxed));
  OK(hipLaunchKernel_spt(append, 1, 1, arguments, 0, nullptr));
  std::thread([] {
    OK(hipLaunchKernel_spt(append, 1, 1, arguments, 0, nullptr));
  }).join();
  CHECK(*number == 1);
  OK(hipEventRecordWithFlags(event, hipStreamPerThread,
                             hipEventRecordExternal));
  OK(hipLaunchHostFunc_spt(nullptr, [](void *) { *number *= 2; }, nullptr));

  hipStreamCaptureStatus status;
  const hipGraphNode_t *tail;
  size_t count;
  hipGraphNodeType type;
  OK(hipStreamGetCaptureInfo_v2_spt(nullptr, &status, nullptr, &ended, &tail,
                                    &count));
  OK(hipGraphNodeGetType(*tail, &type));
  CHECK(ended == graph && count == 1 && type == hipGraphNodeTypeHost);
  OK(hipStreamUpdateCaptureDependencies(hipStreamPerThread, &first, 1,
                                        hipStreamSetCaptureDependencies));
  OK(hipMemsetAsync_spt(number + 1, 1, 4, nullptr));
  OK(hipStreamEndCapture_spt(nullptr, &ended));
  OK(hipGraphNodeGetDependentNodes(first, nullptr, &count));
  CHECK(ended == graph && count == 2);

  hipGraphExec_t executable;
  hipGraphInstantiateParams parameters = {};
  OK(hipGraphInstantiateWithParams(&executable, graph, &parameters));
  OK(hipGraphLaunch_spt(executable, nullptr));
  float time;
  OK(hipEventElapsedTime(&time, event, event));
  CHECK(number[0] == 2 * 71 && number[1] == 0x1010101);
}

int main(int, char **argv) {
  hipLibrary_t library;
  OK(hipLibraryLoadFromFile(&library, argv[2], nullptr, nullptr, 0, nullptr,
                            nullptr, 0));
  OK(hipLibraryGetKernel((hipKernel_t *)&append, library, "append"));
  OK(hipMallocManaged(&number, 8));
  *number = 0;
  std::map<std::string, void (*)()> parts = {{"device", device},
                                             {"memory", memory},
                                             {"launches", launches},
                                             {"nodes", nodes},
                                             {"capture", capture}};
  parts.at(argv[1])();
}
