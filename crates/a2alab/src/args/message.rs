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

    /// The texts of `--message`, followed by those of `--messages-file`.
    pub fn texts(&self) -> Result<Vec<String>, Problem> {
        let mut texts = self.message.clone();
        if let Some(path) = &self.messages_file {
            texts.extend(file::messages(path)?);
        }
        Ok(texts)
    }

    /// The prompt without its text: the attachments, ids and metadata that every message gets.
    pub fn template(&self) -> Result<Prompt, Problem> {
        let mut parts = Vec::new();
        for json in &self.data {
            parts.push(data_part(json)?);
        }
        for location in &self.file {
            parts.push(attachment(location)?);
        }
        Ok(Prompt {
            earlier_turn: None,
            parts,
            ids: Ids {
                task: self.task_id.clone(),
                context: self.context_id.clone(),
            },
            metadata: self.metadata.iter().flat_map(Map::clone).collect(),
        })
    }
}

/// Parses JSON, or the contents of `@FILE`, into a data part.
pub fn data_part(given: &str) -> Result<Part, Problem> {
    let text = match given.strip_prefix('@') {
        Some(path) => file::text(Path::new(path))?,
        None => given.to_owned(),
    };
    serde_json::from_str(&text)
        .map(Part::Data)
        .map_err(|error| {
            Problem::new(
                format_args!("the data is not JSON: {error}"),
                r#"for example: --data '{"city": "Oslo"}'"#,
            )
        })
}
