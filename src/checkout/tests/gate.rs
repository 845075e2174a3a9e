use std::fs;
use std::io::Read;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::fixture::Fixture;
use crate::error::Code;
use crate::files;

fn refusal(fixture: &Fixture, given: &str) -> Option<Code> {
    files::read(&fixture.cx, given, Default::default()).err().map(|error| error.code)
}

#[test]
fn each_way_out_has_its_code() {
    let fixture = Fixture::new(json!({ "exclude": [".env"], "followSymlinks": true }), &[("a", "a"), (".env", "x")]);
    fs::write(fixture.home.path().join("outside"), "x").unwrap();
    symlink("../outside", fixture.real("out")).unwrap();
    symlink(".env", fixture.real("secret")).unwrap();
    symlink("a", fixture.real("fine")).unwrap();

    assert_eq!(refusal(&fixture, "m/fine"), None);
    assert_eq!(refusal(&fixture, "m/../outside"), Some(Code::Traversal));
    assert_eq!(refusal(&fixture, "other/a"), Some(Code::UnknownMount));
    assert_eq!(refusal(&fixture, "m/out"), Some(Code::Escape));
    assert_eq!(refusal(&fixture, "m/.env"), Some(Code::OutsideInclude));
    assert_eq!(refusal(&fixture, "m/secret"), Some(Code::Escape));
    assert_eq!(refusal(&fixture, "m/.git/config"), Some(Code::Reserved));
}

#[test]
fn a_place_stays_in_the_folder_that_was_judged() {
    let fixture = Fixture::new(json!({}), &[]);
    for (folder, text) in [(fixture.real("sub"), "judged"), (fixture.home.path().join("outside"), "secret")] {
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("a"), text).unwrap();
    }
    let view = fixture.cx.view().unwrap();
    let place = view.locate_scope("m/sub/a", false).unwrap();

    fs::rename(fixture.real("sub"), fixture.real("moved")).unwrap();
    symlink("../outside", fixture.real("sub")).unwrap();

    let mut text = String::new();
    (&*place.open().unwrap().0).read_to_string(&mut text).unwrap();
    assert_eq!(text, "judged");
}
