//! Opens `editor/lib.rs` in rust-analyzer, which needs to be on the PATH with the source of std (`rust-src`).

use std::{
    env, fs,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};
use test_support::{Need, skip};

use crate::outside::{ROOT, target};

const SOURCE: &str = include_str!("../../editor/lib.rs");

#[test]
fn rust_analyzer_reads_kernels() {
    if let Some(missing) = missing_tool() {
        return skip(Need::Dev, missing);
    }
    let mut editor = Editor::open(&write_crate());
    assert_eq!(editor.diagnostics(), [""; 0]);

    for (place, expected) in [
        ("point.length", "let point: Point"),
        ("index];", "let index: usize"),
        ("double(point", "Twice as much."),
        ("factor;", "factor: T"),
        ("value * 2.0", "value: f32"),
        ("neighbour];", "neighbour: usize"),
        ("measure(points, out)", "Call<'call>"),
    ] {
        let hover = editor.at("hover", place)["contents"].to_string();
        assert!(hover.contains(expected), "hover on `{place}`: {hover}");
    }
    for (place, definition) in [
        ("double(point", "fn double"),
        ("length());", "fn length"),
        ("THREADS]>", "const THREADS"),
        ("THREADS)]", "const THREADS"),
        ("out[index]", "pub fn measure"),
        ("tile[neighbour]", "let tile"),
        ("scale::<f32>", "pub fn scale"),
    ] {
        let found = editor.at("definition", place);
        let lines: Vec<_> = found.as_array().unwrap().iter().map(|it| &it["range"]["start"]["line"]).collect();
        assert_eq!(lines, [&position(SOURCE, definition)["line"]], "the definition of `{place}`");
    }

    // Each `$` is the cursor, in code that is half typed.
    for (old, new, expected) in [
        ("point.length());", "point.len$gth());", "length"),
        ("sync_threads();", "point.$\n    sync_threads();", "north"),
        ("sync_threads();", "let half = dou$\n    sync_threads();", "double"),
        ("sync_threads();", "if poi$\n    sync_threads();", "points"),
        ("sync_threads();", "let lane: = warp::$;", "lane"),
        ("tile[neighbour];", "tile[nei$ +", "neighbour"),
        ("value * 2.0", "value.$", "sqrt"),
        ("self.north).sqrt()", "self.$).sqrt()", "north"),
        ("0.5, out))", "0.5, ou$))", "out"),
    ] {
        let labels = editor.complete(&SOURCE.replacen(old, new, 1));
        assert!(labels.iter().any(|it| it.split('(').next() == Some(expected)), "completion in `{new}`: {labels:?}");
        assert!(!labels.iter().any(|it| it.starts_with("__")), "plumbing in `{new}`: {labels:?}");
    }

    // So the silence at first was not for want of looking.
    editor.change(&SOURCE.replacen("point.length()", "point.lenght()", 1));
    let diagnostics = editor.diagnostics();
    assert!(matches!(&diagnostics[..], [only] if only.contains("lenght")), "{diagnostics:?}");
}

fn missing_tool() -> Option<&'static str> {
    let output = |program, arg| Command::new(program).arg(arg).output().ok().filter(|it| it.status.success());
    if output("rust-analyzer", "--version").is_none() {
        return Some("rust-analyzer on the PATH");
    }
    let sysroot = String::from_utf8(output("rustc", "--print=sysroot").unwrap().stdout).unwrap();
    let has_source =
        env::var_os("RUST_SRC_PATH").is_some() || Path::new(sysroot.trim()).join("lib/rustlib/src").exists();
    (!has_source).then_some("the component `rust-src`, or RUST_SRC_PATH")
}

/// A crate of its own, so that rust-analyzer does not load this whole workspace.
fn write_crate() -> PathBuf {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("editor");
    let manifest = format!(
        "package = {{ name = 'edited', edition = '2024' }}\nlib.path = 'lib.rs'\n{ROOT}\
         dependencies.kernel-runtime.path = {:?}\n",
        workspace.join("kernel-runtime")
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("lib.rs"), SOURCE).unwrap();
    fs::copy(workspace.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    folder
}

/// Where `needle` first starts.
fn position(text: &str, needle: &str) -> Value {
    let before = &text[..text.find(needle).unwrap()];
    json!({ "line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().len() })
}

/// A client of the language server protocol, with one open file.
struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    uri: String,
    /// Numbers both requests and versions of the file.
    count: u32,
}

impl Editor {
    fn open(folder: &Path) -> Self {
        let mut command = Command::new("rust-analyzer");
        command.current_dir(folder).env("CARGO_TARGET_DIR", target());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (replies, root) = (BufReader::new(server.stdout.take().unwrap()), format!("file://{}", folder.display()));
        let mut editor = Self { server, replies, uri: format!("{root}/lib.rs"), count: 0 };
        let capabilities =
            json!({ "experimental": { "serverStatusNotification": true }, "textDocument": { "diagnostic": {} } });
        let options = json!({
            "checkOnSave": false,
            "cachePriming": { "enable": false },
            "diagnostics": { "experimental": { "enable": true }, "disabled": ["inactive-code"] },
        });
        editor.ask(
            "initialize",
            &json!({ "rootUri": root, "capabilities": capabilities, "initializationOptions": options }),
        );
        editor.send(json!({ "method": "initialized", "params": {} }));
        let status = std::iter::repeat_with(|| editor.read()).find(|it| it["params"]["quiescent"] == true).unwrap();
        assert_eq!(status["params"]["health"], "ok", "{status}");
        let document = json!({ "uri": editor.uri, "languageId": "rust", "version": 0, "text": SOURCE });
        editor.send(json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } }));
        editor
    }

    fn diagnostics(&mut self) -> Vec<String> {
        let report = self.ask("textDocument/diagnostic", &json!({ "textDocument": { "uri": self.uri } }));
        report["items"].as_array().unwrap().iter().map(|it| format!("{} {}", it["range"], it["message"])).collect()
    }

    fn at(&mut self, request: &str, place: &str) -> Value {
        let params = json!({ "textDocument": { "uri": self.uri }, "position": position(SOURCE, place) });
        self.ask(&format!("textDocument/{request}"), &params)
    }

    fn complete(&mut self, text: &str) -> Vec<String> {
        self.change(&text.replace('$', ""));
        let params = json!({ "textDocument": { "uri": self.uri }, "position": position(text, "$") });
        let list = self.ask("textDocument/completion", &params);
        list["items"].as_array().into_iter().flatten().map(|it| it["label"].as_str().unwrap().to_owned()).collect()
    }

    fn change(&mut self, text: &str) {
        self.count += 1;
        let document = json!({ "uri": self.uri, "version": self.count });
        let params = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        self.send(json!({ "method": "textDocument/didChange", "params": params }));
    }

    fn ask(&mut self, method: &str, params: &Value) -> Value {
        /// The error codes with which the server gives up a request when it learns something new, and wants it again.
        const GIVEN_UP: [i64; 2] = [-32801, -32802];
        loop {
            self.count += 1;
            let id = self.count;
            self.send(json!({ "id": id, "method": method, "params": params }));
            let is_reply = |message: &Value| message["id"] == id && message["method"].is_null();
            let mut reply = std::iter::repeat_with(|| self.read()).find(is_reply).unwrap();
            match reply["error"]["code"].as_i64() {
                None => return reply["result"].take(),
                Some(code) => assert!(GIVEN_UP.contains(&code), "{reply}"),
            }
        }
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let text = message.to_string();
        write!(self.server.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{text}", text.len()).unwrap();
    }

    fn read(&mut self) -> Value {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(self.replies.read_line(&mut header).unwrap(), 0, "rust-analyzer has stopped");
        }
        let mut text = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
        self.replies.read_exact(&mut text).unwrap();
        let message: Value = serde_json::from_slice(&text).unwrap();
        if !message["id"].is_null() && !message["method"].is_null() {
            self.send(json!({ "id": message["id"], "result": null }));
        }
        message
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
