//! Finding, listing and removing forks.

use super::copy::Inventory;
use super::merge::has_unmerged_work;
use super::record::refs_of;
use super::spares::{ForkDirectory, Site};
use crate::checkout::{Context, Txn};
use crate::disk::Dir;
use crate::error::{Code, Error, Result};
use crate::options::Preview;
use crate::path::quoted;
use crate::runs::RunSummary;
use crate::store::{ForkRecord, MAIN, RunRecord, StatCache, Update, now_ms};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    Discard,
    /// For a fork that no caller has seen. Its id may be used again.
    Abandon,
    /// What disposing a fork does.
    IfMerged,
}

fn unknown(id: &str) -> Error {
    Code::UnknownId.error(format!("There is no fork {}. `forks` lists them.", quoted(id)))
}

/// Newest first.
pub fn list_forks(cx: &Context) -> Result<Vec<RunSummary>> {
    let view = cx.view()?;
    let ids = view.state.checkouts.keys().filter(|id| *id != MAIN);
    let mut runs = ids.map(|id| view.run(id)).collect::<Result<Vec<_>>>()?;
    runs.sort_by_key(|run| std::cmp::Reverse(run.number));
    Ok(runs.into_iter().map(RunSummary::from).collect())
}

pub fn find_fork(cx: &Context, id: &str) -> Result<ForkRecord> {
    cx.store().state()?.checkout(id).fork.clone().ok_or_else(|| unknown(id))
}

/// What is left of a fork once the store has forgotten it.
struct Remains {
    run: RunRecord,
    /// Where its tree is.
    site: Site,
    /// Where that goes to be removed.
    bin: Site,
    /// Where it goes instead to be a spare, with what was copied into it.
    spare: Option<(Site, Inventory)>,
}

/// Its jobs must have ended. False if the fork stays. Removing one that is gone does nothing.
pub fn remove(cx: &Context, home: &ForkDirectory, removal: Removal) -> Result<bool> {
    let forget = |txn: &mut Txn| {
        let store = cx.store();
        let mut run = cx.own_run(&txn.view)?;
        let Some(directory) = txn.view.state.checkout(&run.id).fork.as_ref().map(|fork| fork.directory.clone()) else {
            return Ok(None);
        };
        refs_of(run.number).into_iter().for_each(|name| txn.update(Update::Ref { name, id: None }));
        txn.update(Update::Head { checkout: run.id.clone(), name: None });
        run.ended_at = Some(now_ms());
        txn.runs()?.save(&run)?;
        if removal == Removal::Abandon {
            txn.runs()?.free_id(&run)?;
        }
        store.hand_on_seen(&run, &run, txn.runs()?)?;

        let beside = || Site::new(store, directory.rsplit_once('/').map_or("", |(parent, _)| parent));
        // Only Linux can tell that no other host's job is still at work in the tree.
        let may_spare = removal != Removal::Abandon && (cfg!(target_os = "linux") || txn.writer.others()?.is_empty());
        let inventory = home.inventory_to_keep(&directory).filter(|_| may_spare);
        let spare = inventory.map(|inventory| beside().map(|site| (site, inventory))).transpose()?;
        Ok(Some(Remains {
            run,
            bin: beside()?,
            spare,
            site: Site { note: store.clean_up_later(&directory)?, directory },
        }))
    };
    // Decide and remove under one lock, so that no other caller can write to the fork in between.
    let mut remains = None;
    let stays = cx.locked(|lock| {
        if removal == Removal::IfMerged && has_unmerged_work(cx, lock)? {
            return Ok(true);
        }
        remains = cx.as_host().transact_in(lock, &Preview::default(), forget)?;
        remains.iter().for_each(|remains| StatCache::remove(&lock.writer, &remains.run.id));
        Ok(false)
    })?;
    if let Some(remains) = remains {
        clear_away(cx, home, remains, removal);
    }
    Ok(!stays)
}

/// Takes the tree from its path at once. Unless it is small, the rest is done in the background.
fn clear_away(cx: &Context, home: &ForkDirectory, Remains { run, site, bin, spare }: Remains, removal: Removal) {
    let store = cx.store();
    store.forget_glimpses(run.number);
    let mut layers = cx.checkout.release();
    let is_large = || layers.is_some() || Dir::open_real(&site.directory).is_ok_and(|dir| dir.is_large());
    let goes_later = spare.is_some() || (removal != Removal::Abandon && is_large());
    let destination = spare.as_ref().map_or(&bin, |(site, _)| site);
    // On Windows this fails while a program works in the tree.
    let has_moved = goes_later && std::fs::rename(&site.directory, &destination.directory).is_ok();
    site.note.carry_out(store);
    cx.checkout.scratch.remove(&run);
    let spare = spare
        .map(|(site, inventory)| home.keep(site, if has_moved { inventory } else { Vec::new() }, &bin, layers.take()));
    let finish = move |cx: &Context| {
        spare.inspect(|spare| spare.scrub());
        drop(layers);
        bin.note.carry_out(cx.store());
    };
    if goes_later { _ = cx.in_background(finish) } else { finish(cx) }
}
