//! Kernels that protect, decompress, parse and forward bytes.

use std::{array, iter};

use fastrand::Rng;

use self::kernels::{DROP, EXTENDED, PARITIES};
use super::*;

family!("storage.cu": reed_solomon FromData, lz4_decode FromData, parse_decimals FromData, route_packets LooselyBound);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// The parity shards of a stripe.
    #[device]
    pub const PARITIES: usize = 4;

    /// Computes a stripe's parity shards over GF(256), by tables of logarithms and powers. For each data shard,
    /// `matrix` has the logarithms of its coefficients.
    #[kernel(block = 256)]
    pub fn reed_solomon(
        data: &Tensor<u32, 2>,
        matrix: &[[u8; PARITIES]],
        logs: &[u8],
        powers: &[u8],
        parity: &mut Tensor<u32, 2>,
    ) {
        let (log, power, t) = (shared::<[u8; 256]>(), shared::<[u8; 512]>(), thread_idx().x);
        log[t] = logs[t];
        power[t] = powers[t];
        power[t + 256] = powers[t + 256];
        sync_threads();
        let (i, [_, words]) = (global_idx().x, data.shape());
        if i >= words {
            return;
        }
        let mut sums = [[0_u8; 4]; PARITIES];
        for (shard, coefficients) in matrix.iter().enumerate() {
            for (k, byte) in data[[shard, i]].to_le_bytes().into_iter().enumerate() {
                if byte == 0 {
                    continue;
                }
                let exponent = usize::from(log[usize::from(byte)]);
                for (sum, &coefficient) in sums.iter_mut().zip(coefficients) {
                    sum[k] ^= power[exponent + usize::from(coefficient)];
                }
            }
        }
        for (row, sum) in sums.into_iter().enumerate() {
            parity[[row, i]] = u32::from_le_bytes(sum);
        }
    }

    /// Completes a length that starts in four bits of a token, and moves `at` past its further bytes.
    #[device]
    fn read_length(block: &[u8], at: &mut usize, nibble: u8) -> usize {
        let mut length = usize::from(nibble);
        let mut more = nibble == 15;
        while more {
            let byte = block[*at];
            *at += 1;
            length += usize::from(byte);
            more = byte == 255;
        }
        length
    }

    /// Decompresses LZ4 blocks to pages of one size. A warp's lanes all parse one block, and share its copies.
    #[kernel(block = 128)]
    pub fn lz4_decode(packed: &[u8], starts: &[u32], pages: &mut [u8], page_size: usize) {
        let (lane, lanes) = (warp::lane(), warp::size());
        for i in (global_idx().x / lanes..starts.len() - 1).step_by(global_dim().x / lanes) {
            let block = &packed[starts[i] as usize..starts[i + 1] as usize];
            let page = &mut pages[i * page_size..][..page_size];
            let (mut at, mut written) = (0, 0);
            loop {
                let token = block[at];
                at += 1;
                let literals = read_length(block, &mut at, token >> 4);
                for k in (lane..literals).step_by(lanes) {
                    page[written + k] = block[at + k];
                }
                at += literals;
                written += literals;
                if at >= block.len() {
                    break;
                }
                let offset = usize::from(u16::from_le_bytes([block[at], block[at + 1]]));
                at += 2;
                let length = read_length(block, &mut at, token & 15) + 4;
                // A match reads what other lanes wrote. One that is longer than its offset repeats.
                warp::sync();
                for k in (lane..length).step_by(lanes) {
                    page[written + k] = page[written - offset + if k < offset { k } else { k % offset }];
                }
                written += length;
            }
        }
    }

    #[device]
    const TENS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

    /// Parses an optional sign and 1 to 15 digits, which may have a point among them.
    #[device]
    fn decimal(field: &[u8]) -> Option<f64> {
        let (negative, rest) = match field {
            [b'-', rest @ ..] => (true, rest),
            [b'+', rest @ ..] => (false, rest),
            _ => (false, field),
        };
        let (mut mantissa, mut digits, mut point) = (0_u64, 0_usize, None);
        for &byte in rest {
            match byte {
                b'0'..=b'9' if digits < 15 => {
                    mantissa = mantissa * 10 + u64::from(byte - b'0');
                    digits += 1;
                }
                b'.' if point.is_none() => point = Some(digits),
                _ => return None,
            }
        }
        if digits == 0 {
            return None;
        }
        let size = mantissa as f64 / TENS[digits - point.unwrap_or(digits)];
        Some(if negative { -size } else { size })
    }

    /// Converts the fields of a CSV file to numbers, or to `missing`. Each field ends with one separator.
    #[kernel]
    pub fn parse_decimals(text: &[u8], starts: &[u32], numbers: &mut [f64], missing: f64) {
        let i = global_idx().x;
        if let Some(number) = numbers.get_mut(i) {
            *number = decimal(&text[starts[i] as usize..starts[i + 1] as usize - 1]).unwrap_or(missing);
        }
    }

    /// The next hop of a packet that must not be forwarded.
    #[device]
    pub const DROP: u16 = 0xffff;

    /// The bit of a route which says that the rest of it numbers a group of 256 longer routes.
    #[device]
    pub const EXTENDED: u16 = 0x8000;

    /// Adds the carries of a one's complement sum back in.
    #[device]
    fn fold_carries(sum: u32) -> u16 {
        let sum = (sum & 0xffff) + (sum >> 16);
        (sum + (sum >> 16)) as u16
    }

    /// Checks each Ethernet frame's IPv4 header, and gives its next hop by DIR-24-8 tables and its checksum there.
    #[kernel]
    pub fn route_packets(frames: &[[u8; 64]], routes: &[u16], long_routes: &[u16], verdicts: &mut [[u16; 2]]) {
        let i = global_idx().x;
        let Some(frame) = frames.get(i) else { return };
        let (ether_type, header) = (u16::from_be_bytes([frame[12], frame[13]]), &frame[14..34]);
        let sum = header.chunks_exact(2).map(|pair| u32::from(u16::from_be_bytes([pair[0], pair[1]]))).sum();
        if ether_type != 0x0800 || header[0] != 0x45 || header[8] <= 1 || fold_carries(sum) != 0xffff {
            verdicts[i] = [DROP, 0];
            return;
        }
        let destination = u32::from_be_bytes(header[16..].try_into().unwrap()) as usize;
        let mut hop = routes[destination >> 8];
        if hop & EXTENDED != 0 {
            hop = long_routes[usize::from(hop & !EXTENDED) * 256 + destination % 256];
        }
        // The time to live falls by one, which RFC 1624 applies to the old checksum.
        let checksum = u16::from_be_bytes([header[10], header[11]]);
        verdicts[i] = [hop, !fold_carries(u32::from(!checksum) + 0xfeff)];
    }
}

/// Multiplies in GF(256), with the polynomial 0x11d.
fn galois_product(a: u8, b: u8) -> u8 {
    (0..8).rev().fold(0, |sum: u8, bit| (sum << 1) ^ ((sum >> 7) * 0x1d) ^ (((b >> bit) & 1) * a))
}

fn reed_solomon(contest: &mut Contest) -> Result<Outcome> {
    let (shards, words) = contest.size((10, 1 << 21), (6, 301));
    let power: Vec<u8> = iter::successors(Some(1), |&power| Some(galois_product(power, 2))).take(512).collect();
    let log = |value: usize| power.iter().position(|&power| usize::from(power) == value).unwrap_or(0);
    // The coefficients are a Cauchy matrix.
    let matrix = contest.generate(shards, |shard, _| -> [u8; PARITIES] {
        array::from_fn(|row| ((255 - log(shard ^ (shards + row))) % 255) as u8)
    })?;
    let (logs, powers) = (contest.generate(256, |value, _| log(value) as u8)?, contest.upload(&power)?);
    let (data, parity) = (contest.random::<u32>(shards * words)?, contest.random::<u32>(PARITIES * words)?);
    let threads = Threads::fixed([words.div_ceil(256), 1], [256, 1]);
    let params = params![data, matrix, logs, powers, parity, shards, words];
    let work = Work { bytes: 4 * (shards + PARITIES) * words, flops: 0 };
    let plan = Plan { size: format!("{} bytes", extent([shards, 4 * words])), threads, params, work };
    let reference = |parity: &mut [u32]| {
        let (data, matrix) = (data.host(), matrix.host());
        for (i, word) in parity.iter_mut().enumerate() {
            *word = (0..shards).fold(0, |sum, shard| {
                let coefficient = power[usize::from(matrix[shard][i / words])];
                let bytes = data[shard * words + i % words].to_le_bytes();
                sum ^ u32::from_le_bytes(bytes.map(|byte| galois_product(byte, coefficient)))
            });
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        parity,
        |parity, to| {
            let (data, mut parity) = (data.ours.view([shards, words])?, parity.view_mut([PARITIES, words])?);
            to.launch(kernels::reed_solomon(&data, &matrix.ours, &logs.ours, &powers.ours, &mut parity))
        },
        reference,
    )
}

/// Appends a random page to `plain`, and its LZ4 block to `packed`.
fn invent_page(rng: &mut Rng, size: usize, plain: &mut Vec<u8>, packed: &mut Vec<u8>) {
    let finish_length = |packed: &mut Vec<u8>, length: usize| {
        if let Some(rest) = length.checked_sub(15) {
            packed.extend(iter::repeat_n(255, rest / 255).chain([(rest % 255) as u8]));
        }
    };
    let start = plain.len();
    loop {
        let (written, longest) = (plain.len() - start, if rng.u8(..50) == 0 { 400 } else { 36 });
        let (literals, length) = (rng.usize(usize::from(written == 0)..20), rng.usize(4..longest));
        let last = written + literals + length + 12 > size;
        let (literals, length) = if last { (size - written, 4) } else { (literals, length) };
        packed.push((literals.min(15) * 16 + (length - 4).min(15)) as u8);
        finish_length(packed, literals);
        plain.extend(iter::repeat_with(|| rng.u8(..)).take(literals));
        packed.extend(&plain[start + written..]);
        if last {
            return;
        }
        let reach = if rng.u8(..8) == 0 { 8 } else { size };
        let offset = rng.usize(1..=reach.min(written + literals));
        packed.extend((offset as u16).to_le_bytes());
        finish_length(packed, length - 4);
        (0..length).for_each(|_| plain.push(plain[plain.len() - offset]));
    }
}

fn lz4_decode(contest: &mut Contest) -> Result<Outcome> {
    let (n, page_size) = contest.size((16_384, 4096), (7, 1024));
    let (mut plain, mut packed, mut starts) = (Vec::new(), Vec::new(), vec![0_u32]);
    for _ in 0..n {
        invent_page(&mut contest.rng, page_size, &mut plain, &mut packed);
        starts.push(packed.len() as u32);
    }
    let work = Work { bytes: plain.len() + packed.len() + 4 * n, flops: 0 };
    let (packed, starts) = (contest.upload(&packed)?, contest.upload(&starts)?);
    let pages = contest.random::<u8>(n * page_size)?;
    let (threads, params) =
        (Threads::fixed([n.div_ceil(4), 1], [128, 1]), params![packed, starts, pages, page_size, n]);
    let plan = Plan { size: format!("{} bytes", extent([n, page_size])), threads, params, work };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        pages,
        |pages, to| to.launch(kernels::lz4_decode(&packed.ours, &starts.ours, pages, page_size)),
        |pages| pages.copy_from_slice(&plain),
    )
}

fn parse_decimals(contest: &mut Contest) -> Result<Outcome> {
    let (n, missing) = (contest.size(6_000_000, 1001), -9999.0_f64);
    let (mut file, mut starts, rng) = (String::new(), vec![0_u32], &mut contest.rng);
    for i in 0..n {
        match rng.u8(..50) {
            0 => {}
            1 => file.push_str("NA"),
            kind => {
                file.push_str(["-", "-", "+"].get(usize::from(kind % 10)).unwrap_or(&""));
                (0..rng.u8(1..8)).for_each(|_| file.push(rng.digit(10)));
                if kind >= 12 {
                    file.push('.');
                    (0..rng.u8(1..7)).for_each(|_| file.push(rng.digit(10)));
                }
            }
        }
        file.push(if i % 8 == 7 { '\n' } else { ',' });
        starts.push(file.len() as u32);
    }
    let (text, starts, numbers) = (contest.upload(file.as_bytes())?, contest.upload(&starts)?, contest.random(n)?);
    let (params, work) = (params![text, starts, numbers, missing, n], Work { bytes: file.len() + 12 * n, flops: 0 });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |numbers: &mut [f64]| {
        for (number, field) in numbers.iter_mut().zip(file.split([',', '\n'])) {
            *number = field.parse().unwrap_or(missing);
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        numbers,
        |numbers, to| to.launch(kernels::parse_decimals(&text.ours, &starts.ours, numbers, missing)),
        reference,
    )
}

/// Computes the checksum that belongs in a frame's IPv4 header.
fn header_checksum(frame: &[u8; 64]) -> u16 {
    let words = (14..34).step_by(2).filter(|&at| at != 24).map(|at| u16::from_be_bytes([frame[at], frame[at + 1]]));
    !words.fold(0, |sum: u16, word| {
        let (sum, carry) = sum.overflowing_add(word);
        sum + u16::from(carry)
    })
}

fn route_packets(contest: &mut Contest) -> Result<Outcome> {
    let (n, prefixes, groups) = contest.size((200_000, 1 << 24, 4096_u16), (1001, 1 << 10, 8));
    // Each of the four tests fails for about one frame in 64.
    let frames = contest.generate(n, |_, rng| {
        let mut frame = <[u8; 64]>::random(rng);
        frame[12..15].copy_from_slice(&[8, if rng.u8(..64) == 0 { 6 } else { 0 }, 0x45 + u8::from(rng.u8(..64) == 0)]);
        frame[22] = rng.u8(1..=64);
        frame[30..33].copy_from_slice(&rng.u32(..prefixes as u32).to_be_bytes()[1..]);
        let checksum = header_checksum(&frame) ^ (u16::from(rng.u8(..64) == 0) << 4);
        frame[24..26].copy_from_slice(&checksum.to_be_bytes());
        frame
    })?;
    let routes = contest
        .generate(prefixes, |_, rng| if rng.u8(..16) == 0 { EXTENDED | rng.u16(..groups) } else { rng.u16(..512) })?;
    let long_routes = contest.generate(256 * usize::from(groups), |_, rng| rng.u16(..512))?;
    let verdicts = contest.random::<[u16; 2]>(n)?;
    let (params, work) = (params![frames, routes, long_routes, verdicts, n], Work { bytes: 28 * n, flops: 0 });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |verdicts: &mut [[u16; 2]]| {
        let (routes, long_routes) = (routes.host(), long_routes.host());
        for (verdict, mut frame) in verdicts.iter_mut().zip(frames.host()) {
            *verdict = [DROP, 0];
            if frame[12..15] == [8, 0, 0x45] && frame[22] > 1 && frame[24..26] == header_checksum(&frame).to_be_bytes()
            {
                frame[22] -= 1;
                let route = routes[u32::from_be_bytes([0, frame[30], frame[31], frame[32]]) as usize];
                let long = |group: u16| long_routes[256 * usize::from(group) + usize::from(frame[33])];
                *verdict = [route.checked_sub(EXTENDED).map_or(route, long), header_checksum(&frame)];
            }
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        verdicts,
        |verdicts, to| to.launch(kernels::route_packets(&frames.ours, &routes.ours, &long_routes.ours, verdicts)),
        reference,
    )
}
