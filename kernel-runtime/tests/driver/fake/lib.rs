//! A stand-in for `libcuda.so` and `libamdhip64.so`, which the tests build. Each vendor that `FAKE_VENDORS` names has
//! two GPUs. It keeps the drivers' rules about contexts and the order of work, and fails as `FAKE_DRIVER` says.
//!
//! It is as lazy as those rules allow: a stream's work runs only when something waits for it. So work that is not
//! ordered runs in the wrong order, and memory that is freed too early is found to be so.
//!
//! Every kernel copies its first slice to its second, or fills that if its code is a number, or is `block` or `shared`
//! for the launch's. A grid of 13 blocks panics instead, and one of 14 loses the context.

#![allow(non_snake_case)]

use std::{
    alloc::{self, Layout},
    cell::Cell,
    collections::BTreeMap,
    env,
    ffi::{c_char, CStr},
    sync::{Mutex, MutexGuard},
};

thread_local!(static CONTEXT: Cell<usize> = const { Cell::new(0) });

thread_local!(static CAPTURE_MODE: Cell<i32> = const { Cell::new(0) });

const OUT_OF_MEMORY: u32 = 2;
const INVALID_CONTEXT: u32 = 201;
const NO_DEVICE: u32 = 100;
const NOT_READY: u32 = 600;
const ILLEGAL_ADDRESS: u32 = 700;
const CAPTURE_INVALIDATED: u32 = 901;
/// The handle of the per-thread default stream, of which there is only one here.
const PER_THREAD: usize = 2;
/// The number of queries after which a stream's work runs, as it would have in time.
const MOST_QUERIES: usize = 50;
const TOTAL_MEMORY: usize = 1 << 30;

fn mode(name: &str) -> bool {
    env::var("FAKE_DRIVER").is_ok_and(|mode| mode == name)
}

fn has(vendor: &str) -> bool {
    env::var("FAKE_VENDORS").unwrap().contains(vendor)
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

impl Work {
    /// A launch that fills with a number takes that many microseconds, and other work a millisecond.
    fn milliseconds(&self) -> f32 {
        match self {
            Work::Launch { fill: Some(micros), .. } => f32::from(*micros) / 1e3,
            _ => 1.0,
        }
    }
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
    queries: usize,
}

/// One allocation. Only HIP's pool uses an address again.
struct Memory {
    context: usize,
    size: usize,
    is_live: bool,
}

struct Driver {
    /// The streams, by context and handle.
    streams: BTreeMap<(usize, usize), Stream>,
    memory: BTreeMap<usize, Memory>,
    /// The context and the source of each module.
    modules: Vec<(usize, String)>,
    lost_contexts: Vec<usize>,
    destroyed: Vec<usize>,
    /// The graph of each replay, and its end.
    replays: Vec<(usize, Mark)>,
}

fn driver() -> MutexGuard<'static, Driver> {
    static DRIVER: Mutex<Driver> = Mutex::new(Driver {
        streams: BTreeMap::new(),
        memory: BTreeMap::new(),
        modules: Vec::new(),
        lost_contexts: Vec::new(),
        destroyed: Vec::new(),
        replays: Vec::new(),
    });
    DRIVER.lock().unwrap()
}

impl Driver {
    fn stream(&mut self, handle: usize) -> &mut Stream {
        let key = (CONTEXT.get(), handle);
        assert!(!self.destroyed.contains(&handle), "the stream has been destroyed");
        assert!(handle <= PER_THREAD || self.streams.contains_key(&key), "the stream is another context's");
        self.streams.entry(key).or_default()
    }

    fn queue(&mut self, stream: usize, work: Work) {
        self.join_default_streams(stream);
        let stream = self.stream(stream);
        stream.capture.as_mut().unwrap_or(&mut stream.work).push(work);
    }

    /// Has work on the legacy stream follow the per-thread stream's, and the other way round.
    fn join_default_streams(&mut self, stream: usize) {
        if [0, PER_THREAD].contains(&stream) && self.streams.contains_key(&(CONTEXT.get(), PER_THREAD - stream)) {
            let other = self.mark(PER_THREAD - stream);
            if self.query(other) == NOT_READY {
                self.stream(stream).work.push(Work::Wait(other));
            }
        }
    }

    fn mark(&mut self, stream: usize) -> Mark {
        Mark { stream: (CONTEXT.get(), stream), count: self.stream(stream).work.len() }
    }

    /// Answers a query of an event. One that was never recorded has no stream, and counts as passed.
    fn query(&self, mark: Mark) -> u32 {
        if self.streams.get(&mark.stream).is_some_and(|stream| stream.done < mark.count) {
            NOT_READY
        } else {
            0
        }
    }

    unsafe fn wait(&mut self, mark: Mark) -> u32 {
        while self.query(mark) == NOT_READY {
            let stream = self.streams.get_mut(&mark.stream).unwrap();
            stream.done += 1;
            let work = stream.work[stream.done - 1].clone();
            self.run(work);
        }
        if self.lost_contexts.contains(&CONTEXT.get()) {
            let mode = env::var("FAKE_DRIVER").unwrap();
            mode.strip_prefix("fault ").map_or(ILLEGAL_ADDRESS, |code| code.parse().unwrap())
        } else {
            0
        }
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

    fn new_stream(&mut self, flags: u32) -> usize {
        assert_eq!(flags, 1, "the stream would synchronise with the default one");
        let handle = self.streams.len() + 16;
        self.streams.insert((CONTEXT.get(), handle), Stream::default());
        handle
    }

    unsafe fn load(&mut self, source: *const c_char) -> usize {
        let this = (CONTEXT.get(), CStr::from_ptr(source).to_str().unwrap().to_owned());
        assert_ne!(this.1, "unwanted", "a variant was loaded that no launch wants");
        assert!(!self.modules.contains(&this), "a module was loaded twice");
        self.modules.push(this);
        self.modules.len() - 1
    }

    fn launch(&mut self, function: usize, [blocks, block, shared]: [u32; 3], stream: usize, params: [usize; 5]) {
        let (context, source) = &self.modules[function];
        assert_eq!(*context, CONTEXT.get(), "the function is another context's");
        let fill = match &**source {
            "block" => Some(block as u8),
            "shared" => Some(shared as u8),
            source => source.parse().ok(),
        };
        self.queue(stream, Work::Launch { fill, blocks, params })
    }

    /// Queues a cooperative launch. The last two parameters are the grid barrier's memory.
    fn launch_together(&mut self, function: usize, shape: [u32; 3], stream: usize, params: [usize; 7]) {
        assert!(self.stream(stream).capture.is_none(), "a cooperative launch cannot be captured");
        assert_eq!(params[6], shape[0] as usize + 1, "the barrier has the wrong length");
        self.launch(function, shape, stream, params[..5].try_into().unwrap())
    }

    fn free_memory(&self) -> usize {
        let used = self.memory.values().filter(|it| it.is_live && it.context == CONTEXT.get());
        TOTAL_MEMORY - used.map(|memory| memory.size).sum::<usize>()
    }

    /// Allocates memory in the order of `stream`. With no stream, the memory is ready at once.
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

/// Reads the parameters in a launch's `extra`, which must end in `end_tag`.
unsafe fn unpack<T: Copy>(extra: *const [*const usize; 5], end_tag: usize) -> T {
    let [pointer_tag, params, size_tag, size, end] = *extra;
    assert_eq!((pointer_tag as usize, size_tag as usize, *size, end as usize), (1, 2, size_of::<T>(), end_tag));
    *params.cast()
}

/// Exports the driver's functions. Each may have several names, where the vendors' functions are alike.
macro_rules! functions {
    ($guard:expr; $(fn $($name:ident)|+ ($($arg:tt)*) $body:block)*) => {$(
        function!($guard; $($name)+; ($($arg)*) $body);
    )*};
}

macro_rules! function {
    ($guard:expr; $($name:ident)+; $args:tt $body:block) => {$(
        #[no_mangle]
        #[allow(unreachable_code)]
        unsafe extern "C" fn $name $args -> u32 {
            if !$guard(stringify!($name)) {
                return INVALID_CONTEXT;
            }
            $body;
            0
        }
    )+};
}

/// Whether a function that needs a GPU has one. HIP keeps its own choice for each thread, and always has one.
fn has_context(function: &str) -> bool {
    CONTEXT.set(if function.starts_with("hip") { hip::context() } else { cuda::context() });
    CONTEXT.get() != 0
}

mod common;
mod cuda;
mod hip;
mod nccl;
mod cudarc;
