// CUB's scans. The arguments are the input, the output and the length.

#include <cub/device/device_scan.cuh>

extern "C" int exclusive_sum(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, (const unsigned*)args[0], (unsigned*)args[1], (int)args[2]);
}

extern "C" int inclusive_sum(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, (const float*)args[0], (float*)args[1], (int)args[2]);
}

extern "C" int wide_sum(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, (const uint64_t*)args[0], (uint64_t*)args[1], (int)args[2]);
}
