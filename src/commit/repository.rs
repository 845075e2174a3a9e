//! The project's repository, through git's plumbing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::boundary::{Probe, work_tree};
use crate::checkout::{Blobs, View};
use crate::disk;
use crate::error::{Code, Error, Result};
use crate::git_program::Git;
use crate::path::{WorkPath, quoted};
use crate::store::{Blob, Id, branch_ref, unique_name};
use crate::task::Task;
use crate::text::quote;

const UNFINISHED: &[&str] = &["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"];

pub struct Repository<'a> {
    pub git: Git<'a>,
    /// A private folder, removed when this is dropped.
    pub scratch: PathBuf,
    /// What is to move: `HEAD`, or a branch that is not checked out.
    target: String,
    /// Where that is now. None for one that does not exist yet.
    pub old: Option<String>,
    parent: Option<String>,
    /// The index, which is locked, if it has to follow.
    index: Option<PathBuf>,
}

/// By the path from the top of the working tree.
pub type Listing = BTreeMap<String, Listed>;

#[derive(Clone, PartialEq)]
pub struct Listed {
    pub mode: u32,
    pub id: String,
    pub is_unmerged: bool,
}

pub type Files = BTreeMap<String, Option<Blob>>;

/// The top of the working tree that a file lies in. A link on the way is not followed: it may lead out of the mount.
pub fn top_of(view: &View, file: &WorkPath) -> Result<Option<PathBuf>> {
    let entry = if let Ok(Probe::BeneathLink(link)) = view.gate.probe(file) { link } else { file.clone() };
    Ok(Path::new(&view.gate.real_path(&entry)?).parent().and_then(work_tree).map(Path::to_owned))
}

fn failure(error: io::Error) -> Error {
    Error::io(&error, "the repository")
}

pub(super) fn with_nuls<'p>(paths: impl Iterator<Item = &'p String>) -> Vec<u8> {
    paths.flat_map(|path| [path, "\0"]).collect::<String>().into()
}

pub(super) fn fields(output: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(output).split_terminator('\0').map(str::to_owned).collect()
}

fn lock_of(index: &Path) -> PathBuf {
    index.with_extension("lock")
}

impl<'a> Repository<'a> {
    /// `trusts_settings` is whether no command can have written the repository's own settings.
    pub fn of(view: &View, mut git: Git<'a>, branch: Option<&str>, trusts_settings: bool) -> Result<Repository<'a>> {
        let scratch = view.store.private_path(&unique_name()).ok_or_else(Error::closed)?;
        if !trusts_settings {
            // Git fetches a missing object by itself, with whatever program the settings name for that.
            git = git.with("GIT_ALLOW_PROTOCOL", "");
        }
        let repository = Repository::open(git, branch, scratch)?;
        if !trusts_settings {
            repository.refuse_own_filters()?;
        }
        Ok(repository)
    }

    fn open(git: Git<'a>, branch: Option<&str>, scratch: PathBuf) -> Result<Repository<'a>> {
        let found = git.try_to(&["rev-parse", "--absolute-git-dir"], Vec::new())?;
        if !found.is_success() {
            return Err(Code::InvalidArgument.error(found.failure("rev-parse").message.clone()));
        }
        let own = PathBuf::from(found.line());
        let checked_out = git.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        let other = branch.map(branch_ref).transpose()?.filter(|branch| Some(branch) != checked_out.as_ref());
        disk::create_private_dir(&scratch).map_err(failure)?;
        let target = other.clone().unwrap_or_else(|| "HEAD".to_owned());
        let mut repository = Repository { git, scratch, target, old: None, parent: None, index: None };
        match other {
            Some(branch) => repository.refuse_if_checked_out(&branch)?,
            None => repository.lock_index(&own)?,
        }
        let commit_at =
            |name: &str| repository.git.ask(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]);
        let old = commit_at(&repository.target)?;
        repository.parent = if old.is_some() { old.clone() } else { commit_at("HEAD")? };
        repository.old = old;
        Ok(repository)
    }

    fn refuse_if_checked_out(&self, branch: &str) -> Result<()> {
        let worktrees = self.git.line(&["worktree", "list", "--porcelain"], Vec::new())?;
        if worktrees.lines().any(|line| line.strip_prefix("branch ") == Some(branch)) {
            return Err(Code::Conflict
                .error(format!("{} is checked out in another worktree. Name another branch.", quoted(branch))));
        }
        Ok(())
    }

    /// As git itself does, so that no `git add` falls between reading the index and replacing it.
    fn lock_index(&mut self, own: &Path) -> Result<()> {
        if UNFINISHED.iter().any(|name| own.join(name).exists()) {
            return Err(
                Code::Conflict.error("The repository is in the middle of a merge. Finish that, or name a `branch`.")
            );
        }
        let index = own.join("index");
        File::create_new(lock_of(&index)).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => {
                Code::Changed.error("Git is at work in the repository: its index is locked. Try again.")
            }
            _ => failure(error),
        })?;
        self.index = Some(index);
        Ok(())
    }

    /// A filter is a program, and git may run it on any file when it writes the index.
    fn refuse_own_filters(&self) -> Result<()> {
        let settings = self.git.ask(&["config", "--show-scope", "--name-only", "--get-regexp", "^filter[.]"])?;
        if settings.unwrap_or_default().lines().any(|line| line.starts_with("local") || line.starts_with("worktree")) {
            return Err(Code::CommandNotAllowed.error(
                "The repository's own settings name a filter, which a command may have written under `writableGit`. \
                 Move it to your global git settings, or commit with git.",
            ));
        }
        Ok(())
    }

    /// Those that git does not track, and has been told to ignore.
    pub fn ignored<'p>(&self, paths: impl Iterator<Item = &'p String>) -> Result<BTreeSet<String>> {
        // The dot keeps a name that starts with a colon from being read as a pattern.
        let paths: Vec<String> = paths.map(|path| format!("./{path}")).collect();
        let ran = self.git.try_to(&["check-ignore", "-z", "--stdin"], with_nuls(paths.iter()))?;
        // It ends with 1 if none is ignored. Otherwise it has stopped at some path, and says nothing of the later ones.
        if !matches!(ran.exit_code, Some(0 | 1)) {
            return Err(ran.failure("check-ignore"));
        }
        Ok(fields(&ran.stdout).iter().map(|path| path.strip_prefix("./").unwrap_or(path).to_owned()).collect())
    }

    fn with_index(&self, name: &str) -> Git<'a> {
        self.git.with("GIT_INDEX_FILE", self.scratch.join(name))
    }

    /// What the parent commit has.
    pub fn committed(&self) -> Result<Listing> {
        self.listing_of(self.parent.as_deref())
    }

    pub fn listing_of(&self, commit: Option<&str>) -> Result<Listing> {
        let git = self.with_index("committed");
        git.run(&["read-tree", commit.unwrap_or("--empty")], Vec::new())?;
        list(&git)
    }

    /// None where the index is left alone.
    pub fn staged(&self) -> Result<Option<Listing>> {
        self.index.as_ref().map(|_| list(&self.git)).transpose()
    }

    /// Those of the paths that it has. A submodule is a link to nowhere, with which nothing merges.
    pub fn read<'p>(&self, listing: &Listing, paths: impl Iterator<Item = &'p String>, blobs: Blobs) -> Result<Files> {
        let listed: Vec<(&String, &Listed)> = paths.filter_map(|path| Some((path, listing.get(path)?))).collect();
        let contents = contents(&self.git, listed.iter().map(|(_, listed)| listed.id.as_str()))?;
        let file = |((path, listed), bytes): ((&String, &Listed), Vec<u8>)| {
            let id = Id::of_blob(&[])?;
            let like = if listed.mode & 0o777 != 0 { Blob::file(id, listed.mode & 0o777) } else { Blob::link(id) };
            Ok((path.clone(), Some(blobs.add(bytes, like)?)))
        };
        listed.into_iter().zip(contents).map(file).collect()
    }

    /// The file as it was before the last commit that changed it.
    pub fn before_last_change(&self, path: &str, blobs: Blobs) -> Result<Option<Blob>> {
        let Some(parent) = &self.parent else { return Ok(None) };
        let literal = format!(":(literal){path}");
        let last = self.git.line(&["rev-list", "-1", parent, "--", &literal], Vec::new())?;
        let entry = self.git.ask(&["ls-tree", &format!("{last}^"), "--", &literal])?.unwrap_or_default();
        let [mode, _, id, ..] = entry.split([' ', '\t']).collect::<Vec<_>>()[..] else { return Ok(None) };
        let listed =
            Listed { mode: u32::from_str_radix(mode, 8).unwrap_or_default(), id: id.to_owned(), is_unmerged: false };
        let listing = Listing::from([(path.to_owned(), listed)]);
        Ok(self.read(&listing, listing.keys(), blobs)?.into_values().next().flatten())
    }

    /// Makes the commit, and moves the target and the index. Returns its id.
    pub fn commit(
        &self,
        author: &Git,
        message: &str,
        [committed, staged]: [&Files; 2],
        blobs: Blobs,
    ) -> Result<String> {
        let tree = self.with_index("committed");
        self.update(&tree, committed, blobs)?;
        let tree = tree.line(&["write-tree"], Vec::new())?;
        let parents = self.parent.iter().flat_map(|parent| ["-p", parent]);
        let args: Vec<&str> = ["commit-tree", &tree].into_iter().chain(parents).collect();
        let id = author.line(&args, format!("{}\n", message.trim_end()).into())?;
        let reason = format!("commit: {:.100}", message.lines().next().unwrap_or_default());
        self.move_to(Some(&id), (author, &reason), staged, blobs).map(|()| id)
    }

    /// With no `id`, the target is left with no commit.
    pub fn move_to(&self, id: Option<&str>, (git, reason): (&Git, &str), staged: &Files, blobs: Blobs) -> Result<()> {
        if let Some(index) = &self.index {
            // With its time, by which git tells the entries that are too young to trust.
            let copy = self.scratch.join("staged");
            copy_with_time(index, &copy).or_else(|error| if index.exists() { Err(failure(error)) } else { Ok(()) })?;
            self.update(&self.with_index("staged"), staged, blobs)?;
            copy_with_time(&copy, &lock_of(index)).map_err(failure)?;
        }
        let change = id.map_or(["-d", &self.target], |id| [&self.target, id]);
        let args = [&["update-ref", "-m", reason][..], &change, &[self.old.as_deref().unwrap_or_default()]].concat();
        let to_the_end = Task::default();
        git.under(&to_the_end).run(&args, Vec::new()).map(drop)
    }

    /// After the target has moved.
    pub fn replace_index(mut self) -> Result<()> {
        self.index.take().map_or(Ok(()), |index| disk::replace_file(lock_of(&index), &index).map_err(failure))
    }

    fn update(&self, index: &Git, files: &Files, blobs: Blobs) -> Result<()> {
        let mut names = String::new();
        for (at, blob) in files.values().flatten().enumerate() {
            let file = self.scratch.join(at.to_string());
            fs::write(&file, blobs.read(blob.id)?).map_err(failure)?;
            names += &format!("{}\n", quote(&file.to_string_lossy()));
        }
        let ids = self.git.line(&["hash-object", "-w", "--no-filters", "--stdin-paths"], names.into())?;
        let mut ids = ids.lines();
        // A removal needs an id of zeros, as long as the repository's ids. With no parent nothing is removed.
        let none = "0".repeat(self.parent.as_ref().map_or(0, String::len));
        let mut entries: Vec<(u32, &str, &String)> = Vec::new();
        for (path, blob) in files {
            entries.push(blob.map_or((0, &none, path), |blob| (blob.git_mode(), ids.next().unwrap_or_default(), path)));
        }
        // Removals first, as a file may take a folder's name.
        entries.sort_by_key(|(mode, ..)| *mode != 0);
        let input: String = entries.iter().map(|(mode, id, path)| format!("{mode:o} {id}\t{path}\0")).collect();
        index.run(&["update-index", "--force-write-index", "-z", "--index-info"], input.into()).map(drop)
    }
}

impl Drop for Repository<'_> {
    fn drop(&mut self) {
        self.index.iter().for_each(|index| _ = fs::remove_file(lock_of(index)));
        _ = disk::remove_tree(&self.scratch);
    }
}

fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(from.metadata()?.modified()?)
}

fn list(git: &Git) -> Result<Listing> {
    let output = git.run(&["ls-files", "--stage", "-z"], Vec::new())?;
    let parse = |line: &[u8]| {
        let (fields, path) = str::from_utf8(line).ok()?.split_once('\t')?;
        let [mode, id, stage] = fields.split(' ').collect::<Vec<_>>()[..] else { return None };
        Some((
            path.to_owned(),
            Listed { mode: u32::from_str_radix(mode, 8).ok()?, id: id.to_owned(), is_unmerged: stage != "0" },
        ))
    };
    Ok(output.split(|byte| *byte == 0).filter_map(parse).collect())
}

/// Empty for an object that the repository does not have, as a submodule's commit.
pub fn contents<'i>(git: &Git, ids: impl Iterator<Item = &'i str>) -> Result<Vec<Vec<u8>>> {
    let output = git.run(&["cat-file", "--batch"], ids.flat_map(|id| [id, "\n"]).collect::<String>().into())?;
    let mut rest = &output[..];
    let mut contents = Vec::new();
    while let Some(end) = memchr::memchr(b'\n', rest) {
        let size = String::from_utf8_lossy(&rest[..end]).rsplit(' ').next().and_then(|size| size.parse::<usize>().ok());
        let (content, after) = rest[end + 1..].split_at_checked(size.map_or(0, |size| size + 1)).unwrap_or_default();
        contents.push(content[..content.len().saturating_sub(1)].to_vec());
        rest = after;
    }
    Ok(contents)
}
