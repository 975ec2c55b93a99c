//! Small kernels whose spelling is natural, and hard for a prover or an optimiser. Each stands for a kind.

use super::*;

family!(
    "awkward.cu": flag FromLaunch, walsh FromLaunch, three_rows FromData, byte_dot FromLaunch, fir FromLaunch,
    pool FromLaunch, wide FromLaunch, key_range FromData, waves FromLaunch, list_sum FromData
);

mod kernels {
    use kernel_runtime::prelude::*;

    /// A flag that outlives a loop guards the store.
    #[kernel]
    pub fn flag(x: &[f32], out: &mut [f32], n: usize, steps: u32) {
        let (i, mut live, mut v) = (global_idx().x, false, 0.0);
        for s in 0..steps {
            live = i < n && s as usize <= i;
            if live {
                v = v * 0.5 + x[i];
            }
        }
        if live {
            out[i] = v;
        }
    }

    /// Indices are shifted by a loop's counter.
    #[kernel(block = 256)]
    pub fn walsh(data: &mut [f32], log_n: u32, #[shared] x: &mut [f32]) {
        let (t, n) = (thread_idx().x, 1usize << log_n);
        let data = &mut data[block_idx().x * n..][..n];
        for i in (t..n).step_by(256) {
            x[i] = data[i];
        }
        sync_threads();
        for s in 0..log_n {
            for i in (t..n / 2).step_by(256) {
                let lo = i + (i >> s << s);
                let hi = lo + (1 << s);
                (x[lo], x[hi]) = (x[lo] + x[hi], x[lo] - x[hi]);
            }
            sync_threads();
        }
        for i in (t..n).step_by(256) {
            data[i] = x[i];
        }
    }

    /// Indices pass through a small array.
    #[kernel]
    pub fn three_rows(src: &[f32], out: &mut [f32], w: usize, h: usize) {
        let Dim3 { x, y, .. } = global_idx();
        if x >= w || y >= h {
            return;
        }
        let mut sum = 0.0;
        for row in [y.saturating_sub(1), y, (y + 1).min(h - 1)] {
            sum += src[row * w + x];
        }
        out[y * w + x] = sum;
    }

    /// A short constant loop reads adjacent bytes.
    #[kernel(block = 128)]
    pub fn byte_dot(a: &[i8], b: &[i8], y: &mut [i32]) {
        let (row, n, mut sum) = (global_idx().x / 32, b.len() / 16, 0);
        for j in (warp::lane()..n).step_by(32) {
            for k in 0..16 {
                sum += a[16 * (row * n + j) + k] as i32 * b[16 * j + k] as i32;
            }
        }
        let sum = warp::sum(sum);
        if warp::lane() == 0 {
            y[row] = sum;
        }
    }

    /// A loop has a guarded load.
    #[kernel]
    pub fn fir(x: &[f32], taps: &[f32], y: &mut [f32]) {
        let (i, mut sum) = (global_idx().x, 0.0);
        if i >= y.len() {
            return;
        }
        for k in 0..taps.len() {
            let j = (i + k) as isize - 16;
            if j >= 0 && j < x.len() as isize {
                sum += x[j as usize] * taps[k];
            }
        }
        y[i] = sum;
    }

    /// A nest has short counts that only the launch knows, and indexes a tensor.
    #[kernel]
    pub fn pool(x: &Tensor<f32, 3>, y: &mut Tensor<f32, 3>, k: usize) {
        let (Dim3 { x: c, y: r, z: p }, [planes, h, w], mut sum) = (global_idx(), x.shape(), 0.0);
        if c >= w || r >= h || p >= planes {
            return;
        }
        for dr in 0..k {
            for dc in 0..k {
                if r + dr < h && c + dc < w {
                    sum += x[[p, r + dr, c + dc]];
                }
            }
        }
        y[[p, r, c]] = sum;
    }

    /// Each thread has a wide element.
    #[kernel]
    pub fn wide(rows: &mut [[f32; 9]], s: f32) {
        let Some(r) = rows.get_mut(global_idx().x) else { return };
        for v in r {
            *v *= s;
        }
    }

    /// Two loops read one table that all threads share.
    #[kernel]
    pub fn key_range(sorted: &[u32], keys: &[u32], out: &mut [u32]) {
        let Some(&key) = keys.get(global_idx().x) else { return };
        out[global_idx().x] = (sorted.partition_point(|&v| v <= key + 9) - sorted.partition_point(|&v| v < key)) as u32;
    }

    /// Merged threads would be too few to load the multiprocessors evenly.
    #[kernel]
    pub fn waves(a: &[f32], out: &mut [f32], w: usize, h: usize) {
        let Dim3 { x, y, .. } = global_idx();
        if x >= w || y >= h {
            return;
        }
        out[y * w + x] = a.iter().map(|a| (a * x as f32 - y as f32 * 0.01).exp()).sum();
    }

    /// Whole elements are loaded at indices from memory.
    #[kernel]
    pub fn list_sum(nodes: &[[u32; 4]], out: &mut [u32]) {
        let (i, mut sum) = (global_idx().x, 0u32);
        if i >= out.len() {
            return;
        }
        let mut at = i;
        while at != 0 {
            let [next, a, b, c] = nodes[at];
            (at, sum) = (next as usize, sum.wrapping_add(a ^ b ^ c));
        }
        out[i] = sum;
    }
}

fn flag(contest: &mut Contest) -> Result<Outcome> {
    let (n, steps) = (contest.size((1 << 24) + 1, 301), 4u32);
    let (x, out) = (contest.random::<f32>(n)?, contest.random(n)?);
    let (params, work) = (params![x, out, n, steps], Work { bytes: 8 * n, flops: 8 * n });
    let plan = Plan { size: "2^24 + 1".into(), threads: Threads::line(n), params, work };
    let reference = |out: &mut [f32]| out.iter_mut().zip(x.host()).skip(3).for_each(|(out, x)| *out = 1.875 * x);
    contest.run(plan, out, |out, to| to.launch(kernels::flag(&x.ours, out, n, steps)), reference)
}

fn walsh(contest: &mut Contest) -> Result<Outcome> {
    let (rows, log_n) = contest.size((4096, 12u32), (3, 9));
    let n = 1 << log_n;
    let data = contest.random::<f32>(rows * n)?;
    let work = Work { bytes: 8 * rows * n, flops: rows * n * log_n as usize };
    let (threads, params) = (Threads::fixed([rows, 1], [256, 1]), params![data, log_n]);
    let reference = |data: &mut [f32]| {
        for row in data.chunks_mut(n) {
            let old = row.to_vec();
            let term = |i: usize, j: usize| if (i & j).count_ones().is_multiple_of(2) { old[j] } else { -old[j] };
            row.iter_mut().enumerate().for_each(|(i, sum)| *sum = (0..n).map(|j| term(i, j)).sum());
        }
    };
    let plan = Plan { size: extent([rows, n]), threads, params, work };
    contest.run(plan, data, |data, to| to.launch(kernels::walsh(data, log_n, n)), reference)
}

fn three_rows(contest: &mut Contest) -> Result<Outcome> {
    let (w, h) = contest.size((4096, 4096), (45, 19));
    let (src, out) = (contest.random::<f32>(w * h)?, contest.random(w * h)?);
    let (params, work) = (params![src, out, w as i32, h as i32], Work { bytes: 8 * w * h, flops: 2 * w * h });
    let plan = Plan { size: extent([w, h]), threads: Threads::plane(w, h), params, work };
    let reference = |out: &mut [f32]| {
        let src = src.host();
        for i in 0..w * h {
            out[i] = src[i.checked_sub(w).unwrap_or(i)] + src[i] + src.get(i + w).unwrap_or(&src[i]);
        }
    };
    contest.run(plan, out, |out, to| to.launch(kernels::three_rows(&src.ours, out, w, h)), reference)
}

fn byte_dot(contest: &mut Contest) -> Result<Outcome> {
    let (rows, n) = contest.size((16384, 8192), (8, 656));
    let (a, b, y) = (contest.random::<i8>(rows * n)?, contest.random::<i8>(n)?, contest.random::<i32>(rows)?);
    let (params, work) = (params![a, b, y, n as i32 / 16], Work { bytes: rows * n, flops: 0 });
    let plan = Plan { size: extent([rows, n]), threads: Threads::fixed([rows / 4, 1], [128, 1]), params, work };
    let reference = |y: &mut [i32]| {
        let b = b.host();
        for (y, row) in y.iter_mut().zip(a.host().chunks(n)) {
            *y = row.iter().zip(&b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, y, |y, to| to.launch(kernels::byte_dot(&a.ours, &b.ours, y)), reference)
}

fn fir(contest: &mut Contest) -> Result<Outcome> {
    let (n, m) = (contest.size(1 << 23, 301), 33);
    let (x, taps, y) = (contest.random::<f32>(n)?, contest.random::<f32>(m)?, contest.random(n)?);
    let (params, work) = (params![x, taps, y, n as i32, m as i32], Work { bytes: 8 * n, flops: 2 * n * m });
    let plan = Plan { size: format!("{}, {m} taps", count(n)), threads: Threads::line(n), params, work };
    let reference = |y: &mut [f32]| {
        let (x, taps) = (x.host(), taps.host());
        for i in 0..n {
            y[i] = (0..m).filter_map(|k| Some(x.get((i + k).checked_sub(16)?)? * taps[k])).sum();
        }
    };
    contest.run(plan, y, |y, to| to.launch(kernels::fir(&x.ours, &taps.ours, y)), reference)
}

fn pool(contest: &mut Contest) -> Result<Outcome> {
    let (shape @ [planes, h, w], k) = (contest.size([128, 256, 256], [3, 7, 13]), 3);
    let n = planes * h * w;
    let (x, y) = (contest.random::<f32>(n)?, contest.random(n)?);
    let params = params![x, y, planes as i32, h as i32, w as i32, k as i32];
    let work = Work { bytes: 8 * n, flops: n * k * k };
    let plan = Plan { size: extent(shape), threads: Threads::AtLeast([w, h, planes]), params, work };
    let reference = |y: &mut [f32]| {
        let x = x.host();
        for i in 0..n {
            let (rows, columns) = (k.min(h - i / w % h), k.min(w - i % w));
            y[i] = (0..rows).flat_map(|row| &x[i + row * w..][..columns]).sum();
        }
    };
    contest.run(plan, y, |y, to| to.launch(kernels::pool(&x.ours.view(shape)?, &mut y.view_mut(shape)?, k)), reference)
}

fn wide(contest: &mut Contest) -> Result<Outcome> {
    let (n, s) = (contest.size(1 << 22, 301), -1.0f32);
    let rows = contest.random::<[f32; 9]>(n)?;
    let (params, work) = (params![rows, s, n as i32], Work { bytes: 72 * n, flops: 9 * n });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |rows: &mut [[f32; 9]]| rows.as_flattened_mut().iter_mut().for_each(|v| *v *= s);
    contest.run(plan, rows, |rows, to| to.launch(kernels::wide(rows, s)), reference)
}

fn key_range(contest: &mut Contest) -> Result<Outcome> {
    let (n, m) = contest.size((1 << 23, 1 << 16), (301, 77));
    let sorted = contest.generate(m, |i, rng| 4 * i as u32 + rng.u32(..4))?;
    let (keys, out) = (contest.generate(n, |_, rng| rng.u32(..4 * m as u32))?, contest.random(n)?);
    let (params, work) = (params![sorted, keys, out, m as i32, n as i32], Work { bytes: 8 * n, flops: 0 });
    let plan = Plan { size: format!("{} in {}", count(n), count(m)), threads: Threads::line(n), params, work };
    let reference = |out: &mut [u32]| {
        let sorted = sorted.host();
        for (out, key) in out.iter_mut().zip(keys.host()) {
            *out = sorted.iter().filter(|v| (key..key + 10).contains(v)).count() as u32;
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, out, |out, to| to.launch(kernels::key_range(&sorted.ours, &keys.ours, out)), reference)
}

fn waves(contest: &mut Contest) -> Result<Outcome> {
    let (w, h, m) = contest.size((576, 512, 256), (13, 7, 9));
    let (a, out) = (contest.random_in(-0.002..0.002, m)?, contest.random(w * h)?);
    let (params, work) =
        (params![a, out, w as i32, h as i32, m as i32], Work { bytes: 4 * w * h, flops: 4 * w * h * m });
    let plan = Plan { size: extent([w, h, m]), threads: Threads::plane(w, h), params, work };
    let reference = |out: &mut [f32]| {
        let a = a.host();
        for i in 0..w * h {
            out[i] = a.iter().map(|a| (a * (i % w) as f32 - (i / w) as f32 * 0.01).exp()).sum();
        }
    };
    contest.run(plan, out, |out, to| to.launch(kernels::waves(&a.ours, out, w, h)), reference)
}

fn list_sum(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(1 << 20, 301);
    let nodes = contest.generate(n, |i, rng| [rng.u32(..i.max(1) as u32), rng.u32(..), rng.u32(..), rng.u32(..)])?;
    let out = contest.random(n)?;
    let (params, work) = (params![nodes, out, n], Work { bytes: 20 * n, flops: 0 });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |out: &mut [u32]| {
        out[0] = 0;
        for (i, [next, a, b, c]) in nodes.host().into_iter().enumerate().skip(1) {
            out[i] = out[next as usize].wrapping_add(a ^ b ^ c);
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, out, |out, to| to.launch(kernels::list_sum(&nodes.ours, out)), reference)
}
