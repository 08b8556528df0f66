//! A child process that a test reads from and writes to, with a deadline on every wait.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::done::Done;
use super::wait::{DEADLINE, poll_until};

/// How long the process of a failed test gets to stop its own children and flush its output.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// A running process. It is killed when dropped, so that a failing test leaves nothing behind.
pub struct Running {
    child: Child,
    command_line: String,
    deadline: Duration,
    stdin: Option<Sender<Vec<u8>>>,
    stdout: Pipe,
    stderr: Pipe,
    /// How many lines of standard error `wait_for_note` has passed.
    notes_read: usize,
}

impl Running {
    pub fn new(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let arguments: Vec<_> = command
            .get_args()
            .map(|argument| argument.to_string_lossy())
            .collect();
        Self {
            command_line: arguments.join(" "),
            deadline: DEADLINE,
            stdin: child.stdin.take().map(write_in_background),
            stdout: child.stdout.take().map(Pipe::new).unwrap_or_default(),
            stderr: child.stderr.take().map(Pipe::new).unwrap_or_default(),
            notes_read: 0,
            child,
        }
    }

    /// Writes `input` to standard input, and closes it.
    pub fn feed(mut self, input: &[u8]) -> Self {
        self.stdin.take().unwrap().send(input.to_vec()).unwrap();
        self
    }

    /// Writes a line to standard input, and leaves it open.
    pub fn say(&mut self, line: &str) {
        let stdin = self.stdin.as_ref().unwrap();
        stdin.send(format!("{line}\n").into_bytes()).unwrap();
    }

    /// Reads standard output until it holds `text`, and returns all of it so far.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &str {
        let deadline = Instant::now() + self.deadline;
        while !self.stdout.text().contains(text) {
            if self.stdout.read(deadline).is_err() {
                self.fail(&format!("{text:?} on standard output"));
            }
        }
        self.stdout.text()
    }

    /// Returns the next line on standard error that holds `text`.
    #[track_caller]
    pub fn wait_for_note(&mut self, text: &str) -> String {
        let deadline = Instant::now() + self.deadline;
        loop {
            let lines = self
                .stderr
                .text()
                .split_inclusive('\n')
                .skip(self.notes_read);
            for line in lines.filter_map(|line| line.strip_suffix('\n')) {
                self.notes_read += 1;
                if line.contains(text) {
                    return line.to_owned();
                }
            }
            if self.stderr.read(deadline).is_err() {
                self.fail(&format!("{text:?} on standard error"));
            }
        }
    }

    /// Closes our end of standard output, as `head` does. The process's next write still succeeds.
    pub fn close_stdout(&mut self) {
        self.stdout.chunks = None;
    }

    /// Sends the signal that `kill -s` knows by this name.
    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        use rustix::process::{Pid, Signal, kill_process};
        let signal = match name {
            "ABRT" => Signal::ABORT,
            "CONT" => Signal::CONT,
            "HUP" => Signal::HUP,
            "INT" => Signal::INT,
            "KILL" => Signal::KILL,
            "QUIT" => Signal::QUIT,
            "STOP" => Signal::STOP,
            "TERM" => Signal::TERM,
            _ => panic!("unknown signal {name}"),
        };
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[cfg(unix)]
    pub fn has_exited(&mut self) -> bool {
        self.exits_by(Instant::now())
    }

    #[cfg(not(unix))]
    pub fn kill(&mut self) {
        _ = self.child.kill();
    }

    /// Closes standard input, and waits for the process to exit.
    #[track_caller]
    pub fn finish(mut self) -> Done {
        self.stdin = None;
        let deadline = Instant::now() + self.deadline;
        if !self.read_to_end(deadline) || !self.exits_by(deadline) {
            self.fail("the process to exit");
        }
        Done {
            code: self.child.wait().unwrap().code(),
            stdout: String::from_utf8(std::mem::take(&mut self.stdout.bytes)).unwrap(),
            stderr: String::from_utf8(std::mem::take(&mut self.stderr.bytes)).unwrap(),
        }
    }

    /// Reads both pipes side by side, since the process may block on either.
    fn read_to_end(&mut self, deadline: Instant) -> bool {
        std::thread::scope(|scope| {
            let stderr = scope.spawn(|| self.stderr.read_to_end(deadline));
            let has_stdout_ended = self.stdout.read_to_end(deadline);
            stderr.join().unwrap() && has_stdout_ended
        })
    }

    fn exits_by(&mut self, deadline: Instant) -> bool {
        poll_until(deadline, || !matches!(self.child.try_wait(), Ok(None)))
    }

    /// Asks the process to stop, which lets `a2alab test` stop the services that it started.
    fn terminate(&mut self) {
        #[cfg(unix)]
        if !self.exits_by(Instant::now()) {
            self.signal("TERM");
        }
        let deadline = Instant::now() + STOP_TIMEOUT;
        self.read_to_end(deadline);
        self.exits_by(deadline);
    }

    #[track_caller]
    fn fail(&mut self, awaited: &str) -> ! {
        let state = match self.child.try_wait() {
            Ok(Some(status)) => format!("ended with {status}"),
            _ => "was still running".to_owned(),
        };
        self.terminate();
        panic!(
            "gave up waiting for {awaited}: `{}` {state}\n--- standard output\n{}\n--- standard error\n{}",
            self.command_line,
            String::from_utf8_lossy(&self.stdout.bytes),
            String::from_utf8_lossy(&self.stderr.bytes),
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.terminate();
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Writes from a thread, so that a process that reads nothing cannot block the test.
fn write_in_background(mut pipe: impl Write + Send + 'static) -> Sender<Vec<u8>> {
    let (sender, chunks) = mpsc::channel::<Vec<u8>>();
    std::thread::spawn(move || chunks.iter().try_for_each(|chunk| pipe.write_all(&chunk)));
    sender
}

/// One output stream of a process, and what has been read from it.
#[derive(Default)]
struct Pipe {
    chunks: Option<Receiver<Vec<u8>>>,
    bytes: Vec<u8>,
}

impl Pipe {
    fn new(mut pipe: impl Read + Send + 'static) -> Self {
        // The channel has no buffer, so a pipe that the test does not read fills up, as a real one would.
        let (sender, chunks) = mpsc::sync_channel(0);
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                if sender.send(buffer[..length].to_vec()).is_err() {
                    break;
                }
            }
        });
        Self {
            chunks: Some(chunks),
            bytes: Vec::new(),
        }
    }

    /// Returns the text so far, without a last character that has arrived only in part.
    fn text(&self) -> &str {
        self.bytes
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid())
    }

    fn read(&mut self, deadline: Instant) -> Result<(), RecvTimeoutError> {
        let chunks = self.chunks.as_ref().ok_or(RecvTimeoutError::Disconnected)?;
        let left = deadline
            .checked_duration_since(Instant::now())
            .ok_or(RecvTimeoutError::Timeout)?;
        self.bytes.extend(chunks.recv_timeout(left)?);
        Ok(())
    }

    /// Returns whether the stream ended by the deadline.
    fn read_to_end(&mut self, deadline: Instant) -> bool {
        loop {
            if let Err(error) = self.read(deadline) {
                return error == RecvTimeoutError::Disconnected;
            }
        }
    }
}

#[test]
fn a_wait_that_runs_out_fails_with_the_output_so_far() {
    type Wait = fn(Running);
    let waits: [(Wait, &str); 3] = [
        (
            |mut process| _ = process.wait_for("never"),
            "\"never\" on standard output",
        ),
        (
            |mut process| _ = process.wait_for_note("never"),
            "\"never\" on standard error",
        ),
        (|process| _ = process.finish(), "the process to exit"),
    ];
    let lab = super::Lab::new();
    for (wait, awaited) in waits {
        let mut mock = lab.mock(&[]);
        mock.process.deadline = Duration::from_millis(10);
        let failure = std::thread::spawn(move || wait(mock.process))
            .join()
            .unwrap_err();
        let message = failure.downcast_ref::<String>().unwrap();
        assert!(message.contains(awaited), "{message}");
        assert!(
            message.contains(&format!("listening on {}", mock.url)),
            "{message}"
        );
    }
}
