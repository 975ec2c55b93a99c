//! The part of CUPTI's callback interface that we use, as `cupti_callbacks.h` of CUDA 12 and 13 declares it.

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr, slice,
    sync::Mutex,
};

use kernel_tools::{Library, function_table};

use crate::{Error, Result, error::Cause, util::lock};

const DOMAIN_DRIVER_API: c_int = 1;
const DOMAIN_RUNTIME_API: c_int = 2;
const DOMAIN_RESOURCE: c_int = 3;
const RESOURCE_MODULE_LOADED: u32 = 6;
const RESOURCE_MODULE_PROFILED: u32 = 8;
const API_ENTER: c_int = 0;

/// The start of `CUpti_CallbackData`.
#[repr(C)]
struct CallData {
    site: c_int,
    function_name: *const c_char,
    params: *const c_void,
    /// The call's result, which is valid only at the call's exit.
    result: *const c_int,
    /// The kernel's symbol, which is valid only in a launch.
    symbol_name: *const c_char,
}

/// The header's `CUpti_ResourceData`, for a module.
#[repr(C)]
struct ResourceData {
    context: *const c_void,
    stream: *const c_void,
    module: *const ModuleData,
}

/// The header's `CUpti_ModuleResourceData`.
#[repr(C)]
struct ModuleData {
    id: u32,
    size: usize,
    cubin: *const u8,
}

/// An event that CUPTI reports to the thread that calls CUDA. A launch by the CUDA runtime has a launch by the driver
/// inside it.
pub(super) enum Notice<'a> {
    LaunchBegins { symbol: Option<&'a CStr> },
    LaunchEnds { succeeded: bool },
    Module { id: u32, cubin: &'a [u8], is_launched: bool },
}

type Callback = unsafe extern "C" fn(*mut c_void, c_int, u32, *const c_void);

function_table! {
    /// CUPTI's functions. Each returns 0 for success.
    #[derive(Clone, Copy)]
    struct Api {
        fn cuptiSubscribe(subscriber: *mut usize, callback: Callback, data: *mut c_void) -> c_int;
        fn cuptiUnsubscribe(subscriber: usize) -> c_int;
        fn cuptiEnableDomain(enable: u32, subscriber: usize, domain: c_int) -> c_int;
        fn cuptiGetResultString(result: c_int, name: *mut *const c_char) -> c_int;
    }
}

/// The subscription that all traces share, since CUPTI takes one subscriber in a process.
struct Shared {
    api: Option<Api>,
    subscriber: usize,
    users: usize,
}

static SHARED: Mutex<Shared> = Mutex::new(Shared { api: None, subscriber: 0, users: 0 });

/// A share in the subscription. While any share lives, notices go to [`super::notice`].
pub(super) struct Subscription(Api);

impl Subscription {
    pub(super) fn new() -> Result<Self> {
        let mut shared = lock(&SHARED);
        let api = shared.api.map_or_else(Api::get, Ok)?;
        shared.api = Some(api);
        if shared.users == 0 {
            shared.subscriber = api.start()?;
        }
        shared.users += 1;
        Ok(Self(api))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut shared = lock(&SHARED);
        shared.users -= 1;
        if shared.users == 0 {
            // SAFETY: it is subscribed. A failure would show when the next trace starts.
            unsafe { self.0.cuptiUnsubscribe(shared.subscriber) };
        }
    }
}

impl Api {
    fn get() -> Result<Self> {
        Self::load(Library::Cupti.load()?).map_err(|missing| Error::no_function("CUPTI", missing))
    }

    fn start(&self) -> Result<usize> {
        let mut subscriber = 0;
        // SAFETY: it writes only the handle, and the callback lasts for ever.
        self.check(unsafe { self.cuptiSubscribe(&mut subscriber, callback, ptr::null_mut()) })?;
        // SAFETY: it is subscribed.
        let enable = |domain| self.check(unsafe { self.cuptiEnableDomain(1, subscriber, domain) });
        let enabled = [DOMAIN_DRIVER_API, DOMAIN_RUNTIME_API, DOMAIN_RESOURCE].into_iter().try_for_each(enable);
        if enabled.is_err() {
            // SAFETY: as above.
            unsafe { self.cuptiUnsubscribe(subscriber) };
        }
        enabled.map(|()| subscriber)
    }

    fn check(&self, result: c_int) -> Result<()> {
        if result == 0 {
            return Ok(());
        }
        let mut name = ptr::null();
        // SAFETY: it writes only the pointer, which is then null or to a constant.
        let name = unsafe {
            self.cuptiGetResultString(result, &mut name);
            c_str(name)
        };
        let reason = name.map_or_else(|| format!("error {result}"), |name| name.to_string_lossy().into_owned());
        Err(Cause::Cupti { reason }.into())
    }
}

/// Receives CUPTI's callbacks. It must not call the driver, which may hold its locks.
unsafe extern "C" fn callback(_: *mut c_void, domain: c_int, id: u32, data: *const c_void) {
    // SAFETY: CUPTI passes data of the type that the domain says, which lasts until this returns.
    if let Some(notice) = unsafe { decode(domain, id, data) } {
        super::notice(notice);
    }
}

/// # Safety
/// The arguments must be those of a callback that lasts for `'a`.
unsafe fn decode<'a>(domain: c_int, id: u32, data: *const c_void) -> Option<Notice<'a>> {
    // SAFETY: the caller's promise. Each field is read only where the header says that it is valid.
    unsafe {
        match (domain, id) {
            (DOMAIN_DRIVER_API | DOMAIN_RUNTIME_API, _) => {
                let call = data.cast::<CallData>();
                is_launch(c_str((*call).function_name)?.to_str().ok()?).then(|| match (*call).site {
                    API_ENTER => Notice::LaunchBegins { symbol: c_str((*call).symbol_name) },
                    _ => Notice::LaunchEnds { succeeded: (*call).result.as_ref().is_none_or(|&it| it == 0) },
                })
            }
            (DOMAIN_RESOURCE, RESOURCE_MODULE_LOADED | RESOURCE_MODULE_PROFILED) => {
                let module = (*data.cast::<ResourceData>()).module.as_ref().filter(|it| !it.cubin.is_null())?;
                let cubin = slice::from_raw_parts(module.cubin, module.size);
                Some(Notice::Module { id: module.id, cubin, is_launched: id == RESOURCE_MODULE_PROFILED })
            }
            _ => None,
        }
    }
}

/// Recognises a launch by the function's name, since each release of CUDA numbers new variants of these functions.
fn is_launch(function: &str) -> bool {
    let launches = ["cuLaunchKernel", "cuLaunchCooperativeKernel", "cudaLaunchKernel", "cudaLaunchCooperativeKernel"];
    launches.iter().any(|it| function.trim_start_matches('_').starts_with(it)) && !function.contains("MultiDevice")
}

/// # Safety
/// `text` must be null, or a C string that lasts for `'a`.
unsafe fn c_str<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}
