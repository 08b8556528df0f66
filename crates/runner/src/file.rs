//! Reads the small files that flags and suites name, within size limits, and prepares folders.

use std::fs::File;
use std::io;
use std::io::{BufRead, Read};
use std::path::{Component, Path};

use a2alab_check::yaml;
use a2alab_wire::MIB;
use a2alab_wire::a2a::card::{Card, MAX_CARD_SIZE};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;

use crate::Problem;

/// Whether an argument names a file and not an agent. It goes by the form of the name too, so that
/// a missing file is not looked up as a host.
pub fn is_file_argument(text: &str) -> bool {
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
    path.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
    })
}

/// Reads a settings file, or another that is as small.
fn read(path: &Path) -> Result<Vec<u8>, Problem> {
    read_within(yaml::MAX_SIZE, path, File::open(path))
}

/// Reads a file that is to be attached to a message.
pub(crate) fn attachment(path: &Path) -> Result<Vec<u8>, Problem> {
    read_within(a2alab_client::MAX_FILE_SIZE, path, File::open(path))
}

/// Reads a small text file.
pub fn text(path: &Path) -> Result<String, Problem> {
    decode(&read(path)?, path)
}

/// Reads all of standard input, without the final line break that `echo` adds.
pub fn standard_input() -> Result<String, Problem> {
    let name = Path::new("standard input");
    let bytes = read_within(yaml::MAX_SIZE, name, Ok(io::stdin()))?;
    decode_without_line_break(&bytes, name)
}

/// Reads one line of standard input, or returns `None` at its end.
pub fn line_of_standard_input() -> Option<Result<String, Problem>> {
    let name = Path::new("a line of standard input");
    let mut bytes = Vec::new();
    let length = io::stdin()
        .lock()
        .take(yaml::MAX_SIZE as u64 + 1)
        .read_until(b'\n', &mut bytes)
        .ok()?;
    if length == 0 {
        return None;
    }
    if length > yaml::MAX_SIZE {
        return Some(Err(too_large(name, yaml::MAX_SIZE)));
    }
    Some(decode_without_line_break(&bytes, name))
}

/// Reads a YAML file. An error points to `manual`, the page that describes the format.
pub fn yaml<T: DeserializeOwned>(path: &Path, manual: &str) -> Result<T, Problem> {
    parse_yaml(&text(path)?, path, manual)
}

/// Parses `text`, which was read from `path`, as [`yaml()`] does.
pub fn parse_yaml<T: DeserializeOwned>(
    text: &str,
    path: &Path,
    manual: &str,
) -> Result<T, Problem> {
    yaml::parse(text.as_bytes()).map_err(|error| {
        let help = match &error.suggestion {
            Some(key) => format!("did you mean `{key}`?"),
            None => format!("{manual} describes the format"),
        };
        Problem::new(error.in_file(&path.to_string_lossy()), help)
    })
}

/// Reads `opened` to its end, and fails if it has more than `limit` bytes. Errors call it `path`.
pub fn read_within(
    limit: usize,
    path: &Path,
    opened: io::Result<impl Read>,
) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let length = opened
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Problem::cannot_read(path, &error))?;
    if length > limit {
        return Err(too_large(path, limit));
    }
    Ok(bytes)
}

fn too_large(path: &Path, limit: usize) -> Problem {
    Problem::new(
        format_args!(
            "{} is larger than the limit of {} MiB",
            path.display(),
            limit / MIB
        ),
        "check that it is the right file",
    )
}

fn decode_without_line_break(bytes: &[u8], path: &Path) -> Result<String, Problem> {
    let text = decode(bytes, path)?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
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

/// Reads an agent card from a file, or from standard input for `-`. Any JSON object is accepted, so
/// that the findings can say what it lacks.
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

/// Reads a file that has one message on each line. Blank lines are skipped.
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

/// Creates an output folder and checks that it is writable, so that a command fails before it does
/// its work and not after.
pub fn prepare_folder(folder: &Path) -> Result<(), Problem> {
    let usable = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    usable.map(drop).map_err(|error| Problem {
        help: "name a folder that may be written to".to_owned(),
        ..Problem::cannot_write(folder, &error)
    })
}

/// Creates a temporary folder, which is removed when the value is dropped.
pub fn temporary_folder() -> Result<TempDir, Problem> {
    TempDir::with_prefix("a2alab-")
        .map_err(|error| Problem::cannot_write(&std::env::temp_dir(), &error))
}

/// Returns the ASCII letters and digits of `text` in lower case, with hyphens between its words, for
/// a part of a file's name.
pub fn slug(text: &str) -> String {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase()
}

/// Returns the path that leads from the folder `from` to `to`, with `/` between its parts.
pub fn relative_path(from: &Path, to: &Path) -> String {
    let from = normalized(from);
    let to = normalized(to);
    let shared = from
        .iter()
        .zip(&to)
        .take_while(|(one, other)| one == other)
        .count();
    let mut parts = vec![".."; from.len() - shared];
    parts.extend(to[shared..].iter().map(String::as_str));
    if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    }
}

/// Returns the parts of a path from the root on. It need not exist.
fn normalized(path: &Path) -> Vec<String> {
    let mut parts = Vec::new();
    for component in std::path::absolute(path).unwrap_or_default().components() {
        match component {
            Component::ParentDir => _ = parts.pop(),
            part => parts.push(part.as_os_str().to_string_lossy().into_owned()),
        }
    }
    parts
}
