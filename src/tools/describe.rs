//! The mounts and their rules, in words for a system prompt and the tools' descriptions.

use super::reach::{CommandTerms, Granted, Reach};
use super::words;
use crate::api::Call;
use crate::boundary::RootState;
use crate::command::{Network, Policy};
use crate::error::{Result, printable};
use crate::path::{WorkPath, quoted};

pub fn describe(call: &Call) -> Result<String> {
    let reach = Reach::of(call)?;
    if reach.mounts.is_empty() {
        return Ok("The workspace has no mounts yet, so no file can be reached.".into());
    }
    let mut lines = vec!["Your files are in these mounts. Write every path as <mount>/<path inside it>.".to_owned()];
    lines.extend(reach.mounts.iter().map(|granted| format!("- {}", granted.line())));
    lines.push("The file tools reach nothing outside the mounts, and no .git folder.".into());
    if reach.writable().next().is_none() {
        lines.push("You can read, but not change anything.".into());
    } else {
        lines.push(format!("{} {}", reach.write_rules(), size_limits(&reach)));
    }
    lines.extend(reach.commands.map(|commands| commands.rules));
    for (id, command) in call.workspace.commands.jobs.inherited_by(&call.actor) {
        lines.push(format!("Job {id} is still running from an earlier turn: {}", quoted(&command)));
    }
    Ok(lines.join("\n"))
}

/// A sentence on how large a written file may be.
pub fn size_limits(reach: &Reach) -> String {
    let limit = |granted: &Granted| words::size(granted.mount.max_file_size());
    let mut limits: Vec<String> = reach.writable().map(limit).collect();
    limits.dedup();
    if limits.len() > 1 {
        limits = reach.writable().map(|granted| format!("{} in {}", limit(granted), granted.mount.name())).collect();
    }
    format!("A written file may be up to {}.", limits.join(", "))
}

impl Reach {
    /// A sentence on how paths are written.
    pub fn path_form(&self) -> String {
        let names: Vec<&str> = self.mounts.iter().map(|granted| granted.mount.name()).collect();
        let names = if names.is_empty() { "none yet".to_owned() } else { names.join(", ") };
        format!("A path is <mount>/<path inside it>. Mounts: {names}.")
    }

    /// Sentences on where changes may go, and what becomes of them.
    pub fn write_rules(&self) -> String {
        let places =
            format!("You may change files in: {}.", folders(self.writable().flat_map(|granted| &granted.writable)));
        match &self.drafting()[..] {
            [] => places,
            names => format!("{places} In {}, a change is a draft until `materialize`.", names.join(", ")),
        }
    }
}

impl CommandTerms {
    pub fn new(policy: &Policy, writable: &[WorkPath]) -> CommandTerms {
        let mut rules = policy.describe();
        if policy.is_confined() {
            rules += &match writable {
                [] => " A command can write only its $TMPDIR.".to_owned(),
                some if policy.writable_git => format!(" A command can write in {} and its $TMPDIR.", folders(some)),
                some => {
                    format!(" A command can write in {} and its $TMPDIR, but must leave .git alone.", folders(some))
                }
            };
            rules += match &policy.network.reach {
                Network::Open => " It can use the network.",
                Network::Filtered(_) => " It reaches only the hosts that are allowed, through a proxy.",
                Network::Closed => " It has no network.",
            };
        }
        CommandTerms {
            rules,
            detach_after_ms: policy.detach_after_ms,
            has_shell: policy.has_shell,
            offers_terminal: policy.allows_any(),
        }
    }
}

impl Granted {
    /// The mount on one line, with the mode that it has for this actor. It never gives the host's path.
    pub fn line(&self) -> String {
        let Granted { mount, state, writable, has_namesake } = self;
        let mut traits = vec![match &writable[..] {
            [] => "read-only".to_owned(),
            [only] if only.is_root() => "read-write".to_owned(),
            some => format!("read-write in {}, otherwise read-only", folders(some)),
        }];
        traits.extend(mount.config.label.as_ref().map(|label| format!("label \"{label}\"")));
        traits.extend(mount.include_text().map(|include| format!("holds only {include}")));
        let protect = mount.config.protect.iter().flatten().map(String::as_str).collect::<Vec<_>>();
        traits.extend((!protect.is_empty()).then(|| format!("you may read but not change {}", protect.join(" "))));
        traits.extend((mount.keeps_drafts() && !writable.is_empty()).then(|| "changes are drafts".to_owned()));
        traits.extend(has_namesake.then(|| format!("its own folder {0}/ is {0}/{0}/", mount.name())));
        traits.extend((!mount.has_history()).then(|| "no history".to_owned()));
        traits.extend((*state != RootState::Available).then(|| format!("unavailable: {}", words::name(state))));
        printable(&format!("{}/ ({})", mount.name(), traits.join("; ")))
    }
}

fn folders<'a>(paths: impl IntoIterator<Item = &'a WorkPath>) -> String {
    paths.into_iter().map(|path| format!("{}/", printable(path.as_str()))).collect::<Vec<_>>().join(", ")
}
