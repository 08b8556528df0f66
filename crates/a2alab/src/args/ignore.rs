//! Flags that say what may differ between a request and its recording.

use a2alab_replay::Ignored;
use a2alab_runner::Problem;
use a2alab_suite::written::quoted;
use a2alab_wire::values::Pattern;
use clap::Args;

#[derive(Args)]
pub struct IgnoreArgs {
    /// Let this field of a request differ from its recording: a name, or a JSONPath (repeatable)
    #[arg(long, value_name = "FIELD")]
    ignore: Vec<String>,

    /// Let text that matches this regular expression differ too (repeatable)
    #[arg(long, value_name = "REGEX")]
    ignore_text: Vec<String>,
}

impl IgnoreArgs {
    pub fn are_given(&self) -> bool {
        !self.ignore.is_empty() || !self.ignore_text.is_empty()
    }

    pub fn ignored(&self) -> Result<Vec<Ignored>, Problem> {
        let mut ignored = Vec::new();
        for field in &self.ignore {
            ignored.push(
                Ignored::field(field).map_err(|error| Problem::new(error, "correct --ignore"))?,
            );
        }
        for text in &self.ignore_text {
            let pattern = Pattern::try_from(text.clone());
            let pattern = pattern.map_err(|error| Problem::new(error, "correct --ignore-text"))?;
            ignored.push(Ignored::Text(pattern.0));
        }
        Ok(ignored)
    }

    /// Returns the same as the items of a suite's `ignore`.
    pub fn as_yaml(&self) -> Result<Vec<String>, Problem> {
        self.ignored()?;
        let fields = self.ignore.iter().map(|field| quoted(field));
        let texts = self
            .ignore_text
            .iter()
            .map(|text| format!("{{regex: {}}}", quoted(text)));
        Ok(fields.chain(texts).collect())
    }
}
