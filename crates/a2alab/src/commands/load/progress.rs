//! Shows a load's progress on standard error: one line that is redrawn in a terminal, and a line
//! now and then in a log.

use a2alab_check::safe;
use a2alab_load::LoadProgress;

use crate::console::{Console, note};

const SECONDS_BETWEEN_LOG_LINES: u64 = 5;
const ERASE_LINE: &str = "\r\x1b[2K";

/// The progress line of a running load.
pub struct ProgressDisplay {
    console: Console,
    is_enabled: bool,
    is_on_screen: bool,
}

impl ProgressDisplay {
    pub fn new(is_enabled: bool) -> Self {
        Self {
            console: Console::stderr(),
            is_enabled,
            is_on_screen: false,
        }
    }

    pub fn show(&mut self, progress: &LoadProgress<'_>) {
        let LoadProgress {
            so_far,
            second,
            open,
            notices,
        } = progress;
        for notice in notices {
            self.clear();
            note(notice);
        }
        if !self.is_enabled {
            return;
        }
        let Some(second) = second else {
            return;
        };
        let streams = so_far.counts.streams;
        let now = &second.counts;
        let mut line = format!(
            "{:>4} s  {open} open, {} completed, {} failed, {} events/s",
            second.second + 1,
            streams.completed,
            streams.failed,
            now.events
        );
        if let Some(time) = now.first_content_ms.p95 {
            line += &format!(", first content p95 {time:.0} ms");
        }
        match self.console.view(false).columns {
            Some(columns) => {
                self.clear();
                self.console.write(&safe::start(&line, columns - 2));
                self.is_on_screen = true;
            }
            None if second.second % SECONDS_BETWEEN_LOG_LINES == 0 => {
                self.console.write(&(line + "\n"));
            }
            None => {}
        }
    }

    pub fn clear(&mut self) {
        // This bypasses the console, which under NO_COLOR would strip the code.
        if std::mem::take(&mut self.is_on_screen) {
            _ = std::io::Write::write_all(&mut std::io::stderr(), ERASE_LINE.as_bytes());
        }
    }
}
