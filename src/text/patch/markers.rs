//! The `***` lines of the form of patch that models write.

pub(super) const BEGIN: &str = "*** Begin Patch";

pub(super) const END: &str = "*** End Patch";

pub(super) const END_OF_FILE: &str = "*** End of File";

pub(super) fn is_marker(line: &str) -> bool {
    line.trim_start().starts_with("*** ")
}
