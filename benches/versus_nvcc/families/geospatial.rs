//! Kernels of map projections, lidar, terrain analysis and mobile networks.

use std::{array, f32::consts::TAU};

use self::kernels::{Circulant, Echo, Pose};
use super::*;

family!("geospatial.cu": utm_project FromLaunch, lidar_deskew FromData, viewshed FromData, ldpc_checks FromData);

pub mod kernels {
    use std::array;

    use kernel_runtime::prelude::*;

    /// This is the eccentricity of WGS 84.
    #[device]
    pub const ECCENTRICITY: f64 = 0.081_819_190_842_621_5;

    /// This is the rectifying radius of WGS 84 in metres, times the scale on a central meridian.
    #[device]
    pub const RADIUS: f64 = 0.9996 * 6_367_449.145_823_415;

    /// These are the coefficients of Krüger's series for WGS 84.
    #[device]
    pub const KRUEGER: [f64; 5] =
        [8.377_318_206_244_7e-4, 7.608_527_773_57e-7, 1.197_645_503e-9, 2.429_17e-12, 5.712e-15];

    /// Projects each longitude and latitude, in degrees, to an easting and a northing in its own UTM zone.
    #[kernel(block = 128)]
    pub fn utm_project(places: &[[f64; 2]], out: &mut [[f64; 2]]) {
        let i = global_idx().x;
        let Some(&[longitude, latitude]) = places.get(i) else { return };
        let meridian = (longitude / 6.0).floor() * 6.0 + 3.0;
        let (sin_lambda, cos_lambda) = (longitude - meridian).to_radians().sin_cos();
        let sin_phi = latitude.to_radians().sin();
        let tau = (sin_phi.atanh() - ECCENTRICITY * (ECCENTRICITY * sin_phi).atanh()).sinh();
        let sphere = Complex::new(tau.atan2(cos_lambda), (sin_lambda / tau.hypot(cos_lambda)).asinh());
        // Clenshaw's recurrence sums the sines of the even multiples of that complex angle.
        let (sin, cos) = (2.0 * sphere.re).sin_cos();
        let (sinh, cosh) = ((2.0 * sphere.im).sinh(), (2.0 * sphere.im).cosh());
        let (step, zero) = (Complex::new(2.0 * cos * cosh, -2.0 * sin * sinh), Complex::new(0.0, 0.0));
        let (sum, _) =
            KRUEGER.iter().rev().fold((zero, zero), |(last, before), &alpha| (step * last - before + alpha, last));
        let plane = sphere + sum * Complex::new(sin * cosh, cos * sinh);
        let false_northing = if latitude < 0.0 { 1e7 } else { 0.0 };
        out[i] = [5e5 + RADIUS * plane.im, false_northing + RADIUS * plane.re];
    }

    /// An echo's range counts 4 mm, and is zero if nothing came back.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    pub struct Echo {
        pub time: f32,
        pub azimuth: f32,
        pub range: u16,
        pub ring: u8,
        pub intensity: u8,
    }

    /// A pose's attitude is a unit quaternion with its real part last.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Pose {
        pub attitude: [f32; 4],
        pub position: [f32; 3],
        pub time: f32,
    }

    #[device]
    pub fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    }

    /// Interpolates between two poses, with a normalised linear blend of their attitudes along the shorter way.
    #[device]
    pub fn pose_at(time: f32, from: &Pose, to: &Pose) -> Pose {
        let t = (time - from.time) / (to.time - from.time);
        let alignment: f32 = from.attitude.iter().zip(&to.attitude).map(|(a, b)| a * b).sum();
        let share = if alignment < 0.0 { -t } else { t };
        let blend: [f32; 4] = array::from_fn(|k| (1.0 - t) * from.attitude[k] + share * to.attitude[k]);
        let scale = Float::rsqrt(blend.iter().map(|part| part * part).sum::<f32>());
        let position = array::from_fn(|k| from.position[k] + t * (to.position[k] - from.position[k]));
        Pose { attitude: blend.map(|part| part * scale), position, time }
    }

    /// Places each echo of a spinning lidar in the world by the pose at its own time, and keeps its intensity. Each
    /// beam has the sine and cosine of its elevation.
    #[kernel]
    pub fn lidar_deskew(echoes: &[Echo], beams: &[[f32; 2]], track: &[Pose], points: &mut [[f32; 4]]) {
        let i = global_idx().x;
        let Some(echo) = echoes.get(i) else { return };
        if echo.range == 0 {
            points[i] = [0.0; 4];
            return;
        }
        let (range, [up, level]) = (0.004 * f32::from(echo.range), beams[usize::from(echo.ring)]);
        let (sin, cos) = echo.azimuth.sin_cos();
        let local = [range * level * cos, range * level * sin, range * up];
        let next = track.partition_point(|pose| pose.time <= echo.time).clamp(1, track.len() - 1);
        let Pose { attitude: [axis @ .., real], position, .. } = pose_at(echo.time, &track[next - 1], &track[next]);
        let once = cross(axis, local);
        let twice = cross(axis, once);
        let [x, y, z] = array::from_fn(|k| position[k] + local[k] + 2.0 * (real * once[k] + twice[k]));
        points[i] = [x, y, z, f32::from(echo.intensity)];
    }

    /// Marks the cells that can be seen from the top of a mast, by walking each line of sight over bilinear terrain.
    #[kernel]
    pub fn viewshed(terrain: &Tensor<f32, 2>, visible: &mut Tensor<u8, 2>, mast_x: usize, mast_y: usize, mast: f32) {
        let (x, y) = (global_idx().x, global_idx().y);
        let [rows, columns] = terrain.shape();
        if x >= columns || y >= rows {
            return;
        }
        let ground = |x: f32, y: f32| {
            let (column, row) = ((x as usize).min(columns - 2), (y as usize).min(rows - 2));
            let lerp = |a: f32, b: f32, t: f32| a + t * (b - a);
            let along = |row: usize| lerp(terrain[[row, column]], terrain[[row, column + 1]], x - column as f32);
            lerp(along(row), along(row + 1), y - row as f32)
        };
        let eye = [mast_x as f32, mast_y as f32, terrain[[mast_y, mast_x]] + mast];
        // The target is a person's head.
        let target = [x as f32, y as f32, terrain[[y, x]] + 1.75];
        let steps = x.abs_diff(mast_x).max(y.abs_diff(mast_y)).max(1);
        let stride: [f32; 3] = array::from_fn(|k| (target[k] - eye[k]) / steps as f32);
        let clear = (1..steps).all(|step| {
            let [x, y, height] = array::from_fn(|k| eye[k] + step as f32 * stride[k]);
            ground(x, y) <= height
        });
        visible[[y, x]] = u8::from(clear);
    }

    /// An entry of a base graph stands for an identity matrix that is rotated by `shift`.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(4))]
    pub struct Circulant {
        pub column: u16,
        pub shift: u16,
    }

    /// Updates the messages of each check of a quasi-cyclic LDPC code like 5G's, by the offset min-sum rule. A check
    /// has at most 32 edges.
    #[kernel]
    pub fn ldpc_checks(beliefs: &Tensor<i8, 3>, rows: &[u32], graph: &[Circulant], messages: &mut Tensor<i8, 3>) {
        let Dim3 { x: check, y: row, z: word } = global_idx();
        let [words, _, lifting] = beliefs.shape();
        if check >= lifting || row + 1 >= rows.len() || word >= words {
            return;
        }
        let (first, end) = (rows[row] as usize, rows[row + 1] as usize);
        let (mut least, mut second, mut weakest, mut signs) = (127, 127, 0, 0_u32);
        for (k, edge) in graph[first..end].iter().enumerate() {
            let shifted = check + usize::from(edge.shift);
            let bit = if shifted >= lifting { shifted - lifting } else { shifted };
            let belief = beliefs[[word, usize::from(edge.column), bit]];
            let extrinsic = i32::from(belief) - i32::from(messages[[word, first + k, check]]);
            signs |= u32::from(extrinsic < 0) << k;
            let size = extrinsic.abs();
            if size < least {
                (least, second, weakest) = (size, least, k);
            } else {
                second = second.min(size);
            }
        }
        let parity = signs.count_ones() & 1;
        for k in 0..end - first {
            let size = (if k == weakest { second } else { least } - 1).max(0) as i8;
            messages[[word, first + k, check]] = if (signs >> k) & 1 == parity { size } else { -size };
        }
    }
}

fn utm_project(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(150_000_usize, 301);
    let places = contest.generate(n, |_, rng| [360.0 * rng.f64() - 180.0, 164.0 * rng.f64() - 80.0])?;
    let (out, work) = (contest.random::<[f64; 2]>(n)?, Work { bytes: 32 * n, flops: 0 });
    let threads = Threads::fixed([n.div_ceil(128), 1], [128, 1]);
    let plan = Plan { size: count(n), threads, params: params![places, out, n], work };
    let reference = |out: &mut [[f64; 2]]| {
        use kernels::{ECCENTRICITY, KRUEGER, RADIUS};
        for (point, [longitude, latitude]) in out.iter_mut().zip(places.host()) {
            let (lambda, phi) = ((longitude.rem_euclid(6.0) - 3.0).to_radians(), latitude.to_radians());
            let psi = phi.tan().asinh() - ECCENTRICITY * (ECCENTRICITY * phi.sin()).atanh();
            let (xi, eta) = ((psi.sinh() / lambda.cos()).atan(), (lambda.sin() / psi.cosh()).atanh());
            let (mut east, mut north) = (eta, xi);
            for (alpha, k) in KRUEGER.iter().zip([2.0, 4.0, 6.0, 8.0, 10.0]) {
                east += alpha * (k * xi).cos() * (k * eta).sinh();
                north += alpha * (k * xi).sin() * (k * eta).cosh();
            }
            *point = [5e5 + RADIUS * east, (RADIUS * north).rem_euclid(1e7)];
        }
    };
    contest.run(plan, out, |out, to| to.launch(kernels::utm_project(&places.ours, out)), reference)
}

fn lidar_deskew(contest: &mut Contest) -> Result<Outcome> {
    const RINGS: usize = 64;
    let (n, poses) = contest.size((1 << 23, 641), (701, 9));
    // The poses come at 100 Hz, and the head turns at 10 Hz.
    let duration = (poses - 1) as f32 / 100.0;
    let echoes = contest.generate(n, |i, rng| {
        let time = duration * (i - i % RINGS) as f32 / n as f32;
        let range = if rng.u32(..16) == 0 { 0 } else { rng.u16(250..30_000) };
        Echo { time, azimuth: TAU * (10.0 * time).fract(), range, ring: (i % RINGS) as u8, intensity: rng.u8(..) }
    })?;
    let beams = contest.generate(RINGS, |ring, _| <[f32; 2]>::from((0.01 * ring as f32 - 0.4).sin_cos()))?;
    let track = contest.generate(poses, |k, rng| {
        let time = k as f32 / 100.0;
        let ((sin, cos), sign) = ((0.15 * time + 0.2).sin_cos(), if rng.bool() { 1.0 } else { -1.0 });
        let attitude = [0.0, 0.28 * sin, 0.96 * sin, cos].map(|part| sign * part);
        Pose { attitude, position: [12.0 * time, time * time, 1.8 + 0.01 * rng.f32()], time }
    })?;
    let points = contest.random::<[f32; 4]>(n)?;
    let (params, work) = (params![echoes, beams, track, points, n, poses], Work { bytes: 28 * n, flops: 90 * n });
    let reference = |points: &mut [[f32; 4]]| {
        let (beams, track) = (beams.host(), track.host());
        for (point, echo) in points.iter_mut().zip(echoes.host()) {
            let next = (1..poses).find(|&k| track[k].time > echo.time).unwrap_or(poses - 1);
            let Pose { attitude: [x, y, z, w], position, .. } =
                kernels::pose_at(echo.time, &track[next - 1], &track[next]);
            let half_rotation = [
                [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
                [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
                [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
            ];
            let [up, level] = beams[usize::from(echo.ring)];
            let ray = [level * echo.azimuth.cos(), level * echo.azimuth.sin(), up];
            let turned = half_rotation.map(|row| 2.0 * (0..3).map(|k| row[k] * ray[k]).sum::<f32>());
            let [x, y, z] = array::from_fn(|k| position[k] + 0.004 * f32::from(echo.range) * turned[k]);
            *point = if echo.range == 0 { [0.0; 4] } else { [x, y, z, f32::from(echo.intensity)] };
        }
    };
    contest.run(
        Plan { size: count(n), threads: Threads::line(n), params, work },
        points,
        |points, to| to.launch(kernels::lidar_deskew(&echoes.ours, &beams.ours, &track.ours, points)),
        reference,
    )
}

fn viewshed(contest: &mut Contest) -> Result<Outcome> {
    let (columns, rows) = contest.size((768, 640), (37, 29));
    let (n, mast_x, mast_y, mast) = (columns * rows, columns * 2 / 5, rows / 2, 90.0_f32);
    let terrain = contest.generate(n, |i, rng| {
        let (u, v) = ((i % columns) as f32 / columns as f32, (i / columns) as f32 / rows as f32);
        300.0 + 30.0 * (17.0 * u).sin() * (13.0 * v).cos() + 8.0 * (41.0 * u + 29.0 * v).sin() + 0.5 * rng.f32()
    })?;
    let visible = contest.random::<u8>(n)?;
    let (params, work) =
        (params![terrain, visible, columns, rows, mast_x, mast_y, mast], Work { bytes: 5 * n, flops: 0 });
    let reference = |visible: &mut [u8]| {
        let terrain = terrain.host();
        let eye = terrain[mast_y * columns + mast_x] + mast;
        for (i, seen) in visible.iter_mut().enumerate() {
            let (dx, dy) = ((i % columns) as f32 - mast_x as f32, (i / columns) as f32 - mast_y as f32);
            let steps = dx.abs().max(dy.abs());
            let blocked = (1..steps as usize).map(|step| step as f32 / steps).any(|t| {
                let (x, y) = (mast_x as f32 + t * dx, mast_y as f32 + t * dy);
                let corner = |k: usize| {
                    let (column, row) = ((x as usize).min(columns - 2) + k % 2, (y as usize).min(rows - 2) + k / 2);
                    terrain[row * columns + column] * (1.0 - (x - column as f32).abs()) * (1.0 - (y - row as f32).abs())
                };
                (0..4).map(corner).sum::<f32>() > eye + t * (terrain[i] + 1.75 - eye)
            });
            *seen = u8::from(!blocked);
        }
    };
    contest.agreement = Agreement::Mostly;
    contest.run(
        Plan { size: extent([columns, rows]), threads: Threads::plane(columns, rows), params, work },
        visible,
        |visible, to| {
            let (terrain, mut visible) = (terrain.ours.view([rows, columns])?, visible.view_mut([rows, columns])?);
            to.launch(kernels::viewshed(&terrain, &mut visible, mast_x, mast_y, mast))
        },
        reference,
    )
}

fn ldpc_checks(contest: &mut Contest) -> Result<Outcome> {
    let size @ [lifting, layers, words] = contest.size([384, 46, 384], [13, 7, 3]);
    let columns = layers + 22;
    // As in the first base graph of 5G, four rows are dense and the rest are sparse.
    let (mut rows, mut graph, mut order) = (vec![0], Vec::new(), Vec::from_iter(0..columns as u16));
    for row in 0..layers {
        let rng = &mut contest.rng;
        rng.shuffle(&mut order);
        let degree = if row < 4 { 19 } else { rng.usize(3..=9) };
        graph.extend(order[..degree].iter().map(|&column| Circulant { column, shift: rng.u16(..lifting as u16) }));
        rows.push(graph.len() as u32);
    }
    let edges = graph.len();
    let (rows, graph) = (contest.upload(&rows)?, contest.upload(&graph)?);
    let beliefs = contest.random::<i8>(words * columns * lifting)?;
    let messages = contest.generate(words * edges * lifting, |_, rng| rng.i8(-31..=31))?;
    let params = params![beliefs, rows, graph, messages, lifting, layers, columns, edges, words];
    let work = Work { bytes: words * lifting * (columns + 2 * edges), flops: 0 };
    let reference = |messages: &mut [i8]| {
        let (beliefs, rows, graph, old) = (beliefs.host(), rows.host(), graph.host(), messages.to_vec());
        for (i, message) in messages.iter_mut().enumerate() {
            let (word, edge, check) = (i / (edges * lifting), i / lifting % edges, i % lifting);
            let row = rows.partition_point(|&start| start as usize <= edge) - 1;
            let others = (rows[row] as usize..rows[row + 1] as usize).filter(|&other| other != edge).map(|other| {
                let (column, shift) = (usize::from(graph[other].column), usize::from(graph[other].shift));
                let belief = beliefs[(word * columns + column) * lifting + (check + shift) % lifting];
                i32::from(belief) - i32::from(old[(word * edges + other) * lifting + check])
            });
            let (sign, size) = others.fold((1, 127), |(sign, size), x| (sign * x.signum(), x.abs().min(size)));
            *message = (sign * (size - 1).max(0)) as i8;
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        Plan { size: extent(size), threads: Threads::AtLeast(size), params, work },
        messages,
        |messages, to| {
            let beliefs = beliefs.ours.view([words, columns, lifting])?;
            let mut messages = messages.view_mut([words, edges, lifting])?;
            to.launch(kernels::ldpc_checks(&beliefs, &rows.ours, &graph.ours, &mut messages))
        },
        reference,
    )
}
