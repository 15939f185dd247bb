//! Varve's addon. It makes common work fast, and declines the rest, which TypeScript then does.
//!
//! Other threads never touch JavaScript's memory. Input is copied, and results are handed over.

mod buffer;
pub mod decode;
pub mod encode;
pub mod pool;

/// The input is damaged, too large or of a rare kind. TypeScript tells which, and words any error.
#[derive(Debug)]
pub struct Declined;

type Result<T> = std::result::Result<T, Declined>;

fn ensure(condition: bool) -> Result<()> {
    if condition { Ok(()) } else { Err(Declined) }
}

impl From<Declined> for napi::Error {
    fn from(_: Declined) -> Self {
        napi::Error::from_reason("The addon declined the work.")
    }
}

/// The hash of the sources, from `scripts/build-native.js`.
#[napi_derive::napi]
pub fn built_from() -> &'static str {
    option_env!("VARVE_SOURCES").unwrap_or_default()
}
