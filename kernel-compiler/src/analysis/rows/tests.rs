//! Which buffers get plain accesses, and which rows go on through several blocks.

use super::Rows;
use crate::{analysis::provenance::Provenance, front::lower_source, ir::Axis, passes::prepare};

/// Checks, in each variant, whether rows span blocks, the size of `out`'s owned range, and whether x is bounded in it.
#[track_caller]
fn check(options: &str, body: &str, expected: (bool, Option<(i128, bool)>)) {
    let source = format!(
        "#[kernel({options})] fn k(n: usize, a: &[usize], out: &mut [u32]) {{
            let (x, y) = (global_idx().x, global_idx().y);
            {body}
        }}"
    );
    for (name, kernel) in prepare(lower_source(&source).unwrap()).unwrap().iter() {
        let rows = Rows::of(kernel, &Provenance::of(kernel));
        let owned_range = rows.owned_ranges.first().map(|owned_range| {
            let is_bounded = |bounds: &Vec<super::Bound>| {
                bounds.iter().any(|it| it.axis == Axis::X && kernel.as_const(it.limit).is_none())
            };
            (owned_range.size, owned_range.bounds.iter().all(is_bounded))
        });
        assert_eq!((rows.spans_blocks, owned_range), expected, "{name} of {body}");
    }
}

#[test]
fn a_linear_index_has_a_territory() {
    check("", "if x < n { out[x] += 1; }", (true, Some((4, true))));
    check("", "if x >= n || y >= n { return; } out[y * n + x] = 1;", (true, Some((4, true))));
    check("", "if x >= n { out[y * n + x] = 1; }", (true, Some((4, false))));
    check("", "out[3 * x + 2] = out[3 * x];", (true, Some((12, false))));
    check("block = [8, 8]", "if x + 1 < n { out[y * n + x] = 1; }", (false, Some((4, true))));
}

#[test]
fn any_other_access_rules_it_out() {
    check("", "out[a[x]] = 1;", (true, None));
    check("", "out[x] = out[n];", (true, None));
    check("", "out[x] = out[x + n];", (true, None));
    check("", "out[x / 2] = 1;", (true, None));
    check("", "out[x * y] = 1;", (true, None));
    check("", "out[x as u8 as usize] = 1;", (true, None));
    check("", "for k in 0..n { out[x + k] = 1; }", (true, None));
    check("", "out[x] = 1; Atomic::from_mut(&mut out[x]).fetch_add(1, Relaxed);", (true, None));
    check("", "out[thread_idx().x] = 1;", (false, None));
}
