//! Carries a request to a model: over HTTP, or to the scripted one in this process.

use std::error::Error;
use std::time::Duration;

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

const ROUTE: &str = "/chat/completions";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) type Body = BoxStream<'static, Result<Bytes, String>>;

pub(super) struct Response {
    pub status: StatusCode,
    pub body: Body,
}

pub(super) struct Remote {
    client: reqwest::Client,
    url: Url,
}

impl Remote {
    pub fn new(base: &Url, key: Option<&str>) -> Result<Self, String> {
        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if let Some(key) = key {
            let value = HeaderValue::try_from(format!("Bearer {key}"));
            let mut value = value.map_err(|_| "its key holds a control character")?;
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
        if base.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        let mut url = base.clone();
        url.set_path(&format!(
            "{}{ROUTE}",
            base.path().trim_end_matches('/').trim_end_matches(ROUTE)
        ));
        Ok(Self {
            client: client.build().map_err(cause)?,
            url,
        })
    }

    pub async fn post(&self, body: String) -> Result<Response, String> {
        let response = self
            .client
            .post(self.url.clone())
            .body(body)
            .send()
            .await
            .map_err(|error| {
                format!(
                    "the model at {} did not answer: {}",
                    self.url.origin().ascii_serialization(),
                    cause(error)
                )
            })?;
        let status = response.status();
        let chunks = stream::try_unfold(response, |mut response| async move {
            Ok(response
                .chunk()
                .await
                .map_err(cause)?
                .map(|bytes| (bytes, response)))
        });
        Ok(Response {
            status,
            body: chunks.boxed(),
        })
    }
}

/// The innermost error says what happened. The outer ones quote the URL, whose query may hold a key.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

pub(super) fn scripted(script: ModelScript) -> Router {
    // Giving the state builds the routes now, rather than for each request.
    a2alab_mock_llm::MockModel::new(script, None)
        .into_router()
        .with_state(())
}

pub(super) async fn call(model: Router, body: String) -> Result<Response, String> {
    let request = Request::post(ROUTE)
        .body(body)
        .map_err(|error| error.to_string())?;
    let Ok(response) = model.oneshot(request).await;
    let status = response.status();
    Ok(Response {
        status,
        body: response
            .into_body()
            .into_data_stream()
            .map_err(|it| it.to_string())
            .boxed(),
    })
}
