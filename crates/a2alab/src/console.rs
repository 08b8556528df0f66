//! Writes to standard output and standard error. Colour follows the stream and `NO_COLOR`, and a
//! closed pipe is not an error.

use std::io;
use std::io::{IsTerminal, Write};

use a2alab_check::safe;
use a2alab_report::View;
use a2alab_report::style::{ERROR, HELP, NOTE};
use a2alab_runner::Problem;
use anstream::AutoStream;
use terminal_size::{Height, Width, terminal_size_of};

/// An output stream that stops writing at its first error, and reports it in [`Self::finish`].
pub struct Console {
    stream: Box<dyn Write>,
    /// Gives the width of the terminal, or `None` if this is not one. It is called each time, since
    /// a window may be resized.
    columns: fn() -> Option<usize>,
    error: Option<io::Error>,
}

impl Console {
    pub fn stdout() -> Self {
        let columns = || {
            io::stdout()
                .is_terminal()
                .then(|| usable_width(terminal_size_of(io::stdout())))
        };
        Self {
            stream: Box::new(AutoStream::auto(io::stdout())),
            columns,
            error: None,
        }
    }

    /// Standard output with no handling of colour, for formats that have none.
    pub fn plain_stdout() -> Self {
        Self {
            stream: Box::new(io::stdout()),
            columns: || None,
            error: None,
        }
    }

    /// A console that discards everything.
    pub fn silent() -> Self {
        Self {
            stream: Box::new(io::sink()),
            columns: || None,
            error: None,
        }
    }

    pub fn stderr() -> Self {
        let columns = || {
            io::stderr()
                .is_terminal()
                .then(|| usable_width(terminal_size_of(io::stderr())))
        };
        Self {
            stream: Box::new(AutoStream::auto(io::stderr())),
            columns,
            error: None,
        }
    }

    pub fn view(&self, verbose: bool) -> View {
        View {
            columns: (self.columns)(),
            verbose,
        }
    }

    pub fn write(&mut self, text: &str) {
        if self.error.is_none() {
            self.error = self
                .stream
                .write_all(text.as_bytes())
                .and_then(|()| self.stream.flush())
                .err();
        }
    }

    /// Whether a write has failed, usually because the reader of the pipe has left.
    pub fn is_closed(&self) -> bool {
        self.error.is_some()
    }

    pub fn finish(self) -> Result<(), Problem> {
        match self.error {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Problem::new(
                format_args!("cannot write the output: {error}"),
                "check where it is redirected to",
            )),
            _ => Ok(()),
        }
    }
}

/// The width to lay text out in: 80 columns if it is unknown, and never under 40.
fn usable_width(size: Option<(Width, Height)>) -> usize {
    size.map_or(80, |(Width(columns), _)| usize::from(columns).max(40))
}

/// Prints a note on standard error.
pub fn note(text: &str) {
    Console::stderr().write(&format!("{NOTE}note{NOTE:#}: {}\n", safe::line(text)));
}

/// Prints a problem and its next step on standard error.
pub fn print_problem(problem: &Problem) {
    let message = safe::block(&problem.message);
    let help = safe::line(&problem.help);
    Console::stderr().write(&format!(
        "{ERROR}error{ERROR:#}: {message}\n{HELP}help{HELP:#}: {help}\n"
    ));
}
