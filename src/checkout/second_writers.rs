//! Files that somebody else has had open for writing while a traced command had.

use super::credit::Aftermath;
use super::txn::Txn;
use crate::error::Result;
use crate::store::Posted;

impl Txn<'_> {
    /// A notice goes with its command, so the run has to remember.
    pub(super) fn note_shared(&mut self) -> Result<()> {
        let of_run = |posted: &Posted| Some((posted.author.run_number()?, posted.shared.clone()));
        let notices = self.view.store.authors.read()?;
        let shared: Vec<_> = notices.iter().filter(|posted| !posted.shared.is_empty()).filter_map(of_run).collect();
        drop(notices);
        for (run, paths) in shared {
            Aftermath::amend(self.runs()?, run, |aftermath| aftermath.shared.extend(paths))?;
        }
        Ok(())
    }

    /// While a command holds a file, nothing tells its trace of somebody who keeps that file open too. This looks
    /// through every process, which is too slow for each pass.
    #[cfg(target_os = "linux")]
    pub fn find_second_writers(&self) -> Result<()> {
        use crate::store::{Standing, Word};

        let notices = self.view.store.authors.read()?;
        let running = || notices.iter().filter(|posted| posted.ended_at.is_none());
        let supervisors = running().filter_map(|posted| posted.supervisor).collect();
        for posted in running() {
            for (path, claim) in posted.claims.iter().filter(|(path, _)| !posted.shared.contains(*path)) {
                if let Standing::Open(inode) = claim.standing
                    && crate::disk::has_writer_outside(path.name(), inode, &supervisors)
                {
                    posted.say(&[Word::Shares(path.clone())]);
                }
            }
        }
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    pub fn find_second_writers(&self) -> Result<()> {
        Ok(())
    }
}
