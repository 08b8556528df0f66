//! Plays the mock straight into the rules, on a simulated clock.

use std::time::Duration;

use a2alab_capture::{Chunk, End, Ending, Record, Request, Response};
use a2alab_check::conventions::ActiveConventions;
use a2alab_check::report::{ProtocolName, Run};
use a2alab_check::{Options, Session, rules};
use a2alab_http::serve::event_stream_plan;
use a2alab_server::{ResponseWriter, TaskUpdate};
use a2alab_wire::a2a::request::{A2aRequest, Outgoing, Waiting};
use a2alab_wire::a2a::types::{Ids, Item, Message, Task};
use jiff::Timestamp;

use super::turn::{ScriptedTurn, TurnPosition};
use super::*;

/// Leaves out gRPC, which is tested over real connections.
fn on_http(protocol: &A2aVariant) -> bool {
    *protocol != A2aVariant::GRPC
}

fn check(mock: &MockAgent, protocol: A2aVariant, stream: bool, options: Options) -> Run {
    let message = Message::of_text("m", true, "hi");
    let waiting = if stream {
        Waiting::Stream
    } else {
        Waiting::Block
    };
    let written = A2aRequest::Send(Outgoing {
        message: message.clone(),
        waiting,
        ..Outgoing::default()
    })
    .write(protocol, None, "1");
    let ids = Ids {
        task: Some("t".into()),
        context: Some("c".into()),
    };
    let task = Task {
        ids: ids.clone(),
        ..Task::default()
    };
    let turn = ScriptedTurn::new(
        mock.replies[0].turns[0].clone(),
        task,
        message,
        Timestamp::UNIX_EPOCH,
    );
    let writer = ResponseWriter {
        protocol,
        rpc_id: "1".into(),
    };
    let mut position = TurnPosition::default();
    let faults = turn.script.transport_faults.clone();
    let head = event_stream_plan(futures_util::stream::empty())
        .with_faults(faults)
        .head;
    let mut how = Ending::Closed;
    let (media_type, frames): (_, Vec<_>) = if stream {
        let next = || {
            let due = turn.due(position)?;
            let update = turn.next(&mut position)?;
            if let TaskUpdate::Cut = update {
                how = Ending::Cut;
                return None;
            }
            Some((due, writer.frame(&ids, update)))
        };
        (
            head.headers["content-type"].to_str().unwrap(),
            std::iter::from_fn(next).collect(),
        )
    } else {
        let task = Item::Task(turn.task_after(Duration::MAX).0);
        (
            "application/json",
            vec![(
                Duration::ZERO,
                writer.result(writer.item(&ids, &task)).to_string(),
            )],
        )
    };

    let mut session = Session::new(Arc::new(options));
    session.feed(Record::Request(Request {
        method: written.method.into(),
        url: format!("http://mock/{}", written.route),
        body: written.body,
        protocol: Some(Protocol::A2a(protocol).tag()),
        ..Request::default()
    }));
    let mut headers = vec![("content-type".to_owned(), media_type.to_owned())];
    if let Some(server) = head.headers.get("server") {
        headers.push(("server".to_owned(), server.to_str().unwrap().to_owned()));
    }
    session.feed(Record::Response(Response {
        at: None,
        http_version: String::new(),
        injected: None,
        status: mock.replies[0].turns[0].status.as_u16(),
        headers,
    }));
    let mut now = Duration::ZERO;
    for (due, frame) in frames {
        if due > Duration::from_secs(60) {
            how = Ending::LeftOpen;
            break;
        }
        now = due;
        session.feed(Record::Chunk(Chunk::new(Some(now), frame)));
    }
    session.feed(Record::End(End::new(Some(now), how))).unwrap()
}

#[test]
fn the_plain_reply_passes_every_rule_in_every_protocol() {
    for chunks in [None, Some(1), Some(500)] {
        let mock = MockAgent::new(MockConfig {
            chunks,
            ..MockConfig::default()
        })
        .unwrap();
        for (protocol, stream) in A2aVariant::all()
            .filter(on_http)
            .flat_map(|protocol| [(protocol, true), (protocol, false)])
        {
            let run = check(&mock, protocol, stream, Options::default());
            assert_eq!(run.findings, [], "{protocol}");
            assert_eq!(
                (run.protocol, run.state.as_deref()),
                (Some(ProtocolName::A2a(protocol.version)), Some("completed"))
            );
            assert_eq!(
                run.answer.split_whitespace().count(),
                chunks.map_or(15, |chunks| chunks as usize)
            );
        }
    }
}

#[test]
fn every_rule_has_a_fault_that_fires_it_and_no_other() {
    let about_agents = rules::ALL.iter().filter(|rule| {
        !matches!(
            rule.group,
            rules::Group::Requests | rules::Group::Conversations | rules::Group::Hops
        ) && rule.scope.includes(None)
    });
    for (rule, chunks) in
        about_agents.flat_map(|rule| [None, Some(1), Some(60)].map(|chunks| (rule, chunks)))
    {
        let faults = vec![
            RuleFault::for_rule(rule.id).unwrap_or_else(|| panic!("{} has no fault", rule.id)),
        ];
        let mock = MockAgent::new(MockConfig {
            faults,
            chunks,
            ..MockConfig::default()
        })
        .unwrap();
        for protocol in mock
            .config
            .protocols
            .iter()
            .filter(|protocol| on_http(protocol))
        {
            let mut options = Options::default();
            if rule.id == "required-artifact-missing" {
                options.conventions = ActiveConventions::exactly(vec![
                    a2alab_check::yaml::parse(b"required_artifacts: [answer]").unwrap(),
                ]);
            }
            let fired: Vec<_> = check(&mock, *protocol, true, options)
                .findings
                .iter()
                .map(|finding| finding.rule)
                .collect();
            assert_eq!(fired, [rule.id], "{protocol} with {chunks:?} chunks");
        }
    }
}

#[test]
fn any_two_faults_can_be_planted_together() {
    for (first, second) in
        RuleFault::all().flat_map(|first| RuleFault::all().map(move |second| (first, second)))
    {
        let mock = MockAgent::new(MockConfig {
            faults: vec![first, second],
            ..MockConfig::default()
        })
        .unwrap();
        let run = check(&mock, mock.config.protocols[0], true, Options::default());
        assert!(run.events > 0, "{} with {}", first.rule, second.rule);
    }
}

#[test]
fn no_fault_in_the_answer_is_said_to_hurt_nobody() {
    use rules::Group::{Chunks, Content};
    // These show only while the answer streams, or in a client that no mirror stands for.
    let unseen = [
        "ambiguous-text",
        "answer-mismatch",
        "chunk-after-last",
        "last-chunk-missing",
    ];
    for fault in RuleFault::all() {
        let mock = MockAgent::new(MockConfig {
            faults: vec![fault],
            ..MockConfig::default()
        })
        .unwrap();
        let rule = rules::Rule::find(fault.rule).unwrap();
        let cuts_the_answer = matches!(
            rule.id,
            "truncated-stream" | "no-terminal-state" | "rpc-error"
        );
        let must_hurt = (cuts_the_answer || matches!(rule.group, Chunks | Content))
            && !unseen.contains(&rule.id);
        for protocol in mock.config.protocols.iter().copied().filter(on_http) {
            for finding in check(&mock, protocol, true, Options::default()).findings {
                let hurt = finding.hurts.map(|clients| clients.len());
                assert!(!must_hurt || hurt > Some(0), "{} on {protocol}", rule.id);
                let may_spare_all = matches!(rule.group, rules::Group::Protocol);
                assert!(
                    may_spare_all || hurt != Some(0),
                    "{} on {protocol}",
                    rule.id
                );
            }
        }
    }
}
