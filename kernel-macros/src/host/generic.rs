//! The host function of a generic kernel, which finds its instance without adding a bound.
//!
//! The choice compares `TypeId`s, at run time. Stable Rust cannot do that in a constant, so two checks fail the build
//! of an unlisted instance. The first has the better message, and compares what a constant can see of each type: its
//! layout, and its name if it is known to be an `Element`. The second is exact, and has the assembler compare symbols.

use kernel_compiler::front::generic_names;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::{Host, Param, Passing, bare, build_call, builder};
use crate::{located_at, private, runtime};

type Instance = Vec<syn::GenericArgument>;

impl Host<'_> {
    pub(super) fn generic_body(&self, codes: &TokenStream, instances: &[Instance]) -> TokenStream {
        let (private, signature) = (private(), &self.kernel.sig);
        let check = self.check_listed(instances);
        if instances.is_empty() {
            let rest = self.empty_body();
            return quote!(#check #rest);
        }
        let instance = Ident::new("instance", Span::mixed_site());
        let matches = instances.iter().map(|args| {
            self.all_equal(args, |name, listed| quote!(#private::type_id::<#name>() == #private::type_id::<#listed>()))
        });
        let shown = self.params_of(|param| match param {
            syn::GenericParam::Const(syn::ConstParam { ident, .. }) => quote!(&#ident),
            param => {
                let name = name_of(param);
                quote!(&::core::any::type_name::<#name>())
            }
        });
        let (name, count) = (signature.ident.to_string(), instances.len());
        let pushes = self.params.iter().map(|param| match param.passing {
            Passing::Value => self.push_as_instance(param, instances, &instance),
            passing => passing.push(&param.name, param.ty.span()),
        });
        let call = build_call(&quote!({ let codes: [_; #count] = #codes; codes[#instance] }), pushes);
        let exact_check = self.compare_symbols(instances);
        quote! {
            #check
            #exact_check
            let #instance = #private::find_instance(#name, &[#(#shown),*], [#(#matches),*]);
            #call
        }
    }

    /// Gives what `item` writes for each type or const parameter.
    fn params_of(&self, item: impl Fn(&syn::GenericParam) -> TokenStream) -> Vec<TokenStream> {
        self.generic_params().map(item).collect()
    }

    fn generic_params(&self) -> impl Iterator<Item = &syn::GenericParam> {
        self.kernel.sig.generics.params.iter().filter(|param| !matches!(param, syn::GenericParam::Lifetime(_)))
    }

    /// Writes the test that each generic parameter equals its argument in this instance.
    fn all_equal(
        &self,
        args: &Instance,
        same_type: impl Fn(&Ident, &syn::GenericArgument) -> TokenStream,
    ) -> TokenStream {
        let tests = self.generic_params().zip(args).map(|(param, listed)| match param {
            syn::GenericParam::Const(syn::ConstParam { ident, .. }) => quote!(#ident == #listed),
            param => same_type(name_of(param), listed),
        });
        quote!((#(#tests)&&*))
    }

    /// Fails the build where the function is used with arguments that are not listed.
    fn check_listed(&self, instances: &[Instance]) -> TokenStream {
        let (runtime, private, signature) = (runtime(), private(), &self.kernel.sig);
        let slice_of = |name: &Ident| {
            let is_it = |ty| matches!(bare(ty), syn::Type::Path(path) if path.path.is_ident(name));
            self.params.iter().find(|param| param.passing != Passing::Value && is_it(&param.ty))
        };
        // A slice's argument knows its element, and only a function can name that argument's type.
        let slices: Vec<_> =
            signature.generics.type_params().filter_map(|it| Some((&it.ident, slice_of(&it.ident)?))).collect();
        let argument_type = |name: &Ident| format_ident!("Argument{name}");
        let matches = instances.iter().map(|args| {
            self.all_equal(args, |name, listed| {
                let seen = match (slice_of(name), self.is_bound_to_element(name)) {
                    (Some(_), _) => argument_type(name).into_token_stream(),
                    (None, true) => quote!(#runtime::Buffer<#name>),
                    (None, false) => return quote!(#private::has_layout_of::<#name, #listed>()),
                };
                quote!(#private::may_hold::<#name, #seen, #listed>())
            })
        });
        let (kernel, message) = (&signature.ident, self.unlisted_message(instances));
        let (params, names) = (self.generic_params(), generic_names(&signature.generics));
        let bounds = slices.iter().map(|(name, _)| {
            let ty = argument_type(name);
            quote!(#ty: #runtime::Arg<#name> + ?::core::marker::Sized)
        });
        let (types, values) = (slices.iter().map(|it| argument_type(it.0)), slices.iter().map(|it| &it.1.name));
        let (holes, predicates) = (slices.iter().map(|_| quote!(_)), &signature.generics.where_clause);
        let assertion = quote_spanned!(located_at(kernel.span())=> const { ::core::assert!(false #(|| #matches)*, "{}", #message) });
        quote!({
            fn #kernel<#(#params,)* #(#bounds),*>(#(_: &#types),*) #predicates { #assertion }
            #kernel::<#(#names,)* #(#holes),*>(#(&*#values),*);
        })
    }

    fn unlisted_message(&self, instances: &[Instance]) -> String {
        let kernel = &self.kernel.sig.ident;
        let listed: Vec<_> =
            instances.iter().map(|args| format!("`<{}>`", quote!(#(#args),*)).replace(" ,", ",")).collect();
        match &listed[..] {
            [] => {
                format!("the kernel `{kernel}` lists no instances; list them in `#[kernel(..)]`, or use `instantiate!`")
            }
            _ => format!(
                "this instance of the kernel `{kernel}` is not one of those that it lists, {}; \
                 add it to `#[kernel(..)]`, or use `instantiate!`",
                listed.join(", ")
            ),
        }
    }

    /// Has the assembler fail unless a function has the same symbol with these arguments as with a listed instance's.
    fn compare_symbols(&self, instances: &[Instance]) -> Option<TokenStream> {
        let (private, signature) = (private(), &self.kernel.sig);
        signature.generics.type_params().next()?;
        let params = self.params_of(|param| match param {
            syn::GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty),
            param => name_of(param).into_token_stream(),
        });
        // LLVM would merge instances that had the same body.
        let values = self.params_of(|param| match (param, name_of(param)) {
            (syn::GenericParam::Const(_), name) => quote!(#name),
            (_, name) => quote!(#private::type_id::<#name>()),
        });
        let relaxed = signature.generics.type_params().map(|param| &param.ident);
        let tests: String = (1..=instances.len()).map(|listed| format!(".ifnc {{0}},{{{listed}}}\n")).collect();
        let error = format!(".error \"{}\"\n", self.unlisted_message(instances).replace(['"', '\\'], ""));
        let template = tests + &error.replace('{', "{{").replace('}', "}}") + &".endif\n".repeat(instances.len());
        let template = syn::LitStr::new(&template, located_at(signature.ident.span()));
        let (kernel, names) = (&signature.ident, generic_names(&signature.generics));
        let listed = instances.iter().map(|args| quote!(#kernel::<#(#args),*>));
        Some(quote!({
            fn #kernel<#(#params),*>() -> impl ::core::marker::Sized where #(#relaxed: ?::core::marker::Sized),* {
                (#(#values,)*)
            }
            #private::signature::directives!(#template, #kernel::<#(#names),*> #(, #listed)*);
        }))
    }

    fn is_bound_to_element(&self, name: &Ident) -> bool {
        let generics = &self.kernel.sig.generics;
        let inline = generics.type_params().filter(|it| it.ident == *name).flat_map(|it| &it.bounds);
        let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let outside = predicates.filter_map(|predicate| match predicate {
            syn::WherePredicate::Type(it) if matches!(&it.bounded_ty, syn::Type::Path(ty) if ty.path.is_ident(name)) => {
                Some(&it.bounds)
            }
            _ => None,
        });
        inline.chain(outside.flatten()).any(|bound| {
            matches!(bound, syn::TypeParamBound::Trait(it) if it.path.is_ident("Float") || it.path.is_ident("Element"))
        })
    }

    /// Passes a value whose type mentions the generic parameters. Only in an instance is that type known to be one that
    /// a kernel can take.
    fn push_as_instance(&self, param: &Param<'_>, instances: &[Instance], instance: &Ident) -> TokenStream {
        let (private, call, Param { name, ty, .. }) = (private(), builder(), param);
        let mut generics = self.kernel.sig.generics.clone();
        generics.make_where_clause().predicates.push(syn::parse_quote!(#ty: #private::Value));
        let (params, _, predicates) = generics.split_for_impl();
        // rustc names this function if an instance breaks its bounds.
        let kernel = &self.kernel.sig.ident;
        let pushes = instances.iter().map(|args| quote!(#kernel::<#(#args),*> as unsafe fn(&mut _, _)));
        quote!({
            #[allow(clippy::multiple_bound_locations)]
            unsafe fn #kernel #params(__call: &mut #private::CallBuilder<'_>, __value: *const ()) #predicates {
                #private::CallBuilder::value(__call, unsafe { &*__value.cast::<#ty>() });
            }
            // The instance's arguments are the function's own, so the value has that type.
            unsafe { [#(#pushes),*][#instance](&mut #call, (&raw const #name).cast()) };
        })
    }
}

fn name_of(param: &syn::GenericParam) -> &Ident {
    match param {
        syn::GenericParam::Lifetime(it) => &it.lifetime.ident,
        syn::GenericParam::Type(it) => &it.ident,
        syn::GenericParam::Const(it) => &it.ident,
    }
}
