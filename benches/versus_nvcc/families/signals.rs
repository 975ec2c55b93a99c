//! Signal processing and coding: transforms, correlation and packing.

use std::f32::consts::{PI, TAU};

use kernel_runtime::Complex32;

use super::*;

family!(
    "signals.cu":
    fft_radix_4 LooselyBound, dct_8x8 FromData, wavelet_5_3 LooselyBound, code_correlate FromData, pack_bits FromData
);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Does one radix-4 pass of a Stockham FFT, which joins transforms of `span` points, a power of two.
    #[kernel]
    pub fn fft_radix_4(input: &[Complex<f32>], output: &mut [Complex<f32>], span: usize) {
        let (j, quarter) = (global_idx().x, input.len() / 4);
        if j >= quarter {
            return;
        }
        let k = j & (span - 1);
        let w = Complex::cis(-std::f32::consts::FRAC_PI_2 * k as f32 / span as f32);
        let w2 = w * w;
        let [a, b, c, d] =
            [input[j], input[j + quarter] * w, input[j + 2 * quarter] * w2, input[j + 3 * quarter] * (w2 * w)];
        let turned = Complex::new(b.im - d.im, d.re - b.re);
        let results = [(a + c) + (b + d), (a - c) + turned, (a + c) - (b + d), (a - c) - turned];
        for (r, value) in results.into_iter().enumerate() {
            output[4 * (j - k) + k + r * span] = value;
        }
    }

    /// Transforms each 8 × 8 block of a picture, and divides by the quantiser's steps, as JPEG does.
    #[kernel(block = [32, 8])]
    pub fn dct_8x8(pixels: &[u8], basis: &[f32], steps: &[f32], out: &mut [f32], width: usize) {
        let (tile, rows) = (shared::<[[f32; 32]; 8]>(), shared::<[[f32; 32]; 8]>());
        let cosines = shared::<[[f32; 9]; 8]>();
        let (tx, ty) = (thread_idx().x, thread_idx().y);
        let (i, u) = (global_idx().y * width + global_idx().x, tx % 8);
        tile[ty][tx] = f32::from(pixels[i]) - 128.0;
        if tx < 8 {
            cosines[ty][tx] = basis[ty * 8 + tx];
        }
        sync_threads();
        rows[ty][tx] = (0..8).map(|k| cosines[u][k] * tile[ty][tx - u + k]).sum();
        sync_threads();
        let coefficient: f32 = (0..8).map(|k| cosines[ty][k] * rows[k][tx]).sum();
        out[i] = coefficient / steps[ty * 8 + u];
    }

    /// Reflects a position that may be just outside `0..len`.
    #[device]
    fn mirror(position: isize, len: usize) -> usize {
        let position = position.unsigned_abs();
        if position < len { position } else { 2 * (len - 1) - position }
    }

    /// Splits each row into a low and a high band, by the reversible lifting of JPEG 2000.
    #[kernel]
    pub fn wavelet_5_3(rows: &Tensor<i16, 2>, bands: &mut Tensor<i16, 2>) {
        let (pair, y) = (global_idx().x, global_idx().y);
        let [height, width] = rows.shape();
        if pair < width / 2 && y < height {
            let at = |offset: isize| i32::from(rows[[y, mirror(2 * pair as isize + offset, width)]]);
            let detail = |offset: isize| at(offset) - ((at(offset - 1) + at(offset + 1)) >> 1);
            let high = detail(1);
            let low = at(0) + ((detail(-1) + high + 2) >> 2);
            bands[[y, pair]] = low as i16;
            bands[[y, width / 2 + pair]] = high as i16;
        }
    }

    /// Correlates a signal with each satellite's code at each lag. A warp has one lag, and a word has four samples.
    #[kernel(block = 256)]
    pub fn code_correlate(signal: &[[i8; 4]], codes: &[[i8; 4]], out: &mut [i32], len: usize, lags: usize) {
        let (lag, lane, satellite) = (global_idx().x / 32, thread_idx().x % 32, block_idx().y);
        if lag >= lags {
            return;
        }
        let (window, code) = (&signal[lag..lag + len], &codes[satellite * len..][..len]);
        let mut sum = 0;
        for i in (lane..len).step_by(32) {
            sum += window[i].iter().zip(&code[i]).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>();
        }
        let total = warp::sum(sum);
        if lane == 0 {
            out[satellite * lags + lag] = total;
        }
    }

    /// Packs samples of `bits` bits each into a stream, one word to a thread.
    #[kernel]
    pub fn pack_bits(samples: &[u16], stream: &mut [u32], bits: usize) {
        let i = global_idx().x;
        let Some(slot) = stream.get_mut(i) else { return };
        let (mut next, spent) = (32 * i / bits, 32 * i % bits);
        let mut word = u32::from(samples[next]) >> spent;
        let mut filled = bits - spent;
        next += 1;
        while filled < 32 && next < samples.len() {
            word |= u32::from(samples[next]) << filled;
            filled += bits;
            next += 1;
        }
        *slot = word;
    }
}

impl Sample for Complex32 {
    fn random(rng: &mut fastrand::Rng) -> Self {
        Self::new(f32::random(rng), f32::random(rng))
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.re, self.im].numbers()
    }
}

fn fft_radix_4(contest: &mut Contest) -> Result<Outcome> {
    let (n, span) = contest.size((1 << 24, 1024), (1024, 16));
    let (input, output) = (contest.random::<Complex32>(n)?, contest.random(n)?);
    let mut params = params![input, output, span, n];
    // A twin's signature cannot spell a generic element.
    params[..2].iter_mut().for_each(|param| param.ty = "*f32x2".into());
    let work = Work { bytes: 16 * n, flops: 50 * n / 4 };
    let plan = Plan { size: count(n), threads: Threads::line(n / 4), params, work };
    let reference = |output: &mut [Complex32]| {
        let input = input.host();
        for i in 0..n {
            let (j, turns) = (i / (4 * span) * span + i % span, (i % (4 * span)) as f32 / (4 * span) as f32);
            output[i] = (0..4).map(|r| input[j + r * n / 4] * Complex32::cis(-TAU * turns * r as f32)).sum();
        }
    };
    contest.run(plan, output, |output, to| to.launch(kernels::fft_radix_4(&input.ours, output, span)), reference)
}

fn dct_8x8(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((7680, 4320), (64, 24));
    let n = width * height;
    let (pixels, out) = (contest.random::<u8>(n)?, contest.random(n)?);
    let steps = contest.random_in(8.0..64.0, 64)?;
    let basis = contest.generate(64, |i, _| match i / 8 {
        0 => 0.125f32.sqrt(),
        u => 0.5 * (PI * (u * (2 * (i % 8) + 1)) as f32 / 16.0).cos(),
    })?;
    let (params, work) = (params![pixels, basis, steps, out, width], Work { bytes: 5 * n, flops: 34 * n });
    let threads = Threads::fixed([width / 32, height / 8], [32, 8]);
    let plan = Plan { size: extent([width, height]), threads, params, work };
    let reference = |out: &mut [f32]| {
        let (pixels, basis, steps) = (pixels.host(), basis.host(), steps.host());
        for i in 0..n {
            let (u, v) = (i % 8, i / width % 8);
            let pixel = |x: usize, y: usize| f32::from(pixels[i - v * width - u + y * width + x]) - 128.0;
            let terms = (0..64).map(|k| basis[u * 8 + k % 8] * basis[v * 8 + k / 8] * pixel(k % 8, k / 8));
            out[i] = terms.sum::<f32>() / steps[v * 8 + u];
        }
    };
    contest.run(
        plan,
        out,
        |out, to| to.launch(kernels::dct_8x8(&pixels.ours, &basis.ours, &steps.ours, out, width)),
        reference,
    )
}

fn wavelet_5_3(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((2560, 1440), (46, 9));
    let (n, half, shape) = (width * height, width / 2, [height, width]);
    let (rows, bands) = (contest.generate(n, |_, rng| rng.i16(-2048..2048))?, contest.random(n)?);
    let (params, work) = (params![rows, bands, width, height], Work { bytes: 4 * n, flops: 0 });
    let plan = Plan { size: extent([width, height]), threads: Threads::plane(half, height), params, work };
    let reference = |bands: &mut [i16]| {
        for (row, bands) in rows.host().chunks(width).zip(bands.chunks_mut(width)) {
            let (low, high) = bands.split_at_mut(half);
            for k in 0..half {
                high[k] = row[2 * k + 1] - ((row[2 * k] + row[(2 * k + 2).min(width - 2)]) >> 1);
                low[k] = row[2 * k] + ((high[k.saturating_sub(1)] + high[k] + 2) >> 2);
            }
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        bands,
        |bands, to| to.launch(kernels::wavelet_5_3(&rows.ours.view(shape)?, &mut bands.view_mut(shape)?)),
        reference,
    )
}

fn code_correlate(contest: &mut Contest) -> Result<Outcome> {
    let (satellites, lags, len) = contest.size((32, 4092, 2046), (3, 13, 75));
    let (signal, out) = (contest.random::<[i8; 4]>(lags + len)?, contest.random(satellites * lags)?);
    let codes = contest.generate(satellites * len, |_, rng| [(); 4].map(|()| if rng.bool() { 1i8 } else { -1 }))?;
    let work = Work { bytes: 4 * (satellites + 1) * (lags + len), flops: 0 };
    let (threads, params) =
        (Threads::fixed([lags.div_ceil(8), satellites], [256, 1]), params![signal, codes, out, len, lags]);
    let plan = Plan { size: extent([satellites, lags, 4 * len]), threads, params, work };
    let reference = |out: &mut [i32]| {
        let (signal, codes) = (signal.host(), codes.host());
        for (i, sum) in out.iter_mut().enumerate() {
            let (window, code) = (signal[i % lags..].as_flattened(), codes[i / lags * len..][..len].as_flattened());
            *sum = window.iter().zip(code).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        out,
        |out, to| to.launch(kernels::code_correlate(&signal.ours, &codes.ours, out, len, lags)),
        reference,
    )
}

fn pack_bits(contest: &mut Contest) -> Result<Outcome> {
    let (n, bits) = (contest.size(1usize << 26, 1001), 11);
    let words = (n * bits).div_ceil(32);
    let (samples, stream) = (contest.generate(n, |_, rng| rng.u16(..1 << bits))?, contest.random(words)?);
    let (params, work) = (params![samples, stream, bits, n, words], Work { bytes: 2 * n + 4 * words, flops: 0 });
    let plan = Plan { size: count(n), threads: Threads::line(words), params, work };
    let reference = |stream: &mut [u32]| {
        let samples = samples.host();
        stream.fill(0);
        (0..n * bits).for_each(|i| stream[i / 32] |= u32::from((samples[i / bits] >> (i % bits)) & 1) << (i % 32));
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, stream, |stream, to| to.launch(kernels::pack_bits(&samples.ours, stream, bits)), reference)
}
