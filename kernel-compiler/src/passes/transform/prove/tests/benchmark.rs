//! The benchmark's kernels have no check left, at its sizes and at ragged ones.

use quote::quote;
use syn::Item;

use super::Compiled;

macro_rules! families {
    ($($name:literal),*) => { [$(include_str!(concat!("../../../../../../benches/versus_nvcc/families/", $name, ".rs"))),*] };
}

const FAMILIES: [&str; 7] =
    families!("elementwise", "collectives", "stencils", "matrices", "products", "networks", "points");

const LAUNCHES: [(&str, &[&str]); 8] = [
    ("saxpy", &["1048576 / 256 / 0 268435456 +268435456", "4 / 256 / 0 1001 +1001", "1 / 32 / 0 0 0"]),
    ("reduce", &["1056 / 256 / +268435456 1", "3 / 96 / +1001 1", "3 / 96 / 0 1"]),
    ("transpose", &["512 512 / 32 8 / 16384*16384 16384*16384 16384", "3 3 / 32 8 / 96*96 96*96 96"]),
    ("stencil", &["512 2048 / 32 8 / 268435455 268419071 16384", "4 13 / 32 8 / 10200 10099 101", "1 / 32 / 0 0 1"]),
    ("nbody", &["528 / 256 / 135168 135168", "3 / 256 / 768 768"]),
    ("matmul_naive", &["64 256 / 32 8 / 2048*2048 2048*2048 2048*2048 2048", "3 7 / 7 3 / 441 441 441 21"]),
    ("sgemm", &["32 32 / 256 / 4096*4096 4096*4096 4096*4096 4096", "3 3 / 256 / 384*384 384*384 384*384 384"]),
    ("softmax", &["32768 / 256 / 268435456 268435456 1024", "3 / 96 / 9*45 9*45 45", "1 / 32 / 0 0 0"]),
];

#[test]
fn no_check_is_left() {
    let files = FAMILIES.into_iter().flat_map(|family| syn::parse_file(family).expect("it is Rust").items);
    let modules = files.filter_map(|item| if let Item::Mod(module) = item { module.content } else { None });
    let mut items: Vec<Item> = modules.flat_map(|(_, items)| items).collect();
    items.retain(|item| !matches!(item, Item::Use(_)));
    for (name, launches) in LAUNCHES {
        let is_other_kernel = |item: &&Item| match item {
            Item::Fn(function) => {
                function.attrs.iter().any(|attr| attr.path().is_ident("kernel")) && function.sig.ident != name
            }
            _ => false,
        };
        let items = items.iter().filter(|item| !is_other_kernel(item));
        let compiled = Compiled::new(&quote!(#(#items)*).to_string());
        assert!(!compiled.best().to_string().contains("panic"), "{}", compiled.best());
        for launch in launches {
            compiled.check_launch(launch).unwrap_or_else(|error| panic!("{name}: {error}"));
        }
    }
}
