//! Reads the signs that a timeout on the way ended a response: a round time, and a gateway's headers.

use std::fmt;
use std::time::Duration;

use a2alab_capture::{End, Ending, Response, TaskAfterwards};
use a2alab_wire::state::State;

use crate::exchange::ExchangeInfo;
use crate::text::seconds;
use crate::transcript::Transcript;

/// The timeouts that people and products set, in seconds, apart from whole minutes. A crash would hit
/// a shorter one by chance too often.
const USUAL_TIMEOUTS: [u64; 17] = [
    5, 10, 15, 20, 25, 29, 30, 40, 45, 50, 55, 90, 100, 150, 200, 230, 350,
];
/// How long before a timeout the end may be seen, since the last chunk may itself have been delayed.
const EARLY: Duration = Duration::from_millis(100);
/// How long after a timeout the end may be seen, in addition to a hundredth of that timeout.
const LATE: Duration = Duration::from_millis(200);

/// An end that came when a usual timeout would run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoundTime {
    /// It came this long after the last bytes.
    Silence(Duration),
    /// It came this long after the request.
    Total(Duration),
}

/// A kind of server that stands in front of an agent.
#[derive(Debug)]
pub struct Gateway {
    pub name: &'static str,
    /// Its timeouts, as its own manual names them.
    pub settings: &'static str,
    /// Words in `Server` or `Via` that show it.
    products: &'static [&'static str],
    /// The starts of the names of headers that show it.
    headers: &'static [&'static str],
}

/// The known gateways. Kong and APISIX come before nginx, which they are built on.
const GATEWAYS: &[Gateway] = &[
    Gateway {
        name: "Envoy",
        settings: "the route's `timeout` and `idle_timeout`",
        products: &["envoy"],
        headers: &["x-envoy-"],
    },
    Gateway {
        name: "Kong",
        settings: "the service's `read_timeout`",
        products: &["kong"],
        headers: &["x-kong-"],
    },
    Gateway {
        name: "APISIX",
        settings: "the upstream's `timeout.read`",
        products: &["apisix"],
        headers: &[],
    },
    Gateway {
        name: "nginx",
        settings: "`proxy_read_timeout`",
        products: &["nginx", "openresty"],
        headers: &[],
    },
    Gateway {
        name: "AWS API Gateway",
        settings: "the integration's timeout",
        products: &[],
        headers: &["x-amz-apigw-id", "apigw-requestid"],
    },
    Gateway {
        name: "an AWS load balancer",
        settings: "its idle timeout",
        products: &["awselb"],
        headers: &[],
    },
    Gateway {
        name: "CloudFront",
        settings: "the origin's response timeout",
        products: &["cloudfront"],
        headers: &["x-amz-cf-"],
    },
    Gateway {
        name: "Cloudflare",
        settings: "its proxy read timeout",
        products: &["cloudflare"],
        headers: &["cf-ray"],
    },
    Gateway {
        name: "Google's front end",
        settings: "the timeout of the Cloud Run service or the backend service",
        products: &["google"],
        headers: &[],
    },
    Gateway {
        name: "an Azure gateway",
        settings: "its request timeout",
        products: &["azure"],
        headers: &["x-azure-"],
    },
    Gateway {
        name: "Vercel",
        settings: "the function's `maxDuration`",
        products: &["vercel"],
        headers: &["x-vercel-"],
    },
    Gateway {
        name: "a proxy",
        settings: "its timeouts",
        products: &["caddy", "haproxy", "traefik", "varnish", "squid"],
        headers: &["via", "fly-request-id"],
    },
];

impl RoundTime {
    pub fn of(exchange: &ExchangeInfo, end: &End) -> Option<Self> {
        let ended = end.at?;
        let head_at = exchange.response.as_ref().and_then(|response| response.at);
        // A file that keeps no times of its chunks says nothing of a silence.
        let is_empty = exchange.body_sample.is_empty();
        let last_heard = if is_empty {
            head_at
        } else {
            exchange.last_chunk_at
        };
        let silence = last_heard.map(|at| ended.saturating_sub(at));
        match silence.filter(|silence| is_round(*silence)) {
            Some(silence) => Some(Self::Silence(silence)),
            None => is_round(ended).then_some(Self::Total(ended)),
        }
    }
}

impl fmt::Display for RoundTime {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Silence(time) => write!(out, "after {} of silence", seconds(time)),
            Self::Total(time) => write!(out, "{} after the request", seconds(time)),
        }
    }
}

fn is_round(time: Duration) -> bool {
    let whole_minutes = time.saturating_add(EARLY).as_secs() / 60;
    let timeouts = USUAL_TIMEOUTS
        .into_iter()
        .chain([whole_minutes.max(1) * 60]);
    timeouts.map(Duration::from_secs).any(|timeout| {
        let latest = timeout.saturating_add(LATE + timeout.min(Duration::from_secs(200)) / 100);
        (timeout - EARLY..=latest).contains(&time)
    })
}

impl Gateway {
    /// Returns the gateway that the response's headers show.
    pub fn of(response: &Response) -> Option<&'static Self> {
        GATEWAYS.iter().find(|gateway| {
            let mut headers = response.headers.iter();
            headers.any(|(name, value)| gateway.is_shown_by(name, value))
        })
    }

    fn is_shown_by(&self, name: &str, value: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let value = value.to_ascii_lowercase();
        let names_it = self.products.iter().any(|product| value.contains(product));
        (names_it && matches!(name.as_str(), "server" | "via"))
            || self.headers.iter().any(|start| name.starts_with(start))
    }
}

/// Whether the response ended before its turn did, and not by the agent's own choice.
///
/// Some gateways end a stream cleanly when they time out, so that takes both signs.
pub fn was_dropped(exchange: &ExchangeInfo, transcript: &Transcript, end: &End) -> bool {
    let Some(response) = &exchange.response else {
        return false;
    };
    if !response.is_success() || transcript.turn.end.is_some() || transcript.has_final_state() {
        return false;
    }
    match end.how {
        Ending::Cut => true,
        Ending::Closed => {
            response.is_event_stream()
                && RoundTime::of(exchange, end).is_some()
                && Gateway::of(response).is_some()
        }
        _ => false,
    }
}

/// Whether the agent finished the turn although nobody was listening.
pub fn finished_afterwards(end: &End) -> bool {
    let Some(TaskAfterwards::State(name)) = &end.task_afterwards else {
        return false;
    };
    let state = State::from_name(name);
    state.ends_turn() && !state.is_unsuccessful()
}

/// Says what became of the task, if the agent was asked.
pub fn describe_afterwards(end: &End) -> Option<String> {
    let what = match end.task_afterwards.as_ref()? {
        TaskAfterwards::NotFound => "no longer knew the task".to_owned(),
        TaskAfterwards::Unreachable => "could not be reached".to_owned(),
        TaskAfterwards::State(name) => match State::from_name(name) {
            State::Completed => "had finished the task".to_owned(),
            state if state.ends_turn() => format!("said that the task is {state}"),
            state => format!("had not finished the task, which is {state}"),
        },
    };
    Some(format!("asked afterwards, the agent {what}"))
}
