use crate::command::output::Output;
use crate::command::{Cursor, MAX_EXCERPT_BYTES};
use crate::task::Stream;

fn all_pages(output: &Output, budget: usize) -> (String, String) {
    let mut stdout = String::new();
    let mut stderr = String::new();
    let mut cursor = Cursor::default();
    loop {
        let page = output.page(cursor, budget).unwrap();
        assert!(page.stdout.len() + page.stderr.len() <= budget);
        assert!(page.cursor != cursor, "a page must make progress");
        stdout += &page.stdout;
        stderr += &page.stderr;
        cursor = Cursor::parse(&page.cursor.to_string()).unwrap();
        if !page.truncated {
            return (stdout, stderr);
        }
    }
}

#[test]
fn pages_add_up_to_the_whole_and_cut_no_character() {
    let folder = tempfile::tempdir().unwrap();
    let mut output = Output::new(folder.path().join("spill"));
    let mut whole = String::new();
    for number in 0..20_000 {
        let line = format!("{number} é€😀\n");
        output.push(Stream::Stdout, &line);
        whole += &line;
    }
    output.push(Stream::Stderr, "warning");
    assert_eq!(all_pages(&output, 1001), (whole, "warning".to_owned()));
    let summary = output.summary(MAX_EXCERPT_BYTES);
    assert!(summary.truncated && summary.stdout.starts_with("0 é") && summary.stdout.ends_with("19999 é€😀\n"));
    assert!(summary.stderr == "warning" && summary.stdout.len() + summary.stderr.len() <= MAX_EXCERPT_BYTES);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn with_no_room_on_disk_the_head_and_the_end_remain() {
    let mut output = Output::new("/nonexistent/spill".into());
    ["start", &"€".repeat(100_000), "end"].iter().for_each(|text| output.push(Stream::Stdout, text));
    let (stdout, _) = all_pages(&output, MAX_EXCERPT_BYTES);
    assert!(stdout.starts_with("start€") && stdout.ends_with("€end"));
    assert_eq!(stdout.matches("bytes left out").count(), 1);
}

#[test]
fn a_cursor_past_the_end_is_refused() {
    assert!(Output::new("unused".into()).page(Cursor::parse("output:1.0").unwrap(), 1000).is_none());
}
