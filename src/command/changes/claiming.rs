//! What happens before a traced call goes on: what somebody else has changed in its file is taken in, or the file goes
//! to the trash, and the file is claimed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::recording::{Changing, Recording};
use super::sight::blob_on_disk;
use super::touches::Touches;
use crate::boundary::Place;
use crate::checkout::Context;
use crate::command::process::trace::{Effect, Thread};
use crate::disk::Kind;
use crate::path::WorkPath;
use crate::store::{Stamp, Standing, Word};
use crate::task::Task;

/// How long a call waits for the store, and how long once such a wait has been in vain.
const PATIENCE: Duration = Duration::from_secs(2);
const SHORT_PATIENCE: Duration = Duration::from_millis(10);

/// One place of a call.
struct Touch<'a> {
    place: &'a Place,
    effect: Effect,
    is_folder: bool,
    /// It is a file that history covers.
    is_tracked: bool,
    is_ignored: bool,
    /// It has a change of somebody else's that history lacks.
    is_ahead: bool,
}

impl Recording {
    pub(super) fn claim(&mut self, thread: Thread, touches: &Touches) {
        let mut all: Vec<Touch> =
            touches.effective().map(|(place, effect)| self.judge(place, *effect, touches.makes_folder)).collect();
        let ahead: BTreeSet<WorkPath> = all.iter().filter(|it| it.is_ahead).map(|it| it.place.path().clone()).collect();
        if !ahead.is_empty() && self.store_now(&ahead) {
            all.iter_mut().for_each(|touch| touch.is_ahead = false);
        }
        let mut has_claimed = false;
        for touch in all {
            has_claimed |= self.touch(thread, touch, touches);
        }
        if has_claimed {
            self.say_all();
        }
    }

    fn judge<'a>(&mut self, place: &'a Place, effect: Effect, makes_folder: bool) -> Touch<'a> {
        let is_folder = makes_folder || place.is_dir();
        let is_tracked = !is_folder && self.sight.gate.tracks(place.path());
        let is_ignored = !makes_folder && self.sight.is_ignored(place);
        let is_ahead = is_tracked && !is_ignored && self.is_ahead(place, effect);
        Touch { place, effect, is_folder, is_tracked, is_ignored, is_ahead }
    }

    fn is_ahead(&mut self, place: &Place, effect: Effect) -> bool {
        let path = place.path();
        let leaf = place.leaf();
        let is_own = match self.changing.get(path).and_then(|changing| changing.claim) {
            Some((_, Standing::Open(inode))) if leaf.is_none_or(|meta| meta.inode != inode) => false,
            Some((claimed_at, _)) => effect.keeps_content() || !self.has_later_claim(path, claimed_at),
            None => self.sealed.remove(path) == Some(leaf.as_ref().map(Stamp::of_file)),
        };
        let is_as_at_start = |recording: &Recording| match (leaf, recording.sight.in_history(path)) {
            (None, None) => true,
            (Some(meta), Some(_)) => meta.was_settled_at(recording.author.started_at),
            _ => false,
        };
        if is_own || self.sight.gate.is_oversize(path, leaf) || is_as_at_start(self) {
            return false;
        }
        self.sight.refresh();
        self.sight.in_history(path) != leaf.and_then(|meta| blob_on_disk(place, &meta))
            || (leaf.is_some() && self.sight.in_history(path).is_none())
    }

    fn has_later_claim(&self, path: &WorkPath, claimed_at: u64) -> bool {
        let notices = self.cx.store().authors.read();
        notices.is_ok_and(|notices| {
            notices.iter().filter_map(|posted| posted.claim_on(path)).any(|claim| claim.made_at > claimed_at)
        })
    }

    /// Takes these files into history while the command's call waits. Returns whether that worked.
    fn store_now(&mut self, paths: &BTreeSet<WorkPath>) -> bool {
        self.say_all();
        let patience = if self.was_store_busy { SHORT_PATIENCE } else { PATIENCE };
        let cx = Context { task: Arc::new(Task::within(patience)), ..self.cx.clone() };
        self.was_store_busy = cx.transact(|txn| cx.checkout.store_touched(txn, paths)).is_err();
        self.sight.refresh();
        !self.was_store_busy
    }

    /// Returns whether it made a claim.
    fn touch(&mut self, thread: Thread, touch: Touch, touches: &Touches) -> bool {
        let Touch { place, effect, is_folder, is_tracked, is_ignored, is_ahead } = touch;
        let path = place.path();
        let gate = &self.sight.gate;
        let Some(mount) = gate.find(path.mount()) else { return false };
        let leaf = place.leaf();
        if path.name() == ".gitignore" {
            self.has_changed_rules = true;
            self.unsaid.extend(path.parent().filter(|_| leaf.is_some()).map(Word::ChangesRules));
        }
        let was_oversize = self.sight.gate.is_oversize(path, leaf);
        let is_moved_folder = touches.moved_to.contains(path);
        let is_historys = if is_moved_folder { mount.has_history() } else { is_tracked };
        let is_claimed = is_historys && (!is_ignored || self.has_changed_rules);
        let is_in_history = is_tracked && self.sight.in_history(path).is_some();
        let is_passed_over = is_tracked && leaf.is_some() && (was_oversize || !is_in_history);
        if mount.has_history() && matches!(effect, Effect::Remove | Effect::SetMode(_)) {
            self.trash.note_ownership(gate, place, false);
        }
        let is_watched = match is_folder {
            true => mount.has_history() && self.trash.before_folder(gate, place, effect),
            false => self.trash.before(gate, place, effect, is_passed_over, is_in_history),
        };
        if is_ahead && !is_passed_over {
            self.trash.set_aside(place);
        }
        let may_plant =
            mount.rules.has_protect() && (is_moved_folder || (!is_folder && mount.protects(path, Kind::Link)));
        if !is_claimed && !is_watched && !may_plant {
            return false;
        }
        let was_absent = !place.exists();
        let first = Changing {
            thread,
            call: 0,
            first_ticks: Default::default(),
            claim: None,
            through: None,
            opens: None,
            was_absent,
            was_oversize,
            is_moved_folder: false,
            replaced: None,
        };
        let changing = self.changing.entry(path.clone()).or_insert(first);
        changing.thread = thread;
        changing.call = self.calls;
        changing.first_ticks.set(None);
        changing.opens.iter_mut().for_each(|opens| opens.check_place(place));
        if is_moved_folder {
            let is_first = !std::mem::replace(&mut changing.is_moved_folder, true);
            changing.replaced = place.identity().filter(|now| is_first || changing.replaced == Some(*now));
        }
        changing.through = touches.named.clone().filter(|named| named != path).or(changing.through.take());
        if !is_claimed || (changing.claim.is_some() && effect.keeps_content()) {
            return false;
        }
        let now = UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64);
        let is_mixed = is_ahead || changing.claim.is_some_and(|(_, standing)| standing == Standing::Mixed);
        changing.claim = Some((now, if is_mixed { Standing::Mixed } else { Standing::Changing }));
        self.unsaid.push(Word::Claims(path.clone(), now));
        self.unsaid.extend((was_absent && is_ignored).then(|| Word::Creates(path.clone())));
        self.unsaid.extend(is_mixed.then(|| Word::Is(path.clone(), Standing::Mixed)));
        true
    }
}
