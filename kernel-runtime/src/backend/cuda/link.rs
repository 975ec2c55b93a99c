//! The driver's linker, and the cache on disk of what it has made.

use std::{ffi::CString, hash::Hash, ptr, slice};

use kernel_abi::artifact::Ptx;
use kernel_tools::{
    Arch, Reach,
    link::{self, Failure, Input, Kind},
};
use siphasher::sip128::{Hasher128, SipHasher13};

use super::{
    Cuda, Status,
    api::{API, JitInput},
    jit::{Jit, cuda_version},
};
use crate::{
    Result,
    backend::gpu::{Context, Driver, Status as _},
    code::KernelCode,
    hardware::Handle,
    util::disk_cache,
};

/// The cache's folder for linked cubins. Its number must change with the form of a key or an entry, and with the
/// options in [`Jit`].
const FOLDER: &str = "linked-1";

pub(super) struct Linked {
    pub(super) cubin: Vec<u8>,
    pub(super) log: String,
}

/// Has the driver compile a module and its files for `arch`, or else for the first GPU. The machine must have a GPU.
pub(crate) fn link(ptx: &Ptx, files: &[Input], arch: Option<Arch>) -> Result<Vec<u8>> {
    Ok(Linked::new(&Cuda::open(0)?, &ptx.entry, ptx, files, arch)?.cubin)
}

/// Lists the files that one of a kernel's modules must be linked with.
pub(crate) fn link_inputs(code: &KernelCode, ptx: &Ptx) -> Vec<Input> {
    ptx.linking.inputs(|blob| code.blob(blob).into()).unwrap_or_default()
}

impl Linked {
    /// Links a module for the context's GPU, or reads the result from the cache on disk.
    pub(super) fn cached(context: &Context<Cuda>, kernel: &str, ptx: &Ptx, files: &[Input]) -> Result<Self> {
        let gpu = context.driver.compute_capability()?;
        let key = digest((&ptx.text, Some(files), gpu, cuda_version()?));
        let entry = format!("{FOLDER}/{key:032x}");
        if let Some(linked) = disk_cache::read(&entry).and_then(|bytes| Self::decode(&bytes)) {
            return Ok(linked);
        }
        let target = Some(Arch { number: gpu, ..ptx.architecture }).filter(|arch| arch.reach != Reach::Later);
        let linked = Self::new(context, kernel, ptx, files, target)?;
        disk_cache::write(&entry, &linked.encode());
        Ok(linked)
    }

    /// The digest of the rest, the log, a NUL and the cubin.
    fn encode(&self) -> Vec<u8> {
        let rest = [self.log.as_bytes(), &[0], &self.cubin].concat();
        [&digest(&rest[..]).to_le_bytes(), &rest[..]].concat()
    }

    /// Reads a cache entry, unless it is damaged. The driver trusts a cubin's headers, so a damaged one must never
    /// reach it.
    fn decode(bytes: &[u8]) -> Option<Self> {
        let (_, rest) = bytes.split_first_chunk().filter(|(sum, rest)| u128::from_le_bytes(**sum) == digest(rest))?;
        let mut parts = rest.splitn(2, |&byte| byte == 0);
        Some(Self { log: String::from_utf8_lossy(parts.next()?).into_owned(), cubin: parts.next()?.to_vec() })
    }

    fn new(context: &Context<Cuda>, kernel: &str, ptx: &Ptx, files: &[Input], arch: Option<Arch>) -> Result<Self> {
        let own = Input { name: "kernel.ptx".into(), kind: Kind::Ptx, bytes: ptx.text.clone().into_bytes().into() };
        link::resolve(kernel, files, |files| Self::attempt(context, [&own].into_iter().chain(files), arch))
    }

    fn attempt<'a>(
        context: &Context<Cuda>,
        inputs: impl Iterator<Item = &'a Input>,
        arch: Option<Arch>,
    ) -> Result<Result<Self, Failure>> {
        let (action, mut jit) = ("link a kernel", Jit::new(arch).verbose());
        // SAFETY: each option has its value, and they outlive the linker.
        let linker = context.ask(action, Handle::default(), |_, linker| unsafe {
            API.cuLinkCreate_v2(jit.options.len() as u32, jit.options.as_mut_ptr(), jit.values.as_mut_ptr(), linker)
        })?;
        let add = |input: &Input| {
            let (mut data, name) = (link::aligned(&input.bytes), CString::new(&*input.name).expect("it is a path"));
            let (kind, len) = (input_type(input.kind), input.bytes.len() + usize::from(input.kind == Kind::Ptx));
            let (data, no_options, no_values) = (data.as_mut_ptr().cast(), ptr::null_mut(), ptr::null_mut());
            // SAFETY: the linker is alive, a NUL follows the data, and the linker keeps no pointer to it.
            let result =
                unsafe { API.cuLinkAddData_v2(linker, kind, data, len, name.as_ptr(), 0, no_options, no_values) };
            if result == Status::SUCCESS { Ok(()) } else { Err((result, format!("in {}: ", input.name))) }
        };
        let (mut start, mut size) = (ptr::null_mut(), 0);
        // SAFETY: the linker is alive. It owns the cubin that it makes until it is destroyed.
        let cubin = { inputs }.try_for_each(add).and_then(|()| unsafe {
            match API.cuLinkComplete(linker, &mut start, &mut size) {
                Status::SUCCESS => Ok(slice::from_raw_parts(start.cast::<u8>(), size).to_vec()),
                result => Err((result, String::new())),
            }
        });
        let outcome = match cubin {
            Ok(cubin) => Ok(Self { cubin, log: jit.errors() + &jit.information() }),
            Err((result, place)) => Err(Failure { log: format!("{place}{}\n{}", result.describe(), jit.errors()) }),
        };
        // SAFETY: nothing uses it again.
        context.call(action, |_| unsafe { API.cuLinkDestroy(linker) })?;
        Ok(outcome)
    }
}

fn input_type(kind: Kind) -> JitInput {
    match kind {
        Kind::Ptx => JitInput::Ptx,
        Kind::Cubin => JitInput::Cubin,
        Kind::Fatbin => JitInput::Fatbinary,
        Kind::Object => JitInput::Object,
        Kind::Archive => JitInput::Library,
        Kind::LtoIr => unreachable!("the build has compiled it into the kernel's PTX"),
    }
}

fn digest(value: impl Hash) -> u128 {
    let mut hasher = SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish128().as_u128()
}
