//! Config values that are checked as they are read, so that a mistake is shown at its line.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::tool_names::{LONGEST_NAME, is_name_character};

/// Why a value in the config, or in a flag that overrides it, is not valid.
#[derive(Debug, thiserror::Error)]
pub enum ConfigValueError {
    #[error("a card needs some text here")]
    BlankText,
    #[error("give the model's key in OPENAI_API_KEY, not in its URL")]
    CredentialsInUrl,
    #[error("give the model's base URL, such as http://localhost:8080/v1")]
    NotHttpUrl,
}

/// Text that is not blank.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(rename = "Text")]
pub(crate) struct NonBlankText(pub String);

impl TryFrom<String> for NonBlankText {
    type Error = ConfigValueError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() {
            return Err(ConfigValueError::BlankText);
        }
        Ok(Self(text))
    }
}

/// Up to 64 letters, digits, `_` and `-`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Name(pub String);

/// The error for a text that cannot be the name of a tool or a peer.
#[derive(Debug, thiserror::Error)]
#[error("a name has 1 to 64 letters, digits, `_` and `-`")]
pub struct InvalidName;

impl TryFrom<String> for Name {
    type Error = InvalidName;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_name_character) {
            return Err(InvalidName);
        }
        Ok(Self(name))
    }
}

/// The base URL of a model's server. It is HTTP or HTTPS, and holds no credentials.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelUrl(pub(crate) Url);

impl FromStr for ModelUrl {
    type Err = ConfigValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).map_err(|_| ConfigValueError::NotHttpUrl)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(ConfigValueError::NotHttpUrl);
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(ConfigValueError::CredentialsInUrl);
        }
        Ok(Self(url))
    }
}

impl TryFrom<String> for ModelUrl {
    type Error = ConfigValueError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
