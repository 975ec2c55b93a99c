//! A set of units whose links are resolved, and the answers that later stages have worked out about it.

use std::{
    cell::{Cell, RefCell},
    hash::Hash,
    rc::Rc,
    sync::Arc,
};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{
    source_scopes::SourceScopes,
    visibility::{Dependencies, Unavailable},
};
use crate::{
    front::{
        error::{Expected, Refusal, Result},
        library::{Library, Subject},
        syntax::ast::{Adt, Function, Item, ItemIndex, ItemKind, Name, Namespace, Path, Root, Unit, Visibility},
        types::{
            decision::{Fallback, Mention},
            layout::Layout,
            signature::{ImplHeader, Signature},
            ty::{Args, Head, Mutability, Predicate, Ty},
            typed,
        },
    },
    source::Loc,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ItemId {
    /// The unit's number. The library's units come first, so its items have the same ids in every program.
    pub(crate) unit: u32,
    pub(crate) index: ItemIndex,
}

impl ItemId {
    /// Another item of the same unit.
    pub(crate) fn sibling(self, index: ItemIndex) -> Self {
        Self { index, ..self }
    }
}

/// What a link leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) item: ItemId,
    pub(crate) variant: Option<u32>,
}

pub(crate) struct LinkedUnit {
    pub(crate) unit: Rc<Unit>,
    /// The target of each of the unit's links. Only an optional link can lead nowhere.
    pub(crate) targets: Vec<Option<Target>>,
}

/// A group of units with their indices and cached queries: one of the library's units, or all of the user's. The
/// library's groups last as long as the process.
#[derive(Default)]
pub(crate) struct Units {
    pub(crate) list: Vec<LinkedUnit>,
    first: u32,
    impls_of_trait: FxHashMap<ItemId, Vec<ItemId>>,
    /// The members of traits and of inherent impls.
    members_named: FxHashMap<Name, Vec<ItemId>>,
    member_of: FxHashMap<(ItemId, Namespace, Name), ItemId>,
    pub(crate) signatures: Memo<ItemId, Rc<Signature>>,
    pub(crate) predicates: Memo<ItemId, Rc<[Predicate]>>,
    pub(crate) headers: Memo<ItemId, Rc<ImplHeader>>,
    pub(crate) bodies: Memo<ItemId, Rc<typed::Body>>,
}

impl Units {
    /// Indexes these units, of which the first has the number `first`.
    pub(crate) fn new(list: Vec<LinkedUnit>, first: u32) -> Self {
        let mut units = Units::default();
        for (linked, unit) in list.iter().zip(first..) {
            for (item, index) in linked.unit.items.iter().zip(0..) {
                let id = ItemId { unit, index: ItemIndex(index) };
                if let ItemKind::Impl { trait_: Some(path), .. } = &*item.kind
                    && let Some(target) = linked.root(path, id)
                {
                    units.impls_of_trait.entry(target.item).or_default().push(id);
                }
                let Some(parent) = item.parent.filter(|_| !item.name.is_empty()) else { continue };
                let is_type = matches!(*item.kind, ItemKind::Alias(_) | ItemKind::Projection(_));
                let namespace = if is_type { Namespace::Type } else { Namespace::Value };
                units.member_of.insert((id.sibling(parent), namespace, item.name.clone()), id);
                if !matches!(*linked.unit.items[parent.0 as usize].kind, ItemKind::Impl { trait_: Some(_), .. }) {
                    units.members_named.entry(item.name.clone()).or_default().push(id);
                }
            }
        }
        Units { list, first, ..units }
    }

    pub(crate) fn member(&self, parent: ItemId, namespace: Namespace, name: &str) -> Option<ItemId> {
        self.member_of.get(&(parent, namespace, name.into())).copied()
    }
}

impl LinkedUnit {
    fn root(&self, path: &Path, user: ItemId) -> Option<Target> {
        match path.root {
            Root::Item(index) => Some(Target { item: user.sibling(index), variant: None }),
            Root::Link(link) => self.targets[link as usize],
            _ => None,
        }
    }
}

pub(crate) struct Program {
    pub(crate) library: Rc<Library>,
    /// The user's units. The last is the one that is being linked.
    user: Units,
    dependencies: Dependencies,
    pub(crate) source_scopes: SourceScopes,
    /// The members and traits that each unit was guessed not to see, by the unit's number.
    pub(crate) unavailable: RefCell<FxHashMap<u32, Unavailable>>,
    /// The uses of generic types and traits in the unit that is being linked.
    pub(crate) mentions: RefCell<Vec<Mention>>,
    /// The type that each constant has where it is a length or an argument. An anonymous one has no other.
    pub(crate) constant_types: RefCell<FxHashMap<ItemId, Ty>>,
    pub(crate) layouts: Memo<Ty, Rc<Layout>>,
    pub(crate) concrete: Memo<Ty, Ty>,
    pub(crate) instances: Memo<(ItemId, Args), (ItemId, Args)>,
    pub(crate) constants: Memo<(ItemId, Args), Arc<[u8]>>,
}

impl Program {
    pub(crate) fn new(library: Rc<Library>, user: Vec<LinkedUnit>) -> Self {
        let linked = user.iter().map(|unit| unit.targets.iter().flatten().map(|target| target.item.unit).collect());
        let dependencies = Dependencies::new(library.unit_count(), linked.collect());
        let user = Units::new(user, library.unit_count());
        let (source_scopes, unavailable, mentions, constant_types, layouts, concrete, instances, constants) =
            Default::default();
        Self {
            library,
            user,
            dependencies,
            source_scopes,
            unavailable,
            mentions,
            constant_types,
            layouts,
            concrete,
            instances,
            constants,
        }
    }

    pub(crate) fn is_library(&self, id: ItemId) -> bool {
        id.unit < self.library.unit_count()
    }

    /// Whether the item is in the unit that is being linked.
    pub(crate) fn is_own(&self, id: ItemId) -> bool {
        !self.is_library(id) && id.unit + 1 == self.user.first + self.user.list.len() as u32
    }

    /// Notes the arguments that `user` gives to the type or the trait that a path starts with.
    pub(crate) fn note_mention(&self, path: &Path, user: ItemId, args: &Args, given: usize, fallback: Fallback) {
        if let (Root::Link(link), true) = (&path.root, self.is_own(user) && !args.is_empty()) {
            let mention = Mention { context: user, link: *link, args: args.clone(), given, fallback };
            self.mentions.borrow_mut().push(mention);
        }
    }

    /// Notes that `user` mentions all that an alias does. An alias has no bounds, so nothing can be confirmed in it.
    pub(crate) fn repeat_mentions(&self, alias: ItemId, user: ItemId, args: &[Ty], fallback: Fallback) {
        let mut mentions = self.mentions.borrow_mut();
        let inside = mentions.iter().filter(|it| it.context == alias && self.is_own(user));
        let substitute = |it: &Mention| Mention {
            context: user,
            args: it.args.iter().map(|ty| ty.substitute(args)).collect(),
            fallback,
            ..*it
        };
        let repeated: Vec<_> = inside.map(substitute).collect();
        // A chain of aliases may repeat each one many times.
        for mention in repeated {
            let is_alike = |it: &Mention| it.link == mention.link && it.args == mention.args && it.fallback == fallback;
            if !mentions.iter().any(|it| it.context == user && is_alike(it)) {
                mentions.push(mention);
            }
        }
    }

    /// The visibility of a struct's field, if it has one of this name.
    pub(crate) fn field_visibility(&self, id: ItemId, name: &str) -> Option<&Visibility> {
        let adt = self.adt(id);
        let variant = adt.variants.first().filter(|_| !adt.is_enum)?;
        variant.visibilities.get(variant.fields.iter().position(|field| &*field.0 == name)?)
    }

    /// Gives the group of units that holds this item and caches the queries about it.
    pub(crate) fn units_of(&self, id: ItemId) -> &Units {
        if self.is_library(id) { self.library.unit(id.unit) } else { &self.user }
    }

    pub(crate) fn unit(&self, id: ItemId) -> &LinkedUnit {
        let units = self.units_of(id);
        &units.list[(id.unit - units.first) as usize]
    }

    pub(crate) fn item(&self, id: ItemId) -> &Item {
        &self.unit(id).unit.items[id.index.0 as usize]
    }

    pub(crate) fn kind(&self, id: ItemId) -> &ItemKind {
        &self.item(id).kind
    }

    pub(crate) fn parent(&self, id: ItemId) -> Option<ItemId> {
        self.item(id).parent.map(|parent| id.sibling(parent))
    }

    /// The item, then each of its parents.
    pub(crate) fn ancestry(&self, id: ItemId) -> impl Iterator<Item = ItemId> {
        std::iter::successors(Some(id), |&id| self.parent(id))
    }

    /// The trait that declares this member, if one does.
    pub(crate) fn trait_of(&self, member: ItemId) -> Option<ItemId> {
        self.parent(member).filter(|&parent| matches!(self.kind(parent), ItemKind::Trait(_)))
    }

    pub(crate) fn adt(&self, id: ItemId) -> &Adt {
        match self.kind(id) {
            ItemKind::Adt(adt) => adt,
            kind => unreachable!("a struct or enum type was made from {kind:?}"),
        }
    }

    pub(crate) fn function(&self, id: ItemId) -> Option<&Function> {
        match self.kind(id) {
            ItemKind::Fn(function) => Some(function),
            _ => None,
        }
    }

    /// The body of a function or a constant, as it is written.
    pub(crate) fn source(&self, id: ItemId) -> Option<&crate::front::syntax::ast::Body> {
        match self.kind(id) {
            ItemKind::Fn(Function { body, .. }) | ItemKind::Const { value: body, .. } => body.as_ref(),
            _ => None,
        }
    }

    /// Counts an item's generic parameters, those of its parents included.
    pub(crate) fn generic_count(&self, id: ItemId) -> usize {
        let generics = &self.item(id).generics;
        generics.inherited as usize + generics.params.len()
    }

    /// Gives the arguments that map each of an item's generic parameters to itself.
    pub(crate) fn identity(&self, id: ItemId) -> Args {
        (0..self.generic_count(id) as u32).map(Ty::Param).collect()
    }

    /// The item that a path in `user` starts with, if it starts with one.
    pub(crate) fn root(&self, path: &Path, user: ItemId) -> Option<Target> {
        self.unit(user).root(path, user)
    }

    /// Finds a function or a constant of a trait or an impl.
    pub(crate) fn member(&self, parent: ItemId, name: &str) -> Option<ItemId> {
        self.units_of(parent).member(parent, Namespace::Value, name)
    }

    /// Finds an associated type of a trait or an impl. A function or a constant may have the same name.
    pub(crate) fn type_member(&self, parent: ItemId, name: &str) -> Option<ItemId> {
        self.units_of(parent).member(parent, Namespace::Type, name)
    }

    /// Gives the user's units, unless `user` is in the library. The library's code never depends on the user's, so that
    /// what is inferred about it can be kept.
    fn users_seen_from(&self, user: Option<ItemId>) -> Option<&Units> {
        user.is_none_or(|user| !self.is_library(user)).then_some(&self.user)
    }

    /// Lists the impls of a trait that may apply to `ty`, and perhaps more. An inference variable in `ty` stands for a
    /// number.
    pub(crate) fn impls_of(&self, trait_: ItemId, ty: &Ty, user: Option<ItemId>) -> impl Iterator<Item = ItemId> {
        let subject = match ty {
            Ty::Prim(_) | Ty::Var(_) => Subject::Primitive,
            Ty::App(Head::Adt(id), _) if self.is_library(*id) => Subject::Named(&self.item(*id).name),
            Ty::App(Head::Tuple, fields) => Subject::Tuple(fields.len()),
            Ty::App(Head::Array | Head::Slice, _) => Subject::Sequence,
            Ty::App(Head::Ref(_) | Head::Ptr(_), _) => Subject::Pointer,
            _ => Subject::Other,
        };
        let units = self.library.implementors(trait_, subject).chain(self.users_seen_from(user));
        let impls = units.filter_map(move |units| units.impls_of_trait.get(&trait_)).flatten().copied();
        impls.filter(move |id| user.is_none_or(|user| self.dependencies.sees(user.unit, id.unit)))
    }

    pub(crate) fn members_named(&self, name: &str, user: ItemId) -> impl Iterator<Item = ItemId> {
        let units = self.library.owners(name).chain(self.users_seen_from(Some(user)));
        let members = units.filter_map(move |units| units.members_named.get(name)).flatten().copied();
        members.filter(move |id| self.dependencies.sees(user.unit, id.unit))
    }

    /// Prints a type as the user would write it in the item `user`.
    pub(crate) fn show(&self, ty: &Ty, user: Option<ItemId>) -> String {
        let list = |types: &[Ty]| types.iter().map(|ty| self.show(ty, user)).collect::<Vec<_>>().join(", ");
        let (head, args) = match ty {
            Ty::Prim(prim) => return prim.name().to_owned(),
            Ty::Never => return "!".to_owned(),
            Ty::Const(value) => return value.to_string(),
            Ty::Var(_) => return "_".to_owned(),
            Ty::Param(index) => {
                return user.and_then(|user| self.generic_param(user, *index)).map_or("_", |it| &it.1.name).to_owned();
            }
            Ty::App(head, args) => (*head, args),
        };
        match head {
            Head::Tuple if args.len() == 1 => format!("({},)", list(args)),
            Head::Tuple => format!("({})", list(args)),
            Head::Array => format!("[{}; {}]", list(&args[..1]), list(&args[1..])),
            Head::Slice => format!("[{}]", list(args)),
            Head::Ref(Mutability::Shared) => format!("&{}", list(args)),
            Head::Ref(Mutability::Mutable) => format!("&mut {}", list(args)),
            Head::Ptr(Mutability::Shared) => format!("*const {}", list(args)),
            Head::Ptr(Mutability::Mutable) => format!("*mut {}", list(args)),
            Head::Adt(id)
                if self.is_library(id)
                    && self.item(id).reach != crate::front::syntax::ast::Reach::Public
                    && let Some((alias, args)) = self.std_alias(ty) =>
            {
                format!("{}<{}>", self.item(alias).name, list(&args))
            }
            Head::Adt(id) if args.is_empty() => self.item(id).name.to_string(),
            Head::Adt(id) => format!("{}<{}>", self.item(id).name, list(args)),
            Head::Fn(id) | Head::Constructor(id, _) => format!("fn {}", self.item(id).name),
            Head::Closure(..) => "{closure}".to_owned(),
            Head::Projection(id) => format!("{}::{}", list(&args[..1]), self.item(id).name),
            Head::Opaque(_) => "impl Trait".to_owned(),
        }
    }

    /// A generic parameter in scope in `user`, and the item that declares it.
    pub(crate) fn generic_param(
        &self,
        user: ItemId,
        index: u32,
    ) -> Option<(ItemId, &crate::front::syntax::ast::GenericParam)> {
        self.ancestry(user).find_map(|owner| {
            let generics = &self.item(owner).generics;
            Some((owner, generics.params.get(index.checked_sub(generics.inherited)? as usize)?))
        })
    }
}

/// The most queries that may be waiting for one another, so that the compiler's stack holds them.
const MAX_OPEN: usize = 128;

thread_local! {
    static OPEN: Cell<usize> = const { Cell::new(0) };
    /// Whether [`MAX_OPEN`] was reached since the outermost query began.
    static RAN_OUT: Cell<bool> = const { Cell::new(false) };
}

/// A guard that counts one query in progress.
struct OpenQuestion;

impl OpenQuestion {
    fn new() -> Option<Self> {
        let open = OPEN.get();
        RAN_OUT.set(open == MAX_OPEN || (open > 0 && RAN_OUT.get()));
        (open < MAX_OPEN).then(|| {
            OPEN.set(open + 1);
            Self
        })
    }
}

impl Drop for OpenQuestion {
    fn drop(&mut self) {
        OPEN.set(OPEN.get() - 1);
    }
}

/// A cache of query results, each of which is worked out once, on demand.
pub(crate) struct Memo<K, V>(RefCell<FxHashMap<K, Option<Result<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    /// Gives the result for `key`, from `work_out` the first time. A query that depends on itself is an error at `at`.
    pub(crate) fn get(&self, key: &K, at: Loc, work_out: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(known) = self.0.borrow().get(key) {
            return known.clone().unwrap_or_else(|| Err(Expected::Acyclic.at(at)));
        }
        let Some(_open) = OpenQuestion::new() else { return Err(Refusal::DefinitionDepth(MAX_OPEN).at(at)) };
        self.0.borrow_mut().insert(key.clone(), None);
        let answer = work_out();
        // The library's answers outlive this program, and a failure may be only for want of depth here.
        match answer.is_err() && RAN_OUT.get() {
            true => self.0.borrow_mut().remove(key),
            false => self.0.borrow_mut().insert(key.clone(), Some(answer.clone())),
        };
        answer
    }
}
