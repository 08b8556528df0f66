//! Turns a request's body into a response plan, and fills in the request's journal entry.

use a2alab_http::player::ResponsePlan;
use axum::http::StatusCode;
use jiff::Timestamp;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::api::{Api, Endpoint, Framing};
use crate::api_error::{ApiError, ApiErrorKind};
use crate::completion::{Completion, estimated_tokens};
use crate::credentials::Credentials;
use crate::journal::{ModelJournalEntry, RequestOutcome};
use crate::json::{field, first_given};
use crate::plan::plan;
use crate::prompt::ModelRequest;
use crate::selector::{ReplySelector, SelectedReply};
use crate::structured::OutputFormat;
use crate::writer::ApiWriter;
use crate::{content, embeddings};

/// One request to the mock model, while it is being answered.
pub(crate) struct ModelCall {
    pub credentials: Credentials,
    pub entry: ModelJournalEntry,
    /// The model that a Gemini path names, or the deployment in an Azure path.
    pub model_in_path: Option<String>,
    pub now: Timestamp,
}

impl ModelCall {
    /// Plans the response to the request in `body`.
    pub fn plan(
        &mut self,
        selector: &ReplySelector,
        endpoint: Endpoint,
        body: &[u8],
    ) -> Result<ResponsePlan, ApiError> {
        let mut request: Value = serde_json::from_slice(body)
            .map_err(|error| ApiError::invalid(format!("the request is not JSON: {error}")))?;
        // Azure takes the model from the path, so its clients may leave it out of the body.
        if let Some(deployment) = &self.model_in_path
            && endpoint.api() != Some(Api::Gemini)
            && request.is_object()
            && request["model"].as_str().is_none_or(str::is_empty)
        {
            request["model"] = deployment.as_str().into();
        }
        let document = match endpoint {
            Endpoint::Generate(api, framing) => {
                return self.generate(selector, api, framing, request, body.len());
            }
            Endpoint::CountTokens(api) => self.count_tokens(api, &request, body.len()),
            Endpoint::Embed(api) => self
                .model(endpoint.api(), &request)
                .and_then(|model| embeddings::answer(api, model, &request)),
        };
        self.keep_masked(&mut request);
        let document = document?;
        self.entry.outcome = RequestOutcome::Answered;
        Ok(ResponsePlan::of_json(StatusCode::OK, document))
    }

    /// Selects the reply from the script, and plans how it is sent.
    fn generate(
        &mut self,
        selector: &ReplySelector,
        api: Api,
        framing: Option<Framing>,
        mut request: Value,
        request_size: usize,
    ) -> Result<ResponsePlan, ApiError> {
        // The script sees the real text. The journal and errors see it masked.
        let prompt = self.prompt(api, framing, &request);
        let format = OutputFormat::read(api, &request);
        self.keep_masked(&mut request);
        let prompt = prompt?;
        let mut shown = self.prompt(api, framing, &request).unwrap_or_default();
        shown.model = self.credentials.masked(&shown.model);
        let shown = self.entry.prompt.insert(shown);
        let uncovered = |why: String| {
            let message = format!("the mock model's script does not cover {shown}: {why}");
            ApiError::new(ApiErrorKind::Uncovered, message)
        };

        let SelectedReply {
            number,
            reply,
            pacer,
        } = (selector.choose(&prompt)).map_err(|why| uncovered(why.to_string()))?;
        self.entry.reply = Some(number);
        // The id is not seeded, since an agent may store ids across restarts.
        // OpenAI allows a call's id 40 characters.
        let id = Uuid::new_v4().simple().to_string()[..24].to_owned();
        let blocks = content::blocks(reply, &prompt, format.as_ref(), &id).map_err(|why| {
            uncovered(format!(
                "no value can be made up for the request's schema, since {why}; \
                 give reply {number} a `json`"
            ))
        })?;
        self.entry.outcome = RequestOutcome::Answered;
        self.entry.fault = reply.fault;

        let framing = framing.unwrap_or(if prompt.stream {
            Framing::Sse
        } else {
            Framing::Document
        });
        let created = self.now.as_second();
        let completion = Completion::new(reply, prompt.model, blocks, request_size, id, created);
        let writer = ApiWriter::new(api, framing, completion, &request);
        Ok(plan(reply, writer, pacer))
    }

    /// Returns the body with the count of input tokens that a reply to this request would report.
    fn count_tokens(&self, api: Api, request: &Value, size: usize) -> Result<String, ApiError> {
        let wrapped = first_given([field(request, "generateContentRequest")]);
        self.prompt(api, None, wrapped.unwrap_or(request))?;
        let name = match api {
            Api::Gemini => "totalTokens",
            _ => "input_tokens",
        };
        Ok(json!({name: estimated_tokens(size)}).to_string())
    }

    fn prompt(
        &self,
        api: Api,
        framing: Option<Framing>,
        request: &Value,
    ) -> Result<ModelRequest, ApiError> {
        let mut prompt = ModelRequest::read(api, request)
            .map_err(|missing| ApiError::invalid(missing.to_string()))?;
        if let Some(framing) = framing {
            prompt.model = self.model(Some(api), request)?.to_owned();
            prompt.stream = framing != Framing::Document;
        }
        Ok(prompt)
    }

    fn model<'a>(&'a self, api: Option<Api>, request: &'a Value) -> Result<&'a str, ApiError> {
        let model = match api {
            Some(Api::Gemini) => self.model_in_path.as_deref(),
            _ => request["model"].as_str(),
        };
        model.ok_or_else(|| ApiError::invalid("the request needs `model`, a string"))
    }

    /// Masks the request's credentials, and puts it in the journal entry.
    fn keep_masked(&mut self, request: &mut Value) {
        self.credentials.mask_request(request);
        self.entry.body = to_raw_value(request).ok();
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
