//! Binds a function's parameters to a request's variables, by name.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Error, ExprClosure, FnArg, GenericArgument, Ident, Pat, PathArguments, Result, Signature, Type,
};

use crate::template::Variable;

pub struct Parameter<'a> {
    ident: &'a Ident,
    /// A closure may leave it out, and then receives text.
    ty: Option<&'a Type>,
}

impl<'a> Parameter<'a> {
    pub fn of_function(signature: &'a Signature) -> Result<Vec<Self>> {
        let parameters = signature.inputs.iter().map(|input| match input {
            FnArg::Typed(typed) => Self::new(&typed.pat, Some(&typed.ty)),
            FnArg::Receiver(receiver) => Err(Error::new_spanned(
                receiver,
                "a resource cannot take `self`",
            )),
        });
        parameters.collect()
    }

    pub fn of_closure(closure: &'a ExprClosure) -> Result<Vec<Self>> {
        closure
            .inputs
            .iter()
            .map(|pattern| Self::new(pattern, None))
            .collect()
    }

    /// A leading `_` only says that the parameter is unused.
    pub fn is_named(&self, name: &str) -> bool {
        let own = self.ident.unraw().to_string();
        own == name || own.strip_prefix('_') == Some(name)
    }

    /// The expression that takes this parameter's value from `request`.
    pub fn argument(&self, request: &Ident, variables: &[Variable]) -> Result<TokenStream> {
        let span = self.ty.map_or(self.ident.span(), Spanned::span);
        if self.is_named("uri") {
            return Ok(match self.ty {
                None | Some(Type::Reference(_)) => quote_spanned!(span=> #request.uri()),
                Some(_) => quote_spanned!(span=> #request.uri().into()),
            });
        }
        let Variable { name, is_list, .. } = self.variable(variables)?;
        Ok(match self.ty {
            Some(ty) if wrapped("Vec", ty).is_some() => {
                quote_spanned!(span=> #request.parse_list(#name)?)
            }
            _ if *is_list => {
                return Err(Error::new(
                    span,
                    format!("`{name}` is a list, so it needs a `Vec`"),
                ));
            }
            None | Some(Type::Reference(_)) => quote_spanned!(span=> #request.text(#name)?),
            Some(ty) => match wrapped("Option", ty) {
                Some(Type::Reference(_)) => quote_spanned!(span=> #request.variable(#name)),
                Some(_) => quote_spanned!(span=> #request.parse_optional(#name)?),
                None => quote_spanned!(span=> #request.parse::<#ty>(#name)?),
            },
        })
    }

    fn new(pattern: &'a Pat, ty: Option<&'a Type>) -> Result<Self> {
        match pattern {
            Pat::Ident(named) => Ok(Self {
                ident: &named.ident,
                ty,
            }),
            Pat::Type(typed) => Self::new(&typed.pat, Some(&typed.ty)),
            _ => Err(Error::new_spanned(
                pattern,
                "name this parameter after a variable of the template",
            )),
        }
    }

    fn variable<'v>(&self, variables: &'v [Variable]) -> Result<&'v Variable> {
        variables
            .iter()
            .find(|variable| self.is_named(&variable.parameter))
            .ok_or_else(|| {
                let known: String = variables
                    .iter()
                    .map(|variable| format!(", `{}`", variable.parameter))
                    .collect();
                let message = format!(
                    "the template has no variable `{}`; parameters may be `uri`{known}",
                    self.ident
                );
                Error::new(self.ident.span(), message)
            })
    }
}

/// The `T` of a type that is written `wrapper<T>`.
pub fn wrapped<'a>(wrapper: &str, ty: &'a Type) -> Option<&'a Type> {
    let Type::Path(path) = ty else { return None };
    let segment = path
        .path
        .segments
        .last()
        .filter(|segment| segment.ident == wrapper)?;
    let PathArguments::AngleBracketed(generics) = &segment.arguments else {
        return None;
    };
    match generics.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}
