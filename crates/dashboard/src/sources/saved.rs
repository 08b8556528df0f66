//! Cuts saved traffic into a tape for each exchange.

use std::path::Path;
use std::sync::Arc;

use a2alab_capture::Record;
use a2alab_check::Options;
use a2alab_runner::{Problem, saved};

use crate::tape::{Origin, Outcome, Tape};

/// It is all held in memory.
pub const MAX_FILE_SIZE: usize = 512 * a2alab_wire::MIB;

/// The exchanges that could be read, and what stopped the reading, as `check` would say it.
pub fn tapes_of(
    bytes: &[u8],
    name: &Path,
    origin: Origin,
    options: &Arc<Options>,
) -> (Vec<Tape>, Option<Problem>) {
    let (mut card, mut open, mut exchanges) = (None, Vec::new(), Vec::new());
    let (runs, problem) = saved::judge_watched(bytes, name, options, |record| match record {
        Record::Card(_) => card = Some(record.clone()),
        Record::End(_) => {
            exchanges.push(
                card.iter()
                    .cloned()
                    .chain(open.drain(..))
                    .chain([record.clone()])
                    .collect(),
            );
        }
        _ => open.push(record.clone()),
    });
    let label = name
        .file_name()
        .unwrap_or(name.as_os_str())
        .to_string_lossy();
    let tapes = runs
        .iter()
        .zip(exchanges)
        .enumerate()
        .map(|(index, (run, records))| {
            let label = if runs.len() > 1 {
                format!("{label} #{}", index + 1)
            } else {
                label.to_string()
            };
            Tape {
                outcome: Some(Outcome::of(run)),
                ..Tape::new(label, origin, run.message.as_deref(), records)
            }
        });
    (tapes.collect(), problem)
}
