//! `read` and `read_image`.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::budget::stack;
use super::elide::{Elided, ends_in_run};
use super::reach::{Needs, Reach};
use super::tool::{Picture, Tool, ToolResult, ToolUse};
use super::words;
use crate::error::{Code, Result};
use crate::files::{self, EntryState, ReadBytesOptions, ReadOptions, Text, note_shown};
use crate::options::{At, Encoded};
use crate::path::WorkPath;
use crate::store::Glimpse;
use crate::text::{count_units, picture_for_model};

/// How far a large file is read in search of the end of a run of base64.
const MAX_CHARS_PAST_RUN: usize = 16 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReadTool {
    /// The file.
    path: String,
    /// The first line to read, from 1.
    offset: Option<usize>,
    /// The most lines to read.
    limit: Option<usize>,
    /// Instead of `offset`: the first character to read, from 0. For very long lines.
    offset_chars: Option<usize>,
    /// Instead of `limit`: the most characters to read.
    limit_chars: Option<usize>,
    /// Such as "gbk" or "windows-1251", if the text reads as garbled.
    encoding: Option<String>,
    /// A version or a branch, to read the file as it was there.
    at: Option<String>,
}

impl Tool for ReadTool {
    const NAME: &'static str = "read";
    const NEEDS: Needs = Needs::Nothing;

    fn description(reach: &Reach) -> String {
        format!(
            "Read a text file. Each line comes after its number and a tab, which are not part of the file. A cut \
             result ends with the call that continues it. {}",
            reach.path_form()
        )
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let ReadTool { path, offset, limit, offset_chars, limit_chars, encoding, at } = self;
        let is_past = at.is_some();
        let options = ReadOptions {
            offset,
            limit,
            offset_chars,
            limit_chars,
            past: At { at },
            encoded: Encoded { encoding },
            ..Default::default()
        };
        let read = |max_chars| files::read(call, &path, ReadOptions { max_chars: Some(max_chars), ..options.clone() });
        let may_elide = limit_chars.is_none();
        let is_shown = !is_past && !call.is_dry_run();
        let mut text = read(call.budget.0.max(1)).inspect_err(|error| {
            let absent = error.path.as_deref().filter(|_| is_shown && error.code == Code::NotFound);
            _ = absent.map(|path| note_shown(call, Glimpse::Whole(WorkPath::root(path), None)));
        })?;
        if may_elide && text.hash.is_none() && text.next.is_some() && ends_in_run(&text.content) {
            text = read(MAX_CHARS_PAST_RUN)?;
        }

        let plain = Page { call, text: &text, content: Elided::none(&text.content) };
        let whole = call.budget.fits(&text.content).then(|| plain.headed(&text.content));
        let whole = whole.filter(|page| call.budget.fits(page));
        if let Some(hash) = text.hash.filter(|_| is_shown) {
            let is_all = whole.is_some() && text.from_char == 0 && text.next.is_none();
            let path = text.path.clone();
            note_shown(call, if is_all { Glimpse::Whole(path, Some(hash)) } else { Glimpse::Part(path, hash) })?;
        }
        let page = whole.unwrap_or_else(|| if may_elide { plain.without_base64().cut() } else { plain.cut() });

        let mut result = ToolResult::new(page, &text)?;
        result.data["content"] = text.content.into();
        Ok(result)
    }
}

/// What was read, on its way to fitting the budget. Each `shown` is a start of `content`.
struct Page<'a> {
    call: &'a ToolUse,
    text: &'a Text,
    content: Elided,
}

impl Page<'_> {
    fn without_base64(self) -> Self {
        let call_for = |start: usize, length: usize| {
            let mut input = self.call.input.clone();
            input.retain(|key, _| key != "offset" && key != "limit");
            input.insert("offsetChars".into(), (self.text.from_char + start).into());
            input.insert("limitChars".into(), length.into());
            self.call.spelled(input.into())
        };
        let bytes_that_could_fit = self.call.budget.0.saturating_mul(3);
        Page { content: Elided::new(&self.text.content, bytes_that_could_fit, call_for), ..self }
    }

    fn cut(&self) -> String {
        let content = &self.content.text;
        if content.is_empty() {
            return self.heading("");
        }
        let headed = self.call.budget.most_text(content, |shown| self.headed(shown));
        // In a tight budget, the heading gives way to the content.
        let bare = || self.call.budget.most_text(content, |shown| self.body(shown));
        headed.or_else(bare).unwrap_or_else(|| self.body(content))
    }

    fn headed(&self, shown: &str) -> String {
        stack([self.heading(shown), self.body(shown)])
    }

    fn body(&self, shown: &str) -> String {
        let numbered = (self.text.from_line..).zip(shown.lines()).map(|(number, line)| format!("{number}\t{line}"));
        stack([stack(numbered), self.way_on(shown)])
    }

    fn heading(&self, shown: &str) -> String {
        let text = self.text;
        let of_total = text.total_lines.map(|total| format!(" of {total}")).unwrap_or_default();
        let mut traits = vec![match (shown.lines().count(), text.total_lines) {
            (0, Some(0)) => "empty".to_owned(),
            (0, Some(total)) => format!("nothing there: it ends after {}", words::count(total, "line")),
            (0, None) => "nothing there".to_owned(),
            (count, _) => format!("lines {}-{}{of_total}", text.from_line, text.from_line + count - 1),
        }];
        traits.extend((text.state != EntryState::Synced).then(|| words::name(&text.state)));
        traits.extend((text.encoding != "utf-8").then(|| format!("not UTF-8: read as {}", text.encoding)));
        traits.extend(text.lossy.then(|| "lossy: \u{fffd} stands for bytes that fit no character".to_owned()));
        traits.extend(shown.contains("\r\n").then(|| "CRLF".to_owned()));
        traits.extend(text.hash.map(|hash| format!("hash {hash}")));
        format!("{} ({})", words::path(&text.path), traits.join(", "))
    }

    /// Goes on by lines wherever it can, and by characters from inside a line.
    fn way_on(&self, shown: &str) -> String {
        let Page { call, text, content } = self;
        let covered = &text.content[..content.len_in_original(shown.len())];
        if covered.len() == text.content.len() && text.next.is_none() {
            String::new()
        } else if shown.ends_with('\n') && !call.input.contains_key("limitChars") {
            call.continuation(json!({ "offset": text.from_line + shown.lines().count(), "offsetChars": null }))
        } else {
            let next = text.from_char + count_units(covered);
            call.continuation(json!({ "offsetChars": next, "offset": null, "limit": null }))
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadImageTool {
    /// The image file.
    path: String,
    /// A version or a branch, to see the image as it was there.
    at: Option<String>,
}

impl Tool for ReadImageTool {
    const NAME: &'static str = "read_image";
    const NEEDS: Needs = Needs::Nothing;

    fn description(_: &Reach) -> String {
        "Look at a PNG, JPEG, GIF or WebP image. A large one is scaled down.".into()
    }

    fn run(self, call: &ToolUse) -> Result<ToolResult> {
        let mut image =
            files::read_image(call, &self.path, ReadBytesOptions { past: At { at: self.at }, ..Default::default() })?;
        let sent = picture_for_model(std::mem::take(&mut image.data)).map_err(|error| error.about(&image.path))?;
        let mut traits = vec![image.mime_type.to_owned(), format!("{}x{}", image.width, image.height)];
        let is_scaled = (sent.width.max(sent.height) as usize) < image.width.max(image.height);
        traits.extend(is_scaled.then(|| format!("scaled to {}x{}", sent.width, sent.height)));
        traits.extend(sent.is_first_frame.then(|| "first frame only".to_owned()));
        let text = format!("{} ({})", words::path(&image.path), traits.join(", "));
        let picture = Picture { data: BASE64_STANDARD.encode(&sent.bytes), mime_type: sent.mime_type };
        Ok(ToolResult { image: Some(picture), ..ToolResult::new(text, &image)? })
    }
}
