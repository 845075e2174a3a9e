//! Paths as models send them: absolute, or without their mount. This only respells. The gate judges the result.

use super::gate::Gate;
use super::judge::Want;
use super::mount::absolute;
use super::overlay::Overlay;
use crate::{disk, path};

impl Gate {
    /// The one spelling of each of a call's paths. One that could mean two places, or none, is left for the gate to
    /// refuse.
    pub fn interpret(&self, given: &[&str], overlay: &dyn Overlay) -> Vec<String> {
        let homes: Vec<Option<&str>> = given.iter().map(|given| self.home_of(given, overlay)).collect();
        // A path into a new folder gives no clue to its mount. Use the mount of the call's other paths, if they agree.
        let mut shown = homes.iter().flatten();
        let shared_home = shown.next().filter(|first| shown.all(|other| other == *first)).copied();

        let respell = |(given, home): (&&str, &Option<&str>)| {
            let relative = without_leading_dots(given);
            match home.or(shared_home) {
                _ if is_absolute(given) => self.beneath_mount(given).unwrap_or_else(|| given.to_string()),
                _ if self.names_mount(relative) => relative.to_owned(),
                Some(mount) if relative.is_empty() => mount.to_owned(),
                Some(mount) => format!("{mount}/{relative}"),
                None if relative.is_empty() => String::new(),
                None => given.to_string(),
            }
        };
        given.iter().zip(&homes).map(respell).collect()
    }

    /// The workspace's spelling of an absolute path, in the innermost mount that it lies beneath. A fork's commands
    /// find it at the original's paths too.
    pub fn beneath_mount(&self, given: &str) -> Option<String> {
        let absolute = absolute(given).filter(|_| is_absolute(given))?;
        let absolute = disk::slashed(&absolute);
        let (top, names) = disk::split_path(&absolute);
        let absolute = format!("{}{}", top?, names.join("/"));
        let roots = self.mounts().flat_map(|mount| {
            let original = mount.original.as_ref().map(|original| &original.root);
            self.anchor(mount.name()).into_iter().chain(original).map(|anchor| (mount.name(), anchor))
        });
        let in_each = roots.filter_map(|(mount, anchor)| {
            let by_configured = || path::within(&absolute, &disk::slashed(&anchor.configured));
            Some((mount, path::within(&absolute, &anchor.real).or_else(by_configured)?))
        });
        let (mount, rest) = in_each.min_by_key(|(_, rest)| rest.len())?;
        Some(if rest.is_empty() { mount.to_owned() } else { format!("{mount}/{rest}") })
    }

    /// The only mount in which a path that names none makes sense.
    fn home_of(&self, given: &str, overlay: &dyn Overlay) -> Option<&str> {
        let relative = without_leading_dots(given);
        if is_absolute(given) || self.names_mount(relative) {
            return None;
        }
        let mounts: Vec<&str> = self.mounts().filter(|mount| !mount.is_scratch()).map(|mount| mount.name()).collect();
        let first = first_name(relative);
        // A bare name goes in the only mount. With a slash it does not: its first name may be a mistyped mount.
        if let [only] = mounts[..]
            && first == relative
        {
            return Some(only);
        }
        let holders_of = |inner: &str| -> Vec<&str> {
            let want = Want::Scope { follow: false, known: &|_| false };
            let holds = |mount: &&str| {
                self.locate(&format!("{mount}/{inner}"), want, overlay).is_ok_and(|place| place.exists())
            };
            mounts.iter().copied().filter(holds).collect()
        };
        let holders = Some(holders_of(relative)).filter(|all| !all.is_empty()).unwrap_or_else(|| holders_of(first));
        if let [only] = holders[..] { Some(only) } else { None }
    }

    fn names_mount(&self, relative: &str) -> bool {
        self.find(first_name(relative)).is_some()
    }
}

fn first_name(relative: &str) -> &str {
    relative.split(std::path::is_separator).next().unwrap_or_default()
}

fn is_absolute(given: &str) -> bool {
    std::path::Path::new(given).has_root()
}

fn without_leading_dots(given: &str) -> &str {
    let rest = given.trim_start_matches("./");
    if rest == "." { "" } else { rest }
}
