//! A granted folder as clients see it, without what the rules hide or the viewer lacks a role for.
//!
//! Links are followed here, a name at a time, and every name on the way is judged. So a link
//! reaches nothing that its target's own path would not.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::iter;
use std::rc::Rc;

use crate::disk::{Entry, ErrorCode, Fault, Grant, Kind, Result, Stat};
use crate::patterns::{Candidate, Patterns};
use crate::roles::{Roles, Viewer};
use crate::rules::{Rules, Standing};
use crate::{ignore, spelling, volume};

/// Linux's limit for one path.
const MAX_LINKS: u32 = 40;
const HIDDEN: Fault = Fault(ErrorCode::NoEntry);

#[derive(Clone)]
pub struct Tree<'a> {
    grant: &'a Grant,
    rules: &'a Rules,
    roles: &'a Roles,
    viewer: Viewer<'a>,
    /// The folders that were listed to check a spelling, by path.
    listings: Rc<RefCell<Listings>>,
}

type Listings = BTreeMap<String, Rc<[Entry]>>;

pub enum Node {
    Folder(Rc<Folder>),
    File { real_path: String, stat: Stat },
}

pub struct Folder {
    /// Free of links. Empty for the granted folder, and else it ends in `/`.
    path: String,
    /// The same, except inside a Kubernetes volume.
    real_path: String,
    parent: Option<Rc<Folder>>,
    standing: Standing,
    gitignore: Patterns,
}

/// What is at a path, if a link there is not followed.
enum Probe {
    Link {
        target: String,
    },
    File(Stat),
    /// Or, if it is only passed through, anything but a link.
    Folder,
}

impl<'a> Tree<'a> {
    pub fn new(grant: &'a Grant, rules: &'a Rules, roles: &'a Roles, viewer: Viewer<'a>) -> Self {
        Self {
            grant,
            rules,
            roles,
            viewer,
            listings: Rc::default(),
        }
    }

    /// What a client's path leads to. A final `/` demands a folder.
    pub fn find(&self, path: &str) -> Result<Option<Node>> {
        if path.contains("//") || path.split('/').any(|name| matches!(name, "." | "..")) {
            return Ok(None);
        }
        match self
            .root()
            .and_then(|root| self.follow(&root, path, &mut 0))
        {
            Err(fault) if fault.is_absence() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// The names in a folder, sorted, with a `/` after each folder's.
    pub fn names(&self, folder: &Rc<Folder>) -> Result<Vec<String>> {
        let entries = self.grant.open_folder(&folder.real_path)?.entries()?;
        let names = entries.into_iter().filter_map(|Entry { type_, name }| {
            let is_folder = match type_ {
                Kind::SymbolicLink => match self.step(folder, &name, false, &mut 0).ok()? {
                    Node::Folder(target) if folder.path.starts_with(&target.path) => return None,
                    target => matches!(target, Node::Folder(_)),
                },
                Kind::RegularFile | Kind::Directory => {
                    let is_folder = type_ == Kind::Directory;
                    self.judge(folder, &folder.path_of(&name), is_folder)
                        .map(|_| is_folder)?
                }
                _ => return None,
            };
            Some(if is_folder { name + "/" } else { name })
        });
        Ok(names.collect())
    }

    /// Visits the files beneath `path`, a folder's own before its subfolders'. Once it has seen
    /// `enough` files and folders, it returns the paths of the folders that are left.
    ///
    /// Links to folders are not entered: their files are visited where they really are.
    pub fn walk(
        &self,
        path: &str,
        enough: usize,
        mut visit: impl FnMut(String, &Stat),
    ) -> Result<Vec<String>> {
        let mut pending = match self.find(path) {
            _ if path.is_empty() => vec![self.root()?],
            Ok(Some(Node::Folder(folder))) if folder.path == path => vec![folder],
            Ok(_) => Vec::new(),
            Err(fault) => {
                report_skipped(path, &fault);
                Vec::new()
            }
        };
        let mut seen = 0;
        while seen < enough
            && let Some(folder) = pending.pop()
        {
            seen += 1;
            let mut count = |path, stat: &Stat| {
                seen += 1;
                visit(path, stat);
            };
            match self.visit_files(&folder, &mut count) {
                Ok(subfolders) => pending.extend(subfolders),
                Err(fault) if folder.path.is_empty() => return Err(fault),
                Err(fault) => report_skipped(&folder.path, &fault),
            }
        }
        Ok(pending.iter().map(|folder| folder.path.clone()).collect())
    }

    /// Returns the subfolders, last first.
    fn visit_files(
        &self,
        folder: &Rc<Folder>,
        visit: &mut impl FnMut(String, &Stat),
    ) -> Result<Vec<Rc<Folder>>> {
        let open = self.grant.open_folder(&folder.real_path)?;
        let mut subfolders = Vec::new();
        for Entry { type_, name } in open.entries()? {
            let path = folder.path_of(&name);
            match type_ {
                Kind::RegularFile if self.judge(folder, &path, false).is_some() => {
                    match open.stat(&name) {
                        Ok(stat) => visit(path, &stat),
                        Err(fault) => report_skipped(&path, &fault),
                    }
                }
                Kind::Directory => {
                    let Some(standing) = self.judge(folder, &path, true) else {
                        continue;
                    };
                    match self.enter(folder, &name, &folder.real_path_of(&name), standing) {
                        Ok(subfolder) => subfolders.push(subfolder),
                        Err(fault) => report_skipped(&path, &fault),
                    }
                }
                Kind::SymbolicLink => match self.listed_link(folder, &name) {
                    Ok(Node::File { stat, .. }) => visit(path, &stat),
                    // A volume's folder has no other name.
                    Ok(Node::Folder(target)) if target.path == format!("{path}/") => {
                        subfolders.push(target)
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        subfolders.reverse();
        Ok(subfolders)
    }

    /// Where a link leads, if everyone who may see the link may go there. The host filters the
    /// catalog by spelling, so any other link would show its target's size and time to outsiders.
    fn listed_link(&self, folder: &Rc<Folder>, name: &str) -> Result<Node> {
        let path = folder.path_of(name);
        let tree = Tree {
            viewer: Viewer::ReaderOf(&path),
            ..self.clone()
        };
        tree.step(folder, name, false, &mut 0)
    }

    fn root(&self) -> Result<Rc<Folder>> {
        Ok(Rc::new(Folder {
            path: String::new(),
            real_path: String::new(),
            parent: None,
            standing: Standing::Ordinary,
            gitignore: ignore::patterns(self.grant, "")?,
        }))
    }

    /// Follows a relative path, counting in `links` those that it passes.
    fn follow(&self, start: &Rc<Folder>, path: &str, links: &mut u32) -> Result<Node> {
        if path.starts_with('/') {
            return Err(HIDDEN);
        }
        let mut node = Node::Folder(start.clone());
        let mut names = path.split('/').peekable();
        while let Some(name) = names.next() {
            let Node::Folder(folder) = node else {
                return Err(HIDDEN);
            };
            node = match name {
                "" | "." => Node::Folder(folder),
                ".." => Node::Folder(folder.parent.clone().ok_or(HIDDEN)?),
                _ => self.look_up(&folder, name, names.peek().is_some(), links)?,
            };
        }
        Ok(node)
    }

    /// Like `step`, but a name that leads nowhere may be stored in another Unicode form.
    fn look_up(
        &self,
        folder: &Rc<Folder>,
        name: &str,
        passing_through: bool,
        links: &mut u32,
    ) -> Result<Node> {
        let mut outcome = self.step(folder, name, passing_through, links);
        let is_absent = |outcome: &Result<Node>| outcome.as_ref().is_err_and(Fault::is_absence);
        if is_absent(&outcome) && !name.is_ascii() {
            for Entry { name: stored, .. } in self.listing(folder)?.iter() {
                if is_absent(&outcome) && stored != name && spelling::is_equivalent(stored, name) {
                    outcome = self.step(folder, stored, passing_through, links);
                }
            }
        }
        outcome
    }

    /// Goes to the entry with this name, or to where it leads.
    fn step(
        &self,
        folder: &Rc<Folder>,
        name: &str,
        passing_through: bool,
        links: &mut u32,
    ) -> Result<Node> {
        let path = folder.path_of(name);
        // Before the disk is touched, or its errors and changes would tell that the entry exists.
        if self.judge(folder, &path, false).is_none() && self.judge(folder, &path, true).is_none() {
            return Err(HIDDEN);
        }
        let mut real_path = folder.real_path_of(name);
        let mut probe = self.probe(&real_path, passing_through)?;
        if let Probe::Link { target } = &probe
            && let Some(stored) = volume::stored_path(self.grant, &folder.real_path, name, target)?
        {
            probe = self.probe(&stored, passing_through)?;
            real_path = stored;
        }
        match probe {
            Probe::Link { mut target } => {
                *links += 1;
                if *links > MAX_LINKS {
                    return Err(Fault(ErrorCode::Loop));
                }
                if passing_through {
                    target.push('/');
                }
                let node = self.follow(folder, &target, links)?;
                self.admit(folder, &path, matches!(node, Node::Folder(_)))?;
                Ok(node)
            }
            Probe::File(stat) => {
                self.admit(folder, &path, false)?;
                Ok(Node::File { real_path, stat })
            }
            Probe::Folder => {
                let standing = self.admit(folder, &path, true)?;
                self.enter(folder, name, &real_path, standing)
                    .map(Node::Folder)
            }
        }
    }

    /// A folder that is only passed through is probed with `link_target`, so that a new file in it
    /// does not invalidate the results for its other files.
    fn probe(&self, real_path: &str, passing_through: bool) -> Result<Probe> {
        if !passing_through {
            let stat = self.grant.stat(real_path)?;
            match stat.kind {
                Kind::RegularFile => return Ok(Probe::File(stat)),
                Kind::Directory => return Ok(Probe::Folder),
                Kind::SymbolicLink => {}
                _ => return Err(HIDDEN),
            }
        }
        let target = self.grant.link_target(real_path)?;
        Ok(target.map_or(Probe::Folder, |target| Probe::Link { target }))
    }

    /// Judges a path that did not come from a listing. Some file systems ignore case and accents' forms,
    /// so a name that resembles a hidden one must be spelt exactly as its folder spells it.
    fn admit(&self, folder: &Folder, path: &str, is_folder: bool) -> Result<Standing> {
        let standing = self.judge(folder, path, is_folder).ok_or(HIDDEN)?;
        let candidate = Candidate::new(path, is_folder);
        let is_doubtful = self.rules.may_hide_another_spelling(candidate)
            || self.roles.may_restrict_another_spelling(path)
            || folder
                .gitignores(candidate)
                .any(|(patterns, seen)| patterns.may_hide_another_spelling(seen));
        if is_doubtful && !self.is_spelt_exactly(folder, candidate.name())? {
            return Err(HIDDEN);
        }
        Ok(standing)
    }

    fn is_spelt_exactly(&self, folder: &Folder, name: &str) -> Result<bool> {
        if name.is_ascii() && self.case_matters(folder, name) {
            return Ok(true);
        }
        Ok(self
            .listing(folder)?
            .binary_search_by(|entry| entry.name.as_str().cmp(name))
            .is_ok())
    }

    fn listing(&self, folder: &Folder) -> Result<Rc<[Entry]>> {
        let mut listings = self.listings.borrow_mut();
        if !listings.contains_key(&folder.path) {
            let entries = self.grant.open_folder(&folder.real_path)?.entries()?;
            listings.insert(folder.path.clone(), entries.into());
        }
        Ok(Rc::clone(&listings[&folder.path]))
    }

    /// Whether changing the name's case leads nowhere. That spares a listing of the folder.
    fn case_matters(&self, folder: &Folder, name: &str) -> bool {
        let is_absent = |other: &str| {
            self.grant
                .link_target(&folder.real_path_of(other))
                .is_err_and(|fault| fault.is_absence())
        };
        [name.to_ascii_uppercase(), name.to_ascii_lowercase()]
            .iter()
            .any(|other| other != name && is_absent(other))
    }

    fn judge(&self, folder: &Folder, path: &str, is_folder: bool) -> Option<Standing> {
        if self.grant.covered.iter().any(|covered| covered == path) {
            return None;
        }
        let candidate = Candidate::new(path, is_folder);
        let verdict = || {
            folder
                .gitignores(candidate)
                .find_map(|(patterns, seen)| patterns.verdict(seen))
        };
        self.rules
            .judge(candidate, folder.standing, || verdict() == Some(true))
            .filter(|_| self.roles.admit(self.viewer, path))
    }

    fn enter(
        &self,
        parent: &Rc<Folder>,
        name: &str,
        real_path: &str,
        standing: Standing,
    ) -> Result<Rc<Folder>> {
        let real_path = format!("{real_path}/");
        Ok(Rc::new(Folder {
            path: parent.path_of(name) + "/",
            parent: Some(Rc::clone(parent)),
            standing,
            gitignore: ignore::patterns(self.grant, &real_path)?,
            real_path,
        }))
    }
}

impl Folder {
    pub fn path_of(&self, name: &str) -> String {
        [&self.path, name].concat()
    }

    fn real_path_of(&self, name: &str) -> String {
        [&self.real_path, name].concat()
    }

    /// The patterns that govern an entry, nearest first, each with the entry as its folder sees it.
    fn gitignores<'a>(
        &'a self,
        entry: Candidate<'a>,
    ) -> impl Iterator<Item = (&'a Patterns, Candidate<'a>)> {
        let folders = iter::successors(Some(self), |folder| folder.parent.as_deref());
        folders.map(move |folder| (&folder.gitignore, entry.seen_from(&folder.path)))
    }
}

/// An entry that has just gone is not worth a line.
fn report_skipped(path: &str, fault: &Fault) {
    if !matches!(fault.0, ErrorCode::NoEntry | ErrorCode::NotDirectory) {
        eprintln!("skipped {path:?}: {fault}");
    }
}
