// Follows cuda.cu, and runs an entry point for each thread in an order that the seed gives.
extern "C" long long size_of_sim() { return sizeof(SimWithSensors); }

extern "C" void launch(void (*kernel)(const SimWithSensors&, i64), const void* bytes, i64 argument,
                       unsigned grid, unsigned block, u64 seed) {
  SimWithSensors sim;
  __builtin_memcpy(&sim, bytes, sizeof sim);
  gridDim.x = grid, blockDim.x = block;
  unsigned left = grid * block;
  unsigned* waiting = new unsigned[left];
  for (unsigned k = 0; k < left; ++k) waiting[k] = k;
  while (left) {
    seed = seed * 6364136223846793005ull + 1442695040888963407ull;
    unsigned& drawn = waiting[(seed >> 32) * left >> 32];
    blockIdx.x = drawn / block, threadIdx.x = drawn % block;
    drawn = waiting[--left];
    kernel(sim, argument);
  }
  delete[] waiting;
}
