//! The attribute macros of `purvey-sdk`, which re-exports them.

mod arguments;
mod expand;
mod resource;
mod template;
mod tool;

use proc_macro::TokenStream;
use quote::quote;
use syn::parse::Nothing;
use syn::{DeriveInput, ItemMod, parse_macro_input};

/// Makes a provider of a module: each function marked `#[resource("URI or template")]` serves it.
///
/// Parameters receive the template's variables by name, with `_` for any `-` or `.`, and `uri`
/// receives the URI. A parameter is a `&str` or any `FromStr` type; an `Option` of one, for a variable
/// that the URI may leave out; or a `Vec` for a list such as `{/parts*}`. A value that does not convert
/// makes the request invalid. The function returns any `IntoContents` type, and its doc comment
/// becomes the description.
///
/// | Option | Meaning |
/// |---|---|
/// | `name`, `title`, `description`, `mime_type`, `size`, `audience`, `priority`, `last_modified`, `icon`, `meta` | as on `Resource`; the name is the function's by default |
/// | `access = f` | who may read it; without it, everyone. `f` is a closure, or a function of this module, that takes any of the same parameters and returns `bool` |
/// | `list = f` | lists the template's instances: `f()` returns `Vec<Resource>` |
/// | `complete(variable = f)` | suggests values: `f(&Completion)` returns `Vec<String>`. Once a provider has one, the host no longer completes its variables from the catalog |
/// | `range = f` | reads a part of a resource that is too large to send whole. `f` is as for `access`, takes `offset: u64` and `length: u32` first, and returns `Option<Range>` |
/// | `tool` | also offers the template as a tool, with each parameter's type and doc comment. `tool = Tool::new()…` adds roles, or describes a parameter anew |
/// | `cache = Cache::new()…` | for results that bring no cache metadata of their own |
///
/// Each `f` may also return its value in a `Result`.
#[proc_macro_attribute]
pub fn provider(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as Nothing);
    let module = parse_macro_input!(item as ItemMod);
    expand::provider(module)
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Derives `Serialize` and `Deserialize` from the SDK's own serde, for a configuration, a row or a
/// JSON result. Put any `#[serde(…)]` attributes after it.
#[proc_macro_attribute]
pub fn serializable(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as Nothing);
    let item = parse_macro_input!(item as DeriveInput);
    quote! {
        #[derive(::purvey_sdk::serde::Serialize, ::purvey_sdk::serde::Deserialize)]
        #[serde(crate = "::purvey_sdk::serde")]
        #item
    }
    .into()
}
