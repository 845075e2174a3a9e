//! A command as a caller gives it, and POSIX quoting in both directions.
//!
//! The `shlex` and `shell-words` crates drop the quotes, after which `a '|' b` cannot be told from `a | b`.

use std::iter::Peekable;
use std::str::Chars;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::path::quoted;
use crate::text::Needle;

/// Each refusal of a shell's syntax has these words.
pub const NO_SHELL: &str = "is shell syntax, and there is no shell";
const MAX_STAGES: usize = 64;
/// Linux's usual limit on a program's arguments.
const MAX_BYTES: usize = 2 << 20;

/// One or more argvs, none of them empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Pipeline {
    stages: Vec<Vec<String>>,
    /// Its one stage is a shell, with this as its last argument.
    #[serde(skip)]
    script: Option<String>,
}

impl Pipeline {
    /// From a string to split, one argv, or a list of them.
    pub fn parse(given: &Value) -> Result<Pipeline> {
        if length_of(given) > MAX_BYTES {
            return Err(Code::TooLarge.error("The command is over the limit of 2 MiB. Pass long text in a file."));
        }
        let stages = match given {
            Value::String(text) => split(text)?,
            _ => Vec::deserialize(given).map(|argv| vec![argv]).or_else(|_| Vec::deserialize(given)).map_err(|_| {
                invalid("`command` is a string, a list of strings, or a list of such lists for a pipeline.")
            })?,
        };
        if stages.is_empty() || stages.iter().any(|argv| argv.first().is_none_or(String::is_empty)) {
            return Err(invalid("The command, or a stage of its pipeline, is empty. Start each with a program."));
        }
        if stages.len() > MAX_STAGES {
            return Err(invalid(format!("A pipeline has at most {MAX_STAGES} stages.")));
        }
        if stages.iter().flatten().any(|word| word.contains('\0')) {
            return Err(invalid("The command holds a NUL character, which no argument can. Remove it."));
        }
        Ok(Pipeline { stages, script: None })
    }

    pub fn mask(&mut self, needle: &Needle) {
        self.stages.iter_mut().flatten().for_each(|word| *word = needle.masked(word).into_owned());
    }

    pub fn stages(&self) -> &[Vec<String>] {
        &self.stages
    }

    pub fn in_shell(shell: &str, script: &str) -> Result<Pipeline> {
        let argv = if script.trim().is_empty() { Vec::new() } else { vec![shell, "-c", script] };
        Ok(Pipeline { script: Some(script.to_owned()), ..Pipeline::parse(&argv.into())? })
    }

    /// The words of each command in a script, as far as they can be told without running it.
    pub fn commands_in_script(&self) -> impl Iterator<Item = Vec<String>> {
        const KEYWORDS: [&str; 11] = ["if", "then", "elif", "else", "while", "until", "do", "time", "exec", "!", "{"];
        let is_before_program =
            |word: &&str| KEYWORDS.contains(word) || word.split_once('=').is_some_and(|(name, _)| is_variable(name));
        let commands = self.script.iter().flat_map(|script| script.split([';', '&', '|', '(', ')', '`', '\n']));
        commands.map(move |command| {
            command.split_whitespace().skip_while(is_before_program).map(|word| word.replace(['\'', '"'], "")).collect()
        })
    }

    /// Whether any of its text holds this word, as a shell's script or a path may.
    pub fn mentions(&self, word: &str) -> bool {
        self.stages.iter().flatten().any(|argument| argument.contains(word))
    }
}

impl std::fmt::Display for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let spelled = || self.stages.iter().map(|argv| spell(argv)).collect::<Vec<_>>().join(" | ");
        f.write_str(&self.script.clone().unwrap_or_else(spelled))
    }
}

fn length_of(command: &Value) -> usize {
    match command {
        Value::Array(parts) => parts.iter().map(length_of).sum(),
        word => word.as_str().map_or(0, str::len) + 1,
    }
}

/// The string that splits into `argv`.
pub fn spell(argv: &[String]) -> String {
    let spell_word = |(at, word): (usize, &String)| {
        let is_plain = |c: char| c.is_alphanumeric() || "_-+./:,@%".contains(c) || (c == '=' && at > 0);
        match !word.is_empty() && word.chars().all(is_plain) {
            true => word.clone(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        }
    };
    argv.iter().enumerate().map(spell_word).collect::<Vec<_>>().join(" ")
}

fn split(text: &str) -> Result<Vec<Vec<String>>> {
    let mut chars = text.trim_start().chars().peekable();
    let mut stages = Vec::new();
    let mut argv = Vec::new();
    while let Some(&c) = chars.peek() {
        match c {
            '\\' if chars.clone().nth(1) == Some('\n') => _ = chars.nth(1),
            '\n' if !argv.is_empty() && chars.clone().all(char::is_whitespace) => break,
            '\n' if !argv.is_empty() => return Err(shell_syntax("\n")),
            ' ' | '\t' | '\r' | '\n' => _ = chars.next(),
            '|' if chars.clone().nth(1) == Some('|') => return Err(shell_syntax("||")),
            '|' => {
                chars.next();
                stages.push(std::mem::take(&mut argv));
            }
            '#' | '~' => return Err(shell_syntax(&c.to_string())),
            _ => argv.push(word(&mut chars, argv.is_empty())?),
        }
    }
    stages.push(argv);
    Ok(stages)
}

fn word(chars: &mut Peekable<Chars>, is_program: bool) -> Result<String> {
    let mut word = String::new();
    while let Some(c) = chars.next_if(|c| !" \t\r\n|".contains(*c)) {
        match c {
            '\'' => loop {
                match chars.next().ok_or_else(|| unclosed('\''))? {
                    '\'' => break,
                    c => word.push(c),
                }
            },
            '"' => double_quoted(chars, &mut word)?,
            '\\' => word.extend(Some(chars.next().unwrap_or('\\')).filter(|c| *c != '\n')),
            '&' if chars.peek() == Some(&'&') => return Err(shell_syntax("&&")),
            '&' | ';' | '<' | '>' | '(' | ')' | '`' | '*' | '?' => return Err(shell_syntax(&c.to_string())),
            '$' if expands(chars) || matches!(chars.peek(), Some('\'' | '"')) => return Err(shell_syntax("$")),
            '=' if is_program && is_variable(&word) => return Err(shell_syntax(&format!("{word}="))),
            c => word.push(c),
        }
    }
    Ok(word)
}

fn double_quoted(chars: &mut Peekable<Chars>, word: &mut String) -> Result<()> {
    loop {
        match chars.next().ok_or_else(|| unclosed('"'))? {
            '"' => return Ok(()),
            '\\' => word.extend(chars.next_if(|c| "$`\"\\\n".contains(*c)).or(Some('\\')).filter(|c| *c != '\n')),
            '`' => return Err(shell_syntax("`")),
            '$' if expands(chars) => return Err(shell_syntax("$")),
            c => word.push(c),
        }
    }
}

/// Whether a shell would expand a `$` that comes before this.
fn expands(chars: &mut Peekable<Chars>) -> bool {
    chars.peek().is_some_and(|c| c.is_ascii_alphanumeric() || "_{(@*#?-$!".contains(*c))
}

fn is_variable(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn shell_syntax(syntax: &str) -> Error {
    let advice = match syntax {
        "&&" | "||" | ";" | "\n" | "(" | ")" => "Run one command a call, and set `cwd` in place of `cd`.",
        "&" => "Set `background` to leave a command running. Both output streams are returned anyway.",
        "<" | ">" => "Both output streams are returned. Name an input file as an argument, and save with `write`.",
        "*" | "?" => "Find the files with `glob`, and name them.",
        "#" => "Leave comments out.",
        _ if syntax.ends_with('=') => "Only the host sets the environment.",
        _ => "Nothing is expanded, so write the value out.",
    };
    invalid(format!(
        "{} {NO_SHELL}: only quotes and \"|\" are understood. {advice} \
         To pass it as text, put it in single quotes.",
        quoted(syntax)
    ))
}

fn unclosed(quote: char) -> Error {
    invalid(format!("The command has a {quote} that is never closed. Close it, or give the arguments as a list."))
}

fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidArgument.error(message)
}
