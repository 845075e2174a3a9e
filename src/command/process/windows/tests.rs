//! The job object, tried with this test program as the child, since Windows has no `sh`.

use std::io::Read;
use std::time::Duration;

use super::{Exit, Launch, Stream, spawn};
use crate::command::Stage;

const PART: &str = "part=";

fn stage(part: &str) -> Stage {
    let args = ["a_child_plays_its_part", "--ignored", "--nocapture", "--skip", &format!("{PART}{part}")];
    Stage::new(std::env::current_exe().unwrap(), args)
}

fn launch(parts: &[&str], cwd: &tempfile::TempDir) -> Launch {
    let stages = parts.iter().map(|part| stage(part)).collect();
    Launch {
        stages,
        env: std::env::vars_os().collect(),
        cwd: cwd.path().into(),
        stdin: b"text".into(),
        ..Launch::default()
    }
}

fn is_locked(cwd: &tempfile::TempDir) -> bool {
    std::fs::File::open(cwd.path().join("lock")).unwrap().try_lock().is_err()
}

#[test]
#[ignore = "the other tests run it"]
fn a_child_plays_its_part() {
    let Some(part) = std::env::args().find_map(|arg| arg.strip_prefix(PART).map(str::to_owned)) else { return };
    match &*part {
        "shout" => {
            let mut text = String::new();
            std::io::stdin().read_to_string(&mut text).unwrap();
            println!("{}", text.to_uppercase());
            eprint!("warning ");
            std::process::exit(3);
        }
        "linger" => {
            let lock = std::fs::File::create("lock").unwrap();
            lock.lock().unwrap();
            std::fs::write("ready", "").unwrap();
            eprint!("ready");
            std::thread::sleep(Duration::from_secs(100));
        }
        _ => {
            let Stage { program, args } = stage("linger");
            drop(std::process::Command::new(program).args(args).spawn());
            while !std::path::Path::new("ready").exists() {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
    }
}

#[test]
fn a_pipeline_ends_as_its_last_stage_does() {
    let cwd = tempfile::tempdir().unwrap();
    let mut output = [String::new(), String::new()];
    let mut sink = |stream: Stream, bytes: &[u8]| output[stream as usize] += str::from_utf8(bytes).unwrap();
    assert_eq!(spawn(launch(&["shout", "shout"], &cwd)).unwrap().0.pass_on(&mut sink), Exit::Code(3));
    assert!(output[0].contains("TEXT"), "{output:?}");
    assert_eq!(output[1], "warning warning ");
}

#[test]
fn a_descendant_is_gone_when_the_command_has_ended() {
    let cwd = tempfile::tempdir().unwrap();
    assert_eq!(spawn(launch(&["abandon"], &cwd)).unwrap().0.pass_on(&mut |_, _| {}), Exit::Code(0));
    assert!(!is_locked(&cwd));
}

#[test]
fn a_stop_ends_it() {
    let cwd = tempfile::tempdir().unwrap();
    let (tree, stopper) = spawn(launch(&["linger"], &cwd)).unwrap();
    let mut stop_when_ready = |stream, _: &[u8]| {
        if stream == Stream::Stderr {
            stopper.stop();
        }
    };
    assert_eq!(tree.pass_on(&mut stop_when_ready), Exit::Stopped);
    assert!(!is_locked(&cwd));
}

#[test]
fn a_stage_that_cannot_start_fails_the_whole() {
    let cwd = tempfile::tempdir().unwrap();
    let mut launch = launch(&["linger"], &cwd);
    launch.stages.push(Stage::new(cwd.path().join("absent.exe"), [""]));
    assert_eq!(spawn(launch).err().map(|error| error.kind()), Some(std::io::ErrorKind::NotFound));
}
