// CUB's reductions. The arguments start with the input, the output and the length.

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

extern "C" int sum(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceReduce::Sum(scratch, bytes, (const float*)args[0], (float*)args[1], (int)args[2]);
}

extern "C" int maximum(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceReduce::Max(scratch, bytes, (const unsigned*)args[0], (unsigned*)args[1], (int)args[2]);
}

// The output is laid out as an `Indexed<f32>`.
extern "C" int argmin(void* scratch, size_t& bytes, const uint64_t* args) {
    auto index = (int64_t*)args[1];
    return cub::DeviceReduce::ArgMin(scratch, bytes, (const float*)args[0], (float*)(index + 1), index, (int)args[2]);
}

extern "C" int segmented_sum(void* scratch, size_t& bytes, const uint64_t* args) {
    auto offsets = (const int64_t*)args[3];
    return cub::DeviceSegmentedReduce::Sum(
        scratch, bytes, (const unsigned*)args[0], (unsigned*)args[1], (int)args[2], offsets, offsets + 1);
}
