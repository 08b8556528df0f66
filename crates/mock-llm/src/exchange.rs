//! From a request's body to its performance, noting in a journal entry what became of it.

use jiff::Timestamp;
use serde_json::Value;
use serde_json::value::to_raw_value;
use uuid::Uuid;

use crate::answer::Answer;
use crate::api::Writer;
use crate::credentials::Credentials;
use crate::director::{Choice, Director};
use crate::failure::{Cause, Failure};
use crate::journal::{Entry, Outcome};
use crate::performance::Performance;
use crate::{Api, Prompt};

pub(crate) struct Exchange {
    pub credentials: Credentials,
    pub entry: Entry,
    pub now: Timestamp,
}

impl Exchange {
    pub fn play(
        &mut self,
        director: &Director,
        api: Api,
        body: &[u8],
    ) -> Result<Performance, Failure> {
        let mut request: Value = serde_json::from_slice(body).map_err(|error| {
            Failure::new(Cause::Invalid, format!("the request is not JSON: {error}"))
        })?;
        // The script sees the real text. The journal and errors see it masked.
        let prompt = Prompt::read(api, &request);
        self.credentials.mask_request(&mut request);
        self.entry.body = to_raw_value(&request).ok();
        let prompt = prompt.map_err(|message| Failure::new(Cause::Invalid, message))?;
        let shown = self
            .entry
            .prompt
            .insert(Prompt::read(api, &request).unwrap_or_default());

        let Choice {
            number,
            reply,
            pacer,
        } = director.choose(&prompt).map_err(|why| {
            Failure::new(
                Cause::Uncovered,
                format!("the mock model's script does not cover {shown}: {why}"),
            )
        })?;
        self.entry.outcome = Outcome::Answered;
        self.entry.reply = Some(number);
        self.entry.fault = reply.fault;

        // Not seeded, since an agent may store ids across restarts. OpenAI allows a call's id 40 characters.
        let id = Uuid::new_v4().simple().to_string()[..24].to_owned();
        let answer = Answer::new(reply, &prompt, body.len(), id, self.now.as_second());
        Ok(Performance::new(
            reply,
            Writer::new(api, answer, &request),
            pacer,
            prompt.stream,
        ))
    }

    pub fn note(&mut self, failure: &Failure) {
        if matches!(failure.cause, Cause::Uncovered | Cause::NoRoute) {
            self.entry.outcome = Outcome::Uncovered;
        }
        self.entry.error = Some(failure.message.clone());
    }
}
