//! Tells from a failed command's output what the sandbox refused it, and which setting would grant that.

use std::io::ErrorKind::PermissionDenied;
use std::path::{Component, Path, PathBuf};

use super::in_fork::HIDDEN_NOTE;
use super::sandbox::Sandbox;
use super::scope::{Rule, Scope};
use crate::boundary::{Gate, IgnoreCache, LeftOut};
use crate::path::{WorkPath, quoted};

/// What programs say when the kernel turns them away.
const SIGNS_OF_A_MOUNT: &[&str] = &["read-only file system", "erofs", "resource busy", "ebusy"];
/// Under bubblewrap these are the sandbox's doing only at a hidden file. The last two are git's words for one.
const SIGNS_OF_A_DENIAL: &[&str] =
    &["permission denied", "not permitted", "eacces", "eperm", "only add regular files", "unsupported file type"];
/// How npm and Node's `mkdir` tell of a read-only place. They have other causes too, so they count only with such a path.
const HINTS_OF_A_MOUNT: &[&str] = &["error writing to the directory", "no such file or directory, mkdir"];
const SIGNS_OF_NO_NETWORK: &[&str] =
    &["unreachable", "resolve host", "name resolution", "eai_again", " enotfound", "enetunreach", "dns error"];
const SIGNS_OF_NO_SERVER: &[&str] = &["connection refused", "econnrefused", "couldn't connect", "could not connect"];
const OTHER_SIGNS: &[&str] = &["cross-device", "bwrap:", "sandbox-exec:"];
const CACHE_NAMES: &[&str] = &[".cache", ".npm", "pnpm", ".cargo", "Caches", "uv"];
const MOST_LINES: usize = 50;

const IN_GENERAL: &str = "a command writes only where it was granted and in $TMPDIR, cannot change .git or read \
                          left-out files, and has a network only if the host allows it.";

/// What one command was confined to.
pub struct Advisor {
    pub scope: Scope,
    pub gate: Gate,
    pub cwd: PathBuf,
    pub has_preset: bool,
    pub has_proxy: bool,
    pub shares_loopback: bool,
    pub runs_git: bool,
    /// Its exit code is that of a pipeline's last stage, which may hide a failure.
    pub has_pipe: bool,
    pub sandbox: Sandbox,
}

impl Advisor {
    pub fn advise(&self, output: &str, has_failed: bool) -> Option<String> {
        let tracked = if self.runs_git { tracked_but_excluded(&self.gate, &self.scope) } else { Vec::new() };
        if let Some(path) = tracked.iter().find(|path| output.contains(path.name())) {
            return Some(tell_of_tracked(path));
        }
        if self.scope.fork.is_some() && output.contains("this-folder-is-a-fork") {
            return Some("Git has a repository only in a fork that was made with `complete`.".to_owned());
        }
        let lowered = output.to_ascii_lowercase();
        let says = |signs: &[&str]| has_failed && signs.iter().any(|sign| lowered.contains(sign));
        let cause = (has_failed || self.has_pipe).then(|| self.refused_place(output)).flatten().or_else(|| {
            Some(
                match () {
                    () if says(SIGNS_OF_NO_NETWORK) && self.has_proxy => {
                        "the only way out is the proxy in $https_proxy, to the hosts in `commands.network.allow`."
                    }
                    () if says(SIGNS_OF_NO_NETWORK) && !self.scope.network => {
                        "it has no network. The host can grant hosts with `commands.network`."
                    }
                    () if says(SIGNS_OF_NO_SERVER) && !self.scope.network && !self.shares_loopback => {
                        "each command has a loopback of its own. The host can set `commands.loopback: 'shared'`."
                    }
                    () if says(&["could not write index"])
                        && self.scope.places().any(|(_, rule)| rule == Rule::Git) =>
                    {
                        ".git is read-only. The host can set `commands.writableGit`."
                    }
                    () if says(SIGNS_OF_A_MOUNT) || says(OTHER_SIGNS) => IN_GENERAL,
                    () if says(SIGNS_OF_A_DENIAL) && self.sandbox != Sandbox::Bubblewrap => IN_GENERAL,
                    () => return None,
                }
                .to_owned(),
            )
        });
        let cause = cause.map(|cause| format!("The sandbox may be the cause: {cause}"));
        // Python takes a folder that it cannot read for one without the module, and says nothing of a denial.
        let may_have_missed_original = self.scope.fork.is_some()
            && self.sandbox != Sandbox::Bubblewrap
            && (has_failed || SIGNS_OF_A_DENIAL.iter().any(|sign| lowered.contains(sign)));
        let notes: Vec<&str> =
            cause.as_deref().into_iter().chain(may_have_missed_original.then_some(HIDDEN_NOTE)).collect();
        (!notes.is_empty()).then(|| notes.join(" "))
    }

    /// Some programs name the path a line or two before the reason.
    fn refused_place(&self, output: &str) -> Option<String> {
        let lines: Vec<&str> = output.lines().collect();
        let says = |at: usize, signs: &[&str]| signs.iter().any(|sign| lines[at].to_ascii_lowercase().contains(sign));
        let tells_of_mount = |at: usize| says(at, SIGNS_OF_A_MOUNT) || says(at, HINTS_OF_A_MOUNT);
        let complaints = (0..lines.len()).filter(|at| tells_of_mount(*at) || says(*at, SIGNS_OF_A_DENIAL));
        complaints.take(MOST_LINES).find_map(|at| {
            let is_any_rule = self.sandbox != Sandbox::Bubblewrap || tells_of_mount(at);
            let names = lines[at.saturating_sub(2)..=at].iter().rev().flat_map(|line| names_in(line));
            let paths = names.map(|name| self.source_of(without_dots(&self.cwd.join(name))));
            paths
                .filter(|path| is_any_rule || self.scope.rule_at(path).is_some_and(Rule::hides))
                .find_map(|path| self.explain(&path))
        })
    }

    fn source_of(&self, path: PathBuf) -> PathBuf {
        let fork = self.scope.fork.as_ref().filter(|_| self.sandbox == Sandbox::Bubblewrap);
        fork.map(|fork| fork.source_of(&path)).unwrap_or(path)
    }

    fn is_only_unlisted(&self, folder: &WorkPath) -> bool {
        self.gate.find(folder.mount()).is_some_and(|mount| mount.rules.could_hold(&folder.rel()))
            && self.gate.folder(folder).and_then(|it| it.names()).is_err_and(|it| it.kind() == PermissionDenied)
    }

    fn explain(&self, path: &Path) -> Option<String> {
        let fork = self.scope.fork.as_ref();
        let around = self.scope.around(path);
        let in_mount = |path: &Path| self.gate.path_of(path.to_str()?);
        let name =
            |path: &Path| quoted(&in_mount(path).map_or_else(|| path.display().to_string(), |it| it.to_string()));
        let is_git = path.ancestors().any(|above| above.ends_with(".git") && above.exists());
        Some(match around {
            Some((_, Rule::Write)) if fork.is_some_and(|fork| fork.layered.iter().any(|layer| layer == path)) => {
                format!("{} is an overlay in this fork, so it can be emptied but not removed or renamed.", name(path))
            }
            Some((_, Rule::Write | Rule::Read))
                if fork.is_some_and(|fork| fork.shared.iter().any(|it| path.starts_with(it))) =>
            {
                format!(
                    "{} is shared with the original, and read-only. `complete` in place of `share` gives a fork its own.",
                    name(path)
                )
            }
            Some((_, Rule::Write)) => return None,
            // This path is in the fork's original. `advise` has a message of its own for that.
            _ if fork.is_some_and(|fork| fork.source_of(path) != path) => return None,
            Some((place, Rule::HiddenFolder)) if in_mount(place).is_some_and(|it| self.is_only_unlisted(&it)) => {
                format!(
                    "{} cannot be listed, so it is hidden in case it holds left-out files. Its owner can mend its \
                     mode outside the sandbox.",
                    name(place)
                )
            }
            Some((place, rule))
                if rule.hides()
                    && let Some(left_out) = in_mount(place) =>
            {
                format!(
                    "{} is left out of its mount, so it can be neither read nor removed. The host can add the line {} to \
                 the mount's `exclude`, or widen its `include`.",
                    name(place),
                    quoted(&line_to_admit(&left_out))
                )
            }
            Some((place, rule)) if rule.hides() => {
                format!(
                    "{} is hidden. The host can grant it with `commands.readable` or `commands.writable`.",
                    name(place)
                )
            }
            _ if is_git => format!("{} is git's, and read-only. The host can set `commands.writableGit`.", name(path)),
            _ if in_mount(path).is_some() => {
                format!("{} is read-only, by its mount's `mode` or `protect`, or by the run's `access`.", name(path))
            }
            _ if !self.has_preset && is_for_caches(path) => format!(
                "{} is read-only. The host can give commands caches of their own with `commands.preset: 'coding'`, or \
                 grant it with `commands.writable`.",
                name(path)
            ),
            _ => format!("{} lies outside the mounts. The host can grant it with `commands.writable`.", name(path)),
        })
    }
}

/// What may be a path, likeliest first: what is quoted, then words with a slash, then the word before the last colon.
fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let in_quotes = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2);
    // The first word is often the program's own path.
    let words = || line.split(' ').skip(1).map(|word| word.trim_matches(|c| ":,;()[]'\"`".contains(c)));
    let before_reason = line.rsplit_once(": ").and_then(|(start, _)| start.rsplit_once(' ')).map(|(_, word)| word);
    let bare = before_reason.filter(|word| !word.ends_with(['\'', '"', '`', '’']));
    in_quotes.chain(words().filter(|word| word.contains('/'))).chain(bare).filter(|name| !name.is_empty())
}

fn is_for_caches(path: &Path) -> bool {
    path.ends_with(".local/share") || path.iter().any(|name| CACHE_NAMES.iter().any(|cache| name == *cache))
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        if part == Component::ParentDir {
            _ = plain.pop()
        } else {
            plain.push(part)
        }
        plain
    })
}

fn line_to_admit(path: &WorkPath) -> String {
    format!("!/{}", &*path.rel())
}

/// The hidden files that an `exclude` names although git tracks them.
pub fn tracked_but_excluded(gate: &Gate, scope: &Scope) -> Vec<WorkPath> {
    let mut rules = IgnoreCache::default();
    let is_excluded = |path: &WorkPath| {
        gate.find(path.mount())
            .is_some_and(|it| matches!(it.rules.file_left_out(&path.rel()), Some(LeftOut::Excluded { .. })))
    };
    let hidden = scope.places().filter(|(_, rule)| *rule == Rule::HiddenFile);
    let hidden = hidden.filter_map(|(path, _)| gate.path_of(path.to_str()?));
    hidden.filter(|path| is_excluded(path) && rules.is_tracked_by_git(gate, path)).collect()
}

pub fn tell_of_tracked(path: &WorkPath) -> String {
    format!(
        "Git tracks {}, which the mount excludes. So `git status` and `git diff` stumble over it in the sandbox, and \
         git can still show it from its own history. If it is no secret, the host can add the line {} to `exclude`.",
        quoted(path.as_str()),
        quoted(&line_to_admit(path))
    )
}
