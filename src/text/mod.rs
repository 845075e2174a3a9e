//! Everything that is decided from a file's content alone: encodings, ranges, edits, patches, diffs and merges.
//!
//! Text is decoded to be searched, but never encoded back whole. A change is spliced into the original bytes, so what
//! does not survive decoding (stray bytes, duplicate legacy codes, lone surrogates) survives an edit.
//!
//! Messages do not name the file: the caller knows it, and puts it in front.

mod changes;
mod detect;
mod diff;
mod difference;
mod document;
mod edit;
mod encoding;
mod excerpt;
mod find;
mod fold;
mod hint;
mod image;
mod lines;
mod mask;
mod measure;
mod merge;
mod origins;
mod patch;
mod picture;
mod pieces;
mod quote;
mod stream_decoder;
#[cfg(test)]
mod tests;
mod weave;
mod write;

pub use self::detect::{detect, form_of, has_nul_in_head};
pub use self::diff::{Detail, Diff, Side, diff};
pub use self::document::EditedText;
pub use self::edit::{Count, TextEdit, apply_edits};
pub use self::encoding::Charset;
pub use self::excerpt::{Excerpt, Next, Range, excerpt, stream_excerpt};
pub use self::image::{ImageInfo, image};
pub use self::mask::{Needle, unmasked};
pub use self::measure::{count_newlines, count_units, len_of_units};
pub use self::merge::{Merge, MergeRules, Prefer, Sides, merge};
pub use self::origins::{LineEdit, Origins, is_similar};
pub use self::patch::{FilePatch, parse_patch};
pub use self::picture::picture_for_model;
pub use self::pieces::{HunkText, Pieces};
pub use self::quote::quote;
pub use self::stream_decoder::StreamDecoder;
pub use self::weave::{Hand, Span, Weave};
pub use self::write::{Writing, bytes_for_write};
