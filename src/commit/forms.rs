//! A repository may hold a file in another form than the disk does: with other line ends, or through a filter.

use std::collections::BTreeSet;

use super::repository::{Repository, contents, fields, with_nuls};
use crate::checkout::Blobs;
use crate::error::{Error, Result};
use crate::store::Blob;

pub struct Forms<'a> {
    repository: &'a Repository<'a>,
    /// The paths with an attribute that can change any content.
    converted: BTreeSet<String>,
}

impl<'a> Forms<'a> {
    pub fn of<'p>(repository: &'a Repository, paths: impl Iterator<Item = &'p String>) -> Result<Forms<'a>> {
        let args = ["check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding"];
        let answers = fields(&repository.git.run(&args, with_nuls(paths))?);
        let is_set = |[_, _, value]: &&[String; 3]| !["unspecified", "unset"].contains(&value.as_str());
        let converted = answers.as_chunks().0.iter().filter(is_set).map(|[path, ..]| path.clone()).collect();
        Ok(Forms { repository, converted })
    }

    /// The file as git would store it. `committed` is what it has there now.
    pub fn stored(&self, path: &str, blob: Blob, committed: Option<Blob>, blobs: Blobs) -> Result<Blob> {
        let blob = if blob.link { blob } else { Blob::file(blob.id, blob.git_mode() & 0o777) };
        let has_crlf = |bytes: &[u8]| memchr::memmem::find(bytes, b"\r\n").is_some();
        let bytes = blobs.read(blob.id)?;
        // Git leaves the line ends of a file that it already has with CRLF.
        let may_differ = self.converted.contains(path) || (has_crlf(&bytes) && !has_crlf(&blobs.content(committed)?));
        if blob.link || !may_differ {
            return Ok(blob);
        }
        // Not among the repository's objects, since it may have a person's uncommitted lines.
        let objects = self.repository.scratch.join("objects");
        std::fs::create_dir_all(&objects).map_err(|error| Error::io(&error, "the store"))?;
        let git = self.repository.git.with("GIT_OBJECT_DIRECTORY", objects);
        let id = git.line(&["hash-object", "-w", "--stdin", &format!("--path={path}")], bytes)?;
        blobs.add(contents(&git, [id.as_str()].into_iter())?.concat(), blob)
    }
}
