//! Starts a service that is a mock agent, a replay of saved traffic, or a mock model.

use std::path::PathBuf;

use a2alab_http::{ListenAddress, Server};
use a2alab_mock::{MockAgent, MockConfig};
use a2alab_mock_llm::MockModel;
use a2alab_runner::{Problem, file, replay};
use serde::de::DeserializeOwned;

use super::journal::ServiceJournal;
use super::slot::HOST;
use crate::file::{ServiceConfig, StringOr};
use crate::loaded::LoadedSuite;
use crate::variables::Variables;

/// A mock that is listening. Dropping it stops the server.
pub(super) struct RunningMock {
    _server: Server,
    /// A replay has no journal.
    pub journal: Option<ServiceJournal>,
}

pub(super) async fn start(
    service: &ServiceConfig,
    port: u16,
    suite: &LoadedSuite,
    variables: &Variables,
) -> Result<RunningMock, Problem> {
    let resolve = |path: &str| match variables.fill(path) {
        Ok(path) => Ok(suite.folder.join(path)),
        Err(error) => Err(Problem::new(error, "check the path")),
    };
    let address = ListenAddress::new(HOST, port);
    let (listening, journal) = match (&service.mock, &service.mock_llm) {
        (Some(StringOr::String(path)), _) if !file::is_yaml(&resolve(path)?) => {
            let replay = replay::read(&resolve(path)?, suite.note)?;
            (replay.listen(1.0, None, &address).await, None)
        }
        (Some(script), _) => {
            let config = MockConfig {
                script: Some(read_script(script, resolve, "docs/mock.md")?),
                ..MockConfig::default()
            };
            let mock =
                MockAgent::new(config).map_err(|error| Problem::new(error, "check the script"))?;
            let journal = ServiceJournal::Agent(mock.journal());
            (mock.listen(&address).await, Some(journal))
        }
        (None, Some(script)) => {
            let model = MockModel::new(read_script(script, resolve, "docs/mock-llm.md")?, None);
            let journal = ServiceJournal::Model(model.journal());
            let router = model.into_router();
            (Server::start(&address, router).await, Some(journal))
        }
        (None, None) => {
            return Err(Problem::new(
                "the service is empty",
                "give it a command or a mock",
            ));
        }
    };
    let server = listening.map_err(|error| Problem::cannot_listen(HOST, port, &error))?;
    Ok(RunningMock {
        _server: server,
        journal,
    })
}

/// Returns a script that is written in the suite, or reads it from the file that the suite names.
fn read_script<T: Clone + DeserializeOwned>(
    script: &StringOr<T>,
    resolve: impl Fn(&str) -> Result<PathBuf, Problem>,
    manual: &str,
) -> Result<T, Problem> {
    match script {
        StringOr::Value(script) => Ok(T::clone(script)),
        StringOr::String(path) => file::yaml(&resolve(path)?, manual),
    }
}
