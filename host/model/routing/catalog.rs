//! A provider's catalog, checked and put in the order in which it is listed.

use std::collections::HashSet;
use std::ops::Bound;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use foldhash::HashMap;
use imbl::OrdMap;
use imbl::ordmap::DiffItem;

use super::{Template, Uri, tool};
use crate::base::content::{Resource, ResourceTemplate};
use crate::base::text::clipped;
use crate::base::tool::Tool;

const MAX_TEMPLATES: usize = 10_000;
const MAX_REPORTED_PROBLEMS: usize = 10;

/// Copies share what they have in common, so changing or comparing one costs little.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// By normal URI, so that a list can resume after any of them.
    pub(super) resources: OrdMap<Arc<str>, Arc<Listed>>,
    pub templates: Arc<[CatalogTemplate]>,
    /// Why some resources were left out, or cannot be read.
    pub problems: Vec<String>,
    /// Of the templates, by name.
    positions: Arc<HashMap<String, usize>>,
}

/// One URI's entry in an older and a newer catalog.
pub struct Difference<'a> {
    pub uri: &'a Arc<str>,
    pub old: Option<&'a Arc<Listed>>,
    pub new: Option<&'a Arc<Listed>>,
}

#[derive(Debug, PartialEq)]
pub struct Listed {
    pub uri: Uri,
    pub resource: Resource,
    /// The position of the template that this is an instance of.
    pub template: Option<usize>,
}

#[derive(Debug)]
pub struct CatalogTemplate {
    pub template: Template,
    pub offered: ResourceTemplate,
    pub tool: Option<Tool>,
}

impl Catalog {
    /// A bad template or tool fails the catalog, as it is a mistake in the provider. A bad
    /// resource is left out, as it usually comes from the provider's data.
    pub fn new(
        resources: Vec<Resource>,
        templates: Vec<ResourceTemplate>,
        tools: Vec<Tool>,
    ) -> anyhow::Result<Self> {
        ensure!(
            templates.len() <= MAX_TEMPLATES,
            "the catalog has {} templates, and the limit is {MAX_TEMPLATES}",
            templates.len()
        );
        let (mut parsed, mut positions) = (Vec::new(), HashMap::default());
        for (position, offered) in templates.into_iter().enumerate() {
            let name = &offered.about.name;
            ensure!(
                positions.insert(name.clone(), position).is_none(),
                "two templates are named {:?}; give each a name of its own",
                clipped(name, 200)
            );
            let template = Template::parse(&offered.uri_template)?;
            parsed.push(CatalogTemplate {
                template,
                offered,
                tool: None,
            });
        }
        attach(tools, &mut parsed, &positions)?;
        let mut catalog = Self {
            templates: parsed.into(),
            positions: positions.into(),
            ..Self::default()
        };
        catalog.problems = catalog.add(resources).1;
        Ok(catalog)
    }

    /// Returns the URIs that are new to it, and why others were left out.
    pub fn add(&mut self, resources: Vec<Resource>) -> (Vec<Arc<str>>, Vec<String>) {
        let (mut added, mut problems) = (Vec::new(), Vec::new());
        for resource in resources {
            let template = (resource.template.as_ref()).map(|name| self.positions.get(name));
            let problem = match (Uri::parse(&resource.uri), template) {
                (Err(error), _) => error.to_string(),
                (_, Some(None)) => "its template is not in the catalog".into(),
                (Ok(uri), _) if self.resources.contains_key(uri.as_str()) => continue,
                (Ok(uri), template) => {
                    let key = Arc::<str>::from(uri.as_str());
                    let listed = Listed {
                        uri,
                        template: template.flatten().copied(),
                        resource,
                    };
                    self.resources.insert(key.clone(), listed.into());
                    added.push(key);
                    continue;
                }
            };
            if problems.len() < MAX_REPORTED_PROBLEMS {
                let uri = clipped(&resource.uri, 200);
                problems.push(format!("{uri:?} is not served: {problem}"));
            }
        }
        (added, problems)
    }

    pub fn remove(&mut self, uri: &str) {
        self.resources.remove(uri);
    }

    /// In the order of their URIs.
    pub fn resources(&self) -> impl ExactSizeIterator<Item = &Arc<Listed>> {
        self.resources.values()
    }

    pub fn after<'a>(&'a self, uri: &'a str) -> impl Iterator<Item = &'a Arc<Listed>> {
        let rest = (self.resources).range::<_, str>((Bound::Excluded(uri), Bound::Unbounded));
        rest.map(|(_, listed)| listed)
    }

    pub fn starting_with<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Arc<Listed>> {
        let rest = (self.resources).range::<_, str>((Bound::Included(prefix), Bound::Unbounded));
        (rest.take_while(move |(uri, _)| uri.starts_with(prefix))).map(|(_, listed)| listed)
    }

    pub fn find(&self, uri: &str) -> Option<&Arc<Listed>> {
        self.resources.get(uri)
    }

    /// The entries that are not, in every detail, as they were in `older`.
    pub fn differences<'a>(&'a self, older: &'a Self) -> impl Iterator<Item = Difference<'a>> {
        older.resources.diff(&self.resources).map(|item| {
            let (uri, old, new) = match item {
                DiffItem::Add(uri, new) => (uri, None, Some(new)),
                DiffItem::Update { old, new } => (new.0, Some(old.1), Some(new.1)),
                DiffItem::Remove(uri, old) => (uri, Some(old), None),
            };
            Difference { uri, old, new }
        })
    }

    pub fn has_templates_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.templates.iter(), other.templates.iter());
        (ours.map(|entry| (&entry.offered, &entry.tool)))
            .eq(theirs.map(|entry| (&entry.offered, &entry.tool)))
    }

    /// Whether clients and the operator would see no difference.
    pub fn same_as(&self, other: &Self) -> bool {
        self.differences(other).next().is_none()
            && self.has_templates_of(other)
            && self.problems == other.problems
    }

    /// Prefixes that between them cover every route, for suggesting a `uris` line.
    pub fn prefixes(&self) -> Vec<&str> {
        let templates = self.templates.iter().map(|entry| entry.template.prefix());
        let folders = self.resources().map(|listed| listed.uri.folder());
        let mut prefixes: Vec<_> = HashSet::<&str>::from_iter(templates.chain(folders))
            .into_iter()
            .collect();
        prefixes.sort_unstable();
        prefixes.dedup_by(|longer, shorter| longer.starts_with(*shorter));
        prefixes
    }

    /// About the memory that this takes.
    pub fn weight(&self) -> usize {
        let resources = self.resources().map(|listed| listed.weight());
        let templates = self.templates.iter().map(CatalogTemplate::weight);
        resources.chain(templates).sum()
    }
}

impl Listed {
    /// Whether the two differ in more than size and time, which every edit changes.
    pub fn is_described_unlike(&self, other: &Self) -> bool {
        let lasting = |listed: &Self| {
            let mut resource = listed.resource.clone();
            resource.size = None;
            (resource.about.annotations.iter_mut()).for_each(|it| it.last_modified = None);
            resource
        };
        lasting(self) != lasting(other)
    }

    pub fn weight(&self) -> usize {
        size_of::<Self>() + 2 * self.uri.as_str().len() + self.resource.about.weight()
    }
}

impl CatalogTemplate {
    /// If there are any, it exists only for callers with one of them.
    pub fn roles(&self) -> &[String] {
        self.tool.as_ref().map_or(&[], |tool| &tool.roles)
    }

    pub fn weight(&self) -> usize {
        size_of::<Self>()
            + 8 * self.offered.uri_template.len()
            + self.offered.about.weight()
            + self.tool.as_ref().map_or(0, Tool::weight)
    }
}

fn attach(
    tools: Vec<Tool>,
    templates: &mut [CatalogTemplate],
    positions: &HashMap<String, usize>,
) -> anyhow::Result<()> {
    let mut taken = HashMap::default();
    for offer in tools {
        let name = clipped(&offer.template, 200).to_owned();
        let Some(position) = positions.get(&offer.template) else {
            bail!(
                "it offers a tool for {name:?}, and no template has that name; give a template's `name`, not its URI"
            );
        };
        match taken.insert(tool::name_part(&offer.template), name.clone()) {
            Some(other) if other == name => {
                bail!("it offers {name:?} as a tool twice; offer it once")
            }
            Some(other) => bail!(
                "the tools for {other:?} and {name:?} would have the same name; rename a template with ASCII letters, digits, `_` and `-`"
            ),
            None => {}
        }
        let entry = &mut templates[*position];
        let checked = tool::checked(offer, &entry.template);
        entry.tool =
            Some(checked.with_context(|| format!("the tool for {name:?} cannot be used"))?);
    }
    Ok(())
}
