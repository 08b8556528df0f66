//! Runs the mock agent inside the caller's own process.

use std::time::Duration;

use a2alab_check::rules::{Rule, UnknownRule};
use a2alab_http::{ListenAddress, Server};
use a2alab_mock as mock;
use a2alab_mock::{MockConfig, RuleFault};

use crate::{Error, ErrorKind};

/// A running mock agent on a free loopback port. Dropping it closes the port.
#[derive(Debug)]
pub struct Mock {
    server: Server,
}

/// Says how a [`Mock`] behaves. By default it streams one healthy sentence, in every version and
/// binding.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MockBuilder {
    config: MockConfig,
    dialect: Option<String>,
    faults: Vec<String>,
}

impl Mock {
    pub(crate) async fn start(config: MockConfig) -> Result<Self, Error> {
        let mock = mock::MockAgent::new(config).map_err(invalid)?;
        let server = mock
            .listen(&ListenAddress::loopback())
            .await
            .map_err(invalid)?;
        Ok(Self { server })
    }

    /// Starts to describe a mock, with the settings of `a2alab mock`.
    pub fn builder() -> MockBuilder {
        MockBuilder::default()
    }

    /// The mock's base URL.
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
        Self {
            dialect: Some(name.into()),
            ..self
        }
    }

    /// As Nova, waits for a decision on a call to this tool before each reply.
    pub fn tool_call(mut self, tool: impl Into<String>) -> Self {
        self.config.tools.push(tool.into());
        self
    }

    /// Starts the mock on the current Tokio runtime.
    pub async fn start(mut self) -> Result<Mock, Error> {
        for rule in &self.faults {
            self.config.faults.push(fault(rule).map_err(invalid)?);
        }
        if let Some(name) = self.dialect {
            self.config.dialect = Some(name.parse().map_err(invalid)?);
        }
        Mock::start(self.config).await
    }
}

/// Why the mock has no fault for a rule.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoSuchFault {
    #[error(transparent)]
    UnknownRule(#[from] UnknownRule),
    #[error("no agent can cause {0} in one stream")]
    NotInOneStream(&'static str),
}

/// Finds the fault that the rule `id` reports.
pub(crate) fn fault(id: &str) -> Result<&'static RuleFault, NoSuchFault> {
    let rule = Rule::find(id)?;
    RuleFault::for_rule(rule.id).ok_or(NoSuchFault::NotInOneStream(rule.id))
}

fn invalid(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, error, "check the mock's settings")
}
