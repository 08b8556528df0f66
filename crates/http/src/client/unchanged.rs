//! Sends a request that another client wrote.

use bytes::Bytes;
use reqwest::header::AUTHORIZATION;

use super::{Broken, Http, Outbound};
use crate::credentials::sensitive;

impl Http {
    /// Sends it once, with `body` byte for byte. A redirect or a refusal is that client's to deal with.
    pub async fn send_unchanged(
        &self,
        request: &Outbound,
        body: Bytes,
    ) -> Result<reqwest::Response, Broken> {
        let (client, token) = self.prepare(request).await?;
        let (url, mut headers) = self.dressed(request);
        if let Some(Ok(bearer)) = token.map(|token| sensitive(&format!("Bearer {token}"))) {
            headers.insert(AUTHORIZATION, bearer);
        }
        let builder = client.request(request.method.clone(), url).headers(headers);
        let builder = if body.is_empty() {
            builder
        } else {
            builder.body(body)
        };
        builder.send().await.map_err(|error| self.broken(error))
    }
}
