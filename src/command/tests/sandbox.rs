//! Each back end's terms for a scope. `__test__/commands` runs the Linux ones for real.

use super::scope_of;
use crate::command::Rule::*;
use crate::command::sandbox::seatbelt;

const AWKWARD: &str = "/m/--bind \"x\")\n(allow default";

#[test]
fn seatbelt_takes_paths_as_parameters_and_lets_the_innermost_rule_come_last() {
    let mut scope = scope_of(&[("/m/a/.env", HiddenFile), (AWKWARD, Read), ("/m", Write)]);
    let options: Vec<String> =
        seatbelt::options(&scope, None).unwrap().into_iter().map(|it| it.into_string().unwrap()).collect();
    let (profile, options) = options.split_last().unwrap();
    assert_eq!(options, ["-DP0=/m", &format!("-DP1={AWKWARD}"), "-DP2=/m/a/.env", "-DP3=/m", "-DP4=/m/a", "-p"]);
    let rules = [
        "(deny default)",
        "(allow file-read*)",
        r#"(allow file-read* file-write* file-link (subpath (param "P0")))"#,
        r#"(deny file-write* file-link (subpath (param "P1")))"#,
        r#"(deny file-read* file-write* file-link (subpath (param "P2")))"#,
        r#"(deny file-write-unlink (literal (param "P4")))"#,
    ];
    assert!(rules.map(|rule| profile.find(rule).expect(rule)).is_sorted());
    assert!(!profile.contains("allow default") && !profile.contains("remote ip"));
    assert_eq!(profile.matches('(').count(), profile.matches(')').count());

    scope.network = true;
    scope.reads_all = false;
    let profile = seatbelt::options(&scope, None).unwrap().pop().unwrap().into_string().unwrap();
    assert!(profile.contains("remote ip") && !profile.contains("(allow file-read*)"));
}

#[test]
fn seatbelt_allows_each_device_by_the_operation_that_denies_the_others() {
    let profile = seatbelt::options(&scope_of(&[]), None).unwrap().pop().unwrap().into_string().unwrap();
    let after_denial = profile.split_once(r#"(deny file-read-data (subpath "/dev"))"#).unwrap().1;
    assert!(after_denial.split("(allow ").any(|rule| rule.starts_with("file-read-data") && rule.contains("/dev/null")));
    assert!(profile.contains("(deny process-info* process-info-pidinfo)") && !profile.contains("(allow sysctl-read)"));
}

#[test]
fn seatbelt_opens_only_the_proxys_port_and_refuses_a_profile_that_is_too_large() {
    let mut scope = scope_of(&[("/m", Write)]);
    scope.proxy_port = Some(4000);
    scope.may_serve = true;
    let profile = seatbelt::options(&scope, None).unwrap().pop().unwrap().into_string().unwrap();
    assert_eq!(profile.matches("remote ip").count(), 1);
    assert!(profile.contains(r#"(remote ip "localhost:4000")"#));
    (0..2000).for_each(|number| scope.set(format!("/m/{number}"), HiddenFile));
    assert!(seatbelt::options(&scope, None).is_none());
}

#[cfg(target_os = "linux")]
mod linux {
    use std::path::Path;

    use super::*;
    use crate::command::sandbox::landlock::Grant;
    use crate::command::sandbox::{bubblewrap, landlock};
    use crate::command::{Launch, Rule, Scope};

    fn options(scope: &Scope, descriptor: Option<i32>) -> String {
        let launch = Launch { cwd: "/m".into(), ..Launch::default() };
        let options = bubblewrap::options(scope, &launch, &Default::default(), |_| Ok::<_, ()>(descriptor)).unwrap();
        options.iter().map(|option| option.to_str().unwrap()).collect::<Vec<_>>().join(",")
    }

    #[test]
    fn bubblewrap_masks_after_it_binds_and_pins_the_folders_between() {
        let places = [("/m/a/b/.env", HiddenFile), ("/m/sub/.git", Git), ("/m", Write), ("/labs", HiddenFolder)];
        let mut scope = scope_of(&places);
        scope.set("/labs/1", Write);
        let expected = "--unshare-all,--die-with-parent,--cap-drop,ALL,--ro-bind,/,/,--proc,/proc,--dev,/dev,\
            --tmpfs,/dev/shm,--tmpfs,/labs,--bind-fd,7,/labs/1,--bind-fd,7,/m,--bind-fd,7,/m/a,--bind-fd,7,/m/a/b,\
            --ro-bind,/dev/null,/m/a/b/.env,--bind-fd,7,/m/sub,--ro-bind-fd,7,/m/sub/.git,\
            --remount-ro,/dev,--remount-ro,/labs,--chdir,/m";
        assert_eq!(options(&scope, Some(7)), expected);
    }

    #[test]
    fn bubblewrap_shows_only_the_system_and_the_places_unless_all_is_readable() {
        let mut scope = Scope::new(false, true);
        scope.set(AWKWARD, Read);
        let options = options(&scope, None);
        assert!(options.contains(&format!(",--ro-bind,{AWKWARD},{AWKWARD},")) && options.contains("--share-net"));
        assert!(options.contains("--ro-bind-try,/usr,/usr") && options.contains("--remount-ro,/,"));
        assert!(!options.contains("--ro-bind,/,/"));
    }

    fn grants(places: &[(&str, Rule)]) -> Option<Vec<(String, Grant)>> {
        let files = ["/dev/sda", "/usr/bin", "/home/notes", "/home/store/HEAD", "/home/m/.env", "/home/m/a.txt"];
        let list = |folder: &Path| {
            let beneath = files.iter().filter_map(|file| Path::new(file).strip_prefix(folder).ok()?.iter().next());
            beneath.map(Into::into).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
        };
        let grants = landlock::grants(&scope_of(places), &list, &|path| (path == "/dev/null").then(|| path.into()))?;
        Some(grants.into_iter().map(|(path, grant)| (path.display().to_string(), grant)).collect())
    }

    #[test]
    fn landlock_hides_a_place_by_granting_its_siblings() {
        let granted = grants(&[("/home/store", HiddenFolder), ("/home/m", Read), ("/home/m/.env", HiddenFile)]);
        let expected = [
            ("/home/notes", Grant::Read),
            ("/usr", Grant::Read),
            ("/dev/null", Grant::Write),
            ("/home/m", Grant::List),
            ("/home/m/a.txt", Grant::Read),
        ];
        assert_eq!(granted.unwrap(), expected.map(|(path, grant)| (path.to_owned(), grant)));
    }

    #[test]
    fn landlock_refuses_what_it_would_have_to_take_back() {
        for rule in [Read, HiddenFile, HiddenFolder] {
            assert_eq!(grants(&[("/home/m", Write), ("/home/m/a/b", rule)]), None);
        }
        assert!(grants(&[("/home/m", Write), ("/home/m/.git", Git), ("/home/m-other", Read)]).is_some());
    }

    #[test]
    fn landlock_lists_the_gaps_of_an_older_kernel() {
        let mentions = |abi, word| landlock::gaps(abi).iter().any(|gap| gap.contains(word));
        assert!(mentions(5, "signal") && !mentions(6, "signal") && mentions(9, ".git"));
    }
}
