//! What a caller can ask of a commit, and the checks on its message and author.

use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use crate::error::{Code, Result};
use crate::git_program::Git;
use crate::options::{MAX_NAME_BYTES, MAX_TEXT_BYTES, MergeOptions, check_length};

#[derive(Clone, Default, Deserialize, JsonSchema, TS)]
#[ts(export, optional_fields)]
pub struct CommitOptions {
    pub message: String,
    /// Needed where the changes lie in several repositories.
    pub mount: Option<String>,
    /// A branch to make or extend, which leaves HEAD and the index alone. Default: the checked-out one.
    pub branch: Option<String>,
    /// Default: git's own configuration.
    #[ts(inline)]
    pub author: Option<Author>,
    #[serde(flatten)]
    pub merge: MergeOptions,
}

#[derive(Clone, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
pub struct Author {
    name: String,
    email: String,
}

impl CommitOptions {
    pub(super) fn check(&self) -> Result<()> {
        check_length("message", Some(&self.message), MAX_TEXT_BYTES)?;
        if self.message.trim().is_empty() || self.message.contains('\0') {
            return Err(Code::InvalidArgument.error("`message` must say something, and hold no NUL character."));
        }
        let is_unfit = |text: &String| {
            text.trim().is_empty() || text.len() > MAX_NAME_BYTES || text.contains(['\0', '\n', '<', '>'])
        };
        match self.author.as_ref().is_some_and(|author| is_unfit(&author.name) || is_unfit(&author.email)) {
            true => {
                Err(Code::InvalidArgument.error("`author` needs a name and an email, each one line without < or >."))
            }
            false => Ok(()),
        }
    }

    /// The author is the committer too, where git knows of nobody.
    pub(super) fn as_author<'a>(&self, git: &Git<'a>) -> Result<Git<'a>> {
        let knows_user = git.ask(&["var", "GIT_COMMITTER_IDENT"])?.is_some();
        let Some(Author { name, email }) = &self.author else {
            let why = "Git does not know who you are. Give `author`, or set git's user.name and user.email.";
            return if knows_user { Ok(git.clone()) } else { Err(Code::InvalidConfig.error(why)) };
        };
        let git = git.with("GIT_AUTHOR_NAME", name).with("GIT_AUTHOR_EMAIL", email);
        Ok(if knows_user { git } else { git.with("GIT_COMMITTER_NAME", name).with("GIT_COMMITTER_EMAIL", email) })
    }
}
