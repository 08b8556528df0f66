//! Fetches small responses that are not recorded, such as a file or a set of keys.

use a2alab_capture::mask::Mask;
use a2alab_capture::{Ending, MIB};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_TYPE};
use reqwest::{Response, StatusCode};
use url::Url;

use super::{HttpClient, OutgoingRequest};
use crate::error::TransportError;
use crate::serve::{EVENT_STREAM, header};

/// Why a download gave no body.
#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("timed out")]
    TimedOut,
    #[error("HTTP {0}")]
    Status(StatusCode),
    #[error(transparent)]
    Transport(#[from] TransportError),
}

impl HttpClient {
    /// Returns the status and up to `limit` bytes of body.
    ///
    /// An event stream gives an empty body, since a catch-all route may answer with an endless one.
    pub async fn download(
        &self,
        mut request: OutgoingRequest,
        limit: usize,
    ) -> Result<(StatusCode, Vec<u8>), TransportError> {
        request.headers.remove(ACCEPT_ENCODING);
        let response = self.send(&mut request).await?;
        let status = response.status();
        if is_event_stream(&response) {
            return Ok((status, Vec::new()));
        }
        let Some(body) = read_body(response, limit, &self.mask).await? else {
            let detail = format!("it is larger than {} MiB", limit / MIB);
            return Err(TransportError::new(Ending::TooLarge, detail));
        };
        Ok((status, body))
    }

    /// Returns the body of a successful GET, within the timeout of the settings.
    pub async fn get(&self, url: Url, limit: usize) -> Result<Vec<u8>, DownloadError> {
        let download = self.download(OutgoingRequest::get(url), limit);
        let result = tokio::time::timeout(self.settings.timeout, download).await;
        let (status, body) = result.map_err(|_| DownloadError::TimedOut)??;
        if !status.is_success() {
            return Err(DownloadError::Status(status));
        }
        Ok(body)
    }
}

/// Reads a whole body, or returns `None` as soon as it is past `limit`. `mask` is for an error's text.
pub async fn read_body(
    mut response: Response,
    limit: usize,
    mask: &Mask,
) -> Result<Option<Vec<u8>>, TransportError> {
    let mut body = Vec::new();
    while let Some(bytes) = response
        .chunk()
        .await
        .map_err(|error| TransportError::of(error, mask))?
    {
        if body.len() + bytes.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&bytes);
    }
    Ok(Some(body))
}

fn is_event_stream(response: &Response) -> bool {
    let content_type = header(response.headers(), CONTENT_TYPE.as_str()).unwrap_or_default();
    let media_type = content_type.split(';').next().unwrap_or_default();
    media_type.trim().eq_ignore_ascii_case(EVENT_STREAM)
}
