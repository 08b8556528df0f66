use a2alab_capture::{End, Ending, TaskAfterwards};

use crate::dropped::{self, Gateway, RoundTime};
use crate::rules::prelude::*;

declare_rule! {
    /// Something between the client and the agent dropped the connection before the reply was over.
    ///
    /// It takes one of three signs. The connection broke at a round time, such as 30 s after the request
    /// or after 60 s of silence. The headers show a gateway, such as Envoy or nginx. Or the agent, asked
    /// afterwards, had finished the task. A stream that ends cleanly needs both of the first two.
    ///
    /// With no sign, or if the agent had then forgotten the task, a crash is more likely, and that is
    /// `no-terminal-state`. A drop after the final status costs nothing, and is not reported.
    id: "connection-cut",
    level: Severity::Error,
    group: Group::Delivery,
    scope: Scope::Any,
    harm: Harm::InAnswer,
    inherited: Inherited::Failure,
    effect: "the answer breaks off or never comes, though the agent may have finished it",
    fix: "raise the timeouts of the proxy, gateway or load balancer in front of the agent",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if let Some(signs) = Signs::of(context) {
            let events = context.transcript.events;
            findings.report(&RULE, || {
                Draft::new(signs.message())
                    .in_event((events > 0).then_some(events))
                    .fix(signs.fix())
            });
        }
    }
}

/// What points at the way between the client and the agent.
struct Signs<'a> {
    end: &'a End,
    time: Option<RoundTime>,
    gateway: Option<&'static Gateway>,
}

impl<'a> Signs<'a> {
    fn of(context: &FinishContext<'a>) -> Option<Self> {
        let exchange = context.exchange;
        let end = exchange.end.as_ref()?;
        // Some dialects have no last event, so a clean end is a proper one.
        let may_end_so =
            end.how == Ending::Closed && !Scope::Specified.includes(context.detected.other());
        if may_end_so || !dropped::was_dropped(exchange, context.transcript, end) {
            return None;
        }
        let time = RoundTime::of(exchange, end);
        let gateway = exchange.response.as_ref().and_then(Gateway::of);
        // Behind a gateway, a crash also ends in a dropped connection.
        let seems_to_have_crashed = matches!(
            end.task_afterwards,
            Some(TaskAfterwards::NotFound | TaskAfterwards::Unreachable)
        );
        let points_at_the_way = time.is_some()
            || (gateway.is_some() && !seems_to_have_crashed)
            || dropped::finished_afterwards(end);
        points_at_the_way.then_some(Self { end, time, gateway })
    }

    fn message(&self) -> String {
        let mut message = match self.end.how {
            Ending::Cut => "the connection was cut".to_owned(),
            _ => "the stream was ended".to_owned(),
        };
        match (self.time, self.end.at) {
            (Some(time), _) => message += &format!(" {time}, a round time"),
            (None, Some(at)) => message += &format!(" after {}", seconds(at)),
            (None, None) => message += " before the reply was over",
        }
        if let Some(gateway) = self.gateway {
            message += &format!(", behind {}", gateway.name);
        }
        if let Some(afterwards) = dropped::describe_afterwards(self.end) {
            message += &format!("; {afterwards}");
        }
        message
    }

    fn fix(&self) -> String {
        let setting = match self.gateway {
            Some(gateway) => format!("{} in {}", gateway.settings, gateway.name),
            None => "the timeout of the proxy, gateway or load balancer in front of the agent"
                .to_owned(),
        };
        match self.time {
            Some(RoundTime::Silence(_)) => format!(
                "this looks like an idle timeout on the way: raise {setting}, or have the agent send a keep-alive comment every few seconds"
            ),
            Some(RoundTime::Total(_)) => format!(
                "this looks like a timeout on the whole request, and not like the agent's code: raise {setting}"
            ),
            None if dropped::finished_afterwards(self.end) => format!(
                "the agent's work went on, so look at the way: check {setting}; a client can get the task, or subscribe to it again"
            ),
            None => format!(
                "check {setting}; if that does not explain the time, look in the agent's log for a crash"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::lifecycle::no_terminal_state;
    use crate::testing::*;

    /// Builds a stream that has a chunk every half second, and then `silence`.
    fn unfinished(header: (&str, &str), streaming: f64, silence: f64) -> Stream {
        let mut stream = stream().artifact("a", "Counting");
        let chunks = (streaming * 2.0).ceil();
        for number in 0..chunks as u32 {
            stream = stream
                .after(streaming / chunks)
                .append(&format!(" {number}"));
        }
        stream
            .after(silence)
            .served(200, &[("content-type", "text/event-stream"), header])
    }

    fn finding(stream: Stream, rule: &Rule) -> Option<crate::report::Finding> {
        stream
            .run()
            .findings
            .into_iter()
            .find(|finding| finding.is(rule))
    }

    const UVICORN: (&str, &str) = ("server", "uvicorn");

    #[test]
    fn a_round_time_or_a_gateway_points_at_the_way() {
        for (header, streaming, silence, ending, fix) in [
            (
                ("Server", "istio-envoy"),
                14.7,
                0.32,
                Ending::Cut,
                "whole request, and not like the agent's code: raise the route's",
            ),
            (
                ("server", "nginx/1.27.0"),
                2.3,
                60.01,
                Ending::Cut,
                "idle timeout on the way: raise `proxy_read_timeout` in nginx",
            ),
            (UVICORN, 29.4, 0.8, Ending::Cut, "whole request"),
            (UVICORN, 3.3, 240.9, Ending::Cut, "idle timeout"),
            (
                ("cf-ray", "8a1b-OSL"),
                3.3,
                0.1,
                Ending::Cut,
                "in Cloudflare; if that does not",
            ),
            (("via", "1.1 edge-7"), 12.0, 0.4, Ending::Cut, "in a proxy"),
            (
                ("x-vercel-id", "arn1::x"),
                59.9,
                0.3,
                Ending::Closed,
                "`maxDuration`",
            ),
        ] {
            let stream = || unfinished(header, streaming, silence).ending(ending);
            let found = finding(stream(), &RULE).expect(fix);
            assert!(found.fix.contains(fix), "{}", found.fix);
            assert_eq!(finding(stream(), &no_terminal_state::RULE), None, "{fix}");
        }
    }

    #[test]
    fn with_no_such_sign_the_agent_did_not_finish() {
        for (header, streaming, silence, ending) in [
            (UVICORN, 3.3, 0.1, Ending::Cut),
            (UVICORN, 2.0, 0.0, Ending::Cut),
            (UVICORN, 31.0, 0.4, Ending::Cut),
            (UVICORN, 29.9, 0.1, Ending::Closed),
            (("x-powered-by", "nginx fans"), 3.3, 0.1, Ending::Cut),
            (("server", "envoy"), 3.3, 0.1, Ending::Closed),
            (("server", "envoy"), 29.9, 0.1, Ending::TimedOut),
        ] {
            let stream = || unfinished(header, streaming, silence).ending(ending);
            assert_eq!(finding(stream(), &RULE), None, "{header:?} {streaming}");
            assert!(finding(stream(), &no_terminal_state::RULE).is_some());
        }
    }

    #[test]
    fn a_drop_after_the_last_word_is_no_fault() {
        for state in [Completed, InputRequired] {
            let stream = unfinished(("server", "envoy"), 9.9, 0.1).say(state, "Anything else?");
            assert_eq!(finding(stream.ending(Ending::Cut), &RULE), None);
        }
    }
}
