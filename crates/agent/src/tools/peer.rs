//! Another agent: whether it is there, what it offers, and what came of the calls to it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::{Notes, lock};

const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(5);
/// How soon a peer is tried again while it is down, and while it is up.
const RETRY_PAUSE: Duration = Duration::from_millis(500);
const REFRESH_PAUSE: Duration = Duration::from_secs(10);
/// As many as OpenAI's API takes in one request.
const MOST_SKILLS: usize = 128;

/// The way to one peer. Errors are causes in words, with no credential in them.
pub trait Link: Send + Sync + 'static {
    /// Reads the peer's card afresh.
    fn discover(&self) -> BoxFuture<'_, Result<Vec<PeerSkill>, String>>;

    /// Dropping the future cancels the peer's task.
    fn call(&self, call: PeerCall) -> BoxFuture<'_, PeerOutcome>;
}

#[derive(Clone, Debug)]
pub struct PeerSkill {
    pub id: String,
    pub description: String,
}

#[derive(Debug)]
pub struct PeerCall {
    /// Unique to this call.
    pub operation_id: String,
    pub skill: String,
    pub prompt: String,
    /// The peer's task that the prompt answers.
    pub task: Option<String>,
    pub context: String,
    /// How many agents will have passed the request on.
    pub depth: u32,
}

#[derive(Debug)]
pub struct PeerOutcome {
    /// What the model is told.
    pub result: Result<String, String>,
    /// The rules that the peer's reply broke.
    pub findings: Vec<String>,
}

pub(super) struct Peer {
    pub name: String,
    link: Box<dyn Link>,
    notes: Notes,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// They stay while the peer is down, so that the model is told why a call fails.
    skills: Vec<PeerSkill>,
    error: Option<String>,
    calls: u64,
    last_findings: Vec<String>,
}

impl Peer {
    /// Tries it once now, and again for as long as it is wanted.
    pub async fn connect(name: String, link: Box<dyn Link>, notes: Notes) -> Arc<Self> {
        let peer = Arc::new(Self {
            name,
            link,
            notes,
            known: Mutex::default(),
        });
        peer.refresh().await;
        let watched = Arc::downgrade(&peer);
        tokio::spawn(async move {
            let mut since_refresh = Duration::ZERO;
            while let Some(peer) = watched.upgrade() {
                sleep(RETRY_PAUSE).await;
                since_refresh += RETRY_PAUSE;
                if since_refresh >= REFRESH_PAUSE || lock(&peer.known).error.is_some() {
                    peer.refresh().await;
                    since_refresh = Duration::ZERO;
                }
            }
        });
        peer
    }

    async fn refresh(&self) {
        let found = timeout(DISCOVERY_TIMEOUT, self.link.discover()).await;
        let found = found
            .map_err(|_| format!("its card did not come within {DISCOVERY_TIMEOUT:?}"))
            .flatten();
        let (name, mut known) = (&self.name, lock(&self.known));
        match (&found, &known.error) {
            (Ok(_), Some(_)) => self.notes.add(format!("the peer {name} is connected")),
            (Err(cause), None) => self.notes.add(format!(
                "the peer {name} is down, and will be tried again: {cause}"
            )),
            _ => {}
        }
        known.error = found
            .map(|skills| known.skills = skills.into_iter().take(MOST_SKILLS).collect())
            .err();
    }

    pub fn skills(&self) -> Vec<PeerSkill> {
        lock(&self.known).skills.clone()
    }

    pub fn state(&self) -> Value {
        let known = lock(&self.known);
        json!({
            "name": self.name,
            "state": if known.error.is_some() { "unreachable" } else { "connected" },
            "toolCount": known.skills.len(),
            "lastError": known.error,
            "calls": known.calls,
            "lastFindings": known.last_findings,
        })
    }

    pub async fn call(&self, call: PeerCall) -> Result<String, String> {
        lock(&self.known).calls += 1;
        let PeerOutcome { result, findings } = self.link.call(call).await;
        lock(&self.known).last_findings = findings;
        if let Err(cause) = &result {
            self.notes
                .add(format!("a call to the peer {} failed: {cause}", self.name));
            self.refresh().await;
        }
        result
    }

    /// Why a request that has come too far goes no further.
    pub fn refuse(&self, limit: u32) -> String {
        let cause = format!(
            "the request has reached the depth limit of {limit} agents, so they may be in a loop"
        );
        self.notes.add(format!(
            "the peer {} was not called: {cause} (limits.depth)",
            self.name
        ));
        cause
    }
}
