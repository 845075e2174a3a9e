//! From a caller's words to a program: splitting, the policy, the lookup and the environment.

use std::ffi::OsString;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::command::{Pipeline, Policy, SearchPath, environment};
use crate::error::{Code, Result};

fn policy(config: Value) -> Result<Policy> {
    Policy::new(serde_json::from_value(config).unwrap())
}

#[test]
fn a_string_is_split_by_quoting_rules() {
    for (text, stages) in [
        ("  git\tstatus \n", json!([["git", "status"]])),
        (r#"a 'b c'"d e" '' f\ g"#, json!([["a", "b cd e", "", "f g"]])),
        (r#"a "\"\$x\\ \n" '\'"#, json!([["a", r#""$x\ \n"#, "\\"]])),
        ("a '|' b|c |\n d \\\n e", json!([["a", "|", "b"], ["c"], ["d", "e"]])),
        (
            r#"a HEAD~1 x#y k=v {} [id].tsx "end$" $"#,
            json!([["a", "HEAD~1", "x#y", "k=v", "{}", "[id].tsx", "end$", "$"]]),
        ),
    ] {
        assert_eq!(json!(Pipeline::parse(&json!(text)).unwrap()), stages, "{text}");
    }
}

#[test]
fn other_shell_syntax_and_empty_commands_are_refused() {
    let texts = [
        "a && b", "a || b", "a; b", "a\nb", "a &", "a > f", "a < f", "a $(b)", "a `b`", "a $X", "a \"$X\"", "a *.rs",
        "a ~/f", "a # b", "X=1 a", "(a)", "a 'b", "a \"b", "", "a |", "| a", "a \0",
    ];
    for given in texts.map(Value::from).into_iter().chain([json!([]), json!([[]]), json!([""]), json!(["a", 1])]) {
        assert_eq!(Pipeline::parse(&given).unwrap_err().code, Code::InvalidArgument, "{given}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(500))]

    #[test]
    fn a_spelled_pipeline_splits_into_itself(stages in prop::collection::vec(prop::collection::vec("[ -~\né]{1,6}", 1..4), 1..3)) {
        let pipeline = Pipeline::parse(&json!(stages)).unwrap();
        prop_assert_eq!(Pipeline::parse(&json!(pipeline.to_string())).unwrap(), pipeline);
    }
}

#[test]
fn prefixes_match_whole_tokens_and_deny_outranks() {
    let policy = policy(json!({ "allow": [["git", "status"], ["npm"]], "deny": [["npm", "publish"]] })).unwrap();
    let admit = |text: &str| policy.admit(&Pipeline::parse(&json!(text)).unwrap());
    assert!(admit("git status -s | npm test").is_ok());
    for text in ["git", "git statuses", "git -c x=y status", "./git status", "npm publish .", "npm test | tee"] {
        assert_eq!(admit(text).unwrap_err().code, Code::CommandNotAllowed, "{text}");
    }
    let message = &admit("cat a").unwrap_err().message;
    assert!(message.contains("`read` tool") && message.contains("`git status`, `npm`"), "{message}");
}

#[test]
fn a_wrong_policy_names_its_key() {
    for (key, value) in [
        ("allow", json!(["git"])),
        ("allow", json!([[]])),
        ("deny", json!("any")),
        ("sandbox", json!([])),
        ("sandbox", json!(["landlock", "none"])),
        ("readable", json!("/usr")),
        ("writable", json!([""])),
        ("passEnv", json!(["A=b"])),
    ] {
        let mut config = json!({ "allow": "any" });
        config[key] = value;
        let error = policy(config).unwrap_err();
        assert!(error.code == Code::InvalidConfig && error.message.contains(key), "{error}");
    }
}

#[test]
fn a_program_is_never_looked_up_where_an_agent_writes() {
    let temporary = tempfile::tempdir().unwrap();
    let top = temporary.path().canonicalize().unwrap();
    for folder in ["mount", "linking", "system"] {
        std::fs::create_dir(top.join(folder)).unwrap();
    }
    for file in ["mount/tool", "system/tool"] {
        std::fs::write(top.join(file), "").unwrap();
        std::fs::set_permissions(top.join(file), PermissionsExt::from_mode(0o755)).unwrap();
    }
    symlink("mount", top.join("alias")).unwrap();
    symlink("../mount/tool", top.join("linking/tool")).unwrap();
    let path = std::env::join_paths(["mount", "alias", "linking", "system"].map(|folder| top.join(folder))).unwrap();
    let search = SearchPath::new(&path, vec![top.join("mount")]);
    let cwd = top.join("mount");
    assert_eq!(search.resolve("tool", &cwd, &std::path::Path::to_owned).unwrap(), top.join("system/tool"));
    assert_eq!(search.resolve("./tool", &cwd, &std::path::Path::to_owned).unwrap(), top.join("mount/tool"));
    assert_eq!(search.resolve("other", &cwd, &std::path::Path::to_owned).unwrap_err().code, Code::CommandNotFound);
}

#[test]
fn the_environment_holds_only_what_is_passed() {
    let host = ["PATH", "LC_ALL", "API_KEY", "CI", "TMPDIR"].map(|name| (name.into(), OsString::from("host")));
    let given = [("LC_ALL".to_owned(), "C".to_owned())].into();
    let env = environment(host.into_iter(), &["CI".into()], &given, (Path::new("/lab"), Path::new("/cwd"))).unwrap();
    let env: Vec<String> = env.iter().map(|(name, value)| format!("{}={}", name.display(), value.display())).collect();
    assert_eq!(env, ["CI=host", "LC_ALL=C", "PATH=host", "PWD=/cwd", "TMPDIR=/lab"]);
}
