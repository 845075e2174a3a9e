//! A compiled regular expression, and `grep-searcher` set up to run it.

use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkMatch};
use memchr::memchr;
use regex_syntax::ast::{self, Ast};
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::class_budget;
use super::cost::Cost;
use super::filter::Need;
use super::options::{MatchOptions, check_length, excerpt};
use super::report::line_end;
use super::sieve::{self, Sieve};
use crate::error::{Code, Error, Result, printable};
use crate::task::Task;

const MAX_COMPILED_BYTES: usize = 32 << 20;
/// For each thread and direction of search. The cache grows only as far as it is used.
const MAX_CACHE_BYTES: usize = 8 << 20;

/// A clone shares the compiled form and has a cache of its own.
#[derive(Clone)]
pub struct Expression {
    exact: RegexMatcher,
    /// The expression without its assertions, to pick the lines that `exact` then judges. Present where `exact` cannot
    /// run over many lines at once: `\A` means a line's start, and one `é` sends `\b` to the slowest engine.
    loose: Option<RegexMatcher>,
    pub need: Arc<Need>,
    cost: Arc<Cost>,
    /// Only for a pattern that gains by one. It is made when the first text comes that is long enough to repay it.
    sieve: Option<Arc<OnceLock<Option<Sieve>>>>,
    multiline: bool,
    /// The pattern spells out a CR, so it must see CRLF as it is.
    names_cr: bool,
    /// The search for candidate lines finds the same in every encoding that extends ASCII.
    blind_to_encoding: bool,
    /// The search for candidate lines finds the same with CRLF as with LF.
    blind_to_endings: bool,
}

impl Expression {
    pub fn new(pattern: &str, options: &MatchOptions) -> Result<Expression> {
        check_length(pattern)?;
        let source = if options.literal { regex_syntax::escape(pattern) } else { pattern.to_owned() };
        let mut ast = ast::parse::Parser::new().parse(&source).map_err(|error| refuse_syntax(pattern, &error))?;
        class_budget::check(&ast)?;
        rewrite(&mut ast, drop_capture);
        let hir = TranslatorBuilder::new()
            .utf8(false)
            .multi_line(true)
            .case_insensitive(options.ignore_case)
            .build()
            .translate(&source, &ast)
            .map_err(|error| not_a_regex(pattern, error.kind(), error.span()))?;
        let looks = hir.properties().look_set();
        let names_cr = any_part(&hir, &|part| matches!(part, HirKind::Literal(text) if text.0.contains(&b'\r')));
        let only_ascii = !any_part(&hir, &matches_beyond_ascii);
        // A filter is made of a file's bytes as they are detected, and says nothing of another reading.
        let need = Arc::new(if options.encoding.is_some() { Need::All(Vec::new()) } else { Need::of(&hir) });

        let compile = |ast: &Ast| {
            RegexMatcherBuilder::new()
                .multi_line(true)
                .case_insensitive(options.ignore_case)
                .crlf(names_cr && options.multiline)
                .line_terminator((!options.multiline).then_some(b'\n'))
                .size_limit(MAX_COMPILED_BYTES)
                .dfa_size_limit(MAX_CACHE_BYTES)
                .build(&ast.to_string())
                .map_err(|error| refuse_compiled(&error))
        };
        let exact = compile(&ast)?;
        let loosened = !options.multiline && (looks.contains_word() || looks.contains_anchor_haystack());
        let loose = loosened.then(|| compile(rewrite(&mut ast, drop_assertion))).transpose()?;
        let cost = Arc::new(Cost::new(&hir, ast.to_string(), options.ignore_case));
        let gains_by_sieve = !options.multiline && !has_literal(&ast) && cost.is_narrow();
        Ok(Expression {
            exact,
            loose,
            need,
            cost,
            sieve: gains_by_sieve.then(Arc::default),
            multiline: options.multiline,
            names_cr,
            blind_to_encoding: only_ascii && (loosened || !looks.contains_word()),
            blind_to_endings: names_cr || loosened || (!options.multiline && looks.is_empty()),
        })
    }

    pub fn is_multiline(&self) -> bool {
        self.multiline
    }

    pub fn names_cr(&self) -> bool {
        self.names_cr
    }

    pub fn searcher(&self) -> Searcher {
        SearcherBuilder::new()
            .line_number(false)
            .bom_sniffing(false)
            .multi_line(self.multiline)
            // It would merge the matches of adjacent lines, and look for the line's ends anew at each one of them.
            .max_matches(self.multiline.then_some(1))
            .build()
    }

    /// Whether a file's raw bytes can be searched for candidate lines, without decoding them, and no match be missed.
    pub fn reads_as_is(&self, bytes: &[u8]) -> bool {
        encoding_rs::Encoding::for_bom(bytes).is_none()
            && (self.blind_to_endings || memchr(b'\r', bytes).is_none())
            && (self.blind_to_encoding || encoding_rs::Encoding::utf8_valid_up_to(bytes) == bytes.len())
    }

    /// Gives `visit` the start of each line that may match, while it returns true. With `multiline`, only the first.
    pub fn candidates(
        &self,
        searcher: &mut Searcher,
        lines: &[u8],
        task: &Task,
        mut visit: impl FnMut(usize) -> io::Result<bool>,
    ) -> io::Result<()> {
        let sieve = self.sieve_for(lines);
        let at_once = if sieve.is_some() { sieve::BLOCK_BYTES } else { self.cost.bytes_at_once() };
        let mut start = 0;
        let mut wants_more = true;
        while wants_more && start < lines.len() {
            if task.is_aborted() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            let reach = if self.multiline { lines.len() } else { lines.len().min(start + at_once) };
            let batch = &lines[start..lines.len().min(line_end(lines, reach) + 1)];
            if !sieve.is_some_and(|sieve| sieve.rules_out(batch)) {
                self.cost.check(batch)?;
                let in_batch = |line| visit(start + line).inspect(|goes_on| wants_more = *goes_on);
                searcher.search_slice(self.loose.as_ref().unwrap_or(&self.exact), batch, LineStarts(in_batch))?;
            }
            start += batch.len();
        }
        Ok(())
    }

    fn sieve_for(&self, lines: &[u8]) -> Option<&Sieve> {
        let sieve = self.sieve.as_ref().filter(|sieve| sieve.get().is_some() || lines.len() >= sieve::BLOCK_BYTES)?;
        sieve.get_or_init(|| Sieve::of(self.cost.quick_engine()?)).as_ref()
    }

    /// The first match from `from` on, with `scope` taken for all the text there is.
    pub fn find(&self, text: &[u8], scope: Range<usize>, from: usize) -> io::Result<Option<Range<usize>>> {
        if self.multiline {
            self.cost.check(&text[from..scope.end])?;
        }
        let found = self.exact.find_at(&text[scope.clone()], from - scope.start).ok().flatten();
        let found = found.map(|found| scope.start + found.start()..scope.start + found.end());
        // No line follows the last line ending, not even an empty one.
        Ok(found.filter(|found| found.start < text.len() || !text.ends_with(b"\n")))
    }
}

struct LineStarts<F>(F);

impl<F: FnMut(usize) -> io::Result<bool>> Sink for LineStarts<F> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, lines: &SinkMatch<'_>) -> io::Result<bool> {
        self.0(lines.bytes_range_in_buffer().start)
    }
}

/// Applies `change` to every node. The parser's limit on nesting bounds the recursion.
fn rewrite(ast: &mut Ast, change: fn(&mut Ast)) -> &Ast {
    let children = match ast {
        Ast::Group(group) => std::slice::from_mut(&mut *group.ast),
        Ast::Repetition(repetition) => std::slice::from_mut(&mut *repetition.ast),
        Ast::Alternation(alternation) => &mut alternation.asts,
        Ast::Concat(concat) => &mut concat.asts,
        _ => &mut [],
    };
    for child in children {
        rewrite(child, change);
    }
    change(ast);
    ast
}

/// Nothing reads captures, and the slowest engine's memory grows with their number times the pattern's size.
fn drop_capture(ast: &mut Ast) {
    if let Ast::Group(group) = ast
        && group.is_capturing()
    {
        group.kind = plain_group(group.span);
    }
}

fn drop_assertion(ast: &mut Ast) {
    if let Ast::Assertion(assertion) = ast {
        let span = assertion.span;
        *ast = Ast::group(ast::Group { span, kind: plain_group(span), ast: Box::new(Ast::empty(span)) });
    }
}

fn plain_group(span: ast::Span) -> ast::GroupKind {
    ast::GroupKind::NonCapturing(ast::Flags { span, items: Vec::new() })
}

/// A space is too common to be worth looking for.
fn has_literal(ast: &Ast) -> bool {
    match ast {
        Ast::Literal(literal) => literal.c != ' ',
        Ast::Group(group) => has_literal(&group.ast),
        Ast::Repetition(repetition) => has_literal(&repetition.ast),
        Ast::Alternation(alternation) => alternation.asts.iter().any(has_literal),
        Ast::Concat(concat) => concat.asts.iter().any(has_literal),
        _ => false,
    }
}

fn any_part(hir: &Hir, test: &impl Fn(&HirKind) -> bool) -> bool {
    test(hir.kind()) || hir.kind().subs().iter().any(|part| any_part(part, test))
}

fn matches_beyond_ascii(part: &HirKind) -> bool {
    match part {
        HirKind::Literal(text) => !text.0.is_ascii(),
        HirKind::Class(Class::Unicode(class)) => !class.is_ascii(),
        HirKind::Class(Class::Bytes(class)) => !class.is_ascii(),
        _ => false,
    }
}

fn refuse_syntax(pattern: &str, error: &ast::Error) -> Error {
    let unsupported = |feature: &str, advice: &str| {
        Code::InvalidArgument.error(format!("grep runs in linear time, so it does not support {feature}. {advice}"))
    };
    match error.kind() {
        ast::ErrorKind::UnsupportedLookAround => unsupported(
            "look-around (look-ahead or look-behind)",
            "Match the surrounding text too, or use \\b, ^ or $.",
        ),
        ast::ErrorKind::UnsupportedBackreference => unsupported("back-references", "Repeat the group's pattern."),
        ast::ErrorKind::EscapeUnrecognized if pattern[error.span().start.offset..].starts_with("\\k") => {
            unsupported("back-references", "Repeat the group's pattern.")
        }
        kind => not_a_regex(pattern, kind, error.span()),
    }
}

fn not_a_regex(pattern: &str, fault: impl std::fmt::Display, span: &ast::Span) -> Error {
    Code::InvalidArgument.error(format!(
        "The pattern \"{}\" is not a valid regular expression: {fault}, at character {}. Escape special characters \
         with a backslash, or set literal to search for the text as it is.",
        printable(&excerpt(pattern)),
        span.start.column,
    ))
}

fn refuse_compiled(error: &grep_regex::Error) -> Error {
    match error.kind() {
        grep_regex::ErrorKind::NotAllowed(_) => Code::InvalidArgument
            .error("The pattern holds a line break, which no single line does. Set multiline to match across lines."),
        // The syntax has been checked already, so only a size limit can have failed.
        _ => Code::TooLarge.error(format!(
            "The pattern is too complex: it must compile to at most {} MiB. Use smaller counts in {{…}}.",
            MAX_COMPILED_BYTES >> 20
        )),
    }
}
