//! The async runtime, and the signals that ask a command to stop.

use tokio::sync::watch;

use crate::{Exit, Problem};

/// Starts a runtime with `workers` threads for the network, and runs `work` on this thread.
pub fn block_on<T>(
    workers: usize,
    work: impl AsyncFnOnce(Interrupt) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let cannot_start = |error| {
        Problem::new(
            format_args!("cannot start: {error}"),
            "check the limits on open files and threads",
        )
    };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .build()
        .map_err(cannot_start)?;
    let result = runtime.block_on(async {
        survive_file_size_limit();
        work(Interrupt::listen().map_err(cannot_start)?).await
    });
    // A name look-up that hangs cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// Runs a server on every core, with as many connections as the system allows.
pub fn serve<T>(work: impl AsyncFnOnce(Interrupt) -> Result<T, Problem>) -> Result<T, Problem> {
    crate::open_files::raise_limit();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    block_on(cores, work)
}

/// Makes a write past the limit on a file's size an error. By default it ends the process.
fn survive_file_size_limit() {
    // The handler stays once it is set.
    #[cfg(unix)]
    drop(tokio::signal::unix::signal(
        rustix::process::Signal::XFSZ.as_raw().into(),
    ));
}

/// A request to stop, from Ctrl-C or SIGTERM. Clones share it, and it stays set once it has come.
#[derive(Clone, Debug)]
pub struct Interrupt(watch::Sender<Option<Signal>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Signal {
    CtrlC,
    #[cfg(unix)]
    Terminate,
}

impl Interrupt {
    fn listen() -> std::io::Result<Self> {
        let sender = watch::Sender::new(None);
        #[cfg(unix)]
        let signals = {
            use tokio::signal::unix::{SignalKind, signal};
            [
                (signal(SignalKind::interrupt())?, Signal::CtrlC),
                (signal(SignalKind::terminate())?, Signal::Terminate),
            ]
        };
        #[cfg(windows)]
        let signals = [(tokio::signal::windows::ctrl_c()?, Signal::CtrlC)];
        for (mut listener, signal) in signals {
            let sender = sender.clone();
            tokio::spawn(async move {
                while listener.recv().await.is_some() {
                    // A second signal means that the user will not wait for the report.
                    if sender.send_replace(Some(signal)).is_some() {
                        std::process::exit(Exit::Interrupted as i32);
                    }
                }
            });
        }
        Ok(Self(sender))
    }

    /// An interrupt that no signal sets. Only [`Self::raise`] does.
    pub fn manual() -> Self {
        Self(watch::Sender::new(None))
    }

    /// Sets the interrupt, as Ctrl-C would.
    pub fn raise(&self) {
        self.0.send_replace(Some(Signal::CtrlC));
    }

    /// Makes a terminal that closes count as SIGTERM. Under `nohup` there is none, and nothing
    /// changes.
    pub fn include_hangup(&self) {
        #[cfg(unix)]
        if std::io::IsTerminal::is_terminal(&std::io::stdout())
            && let Ok(mut listener) =
                tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())
        {
            let sender = self.0.clone();
            tokio::spawn(async move {
                if listener.recv().await.is_some() {
                    sender.send_replace(Some(Signal::Terminate));
                }
            });
        }
    }

    pub fn is_set(&self) -> bool {
        self.0.borrow().is_some()
    }

    /// Waits until the interrupt is set.
    pub async fn wait(&self) {
        _ = self.0.subscribe().wait_for(Option::is_some).await;
    }

    /// Runs `work`, and fails with [`Problem::interrupted`] if the interrupt comes first.
    pub async fn or_interrupted<T>(
        &self,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        tokio::select! {
            result = work => result,
            () = self.wait() => Err(Problem::interrupted()),
        }
    }

    /// Clears a Ctrl-C, for a command that goes on after it. A SIGTERM stays set.
    pub fn clear_ctrl_c(&self) {
        self.0.send_modify(|signal| {
            if *signal == Some(Signal::CtrlC) {
                *signal = None;
            }
        });
    }
}
