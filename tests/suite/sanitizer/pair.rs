//! A faulty kernel and its mended twin, which are the two instances of one kernel with a `const MENDED: bool`.
//!
//! The comments `// 1` and `// 2` mark the lines that the report must quote, in that order.

use kernel_runtime::{Buffer, Device, Result};

use crate::support::{device, error_of};

/// The length of each buffer.
const LEN: usize = 256;

pub(super) struct Pair {
    pub(super) name: &'static str,
    /// The mistake, as the manual's table words it.
    pub(super) mistake: &'static str,
    /// How the report's first line ends.
    pub(super) headline: &'static str,
    /// What the twin leaves in `out`, before the zeros.
    pub(super) result: Vec<u32>,
    pub(super) on_gpu: OnGpu,
    pub(super) launch: fn(&Device, Twin, &mut Buffers) -> Result<()>,
}

/// What the faulty kernel does on an NVIDIA GPU.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnGpu {
    Ends,
    MayHang,
    /// The kernel is right there, since its fault shows only with 64 lanes.
    IsRight,
}

#[derive(Clone, Copy)]
pub(super) enum Twin {
    Faulty,
    Mended,
}

/// Each element of `x` is its index, and the others start as zeros.
pub(super) struct Buffers {
    pub(super) x: Buffer<u32>,
    pub(super) out: Buffer<u32>,
    pub(super) data: Buffer<u32>,
    pub(super) flags: Buffer<u32>,
}

/// Defines `pairs()`, and a test for each row: `kernel(arguments) [blocks, threads] mistake, headline => result;`.
macro_rules! pairs {
    (|$x:ident, $out:ident, $data:ident, $flags:ident| $(
        $name:ident($($arg:expr),*) [$blocks:expr, $threads:expr] $($on_gpu:ident)?
        $mistake:literal, $headline:literal => $result:expr;
    )*) => {
        pub(super) fn pairs() -> Vec<super::pair::Pair> {
            use super::pair::*;
            vec![$(Pair {
                name: stringify!($name),
                mistake: $mistake,
                headline: $headline,
                result: Vec::from_iter($result),
                on_gpu: [$(OnGpu::$on_gpu,)? OnGpu::Ends][0],
                launch: |dev, twin, buffers| {
                    #[allow(unused_variables, reason = "few kernels take them all")]
                    let Buffers { x: $x, out: $out, data: $data, flags: $flags } = buffers;
                    let grid = Grid::new($blocks, $threads);
                    match twin {
                        Twin::Faulty => $name::<false>($($arg),*).launch(dev, grid),
                        Twin::Mended => $name::<true>($($arg),*).launch(dev, grid),
                    }
                },
            }),*]
        }

        mod pair {
            $(#[test]
            fn $name() {
                super::pairs().iter().find(|pair| pair.name == stringify!($name)).unwrap().check();
            })*
        }
    };
}

impl Pair {
    pub(super) fn run(&self, dev: &Device, twin: Twin) -> Result<Vec<u32>> {
        let x = dev.upload(&Vec::from_iter(0..LEN as u32))?;
        let mut buffers = Buffers { x, out: dev.zeros(LEN)?, data: dev.zeros(LEN)?, flags: dev.zeros(LEN)? };
        (self.launch)(dev, twin, &mut buffers)?;
        buffers.out.to_vec()
    }

    /// Runs the faulty kernel on the sanitizer that shows its fault, and returns the report.
    pub(super) fn report(&self) -> String {
        let dev = if self.on_gpu == OnGpu::IsRight { Device::sanitizer64() } else { Device::sanitizer() };
        error_of(self.run(&dev, Twin::Faulty))
    }

    pub(super) fn check(&self) {
        let report = self.report();
        let headline = report.lines().next().unwrap();
        assert!(
            headline.contains(&format!("`{}::<false>`", self.name)) && headline.ends_with(self.headline),
            "{report}"
        );
        let is_quote = |line: &&str| line.trim_start().starts_with(|c: char| c.is_ascii_digit());
        let quotes = Vec::from_iter(report.lines().filter(is_quote));
        assert!(!quotes.is_empty(), "{report}");
        for (quote, mark) in quotes.iter().zip(['1', '2']) {
            assert!(quote.split_once("//").is_some_and(|(_, marks)| marks.contains(mark)), "{report}");
        }
        assert_eq!(report, self.report());

        let mut expected = self.result.clone();
        expected.resize(LEN, 0);
        for dev in [Device::sanitizer(), Device::sanitizer64(), device()] {
            let result = self.run(&dev, Twin::Mended).unwrap_or_else(|error| panic!("on {dev}: {error}"));
            assert_eq!(result, expected, "on {dev}");
        }
        if self.on_gpu == OnGpu::IsRight {
            assert_eq!(self.run(&Device::sanitizer(), Twin::Faulty).unwrap(), expected);
        }
    }
}
