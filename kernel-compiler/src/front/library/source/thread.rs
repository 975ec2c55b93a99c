//! A thread's indices in its launch, and its block's shared memory and barrier.

#[marker]
pub trait Element: Copy + Send + Sync {}

#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Dim3 {
    pub x: usize,
    pub y: usize,
    pub z: usize,
}

fn dim3(x: u32, y: u32, z: u32) -> Dim3 {
    Dim3 { x: x as usize, y: y as usize, z: z as usize }
}

pub fn thread_idx() -> Dim3 {
    dim3(intrinsics::thread_idx_x(), intrinsics::thread_idx_y(), intrinsics::thread_idx_z())
}

pub fn block_idx() -> Dim3 {
    dim3(intrinsics::block_idx_x(), intrinsics::block_idx_y(), intrinsics::block_idx_z())
}

pub fn block_dim() -> Dim3 {
    dim3(intrinsics::block_dim_x(), intrinsics::block_dim_y(), intrinsics::block_dim_z())
}

pub fn grid_dim() -> Dim3 {
    dim3(intrinsics::grid_dim_x(), intrinsics::grid_dim_y(), intrinsics::grid_dim_z())
}

/// Converts a number of blocks to a number of threads, along each axis.
fn threads_in(blocks: Dim3) -> Dim3 {
    let block = block_dim();
    Dim3 {
        x: intrinsics::exact_mul(blocks.x, block.x),
        y: intrinsics::exact_mul(blocks.y, block.y),
        z: intrinsics::exact_mul(blocks.z, block.z),
    }
}

pub fn global_idx() -> Dim3 {
    let before = threads_in(block_idx());
    let thread = thread_idx();
    Dim3 {
        x: intrinsics::exact_add(before.x, thread.x),
        y: intrinsics::exact_add(before.y, thread.y),
        z: intrinsics::exact_add(before.z, thread.z),
    }
}

pub fn global_dim() -> Dim3 {
    threads_in(grid_dim())
}

pub fn shared<T>() -> &mut T {
    intrinsics::shared()
}

pub fn sync_threads() {
    intrinsics::barrier()
}
