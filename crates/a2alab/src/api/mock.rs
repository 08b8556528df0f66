//! The mock agent, inside the caller's own process.

use std::time::Duration;

use a2alab_server::Server;
use a2alab_server::mock::{self, Config};

use super::{Error, ErrorKind};
use crate::commands::mock::fault;

/// A running mock agent on a free loopback port. Dropping it closes the port.
#[derive(Debug)]
pub struct Mock {
    server: Server,
}

/// Says how a [`Mock`] behaves. By default it streams one healthy sentence, in every version and binding.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MockBuilder {
    config: Config,
    dialect: Option<String>,
    faults: Vec<String>,
}

impl Mock {
    /// The settings of `a2alab mock`.
    pub fn builder() -> MockBuilder {
        MockBuilder::default()
    }

    /// Its base URL.
    pub fn url(&self) -> String {
        self.server.url()
    }
}

impl MockBuilder {
    /// Plants the fault that this rule reports.
    pub fn fault(mut self, rule: impl Into<String>) -> Self {
        self.faults.push(rule.into());
        self
    }

    /// Waits this long before each chunk.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.config.delay = delay;
        self
    }

    /// Requires this bearer token.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.config.token = Some(token.into());
        self
    }

    /// Speaks `nova` or `shaker` in place of A2A.
    pub fn dialect(self, name: impl Into<String>) -> Self {
        Self { dialect: Some(name.into()), ..self }
    }

    /// As Nova, waits for a decision on a call to this tool before each reply.
    pub fn tool_call(mut self, tool: impl Into<String>) -> Self {
        self.config.tools.push(tool.into());
        self
    }

    /// Starts it on the current Tokio runtime.
    pub async fn start(mut self) -> Result<Mock, Error> {
        let invalid = |error: &dyn std::fmt::Display| {
            Error::new(ErrorKind::InvalidInput, error, "check the mock's settings")
        };
        let faults = self.faults.iter().map(|rule| fault(rule)).collect::<Result<_, _>>();
        self.config.faults = faults.map_err(|error| invalid(&error))?;
        self.config.dialect =
            self.dialect.map(|name| name.parse()).transpose().map_err(|error| invalid(&error))?;
        let mock = mock::Mock::new(self.config).map_err(|error| invalid(&error))?;
        Ok(Mock { server: mock.listen("127.0.0.1", 0).await.map_err(|error| invalid(&error))? })
    }
}
