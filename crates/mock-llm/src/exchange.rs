//! Turns a request's body into a response plan, and fills in the request's journal entry.

use a2alab_http::player::ResponsePlan;
use jiff::Timestamp;
use serde_json::Value;
use serde_json::value::to_raw_value;
use uuid::Uuid;

use crate::api_error::{ApiError, ApiErrorKind};
use crate::completion::Completion;
use crate::credentials::Credentials;
use crate::journal::{ModelJournalEntry, RequestOutcome};
use crate::plan::plan;
use crate::selector::{ReplySelector, SelectedReply};
use crate::writer::ApiWriter;
use crate::{Api, ModelRequest};

/// One request to the mock model, while it is being answered.
pub(crate) struct ModelCall {
    pub credentials: Credentials,
    pub entry: ModelJournalEntry,
    /// The deployment that an Azure path names.
    pub deployment: Option<String>,
    pub now: Timestamp,
}

impl ModelCall {
    /// Selects the reply for the request in `body`, and plans the response.
    pub fn plan(
        &mut self,
        selector: &ReplySelector,
        api: Api,
        body: &[u8],
    ) -> Result<ResponsePlan, ApiError> {
        let mut request: Value = serde_json::from_slice(body).map_err(|error| {
            ApiError::new(
                ApiErrorKind::Invalid,
                format!("the request is not JSON: {error}"),
            )
        })?;
        // Azure takes the model from the path, so its clients may leave it out of the body.
        if let Some(deployment) = self.deployment.take()
            && request.is_object()
            && request["model"].as_str().is_none_or(str::is_empty)
        {
            request["model"] = deployment.into();
        }
        // The script sees the real text. The journal and errors see it masked.
        let prompt = ModelRequest::read(api, &request);
        self.credentials.mask_request(&mut request);
        self.entry.body = to_raw_value(&request).ok();
        let prompt =
            prompt.map_err(|missing| ApiError::new(ApiErrorKind::Invalid, missing.to_string()))?;
        let shown = self
            .entry
            .prompt
            .insert(ModelRequest::read(api, &request).unwrap_or_default());

        let SelectedReply {
            number,
            reply,
            pacer,
        } = selector.choose(&prompt).map_err(|why| {
            ApiError::new(
                ApiErrorKind::Uncovered,
                format!("the mock model's script does not cover {shown}: {why}"),
            )
        })?;
        self.entry.outcome = RequestOutcome::Answered;
        self.entry.reply = Some(number);
        self.entry.fault = reply.fault;

        // The id is not seeded, since an agent may store ids across restarts.
        // OpenAI allows a call's id 40 characters.
        let id = Uuid::new_v4().simple().to_string()[..24].to_owned();
        let completion = Completion::new(reply, &prompt, body.len(), id, self.now.as_second());
        Ok(plan(
            reply,
            ApiWriter::new(api, completion, &request),
            pacer,
            prompt.stream,
        ))
    }

    pub fn record_error(&mut self, api_error: &ApiError) {
        if matches!(
            api_error.kind,
            ApiErrorKind::Uncovered | ApiErrorKind::NoRoute
        ) {
            self.entry.outcome = RequestOutcome::Uncovered;
        }
        self.entry.error = Some(api_error.message.clone());
    }
}
