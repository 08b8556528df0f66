//! Prints on a thread of its own, so that a terminal that nobody reads holds up no capture.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use a2alab_check::count_of;
use a2alab_runner::Problem;

use crate::console::{Console, note, print_problem};

const QUEUE_LENGTH: usize = 4096;
/// How long the exit waits for a reader that takes nothing.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// One thing for the printing thread to show.
pub enum PrintJob {
    Text(String),
    Note(String),
    Problem(Problem),
}

/// Queues output for its thread, and drops it when the queue is full.
pub struct BackgroundPrinter {
    queue: SyncSender<PrintJob>,
    /// Gets a message as each job is printed, and closes when the thread ends.
    progress: Receiver<()>,
    dropped: u64,
}

impl BackgroundPrinter {
    pub fn start() -> Self {
        let (queue, jobs) = sync_channel(QUEUE_LENGTH);
        let (tick, progress) = sync_channel(1);
        std::thread::spawn(move || {
            let mut console = Console::stdout();
            for job in jobs {
                match job {
                    PrintJob::Text(text) => console.write(&text),
                    PrintJob::Note(text) => note(&text),
                    PrintJob::Problem(problem) => print_problem(&problem),
                }
                _ = tick.try_send(());
            }
        });
        Self {
            queue,
            progress,
            dropped: 0,
        }
    }

    pub fn print(&mut self, job: PrintJob) {
        if self.dropped > 0 {
            let note = format!(
                "the output is read too slowly: left out {}",
                count_of(self.dropped, "line")
            );
            if self.queue.try_send(PrintJob::Note(note)).is_ok() {
                self.dropped = 0;
            }
        }
        if self.queue.try_send(job).is_err() {
            self.dropped += 1;
        }
    }

    /// Waits for the queue to empty, for as long as the reader keeps taking output.
    pub fn finish(self) {
        drop(self.queue);
        while self.progress.recv_timeout(EXIT_TIMEOUT).is_ok() {}
    }
}
