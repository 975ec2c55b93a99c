//! Slices and arrays.

use std::array;

use super::{agrees, pairs};

/// A length of up to 8, and two positions.
fn inputs() -> Vec<[usize; 3]> {
    let positions = pairs(&[0, 1, 2, 3, 5, 7, 8, 9, usize::MAX]);
    [5, 0, 1, 2, 8].into_iter().flat_map(|len| positions.iter().map(move |&[i, j]| [len, i, j])).collect()
}

agrees!(parts, inputs(), |[len, i, j]: [usize; 3]| with {
    let mut whole = [3u16, 1, 4, 1, 5, 9, 2, 6];
    let s = &mut whole[..len];
} [
    &s[i..j],
    &s[i..],
    &s[..j],
    &s[i..=j],
    &s[..=j],
    (&s[..], s.is_empty(), s.len()),
    &whole[i..j][1..],
    { s[i..j][0] = 77; whole[..=len / 2][0] += 1; whole },
    (s.get(i), s.get(i..j), s.get(i..), s.get(..j), s.get(i..=j), s.get(..=j)),
    { if let Some(it) = s.get_mut(i) { *it = 0 } if let Some([it, ..]) = s.get_mut(j..) { *it += 10 } whole },
    (s.first(), s.last(), s.split_first(), s.split_last(), s.first_chunk::<2>(), s.last_chunk::<3>()),
    {
        if let Some((first, rest)) = s.split_first_mut() && let Some((last, _)) = rest.split_last_mut() { *first += *last }
        s.first_mut().map(|it| *it *= 2);
        s.last_mut().map(|it| *it *= 3);
        whole
    },
    s.split_at(i),
    (s.split_at_mut_checked(j).is_some(), s.split_at_checked(i)),
    { let (front, back) = s.split_at_mut(i); front.fill(7); back.fill_with(|| 8); whole },
    { let pair: [u16; 2] = s[i..j].try_into().unwrap(); pair },
    (<&[u16; 5]>::try_from(&*s).ok(), s.as_array::<2>(), s.as_chunks::<3>(), s.as_chunks::<2>().0.as_flattened()),
    { let pair: &mut [u16; 2] = (&mut s[i..j]).try_into().unwrap(); pair[1] = 0; whole },
]);

agrees!(changes_and_searches, inputs(), |[len, i, j]: [usize; 3]| with {
    let (mut whole, sorted) = ([3u16, 1, 4, 1, 5, 9, 2, 6], [0usize, 1, 1, 1, 3, 5, 5, 8]);
    let s = &mut whole[..len];
} [
    { s.swap(i, j); whole },
    { s.reverse(); whole },
    { s.rotate_left(i); whole },
    { s.rotate_right(i); whole },
    { s[i..].copy_from_slice(&[20, 21, 22]); whole },
    { s[i..].clone_from_slice(&[20, 21]); whole },
    { let mut other = [20, 21]; s[i..].swap_with_slice(&mut other); (whole, other) },
    { s.copy_within(i..j, 2); whole },
    { s.copy_within(i.., j); whole },
    { s.sort_unstable(); whole },
    { s.sort_by_key(|it| it % 3); whole },
    { s.sort_by(|a, b| b.cmp(a)); whole },
    (s.contains(&(i as u16)), s.is_sorted(), sorted.is_sorted(), s.starts_with(&[3, 1]), s.ends_with(&[1, i as u16])),
    (sorted[..len].binary_search(&i), sorted[..len].partition_point(|&it| it < i)),
    sorted.binary_search_by_key(&i, |it| it / 2),
    (s[..i] == s[j..], s[..i] < s[j..], s[i..].cmp(&s[j..]), *s == [3, 1], &s[..] != [3], [3u16] == *s),
]);

agrees!(arrays, inputs(), |[len, i, j]: [usize; 3]| with { let (mut a, mut calls) = ([len, i % 10, j % 10], 0); } [
    (a.map(|it| { calls += 1; it as f32 * calls as f32 }), calls),
    array::from_fn::<_, 5, _>(|index| { calls += index; calls + len }),
    { let table: [[u8; 20]; 9] = array::from_fn(|row| array::from_fn(|column| (row * column) as u8)); table[len] },
    ([len; 100].map(|it| it + 1).into_iter().skip(i % 200).sum::<usize>(), [(len, 1.5); 2].clone()),
    { for it in a { calls = calls * 10 + it } calls },
    { for it in &mut a { *it += 1 } for it in &a { calls += it } (a, calls) },
    { let mut items = a.into_iter(); a[0] = 99; (items.next(), items.next_back(), items.len(), items.nth(len)) },
    (a.as_slice(), a.len(), a.each_ref(), <[Option<u8>; 3]>::default(), [0u8; 0].map(|it| it + 1).len()),
    { let [x, _, z] = a.each_mut(); std::mem::swap(x, z); a.as_mut_slice()[1] = 0; a },
    (a == [5, 1, 2], a < [2, 3, 3], a.max([2, 3, 3]), [a[0] as f32, f32::NAN].partial_cmp(&[2.0, 1.0])),
]);
