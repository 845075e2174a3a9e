use serde_json::json;

use super::fixture::{Fixture, write_all};
use crate::error::{Code, Result};

#[test]
fn a_commit_changes_disk_and_history_together() {
    let fixture = Fixture::new(json!({}), &[("a", "old")]);
    let receipt = fixture.cx.transact(|txn| write_all(txn, &[("a", "new"), ("b", "made")])).unwrap();

    assert_eq!(receipt.version, fixture.cx.view().unwrap().head());
    assert_eq!(fixture.names(), ["a", "b"]);
    assert_eq!(fixture.on_disk("a"), "new");
    assert_eq!(fixture.in_history("b").as_deref(), Some("made"));
}

#[test]
fn one_that_fails_after_staging_leaves_no_trace_on_disk() {
    let fixture = Fixture::new(json!({}), &[("a", "old")]);
    let result: Result<()> = fixture.cx.transact(|txn| {
        write_all(txn, &[("a", "new"), ("deep/b", "made")])?;
        Err(Code::Aborted.error("Never mind."))
    });

    assert_eq!(result.unwrap_err().code, Code::Aborted);
    assert_eq!(fixture.names(), ["a"]);
    assert_eq!(fixture.on_disk("a"), "old");
    assert_eq!(fixture.in_history("a").as_deref(), Some("old"));
}

#[test]
fn a_save_just_before_the_commit_starts_it_again_and_is_kept() {
    let fixture = Fixture::new(json!({}), &[("a", "old")]);
    let attempts = fixture.cx.transact(|txn| {
        write_all(txn, &[("a", "new")])?;
        if txn.attempt == 1 {
            fixture.save("a", "a person's");
        }
        Ok(txn.attempt)
    });

    assert_eq!(attempts.unwrap(), 2);
    assert_eq!(fixture.on_disk("a"), "new");
    let view = fixture.cx.view().unwrap();
    let objects = &view.store.objects;
    let before = objects.tree_at(objects.commit(view.head().unwrap()).unwrap().parent).unwrap();
    let saved = before.get(&super::fixture::path("a")).unwrap().unwrap();
    assert_eq!(objects.blob(saved.id).unwrap(), b"a person's");
}
