//! A kernel with its arguments, and the steps of a launch that are the same on every device.

use std::{fmt, mem, ops::Range, sync::Arc, time::Duration};

use kernel_abi::Scratch;
use smallvec::SmallVec;

use super::decision::Decider;
use crate::{
    Arg, ArgMut, Buffer, Kernel, LaunchSize, Queue, Result,
    backend::{Command, Job},
    code::{KernelCode, VariantId},
    engine::{Access, Allocation, IfSpoiled, Recorded, ScratchCopy, Trial},
    error::{Cause, Refusal},
    grid::{Request, Shape},
    hardware::Address,
    inspect::trace::{self, Launch},
    lang::params::{Params, Value},
    memory::arg::{HostMemory, Loan, Region},
    submit::{
        HostEffects, Target,
        print_log::{self, PrintLog},
    },
    tuning,
    util::observe,
};

/// A kernel and its arguments, ready to [`launch`](Self::launch). Calling a `#[kernel]` function gives one.
#[must_use = "a kernel does nothing until `.launch(&device, size)` is called"]
pub struct Call<'a> {
    code: &'static KernelCode,
    params: Params,
    buffers: SmallVec<[DeviceArg<'a>; INLINE_BUFFERS]>,
    host_args: Vec<HostArg<'a>>,
    lent_args: Vec<LentArg<'a>>,
}

const INLINE_BUFFERS: usize = 16;

#[derive(Clone)]
struct DeviceArg<'a> {
    allocation: &'a Arc<Allocation>,
    access: Access,
    /// The bytes of the parameters that hold the argument's address and then its sizes.
    offsets: Range<u16>,
}

struct LentArg<'a> {
    loan: Loan<'a>,
    access: Access,
    offsets: Range<u16>,
}

/// A launch that has passed every check.
struct Ready {
    launch: Launch,
    /// Memory that lasts for this launch: first the host arguments' copies, then the scratch.
    temporaries: Vec<(Arc<Allocation>, Access)>,
    logs: Vec<PrintLog>,
    trial: Option<tuning::Trial>,
}

struct HostArg<'a> {
    memory: HostMemory<'a>,
    access: Access,
    /// The offset in the parameters at which the address of the argument's copy goes.
    offset: usize,
}

impl Call<'_> {
    /// Queues the kernel on a device or a stream. A GPU returns at once, unless the kernel prints or writes the host's
    /// memory. The CPU returns when the kernel has ended.
    ///
    /// `size` is a number of threads (`n`, `[x, y]` or `[x, y, z]`), which is rounded up to whole blocks, or an exact
    /// [`Grid`](crate::Grid). With a zero in it, nothing runs.
    ///
    /// # Errors
    /// If the kernel cannot start. A panic in the kernel comes later, from `synchronize` and from reading what the
    /// kernel wrote. So it comes from here only if the kernel was to write the host's memory, which is then unchanged.
    #[inline]
    pub fn launch(mut self, on: &(impl Queue + ?Sized), size: impl LaunchSize) -> Result<()> {
        self.submit(on.target(), size.request())
    }

    /// Launches the kernel, waits for it, and gives the time that it took by the device's own clock.
    ///
    /// # Errors
    /// As for [`launch`](Self::launch), and if a kernel on that stream panicked.
    pub fn time(mut self, on: &(impl Queue + ?Sized), size: impl LaunchSize) -> Result<Duration> {
        let target = on.target();
        // The clock starts once the launch is prepared, so that the driver's compiler is not timed.
        let mut start = None;
        self.submit_after(target, size.request(), || target.event().map(|event| start = Some(event)))?;
        let end = target.event()?;
        target.device.engine.synchronize(Some(target.stream))?;
        start.map_or(Ok(Duration::ZERO), |start| end.since(&start))
    }

    /// The kernel that this call would launch.
    pub fn kernel(&self) -> Kernel {
        Kernel(self.code)
    }

    /// Lists the arguments that are in a device's memory. Loans that have failed are left out, and
    /// [`check`](Self::check) refuses them.
    #[inline]
    fn device_args(&self) -> impl Iterator<Item = DeviceArg<'_>> + Clone {
        let lent = self.lent_args.iter().filter_map(|LentArg { loan, access, offsets }| {
            Some(DeviceArg { allocation: loan.allocation.as_ref().ok()?, access: *access, offsets: offsets.clone() })
        });
        self.buffers.iter().cloned().chain(lent)
    }

    /// Lists the lengths, shapes and strides of the call's slices and tensors.
    pub(crate) fn sizes(&self) -> impl Iterator<Item = u64> {
        let offsets = self.device_args().flat_map(|it| it.offsets.step_by(size_of::<u64>()).skip(1));
        let offsets = offsets.map(usize::from).chain(self.code.shared_slices.iter().map(|it| it.len.offset));
        offsets.map(|at| self.params.get(at)).chain(self.host_args.iter().map(|it| it.memory.layout.size() as u64))
    }

    /// Queues the launch, and leaves this call without its parameters. It borrows the call, since a call is large and
    /// each move of it shows in a launch's time.
    pub(crate) fn submit(&mut self, on: Target<'_>, request: Request) -> Result<()> {
        self.submit_after(on, request, || Ok(()))
    }

    /// Does as [`submit`](Self::submit), and calls `when_ready` between preparing the launch and queueing it.
    #[inline(always)]
    fn submit_after(
        &mut self,
        on: Target<'_>,
        request: Request,
        when_ready: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut command = draft(self.code, mem::replace(&mut self.params, Params::new()));
        let recorder = on.recording();
        let ready = self.prepare(&mut command, on, request, recorder.is_none())?;
        let Some(Ready { launch, temporaries, logs, trial }) = ready else { return Ok(()) };
        #[cfg(feature = "tracing")]
        launch.log_choice();
        when_ready()?;
        let uses = self
            .device_args()
            .map(|it| (it.allocation, it.access))
            .chain(temporaries.iter().map(|(allocation, access)| (allocation, *access)));
        if let Some(recorder) = recorder {
            recorder.push(Recorded { command, uses: uses.map(|(it, access)| (it.clone(), access)).collect() });
            recorder.add_effects(HostEffects { launches: vec![launch], logs });
            return Ok(());
        }
        // SAFETY: `CallBuilder::finish` vouched for the parameters, and the rest was checked above.
        observe::launch(self.code.name, on.device, || unsafe {
            on.device.engine.submit(on.stream, &mut command, uses.map(|(it, access)| (&**it, access)))
        })?;
        trial.into_iter().for_each(tuning::Trial::queued);
        trace::record(&[launch]);

        logs.iter().try_for_each(PrintLog::show)?;
        for (HostArg { memory, .. }, (copy, _)) in
            self.host_args.iter_mut().zip(&temporaries).filter(|it| it.0.access == Access::Write)
        {
            // SAFETY: the argument is borrowed mutably, and the copy has its size.
            unsafe { copy.read(memory.start, copy.start, memory.layout.size(), IfSpoiled::Fail)? };
            memory.staging.iter_mut().for_each(|staging| staging.write_back());
        }
        Ok(())
    }

    /// Times the launch on copies of the memory that it may write, and shows nothing of what it did.
    pub(crate) fn launch_trial(&self, on: Target<'_>, request: Request) -> Result<Trial> {
        let (mut params, mut copies) = (self.params.clone(), Vec::new());
        for DeviceArg { allocation, offsets, .. } in self.device_args().filter(|it| it.access == Access::Write) {
            let (copy, offset) = (ScratchCopy::new(allocation)?, offsets.start.into());
            params.set_word(offset, copy.address(params.get(offset)));
            copies.push(copy);
        }
        let mut command = draft(self.code, params);
        match self.prepare(&mut command, on, request, false)? {
            // SAFETY: it is as in `submit`, but for the copies. The rest of what it writes is its own.
            Some(_kept_alive) => unsafe { on.device.engine.launch_trial(on.device, &mut command, &copies) },
            None => Ok(Trial::Took(Duration::ZERO)),
        }
    }

    /// Validates the launch, loads the kernel, allocates its temporaries, and fills in a [`draft`]'s variant and shape. It
    /// gives `None` if there are no threads. With `may_time`, the launch can be one of the tuner's trials.
    #[inline(always)]
    fn prepare(
        &self,
        command: &mut Command,
        on: Target<'_>,
        request: Request,
        may_time: bool,
    ) -> Result<Option<Ready>> {
        let Command::Launch(job) = command else { unreachable!("it is a draft") };
        let (code, device, engine) = (self.code, on.device, on.device.engine);
        let refuse = |why| Cause::Refused { kernel: code.name, why };
        self.lent_args.iter().try_for_each(|it| it.loan.span().map(drop))?;
        if let Some(owner) = self.device_args().map(|it| &it.allocation.device).find(|&owner| owner != device) {
            return Err(refuse(Refusal::ForeignBuffer { owner: owner.to_string(), target: device.to_string() }).into());
        }
        if request.is_empty() {
            return Ok(None);
        }
        let decider = Decider { engine, code };
        if self.host_args.is_empty()
            && code.scratch.is_empty()
            && let Some(launch) = decider.repeat(request, job)
        {
            return Ok(Some(Ready { launch, temporaries: Vec::new(), logs: Vec::new(), trial: None }));
        }
        let params = &mut job.params;
        let asked = decider.size(request, params)?;

        let mut temporaries = Vec::new();
        for HostArg { memory, access, offset } in &self.host_args {
            if *access == Access::Write {
                on.refuse_recording("a launch that writes the host's ordinary memory")?;
            }
            // SAFETY: the argument is borrowed.
            let copy = unsafe { Allocation::upload(device, memory.start, memory.layout)? };
            params.set_word(*offset, copy.start);
            temporaries.push((copy, *access));
        }
        let mut logs = Vec::new();
        for &kind in &code.scratch {
            let buffer = scratch(kind, code, asked.shape, asked.dynamic_shared, on)?;
            params.push(buffer.allocation.start);
            params.push(buffer.len() as u64);
            logs.extend((kind == Scratch::Log).then(|| PrintLog { code, slots: buffer.allocation.clone() }));
            temporaries.push((buffer.allocation, Access::Write));
        }
        let allocations = self.device_args().map(|it| it.allocation).chain(temporaries.iter().map(|it| &it.0));
        let footprint = allocations.map(|it| it.size).sum();
        let (launch, trial) = decider.decide(asked, footprint, job, may_time.then_some(on.stream.timeline))?;
        Ok(Some(Ready { launch, temporaries, logs, trial }))
    }
}

/// A launch whose variant and size are still to be decided.
#[inline(always)]
fn draft(code: &'static KernelCode, params: Params) -> Command {
    let shape = Shape { grid: [1; 3], block: [1; 3] };
    Command::Launch(Job {
        code,
        variant_id: VariantId::Checked,
        shape,
        asked_block: None,
        stopwatch: None,
        dynamic_shared: 0,
        params,
    })
}

fn scratch(
    kind: Scratch,
    code: &'static KernelCode,
    shape: Shape,
    shared: usize,
    on: Target<'_>,
) -> Result<Buffer<u128>> {
    let (blocks, threads) = (shape.blocks(), shape.threads_per_block());
    let len = match kind {
        Scratch::Log => print_log::SLOTS,
        Scratch::Grid => match Kernel(code).occupancy(on.device, threads as usize, shared)?.resident_blocks {
            most if blocks <= most as u64 => blocks as usize + 1,
            most => {
                let why = Refusal::NotResident { blocks, threads, most };
                return Err(Cause::Refused { kernel: code.name, why }.into());
            }
        },
    };
    Buffer::zeros(on, len)
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Call({})", self.code.name)
    }
}

/// Gathers a kernel's arguments, in order.
pub struct CallBuilder<'a>(Call<'a>);

impl<'a> CallBuilder<'a> {
    /// Starts with no arguments.
    #[inline]
    pub fn new(code: &'static KernelCode) -> Self {
        Self(Call {
            code,
            params: Params::new(),
            buffers: SmallVec::new(),
            host_args: Vec::new(),
            lent_args: Vec::new(),
        })
    }

    /// Adds an argument that is passed by value.
    #[inline]
    pub fn value(&mut self, value: &impl Value) {
        value.push(&mut self.0.params);
    }

    /// Adds a slice or a tensor that the kernel only reads.
    #[inline]
    pub fn read<T>(&mut self, memory: &'a (impl Arg<T> + ?Sized)) {
        let offset = self.reserve(memory.sizes());
        self.memory(offset, memory.region(), Access::Read);
    }

    /// Adds a slice or a tensor that the kernel may write.
    #[inline]
    pub fn write<T>(&mut self, memory: &'a mut (impl ArgMut<T> + ?Sized)) {
        let offset = self.reserve(memory.sizes());
        self.memory(offset, memory.region_mut(), Access::Write);
    }

    /// Adds an address with no sizes, as a foreign kernel takes it.
    pub(crate) fn pointer(&mut self, region: Region<'a>, access: Access) {
        let offset = self.reserve([].into_iter());
        self.memory(offset, region, access);
    }

    pub(crate) fn params(&mut self) -> &mut Params {
        &mut self.0.params
    }

    /// Adds room for an address, and then the sizes. Gives the address's offset.
    #[inline]
    fn reserve(&mut self, sizes: impl Iterator<Item = usize>) -> usize {
        let params = &mut self.0.params;
        params.push::<Address>(0);
        let offset = params.size() - size_of::<Address>();
        sizes.for_each(|size| params.push(size as u64));
        offset
    }

    #[inline]
    fn memory(&mut self, offset: usize, region: Region<'a>, access: Access) {
        let offsets = offset as u16..self.0.params.size() as u16;
        match region {
            Region::Device(span) => {
                self.0.params.set_word(offset, span.start);
                self.0.buffers.push(DeviceArg { allocation: span.allocation, access, offsets });
            }
            Region::Host(memory) => self.0.host_args.push(HostArg { memory, access, offset }),
            Region::Lent(loan) => {
                self.0.params.set_word(offset, loan.span().map_or(0, |span| span.start));
                self.0.lent_args.push(LentArg { loan, access, offsets });
            }
        }
    }

    /// # Safety
    /// The code is the compiler's, and the arguments have the types and the order of its parameters.
    #[inline]
    pub unsafe fn finish(self) -> Call<'a> {
        let Call { code, params, .. } = &self.0;
        assert!(params.size() == code.params_size, "the arguments of `{}` do not match its code", code.name);
        self.0
    }

    /// # Safety
    /// The arguments are those that the code takes, and it touches no other memory.
    pub(crate) unsafe fn finish_unchecked(self) -> Call<'a> {
        self.0
    }
}
