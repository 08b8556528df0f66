//! Ways to wait that end at a deadline, so that a regression fails its test and never hangs it.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// The longest that a test waits for any one thing. Only a broken test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(120);

/// Polls `condition` until it holds, and returns whether it did so by `deadline`.
pub(super) fn poll_until(deadline: Instant, mut condition: impl FnMut() -> bool) -> bool {
    let mut pause = Duration::from_millis(1);
    while !condition() {
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(30));
    }
    true
}

/// Polls `condition` until it holds.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(
        poll_until(Instant::now() + DEADLINE, condition),
        "timed out waiting for {what}"
    );
}

/// Returns the channel's next message.
#[track_caller]
pub fn receive<T>(channel: &Receiver<T>, what: &str) -> T {
    match channel.recv_timeout(DEADLINE) {
        Ok(message) => message,
        Err(error) => panic!("gave up waiting for {what}: {error}"),
    }
}

/// Runs a blocking call that has no timeout of its own.
#[cfg(unix)]
#[track_caller]
pub fn call_within_deadline<T: Send + 'static>(
    what: &str,
    call: impl FnOnce() -> T + Send + 'static,
) -> T {
    let (sender, result) = mpsc::channel();
    std::thread::spawn(move || _ = sender.send(call()));
    receive(&result, what)
}

/// Awaits a future that has no timeout of its own, or only one that is itself under test.
pub async fn within_deadline<T>(what: &str, future: impl Future<Output = T>) -> T {
    match tokio::time::timeout(DEADLINE, future).await {
        Ok(output) => output,
        Err(_) => panic!("timed out waiting for {what}"),
    }
}

/// Tests a time limit without assuming how fast the machine is.
///
/// A limit can run out before the command gets as far as the behaviour under test. `attempt` then
/// returns `None`, and is called again with a limit four times as long.
#[track_caller]
pub fn with_enough_time<T>(what: &str, mut attempt: impl FnMut(Duration) -> Option<T>) -> T {
    let mut limit = Duration::from_millis(250);
    while limit < DEADLINE {
        if let Some(result) = attempt(limit) {
            return result;
        }
        limit *= 4;
    }
    panic!("no time limit was long enough for {what}")
}

/// Writes a duration as the value of a flag.
pub fn millis(duration: Duration) -> String {
    format!("{}ms", duration.as_millis())
}

/// A number that threads raise and wait for, to put their steps in order. Clones share it.
#[derive(Clone, Default)]
pub struct Counter(Arc<(Mutex<usize>, Condvar)>);

impl Counter {
    pub fn increment(&self) {
        let (count, changed) = &*self.0;
        *count.lock() += 1;
        changed.notify_all();
    }

    /// Blocks until the count is at least `wanted`.
    #[track_caller]
    pub fn wait_for(&self, wanted: usize, what: &str) {
        let (count, changed) = &*self.0;
        let mut count = count.lock();
        changed.wait_while_for(&mut count, |count| *count < wanted, DEADLINE);
        assert!(
            *count >= wanted,
            "timed out waiting for {what}: {count} of {wanted}"
        );
    }
}

/// Starts an HTTP client that ignores proxy variables, and gives up on a response at the deadline.
pub fn http_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(DEADLINE)
}
