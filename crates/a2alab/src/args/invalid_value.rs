//! The error of the functions that parse a flag's value.

use std::fmt::Display;

/// Says why a flag's value was rejected. clap prints it after the flag and the value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(String);

impl InvalidValue {
    pub fn new(reason: impl Display) -> Self {
        Self(reason.to_string())
    }
}
