//! The port, home folder and log file that are set aside for a service.

use std::path::PathBuf;

use a2alab_services::{ChosenPort, ServiceOutput, TapTarget};

/// The address that every service listens on.
pub(super) const HOST: &str = "127.0.0.1";

/// Where one service runs. It stays the same when the service restarts.
pub(super) struct ServiceSlot {
    pub name: String,
    /// The line of the suite file that declares the service.
    pub line: u32,
    pub port: u16,
    /// Keeps the port for the service, if the suite named none.
    pub _chosen_port: Option<ChosenPort>,
    /// The address of a service that the suite does not start.
    pub external: Option<TapTarget>,
    pub home: PathBuf,
    pub output: ServiceOutput,
}

impl ServiceSlot {
    pub fn url(&self) -> String {
        match &self.external {
            Some(target) => target.url(),
            None => format!("http://{HOST}:{}", self.port),
        }
    }
}
