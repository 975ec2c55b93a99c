#include <cstdint>
#include <cub/device/device_radix_sort.cuh>

// The arguments are keys, sorted keys and their number, and then for pairs the values and the moved values.
template <class K> int sort(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, (const K*)args[0], (K*)args[1], (int)args[2]);
}

extern "C" int sort_u32(void* scratch, size_t& bytes, const uint64_t* args) {
    return sort<uint32_t>(scratch, bytes, args);
}

extern "C" int sort_f32(void* scratch, size_t& bytes, const uint64_t* args) {
    return sort<float>(scratch, bytes, args);
}

extern "C" int sort_pairs(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, (const uint32_t*)args[0], (uint32_t*)args[1],
                                           (const float*)args[3], (float*)args[4], (int)args[2]);
}
