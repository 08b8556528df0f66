//! Sends one HTTP request, and makes sure that credentials reach only the hosts that the user named.

use std::error::Error;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use a2alab_wire::capture::{self, Ending};
use a2alab_wire::dialect::Speech;
use a2alab_wire::host::is_local;
use reqwest::header::{ACCEPT_ENCODING, HeaderMap, LOCATION};
use reqwest::{Client, Method, StatusCode};
use url::Url;

use crate::credentials::Placed;
use crate::mask::{Mask, mask_url};
use crate::{HttpVersion, Settings};

/// Short enough to leave time for the fallback when a card names an address that drops packets.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 8;

#[derive(Clone)]
pub(crate) struct Http {
    settings: Arc<Settings>,
    /// By whether the URL is https, and whether it is local. Each is built when first needed,
    /// since loading the system's certificates takes longer than many a whole exchange.
    clients: Arc<[[OnceLock<Client>; 2]; 2]>,
    credentials: Placed,
    pub mask: Mask,
}

#[derive(Clone)]
pub(crate) struct Outbound {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: String,
    pub speech: Option<Speech>,
}

impl Outbound {
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, headers: HeaderMap::new(), body: String::new(), speech: None }
    }
}

/// Why a request got no response, or a body no end.
#[derive(Debug)]
pub(crate) struct Broken {
    pub how: Ending,
    pub detail: Option<String>,
}

impl From<Ending> for Broken {
    fn from(how: Ending) -> Self {
        Self { how, detail: None }
    }
}

impl Http {
    pub fn new(settings: Arc<Settings>, credentials: Placed) -> Self {
        Self { settings, clients: Arc::default(), mask: Mask::new(&credentials.secrets), credentials }
    }

    pub fn with_credentials(self, credentials: Placed) -> Self {
        Self { mask: Mask::new(&credentials.secrets), credentials, ..self }
    }

    pub fn has_credentials(&self) -> bool {
        !self.credentials.is_empty()
    }

    /// Whether there are credentials that `url` will not get.
    pub fn withholds_from(&self, url: &Url) -> bool {
        self.has_credentials() && !self.trusts(url)
    }

    fn trusts(&self, url: &Url) -> bool {
        self.settings.named_urls().any(|named| {
            let is_upgrade = url.scheme() == "https"
                && url.host() == named.host()
                && url.port().or(named.port()).is_none();
            url.origin() == named.origin() || is_upgrade
        })
    }

    /// The request as it goes out, credentials included.
    fn dressed(&self, request: &Outbound) -> (Url, HeaderMap) {
        let (mut url, mut headers) = (request.url.clone(), request.headers.clone());
        _ = (url.set_username(""), url.set_password(None));
        if self.trusts(&url) {
            headers.extend(self.credentials.headers.clone());
            if let Some((name, value)) = &self.credentials.query {
                url.query_pairs_mut().append_pair(name, value);
            }
        }
        (url, headers)
    }

    /// Builds the client for `request` now, so that the time it takes is not counted against the agent.
    pub fn prepare(&self, Outbound { url, .. }: &Outbound) -> Result<&Client, Broken> {
        let (is_tls, is_local) = (url.scheme() == "https", is_local(url));
        let cell = &self.clients[usize::from(is_tls)][usize::from(is_local)];
        if let Some(client) = cell.get() {
            return Ok(client);
        }
        let mut builder = Client::builder()
            .user_agent(concat!("a2alab/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .tls_danger_accept_invalid_certs(self.settings.insecure);
        if is_local {
            builder = builder.no_proxy();
        }
        if !is_tls {
            builder = builder.tls_certs_only([]);
        }
        builder = match self.settings.http_version {
            HttpVersion::Negotiated => builder,
            HttpVersion::Http1 => builder.http1_only(),
            HttpVersion::Http2 => builder.http2_prior_knowledge(),
        };
        let client = builder.build().map_err(|error| Broken { how: Ending::Tls, ..self.broken(error) })?;
        Ok(cell.get_or_init(|| client))
    }

    /// Follows redirects, and leaves the last URL in `request`. A POST follows only those that keep it one.
    pub async fn send(&self, request: &mut Outbound) -> Result<reqwest::Response, Broken> {
        for _ in 0..=MAX_REDIRECTS {
            let (url, headers) = self.dressed(request);
            let builder = self.prepare(request)?.request(request.method.clone(), url).headers(headers);
            let builder = if request.body.is_empty() { builder } else { builder.body(request.body.clone()) };
            let response = builder.send().await.map_err(|error| self.broken(error))?;
            let keeps_the_method =
                matches!(response.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            let is_followed =
                keeps_the_method || (response.status().is_redirection() && request.method == Method::GET);
            let location =
                response.headers().get(LOCATION).and_then(|to| request.url.join(to.to_str().ok()?).ok());
            match location.filter(|to| is_followed && matches!(to.scheme(), "http" | "https")) {
                Some(next) => request.url = next,
                None => return Ok(response),
            }
        }
        Err(Broken {
            how: Ending::Unreachable,
            detail: Some(format!("it redirects in a loop, over {MAX_REDIRECTS} times")),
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
        let is_stream = self.response_record(&response, Instant::now()).is_event_stream();
        while !is_stream && let Some(bytes) = response.chunk().await.map_err(|error| self.broken(error))? {
            body.extend_from_slice(&bytes);
            if body.len() > limit {
                return Err(Broken {
                    how: Ending::TooLarge,
                    detail: Some(format!("it is larger than {} MiB", limit / a2alab_wire::MIB)),
                });
            }
        }
        Ok((response.status(), body))
    }

    pub fn broken(&self, error: reqwest::Error) -> Broken {
        let error = error.without_url();
        let causes = || std::iter::successors(Some(&error as &dyn Error), |error| cause_of(*error));
        let io_kind =
            causes().filter_map(|cause| cause.downcast_ref::<io::Error>()).last().map(io::Error::kind);
        let how = match io_kind {
            _ if error.is_dns() => Ending::NameLookup,
            _ if !error.is_connect() => Ending::Cut,
            _ if causes().any(|cause| cause.is::<rustls::Error>()) => Ending::Tls,
            Some(io::ErrorKind::ConnectionRefused) => Ending::Refused,
            Some(io::ErrorKind::UnexpectedEof) => Ending::Tls,
            _ => Ending::Unreachable,
        };
        let detail = match causes().find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
            Some(rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer)) => {
                Some("its certificate is not signed by an authority that this machine trusts".to_owned())
            }
            Some(rustls::Error::InvalidCertificate(rustls::CertificateError::Other(cause))) => {
                Some(format!("its certificate is self-signed, or unusable for a server ({cause})"))
            }
            Some(rustls::Error::InvalidMessage(_)) => Some("the port does not speak TLS".to_owned()),
            _ => causes().last().map(|cause| self.mask.text(&cause.to_string())),
        };
        Broken { how, detail }
    }

    pub fn request_record(&self, request: &Outbound) -> capture::Request {
        let (mut url, headers) = self.dressed(request);
        if let Some((name, value)) = self.credentials.query.as_ref().filter(|_| self.trusts(&url)) {
            url.set_query(request.url.query());
            url.query_pairs_mut().append_pair(name, &"*".repeat(value.len()));
        }
        capture::Request {
            started: Some(jiff::Timestamp::now().to_string()),
            method: request.method.to_string(),
            url: self.mask.text(&mask_url(&url)),
            headers: self.mask.headers(&headers),
            body: self.mask.text(&request.body),
            speech: request.speech,
        }
    }

    pub fn response_record(&self, response: &reqwest::Response, started: Instant) -> capture::Response {
        capture::Response {
            at: Some(elapsed(started)),
            http_version: format!("{:?}", response.version()).replace("2.0", "2"),
            status: response.status().as_u16(),
            headers: self.mask.headers(response.headers()),
        }
    }
}

/// To the microsecond, as a capture stores it, so that a live run and its capture agree.
pub(crate) fn elapsed(started: Instant) -> Duration {
    Duration::from_micros(started.elapsed().as_micros() as u64)
}

/// `io::Error::source` skips the error that it wraps, which is where rustls's lies.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &dyn Error),
        None => error.source(),
    }
}
