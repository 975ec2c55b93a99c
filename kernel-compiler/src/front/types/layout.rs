//! How a concrete type is split into scalars, and where each lies in memory.
//!
//! Structs and tuples follow C's rules. An enum is a `u32`, the variant's number, followed by the fields of every
//! variant side by side. An enum with a `repr` and no fields is its discriminant, as in Rust. Only types that Rust lays
//! out the same way are ever shared with the host through memory.

use std::rc::Rc;

use super::ty::{Head, Mutability, Prim, Ty};
use crate::{
    front::{
        error::{Expected, Refusal, Result, TypeError},
        library::Lang,
        lower::evaluate_integer,
        resolve::program::{ItemId, Program},
    },
    ir::Scalar,
    source::Loc,
};

/// The most scalars of a type that is kept in SSA values. A larger type is moved through memory, in loops.
pub(crate) const MAX_LEAVES: u64 = 64;
const MAX_SIZE: u64 = 1 << 32;

#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) ty: Ty,
    pub(crate) size: u64,
    pub(crate) align: u32,
    /// How many scalars the type has.
    pub(crate) leaves: u64,
    pub(crate) holds: Holds,
    /// Whether Rust keeps its own parts in this order, whatever it does within them.
    is_ordered: bool,
    pub(crate) shape: Shape,
}

/// What a type has in it, at any depth.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Holds {
    pub(crate) array: bool,
    pub(crate) pointer: bool,
    pub(crate) atomic: bool,
    /// Whether the type holds an enum or a `char`, for which not every bit pattern is a value.
    pub(crate) choice: bool,
    /// Whether the type holds a closure, or state of the library's that its code trusts, such as an iterator's position.
    pub(crate) invariant: bool,
    /// Whether the type holds something that rustc may lay out differently from us.
    pub(crate) rust_layout: bool,
}

#[derive(Debug)]
pub(crate) enum Shape {
    Scalar(Scalar),
    /// A struct, a tuple or an enum. For an enum, `variants` has the position of each variant's first field.
    Fields {
        fields: Vec<Field>,
        variants: Vec<usize>,
    },
    Array(Rc<Layout>, u64),
    /// A slice, which is only ever the type of a place.
    Slice(Rc<Layout>),
}

#[derive(Debug)]
pub(crate) struct Field {
    pub(crate) layout: Rc<Layout>,
    pub(crate) offset: u64,
    pub(crate) first_leaf: u64,
}

impl Program {
    pub(crate) fn layout(&self, ty: &Ty, at: Loc) -> Result<Rc<Layout>> {
        self.layouts.get(ty, at, || {
            let layout = self.work_out_layout(ty, at)?;
            if layout.size > MAX_SIZE || layout.leaves > MAX_SIZE {
                return Err(Refusal::TypeSize(self.show(ty, None)).at(at));
            }
            Ok(Rc::new(layout))
        })
    }

    fn work_out_layout(&self, ty: &Ty, at: Loc) -> Result<Layout> {
        let (head, args) = match ty {
            Ty::Prim(prim) => {
                let holds = Holds { choice: *prim == Prim::Char, ..Holds::default() };
                return Ok(Layout::scalar(ty, prim.scalar(), holds));
            }
            Ty::Never => return self.record(ty, Vec::new(), at),
            Ty::App(head, args) => (*head, args),
            Ty::Const(_) | Ty::Param(_) | Ty::Var(_) => return Err(TypeError::Unknown.at(at)),
        };
        let pointer = Holds { pointer: true, ..Holds::default() };
        match head {
            Head::Ref(_) | Head::Ptr(_) => match &args[0] {
                Ty::App(Head::Slice, element) => {
                    self.record(ty, vec![element[0].clone().wrapped(Head::Ptr(Mutability::Shared)), Ty::USIZE], at)
                }
                Ty::Prim(Prim::Str) => Ok(Layout::scalar(ty, Prim::Str.scalar(), pointer)),
                _ => Ok(Layout::scalar(ty, Scalar::Ptr, pointer)),
            },
            Head::Array | Head::Slice => {
                let element = self.layout(&args[0], at)?;
                let (len, shape) = match args.get(1) {
                    Some(Ty::Const(len)) => (*len as u64, Shape::Array(element.clone(), *len as u64)),
                    _ => (0, Shape::Slice(element.clone())),
                };
                let (size, leaves) = (element.size.saturating_mul(len), element.leaves.saturating_mul(len));
                let holds = Holds { array: true, ..element.holds };
                Ok(Layout { ty: ty.clone(), size, align: element.align, leaves, holds, is_ordered: true, shape })
            }
            Head::Tuple => self.record_in(ty, args.to_vec(), args.is_empty(), at),
            Head::Fn(_) | Head::Constructor(..) => self.record(ty, Vec::new(), at),
            Head::Closure(item, index) => {
                let body = self.body(item)?;
                let closure = &body.closures[index as usize];
                let captures = closure.captures.iter().map(|capture| {
                    let ty = self.concrete(capture.ty.substitute(&args[2..]), at)?;
                    let by_ref = capture.is_address(&*self.layout(&ty, at)?);
                    Ok(if by_ref { ty.wrapped(Head::Ref(Mutability::Mutable)) } else { ty })
                });
                let mut layout = self.record(ty, captures.collect::<Result<_>>()?, at)?;
                layout.holds.invariant = true;
                Ok(layout)
            }
            Head::Adt(id) => {
                let adt = self.adt(id);
                let fixed_tag = self.discriminant_type(id);
                let tag = adt.is_enum.then_some(Ty::Prim(fixed_tag.unwrap_or(Prim::U32)));
                let declared = self.signature(id)?;
                let fields = declared.inputs.iter().map(|field| self.concrete(field.substitute(args), at));
                let fields = tag.into_iter().map(Ok).chain(fields).collect::<Result<_>>()?;
                let is_fixed = if adt.is_enum { fixed_tag.is_some() } else { adt.repr.is_c };
                let mut layout = self.record_in(ty, fields, is_fixed, at)?;
                layout.align = layout.align.max(adt.repr.align.unwrap_or(1));
                layout.size = layout.size.next_multiple_of(layout.align.into());
                layout.holds.choice |= adt.is_enum;
                layout.holds.invariant |= self.is_library(id) && !PLAIN_DATA.contains(&&*self.item(id).name);
                layout.holds.atomic |= id == self.library.lang(Lang::Atomic);
                if let (true, Shape::Fields { variants, .. }) = (adt.is_enum, &mut layout.shape) {
                    let firsts =
                        adt.variants.iter().scan(1, |next, it| Some(std::mem::replace(next, *next + it.fields.len())));
                    *variants = firsts.collect();
                }
                Ok(layout)
            }
            Head::Projection(_) | Head::Opaque(_) => Err(Expected::Type.at(at)),
        }
    }

    /// The integer that an enum is, if it has no fields and a `repr` says which.
    fn discriminant_type(&self, id: ItemId) -> Option<Prim> {
        let adt = self.adt(id);
        if !adt.is_enum || adt.variants.iter().any(|variant| !variant.fields.is_empty()) {
            return None;
        }
        let is_c_int = || {
            let fits = |variant| self.discriminant(id, variant).is_ok_and(|it| i32::try_from(it).is_ok());
            adt.repr.is_c && !adt.repr.is_transparent && (0..adt.variants.len() as u32).all(fits)
        };
        adt.repr.int.or_else(|| is_c_int().then_some(Prim::I32))
    }

    /// Rust's number for a variant. That of a `u128` is given by its bits.
    pub(crate) fn discriminant(&self, id: ItemId, variant: u32) -> Result<i128> {
        let adt = self.adt(id);
        let earlier = adt.variants.iter().take(variant as usize + 1).rev();
        let Some((written, distance)) = earlier.zip(0..).find_map(|(it, distance)| Some((it.discriminant?, distance)))
        else {
            return Ok(variant.into());
        };
        let ty = Ty::Prim(adt.repr.int.unwrap_or(Prim::Isize));
        Ok(evaluate_integer(self, id.sibling(written), ty)?.wrapping_add(distance))
    }

    fn record(&self, ty: &Ty, fields: Vec<Ty>, at: Loc) -> Result<Layout> {
        self.record_in(ty, fields, false, at)
    }

    fn record_in(&self, ty: &Ty, types: Vec<Ty>, is_c: bool, at: Loc) -> Result<Layout> {
        let (mut fields, mut size, mut align, mut leaves) = (Vec::new(), 0u64, 1, 0);
        let mut holds = Holds { rust_layout: !is_c, ..Holds::default() };
        for ty in types {
            let layout = self.layout(&ty, at)?;
            let offset = size.next_multiple_of(layout.align.into());
            let first_leaf = leaves;
            (size, align, leaves) = (offset + layout.size, align.max(layout.align), leaves + layout.leaves);
            holds = holds.with(layout.holds);
            fields.push(Field { layout, offset, first_leaf });
        }
        let shape = Shape::Fields { fields, variants: Vec::new() };
        Ok(Layout {
            ty: ty.clone(),
            size: size.next_multiple_of(align.into()),
            align,
            leaves,
            holds,
            is_ordered: is_c,
            shape,
        })
    }
}

/// The library's structs whose code accepts any value in their fields, even one that another thread is changing.
const PLAIN_DATA: [&str; 6] = ["Atomic", "Complex", "Dim3", "PhantomData", "Reverse", "Wrapping"];

impl Holds {
    /// Whether any bits make a value of the type. Shared memory starts with any, and races can leave any.
    pub(crate) fn takes_any_bits(self) -> bool {
        !(self.pointer || self.choice || self.invariant)
    }

    fn with(self, other: Self) -> Self {
        Self {
            array: self.array || other.array,
            pointer: self.pointer || other.pointer,
            atomic: self.atomic || other.atomic,
            choice: self.choice || other.choice,
            invariant: self.invariant || other.invariant,
            rust_layout: self.rust_layout || other.rust_layout,
        }
    }
}

impl Layout {
    fn scalar(ty: &Ty, scalar: Scalar, holds: Holds) -> Self {
        let size = scalar.size();
        Self {
            ty: ty.clone(),
            size,
            align: size as u32,
            leaves: 1,
            holds,
            is_ordered: true,
            shape: Shape::Scalar(scalar),
        }
    }

    pub(crate) fn is_large(&self) -> bool {
        self.leaves > MAX_LEAVES
    }

    /// Gives the fields of a record or an enum, and none for any other type.
    pub(crate) fn fields(&self) -> &[Field] {
        match &self.shape {
            Shape::Fields { fields, .. } => fields,
            _ => &[],
        }
    }

    pub(crate) fn is_enum(&self) -> bool {
        self.variant_count() > 0
    }

    /// Counts an enum's variants, and gives zero for any other type.
    pub(crate) fn variant_count(&self) -> usize {
        if let Shape::Fields { variants, .. } = &self.shape { variants.len() } else { 0 }
    }

    /// Whether it is an enum that consists of its discriminant.
    pub(crate) fn is_discriminant(&self) -> bool {
        self.is_enum() && !self.holds.rust_layout
    }

    /// The innermost type of which this one is nothing but copies side by side, in Rust as well.
    pub(crate) fn repeated(&self) -> &Layout {
        match &self.shape {
            Shape::Array(element, _) | Shape::Slice(element) => element.repeated(),
            Shape::Fields { fields, .. } if self.is_ordered => {
                let mut parts = fields.iter().filter(|it| it.layout.size > 0).map(|it| it.layout.repeated());
                let is_dense = fields.iter().map(|it| it.layout.size).sum::<u64>() == self.size;
                parts.next().filter(|first| is_dense && parts.all(|it| it.ty == first.ty)).unwrap_or(self)
            }
            Shape::Scalar(_) | Shape::Fields { .. } => self,
        }
    }

    /// The position among [`fields`](Self::fields) of a variant's own field.
    pub(crate) fn position(&self, variant: u32, field: u32) -> usize {
        match &self.shape {
            Shape::Fields { variants, .. } if !variants.is_empty() => variants[variant as usize] + field as usize,
            _ => field as usize,
        }
    }

    /// The offset and type of each scalar, in order.
    pub(crate) fn scalars(&self) -> Vec<(u64, Scalar)> {
        let mut scalars = Vec::with_capacity(self.leaves as usize);
        self.collect_scalars(0, &mut scalars);
        scalars
    }

    fn collect_scalars(&self, offset: u64, scalars: &mut Vec<(u64, Scalar)>) {
        match &self.shape {
            Shape::Scalar(scalar) => scalars.push((offset, *scalar)),
            // An empty type may still have very many parts.
            _ if self.leaves == 0 => {}
            Shape::Fields { fields, .. } => {
                fields.iter().for_each(|field| field.layout.collect_scalars(offset + field.offset, scalars));
            }
            Shape::Array(element, len) => {
                (0..*len).for_each(|index| element.collect_scalars(offset + index * element.size, scalars));
            }
            Shape::Slice(_) => {}
        }
    }
}
