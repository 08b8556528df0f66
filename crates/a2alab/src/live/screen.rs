//! Shows an exchange as it happens. A terminal gets one line that updates; a log gets only whole lines.

use std::time::{Duration, Instant};

use a2alab_capture::Record;
use a2alab_check::timeline::TimelineRow;
use a2alab_client::Connection;
use a2alab_report::text::{Timeline, Wire};
use a2alab_report::{View, text};
use a2alab_runner::Problem;
use unicode_width::UnicodeWidthStr;

use crate::console;
use crate::console::Console;

/// A silence this long gets a clock.
const NOTICEABLE: Duration = Duration::from_secs(1);
/// How often a log is told of a silence.
const LOG_SILENCE_EVERY: Duration = Duration::from_secs(5);

pub struct Screen {
    console: Console,
    view: View,
    timeline: Timeline,
    /// Replaces the timeline under `--raw`.
    wire: Option<Wire>,
    /// Only silences are shown.
    is_quiet: bool,
    ends_with_its_reader: bool,
    last_event: Instant,
    last_line: Instant,
    /// The columns that the updating line covers.
    drawn: usize,
}

impl Screen {
    pub fn new(console: Console, verbose: bool, raw: bool) -> Self {
        let (view, now) = (console.view(verbose), Instant::now());
        let (timeline, wire) = (Timeline::new(view), raw.then(Wire::default));
        Self {
            console,
            view,
            timeline,
            wire,
            is_quiet: false,
            ends_with_its_reader: false,
            last_event: now,
            last_line: now,
            drawn: 0,
        }
    }

    pub fn quiet(console: Console) -> Self {
        Self {
            is_quiet: true,
            ..Self::new(console, false, false)
        }
    }

    /// With no other output to write, there is no point in going on after `| head` has left.
    pub fn ending_with_its_reader(self, ends_with_its_reader: bool) -> Self {
        Self {
            ends_with_its_reader,
            ..self
        }
    }

    pub fn is_abandoned(&self) -> bool {
        self.ends_with_its_reader && self.console.is_closed()
    }

    pub fn view(&self) -> View {
        self.view
    }

    pub fn introduce(&mut self, agent: &Connection) {
        self.write(&text::agent_heading(agent));
    }

    pub fn begin(&mut self, message: &str) {
        (self.timeline, self.last_event) = (Timeline::new(self.view), Instant::now());
        if !self.is_quiet {
            self.write(&text::message_heading(message, self.view));
        }
    }

    pub fn record(&mut self, record: &Record) {
        if let Some(wire) = &mut self.wire {
            let lines = wire.show(record);
            self.write(&lines);
        } else if let (Record::Response(response), true) = (record, self.view.verbose) {
            self.write(&(Wire::head(response) + "\n"));
        }
    }

    pub fn entries(&mut self, entries: &[TimelineRow]) {
        if entries.is_empty() {
            return;
        }
        self.last_event = Instant::now();
        if self.wire.is_none() && !self.is_quiet {
            let mut lines = String::new();
            entries
                .iter()
                .for_each(|entry| self.timeline.push(entry, &mut lines));
            self.write(&lines);
        }
    }

    pub fn tick(&mut self) {
        self.view = self.console.view(self.view.verbose);
        self.timeline.view = self.view;
        self.drawn = self.drawn.min(self.view.width() - 1);
        let (silence, is_terminal) = (self.last_event.elapsed(), self.view.columns.is_some());
        if silence >= NOTICEABLE || (!is_terminal && self.last_line.elapsed() >= NOTICEABLE) {
            self.end();
        }
        if is_terminal {
            let line = if silence >= NOTICEABLE {
                Some(Timeline::silence(silence))
            } else {
                self.timeline.folding()
            };
            // A line that wrapped could not be overwritten.
            line.filter(|line| text::plain(line).width() < self.view.width())
                .inspect(|line| self.draw(line));
        } else if silence.min(self.last_line.elapsed()) >= LOG_SILENCE_EVERY {
            self.write(&(Timeline::silence(silence) + "\n"));
        }
    }

    /// Makes the updating line a lasting one.
    pub fn end(&mut self) {
        let mut lines = String::new();
        self.timeline.flush(&mut lines);
        self.draw("");
        self.write(&lines);
    }

    pub fn note(&mut self, notice: &str) {
        self.draw("");
        console::note(notice);
    }

    pub fn write(&mut self, text: &str) {
        if !text.is_empty() {
            self.draw("");
            self.console.write(text);
            self.last_line = Instant::now();
        }
    }

    /// Overwrites with spaces, which works on every terminal and under `NO_COLOR`.
    fn draw(&mut self, line: &str) {
        if self.drawn > 0 || !line.is_empty() {
            let width = text::plain(line).width();
            self.console.write(&format!(
                "{line}{:1$}\r",
                "",
                self.drawn.saturating_sub(width)
            ));
            self.drawn = width;
        }
    }

    pub fn finish(self) -> Result<(), Problem> {
        self.console.finish()
    }
}
