//! Link-time optimisation by nvJitLink. It stops at PTX, which any later GPU runs with no library but the driver.

use std::{
    ffi::{CString, c_char, c_int, c_void},
    ptr::{self, NonNull},
};

use super::{Failure, Input, Kind, Math, aligned};
use crate::{Arch, Error, Library, Result, Symbols, function_table};

/// A kernel into which all the files that had LTO-IR have been compiled.
pub struct Optimised {
    /// The kernel's PTX, which still declares what the other files must define.
    pub ptx: String,
    /// The indices of the files that had no LTO-IR, and must still be linked.
    pub left_out: Vec<usize>,
    /// The log of nvJitLink.
    pub log: String,
}

/// Optimises a kernel together with the files that have LTO-IR. `kernel` is LTO-IR too, and has the kernel's name.
///
/// # Errors
/// If nvJitLink is missing, or refuses the code.
pub fn optimise(kernel: &Input, files: &[Input], arch: Arch, math: Math) -> Result<Optimised> {
    let (api, Math { fma, ftz, prec_div, prec_sqrt }) = (Api::get()?, math);
    let switches = [("fma", fma), ("ftz", ftz), ("prec-div", prec_div), ("prec-sqrt", prec_sqrt)];
    let mut options = Vec::from(switches.map(|(name, is_on)| format!("-{name}={}", u8::from(is_on))));
    options.extend([format!("-arch={arch}"), "-lto".into(), "-ptx".into(), "-no-cache".into()]);

    // It gives PTX only if every input has LTO-IR, and only trying tells whether a container does.
    let has_ir = |file: &Input| match file.kind {
        Kind::LtoIr => true,
        Kind::Ptx | Kind::Cubin => false,
        Kind::Fatbin | Kind::Object | Kind::Archive => api.link(&options, &[kernel, file]).is_ok(),
    };
    let (taken, left_out): (Vec<_>, _) = (0..files.len()).partition(|&index| has_ir(&files[index]));
    let inputs: Vec<_> = [kernel].into_iter().chain(taken.into_iter().map(|index| &files[index])).collect();
    let [ptx, log] = api.link(&options, &inputs).map_err(|failure| Error::Link(kernel.name.to_string(), failure))?;
    Ok(Optimised { ptx, left_out, log })
}

type Handle = *mut c_void;

/// The functions that give a text's size, and then the text.
type Text = (unsafe extern "C" fn(Handle, *mut usize) -> c_int, unsafe extern "C" fn(Handle, *mut u8) -> c_int);

function_table! {
    /// The functions of `nvJitLink.h`. Each returns 0 for success.
    struct Api {
        fn nvJitLinkCreate(handle: *mut Handle, count: u32, options: *const *const c_char) -> c_int;
        fn nvJitLinkAddData(handle: Handle, kind: c_int, data: *const c_void, size: usize, name: *const c_char) -> c_int;
        fn nvJitLinkComplete(handle: Handle) -> c_int;
        fn nvJitLinkDestroy(handle: *mut Handle) -> c_int;
        fn nvJitLinkGetLinkedPtxSize(handle: Handle, size: *mut usize) -> c_int;
        fn nvJitLinkGetLinkedPtx(handle: Handle, ptx: *mut u8) -> c_int;
        fn nvJitLinkGetErrorLogSize(handle: Handle, size: *mut usize) -> c_int;
        fn nvJitLinkGetErrorLog(handle: Handle, log: *mut u8) -> c_int;
        fn nvJitLinkGetInfoLogSize(handle: Handle, size: *mut usize) -> c_int;
        fn nvJitLinkGetInfoLog(handle: Handle, log: *mut u8) -> c_int;
    }
}

/// nvJitLink's symbols. Every release of CUDA 12 and 13 has the functions of its `.0`, but not all have the bare names.
struct Versioned(&'static libloading::Library);

impl Symbols for Versioned {
    fn address(&self, name: &str) -> Option<NonNull<c_void>> {
        [format!("__{name}_13_0"), format!("__{name}_12_0"), name.to_owned()].iter().find_map(|it| self.0.address(it))
    }
}

impl Api {
    fn get() -> Result<Self> {
        let (path, library) = (Library::NvJitLink.find()?, Library::NvJitLink.load()?);
        Self::load(&Versioned(library)).map_err(|missing| Error::failed(path, missing))
    }

    /// Runs the linker, and gives the PTX and the log.
    fn link(&self, options: &[String], inputs: &[&Input]) -> Result<[String; 2], Failure> {
        let c_string = |text: &str| CString::new(text).expect("options and paths hold no NUL");
        let options: Vec<_> = options.iter().map(|option| c_string(option)).collect();
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let copies: Vec<_> = inputs.iter().map(|input| (aligned(&input.bytes), c_string(&input.name))).collect();
        let mut handle = ptr::null_mut();
        // SAFETY: the options and the copies outlive the handle, which is not used once it is destroyed.
        unsafe {
            let status = self.nvJitLinkCreate(&mut handle, pointers.len() as u32, pointers.as_ptr());
            if handle.is_null() {
                return Err(Failure { log: format!("nvJitLinkCreate returned error {status}") });
            }
            let add = |(input, (words, name)): (&&Input, &(Vec<u64>, CString))| {
                self.nvJitLinkAddData(
                    handle,
                    input_type(input.kind),
                    words.as_ptr().cast(),
                    input.bytes.len(),
                    name.as_ptr(),
                ) == 0
            };
            let is_linked = status == 0 && inputs.iter().zip(&copies).all(add) && self.nvJitLinkComplete(handle) == 0;
            let read = |(size_of, get): Text| {
                let mut size = 0;
                size_of(handle, &mut size);
                let mut bytes = vec![0; size + 1];
                get(handle, bytes.as_mut_ptr());
                String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned()
            };
            let log = read((self.nvJitLinkGetErrorLogSize, self.nvJitLinkGetErrorLog))
                + &read((self.nvJitLinkGetInfoLogSize, self.nvJitLinkGetInfoLog));
            let result = if is_linked {
                Ok([read((self.nvJitLinkGetLinkedPtxSize, self.nvJitLinkGetLinkedPtx)), log])
            } else {
                Err(Failure { log })
            };
            self.nvJitLinkDestroy(&mut handle);
            result
        }
    }
}

/// Gives a format's `nvJitLinkInputType`.
fn input_type(kind: Kind) -> c_int {
    match kind {
        Kind::Cubin => 1,
        Kind::Ptx => 2,
        Kind::LtoIr => 3,
        Kind::Fatbin => 4,
        Kind::Object => 5,
        Kind::Archive => 6,
    }
}
