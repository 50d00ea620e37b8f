//! The other URIs that a file system or a web server could take a URI for.
//!
//! With `wiki://{+path}` for all and `wiki://internal/{+path}` for staff, `wiki://Internal/plan`
//! takes the first route, and an upstream that ignores case serves the staff page. On another
//! upstream it is an honest page of its own. So it keeps its route, and the caller must also
//! be allowed each of its lookalikes.

use foldhash::HashMap;

use super::{EntryId, Route, Router};
use crate::model::routing::spelling::{folded, holds_a_query};
use crate::model::routing::template_set::TemplateSet;
use crate::model::routing::{Template, Uri};

/// Stands for the page that a server gives for a folder.
const INDEX: &str = "/index";

/// The routes and prefixes that another route could lead around, by their folded spelling.
pub struct Folded {
    /// Each with its rank in the router.
    templates: Vec<(usize, Template)>,
    template_set: TemplateSet,
    fixed: HashMap<String, Vec<Uri>>,
    prefixes: HashMap<String, Vec<Uri>>,
    /// Longest first.
    prefix_lengths: Vec<usize>,
}

impl Router {
    pub fn lookalikes(&self, route: &Route) -> Vec<Uri> {
        let mut lookalikes = Vec::new();
        self.push_reading(route, true, &mut lookalikes);
        if (route.request.variables.iter()).any(|given| holds_a_query(&given.value)) {
            self.push_reading(route, false, &mut lookalikes);
        }
        lookalikes
    }

    fn push_reading(&self, route: &Route, cuts_at_query: bool, lookalikes: &mut Vec<Uri>) {
        let template = route.template.map(|id| &self.template(id).template);
        let variables = &route.request.variables;
        let read = template.and_then(|it| it.as_servers_read(variables, cuts_at_query));
        let read =
            read.and_then(|(text, is_in_a_path)| Some((Uri::parse(&text).ok()?, is_in_a_path)));
        if let Some((uri, is_in_a_path)) = &read {
            // An id may end in a dot, and a provider vouches for each name that it lists.
            let is_doubtful = *is_in_a_path && !route.is_listed;
            let is_elsewhere = || {
                self.route(uri)
                    .is_none_or(|it| it.template != route.template)
            };
            if is_doubtful || is_elsewhere() {
                lookalikes.push(uri.clone());
            }
        }
        if !self.folded.is_empty() {
            let uri = read
                .as_ref()
                .map_or(&*route.request.uri, |(uri, _)| uri.as_str());
            let path = folded(uri);
            let path = path.trim_end_matches('/');
            self.push_reserved(path, route, lookalikes);
            if let Some(template) = template {
                lookalikes.extend(self.folded.fixed.get(path).into_iter().flatten().cloned());
                self.push_matching(path, route, |_| true, lookalikes);
                if template.ends_in_a_path() {
                    let index = format!("{path}{INDEX}");
                    self.push_matching(&index, route, Template::ends_in_a_path, lookalikes);
                }
            }
        }
    }

    /// `path` under each prefix that it is beneath, or is the folder of, only when folded.
    fn push_reserved(&self, path: &str, route: &Route, lookalikes: &mut Vec<Uri>) {
        let folder = format!("{path}/");
        let longest =
            self.folded.prefix_lengths.iter().find_map(|&length| {
                Some((length, self.folded.prefixes.get(folder.get(..length)?)?))
            });
        let Some((length, prefixes)) = longest else {
            return;
        };
        let own = &self.mounts[route.plugin].prefixes;
        if !prefixes.iter().any(|prefix| own.contains(prefix)) {
            let rest = path.get(length..).unwrap_or_default();
            let respelt = prefixes.iter().map(|prefix| format!("{prefix}{rest}"));
            lookalikes.extend(respelt.flat_map(|text| Uri::parse(&text)));
        }
    }

    /// `path` as each template spells it that would have won, had it been spelt so.
    fn push_matching(
        &self,
        path: &str,
        route: &Route,
        is_wanted: impl Fn(&Template) -> bool,
        lookalikes: &mut Vec<Uri>,
    ) {
        let uri = &route.request.uri;
        let (as_written, query) = uri.split_at(uri.find(['?', '#']).unwrap_or(uri.len()));
        let chosen = route.template.map(|id| &self.template(id).template);
        for position in self.folded.template_set.candidates(path) {
            let (rank, folded) = &self.folded.templates[position];
            if Some(self.templates[*rank]) == route.template {
                return;
            }
            let template = &self.template(self.templates[*rank]).template;
            // Where only the query tells two templates apart, it has done so.
            let is_peer = chosen
                .is_some_and(|it| it.literal_characters() == template.literal_characters())
                && template.variables_in(as_written).is_some();
            if is_wanted(template)
                && !is_peer
                && let Some(variables) = folded.variables_in(path)
            {
                let mut respelt = template.expand(&variables);
                // Such a template wins only where the query fits too.
                if template.has_literal_query() {
                    respelt.replace_range(respelt.find(['?', '#']).unwrap_or(0).., query);
                }
                lookalikes.extend(Uri::parse(&respelt));
            }
        }
    }
}

impl Folded {
    pub fn of(router: &Router) -> Self {
        let fold = |id: &EntryId| router.template(*id).template.folded();
        let mut templates: Vec<_> = router.templates.iter().map(fold).enumerate().collect();
        let starts = Starts::of(templates.iter().map(|(_, template)| template.prefix()));

        let mut fixed = HashMap::<_, Vec<_>>::default();
        for listed in router.listed.iter() {
            if listed.template.is_none() {
                let path = folded(listed.uri.as_str()).trim_end_matches('/').to_owned();
                if starts.templates_around(&path) > 0 {
                    fixed.entry(path).or_default().push(listed.uri.clone());
                }
            }
        }
        templates.retain(|(_, template)| starts.templates_around(template.prefix()) > 1);

        let mut prefixes = HashMap::<_, Vec<_>>::default();
        let has_rivals = router.mounts.len() > 1;
        for prefix in router
            .mounts
            .iter()
            .filter(|_| has_rivals)
            .flat_map(|mount| &mount.prefixes)
        {
            prefixes
                .entry(folded(prefix.as_str()))
                .or_default()
                .push(prefix.clone());
        }
        Self {
            template_set: TemplateSet::new(templates.iter().map(|(_, template)| template)),
            templates,
            fixed,
            prefix_lengths: super::longest_first(prefixes.keys().map(String::len)),
            prefixes,
        }
    }

    fn is_empty(&self) -> bool {
        self.templates.is_empty() && self.fixed.is_empty() && self.prefixes.is_empty()
    }
}

impl Default for Folded {
    fn default() -> Self {
        Self {
            templates: Vec::new(),
            template_set: TemplateSet::new([]),
            fixed: HashMap::default(),
            prefixes: HashMap::default(),
            prefix_lengths: Vec::new(),
        }
    }
}

/// The shortest prefixes of the templates, in order, each with how many templates start so.
/// Templates under different ones can never match the same URI.
struct Starts(Vec<(String, usize)>);

impl Starts {
    fn of<'a>(prefixes: impl Iterator<Item = &'a str>) -> Self {
        let mut prefixes: Vec<_> = prefixes.collect();
        prefixes.sort_unstable();
        let mut starts = Vec::<(String, usize)>::new();
        for prefix in prefixes {
            match starts.last_mut() {
                Some((start, count)) if prefix.starts_with(&**start) => *count += 1,
                _ => starts.push((prefix.to_owned(), 1)),
            }
        }
        Self(starts)
    }

    fn templates_around(&self, text: &str) -> usize {
        let after = self.0.partition_point(|(start, _)| **start <= *text);
        let nearest = self.0[..after].last();
        nearest
            .filter(|(start, _)| text.starts_with(start))
            .map_or(0, |(_, count)| *count)
    }
}
