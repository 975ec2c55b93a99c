//! Copies and fills, between any two kinds of memory.

use std::alloc::Layout;

use crate::{
    Arg, ArgMut, Element, Result,
    backend::{Command, Word},
    engine::{Access, Allocation, IfSpoiled},
    error::Cause,
    hardware::Address,
    memory::arg::{Memory, Span},
    submit::{Sealed, Target},
};

/// The most bytes of a fill that are prepared on the host, where no word repeats.
const SEED_SIZE: usize = 64 << 10;

/// Queues a copy. Without `on`, the copy goes on the stream that last used `to`.
pub(crate) fn copy<T: Element>(
    on: Option<Target<'_>>,
    to: &mut (impl ArgMut<T> + ?Sized),
    from: &(impl Arg<T> + ?Sized),
) -> Result<()> {
    let (len, source_len) = (len_of(to), len_of(from));
    if len != source_len {
        return Err(Cause::LengthMismatch { to: len, from: source_len }.into());
    }
    let size = len * size_of::<T>();
    let (to, from) = (to.region_mut(), from.region());
    match (to.memory()?, from.memory()?) {
        (Memory::Host(_), Memory::Host(_)) => Err(Cause::NoDeviceMemory.into()),
        (Memory::Host(to), Memory::Device(from)) => {
            let on = on.unwrap_or(from.allocation.device.target());
            on.device.check_owns("buffer", &from.allocation.device)?;
            on.refuse_recording("a copy to the host's ordinary memory")?;
            // SAFETY: both hold `size` bytes of elements.
            unsafe { from.allocation.read(to.start, from.start, size, IfSpoiled::Fail) }
        }
        // SAFETY: as above.
        (Memory::Device(to), Memory::Host(from)) => unsafe { write(target(on, to)?, to, from.start, from.layout) },
        (Memory::Device(to), Memory::Device(from)) if to.allocation.device == from.allocation.device => {
            // SAFETY: as above, and one is borrowed mutably, so they do not overlap.
            unsafe { within_device(target(on, to)?, to, from, size) }
        }
        (Memory::Device(to), Memory::Device(from)) => {
            let on = on.filter(|on| *on.device != from.allocation.device);
            let on = target(on, to)?;
            on.refuse_recording("a copy between devices")?;
            // SAFETY: both hold `len` elements.
            unsafe {
                let elements = to_vec::<T>(from, len)?;
                write(on, to, elements.as_ptr().cast(), Layout::for_value(&*elements))
            }
        }
    }
}

pub(crate) fn fill<T: Element>(on: Option<Target<'_>>, to: &mut (impl ArgMut<T> + ?Sized), value: T) -> Result<()> {
    let (len, to) = (len_of(to), to.region_mut());
    let Memory::Device(to) = to.memory()? else { return Err(Cause::NoDeviceMemory.into()) };
    let (on, size) = (target(on, to)?, len * size_of::<T>());
    if size == 0 {
        return Ok(());
    }
    if let Some((word, width)) = repeating_word(&value, to.start, size) {
        // SAFETY: the words cover exactly its elements, and give each the bytes of `value`.
        return unsafe {
            on.submit(Command::Set { to: to.start, word, count: size / width }, &[(to.allocation, Access::Write)])
        };
    }
    let seed = vec![value; len.min(SEED_SIZE.div_ceil(size_of::<T>()))];
    let mut done = size_of_val(&*seed);
    // SAFETY: each copy is of whole elements, to a part of `to` that is apart from its source.
    unsafe {
        write_in_order(on, to, seed.as_ptr().cast(), Layout::for_value(&*seed))?;
        while done < size {
            let copy = Command::Copy { to: to.start + done as Address, from: to.start, size: done.min(size - done) };
            on.submit(copy, &[(to.allocation, Access::Write)])?;
            done *= 2;
        }
    }
    Ok(())
}

/// Finds the widest word, with its size, whose repetition fills `size` bytes at `start` with copies of `value`.
fn repeating_word<T: Element>(value: &T, start: Address, size: usize) -> Option<(Word, usize)> {
    // SAFETY: it has no padding, so all its bytes are initialised.
    let bytes = T::__IS_DENSE
        .then(|| unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast::<u8>(), size_of::<T>()) })?;
    let byte = |index: usize| bytes[index % bytes.len()];
    let repeats = |&width: &usize| {
        (start as usize | size).is_multiple_of(width)
            && (0..bytes.len()).all(|index| byte(index) == byte(index + width))
    };
    [4, 2, 1].into_iter().find(repeats).map(|width| match width {
        4 => (Word::U32(u32::from_le_bytes([0, 1, 2, 3].map(byte))), 4),
        2 => (Word::U16(u16::from_le_bytes([0, 1].map(byte))), 2),
        _ => (Word::U8(byte(0)), 1),
    })
}

/// # Safety
/// The span holds `len` elements of this type.
pub(crate) unsafe fn to_vec<T: Element>(from: Span<'_>, len: usize) -> Result<Vec<T>> {
    from.allocation.device.target().refuse_recording("a copy to the host's ordinary memory")?;
    let (mut data, bytes) = (Vec::<T>::new(), len * size_of::<T>());
    data.try_reserve_exact(len).map_err(|_| Cause::OutOfMemory { bytes, device: "the host".to_owned() })?;
    // SAFETY: the vector has room for them. Kernels store only valid scalars, so the bytes are valid elements.
    unsafe {
        from.allocation.read(data.as_mut_ptr().cast(), from.start, bytes, IfSpoiled::Fail)?;
        data.set_len(len);
    }
    Ok(data)
}

fn len_of<T>(memory: &(impl Arg<T> + ?Sized)) -> usize {
    memory.sizes().next().expect("a slice has a length")
}

fn target<'a>(on: Option<Target<'a>>, to: Span<'a>) -> Result<Target<'a>> {
    let device = &to.allocation.device;
    let on = on.unwrap_or_else(|| Target { stream: to.allocation.home(), ..device.target() });
    on.device.check_owns("buffer", device).map(|()| on)
}

/// # Safety
/// `to` and `from` each hold the layout's size.
unsafe fn write(on: Target<'_>, to: Span<'_>, from: *const u8, layout: Layout) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        // A second copy of it on the device is what lets this return at once, and is worth that only if it is small.
        match layout.size() <= SEED_SIZE || on.recording().is_some() {
            true => write_in_order(on, to, from, layout),
            false => to.allocation.write(to.start, from, layout.size()),
        }
    }
}

/// Takes a copy on the device now, and queues a copy from there.
///
/// # Safety
/// `to` and `from` each hold the layout's size.
pub(crate) unsafe fn write_in_order(on: Target<'_>, to: Span<'_>, from: *const u8, layout: Layout) -> Result<()> {
    // SAFETY: the caller's promise, and the staged copy is new.
    unsafe {
        let staged = Allocation::upload(on.device, from, layout)?;
        within_device(on, to, Span { allocation: &staged, start: staged.start }, layout.size())
    }
}

/// # Safety
/// `to` and `from` are this device's, and each holds `size` bytes. They do not overlap.
unsafe fn within_device(on: Target<'_>, to: Span<'_>, from: Span<'_>, size: usize) -> Result<()> {
    if size == 0 {
        return Ok(());
    }
    let uses = [(from.allocation, Access::Read), (to.allocation, Access::Write)];
    // SAFETY: the caller's promise.
    unsafe { on.submit(Command::Copy { to: to.start, from: from.start, size }, &uses) }
}
