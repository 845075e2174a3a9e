//! A run's facts: its changes, commands, decisions and notes.

use serde::Serialize;
use ts_rs::TS;

use crate::checkout::Context;
use crate::error::{Code, Result};
use crate::options::{MAX_TEXT_BYTES, Paged, bad_cursor};
use crate::path::quoted;
use crate::store::{Fact, FactKind, Source};

#[derive(Serialize, TS)]
#[ts(export, rename = "Fact")]
pub struct DatedFact {
    kind: FactKind,
    time: u64,
    text: String,
}

#[derive(Serialize, TS)]
#[ts(export, optional_fields)]
pub struct Facts {
    facts: Vec<DatedFact>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

pub fn record(cx: &Context, kind: &str, text: &str) -> Result<()> {
    let kind = match kind {
        "decision" => FactKind::Decision,
        "note" => FactKind::Note,
        other => {
            return Err(Code::InvalidArgument.error(format!("`kind` is 'decision' or 'note', not {}.", quoted(other))));
        }
    };
    if text.len() > MAX_TEXT_BYTES {
        return Err(Code::TooLarge.error("`text` is over the limit of 1 MiB. Write it to a file instead."));
    }
    cx.transact(|txn| {
        let number = cx.own_run(&txn.view)?.number;
        txn.runs()?.add_facts(number, Source::Tool, None, vec![Fact::new(kind, text.to_owned())])?;
        Ok(())
    })
}

/// Oldest first. A change to a file that is now left out is not named.
pub fn facts(cx: &Context, page: Paged) -> Result<Facts> {
    let host = cx.as_host();
    let view = host.view()?;
    let limit = page.limit()?;
    let stored = view.runs()?;
    let run = cx.own_run(&view)?;
    let parse = |cursor: &str| {
        let numbers = cursor.strip_prefix("fact:").and_then(|rest| rest.split_once('.'));
        numbers
            .and_then(|(batch, fact)| Some((batch.parse().ok()?, fact.parse().ok()?)))
            .ok_or_else(|| bad_cursor(cursor))
    };
    let (start, mut facts): ((u64, usize), _) = (page.cursor.as_deref().map_or(Ok((0, 0)), parse)?, Vec::new());
    for index in start.0..run.batches {
        let batch = stored.batch(&run, index)?;
        let listed = batch
            .facts
            .iter()
            .enumerate()
            .filter(|(at, fact)| (index, *at) >= start && fact.path().is_none_or(|path| view.gate.holds(&path)));
        for (at, fact) in listed {
            if facts.len() == limit {
                return Ok(Facts { facts, cursor: Some(format!("fact:{index}.{at}")) });
            }
            facts.push(DatedFact { kind: fact.kind, time: batch.time, text: fact.text.clone() });
        }
    }
    Ok(Facts { facts, cursor: None })
}
