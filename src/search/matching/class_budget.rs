//! Refuses a regular expression whose classes alone would take too long to compile.
//!
//! The compiler's own limit comes too late. Before it looks, each `\w` has taken kilobytes, and each class as wide as
//! `[\s\S]` has taken milliseconds to fold for case.

use regex_syntax::ast::{self, Ast, ClassPerlKind, ClassSetItem};

use crate::error::{Code, Error, Result};

const MAX_WORD_CLASSES: usize = 1000;
const MAX_WIDE_CLASSES: usize = 100;
/// The characters in a range that counts as wide.
const WIDE_RANGE: u32 = 0x10000;

pub fn check(ast: &Ast) -> Result<()> {
    ast::visit(ast, Classes::default())
}

#[derive(Default)]
struct Classes {
    word: usize,
    wide: usize,
}

impl ast::Visitor for Classes {
    type Output = ();
    type Err = Error;

    fn visit_pre(&mut self, ast: &Ast) -> Result<()> {
        match ast {
            Ast::ClassUnicode(_) => self.wide += 1,
            Ast::ClassPerl(class) if class.kind == ClassPerlKind::Word => self.word += 1,
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<()> {
        match item {
            ClassSetItem::Unicode(_) => self.wide += 1,
            ClassSetItem::Perl(class) if class.negated => self.wide += 1,
            ClassSetItem::Ascii(class) if class.negated => self.wide += 1,
            ClassSetItem::Bracketed(class) if class.negated => self.wide += 1,
            ClassSetItem::Range(range) if (range.start.c as u32).abs_diff(range.end.c as u32) > WIDE_RANGE => {
                self.wide += 1
            }
            ClassSetItem::Perl(class) if class.kind == ClassPerlKind::Word => self.word += 1,
            _ => {}
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        if self.word <= MAX_WORD_CLASSES && self.wide <= MAX_WIDE_CLASSES {
            return Ok(());
        }
        Err(Code::TooLarge.error(format!(
            "The pattern has too many large classes: the limit is {MAX_WORD_CLASSES} of \\w, and {MAX_WIDE_CLASSES} \
             such as \\p{{L}} or [\\s\\S]. Split it into several searches."
        )))
    }
}
