//! Reads saved traffic: a file, or standard input.

use std::fs::File;
use std::io;
use std::io::{BufReader, Read, Seek};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use a2alab_capture::{ReadError as CaptureError, Record};
use a2alab_check::calls::Extent;
use a2alab_check::report::Run;
use a2alab_check::{Analysis, Options, Session};
use a2alab_wire::import;
use a2alab_wire::import::{ImportError, TurnWatch};
use rayon::prelude::*;

use crate::Problem;

/// The help for an input that holds no traffic.
pub(crate) const EXPECTED: &str = "expected an a2alab capture, a response saved with `curl -N`, a HAR file, \
                        or A2A events as JSON, in a log or as a program printed them";

/// Judges the traffic in a file, or on standard input for `-`. Returns the runs that could be read,
/// and the problem that stopped the reading, if one did.
pub fn judge(path: &Path, options: &Arc<Options>) -> (Vec<Run>, Option<Problem>) {
    let (mut runs, problem) = match path.to_str() {
        Some("-") => judge_input(io::stdin().lock(), "standard input", options),
        _ => match File::open(path) {
            Ok(file) => judge_file(&file, path, options),
            Err(error) => (Vec::new(), Some(Problem::cannot_read(path, &error))),
        },
    };
    for run in &mut runs {
        run.source = path.to_string_lossy().into_owned();
    }
    (runs, problem)
}

fn judge_file(mut file: &File, path: &Path, options: &Arc<Options>) -> (Vec<Run>, Option<Problem>) {
    // A pipe could not be read a second time.
    if file.metadata().is_ok_and(|metadata| metadata.is_file()) {
        if let Some(run) = judge_plain(file, options) {
            return (vec![run], None);
        }
        if let Err(error) = file.rewind() {
            return (Vec::new(), Some(Problem::cannot_read(path, &error)));
        }
    }
    judge_input(file, path, options)
}

/// Judges a file in one pass, if it proves to be one response exactly as it was sent.
fn judge_plain(file: &File, options: &Arc<Options>) -> Option<Run> {
    let mut analysis = Analysis::new(options.clone(), None);
    let mut turns = TurnWatch::default();
    let source = import::read_plain(BufReader::new(file), |record| {
        analysis.feed_visiting(&record, &mut |event| turns.observe(event));
        if turns.may_be_several || analysis.reader.is_past_limit() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    let source = source.ok()??;
    let mut run = analysis.verdict();
    add_sources(std::slice::from_mut(&mut run), vec![source]);
    run.details.not_traffic.is_none().then_some(run)
}

/// Judges each of the files, on every core. The runs and the problems keep the order of the files.
pub fn judge_all(paths: &[PathBuf], options: &Arc<Options>) -> (Vec<Run>, Vec<Problem>) {
    let judged = paths.par_iter().map(|path| judge(path, options));
    let (runs, problems): (Vec<_>, Vec<_>) = judged.unzip();
    (
        runs.into_iter().flatten().collect(),
        problems.into_iter().flatten().collect(),
    )
}

/// Like [`judge`], for any reader. Messages call the input `name`.
pub fn judge_input(
    input: impl Read,
    name: impl AsRef<Path>,
    options: &Arc<Options>,
) -> (Vec<Run>, Option<Problem>) {
    judge_with_callback(input, name, options, |_| {})
}

/// Like [`judge_input`], and also passes each record to `on_record`.
pub fn judge_with_callback(
    input: impl Read,
    name: impl AsRef<Path>,
    options: &Arc<Options>,
    mut on_record: impl FnMut(&Record),
) -> (Vec<Run>, Option<Problem>) {
    let mut session = Session::new(options.clone());
    let mut runs = Vec::new();
    let mut has_requests = false;
    let name = name.as_ref();
    let sources = import::read(input, name, |record| {
        on_record(&record);
        has_requests |= matches!(record, Record::Request(_));
        runs.extend(session.feed(record));
        // A bare body may be endless, and holds no further exchange to skip to.
        let should_stop = !has_requests
            && session
                .current()
                .is_some_and(|analysis| analysis.reader.is_past_limit());
        if should_stop {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    let error = sources.map(|sources| add_sources(&mut runs, sources)).err();

    let details = runs.first().map(|run| &run.details);
    if let Some(error) = error {
        return (runs, Some(unreadable(name, &error)));
    }
    if let Some(start) = details.and_then(|details| details.not_traffic.as_deref()) {
        return (Vec::new(), Some(not_traffic(name, start)));
    }
    if runs.is_empty() {
        let problem = Problem::new(
            format_args!("{} holds no exchange", name.display()),
            "the recording was killed before the agent replied: record it again",
        );
        return (runs, Some(problem));
    }
    (runs, None)
}

/// Tells each run how its exchange was read.
fn add_sources(runs: &mut [Run], sources: Vec<import::Source>) {
    for (run, source) in runs.iter_mut().zip(sources) {
        run.source_notes = source.notes;
        run.details.lines = source.lines.map(Arc::new);
        run.details.is_reframed = source.is_reframed;
        if let Some(summary) = run.details.summary.as_mut().and_then(Arc::get_mut) {
            summary.has_skipped_calls = source.has_skipped_calls;
            summary.add_to_caller(source.caller);
        }
    }
}

/// Lists the regular files of a folder, sorted by name. Any other path is returned as it is.
pub fn files_in(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let listed = || {
        path.read_dir()?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<_>>>()
    };
    let mut files = listed().map_err(|error| Problem::cannot_read(path, &error))?;
    files.retain(|file| file.is_file());
    files.sort();
    Ok(files)
}

/// Like [`files_in`], without a folder's README and hidden files. An empty folder is an error, so
/// that it cannot pass as faultless.
pub fn judgeable_files(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    let mut files = files_in(path)?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        file == path || !(name.starts_with('.') || name.starts_with("README"))
    });
    if files.is_empty() {
        return Err(Problem::new(
            format_args!("{} holds no files", path.display()),
            "check the path",
        ));
    }
    Ok(files)
}

/// Says how much of a recording the captures at `paths` are. Only a folder is known to be all of one.
pub fn extent_of(paths: &[PathBuf]) -> Extent {
    if paths.iter().any(|path| path.is_dir()) {
        Extent::Whole
    } else {
        Extent::Selection
    }
}

/// Explains why the file at `path` could not be read.
pub fn unreadable(path: &Path, error: &ImportError) -> Problem {
    let help = match error {
        ImportError::Io(error) | ImportError::Capture(CaptureError::Io(error)) => {
            return Problem::cannot_read(path, error);
        }
        ImportError::Capture(CaptureError::TooNew { .. }) | ImportError::UnknownProtocol(_) => {
            "upgrade a2alab, or record again with this version"
        }
        ImportError::Capture(CaptureError::Damaged { .. }) => {
            "remove or mend that line, or record again"
        }
        ImportError::Malformed { .. } => {
            "save it again in full, with the response bodies, once the stream has ended"
        }
        ImportError::TooLarge { .. } | ImportError::TooManyLines { .. } => {
            "keep only the requests that matter"
        }
        ImportError::NotTraffic { start } => {
            return not_traffic(path, &a2alab_check::masked(start));
        }
        ImportError::WrappedCapture => "keep only the capture's own lines, each as a2alab wrote it",
        ImportError::DamagedEvent { .. } => {
            "copy it again in full and with no wrapped lines, or record with `a2alab trace --save`"
        }
        ImportError::AbridgedEvent { .. } => {
            "print each event whole, as `console.log(JSON.stringify(event))` does"
        }
        ImportError::NotUtf8 { .. } => "save the file as UTF-8",
    };
    Problem::new(
        format_args!("cannot read {}: {error}", path.display()),
        help,
    )
}

/// Says what a file that is not traffic seems to be, going by its `start`.
fn not_traffic(path: &Path, start: &str) -> Problem {
    let start = start.trim_start();
    let what = if start.is_empty() {
        "it is empty".to_owned()
    } else if start.starts_with('<') {
        "it is an HTML or XML page".to_owned()
    } else if start.contains(['\0', char::REPLACEMENT_CHARACTER]) {
        "it is a binary or compressed file".to_owned()
    } else if start.starts_with('{')
        && (start.contains("\"capabilities\"") || start.contains("\"skills\""))
    {
        "it looks like an agent card, which `a2alab card` checks".to_owned()
    } else {
        let words: Vec<_> = start.split_whitespace().collect();
        let excerpt: String = words.join(" ").chars().take(50).collect();
        format!("it starts with \"{excerpt}\"")
    };
    let message = format!("{} is not agent traffic", path.display());
    Problem {
        message_without_contents: Some(message.clone()),
        ..Problem::new(format_args!("{message}: {what}"), EXPECTED)
    }
}
