//! The rules that a card can break, each with its page.

use crate::rule::{Group, Rule, Spec, declare_rule};
use crate::severity::Severity;

/// Every rule on cards, in the order in which `a2alab explain` lists them.
pub static ALL: &[&Rule] = &[
    &missing_field::RULE,
    &wrong_type::RULE,
    &empty_field::RULE,
    &misspelt_field::RULE,
    &unreadable_scheme::RULE,
    &unknown_binding::RULE,
    &bad_url::RULE,
    &bind_address::RULE,
    &plain_http::RULE,
    &grpc_over_http::RULE,
    &unverified::RULE,
    &unsigned_field::RULE,
    &unknown_field::RULE,
];

pub mod missing_field {
    use super::*;

    declare_rule! {
        /// A required field is absent.
        ///
        /// Which fields are required depends on the version of A2A that the card is judged as. In
        /// 1.0, a required list needs an item, and null is the same as absent.
        id: "card-missing-field",
        level: Severity::Error,
        group: Group::Cards,
        effect: "clients that validate the card refuse the agent before any message",
        fix: "add the field that the finding names",
        spec: Some(Spec::A2a("A2A 1.0 §4.4.1 and §5.7")),
    }
}

pub mod wrong_type {
    use super::*;

    declare_rule! {
        /// A field has another type, or a value outside its set.
        ///
        /// Only the fields that the card's version of A2A defines are judged.
        id: "card-wrong-type",
        level: Severity::Error,
        group: Group::Cards,
        effect: "clients fail to parse the card, or ignore the field",
        fix: "give the field the type that the finding names",
        spec: Some(Spec::A2a("A2A 1.0 §4.4.1")),
    }
}

pub mod empty_field {
    use super::*;

    declare_rule! {
        /// A required string is blank.
        ///
        /// The card still parses, but people and models choose an agent by these texts.
        id: "card-empty-field",
        level: Severity::Warning,
        group: Group::Cards,
        effect: "a blank where the agent or a skill is listed",
        fix: "give it a value",
        spec: Some(Spec::A2a("A2A 1.0 §5.7")),
    }
}

pub mod misspelt_field {
    use super::*;

    declare_rule! {
        /// A name differs from A2A's only in case, dashes or underscores.
        ///
        /// The usual cause is a model that is serialized with its Python names, such as
        /// `default_input_modes`.
        id: "card-misspelt-field",
        level: Severity::Warning,
        group: Group::Cards,
        effect: "some clients act as if the field were absent",
        fix: "write the name in camelCase",
        spec: Some(Spec::A2a("A2A 1.0 §5.5")),
    }
}

pub mod unreadable_scheme {
    use super::*;

    declare_rule! {
        /// A security scheme of a 1.0 card is not in 1.0's form.
        ///
        /// `@a2a-js/sdk` 1.3.0 serves its internal `$case` form, which fires this.
        id: "card-unreadable-scheme",
        level: Severity::Warning,
        group: Group::Cards,
        effect: "clients cannot tell which credential to send",
        fix: "wrap the scheme in the key of its kind, such as `httpAuthSecurityScheme`",
        spec: Some(Spec::A2a("A2A 1.0 §4.5.1")),
    }
}

pub mod unknown_binding {
    use super::*;

    declare_rule! {
        /// A binding is neither `JSONRPC`, `HTTP+JSON` nor `GRPC`, and is not a URI.
        ///
        /// Clients compare the name exactly, so its case matters.
        id: "card-unknown-binding",
        level: Severity::Warning,
        group: Group::Cards,
        effect: "clients skip the address, and may find none that they can use",
        fix: "write one of the three names, or a URI for a binding of your own",
        spec: Some(Spec::A2a("A2A 1.0 §5.8")),
    }
}

pub mod bad_url {
    use super::*;

    declare_rule! {
        /// An HTTP binding's address is not an absolute HTTP URL.
        ///
        /// A gRPC address may be a bare `host:port`, and a custom binding has addresses of its own
        /// form.
        id: "card-bad-url",
        level: Severity::Warning,
        group: Group::Cards,
        effect: "clients cannot connect",
        fix: "give the whole URL at which clients reach the agent",
        spec: Some(Spec::A2a("A2A 1.0 §4.4.6")),
    }
}

pub mod bind_address {
    use super::*;

    declare_rule! {
        /// An address is where the agent binds, not where clients reach it.
        ///
        /// Fires for `0.0.0.0` and `[::]`. It also fires for a loopback address, if the card came
        /// from a remote host or another port.
        id: "card-bind-address",
        level: Severity::Warning,
        group: Group::Cards,
        effect: "the card loads, and then every message fails to connect",
        fix: "put the agent's outside URL in the card, apart from the address that it listens on",
        spec: Some(Spec::A2a("A2A 1.0 §4.4.6")),
    }
}

pub mod plain_http {
    use super::*;

    declare_rule! {
        /// An address is `http://` on a public host.
        ///
        /// Private addresses and cluster names pass.
        id: "card-plain-http",
        level: Severity::Warning,
        group: Group::Cards,
        effect: "messages and credentials can be read on the way",
        fix: "serve the agent over https",
        spec: Some(Spec::A2a("A2A 1.0 §7.1")),
    }
}

pub mod grpc_over_http {
    use super::*;

    declare_rule! {
        /// `preferredTransport` is `GRPC`, beside an HTTP URL.
        ///
        /// Such a card was often copied from a sample, and its agent speaks JSON-RPC.
        id: "card-grpc-over-http",
        level: Severity::Warning,
        group: Group::Cards,
        effect: "clients open a gRPC channel to a server that has none",
        fix: "write `JSONRPC` if that is what the agent speaks, or give the gRPC address as host:port",
        spec: Some(Spec::A2a("A2A 0.3 §5.6.1")),
    }
}

pub mod unverified {
    use super::*;

    declare_rule! {
        /// No signature of the card holds for the keys that were given.
        ///
        /// Fires only with `--verify-with`: when the card is not signed, no key fits a signature,
        /// or the card was changed after it was signed.
        id: "card-unverified",
        level: Severity::Error,
        group: Group::Cards,
        effect: "clients that verify cards refuse the agent",
        fix: "sign the card as it is served, and check that the key is the signer's",
        spec: Some(Spec::A2a("A2A 1.0 §8.4.3")),
    }
}

pub mod unsigned_field {
    use super::*;

    declare_rule! {
        /// The signature that holds does not cover a field.
        ///
        /// The official SDKs leave unknown fields out of what they sign, so anyone can add one.
        /// Fires only with `--verify-with`.
        id: "card-unsigned-field",
        level: Severity::Warning,
        group: Group::Cards,
        effect: "a field looks signed, and is not",
        fix: "do not trust those fields, or move them into an extension's `params`",
        spec: Some(Spec::A2a("A2A 1.0 §8.4.1")),
    }
}

pub mod unknown_field {
    use super::*;

    declare_rule! {
        /// No version of A2A has the field.
        ///
        /// Clients should ignore it, so it does no harm unless something relies on it.
        id: "card-unknown-field",
        level: Severity::Note,
        group: Group::Cards,
        effect: "nothing: clients drop the field",
        fix: "remove it, or declare it as an extension",
        spec: Some(Spec::A2a("A2A 1.0 §5.7")),
    }
}
