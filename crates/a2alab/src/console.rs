//! Standard output and standard error. Colour follows the stream and `NO_COLOR`; a closed pipe is no error.

use std::io;
use std::io::{IsTerminal, Write};

use a2alab_check::safe;
use a2alab_report::View;
use a2alab_report::style::{ERROR, HELP, NOTE};
use a2alab_runner::Problem;
use anstream::AutoStream;
use terminal_size::{Height, Width, terminal_size_of};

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

/// Prints a problem and its next step on standard error.
pub fn print_problem(problem: &Problem) {
    let message = safe::block(&problem.message);
    let help = safe::line(&problem.help);
    Console::stderr().write(&format!(
        "{ERROR}error{ERROR:#}: {message}\n{HELP}help{HELP:#}: {help}\n"
    ));
}
