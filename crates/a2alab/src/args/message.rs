//! Flags that say what to send.

use std::path::{Path, PathBuf};

use a2alab_client::Prompt;
use a2alab_runner::{Problem, attachment, file};
use a2alab_wire::a2a::types::{Ids, Part};
use clap::Args;
use serde_json::{Map, Value};

use super::values;

#[derive(Debug, Args)]
#[command(next_help_heading = "Messages")]
pub struct MessageArgs {
    /// A message to send (repeatable)
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Vec<String>,

    /// A file of messages to send, one on each line
    #[arg(long, value_name = "FILE")]
    messages_file: Option<PathBuf>,

    /// Attach this file, or pass on this http(s) URL as a file (repeatable)
    #[arg(short, long, value_name = "PATH|URL")]
    file: Vec<String>,

    /// Attach this JSON as a data part; @FILE reads it from a file (repeatable)
    #[arg(long, value_name = "JSON")]
    data: Vec<String>,

    /// Send the messages in this conversation
    #[arg(long, value_name = "ID")]
    context_id: Option<String>,

    /// Continue this task, which is waiting for input
    #[arg(long, value_name = "ID")]
    task_id: Option<String>,

    /// Add to the message's metadata: KEY=VALUE or a JSON object (repeatable)
    #[arg(long, value_parser = values::metadata)]
    metadata: Vec<Map<String, Value>>,
}

impl MessageArgs {
    pub fn are_given(&self) -> bool {
        !self.message.is_empty() || self.messages_file.is_some()
    }

    pub fn texts(&self) -> Result<Vec<String>, Problem> {
        let listed = self
            .messages_file
            .as_deref()
            .map(file::messages)
            .transpose()?;
        Ok(self
            .message
            .iter()
            .cloned()
            .chain(listed.unwrap_or_default())
            .collect())
    }

    /// All of a message but its text.
    pub fn template(&self) -> Result<Prompt, Problem> {
        let parts = self
            .data
            .iter()
            .map(|text| data(text))
            .chain(self.file.iter().map(|place| attachment(place)));
        Ok(Prompt {
            parts: parts.collect::<Result<_, _>>()?,
            ids: Ids {
                task: self.task_id.clone(),
                context: self.context_id.clone(),
            },
            metadata: self.metadata.iter().flat_map(Map::clone).collect(),
        })
    }
}

pub fn data(given: &str) -> Result<Part, Problem> {
    let text = given
        .strip_prefix('@')
        .map_or(Ok(given.to_owned()), |path| file::text(Path::new(path)))?;
    serde_json::from_str(&text)
        .map(Part::Data)
        .map_err(|error| {
            Problem::new(
                format_args!("the data is not JSON: {error}"),
                r#"for example: --data '{"city": "Oslo"}'"#,
            )
        })
}
