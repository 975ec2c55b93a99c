//! The functions that only HIP has. The numbers are those of `hip_runtime_api.h`.

use super::*;

const INVALID_VALUE: u32 = 1;
const CAPTURE_UNSUPPORTED: u32 = 900;

thread_local!(static DEVICE: Cell<i32> = const { Cell::new(0) });

/// Returns the context of this thread's GPU. HIP's contexts are numbered after CUDA's two.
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

/// HIP's pool gives a freed block at once to any stream that it deems safe, whatever work still uses the block.
pub(super) struct Pool(Vec<Block>);

struct Block {
    address: usize,
    /// The stream that allocated it, the one that freed it, and those that have since waited for an event of a safe one.
    safe_streams: Vec<(usize, usize)>,
    /// The end of its `Work::Free`, once that is queued.
    freed: Option<Mark>,
}

pub(super) fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool(Vec::new()));
    POOL.lock().unwrap()
}

impl Pool {
    pub(super) fn follow(&mut self, awaited: (usize, usize), waiting: usize) {
        for block in self.0.iter_mut().filter(|block| block.freed.is_some() && block.safe_streams.contains(&awaited)) {
            block.safe_streams.push((CONTEXT.get(), waiting));
        }
    }

    /// Takes a block whose free has yet to run, and cancels that.
    fn reuse(&mut self, size: usize, stream: usize) -> Option<usize> {
        let mut driver = driver();
        self.0.retain(|block| block.freed.is_none_or(|freed| driver.query(freed) == NOT_READY));
        let suits = |block: &Block| {
            let is_safe = block.freed.is_some() && block.safe_streams.contains(&(CONTEXT.get(), stream));
            is_safe && driver.memory[&block.address].size == size
        };
        let block = self.0.remove(self.0.iter().position(suits)?);
        let freed = block.freed?;
        driver.streams.get_mut(&freed.stream)?.work[freed.count - 1] = Work::Wait(Mark::default());
        Some(block.address)
    }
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
        // It breaks every capture in the process.
        if driver.streams.values_mut().filter_map(|stream| stream.capture.take()).count() > 0 {
            return CAPTURE_UNSUPPORTED;
        }
        return streams(&driver).into_iter().map(|mark| driver.wait(mark)).max().unwrap_or(0)
    }

    fn hipMemPoolCreate(pool: *mut usize, properties: *const [i32; 22]) {
        assert_eq!(*properties, *[&[1, 0, 1, DEVICE.get()][..], &[0; 18]].concat());
        *pool = CONTEXT.get()
    }
    fn hipMallocFromPoolAsync(address: *mut usize, size: usize, handle: usize, stream: usize) {
        assert_eq!(handle, CONTEXT.get(), "the pool is another GPU's");
        let mut pool = pool();
        match pool.reuse(size, stream) {
            Some(reused) => *address = reused,
            None if driver().allocate(address, size, Some(stream)) != 0 => return OUT_OF_MEMORY,
            None => {}
        }
        pool.0.push(Block { address: *address, safe_streams: vec![(CONTEXT.get(), stream)], freed: None })
    }
    fn hipFreeAsync(address: usize, stream: usize) {
        let (mut pool, mut driver) = (pool(), driver());
        driver.queue(stream, Work::Free(address));
        let block = pool.0.iter_mut().find(|block| block.address == address).unwrap();
        assert!(block.freed.replace(driver.mark(stream)).is_none(), "a block was freed twice");
        block.safe_streams.push((CONTEXT.get(), stream))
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
        let mut replays = driver.replays.iter().filter(|replay| replay.0 == graph as usize);
        assert!(replays.all(|replay| driver.query(replay.1) == 0), "a replay may be running");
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
