//! Finds the versions that changed one path. It reads only the trees on the way there, and on every core.

use gix::objs::{Kind, TreeRefIter};
use rayon::prelude::*;

use super::id::{Id, SHA1};
use super::objects::Objects;
use super::tree_cache::Node;
use super::version::Commit;
use crate::error::Result;
use crate::path::{WorkPath, spells_git_file};
use crate::pool;
use crate::task::Task;

/// A caller that wants only the latest few should not pay for thousands.
const BATCHES: std::ops::RangeInclusive<usize> = 64..=2048;
const VERSIONS_PER_TURN: usize = 64;

/// What a version has at the path, and of its records of modes.
type State = [Option<Node>; 2];

/// For each folder on the way: the tree that was last met there, and what that led to.
type Trail = Vec<Option<(Id, Option<Node>)>>;

impl Objects {
    /// Visits, newest first, every version that changed the path, and a few that may have. It stops at a false.
    pub fn visit_changes_of(
        &self,
        start: Option<Id>,
        path: &WorkPath,
        task: &Task,
        mut visit: impl FnMut(Commit) -> Result<bool>,
    ) -> Result<()> {
        let names: Vec<&str> = path.as_str().split('/').collect();
        let mut ancestry = self.ancestry(start);
        let mut size = *BATCHES.start();
        let mut batch: Vec<Commit> = ancestry.by_ref().take(size).collect::<Result<_>>()?;
        let mut child: Option<(Commit, State)> = None;
        while !batch.is_empty() {
            task.check()?;
            size = (2 * size).min(*BATCHES.end());
            let read_next = || ancestry.by_ref().take(size).collect::<Result<Vec<_>>>();
            let look = || {
                batch.par_chunks(VERSIONS_PER_TURN).map(|turn| self.states(turn, &names)).collect::<Result<Vec<_>>>()
            };
            let (next, states) = pool::for_reads(|| rayon::join(read_next, look));
            for (commit, state) in batch.into_iter().zip(states?.concat()) {
                if let Some((child, _)) = child.replace((commit, state)).filter(|(_, later)| *later != state)
                    && !visit(child)?
                {
                    return Ok(());
                }
            }
            batch = next?;
        }
        child.filter(|(_, [node, _])| node.is_some()).map_or(Ok(()), |(first, _)| visit(first).map(drop))
    }

    fn states(&self, versions: &[Commit], names: &[&str]) -> Result<Vec<State>> {
        let mut trail: Trail = vec![None; names.len()];
        let state = |version: &Commit| {
            let root = self.read(version.tree, Kind::Tree)?;
            Ok([self.follow(entry_in(&root, names[0]), &names[1..], &mut trail)?, entry_in(&root, ".mountkeep")])
        };
        versions.iter().map(state).collect()
    }

    fn follow(
        &self,
        node: Option<Node>,
        names: &[&str],
        trail: &mut [Option<(Id, Option<Node>)>],
    ) -> Result<Option<Node>> {
        let Some((name, rest)) = names.split_first() else { return Ok(node) };
        let Some(tree) = node.and_then(Node::dir) else { return Ok(None) };
        if let Some((_, found)) = trail[0].filter(|(known, _)| *known == tree) {
            return Ok(found);
        }
        // Such a name may be stored in another spelling, which only the slower way knows.
        let child = match spells_git_file(name) {
            true => self.node(Some(tree), name)?,
            false => entry_in(&self.read(tree, Kind::Tree)?, name),
        };
        let found = self.follow(child, rest, &mut trail[1..])?;
        trail[0] = Some((tree, found));
        Ok(found)
    }
}

fn entry_in(tree: &[u8], name: &str) -> Option<Node> {
    let entry = TreeRefIter::from_bytes(tree, SHA1).flatten().find(|entry| entry.filename == name)?;
    Some(Node { mode: entry.mode, id: Id(entry.oid.to_owned()) })
}
