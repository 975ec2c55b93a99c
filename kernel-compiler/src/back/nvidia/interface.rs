//! The JSON that tells another language how to launch a kernel. `docs/toolchain.md` describes the fields.

use kernel_abi::{Manifest, Place, artifact::Ptx};
use serde::{Deserialize, Serialize};

use crate::{
    back::{messages::panic_sites, places::place},
    ir::{Access, Kernel, ParamKind, Scalar, Scratch, SharedSlice},
};

/// The part of the interface that comes from the IR.
#[derive(Serialize, Deserialize)]
pub(super) struct Interface {
    launch: Launch,
    panics: Vec<Site<Place>>,
}

#[derive(Serialize, Deserialize)]
struct Launch {
    name: String,
    block: Option<[u32; 3]>,
    cluster: Option<u32>,
    cooperative: bool,
    size: u64,
    parameters: Vec<Parameter>,
    shared: Vec<Shared>,
}

#[derive(Serialize, Deserialize)]
struct Parameter {
    name: String,
    r#type: String,
    offset: u64,
    points_to: Option<Pointee>,
}

#[derive(Serialize, Deserialize)]
struct Pointee {
    role: Role,
    align: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    Read,
    Write,
    PanicRecord,
    Log,
    GridBarrier,
}

#[derive(Serialize, Deserialize)]
struct Shared {
    length: String,
    size: u64,
    align: u32,
}

#[derive(Serialize, Deserialize)]
struct Site<P> {
    site: u32,
    at: P,
    message: String,
    values: Vec<String>,
}

/// One parameter as the PTX declares it, which may hold several of the kernel's.
#[derive(Serialize)]
struct Argument {
    offset: u64,
    size: u64,
}

impl Interface {
    pub(super) fn of(kernel: &Kernel) -> Self {
        let layout = kernel.param_layout();
        let points_to = Some(Pointee { role: Role::PanicRecord, align: 16 });
        let record = Parameter { name: "panic record".into(), r#type: Scalar::Ptr.to_string(), offset: 0, points_to };
        let own = kernel.params.iter().map(|(id, param)| {
            let role = |access| match (kernel.scratch.iter().find(|it| it.1 == id), access) {
                (Some((Scratch::Log, _)), _) => Role::Log,
                (Some((Scratch::Grid, _)), _) => Role::GridBarrier,
                (None, Access::Read) => Role::Read,
                (None, Access::Write) => Role::Write,
            };
            let points_to = match param.kind {
                ParamKind::Buffer { access, align } => Some(Pointee { role: role(access), align }),
                ParamKind::Scalar(_) => None,
            };
            Parameter {
                name: param.name.clone(),
                r#type: param.ty().to_string(),
                offset: layout.offsets[id],
                points_to,
            }
        });
        let shared =
            |&SharedSlice { len, size, align }: &_| Shared { length: kernel.params[len].name.clone(), size, align };
        let panics = panic_sites(kernel).into_iter().map(|id| {
            let site = &kernel.panics[id];
            let (message, values) = (site.format.to_string(), site.values.iter().map(Scalar::to_string).collect());
            Site { site: id.into_raw().into_u32(), at: place(site.at), message, values }
        });
        let launch = Launch {
            name: kernel.name.clone(),
            block: kernel.options.block,
            cluster: kernel.options.cluster,
            cooperative: kernel.scratch_param(Scratch::Grid).is_some(),
            size: layout.size,
            parameters: [record].into_iter().chain(own).collect(),
            shared: kernel.shared_slices.iter().map(shared).collect(),
        };
        Self { launch, panics: panics.collect() }
    }

    /// Writes the interface of one module of the checked variant.
    pub(super) fn json(&self, ptx: &Ptx, manifest: &Manifest) -> String {
        #[derive(Serialize)]
        struct Whole<'a> {
            entry: &'a str,
            #[serde(flatten)]
            launch: &'a Launch,
            panics: Vec<Site<&'a str>>,
            arguments: Vec<Argument>,
        }
        let locate = |Site { site, at, message, values }: &Site<Place>| Site {
            site: *site,
            at: manifest.place(*at),
            message: message.clone(),
            values: values.clone(),
        };
        let (panics, arguments) = (self.panics.iter().map(locate).collect(), arguments(&ptx.text, &ptx.entry));
        let whole = Whole { entry: &ptx.entry, launch: &self.launch, panics, arguments };
        serde_json::to_string(&whole).expect("it is plain data")
    }
}

/// Reads the entry's parameters, each of which is declared like `.param .u64 .ptr .align 4 name` or
/// `.param .align 16 .b8 name[24]`.
fn arguments(ptx: &str, entry: &str) -> Vec<Argument> {
    let list = ptx.split_once(&format!(".entry {entry}(")).and_then(|(_, rest)| rest.split_once(')'));
    let mut end = 0u64;
    let argument = |declaration: &str| {
        let number = |text: &str| text.parse::<u64>().ok();
        let words: Vec<_> = declaration.split_whitespace().collect();
        let scalar = words.iter().find_map(|word| number(word.strip_prefix('.')?.get(1..)?))? / 8;
        let count = declaration.split(['[', ']']).nth(1).and_then(number).unwrap_or(1);
        // After the type, it is that of what a pointer points to.
        let align = if let [_, ".align", align, ..] = words[..] { number(align)? } else { scalar };
        let argument = Argument { offset: end.next_multiple_of(align), size: scalar * count };
        end = argument.offset + argument.size;
        Some(argument)
    };
    list.and_then(|(list, _)| list.split(',').map(argument).collect()).expect("it is the kernel's PTX")
}
