//! The description of a compiled kernel, which the compiler embeds in the user's program.

use serde::{Deserialize, Serialize};

use crate::{
    Architecture, Grouping, Merging, ParamSlot, Prepared, Workload, artifact::Artifact, condition::Conditions,
    skeleton::Skeleton,
};

/// Everything about one instance of a kernel that is data.
///
/// What only rustc can make is embedded beside it, in tables that it refers to by index: a [`FormatterId`], a
/// [`CpuFunctionId`](crate::artifact::CpuFunctionId) or a [`BlobId`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The kernel's name as the user would write it: `power::<f32, 2>`.
    pub name: String,
    /// The kernel's signature, with its generic arguments filled in.
    pub signature: String,
    /// The source with its inferred types. It is present only with the feature `reflect`.
    pub typed: Option<String>,
    /// The one block shape that the kernel may be launched with, if it fixes one.
    pub block: Option<[u32; 3]>,
    pub grouping: Grouping,
    pub workload: Workload,
    /// Whether the runtime may time the kernel's launches, which `tune = false` forbids.
    pub is_measured: bool,
    /// The size of the caller's arguments in bytes, with the address of the panic record that precedes them.
    pub params_size: usize,
    /// The number of leading bytes of the parameters that the kernel is not given. A foreign one takes no panic record.
    pub params_skipped: usize,
    /// The `#[shared]` parameters, in the order in which they lie in memory.
    pub shared_slices: Vec<SharedSlice>,
    /// The buffers that the runtime adds after the arguments, each as an address and a length.
    pub scratch: Vec<Scratch>,
    /// The kernel's `println!`s and the like. The log numbers them from 1.
    pub prints: Vec<PrintMessage>,
    /// The places where any variant can panic.
    pub panics: Vec<PanicMessage>,
    /// The further variants that a GPU chooses among, the likeliest first.
    pub tuned: Vec<Tuned>,
    /// The variants that every device runs, from the fastest to the most general.
    pub proven: Vec<Proven>,
    /// The variant that is right for any launch.
    pub checked: Variant,
    /// The sanitizer's encoded [`Program`](crate::program::Program), which no other device needs to decode.
    #[serde(with = "serde_bytes")]
    pub bytecode: Vec<u8>,
    /// The `file:line:column` of each [`Place`].
    pub places: Vec<String>,
}

impl Manifest {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("it is plain data")
    }

    /// # Panics
    /// Unless the bytes come from this version's [`encode`](Self::encode).
    pub fn decode(bytes: &[u8]) -> Self {
        postcard::from_bytes(bytes).expect("the compiler has this crate's version")
    }

    /// Gives a place as `file:line:column`.
    pub fn place(&self, place: Place) -> &str {
        &self.places[place.0 as usize]
    }

    /// Lists the variants in the order in which a launch tries them.
    pub fn variants(&self) -> impl Iterator<Item = &Variant> {
        let tuned = self.tuned.iter().map(|tuned| &tuned.variant);
        tuned.chain(self.proven.iter().map(|proven| &proven.variant)).chain([&self.checked])
    }

    /// Lists the variants in the same order as [`variants`](Self::variants), for the compiler to change.
    pub fn variants_mut(&mut self) -> impl Iterator<Item = &mut Variant> {
        let tuned = self.tuned.iter_mut().map(|tuned| &mut tuned.variant);
        tuned.chain(self.proven.iter_mut().map(|proven| &mut proven.variant)).chain([&mut self.checked])
    }

    /// Lists the parameters on which a launch's variant, checks and shared memory depend. Two launches of one size that
    /// agree on them may run in the same way.
    pub fn deciding_params(&self) -> impl Iterator<Item = ParamSlot> {
        let tuned = self.tuned.iter().map(|it| (&it.conditions, &it.prepared));
        let variants = tuned.chain(self.proven.iter().map(|it| (&it.conditions, &it.prepared)));
        let conditions =
            variants.flat_map(|(own, prepared)| prepared.iter().flat_map(Prepared::conditions).chain([own]));
        let sizes = self.shared_slices.iter().map(|it| it.len).chain(self.workload.sizes.iter().copied());
        conditions.flat_map(Conditions::params).chain(sizes)
    }

    /// Whether all blocks of a launch must run at once.
    #[inline]
    pub fn is_cooperative(&self) -> bool {
        self.scratch.contains(&Scratch::Grid)
    }
}

/// A position in the user's source, as an index into [`Manifest::places`]. Moving a kernel changes only that table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place(pub u32);

/// An index into the embedded functions that format the values that a thread reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormatterId(pub usize);

/// An index into the embedded files, which are kept out of the manifest since they are large and variants share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlobId(pub usize);

/// One form of a kernel, compiled for every target.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Variant {
    /// The name that the user sees, such as `proven` or `checked`.
    pub name: String,
    /// The text of the variant's IR. It is present only with the feature `reflect`.
    pub lowered: Option<String>,
    /// The variant's code for each target. Each vendor's architectures are in ascending order.
    pub artifacts: Vec<Artifact>,
    /// The number of bounds checks that the variant still has. A launch may skip [some](crate::OptionalChecks).
    pub checks_left: usize,
    /// Whether the variant has any check at all.
    pub can_panic: bool,
    /// What the cost model runs. It is empty if a launch never has a choice to make.
    pub skeleton: Skeleton,
}

impl Variant {
    /// Lists the artifacts that a GPU of this architecture runs, or with `None` the host, the best first.
    #[inline]
    pub fn artifacts_for(&self, device: Option<Architecture>) -> impl Iterator<Item = &Artifact> {
        self.artifacts.iter().rev().filter(move |artifact| artifact.runs_on(device))
    }

    /// Finds the best artifact for a GPU of this architecture, or with `None` for the host.
    #[inline]
    pub fn artifact_for(&self, device: Option<Architecture>) -> Option<&Artifact> {
        self.artifacts_for(device).next()
    }
}

/// A variant without some checks, and the conditions that a launch must meet to use it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proven {
    pub variant: Variant,
    pub conditions: Conditions,
    /// The further parameters that the variant takes.
    pub prepared: Vec<Prepared>,
    /// Whether this is the variant before it with some of its checks kept, for valid launches that fail their proofs.
    pub is_partial: bool,
}

/// A variant for GPUs that keeps more loads in flight than the proven one, and gives the same bits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tuned {
    pub variant: Variant,
    /// The conditions that the user's launch, before merging, must meet.
    pub conditions: Conditions,
    /// How threads are merged, if each of the variant's threads does the work of several.
    pub merging: Option<Merging>,
    /// The further parameters that the variant takes.
    pub prepared: Vec<Prepared>,
}

/// A `#[shared]` parameter. It starts at the next multiple of `align`, and the host checks that all of them fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SharedSlice<P = ParamSlot> {
    /// The parameter that holds the slice's length, as a `u64`.
    pub len: P,
    /// The size of an element, in bytes.
    pub size: u64,
    pub align: u32,
}

/// A buffer of zeroed slots of [`Scratch::SLOT`] bytes, which the runtime allocates for one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scratch {
    /// The log that the kernel prints into. Its first slot holds two `u64`s: the number of further slots asked for, and
    /// of messages that did not fit. A message is its site's number plus one, then its values, each in a slot.
    Log,
    /// The state of `grid::sync`: one slot, and one for each block. All blocks must run at once.
    Grid,
}

impl Scratch {
    pub const SLOT: u64 = 16;
}

/// The message for one reason for one place to panic.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PanicMessage {
    /// The number that a thread writes to [`PanicRecord::site`](crate::PanicRecord::site).
    pub site: u32,
    pub at: Place,
    pub formatter: FormatterId,
}

/// The message of one `println!` or the like.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PrintMessage {
    pub output: Output,
    /// The number of values that a thread writes to the log for this message.
    pub values: usize,
    pub formatter: FormatterId,
}

/// One of the host's standard streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Output {
    Stdout,
    Stderr,
}
