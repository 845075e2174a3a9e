//! A scope as a Seatbelt profile.
//!
//! Among rules for one operation, the last that matches decides, so places come outermost first. But a rule for a
//! single operation, such as `file-read-data`, outranks one for `file-read*` wherever it stands.
//!
//! Paths go in as parameters and never into the profile's text, so no name can be read as a rule.

use std::ffi::OsString;
use std::path::Path;

use crate::command::{Rule, Scope};

/// `sandbox-exec` fails past 65,535 bytes. This counts the text and the parameters, which is no less.
const MAX_BYTES: usize = 65_000;

/// `(deny default)` does not cover `process-info` or `system-fcntl`. A process's environment can be read by the first,
/// and by a sysctl that has no name, so sysctls are allowed by name. The two `fcntl` commands change a file through a
/// read-only descriptor.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(deny process-info* process-info-pidinfo)
(allow process-info* process-info-pidinfo (target self) (target same-sandbox))
(deny system-fcntl (fcntl-command 80 110))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "vm.") (sysctl-name-prefix "net.")
  (sysctl-name-prefix "sysctl.") (sysctl-name-prefix "security.mac.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.tcsm_") (sysctl-name-prefix "kern.ipc.")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.boottime") (sysctl-name "kern.hostname") (sysctl-name "kern.ngroups")
  (sysctl-name "kern.secure_kernel") (sysctl-name "kern.usrstack64") (sysctl-name "kern.version"))
(allow sysctl-write (sysctl-name "kern.tcsm_enable") (sysctl-name "kern.grade_cputype"))
(allow ipc-posix-sem ipc-posix-shm)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.logd")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents"))
(allow system-socket (socket-domain AF_UNIX))
(allow file-read-metadata)
"#;

const SYSTEM: &str = r#"(allow file-read* (literal "/")
  (subpath "/usr") (subpath "/bin") (subpath "/sbin") (subpath "/opt") (subpath "/Library")
  (subpath "/System/Library") (subpath "/System/Cryptexes") (subpath "/System/Volumes/Preboot/Cryptexes")
  (subpath "/Applications/Xcode.app") (subpath "/private/etc") (subpath "/private/var/db") (subpath "/nix/store"))
"#;

/// The extension marks the terminals that the command has made itself. Its session has no other as `/dev/tty`.
const DEVICES: &str = r#"(deny file-read-data (subpath "/dev"))
(allow pseudo-tty)
(allow file-read-data file-write-data file-ioctl (subpath "/dev/fd")
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom")
  (literal "/dev/dtracehelper") (literal "/dev/tty") (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
"#;

/// xcrun's shims and a bare `mktemp` use the user's temporary folder whatever `TMPDIR` says.
const DARWIN_TEMPORARY: &str = r#"(allow file-read* file-write*
  (regex #"^/private/var/folders/[^/]+/[^/]+/[TC]/(xcrun_db|tmp[.]|sh-thd)"))
"#;

const NETWORK: &str = r#"(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd.agent"))
"#;

const SOCKETS: &str = "(allow system-socket (socket-domain AF_INET) (socket-domain AF_INET6))\n";
const SERVERS: &str = "(allow network-bind network-inbound (local ip \"localhost:*\"))\n";
/// Programs that use the system's TLS cannot check a certificate without it.
const TRUST: &str = "(allow mach-lookup (global-name \"com.apple.trustd.agent\"))\n";

/// The options of `sandbox-exec`. None for a scope with too many places.
pub fn options(scope: &Scope, terminal: Option<&Path>) -> Option<Vec<OsString>> {
    let readable = if scope.reads_all { "(allow file-read*)\n" } else { SYSTEM };
    let mut profile = [BASE, readable, DEVICES, DARWIN_TEMPORARY, &network(scope)].concat();
    let mut options = Vec::new();
    let mut parameter = |path: &Path| {
        let name = format!("P{}", options.len());
        let mut definition = OsString::from(format!("-D{name}="));
        definition.push(path);
        options.push(definition);
        format!("(param \"{name}\")")
    };
    let places: Vec<(&Path, Rule)> = scope.places().collect();
    for alike in places.chunk_by(|first, second| first.1 == second.1) {
        let filters: Vec<String> = alike.iter().map(|(path, _)| format!("(subpath {})", parameter(path))).collect();
        profile += &rules_for(alike[0].1, &filters.join(" "));
    }
    // Rules go by path, so what is renamed leaves its rule behind.
    let roots = scope.places().filter(|(_, rule)| *rule == Rule::Write).map(|(path, _)| path);
    let gits = scope.places().filter(|(_, rule)| *rule == Rule::Git).flat_map(|(path, _)| path.ancestors().skip(1));
    let mut pinned = scope.pins();
    pinned.extend(roots.chain(gits.filter(|folder| scope.rule_at(folder) == Some(Rule::Write))));
    for folder in pinned {
        profile += &format!("(deny file-write-unlink (literal {}))\n", parameter(folder));
    }
    if let Some(terminal) = terminal {
        profile += &format!("(allow file-read-data file-write-data file-ioctl (literal {}))\n", parameter(terminal));
    }
    options.extend(["-p".into(), profile.into()]);
    (options.iter().map(|option| option.len()).sum::<usize>() <= MAX_BYTES).then_some(options)
}

fn rules_for(rule: Rule, places: &str) -> String {
    let sockets = |verdict| format!("({verdict} network-bind network-inbound network-outbound {places})\n");
    match rule {
        Rule::Write => format!("(allow file-read* file-write* file-link {places})\n{}", sockets("allow")),
        Rule::Read | Rule::Git => {
            format!("(allow file-read* {places})\n(deny file-write* file-link {places})\n{}", sockets("deny"))
        }
        Rule::HiddenFolder | Rule::HiddenFile => {
            format!("(deny file-read* file-write* file-link {places})\n{}", sockets("deny"))
        }
    }
}

fn network(scope: &Scope) -> String {
    if scope.network {
        return NETWORK.to_owned();
    }
    let to_proxy = |port| format!("{SOCKETS}{TRUST}(allow network-outbound (remote ip \"localhost:{port}\"))\n");
    let serving = if scope.may_serve { [SOCKETS, SERVERS].concat() } else { String::new() };
    scope.proxy_port.map(to_proxy).unwrap_or_default() + &serving
}
