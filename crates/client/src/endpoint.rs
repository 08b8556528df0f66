//! Decides, from the card and the user's flags, where a message goes and in what form.

use a2alab_capture::mask::{mask_url, names_a_credential};
use a2alab_http::Settings;
use a2alab_wire::a2a::card::Interface;
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use a2alab_wire::protocols::{self, Protocol};
use a2alab_wire::url_host::{is_local, is_wildcard};
use url::Url;

use crate::discovery::{FoundCard, is_card_url};

#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub url: Url,
    /// Where the server has routes of its own.
    pub home: Url,
    pub speech: Protocol,
    pub tenant: Option<String>,
    /// The same path on the user's origin, for when the card's address cannot be reached.
    pub if_unreachable: Option<Url>,
    /// Nothing reliable says that the agent speaks 1.0, so a refusal is worth a try with 0.3.
    pub may_be_older: bool,
    /// It has refused a stream that its card promised.
    pub cannot_stream: bool,
}

impl Endpoint {
    pub fn of_dialect(speech: Protocol, url: Url) -> Self {
        let home = url.clone();
        Self {
            url,
            home,
            speech,
            tenant: None,
            if_unreachable: None,
            may_be_older: false,
            cannot_stream: false,
        }
    }
}

/// Also returns what the user should be told about the choice.
pub(crate) fn choose(settings: &Settings, found: Option<&FoundCard>) -> (Endpoint, Vec<String>) {
    let address = &settings.address.0;
    let mut notices = Vec::new();
    let other_protocol = found.and_then(|found| {
        let (protocol, base) = protocols::of_card(&found.card)?;
        Some((protocol, found.url.join(base).ok()?))
    });
    if let Some((protocol, url)) = other_protocol
        && settings.version.is_none()
        && settings.binding.is_none()
    {
        let mut endpoint = Endpoint::of_dialect(Protocol::Other(protocol), home_of(address, found));
        match &settings.endpoint {
            Some(given) => endpoint.url = given.0.clone(),
            None => follow(url, address, &mut endpoint, &mut notices),
        }
        return (endpoint, notices);
    }
    let interfaces = found
        .map(|found| found.card.interfaces())
        .unwrap_or_default();
    let listed = found.and_then(|found| best_interface(settings, found, &interfaces));
    let offered = listed
        .as_ref()
        .and_then(|(interface, _)| interface.protocol);
    let protocol = A2aVariant {
        version: settings
            .version
            .or((settings.binding == Some(Binding::Grpc)).then_some(Version::V10))
            .or(offered.map(|offered| offered.version))
            .or_else(|| found?.card.stated_version())
            .unwrap_or(Version::V10),
        binding: settings
            .binding
            .or(offered.map(|offered| offered.binding))
            .unwrap_or(Binding::JsonRpc),
    };
    let protocol = if protocol.is_spoken() {
        protocol
    } else {
        A2aVariant {
            binding: Binding::JsonRpc,
            ..protocol
        }
    };
    // A card in the older shape that claims 1.0 often means the agent's own version.
    let is_stated = offered.is_some()
        && found.is_some_and(|found| found.card.json.get("supportedInterfaces").is_some());
    let mut endpoint = Endpoint {
        url: base_of(address),
        home: home_of(address, found),
        speech: Protocol::A2a(protocol),
        cannot_stream: false,
        tenant: listed
            .as_ref()
            .and_then(|(interface, _)| interface.tenant.clone()),
        if_unreachable: None,
        may_be_older: settings.version.is_none()
            && protocol.version == Version::V10
            && !is_stated
            && protocol.binding != Binding::Grpc,
    };

    match (found, &listed) {
        (Some(_), None) => notices.push(
            "the card has no address that a2alab can use, so the URL is tried as the endpoint"
                .to_owned(),
        ),
        (Some(_), Some(_)) if offered != Some(protocol) => notices.push(format!(
            "the card does not offer {protocol}; trying it all the same"
        )),
        _ => {}
    }
    match (&settings.endpoint, found.zip(listed)) {
        (Some(given), _) => endpoint.url = given.0.clone(),
        (None, Some((_, (_, url)))) if offered == Some(A2aVariant::GRPC) => {
            follow_grpc(url, address, &mut endpoint)
        }
        // The user named an endpoint that the host's card does not list.
        (None, Some((found, (_, url)))) if found.is_above_address && !is_within(&url, address) => {}
        (None, Some((_, (_, url)))) => follow(url, address, &mut endpoint, &mut notices),
        (None, None) => {}
    }
    (endpoint, notices)
}

/// The card's first interface that fits the flags, or failing that the nearest.
fn best_interface<'a>(
    settings: &Settings,
    found: &FoundCard,
    all: &'a [Interface],
) -> Option<(&'a Interface, Url)> {
    let usable = all.iter().filter_map(|interface| {
        let A2aVariant { version, binding } = interface.protocol?;
        let url = if binding == Binding::Grpc {
            grpc_url(&interface.url, &found.url)
        } else {
            found.url.join(&interface.url).ok()
        };
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let misfits = [
            settings.binding.is_some_and(|wanted| wanted != binding),
            settings.version.is_some_and(|wanted| wanted != version),
            found.is_above_address
                && !is_within(&url, &settings.address.0)
                && settings.binding != Some(Binding::Grpc),
        ];
        Some((misfits, interface, url))
    });
    usable
        .min_by_key(|(misfits, ..)| *misfits)
        .map(|(_, interface, url)| (interface, url))
}

fn is_within(url: &Url, address: &Url) -> bool {
    let rest = url
        .path()
        .strip_prefix(address.path().trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Goes to the card's address, unless that is only where the server binds.
fn follow(url: Url, address: &Url, endpoint: &mut Endpoint, notices: &mut Vec<String>) {
    let mut on_own_origin = address.clone();
    on_own_origin.set_path(url.path());
    // A key in the user's URL is needed at the endpoint too.
    let has_key = address
        .query_pairs()
        .any(|(name, _)| names_a_credential(&name));
    on_own_origin.set_query(url.query().or(address.query().filter(|_| has_key)));
    if url.origin() == address.origin() || is_local(&url) {
        let is_same_server = (is_local(address) || url.host() == address.host())
            && url.port_or_known_default() == address.port_or_known_default();
        if !is_same_server || is_wildcard(&url) {
            notices.push(format!(
                "the card names {}, which is where the agent binds; using {}",
                mask_url(&url),
                mask_url(&on_own_origin)
            ));
        }
        endpoint.url = on_own_origin;
    } else {
        (endpoint.url, endpoint.if_unreachable) = (url, Some(on_own_origin));
    }
}

/// A bare `host:port` has TLS if the card had.
fn grpc_url(listed: &str, card_url: &Url) -> Option<Url> {
    let listed = listed.trim_start_matches("dns:///");
    let (scheme, rest) = listed
        .split_once("://")
        .unwrap_or((card_url.scheme(), listed));
    let is_tls = matches!(scheme, "https" | "grpcs") || rest.ends_with(":443");
    Url::parse(&format!(
        "{}://{rest}",
        if is_tls { "https" } else { "http" }
    ))
    .ok()
}

/// gRPC keeps its own port, even where the card's host is only where the server binds.
fn follow_grpc(url: Url, address: &Url, endpoint: &mut Endpoint) {
    let mut on_own_host = url.clone();
    _ = on_own_host.set_host(address.host_str());
    (endpoint.url, endpoint.if_unreachable) = match is_local(&url) || url == on_own_host {
        true => (on_own_host, None),
        false => (url, Some(on_own_host)),
    };
}

fn home_of(address: &Url, found: Option<&FoundCard>) -> Url {
    let mut home = base_of(address);
    if found.is_some_and(|found| found.is_above_address) {
        home.set_path("/");
    }
    home
}

/// The address itself, or for a card's URL the place that the card describes.
fn base_of(address: &Url) -> Url {
    let parent = if address.path().contains("/.well-known/") {
        ".."
    } else {
        "."
    };
    address
        .join(parent)
        .ok()
        .filter(|_| is_card_url(address))
        .unwrap_or_else(|| address.clone())
}

#[cfg(test)]
mod tests {
    use a2alab_wire::a2a::card::Card;
    use serde_json::{Value, json};

    use super::*;

    fn chosen(address: &str, card: Value, adjust: impl FnOnce(&mut Settings)) -> (String, usize) {
        let mut settings = Settings::new(address.parse().unwrap());
        adjust(&mut settings);
        let url = settings
            .address
            .0
            .join("/.well-known/agent-card.json")
            .unwrap();
        let found = FoundCard {
            card: Card { json: card },
            url,
            is_above_address: settings.address.0.path() != "/",
        };
        let (endpoint, notices) = choose(&settings, Some(&found));
        (
            format!("{} {}", endpoint.url, endpoint.speech),
            notices.len(),
        )
    }

    fn two_bindings() -> Value {
        json!({"supportedInterfaces": [
            {"url": "agent:50051", "protocolBinding": "GRPC", "protocolVersion": "0.3"},
            {"url": "http://127.0.0.1:8000/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"},
            {"url": "/rest", "protocolBinding": "HTTP+JSON", "protocolVersion": "0.3"},
        ]})
    }

    #[test]
    fn the_first_interface_that_fits_is_taken() {
        assert_eq!(
            chosen("8000", two_bindings(), |_| {}),
            ("http://localhost:8000/rpc A2A 1.0 over JSON-RPC".into(), 0)
        );
        let rest = (
            "http://localhost:8000/rest A2A 0.3 over HTTP+JSON".to_owned(),
            0,
        );
        assert_eq!(
            chosen("8000", two_bindings(), |settings| settings.binding =
                Some(Binding::Rest)),
            rest
        );
        assert_eq!(chosen("localhost:8000/rest", two_bindings(), |_| {}), rest);
    }

    #[test]
    fn grpc_keeps_its_port_on_the_users_host() {
        let card = |url| json!({"supportedInterfaces": [{"url": url, "protocolBinding": "GRPC", "protocolVersion": "1.0"}]});
        assert_eq!(
            chosen("agent:80", card("[::]:50051"), |_| {}).0,
            "http://agent:50051/ A2A 1.0 over gRPC"
        );
        assert_eq!(
            chosen("https://agent", card("rpc.invalid:9"), |_| {}).0,
            "https://rpc.invalid:9/ A2A 1.0 over gRPC"
        );
    }

    #[test]
    fn a_bind_address_gives_way_to_the_users_origin_with_a_notice() {
        assert_eq!(
            chosen("8041", two_bindings(), |_| {}),
            ("http://localhost:8041/rpc A2A 1.0 over JSON-RPC".into(), 1)
        );
    }

    #[test]
    fn another_host_is_followed_and_an_unlisted_endpoint_is_kept() {
        let card = json!({"url": "https://agent.invalid/a2a", "protocolVersion": "0.3.0"});
        assert_eq!(
            chosen("8000", card.clone(), |_| {}).0,
            "https://agent.invalid/a2a A2A 0.3 over JSON-RPC"
        );
        assert_eq!(
            chosen("localhost:8000/b", card, |_| {}).0,
            "http://localhost:8000/b A2A 0.3 over JSON-RPC"
        );
    }
}
