extern "C" __device__ float smoothstep(float x) {
    float t = __saturatef(x);
    return t * t * (3.0f - 2.0f * t);
}
