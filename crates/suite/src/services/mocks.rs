//! Starts a service that is one of our own mocks.

use a2alab_http::Server;
use a2alab_mock as mock;
use a2alab_mock::MockConfig;
use a2alab_mock_llm::MockModel;
use a2alab_runner::{Problem, file, replay};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::HOST;
use crate::Plan;
use crate::file::{Inline, Service};
use crate::variables::Variables;

pub enum Journal {
    Agent(mock::AgentJournal),
    Model(a2alab_mock_llm::ModelJournal),
}

pub async fn start(
    service: &Service,
    port: u16,
    plan: &Plan,
    variables: &Variables,
) -> Result<(Server, Option<Journal>), Problem> {
    let path = |name: &str| {
        variables
            .fill(name)
            .map(|name| plan.folder.join(name))
            .map_err(|why| Problem::new(why, "check the path"))
    };
    let cannot_listen = |error| Problem::cannot_listen(HOST, port, &error);
    match (&service.mock, &service.mock_llm) {
        (Some(Inline::Named(name)), _) if !file::is_yaml(&path(name)?) => Ok((
            replay::read(&path(name)?, plan.note)?
                .listen(1.0, None, HOST, port)
                .await
                .map_err(cannot_listen)?,
            None,
        )),
        (Some(script), _) => {
            let config = MockConfig {
                script: Some(read(script, path, "docs/mock.md")?),
                ..MockConfig::default()
            };
            let mock = mock::MockAgent::new(config)
                .map_err(|error| Problem::new(error, "check the script"))?;
            let journal = Journal::Agent(mock.journal());
            Ok((
                mock.listen(HOST, port).await.map_err(cannot_listen)?,
                Some(journal),
            ))
        }
        (None, script) => {
            let script = script.as_ref().ok_or_else(|| {
                Problem::new("the service is empty", "give it a command or a mock")
            })?;
            let model = MockModel::new(read(script, path, "docs/mock-llm.md")?, None);
            let journal = Journal::Model(model.journal());
            Ok((
                Server::start(HOST, port, model.into_router())
                    .await
                    .map_err(cannot_listen)?,
                Some(journal),
            ))
        }
    }
}

fn read<T: Clone + DeserializeOwned>(
    script: &Inline<T>,
    path: impl Fn(&str) -> Result<std::path::PathBuf, Problem>,
    manual: &str,
) -> Result<T, Problem> {
    match script {
        Inline::Given(script) => Ok((**script).clone()),
        Inline::Named(name) => file::yaml(&path(name)?, manual),
    }
}

impl Journal {
    pub fn total(&self) -> u64 {
        match self {
            Self::Agent(journal) => journal.snapshot().total,
            Self::Model(journal) => journal.snapshot().total,
        }
    }

    /// All the text of each message, or of each request to the model, after the first `skipped` calls.
    pub fn received(&self, skipped: u64) -> Vec<String> {
        let text = |json: &Value| strings(json).join("\n");
        match self {
            Self::Agent(journal) => {
                let calls = journal
                    .snapshot()
                    .requests
                    .into_iter()
                    .filter(|call| call.number > skipped);
                calls
                    .filter_map(|call| call.message.as_ref().map(text).or(call.text))
                    .collect()
            }
            Self::Model(journal) => {
                let requests = journal
                    .snapshot()
                    .requests
                    .into_iter()
                    .filter(|request| request.number > skipped);
                requests
                    .filter_map(|it| serde_json::from_str(it.body.as_ref()?.get()).ok())
                    .map(|body| text(&body))
                    .collect()
            }
        }
    }

    /// The requests that the model's script had no reply for.
    pub fn uncovered(&self, skipped: u64) -> Vec<String> {
        let Self::Model(journal) = self else {
            return Vec::new();
        };
        let requests = journal.snapshot().requests.into_iter();
        let uncovered = requests.filter(|it| {
            it.number > skipped && it.outcome == a2alab_mock_llm::journal::RequestOutcome::Uncovered
        });
        uncovered
            .filter_map(|request| request.error.clone())
            .collect()
    }
}

fn strings(json: &Value) -> Vec<&str> {
    match json {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(entries) => entries.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
