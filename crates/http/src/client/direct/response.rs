//! Reads an HTTP/1.1 response from a socket, and keeps no buffer between reads.

use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderName, Response, StatusCode, Version};
use http_body::{Body, Frame};
use tokio::io::{AsyncRead, ReadBuf};

use super::framing::Framing;
use super::{Dialer, Socket};
use crate::serve::header_items;

const MAX_HEAD_SIZE: usize = 64 * 1024;
const MAX_HEADERS: usize = 100;
const READ_SIZE: usize = 16 * 1024;

/// Reads the head of a response. The body that it returns reads the rest from the socket.
pub async fn read(
    mut socket: Socket,
    dialer: Arc<Dialer>,
    host: String,
) -> io::Result<reqwest::Response> {
    let mut received = Vec::new();
    let mut start = 0;
    let head = loop {
        if let Some((head, length)) = parse_head(&received[start..])? {
            start += length;
            if head.status().is_informational() {
                continue;
            }
            break head;
        }
        if received.len() > MAX_HEAD_SIZE {
            return Err(io::Error::other("the response head is too large"));
        }
        let more = |context: &mut Context<'_>| {
            poll_bytes(&mut socket, context, |bytes| {
                received.extend_from_slice(bytes);
                bytes.len()
            })
        };
        if std::future::poll_fn(more).await? == 0 {
            return Err(io::Error::other(
                "connection closed before message completed",
            ));
        }
    };
    let header_lists = |name: HeaderName, word: &str| {
        header_items(head.headers(), name.as_str()).any(|item| item.eq_ignore_ascii_case(word))
    };
    let mut framing = match head.headers().get(CONTENT_LENGTH) {
        _ if matches!(head.status().as_u16(), 204 | 304) => Framing::Done,
        _ if header_lists(TRANSFER_ENCODING, "chunked") => Framing::CHUNKED,
        Some(length) => {
            let length = length.to_str().ok().and_then(|length| length.parse().ok());
            Framing::of_length(length.ok_or_else(|| io::Error::other("invalid content-length"))?)
        }
        None => Framing::UntilClose,
    };
    // A server whose handler has crashed may close the connection without saying so.
    let is_reusable = head.version() == Version::HTTP_11
        && !header_lists(CONNECTION, "close")
        && head.status() != StatusCode::INTERNAL_SERVER_ERROR;
    let early = framing.decode(&received[start..]);
    let body = SocketBody {
        socket: Some(socket),
        framing,
        early,
        pool: is_reusable.then_some((dialer, host)),
    };
    Ok(head.map(|()| reqwest::Body::wrap(body)).into())
}

/// Parses the head and returns it with its length, once all of it has come.
fn parse_head(bytes: &[u8]) -> io::Result<Option<(Response<()>, usize)>> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut parsed = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(length) = parsed.parse(bytes).map_err(io::Error::other)? else {
        return Ok(None);
    };
    let version = if parsed.version == Some(1) {
        Version::HTTP_11
    } else {
        Version::HTTP_10
    };
    let head = Response::builder()
        .version(version)
        .status(parsed.code.unwrap_or_default());
    let head = parsed
        .headers
        .iter()
        .fold(head, |head, header| head.header(header.name, header.value));
    Ok(Some((head.body(()).map_err(io::Error::other)?, length)))
}

/// Passes the bytes that have arrived to `take`. They are empty once the server has closed.
fn poll_bytes<T>(
    socket: &mut Socket,
    context: &mut Context<'_>,
    take: impl FnOnce(&[u8]) -> T,
) -> Poll<io::Result<T>> {
    let mut space = [const { MaybeUninit::uninit() }; READ_SIZE];
    let mut buffer = ReadBuf::uninit(&mut space);
    Pin::new(socket)
        .poll_read(context, &mut buffer)
        .map_ok(|()| take(buffer.filled()))
}

struct SocketBody {
    socket: Option<Socket>,
    framing: Framing,
    /// The data that came with the head.
    early: Vec<u8>,
    /// The dialer and host to which the socket is returned once the body is whole.
    pool: Option<(Arc<Dialer>, String)>,
}

impl Body for SocketBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let Self {
            socket,
            framing,
            early,
            pool,
        } = self.get_mut();
        let mut data = std::mem::take(early);
        while data.is_empty() {
            match (&*framing, &mut *socket) {
                (Framing::Invalid(cause), _) => {
                    return Poll::Ready(Some(Err(io::Error::other(*cause))));
                }
                (Framing::Done | Framing::DoneAndUnusable, _) | (_, None) => {
                    if let Some(socket) = socket.take()
                        && *framing == Framing::Done
                        && let Some((dialer, host)) = pool.take()
                    {
                        dialer.return_to_pool(host, socket);
                    }
                    return Poll::Ready(None);
                }
                (_, Some(socket)) => {
                    let take = |bytes: &[u8]| {
                        if bytes.is_empty() {
                            framing.close()
                        } else {
                            data = framing.decode(bytes)
                        }
                    };
                    ready!(poll_bytes(socket, context, take))?;
                }
            }
        }
        Poll::Ready(Some(Ok(Frame::data(data.into()))))
    }
}
