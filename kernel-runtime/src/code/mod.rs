//! A compiled kernel as the runtime holds it, and the choice of an untuned variant for a launch.

mod failed_condition;

use std::{
    any::{Any, TypeId},
    hash::{Hash, Hasher},
    ops::Deref,
};

use kernel_abi::{
    Architecture, BlobId, FormatterId, LaunchFacts, Manifest, Merging, Place, Prepared, Variant,
    artifact::{Artifact, Hazard},
    condition::Conditions,
};

pub(crate) use self::failed_condition::FailedCondition;
use crate::{
    Error,
    error::{Cause, Refusal},
    grid::Shape,
    lang::params::Params,
    util::OnceMap,
};

/// One instance of a kernel, which lasts as long as the process. It dereferences to the compiler's [`Manifest`].
pub struct KernelCode {
    /// The manifest's name, with the lifetime that errors need.
    pub(crate) name: &'static str,
    manifest: &'static Manifest,
    formatters: &'static [Formatter],
    blobs: &'static [&'static [u8]],
    /// The values that higher layers keep for the kernel, such as its loaded modules.
    state: OnceMap<TypeId, Box<dyn Any + Send + Sync>>,
}

/// A function that makes the text of a panic or a `println!` from the values that a thread reported.
pub(crate) type Formatter = fn(&[u128]) -> String;

/// Names one variant of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VariantId {
    Checked,
    /// The variant at this index in [`Manifest::proven`].
    Proven(usize),
    /// The variant at this index in [`Manifest::tuned`].
    Tuned(usize),
}

impl KernelCode {
    /// Joins a manifest to the tables that it refers to. The result is never freed.
    pub fn new(manifest: Manifest, formatters: &'static [Formatter], blobs: &'static [&'static [u8]]) -> &'static Self {
        let manifest: &Manifest = Box::leak(Box::new(manifest));
        Box::leak(Box::new(Self { name: &manifest.name, manifest, formatters, blobs, state: OnceMap::default() }))
    }

    /// Gives the value that a higher layer keeps for this kernel under a type of its own. It starts as the default.
    #[inline]
    pub(crate) fn state<T: Any + Default + Send + Sync>(&self) -> &T {
        let value = self.state.get_or_insert_with(TypeId::of::<T>(), || Box::new(T::default()));
        value.downcast_ref().expect("its key is its type")
    }

    /// Gives a place as `file:line:column`.
    pub(crate) fn place(&self, place: Place) -> &'static str {
        self.manifest.place(place)
    }

    pub(crate) fn blob(&self, BlobId(index): BlobId) -> &'static [u8] {
        self.blobs[index]
    }

    pub(crate) fn format(&self, FormatterId(index): FormatterId, values: &[u128]) -> String {
        self.formatters[index](values)
    }

    /// Chooses the first proven variant whose conditions a launch meets, or else the checked one.
    #[inline]
    pub(crate) fn select(&self, launch: &LaunchFacts<'_>) -> VariantId {
        let index = self.proven.iter().position(|proven| proven.conditions.first_failed(launch).is_none());
        index.map_or(VariantId::Checked, VariantId::Proven)
    }

    /// Refuses a launch that could hang on a device, in blocks of this many threads. `failed_condition` is the reason
    /// why no faster variant was chosen.
    #[inline]
    pub(crate) fn check_hazards(
        &self,
        variant_id: VariantId,
        device: Option<Architecture>,
        block_threads: u32,
        failed_condition: Option<&FailedCondition>,
    ) -> Result<(), Refusal> {
        let hazards = |variant_id| self.variant(variant_id).artifact_for(device).map_or(&[][..], |it| &it.hazards);
        for &hazard in hazards(VariantId::Checked) {
            if let Hazard::LockstepWait { threads, at } = hazard
                && block_threads >= threads
            {
                return Err(Refusal::WaitsForOwnWarp { at: self.place(at) });
            }
        }
        if self.variant(variant_id).can_panic && hazards(variant_id).contains(&Hazard::HangsAfterPanic) {
            return Err(Refusal::WouldHang { failed_condition: failed_condition.map(|it| it.text().into()) });
        }
        Ok(())
    }

    /// Lists all variants, the fastest first.
    pub(crate) fn variant_ids(&self) -> impl Iterator<Item = VariantId> {
        (0..self.tuned.len()).map(VariantId::Tuned).chain(self.untuned_variant_ids())
    }

    /// Gives a variant's index in [`variant_ids`](Self::variant_ids).
    #[inline]
    pub(crate) fn position(&self, variant_id: VariantId) -> usize {
        match variant_id {
            VariantId::Tuned(index) => index,
            VariantId::Proven(index) => self.tuned.len() + index,
            VariantId::Checked => self.tuned.len() + self.proven.len(),
        }
    }

    /// Lists the variants that are not tuned, the fastest first.
    pub(crate) fn untuned_variant_ids(&self) -> impl Iterator<Item = VariantId> {
        (0..self.proven.len()).map(VariantId::Proven).chain([VariantId::Checked])
    }

    /// Gives the fastest variant that is not tuned.
    pub(crate) fn fastest(&self) -> VariantId {
        if self.proven.is_empty() { VariantId::Checked } else { VariantId::Proven(0) }
    }

    #[inline]
    pub(crate) fn variant(&self, variant_id: VariantId) -> &'static Variant {
        match variant_id {
            VariantId::Checked => &self.manifest.checked,
            VariantId::Proven(index) => &self.manifest.proven[index].variant,
            VariantId::Tuned(index) => &self.manifest.tuned[index].variant,
        }
    }

    /// Gives what a launch must meet to run a variant. The checked variant asks for nothing.
    #[inline]
    pub(crate) fn conditions(&self, variant_id: VariantId) -> Option<&'static Conditions> {
        match variant_id {
            VariantId::Checked => None,
            VariantId::Proven(index) => Some(&self.manifest.proven[index].conditions),
            VariantId::Tuned(index) => Some(&self.manifest.tuned[index].conditions),
        }
    }

    /// Lists the parameters that the host adds for a variant.
    #[inline]
    pub(crate) fn prepared(&self, variant_id: VariantId) -> &'static [Prepared] {
        match variant_id {
            VariantId::Checked => &[],
            VariantId::Proven(index) => &self.manifest.proven[index].prepared,
            VariantId::Tuned(index) => &self.manifest.tuned[index].prepared,
        }
    }

    /// Counts the bounds checks that a variant makes in a launch.
    #[inline]
    pub(crate) fn checks_left(&self, variant_id: VariantId, launch: &LaunchFacts<'_>) -> usize {
        let skipped: usize = self.prepared(variant_id).iter().map(|param| param.skipped_checks(launch)).sum();
        self.variant(variant_id).checks_left - skipped
    }

    /// Tells how a variant merges threads, if it does.
    #[inline]
    pub(crate) fn merging(&self, variant_id: VariantId) -> Option<Merging> {
        match variant_id {
            VariantId::Tuned(index) => self.tuned[index].merging,
            VariantId::Checked | VariantId::Proven(_) => None,
        }
    }

    /// Counts the kernel's threads whose work one of the GPU's does in a variant.
    pub(crate) fn merged_threads(&self, variant_id: VariantId) -> u32 {
        self.merging(variant_id).map_or(1, |it| it.factors.iter().product())
    }

    /// Lists the names of the architectures that the kernel was compiled for, NVIDIA's first.
    pub(crate) fn architectures(&self) -> Vec<String> {
        self.checked.artifacts.iter().filter_map(Artifact::architecture).map(|it| it.to_string()).collect()
    }

    /// Hashes the code that GPUs load, and the files that it is linked with.
    pub(crate) fn hash_images(&self, hasher: &mut impl Hasher) {
        let artifacts = self.variants().flat_map(|variant| &variant.artifacts);
        artifacts.filter_map(Artifact::image).for_each(|image| image.hash(hasher));
        self.blobs.hash(hasher);
    }

    /// Makes the error for a GPU whose architecture, `has`, runs none of the kernel's code.
    pub(crate) fn lacks(&self, has: Architecture, gpu: impl ToString) -> Error {
        Cause::WrongArchitecture { kernel: self.name, gpu: gpu.to_string(), has, built: self.architectures() }.into()
    }

    /// Makes the error for a panic that a thread reported.
    pub(crate) fn panic(&self, site: u32, values: &[u128], block: [u32; 3], thread: [u32; 3]) -> Error {
        let (at, message) = match self.panics.iter().find(|known| known.site == site) {
            Some(known) => (self.place(known.at), self.format(known.formatter, values)),
            None => ("an unknown place", "its panic record was overwritten".to_owned()),
        };
        Cause::Panic { kernel: self.name, at, message, block, thread }.into()
    }
}

/// Gathers what conditions and prepared parameters may ask about a launch.
#[inline]
pub(crate) fn launch_facts(params: &Params, Shape { grid, block }: Shape, warp_size: u32) -> LaunchFacts<'_> {
    LaunchFacts { params: params.words(), grid, block, warp_size }
}

impl Deref for KernelCode {
    type Target = Manifest;

    #[inline]
    fn deref(&self) -> &Manifest {
        self.manifest
    }
}
