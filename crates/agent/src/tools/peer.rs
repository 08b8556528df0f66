//! Tracks a peer: whether it is reachable, which skills it has, and how the calls to it went.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::notes::OperatorNotes;
use crate::peer::{PeerCall, PeerCallResult, PeerClient, PeerError, PeerSkill};

const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(5);
/// How often the card of a peer that is down is requested.
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// How often the card of a peer that is up is requested.
const REFRESH_INTERVAL: Duration = Duration::from_secs(10);
/// The most skills that are taken from a card. OpenAI's API takes no more tools in one request.
const MAX_SKILLS: usize = 128;

/// A peer whose card is read again and again in the background.
pub(super) struct MonitoredPeer {
    pub client: PeerClient,
    notes: OperatorNotes,
    health: Mutex<PeerHealth>,
}

#[derive(Default)]
struct PeerHealth {
    /// The skills last seen. They stay while the peer is down, so that the model can still call
    /// them and learn why that fails.
    skills: Vec<PeerSkill>,
    /// Why the card could not be read the last time, or `None` if the peer is up.
    error: Option<PeerError>,
    calls: u64,
    /// The rules that the latest reply broke.
    last_findings: Vec<String>,
}

impl MonitoredPeer {
    /// Tries the peer once now, and goes on trying in the background until it is dropped.
    pub async fn connect(client: PeerClient, notes: OperatorNotes) -> Arc<Self> {
        let peer = Arc::new(Self {
            client,
            notes,
            health: Mutex::default(),
        });
        peer.refresh().await;
        tokio::spawn(Self::keep_refreshing(Arc::downgrade(&peer)));
        peer
    }

    async fn keep_refreshing(peer: Weak<Self>) {
        let mut since_refresh = Duration::ZERO;
        while let Some(peer) = peer.upgrade() {
            sleep(RETRY_INTERVAL).await;
            since_refresh += RETRY_INTERVAL;
            let is_down = peer.health.lock().error.is_some();
            if is_down || since_refresh >= REFRESH_INTERVAL {
                peer.refresh().await;
                since_refresh = Duration::ZERO;
            }
        }
    }

    /// Reads the peer's card, and adds a note if the peer has come up or gone down.
    async fn refresh(&self) {
        let discovered = timeout(DISCOVERY_TIMEOUT, self.client.discover())
            .await
            .unwrap_or(Err(PeerError::CardTimeout(DISCOVERY_TIMEOUT)));
        let name = self.name();
        let mut health = self.health.lock();
        let was_down = health.error.is_some();
        match discovered {
            Ok(mut skills) => {
                if was_down {
                    self.notes.add(format!("the peer {name} is connected"));
                }
                skills.truncate(MAX_SKILLS);
                health.skills = skills;
                health.error = None;
            }
            Err(error) => {
                if !was_down {
                    self.notes.add(format!(
                        "the peer {name} is down, and will be tried again: {error}"
                    ));
                }
                health.error = Some(error);
            }
        }
    }

    pub fn name(&self) -> &str {
        self.client.name()
    }

    pub fn skills(&self) -> Vec<PeerSkill> {
        self.health.lock().skills.clone()
    }

    /// Describes the peer for the health route.
    pub fn health(&self) -> Value {
        let health = self.health.lock();
        json!({
            "name": self.name(),
            "state": if health.error.is_some() { "unreachable" } else { "connected" },
            "toolCount": health.skills.len(),
            "lastError": health.error.as_ref().map(PeerError::to_string),
            "calls": health.calls,
            "lastFindings": health.last_findings,
        })
    }

    /// Calls the peer. After a failure, it checks at once whether the peer is still up.
    pub async fn call(&self, call: PeerCall) -> Result<String, PeerError> {
        self.health.lock().calls += 1;
        let PeerCallResult { result, findings } = self.client.call(call).await;
        self.health.lock().last_findings = findings;
        if let Err(error) = &result {
            let name = self.name();
            self.notes
                .add(format!("a call to the peer {name} failed: {error}"));
            self.refresh().await;
        }
        result
    }
}
