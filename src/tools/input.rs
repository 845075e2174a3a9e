//! Turns what models really send into what the schema asks for.
//!
//! The schema guides it, so text that merely looks like JSON stays text. What cannot be mended is left as it is, for
//! the parser to refuse by name.

use serde_json::{Map, Value};

use super::aliases::{is_remark, key_meant_by, restate};
use crate::error::{Code, Result};

/// Beyond it, a JavaScript number is no longer exact.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

pub fn tidy(input: Value, schema: &Value) -> Result<Map<String, Value>> {
    if is_blank(&input, schema) { Ok(Map::new()) } else { object(input, schema, "The input") }
}

fn object(value: Value, schema: &Value, subject: &str) -> Result<Map<String, Value>> {
    let Value::Object(mut fields) = unquoted(value) else {
        let keys: Vec<&str> = schema["properties"].as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
        return Err(
            Code::InvalidArgument.error(format!("{subject} must be a JSON object. Its keys: {}.", keys.join(", ")))
        );
    };
    let is_required =
        |key: &str| schema["required"].as_array().is_some_and(|keys| keys.iter().any(|known| known == key));
    restate(&mut fields, schema);
    let mut tidied = Map::new();
    for (given, value) in fields {
        let Some(key) = key_meant_by(&given, schema) else {
            tidied.extend((!is_remark(&given)).then_some((given, value)));
            continue;
        };
        let field = &schema["properties"][key];
        if value.is_null() || (!is_required(key) && is_blank(&value, field)) {
            continue;
        }
        let value = convert(value, field, key)?;
        if !is_required(key) && value == 0 {
            continue;
        }
        if tidied.get(key).is_some_and(|other| *other != value) {
            let message = format!("`{key}` is given twice, under two names and with two values. Give it once.");
            return Err(Code::InvalidArgument.error(message));
        }
        tidied.insert(key.to_owned(), value);
    }
    Ok(tidied)
}

fn convert(value: Value, schema: &Value, key: &str) -> Result<Value> {
    Ok(match schema["type"].as_str() {
        Some("integer") => whole(unquoted(value)),
        Some("boolean") => match value.as_str().map(|text| text.trim().to_ascii_lowercase().parse()) {
            Some(Ok(flag)) => Value::Bool(flag),
            _ => value,
        },
        Some("object") => object(value, schema, &format!("Each of `{key}`"))?.into(),
        Some("array") => {
            let items = match unquoted(value) {
                Value::Array(items) => items,
                only => vec![only],
            };
            items.into_iter().map(|item| convert(item, &schema["items"], key)).collect::<Result<_>>()?
        }
        _ => value,
    })
}

/// The ways in which a model says that it has nothing to give.
fn is_blank(value: &Value, schema: &Value) -> bool {
    match value {
        Value::String(text) if schema["type"] == "string" => text.is_empty(),
        Value::String(text) => matches!(text.trim(), "" | "null"),
        _ => value.is_null(),
    }
}

/// The value that a string spells in JSON, however often it was encoded.
fn unquoted(value: Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).map_or(value, unquoted)
}

/// 10.0 is 10, and 1e99 is as good as no limit.
fn whole(value: Value) -> Value {
    let number = value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
    number.map_or(value, |number| (number.min(MAX_SAFE_INTEGER) as u64).into())
}
