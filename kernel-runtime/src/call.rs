//! A kernel with its arguments, and the steps of a launch that are the same on every device.

use std::fmt;

use smallvec::SmallVec;

use crate::{
    Arg, ArgMut, Buffer, Device, LaunchSize, Result,
    arg::Region,
    backend::Job,
    code::{KernelCode, Scratch},
    condition::Facts,
    error::{Cause, Refusal},
    grid::{Request, Shape},
    ledger::{Access, Use},
    log,
    params::{Params, Value},
    trace,
};

/// A kernel and its arguments, ready to [`launch`](Self::launch). Calling a `#[kernel]` function gives one.
#[must_use = "a kernel does nothing until `.launch(&device, size)` is called"]
pub struct Call<'a> {
    code: &'static KernelCode,
    params: Params,
    uses: SmallVec<[Use; INLINE_BUFFERS]>,
    /// The first two different devices among the buffers: enough to find one that is not the launch's.
    devices: [Option<&'a Device>; 2],
}

const INLINE_BUFFERS: usize = 16;

impl Call<'_> {
    /// Queues the kernel on a device. A GPU returns at once, and the CPU when the kernel has ended.
    ///
    /// `size` is a number of threads (`n`, `[x, y]` or `[x, y, z]`), which is rounded up to whole blocks, or an exact
    /// [`Grid`](crate::Grid). With a zero in it, nothing runs.
    ///
    /// # Errors
    /// If the kernel cannot start. A panic in the kernel comes later, from [`Device::synchronize`] and from reading
    /// what the kernel wrote.
    #[inline]
    pub fn launch(mut self, on: &Device, size: impl LaunchSize) -> Result<()> {
        self.submit(on, size.request())
    }

    fn submit(&mut self, device: &Device, request: Request) -> Result<()> {
        let (code, backend) = (self.code, device.backend);
        let refuse = |why| Cause::Refused { kernel: code.name, why };
        if let Some(owner) = self.devices.into_iter().flatten().find(|&owner| owner != device) {
            return Err(refuse(Refusal::ForeignBuffer { owner: owner.clone(), target: device.clone() }).into());
        }
        if request.is_empty() {
            return Ok(());
        }
        let shape = request.shape(code.block, backend.load(code)?).map_err(refuse)?;
        let scratch = self.add_scratch(device, shape)?;
        let facts =
            Facts { params: &self.params, grid: shape.grid, block: shape.block, warp_size: backend.warp_size() };
        let (version, failed_condition) = code.select(&facts);
        // SAFETY: `CallBuilder::finish` vouched for the parameters, and the rest was checked above.
        unsafe { backend.launch(Job { code, version, shape, params: &mut self.params, uses: &self.uses })? };
        trace::record(code, version, failed_condition);
        let log = scratch.iter().find(|(kind, _)| *kind == Scratch::Log);
        log.map_or(Ok(()), |(_, log)| log::show(code, log))
    }

    fn add_scratch(&mut self, device: &Device, shape: Shape) -> Result<Vec<(Scratch, Buffer<u128>)>> {
        let code = self.code;
        let add = |&kind| {
            let len = match kind {
                Scratch::Log => log::SLOTS,
                Scratch::Grid => {
                    let (blocks, threads) = (shape.blocks(), shape.threads_per_block());
                    let most = device.backend.resident_blocks(code, threads)?;
                    if blocks > most {
                        let why = Refusal::NotResident { blocks, threads, most };
                        return Err(Cause::Refused { kernel: code.name, why }.into());
                    }
                    blocks as usize + 1
                }
            };
            let buffer = device.zeros(len)?;
            self.params.push(buffer.allocation.start);
            self.params.push(len as u64);
            Ok((kind, buffer))
        };
        code.scratch.iter().map(add).collect()
    }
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
        Self(Call { code, params: Params::new(), uses: SmallVec::new(), devices: [None; 2] })
    }

    /// Adds an argument that is passed by value.
    #[inline]
    pub fn value(&mut self, value: &impl Value) {
        value.push(&mut self.0.params);
    }

    /// Adds a slice that the kernel only reads.
    #[inline]
    pub fn read<T>(&mut self, slice: &'a (impl Arg<T> + ?Sized)) {
        self.slice(slice.region(), Access::Read);
    }

    /// Adds a slice that the kernel may write.
    #[inline]
    pub fn write<T>(&mut self, slice: &'a mut (impl ArgMut<T> + ?Sized)) {
        self.slice((*slice).region(), Access::Write);
    }

    fn slice(&mut self, Region { allocation, len }: Region<'a>, access: Access) {
        let call = &mut self.0;
        call.params.push(allocation.start);
        call.params.push(len as u64);
        call.uses.push(Use { buffer: allocation.id, access });
        let is_second = call.devices[0].is_some_and(|first| *first != allocation.device);
        call.devices[usize::from(is_second)] = Some(&allocation.device);
    }

    /// # Safety
    /// The code is the compiler's, and the arguments have the types and the order of its parameters.
    #[inline]
    pub unsafe fn finish(self) -> Call<'a> {
        let Call { code, params, .. } = &self.0;
        assert!(params.size() == code.params_size, "the arguments of `{}` do not match its code", code.name);
        self.0
    }
}
