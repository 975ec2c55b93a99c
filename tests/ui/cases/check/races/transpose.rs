use kernel_runtime::prelude::*;

#[kernel(block = [16, 16])]
fn transpose(input: &[f32], out: &mut [f32], n: usize) {
    let tile = shared::<[[f32; 17]; 16]>();
    let Dim3 { x, y, .. } = thread_idx();
    let (left, top) = (block_idx().x * 16, block_idx().y * 16);
    if left + x < n && top + y < n {
        tile[y][x] = input[(top + y) * n + left + x];
    }
    if top + x < n && left + y < n {
        out[(left + y) * n + top + x] = tile[x][y];
    }
}

fn main() {}
