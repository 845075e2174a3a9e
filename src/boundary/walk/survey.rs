//! What the last complete pass could see. It tells a file that is new from one that only came to light.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::walked::Walked;
use crate::boundary::gate::Gate;
use crate::boundary::mount::{Mount, MountConfig};
use crate::boundary::repository::{Fingerprint, Repository};
use crate::boundary::rules::Ignores;
use crate::path::WorkPath;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    config: MountConfig,
    /// By directory.
    gitignores: BTreeMap<WorkPath, String>,
    /// By the directory from which each had a say.
    #[serde(default)]
    repositories: BTreeMap<WorkPath, Fingerprint>,
    /// Places that the rules showed, but whose content history did not get.
    blind: BTreeSet<WorkPath>,
}

impl Survey {
    pub fn new(gate: &Gate, mount: &Mount, walked: &Walked, oversize: &[WorkPath]) -> Survey {
        let mut survey = Survey {
            config: mount.config.clone(),
            gitignores: BTreeMap::new(),
            repositories: BTreeMap::new(),
            blind: BTreeSet::new(),
        };
        survey.add(gate, walked, oversize);
        survey
    }

    /// Whether history lacks what was there, although no rule ignores it. An oversize file is so.
    pub fn is_blind_to(&self, path: &WorkPath) -> bool {
        self.blind.contains(path)
    }

    /// For files that were moved here without history having them. Many are noted by the folder that holds them all.
    pub fn overlook(&mut self, files: &[&WorkPath]) {
        let holds_all = |folder: &WorkPath| files.iter().all(|file| file.is_within(folder));
        match files.get(100).and_then(|file| file.ancestors().rev().find(holds_all)) {
            Some(folder) => _ = self.blind.insert(folder),
            None => self.blind.extend(files.iter().map(|file| (*file).clone())),
        }
    }

    /// Adds what a pass over part of the mount met. This only ever makes more files count as adopted.
    pub fn add(&mut self, gate: &Gate, walked: &Walked, oversize: &[WorkPath]) {
        for (dir, bytes) in &walked.gitignores {
            // The text of a left-out file must not enter the store, so assume that it ignored everything.
            let text = if gate.holds(&dir.join(".gitignore")) { String::from_utf8_lossy(bytes) } else { "*".into() };
            self.gitignores.entry(dir.clone()).or_insert_with(|| text.into_owned());
        }
        for (dir, repository) in walked.repositories.iter() {
            self.repositories.entry(dir.clone()).or_insert(repository.fingerprint);
        }
        let unseen = walked.incomplete.iter().map(|place| &place.path);
        self.blind.extend(unseen.chain(&walked.hidden).chain(oversize).cloned());
    }
}

/// A survey with its rules compiled.
pub struct Hindsight<'a> {
    gate: &'a Gate,
    then: Option<(&'a Survey, Mount)>,
    ignores: foldhash::HashMap<WorkPath, Option<Ignores>>,
}

impl<'a> Hindsight<'a> {
    pub fn new(gate: &'a Gate, survey: Option<&'a Survey>) -> Hindsight<'a> {
        let then = survey.and_then(|survey| Some((survey, Mount::new(survey.config.clone()).ok()?)));
        Hindsight { gate, then, ignores: Default::default() }
    }

    /// Whether the survey's pass would have taken in a file at `path`, had there been one.
    pub fn would_have_seen(&mut self, path: &WorkPath) -> bool {
        let Some((survey, mount)) = &self.then else { return false };
        if survey.is_blind_to(path) || mount.rules.file_left_out(&path.rel()).is_some() {
            return false;
        }
        let mut ignores = Some(mount.rules.ignores());
        for dir in path.ancestors() {
            let entered = self.ignores.entry(dir).or_insert_with_key(|dir| {
                let above = ignores.filter(|_| !survey.is_blind_to(dir));
                let above = above.filter(|above| dir.is_root() || above.check(&dir.rel(), true).is_none())?;
                let mut inside = above.inside(&dir.rel());
                if let Some(then) = survey.repositories.get(dir) {
                    inside = Repository::as_it_was(self.gate.repository(dir), *then)?.applied(&inside, &dir.rel());
                }
                let text = survey.gitignores.get(dir);
                Some(text.map_or(inside.clone(), |text| inside.with_gitignore(&dir.rel(), text.as_bytes())))
            });
            ignores = entered.clone();
        }
        ignores.is_some_and(|ignores| ignores.check(&path.rel(), false).is_none())
    }
}
