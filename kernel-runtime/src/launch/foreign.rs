//! Kernels that another compiler made. Each is wrapped as one of ours, so it is ordered, recorded and traced alike.

use std::{fmt, ptr, slice};

use kernel_abi::{
    Architecture, Manifest, ParamSlot, Scalar, SharedSlice, Variant,
    artifact::{Code, Ptx},
};

use crate::{
    Arg, ArgMut, Device, Element, LaunchSize, Queue, Result, code::KernelCode, engine::Access, error::Cause,
    launch::call::CallBuilder,
};

/// The offset in a launch's parameters of the size of dynamic shared memory, which follows the panic record's address.
const SHARED_AT: usize = 8;
/// The offset at which the kernel's own parameters start, which is aligned for any parameter.
const PARAMS_AT: usize = 16;

/// A kernel in PTX, a cubin or a fatbin, on one NVIDIA GPU. It stays loaded until the process ends.
#[derive(Clone)]
pub struct ForeignKernel {
    code: &'static KernelCode,
    device: Device,
}

impl ForeignKernel {
    /// Loads the kernel whose symbol is `name`.
    ///
    /// # Errors
    /// If the device is not an NVIDIA GPU, its driver refuses the image, or that has no such kernel.
    ///
    /// # Safety
    /// A cubin or a fatbin must be whole and undamaged: the driver trusts its headers.
    pub unsafe fn load(device: &Device, image: impl AsRef<[u8]>, name: &str) -> Result<Self> {
        let Some(Architecture::Nvidia(arch)) = device.engine.properties.architecture else {
            return Err(Cause::ForeignCodeNeedsNvidia { device: device.to_string() }.into());
        };
        let image = image.as_ref();
        let text = str::from_utf8(image).map(|text| text.trim_end_matches('\0')).ok();
        let text = text.filter(|text| !text.is_empty() && !text.contains('\0'));
        let mut ptx = Ptx::new(text.unwrap_or_default().to_owned(), name.to_owned(), arch);
        ptx.linking.cubin = text.is_none().then(|| image.to_vec());
        let shared_len = ParamSlot { ty: Scalar::U64, offset: SHARED_AT };
        let manifest = Manifest {
            name: name.to_owned(),
            signature: name.to_owned(),
            params_size: PARAMS_AT,
            params_skipped: PARAMS_AT,
            shared_slices: vec![SharedSlice { len: shared_len, size: 1, align: 1 }],
            checked: Variant { name: "foreign".into(), artifacts: vec![Code::Ptx(ptx).into()], ..Variant::default() },
            ..Manifest::default()
        };
        let code = KernelCode::new(manifest, &[], &[]);
        device.engine.backend.load(code, code.fastest())?;
        Ok(Self { code, device: device.clone() })
    }

    /// Starts a call. Add its arguments in the order of the kernel's parameters.
    pub fn call<'a>(&self) -> ForeignCall<'a> {
        let mut builder = CallBuilder::new(self.code);
        builder.params().push(0u64);
        ForeignCall { builder, device: self.device.clone() }
    }
}

/// A [`ForeignKernel`] and its arguments so far.
#[must_use = "a kernel does nothing until `.launch(&device, size)` is called"]
pub struct ForeignCall<'a> {
    builder: CallBuilder<'a>,
    device: Device,
}

impl<'a> ForeignCall<'a> {
    /// Adds a parameter that is passed by value, laid out as in C. A struct must spell its padding out as fields.
    pub fn value<T: Element>(mut self, value: T) -> Self {
        const { assert!(T::__IS_DENSE, "this type has padding; fill it with fields") };
        const { assert!(align_of::<T>() <= PARAMS_AT, "a parameter may be aligned to at most 16 bytes") };
        let params = self.builder.params();
        while !params.size().is_multiple_of(align_of::<T>()) {
            params.push(0u8);
        }
        // SAFETY: it has no padding.
        let bytes = unsafe { slice::from_raw_parts(ptr::from_ref(&value).cast::<u8>(), size_of::<T>()) };
        bytes.iter().for_each(|&byte| params.push(byte));
        self
    }

    /// Adds a pointer to memory that the kernel only reads. Its length is not passed.
    pub fn read<T: Element>(mut self, memory: &'a (impl Arg<T> + ?Sized)) -> Self {
        self.builder.pointer(memory.region(), Access::Read);
        self
    }

    /// Adds a pointer to memory that the kernel may write.
    pub fn write<T: Element>(mut self, memory: &'a mut (impl ArgMut<T> + ?Sized)) -> Self {
        self.builder.pointer(memory.region_mut(), Access::Write);
        self
    }

    /// Gives each block this many bytes of `extern __shared__` memory.
    pub fn shared_memory(mut self, bytes: usize) -> Self {
        self.builder.params().set_word(SHARED_AT, bytes as u64);
        self
    }

    /// Queues the kernel on a device or a stream, as [`Call::launch`](crate::Call::launch) does.
    ///
    /// # Errors
    /// If the kernel cannot start, or was loaded on another device.
    ///
    /// # Safety
    /// The arguments must be those that the kernel declares. At this size, it must stay inside their memory, write only
    /// what was added with [`write`](Self::write), and leave valid elements there.
    pub unsafe fn launch(self, on: &(impl Queue + ?Sized), size: impl LaunchSize) -> Result<()> {
        on.device().check_owns("kernel", &self.device)?;
        // SAFETY: the caller's promise.
        unsafe { self.builder.finish_unchecked() }.launch(on, size)
    }
}

impl fmt::Debug for ForeignKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ForeignKernel({} on {})", self.code.name, self.device)
    }
}
