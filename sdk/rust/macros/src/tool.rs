//! Describes a resource's function as a tool: the type and the doc comment of each parameter.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{FnArg, Result, Type};

use crate::arguments::{Parameter, wrapped};
use crate::resource::{Resource, documentation};

const INTEGERS: [&str; 12] = [
    "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
];

/// The call that makes the template a tool, if it is one.
pub fn setter(resource: &Resource) -> Result<Option<TokenStream>> {
    let Some(tool) = &resource.tool else {
        return Ok(None);
    };
    let bound = Parameter::of_function(&resource.function)?;
    let inputs = bound.iter().zip(&resource.function.inputs);
    let parameters = inputs.filter_map(|(parameter, input)| {
        let FnArg::Typed(input) = input else {
            return None;
        };
        let mut variables = resource.variables.iter();
        let name = &variables.find(|it| parameter.is_named(&it.parameter))?.name;
        let item = wrapped("Option", &input.ty).or(wrapped("Vec", &input.ty));
        let (value_type, required) = (value_type(item.unwrap_or(&input.ty)), item.is_none());
        let description = documentation(&input.attrs).into_iter();
        Some(quote! {
            ::purvey_sdk::Parameter::new(#name, ::purvey_sdk::ValueType::#value_type)
                .required(#required)
                #(.description(#description))*
        })
    });
    Ok(Some(quote!(.tool((#tool) #(.or_parameter(#parameters))*))))
}

/// A macro sees only how a type is written, so an alias of a number is text.
fn value_type(ty: &Type) -> TokenStream {
    let is = |name: &str| matches!(ty, Type::Path(named) if named.path.is_ident(name));
    match () {
        () if INTEGERS.into_iter().any(is) => quote!(Integer),
        () if is("f32") || is("f64") => quote!(Number),
        () if is("bool") => quote!(Boolean),
        () => quote!(Text),
    }
}
