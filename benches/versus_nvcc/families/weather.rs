//! Kernels from models of the weather, the ocean and terrain.

use super::*;

family!("weather.cu": semi_lagrange FromData, warm_rain FromData, ocean_pressure FromData, flow_direction FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Advects a tracer, by interpolating it where each cell's air was one step ago.
    #[kernel]
    pub fn semi_lagrange(
        q: &Tensor<f32, 2>,
        u: &Tensor<f32, 2>,
        v: &Tensor<f32, 2>,
        next: &mut Tensor<f32, 2>,
        dt: f32,
    ) {
        let Dim3 { x, y, .. } = global_idx();
        let [rows, cols] = q.shape();
        if x >= cols || y >= rows {
            return;
        }
        let from_x = (x as f32 - dt * u[[y, x]]).clamp(0.0, (cols - 1) as f32);
        let from_y = (y as f32 - dt * v[[y, x]]).clamp(0.0, (rows - 1) as f32);
        let (i, j) = ((from_x as usize).min(cols - 2), (from_y as usize).min(rows - 2));
        let (s, t) = (from_x - i as f32, from_y - j as f32);
        let lerp = |a: f32, b: f32, t: f32| a + t * (b - a);
        next[[y, x]] = lerp(lerp(q[[j, i]], q[[j, i + 1]], s), lerp(q[[j + 1, i]], q[[j + 1, i + 1]], s), t);
    }

    /// Gives the flux of rain out of a layer, from the flux into it, after Kessler.
    #[device]
    pub fn rain_below(flux: f32, kelvin: f32, pressure: f32, water: f32) -> f32 {
        let saturation = 380.0 / pressure * (17.27 * (kelvin - 273.0) / (kelvin - 36.0)).exp();
        let excess = water - saturation;
        if excess > 0.0 {
            flux + 0.1 * (excess - 0.001).max(0.0) + 2.2 * excess * flux.powf(0.875)
        } else {
            (flux + 0.05 * excess * flux.sqrt()).max(0.0)
        }
    }

    /// Lets rain form, grow and evaporate on its way down each column.
    #[kernel]
    pub fn warm_rain(kelvin: &Tensor<f32, 3>, water: &Tensor<f32, 3>, pressure: &[f32], rain: &mut Tensor<f32, 3>) {
        let Dim3 { x, y, .. } = global_idx();
        let [levels, rows, cols] = kelvin.shape();
        if x < cols && y < rows {
            let mut flux = 0.0;
            for k in (0..levels).rev() {
                flux = rain_below(flux, kelvin[[k, y, x]], pressure[k], water[[k, y, x]]);
                rain[[k, y, x]] = flux;
            }
        }
    }

    /// Gives the density of sea water less 1000 kg/m³, by UNESCO's polynomial.
    #[device]
    pub fn density_anomaly(t: f64, s: f64) -> f64 {
        let horner = |terms: &[f64]| terms.iter().rev().fold(0.0, |sum, term| sum * t + term);
        let fresh = horner(&[-0.157406, 6.793952e-2, -9.09529e-3, 1.001685e-4, -1.120083e-6, 6.536332e-9]);
        let linear = horner(&[0.824493, -4.0899e-3, 7.6438e-5, -8.2467e-7, 5.3875e-9]);
        fresh + s * (linear + s.sqrt() * horner(&[-5.72466e-3, 1.0227e-4, -1.6546e-6]) + 4.8314e-4 * s)
    }

    /// Integrates the hydrostatic pressure down each column, as far as the sea floor.
    #[kernel]
    pub fn ocean_pressure(celsius: &[f64], salt: &[f64], thickness: &[f64], wet_levels: &[u32], pressure: &mut [f64]) {
        let (column, columns) = (global_idx().x, wet_levels.len());
        let Some(&wet) = wet_levels.get(column) else { return };
        let mut above = 0.0;
        for (k, dz) in thickness.iter().enumerate().take(wet as usize) {
            let cell = k * columns + column;
            let weight = 9.81 * dz * density_anomaly(celsius[cell], salt[cell]);
            pressure[cell] = above + 0.5 * weight;
            above += weight;
        }
    }

    /// The steps to a cell's neighbours, clockwise from the east.
    #[device]
    pub const COMPASS: [(i32, i32); 8] = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)];

    /// Gives each cell the D8 code of its steepest way down, or 0 in a pit.
    #[kernel]
    pub fn flow_direction(elevation: &[f32], codes: &mut [u8], width: i32, height: i32) {
        let (x, y) = (global_idx().x as i32, global_idx().y as i32);
        if x >= width || y >= height {
            return;
        }
        let here = elevation[(y * width + x) as usize];
        let (mut steepest, mut code) = (0.0, 0);
        for (k, &(dx, dy)) in COMPASS.iter().enumerate() {
            let (nx, ny) = (x + dx, y + dy);
            if !(0..width).contains(&nx) || !(0..height).contains(&ny) {
                continue;
            }
            let fall = here - elevation[(ny * width + nx) as usize];
            let slope = if k % 2 == 1 { fall * std::f32::consts::FRAC_1_SQRT_2 } else { fall };
            if slope > steepest {
                (steepest, code) = (slope, 1 << k);
            }
        }
        codes[(y * width + x) as usize] = code;
    }
}

fn semi_lagrange(contest: &mut Contest) -> Result<Outcome> {
    let shape @ [rows, cols] = contest.size([3000, 4096], [19, 45]);
    let (n, dt) = (rows * cols, 0.5f32);
    let u = contest.generate(n, |i, rng| 9.0 * ((i / cols) as f32 * 0.01).cos() + rng.f32())?;
    let v = contest.generate(n, |i, rng| 6.0 * ((i % cols) as f32 * 0.01).sin() - rng.f32())?;
    let (q, next) = (contest.random::<f32>(n)?, contest.random(n)?);
    let (params, work) = (params![q, u, v, next, dt, rows, cols], Work { bytes: 16 * n, flops: 15 * n });
    let plan = Plan { size: extent(shape), threads: Threads::plane(cols, rows), params, work };
    let reference = |next: &mut [f32]| {
        let (q, u, v) = (q.host(), u.host(), v.host());
        let hat = |from: f32, at: usize| (1.0 - (from - at as f32).abs()).max(0.0);
        for i in 0..n {
            let x = ((i % cols) as f32 - dt * u[i]).clamp(0.0, (cols - 1) as f32);
            let y = ((i / cols) as f32 - dt * v[i]).clamp(0.0, (rows - 1) as f32);
            next[i] = (0..n).map(|j| q[j] * hat(x, j % cols) * hat(y, j / cols)).sum();
        }
    };
    contest.run(
        plan,
        next,
        |next, to| {
            let (q, u, v) = (q.ours.view(shape)?, u.ours.view(shape)?, v.ours.view(shape)?);
            to.launch(kernels::semi_lagrange(&q, &u, &v, &mut next.view_mut(shape)?, dt))
        },
        reference,
    )
}

fn warm_rain(contest: &mut Contest) -> Result<Outcome> {
    let shape @ [levels, rows, cols] = contest.size([50, 480, 640], [9, 7, 37]);
    let (plane, n) = (rows * cols, levels * rows * cols);
    let kelvin = contest.generate(n, |i, rng| 292.0 - 35.0 * i as f32 / n as f32 + 3.0 * rng.f32())?;
    let pressure = contest.generate(levels, |k, _| 1e5 - 5e4 * k as f32 / levels as f32)?;
    let (water, rain) = (contest.random_in(0.0..0.014, n)?, contest.random(n)?);
    let params = params![kelvin, water, pressure, rain, levels, rows, cols];
    let work = Work { bytes: 12 * n, flops: 15 * n };
    let plan = Plan { size: extent(shape), threads: Threads::plane(cols, rows), params, work };
    let reference = |rain: &mut [f32]| {
        let (kelvin, water, pressure) = (kelvin.host(), water.host(), pressure.host());
        for i in (0..n).rev() {
            let above = rain.get(i + plane).copied().unwrap_or(0.0);
            rain[i] = kernels::rain_below(above, kelvin[i], pressure[i / plane], water[i]);
        }
    };
    contest.agreement = Agreement::OnAverage;
    contest.run(
        plan,
        rain,
        |rain, to| {
            let (kelvin, water) = (kelvin.ours.view(shape)?, water.ours.view(shape)?);
            to.launch(kernels::warm_rain(&kelvin, &water, &pressure.ours, &mut rain.view_mut(shape)?))
        },
        reference,
    )
}

fn ocean_pressure(contest: &mut Contest) -> Result<Outcome> {
    let (columns, levels) = contest.size((720 * 360, 42), (301, 9));
    let n = columns * levels;
    let depth = |i: usize| (((i as f32 * 0.02).sin() + 0.7).clamp(0.0, 1.0) * levels as f32) as u32;
    let (celsius, salt) =
        (contest.generate(n, |_, r| 25.0 * r.f64())?, contest.generate(n, |_, r| 33.0 + 4.0 * r.f64())?);
    let thickness = contest.generate(levels, |k, _| 10.0 + 5.0 * k as f64)?;
    let (wet, pressure) = (contest.generate(columns, |i, _| depth(i))?, contest.random(n)?);
    let cells: usize = (0..columns).map(|i| depth(i) as usize).sum();
    let params = params![celsius, salt, thickness, wet, pressure, columns, levels];
    let work = Work { bytes: 24 * cells + 4 * columns, flops: 0 };
    let plan = Plan { size: extent([levels, columns]), threads: Threads::line(columns), params, work };
    let reference = |pressure: &mut [f64]| {
        let (t, s, dz) = (celsius.host(), salt.host(), thickness.host());
        let weight = |i: usize| 9.81 * dz[i / columns] * kernels::density_anomaly(t[i], s[i]);
        for i in (0..n).filter(|i| i / columns < depth(i % columns) as usize) {
            pressure[i] = (i % columns..i).step_by(columns).map(weight).sum::<f64>() + weight(i) / 2.0;
        }
    };
    contest.run(
        plan,
        pressure,
        |out, to| to.launch(kernels::ocean_pressure(&celsius.ours, &salt.ours, &thickness.ours, &wet.ours, out)),
        reference,
    )
}

fn flow_direction(contest: &mut Contest) -> Result<Outcome> {
    let side: usize = contest.size(1201, 37);
    let (n, w) = (side * side, side as i32);
    let (elevation, codes) = (contest.random_in(200.0..260.0, n)?, contest.random(n)?);
    let (params, work) = (params![elevation, codes, w, w], Work { bytes: 5 * n, flops: 12 * n });
    let plan = Plan { size: extent([side, side]), threads: Threads::plane(side, side), params, work };
    let reference = |codes: &mut [u8]| {
        let z = elevation.host();
        for i in 0..n {
            let slopes = kernels::COMPASS.map(|(dx, dy)| {
                let (x, y) = (i as i32 % w + dx, i as i32 / w + dy);
                let scale = if dx * dy == 0 { 1.0 } else { std::f32::consts::FRAC_1_SQRT_2 };
                if x.min(y) < 0 || x.max(y) >= w { 0.0 } else { (z[i] - z[(y * w + x) as usize]) * scale }
            });
            let steepest = slopes.into_iter().fold(0.0, f32::max);
            codes[i] = slopes.iter().position(|&slope| slope > 0.0 && slope == steepest).map_or(0, |k| 1 << k);
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, codes, |codes, to| to.launch(kernels::flow_direction(&elevation.ours, codes, w, w)), reference)
}
