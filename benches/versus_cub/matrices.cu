#include <cstdint>

// No transpose can be quicker than a copy. The arguments are the source, the destination and their bytes.
extern "C" int copy(void* scratch, size_t&, const uint64_t* args) {
    return scratch ? cudaMemcpyAsync((void*)args[1], (const void*)args[0], args[2], cudaMemcpyDeviceToDevice) : 0;
}
