//! Writes the `Provider` implementation for a module of resources.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Item, ItemMod, Result};

use crate::arguments::Parameter;
use crate::resource::Resource;
use crate::tool;

pub fn provider(mut module: ItemMod) -> Result<TokenStream> {
    let span = module.ident.span();
    let (_, items) = module
        .content
        .as_mut()
        .ok_or_else(|| Error::new(span, "write the module's items in braces"))?;
    let mut resources = Vec::new();
    for item in items.iter_mut() {
        if let Item::Fn(function) = item {
            resources.extend(Resource::take_from(function)?);
        }
    }
    if resources.is_empty() {
        return Err(Error::new(
            span,
            "mark at least one function of this module `#[resource(\"…\")]`",
        ));
    }
    refuse_duplicates(&resources)?;
    items.push(Item::Verbatim(implementation(&resources, items)?));
    Ok(quote!(#module))
}

fn refuse_duplicates(resources: &[Resource]) -> Result<()> {
    let (mut uris, mut names) = (HashSet::new(), HashSet::new());
    for resource in resources {
        if !uris.insert(resource.uri.value()) {
            return Err(Error::new(
                resource.uri.span(),
                "another resource has this URI",
            ));
        }
        if resource.is_template() && !names.insert(resource.name.value()) {
            return Err(Error::new(
                resource.uri.span(),
                "another template has the same name; add `name = \"…\"`",
            ));
        }
    }
    Ok(())
}

fn implementation(resources: &[Resource], items: &[Item]) -> Result<TokenStream> {
    let (catalog, request) = (local("catalog"), local("request"));
    let entries = resources
        .iter()
        .map(catalog_entry)
        .collect::<Result<Vec<_>>>()?;
    let routes: Vec<_> = resources.iter().map(route).collect();
    let reads = resources.iter().map(read).collect::<Result<Vec<_>>>()?;
    let verdicts = resources
        .iter()
        .map(|resource| verdict(resource, items))
        .collect::<Result<Vec<_>>>()?;
    let (completion, ranges) = (completion(resources), ranges(resources, items)?);
    let completes = completion.is_some().then(|| quote!(, Complete));
    let has_ranges = ranges.is_some().then(|| quote!(, Ranges));
    Ok(quote! {
        #[allow(clippy::redundant_closure_call)]
        const _: () = {
            struct __Provider;

            impl ::purvey_sdk::Provider for __Provider {
                fn new() -> ::purvey_sdk::Result<Self> {
                    Ok(Self)
                }

                fn catalog(&self) -> ::purvey_sdk::Result<::purvey_sdk::Catalog> {
                    let mut #catalog = ::purvey_sdk::Catalog::default();
                    #(#entries)*
                    Ok(#catalog)
                }

                fn read(&self, #request: &::purvey_sdk::Request) -> ::purvey_sdk::Result<Option<::purvey_sdk::Contents>> {
                    match (#request.template(), #request.uri()) {
                        #(#routes => #reads,)*
                        _ => Ok(None),
                    }
                }

                fn allows(&self, #request: &::purvey_sdk::Request) -> ::purvey_sdk::Result<bool> {
                    match (#request.template(), #request.uri()) {
                        #(#routes => #verdicts,)*
                        _ => Ok(false),
                    }
                }
            }

            #completion
            #ranges

            ::purvey_sdk::export!(__Provider #completes #has_ranges);
        };
    })
}

fn catalog_entry(resource: &Resource) -> Result<TokenStream> {
    let Resource { uri, name, .. } = resource;
    let (catalog, template, instance) = (local("catalog"), local("template"), local("instance"));
    let setters = resource
        .setters
        .iter()
        .map(|(setter, value)| quote!(.#setter(#value)));
    if !resource.is_template() {
        return Ok(
            quote!(#catalog.resources.push(::purvey_sdk::Resource::new(#uri, #name) #(#setters)*);),
        );
    }
    let instances = resource
        .list
        .iter()
        .map(|list| call(list, &[], quote!(Vec<::purvey_sdk::Resource>)));
    let tool = tool::setter(resource)?;
    Ok(quote! {
        let #template = ::purvey_sdk::Template::new(#uri, #name) #(#setters)* #tool;
        #(#catalog.resources.extend(#instances?.into_iter().map(|#instance| #instance.instance_of(&#template)));)*
        #catalog.templates.push(#template);
    })
}

/// The pattern that a request's template and URI match when it is for this resource.
fn route(resource: &Resource) -> TokenStream {
    let Resource { uri, name, .. } = resource;
    if resource.is_template() {
        quote!((Some(#name), _))
    } else {
        quote!((None, #uri))
    }
}

fn read(resource: &Resource) -> Result<TokenStream> {
    let (function, contents) = (&resource.function.ident, local("contents"));
    let arguments = arguments(&Parameter::of_function(&resource.function)?, resource)?;
    let result = quote_spanned! {resource.function.output.span()=>
        ::purvey_sdk::IntoContents::into_contents(self::#function(#(#arguments),*))
    };
    let typed = resource
        .sets("mime_type")
        .then(|| quote!(.typed_by_catalog()));
    let cache = resource.cache.iter();
    Ok(quote!(match #result? {
        Some(#contents) => Ok(Some(#contents #typed #(.or_cache(#cache))*)),
        None => Ok(None),
    }))
}

fn verdict(resource: &Resource, items: &[Item]) -> Result<TokenStream> {
    let Some(access) = &resource.access else {
        return Ok(quote!(Ok(true)));
    };
    let arguments = arguments(&parameters_of(access, items)?, resource)?;
    Ok(call(access, &arguments, quote!(bool)))
}

/// The parameters of a closure, or of a function among the module's `items`.
fn parameters_of<'a>(function: &'a Expr, items: &'a [Item]) -> Result<Vec<Parameter<'a>>> {
    let declared = items.iter().find_map(|item| match (item, function) {
        (Item::Fn(found), Expr::Path(named)) if named.path.is_ident(&found.sig.ident) => {
            Some(&found.sig)
        }
        _ => None,
    });
    match (function, declared) {
        (Expr::Closure(closure), _) => Parameter::of_closure(closure),
        (_, Some(signature)) => Parameter::of_function(signature),
        // A macro cannot see the signature of a function that is declared elsewhere.
        _ => Ok(Vec::new()),
    }
}

/// The implementation of `Complete`, if any resource has a completer.
fn completion(resources: &[Resource]) -> Option<TokenStream> {
    let completion = local("completion");
    let mut arms = Vec::new();
    for Resource {
        name, completers, ..
    } in resources
    {
        for (variable, completer) in completers {
            let suggest = quote!(::purvey_sdk::__private::suggest(#completion, #completer));
            arms.push(quote!((#name, #variable) => #suggest,));
        }
    }
    (!arms.is_empty()).then(|| quote! {
        impl ::purvey_sdk::Complete for __Provider {
            fn complete(&self, #completion: &::purvey_sdk::Completion) -> ::purvey_sdk::Result<Vec<String>> {
                match (#completion.template(), #completion.variable()) {
                    #(#arms)*
                    _ => Ok(Vec::new()),
                }
            }
        }
    })
}

/// The implementation of `Ranges`, if any resource has a `range`.
fn ranges(resources: &[Resource], items: &[Item]) -> Result<Option<TokenStream>> {
    let (request, offset, length) = (local("request"), local("offset"), local("length"));
    let mut arms = Vec::new();
    for resource in resources {
        let Some(range) = &resource.range else {
            continue;
        };
        let mut given = vec![quote!(#offset), quote!(#length)];
        let parameters = parameters_of(range, items)?;
        let by_name = parameters.get(given.len()..).unwrap_or_default();
        given.extend(arguments(by_name, resource)?);
        let route = route(resource);
        let result = call(range, &given, quote!(Option<::purvey_sdk::Range>));
        arms.push(quote!(#route => #result,));
    }
    Ok((!arms.is_empty()).then(|| quote! {
        impl ::purvey_sdk::Ranges for __Provider {
            fn range(&self, #request: &::purvey_sdk::Request, #offset: u64, #length: u32) -> ::purvey_sdk::Result<Option<::purvey_sdk::Range>> {
                match (#request.template(), #request.uri()) {
                    #(#arms)*
                    _ => Ok(None),
                }
            }
        }
    }))
}

fn arguments(parameters: &[Parameter], resource: &Resource) -> Result<Vec<TokenStream>> {
    let request = local("request");
    parameters
        .iter()
        .map(|parameter| parameter.argument(&request, &resource.variables))
        .collect()
}

/// Calls the author's function, which may return `output` bare or in a `Result`.
fn call(function: &Expr, arguments: &[TokenStream], output: TokenStream) -> TokenStream {
    quote_spanned! {function.span()=>
        ::purvey_sdk::__private::IntoResult::<#output>::into_result((#function)(#(#arguments),*))
    }
}

/// A variable that cannot hide a function of the author's with the same name.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}
