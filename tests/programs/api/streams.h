// Streams, events, host callbacks and host threads.
#include <atomic>
#include <thread>

__global__ void await_flag(volatile int *flag) {
  while (!*flag) {}
}
__global__ void raise_flag(volatile int *flag) { *flag = 1; }

inline volatile int *host_flag() {
  int *flag;
  OK(cudaHostAlloc((void **)&flag, 4, cudaHostAllocMapped));
  *flag = 0;
  return flag;
}

CASE(events_order_streams) {
  cudaStream_t streams[] = {new_stream(), new_stream()};
  cudaEvent_t event = new_event(cudaEventDisableTiming);
  int *data = zeros(64);
  for (int digit = 1; digit <= 6; digit++) {
    OK(cudaStreamWaitEvent(streams[digit % 2], event, 0));
    step<<<2, 32, 0, streams[digit % 2]>>>(data, digit);
    OK(cudaEventRecord(event, streams[digit % 2]));
  }
  OK(cudaStreamDestroy(streams[1]));
  OK(cudaEventSynchronize(event));
  EACH(data, 64, 123456);
}

CASE(the_default_stream_orders_blocking_streams) {
  cudaStream_t blocking = new_stream(cudaStreamDefault);
  int *data = zeros(1);
  step<<<1, 1, 0, blocking>>>(data, 1);
  step<<<1, 1>>>(data, 2);
  step<<<1, 1, 0, blocking>>>(data, 3);
  step<<<1, 1>>>(data, 4);
  step<<<1, 1, 0, cudaStreamPerThread>>>(data, 5);
  EACH(data, 1, 12345);
}

CASE(the_host_can_release_a_running_kernel) {
  cudaStream_t stream = new_stream();
  cudaEvent_t event = new_event();
  volatile int *flag = host_flag();
  await_flag<<<1, 1, 0, stream>>>(flag);
  OK(cudaEventRecord(event, stream));
  usleep(5000);
  EQUAL(cudaErrorNotReady, cudaStreamQuery(stream));
  EQUAL(cudaErrorNotReady, cudaEventQuery(event));
  *flag = 1;
  while (cudaEventQuery(event) == cudaErrorNotReady) usleep(100);
  OK(cudaStreamQuery(stream));
}

CASE(an_empty_stream_is_ready_while_the_default_stream_works) {
  cudaStream_t blocking = new_stream(cudaStreamDefault);
  volatile int *flag = host_flag();
  await_flag<<<1, 1>>>(flag);
  OK(cudaStreamQuery(blocking));
  EQUAL(cudaErrorNotReady, cudaStreamQuery(nullptr));
  *flag = 1;
  OK(cudaDeviceSynchronize());
}

CASE(a_kernel_can_wait_for_one_in_another_stream) {
  int *flag = zeros(1);
  // A GPU cannot load a kernel while another one runs.
  raise_flag<<<1, 1>>>(zeros(1));
  await_flag<<<1, 1, 0, new_stream()>>>(flag);
  raise_flag<<<1, 1, 0, new_stream()>>>(flag);
  OK(cudaDeviceSynchronize());
}

FAULTS(a_kernel_that_nothing_can_release_is_a_deadlock, "deadlock") {
  if (!simulated()) return;
  await_flag<<<1, 1>>>(zeros(1));
  HOLDS(cudaDeviceSynchronize() != cudaSuccess);
}

CASE(an_event_pair_takes_time) {
  cudaEvent_t start = new_event(), end = new_event();
  for (int round = 0; round < 100; round++) {
    float milliseconds = 0;
    OK(cudaEventRecord(start));
    OK(cudaEventRecord(end));
    OK(cudaEventSynchronize(end));
    OK(cudaEventElapsedTime(&milliseconds, start, end));
    HOLDS(milliseconds > 0);
  }
}

CASE(host_functions_keep_their_place) {
  cudaStream_t stream = new_stream();
  int *data = (int *)host_flag();
  auto function = [](void *data) { *(int *)data = *(int *)data * 10 + 2; };
  auto callback = [](cudaStream_t, cudaError_t status, void *data) { *(int *)data = *(int *)data * 10 + 4 + status; };
  step<<<1, 1, 0, stream>>>(data, 1);
  OK(cudaLaunchHostFunc(stream, function, data));
  step<<<1, 1, 0, stream>>>(data, 3);
  OK(cudaStreamAddCallback(stream, callback, data, 0));
  step<<<1, 1, 0, stream>>>(data, 5);
  OK(cudaStreamSynchronize(stream));
  EQUAL(12345, *data);
}

CASE(priorities_are_clamped) {
  int least, greatest, priority;
  cudaStream_t stream;
  OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  HOLDS(greatest < least);
  OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest - 10));
  OK(cudaStreamGetPriority(stream, &priority));
  EQUAL(greatest, priority);
}

__global__ void count_up(int *total) { atomicAdd(total, 1); }

// The threads also race to start the GPU and to load the kernels.
CASE(sixteen_host_threads) {
  static int *totals[16];
  std::vector<std::thread> threads;
  for (int t = 0; t < 16; t++)
    threads.emplace_back([t] {
      totals[t] = zeros(1);
      for (int round = 0; round < 50; round++) {
        cudaStream_t stream = t % 2 ? new_stream() : t % 4 ? cudaStreamPerThread : nullptr;
        int *data = zeros(64);
        step<<<2, 32, 0, stream>>>(data, t);
        count_up<<<3, 10, 0, stream>>>(totals[t]);
        step<<<2, 32, 0, stream>>>(data, round % 10);
        // An error belongs to the thread that made it.
        if (t == 3) EQUAL(cudaErrorInvalidDevice, cudaSetDevice(9));
        EQUAL(t == 3 ? cudaErrorInvalidDevice : cudaSuccess, cudaGetLastError());
        OK(cudaStreamSynchronize(stream));
        EACH(data, 64, t * 10 + round % 10);
        OK(cudaFree(data));
        if (t % 2) OK(cudaStreamDestroy(stream));
      }
    });
  for (auto &thread : threads) thread.join();
  for (int *total : totals) EACH(total, 1, 1500);
}

// Each round goes through every thread's stream in turn, and nothing but events orders them.
CASE(sixteen_host_threads_pass_work_on) {
  static int *data = zeros(64);
  static cudaEvent_t done = new_event(cudaEventDisableTiming);
  static std::atomic<int> turn;
  std::vector<std::thread> threads;
  for (int t = 0; t < 16; t++)
    threads.emplace_back([t] {
      cudaStream_t stream = new_stream();
      int *own, host[64];
      for (int round = t; round < 16 * 20; round += 16) {
        OK(cudaMallocAsync((void **)&own, sizeof host, stream));
        while (turn != round) std::this_thread::yield();
        OK(cudaStreamWaitEvent(stream, done, 0));
        count_up<<<1, 1, 0, stream>>>(data + round % 64);
        OK(cudaMemcpyAsync(own, data, sizeof host, cudaMemcpyDeviceToDevice, stream));
        OK(cudaEventRecord(done, stream));
        turn++;
        OK(cudaMemcpyAsync(host, own, sizeof host, cudaMemcpyDeviceToHost, stream));
        OK(cudaFreeAsync(own, stream));
        OK(cudaStreamSynchronize(stream));
        for (int i = 0; i < 64; i++) EQUAL((round + 64 - i) / 64, host[i]);
      }
    });
  for (auto &thread : threads) thread.join();
}

__global__ void delay(long long cycles, long long *waited) {
  long long start = clock64(), now;
  while ((now = clock64()) - start < cycles) {}
  waited[THREAD] = now - start;
}

// On a GPU this takes five seconds, and a tick at a time the simulator would take hours.
CASE(a_kernel_that_waits_on_the_clock) {
  long long *waited = zeros<long long>(4096), cycles = 10'000'000'000;
  delay<<<16, 256>>>(cycles, waited);
  for (long long time : fetch(waited, 4096)) HOLDS(time >= cycles && time < cycles + cycles / 15);
}

CASE(launches_hold_memory_flat) {
  int *data = zeros(1);
  cudaStream_t stream = new_stream();
  holds_flat(100'000, [&](int round) {
    count_up<<<1, 1, 0, stream>>>(data);
    if (round % 100) return;
    cudaEvent_t event = new_event();
    OK(cudaEventRecord(event, stream));
    OK(cudaEventSynchronize(event));
    OK(cudaEventDestroy(event));
  });
  OK(cudaDeviceSynchronize());
  EACH(data, 1, 100'000);
}
