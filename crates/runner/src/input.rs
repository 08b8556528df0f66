//! Turns what a user names, in a flag or in a suite, into addresses, attachments and conventions.

use std::path::Path;

use a2alab_check::conventions::Conventions;
use a2alab_check::rules::KnownRuleIds;
use a2alab_client::Connection;
use a2alab_client::api::file_part;
use a2alab_http::Address;
use a2alab_wire::a2a::types::{FileContent, Part};

use crate::{Problem, file};

const CONVENTIONS_MANUAL: &str = "docs/conventions.md";

/// Parses an agent's address. The error does not quote a text that may hold a credential.
pub fn parse_address(text: &str) -> Result<Address, Problem> {
    text.parse().map_err(|error| {
        let shown = if text.contains(['@', '=']) {
            "the address".to_owned()
        } else {
            format!("\"{text}\"")
        };
        Problem::new(
            format_args!("{shown} is not an agent's address: {error}"),
            "give a URL, host:port, or a port on localhost",
        )
    })
}

/// The file part for `location`. An HTTP URL is passed on as it is, and a path is read.
pub fn attachment(location: &str) -> Result<Part, Problem> {
    if location.starts_with("http://") || location.starts_with("https://") {
        let name = location
            .split(['?', '#'])
            .next()
            .and_then(|path| path.rsplit('/').next());
        return Ok(file_part(
            name.unwrap_or_default(),
            FileContent::Url(location.to_owned()),
        ));
    }
    let path = Path::new(location);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let bytes = file::attachment(path)?;
    Ok(file_part(&name, FileContent::Bytes(bytes)))
}

/// The built-in conventions called `name`, or else those in the file `name` under `folder`.
pub fn conventions(name: &str, folder: &Path) -> Result<Conventions, Problem> {
    let built_in = Conventions::built_in();
    let path = &folder.join(name);
    if let Some(found) = built_in.iter().find(|conventions| conventions.name == name) {
        return Ok(found.clone());
    }
    if !path.exists() {
        let names: Vec<_> = built_in
            .iter()
            .map(|conventions| conventions.name.as_str())
            .collect();
        let help = format!(
            "give the path of a YAML file, or one of: {}",
            names.join(", ")
        );
        return Err(Problem::new(
            format_args!("there are no conventions called \"{name}\", and no such file"),
            help,
        ));
    }
    let text = file::text(path)?;
    let mut parsed: Conventions = file::parse_yaml(&text, path, CONVENTIONS_MANUAL)?;
    // The second pass only checks the rule ids, so that an unknown one is reported with its line.
    file::parse_yaml::<KnownRuleIds>(&text, path, CONVENTIONS_MANUAL)?;
    if parsed.name.is_empty() {
        parsed.name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
    }
    Ok(parsed)
}

/// The message that is sent if neither the user nor the card gives one.
pub const GREETING: &str = "Hello! What can you do?";

/// The messages to send: `texts` if there are any, or else the card's example or a greeting.
pub fn texts_or_example(texts: &[String], agent: &Connection) -> Vec<String> {
    let example = agent.card.as_ref().and_then(|card| card.example());
    if texts.is_empty() {
        vec![example.unwrap_or(GREETING).to_owned()]
    } else {
        texts.to_vec()
    }
}
