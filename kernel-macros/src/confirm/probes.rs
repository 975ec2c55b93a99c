//! Writes the questions about a lookup. Most declare a trait whose member rustc finds only if it finds no other first.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use kernel_compiler::front::confirm::{Absence, Example, Mutability, Probe, Question, Subject};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use super::{check, checks, names, spelled};
use crate::{import::path_segment, located_at, private, source};

/// The variable that refers to the receiver.
pub(super) fn subject() -> Ident {
    Ident::new("__subject", Span::mixed_site())
}

/// Gives the name of the hidden method that stands beside a member of an inherent impl, to show where that impl applies.
pub(super) fn impl_marker(member: &str) -> Ident {
    hidden_method("applies", member)
}

/// Names a method that goes beside a member. The name is unlike the member's, or rustc would suggest it for a misspelt one.
pub(super) fn hidden_method(purpose: &str, member: &str) -> Ident {
    quote::format_ident!("__{purpose}_{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(member))
}

/// Writes the probes as statements whose errors are shown at `span`. `arity` is how many arguments the user's method
/// call has.
pub(super) fn write(probes: &[Probe], arity: usize, span: Span) -> TokenStream {
    let blocks = probes.iter().map(|probe| ask(&probe.question, &place(probe.subject, span), arity, span));
    quote!(#({ #blocks };)*)
}

fn place(Subject { derefs, is_unsized, borrow }: Subject, span: Span) -> TokenStream {
    let (stars, subject) = (std::iter::repeat_n(quote_spanned!(span=> *), derefs + 1), subject());
    let (whole, borrow) = (is_unsized.then(|| quote!([..])), borrow.map(reference));
    let subject = source::respan(quote!(#subject), subject.span().located_at(span));
    quote_spanned!(span=> (#borrow (#(#stars)* #subject) #whole))
}

fn reference(mutability: Mutability) -> TokenStream {
    match mutability {
        Mutability::Shared => quote!(&),
        Mutability::Mutable => quote!(&mut),
    }
}

fn ask(question: &Question, subject: &TokenStream, arity: usize, span: Span) -> TokenStream {
    let (checks, unsized_) = (checks(span), quote!(?::core::marker::Sized));
    let finds_nothing = |lookup| check("missing", &quote!((), _, _), &quote!(#lookup,), span);
    match question {
        Question::NoMethod { name, references } => {
            let (name, references) = (path_segment(name, span), references.iter().copied().map(reference));
            let bound = (references.len() > 0).then_some(unsized_);
            let fallback = fallback_method(&name, &quote!(#(#references)* T), &quote!(#bound), arity, span);
            let private = private();
            let args = std::iter::repeat_n(quote!(#private::unreachable()), arity);
            let check = finds_nothing(quote_spanned!(span=> #subject.#name(#(#args),*)));
            quote!(#fallback #check)
        }
        Question::NoClone => {
            let (name, impls) = (Ident::new("clone", span), quote_spanned!(span=> #checks::impls(&*#subject)));
            let fallback = fallback_method(&name, &quote!(&T), &unsized_, 0, span);
            let check = finds_nothing(quote_spanned!(span=> #impls.unless_clone().#name()));
            quote_spanned!(span=> #checks::lacks(#impls.has_clone()); #fallback #check)
        }
        Question::Number { is_known } => {
            let ours = if *is_known { quote!(Found) } else { quote!(Missing) };
            let answer = quote_spanned!(span=> #subject.to_ne_bytes(),);
            let check = check("number", &quote!(#checks::#ours, _, _), &answer, span);
            quote_spanned!(span=> use #checks::OpenNumber as _; #check)
        }
        Question::HasType(ty) => {
            let ty = spelled(ty);
            check("place", &quote!(#ty, _, _), &quote_spanned!(span=> &#subject,), span)
        }
        Question::Abstract => quote_spanned!(span=> #checks::is_abstract(#checks::impls(&#subject).is_concrete())),
        Question::NoIndex => {
            quote_spanned!(span=> use #checks::HasIndex as _; #checks::lacks(#checks::impls(&#subject).has_index()))
        }
        Question::Visibility { method, is_visible } => {
            let (method, answer) =
                (Ident::new(method, span), if *is_visible { quote!(Found) } else { quote!(Missing) });
            let fallback = fallback_method(&method, &quote!(&T), &unsized_, 0, span);
            let check = check(
                "visibility",
                &quote!(#checks::#answer, _, _),
                &quote_spanned!(span=> (&#subject).#method(),),
                span,
            );
            quote!(#fallback #check)
        }
        Question::ImplApplies { member, applies } => {
            let method = impl_marker(member).to_string();
            ask(&Question::Visibility { method, is_visible: *applies }, subject, arity, span)
        }
        Question::Implements { trait_, args } => {
            let (trait_, types) = (spelled(trait_), args.iter().map(|(ty, _)| spelled(ty)));
            let names: Vec<_> = (0..args.len()).map(|position| quote::format_ident!("A{position}")).collect();
            let bounds = args.iter().map(|(_, is_sized)| (!is_sized).then_some(&unsized_));
            let check =
                check("implements", &quote!(BoundOfImpl<(#(*const #types,)*)>, _, _), &quote!(&#subject,), span);
            quote! {
                struct BoundOfImpl<Args>(Args);
                #[diagnostic::do_not_recommend]
                impl<T: #trait_<#(#names),*> + #unsized_, #(#names: #bounds),*>
                    #checks::SameImpl<T> for BoundOfImpl<(#(*const #names,)*)> {}
                #check
            }
        }
        Question::HasTrait { method, args } => {
            let ((fallback, answer), args) = (trait_method(method, subject, span), spelled(args));
            let check = check("in_scope", &quote!(#checks::Trait<#args>, _, _), &quote!(#answer,), span);
            quote!(#fallback #check)
        }
        Question::OperatorInScope { method, has_operand } => {
            let (private, method) = (private(), Ident::new(method, span));
            let operand = quote!(#private::unreachable::<#checks::Operand>());
            let answer = Ident::new("__answer", Span::mixed_site().located_at(span));
            match has_operand {
                true => {
                    let check = check("in_scope", &quote!(#checks::Found, _, _), &quote!(#answer,), span);
                    quote!(let #answer = #private::unreachable(); #operand.#method(#answer); #check)
                }
                false => check(
                    "in_scope",
                    &quote!(#checks::NoOperators, _, _),
                    &quote_spanned!(span=> *#operand.#method(),),
                    span,
                ),
            }
        }
        Question::FloatInScope => {
            let (private, method) = (private(), Ident::new("__is_float", span));
            let fallback = fallback_method(&method, &quote!(&mut T), &unsized_, 0, span);
            let answer = quote_spanned!(span=> #private::unreachable::<::core::primitive::f32>().#method(),);
            let check = check("in_scope", &quote!((), _, _), &answer, span);
            quote!(#fallback #check)
        }
        Question::InScope { unqualified, qualified } => {
            let written = source::respan(spelled(unqualified), located_at(span));
            let check = names::library_item(&written, qualified, span);
            quote!(#check;)
        }
    }
}

/// A statement that fails if the type is `Copy`.
pub(super) fn not_copy(ty: &str, span: Span) -> TokenStream {
    let (checks, private, ty) = (checks(span), private(), spelled(ty));
    quote_spanned!(span=> #checks::is_moved(#checks::impls(#private::unreachable::<&#ty>()).has_copy());)
}

/// The call of a trait's hidden method, and a fallback that rustc comes to after that method.
pub(super) fn trait_method(method: &str, subject: &TokenStream, span: Span) -> (TokenStream, TokenStream) {
    let method = Ident::new(method, span);
    let fallback = fallback_method(&method, &quote!(&mut T), &quote!(?::core::marker::Sized), 0, span);
    (fallback, quote_spanned!(span=> (&#subject).#method()))
}

/// Names the trait of a fallback after its member, since rustc shows that name if another trait competes. The generic
/// parameters beside it are `T` and `U`, so the trait cannot be.
fn fallback_trait(member: &Ident) -> Ident {
    if member == "T" || member == "U" {
        quote::format_ident!("Has{member}", span = member.span())
    } else {
        member.clone()
    }
}

/// Writes the items that give this type of receiver a method, for any `T` with that bound.
fn fallback_method(name: &Ident, receiver: &TokenStream, bound: &TokenStream, arity: usize, span: Span) -> TokenStream {
    let (checks, sized) = (checks(span), quote!(::core::marker::Sized));
    let (params, trait_) = (std::iter::repeat_n(quote!(_: ()), arity), fallback_trait(name));
    quote_spanned! {span=>
        trait #trait_: #sized { fn #name(self #(, #params)*) -> #checks::Missing { loop {} } }
        impl<T: #bound> #trait_ for #receiver {}
    }
}

/// A module that has the privacy of the one around it, and no trait in scope. There `<ty>::name` is the fallback,
/// unless it is inherent or comes from a bound. It must not be inside the impl of a trait, which would be in scope.
pub(super) fn absence(Absence { name, ty, example, bounds }: &Absence, span: Span) -> TokenStream {
    let (name, checks, bounds) = (path_segment(name, span), checks(span), bounds.iter().map(|path| spelled(path)));
    let (ty, trait_) = (spelled(ty), fallback_trait(&name));
    let (params, check) = match example {
        Example::Lacking(example) => {
            let example = spelled(example);
            (&[][..], check("missing", &quote!(#example, _, _), &quote_spanned!(span=> <#ty>::#name,), span))
        }
        // A second member makes the first path ambiguous.
        Example::Having { params, ty: example } => {
            let example = spelled(example);
            (&params[..], names::same_value(&quote_spanned!(span=> <#ty>::#name), &quote!(<#example>::#name), span))
        }
    };
    let params = params.iter().map(|param| spelled(param));
    quote! {
        #[no_implicit_prelude]
        mod #name {
            trait #trait_ { const #name: #checks::Missing<Self> = loop {}; }
            impl<T: ?::core::marker::Sized> #trait_ for T {}
            fn check<T: #(#bounds)+*, U: ?::core::marker::Sized, #(#params),*>() { loop {} #check; }
        }
    }
}
