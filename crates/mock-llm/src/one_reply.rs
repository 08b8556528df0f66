//! Answers a single request from a script, for a caller that has its own server.

use a2alab_http::player::ResponsePlan;
use axum::http::{HeaderMap, Uri};
use jiff::Timestamp;

use crate::api::{Api, Endpoint};
use crate::credentials::{Credentials, query_parameter};
use crate::exchange::ModelCall;
use crate::journal::ModelJournalEntry;
use crate::script::ModelScript;
use crate::selector::ReplySelector;

/// Plans the script's reply to a request in `api`. A request that is not valid gets the API's error.
pub fn plan_one_reply(script: ModelScript, api: Api, uri: &Uri, body: &[u8]) -> ResponsePlan {
    let target = uri.path().rsplit('/').next().unwrap_or_default();
    let (model, method) = target.rsplit_once(':').unwrap_or(("model", ""));
    let asks_for_sse = query_parameter(uri, "alt").is_some_and(|alt| alt == "sse");
    let endpoint = Endpoint::of_gemini(method, asks_for_sse).filter(|_| api == Api::Gemini);
    let endpoint = endpoint.unwrap_or(Endpoint::Generate(api, None));

    let now = Timestamp::now();
    let mut call = ModelCall {
        credentials: Credentials::of(&HeaderMap::new(), uri),
        entry: ModelJournalEntry::new(String::new(), Some(endpoint), now),
        model_in_path: Some(model.to_owned()),
        now,
    };
    let planned = call.plan(&ReplySelector::new(script), endpoint, body);
    planned.unwrap_or_else(|error| {
        ResponsePlan::of_json(error.status(), error.to_json(Some(api)).to_string())
    })
}
