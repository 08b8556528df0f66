//! The value of `--fault`, for `chaos` and `proxy`.

use a2alab_chaos::Fault;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

/// Parses a fault's name. Help and completions list the names.
pub fn fault_parser() -> impl TypedValueParser<Value = Fault> {
    let value = |fault: Fault| PossibleValue::new(fault.name()).help(fault.described());
    PossibleValuesParser::new(Fault::ALL.map(value)).try_map(|name| name.parse())
}
