//! The errors of linking at build time, and what an edit of a linked file does. `toolchain-tests` has the rest.

use std::{fs, path::Path};

use kernel_compiler::{back::Reflection, compile, front::with_source};
use kernel_tools::{Library, Program};
use test_support::{Need, has};

fn has_tools() -> bool {
    let found = Program::Nvcc.find().and(Library::Nvvm.find()).and(Library::NvJitLink.find());
    has(Need::Cuda, "nvcc, libNVVM and nvJitLink", found.is_ok())
}

/// The embedded code, or the error with its notes.
fn build(options: &str) -> Result<String, String> {
    let source = format!(
        r#"#[__symbol("blend")] unsafe fn blend(x: u32) -> u32 {{}}
        #[kernel({options})] fn call(x: &mut [u32]) {{ x[1] = unsafe {{ blend(x[0]) }}; }}"#
    );
    let code = with_source(&source, |it, sources| compile(it, Reflection::Off, sources, &quote::quote!(runtime)));
    code.map(|code| code.to_string()).map_err(|errors| format!("{} {:?}", errors[0].message, errors[0].notes))
}

#[track_caller]
fn assert_refused(options: &str, parts: &[&str]) {
    let error = build(options).err().unwrap_or_else(|| panic!("`{options}` was accepted"));
    parts.iter().for_each(|part| assert!(error.contains(part), "no {part:?} in {error}"));
}

/// Writes a file, and gives its path as a literal.
fn write(folder: &Path, name: &str, text: &str) -> String {
    fs::write(folder.join(name), text).unwrap();
    format!("{:?}", folder.join(name))
}

fn definition(name: &str) -> String {
    format!(
        ".version 7.0\n.target sm_70\n.address_size 64\n\
         .visible .func (.param .b32 y) {name}(.param .b32 x) {{ st.param.b32 [y], 1; ret; }}\n"
    )
}

#[test]
fn a_bad_list_is_refused_before_any_tool_runs() {
    assert_refused(r#"link = ["blend.cpp"]"#, &["cannot link \"blend.cpp\"", ".ltoir"]);
    assert_refused(r#"link = ["cuda/none.cu"]"#, &["cannot read", "kernel-compiler/cuda/none.cu"]);
    assert_refused("cubin = true", &["KERNEL_ARCH=sm_90"]);
}

#[test]
fn a_linker_that_gives_up_is_quoted() {
    if !has_tools() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let file = |name, text: &str| write(folder.path(), name, text);
    let cubin = |files: &[&str]| format!(r#"cubin = true, arch = ["sm_90"], link = [{}]"#, files.join(", "));
    let [first, second] = ["first.ptx", "second.ptx"].map(|name| file(name, &definition("blend")));
    let unresolved = ["nothing defines `blend`", "Undefined reference to 'blend'", "`blend` is called here"];
    assert_refused(&cubin(&[&file("other.ptx", &definition("other"))]), &unresolved);
    assert_refused("lto = true", &unresolved);
    assert_refused(&cubin(&[&first, &second]), &["Multiple definition of 'blend'"]);
    assert!(build(&cubin(&[&first, &first])).is_ok());
    for name in ["bad.ptx", "bad.cubin", "bad.fatbin", "bad.o", "bad.a", "bad.ltoir"] {
        assert_refused(&cubin(&[&file(name, "this is no code")]), &["cannot link kernel `call`", name]);
    }
    assert_refused(&cubin(&[&file("bad.cu", "\nint x = y;")]), &["cannot compile", "bad.cu(2): error"]);
}

#[test]
fn an_edit_of_a_header_or_a_file_is_seen() {
    if !has_tools() {
        return;
    }
    let folder = tempfile::Builder::new().prefix("my $HOME's café #").tempdir().unwrap();
    let file = |name, text: &str| write(folder.path(), name, text);
    let source =
        file("a `b`.cu", "#include \"the key.h\"\r\nextern \"C\" __device__ int blend(int x) { return x ^ KEY; }");
    for key in ["123456", "654321"] {
        let header = file("the key.h", &format!("#define KEY {key}"));
        let code = build(&format!("lto = true, link = [{source}]")).unwrap();
        assert!(code.contains(&format!(", {key};")) && code.contains(&header) && code.contains(&source), "{code}");
    }
    let options = |name| format!(r#"cubin = true, arch = ["sm_90"], link = [{}]"#, file("a.ptx", &definition(name)));
    assert!(build(&options("blend")).is_ok());
    assert_refused(&options("other"), &["nothing defines `blend`"]);
}
