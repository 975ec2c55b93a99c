const TILE: usize = 4 * 8;
type Row = [f32; TILE + 1];

#[kernel(block = [TILE, 2], math = "strict")]
fn tiles(width: usize, scale: Option<f32>, input: &[f32], out: &mut [f32], count: &[Atomic<u32>]) {
    let tile = shared::<[Row; 2]>();
    let Dim3 { x, y, .. } = thread_idx();
    tile[y][x] = if x < width && y > 0 { input[y * width + x] } else { -1.5 };
    sync_threads();
    let mut sum = 0.0;
    #[unroll(2)]
    for i in (0..TILE).step_by(2).rev() {
        sum += tile[1 - y][i].max(0.0) * scale.unwrap_or(2.0);
    }
    'rows: while sum > 8.0 {
        sum /= warp::shuffle_xor(sum, 1) % 3.0;
        if sum as u8 >> 1 == 3 {
            break 'rows;
        }
    }
    assert!(sum >= 0.0, "{sum} in row {:?}", y);
    count[0].fetch_add(1, Relaxed);
    out[global_idx().x] = sum.sqrt();
}
