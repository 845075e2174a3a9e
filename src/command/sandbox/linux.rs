//! Probes bubblewrap and Landlock, and hands them a scope by open handles.

use std::collections::BTreeMap;
use std::ffi::{CString, OsString};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, LazyLock};

use ::landlock::{ABI, Access, AccessFs, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr};
use parking_lot::Mutex;
use rustix::fs::{CWD, FileType, Mode, OFlags};

use super::landlock::Grant;
use super::mirrors::{with_mirrors, within_users_reach};
use super::probe::{probe_launch, try_out};
use super::stand_ins::with_stand_ins;
use super::{Sandbox, bubblewrap, landlock, seccomp};
use crate::command::in_fork::LAYERS_NEED_BUBBLEWRAP;
use crate::command::process::masks::{Mask, Masks, Places};
use crate::command::process::trace::{Answer, Call, Thread, Witness};
use crate::command::process::{Restraint, memory_file};
use crate::command::{Launch, Rule, Scope, SearchPath};

pub const SANDBOXES: &[Sandbox] = &[Sandbox::Bubblewrap, Sandbox::Landlock];

const NO_SETSID: &str = "A terminal under bubblewrap needs the program `setsid`, from util-linux or BusyBox.";

pub fn gaps(sandbox: Sandbox, search: &SearchPath) -> Result<Vec<String>, String> {
    match sandbox {
        Sandbox::Bubblewrap => {
            Bubblewrap::find(search).map(|found| bubblewrap::gaps(found.binds_handles, found.takes_masks))
        }
        _ => landlock_abi().map(landlock::gaps),
    }
}

/// Leaves `launch` as it was if it fails.
pub fn confine(sandbox: Sandbox, launch: &mut Launch, scope: &Scope, search: &SearchPath) -> Result<(), String> {
    match sandbox {
        Sandbox::Bubblewrap => {
            let bubblewrap = Bubblewrap::find(search)?;
            let scope = within_users_reach(without_sockets(&with_mirrors(scope), search));
            let scope =
                with_stand_ins(&scope).map_err(|error| format!("A private /tmp could not be made ({error})."))?;
            let setsid = launch.terminal.as_ref().map(|_| search.find("setsid").ok_or(NO_SETSID)).transpose()?;
            bubblewrap.confine(launch, &scope, setsid)
        }
        _ if scope.fork.as_ref().is_some_and(|fork| fork.layers.is_some()) => Err(LAYERS_NEED_BUBBLEWRAP.to_owned()),
        _ => landlock_abi().and_then(|_| lock_down(launch, &without_sockets(scope, search))),
    }
}

/// Whether the first of `allowed` that works is a bubblewrap that can be given a fork's overlays.
pub fn can_show_layers(allowed: &[Sandbox], search: &SearchPath) -> bool {
    allowed.iter().find(|sandbox| SANDBOXES.contains(sandbox)) == Some(&Sandbox::Bubblewrap)
        && Bubblewrap::find(search).is_ok_and(|found| found.takes_masks)
}

/// Hides the usual homes of Unix sockets, but for what the scope names and what programs and name resolution need.
fn without_sockets(named: &Scope, search: &SearchPath) -> Scope {
    let homes = ["/run".into(), "/tmp".into()].into_iter().chain(std::env::var_os("XDG_RUNTIME_DIR"));
    let homes: Vec<PathBuf> = homes.filter_map(|home: OsString| std::fs::canonicalize(home).ok()).collect();
    let mut scope = named.clone();
    for home in homes.iter().filter(|home| home.parent().is_some()) {
        if scope.around(home).is_none_or(|(place, _)| place.parent().is_none()) {
            scope.set(home, Rule::HiddenFolder);
        }
    }
    let resolver = scope.network.then(|| std::fs::canonicalize("/etc/resolv.conf").ok()).flatten();
    for needed in search.within(&homes).chain(resolver) {
        if named.rule_at(&needed).is_none() && scope.rule_at(&needed).is_some() {
            scope.set(needed, Rule::Read);
        }
    }
    scope
}

#[derive(Clone)]
struct Bubblewrap {
    program: PathBuf,
    binds_handles: bool,
    takes_masks: bool,
}

impl Bubblewrap {
    fn find(search: &SearchPath) -> Result<Bubblewrap, String> {
        static PROBED: Mutex<BTreeMap<PathBuf, Result<Bubblewrap, String>>> = Mutex::new(BTreeMap::new());
        let program = search.find("bwrap").ok_or("bubblewrap is not installed: there is no `bwrap` on PATH.")?;
        let probe = |binds_handles| {
            let found = Bubblewrap { program: program.clone(), binds_handles, takes_masks: false };
            let mut launch = probe_launch(":");
            let mut scope = Scope::new(true, false);
            scope.set("/etc", Rule::Read);
            found.confine(&mut launch, &scope, None).and_then(|()| try_out(launch)).map(|()| found)
        };
        let blocked = |why| format!("bubblewrap does not work here, most likely for want of user namespaces ({why}).");
        let probe = || probe(true).or_else(|_| probe(false)).map_err(blocked).map(Bubblewrap::with_masks_if_they_hold);
        PROBED.lock().entry(program.clone()).or_insert_with(probe).clone()
    }

    fn with_masks_if_they_hold(self) -> Bubblewrap {
        let masking = Bubblewrap { takes_masks: true, ..self.clone() };
        let mut scope = Scope::new(true, false);
        scope.set("/etc", Rule::Read);
        scope.set("/etc/passwd", Rule::HiddenFile);
        let mut launch = probe_launch("test -c /etc/passwd && ! test -w /etc");
        if masking.confine(&mut launch, &scope, None).and_then(|()| try_out(launch)).is_ok() { masking } else { self }
    }

    /// `setsid` takes the terminal inside the sandbox. If bubblewrap had it, Ctrl-C would end bubblewrap itself.
    fn confine(&self, launch: &mut Launch, scope: &Scope, setsid: Option<PathBuf>) -> Result<(), String> {
        let failed = |error: io::Error| format!("bubblewrap could not be set up ({error}).");
        let too_many = || {
            format!("bubblewrap takes {} arguments, too few for all that is hidden here.", bubblewrap::MAX_ARGUMENTS)
        };
        let layers = scope.fork.as_ref().and_then(|fork| fork.layers.as_ref());
        if layers.is_some() && !self.takes_masks {
            return Err(
                "Here the host cannot add this fork's overlays to a sandbox, which needs Linux 5.12.".to_owned()
            );
        }
        let mut handles = Vec::new();
        let masks = if self.takes_masks { bubblewrap::masks(scope) } else { BTreeMap::new() };
        let options = bubblewrap::options(scope, launch, &masks, |path| {
            let handle = Arc::new(open_real(path)?.0);
            handles.extend(self.binds_handles.then(|| handle.clone()));
            Ok(self.binds_handles.then(|| handle.as_raw_fd()))
        });
        let options = options.map_err(failed)?;
        if launch.stages.iter().any(|stage| options.len() + stage.args.len() + 12 > bubblewrap::MAX_ARGUMENTS) {
            return Err(too_many());
        }
        // In a file: a command line is limited in size, and shows the environment to every user.
        let bytes: Vec<u8> = options.iter().flat_map(|option| [option.as_bytes(), b"\0"]).collect::<Vec<_>>().concat();
        let named = |(path, mask): (&Path, Mask)| Ok((CString::new(path.as_os_str().as_bytes())?, mask));
        let places = masks.iter().map(|(path, mask)| named((path, *mask)));
        let places: Arc<[_]> = places.collect::<io::Result<_>>().map_err(failed)?;
        let lend = |(path, mask): (&&Path, &Mask)| {
            let layers = layers.filter(|_| matches!(mask, Mask::Layer { .. }));
            layers.map(|layers| layers.table.lend(&scope.source_of(path))).transpose()
        };
        let restraints = launch.stages.iter().map(|_| {
            let lent = masks.iter().map(lend).collect::<io::Result<_>>()?;
            restraint(&bytes, (&places, lent), &handles)
        });
        let restraints = restraints.collect::<io::Result<Vec<_>>>().map_err(failed)?;
        for (stage, (restraint, options)) in launch.stages.iter_mut().zip(restraints) {
            setsid.iter().for_each(|setsid| stage.wrap(setsid.clone(), ["-c".into()]));
            stage.wrap(self.program.clone(), options);
            stage.restraint = restraint;
        }
        launch.terminal.iter_mut().for_each(|terminal| terminal.controls_stage = false);
        launch.env.clear();
        if let Some(fork) = &scope.fork {
            // The command's own may lie in an overlay, which is not there outside the sandbox.
            launch.cwd.clone_from(&fork.directory);
        }
        Ok(())
    }
}

/// With the options that tell bubblewrap of its descriptors.
fn restraint(
    arguments: &[u8],
    (places, layers): (&Places, Vec<Option<OwnedFd>>),
    handles: &[Arc<OwnedFd>],
) -> io::Result<(Restraint, Vec<OsString>)> {
    let mut named = vec![("--args", Arc::new(memory_file(arguments)?))];
    let mut masks = None;
    if !places.is_empty() {
        let (info, info_end) = io::pipe()?;
        let (pipe, _) = io::pipe()?;
        let both_ends = rustix::fs::open(
            format!("/proc/self/fd/{}", pipe.as_raw_fd()),
            OFlags::RDWR | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        let release = Arc::new(both_ends);
        named.extend([("--info-fd", Arc::new(info_end.into())), ("--block-fd", release.clone())]);
        masks = Some(Masks { places: places.clone(), layers, info, release });
    }
    let options = named.iter().flat_map(|(option, fd)| [option.into(), fd.as_raw_fd().to_string().into()]).collect();
    let passed = handles.iter().cloned().chain(named.into_iter().map(|(_, fd)| fd)).collect();
    Ok((Restraint { masks, passed, has_pid_namespace: true, lockdown: None }, options))
}

/// Whether a command under this back end can be traced. It is tried once.
pub fn can_trace(sandbox: Sandbox, search: &SearchPath) -> bool {
    static PROBED: Mutex<Vec<(Sandbox, bool)>> = Mutex::new(Vec::new());
    let probe = || {
        let witness = Arc::new(ProbeWitness::default());
        let mut launch = Launch { witness: Some(witness.clone()), ..probe_launch("cd /dev && : > ./null") };
        let ran = confine(sandbox, &mut launch, &Scope::new(true, false), search).and_then(|()| try_out(launch));
        ran.is_ok() && witness.0.load(SeqCst)
    };
    let mut probed = PROBED.lock();
    if !probed.iter().any(|(known, _)| *known == sandbox) {
        probed.push((sandbox, probe()));
    }
    probed.contains(&(sandbox, true))
}

/// Notes whether the probe's write was heard of.
#[derive(Default)]
struct ProbeWitness(AtomicBool);

impl Witness for ProbeWitness {
    fn hear(&self, _: Thread, call: Call) -> Answer {
        self.0.fetch_or(matches!(call, Call::Opens(target, _) if target.path == Path::new("/dev/null")), SeqCst);
        Answer::GoOn
    }
}

fn landlock_abi() -> Result<i32, String> {
    static PROBED: LazyLock<Result<i32, String>> = LazyLock::new(|| {
        const ASK_VERSION: u32 = 1;
        // SAFETY: with this flag the call reads no memory, and returns a number.
        let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) } as i32;
        if abi < 1 {
            return Err("Landlock is missing from this kernel, or turned off.".to_owned());
        }
        let mut launch = probe_launch(":");
        let tried = lock_down(&mut launch, &Scope::new(true, false)).and_then(|()| try_out(launch));
        tried.map(|()| abi).map_err(|why| format!("Landlock does not work here ({why})."))
    });
    PROBED.clone()
}

fn lock_down(launch: &mut Launch, scope: &Scope) -> Result<(), String> {
    let list = |folder: &Path| {
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
    };
    let grants = landlock::grants(scope, &list, &|path| std::fs::canonicalize(path).ok()).ok_or(
        "Landlock cannot protect a left-out file, the store or a read-only mount that lies inside a writable folder.",
    )?;
    let failed = |error: &dyn std::error::Error| format!("Landlock could not be set up ({error}).");
    let rules = ruleset(&grants).map_err(|error| failed(&error))?.ok_or("Landlock is turned off.")?;
    let lockdown = Arc::new((rules, seccomp::filter(scope.network).map_err(|error| failed(&error))?));
    launch.stages.iter_mut().for_each(|stage| stage.restraint.lockdown = Some(lockdown.clone()));
    Ok(())
}

/// The crate drops the rights that the running kernel does not know. [`landlock::gaps`] says what that costs.
fn ruleset(grants: &[(PathBuf, Grant)]) -> Result<Option<OwnedFd>, ::landlock::RulesetError> {
    const NEWEST: ABI = ABI::V9;
    let all = AccessFs::from_all(NEWEST);
    let mut rules = Ruleset::default().handle_access(all)?.scope(::landlock::Scope::from_all(NEWEST))?.create()?;
    for (path, grant) in grants {
        // What has gone, or is a link, needs no grant.
        let Ok((handle, kind)) = open_real(path) else { continue };
        let access = match grant {
            Grant::List => AccessFs::ReadDir.into(),
            Grant::Read => AccessFs::from_read(NEWEST),
            Grant::Write => all & !(AccessFs::MakeBlock | AccessFs::MakeChar),
        };
        let access = if kind == FileType::Directory { access } else { access & AccessFs::from_file(NEWEST) };
        if !access.is_empty() {
            rules = rules.add_rule(PathBeneath::new(handle, access))?;
        }
    }
    Ok(rules.into())
}

/// Through no link: a command that is already running may have swapped one in since the scope was made.
fn open_real(path: &Path) -> io::Result<(OwnedFd, FileType)> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let root = rustix::fs::openat(CWD, "/", flags, Mode::empty())?;
    let handle = path.iter().skip(1).try_fold(root, |dir, name| rustix::fs::openat(dir, name, flags, Mode::empty()))?;
    match FileType::from_raw_mode(rustix::fs::fstat(&handle)?.st_mode) {
        FileType::Symlink => Err(io::Error::other("a folder of the scope has become a link")),
        kind => Ok((handle, kind)),
    }
}
