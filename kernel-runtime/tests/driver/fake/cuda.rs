//! The functions that only the CUDA driver has.

use super::*;

thread_local!(static CURRENT: Cell<usize> = const { Cell::new(0) });

thread_local!(static HAS_REFUSED: Cell<bool> = const { Cell::new(false) });

fn is_after_ptx_8_2(source: &CStr) -> bool {
    let version = source.to_str().unwrap().lines().find_map(|line| line.strip_prefix(".version "));
    version.is_some_and(|version| version.parse::<f64>().unwrap() > 8.2)
}

pub(super) fn context() -> usize {
    CURRENT.get()
}

/// A fake linker. Each input is a number, which the cubin is the sum of, or `needs NAME`, or `has NAME`.
struct Linker {
    information: *mut u8,
    errors: *mut u8,
    inputs: Vec<String>,
    cubin: String,
}

impl Linker {
    unsafe fn complete(&mut self, cubin: &mut *const u8, size: &mut usize) -> u32 {
        let write = |log: *mut u8, text: String| log.copy_from(text.as_ptr(), text.len());
        let mut needed = self.inputs.iter().filter_map(|input| input.strip_prefix("needs "));
        if let Some(name) = needed.find(|name| !self.inputs.contains(&format!("has {name}"))) {
            write(self.errors, format!("error   : Undefined reference to '{name}' in 'kernel.ptx'"));
            return 500;
        }
        write(self.information, format!("linked by process {}", std::process::id()));
        self.cubin = self.inputs.iter().filter_map(|input| input.parse::<u8>().ok()).sum::<u8>().to_string();
        (*cubin, *size) = (self.cubin.as_ptr(), self.cubin.len());
        0
    }
}

/// Reorders the parameters of the foreign kernel `copy(char mark, const char *from, int len, char *to)`, which has no
/// panic record.
fn foreign_params([mark, from, len, to]: [usize; 4]) -> [usize; 5] {
    assert_eq!(mark, 7);
    [boxed([0u32; 12]) as usize, from, len, to, len]
}

functions! {
    |_| true;
    fn cuInit(_: u32) {
        if !has("cuda") {
            return NO_DEVICE;
        }
        for (name, error) in [("stub", 34), ("no device", NO_DEVICE), ("mismatch", 803)] {
            if mode(name) {
                return error;
            }
        }
    }
    fn cuGetErrorName(_: u32, name: *mut *const c_char) { *name = c"FAKE_ERROR".as_ptr() }
    fn cuGetErrorString(_: u32, text: *mut *const c_char) { *text = c"it failed".as_ptr() }
    fn cuDriverGetVersion(version: *mut i32) {
        *version = if mode("newer driver") { 13000 } else if mode("R535") { 12020 } else { 11040 }
    }
    fn cuDeviceGetCount(count: *mut i32) { *count = 2 }
    fn cuDeviceGet(device: *mut i32, ordinal: i32) { *device = ordinal }
    fn cuDeviceGetName(name: *mut c_char, _: i32, _: i32) { name.copy_from(c"Fake".as_ptr(), 5) }
    fn cuDeviceGetPCIBusId(id: *mut c_char, _: i32, device: i32) {
        id.copy_from(format!("0000:1{device}:00.0\0").as_ptr().cast(), 13)
    }
    fn cuDeviceTotalMem_v2(bytes: *mut usize, _: i32) { *bytes = TOTAL_MEMORY }
    fn cuDeviceGetAttribute(value: *mut i32, attribute: u32, _: i32) {
        let arch = env::var("FAKE_DRIVER").unwrap().strip_prefix("sm_").map_or(90, |arch| arch.parse().unwrap());
        *value = match attribute {
            75 => arch / 10,
            76 => arch % 10,
            16 if mode("R535") || mode("R580") => 132,
            97 if mode("R535") || mode("R580") => 227 << 10,
            39 => 2048,
            97 => 200,
            115 => i32::from(!mode("no pools")),
            _ => 1,
        }
    }
    fn cuDevicePrimaryCtxRetain(context: *mut usize, device: i32) {
        if mode("busy") {
            return 46;
        }
        *context = device as usize + 1
    }
    fn cuCtxGetCurrent(context: *mut usize) { *context = CURRENT.get() }
    fn cuCtxSetCurrent(context: usize) { CURRENT.set(context) }
}

functions! {
    has_context;
    fn cuMemPoolCreate(pool: *mut usize, _: usize) { *pool = CONTEXT.get() }
    fn cuMemHostAlloc(address: *mut usize, size: usize, _: u32) { return driver().allocate(address, size, None) }
    fn cuMemcpyAsync(to: usize, from: usize, size: usize, stream: usize) {
        driver().queue(stream, Work::Copy { to, from, size })
    }
    fn cuGraphExecDestroy(graph: *mut Vec<Work>) { drop(Box::from_raw(graph)) }

    fn cuModuleLoadDataEx(
        module: *mut usize, source: *const c_char, count: u32, options: *const u32, values: *const *mut c_char
    ) {
        assert!((0..count as usize).any(|it| (*options.add(it), *values.add(it) as usize) == (13, 1)), "no line tables");
        if mode("old driver") {
            return 222;
        }
        if mode("R535") && is_after_ptx_8_2(CStr::from_ptr(source)) {
            assert!(!HAS_REFUSED.replace(true), "the driver was asked again for PTX that it cannot read");
            return 222;
        }
        if mode("FP8") {
            let log = c"Feature 'mma with FP8 floating point type' requires PTX ISA .version 8.4 or later";
            (*values).copy_from(log.as_ptr(), log.count_bytes() + 1);
            return 218;
        }
        if mode("bad PTX") {
            (*values).copy_from(c"line 1: no".as_ptr(), 11);
            return 218;
        }
        if CStr::from_ptr(source) == c"too new" {
            return 200;
        }
        *module = driver().load(source)
    }
    fn cuLinkCreate_v2(count: u32, options: *const u32, values: *const *mut u8, linker: *mut *mut Linker) {
        let value = |wanted| *values.add((0..count as usize).find(|&it| *options.add(it) == wanted).unwrap());
        *linker = boxed(Linker { information: value(3), errors: value(5), inputs: Vec::new(), cubin: String::new() })
    }
    fn cuLinkAddData_v2(linker: *mut Linker, kind: u32, data: *const u8, len: usize, _: usize, _: u32, _: usize, _: usize) {
        let text = std::str::from_utf8(std::slice::from_raw_parts(data, len)).unwrap();
        assert_eq!(text.ends_with('\0'), kind == 1, "PTX ends in a NUL, and nothing else does");
        (*linker).inputs.push(text.trim_end_matches('\0').to_owned())
    }
    fn cuLinkComplete(linker: *mut Linker, cubin: *mut *const u8, size: *mut usize) {
        return (*linker).complete(&mut *cubin, &mut *size)
    }
    fn cuLinkDestroy(linker: *mut Linker) { drop(Box::from_raw(linker)) }
    fn cuTensorMapEncodeTiled(_: usize) {}
    fn cuFuncSetAttribute(_: usize, _: u32, _: i32) {}
    fn cuFuncGetAttribute(value: *mut i32, attribute: u32, _: usize) { *value = if attribute == 0 { 384 } else { 0 } }
    fn cuLaunchKernel(
        function: usize, blocks: u32, _: u32, _: u32, block: u32, _: u32, _: u32, shared: u32, stream: usize, _: usize,
        extra: *const [*const usize; 5]
    ) {
        // A compiled kernel is accepted, and does nothing.
        if driver().modules[function].1.contains(".entry") {
            return 0;
        }
        let params = match mode("foreign") {
            true => foreign_params(unpack(extra, 0)),
            false => unpack(extra, 0),
        };
        driver().launch(function, [blocks, block, shared], stream, params)
    }
    fn cuLaunchKernelEx(config: *const [u32; 10], function: usize, _: usize, extra: *const [*const usize; 5]) {
        let [blocks, _, _, block, _, _, shared, _, stream, _] = *config;
        driver().launch_together(function, [blocks, block, shared], stream as usize, unpack(extra, 0))
    }
}
