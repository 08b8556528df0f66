//! Sends HTTP requests, and makes sure that credentials reach only the hosts that the user named.

mod defaults;
mod direct;
mod download;
mod pool;
mod request;

use std::sync::Arc;

use a2alab_capture::Ending;
use a2alab_capture::mask::Mask;
use a2alab_wire::url_host::is_local;
use bytes::Bytes;
pub use direct::Dialer;
pub use download::{DownloadError, read_body};
use pool::{ClientKey, ClientPool};
pub use request::OutgoingRequest;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use url::Url;

use crate::credentials::{ResolvedCredentials, sensitive};
use crate::encoding;
use crate::error::TransportError;
use crate::settings::Settings;
use crate::version::HttpVersion;

const MAX_REDIRECTS: usize = 8;
const GRPC_UNAUTHENTICATED: &str = "16";

/// An HTTP client with the user's credentials. Clones share their connections.
///
/// By default each HTTP/1 request opens a connection of its own. A server may close a used one at
/// any time, and a message that crosses the close cannot safely be sent again.
#[derive(Clone)]
pub struct HttpClient {
    settings: Arc<Settings>,
    clients: Arc<ClientPool>,
    credentials: Arc<ResolvedCredentials>,
    reuses_connections: bool,
    /// Every credential that this client has had, OAuth tokens included.
    pub mask: Mask,
}

/// What has to be ready before a request can go out.
pub struct Prepared {
    client: Client,
    oauth_token: Option<String>,
}

impl HttpClient {
    pub fn new(settings: Arc<Settings>, credentials: ResolvedCredentials) -> Self {
        let mask = settings.credentials.known_to_agent.iter().collect();
        let anonymous = Self {
            settings,
            clients: Arc::default(),
            credentials: Arc::default(),
            reuses_connections: false,
            mask,
        };
        anonymous.with_credentials(credentials)
    }

    /// Replaces the credentials. The earlier ones stay masked.
    pub fn with_credentials(self, credentials: ResolvedCredentials) -> Self {
        for secret in &credentials.secrets {
            self.mask.learn(secret);
        }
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

    /// Returns a copy that shares no connection with this client, and whose connections `dialer`
    /// times.
    pub fn with_own_pool(&self, dialer: Arc<Dialer>) -> Self {
        Self {
            clients: Arc::new(ClientPool::timed_by(dialer)),
            ..self.clone().reusing_connections()
        }
    }

    /// Keeps connections for later requests, for a caller that sends too many to open one for each.
    pub fn reusing_connections(self) -> Self {
        Self {
            reuses_connections: true,
            ..self
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn has_credentials(&self) -> bool {
        self.credentials.proves_identity()
    }

    /// Returns whether there are credentials or headers that `request` will not get.
    pub fn withholds_from(&self, request: &OutgoingRequest) -> bool {
        !self.credentials.is_empty() && !self.trusts(request)
    }

    /// Builds the client and fetches any OAuth token, so that callers can start their clock after
    /// that.
    pub async fn prepare(&self, request: &OutgoingRequest) -> Result<Prepared, TransportError> {
        let version = self.version_for(request).await;
        let client = self.client(&request.url, version, self.trusts(request))?;
        let oauth_token = self.oauth_token(request, None).await?;
        Ok(Prepared {
            client,
            oauth_token,
        })
    }

    /// Sends the request, follows redirects and decodes the body. It leaves the last URL in `request`.
    pub async fn send(&self, request: &mut OutgoingRequest) -> Result<Response, TransportError> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_with_token_retry(request).await?;
            match redirect_target(request, &response) {
                Some(next) => request.url = next,
                None => return Ok(encoding::decoded(response)),
            }
        }
        Err(TransportError::new(
            Ending::Unreachable,
            format!("it redirects in a loop, over {MAX_REDIRECTS} times"),
        ))
    }

    /// Sends another client's request once, with `body` byte for byte. A redirect or a refusal is
    /// that client's to deal with.
    pub async fn send_unchanged(
        &self,
        prepared: &Prepared,
        request: &OutgoingRequest,
        body: Bytes,
    ) -> Result<Response, TransportError> {
        let (url, headers) = self.with_auth(request, prepared.oauth_token.as_deref());
        let mut builder = prepared
            .client
            .request(request.method.clone(), url)
            .headers(headers);
        if !body.is_empty() {
            builder = builder.body(body);
        }
        self.execute(builder).await
    }

    /// Classifies an error of `reqwest`, with this client's credentials masked in its text.
    pub fn classify(&self, error: reqwest::Error) -> TransportError {
        TransportError::of(error, &self.mask)
    }

    /// Returns the URL and headers that `request` goes out with, for its record. Asterisks stand in
    /// for an OAuth token and for an API key in the query.
    pub(crate) fn with_auth_placeholders(&self, request: &OutgoingRequest) -> (Url, HeaderMap) {
        let (mut url, mut headers) = self.with_auth(request, None);
        if !self.trusts(request) {
            return (url, headers);
        }
        if self.credentials.oauth.is_some() {
            headers.insert(AUTHORIZATION, HeaderValue::from_static("Bearer ********"));
        }
        if let Some((name, value)) = &self.credentials.query {
            url.set_query(request.url.query());
            url.query_pairs_mut()
                .append_pair(name, &"*".repeat(value.len()));
        }
        (url, headers)
    }

    /// Returns the URL and headers that `request` goes out with, credentials included.
    fn with_auth(&self, request: &OutgoingRequest, oauth_token: Option<&str>) -> (Url, HeaderMap) {
        let mut url = request.url.clone();
        let mut headers = request.headers.clone();
        _ = url.set_username("");
        _ = url.set_password(None);
        if !self.trusts(request) {
            return (url, headers);
        }
        headers.extend(self.credentials.headers.clone());
        if let Some((name, value)) = &self.credentials.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        if let Some(token) = oauth_token
            && let Ok(bearer) = sensitive(&format!("Bearer {token}"))
        {
            headers.insert(AUTHORIZATION, bearer);
        }
        (url, headers)
    }

    /// Returns whether `request` goes to a host that the user named.
    fn trusts(&self, request: &OutgoingRequest) -> bool {
        let url = &request.url;
        self.settings.named_urls().any(|named| {
            let is_upgrade = url.scheme() == "https" && url.port().or(named.port()).is_none();
            // gRPC nearly always has a port of its own.
            let is_own_grpc =
                request.is_grpc() && (url.scheme() == "https" || named.scheme() == "http");
            url.origin() == named.origin()
                || (url.host() == named.host() && (is_upgrade || is_own_grpc))
        })
    }

    /// Returns the HTTP version to ask for. A load finds out beforehand which one TLS would choose,
    /// or each of its first streams would open a connection of its own to learn that.
    async fn version_for(&self, request: &OutgoingRequest) -> HttpVersion {
        let asked = self.settings.http_version;
        if request.is_grpc() {
            return HttpVersion::Http2;
        }
        let is_tls = request.url.scheme() == "https";
        match self.clients.dialer() {
            Some(dialer) if is_tls && asked != HttpVersion::Http2 && self.trusts(request) => {
                let identity = self.credentials.identity.as_ref();
                let config = || self.settings.tls.config(asked, identity);
                let agreed = dialer.negotiate(&request.url, config).await;
                agreed.unwrap_or(asked)
            }
            _ => asked,
        }
    }

    fn client(
        &self,
        url: &Url,
        version: HttpVersion,
        is_trusted: bool,
    ) -> Result<Client, TransportError> {
        let key = ClientKey {
            is_tls: url.scheme() == "https",
            is_local: is_local(url),
            version,
            is_trusted,
            reuses_connections: self.reuses_connections
                && !self.clients.may_hold_closed_connection(),
        };
        let identity = self.credentials.identity.as_ref();
        self.clients.get(key, &self.settings.tls, identity)
    }

    /// Returns a token other than `refused`, if `request` is to have one.
    async fn oauth_token(
        &self,
        request: &OutgoingRequest,
        refused: Option<&str>,
    ) -> Result<Option<String>, TransportError> {
        let Some(source) = &self.credentials.oauth else {
            return Ok(None);
        };
        if !self.trusts(request) {
            return Ok(None);
        }
        let client = self.client(&source.url, self.settings.http_version, true)?;
        source.token(&client, &self.mask, refused).await.map(Some)
    }

    /// Sends the request, and once more with a new token if it is refused. A token may be revoked
    /// before it expires.
    async fn send_with_token_retry(
        &self,
        request: &OutgoingRequest,
    ) -> Result<Response, TransportError> {
        let mut prepared = self.prepare(request).await?;
        let response = self.send_once(&prepared, request).await?;
        if prepared.oauth_token.is_none() || !is_unauthenticated(&response) {
            return Ok(response);
        }
        prepared.oauth_token = self
            .oauth_token(request, prepared.oauth_token.as_deref())
            .await?;
        self.send_once(&prepared, request).await
    }

    async fn send_once(
        &self,
        prepared: &Prepared,
        request: &OutgoingRequest,
    ) -> Result<Response, TransportError> {
        let (url, headers) = self.with_auth(request, prepared.oauth_token.as_deref());
        if let Some(dialer) = self.clients.dialer()
            && dialer.can_send(request, &self.settings)
        {
            return dialer
                .send(&request.method, &url, &headers, request.body.as_bytes())
                .await;
        }
        let mut builder = prepared
            .client
            .request(request.method.clone(), url)
            .headers(headers);
        if let Some(body) = request.wire_body() {
            builder = builder.body(body);
        }
        self.execute(builder).await
    }

    async fn execute(&self, request: RequestBuilder) -> Result<Response, TransportError> {
        let response = request.send().await.map_err(|error| self.classify(error))?;
        self.clients.observe(&response);
        Ok(response)
    }
}

fn is_unauthenticated(response: &Response) -> bool {
    let grpc_status = response.headers().get("grpc-status");
    response.status() == StatusCode::UNAUTHORIZED
        || grpc_status.is_some_and(|status| status == GRPC_UNAUTHENTICATED)
}

/// Returns where a redirect leads, if it is followed. A POST follows only those that keep it a
/// POST.
fn redirect_target(request: &OutgoingRequest, response: &Response) -> Option<Url> {
    let is_followed = match response.status() {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => true,
        status => status.is_redirection() && request.method == Method::GET,
    };
    if !is_followed || request.is_grpc() {
        return None;
    }
    let location = response.headers().get(LOCATION)?.to_str().ok()?;
    let target = request.url.join(location).ok()?;
    matches!(target.scheme(), "http" | "https").then_some(target)
}
