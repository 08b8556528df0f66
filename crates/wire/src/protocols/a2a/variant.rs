//! Protocol versions, bindings, and the three JSON shapes that they come down to.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An A2A protocol version.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Version {
    #[serde(rename = "0.2")]
    V02,
    #[serde(rename = "0.3")]
    V03,
    #[serde(rename = "1.0")]
    V10,
}

impl Version {
    pub const NEWEST_FIRST: [Self; 3] = [Self::V10, Self::V03, Self::V02];

    pub fn name(self) -> &'static str {
        match self {
            Self::V02 => "0.2",
            Self::V03 => "0.3",
            Self::V10 => "1.0",
        }
    }

    /// Reads the `A2A-Version` of a request. Its major and minor numbers must both match, and a
    /// patch number is ignored (A2A 1.0 §3.6).
    pub fn requested_as(text: &str) -> Option<Self> {
        Self::NEWEST_FIRST.into_iter().find(|version| {
            let rest = text.trim().strip_prefix(version.name());
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    }
}

impl FromStr for Version {
    type Err = UnknownName;

    /// Reads a version. The patch number is ignored, as the specification asks, and any 1.x is
    /// spoken to as 1.0.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut numbers = text.trim().trim_start_matches('v').split(['.', '-']);
        match (numbers.next(), numbers.next()) {
            (Some("0"), Some("2")) => Ok(Self::V02),
            (Some("0"), Some("3")) => Ok(Self::V03),
            (Some("1"), _) => Ok(Self::V10),
            _ => Err(UnknownName::Version),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// How A2A is carried: JSON-RPC, HTTP+JSON or gRPC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Binding {
    JsonRpc,
    Rest,
    Grpc,
}

impl Binding {
    /// The name in flags, reports and captures.
    pub fn name(self) -> &'static str {
        match self {
            Self::JsonRpc => "jsonrpc",
            Self::Rest => "rest",
            Self::Grpc => "grpc",
        }
    }

    /// The name in an agent card.
    pub fn card_name(self) -> &'static str {
        match self {
            Self::JsonRpc => "JSONRPC",
            Self::Rest => "HTTP+JSON",
            Self::Grpc => "GRPC",
        }
    }
}

impl FromStr for Binding {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text
            .trim()
            .to_ascii_lowercase()
            .replace(['-', '_', '+'], "")
            .as_str()
        {
            "jsonrpc" | "jsonrpc2.0" => Ok(Self::JsonRpc),
            "rest" | "httpjson" => Ok(Self::Rest),
            "grpc" => Ok(Self::Grpc),
            _ => Err(UnknownName::Binding),
        }
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::JsonRpc => "JSON-RPC",
            Self::Rest => "HTTP+JSON",
            Self::Grpc => "gRPC",
        })
    }
}

/// A version on a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct A2aVariant {
    pub version: Version,
    pub binding: Binding,
}

impl A2aVariant {
    /// The one variant of gRPC that is spoken. Before 1.0 it had other messages.
    pub const GRPC: Self = Self {
        version: Version::V10,
        binding: Binding::Grpc,
    };

    /// Every combination that is spoken, the preferred one first.
    pub fn all() -> impl Iterator<Item = Self> {
        let bindings = [Binding::JsonRpc, Binding::Rest, Binding::Grpc];
        let all = Version::NEWEST_FIRST
            .into_iter()
            .flat_map(move |version| bindings.map(|binding| Self { version, binding }));
        all.filter(|protocol| protocol.is_spoken())
    }

    pub fn is_spoken(self) -> bool {
        self.binding != Binding::Grpc || self == Self::GRPC
    }

    pub fn encoding(self) -> JsonEncoding {
        match (self.version, self.binding) {
            (Version::V10, _) => JsonEncoding::Proto10,
            (_, Binding::JsonRpc) => JsonEncoding::Tagged,
            _ => JsonEncoding::Proto03,
        }
    }
}

impl fmt::Display for A2aVariant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "A2A {} over {}", self.version, self.binding)
    }
}

/// How a variant writes its objects as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonEncoding {
    /// 0.2 and 0.3 JSON-RPC: objects carry `kind`, and states are in lower case.
    Tagged,
    /// 0.2 and 0.3 HTTP+JSON: a wrapper key, `content` for a message's parts, and `final`.
    Proto03,
    /// 1.0 on every binding: a wrapper key, and no `final`.
    Proto10,
}

impl JsonEncoding {
    /// Where a send's configuration holds its push notification settings.
    pub fn webhook_key(self) -> &'static str {
        match self {
            Self::Tagged => "pushNotificationConfig",
            Self::Proto03 => "pushNotification",
            Self::Proto10 => "taskPushNotificationConfig",
        }
    }
}

/// A name that is no version or no binding of A2A.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownName {
    #[error("use 0.2, 0.3 or 1.0")]
    Version,
    #[error("use jsonrpc, rest or grpc")]
    Binding,
}
