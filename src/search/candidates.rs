//! The files that a search has to consider: from the watcher's catalog where the barrier proves it, else by a walk.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::index::{ContentIndex, index_in_background};
use super::matching::Need;
use crate::boundary::{Ignoring, Place, Walk, WalkEntry, Walked, Want};
use crate::checkout::{Context, Proven, ScanCaches, View};
use crate::disk::Kind;
use crate::error::{Code, Result};
use crate::path::WorkPath;
use crate::pool;
use crate::store::Id;

/// Past this many changes, one walk is quicker than checking each.
const MAX_CHANGED: usize = 200;

/// One search of one folder.
pub(super) struct Candidates<'a> {
    pub cx: &'a Context,
    pub view: &'a View<'a>,
    pub walk: Walk<'a>,
    pub place: &'a Place,
    pub admits: &'a (dyn Fn(&WorkPath) -> bool + Sync),
    /// For `grep`, which has no use for links, nor for files that cannot meet this.
    pub need: Option<(&'a Need, &'a Arc<ContentIndex>)>,
}

impl Candidates<'_> {
    /// The files and links that `admits` accepts, in no order.
    pub fn find(&self) -> Result<Walked> {
        if let Some(proven) = self.proven()?
            && let Some(mut walked) = self.look_again(&proven.changed)?
        {
            walked.entries.retain(|entry| self.takes(entry));
            self.add_unchanged(&proven, &mut walked.entries);
            return Ok(walked);
        }
        self.walk_all()
    }

    fn takes(&self, entry: &WalkEntry) -> bool {
        entry.kind != Kind::Dir && (self.admits)(entry.path())
    }

    /// The catalog, with the outermost paths beneath the place where it may be wrong or a draft lies over it.
    fn proven(&self) -> Result<Option<Proven>> {
        let Some(watcher) = self.cx.checkout.watcher() else { return Ok(None) };
        let scope = self.place.path();
        let may_serve = self.place.is_dir() && watcher.proven(scope.mount()).is_some();
        if !may_serve || (!scope.is_root() && self.walk.is_ignored_dir(self.place)?) || !watcher.barrier() {
            return Ok(None);
        }
        watcher.check_repositories(&self.view.gate, scope.mount());
        let Some(Proven { catalog, mut changed }) = watcher.proven(scope.mount()) else { return Ok(None) };
        changed.extend(catalog.read().unsure.iter().cloned());
        for (path, draft) in self.view.drafts_within(&WorkPath::root(scope.mount())) {
            if draft.conflict.is_some() || path.name() == ".gitignore" {
                return Ok(None);
            }
            changed.insert(path);
        }
        let is_outermost =
            |path: &&WorkPath| path.is_within(scope) && !path.ancestors().any(|above| changed.contains(&above));
        let outermost: BTreeSet<WorkPath> = changed.iter().filter(is_outermost).cloned().collect();
        let is_of_use = outermost.len() <= MAX_CHANGED && !changed.iter().any(|path| scope.is_within(path));
        Ok(is_of_use.then_some(Proven { catalog, changed: outermost }))
    }

    /// What is at the paths now. None if only a whole walk can tell that, or can give the right error.
    fn look_again(&self, paths: &BTreeSet<WorkPath>) -> Result<Option<Walked>> {
        let walk = Walk { ignoring: Ignoring::Everywhere, ..self.walk };
        let mut walked = Walked::default();
        for path in paths {
            match self.view.locate(path.as_str(), Want::Scope { follow: false, known: &|_| true }) {
                Ok(place) if place.path() != path => {}
                Ok(place) if place.is_dir() => walked.absorb(pool::for_reads(|| walk.run(&place))?),
                Ok(place) => walked.absorb(walk.run(&place)?),
                Err(error) if matches!(error.code, Code::OutsideInclude | Code::OtherMount) => {}
                Err(_) => return Ok(None),
            }
        }
        Ok(Some(walked))
    }

    fn add_unchanged(&self, Proven { catalog, changed }: &Proven, entries: &mut Vec<WalkEntry>) {
        let view = self.view;
        let admits = self.admits;
        let filtering = self.need.map(|(need, index)| index.start_filtering(need));
        let catalog = catalog.read();
        let wanted = |&(path, &(kind, id)): &(&WorkPath, &(Kind, Option<Id>))| {
            let entry = || WalkEntry::remembered(path.clone(), kind);
            let is_wanted = match kind {
                // Whether a link is passed over depends on other files than itself.
                Kind::Link => filtering.is_none() && admits(path) && !view.gate.link_is_hidden(path, view),
                _ => admits(path) && (id.is_none() || filtering.as_ref().is_none_or(|it| it.may_match(id, entry))),
            };
            (is_wanted && !changed.iter().any(|changed| path.is_within(changed))).then(entry)
        };
        let files: Vec<_> = catalog.files.range(self.place.path().beneath()).collect();
        pool::for_reads(|| entries.par_extend(files.par_iter().with_min_len(512).filter_map(wanted)));
        filtering.into_iter().for_each(|filtering| index_in_background(self.cx, filtering));
    }

    /// With no barrier, a file's stat data has to vouch for its hash.
    fn walk_all(&self) -> Result<Walked> {
        let need = self.need.filter(|(need, _)| need.is_selective());
        let walk = Walk { stat: need.is_some(), ..self.walk };
        let place = self.place;
        let mut walked = pool::for_reads(|| walk.run(place))?;
        walked.entries.retain(|entry| self.takes(entry));
        // A pass locks the cache while it runs. Rather than wait for it, search without the index.
        let Some(((need, index), caches)) = need.and_then(|need| Some((need, self.cx.checkout.caches.try_lock()?)))
        else {
            return Ok(walked);
        };
        let ScanCaches { stats, searched, .. } = &*caches;
        let filtering = index.start_filtering(need);
        let limit = self.view.gate.mount(place.path().mount())?.max_file_size();
        walked.entries.retain(|entry| match entry.meta {
            Some(meta) if meta.kind == Kind::File && meta.size <= limit => filtering
                .may_match([stats, searched].iter().find_map(|known| known.get(entry.path(), &meta)), || entry.clone()),
            _ => true,
        });
        index_in_background(self.cx, filtering);
        Ok(walked)
    }
}
