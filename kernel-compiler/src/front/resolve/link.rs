//! Joins a unit to the `#[device]` items that it uses, and packs it for those that use it.

use std::{cell::RefCell, hash::BuildHasher, rc::Rc};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::{
    outline::Presence,
    program::{ItemId, LinkedUnit, Program, Target},
    source_scopes::SourceScopes,
    visibility::Unavailable,
};
use crate::{
    diagnostic::Diagnostic,
    front::{
        error::Refusal,
        library::Library,
        syntax::ast::{Item, ItemIndex, ItemKind, Link, Name, Namespace, Reach, Unit},
        types::ty::Prim,
    },
    source::SourceMap,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The names of std's derives and ours. rustc would find these as macros, so the chain cannot ask about them.
pub const DERIVES: [&str; 10] =
    ["Clone", "Copy", "Debug", "Default", "Element", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];
const HEAP_TYPES: [&str; 8] = ["Arc", "BTreeMap", "Box", "HashMap", "HashSet", "Rc", "String", "Vec"];

/// The items of std's prelude that are neither in the library nor refused by a name of their own.
const HOST_PRELUDE: &str = "AsyncFn AsyncFnMut AsyncFnOnce Drop Extend FromIterator Future IntoFuture ToOwned ToString Unpin \
    align_of_val size_of_val";

/// A hash of a package's contents and of where it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PackageId(pub u64);

/// A `#[device]` item, as its macro answers for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceItem {
    pub package: PackageId,
    pub index: u32,
}

/// A unit with its links resolved, as it travels to the code that uses it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Package {
    /// The compiler's version. It comes first, so that any version can read it.
    version: String,
    pub(crate) unit: Rc<Unit>,
    targets: Vec<Destination>,
    files: Vec<Rc<str>>,
    pub(crate) unavailable: Unavailable,
    /// Whether an error in the package has been reported where it is defined.
    pub has_errors: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Destination {
    Library(Target),
    Device(DeviceItem),
    /// An optional link that leads to nothing.
    Nowhere,
}

impl Unit {
    /// Lists the first link of each path that could lead to a `#[device]` item.
    pub(crate) fn asked_links(&self) -> Vec<&Link> {
        let mut asked: Vec<&Link> = Vec::new();
        for link in self.links.iter().filter(|link| link.is_asked()) {
            if !asked.iter().any(|seen| seen.has_path_of(link)) {
                asked.push(link);
            }
        }
        asked
    }
}

impl DeviceItem {
    /// Chooses between a type and a value of one name, which have one macro between them.
    fn meant_by(self, link: &Link, used: &[(PackageId, Rc<Package>)]) -> Self {
        let Some((_, package)) = used.iter().find(|(id, _)| *id == self.package) else { return self };
        let items = &package.unit.items;
        let is_meant = |item: &Item| {
            let is_value = matches!(*item.kind, ItemKind::Fn(_) | ItemKind::Const { .. });
            item.name == items[self.index as usize].name && item.reach != Reach::Inner && is_value == link.is_value()
        };
        items.iter().position(is_meant).map_or(self, |index| Self { index: index as u32, ..self })
    }
}

impl Link {
    pub(crate) fn is_value(&self) -> bool {
        self.namespace == Some(Namespace::Value)
    }

    pub(crate) fn has_path_of(&self, other: &Self) -> bool {
        self.segments == other.segments && self.is_absolute == other.is_absolute
    }

    /// Tells whether the link could lead to a `#[device]` item, so that the chain asks about it.
    pub(crate) fn is_asked(&self) -> bool {
        !self.is_into_std() && !DERIVES.contains(&&*self.segments[self.segments.len() - 1])
    }

    /// Gives the link with `import` in place of its first segment, if that path leads into std.
    fn through(&self, import: Vec<String>) -> Option<Self> {
        let start = import.iter().filter(|it| !it.is_empty()).map(|it| Name::from(&**it));
        let link = Self { segments: start.chain(self.segments[1..].iter().cloned()).collect(), ..self.clone() };
        (link.is_into_std() && !self.is_absolute).then_some(link)
    }
}

impl Package {
    /// Resolves a unit's links. `answers` has one entry for each path that is asked. Where the library has several
    /// things that a name could mean, and the source does not say which, `guess` says which to take.
    pub(crate) fn new(
        unit: Rc<Unit>,
        answers: &[Option<DeviceItem>],
        used: &[(PackageId, Rc<Package>)],
        guess: usize,
        sources: &SourceMap,
    ) -> Result<Self, Vec<Diagnostic>> {
        let (library, asked) = (Library::get(), unit.asked_links());
        let (mut targets, mut errors) = (Vec::new(), Vec::new());
        let source_scopes = SourceScopes::new(sources.files().clone());
        let imported = |link: &Link| link.through(source_scopes.import_of(unit.items.first()?.at, &link.segments[0])?);
        for (number, link) in unit.links.iter().enumerate() {
            let answer = asked.iter().zip(answers).find(|(asked, _)| asked.has_path_of(link)).and_then(|it| *it.1);
            if let Some(item) = answer {
                targets.push(Destination::Device(item.meant_by(link, used)));
                continue;
            }
            if link.is_optional {
                targets.push(Destination::Nowhere);
                continue;
            }
            let mut entries = library.find(link);
            // The source says which `PI` is meant, or what was renamed. rustc confirms that like any other.
            let import = (entries.len() != 1).then(|| imported(link)).flatten();
            if let Some(&[entry]) = import.as_ref().map(|import| library.find(import)).as_deref() {
                entries = vec![entry];
            }
            // The library's items that share a derive's name are all traits.
            if link.is_value() && DERIVES.contains(&&*link.segments[link.segments.len() - 1]) {
                entries.clear();
            }
            match entries.get(guess).or(entries.first()) {
                Some(entry) => targets.push(Destination::Library(entry.target)),
                None if unit.links[..number].iter().any(|it| it.has_path_of(link) && !it.is_optional)
                    && !errors.is_empty() => {}
                None if let [.., ty, member] = &link.segments[..]
                    && unit.presence(&link.into(), sources) == Presence::InType =>
                {
                    errors.push(*Refusal::LowercaseType(ty.to_string(), member.to_string()).at(link.at));
                }
                None => errors.push(*not_found(import.as_ref().unwrap_or(link)).at(link.at)),
            }
        }
        let mut files: Vec<_> = sources.files().values().cloned().collect();
        files.sort();
        if errors.is_empty() {
            Ok(Self { unit, targets, files, has_errors: false, ..Self::broken() })
        } else {
            Err(errors)
        }
    }

    /// Gives the package that stands for items which could not be read.
    pub fn broken() -> Self {
        Self {
            version: VERSION.to_owned(),
            unit: Rc::default(),
            targets: Vec::new(),
            files: Vec::new(),
            unavailable: Unavailable::default(),
            has_errors: true,
        }
    }

    /// Finds the [`DeviceItem::index`] of the exported item with this name.
    pub fn index_of(&self, name: &str) -> Option<u32> {
        self.unit.items.iter().position(|item| &*item.name == name && item.reach != Reach::Inner).map(|it| it as u32)
    }

    /// Gives the package's id and bytes. `salt` tells apart equal items in different places.
    pub fn encode(&self, salt: &str) -> (PackageId, Vec<u8>) {
        let bytes = postcard::to_allocvec(self).expect("a syntax tree has nothing that cannot be written");
        (PackageId(FxBuildHasher.hash_one((salt, &bytes))), bytes)
    }

    /// Decodes a package, or gives `None` if another version wrote it. Each is decoded once, however many items of a
    /// crate use it.
    pub fn decode(id: PackageId, bytes: impl FnOnce() -> Vec<u8>) -> Option<Rc<Self>> {
        thread_local!(static DECODED: RefCell<FxHashMap<PackageId, Option<Rc<Package>>>> = RefCell::default());
        let decode = || postcard::from_bytes::<Self>(&bytes()).ok().filter(|it| it.version == VERSION).map(Rc::new);
        DECODED.with_borrow_mut(|decoded| decoded.entry(id).or_insert_with(decode).clone())
    }

    /// The program of this package, which comes last, and of all that it uses.
    pub(crate) fn program(&self, used: &[(PackageId, Rc<Package>)], sources: &mut SourceMap) -> (Program, u32) {
        let library = Library::get();
        let numbers: FxHashMap<_, _> = used.iter().map(|it| it.0).zip(library.unit_count()..).collect();
        let units = used.iter().map(|it| &*it.1).chain([self]).map(|package| {
            package.files.iter().for_each(|file| _ = sources.add_file(file));
            let target = |destination: &Destination| match *destination {
                Destination::Library(target) => Some(target),
                Destination::Nowhere => None,
                Destination::Device(DeviceItem { package, index }) => {
                    Some(Target { item: ItemId { unit: numbers[&package], index: ItemIndex(index) }, variant: None })
                }
            };
            LinkedUnit { unit: package.unit.clone(), targets: package.targets.iter().map(target).collect() }
        });
        let (first, own) = (library.unit_count(), library.unit_count() + used.len() as u32);
        let mut program = Program::new(library, units.collect());
        program.source_scopes = SourceScopes::new(sources.files().clone());
        let guessed = (first..).zip(used).filter(|(_, (_, package))| !package.unavailable.0.is_empty());
        program.unavailable.get_mut().extend(guessed.map(|(unit, (_, package))| (unit, package.unavailable.clone())));
        (program, own)
    }
}

/// Says why a link that leads to neither a `#[device]` item nor the library is refused.
fn not_found(link: &Link) -> Refusal {
    let (path, name) = (link.segments.join("::"), &link.segments[link.segments.len() - 1]);
    let is_camel_case = name.starts_with(char::is_uppercase) && (name.contains(char::is_lowercase) || name.len() == 1);
    let is_atomic = name.strip_prefix("Atomic").is_some_and(|it| Prim::named(&it.to_lowercase()).is_some());
    match () {
        () if HEAP_TYPES.contains(&&**name) => Refusal::Heap(name.to_string()),
        () if is_atomic => Refusal::StdAtomic(name.to_string()),
        () if link.is_into_std() || HOST_PRELUDE.split(' ').any(|it| it == path) => Refusal::NotInLibrary(path),
        () if DERIVES.contains(&&**name) => Refusal::NamedLikeDerive(name.to_string()),
        () if is_camel_case && link.segments.len() == 1 && link.is_value() => Refusal::NotDeviceOrVariant(path),
        () => Refusal::NotDevice(path),
    }
}
