//! The `completion` command.

use a2alab_runner::{Exit, Problem};
use clap::{Args, Command};
use clap_complete::Shell;

use crate::console::Console;

/// Print a script that completes commands and flags in your shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(a2alab completion bash)
  a2alab completion fish > ~/.config/fish/completions/a2alab.fish")]
pub struct CompletionCommand {
    shell: Shell,
}

impl CompletionCommand {
    /// Prints the script that completes `cli`.
    pub fn run(self, mut cli: Command) -> Result<Exit, Problem> {
        let mut script = Vec::new();
        let mut console = Console::plain_stdout();
        clap_complete::generate(self.shell, &mut cli, "a2alab", &mut script);
        console.write(&String::from_utf8_lossy(&script));
        console.finish().map(|()| Exit::Passed)
    }
}
