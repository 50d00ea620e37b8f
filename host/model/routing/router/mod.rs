//! The routes of all plugins, and who owns which URI.

mod listed;
mod lookalikes;
mod overlap;
mod patch;
mod query;

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use self::listed::{ListedRoute, ListedRoutes};
use self::lookalikes::Folded;
use super::template_set::TemplateSet;
use super::{Catalog, CatalogTemplate, Listed, Template, Uri};
use crate::base::content::Request;

/// What one plugin asks to serve.
#[derive(Clone, Debug)]
pub struct Mount {
    pub id: String,
    /// The prefixes that the operator confined it to and reserved for it.
    pub prefixes: Vec<Uri>,
    /// None while the plugin is down.
    pub catalog: Option<Arc<Catalog>>,
}

/// Plugins are known by their position among the mounts.
#[derive(Clone)]
pub struct Router {
    mounts: Vec<Mount>,
    refusals: Vec<Option<String>>,
    /// Relaxed prefixes with the plugins that named them.
    owners: HashMap<Box<str>, Vec<usize>>,
    /// Longest first.
    prefix_lengths: Vec<usize>,
    listed: ListedRoutes,
    /// Best first.
    templates: Vec<EntryId>,
    template_set: Arc<TemplateSet>,
    folded: Arc<Folded>,
}

#[derive(Debug)]
pub struct Route {
    pub plugin: usize,
    pub request: Request,
    template: Option<EntryId>,
    is_listed: bool,
}

/// A template in a plugin's catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct EntryId {
    plugin: usize,
    index: usize,
}

impl Router {
    /// Admits the mounts in order, refusing each that overlaps an earlier one unasked.
    pub fn new(mounts: Vec<Mount>) -> Self {
        let mut owners = HashMap::<Box<str>, Vec<usize>>::default();
        for (plugin, mount) in mounts.iter().enumerate() {
            for prefix in &mount.prefixes {
                owners
                    .entry(prefix.relaxed().into())
                    .or_default()
                    .push(plugin);
            }
        }
        let prefix_lengths = longest_first(owners.keys().map(|prefix| prefix.len()));
        let mut router = Self {
            refusals: vec![None; mounts.len()],
            mounts,
            owners,
            prefix_lengths,
            listed: ListedRoutes::default(),
            folded: Arc::default(),
            templates: Vec::new(),
            template_set: TemplateSet::new([]).into(),
        };
        for plugin in 0..router.mounts.len() {
            router.admit(plugin);
        }
        let mut templates = std::mem::take(&mut router.templates);
        templates
            .sort_by_cached_key(|id| Reverse(router.template(*id).template.literal_characters()));
        router.template_set =
            TemplateSet::new(templates.iter().map(|id| &router.template(*id).template)).into();
        router.templates = templates;
        router.folded = Folded::of(&router).into();
        router
    }

    /// Whether building a router from `mounts` would give this one again.
    pub fn is_for(&self, mounts: &[Mount]) -> bool {
        fn identity(mount: &Mount) -> (&str, &[Uri], Option<*const Catalog>) {
            (
                &mount.id,
                &mount.prefixes,
                mount.catalog.as_ref().map(Arc::as_ptr),
            )
        }
        self.mounts
            .iter()
            .map(identity)
            .eq(mounts.iter().map(identity))
    }

    pub fn route(&self, uri: &Uri) -> Option<Route> {
        let by_template = || {
            let mut ranks = self.template_set.candidates(uri.as_str()).into_iter();
            ranks.find_map(|rank| self.route_template(self.templates[rank], uri))
        };
        let by_other_accents = || Some(self.route_to(self.listed.with_other_accents(uri)?));
        (self.route_listed(uri))
            .or_else(by_template)
            .or_else(by_other_accents)
    }

    /// The plugins that `uris` reserves `uri` for.
    pub fn owners(&self, uri: &Uri) -> &[usize] {
        if self.owners.is_empty() {
            return &[];
        }
        let relaxed = uri.relaxed();
        self.prefix_lengths
            .iter()
            .find_map(|length| self.owners.get(relaxed.get(..*length)?))
            .map_or(&[], Vec::as_slice)
    }

    /// Whether `uris`, the plugin's own and the others', let it serve `uri`.
    pub fn may_serve(&self, plugin: usize, uri: &Uri) -> bool {
        match self.owners(uri) {
            [] => self.mounts[plugin].prefixes.is_empty(),
            owners => owners.contains(&plugin),
        }
    }

    /// Whether any URI of the template may be the plugin's to serve.
    pub fn may_offer(&self, plugin: usize, entry: &CatalogTemplate) -> bool {
        Uri::parse(entry.template.prefix()).is_ok_and(|start| {
            let narrows = |prefix: &Uri| prefix.as_str().starts_with(start.as_str());
            self.may_serve(plugin, &start) || self.mounts[plugin].prefixes.iter().any(narrows)
        })
    }

    /// If there are any, the route exists only for callers with one of them.
    pub fn roles_of(&self, route: &Route) -> &[String] {
        route.template.map_or(&[], |id| self.template(id).roles())
    }

    pub fn owner_of(&self, plugin: usize) -> &str {
        &self.mounts[plugin].id
    }

    /// Why the plugin's routes were left out, with the remedy.
    pub fn refusal(&self, plugin: usize) -> Option<&str> {
        self.refusals[plugin].as_deref()
    }

    /// Whether the plugin lists anything in the same folder as `uri`.
    pub fn lists_beside(&self, plugin: usize, uri: &Uri) -> bool {
        let catalog = self.mounts[plugin].catalog.as_ref();
        catalog.is_some_and(|catalog| catalog.starting_with(uri.folder()).next().is_some())
    }

    fn route_listed(&self, uri: &Uri) -> Option<Route> {
        Some(self.route_to(self.listed.find(uri)?))
    }

    fn route_to(&self, route: &ListedRoute) -> Route {
        let (plugin, catalog) = (route.plugin, self.catalog(route.plugin));
        let Listed {
            uri,
            resource,
            template,
        } = &*route.listed;
        let entry = template.map(|index| &catalog.templates[index]);
        let variables = entry.and_then(|entry| entry.template.variables(uri));
        let template_type = entry.and_then(|entry| entry.offered.about.mime_type.as_ref());
        Route {
            plugin,
            template: template.map(|index| EntryId { plugin, index }),
            is_listed: true,
            request: Request {
                uri: resource.uri.clone(),
                template: variables.as_ref().and(resource.template.clone()),
                variables: variables.unwrap_or_default(),
                mime_type: resource.about.mime_type.as_ref().or(template_type).cloned(),
            },
        }
    }

    fn route_template(&self, id: EntryId, uri: &Uri) -> Option<Route> {
        let CatalogTemplate {
            template, offered, ..
        } = self.template(id);
        let variables = (self.may_serve(id.plugin, uri))
            .then(|| template.variables(uri))?
            .filter(|variables| !template.has_devious(variables))?;
        let spelling = template.expand(&variables);
        // Reordered query variables can be another spelling of a listed URI.
        let respelt = (spelling != uri.as_str()).then(|| Uri::parse(&spelling).ok());
        let listed = respelt.flatten().and_then(|uri| self.route_listed(&uri));
        listed
            .or_else(|| self.route_reserved_folder(template, uri))
            .or_else(|| {
                Some(Route {
                    plugin: id.plugin,
                    template: Some(id),
                    is_listed: false,
                    request: Request {
                        uri: spelling,
                        template: Some(offered.about.name.clone()),
                        variables,
                        mime_type: offered.about.mime_type.clone(),
                    },
                })
            })
    }

    /// A folder is its owner's with or without the final slash.
    fn route_reserved_folder(&self, template: &Template, uri: &Uri) -> Option<Route> {
        let fits = self.prefix_lengths.contains(&(uri.as_str().len() + 1));
        let folder = (fits && template.ends_in_a_path()).then(|| Uri::parse(&format!("{uri}/")))?;
        let folder = folder
            .ok()
            .filter(|folder| self.owners(folder) != self.owners(uri))?;
        self.route_listed(&folder)
    }

    fn admit(&mut self, plugin: usize) {
        let Some(catalog) = self.mounts[plugin].catalog.clone() else {
            return;
        };
        self.refusals[plugin] = self.overlap_refusal(plugin);
        if self.refusals[plugin].is_some() {
            return;
        }
        let served: Vec<_> = (catalog.resources.iter())
            .filter(|(_, listed)| self.may_serve(plugin, &listed.uri))
            .collect();
        self.listed.add(plugin, &served);
        let templates = (0..catalog.templates.len()).map(|index| EntryId { plugin, index });
        self.templates.extend(templates);
    }

    fn template(&self, id: EntryId) -> &CatalogTemplate {
        &self.catalog(id.plugin).templates[id.index]
    }

    fn catalog(&self, plugin: usize) -> &Catalog {
        let catalog = self.mounts[plugin].catalog.as_ref();
        catalog.expect("only plugins with a catalog are admitted")
    }
}

impl Route {
    /// For a URI that `plugin` names among a result's contents, and has no route for.
    pub fn unlisted(plugin: usize, uri: &Uri) -> Self {
        Self {
            plugin,
            request: Request {
                uri: uri.to_string(),
                ..Request::default()
            },
            template: None,
            is_listed: false,
        }
    }
}

fn longest_first(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut lengths: Vec<_> = lengths.collect();
    lengths.sort_unstable_by_key(|length| Reverse(*length));
    lengths.dedup();
    lengths
}
