//! Finds the proxy that the environment puts between a request and its server, so that a failure
//! of the proxy is not taken for the server's.

use std::fmt;

use a2alab_wire::url_host::is_local;
use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

/// A proxy that an environment variable names. It is displayed without its credentials.
pub(crate) struct EnvProxy {
    address: String,
    variable: &'static str,
}

impl EnvProxy {
    /// Returns the proxy that `reqwest` sends a request for `url` through, by the same matcher.
    pub fn for_url(url: &Url) -> Option<Self> {
        if is_local(url) {
            return None;
        }
        let origin = url.origin().ascii_serialization().parse().ok()?;
        let intercept = Matcher::from_system().intercept(&origin)?;
        let for_scheme = match url.scheme() {
            "https" => ["HTTPS_PROXY", "https_proxy"],
            _ => ["HTTP_PROXY", "http_proxy"],
        };
        let variable = for_scheme
            .into_iter()
            .chain(["ALL_PROXY", "all_proxy"])
            .find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))?;
        let authority = intercept.uri().authority()?.as_str();
        Some(Self {
            address: authority.rsplit('@').next()?.to_owned(),
            variable,
        })
    }
}

impl fmt::Display for EnvProxy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "the proxy {} that {} names",
            self.address, self.variable
        )
    }
}
