//! Starts, watches and stops the services of one variant of a suite.

mod command;
mod journal;
mod mocks;
mod slot;
mod taps;

use std::cell::RefCell;
use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::time::Instant;

use a2alab_capture::mask::Mask;
use a2alab_proxy::SharedRecording;
use a2alab_runner::Problem;
use a2alab_services::{
    ChosenPort, POLL_INTERVAL, ProcessTree, STOP_GRACE, ServiceOutput, Taps, stop_all,
};
pub(crate) use command::HOME_VARIABLES;
use journal::ServiceJournal;
pub(crate) use journal::all_text;
use mocks::RunningMock;
use slot::{HOST, ServiceSlot};
pub(crate) use taps::Interceptors;
use taps::ServiceTaps;

use crate::file::ServiceConfig;
use crate::loaded::LoadedSuite;
use crate::report::{Mismatch, ServiceLog};
use crate::variables::{VariableError, Variables};

/// The services of one variant, in the suite's order. Dropping this kills them all.
pub(crate) struct Services<'a> {
    suite: &'a LoadedSuite,
    /// The variant's variables, with each service's `url`, `port` and `home`.
    pub variables: Variables,
    /// These are dropped before the slots, so that a log gets all that its service wrote.
    states: RefCell<Vec<ServiceState>>,
    slots: Vec<ServiceSlot>,
    taps: ServiceTaps,
    /// Whether commands get their `replay_env`.
    pub is_replaying: bool,
}

enum ServiceState {
    /// The service has not started yet, and a listener holds its port for it.
    Reserved {
        _listener: TcpListener,
    },
    Stopped,
    /// The service has a `url`, and runs by itself.
    External,
    Command(ProcessTree),
    Mock(RunningMock),
}

impl<'a> Services<'a> {
    /// Gives every service a port and a home before any starts, so that two can name each other.
    /// `mask` is for their logs.
    pub async fn prepare(
        suite: &'a LoadedSuite,
        mut variables: Variables,
        folder: &Path,
        mask: &Mask,
        recording: &SharedRecording,
    ) -> Result<Self, Problem> {
        let cannot_write = |error| Problem::cannot_write(folder, &error);
        let mut slots = Vec::new();
        let mut states = Vec::new();
        for (name, service) in &suite.file.services {
            let mut external = None;
            let mut chosen_port = None;
            let (state, port) = if let Some(url) = &service.url {
                let target = external.insert(suite.service_url(url, &variables)?);
                let port = target.address.0.port_or_known_default();
                (ServiceState::External, port.unwrap_or_default())
            } else {
                reserve_port(service, &mut chosen_port)
                    .await
                    .map_err(|error| {
                        let line = service.port.as_ref().map_or(service.line, |port| port.line);
                        suite.error_at(line, format_args!("{name} cannot have its port: {error}"))
                    })?
            };
            let log = folder.join(format!("{name}.log"));
            let slot = ServiceSlot {
                name: name.clone(),
                line: service.line,
                port,
                _chosen_port: chosen_port,
                external,
                home: folder.join("homes").join(name),
                output: ServiceOutput::create(log, mask, recording.keys()).map_err(cannot_write)?,
            };
            std::fs::create_dir_all(&slot.home).map_err(cannot_write)?;
            variables.set(format!("{name}.url"), slot.url());
            variables.set(format!("{name}.port"), slot.port);
            variables.set(format!("{name}.home"), slot.home.display());
            slots.push(slot);
            states.push(state);
        }
        Ok(Self {
            suite,
            variables,
            slots,
            states: RefCell::new(states),
            taps: ServiceTaps::default(),
            is_replaying: true,
        })
    }

    /// Opens a tap for each `${NAME.url}` that a service is given, before any of them starts.
    pub async fn open_taps(
        &mut self,
        taps: Taps,
        interceptors: &Interceptors,
    ) -> Result<(), Problem> {
        let pairs = self.suite.tapped_pairs(&self.variables);
        self.taps = ServiceTaps::open(taps, &pairs, &self.slots, interceptors).await?;
        Ok(())
    }

    /// Returns whether a tap leads from some service to another, and `is_wanted` takes the two.
    pub fn has_tap(&self, is_wanted: impl Fn(&str, &str) -> bool) -> bool {
        self.taps
            .pairs()
            .any(|(caller, service)| is_wanted(caller, service))
    }

    pub async fn start_all(&self) -> Result<(), Mismatch> {
        for slot in self.slots.iter().filter(|slot| slot.external.is_none()) {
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
        let not_started = |cause: String| {
            Mismatch::new(slot.line, format!("the service {name}"), "to start", cause)
        };
        // Whatever has the port would pass for the service, and be tested in its place.
        if let Err(error) = bind_when_free(slot.port).await {
            let port = slot.port;
            return Err(not_started(format!("its port {port} is taken: {error}")));
        }
        let state = if service.command.is_some() {
            let variables = self.taps.variables_of(name, &self.variables);
            let process = command::start(
                service,
                slot,
                &self.suite.folder,
                &variables,
                self.is_replaying,
            )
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
    pub fn find_exited(&self) -> Option<Mismatch> {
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
            if let Some(tail) = slot.output.masked_tail() {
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
        // The mocks and the taps stay up meanwhile, for a command that makes calls as it ends.
        let mut mocks = Vec::new();
        let mut processes = Vec::new();
        for state in self.states.into_inner() {
            match state {
                ServiceState::Command(process) => processes.push(process),
                other => mocks.push(other),
            }
        }
        stop_all(processes).await;
    }
}

/// Holds the service's own port for it, or else a free one, which it leaves in `chosen`.
async fn reserve_port(
    service: &ServiceConfig,
    chosen: &mut Option<ChosenPort>,
) -> io::Result<(ServiceState, u16)> {
    let port = match &service.port {
        Some(port) => port.value.get(),
        None => chosen.insert(ChosenPort::new()?).number,
    };
    let listener = bind_when_free(port).await?;
    Ok((
        ServiceState::Reserved {
            _listener: listener,
        },
        port,
    ))
}

/// Binds a port. That of a mock is free only once the runtime has dropped its task.
async fn bind_when_free(port: u16) -> io::Result<TcpListener> {
    let started = Instant::now();
    loop {
        match TcpListener::bind((HOST, port)) {
            Err(_) if started.elapsed() < STOP_GRACE => tokio::time::sleep(POLL_INTERVAL).await,
            bound => return bound,
        }
    }
}
