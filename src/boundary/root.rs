//! Whether a mount's root is still the directory that it was.

use std::io;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::disk::{self, Dir, Identity};

/// A root as it was recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub configured: String,
    pub real: String,
    pub identity: Identity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum RootState {
    Available,
    Missing,
    Redirected,
    Invalid,
}

/// A root as it is now.
#[derive(Clone)]
pub(super) struct Root {
    pub state: RootState,
    /// Only when available.
    pub dir: Option<Dir>,
    /// The directory that the configured path leads to, wherever that is.
    pub now: Option<Anchor>,
}

impl Anchor {
    pub fn at(configured: &str) -> io::Result<Anchor> {
        Ok(Anchor::open(configured, disk::real_path(configured)?)?.0)
    }

    fn open(configured: &str, real: String) -> io::Result<(Anchor, Dir)> {
        let dir = Dir::open_real(&real)?;
        Ok((Anchor { configured: configured.to_owned(), identity: dir.identity()?, real }, dir))
    }

    /// `has_history` is asked only about a new, empty directory, which is most likely a volume that did not mount.
    pub(super) fn check(&self, has_history: impl FnOnce() -> bool) -> Root {
        // The quick case: if the configured path is the real one and opens through no link, it need not be resolved.
        if self.configured == disk::host_form(&self.real)
            && let Ok((now, dir)) = Anchor::open(&self.configured, self.real.clone())
            && now.identity == self.identity
        {
            return Root { state: RootState::Available, dir: Some(dir), now: Some(now) };
        }
        let (now, dir) = match disk::real_path(&self.configured).map(|real| Anchor::open(&self.configured, real)) {
            Ok(Ok(opened)) => opened,
            Ok(Err(error)) if error.kind() == io::ErrorKind::NotADirectory => return Root::gone(RootState::Invalid),
            _ => return Root::gone(RootState::Missing),
        };
        let is_respelled =
            || Dir::open_real(&self.real).is_ok() && disk::real_path(&self.real).is_ok_and(|real| real == now.real);
        let state = if now.real != self.real && !is_respelled() {
            RootState::Redirected
        } else if now.identity != self.identity && dir.list().is_ok_and(|names| names.is_empty()) && has_history() {
            RootState::Missing
        } else {
            RootState::Available
        };
        Root { state, dir: (state == RootState::Available).then_some(dir), now: Some(now) }
    }
}

impl Root {
    /// The same folder as another mount table shows it.
    pub(super) fn seen_from(self, top: Option<&Dir>) -> Root {
        let Some(now) = self.now.as_ref().filter(|_| self.dir.is_some()) else { return self };
        let dir = top.and_then(|top| top.open_beneath(now.real.trim_start_matches('/')).ok());
        match dir.filter(|dir| dir.identity().is_ok_and(|identity| identity == now.identity)) {
            Some(dir) => Root { dir: Some(dir), ..self },
            None => Root::gone(RootState::Missing),
        }
    }

    fn gone(state: RootState) -> Root {
        Root { state, dir: None, now: None }
    }
}
