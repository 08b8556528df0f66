//! Decides, from the card and the user's flags, where a message goes and in what form.

use a2alab_capture::mask::{mask_url, names_a_credential};
use a2alab_http::Settings;
use a2alab_wire::a2a::card::Interface;
use a2alab_wire::a2a::{A2aVariant, Binding, Version, required_extensions};
use a2alab_wire::protocols::{self, ChatProtocol, Protocol};
use a2alab_wire::url_host::{is_local, is_wildcard};
use url::Url;

use crate::discovery::{FoundCard, is_card_url};

/// Where requests go and in which protocol, with what to fall back on if that fails.
#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub url: Url,
    /// The base URL of the server's own routes, outside A2A.
    pub home: Url,
    pub protocol: Protocol,
    pub tenant: Option<String>,
    /// The URIs of the extensions that the card requires, which every request declares.
    pub required_extensions: Vec<String>,
    /// The same path on the user's origin, to try if the card's address cannot be reached.
    pub if_unreachable: Option<Url>,
    /// Nothing reliable says that the agent speaks 1.0, so a refusal is worth a try with 0.3.
    pub may_be_older: bool,
    /// The agent has refused a stream that its card promised.
    pub cannot_stream: bool,
}

/// An endpoint, with what the user should be told about how it was chosen.
pub(crate) struct EndpointChoice {
    pub endpoint: Endpoint,
    pub notices: Vec<String>,
}

/// An interface on the card that we can speak, with its URL resolved.
struct UsableInterface {
    variant: A2aVariant,
    url: Url,
    tenant: Option<String>,
}

impl Endpoint {
    /// Returns an endpoint at `url`, with nothing to fall back on.
    pub fn new(protocol: Protocol, url: Url) -> Self {
        Self {
            home: url.clone(),
            url,
            protocol,
            tenant: None,
            required_extensions: Vec::new(),
            if_unreachable: None,
            may_be_older: false,
            cannot_stream: false,
        }
    }
}

/// Chooses the endpoint from the user's settings, and from the card if one was found.
pub(crate) fn choose(settings: &Settings, found: Option<&FoundCard>) -> EndpointChoice {
    let dialect = found.and_then(|found| choose_dialect(settings, found));
    dialect.unwrap_or_else(|| choose_a2a(settings, found))
}

/// Returns the endpoint of a protocol that the user named. A model's API may be given by its base URL.
pub(crate) fn of_chat(settings: &Settings, protocol: ChatProtocol) -> EndpointChoice {
    let address = settings.endpoint.as_ref().unwrap_or(&settings.address);
    let mut url = address.0.clone();
    let path = address.0.path().trim_end_matches('/');
    match protocol.endpoint.usual_route {
        Some(route) if path.is_empty() => url.set_path(&format!("/v1/{route}")),
        Some(route) if path.ends_with("/v1") => url.set_path(&format!("{path}/{route}")),
        _ => {}
    }
    EndpointChoice {
        endpoint: Endpoint::new(Protocol::Other(protocol.id), url),
        notices: Vec::new(),
    }
}

/// Chooses a dialect's endpoint, if the card is a dialect's and the user has not asked for A2A.
fn choose_dialect(settings: &Settings, found: &FoundCard) -> Option<EndpointChoice> {
    if settings.version.is_some() || settings.binding.is_some() {
        return None;
    }
    let address = &settings.address.0;
    let (dialect, base) = protocols::of_card(&found.card)?;
    let url = found.url.join(base).ok()?;
    let mut choice = EndpointChoice {
        endpoint: Endpoint::new(Protocol::Other(dialect), home_of(address, Some(found))),
        notices: Vec::new(),
    };
    match &settings.endpoint {
        Some(given) => choice.endpoint.url = given.0.clone(),
        None => choice.use_card_url(url, address),
    }
    Some(choice)
}

fn choose_a2a(settings: &Settings, found: Option<&FoundCard>) -> EndpointChoice {
    let address = &settings.address.0;
    let interface = found.and_then(|found| best_interface(settings, found));
    let offered = interface.as_ref().map(|interface| interface.variant);
    let variant = choose_variant(settings, offered, found);
    // A card in the older shape that claims 1.0 often means the version of the agent, not of A2A.
    let has_v1_shape =
        found.is_some_and(|found| found.card.json.get("supportedInterfaces").is_some());
    let is_version_certain = settings.version.is_some()
        || (offered.is_some() && has_v1_shape)
        || variant.binding == Binding::Grpc;
    let endpoint = Endpoint {
        url: base_of(address),
        home: home_of(address, found),
        protocol: Protocol::A2a(variant),
        tenant: interface
            .as_ref()
            .and_then(|interface| interface.tenant.clone()),
        required_extensions: found
            .map(|found| required_extensions::of_card(&found.card.json))
            .unwrap_or_default(),
        if_unreachable: None,
        may_be_older: variant.version == Version::V10 && !is_version_certain,
        cannot_stream: false,
    };

    let mut notices = Vec::new();
    if found.is_some() && offered.is_none() {
        let notice =
            "the card has no address that a2alab can use, so the URL is tried as the endpoint";
        notices.push(notice.to_owned());
    } else if offered.is_some_and(|offered| offered != variant) {
        notices.push(format!(
            "the card does not offer {variant}; trying it all the same"
        ));
    }
    for uri in &endpoint.required_extensions {
        notices.push(format!(
            "the card requires the extension {uri}; a2alab declares it, but adds no data for it"
        ));
    }

    let mut choice = EndpointChoice { endpoint, notices };
    if let Some(given) = &settings.endpoint {
        choice.endpoint.url = given.0.clone();
    } else if let Some((found, interface)) = found.zip(interface) {
        if interface.variant == A2aVariant::GRPC {
            choice.use_grpc_url(interface.url, address);
        } else if !is_for_another_agent(&interface.url, address, found) {
            choice.use_card_url(interface.url, address);
        }
    }
    choice
}

/// Chooses the version and binding: the user's, or else the card's, or else 1.0 over JSON-RPC.
fn choose_variant(
    settings: &Settings,
    offered: Option<A2aVariant>,
    found: Option<&FoundCard>,
) -> A2aVariant {
    let version = if let Some(version) = settings.version {
        version
    } else if settings.binding == Some(Binding::Grpc) {
        Version::V10
    } else if let Some(offered) = offered {
        offered.version
    } else {
        let stated = found.and_then(|found| found.card.stated_version());
        stated.unwrap_or(Version::V10)
    };
    let offered_binding = offered.map_or(Binding::JsonRpc, |offered| offered.binding);
    let mut variant = A2aVariant {
        version,
        binding: settings.binding.unwrap_or(offered_binding),
    };
    if !variant.is_spoken() {
        variant.binding = Binding::JsonRpc;
    }
    variant
}

/// Returns the card's first interface that fits the user's settings, or else the closest one.
fn best_interface(settings: &Settings, found: &FoundCard) -> Option<UsableInterface> {
    let wants_grpc = settings.binding == Some(Binding::Grpc);
    let interfaces = found.card.interfaces().into_iter();
    let usable = interfaces.filter_map(|interface| UsableInterface::new(interface, &found.url));
    // The mismatches are in order of weight, and `false` sorts first.
    usable.min_by_key(|UsableInterface { variant, url, .. }| {
        [
            settings
                .binding
                .is_some_and(|wanted| wanted != variant.binding),
            settings
                .version
                .is_some_and(|wanted| wanted != variant.version),
            !wants_grpc && is_for_another_agent(url, &settings.address.0, found),
        ]
    })
}

impl UsableInterface {
    fn new(interface: Interface, card_url: &Url) -> Option<Self> {
        let variant = interface.protocol?;
        let url = if variant.binding == Binding::Grpc {
            grpc_url(&interface.url, card_url)?
        } else {
            card_url.join(&interface.url).ok()?
        };
        let is_http = matches!(url.scheme(), "http" | "https");
        is_http.then_some(Self {
            variant,
            url,
            tenant: interface.tenant,
        })
    }
}

/// Returns whether the card is the whole host's, and its `url` lies outside the path that the user
/// gave. The user may then have named an endpoint that the card does not list.
fn is_for_another_agent(url: &Url, address: &Url, found: &FoundCard) -> bool {
    let rest = url
        .path()
        .strip_prefix(address.path().trim_end_matches('/'));
    let is_within_address = rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    found.is_above_address && !is_within_address
}

impl EndpointChoice {
    /// Sends requests to the card's `url`. If that is only where the server binds, they go to the
    /// same path on the origin of the user's `address`.
    fn use_card_url(&mut self, url: Url, address: &Url) {
        let mut on_users_origin = address.clone();
        on_users_origin.set_path(url.path());
        // A key in the user's URL is needed at the endpoint too.
        let has_key = address
            .query_pairs()
            .any(|(name, _)| names_a_credential(&name));
        if url.query().is_some() || !has_key {
            on_users_origin.set_query(url.query());
        }

        if url.origin() != address.origin() && !is_local(&url) {
            self.endpoint.url = url;
            self.endpoint.if_unreachable = Some(on_users_origin);
            return;
        }
        let is_same_host = is_local(address) || url.host() == address.host();
        let is_same_port = url.port_or_known_default() == address.port_or_known_default();
        if !is_same_host || !is_same_port || is_wildcard(&url) {
            self.notices.push(format!(
                "the card names {}, which is where the agent binds; using {}",
                mask_url(&url),
                mask_url(&on_users_origin)
            ));
        }
        self.endpoint.url = on_users_origin;
    }

    /// Like [`Self::use_card_url`], but keeps the card's port, since gRPC has one of its own.
    fn use_grpc_url(&mut self, url: Url, address: &Url) {
        let mut on_users_host = url.clone();
        _ = on_users_host.set_host(address.host_str());
        if is_local(&url) || url == on_users_host {
            // A server behind a proxy that ends TLS does not know that its own port has it.
            if url.port() == address.port() && address.scheme() == "https" {
                _ = on_users_host.set_scheme("https");
            }
            self.endpoint.url = on_users_host;
        } else {
            self.endpoint.url = url;
            self.endpoint.if_unreachable = Some(on_users_host);
        }
    }
}

/// Converts a card's gRPC address to a URL. A bare `host:port` has TLS if the card's own URL does.
fn grpc_url(listed: &str, card_url: &Url) -> Option<Url> {
    let listed = listed.trim_start_matches("dns:///");
    let (scheme, rest) = listed
        .split_once("://")
        .unwrap_or((card_url.scheme(), listed));
    let is_tls = matches!(scheme, "https" | "grpcs") || rest.ends_with(":443");
    let scheme = if is_tls { "https" } else { "http" };
    Url::parse(&format!("{scheme}://{rest}")).ok()
}

/// Returns the base URL of the server's own routes.
fn home_of(address: &Url, found: Option<&FoundCard>) -> Url {
    let mut home = base_of(address);
    if found.is_some_and(|found| found.is_above_address) {
        home.set_path("/");
    }
    home
}

/// Returns the address itself, or for a card's URL the place that the card describes.
fn base_of(address: &Url) -> Url {
    if !is_card_url(address) {
        return address.clone();
    }
    let parent = if address.path().contains("/.well-known/") {
        ".."
    } else {
        "."
    };
    address.join(parent).unwrap_or_else(|_| address.clone())
}

#[cfg(test)]
mod tests;
