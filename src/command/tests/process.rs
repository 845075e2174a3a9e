//! The process-group tree that macOS uses runs on any Unix, so both kinds are tested here.

use crate::command::process::{Exit, Sink};
use crate::command::{Launch, Stage};
use crate::task::Stream;

fn launch(scripts: &[&str], stdin: &str) -> Launch {
    Launch {
        stages: scripts.iter().map(|script| Stage::new("/bin/sh".into(), ["-c", script])).collect(),
        env: [("PATH".into(), "/usr/bin:/bin".into())].into(),
        cwd: "/".into(),
        stdin: stdin.into(),
        ..Launch::default()
    }
}

/// Gives `hear` all the output of the tree that `follow` follows.
#[tokio::main]
async fn to_the_end<F: Future<Output = Exit>>(
    follow: impl FnOnce(Sink) -> F,
    mut hear: impl FnMut(Stream, &[u8]),
) -> Exit {
    let (sink, mut chunks): (Sink, _) = tokio::sync::mpsc::channel(1);
    let listen = async {
        while let Some((stream, bytes)) = chunks.recv().await {
            hear(stream, &bytes);
        }
    };
    tokio::join!(follow(sink), listen).0
}

macro_rules! tree_tests {
    ($name:ident, $spawn:path) => {
        mod $name {
            use super::*;

            fn run(scripts: &[&str], stdin: &str) -> (Exit, [String; 2]) {
                let mut output = [String::new(), String::new()];
                let mut sink = |stream: Stream, bytes: &[u8]| output[stream as usize] += str::from_utf8(bytes).unwrap();
                let (tree, _) = $spawn(launch(scripts, stdin)).unwrap();
                (to_the_end(|output| tree.follow(output), &mut sink), output)
            }

            #[test]
            fn a_pipeline_ends_as_its_last_stage_does() {
                let ran = run(&["cat; echo warning >&2; exit 1", "tr a-z A-Z; exit 3"], "text");
                assert_eq!(ran, (Exit::Code(3), ["TEXT".into(), "warning\n".into()]));
                assert_eq!(run(&["kill -TERM $$"], "").0, Exit::Signal("SIGTERM".into()));
            }

            #[test]
            fn a_closed_pipe_ends_its_writer_quietly() {
                assert_eq!(run(&["yes", "head -n 1"], ""), (Exit::Code(0), ["y\n".into(), String::new()]));
            }

            #[test]
            fn a_child_that_holds_the_pipes_delays_no_answer() {
                assert_eq!(run(&["sleep 1000 & echo done"], "").1[0], "done\n");
            }

            #[test]
            fn it_has_no_terminal_but_one_of_its_own() {
                assert_eq!(run(&["(: < /dev/tty) 2> /dev/null || echo none"], "").1[0], "none\n");
                let mut launch = launch(&["stty size < /dev/tty"], "");
                let _near = crate::command::process::open_terminal(&mut launch, 90, 30).unwrap();
                let (tree, _) = $spawn(launch).unwrap();
                let mut output = Vec::new();
                to_the_end(|sink| tree.follow(sink), |_, bytes| output.extend(bytes.to_vec()));
                assert_eq!(output, b"30 90\r\n");
            }

            #[test]
            fn a_stop_ends_it() {
                let (tree, stopper) = $spawn(launch(&["echo ready; sleep 1000"], "")).unwrap();
                assert_eq!(to_the_end(|sink| tree.follow(sink), |_, _| stopper.stop()), Exit::Stopped);
            }

            #[test]
            fn a_stage_that_cannot_start_fails_the_whole() {
                let mut launch = launch(&["sleep 1000"], "");
                launch.stages.push(Stage::new("/nonexistent".into(), [""]));
                assert_eq!($spawn(launch).err().map(|error| error.kind()), Some(std::io::ErrorKind::NotFound));
            }
        }
    };
}

#[cfg(target_os = "linux")]
tree_tests!(supervisor, crate::command::process::spawn);
tree_tests!(group, crate::command::process::macos::spawn);
