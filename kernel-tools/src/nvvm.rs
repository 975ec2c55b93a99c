//! libNVVM, NVIDIA's compiler from NVVM IR to PTX and to LTO-IR.

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    fs,
    path::PathBuf,
    ptr,
    sync::OnceLock,
};

use crate::{Arch, Component, Error, Library, Result, function_table};

/// The loaded library.
pub struct Nvvm {
    /// The library's file.
    pub path: PathBuf,
    /// The library's version, major and minor.
    pub version: [c_int; 2],
    /// The versions of the IR and of the debug information that the library reads, as `nvvmir.version` states them.
    pub ir_version: [c_int; 4],
    api: Api,
}

/// A module, with the settings to compile it with.
pub struct Job<'a> {
    /// The module's text, in the dialect of LLVM 7.
    pub module: &'a str,
    /// The architecture to compile for.
    pub arch: Arch,
    /// Further options, such as `-ftz=1`.
    pub options: &'a [String],
    /// Whether the module calls functions of libdevice. Only the functions that it calls are compiled.
    pub calls_libdevice: bool,
}

type Handle = *mut c_void;
type Status = c_int;
type Add = unsafe extern "C" fn(Handle, *const u8, usize, *const c_char) -> Status;
type Run = unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> Status;
/// A pair of functions: one gives the size of a text with its NUL, and the other copies the text.
type Fetch = (unsafe extern "C" fn(Handle, &mut usize) -> Status, unsafe extern "C" fn(Handle, *mut u8) -> Status);

function_table! {
    /// The functions of `nvvm.h`.
    struct Api {
        fn nvvmVersion(major: &mut c_int, minor: &mut c_int) -> Status;
        fn nvvmIRVersion(major: &mut c_int, minor: &mut c_int, debug_major: &mut c_int, debug_minor: &mut c_int) -> Status;
        fn nvvmGetErrorString(status: Status) -> *const c_char;
        fn nvvmCreateProgram(program: &mut Handle) -> Status;
        fn nvvmDestroyProgram(program: &mut Handle) -> Status;
        fn nvvmAddModuleToProgram(program: Handle, module: *const u8, size: usize, name: *const c_char) -> Status;
        fn nvvmLazyAddModuleToProgram(program: Handle, module: *const u8, size: usize, name: *const c_char) -> Status;
        fn nvvmVerifyProgram(program: Handle, count: c_int, options: *const *const c_char) -> Status;
        fn nvvmCompileProgram(program: Handle, count: c_int, options: *const *const c_char) -> Status;
        fn nvvmGetCompiledResultSize(program: Handle, size: &mut usize) -> Status;
        fn nvvmGetCompiledResult(program: Handle, result: *mut u8) -> Status;
        fn nvvmGetProgramLogSize(program: Handle, size: &mut usize) -> Status;
        fn nvvmGetProgramLog(program: Handle, log: *mut u8) -> Status;
    }
}

impl Nvvm {
    /// Gives the library, which the first call loads.
    ///
    /// # Errors
    /// If it is missing, or is not libNVVM.
    pub fn get() -> Result<&'static Self> {
        static LOADED: OnceLock<Nvvm> = OnceLock::new();
        if let Some(nvvm) = LOADED.get() {
            return Ok(nvvm);
        }
        let (path, library) = (Library::Nvvm.find()?, Library::Nvvm.load()?);
        let api = Api::load(library).map_err(|missing| Error::failed(&path, missing))?;
        let (mut version, mut ir_version) = ([0; 2], [0; 4]);
        let ([major, minor], [ir_major, ir_minor, debug_major, debug_minor]) = (&mut version, &mut ir_version);
        // SAFETY: each call writes only its numbers.
        unsafe {
            api.nvvmVersion(major, minor);
            api.nvvmIRVersion(ir_major, ir_minor, debug_major, debug_minor);
        }
        Ok(LOADED.get_or_init(|| Self { path, version, ir_version, api }))
    }

    /// Gives the lines that every module starts with: the data layout, the triple and `nvvmir.version`.
    pub fn header(&self) -> String {
        let versions = self.ir_version.map(|number| format!("i32 {number}")).join(", ");
        format!(
            "target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-\
             f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"\n\
             target triple = \"nvptx64-nvidia-cuda\"\n\
             !nvvmir.version = !{{!1000000000}}\n\
             !1000000000 = !{{{versions}}}\n"
        )
    }

    /// Tells whether libNVVM knows an architecture. It has no list of them, so this tries an empty module.
    pub fn supports(&self, arch: Arch) -> bool {
        self.verified(&Job { module: &self.header(), arch, options: &[], calls_libdevice: false }).is_ok()
    }

    /// Verifies the module, and compiles it. PTX ends with a NUL.
    ///
    /// # Errors
    /// With libNVVM's log, if it refuses the module or an option.
    pub fn compile(&self, job: &Job<'_>) -> Result<Vec<u8>> {
        let program = self.verified(job)?;
        if job.calls_libdevice {
            let path = Component::Libdevice.find()?;
            let bitcode = fs::read(&path).map_err(|error| Error::failed(&path, error))?;
            program.add(self.api.nvvmLazyAddModuleToProgram, &bitcode, c"libdevice")?;
        }
        program.run(self.api.nvvmCompileProgram, job)?;
        Ok(program.fetch((self.api.nvvmGetCompiledResultSize, self.api.nvvmGetCompiledResult)))
    }

    fn verified(&self, job: &Job<'_>) -> Result<Program<'_>> {
        let mut program = Program { nvvm: self, handle: ptr::null_mut() };
        // SAFETY: it writes only the handle.
        let status = unsafe { self.api.nvvmCreateProgram(&mut program.handle) };
        program.check(status)?;
        program.add(self.api.nvvmAddModuleToProgram, job.module.as_bytes(), c"kernel")?;
        program.run(self.api.nvvmVerifyProgram, job)?;
        Ok(program)
    }
}

struct Program<'a> {
    nvvm: &'a Nvvm,
    handle: Handle,
}

impl Program<'_> {
    fn add(&self, add: Add, module: &[u8], name: &CStr) -> Result<()> {
        // SAFETY: it copies that many bytes.
        self.check(unsafe { add(self.handle, module.as_ptr(), module.len(), name.as_ptr()) })
    }

    fn run(&self, run: Run, job: &Job<'_>) -> Result<()> {
        let arch = format!("-arch={}", job.arch).replace("sm_", "compute_");
        let options = job.options.iter().chain([&arch]).map(|option| CString::new(&**option).expect("they are ours"));
        let options: Vec<_> = options.collect();
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: there are that many strings.
        self.check(unsafe { run(self.handle, pointers.len() as c_int, pointers.as_ptr()) })
    }

    fn fetch(&self, (size_of, copy): Fetch) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: the buffer has the size that it asked for. Without a program, both calls only fail.
        unsafe {
            size_of(self.handle, &mut size);
            let mut bytes = vec![0; size];
            copy(self.handle, bytes.as_mut_ptr());
            bytes
        }
    }

    fn check(&self, status: Status) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: it gives a static string for each status of its own.
        let name = unsafe { CStr::from_ptr(self.nvvm.api.nvvmGetErrorString(status)) }.to_string_lossy();
        let log = self.fetch((self.nvvm.api.nvvmGetProgramLogSize, self.nvvm.api.nvvmGetProgramLog));
        let log = String::from_utf8_lossy(&log);
        Err(Error::failed(&self.nvvm.path, format!("{name}\n{}", log.trim_end_matches('\0')).trim_end()))
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing uses it again.
        unsafe { self.nvvm.api.nvvmDestroyProgram(&mut self.handle) };
    }
}
