//! Prints on a thread of its own, so that a terminal that nobody reads holds up no capture.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use a2alab_check::count_of;
use a2alab_runner::Problem;

use crate::console::{Console, note, print_problem};

const QUEUE_LENGTH: usize = 4096;
/// How long the exit waits for a reader that takes nothing.
const PATIENCE: Duration = Duration::from_secs(2);

pub enum Output {
    Text(String),
    Note(String),
    Problem(Problem),
}

pub struct Printer {
    queue: SyncSender<Output>,
    /// Ticks as the printing goes on, and closes with it.
    progress: Receiver<()>,
    left_out: u64,
}

impl Printer {
    pub fn start() -> Self {
        let ((queue, outputs), (tick, progress)) = (sync_channel(QUEUE_LENGTH), sync_channel(1));
        std::thread::spawn(move || {
            let mut console = Console::stdout();
            for output in outputs {
                match output {
                    Output::Text(text) => console.write(&text),
                    Output::Note(text) => note(&text),
                    Output::Problem(problem) => print_problem(&problem),
                }
                _ = tick.try_send(());
            }
        });
        Self {
            queue,
            progress,
            left_out: 0,
        }
    }

    pub fn print(&mut self, output: Output) {
        let excuse = || {
            format!(
                "the output is read too slowly: left out {}",
                count_of(self.left_out, "line")
            )
        };
        if self.left_out > 0 && self.queue.try_send(Output::Note(excuse())).is_ok() {
            self.left_out = 0;
        }
        self.left_out += u64::from(self.queue.try_send(output).is_err());
    }

    pub fn finish(self) {
        drop(self.queue);
        while self.progress.recv_timeout(PATIENCE).is_ok() {}
    }
}
