//! A scope as bubblewrap's options: new namespaces, and one mount for each place, outermost first.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::system::SYSTEM;
use crate::command::process::masks::Mask;
use crate::command::{Launch, Rule, Scope};

/// bubblewrap's own limit, which counts the command's too.
pub const MAX_ARGUMENTS: usize = 9000;

/// The places that need nothing but a mount on top of what the sandbox already shows there, outermost first.
pub fn masks(scope: &Scope) -> BTreeMap<&Path, Mask> {
    let mut masks: BTreeMap<&Path, Mask> = scope.pins().into_iter().map(|folder| (folder, Mask::Pin)).collect();
    for (path, rule) in scope.places().filter(|(path, _)| !scope.is_substituted(path)) {
        if !rule.hides() && scope.is_layered(path) {
            masks.insert(path, Mask::Layer { is_writable: rule == Rule::Write });
            continue;
        }
        let is_shown = path
            .parent()
            .and_then(|above| scope.around(above))
            .is_some_and(|(place, rule)| !rule.hides() && !scope.stand_ins.contains_key(place));
        let mut beneath = scope.beneath(path).map(|(_, rule)| rule);
        let mask = match rule {
            Rule::Read | Rule::Git if beneath.all(|rule| rule != Rule::Write) => Mask::ReadOnly,
            Rule::HiddenFolder if beneath.all(Rule::hides) => Mask::HideFolder,
            Rule::HiddenFile => Mask::HideFile,
            _ => continue,
        };
        masks.extend(is_shown.then_some((path, mask)));
    }
    masks
}

/// It leaves out the places in `masks`, which the host covers itself. `descriptor` gives the number of an open handle on a
/// place, or None to have it bound by name.
pub fn options<E>(
    scope: &Scope,
    launch: &Launch,
    masks: &BTreeMap<&Path, Mask>,
    mut descriptor: impl FnMut(&Path) -> Result<Option<i32>, E>,
) -> Result<Vec<OsString>, E> {
    let mut options = Options::default();
    // Without `--cap-drop`, root could take the masks off. The supervisor has already left the host's terminal.
    options.add("--unshare-all --die-with-parent --cap-drop ALL", []);
    if scope.network || launch.namespace.is_some() {
        options.add("--share-net", []);
    }
    let root = Path::new("/");
    let mut sealed = vec![Path::new("/dev")];
    match scope.rule_at(root) {
        Some(Rule::Write) => options.add("--bind / /", []),
        rule if scope.reads_all || rule == Some(Rule::Read) => options.add("--ro-bind / /", []),
        _ => {
            SYSTEM.iter().for_each(|folder| options.add("--ro-bind-try", [folder.as_ref(), folder.as_ref()]));
            sealed.push(root);
        }
    }
    options.add("--proc /proc --dev /dev --tmpfs /dev/shm", []);

    // A mount point cannot be renamed, so binding a folder onto itself pins it.
    let pins = scope.pins().into_iter().map(|folder| (folder, Rule::Write));
    let places: BTreeMap<&Path, Rule> =
        pins.chain(scope.places()).filter(|(path, _)| *path != root && !masks.contains_key(path)).collect();
    for (path, rule) in places {
        let bind = if rule == Rule::Write { "--bind" } else { "--ro-bind" };
        let source = scope.source_of(path);
        match rule {
            // Bound without device access, so opening it is denied.
            Rule::HiddenFile => options.add("--ro-bind /dev/null", [path.as_ref()]),
            Rule::HiddenFolder if path.parent().and_then(|above| scope.rule_at(above)) == Some(rule) => {}
            Rule::HiddenFolder => {
                options.add("--tmpfs", [path.as_ref()]);
                sealed.push(path);
            }
            _ => match descriptor(&source)? {
                Some(fd) => options.add(&format!("{bind}-fd {fd}"), [path.as_ref()]),
                None => options.add(bind, [source.as_ref(), path.as_ref()]),
            },
        }
    }
    scope.links().for_each(|(target, place)| options.add("--symlink", [target.as_ref(), place.as_ref()]));
    if scope.rule_at(Path::new("/run")) == Some(Rule::HiddenFolder) {
        let needed = SYSTEM.iter().filter(|folder| folder.starts_with("/run/"));
        needed.for_each(|folder| options.add("--ro-bind-try", [folder.as_ref(), folder.as_ref()]));
    }
    // Last, since the places inside them needed mount points made.
    sealed.into_iter().for_each(|path| options.add("--remount-ro", [path.as_ref()]));
    // Not in bubblewrap's own environment, where an LD_PRELOAD would run unconfined.
    for (name, value) in &launch.env {
        let shown_at = scope.stand_ins.iter().find(|(_, ours)| ours.as_os_str() == value);
        options.add("--setenv", [name, shown_at.map_or(value, |(own, _)| own.as_os_str())]);
    }
    options.add("--chdir", [scope.start_for(&launch.cwd).as_ref()]);
    Ok(options.0)
}

#[derive(Default)]
struct Options(Vec<OsString>);

impl Options {
    fn add<const N: usize>(&mut self, words: &str, values: [&OsStr; N]) {
        self.0.extend(words.split(' ').map(OsStr::new).chain(values).map(OsString::from));
    }
}

pub fn gaps(binds_handles: bool, takes_masks: bool) -> Vec<String> {
    let mut gaps = vec![
        "Under bubblewrap a command can connect to a Unix socket that it can see. Those in /run, /tmp and \
         XDG_RUNTIME_DIR are hidden; abstract ones are reachable only with `network`.",
    ];
    gaps.extend((!binds_handles).then_some(
        "This bubblewrap has no --bind-fd, so a running command can redirect a folder of one that is starting by \
         swapping in a link. Upgrade it.",
    ));
    gaps.extend((!takes_masks).then_some(
        "Here the host cannot add mounts to a sandbox, which needs Linux 5.12. So at most about 2,900 places can be \
         hidden, slowly, and one that is deleted just as a command starts can come back empty.",
    ));
    gaps.into_iter().map(str::to_owned).collect()
}
