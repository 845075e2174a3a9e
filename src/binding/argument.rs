//! Arguments on their way from JavaScript. Each is copied on the event loop, and parsed off it.

use std::marker::PhantomData;

use napi::bindgen_prelude::{FromNapiValue, Uint8Array};
use napi::sys;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::arguments::{parse_argument, parse_options};
use crate::error::Result;

pub trait Argument: Send + 'static {
    type Parsed;

    fn parse(self, name: &str) -> Result<Self::Parsed>;
}

/// A value as JSON text.
pub struct Json<T>(String, PhantomData<fn() -> T>);

/// A method's options as JSON text, or nothing for the defaults.
pub struct Options<T>(Option<String>, PhantomData<fn() -> T>);

/// A copy, since the caller may reuse its buffer as soon as the method returns.
pub struct Bytes(Vec<u8>);

impl Argument for String {
    type Parsed = String;

    fn parse(self, _: &str) -> Result<String> {
        Ok(self)
    }
}

impl Argument for Option<String> {
    type Parsed = Option<String>;

    fn parse(self, _: &str) -> Result<Option<String>> {
        Ok(self)
    }
}

impl Argument for Bytes {
    type Parsed = Vec<u8>;

    fn parse(self, _: &str) -> Result<Vec<u8>> {
        Ok(self.0)
    }
}

impl<T: DeserializeOwned + 'static> Argument for Json<T> {
    type Parsed = T;

    fn parse(self, name: &str) -> Result<T> {
        parse_argument(name, &self.0)
    }
}

impl<T: DeserializeOwned + JsonSchema + Default + 'static> Argument for Options<T> {
    type Parsed = T;

    fn parse(self, _: &str) -> Result<T> {
        self.0.map_or_else(|| Ok(T::default()), |json| parse_options(&json))
    }
}

// SAFETY, in each: napi's own conversion is given exactly what napi gave.

impl<T> FromNapiValue for Json<T> {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        unsafe { String::from_napi_value(env, value) }.map(|json| Json(json, PhantomData))
    }
}

impl<T> FromNapiValue for Options<T> {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        unsafe { Option::from_napi_value(env, value) }.map(|json| Options(json, PhantomData))
    }
}

impl FromNapiValue for Bytes {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        unsafe { Uint8Array::from_napi_value(env, value) }.map(|bytes| Bytes(bytes.to_vec()))
    }
}
