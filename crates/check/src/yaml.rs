//! Reads the YAML files that people write, and shows a mistake at its line.

use serde::de::DeserializeOwned;
use serde_saphyr::Error;

pub const MAX_SIZE: usize = 8 * a2alab_wire::MIB;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct YamlError {
    /// Includes the lines around the mistake.
    pub message: String,
    pub suggestion: Option<&'static str>,
}

impl YamlError {
    /// The message, with the file's name in it.
    pub fn in_file(&self, name: &str) -> String {
        format!(
            "{name}: {}",
            self.message.trim_start_matches("error: ").replacen("<input>", name, 1).trim_end()
        )
    }
}

/// `bytes` may be UTF-16, with or without CRLF, as Windows editors save it.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, YamlError> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let options = serde_saphyr::options! { strict_booleans: true };
    serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
        let suggestion = match error.without_snippet() {
            Error::SerdeUnknownField { field: found, expected, .. }
            | Error::SerdeUnknownVariant { variant: found, expected, .. } => {
                closest(found, expected.iter().copied())
            }
            _ => None,
        };
        YamlError { message: error.render_with_formatter(&serde_saphyr::UserMessageFormatter), suggestion }
    })
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.map(|candidate| (strsim::jaro_winkler(typed, candidate), candidate));
    scored
        // The score is too strict with two swapped letters in a short word.
        .filter(|(score, candidate)| *score > 0.8 || strsim::osa_distance(typed, candidate) == 1)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
