//! Runs the binary in a folder of its own, with a cleared environment.

mod canned;
mod done;
mod gateway;
mod process;
pub mod rpc;
mod wait;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

pub use canned::{Canned, Exchange, card_at, chunk, completed, event, task};
pub use done::{Done, rules};
pub use gateway::editing_gateway;
pub use process::Running;
use serde_json::Value;
#[cfg(unix)]
pub use wait::call_within_deadline;
pub use wait::{
    Counter, DEADLINE, eventually, http_client, millis, receive, with_enough_time, within_deadline,
};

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

/// Returns an address that refuses connections while the socket lives: it is bound, not listening.
pub fn refusing_address() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

/// Returns a free port for a program that has to be told its port.
///
/// On Linux, the socket keeps other tests from getting that port, and still lets a server bind it.
#[cfg(unix)]
pub fn reserved_port() -> (Option<tokio::net::TcpSocket>, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port().to_string();
    (cfg!(target_os = "linux").then_some(socket), port)
}

/// Returns one field of each run of a report, with an empty text for null.
pub fn of_each_run(report: &Value, field: &str) -> Vec<String> {
    let runs = report["runs"].as_array().unwrap().iter();
    runs.map(|run| run[field].as_str().unwrap_or_default().to_owned())
        .collect()
}

/// A temporary folder in which a test runs the binary. Its name has a space and a non-ASCII letter.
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

    /// Returns the names in a folder, sorted.
    pub fn files_in(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// Gives each record of a capture the time that `time_of` returns for it.
    pub fn set_times(&self, capture: &str, mut time_of: impl FnMut(&Value) -> Duration) {
        let mut lines = String::new();
        for line in self.read(capture).lines() {
            let mut record: Value = serde_json::from_str(line).unwrap();
            if record["us"].is_number() {
                record["us"] = u64::try_from(time_of(&record).as_micros()).unwrap().into();
            }
            lines += &format!("{record}\n");
        }
        self.write(capture, lines);
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_a2alab"), args)
    }

    /// Starts a shell script that has the binary in `$0`, and `args` from `$1` on.
    #[cfg(unix)]
    pub fn start_script(&self, script: &str, args: &[&str]) -> Running {
        let args = [&["-c", script, env!("CARGO_BIN_EXE_a2alab")], args].concat();
        Running::new(self.program("sh", &args))
    }

    /// Prepares any program to run in this folder, with its three streams piped.
    pub fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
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

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Done {
        self.start(args).finish()
    }

    pub fn start(&self, args: &[&str]) -> Running {
        Running::new(self.command(args))
    }

    #[track_caller]
    pub fn mock(&self, args: &[&str]) -> Mock {
        self.server("mock", args)
    }

    /// Starts a command that listens, on a free port.
    #[track_caller]
    pub fn server(&self, command: &str, args: &[&str]) -> Mock {
        Mock::listening(self.start(&[&[command, "--port", "0"], args].concat()))
    }
}

/// A running server: the mock agent, or any other command that listens.
pub struct Mock {
    pub url: String,
    pub process: Running,
}

impl Mock {
    /// Waits for the process to print its address.
    #[track_caller]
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
