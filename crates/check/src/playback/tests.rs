use std::time::Duration;

use serde_json::json;

use super::*;

const TASK: &str =
    r#"data: {"task":{"id":"t","contextId":"c","status":{"state":"TASK_STATE_WORKING"}}}"#;
const DONE: &str = r#"data: {"statusUpdate":{"taskId":"t","contextId":"c","status":{"state":"TASK_STATE_COMPLETED"}}}"#;

fn chunk(text: &str, append: bool) -> String {
    let artifact = json!({"artifactId": "a", "parts": [{"text": text}]});
    let update = json!({"taskId": "t", "contextId": "c", "artifact": artifact, "append": append});
    format!("data: {}", json!({"artifactUpdate": update}))
}

fn frames(chunks: &[(&str, bool)], ending: &str) -> Vec<String> {
    let chunks = chunks.iter().map(|(text, append)| chunk(text, *append));
    [TASK.to_owned()]
        .into_iter()
        .chain(chunks)
        .chain([DONE.to_owned()])
        .map(|frame| frame + ending)
        .collect()
}

/// The body in chunks of `size` bytes, a millisecond apart.
fn records(body: &str, size: usize) -> Vec<Record> {
    let chunks = body.as_bytes().chunks(size).zip(0..);
    chunks
        .map(|(bytes, at)| {
            Record::Chunk(Chunk::new(Some(Duration::from_millis(at)), bytes.to_vec()))
        })
        .collect()
}

fn played(body: &str, size: usize) -> Playback {
    let ended = [
        records(body, size),
        vec![Record::End(End::new(None, Ending::Closed))],
    ]
    .concat();
    Playback::new(ended, &Options::default())
}

fn raws(playback: &Playback) -> Vec<String> {
    (1..)
        .map_while(|event| playback.raw(event))
        .map(|raw| raw.text)
        .collect()
}

#[test]
fn each_event_has_its_own_bytes_wherever_the_chunks_were_cut() {
    for ending in ["\n\n", "\r\n\r\n", "\r\r", "\n"] {
        let mut frames = frames(&[("Blå", false), ("bær", true)], ending);
        if ending != "\n" {
            frames[2].insert_str(0, &format!(": ping{ending}"));
        }
        for size in [1, 7, 10_000] {
            let playback = played(&frames.concat(), size);
            assert_eq!(raws(&playback), frames, "{ending:?} in chunks of {size}");
            assert_eq!(
                playback.raw(2).unwrap().range.unwrap().start,
                frames[0].len()
            );
            assert_eq!(playback.at(Moment::After(2), false).answer, "Blå");
        }
    }
}

#[test]
fn winding_back_shows_text_that_was_later_replaced() {
    let playback = played(
        &frames(&[("One", false), (" two", true), ("Three", false)], "\n\n").concat(),
        500,
    );
    let answers =
        [0, 1, 2, 3, 4, 99].map(|events| playback.at(Moment::After(events), false).answer);
    assert_eq!(answers, ["", "", "One", "One two", "Three", "Three"]);
    assert_eq!(
        answer_pieces(&playback.at(Moment::After(3), false)).collect::<Vec<_>>(),
        [("One", 2), (" two", 3)]
    );
    assert_eq!(
        answer_pieces(playback.run()).collect::<Vec<_>>(),
        [("Three", 4)]
    );
    let shown = |events, name| {
        playback
            .at(Moment::After(events), true)
            .clients
            .unwrap()
            .into_iter()
            .find(|view| view.client == name)
            .unwrap()
            .text
    };
    assert_eq!(
        [shown(4, "python-1"), shown(4, "join-everything")],
        ["Three", "One twoThree"]
    );
    for client in ["final-task", "last-artifact"] {
        assert_eq!([shown(4, client), shown(5, client)], ["", "Three"]);
    }
    assert_eq!(shown(5, "adk"), "");
}

#[test]
fn an_open_exchange_has_only_whole_events_and_is_not_blamed_for_being_open() {
    let body = frames(&[("One", false), (" two", true)], "\n\n")[..3].concat();
    let open = Playback::new(records(&body[..body.len() - 9], 50), &Options::default());
    let run = open.run();
    assert_eq!(
        (run.events, &*run.answer, run.findings.len()),
        (2, "One", 0)
    );
    assert_ne!(played(&body, 50).run().findings, []);
    let orphan = frames(&[("One", true)], "\n\n")[..2].concat();
    let open = Playback::new(records(&orphan, 50), &Options::default());
    assert_eq!(open.run().findings[0].rule, "append-without-artifact");
}

#[test]
fn a_credential_in_small_pieces_shows_at_no_moment_and_in_no_bytes() {
    let pieces = [
        "Use sk-", "Zq8", "Xw7V", "b6Nm", "5Lk4", "Jh3G", "f2Ds", " now",
    ];
    let chunks: Vec<_> = pieces
        .iter()
        .enumerate()
        .map(|(index, piece)| (*piece, index > 0))
        .collect();
    let playback = played(&frames(&chunks, "\n\n").concat(), 64);
    let moments =
        (0..=playback.run().events).map(|events| playback.at(Moment::After(events), true));
    let shown = moments.flat_map(|run| {
        run.clients
            .unwrap()
            .into_iter()
            .map(|view| view.text)
            .chain([run.answer])
    });
    let all: String = shown.chain(raws(&playback)).collect();
    assert!(
        pieces[2..7].iter().all(|piece| !all.contains(piece)),
        "{all}"
    );
    assert!(all.contains(r#"{"text":"****"}"#) && all.contains(r#"{"text":" now"}"#));
}
