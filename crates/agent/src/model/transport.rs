//! Sends a request to a model, either over HTTP or to the scripted model in this process.

use std::time::Duration;

use a2alab_http::root_cause;
use a2alab_mock_llm::ModelScript;
use a2alab_wire::url_host::is_local;
use axum::Router;
use axum::body::Bytes;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, Request, StatusCode};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use tower::ServiceExt;
use url::Url;

use super::error::{ModelError, ModelSetupError};

const ROUTE: &str = "/chat/completions";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) type ModelBody = BoxStream<'static, Result<Bytes, ModelError>>;

/// A model's response whose body is still to be read.
pub(super) struct ModelResponse {
    pub status: StatusCode,
    pub body: ModelBody,
}

/// The HTTP client for an OpenAI-compatible server.
pub(super) struct RemoteModel {
    client: reqwest::Client,
    url: Url,
}

impl RemoteModel {
    pub fn new(base: &Url, key: Option<&str>) -> Result<Self, ModelSetupError> {
        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if let Some(key) = key {
            let value = HeaderValue::try_from(format!("Bearer {key}"));
            let mut value = value.map_err(|_| ModelSetupError::InvalidKey)?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        // With no redirects, the key goes only to the host that was named.
        let mut client = reqwest::Client::builder()
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if is_local(base) {
            client = client.no_proxy();
        }
        // Plain HTTP needs no root certificates, so none are loaded.
        if base.scheme() == "http" {
            client = client.tls_certs_only([]);
            // A new connection costs little there, and one that the server has just closed would
            // fail the task.
            client = client.pool_max_idle_per_host(0);
        }
        let client = client
            .build()
            .map_err(|error| ModelSetupError::HttpClient(root_cause(error)))?;

        // The user may have given the route as a part of the base URL.
        let base_path = base.path().trim_end_matches('/').trim_end_matches(ROUTE);
        let mut url = base.clone();
        url.set_path(&format!("{base_path}{ROUTE}"));
        Ok(Self { client, url })
    }

    pub async fn post(&self, body: String) -> Result<ModelResponse, ModelError> {
        let request = self.client.post(self.url.clone()).body(body);
        let response = request
            .send()
            .await
            .map_err(|error| ModelError::Unreachable {
                origin: self.url.origin().ascii_serialization(),
                cause: root_cause(error),
            })?;
        let status = response.status();
        let response = a2alab_http::encoding::decoded(response);
        let chunks = stream::try_unfold(response, |mut response| async move {
            match response.chunk().await {
                Ok(chunk) => Ok(chunk.map(|bytes| (bytes, response))),
                Err(error) => Err(ModelError::BrokenBody(root_cause(error))),
            }
        });
        Ok(ModelResponse {
            status,
            body: chunks.boxed(),
        })
    }
}

/// Builds a mock model that answers from a script.
pub(super) fn scripted_router(script: ModelScript) -> Router {
    // Giving the state builds the routes now, rather than for each request.
    a2alab_mock_llm::MockModel::new(script, None)
        .into_router()
        .with_state(())
}

/// Sends a request to a scripted model, with no socket in between.
pub(super) async fn post_in_process(
    model: Router,
    body: String,
) -> Result<ModelResponse, ModelError> {
    let request = Request::post(ROUTE).body(body)?;
    let Ok(response) = model.oneshot(request).await;
    let status = response.status();
    let chunks = response
        .into_body()
        .into_data_stream()
        .map_err(|error| ModelError::BrokenBody(error.to_string()));
    Ok(ModelResponse {
        status,
        body: chunks.boxed(),
    })
}
