//! Kernels of speech, text and recommendation pipelines.

use std::{collections::BTreeMap, f32::consts::TAU};

use fastrand::Rng;

use self::kernels::{Band, Feature, Latent};
use super::*;

family!("speech.cu": log_mel FromData, yin_pitch FromLaunch, wordpiece FromData, ffm_predict FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// A triangular filter covers `len` bins from `first`, and its weights start at `offset`.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    pub struct Band {
        pub first: u32,
        pub len: u32,
        pub offset: u32,
    }

    /// Computes the logarithm of the power of each frame's complex spectrum in each mel band.
    #[kernel]
    pub fn log_mel(spectra: &Tensor<[f32; 2], 2>, bands: &[Band], weights: &[f32], out: &mut Tensor<f32, 2>) {
        let (mel, frame) = (global_idx().x, global_idx().y);
        let [frames, mels] = out.shape();
        if mel >= mels || frame >= frames {
            return;
        }
        let band = bands[mel];
        let filter = &weights[band.offset as usize..][..band.len as usize];
        let weighted = filter.iter().enumerate().map(|(k, weight)| {
            let [re, im] = spectra[[frame, band.first as usize + k]];
            weight * (re * re + im * im)
        });
        out[[frame, mel]] = weighted.sum::<f32>().max(1e-10).log10();
    }

    #[device]
    pub const LAGS: usize = 256;

    #[device]
    pub const WINDOW: usize = 512;

    /// Finds each frame's period in samples by the YIN method, or 0 if it is unvoiced. Each thread tries one lag.
    #[kernel(block = LAGS)]
    pub fn yin_pitch(audio: &[f32], periods: &mut [u32], hop: usize, threshold: f32) {
        let (samples, scores) = (shared::<[f32; WINDOW + LAGS]>(), shared::<[f32; LAGS]>());
        let (frame, t) = (block_idx().x, thread_idx().x);
        for i in (t..WINDOW + LAGS).step_by(LAGS) {
            samples[i] = audio[frame * hop + i];
        }
        sync_threads();
        let lag = t + 1;
        let difference: f32 = samples[..WINDOW].iter().zip(&samples[lag..]).map(|(a, b)| (a - b) * (a - b)).sum();
        let cumulative = block::scan(difference, |a, b| a + b);
        let score = if cumulative > 0.0 { difference * lag as f32 / cumulative } else { 1.0 };
        scores[t] = score;
        sync_threads();
        let dips = score < threshold && scores.get(t + 1).is_none_or(|&next| score <= next);
        let period = block::reduce(if dips { lag as u32 } else { u32::MAX }, u32::min);
        if t == 0 {
            periods[frame] = if period == u32::MAX { 0 } else { period };
        }
    }

    #[device]
    pub const PADDING: u32 = 0;

    #[device]
    pub const UNKNOWN: u32 = 1;

    /// Hashes a piece by FNV-1a, from another seed if it continues a word.
    #[device]
    pub fn piece_hash(piece: &[u8], continues: bool) -> u64 {
        let seed: u64 = if continues { 0x8422_2325_cbf2_9ce4 } else { 0xcbf2_9ce4_8422_2325 };
        piece.iter().fold(seed, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
    }

    /// Looks a hash up by linear probing, in a table whose length is a power of two and whose empty slots hold zero.
    #[device]
    pub fn look_up(keys: &[u64], ids: &[u32], hash: u64) -> Option<u32> {
        let mask = keys.len() - 1;
        let mut slot = hash as usize & mask;
        loop {
            match keys[slot] {
                0 => return None,
                key if key == hash => return Some(ids[slot]),
                _ => slot = (slot + 1) & mask,
            }
        }
    }

    /// Splits each word greedily into the longest pieces of a vocabulary. A word has a token's place for each byte.
    #[kernel]
    pub fn wordpiece(text: &[u8], starts: &[u32], keys: &[u64], ids: &[u32], tokens: &mut [u32]) {
        let i = global_idx().x;
        if i + 1 >= starts.len() {
            return;
        }
        let (from, to) = (starts[i] as usize, starts[i + 1] as usize);
        let (mut rest, out) = (&text[from..to], &mut tokens[from..to]);
        let mut used = 0;
        while !rest.is_empty() {
            let longest = (1..=rest.len())
                .rev()
                .find_map(|len| look_up(keys, ids, piece_hash(&rest[..len], used > 0)).map(|id| (len, id)));
            let Some((len, id)) = longest else {
                out[0] = UNKNOWN;
                used = 1;
                break;
            };
            out[used] = id;
            used += 1;
            rest = &rest[len..];
        }
        out[used..].fill(PADDING);
    }

    #[device]
    #[derive(Clone, Copy, Default, Element)]
    #[repr(C, align(8))]
    pub struct Feature {
        pub index: u32,
        pub value: f32,
    }

    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Latent(pub [f32; 4]);

    /// Predicts each sample's click rate by a field-aware factorisation machine. A warp takes a sample, with a field in
    /// each lane, so there are at most 32 fields.
    #[kernel(block = 128)]
    pub fn ffm_predict(features: &[Feature], linear: &[f32], latent: &[Latent], rates: &mut [f32], fields: usize) {
        let lane = warp::lane();
        for sample in (global_idx().x / warp::size()..rates.len()).step_by(global_dim().x / warp::size()) {
            let own = if lane < fields { features[sample * fields + lane] } else { Feature::default() };
            let mut sum = linear[own.index as usize] * own.value;
            for field in 0..fields - 1 {
                let other = warp::shuffle(own, field);
                if field < lane && lane < fields {
                    let Latent(a) = latent[own.index as usize * fields + field];
                    let Latent(b) = latent[other.index as usize * fields + lane];
                    sum += a.iter().zip(&b).map(|(a, b)| a * b).sum::<f32>() * own.value * other.value;
                }
            }
            let logit = warp::sum(sum);
            if lane == 0 {
                rates[sample] = 1.0 / (1.0 + (-logit).exp());
            }
        }
    }
}

fn log_mel(contest: &mut Contest) -> Result<Outcome> {
    let (frames, bins, mels) = (contest.size(3000, 7), 513, 80);
    // The corners are evenly spaced in mels up to 8 kHz, and are measured in bins.
    let corner = |k: usize| ((1.0 + 8000.0 / 700.0_f32).powf(k as f32 / (mels + 1) as f32) - 1.0) * 700.0 / 15.625;
    let triangle = |mel: usize, bin: usize| {
        let ([low, peak, high], at) = ([mel, mel + 1, mel + 2].map(corner), bin as f32);
        ((at - low) / (peak - low)).min((high - at) / (high - peak)).max(0.0)
    };
    let (mut bands, mut weights) = (Vec::new(), Vec::new());
    for mel in 0..mels {
        let covered = Vec::from_iter((0..bins).filter(|&bin| triangle(mel, bin) > 0.0));
        bands.push(Band { first: covered[0] as u32, len: covered.len() as u32, offset: weights.len() as u32 });
        weights.extend(covered.iter().map(|&bin| triangle(mel, bin)));
    }
    let work = Work { bytes: frames * (8 * bins + 4 * mels), flops: frames * (5 * weights.len() + 2 * mels) };
    let (bands, weights) = (contest.upload(&bands)?, contest.upload(&weights)?);
    let (spectra, out) = (contest.random::<[f32; 2]>(frames * bins)?, contest.random::<f32>(frames * mels)?);
    let params = params![spectra, bands, weights, out, frames, bins, mels];
    let reference = |out: &mut [f32]| {
        let power = Vec::from_iter(spectra.host().into_iter().map(|[re, im]| re * re + im * im));
        for (i, value) in out.iter_mut().enumerate() {
            let energy: f32 = (0..bins).map(|bin| triangle(i % mels, bin) * power[i / mels * bins + bin]).sum();
            *value = energy.max(1e-10).log10();
        }
    };
    contest.run(
        Plan { size: extent([frames, mels]), threads: Threads::plane(mels, frames), params, work },
        out,
        |out, to| {
            let spectra = spectra.ours.view([frames, bins])?;
            to.launch(kernels::log_mel(&spectra, &bands.ours, &weights.ours, &mut out.view_mut([frames, mels])?))
        },
        reference,
    )
}

fn yin_pitch(contest: &mut Contest) -> Result<Outcome> {
    use kernels::{LAGS, WINDOW};
    let ((frames, syllable), hop, threshold) = (contest.size((8192, 4000), (12, 900)), 160, 0.15_f32);
    let len = (frames - 1) * hop + WINDOW + LAGS;
    // Each syllable has its own pitch, and every third is only noise.
    let audio = contest.generate(len, |i, rng| {
        let period = 40 + i / syllable * 37 % 160;
        let phase = TAU * (i % period) as f32 / period as f32;
        let voice = if i / syllable % 3 == 2 { 0.0 } else { 0.5 * phase.sin() + 0.25 * (2.0 * phase).sin() };
        voice + 0.03 * f32::random(rng)
    })?;
    let periods = contest.random::<u32>(frames)?;
    let work = Work { bytes: 4 * (len + frames), flops: 3 * frames * LAGS * WINDOW };
    let (threads, params) = (Threads::fixed([frames, 1], [LAGS, 1]), params![audio, periods, hop, threshold]);
    let reference = |periods: &mut [u32]| {
        let audio = audio.host();
        for (frame, period) in periods.iter_mut().enumerate() {
            let (x, mut cumulative) = (&audio[frame * hop..], 0.0);
            let scores = Vec::from_iter((1..=LAGS).map(|lag| {
                let difference: f32 = (0..WINDOW).map(|j| (x[j] - x[j + lag]).powi(2)).sum();
                cumulative += difference;
                difference * lag as f32 / cumulative
            }));
            let dip = (0..LAGS).find(|&k| scores[k] < threshold && (k + 1 == LAGS || scores[k] <= scores[k + 1]));
            *period = dip.map_or(0, |k| k as u32 + 1);
        }
    };
    contest.agreement = Agreement::Mostly;
    let plan = Plan { size: format!("{frames} frames"), threads, params, work };
    contest.run(
        plan,
        periods,
        |periods, to| to.launch(kernels::yin_pitch(&audio.ours, periods, hop, threshold)),
        reference,
    )
}

fn wordpiece(contest: &mut Contest) -> Result<Outcome> {
    let (n, pieces, slots) = contest.size((1 << 20, 30_000, 1 << 16), (301, 900, 1 << 11));
    let rng = &mut contest.rng;
    // Early letters are the common ones. A word with a `z` has no split.
    let letter = |rng: &mut Rng| b'a' + (25.0 * rng.f32().powi(2)) as u8;
    let mut vocabulary = BTreeMap::new();
    for k in 0..pieces {
        let piece = match k {
            ..50 => vec![b'a' + k as u8 / 2],
            _ => Vec::from_iter((0..rng.usize(2..=6)).map(|_| letter(rng))),
        };
        vocabulary.entry((piece, k % 2 == 1)).or_insert(k as u32 + 2);
    }
    let (mut keys, mut ids) = (vec![0_u64; slots], vec![0_u32; slots]);
    for ((piece, continues), &id) in &vocabulary {
        let hash = kernels::piece_hash(piece, *continues);
        let slot =
            (hash as usize % slots..).map(|slot| slot % slots).find(|&slot| keys[slot] == 0).ok_or("it is full")?;
        (keys[slot], ids[slot]) = (hash, id);
    }
    let (mut text, mut starts) = (Vec::new(), vec![0]);
    for _ in 0..n {
        let len = rng.usize(1..=5) + rng.usize(..=5);
        text.extend((0..len).map(|_| if rng.u32(..200) == 0 { b'z' } else { letter(rng) }));
        starts.push(text.len() as u32);
    }
    let (work, tokens) = (Work { bytes: 5 * text.len() + 4 * n, flops: 0 }, contest.random::<u32>(text.len())?);
    let (text, starts) = (contest.upload(&text)?, contest.upload(&starts)?);
    let (keys, ids) = (contest.upload(&keys)?, contest.upload(&ids)?);
    let params = params![text, starts, keys, ids, tokens, n, slots];
    let reference = |tokens: &mut [u32]| {
        let text = text.host();
        let split = |word: &[u8]| {
            let (mut at, mut found) = (0, Vec::new());
            while at < word.len() {
                let known = |end: usize| Some((end, *vocabulary.get(&(word[at..end].to_vec(), at > 0))?));
                let (end, id) = (at + 1..=word.len()).rev().find_map(known)?;
                found.push(id);
                at = end;
            }
            Some(found)
        };
        tokens.fill(kernels::PADDING);
        for ends in starts.host().windows(2) {
            let found = split(&text[ends[0] as usize..ends[1] as usize]).unwrap_or(vec![kernels::UNKNOWN]);
            tokens[ends[0] as usize..][..found.len()].copy_from_slice(&found);
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        Plan { size: format!("{} words", count(n)), threads: Threads::line(n), params, work },
        tokens,
        |tokens, to| to.launch(kernels::wordpiece(&text.ours, &starts.ours, &keys.ours, &ids.ours, tokens)),
        reference,
    )
}

fn ffm_predict(contest: &mut Contest) -> Result<Outcome> {
    let ((n, choices, blocks), fields) = (contest.size((1 << 15, 2048, 2112), (21, 5, 3)), 26);
    // Each field has its own features, of which the first are the popular ones.
    let features = contest.generate(n * fields, |i, rng| {
        let choice = (choices as f32 * rng.f32().powi(3)) as usize;
        Feature { index: (i % fields * choices + choice) as u32, value: 0.5 + 0.5 * rng.f32() }
    })?;
    let (linear, rates) = (contest.random_in(-0.3..0.3, fields * choices)?, contest.random::<f32>(n)?);
    let latent =
        contest.generate(fields * choices * fields, |_, rng| Latent(<[f32; 4]>::random(rng).map(|x| 0.3 * x)))?;
    let bytes = n * (8 * fields + 4) + fields * choices * (16 * fields + 4);
    let work = Work { bytes, flops: 5 * n * fields * fields };
    let (threads, params) =
        (Threads::fixed([blocks, 1], [128, 1]), params![features, linear, latent, rates, n, fields]);
    let reference = |rates: &mut [f32]| {
        let (linear, latent) = (linear.host(), latent.host());
        for (rate, sample) in rates.iter_mut().zip(features.host().chunks(fields)) {
            let mut logit = 0.0;
            for (i, a) in sample.iter().enumerate() {
                logit += linear[a.index as usize] * a.value;
                for (j, b) in sample[..i].iter().enumerate() {
                    let (u, v) = (latent[a.index as usize * fields + j].0, latent[b.index as usize * fields + i].0);
                    logit += (0..4).map(|k| u[k] * v[k] * a.value * b.value).sum::<f32>();
                }
            }
            *rate = 1.0 / (1.0 + (-logit).exp());
        }
    };
    contest.run(
        Plan { size: extent([n, fields]), threads, params, work },
        rates,
        |rates, to| to.launch(kernels::ffm_predict(&features.ours, &linear.ours, &latent.ours, rates, fields)),
        reference,
    )
}
