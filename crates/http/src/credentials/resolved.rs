//! Decides, with the help of the agent's card, where in a request each credential goes.

use std::sync::Arc;

use a2alab_capture::mask::{SecretFinder, mask_url, names_a_credential};
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::security::Scheme;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, HeaderName};
use url::Url;

use super::given::{CredentialError, Credentials, Header, non_empty, sensitive};
use super::oauth::{OAuth, TokenSource};
use crate::tls::Identity;

const DEFAULT_API_KEY_HEADER: HeaderName = HeaderName::from_static("x-api-key");
/// A card must not be able to redirect or reframe a request by naming one of these for its API key.
const RESERVED_HEADERS: [&str; 3] = ["host", "content-length", "transfer-encoding"];

/// Credentials that are ready to be added to a request.
#[derive(Clone, Default)]
pub struct ResolvedCredentials {
    pub(crate) headers: HeaderMap,
    pub(crate) query: Option<(String, String)>,
    pub(crate) oauth: Option<Arc<TokenSource>>,
    pub(crate) identity: Option<Identity>,
    /// The values that must not appear in a capture.
    pub(crate) secrets: Vec<String>,
}

impl Credentials {
    /// Decides where each credential goes.
    ///
    /// `named` are the URLs that the user gave, which may hold a password, or a key in their query.
    /// The card says where an API key goes, and where OAuth tokens come from.
    pub fn resolve(
        &self,
        named: &[&Url],
        card: Option<&Card>,
    ) -> Result<ResolvedCredentials, CredentialError> {
        let mut resolved = ResolvedCredentials {
            identity: self.identity.clone(),
            ..ResolvedCredentials::default()
        };
        let mut finder = SecretFinder::default();
        for url in named {
            finder.search_query(url.query().unwrap_or_default());
            if let Some(pair) = user_and_password(url) {
                resolved.set_basic(&pair, &mut finder)?;
            }
        }
        if let Some(pair) = non_empty(self.basic.as_deref()) {
            resolved.set_basic(pair, &mut finder)?;
        }
        if let Some(oauth) = &self.oauth {
            resolved.secrets.push(oauth.client_secret.clone());
            resolved.oauth = Some(Arc::new(token_source(oauth.clone(), named, card)?));
        }
        if let Some(token) = non_empty(self.token.as_deref()) {
            let token = token.strip_prefix("Bearer ").unwrap_or(token);
            resolved
                .headers
                .insert(AUTHORIZATION, sensitive(&format!("Bearer {token}"))?);
            resolved.secrets.push(token.to_owned());
        }
        if let Some(key) = non_empty(self.api_key.as_deref()) {
            resolved.set_api_key(key, card)?;
        }
        for header in &self.headers {
            resolved.headers.remove(&header.name);
        }
        for Header { name, value } in &self.headers {
            resolved.headers.append(name, value.clone());
            finder.search_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        resolved.secrets.extend(finder.into_secrets());
        Ok(resolved)
    }

    /// Lists the secrets among them, for masking what is written outside an exchange.
    pub fn secrets(&self) -> Vec<String> {
        // OAuth cannot be resolved without the card, and credentials that are invalid are never sent.
        let mut others = self.clone();
        let oauth = others.oauth.take();
        let mut secrets = others.resolve(&[], None).unwrap_or_default().secrets;
        secrets.extend(oauth.map(|oauth| oauth.client_secret));
        secrets
    }
}

impl ResolvedCredentials {
    pub(crate) fn is_empty(&self) -> bool {
        self.secrets.is_empty() && self.headers.is_empty() && self.identity.is_none()
    }

    /// Returns whether they say who the caller is, which an ordinary `-H` header does not.
    pub(crate) fn proves_identity(&self) -> bool {
        !self.secrets.is_empty()
            || self.identity.is_some()
            || self
                .headers
                .keys()
                .any(|name| names_a_credential(name.as_str()))
    }

    fn set_basic(&mut self, pair: &str, finder: &mut SecretFinder) -> Result<(), CredentialError> {
        let (user, password) = pair.split_once(':').unwrap_or((pair, ""));
        let value = format!("Basic {}", BASE64.encode(format!("{user}:{password}")));
        self.headers.insert(AUTHORIZATION, sensitive(&value)?);
        finder.search_header(AUTHORIZATION.as_str(), &value);
        Ok(())
    }

    fn set_api_key(&mut self, key: &str, card: Option<&Card>) -> Result<(), CredentialError> {
        let schemes = card.map(Card::schemes).unwrap_or_default();
        let declared = schemes
            .into_iter()
            .find_map(|declared| match declared.scheme {
                Scheme::ApiKey { location, name } => Some((location, name)),
                _ => None,
            });
        let (location, name) = declared.unwrap_or_default();
        match location.as_str() {
            "query" => self.query = Some((name, key.to_owned())),
            "cookie" => {
                self.headers
                    .insert(COOKIE, sensitive(&format!("{name}={key}"))?);
            }
            _ => {
                let name = match name.parse::<HeaderName>() {
                    Ok(name) if !RESERVED_HEADERS.contains(&name.as_str()) => name,
                    _ => DEFAULT_API_KEY_HEADER,
                };
                self.headers.insert(name, sensitive(key)?);
            }
        }
        self.secrets.push(key.to_owned());
        Ok(())
    }
}

/// Returns the decoded `USER:PASSWORD` of a URL that has either.
fn user_and_password(url: &Url) -> Option<String> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let user = percent_decode_str(url.username()).decode_utf8_lossy();
    let password = percent_decode_str(url.password().unwrap_or_default()).decode_utf8_lossy();
    Some(format!("{user}:{password}"))
}

/// Fills in from the card what the user left out. The card cannot send the secret to another
/// origin.
fn token_source(
    mut oauth: OAuth,
    named: &[&Url],
    card: Option<&Card>,
) -> Result<TokenSource, CredentialError> {
    let schemes = card.map(Card::schemes).unwrap_or_default();
    let declared = schemes
        .into_iter()
        .filter_map(|declared| match declared.scheme {
            Scheme::OAuth { token_url } => Some((token_url, declared.scopes)),
            Scheme::OpenId => Some((None, declared.scopes)),
            _ => None,
        });
    let (listed, scopes) = declared
        .min_by_key(|(token_url, _)| token_url.is_none())
        .unwrap_or_default();
    if oauth.scopes.is_empty() {
        oauth.scopes = scopes;
    }
    if let Some(given) = oauth.token_url.clone() {
        return Ok(TokenSource::new(oauth, given.0));
    }
    let url = listed
        .and_then(|listed| named.first()?.join(&listed).ok())
        .ok_or(CredentialError::NoTokenUrl)?;
    if !named.iter().any(|named| named.origin() == url.origin()) {
        return Err(CredentialError::UnnamedTokenUrl(mask_url(&url)));
    }
    Ok(TokenSource::new(oauth, url))
}

#[test]
fn the_listed_secrets_are_those_that_a_request_would_carry() {
    let credentials = Credentials {
        token: Some("Bearer token-12345".to_owned()),
        basic: Some("key-as-user-12345:".to_owned()),
        ..Credentials::default()
    };
    let secrets = credentials.secrets();
    for secret in ["token-12345", "key-as-user-12345"] {
        assert!(secrets.iter().any(|listed| listed == secret), "{secret}");
    }
}
