//! The compiler answers any input with a kernel or an error. It never panics, overflows its stack or hangs.
//!
//! `MUTATIONS=100000 cargo test -p kernel-compiler mutations` tries more seeds.

use std::{panic, thread};

use fastrand::Rng;
use kernel_compiler::{
    back::Reflection,
    compile,
    front::{lower_source, with_source},
    stack::STACK_SIZE,
};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// The tests' stack size: half of what the macros run on, since another version of rustc may make larger frames.
const STACK: usize = STACK_SIZE / 2;

const KERNELS: [&str; 4] = [
    include_str!("mutations/tiles.rs"),
    include_str!("mutations/patterns.rs"),
    include_str!("mutations/traits.rs"),
    include_str!("mutations/closures.rs"),
];

/// What a token may be replaced with, apart from the kernel's other tokens.
const STRANGERS: &str = r#"_ () [] {} 0 1 64 340282366920938463463374607431768211455 1e999 1u8 0.5 true 'a' "{}" self Self
    super crate mut ref as dyn impl return break None u8 i128 f64 bool char str usize ! & * - .. ? | , ; : # $"#;

/// What goes before and after a piece of code, many times over, to nest it.
const EXPRESSIONS: [(&str, &str); 27] = [
    ("(", ")"),
    ("{", "}"),
    ("[", "][0]"),
    ("(", ",).0"),
    ("- ", ""),
    ("!", ""),
    ("*& ", ""),
    ("&mut ", ""),
    ("", " + 1"),
    ("", " << 1"),
    ("", " as u32"),
    ("", ".min(1)"),
    ("", "?"),
    ("", "[0]"),
    ("", "()"),
    ("|| ", ""),
    ("|a, b| ", ""),
    ("move |a, b| ", ""),
    ("x = ", ""),
    ("x += ", ""),
    (".. ", ""),
    ("return ", ""),
    ("if true { 0 } else ", ""),
    ("if ", " { true } else { false }"),
    ("match ", " { y => y }"),
    ("loop { break ", "}"),
    ("assert!(", ")"),
];
const TYPES: [(&str, &str); 8] = [
    ("& ", ""),
    ("*const ", ""),
    ("[", "; 1]"),
    ("Option<", ">"),
    ("Result<u8, ", ">"),
    ("fn() -> ", ""),
    ("impl Fn() -> ", ""),
    ("< ", " as Iterator>::Item"),
];
const PATTERNS: [(&str, &str); 4] = [("& ", ""), ("y @ ", ""), ("Some(", ")"), ("0 | ", "")];

/// Compiles the source, and tells whether that succeeded.
fn try_to_compile(source: &str) -> bool {
    let runtime = "runtime".parse().unwrap();
    let attempt = || with_source(source, |instance, sources| compile(instance, Reflection::On, sources, &runtime));
    match panic::catch_unwind(panic::AssertUnwindSafe(attempt)) {
        Ok(Ok(_)) => true,
        Ok(Err(errors)) => {
            assert!(!errors.is_empty(), "no reason is given for refusing:\n{source}");
            false
        }
        Err(_) => panic!("the compiler panicked on:\n{source}"),
    }
}

fn on_half_the_stack(test: fn()) {
    thread::Builder::new().stack_size(STACK).spawn(test).unwrap().join().unwrap();
}

fn kernel_with(body: &str) -> String {
    format!("#[kernel] fn k(mut x: u32, out: &mut [u32]) {{ {body} }}")
}

#[test]
fn mutated_kernels() {
    on_half_the_stack(|| {
        KERNELS.iter().for_each(|source| _ = lower_source(source).unwrap());
        let (count, mut compiled) = (std::env::var("MUTATIONS").map_or(600, |count| count.parse().unwrap()), 0);
        for seed in 0..count {
            let mut rng = Rng::with_seed(seed);
            let mut tokens: TokenStream = rng.choice(KERNELS).unwrap().parse().unwrap();
            let mut pool = all_tokens(tokens.clone());
            let size = pool.len();
            pool.extend(STRANGERS.parse::<TokenStream>().unwrap());
            for _ in 0..rng.usize(1..=2) {
                tokens = mutate(tokens, &mut Some(rng.usize(..size)), &pool, &mut rng);
            }
            compiled += u64::from(try_to_compile(&tokens.to_string()));
        }
        assert!(compiled > count / 50, "only {compiled} mutants reached the back ends");
    });
}

fn all_tokens(tokens: TokenStream) -> Vec<TokenTree> {
    let with_inside = |token: TokenTree| match &token {
        TokenTree::Group(group) => all_tokens(group.stream()).into_iter().chain([token]).collect(),
        _ => vec![token],
    };
    tokens.into_iter().flat_map(with_inside).collect()
}

/// Changes the token that comes after `countdown` others.
fn mutate(tokens: TokenStream, countdown: &mut Option<usize>, pool: &[TokenTree], rng: &mut Rng) -> TokenStream {
    let mut list: Vec<_> = tokens.into_iter().collect();
    for at in 0..list.len() {
        if *countdown == Some(0) {
            *countdown = None;
            change(&mut list, at, pool, rng);
            break;
        }
        *countdown = countdown.map(|left| left - 1);
        if let TokenTree::Group(group) = &mut list[at] {
            *group = Group::new(group.delimiter(), mutate(group.stream(), countdown, pool, rng));
        }
    }
    list.into_iter().collect()
}

fn change(list: &mut Vec<TokenTree>, at: usize, pool: &[TokenTree], rng: &mut Rng) {
    let other = rng.usize(..list.len());
    match rng.u8(..12) {
        0 => drop(list.remove(at)),
        1 => drop(list.drain(at..list.len().min(at + rng.usize(2..8)))),
        2 => list.swap(at, other),
        3 => list.insert(at, rng.choice(pool).unwrap().clone()),
        4 => {
            let delimiter = rng.choice([Delimiter::Parenthesis, Delimiter::Bracket, Delimiter::Brace]).unwrap();
            let wrap = |token: TokenTree, _| Group::new(delimiter, token.into()).into();
            list[at] = (0..rng.choice([1, 2, 20, 120]).unwrap()).fold(list[at].clone(), wrap);
        }
        // One of the same kind is the most likely to get past the parser.
        _ => {
            let kind = |token: &TokenTree| match token {
                TokenTree::Group(group) => (std::mem::discriminant(token), Some(group.delimiter())),
                _ => (std::mem::discriminant(token), None),
            };
            let alike: Vec<_> = pool.iter().filter(|token| kind(token) == kind(&list[at])).collect();
            list[at] = rng.choice(alike).unwrap().clone();
        }
    }
}

#[test]
fn deep_nesting() {
    on_half_the_stack(|| {
        for depth in [120, 250, 290, 590, 1190, 2380, 10_000] {
            let nest =
                |(before, after): (&str, &str), it| format!("{}{it}{}", before.repeat(depth), after.repeat(depth));
            let expressions = EXPRESSIONS.map(|it| format!("out[0] = {};", nest(it, "{ x }")));
            let types = TYPES.map(|it| format!("let y: {};", nest(it, "u32")));
            let patterns = PATTERNS.map(|it| format!("if let {} = x {{}}", nest(it, "1")));
            for body in expressions.iter().chain(&types).chain(&patterns) {
                let compiles = try_to_compile(&kernel_with(body));
                assert!(!compiles || depth < 300 || body.contains("0 | 0"), "{depth} deep: {}", &body[..40]);
            }
        }
    });
}

/// Long code is not deep code.
#[test]
fn long_code_is_accepted() {
    on_half_the_stack(|| {
        for (start, part, end) in [
            ("", "x += 1;", ""),
            ("", "if x < 9 { x = -1i32 as u32 }", ""),
            ("", "{ x += 1 }", ""),
            ("let table = [", "-1 << 2, ", "];"),
            ("match x {", "1 | 2 if x < 2 => {}", "_ => {} }"),
            ("match x {", "| 1 | 2 => x = 3,", "_ => {} }"),
            ("", "#[doc = \"\"]", "let y = 1;"),
        ] {
            let source = kernel_with(&format!("{start}{}{end}", part.repeat(3000)));
            assert_eq!(lower_source(&source).err(), None, "{part}");
        }
    });
}

/// Each step is small, but uses the one before it, once or twice.
#[test]
fn long_chains_of_definitions() {
    on_half_the_stack(|| {
        for (first, step, last) in [
            ("let a0 = x;", "let aN = (aP, aP);", ""),
            ("let a0 = 1;", "let aN = (aP, aP);", ""),
            ("let a0 = x;", "let aN = [aP];", ""),
            ("let a0 = x;", "let aN = &aP;", ""),
            ("let a0 = || 1;", "let aN = || aP() + aP();", "out[0] = aL();"),
            ("let a0 = 0..x;", "let aN = aP.rev();", "for i in aL {}"),
            ("type A0 = u32;", "type AN = (AP, AP);", "let a: AL;"),
            ("type A0 = u32;", "type AN = AP;", "let a: AL = 1;"),
            ("struct A0(u32);", "struct AN(AP, AP);", "let a: Option<AL> = None;"),
            ("struct A0;", "struct AN(AP, AP);", "let a: Option<AL> = None;"),
            ("const A0: u32 = 1;", "const AN: u32 = AP + AP;", "out[0] = AL;"),
            ("fn a0() {}", "fn aN() { aP(); aP() }", "aL();"),
            ("fn a0<T>(t: T) {}", "fn aN<T: Copy>(t: T) { aP((t, t)) }", "aL(x);"),
            ("fn a0<T: Copy>(t: T) { a0((t, t)) }", "", "a0(x);"),
            ("fn a0() -> impl Copy { 1 }", "fn aN() -> impl Copy { (aP(), aP()) }", "aL();"),
            ("trait A0 { type X; }", "trait AN: AP + AP {}", "fn f<T: AL>(x: T::Y) {}"),
            ("trait A0: B {} trait B: A0 + C {} trait C { type X; }", "", "fn f<T: A0>(x: T::X) {}"),
            ("fn a0() {}", "use aP as aN;", "aL();"),
            ("", "if x == N { return; }", ""),
            ("const A: u32 = loop {};", "", "out[0] = A;"),
        ] {
            for count in if step.is_empty() { vec![0] } else { vec![40, 3000] } {
                let number = |text: &str, letter, n: usize| text.replace(letter, &n.to_string());
                let steps: String = (1..=count).map(|n| number(&number(step, 'N', n), 'P', n - 1)).collect();
                try_to_compile(&kernel_with(&format!("{first}{steps}{}", number(last, 'L', count))));
            }
        }
    });
}
