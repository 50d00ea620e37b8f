//! Reads and checks one `#[resource(…)]` attribute.

use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{
    Attribute, Error, Expr, ExprLit, FnArg, Ident, ItemFn, Lit, LitStr, Result, Signature, Token,
    parse_quote,
};

use crate::arguments::Parameter;
use crate::template::{self, Variable};

/// Options that call the catalog entry's method of the same name.
const SETTERS: [&str; 9] = [
    "title",
    "description",
    "mime_type",
    "size",
    "audience",
    "priority",
    "last_modified",
    "icon",
    "meta",
];

pub struct Resource {
    pub function: Signature,
    pub uri: LitStr,
    pub name: LitStr,
    pub variables: Vec<Variable>,
    pub setters: Vec<(Ident, Expr)>,
    pub access: Option<Expr>,
    pub list: Option<Expr>,
    pub range: Option<Expr>,
    pub cache: Option<Expr>,
    pub tool: Option<Expr>,
    /// Each with the name of the variable that it completes.
    pub completers: Vec<(String, Expr)>,
}

impl Resource {
    /// Removes the function's `#[resource]` attributes, and returns what they declare.
    pub fn take_from(function: &mut ItemFn) -> Result<Vec<Self>> {
        let attributes: Vec<_> = function
            .attrs
            .extract_if(.., |found| found.path().is_ident("resource"))
            .collect();
        let parse = |input: ParseStream| Self::parse(input, function);
        let resources = attributes
            .iter()
            .map(|attribute| attribute.parse_args_with(parse))
            .collect::<Result<Vec<_>>>()?;
        // Rust itself allows no doc comment on a parameter.
        if resources.iter().any(|resource| resource.tool.is_some()) {
            for input in &mut function.sig.inputs {
                if let FnArg::Typed(input) = input {
                    input.attrs.retain(|found| !found.path().is_ident("doc"));
                }
            }
        }
        Ok(resources)
    }

    pub fn is_template(&self) -> bool {
        !self.variables.is_empty()
    }

    pub fn sets(&self, option: &str) -> bool {
        self.setters.iter().any(|(setter, _)| setter == option)
    }

    fn parse(input: ParseStream, function: &ItemFn) -> Result<Self> {
        let uri: LitStr = input.parse()?;
        let ident = &function.sig.ident;
        let mut resource = Self {
            function: function.sig.clone(),
            name: LitStr::new(&ident.unraw().to_string(), ident.span()),
            variables: template::variables(&uri)?,
            uri,
            setters: Vec::new(),
            access: None,
            list: None,
            range: None,
            cache: None,
            tool: None,
            completers: Vec::new(),
        };
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            if !input.is_empty() {
                resource.parse_option(input)?;
            }
        }
        if let Some(text) = documentation(&function.attrs).filter(|_| !resource.sets("description"))
        {
            resource
                .setters
                .push((parse_quote!(description), parse_quote!(#text)));
        }
        resource.check()?;
        Ok(resource)
    }

    fn parse_option(&mut self, input: ParseStream) -> Result<()> {
        let option: Ident = input.parse()?;
        if option == "complete" {
            return self.parse_completers(input);
        }
        if option == "tool" && !input.peek(Token![=]) {
            self.tool
                .get_or_insert(parse_quote!(::purvey_sdk::Tool::new()));
            return Ok(());
        }
        input.parse::<Token![=]>()?;
        let slot = match option.to_string().as_str() {
            "access" => &mut self.access,
            "list" => &mut self.list,
            "range" => &mut self.range,
            "cache" => &mut self.cache,
            "tool" => &mut self.tool,
            "name" => return input.parse().map(|name| self.name = name),
            setter if SETTERS.contains(&setter) => {
                return input
                    .parse()
                    .map(|value| self.setters.push((option, value)));
            }
            _ => {
                let message = format!(
                    "expected one of: access, list, complete, range, cache, tool, name, {}",
                    SETTERS.join(", ")
                );
                return Err(Error::new(option.span(), message));
            }
        };
        match slot.replace(input.parse()?) {
            Some(_) => Err(Error::new(
                option.span(),
                format!("`{option}` is given twice"),
            )),
            None => Ok(()),
        }
    }

    fn parse_completers(&mut self, input: ParseStream) -> Result<()> {
        let pairs;
        syn::parenthesized!(pairs in input);
        let pair = |pair: ParseStream| {
            Ok((
                Ident::parse_any(pair)?,
                pair.parse::<Token![=]>()?,
                pair.parse::<Expr>()?,
            ))
        };
        for (parameter, _, completer) in pairs.parse_terminated(pair, Token![,])? {
            let variable = self
                .variables
                .iter()
                .find(|variable| parameter.unraw() == variable.parameter);
            let unknown = || {
                Error::new(
                    parameter.span(),
                    format!("the template has no variable `{parameter}`"),
                )
            };
            self.completers
                .push((variable.ok_or_else(unknown)?.name.clone(), completer));
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        if let Some(keyword) = self.function.asyncness {
            return Err(Error::new(
                keyword.span,
                "a resource cannot be `async`; the SDK's HTTP and SQL calls block",
            ));
        }
        if let Some(list) = self.list.as_ref().filter(|_| !self.is_template()) {
            return Err(Error::new_spanned(
                list,
                "only a template has instances to list",
            ));
        }
        if self.tool.is_some() && !self.is_template() {
            return Err(Error::new(self.uri.span(), "only a template can be a tool"));
        }
        let parameters = Parameter::of_function(&self.function)?;
        let is_bound = |variable: &&Variable| {
            parameters
                .iter()
                .any(|found| found.is_named(&variable.parameter))
        };
        match self.variables.iter().find(|variable| !is_bound(variable)) {
            Some(Variable {
                name, parameter, ..
            }) => {
                let function = &self.function.ident;
                let message = format!(
                    "`{function}` needs a parameter `{parameter}` for the variable `{name}`"
                );
                Err(Error::new(self.uri.span(), message))
            }
            None => Ok(()),
        }
    }
}

pub fn documentation(attributes: &[Attribute]) -> Option<String> {
    let comments = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("doc"));
    let lines =
        comments.filter_map(
            |comment| match &comment.meta.require_name_value().ok()?.value {
                Expr::Lit(ExprLit {
                    lit: Lit::Str(line),
                    ..
                }) => Some(line.value()),
                _ => None,
            },
        );
    let text: String = lines
        .map(|line| format!("{}\n", line.strip_prefix(' ').unwrap_or(&line)))
        .collect();
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
