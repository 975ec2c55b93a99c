//! A stand-in for several of the vendors' libraries, built by the tests beside it, which link it under each name.

#![allow(non_snake_case)]

use std::{
    ffi::{CStr, c_char},
    ptr,
    sync::Mutex,
};

macro_rules! functions {
    ($(fn $name:ident($($arg:tt: $ty:ty),*) $body:block)*) => {$(
        #[no_mangle]
        #[allow(unreachable_code)]
        unsafe extern "C" fn $name($($arg: $ty),*) -> usize {
            $body;
            0
        }
    )*};
}

functions! {
    fn cudaRuntimeGetVersion(version: *mut i32) { *version = 12080 }
    fn cublasGetProperty(property: u32, value: *mut i32) { *value = [12, 8, 4][property as usize] }
    fn cufftGetProperty(_: i32, _: usize) { return 4 }
    fn curandGetProperty(_: i32, _: usize) { std::process::abort() }
    fn nvrtcVersion(major: *mut i32, minor: *mut i32) { (*major, *minor) = (12, 8) }
    fn ncclGetVersion(version: *mut i32) { *version = 22705 }
    fn cutensorGetVersion() { return 20301 }

    fn nvmlInit_v2() {}
    fn nvmlShutdown() {}
    fn nvmlSystemGetDriverVersion(text: *mut c_char, _: u32) { text.copy_from(c"570.86.15".as_ptr(), 10) }
    fn nvmlDeviceGetHandleByPciBusId_v2(id: *const c_char, _: usize) {
        return usize::from(CStr::from_ptr(id) != c"0000:10:00.0")
    }
    fn nvmlDeviceGetMemoryInfo(_: usize, memory: *mut [u64; 3]) { *memory = [1100 << 20, 1, 2] }
}

type Callback = unsafe extern "C" fn(usize, u32, u32, *const usize);

/// The callback, and a bit for each domain that is enabled.
static SUBSCRIBER: Mutex<Option<(Callback, u32)>> = Mutex::new(None);

unsafe fn notify(domain: u32, id: u32, data: &[usize]) {
    let subscriber = *SUBSCRIBER.lock().unwrap();
    if let Some((callback, _)) = subscriber.filter(|(_, domains)| domains >> domain & 1 == 1) {
        callback(0, domain, id, data.as_ptr());
    }
}

functions! {
    fn cuptiSubscribe(_: usize, callback: Callback, _: usize) {
        let mut subscriber = SUBSCRIBER.lock().unwrap();
        if subscriber.is_some() {
            return 39;
        }
        *subscriber = Some((callback, 0))
    }
    fn cuptiUnsubscribe(_: usize) { SUBSCRIBER.lock().unwrap().take().unwrap() }
    fn cuptiEnableDomain(_: u32, _: usize, domain: u32) { SUBSCRIBER.lock().unwrap().as_mut().unwrap().1 |= 1 << domain }
    fn cuptiGetResultString(_: u32, text: *mut *const c_char) { *text = c"MULTIPLE_SUBSCRIBERS".as_ptr() }

    // What CUPTI says of a launch through the runtime, with a call in it whose symbol must not be read.
    fn launch(symbol: *const c_char, cubin: *const u8, size: usize, result: i32) {
        let call = |domain, site, function: &CStr, symbol| {
            notify(domain, 0, &[site, function.as_ptr() as usize, 0, ptr::from_ref(&result) as usize, symbol])
        };
        call(2, 0, c"__cudaLaunchKernel", symbol as usize);
        call(1, 0, c"cuLaunchHostFunc", 1);
        call(1, 0, c"cuLaunchKernel", symbol as usize);
        notify(3, 8, &[0, 0, [7, size, cubin as usize].as_ptr() as usize]);
        call(1, 1, c"cuLaunchKernel", 1);
        call(2, 1, c"__cudaLaunchKernel", 1)
    }
}
