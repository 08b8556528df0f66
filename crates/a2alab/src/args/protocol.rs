//! The value of `--protocol`, and its refusal by the commands that are only for A2A.

use a2alab_wire::protocols::ChatProtocol;
use clap::Arg;
use clap::builder::{PossibleValuesParser, TypedValueParser};

const ONLY_A2A: &str = "this command is only for A2A agents; commands that send messages, such as `trace`, `send` and `load`, take --protocol";

/// Parses a protocol's name. Help and completions list the names.
pub(super) fn protocol_parser() -> impl TypedValueParser<Value = ChatProtocol> {
    PossibleValuesParser::new(ChatProtocol::names()).try_map(|name| name.parse())
}

/// Hides the flags for other protocols, and makes `--protocol` say why it cannot be used.
pub fn only_for_a2a(flag: Arg) -> Arg {
    without_protocol(flag, ONLY_A2A)
}

/// Like [`only_for_a2a`], with another `reason`.
pub fn without_protocol(flag: Arg, reason: &'static str) -> Arg {
    let refuse = move |_: &str| Err::<ChatProtocol, _>(reason);
    match flag.get_id().as_str() {
        "protocol" => flag.hide(true).value_parser(refuse),
        "model" => flag.hide(true),
        _ => flag,
    }
}
