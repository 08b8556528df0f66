//! Says which fields of a request carry no meaning, so that a recording can match without them.

use serde_json::Value;

/// The fields of a protocol's requests that change by themselves.
///
/// Each is a path of keys with `/` between them, in which `*` stands for every item of a list. As
/// in a JSON Pointer, `~1` stands for a `/` in a key.
#[derive(Clone, Copy)]
pub struct RequestFields {
    /// Generated ids, with those of calls before those of their results. Only their pattern counts:
    /// which of them are equal.
    pub ids: &'static [&'static str],
    /// Ids that the reply repeats, each with the keys under which it does. They are in `ids` or
    /// `ignored` too. The `id` of JSON-RPC goes without saying.
    pub echoed: &'static [(&'static str, &'static [&'static str])],
    /// Fields that make no difference to the reply.
    pub ignored: &'static [&'static str],
    /// Lists of tools, whose order makes no difference.
    pub tools: &'static [&'static str],
    /// The list that holds the results of tools. Those of parallel calls come in any order.
    pub results: &'static str,
    /// Tells a result from the other items of that list.
    pub is_result: fn(&Value) -> bool,
    /// The headers that make a difference to the reply.
    pub headers: &'static [&'static str],
}

impl RequestFields {
    /// Every field counts, and no header does.
    pub const NONE: Self = Self {
        ids: &[],
        echoed: &[],
        ignored: &[],
        tools: &[],
        results: "",
        is_result: |_| false,
        headers: &[],
    };
}
