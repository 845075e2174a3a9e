//! Gathers the ignore rules that are in force where a walk is.

use super::settings::Walk;
use super::walked::{Reason, Walked};
use crate::boundary::folder::Folder;
use crate::boundary::gate::Gate;
use crate::boundary::mount::Mount;
use crate::boundary::overlay::{Drafted, NoDrafts};
use crate::boundary::place::{Found, Place};
use crate::boundary::rules::{GITIGNORE, Ignored, Ignores, LeftOut, MAX_GITIGNORE_BYTES};
use crate::disk::Dir;
use crate::error::Result;
use crate::path::WorkPath;
use crate::task::Task;

/// Which of them a folder may have. A listing rules most out, which saves looking for them.
#[derive(Clone, Copy)]
pub(super) struct RuleFiles {
    pub dot_git: bool,
    pub gitignore: bool,
}

const UNLISTED: RuleFiles = RuleFiles { dot_git: true, gitignore: true };

impl Walk<'_> {
    /// Whether a bare walk would pass over this directory, or all in it that git does not track.
    pub fn is_ignored_dir(&self, place: &Place) -> Result<bool> {
        let Found::Dir(folder) = place.found() else { return Ok(false) };
        let dir = folder.as_ref().map(|folder| &folder.0);
        let mount = self.gate.mount(place.path().mount())?;
        let (above, ignored) = self.ignores_at(mount, place.path(), true, &mut Walked::default())?;
        Ok(ignored.is_some() || self.ignores_all_in(mount, place.path(), dir, &above))
    }

    /// The rules in force in the directory that holds `path`, and whether they ignore it or a directory above it.
    pub(super) fn ignores_at(
        &self,
        mount: &Mount,
        path: &WorkPath,
        is_dir: bool,
        walked: &mut Walked,
    ) -> Result<(Ignores, Option<Reason>)> {
        let mut ignores = mount.rules.ignores();
        let mut dir = Some(self.gate.root(mount.name())?.clone());
        for above in path.ancestors() {
            if !above.is_root() {
                if ignores.check(&above.rel(), true).is_some() {
                    return Ok((ignores, Some(Reason::Ignored)));
                }
                dir = dir.and_then(|dir| dir.open_beneath(above.name()).ok());
            }
            ignores = self.rules_inside(mount, (&above, dir.as_ref()), UNLISTED, &ignores, walked);
        }
        let ignored = if path.is_root() { None } else { ignores.check(&path.rel(), is_dir).map(reason) };
        Ok((ignores, ignored))
    }

    /// Whether `path` is ignored in all but name: by `dist/**`, by a `*` in its own `.gitignore`, or as a folder that
    /// walks enter only for the files that git tracks.
    pub(super) fn ignores_all_in(&self, mount: &Mount, path: &WorkPath, dir: Option<&Dir>, above: &Ignores) -> bool {
        const ANY_NAME: &str = "\u{1}";
        let Some(parent) = path.parent() else { return false };
        let inside = self.rules_inside(mount, (path, dir), UNLISTED, above, &mut Walked::default());
        let ignores_any_name =
            |rules: &Ignores, dir: &WorkPath| rules.check(&dir.join(ANY_NAME).rel(), false).is_some();
        inside.is_in_ignored_folder() || (ignores_any_name(&inside, path) && !ignores_any_name(above, &parent))
    }

    /// The rules for a folder's entries, from those for the folder itself.
    pub(super) fn rules_inside(
        &self,
        mount: &Mount,
        (path, dir): (&WorkPath, Option<&Dir>),
        may_have: RuleFiles,
        above: &Ignores,
        walked: &mut Walked,
    ) -> Ignores {
        let mut ignores = above.inside(&path.rel());
        let has_dot_git = || may_have.dot_git && dir.is_some_and(|dir| dir.stat(".git").is_ok());
        if mount.may_start_repository(path, has_dot_git) {
            let repository = self.gate.repository(path);
            if let Some(repository) = &repository {
                ignores = repository.applied(&ignores, &path.rel());
            }
            walked.repositories.note(path.clone(), repository);
        }
        if let Some(bytes) = may_have.gitignore.then(|| self.read_gitignore(mount, path, dir)).flatten() {
            ignores = ignores.with_gitignore(&path.rel(), &bytes);
            walked.gitignores.push((path.clone(), bytes));
        }
        ignores
    }

    /// The file is used as rules and never served, so an include that does not cover it is no obstacle to a host
    /// that asked for `gitignore`. An exclude is.
    fn read_gitignore(&self, mount: &Mount, folder: &WorkPath, dir: Option<&Dir>) -> Option<Vec<u8>> {
        let path = folder.join(GITIGNORE);
        let is_excluded = matches!(mount.rules.file_left_out(&path.rel()), Some(LeftOut::Excluded { .. }));
        match self.overlay.get(&path) {
            _ if !mount.uses_gitignore() || is_excluded => None,
            Some(Drafted::File) => self.overlay.content(&path).ok(),
            Some(_) => None,
            None => dir?.read_regular(GITIGNORE, MAX_GITIGNORE_BYTES).ok()?,
        }
    }
}

pub(super) fn has_gitignore(dir: &Dir, text: &[u8]) -> bool {
    dir.read_regular(GITIGNORE, MAX_GITIGNORE_BYTES).is_ok_and(|now| now.as_deref() == Some(text))
}

pub(super) fn reason(ignored: Ignored) -> Reason {
    match ignored {
        Ignored::EditorFile => Reason::EditorFile,
        Ignored::Rule => Reason::Ignored,
    }
}

/// For asking about many single paths. Each folder's rules stay as they were when it was first asked about.
#[derive(Default)]
pub struct IgnoreCache(foldhash::HashMap<WorkPath, Option<Ignores>>);

impl IgnoreCache {
    pub fn is_ignored(&mut self, gate: &Gate, path: &WorkPath, is_dir: bool) -> bool {
        let Some(parent) = path.parent() else { return false };
        self.inside(gate, &parent, None).is_none_or(|rules| rules.check(&path.rel(), is_dir).is_some())
    }

    /// The same, without looking for the place's folder again.
    pub fn is_place_ignored(&mut self, gate: &Gate, place: &Place) -> bool {
        let Some(parent) = place.path().parent() else { return false };
        let rules = self.inside(gate, &parent, place.folder().ok());
        rules.is_none_or(|rules| rules.check(&place.path().rel(), place.is_dir()).is_some())
    }

    pub fn is_tracked_by_git(&mut self, gate: &Gate, file: &WorkPath) -> bool {
        file.parent()
            .is_some_and(|parent| self.inside(gate, &parent, None).is_some_and(|rules| rules.git_tracks(&file.rel())))
    }

    /// None for an ignored folder.
    fn inside(&mut self, gate: &Gate, folder: &WorkPath, open: Option<Folder>) -> Option<&Ignores> {
        if !self.0.contains_key(folder) {
            let mount = gate.find(folder.mount())?;
            let above = match folder.parent() {
                None => Some(mount.rules.ignores()),
                Some(parent) => {
                    self.inside(gate, &parent, None).filter(|it| it.check(&folder.rel(), true).is_none()).cloned()
                }
            };
            let rules = above.map(|above| {
                let dir = open.or_else(|| gate.folder(folder).ok()).map(|folder| folder.0);
                let task = Task::default();
                let walk = Walk::new(gate, &NoDrafts, &task);
                walk.rules_inside(mount, (folder, dir.as_ref()), UNLISTED, &above, &mut Walked::default())
            });
            self.0.insert(folder.clone(), rules);
        }
        self.0.get(folder)?.as_ref()
    }
}
