//! The prover's tests, from Rust source. They are unit tests because only those can plant faults.

mod benchmark;
mod gathers;
mod generate;
mod idioms;
mod narrowing;
mod partial;
mod property;
mod textbook;

use crate::{
    front,
    ir::{
        interpret::{Machine, Region, Stop, Thread},
        *,
    },
    passes::{self, Variants},
};

struct Compiled {
    /// The kernel as the front end wrote it, with every check.
    raw: Kernel,
    variants: Variants,
}

/// A launch's shape, and a number for each argument: a scalar's value, or a slice's length.
#[derive(Clone, Debug)]
struct Call {
    grid: [u32; 3],
    block: [u32; 3],
    args: Vec<i128>,
}

/// Larger buffers repeat this many bytes. It is no power of two, so that an index that loses its high bits shows.
const STORED_BYTES: usize = 16 * 7;
const STEP_LIMIT: u64 = 1500;

impl Compiled {
    fn new(source: &str) -> Self {
        let raw = front::lower_source(source).unwrap_or_else(|errors| panic!("{errors:?}\n{source}"));
        let variants = passes::prepare(raw.clone()).unwrap_or_else(|errors| panic!("{errors:?}\n{source}"));
        Self { raw, variants }
    }

    /// The variant that a launch runs if it meets the conditions.
    fn best(&self) -> &Kernel {
        self.variants.proven.as_ref().map_or(&self.variants.checked, |proven| &proven.kernel)
    }

    fn failed_condition(&self, launch: &Launch) -> Option<&str> {
        let proven = self.variants.proven.as_ref()?;
        Some(&proven.kernel.first_failed(&proven.conditions, launch)?.text)
    }

    fn conditions(&self) -> String {
        let required = self.variants.proven.iter().flat_map(|proven| &proven.conditions.required);
        required.map(|condition| format!("{}\n", condition.text)).collect()
    }

    /// Sets up a launch, whose slices `byte` fills. Every slice's elements must be as large as they are aligned.
    fn launch(&self, call: &Call, mut byte: impl FnMut() -> u8) -> (Launch, Machine) {
        let (mut machine, mut args) = (Machine::new(STEP_LIMIT), call.args.iter().copied().peekable());
        let params = self.raw.params.values().map(|param| match param.kind {
            ParamKind::Scalar(ty) => Const::new(ty, args.next().expect("an argument is missing") as u128),
            ParamKind::Buffer { access, align } => {
                let size = *args.peek().expect("a length is missing") as u64 * u64::from(align);
                machine.add_buffer(Region { bytes: (0..STORED_BYTES).map(|_| byte()).collect(), size, access })
            }
        });
        (Launch { params: params.collect(), block_dim: call.block, grid_dim: call.grid, warp_size: 32 }, machine)
    }

    /// Checks that the launch `GRID / BLOCK / ARGUMENTS` meets the conditions, and fails them once any slice is one
    /// shorter, except those whose length is marked with `+`.
    fn check_launch(&self, line: &str) -> Result<(), String> {
        let [grid, block, args] = line.split('/').collect::<Vec<_>>()[..] else { panic!("bad launch: {line}") };
        let number = |word: &str| word.split('*').map(|factor| factor.parse::<i128>().expect(line)).product::<i128>();
        let dims = |text: &str| std::array::from_fn(|axis| text.split_whitespace().nth(axis).map_or(1, number) as u32);
        let args: Vec<_> = args.split_whitespace().collect();
        let call = Call { grid: dims(grid), block: dims(block), args: args.iter().map(|arg| number(arg)).collect() };

        let (launch, mut machine) = self.launch(&call, || 0);
        if let Some(text) = self.failed_condition(&launch) {
            return Err(format!("`{line}` is valid but fails {text}"));
        }
        let last = *call.threads().last().expect("a launch has a thread");
        for (kernel, thread) in [(self.best(), Thread::default()), (self.best(), last), (&self.raw, last)] {
            let result = machine.run(kernel, &launch, thread);
            assert!(!is_failure(&result), "`{line}` gives {result:?} in {kernel}");
        }
        let scalars = self.raw.params.iter().filter(|(_, param)| param.ty() != Scalar::Ptr);
        for (index, (id, param)) in scalars.enumerate() {
            if self.raw.is_length(id) && call.args[index] > 0 && !args[index].starts_with('+') {
                let mut short = call.clone();
                short.args[index] -= 1;
                if self.failed_condition(&self.launch(&short, || 0).0).is_none() {
                    return Err(format!("`{line}` passes with one less for {}", param.name));
                }
            }
        }
        Ok(())
    }
}

impl Call {
    /// Lists all the threads of a small launch, or those at the ends of each axis of a large one.
    fn threads(&self) -> Vec<Thread> {
        let counts = [self.grid, self.block].concat();
        let total = counts.iter().fold(1u64, |total, &count| total.saturating_mul(count.into()));
        let mut threads = vec![Vec::new()];
        for count in counts {
            let indices: Vec<_> = if total <= 64 || count <= 2 { (0..count).collect() } else { vec![0, count - 1] };
            let extend =
                |thread: &Vec<u32>| indices.iter().map(|&index| [&thread[..], &[index]].concat()).collect::<Vec<_>>();
            threads = threads.iter().flat_map(extend).collect();
        }
        threads.iter().map(|t| Thread { block_idx: [t[0], t[1], t[2]], thread_idx: [t[3], t[4], t[5]] }).collect()
    }
}

fn is_failure(result: &Result<(), Stop>) -> bool {
    !matches!(result, Ok(()) | Err(Stop::StepLimit))
}
