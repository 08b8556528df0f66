//! Values that are checked as they are read, so that a mistake is shown at its line, and the defaults.

use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::Limits;
use crate::tools::{LONGEST_NAME, is_name_character};

/// Text that is not blank.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Text(pub String);

impl TryFrom<String> for Text {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() {
            Err("a card needs some text here")
        } else {
            Ok(Self(text))
        }
    }
}

/// Up to 64 letters, digits, `_` and `-`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_sound =
            (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_name_character);
        is_sound
            .then_some(Self(name))
            .ok_or("a name has 1 to 64 letters, digits, `_` and `-`")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelUrl(pub(crate) Url);

impl FromStr for ModelUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
        {
            Some(url) if url.username().is_empty() && url.password().is_none() => Ok(Self(url)),
            Some(_) => Err("give the model's key in OPENAI_API_KEY, not in its URL"),
            None => Err("give the model's base URL, such as http://localhost:8080/v1"),
        }
    }
}

impl TryFrom<String> for ModelUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl Limits {
    pub fn timeout(&self) -> Duration {
        self.timeout
            .map_or(Duration::from_secs(300), |pause| pause.0)
    }

    pub(crate) fn stall(&self) -> Duration {
        self.stall.map_or(Duration::from_secs(60), |pause| pause.0)
    }

    pub(crate) fn depth(&self) -> u32 {
        self.depth.unwrap_or(4)
    }

    pub(crate) fn rounds(&self) -> usize {
        self.rounds.map_or(10, |rounds| rounds.get() as usize)
    }

    pub(crate) fn remembered_tasks(&self) -> u32 {
        self.remembered_tasks.unwrap_or(50)
    }
}
