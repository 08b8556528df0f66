//! The webhook that the probes give to an agent.

use std::io;
use std::net::Ipv4Addr;

use a2alab_capture::{Chunk, Record};
use a2alab_check::Reader;
use a2alab_http::{Address, ListenAddress, Server};
use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::a2a::request::Webhook;
use a2alab_wire::protocols::Protocol;
use a2alab_wire::state::State;
use axum::Router;
use axum::body::Bytes;
use axum::extract::Path;
use axum::http::HeaderMap;
use axum::routing::post;
use tokio::net::TcpSocket;
use tokio::sync::mpsc;

/// The address on which to listen for push notifications.
#[derive(Clone, Debug)]
pub struct PushReceiver {
    pub host: String,
    pub port: u16,
    /// The webhook URL that the agent is given, if it cannot reach that address itself.
    pub url: Option<String>,
}

impl Default for PushReceiver {
    fn default() -> Self {
        Self {
            host: "127.0.0.1".to_owned(),
            port: 0,
            url: None,
        }
    }
}

/// What was read from one push notification.
pub(crate) struct Notification {
    /// The name of the webhook that it was posted to.
    pub webhook: String,
    pub task: Option<String>,
    pub state: Option<State>,
    pub token: Option<String>,
    pub authorization: Option<String>,
}

/// An address of ours for webhooks, which stays ours until this is dropped.
pub(crate) struct WebhookHost {
    /// It ends in a random segment, so that only the agent can post to it.
    base_url: String,
    notifications: mpsc::UnboundedReceiver<Notification>,
    _port: HeldPort,
}

enum HeldPort {
    Listening {
        _server: Server,
    },
    /// The port is bound, and refuses every connection.
    Reserved {
        _socket: TcpSocket,
    },
}

impl WebhookHost {
    /// Listens at `receiver`. With none, it only reserves a loopback port, and opens nothing.
    pub async fn start(receiver: Option<&PushReceiver>, protocol: A2aVariant) -> io::Result<Self> {
        let prefix = format!("/{}", uuid::Uuid::new_v4());
        let (sender, notifications) = mpsc::unbounded_channel();
        let (origin, port) = if let Some(receiver) = receiver {
            let router = router(&prefix, protocol, sender);
            let server = Server::start(&receiver.listen_address(), router).await?;
            let origin = receiver.url.clone().unwrap_or_else(|| server.url());
            (origin, HeldPort::Listening { _server: server })
        } else {
            let socket = TcpSocket::new_v4()?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            let origin = format!("http://{}", socket.local_addr()?);
            (origin, HeldPort::Reserved { _socket: socket })
        };
        Ok(Self {
            base_url: format!("{}{prefix}", origin.trim_end_matches('/')),
            notifications,
            _port: port,
        })
    }

    /// Returns a webhook whose notifications carry `name`.
    pub fn webhook(&self, name: &str) -> Webhook {
        Webhook {
            url: format!("{}/{name}", self.base_url),
            ..Webhook::default()
        }
    }

    /// Returns the next notification, unless none comes before `deadline`.
    pub async fn next_before(&mut self, deadline: tokio::time::Instant) -> Option<Notification> {
        let next = tokio::time::timeout_at(deadline, self.notifications.recv());
        next.await.ok().flatten()
    }
}

impl PushReceiver {
    fn listen_address(&self) -> ListenAddress {
        let mut address = ListenAddress::new(&self.host, self.port);
        if let Some(url) = &self.url
            && let Ok(Address(url)) = url.parse()
        {
            address
                .allowed_hosts
                .extend(url.domain().map(str::to_owned));
        }
        address
    }
}

/// Returns a router that reads each notification posted below `prefix` into the channel.
fn router(
    prefix: &str,
    protocol: A2aVariant,
    sender: mpsc::UnboundedSender<Notification>,
) -> Router {
    let receive = move |Path(webhook): Path<String>, headers: HeaderMap, body: Bytes| {
        let mut reader = Reader::expecting(Protocol::A2a(protocol), Default::default());
        reader.feed(&Record::Poll(Chunk::new(None, body)), |_| {});
        let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
        _ = sender.send(Notification {
            webhook,
            task: reader.ids().task,
            state: reader.task_state(),
            token: header("x-a2a-notification-token"),
            authorization: header("authorization"),
        });
        std::future::ready(())
    };
    Router::new().route(&format!("{prefix}/{{webhook}}"), post(receive))
}
