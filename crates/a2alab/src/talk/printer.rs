//! Prints a reply. The answer goes to standard output, and all else to standard error.

use std::io;
use std::io::IsTerminal;

use a2alab_capture::mask::pieces::added_since;
use a2alab_check::{masked, safe};
use a2alab_client::api::{Event, Reply, State};
use a2alab_report::style::DIM;
use a2alab_runner::Problem;

use crate::console::{Console, note};

/// When the answer is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PrintMode {
    Streaming,
    AtEnd,
    /// Standard output has another format.
    Never,
}

/// Prints the answers of a conversation, with progress and notes around them.
pub struct AnswerPrinter {
    out: Console,
    mode: PrintMode,
    /// Whether to show progress and tool calls, which only a terminal gets.
    shows_progress: bool,
    is_mid_line: bool,
    turn: PrintedTurn,
}

/// What has been printed of the current turn.
#[derive(Default)]
struct PrintedTurn {
    printed: String,
    progress: String,
    /// The agent has replaced its text. Printed text cannot be taken back, so the rest waits for
    /// the end of the turn.
    was_replaced: bool,
}

impl AnswerPrinter {
    /// `is_text` says that standard output has the text format, and `streams` that the answer is
    /// printed as it comes.
    pub fn new(is_text: bool, streams: bool) -> Self {
        let mode = match (is_text, streams) {
            (false, _) => PrintMode::Never,
            (true, true) => PrintMode::Streaming,
            (true, false) => PrintMode::AtEnd,
        };
        let shows_progress = mode == PrintMode::Streaming && io::stderr().is_terminal();
        Self {
            out: Console::stdout(),
            mode,
            shows_progress,
            is_mid_line: false,
            turn: PrintedTurn::default(),
        }
    }

    /// Whether standard output is closed, as by `| head`.
    pub fn is_closed(&self) -> bool {
        self.out.is_closed()
    }

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Text(text) if self.mode == PrintMode::Streaming && !self.turn.was_replaced => {
                self.print(text);
            }
            Event::Replaced(_) => self.turn.was_replaced = true,
            Event::Progress(text) if self.shows_progress && self.turn.printed.is_empty() => {
                self.progress(text);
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
        if self.mode != PrintMode::Never
            && let Some(reply) = reply
        {
            match &reply.text_before_failure {
                Some(text) => self.print_text_before_failure(text),
                None => self.print_rest_of_answer(&reply.answer),
            }
            self.print_question(reply);
        }
        self.end_line();
        self.turn = PrintedTurn::default();
    }

    /// Shows text that is no answer on standard error, unless it was printed as it came.
    fn print_text_before_failure(&mut self, text: &str) {
        if self.turn.printed.is_empty() {
            self.note("there is no answer, but the agent had got this far:");
            Console::stderr().write(&(safe::block(&masked(text.trim_end())) + "\n"));
        }
    }

    fn print_rest_of_answer(&mut self, answer: &str) {
        let printed = &self.turn.printed;
        let rest = added_since(printed, answer)
            .or_else(|| answer.trim_start().strip_prefix(printed.trim()));
        if rest.is_none() {
            self.note("the agent replaced that text with this:");
        }
        self.print(rest.unwrap_or(answer));
    }

    /// Prints the question of a task that waits for input, unless it was printed as the answer.
    fn print_question(&mut self, reply: &Reply) {
        if reply.approvals.is_empty()
            && let Some(question) = reply.question()
        {
            self.end_line();
            self.print(question);
        }
    }

    /// Prints text that stands in for the answer, such as data. The caller has escaped it.
    pub fn line(&mut self, safe_text: &str) {
        if self.mode != PrintMode::Never {
            self.out.write(safe_text);
        }
    }

    fn note(&mut self, notice: &str) {
        // In a pipe, a note must not break the answer's line.
        if self.turn.printed.is_empty() || self.turn.was_replaced || io::stdout().is_terminal() {
            self.end_line();
        }
        note(notice);
    }

    /// Ends the line that the answer or the progress has left open.
    pub fn end_line(&mut self) {
        if !self.is_mid_line {
            return;
        }
        self.is_mid_line = false;
        if self.turn.printed.is_empty() {
            Console::stderr().write("\n");
        } else {
            self.out.write("\n");
        }
    }

    pub fn close(self) -> Result<(), Problem> {
        self.out.finish()
    }
}
