// CUB's selections. The arguments are the input, the output, the length, the count, and the limit or the flags.

#include <cub/device/device_partition.cuh>
#include <cub/device/device_select.cuh>

struct Below {
    unsigned limit;
    __device__ bool operator()(unsigned value) const { return value < limit; }
};

extern "C" int select_if(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceSelect::If(scratch, bytes, (const unsigned*)args[0], (unsigned*)args[1], (int64_t*)args[3],
                                 (int)args[2], Below{(unsigned)args[4]});
}

extern "C" int flagged(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DeviceSelect::Flagged(scratch, bytes, (const unsigned*)args[0], (const bool*)args[4],
                                      (unsigned*)args[1], (int64_t*)args[3], (int)args[2]);
}

extern "C" int partition_if(void* scratch, size_t& bytes, const uint64_t* args) {
    return cub::DevicePartition::If(scratch, bytes, (const unsigned*)args[0], (unsigned*)args[1], (int64_t*)args[3],
                                    (int)args[2], Below{(unsigned)args[4]});
}
