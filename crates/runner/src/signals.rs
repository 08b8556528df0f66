//! The async runtime, and the signals that ask a command to stop.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;

use crate::{Exit, Problem};

/// The interrupt that signals set.
static INTERRUPT: LazyLock<Interrupt> = LazyLock::new(Interrupt::manual);
/// Whether a command has been given [`INTERRUPT`]. Until then, nothing would act on it.
static IS_WATCHED: AtomicBool = AtomicBool::new(false);
static EXIT_LOCK: Mutex<()> = Mutex::new(());

/// Starts a runtime with `workers` threads for the network, and runs `work` on this thread.
pub fn block_on<T>(
    workers: usize,
    work: impl AsyncFnOnce(Interrupt) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .build()
        .map_err(cannot_start)?;
    IS_WATCHED.store(true, Ordering::SeqCst);
    let result = runtime.block_on(work(INTERRUPT.clone()));
    // A name look-up that hangs cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// Runs `work` on a runtime with one worker, and fails if the interrupt comes first.
pub fn run_unless_interrupted<T>(
    work: impl Future<Output = Result<T, Problem>>,
) -> Result<T, Problem> {
    block_on(1, async |interrupt| interrupt.or_interrupted(work).await)
}

/// Runs a server on every core, with as many connections as the system allows.
pub fn serve<T>(work: impl AsyncFnOnce(Interrupt) -> Result<T, Problem>) -> Result<T, Problem> {
    crate::open_files::raise_limit();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    block_on(cores, work)
}

fn cannot_start(error: io::Error) -> Problem {
    Problem::new(
        format_args!("cannot start: {error}"),
        "check the limits on open files and threads",
    )
}

/// Handles signals on a thread of its own, for the rest of the process.
///
/// The first signal sets the interrupt of [`block_on`]. If no command watches that, or the user
/// insists, `before_exit` runs and the process exits.
pub fn listen(before_exit: impl Fn() + Send + Sync + 'static) -> Result<(), Problem> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
        .map_err(cannot_start)?;
    let _context = runtime.enter();
    let before_exit = Arc::new(before_exit);
    for (mut listener, signal) in listeners().map_err(cannot_start)? {
        let before_exit = before_exit.clone();
        runtime.spawn(async move {
            while listener.recv().await.is_some() {
                let insists = INTERRUPT.receive(signal, Instant::now());
                if insists || !IS_WATCHED.load(Ordering::SeqCst) {
                    let _exiting = delay_exit();
                    before_exit();
                    std::process::exit(Exit::Interrupted as i32);
                }
            }
        });
    }
    std::thread::Builder::new()
        .name("signals".to_owned())
        .spawn(move || runtime.block_on(std::future::pending::<()>()))
        .map(drop)
        .map_err(cannot_start)
}

/// Keeps a signal from ending the process until the guard is dropped.
pub fn delay_exit() -> MutexGuard<'static, ()> {
    EXIT_LOCK.lock()
}

#[cfg(unix)]
fn listeners() -> io::Result<Vec<(tokio::signal::unix::Signal, Signal)>> {
    use tokio::signal::unix::{SignalKind, signal};
    // A write past the limit on a file's size is then an error, and does not end the process. The
    // handler stays once it is set.
    drop(signal(rustix::process::Signal::XFSZ.as_raw().into())?);
    let mut listeners = vec![
        (signal(SignalKind::interrupt())?, Signal::CtrlC),
        (signal(SignalKind::terminate())?, Signal::Terminate),
        (signal(SignalKind::quit())?, Signal::Terminate),
    ];
    if !ignores_hangups() {
        listeners.push((signal(SignalKind::hangup())?, Signal::Terminate));
    }
    Ok(listeners)
}

#[cfg(windows)]
fn listeners() -> io::Result<Vec<(tokio::signal::windows::CtrlC, Signal)>> {
    Ok(vec![(tokio::signal::windows::ctrl_c()?, Signal::CtrlC)])
}

/// Whether the process runs under `nohup`, which a handler for SIGHUP would undo. Where the system
/// does not tell, that is assumed unless the output goes to a terminal.
#[cfg(unix)]
fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    match ignored.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()) {
        // The lowest bit is signal 1, SIGHUP.
        Some(mask) => mask & 1 != 0,
        None => !io::IsTerminal::is_terminal(&io::stdout()),
    }
}

/// A request to stop, from Ctrl-C or another signal. Clones share it, and it stays set once it has
/// come.
#[derive(Clone, Debug)]
pub struct Interrupt(watch::Sender<Option<StopRequest>>);

#[derive(Clone, Copy, Debug)]
struct StopRequest {
    signal: Signal,
    since: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Signal {
    CtrlC,
    /// SIGTERM, SIGHUP or SIGQUIT.
    #[cfg(unix)]
    Terminate,
}

impl Signal {
    /// How soon after the first signal this one is only a copy of it. GNU `timeout` signals the
    /// process and then its group, and a terminal that closes does much the same. The time is short
    /// for Ctrl-C, so that a person's second press counts.
    fn copy_window(self) -> Duration {
        match self {
            Self::CtrlC => Duration::from_millis(200),
            #[cfg(unix)]
            Self::Terminate => Duration::from_secs(1),
        }
    }
}

impl Interrupt {
    /// An interrupt that no signal sets. Only [`Self::raise`] does.
    pub fn manual() -> Self {
        Self(watch::Sender::new(None))
    }

    /// Sets the interrupt, as Ctrl-C would.
    pub fn raise(&self) {
        self.receive(Signal::CtrlC, Instant::now());
    }

    /// Sets the interrupt. Returns whether this is a second request, which means that the user will
    /// not wait for the report.
    fn receive(&self, signal: Signal, now: Instant) -> bool {
        let mut insists = false;
        self.0.send_modify(|request| {
            let request = request.get_or_insert(StopRequest { signal, since: now });
            request.signal = request.signal.max(signal);
            insists = now.duration_since(request.since) > signal.copy_window();
        });
        insists
    }

    pub fn is_set(&self) -> bool {
        self.0.borrow().is_some()
    }

    /// [`Exit::Interrupted`] if the interrupt is set, and otherwise [`Exit::Passed`].
    pub fn exit(&self) -> Exit {
        if self.is_set() {
            Exit::Interrupted
        } else {
            Exit::Passed
        }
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

    /// Clears a Ctrl-C, for a command that goes on after it. Any other signal stays set.
    pub fn clear_ctrl_c(&self) {
        self.0.send_modify(|request| {
            request.take_if(|request| request.signal == Signal::CtrlC);
        });
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_insists_only_if_it_comes_well_after_the_first() {
        for (signal, milliseconds, insists) in [
            (Signal::CtrlC, 20, false),
            (Signal::CtrlC, 300, true),
            (Signal::Terminate, 300, false),
            (Signal::Terminate, 2000, true),
        ] {
            let interrupt = Interrupt::manual();
            let first = Instant::now();
            let second = first + Duration::from_millis(milliseconds);
            assert!(!interrupt.receive(signal, first));
            assert_eq!(interrupt.receive(signal, second), insists);
        }
    }
}
