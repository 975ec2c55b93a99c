//! GPU code that a macro of another edition writes.

use std::fs;

use crate::outside::{ROOT, run, target, write_crate};

const MACROS: &str = r#"
#[macro_export]
macro_rules! closure { () => { #[device] fn first(pair: (u32, u32)) -> u32 { (move || pair.0)() } } }
#[macro_export]
macro_rules! message { ($how:ident) => { #[device] fn fail() { $how!("{{") } } }
"#;

#[test]
fn what_the_edition_would_decide_is_refused() {
    let folder = target().with_file_name("editions");
    let source = "use kernel_runtime::prelude::*;\nold::closure!();\nold::message!(panic);\nfn main() {}";
    write_crate(&folder, "main.rs", source, &format!("dependencies.old.path = 'old'\n{ROOT}"));
    fs::create_dir_all(folder.join("old/src")).unwrap();
    fs::write(folder.join("old/Cargo.toml"), "package = { name = 'old', edition = '2018' }").unwrap();
    fs::write(folder.join("old/src/lib.rs"), MACROS).unwrap();

    let errors = run(&folder, &[], "").unwrap_err();
    for call in ["old::closure!()", "old::message!(panic)"] {
        let is_refusal = |error: &str| error.contains("a macro of another edition wrote it") && error.contains(call);
        assert!(errors.split("\nerror").any(is_refusal), "{errors}");
    }
}
