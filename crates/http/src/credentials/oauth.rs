//! OAuth 2 client credentials (RFC 6749 §4.4): gets a token, and a new one before it runs out.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use a2alab_capture::Ending;
use a2alab_capture::mask::{Mask, mask_url};
use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse};
use oauth2::{
    AuthType, ClientId, ClientSecret, RefreshToken, RequestTokenError, Scope, TokenResponse,
    TokenUrl,
};
use reqwest::Client;
use tokio::sync::Mutex;
use url::Url;

use super::token_endpoint::{is_bare_refusal, post};
use crate::address::Address;
use crate::error::TransportError;

/// A token is replaced this long before it expires, or at half its life if that is shorter.
const MARGIN: Duration = Duration::from_secs(30);
/// The errors that are about what was asked for, so that the secret must have been accepted.
const NOT_ABOUT_THE_SECRET: [&str; 2] = ["invalid_scope", "invalid_target"];

/// The user's settings for the client credentials flow.
#[derive(Clone)]
pub struct OAuth {
    pub client_id: String,
    pub client_secret: String,
    /// The token endpoint. By default it is the card's, if that is on the agent's own origin.
    pub token_url: Option<Address>,
    /// The scopes to ask for. By default they are those that the card requires.
    pub scopes: Vec<String>,
    /// The API that the token is for, as Auth0 and others want it named.
    pub audience: Option<String>,
    /// The resources that the token is for (RFC 8707).
    pub resources: Vec<String>,
}

impl OAuth {
    /// Lists the form fields that say what the token is for.
    fn targets(&self) -> Vec<(&'static str, String)> {
        let audience = self.audience.iter().map(|name| ("audience", name.clone()));
        let resources = self.resources.iter().map(|uri| ("resource", uri.clone()));
        audience.chain(resources).collect()
    }
}

/// Fetches access tokens, and caches the current one.
pub struct TokenSource {
    pub url: Url,
    settings: OAuth,
    /// The cached token. It stays locked during a fetch, so that many streams share one request.
    token: Mutex<Option<Token>>,
    /// Whether the server has taken the secret in the form, after refusing HTTP Basic.
    wants_secret_in_form: AtomicBool,
}

struct Token {
    access: String,
    refresh: Option<RefreshToken>,
    good_until: Option<Instant>,
}

type TokenError = RequestTokenError<io::Error, BasicErrorResponse>;

impl TokenSource {
    pub fn new(settings: OAuth, url: Url) -> Self {
        Self {
            url,
            settings,
            token: Mutex::default(),
            wants_secret_in_form: AtomicBool::new(false),
        }
    }

    /// Returns a token that is still good, and is not the `refused` one.
    pub async fn token(
        &self,
        client: &Client,
        mask: &Mask,
        refused: Option<&str>,
    ) -> Result<String, TransportError> {
        let mut cached = self.token.lock().await;
        if let Some(token) = &*cached
            && refused != Some(&token.access)
            && token.good_until.is_none_or(|until| Instant::now() < until)
        {
            return Ok(token.access.clone());
        }
        let asked_at = Instant::now();
        let refresh = cached.take().and_then(|token| token.refresh);
        let response = self.fetch(client, refresh).await.map_err(|failure| {
            let how = match failure {
                TokenError::Request(_) => Ending::Unreachable,
                _ => Ending::CredentialsRefused,
            };
            TransportError::new(how, mask.text(&self.explain(&failure)))
        })?;
        let access = response.access_token().secret().clone();
        mask.learn(&access);
        let refresh = response.refresh_token().cloned();
        if let Some(refresh) = &refresh {
            mask.learn(refresh.secret());
        }
        let good_until = response
            .expires_in()
            .and_then(|lifetime| asked_at.checked_add(lifetime - MARGIN.min(lifetime / 2)));
        *cached = Some(Token {
            access: access.clone(),
            refresh,
            good_until,
        });
        Ok(access)
    }

    async fn fetch(
        &self,
        client: &Client,
        refresh: Option<RefreshToken>,
    ) -> Result<BasicTokenResponse, TokenError> {
        let in_form = self.wants_secret_in_form.load(Ordering::Relaxed);
        if let Some(refresh) = &refresh
            && let Ok(response) = self.request(client, Some(refresh), in_form).await
        {
            return Ok(response);
        }
        // Every server must take HTTP Basic, but some take the secret only in the form. They have
        // no one way of saying so.
        let first = match self.request(client, None, in_form).await {
            Err(TokenError::ServerResponse(refusal))
                if !in_form && !NOT_ABOUT_THE_SECRET.contains(&refusal.error().as_ref()) =>
            {
                refusal
            }
            outcome => return outcome,
        };
        match self.request(client, None, true).await {
            Ok(response) => {
                self.wants_secret_in_form.store(true, Ordering::Relaxed);
                Ok(response)
            }
            // A server that takes only HTTP Basic gave its real reason the first time.
            Err(TokenError::ServerResponse(second))
                if refuses_the_client(&second) && !is_bare_refusal(&first) =>
            {
                Err(TokenError::ServerResponse(first))
            }
            Err(error) => Err(error),
        }
    }

    /// Asks once for a token, by the refresh token if there is one.
    async fn request(
        &self,
        client: &Client,
        refresh: Option<&RefreshToken>,
        has_secret_in_form: bool,
    ) -> Result<BasicTokenResponse, TokenError> {
        let settings = &self.settings;
        let auth_type = if has_secret_in_form {
            AuthType::RequestBody
        } else {
            AuthType::BasicAuth
        };
        let oauth = BasicClient::new(ClientId::new(settings.client_id.clone()))
            .set_client_secret(ClientSecret::new(settings.client_secret.clone()))
            .set_token_uri(TokenUrl::from_url(self.url.clone()))
            .set_auth_type(auth_type);
        let http = |request| post(client.clone(), request);
        if let Some(refresh) = refresh {
            let mut request = oauth.exchange_refresh_token(refresh);
            for (name, value) in settings.targets() {
                request = request.add_extra_param(name, value);
            }
            return request.request_async(&http).await;
        }
        let scopes = settings.scopes.iter().cloned().map(Scope::new);
        let mut request = oauth.exchange_client_credentials().add_scopes(scopes);
        for (name, value) in settings.targets() {
            request = request.add_extra_param(name, value);
        }
        request.request_async(&http).await
    }

    fn explain(&self, failure: &TokenError) -> String {
        let cause = match failure {
            TokenError::ServerResponse(refusal) => format!("answered {refusal}"),
            TokenError::Request(error) => format!("cannot be reached: {error}"),
            // The body may hold a token.
            TokenError::Parse(..) | TokenError::Other(_) => {
                "sent neither a token nor an OAuth error".to_owned()
            }
        };
        let scopes = &self.settings.scopes;
        let asked = if scopes.is_empty() {
            "no scope".to_owned()
        } else {
            format!("the scopes {}", scopes.join(", "))
        };
        format!(
            "the token server {}, asked for {asked}, {cause}",
            mask_url(&self.url)
        )
    }
}

/// Returns whether a refusal says no more than that the client is not known.
fn refuses_the_client(refusal: &BasicErrorResponse) -> bool {
    is_bare_refusal(refusal) || refusal.error().as_ref() == "invalid_client"
}
