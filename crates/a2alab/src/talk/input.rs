//! Reads lines from the user, with editing at a terminal, or else from a pipe.

use std::io;
use std::io::IsTerminal;

use a2alab_runner::{Problem, file};
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use tokio::sync::mpsc;

use crate::console::print_problem;

/// What came of prompting for a message.
pub enum UserInput {
    Line(String),
    /// The user pressed Ctrl-C at the prompt.
    Canceled,
    Unreadable(Problem),
    End,
}

/// Reads lines from standard input. Nothing is read until a line is asked for.
#[derive(Default)]
pub struct LineReader {
    editor: Option<DefaultEditor>,
    piped: Option<mpsc::Receiver<Result<String, Problem>>>,
}

impl LineReader {
    pub fn is_terminal() -> bool {
        io::stdin().is_terminal()
    }

    /// Prompts for a message, with editing and history. At a terminal, the prompt stays up if this
    /// future is dropped.
    pub async fn message(&mut self, prompt: &'static str) -> UserInput {
        if !Self::is_terminal() {
            return match self.piped_line().await {
                Some(Ok(line)) => UserInput::Line(line),
                Some(Err(problem)) => UserInput::Unreadable(problem),
                None => UserInput::End,
            };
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
            return UserInput::End;
        };
        let Ok((read, editor)) =
            tokio::task::spawn_blocking(move || (read_edited(&mut editor, prompt), editor)).await
        else {
            return UserInput::End;
        };
        self.editor = Some(editor);
        match read {
            Ok(line) => UserInput::Line(line),
            Err(ReadlineError::Interrupted) => UserInput::Canceled,
            Err(_) => UserInput::End,
        }
    }

    /// Reads a line with no prompt or editing. Nothing is lost if this future is dropped.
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
                while let Some(line) = file::line_of_standard_input() {
                    if sender.blocking_send(line).is_err() {
                        break;
                    }
                }
            });
            lines
        };
        self.piped.get_or_insert_with(spawn_reader).recv().await
    }
}

fn read_edited(editor: &mut DefaultEditor, prompt: &str) -> Result<String, ReadlineError> {
    #[cfg(unix)]
    return super::terminal::while_prompting(|| editor.readline(prompt));
    #[cfg(not(unix))]
    editor.readline(prompt)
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

/// Returns at once. The read then blocks, so a decision from elsewhere shows only after Enter.
#[cfg(not(unix))]
async fn wait_for_a_typed_line() {}
