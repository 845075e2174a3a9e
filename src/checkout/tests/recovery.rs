use serde_json::json;

use super::fixture::{Fixture, write_all};
use crate::error::{Code, Result};

const OLD: &str = "1\n2\n3\n4\n5\n";

/// Begins a change of two files, and leaves it as a process does that dies after staging them, or after the swap.
fn cut_short(is_swapped: bool) -> Fixture {
    let fixture = Fixture::new(json!({}), &[("a", OLD)]);
    let result: Result<()> = fixture.cx.transact(|txn| {
        write_all(txn, &[("a", "one\n2\n3\n4\n5\n"), ("b", "made")])?;
        let mut swap = txn.staged.take().unwrap();
        if is_swapped {
            txn.writer.start_swapping()?;
            swap.swap()?;
        }
        Err(Code::Aborted.error("The process ends here."))
    });
    assert_eq!(result.unwrap_err().code, Code::Aborted);
    assert!(fixture.names().len() > 2, "it has left temporary files");
    fixture
}

fn recover(fixture: &mut Fixture) {
    fixture.reopen();
    fixture.cx.transact(|_| Ok(())).unwrap();
}

#[test]
fn the_next_holder_of_the_lock_rolls_it_back() {
    for is_swapped in [false, true] {
        let mut fixture = cut_short(is_swapped);
        assert_eq!(fixture.on_disk("a") != OLD, is_swapped);
        recover(&mut fixture);
        assert_eq!(fixture.names(), ["a"]);
        assert_eq!(fixture.on_disk("a"), OLD);
        assert_eq!(fixture.in_history("b"), None);
    }
}

#[test]
fn what_a_person_added_to_the_new_file_stays() {
    let mut fixture = cut_short(true);
    fixture.save("a", "one\n2\n3\n4\nfive\n");
    recover(&mut fixture);
    assert_eq!(fixture.on_disk("a"), "1\n2\n3\n4\nfive\n");
}
