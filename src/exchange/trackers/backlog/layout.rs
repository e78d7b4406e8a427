//! Where a project keeps its settings and its files, given any path into it.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

use super::project::Project;
use super::task_file::Shelf;
use crate::error::{OrCannot, Result};
use crate::exchange::text_input::{self, TextInput};
use crate::model::too_long;

/// This leaves room for the largest description and payload, and for many comments.
const FILE_BYTES: usize = 4 << 20;
const USUAL_FOLDERS: [&str; 2] = ["backlog", ".backlog"];
const CONFIGS: [&str; 2] = ["config.yml", "config.yaml"];
/// These settings are at the top of the repository, and name the folder.
const OUTER_CONFIG: &str = "backlog.config.yml";
/// A path comes before any that it ends with.
const SHELVES: [(&str, Shelf); 7] = [
    ("archive/tasks", Shelf::Archive),
    ("archive/drafts", Shelf::Archive),
    ("archive", Shelf::Archive),
    ("tasks", Shelf::Tasks),
    ("completed", Shelf::Completed),
    ("drafts", Shelf::Drafts),
    ("", Shelf::Tasks),
];

pub struct Layout {
    /// The folder that has `tasks/` in it, or any other that has task files.
    pub root: PathBuf,
    /// The part of `root` that was named, which is empty for all of it.
    pub part: &'static Path,
    pub project: Project,
}

impl Layout {
    /// `folder` is a repository, its backlog, one of the backlog's folders, or any other.
    pub fn of_folder(folder: &Path, encoding: &'static Encoding) -> Result<Self> {
        let outer = config(&folder.join(OUTER_CONFIG), encoding)?;
        let inner = backlog_in(folder, &outer.unwrap_or_default());
        Self::around(inner.as_deref().unwrap_or(folder), encoding)
    }

    /// Finds the project that the files of `folder` belong to.
    pub fn around(folder: &Path, encoding: &'static Encoding) -> Result<Self> {
        let folder = fs::canonicalize(folder).or_cannot(reading(folder))?;
        for (part, _) in SHELVES {
            let part = Path::new(part);
            let above = folder.ancestors().nth(part.components().count());
            let Some(root) = above.filter(|_| folder.ends_with(part)) else {
                continue;
            };
            let project = settings_of(root, encoding)?;
            if project.is_some() || root.join("tasks").is_dir() {
                return Ok(Self {
                    root: root.to_owned(),
                    part,
                    project: project.unwrap_or_default(),
                });
            }
        }
        Ok(Self {
            root: folder,
            part: Path::new(""),
            project: Project::default(),
        })
    }
}

/// `folder` is a path from the root.
pub fn shelf_at(folder: &Path) -> Option<Shelf> {
    let found = SHELVES.iter().find(|(path, _)| folder == Path::new(path));
    found.map(|(_, shelf)| *shelf)
}

pub fn is_config(path: &Path) -> bool {
    CONFIGS.iter().any(|name| path == Path::new(name))
}

fn backlog_in(repository: &Path, outer: &Project) -> Option<PathBuf> {
    let names = outer.folder.as_deref().into_iter().chain(USUAL_FOLDERS);
    let mut folders = names.filter_map(|name| fs::canonicalize(repository.join(name)).ok());
    folders.find(|folder| {
        let mut signs = CONFIGS.iter().chain(&["tasks"]);
        signs.any(|name| folder.join(name).exists())
    })
}

fn settings_of(root: &Path, encoding: &'static Encoding) -> Result<Option<Project>> {
    for above in root.ancestors() {
        if let Some(outer) = config(&above.join(OUTER_CONFIG), encoding)?
            && backlog_in(above, &outer).as_deref() == Some(root)
        {
            return Ok(Some(outer));
        }
    }
    let mut own = CONFIGS
        .iter()
        .map(|name| config(&root.join(name), encoding));
    own.find_map(Result::transpose).transpose()
}

/// Another program's `config.yml` has no project's name.
fn config(path: &Path, encoding: &'static Encoding) -> Result<Option<Project>> {
    if !path.is_file() {
        return Ok(None);
    }
    let project = text_at(path, encoding).and_then(|text| Project::of_config(&text));
    let project = project.map_err(|fault| fault.at(path.display()))?;
    Ok(project.name.is_some().then_some(project))
}

pub fn reading(path: &Path) -> String {
    format!("read {}", path.display())
}

pub fn text_at(path: &Path, encoding: &'static Encoding) -> Result<String> {
    let file = File::open(path).or_cannot("read the file")?;
    text_input::decode(Box::new(file), encoding, whole_text)
}

pub fn whole_text(source: &mut TextInput) -> Result<String> {
    let mut bytes = Vec::new();
    let mut start = source.take(FILE_BYTES as u64 + 1);
    start.read_to_end(&mut bytes).or_cannot("read the file")?;
    if bytes.len() > FILE_BYTES {
        let hint = "keep large data in a file of its own, and give the task its path";
        return Err(too_long("file", FILE_BYTES, hint));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
