//! `${name}` in a suite's texts.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    pub fn set(&mut self, name: impl Into<String>, value: impl ToString) {
        self.0.insert(name.into(), value.to_string());
    }

    /// `$${` stands for `${`. A value is never searched for further variables.
    pub fn fill(&self, text: &str) -> Result<String, String> {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                filled.extend([before, "${"]);
                rest = after;
                continue;
            }
            let name;
            (name, rest) = after
                .split_once('}')
                .ok_or("a `${` is not closed; write `$${` for the characters themselves")?;
            filled.extend([before, &self.value(name.trim())?]);
        }
        Ok(filled + rest)
    }

    fn value(&self, name: &str) -> Result<String, String> {
        if let Some(name) = name.strip_prefix("env.") {
            return std::env::var(name)
                .map_err(|_| format!("the environment variable {name} is not set"));
        }
        self.0.get(name).cloned().ok_or_else(|| {
            let meant = a2alab_check::yaml::closest(name, self.0.keys().map(String::as_str));
            format!(
                "there is no variable \"{name}\"{}",
                meant
                    .map(|it| format!("; did you mean \"{it}\"?"))
                    .unwrap_or_default()
            )
        })
    }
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
                .contains("did you mean \"a.url\"")
        );
        assert!(variables.fill("${a.url").is_err());
    }
}
