//! What the runtime's own features cost, each against the barest way to do the same.

use std::cell::RefCell;

use kernel_runtime::trace;

use super::{
    Result,
    agreement::Agreement,
    baseline::{Baseline, HostMemory},
    clock::{Clock, Times},
    contest::Contest,
    data::Data,
    families::{Family, elementwise, stencils},
    params::{Argument, params},
    threads::Shape,
};

pub struct Overhead {
    pub name: &'static str,
    /// The name of what ours is compared with.
    pub against: &'static str,
    /// The family whose twins it launches.
    pub family: &'static Family,
    pub measure: fn(&mut Contest, &Baseline, Clock) -> Result<Times>,
}

pub const OVERHEADS: &[Overhead] = &[
    Overhead { name: "launch", against: "cuLaunchKernel", family: &elementwise::FAMILY, measure: launch },
    Overhead { name: "graph", against: "cuGraphLaunch", family: &elementwise::FAMILY, measure: graph },
    Overhead { name: "pinned_upload", against: "cuMemcpyAsync", family: &elementwise::FAMILY, measure: pinned_upload },
    Overhead {
        name: "pinned_download",
        against: "cuMemcpyAsync",
        family: &elementwise::FAMILY,
        measure: pinned_download,
    },
    Overhead { name: "tensor", against: "slices", family: &stencils::FAMILY, measure: tensor },
];

/// The threads of a kernel that is too small to keep the GPU busy.
pub const TINY: usize = 256;

/// The launches of such a tiny kernel in one timing.
pub const LAUNCHES: u32 = 5000;

/// The elements of a copy: 16 MiB.
const COPIED: usize = 1 << 22;

/// Times the launch of a tiny saxpy. Ours includes choosing the block and the variant.
fn launch(contest: &mut Contest, baseline: &Baseline, clock: Clock) -> Result<Times> {
    let (x, mut y) = (contest.random::<f32>(TINY)?, contest.random::<f32>(TINY)?);
    let args = &params![2.0f32, x, y, TINY];
    let mut theirs = baseline.launcher("saxpy", Shape::new([1, 1], [TINY, 1]), args)?;
    let mut ours = || Ok(elementwise::kernels::saxpy(2.0, &x.ours, &mut y.ours).launch(contest.device, TINY)?);
    clock.race_on_host(LAUNCHES, &mut ours, &mut theirs)
}

/// One replay of 100 tiny saxpys, each of which needs the one before.
fn graph(contest: &mut Contest, baseline: &Baseline, clock: Clock) -> Result<Times> {
    let (launches, shape) = (100, Shape::new([1, 1], [TINY, 1]));
    let (x, mut y) = (contest.random::<f32>(TINY)?, contest.random::<f32>(TINY)?);
    let args = &params![2.0f32, x, y, TINY];
    let theirs = baseline.graph("saxpy", shape, args, launches)?;
    let ours = contest.device.stream()?.record(|stream| {
        (0..launches)
            .try_for_each(|_| elementwise::kernels::saxpy(2.0, &x.ours, &mut y.ours).launch(stream, shape.grid()))
    })?;
    let times = clock.race_on_host(100, &mut || Ok(ours.launch(contest.device)?), &mut || theirs.replay())?;
    Agreement::Everywhere.judge(y.differences()?)?;
    Ok(times)
}

fn pinned_upload(contest: &mut Contest, _: &Baseline, clock: Clock) -> Result<Times> {
    let (values, mut to) = (contest.random::<u32>(COPIED)?.ours.to_vec()?, contest.random(COPIED)?);
    let (mut ours, theirs) = (contest.device.pinned(COPIED)?, HostMemory::new(&values)?);
    ours.write()?.copy_from_slice(&values);
    let Data { ours: buffer, theirs: Some(memory) } = &mut to else { unreachable!("an overhead has a twin") };
    let times = clock.race_on_host(8, &mut || Ok(buffer.copy_from(&ours)?), &mut || theirs.copy_to(memory))?;
    Agreement::Exactly.judge(to.differences()?)?;
    Ok(times)
}

fn pinned_download(contest: &mut Contest, _: &Baseline, clock: Clock) -> Result<Times> {
    let from = contest.random::<u32>(COPIED)?;
    let (mut ours, mut theirs) = (contest.device.pinned(COPIED)?, HostMemory::new(&vec![0; COPIED])?);
    let times =
        clock.race_on_host(8, &mut || Ok(ours.copy_from(&from.ours)?), &mut || theirs.copy_from(from.theirs()))?;
    if *ours.read()? != theirs.to_vec()? {
        return Err("the results differ".into());
    }
    Ok(times)
}

/// The stencil on tensors against our own on slices, with the same buffers.
fn tensor(contest: &mut Contest, baseline: &Baseline, clock: Clock) -> Result<Times> {
    let n = 8192;
    let (a, b) = (contest.random::<f32>(n * n)?, RefCell::new(contest.random(n * n)?));
    let (device, shape) = (contest.device, Shape::new([n / 32, n / 8], [32, 8]));
    let mut on_slices = || Ok(stencils::kernels::stencil(&a.ours, &mut b.borrow_mut().ours, n).launch(device, [n, n])?);
    let mut on_tensors = || -> Result<()> {
        let b = &mut b.borrow_mut().ours;
        Ok(stencils::kernels::tensor_stencil(&a.ours.view([n, n])?, &mut b.view_mut([n, n])?).launch(device, [n, n])?)
    };

    let args = &params![a, *b.borrow(), n];
    baseline.launcher("stencil", shape, args)?()?;
    let (launched, launches) = trace(on_tensors);
    launched?;
    if let Some(condition) = launches[0].failed_condition() {
        return Err(format!("the stencil on tensors ran its checked variant, since this is false: {condition}").into());
    }
    Agreement::Everywhere.judge(b.borrow().differences()?)?;
    clock.race_on_gpu(&mut on_tensors, &mut on_slices)
}
