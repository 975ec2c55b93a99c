//! A stand-in for `libcuda.so` with two GPUs, built by the tests beside it. It keeps the driver's rules about contexts
//! and the order of work, and fails as `FAKE_DRIVER` says. Of a kernel it runs only the panic, which a grid of 13
//! blocks raises.

#![allow(non_snake_case)]

use std::{
    alloc::{self, Layout},
    cell::Cell,
    env,
    ffi::{CStr, c_char},
    sync::Mutex,
};

thread_local!(static CONTEXT: Cell<usize> = const { Cell::new(0) });

/// The panic records of the launches that have not run yet.
static QUEUED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
/// The context and the source of each module.
static MODULES: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

const INVALID_CONTEXT: u32 = 201;

fn mode(name: &str) -> bool {
    env::var("FAKE_DRIVER").is_ok_and(|mode| mode == name)
}

unsafe fn run_queued() {
    for record in QUEUED.lock().unwrap().drain(..) {
        let record = &mut *(record as *mut [u32; 12]);
        assert_eq!(*record, [0; 12], "the record is not fresh");
        *record = [1, 5, 12, 0, 0, 3, 2, 1, 91, 0, 0, 0];
    }
}

macro_rules! functions {
    ($guard:expr; $(fn $name:ident($($arg:tt: $ty:ty),*) $body:block)*) => {$(
        #[no_mangle]
        unsafe extern "C" fn $name($($arg: $ty),*) -> u32 {
            if !$guard {
                return INVALID_CONTEXT;
            }
            $body;
            0
        }
    )*};
}

functions! {
    true;
    fn cuInit(_: u32) {
        for (name, error) in [("stub", 34), ("no device", 100), ("mismatch", 803)] {
            if mode(name) {
                return error;
            }
        }
    }
    fn cuGetErrorName(_: u32, name: *mut *const c_char) { *name = c"FAKE_ERROR".as_ptr() }
    fn cuGetErrorString(_: u32, text: *mut *const c_char) { *text = c"it failed".as_ptr() }
    fn cuDriverGetVersion(version: *mut i32) { *version = 11040 }
    fn cuDeviceGetCount(count: *mut i32) { *count = 2 }
    fn cuDeviceGet(device: *mut i32, ordinal: i32) { *device = ordinal }
    fn cuDeviceGetName(name: *mut c_char, _: i32, _: i32) { name.copy_from(c"Fake".as_ptr(), 5) }
    fn cuDeviceGetAttribute(value: *mut i32, attribute: u32, _: i32) {
        *value = if attribute != 75 { 1 } else if mode("old GPU") { 6 } else { 9 }
    }
    fn cuDevicePrimaryCtxRetain(context: *mut usize, device: i32) {
        if mode("busy") {
            return 46;
        }
        *context = device as usize + 1
    }
    fn cuCtxGetCurrent(context: *mut usize) { *context = CONTEXT.get() }
    fn cuCtxSetCurrent(context: usize) { CONTEXT.set(context) }
}

functions! {
    CONTEXT.get() != 0;
    fn cuMemAlloc_v2(address: *mut *mut u8, size: usize) {
        if size > 1 << 30 {
            return 2;
        }
        *address = alloc::alloc(Layout::from_size_align(size, 256).unwrap());
        (*address).write_bytes(0xaa, size)
    }
    fn cuMemFree_v2(_: usize) { assert!(QUEUED.lock().unwrap().is_empty(), "memory was freed under queued work") }
    fn cuMemsetD8_v2(to: *mut u8, byte: u8, size: usize) { run_queued(); to.write_bytes(byte, size) }
    fn cuMemcpyHtoD_v2(to: *mut u8, from: *const u8, size: usize) { run_queued(); to.copy_from(from, size) }
    fn cuMemcpyDtoH_v2(to: *mut u8, from: *const u8, size: usize) { run_queued(); to.copy_from(from, size) }
    fn cuStreamSynchronize(_: usize) { run_queued() }
    fn cuModuleLoadDataEx(module: *mut usize, source: *const c_char, _: u32, _: usize, values: *const *mut c_char) {
        if mode("old driver") {
            return 222;
        }
        if mode("bad PTX") {
            (*values).copy_from(c"line 1: no".as_ptr(), 11);
            return 218;
        }
        let (mut modules, this) = (MODULES.lock().unwrap(), (CONTEXT.get(), CStr::from_ptr(source).count_bytes()));
        assert!(!modules.contains(&this), "a module was loaded twice");
        modules.push(this);
        *module = CONTEXT.get()
    }
    fn cuModuleGetFunction(function: *mut usize, module: usize, _: usize) { *function = module }
    fn cuFuncGetAttribute(most_threads: *mut i32, _: u32, _: usize) { *most_threads = 384 }
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut i32, _: usize, block: i32, _: usize) {
        *blocks = 384 / block
    }
    fn cuLaunchKernel(
        function: usize, blocks: u32, _: u32, _: u32, _: u32, _: u32, _: u32, _: u32, _: usize, _: usize,
        extra: *const [*const usize; 5]
    ) {
        let [pointer_tag, params, size_tag, size, end] = *extra;
        assert_eq!((pointer_tag as usize, size_tag as usize, *size, end as usize), (1, 2, 40, 0));
        assert_eq!(function, CONTEXT.get(), "the function is another context's");
        if blocks == 13 {
            QUEUED.lock().unwrap().push(*params);
        }
    }
}
