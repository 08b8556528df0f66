//! The data and files that come with an answer.

use std::path::PathBuf;

use a2alab_check::safe;
use a2alab_client::api::{Agent, File, Part};
use a2alab_report::json;
use a2alab_runner::{Exit, Problem};
use a2alab_wire::a2a::JsonEncoding;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use clap::Args;

use super::Printer;
use crate::console::note;

#[derive(Debug, Args)]
#[command(next_help_heading = "Files that come back")]
pub struct SaveArgs {
    /// Save them in this folder; nothing in it is overwritten
    #[arg(long, value_name = "DIR")]
    save_files: Option<PathBuf>,

    /// Also download those that come as a URL
    #[arg(long, requires = "save_files")]
    fetch_urls: bool,
}

impl SaveArgs {
    /// Fails now, before a message is paid for.
    pub fn prepare(&self) -> Result<(), Problem> {
        self.save_files
            .as_deref()
            .map_or(Ok(()), a2alab_runner::file::prepare_folder)
    }

    /// Data stands in for an answer that has no text, and is a note beside one that has.
    pub fn show_data(parts: &[Part], has_text: bool, printer: &mut Printer) {
        for data in parts.iter().filter_map(|part| {
            if let Part::Data(data) = part {
                Some(data)
            } else {
                None
            }
        }) {
            match has_text {
                true => note(&format!("data: {}", safe::start(&data.to_string(), 200))),
                false => printer.line(&json::to_string(data)),
            }
        }
    }

    /// Sees to every file, even if one fails.
    pub async fn keep<'a>(
        &self,
        parts: impl IntoIterator<Item = &'a Part>,
        agent: &Agent,
    ) -> Result<(), Problem> {
        let mut outcome = Ok(());
        for part in parts {
            if let Part::File(file) = part {
                outcome = outcome.and(self.keep_one(file.clone(), agent).await);
            }
        }
        outcome
    }

    async fn keep_one(&self, mut file: File, agent: &Agent) -> Result<(), Problem> {
        let name = safe::start(file.name.as_deref().unwrap_or("with no name"), 80);
        if let Some(url) = file.url.as_ref().filter(|_| self.fetch_urls) {
            file.name = file
                .name
                .or(url.split(['?', '#']).next().map(str::to_owned));
            file.bytes = Some(agent.client.download(url).await.map_err(|cause| {
                Problem::new(
                    format_args!("cannot download the file {name}: {cause}"),
                    "-o json shows its URL",
                )
                .exiting(Exit::Failed)
            })?);
        }
        if let Some(inner) = file
            .bytes
            .as_deref()
            .and_then(|bytes| encoded_twice(bytes, agent))
        {
            note(&format!(
                "the file {name} was base64-encoded twice, as the Python SDK does on this binding; undoing that"
            ));
            file.bytes = Some(inner);
        }
        note(&match (&file.bytes, &file.url, &self.save_files) {
            (Some(_), _, Some(folder)) => {
                format!(
                    "saved {}",
                    file.save_in(folder)
                        .map_err(|error| Problem::cannot_write(folder, &error))?
                        .display()
                )
            }
            (Some(bytes), _, None) => {
                format!(
                    "a file {name} of {} came; --save-files DIR saves it",
                    a2alab_check::count_of(bytes.len(), "byte")
                )
            }
            (None, Some(url), _) => {
                format!(
                    "a file {name} is at {}; --save-files DIR --fetch-urls downloads it",
                    safe::start(url, 300)
                )
            }
            (None, None, _) => format!("a file {name} came with neither a URL nor valid base64"),
        });
        Ok(())
    }
}

fn encoded_twice(bytes: &[u8], agent: &Agent) -> Option<Vec<u8>> {
    // A short word may be valid base64 by chance.
    let is_suspect = bytes.len() >= 16 && agent.speech().a2a()?.shape() == JsonEncoding::Proto03;
    BASE64.decode(bytes).ok().filter(|_| is_suspect)
}
