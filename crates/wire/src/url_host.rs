//! What a URL's host says about who can reach it.

use url::{Host, Url};

/// Whether the host is a loopback or wildcard one. That is where a server binds, and says nothing
/// of where it is reached.
pub fn is_local(url: &Url) -> bool {
    is_wildcard(url)
        || match url.host() {
            Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            None => false,
        }
}

pub fn is_wildcard(url: &Url) -> bool {
    matches!(url.host_str(), Some("0.0.0.0" | "[::]"))
}

/// Whether the host is reached over the internet, as far as its name tells.
pub fn is_public(url: &Url) -> bool {
    const PRIVATE_SUFFIXES: [&str; 5] = [".local", ".internal", ".svc", ".lan", ".home.arpa"];
    !is_local(url)
        && match url.host() {
            Some(Host::Domain(name)) => {
                name.contains('.') && !PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
            }
            Some(Host::Ipv4(ip)) => !ip.is_private() && !ip.is_link_local(),
            Some(Host::Ipv6(ip)) => !ip.is_unique_local() && !ip.is_unicast_link_local(),
            None => false,
        }
}
