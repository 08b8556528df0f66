//! Refuses requests that reach a server under another site's name.
//!
//! A site can make its own name resolve to this machine (DNS rebinding), and a browser then lets
//! its pages read our responses. The request still names that site, which gives it away.

use std::net::IpAddr;

use a2alab_wire::a2a::grpc;
use axum::http::header::{CONTENT_TYPE, HOST};
use axum::http::uri::Authority;
use axum::http::{Request, StatusCode, Version};
use axum::response::{IntoResponse, Response};

use crate::serve::{Rejection, header};

const FOREIGN_HOST: &str = "this a2alab server does not answer to that Host: call it as localhost \
    or by IP address, or start it with --allow-host NAME";
const NO_FORWARD_PROXY: &str =
    "this a2alab server forwards to no other host: call its URL directly, not as HTTP_PROXY";
const GRPC_PERMISSION_DENIED: &str = "7";

/// The domains that only a private network resolves. The last two are Kubernetes' short forms.
const PRIVATE_DOMAINS: [&str; 7] = [
    "internal",
    "local",
    "localdomain",
    "lan",
    "home.arpa",
    "svc",
    "default",
];

/// Knows the names by which one server may be called.
#[derive(Debug)]
pub(crate) struct HostGuard {
    /// The names that the user gave.
    names: Vec<String>,
    /// Whether other machines can connect, which know the server by a name of their network.
    is_exposed: bool,
    /// The Kubernetes namespace of this pod, whose services are called `NAME.NAMESPACE`.
    namespace: Option<String>,
}

impl HostGuard {
    /// Makes the guard of a server that is bound to `address`, and is also known by `names`.
    pub fn new<'a>(address: IpAddr, names: impl IntoIterator<Item = &'a String>) -> Self {
        let is_exposed = !address.is_loopback();
        let resolver_config = is_exposed.then(|| std::fs::read_to_string("/etc/resolv.conf"));
        Self {
            names: names.into_iter().map(|name| normalized(name)).collect(),
            is_exposed,
            namespace: resolver_config.and_then(|text| kubernetes_namespace(&text.ok()?)),
        }
    }

    /// Returns the response that refuses `request`, unless every host that it names is this server.
    pub fn refusal<B>(&self, request: &Request<B>) -> Option<Response> {
        // HTTP/2's `:authority` arrives as a part of the URI.
        let in_uri = request.uri().authority();
        let is_own_header = |value: &[u8]| {
            Authority::try_from(value).is_ok_and(|authority| self.accepts(&authority))
        };
        let mut in_headers = request.headers().get_all(HOST).iter();
        if in_uri.is_none_or(|authority| self.accepts(authority))
            && in_headers.all(|value| is_own_header(value.as_bytes()))
        {
            return None;
        }

        let content_type = header(request.headers(), CONTENT_TYPE.as_str()).unwrap_or_default();
        if content_type.starts_with(grpc::MEDIA_TYPE) {
            let status = [
                (CONTENT_TYPE.as_str(), grpc::MEDIA_TYPE),
                ("grpc-status", GRPC_PERMISSION_DENIED),
                ("grpc-message", FOREIGN_HOST),
            ];
            return Some((StatusCode::FORBIDDEN, status).into_response());
        }
        let is_meant_for_a_proxy = in_uri.is_some() && request.version() < Version::HTTP_2;
        let message = if is_meant_for_a_proxy {
            NO_FORWARD_PROXY
        } else {
            FOREIGN_HOST
        };
        Some(Rejection(StatusCode::FORBIDDEN, message).into_response())
    }

    /// Any port is accepted, since a tunnel or a container may map it.
    fn accepts(&self, authority: &Authority) -> bool {
        let host = authority.host();
        if host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() {
            return true;
        }
        let name = normalized(host);
        // Docker, Podman and minikube lead such a name from a container to this machine's loopback.
        let is_container_host = name.starts_with("host.") && is_in_domain(&name, "internal");
        is_in_domain(&name, "localhost")
            || is_container_host
            || self.names.contains(&name)
            || (self.is_exposed && self.is_private(&name))
    }

    /// Returns whether `name` is one that no site on the internet can have.
    fn is_private(&self, name: &str) -> bool {
        let Some((_, last_label)) = name.rsplit_once('.') else {
            return true;
        };
        // Compose's `agent.shop_default` and Kubernetes' `agent.team-1` end in no top-level domain.
        let may_be_top_level = last_label.starts_with("xn--")
            || last_label.bytes().all(|byte| byte.is_ascii_alphabetic());
        let mut domains = PRIVATE_DOMAINS.into_iter().chain(self.namespace.as_deref());
        !may_be_top_level || domains.any(|domain| is_in_domain(name, domain))
    }
}

/// Puts a name in lower case, without the dot that may end it.
fn normalized(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}

fn is_in_domain(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Finds a pod's namespace in its `resolv.conf`, which searches `NAMESPACE.svc.CLUSTER` first.
fn kubernetes_namespace(resolver_config: &str) -> Option<String> {
    let mut lines = resolver_config.lines();
    let domains = lines.find_map(|line| line.strip_prefix("search"))?;
    let (namespace, _) = domains.split_whitespace().next()?.split_once(".svc.")?;
    Some(namespace.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALWAYS_OWN: [&str; 8] = [
        "localhost:9",
        "LOCALHOST.",
        "agent.localhost",
        "127.0.0.1",
        "10.1.2.3:80",
        "[::1]:9",
        "host.docker.internal:8000",
        "Given.Example.com:443",
    ];
    const PRIVATE: [&str; 8] = [
        "agent:8000",
        "mock_llm",
        "agent.shop_default",
        "agent.default",
        "agent.staging",
        "agent.team-1",
        "agent.prod.svc",
        "agent.prod.svc.cluster.local.",
    ];
    const FOREIGN: [&str; 9] = [
        "rebound.test",
        "rebound.test.",
        "localhost.rebound.test",
        "127.0.0.1.rebound.test",
        "host.docker.internal.rebound.test",
        "rebound.notlocal",
        "rebound.xn--p1ai",
        "sub.given.example.com",
        "not a name",
    ];

    fn answers(is_exposed: bool, host: &str) -> bool {
        let guard = HostGuard {
            names: vec!["given.example.com".to_owned()],
            is_exposed,
            namespace: kubernetes_namespace("search staging.svc.cluster.local svc.cluster.local"),
        };
        let request = Request::get("/").header(HOST, host).body(()).unwrap();
        guard.refusal(&request).is_none()
    }

    #[test]
    fn a_private_name_counts_only_where_other_machines_can_connect() {
        for is_exposed in [false, true] {
            for host in ALWAYS_OWN {
                assert!(answers(is_exposed, host), "{host}");
            }
            for host in PRIVATE {
                assert_eq!(answers(is_exposed, host), is_exposed, "{host}");
            }
            for host in FOREIGN {
                assert!(!answers(is_exposed, host), "{host}");
            }
        }
    }

    #[test]
    fn the_bound_address_says_whether_other_machines_can_connect() {
        let cases = [
            ("127.0.0.1", false),
            ("::1", false),
            ("0.0.0.0", true),
            ("::", true),
        ];
        for (address, is_exposed) in cases {
            let guard = HostGuard::new(address.parse().unwrap(), []);
            assert_eq!(guard.accepts(&Authority::from_static("agent")), is_exposed);
        }
    }

    #[test]
    fn an_own_host_header_does_not_excuse_a_foreign_authority() {
        let guard = HostGuard::new([127, 0, 0, 1].into(), []);
        let request = Request::get("http://rebound.test/").header(HOST, "localhost");
        assert!(guard.refusal(&request.body(()).unwrap()).is_some());
    }

    #[test]
    fn an_ordinary_search_domain_is_no_namespace() {
        assert_eq!(kubernetes_namespace("search corp.example.com"), None);
    }
}
