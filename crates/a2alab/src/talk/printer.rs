//! Prints a reply. The answer goes to standard output, and all else to standard error.

use std::io;
use std::io::IsTerminal;

use a2alab_check::safe;
use a2alab_client::api::{Event, Reply, State};
use a2alab_report::style::DIM;
use a2alab_runner::Problem;

use crate::console::{Console, note};

/// When the answer is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    AsItComes,
    AtTheEnd,
    /// Standard output has another format.
    Never,
}

pub struct Printer {
    out: Console,
    pace: Pace,
    /// Progress is shown only to a person.
    shows_progress: bool,
    is_mid_line: bool,
    turn: Shown,
}

#[derive(Default)]
struct Shown {
    printed: String,
    progress: String,
    /// Printed text cannot be taken back, so after one replacement the rest waits for the end.
    is_held: bool,
}

impl Printer {
    pub fn new(is_text: bool, streams: bool) -> Self {
        let pace = match (is_text, streams) {
            (false, _) => Pace::Never,
            (true, true) => Pace::AsItComes,
            (true, false) => Pace::AtTheEnd,
        };
        let shows_progress = pace == Pace::AsItComes && io::stderr().is_terminal();
        Self {
            out: Console::stdout(),
            pace,
            shows_progress,
            is_mid_line: false,
            turn: Shown::default(),
        }
    }

    pub fn is_abandoned(&self) -> bool {
        self.out.is_closed()
    }

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Text(text) if self.pace == Pace::AsItComes && !self.turn.is_held => {
                self.print(text)
            }
            Event::Replaced(_) => self.turn.is_held = true,
            Event::Progress(text) if self.shows_progress && self.turn.printed.is_empty() => {
                self.progress(text)
            }
            Event::ToolCall(tool) if self.shows_progress => {
                self.end_line();
                Console::stderr().write(&format!(
                    "{DIM}tool call: {}{DIM:#}\n",
                    safe::start(tool, 80)
                ));
            }
            Event::Notice(notice) => self.note(notice),
            Event::State(State::AuthRequired) => self.note("the task waits for authentication"),
            Event::Approval(_) => self.end_line(),
            _ => {}
        }
    }

    fn progress(&mut self, text: &str) {
        let is_next_note =
            self.turn.progress.ends_with(['.', '…']) && text.starts_with(char::is_uppercase);
        if is_next_note {
            self.end_line();
        }
        Console::stderr().write(&format!("{DIM}{}{DIM:#}", safe::block(text)));
        self.turn.progress += text;
        self.is_mid_line = !text.ends_with('\n');
    }

    fn print(&mut self, text: &str) {
        let is_first = self.turn.printed.is_empty();
        self.turn.printed += text;
        // An answer that was streamed in status messages is on the screen already.
        let was_progress =
            text.trim().contains(' ') && self.turn.progress.trim_end().ends_with(text.trim());
        if text.is_empty() || (is_first && was_progress && io::stdout().is_terminal()) {
            return;
        }
        if is_first {
            self.end_line();
        }
        self.out.write(&safe::block(text));
        self.is_mid_line = !text.ends_with('\n');
    }

    /// Prints what is left of the reply.
    pub fn finish(&mut self, reply: Option<&Reply>) {
        if let Some(reply) = reply.filter(|_| self.pace != Pace::Never) {
            let printed = self.turn.printed.clone();
            let rest = reply
                .answer
                .strip_prefix(&printed)
                .or(reply.answer.trim_start().strip_prefix(printed.trim()));
            if rest.is_none() {
                self.note("the agent replaced that text with this:");
            }
            self.print(rest.unwrap_or(&reply.answer));
            let is_question =
                reply.state.is_some_and(State::waits_for_user) && reply.approvals.is_empty();
            if let Some(question) = reply
                .status_message
                .as_ref()
                .filter(|it| is_question && **it != reply.answer)
            {
                self.end_line();
                self.print(question);
            }
        }
        self.end_line();
        self.turn = Shown::default();
    }

    /// Text that stands in for the answer, such as data.
    pub fn line(&mut self, safe_text: &str) {
        if self.pace != Pace::Never {
            self.out.write(safe_text);
        }
    }

    fn note(&mut self, notice: &str) {
        // In a pipe, a note must not break the answer's line.
        if self.turn.printed.is_empty() || self.turn.is_held || io::stdout().is_terminal() {
            self.end_line();
        }
        note(notice);
    }

    pub fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            let is_answer = !self.turn.printed.is_empty();
            if is_answer {
                self.out.write("\n")
            } else {
                Console::stderr().write("\n")
            }
        }
    }

    pub fn close(self) -> Result<(), Problem> {
        self.out.finish()
    }
}
