//! What the runtime's own features cost, each against the barest way to do the same.

use std::cell::RefCell;

use kernel_runtime::trace;

use crate::{
    Result,
    baseline::{Args, HostMemory, Shape},
    contest::{Contest, Times},
    data::Agreement,
    twins,
};

pub struct Overhead {
    pub name: &'static str,
    /// What ours is set against.
    pub against: &'static str,
    pub measure: fn(&mut Contest) -> Result<Times>,
}

pub const OVERHEADS: &[Overhead] = &[
    Overhead { name: "launch", against: "cuLaunchKernel", measure: launch },
    Overhead { name: "graph", against: "cuGraphLaunch", measure: graph },
    Overhead { name: "pinned_upload", against: "cuMemcpyAsync", measure: pinned_upload },
    Overhead { name: "pinned_download", against: "cuMemcpyAsync", measure: pinned_download },
    Overhead { name: "tensor", against: "slices", measure: tensor },
];

/// The threads of a kernel that is too small to keep the GPU busy.
const TINY: usize = 256;

/// The elements of a copy: 16 MiB.
const COPIED: usize = 1 << 22;

/// Of a tiny saxpy. Ours includes choosing the block and the variant.
fn launch(contest: &mut Contest) -> Result<Times> {
    let (x, mut y) = (contest.random::<f32>(TINY)?, contest.random::<f32>(TINY)?);
    let args: Args = &[&x.address(), &y.address(), &TINY];
    let mut theirs = contest.baseline.launcher("saxpy", Shape::new([1, 1], [TINY, 1]), args)?;
    let mut ours = || Ok(twins::saxpy(&x.ours, &mut y.ours).launch(contest.device, TINY)?);
    contest.race_on_host(5000, &mut ours, &mut theirs)
}

/// One replay of 100 tiny saxpys, each of which needs the one before.
fn graph(contest: &mut Contest) -> Result<Times> {
    let (launches, shape) = (100, Shape::new([1, 1], [TINY, 1]));
    let (x, mut y) = (contest.random::<f32>(TINY)?, contest.random::<f32>(TINY)?);
    let args: Args = &[&x.address(), &y.address(), &TINY];
    let theirs = contest.baseline.graph("saxpy", shape, args, launches)?;
    let ours = contest.device.stream()?.record(|stream| {
        (0..launches).try_for_each(|_| twins::saxpy(&x.ours, &mut y.ours).launch(stream, shape.grid()))
    })?;
    let times = contest.race_on_host(100, &mut || Ok(ours.launch(contest.device)?), &mut || theirs.replay())?;
    contest.compare(&y)?;
    Ok(times)
}

fn pinned_upload(contest: &mut Contest) -> Result<Times> {
    let (values, mut to) = (contest.random::<u32>(COPIED)?.ours.to_vec()?, contest.random(COPIED)?);
    let (mut ours, theirs) = (contest.device.pinned(COPIED)?, HostMemory::new(&values)?);
    ours.write()?.copy_from_slice(&values);
    let times = contest.race_on_host(8, &mut || Ok(to.ours.copy_from(&ours)?), &mut || theirs.copy_to(&to.theirs))?;
    contest.agreement = Agreement::Exactly;
    contest.compare(&to)?;
    Ok(times)
}

fn pinned_download(contest: &mut Contest) -> Result<Times> {
    let from = contest.random::<u32>(COPIED)?;
    let (mut ours, mut theirs) = (contest.device.pinned(COPIED)?, HostMemory::new(&vec![0; COPIED])?);
    let times =
        contest.race_on_host(8, &mut || Ok(ours.copy_from(&from.ours)?), &mut || theirs.copy_from(&from.theirs))?;
    if *ours.read()? != theirs.to_vec()? {
        return Err(format!("`{}` differs from its baseline", contest.name).into());
    }
    Ok(times)
}

/// The stencil on tensors against our own on slices, with the same buffers.
fn tensor(contest: &mut Contest) -> Result<Times> {
    let n = 16384;
    let (a, b) = (contest.random::<f32>(n * n)?, RefCell::new(contest.random(n * n)?));
    let (device, shape) = (contest.device, Shape::new([n / 32, n / 8], [32, 8]));
    let mut on_slices = || Ok(twins::stencil(&a.ours, &mut b.borrow_mut().ours, n).launch(device, shape.grid())?);
    let mut on_tensors = || -> Result<()> {
        let b = &mut b.borrow_mut().ours;
        Ok(twins::tensor_stencil(&a.ours.view([n, n])?, &mut b.view_mut([n, n])?).launch(device, shape.grid())?)
    };

    let args: Args = &[&a.address(), &b.borrow().address(), &n];
    contest.baseline.launcher("stencil", shape, args)?()?;
    let (launched, launches) = trace(&mut on_tensors);
    launched?;
    if let Some(condition) = launches[0].failed_condition() {
        return Err(format!("the stencil on tensors ran its checked variant, since this is false: {condition}").into());
    }
    contest.compare(&b.borrow())?;
    contest.race_on_gpu(&mut on_tensors, &mut on_slices)
}
