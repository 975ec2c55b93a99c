//! Derived and hand-written `Clone`, `Default`, equality and orders that disagree, and std's functions that call them.

use crate::generate::{
    Generator,
    kernel::{Param, Passing},
    probe::{Evaluation, Site},
    route::Item,
    tree::{ModuleId, ModuleKind},
};

/// A trait that can be derived, and the bodies that an impl by hand may have, in which `$key` maps a number to another.
const TRAITS: &[(&str, &[&str])] = &[
    (
        "Clone",
        &[
            "fn clone(&self) -> Self { Self(self.0 + $N00) }",
            "fn clone(&self) -> Self { Self(self.0 + $N00) } fn clone_from(&mut self, other: &Self) { self.0 = other.0 + $N00; }",
        ],
    ),
    ("Default", &["fn default() -> Self { Self($N) }"]),
    (
        "PartialEq",
        &[
            "fn eq(&self, other: &Self) -> bool { self.0 $key == other.0 $key }",
            "fn eq(&self, other: &Self) -> bool { self.0 $key == other.0 $key } fn ne(&self, other: &Self) -> bool { self.0 > other.0 }",
        ],
    ),
    ("Eq", &[""]),
    (
        "PartialOrd",
        &[
            "fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> { (self.0 $key).partial_cmp(&(other.0 $key)) }",
            "fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> { other.0.partial_cmp(&self.0) } fn lt(&self, other: &Self) -> bool { (self.0 $key) < (other.0 $key) }",
        ],
    ),
    ("Ord", &["fn cmp(&self, other: &Self) -> std::cmp::Ordering { (self.0 $key).cmp(&(other.0 $key)) }"]),
];

const KEYS: &[&str] = &["% 2", "% 3", "/ 4", "^ 5", "^ 15"];

/// A type around `$T`: its declaration if it needs one, the type, a value around `$v`, and the place of that in `$v`.
type Wrapper = (&'static str, &'static str, &'static str, &'static str);

const WRAPPERS: &[Wrapper] = &[
    ("pub struct $W(pub $T);", "$W", "$W($v)", "$v.0"),
    ("pub struct $W { pub tag: u8, pub inner: $T }", "$W", "$W { tag: 1, inner: $v }", "$v.inner"),
    ("pub struct $W<T>(pub T);", "$W<$T>", "$W($v)", "$v.0"),
    ("pub enum $W { Empty, Full($T) }", "$W", "$W::Full($v)", "(*match &mut $v { $W::Full(it) => it, _ => panic!() })"),
    ("", "(u8, $T)", "(1u8, $v)", "$v.1"),
    ("", "[$T; 1]", "[$v]", "$v[0]"),
    ("", "Option<$T>", "Some($v)", "(*$v.as_mut().unwrap())"),
];

/// Expressions that make a value from the variables `a`, `b` and `c` by cloning.
const CLONES: &[&str] = &[
    "a.clone()",
    "(&a).clone()",
    "(&mut a).clone()",
    "(&&a).clone().clone()",
    "Clone::clone(&a)",
    "{ let view = &a; let mut copy = view.clone(); copy }",
    "{ b.clone_from(&a); b }",
    "Some(&a).cloned().unwrap()",
    "[a, b].iter().cloned().last().unwrap()",
    "[a, b].iter().map(|it| it.clone()).next().unwrap()",
    "std::iter::repeat(a).next().unwrap()",
    "{ let mut all = [a, b]; all.fill(c); let [first, _] = all; first }",
    "{ let mut all = [a, b]; all.fill(c); let [_, last] = all; last }",
    "{ let mut all = [a]; all.clone_from_slice(&[b]); let [only] = all; only }",
];

/// Expressions that choose among those variables by comparing them.
const CHOICES: &[&str] = &[
    "a.$extreme(b)",
    "std::cmp::$extreme(a, b)",
    "[a, b, c].into_iter().$extreme().unwrap()",
    "[a, b, c].into_iter().$extreme().unwrap()",
    "[a, b, c].iter().$extreme().unwrap().clone()",
    "[a, b, c].into_iter().$extreme_by(|a, b| a.cmp(b)).unwrap()",
    "[a, b, c].into_iter().$extreme_by_key(|it| it.clone()).unwrap()",
    "std::cmp::Reverse(a).$extreme(std::cmp::Reverse(b)).0",
    "{ let mut all = [a, b, c]; all.sort(); let [first, ..] = all; first }",
];

/// Expressions that give a number by comparing those variables.
const COMPARISONS: &[&str] = &[
    "(a $compare b) as u32",
    "(&a $compare &b) as u32",
    "([a] $compare [b]) as u32",
    "([a][..] $compare [b][..]) as u32",
    "((&a, 1) $compare (&b, 2)) as u32",
    "(Some(a) $compare Some(b)) as u32",
    "(a.cmp(&b) as i32 + 1) as u32",
    "(Ord::cmp(&&a, &&b) as i32 + 1) as u32",
    "a.partial_cmp(&b).map_or(9, |it| (it as i32 + 1) as u32)",
    "[a, b].contains(&c) as u32",
    "[a, b].starts_with(&[c]) as u32",
    "[a, b, c].is_sorted() as u32",
    "[a].iter().eq([b].iter()) as u32",
    "(a..b).contains(&c) as u32",
];

/// The type that the probes use: a leaf inside any number of wrappers.
struct Subject {
    leaf: Item,
    is_copy: bool,
    /// The wrappers from the inside out, each with its item.
    wrappers: Vec<(Wrapper, Item)>,
}

pub(super) fn write(generator: &mut Generator) {
    let mut subject = declare_leaf(generator);
    for _ in 0..generator.rng.u32(1..3) {
        wrap(generator, &mut subject);
    }
    if subject.is_copy && generator.one_in(2) {
        probe_input(generator, &subject.leaf);
    }
    for _ in 0..10 {
        probe(generator, &subject);
    }
}

fn declare_leaf(generator: &mut Generator) -> Subject {
    let is_plain = generator.wants_rival(2);
    let home = generator.new_module(if is_plain { ModuleKind::Plain } else { ModuleKind::Device });
    let (leaf, is_copy) = (generator.new_item(home, "Leaf"), !generator.one_in(3));
    let mut derived = if is_copy { vec!["Copy", "Element"] } else { Vec::new() };
    // One trait at most is hidden, or every probe would be refused.
    let hidden = generator.allows_rivals.then(|| generator.pick(&["Clone", "Clone", "PartialEq", "PartialOrd", "Ord"]));
    let mut above = String::new();
    for &(name, bodies) in TRAITS {
        let key = generator.pick(KEYS);
        let body = generator.fill(bodies, &[("$key", key)]);
        if hidden == Some(name) && is_plain && generator.one_in(2) {
            generator.may_be_refused = true;
            above = format!("#[derive({name})] ");
        } else if hidden == Some(name) {
            let module = generator.any_plain_module();
            let path = generator.path(module, &leaf);
            generator.add_rival(module, &format!("impl {name} for {path} {{ {body} }}"));
        } else if is_plain || generator.one_in(3) {
            derived.push(name);
        } else {
            generator.tree.add(home, format!("impl {name} for {} {{ {body} }}", leaf.name));
        }
    }
    let (attribute, derived) = (if is_plain { "#[device] " } else { "" }, derived.join(", "));
    generator
        .tree
        .add(home, format!("{above}{attribute}#[derive({derived})] #[repr(C)] pub struct {}(pub u32);", leaf.name));
    Subject { leaf, is_copy, wrappers: Vec::new() }
}

fn wrap(generator: &mut Generator, subject: &mut Subject) {
    let (wrapper, home) = (generator.pick(WRAPPERS), generator.new_module_of_any_kind());
    let item = generator.new_item(home, "Wrapper");
    let (declaration, ..) = wrapper;
    if !declaration.is_empty() {
        let inner = subject.wrappers.iter().fold(generator.path(home, &subject.leaf), |inner, ((_, ty, ..), item)| {
            ty.replace("$W", &generator.path(home, item)).replace("$T", &inner)
        });
        // A wrapper can be `Copy` only if all that is inside it is.
        let is_copy = subject.is_copy && !generator.one_in(5);
        subject.is_copy &= is_copy;
        let derives = generator.pick(if is_copy {
            &["Clone, Copy", "Copy, Clone", "Clone)] #[derive(Copy"]
        } else {
            &["Clone"][..]
        });
        let declaration = declaration.replace("$W", &item.name).replace("$T", &inner);
        generator.tree.add_marked(home, &format!("#[derive({derives}, PartialEq, Eq, PartialOrd, Ord)] {declaration}"));
    }
    subject.wrappers.push((wrapper, item));
}

fn probe(generator: &mut Generator, subject: &Subject) {
    let mut site = generator.site();
    let leaf = generator.refer(&mut site, &subject.leaf);
    let depth = generator.rng.usize(..=subject.wrappers.len() + 1).min(subject.wrappers.len());
    let (mut value, mut place) = (format!("{leaf}($v)"), "$v.0".to_owned());
    for ((declaration, _, outer_value, outer_place), item) in &subject.wrappers[..depth] {
        let name = if declaration.is_empty() { String::new() } else { generator.refer(&mut site, item) };
        value = outer_value.replace("$W", &name).replace("$v", &value);
        place = place.replace("$v", &outer_place.replace("$W", &name));
    }
    let mut body = String::new();
    for variable in ["a", "b", "c"] {
        let number = generator.fill(&["x", "x + $K", "$K", "9 - x"], &[]);
        body += &format!("let mut {variable} = {}; ", value.replace("$v", &number));
    }
    let (extreme, compare) = (generator.pick(&["min", "max"]), generator.pick(&["<", "<=", ">", ">=", "==", "!="]));
    let holes = [("$extreme", extreme), ("$compare", compare), ("$leaf", &leaf)];
    let (of_result, of_a) = (place.replace("$v", "result"), place.replace("$v", "a"));
    body += &match generator.rng.u32(..11) {
        0..3 => format!("let mut result = {}; {of_result}", generator.fill(CLONES, &holes)),
        // A copy that is really the original shows when it is changed.
        3 | 4 => {
            let copy = generator.fill(&CLONES[..6], &holes);
            format!("let mut result = {copy}; {of_result} += 50; {of_result} * 10000 + {of_a}")
        }
        5..8 => format!("let mut result = {}; {of_result}", generator.fill(CHOICES, &holes)),
        8 | 9 => generator.fill(COMPARISONS, &holes),
        _ => generator
            .fill(&["$leaf::default().0", "<[$leaf; 2]>::default()[1].0", "std::mem::take(&mut $leaf(x)).0"], &holes),
    };
    generator.probe(site, Evaluation::RunTime, &body);
}

/// Clones an element of a read-only parameter, and changes the clone.
fn probe_input(generator: &mut Generator, leaf: &Item) {
    let ty = generator.path(ModuleId::ROOT, leaf);
    let value = format!("{ty}(i as u32)");
    generator.kernel.params.push(Param { name: "leaves", passing: Passing::Slice, ty, value });
    let elements = ["leaves[1]", "(&leaves[2])", "leaves.first().unwrap()", "leaves.iter().nth(3).unwrap()"];
    let body = format!("let mut copy = {}.clone(); copy.0 += x; copy.0", generator.pick(&elements));
    generator.probe(Site::in_kernel(), Evaluation::RunTime, &body);
}
