//! Starts, watches and stops the services of one variant of a suite.

mod command;
mod journal;
mod kill;
mod log;
mod mocks;
mod process;
mod slot;
mod watchdog;

use std::cell::RefCell;
use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::time::{Duration, Instant};

use a2alab_capture::mask::Mask;
use command::POLL_INTERVAL;
use journal::ServiceJournal;
use log::ServiceOutput;
use mocks::RunningMock;
use process::ProcessTree;
use slot::{HOST, ServiceSlot};
pub use watchdog::run_watchdog_if_asked;

use crate::loaded::LoadedSuite;
use crate::report::{Mismatch, ServiceLog};
use crate::variables::{VariableError, Variables};

/// How long a service gets to exit, or to release its port.
const STOP_GRACE: Duration = Duration::from_secs(2);
const LOG_TAIL_LINES: usize = 15;
const LOG_TAIL_BYTES: u64 = 4096;

/// The services of one variant, in the suite's order. Dropping this kills them all.
pub(crate) struct Services<'a> {
    suite: &'a LoadedSuite,
    /// The variant's variables, with each service's `url`, `port` and `home`.
    pub variables: Variables,
    /// These are dropped before the slots, so that a log gets all that its service wrote.
    states: RefCell<Vec<ServiceState>>,
    slots: Vec<ServiceSlot>,
}

enum ServiceState {
    /// The service has not started yet, and a listener holds its port for it.
    Reserved {
        _listener: TcpListener,
    },
    Stopped,
    Command(ProcessTree),
    Mock(RunningMock),
}

impl<'a> Services<'a> {
    /// Gives every service a port and a home before any starts, so that two can name each other.
    /// `mask` is for their logs.
    pub fn prepare(
        suite: &'a LoadedSuite,
        mut variables: Variables,
        folder: &Path,
        mask: &Mask,
    ) -> io::Result<Self> {
        let mut slots = Vec::new();
        let mut states = Vec::new();
        for (name, service) in &suite.file.services {
            let listener = TcpListener::bind((HOST, 0))?;
            let slot = ServiceSlot {
                name: name.clone(),
                line: service.line,
                port: listener.local_addr()?.port(),
                home: folder.join("homes").join(name),
                output: ServiceOutput::create(folder.join(format!("{name}.log")), mask)?,
            };
            std::fs::create_dir_all(&slot.home)?;
            variables.set(format!("{name}.url"), slot.url());
            variables.set(format!("{name}.port"), slot.port);
            variables.set(format!("{name}.home"), slot.home.display());
            slots.push(slot);
            states.push(ServiceState::Reserved {
                _listener: listener,
            });
        }
        Ok(Self {
            suite,
            variables,
            slots,
            states: RefCell::new(states),
        })
    }

    pub async fn start_all(&self) -> Result<(), Mismatch> {
        for slot in &self.slots {
            self.restart(&slot.name).await?;
        }
        Ok(())
    }

    /// Starts a service. If it is running, it is first killed, as by a crash.
    pub async fn restart(&self, name: &str) -> Result<(), Mismatch> {
        let Some((index, _, service)) = self.suite.file.services.get_full(name) else {
            return Ok(());
        };
        let slot = &self.slots[index];
        self.states.borrow_mut()[index] = ServiceState::Stopped;
        // A mock's port is free only once the runtime has dropped its task.
        let stopped_at = Instant::now();
        while TcpListener::bind((HOST, slot.port)).is_err() && stopped_at.elapsed() < STOP_GRACE {
            tokio::time::sleep(POLL_INTERVAL).await;
        }

        let not_started = |cause: String| {
            Mismatch::new(slot.line, format!("the service {name}"), "to start", cause)
        };
        let state = if service.command.is_some() {
            let process = command::start(service, slot, &self.suite.folder, &self.variables)
                .await
                .map_err(|error| not_started(error.to_string()))?;
            ServiceState::Command(process)
        } else {
            let mock = mocks::start(service, slot.port, self.suite, &self.variables)
                .await
                .map_err(|problem| not_started(format!("{}; {}", problem.message, problem.help)))?;
            ServiceState::Mock(mock)
        };
        self.states.borrow_mut()[index] = state;
        Ok(())
    }

    /// Returns the address of the agent under test, which by default is the last service.
    pub fn agent_address(&self) -> Result<String, VariableError> {
        let Some(agent) = &self.suite.file.agent else {
            return Ok(self.slots.last().map(ServiceSlot::url).unwrap_or_default());
        };
        let name_or_address = self.variables.fill(agent)?;
        let slot = self.slots.iter().find(|slot| slot.name == name_or_address);
        Ok(slot.map_or(name_or_address, ServiceSlot::url))
    }

    /// Reports the first command that has exited, if any has.
    fn find_exited(&self) -> Option<Mismatch> {
        for (state, slot) in self.states.borrow_mut().iter_mut().zip(&self.slots) {
            if let ServiceState::Command(process) = state
                && let Some(status) = process.exit_status()
            {
                return Some(Mismatch::new(
                    slot.line,
                    format!("the service {}", slot.name),
                    "to keep running",
                    format!("it ended ({status})"),
                ));
            }
        }
        None
    }

    /// Returns whether no service has exited or failed to start.
    pub fn are_up(&self) -> bool {
        let is_stopped = |state: &ServiceState| matches!(state, ServiceState::Stopped);
        self.find_exited().is_none() && !self.states.borrow().iter().any(is_stopped)
    }

    /// Waits until one of the commands exits, and reports it.
    pub async fn wait_for_exit(&self) -> Mismatch {
        loop {
            for slot in &self.slots {
                slot.output.update_log(false);
            }
            if let Some(mismatch) = self.find_exited() {
                return mismatch;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Returns the journal of the service at `index`. Only a scripted mock has one.
    pub fn journal(&self, index: usize) -> Option<ServiceJournal> {
        match &self.states.borrow()[index] {
            ServiceState::Mock(mock) => mock.journal.clone(),
            _ => None,
        }
    }

    /// Counts the requests that each service has received. One with no journal counts as 0.
    pub fn request_counts(&self) -> Vec<u64> {
        (0..self.slots.len())
            .map(|index| {
                self.journal(index)
                    .map_or(0, |journal| journal.request_count())
            })
            .collect()
    }

    /// Returns the last lines of output of each service that has written any.
    pub fn logs(&self) -> Vec<ServiceLog> {
        let mut logs = Vec::new();
        for slot in &self.slots {
            let text = slot.output.masked_tail(LOG_TAIL_BYTES);
            let lines: Vec<_> = text.lines().collect();
            let tail = lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n");
            if !tail.trim().is_empty() {
                logs.push(ServiceLog {
                    service: slot.name.clone(),
                    path: slot.output.log_path().display().to_string(),
                    tail,
                });
            }
        }
        logs
    }

    /// Asks the commands to exit, and kills whatever still runs after a grace period.
    pub async fn stop(self) {
        let mut states = self.states.into_inner();
        let mut processes = Vec::new();
        for state in &mut states {
            if let ServiceState::Command(process) = state {
                process.ask_to_stop();
                processes.push(process);
            }
        }
        let asked_at = Instant::now();
        // Windows has no way to ask, so there is nothing to wait for.
        while cfg!(unix)
            && asked_at.elapsed() < STOP_GRACE
            && processes
                .iter_mut()
                .any(|process| process.exit_status().is_none())
        {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
