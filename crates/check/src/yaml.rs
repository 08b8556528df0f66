//! Reads the YAML files that people write, and shows a mistake at its line.

use serde::de::DeserializeOwned;
use serde_saphyr::Error;

use crate::closest;

/// The largest YAML file that is read, in bytes.
pub const MAX_SIZE: usize = 8 * a2alab_wire::MIB;

/// A mistake in a YAML file.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct YamlError {
    /// What is wrong, with the lines around it.
    pub message: String,
    /// The name that was probably meant, if an unknown one was written.
    pub suggestion: Option<&'static str>,
}

impl YamlError {
    /// Returns the message with the file's name in it.
    pub fn in_file(&self, name: &str) -> String {
        let message = self
            .message
            .trim_start_matches("error: ")
            .replacen("<input>", name, 1);
        format!("{name}: {}", message.trim_end())
    }
}

/// Parses a YAML file. It may be UTF-16 and have CRLF line endings, as Windows editors save it.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, YamlError> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    // Many cases may share one anchor. The limits on nodes and size still stop an alias bomb.
    let budget = serde_saphyr::budget! { enforce_alias_anchor_ratio: false };
    let options = serde_saphyr::options! { strict_booleans: true, budget: budget };
    serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
        let suggestion = match error.without_snippet() {
            Error::SerdeUnknownField {
                field: found,
                expected,
                ..
            }
            | Error::SerdeUnknownVariant {
                variant: found,
                expected,
                ..
            } => closest(found, expected.iter().copied()),
            _ => None,
        };
        YamlError {
            message: error.render_with_formatter(&serde_saphyr::UserMessageFormatter),
            suggestion,
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    #[test]
    fn an_anchor_may_be_used_often_but_not_to_blow_up() {
        let shared = format!("- &a {{state: completed}}\n{}", "- *a\n".repeat(500));
        assert_eq!(
            super::parse::<Vec<Value>>(shared.as_bytes()).unwrap().len(),
            501
        );
        let level = |n: usize| format!("- &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
        let bomb: String = std::iter::once("- &a0 x\n".to_owned())
            .chain((1..12).map(level))
            .collect();
        assert!(super::parse::<Value>(bomb.as_bytes()).is_err());
    }
}
