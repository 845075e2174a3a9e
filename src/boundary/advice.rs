//! The path that a caller most likely meant. Each guess goes through the gate, so advice names nothing left out.

use super::gate::Gate;
use super::judge::Want;
use super::overlay::{NoDrafts, Overlay};
use super::place::{Found, Place};
use crate::error::{Code, Error};
use crate::path::{WorkPath, loosely_folded, quoted};

const ANY_SCOPE: Want = Want::Scope { follow: false, known: &|_| false };

impl Gate {
    pub(super) fn mount_list(&self) -> String {
        let names: Vec<&str> = self.mounts().map(|mount| mount.name()).collect();
        match names.is_empty() {
            true => "The workspace has no mounts.".to_owned(),
            false => format!("A path is \"<mount>/<path inside it>\", and the mounts are: {}.", names.join(", ")),
        }
    }

    pub(super) fn unknown_mount(&self, given: &str) -> Error {
        let message = format!("{} names no mount. {}", quoted(given), self.mount_list());
        let in_only_mount = || {
            let [only] = self.mounts().filter(|mount| !mount.is_scratch()).collect::<Vec<_>>()[..] else { return None };
            self.reachable(&format!("{}/{given}", only.name())).filter(|_| given.contains('/'))
        };
        match self.meant_by(given) {
            Some(path) => Code::UnknownMount.error(message).at(given).use_instead(path),
            None => {
                let hint =
                    in_only_mount().map(|place| format!(" For a new folder, write {}.", quoted(place.path.as_str())));
                Code::UnknownMount.error(message + &hint.unwrap_or_default()).at(given)
            }
        }
    }

    fn meant_by(&self, given: &str) -> Option<WorkPath> {
        let relative = given.trim_start_matches("./").trim_start_matches('/');
        let (first, rest) = relative.split_once('/').unwrap_or((relative, ""));
        let by_host_path = self.beneath_mount(given).and_then(|path| self.reachable(&path));
        let by_mount_name = || {
            let mount = self.mounts().find(|mount| mount.name().eq_ignore_ascii_case(first))?;
            self.reachable(&format!("{}/{rest}", mount.name()))
        };
        let by_existing_file = || {
            let in_each = self.mounts().filter_map(|mount| self.reachable(&format!("{}/{given}", mount.name())));
            let mut existing = in_each.filter(Place::exists);
            existing.next().filter(|_| existing.next().is_none())
        };
        by_host_path.or_else(by_mount_name).or_else(by_existing_file).map(|place| place.path)
    }

    /// `given` must start with a mount's name.
    fn reachable(&self, given: &str) -> Option<Place> {
        match self.locate(given, ANY_SCOPE, &NoDrafts) {
            Err(error) if error.code == Code::OtherMount => {
                self.locate(error.use_path.as_ref()?, ANY_SCOPE, &NoDrafts).ok()
            }
            place => place.ok(),
        }
    }

    /// For a place where nothing is. Names a file that differs only in case, Unicode form or kind of space.
    pub fn not_found(&self, place: &Place, overlay: &dyn Overlay) -> Error {
        if matches!(place.found, Found::Blocked(_)) {
            return place.blocked();
        }
        // A project may have a folder of its mount's own name, as `app/app`.
        let one_deeper = || {
            let deeper = WorkPath::root(place.path.mount()).join(place.path.as_str());
            self.locate(deeper.as_str(), ANY_SCOPE, overlay).ok().filter(Place::exists).map(|place| place.path)
        };
        match self.near_miss(&place.path, overlay).or_else(one_deeper) {
            Some(meant) => {
                place.error(Code::NotFound, "does not exist, but a name very like it does.").use_instead(meant)
            }
            None => place.io(&std::io::ErrorKind::NotFound.into()),
        }
    }

    fn near_miss(&self, path: &WorkPath, overlay: &dyn Overlay) -> Option<WorkPath> {
        let locate = |path: &WorkPath| self.locate(path.as_str(), ANY_SCOPE, overlay).ok().filter(Place::exists);
        let mut here = locate(&WorkPath::root(path.mount()))?;
        for name in path.rel().segments() {
            let Found::Dir(dir) = &here.found else { return None };
            here = locate(&here.path.join(name)).or_else(|| {
                let on_disk = dir.iter().flat_map(|dir| dir.0.names().unwrap_or_default());
                let drafts =
                    overlay.beneath(&here.path).filter_map(|(draft, _)| draft.within(&here.path)?.split('/').next());
                let key = loosely_folded(name);
                let alike = on_disk.chain(drafts.map(str::to_owned)).filter(|other| loosely_folded(other) == key);
                alike.filter_map(|other| locate(&here.path.join(&other))).min_by(|a, b| a.path.cmp(&b.path))
            })?;
        }
        Some(here.path).filter(|meant| meant != path)
    }
}
