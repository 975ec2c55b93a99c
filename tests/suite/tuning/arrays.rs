//! Kernels on arrays and structs, whose accesses are joined or coalesced.

use std::array;

use super::*;

macro_rules! mixer {
    ($test:ident, $element:ty, $len:literal) => {
        #[test]
        fn $test() {
            /// Leaves a row out after each thousand, so that some warps' rows are not adjacent.
            #[kernel(tune = false, block = 128)]
            fn mix(rows: &mut [[$element; $len]]) {
                let i = global_idx().x;
                if let Some(row) = rows.get_mut(i + i / 1000) {
                    *row = std::array::from_fn(|k| row[k] ^ (row[(k + 1) % $len] >> 3));
                }
            }

            let (mut launcher, n) = (Launcher::default(), scaled(300_007, 1100));
            let mut numbers = noise(n * $len, 1).map(<$element>::from);
            let rows = Vec::from_iter((0..n).map(|_| array::from_fn::<_, $len, _>(|_| numbers.next().unwrap())));
            let mut out = Fenced::new(&rows, 1);
            launcher.launch(mix(&mut out.get_mut()), n, Named("coalesced"));
            out.assert_is(|i| match i % 1001 {
                1000 => rows[i],
                _ => array::from_fn(|k| rows[i][k] ^ (rows[i][(k + 1) % $len] >> 3)),
            });
        }
    };
}

mixer!(structs_of_three_words, u32, 3);
mixer!(structs_of_six_words, u32, 6);
mixer!(structs_of_eight_words, u32, 8);
mixer!(structs_of_nineteen_words, u32, 19);
mixer!(structs_of_six_long_words, u64, 6);

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Record {
    weight: f32,
    count: u16,
    tag: u8,
    bias: i8,
    sum: u64,
}

#[kernel(tune = false, block = 128)]
fn tally(records: &[Record], picks: &[u32], out: &mut [Record]) {
    let i = global_idx().x;
    if i < out.len() {
        let Record { weight, tag, bias, sum, .. } = records[picks[i] as usize];
        let own = &mut out[i];
        own.sum += sum + u64::from(own.count);
        (own.weight, own.tag, own.bias) = (-weight, own.tag ^ tag, bias / 2);
    }
}

#[test]
fn fields_of_mixed_sizes_move_as_one_vector() {
    let (mut launcher, n) = (Launcher::default(), scaled(300_007, 200));
    let record = |bits: u32| Record {
        weight: bits as f32,
        count: (bits >> 3) as u16,
        tag: bits as u8,
        bias: (bits >> 9) as i8,
        sum: u64::from(bits) << 20,
    };
    let [records, before] = [1, 2].map(|seed| Vec::from_iter(noise(n, seed).map(record)));
    let (picks, mut out) = (Vec::from_iter(noise(n, 3).map(|it| it % n as u32)), Fenced::new(&before, 1));
    launcher.launch(tally(&records, &picks, &mut out.get_mut()), n, Named("joined"));
    out.assert_is(|i| {
        let (Record { weight, tag, bias, sum, .. }, own) = (records[picks[i] as usize], before[i]);
        Record { weight: -weight, tag: own.tag ^ tag, bias: bias / 2, sum: own.sum + sum + u64::from(own.count), ..own }
    });
}
