//! Layers of convolutional networks, and of quantised language models after llama.cpp.

use std::array;

use kernel_runtime::f16;

use super::*;

family!("inference.cu": im2col FromData, depthwise_conv FromData, q4_q8_dot FromData, swiglu_half FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Copies each padded patch of an image into a column, so that a convolution becomes a matrix product.
    #[kernel]
    pub fn im2col(image: &Tensor<f32, 3>, columns: &mut Tensor<f32, 3>, size: usize, stride: usize, pad: usize) {
        let Dim3 { x, y, z: channel } = global_idx();
        let [channels, height, width] = image.shape();
        let [_, out_height, out_width] = columns.shape();
        if x >= out_width || y >= out_height || channel >= channels {
            return;
        }
        for ky in 0..size {
            for kx in 0..size {
                let source = ((y * stride + ky).checked_sub(pad), (x * stride + kx).checked_sub(pad));
                columns[[(channel * size + ky) * size + kx, y, x]] = match source {
                    (Some(row), Some(column)) if row < height && column < width => image[[channel, row, column]],
                    _ => 0.0,
                };
            }
        }
    }

    /// Convolves each channel with its own 5 × 5 filter and applies ReLU6. Channels are the last axis.
    #[kernel]
    pub fn depthwise_conv(input: &Tensor<f32, 4>, filters: &Tensor<f32, 3>, bias: &[f32], out: &mut Tensor<f32, 4>) {
        let Dim3 { x: c, y: pixel, z: image } = global_idx();
        let [batch, height, width, channels] = input.shape();
        if c >= channels || pixel >= height * width || image >= batch {
            return;
        }
        let (y, x) = (pixel / width, pixel % width);
        let mut sum = bias[c];
        for ky in 0..5 {
            for kx in 0..5 {
                let (row, column) = ((y + ky) as isize - 2, (x + kx) as isize - 2);
                if row >= 0 && row < height as isize && column >= 0 && column < width as isize {
                    sum += filters[[ky, kx, c]] * input[[image, row as usize, column as usize, c]];
                }
            }
        }
        out[[image, y, x, c]] = sum.clamp(0.0, 6.0);
    }

    /// 32 weights of 4 bits, offset by 8. The low nibbles are the first 16.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    pub struct BlockQ4 {
        pub scale: f16,
        pub nibbles: [u8; 16],
    }

    /// 32 activations of 8 bits, with their scaled sum.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(4))]
    pub struct BlockQ8 {
        pub scale: f16,
        pub sum: f16,
        pub values: [i8; 32],
    }

    #[device]
    fn block_dot(w: &BlockQ4, x: &BlockQ8) -> f32 {
        let mut dot = 0;
        for (j, &byte) in w.nibbles.iter().enumerate() {
            dot += i32::from(byte & 15) * i32::from(x.values[j]) + i32::from(byte >> 4) * i32::from(x.values[j + 16]);
        }
        w.scale.to_f32() * (dot as f32 * x.scale.to_f32() - 8.0 * x.sum.to_f32())
    }

    /// Multiplies 4-bit weights by 8-bit activations, with a warp for each row.
    #[kernel(block = [32, 4])]
    pub fn q4_q8_dot(weights: &[BlockQ4], x: &[BlockQ8], out: &mut [f32]) {
        let (lane, row) = (thread_idx().x, block_idx().x * 4 + thread_idx().y);
        if row >= out.len() {
            return;
        }
        let weights = &weights[row * x.len()..(row + 1) * x.len()];
        let partial: f32 = (lane..x.len()).step_by(32).map(|b| block_dot(&weights[b], &x[b])).sum();
        let total = warp::sum(partial);
        if lane == 0 {
            out[row] = total;
        }
    }

    /// Gates a feed-forward layer in half precision, two values at a time.
    #[kernel]
    pub fn swiglu_half(gate: &[[f16; 2]], up: &[[f16; 2]], out: &mut [[f16; 2]]) {
        let i = global_idx().x;
        if let Some(out) = out.get_mut(i) {
            let silu = gate[i].map(|g| {
                let g = g.to_f32();
                f16::from_f32(g / (1.0 + (-g).exp()))
            });
            *out = [silu[0] * up[i][0], silu[1] * up[i][1]];
        }
    }
}

fn im2col(contest: &mut Contest) -> Result<Outcome> {
    let (shape @ [channels, height, width], stride) = contest.size(([96, 224, 224], 1), ([3, 9, 14], 2));
    let (size, pad) = (3, 1);
    let [out_height, out_width] = [height, width].map(|len: usize| (len + 2 * pad - size) / stride + 1);
    let out_shape = [channels * size * size, out_height, out_width];
    let (n, out_n) = (channels * height * width, out_shape.iter().product());
    let (image, columns) = (contest.random::<f32>(n)?, contest.random(out_n)?);
    let params = params![image, columns, channels, height, width, out_height, out_width, size, stride, pad];
    let (threads, work) =
        (Threads::AtLeast([out_width, out_height, channels]), Work { bytes: 4 * (n + out_n), flops: 0 });
    let plan = Plan { size: extent(shape), threads, params, work };
    let reference = |columns: &mut [f32]| {
        let image = image.host();
        for (i, value) in columns.iter_mut().enumerate() {
            let (k, y, x) = (i / out_width / out_height, i / out_width % out_height, i % out_width);
            let [row, column] = [y * stride + k / size % size, x * stride + k % size].map(|v| v.wrapping_sub(pad));
            let inside = row < height && column < width;
            *value = if inside { image[(k / size / size * height + row) * width + column] } else { 0.0 };
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        columns,
        |columns, to| {
            to.launch(kernels::im2col(&image.ours.view(shape)?, &mut columns.view_mut(out_shape)?, size, stride, pad))
        },
        reference,
    )
}

fn depthwise_conv(contest: &mut Contest) -> Result<Outcome> {
    let shape @ [batch, height, width, channels] = contest.size([64, 28, 28, 256], [2, 6, 7, 5]);
    let n = shape.iter().product();
    let (input, out) = (contest.random::<f32>(n)?, contest.random(n)?);
    let (filters, bias) = (contest.random::<f32>(25 * channels)?, contest.random::<f32>(channels)?);
    let params = params![input, filters, bias, out, batch, height, width, channels];
    let (threads, work) = (Threads::AtLeast([channels, height * width, batch]), Work { bytes: 8 * n, flops: 50 * n });
    let plan = Plan { size: extent(shape), threads, params, work };
    let reference = |out: &mut [f32]| {
        let (input, filters, bias) = (input.host(), filters.host(), bias.host());
        for (i, out) in out.iter_mut().enumerate() {
            let (c, pixel) = (i % channels, i / channels);
            let (image, y, x) = (pixel / width / height, pixel / width % height, pixel % width);
            let taps = (0..25).filter_map(|k: usize| {
                let [row, column] = [y + k / 5, x + k % 5].map(|v| v.wrapping_sub(2));
                (row < height && column < width).then(|| {
                    filters[k * channels + c] * input[((image * height + row) * width + column) * channels + c]
                })
            });
            *out = (bias[c] + taps.sum::<f32>()).clamp(0.0, 6.0);
        }
    };
    contest.run(
        plan,
        out,
        |out, to| {
            let (input, filters) = (input.ours.view(shape)?, filters.ours.view([5, 5, channels])?);
            to.launch(kernels::depthwise_conv(&input, &filters, &bias.ours, &mut out.view_mut(shape)?))
        },
        reference,
    )
}

fn q4_q8_dot(contest: &mut Contest) -> Result<Outcome> {
    let (rows, blocks): (usize, usize) = contest.size((11008, 128), (7, 41));
    let weights = contest
        .generate(rows * blocks, |_, rng| kernels::BlockQ4 { scale: f16::random(rng), nibbles: Sample::random(rng) })?;
    let x = contest.generate(blocks, |_, rng| {
        let (scale, values) = (f16::from_f32(0.01 + 0.01 * rng.f32()), <[i8; 32]>::random(rng));
        let sum = f16::from_f32(scale.to_f32() * values.map(f32::from).iter().sum::<f32>());
        kernels::BlockQ8 { scale, sum, values }
    })?;
    let out = contest.random(rows)?;
    let work = Work { bytes: 18 * rows * blocks + 36 * blocks + 4 * rows, flops: 5 * rows * blocks };
    let (threads, params) = (Threads::fixed([rows.div_ceil(4), 1], [32, 4]), params![weights, x, out, rows, blocks]);
    let plan = Plan { size: extent([rows, 32 * blocks]), threads, params, work };
    let reference = |out: &mut [f32]| {
        let x = x.host();
        for (out, row) in out.iter_mut().zip(weights.host().chunks(blocks)) {
            let dots = row.iter().zip(&x).map(|(w, x)| {
                let term = |j: usize| f32::from((w.nibbles[j % 16] >> (j / 16 * 4)) & 15) * f32::from(x.values[j]);
                w.scale.to_f32() * ((0..32).map(term).sum::<f32>() * x.scale.to_f32() - 8.0 * x.sum.to_f32())
            });
            *out = dots.sum();
        }
    };
    contest.run(plan, out, |out, to| to.launch(kernels::q4_q8_dot(&weights.ours, &x.ours, out)), reference)
}

fn swiglu_half(contest: &mut Contest) -> Result<Outcome> {
    let (tokens, hidden) = contest.size((384, 11008), (3, 334));
    let n = tokens * hidden / 2;
    let (gate, up, out) = (contest.random::<[f16; 2]>(n)?, contest.random::<[f16; 2]>(n)?, contest.random(n)?);
    let (params, work) = (params![gate, up, out, n], Work { bytes: 12 * n, flops: 8 * n });
    let plan = Plan { size: extent([tokens, hidden]), threads: Threads::line(n), params, work };
    let reference = |out: &mut [[f16; 2]]| {
        let (gate, up, silu) = (gate.host(), up.host(), |g: f32| f16::from_f32(g / (1.0 + (-g).exp())));
        (0..n).for_each(|i| out[i] = array::from_fn(|k| silu(gate[i][k].to_f32()) * up[i][k]));
    };
    // The last bit of an exponential now and then decides a rounding to half precision.
    contest.agreement = Agreement::Mostly;
    contest.run(plan, out, |out, to| to.launch(kernels::swiglu_half(&gate.ours, &up.ours, out)), reference)
}
