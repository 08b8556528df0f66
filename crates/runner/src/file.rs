//! The small files and the folders that flags name.

use std::fs::File;
use std::io;
use std::io::{BufRead, Read};
use std::path::Path;

use a2alab_check::yaml;
use a2alab_wire::MIB;
use a2alab_wire::a2a::card::{Card, MAX_CARD_SIZE};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Problem;

/// Whether `text` names a file, not an agent. A missing file must not be looked up as a host.
pub fn is_meant(text: &str) -> bool {
    let path = Path::new(text);
    let has_file_extension = path.extension().is_some_and(|found| {
        ["jsonl", "json", "sse", "har", "txt"]
            .iter()
            .any(|known| found == *known)
    });
    let is_named_like_a_file =
        (has_file_extension && !text.contains(':')) || text.starts_with(['.', '/']);
    text == "-" || is_named_like_a_file || (path.exists() && !path.is_dir())
}

pub fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
}

pub fn read(path: &Path) -> Result<Vec<u8>, Problem> {
    read_within(yaml::MAX_SIZE, path, File::open(path))
}

pub fn attachment(path: &Path) -> Result<Vec<u8>, Problem> {
    read_within(a2alab_client::MAX_FILE_SIZE, path, File::open(path))
}

pub fn text(path: &Path) -> Result<String, Problem> {
    decode(&read(path)?, path)
}

/// Without the line break that `echo` adds.
pub fn standard_input() -> Result<String, Problem> {
    let name = Path::new("standard input");
    Ok(
        decode(&read_within(yaml::MAX_SIZE, name, Ok(io::stdin()))?, name)?
            .trim_end_matches(['\r', '\n'])
            .to_owned(),
    )
}

/// `None` at its end.
pub fn line_of_standard_input() -> Option<Result<String, Problem>> {
    let (name, mut bytes) = (Path::new("a line of standard input"), Vec::new());
    let read = io::stdin()
        .lock()
        .take(yaml::MAX_SIZE as u64 + 1)
        .read_until(b'\n', &mut bytes);
    read.ok().filter(|length| *length > 0)?;
    let line =
        read_within(yaml::MAX_SIZE, name, Ok(&bytes[..])).and_then(|bytes| decode(&bytes, name));
    Some(line.map(|line| line.trim_end_matches(['\r', '\n']).to_owned()))
}

/// `manual` is the page that describes the format.
pub fn yaml<T: DeserializeOwned>(path: &Path, manual: &str) -> Result<T, Problem> {
    parse_yaml(&text(path)?, path, manual)
}

pub fn parse_yaml<T: DeserializeOwned>(
    text: &str,
    path: &Path,
    manual: &str,
) -> Result<T, Problem> {
    yaml::parse(text.as_bytes()).map_err(|error| {
        let help = error
            .suggestion
            .map_or(format!("{manual} describes the format"), |key| {
                format!("did you mean `{key}`?")
            });
        Problem::new(error.in_file(&path.to_string_lossy()), help)
    })
}

pub fn read_within(
    limit: usize,
    path: &Path,
    opened: io::Result<impl Read>,
) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let read = opened.and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Problem::cannot_read(path, &error))? > limit {
        return Err(Problem::new(
            format_args!(
                "{} is larger than the limit of {} MiB",
                path.display(),
                limit / MIB
            ),
            "check that it is the right file",
        ));
    }
    Ok(bytes)
}

fn decode(bytes: &[u8], path: &Path) -> Result<String, Problem> {
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(bytes);
    if has_bad_bytes || text.contains('\0') {
        return Err(Problem::new(
            format_args!("{} is not UTF-8 text", path.display()),
            "save it as UTF-8",
        ));
    }
    Ok(text.into_owned())
}

/// Any JSON object counts, so that its findings can say what it lacks. `-` is standard input.
pub fn card(path: &Path) -> Result<Card, Problem> {
    let bytes = match path.to_str() {
        Some("-") => read_within(MAX_CARD_SIZE, path, Ok(io::stdin()))?,
        _ => read_within(MAX_CARD_SIZE, path, File::open(path))?,
    };
    let cause = match serde_json::from_str(&decode(&bytes, path)?) {
        Ok(json @ Value::Object(_)) => return Ok(Card { json }),
        Ok(_) => "is not a JSON object".to_owned(),
        Err(error) => format!("is not valid JSON: {error}"),
    };
    let help = "a card is one JSON object, as served at /.well-known/agent-card.json";
    Err(Problem::new(
        format_args!("{} {cause}", path.display()),
        help,
    ))
}

/// The lines that are not blank.
pub fn messages(path: &Path) -> Result<Vec<String>, Problem> {
    let text = text(path)?;
    let lines: Vec<_> = text
        .split(['\r', '\n'])
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(str::to_owned)
        .collect();
    if lines.is_empty() {
        let help = "write one message on each line";
        return Err(Problem::new(
            format_args!("{} holds no messages", path.display()),
            help,
        ));
    }
    Ok(lines)
}

/// Makes a folder for output. It fails now, rather than after the work is done.
pub fn prepare_folder(folder: &Path) -> Result<(), Problem> {
    let usable = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    usable.map(drop).map_err(|error| Problem {
        help: "name a folder that may be written to".to_owned(),
        ..Problem::cannot_write(folder, &error)
    })
}
