//! `builtin:files` serves each granted folder, such as `/docs`, as `file:///docs/{+path}`.

mod disk;
mod ignore;
mod media;
mod patterns;
mod roles;
mod rules;
mod spelling;
mod tree;
mod volume;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use bytesize::ByteSize;
use purvey_sdk::{
    Catalog, Complete, Completion, Content, Contents, Context, Error, Provider, Range, Ranges,
    Request, Resource, Result, Section, Sections, Template,
};
use serde::Deserialize;

use disk::{Grant, Stat};
use roles::{Roles, Viewer};
use rules::Rules;
use spelling::fold;
use tree::{Folder, Node, Tree};

const LISTING_TYPE: &str = "text/uri-list";
/// The host's own limit on a reply.
const DEFAULT_MAX_WHOLE: ByteSize = ByteSize::mb(10);
/// The host's own limit on a result. Under a generous `max_size`, loading a longer text could use up
/// the instance's memory, and the host asks for ranges only after a refusal.
const MAX_WHOLE_TEXT: u64 = 32 << 20;
/// A section ends with the folder in which it passes this many files. A change lists one again.
const SECTION_FILES: usize = 128;
const READ_IN_PARTS: &str = "the `read_resource` tool (or `purvey read --text`) reads it in parts";
const RAISE_THE_LIMIT: &str =
    "to send it whole, raise this plugin's `max_size` and the server's `max_reply`";

purvey_sdk::export!(Files, Complete, Ranges, Sections);

struct Files {
    rules: Rules,
    roles: Roles,
    /// Caps ranges too. Without it, they serve a file of any size.
    max_size: Option<ByteSize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Configuration {
    include: Vec<String>,
    exclude: Vec<String>,
    only: Vec<String>,
    roles: BTreeMap<String, Vec<String>>,
    max_size: Option<ByteSize>,
    /// The host reads this, to decode blobs.
    #[serde(rename = "encoding")]
    _encoding: Option<String>,
}

impl Provider for Files {
    fn new() -> Result<Self> {
        let Configuration {
            include,
            exclude,
            only,
            roles,
            max_size,
            ..
        } = purvey_sdk::configuration()?;
        Ok(Self {
            rules: Rules::new(&include, &exclude, &only)?,
            roles: Roles::new(roles)?,
            max_size,
        })
    }

    fn catalog(&self) -> Result<Catalog> {
        Ok(self.first_section(usize::MAX)?.catalog)
    }

    fn read(&self, request: &Request) -> Result<Option<Contents>> {
        let Some(grant) = requested_grant(request) else {
            return Ok(None);
        };
        let path = request.variable("path").unwrap_or_default();
        let tree = self.tree(&grant, Viewer::Caller);
        let content = match self.find(&grant, path).context(request.uri())? {
            None => return Ok(None),
            Some(Node::Folder(folder)) => listing(&grant, &tree, &folder).context(request.uri())?,
            Some(Node::File { real_path, stat }) => {
                if stat.size > self.max_whole().min(MAX_WHOLE_TEXT) {
                    let head = head(&grant, &real_path).context(request.uri())?;
                    self.check_size(request, stat.size, media::is_text(path, &head))?;
                }
                let bytes = grant.read(&real_path, Some(stat.size), self.max_whole());
                media::content(path, bytes.context(request.uri())?)
            }
        };
        Ok(Some(content.into()))
    }

    /// Never looks at the disk, which keeps a warm instance valid whatever changes there. Links and
    /// `.gitignore` need the disk, so reads, listings and completions enforce those.
    fn allows(&self, request: &Request) -> Result<bool> {
        Ok(match request.variable("path") {
            Some(path) => {
                self.rules.permit_spelling(path) && self.roles.admit(Viewer::Caller, path)
            }
            None => Grant::all()
                .iter()
                .any(|grant| grant.uri("") == request.uri()),
        })
    }
}

impl Complete for Files {
    fn complete(&self, completion: &Completion) -> Result<Vec<String>> {
        let Some(grant) = Grant::all()
            .into_iter()
            .find(|grant| grant.name == completion.template())
        else {
            return Ok(Vec::new());
        };
        let typed = completion.prefix();
        let (parent, partial) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let tree = self.tree(&grant, Viewer::Caller);
        let Some(Node::Folder(folder)) = tree.find(parent).context(parent)? else {
            return Ok(Vec::new());
        };
        let partial = fold(partial);
        let names = tree
            .names(&folder)
            .context(parent)?
            .into_iter()
            .filter(|name| fold(name).starts_with(&partial));
        Ok(names.map(|name| format!("{parent}{name}")).collect())
    }
}

impl Ranges for Files {
    fn range(&self, request: &Request, offset: u64, length: u32) -> Result<Option<Range>> {
        let (Some(grant), Some(path)) = (requested_grant(request), request.variable("path")) else {
            return Ok(None);
        };
        let node = self.find(&grant, path);
        let Some(Node::File { real_path, stat }) = node.context(request.uri())? else {
            return Ok(None);
        };
        if !self.serves_parts(stat.size) {
            return Ok(None);
        }
        let mime_type = match media::type_by_extension(path) {
            Some(mime_type) => mime_type,
            None => media::type_by_head(path, &head(&grant, &real_path).context(request.uri())?),
        };
        // A log may grow meanwhile, and the bytes must not pass the size that is reported.
        let length = stat.size.saturating_sub(offset).min(length.into());
        let bytes = grant.read_part(&real_path, offset, length);
        let range = Range::new(bytes.context(request.uri())?, stat.size);
        Ok(Some(range.mime_type(mime_type)))
    }
}

impl Sections for Files {
    /// A name is a grant's position and a folder's path in it.
    fn section(&self, name: &str) -> Result<Section> {
        let Some((position, path)) = name.split_once(':') else {
            return self.first_section(SECTION_FILES);
        };
        let position = position.parse()?;
        let mut section = Section::default();
        if let Some(grant) = Grant::all().get(position) {
            self.list(&mut section, position, grant, path, SECTION_FILES)?;
        }
        Ok(section)
    }
}

impl Files {
    fn first_section(&self, enough: usize) -> Result<Section> {
        let grants = Grant::all();
        if grants.is_empty() {
            return Err(Error::failed(
                r#"no folder is granted; add allow.dirs = { "/docs" = "./docs" }"#,
            ));
        }
        let mut section = Section::default();
        for (position, grant) in grants.iter().enumerate() {
            (grant.covered.iter()).try_for_each(|path| self.roles.check_none_reaches(path))?;
            section.catalog.templates.push(template(grant));
            section.catalog.resources.push(root_resource(grant));
            self.list(&mut section, position, grant, "", enough)?;
        }
        Ok(section)
    }

    fn list(
        &self,
        section: &mut Section,
        position: usize,
        grant: &Grant,
        path: &str,
        enough: usize,
    ) -> Result<()> {
        let resources = &mut section.catalog.resources;
        let visit = |path, stat: &Stat| resources.push(file_resource(grant, path, stat));
        let tree = self.tree(grant, Viewer::Unrestricted);
        let rest = tree.walk(path, enough, visit).context(format_args!(
            "cannot list the folder granted as {}",
            grant.name
        ))?;
        let names = rest.iter().map(|path| format!("{position}:{path}"));
        section.more.extend(names);
        Ok(())
    }

    fn tree<'a>(&'a self, grant: &'a Grant, viewer: Viewer<'a>) -> Tree<'a> {
        Tree::new(grant, &self.rules, &self.roles, viewer)
    }

    /// For a caller who has passed `allows`. Asking nothing more lets all readers of a file share
    /// one result, and lets the host index it.
    fn find(&self, grant: &Grant, path: &str) -> disk::Result<Option<Node>> {
        match self.tree(grant, Viewer::ReaderOf(path)).find(path) {
            file @ Ok(Some(Node::File { .. })) => file,
            _ => self.tree(grant, Viewer::Caller).find(path),
        }
    }

    fn max_whole(&self) -> u64 {
        self.max_size.unwrap_or(DEFAULT_MAX_WHOLE).as_u64()
    }

    fn serves_parts(&self, size: u64) -> bool {
        self.max_size.is_none_or(|max| size <= max.as_u64())
    }

    /// Refuses a file that is too large to send whole, and says what can be done.
    fn check_size(&self, request: &Request, size: u64, is_text: bool) -> Result<()> {
        let (limit, advice) = if is_text && self.serves_parts(size) {
            (self.max_whole().min(MAX_WHOLE_TEXT), READ_IN_PARTS)
        } else {
            (self.max_whole(), RAISE_THE_LIMIT)
        };
        if size <= limit {
            return Ok(());
        }
        Err(Error::invalid_request(format!(
            "{} has {size} bytes, and the limit for one read is {limit}; {advice}",
            request.uri()
        )))
    }
}

fn requested_grant(request: &Request) -> Option<Grant> {
    Grant::all()
        .into_iter()
        .find(|grant| match request.template() {
            Some(template) => grant.name == template,
            None => grant.uri("") == request.uri(),
        })
}

fn head(grant: &Grant, real_path: &str) -> disk::Result<Vec<u8>> {
    grant.read_part(real_path, 0, media::HEAD_BYTES as u64)
}

fn template(grant: &Grant) -> Template {
    Template::new(grant.uri("") + "{+path}", &grant.name)
        .description("A file, or the listing of a folder, by its path")
}

/// The template cannot match an empty path, so the granted folder itself is listed.
fn root_resource(grant: &Grant) -> Resource {
    Resource::new(grant.uri(""), &grant.name)
        .description("The listing of the top folder")
        .mime_type(LISTING_TYPE)
}

fn file_resource(grant: &Grant, path: String, stat: &Stat) -> Resource {
    let mime_type = media::type_by_extension(&path);
    let mut resource = Resource::new(grant.uri(&path), path)
        .template(&grant.name)
        .size(stat.size);
    if let Some(mime_type) = mime_type {
        resource = resource.mime_type(mime_type);
    }
    match stat.modified_rfc3339() {
        Some(timestamp) => resource.last_modified(timestamp),
        None => resource,
    }
}

/// One URI a line, as RFC 2483 has it.
fn listing(grant: &Grant, tree: &Tree, folder: &Rc<Folder>) -> Result<Content> {
    let mut text = String::new();
    for name in tree.names(folder).context("cannot list it")? {
        write!(text, "{}\r\n", grant.uri(&folder.path_of(&name)))?;
    }
    Ok(Content::text(text).mime_type(LISTING_TYPE))
}
