//! Reads saved traffic so that the mock can serve it again.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use a2alab_capture::{Chunk, Record};
use a2alab_mock::Replay;
use a2alab_wire::frames::lines_of;

use crate::saved::{EXPECTED, files_in, judge_with_callback};
use crate::{Problem, file};

/// The most bytes of saved traffic that are read, since a replay holds them all in memory.
const MAX_REPLAY_SIZE: usize = 512 * a2alab_wire::MIB;

/// Reads a file, or the files of a folder. An unreadable file in a folder is left out, and `note`
/// is called with the reason. The calls that an agent made are served only if there are no others.
pub fn read(path: &Path, note: impl Fn(&str)) -> Result<Replay, Problem> {
    let is_folder = path.is_dir();
    let mut replay = Replay::default();
    let mut inner_calls = Replay::default();
    let mut bytes_left = MAX_REPLAY_SIZE;
    for file in &files_in(path)? {
        let bytes = file::read_within(bytes_left, file, File::open(file))?;
        let mut records = Vec::new();
        let (runs, problem) = judge_with_callback(&bytes[..], file, &Arc::default(), |record| {
            records.push(record.clone());
        });
        match problem {
            Some(problem) if is_folder => note(&format!("left out: {}", problem.message)),
            Some(problem) => return Err(problem),
            None => {
                let name = file.file_stem().unwrap_or_default().to_string_lossy();
                for source_note in runs.iter().flat_map(|run| &run.source_notes) {
                    note(&format!("{}: {source_note}", file.display()));
                }
                if runs.iter().any(|run| run.details.is_reframed) {
                    records = with_one_line_events(records);
                }
                for exchange in records.split_inclusive(|record| matches!(record, Record::End(_))) {
                    if exchange.iter().any(has_a_caller) {
                        inner_calls.add(&name, exchange.to_vec());
                    } else {
                        replay.add(&name, exchange.to_vec());
                    }
                }
                bytes_left -= bytes.len();
            }
        }
    }
    if replay.is_empty() {
        replay = inner_calls;
    }
    let protocols = replay.protocols();
    if protocols.len() > 1 && protocols.iter().any(|protocol| protocol.other().is_some()) {
        return Err(Problem::new(
            "a dialect cannot be replayed beside another protocol",
            "give each a folder of its own",
        ));
    }
    if replay.is_empty() {
        return Err(Problem::new(
            format_args!("{} holds no reply to replay", path.display()),
            EXPECTED,
        ));
    }
    Ok(replay)
}

fn has_a_caller(record: &Record) -> bool {
    matches!(record, Record::Request(request) if request.caller.is_some())
}

/// Puts each event on one line, as agents send them. The importer keeps the lines of indented JSON,
/// which a client that reads a line at a time would fail on.
fn with_one_line_events(records: Vec<Record>) -> Vec<Record> {
    let mut edited = Vec::new();
    let mut body = Vec::new();
    for record in records {
        match record {
            Record::Chunk(chunk) => body.extend_from_slice(&chunk.bytes),
            Record::End(_) => {
                let joined = join_data_lines(&std::mem::take(&mut body));
                edited.extend([Record::Chunk(Chunk::new(None, joined)), record]);
            }
            _ => edited.push(record),
        }
    }
    edited
}

fn join_data_lines(body: &[u8]) -> Vec<u8> {
    let mut joined = Vec::with_capacity(body.len());
    let mut follows_data = false;
    for line in lines_of(body) {
        let data = line.strip_prefix(b"data:");
        match data {
            Some(data) if follows_data => {
                joined.truncate(joined.trim_ascii_end().len());
                joined.extend_from_slice(data.trim_ascii_start());
            }
            _ => joined.extend_from_slice(line),
        }
        follows_data = data.is_some();
    }
    joined
}
