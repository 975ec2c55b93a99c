//! Looking at what any library launched, through NVIDIA's interface for profilers.

mod api;

use std::{cell::RefCell, collections::BTreeMap, fmt, mem, sync::Arc};

use elf::{ElfBytes, endian::AnyEndian};
use kernel_tools::sass::Code;

use self::api::{Notice, Subscription};
use crate::{
    Listing, Result, Stage,
    backend::{cuda::Cuda, gpu::Driver},
    error::Cause,
    hardware::Vendor,
    util::scoped_log::ScopedLog,
};

/// Runs `f`, and lists the kernels that this thread launched inside it on NVIDIA's GPUs: those of libraries such as
/// cuBLAS, and ours too. It does not see a graph's replay. Traces may be nested.
///
/// # Errors
/// If there is no driver, CUPTI is missing, or a profiler is using it. Then `f` has not run.
pub fn trace_driver<R>(f: impl FnOnce() -> R) -> Result<(R, Vec<DriverLaunch>)> {
    Cuda::count()?.ok_or(Cause::NoDriver(Vendor::Nvidia))?;
    let _subscription = Subscription::new()?;
    Ok(ScopedLog::during(&LOG, f))
}

/// One launch that [`trace_driver`] saw.
#[derive(Clone)]
pub struct DriverLaunch {
    name: String,
    cubin: Option<Arc<[u8]>>,
}

impl DriverLaunch {
    /// The kernel's symbol, which C++ mangles.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The code that the GPU ran, as [`Stage::Sass`] or [`Stage::SassCfg`]. A listing's architecture has no effect.
    ///
    /// # Errors
    /// For any other stage, or if `nvdisasm` is missing.
    pub fn code(&self, listing: impl Into<Listing>) -> Result<String> {
        let listing = listing.into();
        match listing.stage {
            Stage::Sass => Ok(self.kernel()?.listing(listing.style)?),
            Stage::SassCfg => Ok(self.kernel()?.control_flow_graph()?),
            _ => Err(Cause::OnlyMachineCode { kernel: self.name.clone() }.into()),
        }
    }

    fn kernel(&self) -> Result<Code<'_>> {
        let withheld = || Cause::Cupti { reason: format!("it did not give the module of `{}`", self.name) };
        let cubin = self.cubin.as_deref().ok_or_else(withheld)?;
        Ok(Code { cubin, symbol: symbol_index(cubin, &self.name) })
    }
}

impl fmt::Debug for DriverLaunch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DriverLaunch({})", self.name)
    }
}

/// Finds the index of a defined symbol in a cubin's symbol table.
fn symbol_index(cubin: &[u8], name: &str) -> Option<usize> {
    let (symbols, names) = ElfBytes::<AnyEndian>::minimal_parse(cubin).ok()?.symbol_table().ok()??;
    symbols.iter().position(|it| !it.is_undefined() && names.get(it.st_name as usize).is_ok_and(|it| it == name))
}

/// The modules and the launch that CUPTI has reported since this thread's outermost trace began.
#[derive(Default)]
struct Log {
    modules: BTreeMap<u32, Arc<[u8]>>,
    current: Current,
}

/// The launch that this thread is in the middle of.
#[derive(Default)]
struct Current {
    /// The calls that have begun and not ended.
    calls: usize,
    name: Option<String>,
    cubin: Option<Arc<[u8]>>,
}

thread_local!(static LOG: RefCell<ScopedLog<DriverLaunch, Log>> = ScopedLog::new(Log::default()));

fn notice(notice: Notice<'_>) {
    ScopedLog::update(&LOG, |launches, log| log.add(notice, launches));
}

impl Log {
    fn add(&mut self, notice: Notice<'_>, launches: &mut Vec<DriverLaunch>) {
        let current = &mut self.current;
        match notice {
            Notice::LaunchBegins { symbol } => {
                current.calls += 1;
                current.name = symbol.map(|it| it.to_string_lossy().into_owned()).or(current.name.take());
            }
            Notice::Module { id, cubin, is_launched } => {
                let cubin = self.modules.entry(id).or_insert_with(|| cubin.into());
                if is_launched && current.calls > 0 {
                    current.cubin = Some(cubin.clone());
                }
            }
            Notice::LaunchEnds { .. } if current.calls > 1 => current.calls -= 1,
            Notice::LaunchEnds { succeeded } => {
                let Current { name, cubin, .. } = mem::take(current);
                let Some(name) = name.filter(|_| succeeded) else { return };
                // Some releases of CUPTI announce a module only when it is loaded.
                let loaded = || self.modules.values().rfind(|cubin| symbol_index(cubin, &name).is_some()).cloned();
                let cubin = cubin.or_else(loaded);
                launches.push(DriverLaunch { name, cubin });
            }
        }
    }
}
