//! The credentials and headers as the user gave them.

use std::fmt;
use std::str::FromStr;

use a2alab_capture::mask::names_a_credential;
use a2alab_wire::a2a::required_extensions;
use reqwest::header::{HeaderName, HeaderValue};

use super::oauth::OAuth;
use crate::tls::Identity;

/// The user's credentials, before it is known where in a request each one goes.
#[derive(Clone, Default)]
pub struct Credentials {
    pub token: Option<String>,
    pub api_key: Option<String>,
    /// `USER:PASSWORD`.
    pub basic: Option<String>,
    pub oauth: Option<OAuth>,
    pub identity: Option<Identity>,
    /// Extra headers. Any of them may be a credential, so all go only where credentials do.
    pub headers: Vec<Header>,
    /// Secrets that are not sent, but that the agent may know. They are masked like the others.
    pub known_to_agent: Vec<String>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Credentials")
            .finish_non_exhaustive()
    }
}

/// A header given as `Name: value`.
#[derive(Clone, Debug)]
pub struct Header {
    pub(super) name: HeaderName,
    pub(super) value: HeaderValue,
}

/// Why a credential or header cannot be used. It never quotes the value.
#[derive(Debug, thiserror::Error)]
pub enum CredentialError {
    #[error("a header is written as 'Name: value'")]
    Form,
    #[error("a header's name may hold only letters, digits and hyphens")]
    Name,
    #[error("a header or credential holds a line break or another control character")]
    Value,
    #[error("the client certificate and its private key are not both there as PEM")]
    Identity,
    #[error("the file of authorities holds no PEM certificate")]
    Authority,
    #[error("the card names no token URL for OAuth client credentials")]
    NoTokenUrl,
    #[error("the card wants the client secret sent to {0}, which you did not name")]
    UnnamedTokenUrl(String),
}

impl CredentialError {
    /// Returns advice on how to mend the error.
    pub fn help(&self) -> &'static str {
        match self {
            Self::Form | Self::Name | Self::Value => "check the values of --token and --api-key",
            Self::Identity => {
                "give both with --cert and --key; `openssl pkey` decrypts a key or converts one from DER"
            }
            Self::Authority => "`openssl x509 -inform der` converts one from DER",
            Self::NoTokenUrl => "give it with --token-url",
            Self::UnnamedTokenUrl(_) => "if you trust that address, give it with --token-url",
        }
    }
}

impl FromStr for Header {
    type Err = CredentialError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once(':').ok_or(CredentialError::Form)?;
        Ok(Self {
            name: name.trim().parse().map_err(|_| CredentialError::Name)?,
            value: sensitive(value)?,
        })
    }
}

/// Makes a header value that is left out of debug output and masked in records.
pub(crate) fn sensitive(text: &str) -> Result<HeaderValue, CredentialError> {
    let mut value =
        HeaderValue::from_bytes(text.trim().as_bytes()).map_err(|_| CredentialError::Value)?;
    value.set_sensitive(true);
    Ok(value)
}

impl Credentials {
    /// Adds a client certificate. `pem` holds both it and its private key.
    pub fn with_certificate(self, pem: &[u8]) -> Result<Self, CredentialError> {
        Ok(Self {
            identity: Some(Identity::from_pem(pem).ok_or(CredentialError::Identity)?),
            ..self
        })
    }

    /// Returns whether there is any credential or header.
    pub fn are_given(&self) -> bool {
        let has_text = [&self.token, &self.api_key, &self.basic]
            .iter()
            .any(|value| non_empty(value.as_deref()).is_some());
        has_text || self.oauth.is_some() || self.identity.is_some() || !self.headers.is_empty()
    }

    /// Adds extensions to those that the user's own headers declare, since such a header replaces
    /// the client's. An empty one stays empty, so that a user can declare none.
    pub fn add_extensions(&mut self, required: &[String]) {
        for Header { name, value } in &mut self.headers {
            let given = value.to_str().unwrap_or_default();
            if !required_extensions::is_header(name.as_str()) || given.is_empty() {
                continue;
            }
            let mut list = vec![given];
            list.extend(required_extensions::undeclared(
                required,
                [(name.as_str(), given)],
            ));
            if let Ok(longer) = sensitive(&list.join(",")) {
                *value = longer;
            }
        }
    }

    /// Returns a copy that keeps only the headers that are not credentials.
    pub fn stripped(&self) -> Self {
        let headers = self
            .headers
            .iter()
            .filter(|header| !names_a_credential(header.name.as_str()));
        Self {
            headers: headers.cloned().collect(),
            ..Self::default()
        }
    }
}

/// Trims a value, and treats an empty one as none. An unset variable in a CI script gives one.
pub(super) fn non_empty(value: Option<&str>) -> Option<&str> {
    value.map(str::trim).filter(|value| !value.is_empty())
}
