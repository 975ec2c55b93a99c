//! What is HIP's alone. The numbers are those of `hip_runtime_api.h`.

use super::*;

const INVALID_VALUE: u32 = 1;

thread_local!(static DEVICE: Cell<i32> = const { Cell::new(0) });

/// They follow CUDA's two.
pub(super) fn context() -> usize {
    DEVICE.get() as usize + 3
}

#[no_mangle]
extern "C" fn hipGetErrorName(_: u32) -> *const c_char {
    c"FAKE_ERROR".as_ptr()
}

#[no_mangle]
extern "C" fn hipGetErrorString(_: u32) -> *const c_char {
    c"it failed".as_ptr()
}

fn streams(driver: &Driver) -> Vec<Mark> {
    let own = driver.streams.iter().filter(|(key, _)| key.0 == CONTEXT.get());
    own.map(|(&stream, Stream { work, .. })| Mark { stream, count: work.len() }).collect()
}

functions! {
    has_context;
    fn hipGetDeviceCount(count: *mut i32) {
        if !has("hip") || mode("no device") {
            return NO_DEVICE;
        }
        if mode("mismatch") {
            return 35;
        }
        *count = 2
    }
    fn hipRuntimeGetVersion(version: *mut i32) { *version = if mode("old driver") { 50221153 } else { 60241133 } }
    fn hipGetDevice(device: *mut i32) { *device = DEVICE.get() }
    fn hipSetDevice(device: i32) { DEVICE.set(device) }
    fn hipGetDevicePropertiesR0600(properties: *mut [u8; 1472], _: i32) {
        let arch = env::var("FAKE_DRIVER").ok().filter(|it| it.starts_with("gfx"));
        let arch = arch.as_deref().unwrap_or("gfx942:sramecc+:xnack-");
        let properties = &mut *properties;
        properties.fill(0xaa);
        for (offset, text) in [(0, "Fake"), (1160, arch)] {
            properties[offset..][..=text.len()].copy_from_slice(format!("{text}\0").as_bytes());
        }
    }
    fn hipDeviceGetAttribute(value: *mut i32, attribute: u32, _: i32) {
        *value = match attribute {
            63 => 1,
            74 => 200,
            88 => i32::from(!mode("no pools")),
            _ => return INVALID_VALUE,
        }
    }
    fn hipDeviceGetPCIBusId(id: *mut c_char, _: i32, device: i32) {
        id.copy_from(format!("0000:2{device}:00.0\0").as_ptr().cast(), 13)
    }
    fn hipDeviceTotalMem(bytes: *mut usize, _: i32) { *bytes = TOTAL_MEMORY }
    fn hipDeviceSynchronize() {
        let mut driver = driver();
        return streams(&driver).into_iter().map(|mark| driver.wait(mark)).max().unwrap_or(0)
    }

    fn hipMemPoolCreate(pool: *mut usize, properties: *const [i32; 22]) {
        assert_eq!(*properties, *[&[1, 0, 1, DEVICE.get()][..], &[0; 18]].concat());
        *pool = CONTEXT.get()
    }
    fn hipHostMalloc(address: *mut usize, size: usize, flags: u32) {
        assert_eq!(flags, 2, "the memory is not mapped");
        return driver().allocate(address, size, None)
    }
    fn hipMemcpyAsync(to: usize, from: usize, size: usize, kind: u32, stream: usize) {
        assert_eq!(kind, 4, "the direction is not left to HIP");
        driver().queue(stream, Work::Copy { to, from, size })
    }
    fn hipGraphExecDestroy(graph: *mut Vec<Work>) {
        let driver = driver();
        assert!(streams(&driver).into_iter().all(|mark| driver.query(mark) == 0), "a replay may be running");
        drop(Box::from_raw(graph))
    }

    fn hipModuleLoadData(module: *mut usize, image: *const c_char) {
        assert_eq!(image as usize % 8, 0, "the ELF header is not aligned");
        if mode("bad code") {
            return 209;
        }
        *module = driver().load(image)
    }
    fn hipModuleLaunchKernel(
        function: usize, blocks: u32, _: u32, _: u32, block: u32, _: u32, _: u32, shared: u32, stream: usize,
        arguments: usize, extra: *const [*const usize; 5]
    ) {
        if arguments != 0 || blocks.checked_mul(block).is_none() {
            return INVALID_VALUE;
        }
        driver().launch(function, [blocks, block, shared], stream, unpack(extra, 3))
    }
    fn hipModuleLaunchCooperativeKernel(
        function: usize, blocks: u32, _: u32, _: u32, block: u32, _: u32, _: u32, shared: u32, stream: usize,
        arguments: *const [*const usize; 7]
    ) {
        driver().launch_together(function, [blocks, block, shared], stream, (*arguments).map(|argument| *argument))
    }
}
