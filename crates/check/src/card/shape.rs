//! The fields of a card in every version of A2A.

use std::ops::RangeInclusive;

use Edition::{Early02, V01, V02, V03, V10};
use Shape::{AnyObject, Boolean, List, Map, Object, OneOf, Tagged, Text, Wrapped};

/// Versions whose cards differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edition {
    V01,
    /// Up to 0.2.4, when a card did not state its version.
    Early02,
    V02,
    V03,
    V10,
}

impl Edition {
    pub fn name(self) -> &'static str {
        match self {
            V01 => "0.1",
            Early02 | V02 => "0.2",
            V03 => "0.3",
            V10 => "1.0",
        }
    }
}

pub enum Shape {
    Text,
    OneOf(&'static [&'static str]),
    Boolean,
    List(&'static Shape),
    Map(&'static Shape),
    Object(&'static [Field]),
    AnyObject,
    /// An object whose `type` names one of these, which gives its other fields.
    Tagged(&'static [Field]),
    /// An object with one of these as a key. The tagged form may stand beside it, for older clients.
    Wrapped(&'static [Field]),
}

pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub known: RangeInclusive<Edition>,
    pub required: Option<RangeInclusive<Edition>>,
}

const fn optional(name: &'static str, shape: Shape) -> Field {
    Field {
        name,
        shape,
        known: V01..=V10,
        required: None,
    }
}

const fn required(name: &'static str, shape: Shape) -> Field {
    optional(name, shape).required_in(V01..=V10)
}

impl Field {
    const fn known_in(self, known: RangeInclusive<Edition>) -> Self {
        Self { known, ..self }
    }

    const fn required_in(self, editions: RangeInclusive<Edition>) -> Self {
        Self {
            required: Some(editions),
            ..self
        }
    }
}

const TEXTS: Shape = List(&Text);

pub const CARD: Shape = Object(&[
    required("name", Text),
    optional("description", Text).required_in(Early02..=V10),
    required("version", Text),
    required("protocolVersion", Text).known_in(V02..=V03),
    required("url", Text).known_in(V01..=V03),
    optional("preferredTransport", Text).known_in(Early02..=V03),
    optional("additionalInterfaces", List(&INTERFACE)).known_in(Early02..=V03),
    required("supportedInterfaces", List(&INTERFACE)).known_in(V10..=V10),
    optional("provider", PROVIDER),
    optional("documentationUrl", Text),
    optional("iconUrl", Text).known_in(Early02..=V10),
    required("capabilities", CAPABILITIES),
    optional("supportsAuthenticatedExtendedCard", Boolean).known_in(Early02..=V03),
    optional("authentication", AUTHENTICATION).known_in(V01..=V01),
    optional("securitySchemes", Map(&TAGGED_SCHEME)).known_in(Early02..=V03),
    optional("securitySchemes", Map(&WRAPPED_SCHEME)).known_in(V10..=V10),
    optional("security", SECURITY).known_in(Early02..=V03),
    optional("securityRequirements", REQUIREMENTS).known_in(V10..=V10),
    optional("defaultInputModes", TEXTS).required_in(Early02..=V10),
    optional("defaultOutputModes", TEXTS).required_in(Early02..=V10),
    required("skills", List(&SKILL)),
    optional("signatures", List(&SIGNATURE)).known_in(V03..=V10),
]);

const INTERFACE: Shape = Object(&[
    required("url", Text),
    required("transport", Text).known_in(Early02..=V03),
    required("protocolBinding", Text).known_in(V10..=V10),
    required("protocolVersion", Text).known_in(V10..=V10),
    optional("tenant", Text).known_in(V10..=V10),
]);

const PROVIDER: Shape = Object(&[
    required("organization", Text),
    optional("url", Text).required_in(Early02..=V10),
]);

const CAPABILITIES: Shape = Object(&[
    optional("streaming", Boolean),
    optional("pushNotifications", Boolean),
    optional("stateTransitionHistory", Boolean).known_in(V01..=V03),
    optional("extensions", List(&EXTENSION)).known_in(Early02..=V10),
    optional("extendedAgentCard", Boolean).known_in(V10..=V10),
]);

const EXTENSION: Shape = Object(&[
    optional("uri", Text).required_in(Early02..=V03),
    optional("description", Text),
    optional("required", Boolean),
    optional("params", AnyObject),
]);

const SKILL: Shape = Object(&[
    required("id", Text),
    required("name", Text),
    optional("description", Text).required_in(Early02..=V10),
    optional("tags", TEXTS).required_in(Early02..=V10),
    optional("examples", TEXTS),
    optional("inputModes", TEXTS),
    optional("outputModes", TEXTS),
    optional("security", SECURITY).known_in(V03..=V03),
    optional("securityRequirements", REQUIREMENTS).known_in(V10..=V10),
]);

const SIGNATURE: Shape = Object(&[
    required("protected", Text),
    required("signature", Text),
    optional("header", AnyObject),
]);

const AUTHENTICATION: Shape = Object(&[required("schemes", TEXTS), optional("credentials", Text)]);
const SECURITY: Shape = List(&Map(&TEXTS));
const REQUIREMENTS: Shape = List(&Object(&[optional("schemes", Map(&SCOPE_LIST))]));
const SCOPE_LIST: Shape = Object(&[optional("list", TEXTS)]);

const TAGGED_SCHEME: Shape = Tagged(&[
    optional("apiKey", API_KEY),
    optional("http", HTTP),
    optional("oauth2", OAUTH),
    optional("openIdConnect", OPEN_ID),
    optional("mutualTLS", MUTUAL_TLS).known_in(V03..=V03),
]);

const WRAPPED_SCHEME: Shape = Wrapped(&[
    optional("apiKeySecurityScheme", API_KEY),
    optional("httpAuthSecurityScheme", HTTP),
    optional("oauth2SecurityScheme", OAUTH),
    optional("openIdConnectSecurityScheme", OPEN_ID),
    optional("mtlsSecurityScheme", MUTUAL_TLS),
]);

const TAG: Field = optional("type", Text).known_in(Early02..=V03);
const DESCRIPTION: Field = optional("description", Text);

const API_KEY: Shape = Object(&[
    TAG,
    DESCRIPTION,
    required("name", Text),
    required("in", OneOf(&["header", "query", "cookie"])).known_in(Early02..=V03),
    required("location", Text).known_in(V10..=V10),
]);
const HTTP: Shape = Object(&[
    TAG,
    DESCRIPTION,
    required("scheme", Text),
    optional("bearerFormat", Text),
]);
const OPEN_ID: Shape = Object(&[TAG, DESCRIPTION, required("openIdConnectUrl", Text)]);
const MUTUAL_TLS: Shape = Object(&[TAG, DESCRIPTION]);
const OAUTH: Shape = Object(&[
    TAG,
    DESCRIPTION,
    required("flows", FLOWS),
    optional("oauth2MetadataUrl", Text).known_in(V03..=V10),
]);

const AUTHORIZATION_URL: Field = required("authorizationUrl", Text);
const TOKEN_URL: Field = required("tokenUrl", Text);
const REFRESH_URL: Field = optional("refreshUrl", Text);
const SCOPES: Field = required("scopes", Map(&Text));
/// 1.0 deprecates the implicit and password flows, and requires nothing of them.
const BEFORE_10: RangeInclusive<Edition> = Early02..=V03;

const FLOWS: Shape = Object(&[
    optional("authorizationCode", AUTHORIZATION_CODE),
    optional("clientCredentials", CLIENT_CREDENTIALS),
    optional("implicit", IMPLICIT),
    optional("password", PASSWORD),
    optional("deviceCode", DEVICE_CODE).known_in(V10..=V10),
]);
const AUTHORIZATION_CODE: Shape = Object(&[
    AUTHORIZATION_URL,
    TOKEN_URL,
    REFRESH_URL,
    SCOPES,
    optional("pkceRequired", Boolean).known_in(V10..=V10),
]);
const CLIENT_CREDENTIALS: Shape = Object(&[TOKEN_URL, REFRESH_URL, SCOPES]);
const IMPLICIT: Shape = Object(&[
    AUTHORIZATION_URL.required_in(BEFORE_10),
    REFRESH_URL,
    SCOPES.required_in(BEFORE_10),
]);
const PASSWORD: Shape = Object(&[
    TOKEN_URL.required_in(BEFORE_10),
    REFRESH_URL,
    SCOPES.required_in(BEFORE_10),
]);
const DEVICE_CODE: Shape = Object(&[
    required("deviceAuthorizationUrl", Text),
    TOKEN_URL,
    REFRESH_URL,
    SCOPES,
]);
