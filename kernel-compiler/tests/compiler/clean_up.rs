//! Abstraction is free: what `clean_up` makes of Rust source.

use expect_test::{Expect, expect};
use kernel_compiler::{front::lower_source, ir::Kernel, passes::clean_up_observed};

pub(crate) fn raw(source: &str) -> Kernel {
    lower_source(source).unwrap_or_else(|errors| panic!("{errors:?} in\n{source}"))
}

/// Verifies the result of every pass, and that few are needed.
pub(crate) fn cleaned(mut kernel: Kernel) -> Kernel {
    let mut passes = Vec::new();
    clean_up_observed(&mut kernel, |pass, kernel| {
        kernel.verify().unwrap_or_else(|error| panic!("after `{pass}`, {error}\n{kernel}"));
        passes.push(pass.to_owned());
    });
    assert!(passes.len() < 80, "{passes:?}\n{kernel}");
    kernel
}

/// Adaptors as std writes them.
const ITEMS: &str = "
    struct Map<I, F>(I, F);
    impl<I: Iterator<Item = usize>, F: FnMut(usize) -> usize> Iterator for Map<I, F> {
        type Item = usize;
        fn next(&mut self) -> Option<usize> { match self.0.next() { Some(x) => Some((self.1)(x)), None => None } }
    }
    struct Enumerate<I>(I, usize);
    impl<I: Iterator> Iterator for Enumerate<I> {
        type Item = (usize, I::Item);
        fn next(&mut self) -> Option<Self::Item> {
            let Some(item) = self.0.next() else { return None };
            self.1 += 1;
            Some((self.1 - 1, item))
        }
    }
    struct Zip<A, B>(A, B);
    impl<A: Iterator, B: Iterator> Iterator for Zip<A, B> {
        type Item = (A::Item, B::Item);
        fn next(&mut self) -> Option<Self::Item> {
            let Some(a) = self.0.next() else { return None };
            let Some(b) = self.1.next() else { return None };
            Some((a, b))
        }
    }
    fn get(a: &[usize], i: usize) -> Option<&usize> { if i < a.len() { Some(&a[i]) } else { None } }
    fn add_to(total: &mut usize, x: usize) { *total += x; }
    fn put(out: &mut [usize], i: usize, x: usize) { if i < out.len() { out[i] = x; } }
";

fn text(body: &str) -> String {
    let source = format!("{ITEMS} #[kernel] fn k(a: &[usize], out: &mut [usize], n: usize, x: f32) {{ {body} }}");
    let text = cleaned(raw(&source)).to_string();
    let text = text.replace("index out of bounds: the len is {0} but the index is {1}", "bounds");
    text[text.find('{').expect("it has a body")..].to_owned()
}

fn check(body: &str, expected: Expect) {
    expected.assert_eq(&text(body));
}

fn check_same(abstracted: &str, plain: &str) {
    let (abstracted, plain) = (text(abstracted), text(plain));
    assert!(abstracted == plain, "{abstracted}\nis not\n{plain}");
}

#[test]
fn a_range_is_a_counter_and_its_guard_removes_the_check() {
    check(
        "let mut s = 0; for i in 0..a.len() { s += a[i]; } out[n] = s;",
        expect![[r#"
        {
          block '0(v0: u64) {
            loop '1(v1: u64, v2: u64) from (0u64, 0u64) {
              v3: bool = ge v2, $a.len()
              if v3 {
                jump '0(v1)
              }
              v4: u64 = add.exact v2, 1u64
              v5: ptr = offset.8 $a, v2
              v6: u64 = load.8 v5
              v7: u64 = add v1, v6
              jump '1(v7, v4)
            }
          }
          v8: bool = ge $n, $out.len()
          if v8 {
            panic.bounds "bounds" ($out.len(), $n)
          }
          v9: ptr = offset.8 $out, $n
          store.8 v9, v0
          return
        }
    "#]],
    );
}

#[test]
fn a_reversed_range_counts_down() {
    check(
        "for i in (0..n).rev() { out[i] = i; }",
        expect![[r#"
        {
          loop '0(v0: u64) from ($n) {
            v1: bool = le v0, 0u64
            if v1 {
              return
            }
            v2: u64 = sub.exact v0, 1u64
            v3: bool = ge v2, $out.len()
            if v3 {
              panic.bounds "bounds" ($out.len(), v2)
            }
            v4: ptr = offset.8 $out, v2
            store.8 v4, v2
            jump '0(v2)
          }
        }
    "#]],
    );
}

#[test]
fn adaptors_and_closures_are_free() {
    check_same("for v in Map(0..n, |i: usize| i * n) { out[v] = 1; }", "for i in 0..n { out[i * n] = 1; }");
    check_same("for (i, j) in Enumerate(0..n, 0) { out[i] = j; }", "for i in 0..n { out[i] = i; }");
    check_same("let mut r = 0..n; while let Some(i) = r.next() { out[i] = 1; }", "for i in 0..n { out[i] = 1; }");
}

#[test]
fn zipped_counters_become_one() {
    check(
        "for (i, j) in Zip(0..a.len(), 0..out.len()) { out[j] = a[i]; }",
        expect![[r#"
        {
          loop '0(v0: u64) from (0u64) {
            v1: bool = ge v0, $a.len()
            if v1 {
              return
            }
            v2: u64 = add.exact v0, 1u64
            v3: bool = ge v0, $out.len()
            if v3 {
              return
            }
            v4: ptr = offset.8 $a, v0
            v5: u64 = load.8 v4
            v6: ptr = offset.8 $out, v0
            store.8 v6, v5
            jump '0(v2)
          }
        }
    "#]],
    );
}

#[test]
fn references_to_variables_are_free() {
    let plain = "out[0] = n + 7;";
    check_same("let mut t = n; add_to(&mut t, 7); out[0] = t;", plain);
    check_same("let mut t = n; let mut bump = |by| add_to(&mut t, by); bump(7); out[0] = t;", plain);
    check_same("let mut t = [(0, n); 2]; let mut r = &mut t[1].1; let rr = &mut r; **rr += 7; out[0] = t[1].1;", plain);
}

#[test]
fn an_option_leaves_no_tag() {
    check(
        "let v = match get(a, n) { Some(v) => *v, None => 7 }; put(out, 0, v);",
        expect![[r#"
        {
          v0: bool = ge $n, $a.len()
          block '0(v1: u64) {
            if v0 {
              jump '0(7u64)
            }
            v2: ptr = offset.8 $a, $n
            v3: u64 = load.8 v2
            jump '0(v3)
          }
          v4: bool = le $out.len(), 0u64
          if v4 {
            return
          }
          store.8 $out, v1
          return
        }
    "#]],
    );
    check_same("if let Some(v) = get(a, n) { out[0] = *v; }", "if n < a.len() { out[0] = a[n]; }");
}

#[test]
fn code_after_a_compound_guard_lies_behind_both_its_tests() {
    check(
        "if n >= a.len() || out.len() <= n { put(out, 0, 1); return; } out[n] = a[n];",
        expect![[r#"
        {
          v0: bool = ge $n, $a.len()
          block '0() {
            if v0 {
              jump '0()
            }
            v1: bool = le $out.len(), $n
            if v1 {
              jump '0()
            }
            v2: ptr = offset.8 $a, $n
            v3: u64 = load.8 v2
            v4: ptr = offset.8 $out, $n
            store.8 v4, v3
            return
          }
          v5: bool = le $out.len(), 0u64
          if v5 {
            return
          }
          store.8 $out, 1u64
          return
        }
    "#]],
    );
}

#[test]
fn a_float_ordering_is_not_the_negation_of_its_opposite() {
    check(
        "if x < 1.0 { return; } if x >= 1.0 { return; } put(out, 0, (x + 0.0) as usize);",
        expect![[r#"
        {
          v0: bool = lt $x, 1.0f32
          if v0 {
            return
          }
          v1: bool = ge $x, 1.0f32
          if v1 {
            return
          }
          v2: f32 = add $x, 0.0f32
          v3: u64 = convert v2
          v4: bool = le $out.len(), 0u64
          if v4 {
            return
          }
          store.8 $out, v3
          return
        }
    "#]],
    );
}

#[test]
fn a_short_choice_is_a_select_but_integer_arithmetic_keeps_its_guard() {
    check(
        "put(out, if n > 0 { n - 1 } else { 0 }, (if x > 0.0 { x } else { x * 0.5 }) as usize);",
        expect![[r#"
        {
          v0: bool = le $n, 0u64
          block '0(v1: u64) {
            if v0 {
              jump '0(0u64)
            }
            v2: u64 = sub $n, 1u64
            jump '0(v2)
          }
          v3: bool = gt $x, 0.0f32
          v4: f32 = mul $x, 0.5f32
          v5: f32 = select v3, $x, v4
          v6: u64 = convert v5
          v7: bool = ge v1, $out.len()
          if v7 {
            return
          }
          v8: ptr = offset.8 $out, v1
          store.8 v8, v6
          return
        }
    "#]],
    );
}

#[test]
fn an_array_that_is_never_read_goes_but_a_loop_that_may_not_end_stays() {
    check(
        "let mut t = [0; 4]; t[n & 3] = n; let mut i = n; while i != 1 { i *= 3; }",
        expect![[r#"
        {
          v0: u64 = and $n, 3u64
          v1: bool = ge v0, 4u64
          if v1 {
            panic.bounds "bounds" (4u64, v0)
          }
          loop '0(v2: u64) from ($n) {
            v3: bool = eq v2, 1u64
            if v3 {
              return
            }
            v4: u64 = mul v2, 3u64
            jump '0(v4)
          }
        }
    "#]],
    );
}

#[test]
fn long_straight_code_stays_shallow() {
    let step = |i| format!("if n == {i} || a[{i}] == 3 {{ out[{i}] = 1; return; }}");
    let text = text(&(0..200).map(step).collect::<String>());
    let depth = text.lines().map(|line| (line.len() - line.trim_start().len()) / 2).max();
    assert!(depth < Some(32), "{depth:?}");
}
