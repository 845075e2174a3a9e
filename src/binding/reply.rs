//! Results and errors on their way to JavaScript.

use std::marker::PhantomData;

use napi::bindgen_prelude::{Buffer, Either, Env, Function, JsObjectValue, Object, ToNapiValue, Unknown};
use napi::{JsValue, sys};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::Error;
use crate::files::{DiskFile, Image, Text};

/// Parsing this much JSON holds the event loop for about a millisecond.
const LONG_BYTES: usize = 128 << 10;

/// Arrives as the value itself. It crosses as one JSON text, which is quicker than building many small objects.
pub struct Reply<T> {
    json: String,
    /// The JSON of a long list of `changes`. Few callers read one, so `js/deferred.ts` parses it only when they do.
    long_changes: Option<Vec<u8>>,
    value: PhantomData<fn() -> T>,
}

/// A reply with a file's content. The content is set as a property afterwards, so it is never escaped as JSON.
pub struct WithContent<T>(Reply<T>, &'static str, Either<String, Buffer>);

impl<T> Reply<T> {
    fn of(value: &impl Serialize) -> Reply<T> {
        let mut json = serde_json::to_string(value).expect("every result has only strings for keys");
        let long_changes = take_long_changes(&mut json);
        Reply { json, long_changes, value: PhantomData }
    }

    fn parsed<'env>(self, env: &'env Env) -> napi::Result<Unknown<'env>> {
        let json: Object = env.get_global()?.get_named_property("JSON")?;
        let parse: Function<'env, String, Unknown<'env>> = json.get_named_property("parse")?;
        let value = parse.call(self.json)?;
        if let Some(changes) = self.long_changes {
            value.coerce_to_object()?.set_named_property("changes", Buffer::from(changes))?;
        }
        Ok(value)
    }
}

/// Leaves `null` in their place.
fn take_long_changes(json: &mut String) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct WithChanges<'a> {
        #[serde(borrow)]
        changes: &'a RawValue,
    }
    if json.len() < LONG_BYTES || !json.starts_with('{') {
        return None;
    }
    let changes = serde_json::from_str::<WithChanges>(json).ok()?.changes.get();
    let start = changes.as_ptr().addr() - json.as_ptr().addr();
    let taken = changes.as_bytes().to_vec();
    json.replace_range(start..start + taken.len(), "null");
    Some(taken)
}

impl<T: Serialize> From<T> for Reply<T> {
    fn from(value: T) -> Reply<T> {
        Reply::of(&value)
    }
}

impl From<Text> for WithContent<Text> {
    fn from(text: Text) -> Self {
        WithContent(Reply::of(&text), "content", Either::A(text.content))
    }
}

impl From<Image> for WithContent<Image> {
    fn from(image: Image) -> Self {
        WithContent(Reply::of(&image), "data", Either::B(image.data.into()))
    }
}

impl From<DiskFile> for WithContent<DiskFile> {
    fn from(file: DiskFile) -> Self {
        WithContent(Reply::of(&file), "bytes", Either::B(file.bytes.into()))
    }
}

impl<T> ToNapiValue for Reply<T> {
    unsafe fn to_napi_value(env: sys::napi_env, reply: Self) -> napi::Result<sys::napi_value> {
        reply.parsed(&Env::from_raw(env)).map(|value| value.raw())
    }
}

impl<T> ToNapiValue for WithContent<T> {
    unsafe fn to_napi_value(
        env: sys::napi_env,
        WithContent(reply, key, content): Self,
    ) -> napi::Result<sys::napi_value> {
        let env = Env::from_raw(env);
        let mut object = reply.parsed(&env)?.coerce_to_object()?;
        object.set_named_property(key, content).map(|()| object.raw())
    }
}

/// An `Error` with `code`, and with `path`, `mount`, `usePath` and `problems` where they are known.
pub fn throw(env: &Env, error: Error) -> napi::Error {
    let build = || {
        let global = env.get_global()?;
        let class: Function<&str, Unknown> = global.get_named_property("Error")?;
        let mut thrown = class.new_instance(&error.message)?.coerce_to_object()?;
        let fields = Reply::<Error>::of(&error).parsed(env)?.coerce_to_object()?;
        for key in Object::keys(&fields)?.iter().filter(|key| *key != "message") {
            thrown.set_named_property(key, fields.get_named_property::<Unknown>(key)?)?;
        }
        Ok(napi::Error::from(thrown.to_unknown()))
    };
    build().unwrap_or_else(|failure| failure)
}
