//! Sends one HTTP request, and makes sure that credentials reach only the hosts that the user named.

mod broken;
mod direct;
mod outbound;
mod unchanged;

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture as capture;
use a2alab_capture::Ending;
use a2alab_capture::mask::{Mask, mask_url};
use a2alab_wire::protocols::Protocol;
use a2alab_wire::url_host::is_local;
pub use broken::{Broken, Shortage, causes};
pub use direct::Dialer;
pub use outbound::Outbound;
use reqwest::header::{ACCEPT_ENCODING, AUTHORIZATION, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use url::Url;

use crate::Settings;
use crate::credentials::{Placed, sensitive};
use crate::transport::{Clients, Route};

const MAX_REDIRECTS: usize = 8;

#[derive(Clone)]
pub struct Http {
    settings: Arc<Settings>,
    clients: Arc<Clients>,
    credentials: Arc<Placed>,
    pub mask: Mask,
}

impl Http {
    pub fn new(settings: Arc<Settings>, credentials: Placed) -> Self {
        let blank = Self {
            settings,
            clients: Arc::default(),
            credentials: Arc::default(),
            mask: Mask::default(),
        };
        blank.with_credentials(credentials)
    }

    /// Earlier credentials stay masked.
    pub fn with_credentials(self, credentials: Placed) -> Self {
        credentials
            .secrets
            .iter()
            .for_each(|secret| self.mask.learn(secret));
        // A connection that has shown a certificate must not be used without it.
        let clients = if self.credentials.identity.is_some() {
            Arc::default()
        } else {
            self.clients
        };
        Self {
            credentials: Arc::new(credentials),
            clients,
            ..self
        }
    }

    pub fn apart(&self, dialer: Arc<Dialer>) -> Self {
        Self {
            clients: Arc::new(Clients::timed_by(dialer)),
            ..self.clone()
        }
    }

    pub fn has_credentials(&self) -> bool {
        self.credentials.proves_identity()
    }

    /// Whether there are credentials that `request` will not get.
    pub fn withholds_from(&self, request: &Outbound) -> bool {
        !self.credentials.is_empty() && !self.trusts(request)
    }

    fn trusts(&self, request @ Outbound { url, .. }: &Outbound) -> bool {
        self.settings.named_urls().any(|named| {
            let is_upgrade = url.scheme() == "https" && url.port().or(named.port()).is_none();
            // gRPC nearly always has a port of its own.
            let is_own_grpc =
                request.is_grpc() && (url.scheme() == "https" || named.scheme() == "http");
            url.origin() == named.origin()
                || (url.host() == named.host() && (is_upgrade || is_own_grpc))
        })
    }

    /// The request as it goes out, credentials included.
    fn dressed(&self, request: &Outbound) -> (Url, HeaderMap) {
        let (mut url, mut headers) = (request.url.clone(), request.headers.clone());
        _ = (url.set_username(""), url.set_password(None));
        if self.trusts(request) {
            headers.extend(self.credentials.headers.clone());
            if let Some((name, value)) = &self.credentials.query {
                url.query_pairs_mut().append_pair(name, value);
            }
        }
        (url, headers)
    }

    fn client(&self, url: &Url, is_grpc: bool, is_trusted: bool) -> Result<Client, Broken> {
        let route = Route {
            is_tls: url.scheme() == "https",
            is_local: is_local(url),
            is_grpc,
            is_trusted,
        };
        let client = self
            .clients
            .get(route, &self.settings, self.credentials.identity.as_ref());
        client.map_err(|error| Broken {
            how: Ending::Tls,
            ..self.broken(error)
        })
    }

    /// Gets the client and any token now, so that the time they take is not counted against the agent.
    pub async fn prepare(&self, request: &Outbound) -> Result<(Client, Option<String>), Broken> {
        Ok((
            self.client(&request.url, request.is_grpc(), self.trusts(request))?,
            self.token(request, None).await?,
        ))
    }

    async fn token(
        &self,
        request: &Outbound,
        refused: Option<&str>,
    ) -> Result<Option<String>, Broken> {
        let Some(source) = self
            .credentials
            .oauth
            .as_ref()
            .filter(|_| self.trusts(request))
        else {
            return Ok(None);
        };
        source
            .token(&self.client(&source.url, false, true)?, &self.mask, refused)
            .await
            .map(Some)
    }

    /// A token may be revoked before it expires, so a refused one is replaced, once.
    async fn send_once(&self, request: &Outbound) -> Result<reqwest::Response, Broken> {
        let (client, token) = self.prepare(request).await?;
        let send = async |token: &Option<String>| {
            let (url, mut headers) = self.dressed(request);
            if let Some(Ok(bearer)) = token
                .as_ref()
                .map(|token| sensitive(&format!("Bearer {token}")))
            {
                headers.insert(AUTHORIZATION, bearer);
            }
            if let Some(dialer) = self
                .clients
                .dialer()
                .filter(|it| it.can_send(request, &self.settings))
            {
                return dialer
                    .send(&request.method, &url, &headers, request.body.as_bytes())
                    .await;
            }
            let builder = client.request(request.method.clone(), url).headers(headers);
            let builder = request
                .wire_body()
                .into_iter()
                .fold(builder, RequestBuilder::body);
            builder.send().await.map_err(|error| self.broken(error))
        };
        let response = send(&token).await?;
        let is_refused = response.status() == StatusCode::UNAUTHORIZED
            || response
                .headers()
                .get("grpc-status")
                .is_some_and(|status| status == "16");
        match token.filter(|_| is_refused) {
            Some(refused) => send(&self.token(request, Some(&refused)).await?).await,
            None => Ok(response),
        }
    }

    /// Follows redirects, and leaves the last URL in `request`. A POST follows only those that keep it one.
    pub async fn send(&self, request: &mut Outbound) -> Result<reqwest::Response, Broken> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_once(request).await?;
            let keeps_the_method = matches!(
                response.status(),
                StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
            );
            let is_followed = keeps_the_method
                || (response.status().is_redirection() && request.method == Method::GET);
            let location = response
                .headers()
                .get(LOCATION)
                .and_then(|to| request.url.join(to.to_str().ok()?).ok());
            match location.filter(|to| {
                is_followed && !request.is_grpc() && matches!(to.scheme(), "http" | "https")
            }) {
                Some(next) => request.url = next,
                None => return Ok(response),
            }
        }
        Err(Broken {
            how: Ending::Unreachable,
            detail: Some(format!(
                "it redirects in a loop, over {MAX_REDIRECTS} times"
            )),
        })
    }

    /// For a small reply that is not recorded. A catch-all route may answer with an endless stream.
    pub async fn download(
        &self,
        mut request: Outbound,
        limit: usize,
    ) -> Result<(StatusCode, Vec<u8>), Broken> {
        request.headers.remove(ACCEPT_ENCODING);
        let (mut response, mut body) = (self.send(&mut request).await?, Vec::new());
        let is_stream = self
            .response_record(&response, Instant::now())
            .is_event_stream();
        while !is_stream
            && let Some(bytes) = response.chunk().await.map_err(|error| self.broken(error))?
        {
            body.extend_from_slice(&bytes);
            if body.len() > limit {
                return Err(Broken {
                    how: Ending::TooLarge,
                    detail: Some(format!(
                        "it is larger than {} MiB",
                        limit / a2alab_wire::MIB
                    )),
                });
            }
        }
        Ok((response.status(), body))
    }

    /// The body, or else the cause in words.
    pub async fn get(&self, url: Url, limit: usize) -> Result<Vec<u8>, String> {
        let download = self.download(Outbound::get(url), limit);
        match tokio::time::timeout(self.settings.timeout, download)
            .await
            .map_err(|_| "timed out")?
        {
            Ok((status, body)) if status.is_success() => Ok(body),
            Ok((status, _)) => Err(format!("HTTP {status}")),
            Err(broken) => Err(broken.detail.unwrap_or_default()),
        }
    }

    pub fn broken(&self, error: reqwest::Error) -> Broken {
        Broken::of(error, &self.mask)
    }

    pub fn request_record(&self, request: &Outbound) -> capture::Request {
        let (mut url, mut headers) = self.dressed(request);
        if self.credentials.oauth.is_some() && self.trusts(request) {
            headers.insert(AUTHORIZATION, HeaderValue::from_static("Bearer ********"));
        }
        if let Some((name, value)) = self
            .credentials
            .query
            .as_ref()
            .filter(|_| self.trusts(request))
        {
            url.set_query(request.url.query());
            url.query_pairs_mut()
                .append_pair(name, &"*".repeat(value.len()));
        }
        capture::Request {
            started: Some(jiff::Timestamp::now().to_string()),
            method: request.method.to_string(),
            url: self.mask.text(&mask_url(&url)),
            headers: self.mask.headers(&headers),
            body: self.mask.text(&request.body),
            protocol: request.speech.map(Protocol::tag),
            relayed: false,
        }
    }

    pub fn response_record(
        &self,
        response: &reqwest::Response,
        started: Instant,
    ) -> capture::Response {
        capture::Response {
            at: Some(elapsed(started)),
            http_version: version_name(response.version()),
            status: response.status().as_u16(),
            headers: self.mask.headers(response.headers()),
        }
    }
}

/// As in a status line.
pub fn version_name(version: reqwest::Version) -> String {
    format!("{version:?}").replace("2.0", "2")
}

/// To the microsecond, as a capture stores it, so that a live run and its capture agree.
pub fn elapsed(started: Instant) -> Duration {
    Duration::from_micros(started.elapsed().as_micros() as u64)
}
