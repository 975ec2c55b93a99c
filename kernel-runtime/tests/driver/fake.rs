//! A stand-in for `libcuda.so` with two GPUs, built by the tests beside it. It keeps the driver's rules about contexts
//! and the order of work, and fails as `FAKE_DRIVER` says.
//!
//! It is as lazy as those rules allow: a stream's work runs only when something waits for it. So work that is not
//! ordered runs in the wrong order, and memory that is freed too early is found to be so.
//!
//! Every kernel copies its first slice to its second, or fills that if its PTX is a number. A grid of 13 blocks panics
//! instead, and one of 14 loses the context.

#![allow(non_snake_case)]

use std::{
    alloc::{self, Layout},
    cell::Cell,
    collections::BTreeMap,
    env,
    ffi::{CStr, c_char},
    sync::{Mutex, MutexGuard},
};

thread_local!(static CONTEXT: Cell<usize> = const { Cell::new(0) });

const OUT_OF_MEMORY: u32 = 2;
const INVALID_CONTEXT: u32 = 201;
const NOT_READY: u32 = 600;
const ILLEGAL_ADDRESS: u32 = 700;
const TOTAL_MEMORY: usize = 1 << 30;

fn mode(name: &str) -> bool {
    env::var("FAKE_DRIVER").is_ok_and(|mode| mode == name)
}

#[derive(Clone)]
enum Work {
    Allocate(usize),
    Free(usize),
    Copy { to: usize, from: usize, size: usize },
    Set { to: usize, word: Vec<u8>, count: usize },
    Launch { fill: Option<u8>, blocks: u32, params: [usize; 5] },
    Wait(Mark),
}

/// The first `count` pieces of a stream's work.
#[derive(Clone, Copy, Default)]
struct Mark {
    stream: (usize, usize),
    count: usize,
}

#[derive(Default)]
struct Stream {
    work: Vec<Work>,
    done: usize,
    capture: Option<Vec<Work>>,
}

/// Its address is never used again.
struct Memory {
    context: usize,
    size: usize,
    is_live: bool,
}

struct Driver {
    /// By context and handle.
    streams: BTreeMap<(usize, usize), Stream>,
    memory: BTreeMap<usize, Memory>,
    /// The context and the source of each.
    modules: Vec<(usize, String)>,
    lost_contexts: Vec<usize>,
}

fn driver() -> MutexGuard<'static, Driver> {
    static DRIVER: Mutex<Driver> = Mutex::new(Driver {
        streams: BTreeMap::new(),
        memory: BTreeMap::new(),
        modules: Vec::new(),
        lost_contexts: Vec::new(),
    });
    DRIVER.lock().unwrap()
}

impl Driver {
    fn stream(&mut self, handle: usize) -> &mut Stream {
        let key = (CONTEXT.get(), handle);
        assert!(handle == 0 || self.streams.contains_key(&key), "the stream is another context's");
        self.streams.entry(key).or_default()
    }

    fn queue(&mut self, stream: usize, work: Work) {
        let stream = self.stream(stream);
        stream.capture.as_mut().unwrap_or(&mut stream.work).push(work);
    }

    fn mark(&mut self, stream: usize) -> Mark {
        Mark { stream: (CONTEXT.get(), stream), count: self.stream(stream).work.len() }
    }

    fn query(&self, mark: Mark) -> u32 {
        if self.streams[&mark.stream].done < mark.count { NOT_READY } else { 0 }
    }

    unsafe fn wait(&mut self, mark: Mark) -> u32 {
        while self.query(mark) == NOT_READY {
            let stream = self.streams.get_mut(&mark.stream).unwrap();
            stream.done += 1;
            let work = stream.work[stream.done - 1].clone();
            self.run(work);
        }
        if self.lost_contexts.contains(&CONTEXT.get()) { ILLEGAL_ADDRESS } else { 0 }
    }

    unsafe fn run(&mut self, work: Work) {
        match work {
            Work::Allocate(address) => self.memory.get_mut(&address).unwrap().is_live = true,
            Work::Free(address) => {
                self.reach(address, 1);
                self.memory.get_mut(&address).unwrap().is_live = false;
            }
            Work::Copy { to, from, size } => self.reach(to, size).copy_from(self.reach(from, size), size),
            Work::Set { to, word, count } => {
                let size = word.len() * count;
                self.reach(to, size).copy_from(word.repeat(count).as_ptr(), size);
            }
            Work::Launch { fill, blocks, params: [record, from, from_len, to, to_len] } => {
                let record = &mut *self.reach(record, 48).cast::<[u32; 12]>();
                assert_eq!(*record, [0; 12], "the record is not fresh");
                match (blocks, fill) {
                    (13, _) => *record = [1, 5, 12, 0, 0, 3, 2, 1, 91, 0, 0, 0],
                    (14, _) => self.lost_contexts.push(CONTEXT.get()),
                    (_, Some(byte)) => self.run(Work::Set { to, word: vec![byte], count: to_len }),
                    (_, None) => self.run(Work::Copy { to, from, size: from_len.min(to_len) }),
                }
            }
            Work::Wait(mark) => _ = self.wait(mark),
        }
    }

    /// Checks an access, unless it is to the host's ordinary memory.
    fn reach(&self, address: usize, size: usize) -> *mut u8 {
        let below = self.memory.range(..=address).next_back();
        if let Some((start, memory)) = below.filter(|(start, memory)| address < *start + memory.size) {
            assert!(memory.is_live, "memory was used before it was allocated, or after it was freed");
            assert!(address + size <= start + memory.size, "an access is out of bounds");
            assert_eq!(memory.context, CONTEXT.get(), "the memory is another context's");
        }
        address as *mut u8
    }

    fn free_memory(&self) -> usize {
        let used = self.memory.values().filter(|it| it.is_live && it.context == CONTEXT.get());
        TOTAL_MEMORY - used.map(|memory| memory.size).sum::<usize>()
    }

    /// With no stream, the memory is ready at once.
    unsafe fn allocate(&mut self, address: *mut usize, size: usize, stream: Option<usize>) -> u32 {
        if size > self.free_memory() {
            return OUT_OF_MEMORY;
        }
        let start = alloc::alloc(Layout::from_size_align(size, 256).unwrap());
        start.write_bytes(0xaa, size);
        *address = start as usize;
        self.memory.insert(*address, Memory { context: CONTEXT.get(), size, is_live: stream.is_none() });
        stream.inspect(|&stream| self.queue(stream, Work::Allocate(*address)));
        0
    }
}

fn set(to: usize, word: &[u8], count: usize, stream: usize) {
    assert_eq!(to % word.len(), 0, "a fill is not aligned");
    driver().queue(stream, Work::Set { to, word: word.to_vec(), count });
}

fn boxed<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

macro_rules! functions {
    ($guard:expr; $(fn $name:ident($($arg:tt: $ty:ty),*) $body:block)*) => {$(
        #[no_mangle]
        #[allow(unreachable_code)]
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
    fn cuDeviceGetPCIBusId(id: *mut c_char, _: i32, device: i32) {
        id.copy_from(format!("0000:1{device}:00.0\0").as_ptr().cast(), 13)
    }
    fn cuDeviceTotalMem_v2(bytes: *mut usize, _: i32) { *bytes = TOTAL_MEMORY }
    fn cuDeviceGetAttribute(value: *mut i32, attribute: u32, _: i32) {
        let arch = env::var("FAKE_DRIVER").unwrap().strip_prefix("sm_").map_or(90, |arch| arch.parse().unwrap());
        *value = match attribute {
            75 => arch / 10,
            76 => arch % 10,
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
    fn cuCtxGetCurrent(context: *mut usize) { *context = CONTEXT.get() }
    fn cuCtxSetCurrent(context: usize) { CONTEXT.set(context) }
}

functions! {
    CONTEXT.get() != 0;
    fn cuMemPoolCreate(pool: *mut usize, _: usize) { *pool = CONTEXT.get() }
    fn cuMemPoolSetAttribute(_: usize, _: u32, _: usize) {}
    fn cuMemPoolTrimTo(_: usize, _: usize) {}
    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) { (*free, *total) = (driver().free_memory(), TOTAL_MEMORY) }
    fn cuMemAllocFromPoolAsync(address: *mut usize, size: usize, pool: usize, stream: usize) {
        assert_eq!(pool, CONTEXT.get(), "the pool is another GPU's");
        return driver().allocate(address, size, Some(stream))
    }
    fn cuMemAlloc_v2(address: *mut usize, size: usize) { return driver().allocate(address, size, None) }
    fn cuMemHostAlloc(address: *mut usize, size: usize, _: u32) { return driver().allocate(address, size, None) }
    fn cuMemFreeAsync(address: usize, stream: usize) { driver().queue(stream, Work::Free(address)) }
    fn cuMemFree_v2(address: usize) { driver().run(Work::Free(address)) }
    fn cuMemFreeHost(address: usize) { driver().run(Work::Free(address)) }
    fn cuMemsetD8Async(to: usize, word: u8, count: usize, stream: usize) { set(to, &[word], count, stream) }
    fn cuMemsetD16Async(to: usize, word: u16, count: usize, stream: usize) { set(to, &word.to_le_bytes(), count, stream) }
    fn cuMemsetD32Async(to: usize, word: u32, count: usize, stream: usize) { set(to, &word.to_le_bytes(), count, stream) }
    fn cuMemcpyAsync(to: usize, from: usize, size: usize, stream: usize) {
        driver().queue(stream, Work::Copy { to, from, size })
    }

    fn cuStreamCreate(stream: *mut usize, flags: u32) {
        assert_eq!(flags, 1, "the stream would synchronise with the default one");
        let mut driver = driver();
        *stream = driver.streams.len() + 1;
        driver.streams.insert((CONTEXT.get(), *stream), Stream::default())
    }
    fn cuStreamQuery(stream: usize) {
        let mark = driver().mark(stream);
        return driver().query(mark)
    }
    fn cuStreamSynchronize(stream: usize) {
        let mark = driver().mark(stream);
        return driver().wait(mark)
    }
    fn cuStreamWaitEvent(stream: usize, event: *mut Mark, _: u32) { driver().queue(stream, Work::Wait(*event)) }
    fn cuEventCreate(event: *mut *mut Mark, _: u32) { *event = boxed(Mark::default()) }
    fn cuEventDestroy_v2(event: *mut Mark) { drop(Box::from_raw(event)) }
    fn cuEventRecord(event: *mut Mark, stream: usize) { *event = driver().mark(stream) }
    fn cuEventQuery(event: *mut Mark) { return driver().query(*event) }
    fn cuEventSynchronize(event: *mut Mark) { return driver().wait(*event) }
    fn cuEventElapsedTime(milliseconds: *mut f32, start: *mut Mark, end: *mut Mark) {
        *milliseconds = (*end).count as f32 - (*start).count as f32;
        let driver = driver();
        return driver.query(*start).max(driver.query(*end))
    }

    fn cuStreamBeginCapture_v2(stream: usize, _: u32) {
        assert!(driver().stream(stream).capture.replace(Vec::new()).is_none(), "the stream is being captured")
    }
    fn cuStreamEndCapture(stream: usize, graph: *mut *mut Vec<Work>) {
        *graph = boxed(driver().stream(stream).capture.take().unwrap())
    }
    fn cuGraphInstantiateWithFlags(ready: *mut *mut Vec<Work>, graph: *mut Vec<Work>, _: u64) {
        *ready = boxed((*graph).clone())
    }
    fn cuGraphLaunch(graph: *mut Vec<Work>, stream: usize) { driver().stream(stream).work.extend_from_slice(&*graph) }
    fn cuGraphDestroy(graph: *mut Vec<Work>) { drop(Box::from_raw(graph)) }
    fn cuGraphExecDestroy(graph: *mut Vec<Work>) { drop(Box::from_raw(graph)) }

    fn cuModuleLoadDataEx(
        module: *mut usize, source: *const c_char, count: u32, options: *const u32, values: *const *mut c_char
    ) {
        assert!((0..count as usize).any(|it| (*options.add(it), *values.add(it) as usize) == (13, 1)), "no line tables");
        if mode("old driver") {
            return 222;
        }
        if mode("bad PTX") {
            (*values).copy_from(c"line 1: no".as_ptr(), 11);
            return 218;
        }
        let (mut driver, this) = (driver(), (CONTEXT.get(), CStr::from_ptr(source).to_str().unwrap().to_owned()));
        assert!(!driver.modules.contains(&this), "a module was loaded twice");
        *module = driver.modules.len();
        driver.modules.push(this)
    }
    fn cuModuleGetFunction(function: *mut usize, module: usize, _: usize) { *function = module }
    fn cuFuncGetAttribute(value: *mut i32, attribute: u32, _: usize) { *value = if attribute == 0 { 384 } else { 0 } }
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut i32, function: usize, block: i32, _: usize) {
        // The module `192` takes twice the registers of any other.
        *blocks = if driver().modules[function].1 == "192" { 192 } else { 384 } / block
    }
    fn cuLaunchKernel(
        function: usize, blocks: u32, _: u32, _: u32, _: u32, _: u32, _: u32, _: u32, stream: usize, _: usize,
        extra: *const [*const usize; 5]
    ) {
        let [pointer_tag, params, size_tag, size, end] = *extra;
        assert_eq!((pointer_tag as usize, size_tag as usize, *size, end as usize), (1, 2, 40, 0));
        let mut driver = driver();
        let (context, source) = driver.modules[function].clone();
        assert_eq!(context, CONTEXT.get(), "the function is another context's");
        driver.queue(stream, Work::Launch { fill: source.parse().ok(), blocks, params: *params.cast() })
    }
}
