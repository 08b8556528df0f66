//! Keeps other sites, and other users of the machine, away from the dashboard.

use std::net::IpAddr;

use a2alab_http::serve::{Rejection, authority, header};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::ORIGIN;
use axum::http::uri::Authority;

const FOREIGN_HOST: &str =
    "the dashboard answers only to localhost, an IP address, or the name given to --host";
const FOREIGN_ORIGIN: &str = "the dashboard takes no request from another site";

/// Holds the token that the API asks for, and refuses requests that another site has caused.
#[derive(Clone)]
pub(crate) struct AccessGuard {
    token: String,
    /// The name that was given to `--host`.
    host: String,
}

impl AccessGuard {
    pub fn new(host: &str) -> Self {
        Self {
            token: uuid::Uuid::new_v4().simple().to_string(),
            host: host.to_owned(),
        }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// Checks the `Host` and `Origin` headers. Any port is accepted, since a tunnel or a container
    /// may map it.
    pub fn admit(&self, request: Request) -> Result<Request, Rejection> {
        let (head, body) = request.into_parts();
        let target = authority(&head);
        let is_for_us = target
            .parse::<Authority>()
            .is_ok_and(|target| self.is_own_host(target.host()));
        if !is_for_us {
            return Err(Rejection(StatusCode::FORBIDDEN, FOREIGN_HOST));
        }
        let origin =
            header(&head.headers, ORIGIN.as_str()).and_then(|origin| origin.split_once("://"));
        if head.headers.contains_key(ORIGIN) && origin.is_none_or(|(_, origin)| origin != target) {
            return Err(Rejection(StatusCode::FORBIDDEN, FOREIGN_ORIGIN));
        }
        Ok(Request::from_parts(head, body))
    }

    /// Returns whether `host` surely means this server. Any other name may belong to another site
    /// that has made it resolve to this machine (DNS rebinding).
    fn is_own_host(&self, host: &str) -> bool {
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || host.eq_ignore_ascii_case("localhost")
            || host.eq_ignore_ascii_case(&self.host)
    }
}
