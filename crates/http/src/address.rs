//! Parses an agent's address, in any of the ways that people type one.

use std::fmt;
use std::str::FromStr;

use a2alab_capture::mask::mask_url;
use a2alab_wire::url_host::is_local;
use url::Url;

/// An http or https URL. It is displayed with its credentials masked.
#[derive(Clone, PartialEq, Eq)]
pub struct Address(pub Url);

/// Why some text is not an address.
#[derive(Debug, thiserror::Error)]
pub enum AddressError {
    #[error("a port is a number from 1 to 65535")]
    Port,
    #[error("it is a path; give a URL, host:port or a port on localhost")]
    Path,
    #[error("only http and https are supported, not {0}")]
    Scheme(String),
    #[error("{0}; give a URL, host:port or a port on localhost")]
    Invalid(#[from] url::ParseError),
}

impl Address {
    /// Returns whether its user part or its query holds a credential.
    pub fn has_credentials(&self) -> bool {
        mask_url(&self.0) != self.0.as_str()
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        // A URL parser would take the port in `8000/a2a` for the IP address 0.0.31.64.
        let short = text.strip_prefix(':').unwrap_or(text);
        let (port, rest) = short.split_at(short.find(['/', '?', '#']).unwrap_or(short.len()));
        let url = if !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()) {
            let port: std::num::NonZeroU16 = port.parse().map_err(|_| AddressError::Port)?;
            Url::parse(&format!("http://localhost:{port}{rest}"))?
        } else if text.starts_with(['/', '.']) {
            return Err(AddressError::Path);
        } else if text.contains("://") {
            Url::parse(text)?
        } else {
            with_default_scheme(text)?
        };
        match url.scheme() {
            "http" | "https" => Ok(Self(url)),
            other => Err(AddressError::Scheme(other.to_owned())),
        }
    }
}

/// Parses `host[:port][/path]`. A public name with no port gets https, since it is a web service
/// and a credential must not go to it in the clear.
fn with_default_scheme(text: &str) -> Result<Url, url::ParseError> {
    let plain = Url::parse(&format!("http://{text}"))?;
    let is_public_name = !is_local(&plain) && plain.domain().is_some_and(|name| name.contains('.'));
    let authority = text.split('/').next().unwrap_or(text);
    let has_port = plain.port().is_some() || authority.ends_with(":80");
    if plain.port() == Some(443) || (is_public_name && !has_port) {
        Url::parse(&format!("https://{text}"))
    } else {
        Ok(plain)
    }
}

/// Credentials in the URL are masked.
impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&mask_url(&self.0))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Returns `base` with `segments` added to its path.
pub fn with_segments<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    let mut segments = segments.into_iter().peekable();
    if segments.peek().is_some()
        && let Ok(mut path) = url.path_segments_mut()
    {
        path.pop_if_empty().extend(segments);
    }
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_forms_become_urls() {
        let cases = [
            ("8041", "http://localhost:8041/"),
            ("8041/a2a?v=1", "http://localhost:8041/a2a?v=1"),
            ("127.0.0.1/a2a", "http://127.0.0.1/a2a"),
            ("agent:9000/a2a", "http://agent:9000/a2a"),
            ("[::1]:80", "http://[::1]/"),
            ("agent.example.com", "https://agent.example.com/"),
            ("agent.example.com:80", "http://agent.example.com/"),
            (
                "http://me:secret@host/?api_key=abc&page=2",
                "http://host/?api_key=***&page=2",
            ),
        ];
        for (typed, url) in cases {
            assert_eq!(typed.parse::<Address>().unwrap().to_string(), url);
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for typed in ["70000", "0", "ftp://host", "", "what is this"] {
            assert!(typed.parse::<Address>().is_err(), "{typed}");
        }
    }
}
