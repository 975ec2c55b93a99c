#include <cstdint>
#include <cub/device/device_histogram.cuh>

// The arguments are samples, 256 counts and the number of samples. CUB is quickest with counts of 32 bits.
extern "C" int of_bytes(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, (const uint8_t*)args[0], (uint32_t*)args[1], 257, 0, 256,
                                               (int)args[2]);
}

extern "C" int of_floats(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, (const float*)args[0], (uint32_t*)args[1], 257, 0.0f, 1.0f,
                                               (int)args[2]);
}
