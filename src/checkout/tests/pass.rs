use serde_json::json;

use super::fixture::{Fixture, path, write_all};
use crate::history;

const BASE: &str = "1\n2\n3\n4\n5\n";
const FIRST: &str = "one\n2\n3\n4\n5\n";
const LAST: &str = "1\n2\n3\n4\nfive\n";

#[test]
fn each_row_of_the_three_way_table() {
    let names = ["agreed", "disk", "draft", "merged", "rival"];
    let fixture = Fixture::new(json!({ "autoMaterialize": false }), &names.map(|name| (name, BASE)));
    history::sync(&fixture.cx, Default::default()).unwrap();
    let drafts = ["agreed", "draft", "merged", "rival"].map(|name| (name, FIRST));
    fixture.cx.transact(|txn| write_all(txn, &drafts)).unwrap();
    let saves = [("agreed", FIRST), ("disk", LAST), ("merged", LAST), ("rival", "uno\n2\n3\n4\n5\n")];
    saves.iter().for_each(|(name, text)| fixture.save(name, text));

    let pass = history::sync(&fixture.cx, Default::default()).unwrap();

    let changed: Vec<_> = pass.changes.iter().map(|change| change.path.name()).collect();
    assert_eq!(changed, ["disk", "merged"]);
    assert_eq!(pass.conflicts.iter().map(|conflict| conflict.path.name()).collect::<Vec<_>>(), ["rival"]);
    let held = names.map(|name| fixture.in_history(name).unwrap());
    assert_eq!(held, [FIRST, LAST, FIRST, "one\n2\n3\n4\nfive\n", FIRST]);
    let view = fixture.cx.view().unwrap();
    assert_eq!(names.map(|name| view.draft(&path(name)).is_some()), [false, false, true, true, true]);
    saves.iter().for_each(|(name, text)| assert_eq!(fixture.on_disk(name), *text, "a pass never writes"));
}
