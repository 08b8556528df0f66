//! Fills in `${name}` in a suite's texts.

use std::collections::BTreeMap;

/// The values of a suite's variables. `${env.NAME}` is read from the environment instead.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variables(BTreeMap<String, String>);

/// Why a text could not be filled in.
#[derive(Debug, thiserror::Error)]
pub(crate) enum VariableError {
    #[error("a `${{` is not closed; write `$${{` for the characters themselves")]
    Unclosed,
    #[error("the environment variable {0} is not set")]
    NotInEnvironment(String),
    #[error("there is no variable \"{0}\"")]
    Unknown(String),
    #[error("there is no variable \"{name}\"; did you mean \"{closest}\"?")]
    Misspelled { name: String, closest: String },
}

impl Variables {
    pub fn set(&mut self, name: impl Into<String>, value: impl ToString) {
        self.0.insert(name.into(), value.to_string());
    }

    /// Replaces each `${name}` with its value, and each `$${` with `${`.
    ///
    /// A value is never searched for further variables.
    pub fn fill(&self, text: &str) -> Result<String, VariableError> {
        let mut filled = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                filled.push_str(before);
                filled.push_str("${");
                rest = after;
                continue;
            }
            let (name, after_name) = after.split_once('}').ok_or(VariableError::Unclosed)?;
            filled.push_str(before);
            filled.push_str(&self.value(name.trim())?);
            rest = after_name;
        }
        Ok(filled + rest)
    }

    /// Fills in a text whose variables were checked when the suite was loaded.
    pub fn fill_checked(&self, text: &str) -> String {
        self.fill(text).unwrap_or_default()
    }

    fn value(&self, name: &str) -> Result<String, VariableError> {
        if let Some(name) = name.strip_prefix("env.") {
            return std::env::var(name)
                .map_err(|_| VariableError::NotInEnvironment(name.to_owned()));
        }
        if let Some(value) = self.0.get(name) {
            return Ok(value.clone());
        }
        let known_names = self.0.keys().map(String::as_str);
        match a2alab_check::closest(name, known_names) {
            Some(closest) => Err(VariableError::Misspelled {
                name: name.to_owned(),
                closest: closest.to_owned(),
            }),
            None => Err(VariableError::Unknown(name.to_owned())),
        }
    }
}

/// Lists the names of the variables in `text`.
pub(crate) fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.match_indices("${");
    starts
        .filter(|(at, _)| !text[..*at].ends_with('$'))
        .filter_map(|(at, opening)| {
            let (name, _) = text[at + opening.len()..].split_once('}')?;
            Some(name.trim())
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_filled_in_once() {
        let mut variables = Variables::default();
        variables.set("a.url", "${b}");
        assert_eq!(
            variables.fill("$1 ${a.url}/v1 $${a.url}").unwrap(),
            "$1 ${b}/v1 ${a.url}"
        );
        assert!(
            variables
                .fill("${a.ulr}")
                .unwrap_err()
                .to_string()
                .contains("did you mean \"a.url\"")
        );
        assert!(variables.fill("${a.url").is_err());
    }
}
