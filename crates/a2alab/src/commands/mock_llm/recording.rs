//! Serves a recording in the place of a model.

use std::path::Path;
use std::sync::Arc;

use a2alab_check::{count_of, safe};
use a2alab_replay::{Ignored, Matching, ReadRequest, Replayer, StrictReplay, folder};
use a2alab_runner::Problem;
use a2alab_wire::protocols::Role;
use tokio::sync::broadcast;

use crate::console::note;

const ADVICE: &str = "If that change is meant, record again with `a2alab test --record` or `a2alab proxy --save`. If it changes by itself, name it with --ignore or --ignore-text.";
/// How many misses wait to be printed.
const MAX_WAITING: usize = 64;
/// How many unused files are listed.
const MAX_LISTED: usize = 20;

/// Reads the calls to models and tools in `path`. Also returns the channel that tells of each miss.
pub fn read(
    path: &Path,
    ignored: Vec<Ignored>,
    speed: f64,
) -> Result<(Arc<StrictReplay>, broadcast::Receiver<String>), Problem> {
    let mut stored = folder::read(path)?;
    stored.keep_replayable();
    // A card would lead its reader to the real agent.
    stored.calls.retain(|call| {
        let request = ReadRequest::new(&call.request);
        request.role() != Role::Agent && !request.asks_for_a_card()
    });
    if stored.calls.is_empty() {
        return Err(Problem::new(
            format_args!(
                "{} holds no capture of a call to a model or a tool",
                path.display()
            ),
            "`a2alab test --record` and `a2alab proxy model=URL --save DIR` make those; `a2alab mock` replays an agent",
        ));
    }
    let (sender, misses) = broadcast::channel(MAX_WAITING);
    let matching = Matching {
        ignored,
        ..Matching::default()
    };
    let replay = StrictReplay {
        replayer: Replayer::new(stored.calls.into_iter().map(Arc::new).collect(), matching),
        card: None,
        speed,
        advice: ADVICE.to_owned(),
        on_miss: Box::new(move |miss| _ = sender.send(format!("{miss}\n{ADVICE}"))),
    };
    Ok((Arc::new(replay), misses))
}

/// Tells the user which recordings have answered no request.
pub fn list_unused(replay: &StrictReplay) {
    let unused = replay.replayer.unused();
    if unused.is_empty() {
        return;
    }
    let mut names: Vec<_> = unused
        .iter()
        .take(MAX_LISTED)
        .filter_map(|call| call.file.as_deref())
        .collect();
    if unused.len() > MAX_LISTED {
        names.push("…");
    }
    let count = count_of(unused.len(), "recording");
    note(&format!(
        "{count} went unused: {}",
        safe::line(&names.join(", "))
    ));
}
