//! Standard output and standard error. Colour follows the stream and `NO_COLOR`; a closed pipe is no error.

use std::io::{self, IsTerminal, Write};

use anstream::AutoStream;
use terminal_size::{Width, terminal_size_of};

use crate::problem::Problem;
use crate::render::View;
use crate::render::safe;
use crate::render::style::NOTE;

pub struct Console {
    stream: Box<dyn Write>,
    /// `None` if this is not a terminal.
    columns: Option<usize>,
    error: Option<io::Error>,
}

impl Console {
    pub fn stdout() -> Self {
        Self::new(AutoStream::auto(io::stdout()), io::stdout().is_terminal(), terminal_size_of(io::stdout()))
    }

    pub fn stderr() -> Self {
        Self::new(AutoStream::auto(io::stderr()), io::stderr().is_terminal(), terminal_size_of(io::stderr()))
    }

    fn new<H>(stream: impl Write + 'static, is_terminal: bool, size: Option<(Width, H)>) -> Self {
        let columns =
            is_terminal.then(|| size.map_or(80, |(Width(columns), _)| usize::from(columns).max(40)));
        Self { stream: Box::new(stream), columns, error: None }
    }

    pub fn view(&self, verbose: bool) -> View {
        View { columns: self.columns, verbose }
    }

    pub fn write(&mut self, text: &str) {
        if self.error.is_none() {
            self.error = self.stream.write_all(text.as_bytes()).and_then(|()| self.stream.flush()).err();
        }
    }

    /// Nobody is reading any more.
    pub fn is_closed(&self) -> bool {
        self.error.is_some()
    }

    pub fn finish(self) -> Result<(), Problem> {
        match self.error.filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            Some(error) => Err(Problem::new(
                format_args!("cannot write the output: {error}"),
                "check where it is redirected to",
            )),
            None => Ok(()),
        }
    }
}

/// Tells the user something on standard error.
pub fn note(text: &str) {
    Console::stderr().write(&format!("{NOTE}note{NOTE:#}: {}\n", safe::line(text)));
}
