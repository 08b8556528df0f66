//! The async runtime, and the signals that ask a command to stop.

use tokio::sync::watch;

use crate::problem::Problem;

/// Runs `work` on this thread, while `workers` others serve the network.
pub fn block_on<T>(
    workers: usize,
    work: impl AsyncFnOnce(Interrupt) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let failed = |error| {
        Problem::new(format_args!("cannot start: {error}"), "check the limits on open files and threads")
    };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .build()
        .map_err(failed)?;
    let outcome = runtime.block_on(async { work(Interrupt::listen().map_err(failed)?).await });
    // A name look-up that hangs cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// Ctrl-C or SIGTERM. It stays set once it has come.
#[derive(Clone, Debug)]
pub struct Interrupt(watch::Receiver<bool>);

impl Interrupt {
    fn listen() -> std::io::Result<Self> {
        let (sender, receiver) = watch::channel(false);
        #[cfg(unix)]
        let signals = {
            use tokio::signal::unix::{SignalKind, signal};
            [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
        };
        #[cfg(windows)]
        let signals = [tokio::signal::windows::ctrl_c()?];
        for mut signal in signals {
            let sender = sender.clone();
            tokio::spawn(async move {
                while signal.recv().await.is_some() {
                    // A second one means that the user will not wait for the report.
                    if sender.send_replace(true) {
                        std::process::exit(crate::exit::Exit::Interrupted as i32);
                    }
                }
            });
        }
        Ok(Self(receiver))
    }

    pub fn is_set(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn wait(&self) {
        _ = self.0.clone().wait_for(|is_set| *is_set).await;
    }
}
