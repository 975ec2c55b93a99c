//! Joins a unit to the `#[device]` items that it uses, and packs it for those that use it.

use std::{cell::RefCell, hash::BuildHasher, rc::Rc};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::{
    access::Unavailable,
    ast::{ItemIndex, Link, Name, Namespace, Reach, Unit},
    error::{Refusal, Result},
    library::{Entry, Library},
    program::{ItemId, LinkedUnit, Program, Target},
    surroundings::Surroundings,
    ty::Prim,
};
use crate::{diagnostic::Diagnostic, source::SourceMap};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// std's derives and ours. rustc would find these names as macros, so there is no asking about them.
pub const DERIVES: [&str; 10] =
    ["Clone", "Copy", "Debug", "Default", "Element", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];
const HEAP_TYPES: [&str; 8] = ["Arc", "BTreeMap", "Box", "HashMap", "HashSet", "Rc", "String", "Vec"];
/// A `use` hides that these are std's, and `#[device]` would be no advice for them.
const STD_TYPES: [&str; 10] = [
    "ControlFlow",
    "FromIterator",
    "Instant",
    "ManuallyDrop",
    "MaybeUninit",
    "Mutex",
    "NonZero",
    "RefCell",
    "Unpin",
    "UnsafeCell",
];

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
    /// First, so that any version can read it.
    version: String,
    pub(super) unit: Rc<Unit>,
    targets: Vec<Destination>,
    files: Vec<Rc<str>>,
    pub(super) unavailable: Unavailable,
    /// Whether an error in it has been reported where it is defined.
    pub has_errors: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Destination {
    Library(Target),
    Device(DeviceItem),
    /// The link is optional.
    Nowhere,
}

impl Link {
    /// Whether it could be a `#[device]` item.
    pub(super) fn is_asked(&self) -> bool {
        !self.is_into_std() && !DERIVES.contains(&&*self.segments[self.segments.len() - 1])
    }

    /// The same link with this path for its first segment, if that leads into std.
    fn through(&self, import: Vec<String>) -> Option<Self> {
        let start = import.iter().filter(|it| !it.is_empty()).map(|it| Name::from(&**it));
        let link = Self { segments: start.chain(self.segments[1..].iter().cloned()).collect(), ..self.clone() };
        (link.is_into_std() && !self.is_absolute).then_some(link)
    }
}

impl Package {
    /// `answers` has one entry for each link that is asked. Where the library has several things that a name could
    /// mean, and the source does not say which, `guess` says which to take.
    pub(super) fn new(
        unit: Rc<Unit>,
        answers: &[Option<DeviceItem>],
        guess: usize,
        sources: &SourceMap,
    ) -> std::result::Result<Self, Vec<Diagnostic>> {
        let (library, mut answers) = (Library::get(), answers.iter());
        let (mut targets, mut errors) = (Vec::new(), Vec::new());
        let surroundings = Surroundings::new(sources.files().clone());
        let imported = |link: &Link| link.through(surroundings.import_of(unit.items.first()?.at, &link.segments[0])?);
        for link in &unit.links {
            match link.is_asked().then(|| answers.next()).flatten() {
                Some(&Some(item)) => targets.push(Destination::Device(item)),
                _ if link.is_optional => targets.push(Destination::Nowhere),
                // The source says which `PI` is meant, or what was renamed. rustc confirms that like any other.
                _ if library.find(link).len() != 1
                    && let Some(link) = imported(link)
                    && let [entry] = library.find(&link)[..] =>
                {
                    targets.push(Destination::Library(entry.target));
                }
                _ => match in_library(&library, link, guess) {
                    Ok(entry) => targets.push(Destination::Library(entry.target)),
                    Err(error) => errors.push(*error),
                },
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

    /// What stands for items that could not be read.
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

    /// For [`DeviceItem::index`].
    pub fn index_of(&self, name: &str) -> Option<u32> {
        self.unit.items.iter().position(|item| &*item.name == name && item.reach != Reach::Inner).map(|it| it as u32)
    }

    /// `salt` tells apart equal items in different places.
    pub fn encode(&self, salt: &str) -> (PackageId, Vec<u8>) {
        let bytes = postcard::to_allocvec(self).expect("a syntax tree has nothing that cannot be written");
        (PackageId(FxBuildHasher.hash_one((salt, &bytes))), bytes)
    }

    /// `None` if another version wrote it. A package is decoded once, however many items of a crate use it.
    pub fn decode(id: PackageId, bytes: impl FnOnce() -> Vec<u8>) -> Option<Rc<Self>> {
        thread_local!(static DECODED: RefCell<FxHashMap<PackageId, Option<Rc<Package>>>> = RefCell::default());
        let decode = || postcard::from_bytes::<Self>(&bytes()).ok().filter(|it| it.version == VERSION).map(Rc::new);
        DECODED.with_borrow_mut(|decoded| decoded.entry(id).or_insert_with(decode).clone())
    }

    /// The program of this package, which comes last, and of all that it uses.
    pub(super) fn program(&self, used: &[(PackageId, Rc<Package>)], sources: &mut SourceMap) -> (Program, u32) {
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
        program.surroundings = Surroundings::new(sources.files().clone());
        let guessed = (first..).zip(used).filter(|(_, (_, package))| !package.unavailable.0.is_empty());
        program.unavailable.get_mut().extend(guessed.map(|(unit, (_, package))| (unit, package.unavailable.clone())));
        (program, own)
    }
}

fn in_library<'l>(library: &'l Library, link: &Link, guess: usize) -> Result<&'l Entry> {
    let entries = library.find(link);
    let (path, name) = (link.segments.join("::"), &link.segments[link.segments.len() - 1]);
    let is_camel_case = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    let may_be_variant = is_camel_case && link.segments.len() == 1 && link.namespace == Some(Namespace::Value);
    entries.get(guess).or(entries.first()).copied().ok_or_else(|| {
        let names_a_number_after =
            |start| name.strip_prefix(start).is_some_and(|it| Prim::named(&it.to_lowercase()).is_some());
        match () {
            () if HEAP_TYPES.contains(&&**name) => Refusal::Heap(name.to_string()),
            () if names_a_number_after("Atomic") => Refusal::StdAtomic(name.to_string()),
            () if link.is_into_std() || STD_TYPES.contains(&&**name) || names_a_number_after("NonZero") => {
                Refusal::NotInLibrary(path)
            }
            () if may_be_variant => Refusal::NotDeviceOrVariant(path),
            () => Refusal::NotDevice(path),
        }
        .at(link.at)
    })
}
