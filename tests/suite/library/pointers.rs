//! Unchecked indices and raw pointers.

use std::{ptr, slice};

use kernel_runtime::{Grid, prelude::*};

use super::{agrees, pairs};
use crate::support::device;

// SAFETY: `i` and `j` are at most 3, so every access is inside `whole`, whose elements take any bits.
agrees!(in_a_local_array, pairs(&[0, 1, 2, 3]), |[i, j]: [usize; 2]| with { let mut whole = [3u32, 1, 4, 1, 5, 9, 2, 0x0605_0403]; } [
    unsafe { (*whole.get_unchecked(i), whole.get_unchecked(i..i + j), whole.get_unchecked(j..)) },
    unsafe { *whole.get_unchecked_mut(i) += 10; whole.get_unchecked_mut(..=j).reverse(); whole },
    unsafe { let p = whole.as_ptr().add(4); (*p, p.sub(i).read(), *p.offset(i as isize - j as isize), ptr::read(p)) },
    unsafe { let p = whole.as_mut_ptr(); p.add(i).write(7); *p.add(j) *= 2; ptr::write(p.add(7), p.replace(0)); whole },
    unsafe { let p = whole.as_mut_ptr(); p.add(i).swap(p.add(j)); ptr::copy_nonoverlapping(p, p.add(4), i); whole },
    unsafe { (slice::from_raw_parts(whole.as_ptr().add(i), j), slice::from_ref(&whole[i])) },
    unsafe { slice::from_raw_parts_mut(whole.as_mut_ptr().cast::<u8>().add(i), j).fill(0xee); whole },
    unsafe { (*(whole.as_ptr() as *const [u16; 2]).add(4 + i), *(&whole as *const [u32; 8] as *const f32).add(j)) },
    unsafe { let mut pair = (i, j); let p = &raw mut pair.1; *p += *&raw const pair.0; (*p.cast_const(), pair) },
    unsafe { let mut bits = i as u64; *(&raw mut bits).cast::<u8>().add(j) ^= 0x80; bits },
    unsafe { let p = if i < j { ptr::null() } else { &raw const whole[i] }; (p.is_null(), p.as_ref()) },
]);

#[test]
fn pointers_reach_buffers_and_shared_memory() {
    #[kernel(block = 4)]
    fn reverse_rows(input: &[f32], out: &mut [f32]) {
        let (i, tile) = (thread_idx().x, shared::<[[f32; 2]; 4]>());
        // SAFETY: both buffers have eight elements, and each thread writes only its own two.
        unsafe {
            tile.as_mut_ptr().add(i).write(*input.as_ptr().cast::<[f32; 2]>().add(i));
            sync_threads();
            let row = slice::from_raw_parts_mut(out.as_mut_ptr().add(2 * i), 2);
            row.copy_from_slice(tile.get_unchecked(3 - i));
        }
    }
    let dev = device();
    let (input, mut out) = (dev.upload(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]).unwrap(), dev.zeros(8).unwrap());
    reverse_rows(&input, &mut out).launch(&dev, Grid::new(1, 4)).unwrap();
    assert_eq!(out.to_vec().unwrap(), [6.0, 7.0, 4.0, 5.0, 2.0, 3.0, 0.0, 1.0]);
}
