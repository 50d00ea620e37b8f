use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::OnceLock;

use crate::bindings::completion::exports::purvey::provider::completion;
use crate::bindings::ranges::exports::purvey::provider::ranges;
use crate::bindings::resources::exports::purvey::provider::resources;
use crate::bindings::sections::exports::purvey::provider::sections;
use crate::bindings::types::{self, Access, ProviderError};
use crate::error::IntoResult;
use crate::{Catalog, Completion, Contents, Range, Request, Resource, Result, Section};

/// A provider written by hand, for URIs that are not known until it runs. Pass it to [`export!`](crate::export).
pub trait Provider: Sized + 'static {
    /// Runs before an instance's first call, and content comes from a new instance each time:
    /// parse the [`configuration`](crate::configuration) here, and do little else.
    fn new() -> Result<Self>;

    /// Lists what there is, cheaply. The host pages the list and filters it by access.
    fn catalog(&self) -> Result<Catalog>;

    /// Produces the content, or `None` if there is no such resource.
    fn read(&self, request: &Request) -> Result<Option<Contents>>;

    /// Whether the caller may read this URI. Runs on every read, cached or not, and for every
    /// listed URI. An error denies. It also runs for each URI that a part of a result names, even
    /// one that matches no route: forbid those.
    ///
    /// By default everyone may read what [`catalog`](Self::catalog) offers. To know its fixed URIs,
    /// the default calls it once in an instance, so write your own if the catalog is costly.
    fn allows(&self, request: &Request) -> Result<bool> {
        // The host reuses an instance only while nothing that it has read can have changed.
        static LISTED: OnceLock<BTreeSet<String>> = OnceLock::new();
        if request.template().is_some() {
            return Ok(true);
        }
        let listed = match LISTED.get() {
            Some(listed) => listed,
            None => {
                let resources = self.catalog()?.resources;
                LISTED.get_or_init(|| resources.into_iter().map(Resource::into_uri).collect())
            }
        };
        Ok(listed.contains(request.uri()))
    }
}

/// Completion of template variables. Without it, the host completes from the catalog's fixed URIs.
pub trait Complete: Provider {
    /// Suggests values. The host sends the first 100, less any that complete a forbidden URI.
    fn complete(&self, completion: &Completion) -> Result<Vec<String>>;
}

/// Reading in parts, for resources that are too large to send whole.
pub trait Ranges: Provider {
    /// Up to `length` bytes from `offset`, or `None` if this resource cannot be read in parts.
    ///
    /// The host asks after [`allows`](Provider::allows), if [`read`](Provider::read) has given an
    /// [invalid request](crate::Error::invalid_request) or more than a reply may hold. So repeat
    /// here any check that `read` makes. Ranges are never cached.
    fn range(&self, request: &Request, offset: u64, length: u32) -> Result<Option<Range>>;
}

/// Listing in parts, so that a change to one file does not cost the whole catalog.
pub trait Sections: Provider {
    /// The section with this name, or the first one for an empty name.
    ///
    /// The host asks again when a file that the call read has changed. If a section depends on
    /// anything but files, it goes back to [`catalog`](Provider::catalog).
    fn section(&self, name: &str) -> Result<Section>;
}

/// Makes a [`Provider`] the component's exports: `export!(Mine)`. If it also implements
/// [`Complete`], [`Ranges`] or [`Sections`], name those too: `export!(Mine, Complete, Ranges)`.
#[macro_export]
macro_rules! export {
    ($provider:ty) => {
        const _: () = {
            impl $crate::__private::Instance for $provider {
                fn slot() -> &'static ::std::thread::LocalKey<::std::cell::OnceCell<Self>> {
                    ::std::thread_local! {
                        static SLOT: ::std::cell::OnceCell<$provider> = const { ::std::cell::OnceCell::new() };
                    }
                    &SLOT
                }
            }

            type Exports = $crate::__private::Exported<$provider>;
            // The exports' names are not valid symbols elsewhere, and unit tests run natively.
            #[cfg(target_family = "wasm")]
            $crate::__private::export_resources!(Exports with_types_in $crate::__private::resources);
        };
    };
    ($provider:ty, $($optional:ident),+ $(,)?) => {
        $crate::export!($provider);
        $(const _: () = {
            type Exports = $crate::__private::Exported<$provider>;
            #[cfg(target_family = "wasm")]
            $crate::__export_optional!($optional, Exports);
        };)+
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_optional {
    (Complete, $exports:ident) => {
        $crate::__private::export_completion!($exports with_types_in $crate::__private::completion);
    };
    (Ranges, $exports:ident) => {
        $crate::__private::export_ranges!($exports with_types_in $crate::__private::ranges);
    };
    (Sections, $exports:ident) => {
        $crate::__private::export_sections!($exports with_types_in $crate::__private::sections);
    };
}

/// Calls a completion function. Passing a closure through here gives its parameter a type.
#[track_caller]
pub fn suggest<R: IntoResult<Vec<String>>>(
    completion: &Completion,
    completer: impl FnOnce(&Completion) -> R,
) -> Result<Vec<String>> {
    completer(completion).into_result()
}

/// Where an instance keeps its provider. A static cannot be generic, so `export!` declares it.
pub trait Instance: Provider {
    /// Empty until `new` has succeeded.
    fn slot() -> &'static std::thread::LocalKey<OnceCell<Self>>;
}

/// Adapts a provider to the generated traits.
pub struct Exported<P>(PhantomData<P>);

impl<P: Instance> Exported<P> {
    fn call<T>(method: impl FnOnce(&P) -> Result<T>) -> Result<T, ProviderError> {
        let outcome = P::slot().with(|slot| match slot.get() {
            Some(provider) => method(provider),
            None => P::new().and_then(|provider| method(slot.get_or_init(|| provider))),
        });
        outcome.map_err(|error| error.0)
    }
}

impl<P: Instance> resources::Guest for Exported<P> {
    fn get_resources() -> Result<types::Catalog, ProviderError> {
        Self::call(P::catalog).map(Catalog::into_wit)
    }

    fn get_resource_content(
        request: types::Request,
    ) -> Result<Option<types::CacheableContent>, ProviderError> {
        let contents = Self::call(|provider| provider.read(&Request(request)))?;
        Ok(contents.map(Contents::into_wit))
    }

    fn check_access(request: types::Request) -> Result<Access, ProviderError> {
        let allowed = Self::call(|provider| provider.allows(&Request(request)))?;
        Ok(if allowed {
            Access::Allowed
        } else {
            Access::Forbidden
        })
    }
}

impl<P: Instance + Complete> completion::Guest for Exported<P> {
    fn complete(
        template: String,
        partial: types::Variable,
        known: Vec<types::Variable>,
    ) -> Result<Vec<String>, ProviderError> {
        Self::call(|provider| {
            provider.complete(&Completion {
                template,
                partial,
                known,
            })
        })
    }
}

impl<P: Instance + Ranges> ranges::Guest for Exported<P> {
    fn get_range(
        request: types::Request,
        offset: u64,
        length: u32,
    ) -> Result<Option<ranges::Range>, ProviderError> {
        let range = Self::call(|provider| provider.range(&Request(request), offset, length))?;
        Ok(range.map(|range| range.0))
    }
}

impl<P: Instance + Sections> sections::Guest for Exported<P> {
    fn get_section(name: String) -> Result<sections::Section, ProviderError> {
        let Section { catalog, more } = Self::call(|provider| provider.section(&name))?;
        let catalog = catalog.into_wit();
        Ok(sections::Section { catalog, more })
    }
}
