use a2alab_runner::{Exit, Problem};
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::console::Console;

/// Print a script that completes commands and flags in your shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(a2alab completion bash)
  a2alab completion fish > ~/.config/fish/completions/a2alab.fish")]
pub struct Completion {
    shell: Shell,
}

impl Completion {
    pub fn run(self) -> Result<Exit, Problem> {
        let (mut script, mut console) = (Vec::new(), Console::plain_stdout());
        clap_complete::generate(
            self.shell,
            &mut super::Cli::command(),
            "a2alab",
            &mut script,
        );
        console.write(&String::from_utf8_lossy(&script));
        console.finish().map(|()| Exit::Passed)
    }
}
