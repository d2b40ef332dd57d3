// Follows cuda.cu, and runs an entry point for each thread in the given order.
extern "C" long long size_of_sim() { return sizeof(SimWithSensors); }

extern "C" void launch(void (*kernel)(SimWithSensors, i64), const SimWithSensors* sim, i64 argument,
                       unsigned grid, unsigned block, const unsigned* order) {
  gridDim.x = grid, blockDim.x = block;
  for (unsigned k = 0; k < grid * block; ++k) {
    blockIdx.x = order[k] / block, threadIdx.x = order[k] % block;
    kernel(*sim, argument);
  }
}
