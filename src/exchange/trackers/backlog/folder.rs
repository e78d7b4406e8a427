//! The task files of an import. They are copied once, so that each reading finds the same.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

use super::id::{DRAFT_PREFIX, Id, USUAL_PREFIX};
use super::layout::{Layout, is_config, reading, shelf_at, text_at, whole_text};
use super::project::Project;
use super::task_file::{Shelf, TaskFile, split, starts_like_one};
use crate::error::{Error, OrCannot, Result};
use crate::exchange::input::Input;
use crate::exchange::record::{FileFacts, Visit};
use crate::exchange::syntax::yaml::text_of;
use crate::model::RowPlaces;
use crate::spool::Spooled;

pub struct TaskFiles {
    files: Spooled<TaskFile>,
    names: Vec<String>,
    project: Project,
    milestones: HashMap<Id, String>,
    /// The files and folders of the project that were not read as tasks.
    left_out: Vec<String>,
}

impl TaskFiles {
    fn of(layout: Option<Layout>, encoding: &'static Encoding) -> Self {
        let milestones = layout
            .as_ref()
            .map(|layout| milestones(&layout.root, encoding));
        Self {
            files: Spooled::new(),
            names: Vec::new(),
            project: layout.map(|layout| layout.project).unwrap_or_default(),
            milestones: milestones.unwrap_or_default(),
            left_out: Vec::new(),
        }
    }

    /// Takes one task. If `path` is in a project, the task is read as it would be with the rest.
    pub fn of_file(input: &mut Input, path: &Path, encoding: &'static Encoding) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { Path::new("stdin") } else { path }.display();
        let text = input.text(whole_text).map_err(|fault| fault.at(&name))?;
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        let is_file = !is_stdin && path.is_file();
        let layout = is_file
            .then(|| Layout::around(&folder, encoding))
            .transpose()?;
        let shelf = layout.as_ref().and_then(|layout| shelf_at(layout.part));
        let mut files = Self::of(layout, encoding);
        // In a project each file is one task, though it may quote another.
        if files.project.name.is_none() && text.matches("---\nid:").nth(1).is_some() {
            return Err(
                Error::invalid(format!("{name} has several task files in one"))
                    .hint("name their folder instead, like `claimq import backlog`"),
            );
        }
        files.push(name.to_string(), shelf.unwrap_or(Shelf::Tasks), text)?;
        Ok(files)
    }

    pub fn of_folder(folder: &Path, encoding: &'static Encoding) -> Result<Self> {
        let layout = Layout::of_folder(folder, encoding)?;
        let (root, mut listing) = (layout.root.clone(), Listing::default());
        listing.enter(&layout, Path::new(""), Shelf::Tasks)?;
        // Of two files with one id, the one that is still in use comes first, and so gets the links.
        listing.files.sort();
        let is_draft = |id: &Id| id.prefix == DRAFT_PREFIX;
        (listing.files).sort_by_key(|(id, ..)| id.as_ref().is_some_and(is_draft));
        let mut files = Self::of(Some(layout), encoding);
        for (id, shelf, path) in listing.files {
            let name = path.display().to_string();
            let text = text_at(&root.join(path), encoding).map_err(|fault| fault.at(&name))?;
            let prefixes = [files.project.prefix(), USUAL_PREFIX, DRAFT_PREFIX];
            let is_named_as_one = id.is_some_and(|id| prefixes.contains(&&*id.prefix));
            if is_named_as_one || starts_like_one(text.lines()) {
                files.push(name, shelf, text)?;
            } else {
                listing.left_out.push(name);
            }
        }
        if files.names.is_empty() && files.project.name.is_none() {
            let fault = format!("{} is a folder with no Backlog.md tasks", folder.display());
            return Err(Error::invalid(fault).hint(
                "name a file to import; for a task for each file of a folder, use `find FOLDER \
                 -type f -print0 | claimq import -0`",
            ));
        }
        listing.left_out.sort();
        files.left_out = listing.left_out;
        Ok(files)
    }

    fn push(&mut self, name: String, shelf: Shelf, text: String) -> Result<()> {
        self.names.push(name);
        self.files.push(&TaskFile { shelf, text })
    }

    pub fn places(&self) -> RowPlaces {
        RowPlaces::Files(self.names.as_slice().into())
    }

    pub fn read(&mut self, visit: Visit) -> Result<FileFacts> {
        let mut number = 0;
        self.files.each(|file| {
            number += 1;
            visit(number, file.record(&self.project, &self.milestones))
        })?;
        Ok(FileFacts {
            left_out: self.left_out.clone(),
            lacks_project: self.project.name.is_none(),
            ..FileFacts::default()
        })
    }
}

/// What a project's folder has, by paths from its root.
#[derive(Default)]
struct Listing {
    /// The Markdown files, each after the id in its name.
    files: Vec<(Option<Id>, Shelf, PathBuf)>,
    left_out: Vec<String>,
}

impl Listing {
    /// Only shelves are entered, so no link can lead in a circle.
    fn enter(&mut self, layout: &Layout, folder: &Path, shelf: Shelf) -> Result<()> {
        for name in names_in(&layout.root.join(folder))? {
            let path = folder.join(&name);
            let (whole, is_named) = (layout.root.join(&path), path.starts_with(layout.part));
            let is_on_the_way = is_named || layout.part.starts_with(&path);
            let is_markdown = name
                .extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("md"));
            if whole.is_dir() {
                match shelf_at(&path).filter(|_| is_on_the_way) {
                    Some(shelf) => self.enter(layout, &path, shelf)?,
                    None if is_unused(&whole) => {}
                    None => self.left_out.push(format!("{}/", path.display())),
                }
            } else if is_named && is_markdown && whole.is_file() {
                let id = Id::of_file_name(&name.to_string_lossy());
                self.files.push((id, shelf, path));
            } else if !is_config(&path) {
                self.left_out.push(path.display().to_string());
            }
        }
        Ok(())
    }
}

/// A new project has empty folders, and `archive/` has more of them inside.
fn is_unused(folder: &Path) -> bool {
    let is_empty = |name| names_in(&folder.join(name)).is_ok_and(|names| names.is_empty());
    names_in(folder).is_ok_and(|names| names.into_iter().all(is_empty))
}

/// Hidden files, and the readme that Backlog.md has put in each folder, are nobody's work.
fn names_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).or_cannot(reading(folder))? {
        let name = entry.or_cannot(reading(folder))?.file_name();
        if !name.as_encoded_bytes().starts_with(b".") && !name.eq_ignore_ascii_case("readme.md") {
            names.push(name.into());
        }
    }
    Ok(names)
}

/// A task names its milestone by an id like `m-2`, which means nothing once the folder is gone. A
/// milestone that cannot be read stops nothing, since the task still has that id.
fn milestones(root: &Path, encoding: &'static Encoding) -> HashMap<Id, String> {
    let titled = |path: PathBuf| {
        let text = path.is_file().then(|| text_at(&path, encoding))?.ok()?;
        let (fields, _) = split(&text).ok()?;
        let id = Id::parse(&text_of(fields.get("id")?)?)?;
        Some((id, text_of(fields.get("title")?)?))
    };
    let folders = ["archive/milestones", "milestones"].map(|folder| root.join(folder));
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    entries.filter_map(|entry| titled(entry.path())).collect()
}
