//! Shows an exchange as it happens. A terminal gets a status line that is redrawn, and a log gets
//! only whole lines.

use std::time::{Duration, Instant};

use a2alab_capture::Record;
use a2alab_check::LiveMask;
use a2alab_check::timeline::TimelineRow;
use a2alab_client::Connection;
use a2alab_report::text::{TimelinePrinter, WirePrinter};
use a2alab_report::{View, text};
use a2alab_runner::Problem;
use unicode_width::UnicodeWidthStr;

use crate::console;
use crate::console::Console;

/// A silence of at least this long is shown, with a running clock.
const SHOWN_SILENCE: Duration = Duration::from_secs(1);
/// How often a line about a silence is written when the output is not a terminal.
const LOG_SILENCE_EVERY: Duration = Duration::from_secs(5);

/// Prints the timeline of live exchanges.
pub struct Screen {
    console: Console,
    view: View,
    timeline: TimelinePrinter,
    mask: LiveMask,
    /// Under `--raw`, prints the bytes in place of the timeline.
    wire: Option<WirePrinter>,
    /// Only silences are shown.
    is_quiet: bool,
    /// The command stops once the output is closed.
    stops_when_closed: bool,
    last_event: Instant,
    last_line: Instant,
    /// How many columns the status line covers now.
    status_width: usize,
}

impl Screen {
    pub fn new(console: Console, verbose: bool, raw: bool) -> Self {
        let view = console.view(verbose);
        let now = Instant::now();
        Self {
            console,
            view,
            timeline: TimelinePrinter::new(view),
            mask: LiveMask::default(),
            wire: raw.then(WirePrinter::default),
            is_quiet: false,
            stops_when_closed: false,
            last_event: now,
            last_line: now,
            status_width: 0,
        }
    }

    /// A screen that shows only silences, and what is written to it directly.
    pub fn quiet(console: Console) -> Self {
        Self {
            is_quiet: true,
            ..Self::new(console, false, false)
        }
    }

    /// Sets whether the command stops once the output is closed, as by `| head`. That is right when
    /// it has no other output to write.
    pub fn stopping_when_closed(self, stops_when_closed: bool) -> Self {
        Self {
            stops_when_closed,
            ..self
        }
    }

    /// Whether the output is closed, and the command should stop for that reason.
    pub fn should_stop(&self) -> bool {
        self.stops_when_closed && self.console.is_closed()
    }

    pub fn view(&self) -> View {
        self.view
    }

    pub fn show_agent(&mut self, agent: &Connection) {
        self.write(&text::agent_heading(agent));
    }

    /// Starts the timeline of a new exchange, under a heading with its `message`.
    pub fn begin(&mut self, message: &str) {
        self.timeline = TimelinePrinter::new(self.view);
        self.mask = LiveMask::default();
        self.last_event = Instant::now();
        if !self.is_quiet {
            self.write(&text::message_heading(message, self.view));
        }
    }

    /// Shows a record's bytes under `--raw`, or a response's headers under `--verbose`.
    pub fn record(&mut self, record: &Record) {
        if let Some(wire) = &mut self.wire {
            let lines = wire.show(record);
            self.write(&lines);
        } else if self.view.verbose
            && let Record::Response(response) = record
        {
            self.write(&(WirePrinter::head(response) + "\n"));
        }
    }

    /// Shows new rows of the timeline.
    pub fn show_rows(&mut self, rows: &[TimelineRow]) {
        if rows.is_empty() {
            return;
        }
        self.last_event = Instant::now();
        if self.wire.is_none() && !self.is_quiet {
            let mut lines = String::new();
            for row in rows {
                let mut row = row.clone();
                self.mask.row(&mut row);
                self.timeline.push(&row, &mut lines);
            }
            self.write(&lines);
        }
    }

    /// Redraws the status line, or writes to a log that the stream is silent.
    pub fn tick(&mut self) {
        self.view = self.console.view(self.view.verbose);
        self.timeline.view = self.view;
        self.status_width = self.status_width.min(self.view.width() - 1);
        let silence = self.last_event.elapsed();
        let is_terminal = self.view.columns.is_some();
        if silence >= SHOWN_SILENCE || (!is_terminal && self.last_line.elapsed() >= SHOWN_SILENCE) {
            self.flush();
        }
        if is_terminal {
            let line = if silence >= SHOWN_SILENCE {
                Some(TimelinePrinter::silence(silence))
            } else {
                self.timeline.folded_line()
            };
            // A line that wrapped could not be overwritten.
            if let Some(line) = line
                && text::plain(&line).width() < self.view.width()
            {
                self.draw_status(&line);
            }
        } else if silence.min(self.last_line.elapsed()) >= LOG_SILENCE_EVERY {
            self.write(&(TimelinePrinter::silence(silence) + "\n"));
        }
    }

    /// Replaces the status line with the rows that it stood for.
    pub fn flush(&mut self) {
        let mut lines = String::new();
        self.timeline.flush(&mut lines);
        self.draw_status("");
        self.write(&lines);
    }

    pub fn note(&mut self, notice: &str) {
        self.draw_status("");
        console::note(notice);
    }

    pub fn write(&mut self, text: &str) {
        if !text.is_empty() {
            self.draw_status("");
            self.console.write(text);
            self.last_line = Instant::now();
        }
    }

    /// Draws the status line. It erases the old one with spaces, which works on every terminal and
    /// under `NO_COLOR`.
    fn draw_status(&mut self, line: &str) {
        if self.status_width > 0 || !line.is_empty() {
            let width = text::plain(line).width();
            let padding = " ".repeat(self.status_width.saturating_sub(width));
            self.console.write(&format!("{line}{padding}\r"));
            self.status_width = width;
        }
    }

    pub fn finish(self) -> Result<(), Problem> {
        self.console.finish()
    }
}
