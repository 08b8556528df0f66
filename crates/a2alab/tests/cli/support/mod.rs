//! Runs the binary in a folder of its own, with a cleared environment.

mod canned;

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};

pub use canned::{Canned, Exchange, card_at, chunk, completed, task};
use serde_json::Value;

/// The mock's built-in reply.
pub const ANSWER: &str = "The capital of Norway is Oslo. It lies at the head of a long fjord.";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

pub fn testdata(path: &str) -> String {
    repository("testdata")
        .join(path)
        .to_str()
        .unwrap()
        .to_owned()
}

/// An address that refuses connections for as long as the socket lives: it is bound, but not listening.
pub fn refusing_address() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

pub struct Lab {
    folder: tempfile::TempDir,
}

impl Lab {
    pub fn new() -> Self {
        Self {
            folder: tempfile::Builder::new()
                .prefix("a2a låb ")
                .tempdir()
                .unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_a2alab"));
        // Windows cannot open a socket without this one variable.
        command
            .args(args)
            .current_dir(&self.folder)
            .env_clear()
            .envs(std::env::var("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Done {
        self.start(args).finish()
    }

    pub fn start(&self, args: &[&str]) -> Running {
        Running::new(self.command(args))
    }

    pub fn mock(&self, args: &[&str]) -> Mock {
        self.server("mock", args)
    }

    pub fn server(&self, command: &str, args: &[&str]) -> Mock {
        Mock::listening(self.start(&[&[command, "--port", "0"], args].concat()))
    }
}

pub struct Mock {
    pub url: String,
    pub process: Running,
}

impl Mock {
    pub fn listening(mut process: Running) -> Self {
        let url = process
            .wait_for("\n")
            .strip_prefix("listening on ")
            .unwrap()
            .trim()
            .to_owned();
        Self { url, process }
    }
}

/// Killed when dropped, so that a failing test leaves nothing behind.
pub struct Running {
    child: Child,
    stdout: Option<BufReader<ChildStdout>>,
    stderr: Option<BufReader<ChildStderr>>,
    seen: String,
}

impl Running {
    pub fn new(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (stdout, stderr) = (
            child.stdout.take().map(BufReader::new),
            child.stderr.take().map(BufReader::new),
        );
        Self {
            stdout,
            stderr,
            child,
            seen: String::new(),
        }
    }

    pub fn feed(mut self, input: &[u8]) -> Self {
        self.child.stdin.take().unwrap().write_all(input).unwrap();
        self
    }

    /// Leaves standard input open.
    pub fn say(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// Reads standard output until it holds `text`.
    pub fn wait_for(&mut self, text: &str) -> &str {
        let mut bytes = std::mem::take(&mut self.seen).into_bytes();
        while !str::from_utf8(&bytes).is_ok_and(|seen| seen.contains(text)) {
            let stdout = self.stdout.as_mut().unwrap();
            let more = stdout.fill_buf().unwrap().to_vec();
            assert!(
                !more.is_empty(),
                "no {text:?} in {}",
                String::from_utf8_lossy(&bytes)
            );
            stdout.consume(more.len());
            bytes.extend(more);
        }
        self.seen = String::from_utf8(bytes).unwrap();
        &self.seen
    }

    /// The next line on standard error that holds `text`.
    pub fn wait_for_note(&mut self, text: &str) -> String {
        let mut lines = self.stderr.as_mut().unwrap().lines().map(Result::unwrap);
        lines
            .find(|line| line.contains(text))
            .unwrap_or_else(|| panic!("no {text:?} on standard error"))
    }

    pub fn close_stdout(&mut self) {
        self.stdout = None;
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let script = [
            "-c",
            "kill -s \"$0\" \"$1\"",
            name,
            &self.child.id().to_string(),
        ];
        assert!(Command::new("sh").args(script).status().unwrap().success());
    }

    #[cfg(not(unix))]
    pub fn kill(&mut self) {
        _ = self.child.kill();
    }

    pub fn finish(mut self) -> Done {
        drop(self.child.stdin.take());
        let mut errors = self.stderr.take().unwrap();
        let stderr = std::thread::spawn(move || std::io::read_to_string(&mut errors).unwrap());
        self.stdout
            .as_mut()
            .map(|stdout| stdout.read_to_string(&mut self.seen).unwrap());
        let code = self.child.wait().unwrap().code();
        Done {
            code,
            stdout: std::mem::take(&mut self.seen),
            stderr: stderr.join().unwrap(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }
}

#[derive(Debug)]
pub struct Done {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Done {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Standard output or standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all().contains(text), "no {text:?} in\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.all().contains(text), "{text:?} is in\n{}", self.all());
        self
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.all()))
    }

    #[track_caller]
    pub fn first_run(&self) -> Value {
        self.json()["runs"][0].clone()
    }
}

pub fn rules(run: &Value) -> Vec<&str> {
    run["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["rule"].as_str().unwrap())
        .collect()
}
