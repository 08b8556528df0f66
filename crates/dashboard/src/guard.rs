//! Keeps other sites, and other users of the machine, away from the dashboard.

use std::net::IpAddr;

use a2alab_http::serve::{Rejection, authority, header};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::ORIGIN;
use axum::http::uri::Authority;

#[derive(Clone)]
pub struct Guard {
    token: String,
    /// As `--host` gave it.
    host: String,
}

impl Guard {
    pub fn new(host: &str) -> Self {
        Self {
            token: uuid::Uuid::new_v4().simple().to_string(),
            host: host.to_owned(),
        }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// Checks Host and Origin. The port is free, since a tunnel or a container may map it.
    pub fn admit(&self, request: Request) -> Result<Request, Rejection> {
        let (head, body) = request.into_parts();
        let asked = authority(&head);
        if !asked
            .parse::<Authority>()
            .is_ok_and(|asked| self.is_own(asked.host()))
        {
            let message = "the dashboard answers only to localhost, an IP address, or the name given to --host";
            return Err(Rejection(StatusCode::FORBIDDEN, message));
        }
        let origin =
            header(&head.headers, ORIGIN.as_str()).and_then(|origin| origin.split_once("://"));
        if head.headers.contains_key(ORIGIN) && origin.is_none_or(|(_, origin)| origin != asked) {
            return Err(Rejection(
                StatusCode::FORBIDDEN,
                "the dashboard takes no request from another site",
            ));
        }
        Ok(Request::from_parts(head, body))
    }

    /// Any other name may be a stranger's, made to resolve to this machine.
    fn is_own(&self, host: &str) -> bool {
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || ["localhost", &self.host]
                .iter()
                .any(|own| own.eq_ignore_ascii_case(host))
    }
}
