//! One recorded call, with what is needed to match it and to play it.

use std::sync::{Arc, OnceLock};

use a2alab_http::player::ResponsePlan;

use crate::call::RecordedCall;
use crate::echo::Echoes;
use crate::key::RequestKey;
use crate::request::ReadRequest;

pub(crate) struct Entry {
    pub call: Arc<RecordedCall>,
    pub key: RequestKey,
    /// Found when the call is first played.
    echoes: OnceLock<Echoes>,
}

impl Entry {
    pub fn new(call: Arc<RecordedCall>, key: RequestKey) -> Self {
        Self {
            call,
            key,
            echoes: OnceLock::new(),
        }
    }

    /// Plans the reply, with the ids of `request` where it has to repeat them.
    pub fn plan(&self, request: &ReadRequest<'_>, speed: f64) -> ResponsePlan {
        let echoes = self.echoes.get_or_init(|| Echoes::of(&self.call));
        self.call.plan(echoes.edits(&request.body), speed)
    }
}
