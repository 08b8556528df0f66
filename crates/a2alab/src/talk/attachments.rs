//! Shows the data, and saves the files, that come with an answer.

use std::path::PathBuf;

use a2alab_check::safe;
use a2alab_client::api::{Agent, File, Part, Reply};
use a2alab_report::json;
use a2alab_runner::{Exit, Problem};
use a2alab_wire::a2a::{A2aVariant, JsonEncoding};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use clap::Args;

use super::printer::AnswerPrinter;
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
    /// Creates the folder now, so that a failure comes before a message is paid for.
    pub fn prepare(&self) -> Result<(), Problem> {
        self.save_files
            .as_deref()
            .map_or(Ok(()), a2alab_runner::file::prepare_folder)
    }

    /// Prints a reply's data parts, and saves or describes its files.
    pub async fn handle_attachments(
        &self,
        reply: &Reply,
        agent: &Agent,
        printer: &mut AnswerPrinter,
    ) -> Result<(), Problem> {
        show_data(reply, printer);
        self.handle_files(&reply.attachments, agent).await
    }

    /// Saves or describes every file among `parts`, even if one fails, and returns the first
    /// failure.
    pub async fn handle_files<'a>(
        &self,
        parts: impl IntoIterator<Item = &'a Part>,
        agent: &Agent,
    ) -> Result<(), Problem> {
        let mut result = Ok(());
        for part in parts {
            if let Part::File(file) = part {
                result = result.and(self.handle_file(file.clone(), agent).await);
            }
        }
        result
    }

    async fn handle_file(&self, mut file: File, agent: &Agent) -> Result<(), Problem> {
        let name = safe::start(file.name.as_deref().unwrap_or("with no name"), 80);
        if self.fetch_urls
            && let Some(url) = &file.url
        {
            if file.name.is_none() {
                file.name = url.split(['?', '#']).next().map(str::to_owned);
            }
            let bytes = agent.client.download(url).await.map_err(|cause| {
                let message = format!("cannot download the file {name}: {cause}");
                Problem::new(message, "-o json shows its URL").with_exit(Exit::Failed)
            })?;
            file.bytes = Some(bytes);
        } else if let Some(bytes) = &file.bytes
            && agent.wire_protocol().a2a().map(A2aVariant::encoding) == Some(JsonEncoding::Proto03)
            && let Some(decoded) = undo_double_base64(bytes, file.media_type.as_deref())
        {
            note(&format!(
                "the file {name} was base64-encoded twice, as the Python SDK does on this binding; undoing that"
            ));
            file.bytes = Some(decoded);
        }
        let message = match (&file.bytes, &file.url, &self.save_files) {
            (Some(_), _, Some(folder)) => {
                let path = file
                    .save_in(folder)
                    .map_err(|error| Problem::cannot_write(folder, &error))?;
                format!("saved {}", path.display())
            }
            (Some(bytes), _, None) => {
                let size = a2alab_check::count_of(bytes.len(), "byte");
                format!("a file {name} of {size} came; --save-files DIR saves it")
            }
            (None, Some(url), _) => {
                let url = safe::start(url, 300);
                format!("a file {name} is at {url}; --save-files DIR --fetch-urls downloads it")
            }
            (None, None, _) => format!("a file {name} came with neither a URL nor valid base64"),
        };
        note(&message);
        Ok(())
    }
}

/// Prints the data parts: as the answer if that has no text, and otherwise as notes.
fn show_data(reply: &Reply, printer: &mut AnswerPrinter) {
    let has_text = !reply.answer.trim().is_empty();
    for part in &reply.attachments {
        let Part::RawData(data) = part else {
            continue;
        };
        if has_text {
            note(&format!("data: {}", safe::start(data.as_str(), 200)));
        } else if let Some(short) = data.0.parse_if_short() {
            printer.line(&json::to_string(&short));
        } else {
            printer.line(&json::to_string(data));
        }
    }
}

/// Decodes a file's bytes once more, if they seem to have been base64-encoded twice.
fn undo_double_base64(bytes: &[u8], media_type: Option<&str>) -> Option<Vec<u8>> {
    // A short word may be valid base64 by chance, and a hexadecimal digest always is.
    if bytes.len() < 16 || bytes.iter().all(u8::is_ascii_hexdigit) {
        return None;
    }
    let decoded = BASE64.decode(bytes).ok()?;
    let is_text = media_type.is_some_and(|name| name.starts_with("text/"));
    (!is_text || str::from_utf8(&decoded).is_ok()).then_some(decoded)
}

#[test]
fn a_digest_or_a_key_in_a_text_file_is_not_decoded() {
    let text = Some("text/plain");
    let encoded = BASE64.encode("A map of the harbour");
    let decoded = undo_double_base64(encoded.as_bytes(), text);
    assert_eq!(decoded.as_deref(), Some(&b"A map of the harbour"[..]));
    assert_eq!(undo_double_base64(b"9fceb02d0ae598e95dc970b7", None), None);
    assert_eq!(
        undo_double_base64(BASE64.encode([0xff; 18]).as_bytes(), text),
        None
    );
}
