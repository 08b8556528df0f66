//! Lines from the user: edited at a terminal, or read from a pipe.

use std::io;
use std::io::IsTerminal;

use a2alab_runner::{Problem, file};
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use tokio::sync::mpsc;

use crate::console::print_problem;

pub enum Typed {
    Line(String),
    /// Ctrl-C at the prompt.
    Abandoned,
    Unreadable(Problem),
    End,
}

/// Nothing is read until a line is asked for.
#[derive(Default)]
pub struct Input {
    editor: Option<DefaultEditor>,
    piped: Option<mpsc::Receiver<Result<String, Problem>>>,
}

impl Input {
    pub fn is_terminal() -> bool {
        io::stdin().is_terminal()
    }

    /// With editing and recall. At a terminal, the prompt stays up if this future is dropped.
    pub async fn message(&mut self, prompt: &'static str) -> Typed {
        if !Self::is_terminal() {
            return self.piped_line().await.map_or(Typed::End, |read| {
                read.map_or_else(Typed::Unreadable, Typed::Line)
            });
        }
        // With standard output redirected, the editing still has to be seen.
        let config = Config::builder()
            .auto_add_history(true)
            .behavior(rustyline::Behavior::PreferTerm)
            .build();
        let Some(mut editor) = self
            .editor
            .take()
            .or_else(|| DefaultEditor::with_config(config).ok())
        else {
            return Typed::End;
        };
        let Ok((read, editor)) =
            tokio::task::spawn_blocking(move || (editor.readline(prompt), editor)).await
        else {
            return Typed::End;
        };
        self.editor = Some(editor);
        match read {
            Ok(line) => Typed::Line(line),
            Err(ReadlineError::Interrupted) => Typed::Abandoned,
            Err(_) => Typed::End,
        }
    }

    /// A plain line. Nothing is lost if this future is dropped.
    pub async fn line(&mut self) -> Option<String> {
        let read = if Self::is_terminal() {
            wait_for_a_typed_line().await;
            file::line_of_standard_input()
        } else {
            self.piped_line().await
        };
        read?.inspect_err(print_problem).ok()
    }

    async fn piped_line(&mut self) -> Option<Result<String, Problem>> {
        let spawn_reader = || {
            let (sender, lines) = mpsc::channel(1);
            std::thread::spawn(move || {
                std::iter::from_fn(file::line_of_standard_input)
                    .try_for_each(|line| sender.blocking_send(line))
            });
            lines
        };
        self.piped.get_or_insert_with(spawn_reader).recv().await
    }
}

#[cfg(unix)]
async fn wait_for_a_typed_line() {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    // A thread blocked in a read could not be called back, and would take the next message.
    while poll(
        &mut [PollFd::new(&io::stdin(), PollFlags::IN)],
        Some(&Timespec::default()),
    ) == Ok(0)
    {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
}

/// Here the read blocks, so a decision from elsewhere shows only after Enter.
#[cfg(not(unix))]
async fn wait_for_a_typed_line() {}
