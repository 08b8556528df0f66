//! Standard output and standard error. Colour follows the stream and `NO_COLOR`; a closed pipe is no error.

use std::io::{self, IsTerminal, Write};

use anstream::AutoStream;
use terminal_size::{Height, Width, terminal_size_of};

use crate::problem::Problem;
use crate::render::View;
use crate::render::safe;
use crate::render::style::NOTE;

pub struct Console {
    stream: Box<dyn Write>,
    /// Asked each time, since a window may be resized. `None` if this is not a terminal.
    columns: fn() -> Option<usize>,
    error: Option<io::Error>,
}

impl Console {
    pub fn stdout() -> Self {
        let columns = || {
            io::stdout()
                .is_terminal()
                .then(|| usable(terminal_size_of(io::stdout())))
        };
        Self {
            stream: Box::new(AutoStream::auto(io::stdout())),
            columns,
            error: None,
        }
    }

    /// For formats that have no colours to strip.
    pub fn plain_stdout() -> Self {
        Self {
            stream: Box::new(io::stdout()),
            columns: || None,
            error: None,
        }
    }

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
                .then(|| usable(terminal_size_of(io::stderr())))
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

    /// Nobody is reading any more.
    pub fn is_closed(&self) -> bool {
        self.error.is_some()
    }

    pub fn finish(self) -> Result<(), Problem> {
        match self
            .error
            .filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
        {
            Some(error) => Err(Problem::new(
                format_args!("cannot write the output: {error}"),
                "check where it is redirected to",
            )),
            None => Ok(()),
        }
    }
}

fn usable(size: Option<(Width, Height)>) -> usize {
    size.map_or(80, |(Width(columns), _)| usize::from(columns).max(40))
}

/// Tells the user something on standard error.
pub fn note(text: &str) {
    Console::stderr().write(&format!("{NOTE}note{NOTE:#}: {}\n", safe::line(text)));
}
