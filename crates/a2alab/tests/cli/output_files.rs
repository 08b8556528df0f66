//! No output destroys a file: not an input, not another output, and not its own last good version.

use crate::support::{Canned, Lab, chunk, completed, refusing_address, task, testdata};

/// Valid as a message, as data and as a file to attach.
const PRECIOUS: &str = "{\"keep\": \"me\"}";

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn an_output_that_is_also_an_input_or_an_output_is_refused_before_any_request() {
    let lab = Lab::new();
    let agent = Canned::agent(|exchange| exchange.answer("Hello."));
    std::fs::create_dir(lab.path("in")).unwrap();
    let suite = |rest: &str| format!("agent: {}\n{rest}", agent.url);
    lab.write(
        "attaches.yaml",
        suite("cases: [{name: a, steps: [{send: Hi, files: in/f.json}]}]"),
    );
    let with_service = |service| {
        suite(&format!(
            "services: {{s: {service}}}\ncases: [{{name: a, send: Hi}}]"
        ))
    };
    lab.write("replays.yaml", with_service("{mock: in}"))
        .write("scripts.yaml", with_service("{mock_llm: in/f.json}"))
        .write(
            "runs.yaml",
            with_service("{command: [cat, f.json], cwd: in}"),
        );
    for line in [
        "trace URL -f in/f.json -o in/f.json",
        "trace URL --data @in/f.json -o ./in/../in/f.json",
        "trace URL --messages-file in/f.json --save in/f.json",
        "trace URL --conventions in/f.json -o in/f.json",
        "trace URL --cacert in/f.json --save in/f.json",
        "trace URL --save in/f.json -o in/f.json",
        "trace URL --save new.json -o ./new.json",
        "send URL -f in/f.json -o in/f.json",
        "load URL -n 1 --data @in/f.json --save in/f.json",
        "load merge in/f.json -o in/f.json",
        "probe URL --cert in/f.json -o in/f.json",
        "status URL --cert other.pem --key in/f.json -o in/f.json",
        "task list URL --cacert in/f.json -o in/f.json",
        "card URL --verify-with in/f.json -o in/f.json",
        "card in/f.json -o in/f.json",
        "check in -o in/f.json",
        "compare in/f.json URL -o in/f.json",
        "compare URL URL --messages-file in/a.jsonl --save in",
        "serve --port 0 in/f.json --db in/f.json",
        "test in/f.json -o in/f.json",
        "test attaches.yaml -o in/f.json",
        "test replays.yaml -o in/f.json",
        "test scripts.yaml -o in/f.json",
        "test runs.yaml -o in/f.json",
        "test attaches.yaml attaches.yaml --save-baseline main",
    ] {
        lab.write("in/f.json", PRECIOUS)
            .write("in/a.jsonl", PRECIOUS);
        lab.run(&words(&line.replace("URL", &agent.url)))
            .exits(2)
            .says_on_stderr("would overwrite");
        assert_eq!(
            [lab.read("in/f.json"), lab.read("in/a.jsonl")],
            [PRECIOUS; 2],
            "{line}"
        );
        assert_eq!(agent.requests(), [""; 0], "{line}");
    }
    assert!(!lab.path("new.json").exists());
}

#[test]
fn a_message_or_another_file_of_the_same_name_is_no_clash() {
    let lab = Lab::new();
    let agent = Canned::agent(|exchange| exchange.answer("Hello."));
    std::fs::create_dir(lab.path("in")).unwrap();
    lab.write("in/f.json", PRECIOUS).write("f.json", PRECIOUS);
    let line = format!(
        "trace {} f.json -f in/f.json --data @in/f.json -o f.json",
        agent.url
    );
    lab.run(&words(&line)).exits(0);
    assert!(lab.read("f.json").contains("Hello."));
}

#[test]
fn a_load_that_measures_nothing_keeps_the_earlier_capture_and_result() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    let (_socket, dead) = refusing_address();
    let load = |target: &str| {
        lab.run(&words(&format!(
            "load {target} -c 1 -n 1 --save run.jsonl -o r.json"
        )))
    };
    load(&mock.url).exits(0);
    load(&mock.url).exits(0);
    assert!(!lab.path("r.json.previous").exists());
    let good = [lab.read("run.jsonl"), lab.read("r.json")];
    let hangs_up = Canned::agent(|_| {});
    for (target, code) in [(&dead, 3), (&hangs_up.url, 1), (&dead, 3)] {
        load(target).exits(code);
        assert_eq!([lab.read("run.jsonl"), lab.read("r.json.previous")], good);
        assert!(lab.read("r.json").contains("\"passed\": false"));
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn with_stream() -> Lab {
        let lab = Lab::new();
        lab.write("good.sse", task() + &chunk("Hello.") + &completed());
        lab
    }

    #[test]
    fn a_clash_is_found_through_links_and_standard_input() {
        let lab = with_stream();
        let stream = lab.read("good.sse");
        symlink("good.sse", lab.path("soft.txt")).unwrap();
        std::fs::hard_link(lab.path("good.sse"), lab.path("hard.txt")).unwrap();
        symlink("new.json", lab.path("dangling.md")).unwrap();
        for arguments in [
            "good.sse -o soft.txt",
            "good.sse -o hard.txt",
            "- -o hard.txt < good.sse",
            "good.sse -o new.json -o dangling.md",
        ] {
            lab.start_script(&format!("\"$0\" check {arguments}"), &[])
                .finish()
                .exits(2)
                .says_on_stderr("would overwrite");
            assert_eq!([&lab.read("good.sse"), &lab.read("hard.txt")], [&stream; 2]);
        }
    }

    #[test]
    fn a_report_keeps_its_link_and_its_permissions() {
        let lab = with_stream();
        lab.write("real.json", "old");
        std::fs::set_permissions(lab.path("real.json"), Permissions::from_mode(0o640)).unwrap();
        symlink("real.json", lab.path("link.json")).unwrap();
        let script = "umask 022; \"$0\" check good.sse -o link.json -o new.md";
        lab.start_script(script, &[]).finish().exits(0);
        let mode = |name| lab.path(name).metadata().unwrap().permissions().mode() & 0o777;
        assert!(lab.path("link.json").is_symlink() && lab.read("real.json").contains("Hello."));
        assert_eq!([mode("real.json"), mode("new.md")], [0o640, 0o644]);
    }

    #[test]
    fn a_device_or_a_redirected_stream_is_written_to_and_not_replaced() {
        let lab = with_stream();
        symlink("/dev/null", lab.path("null.json")).unwrap();
        symlink("/dev/null", lab.path("null.md")).unwrap();
        symlink("/dev/stderr", lab.path("stderr.xml")).unwrap();
        lab.write("log", "An earlier line.\n");
        let script = "\"$0\" check good.sse -o null.json -o null.md -o stderr.xml 2>> log";
        lab.start_script(script, &[]).finish().exits(0);
        assert!(lab.read("log").starts_with("An earlier line.\n<?xml"));
        assert!(!lab.path("null.json").is_file());
    }

    #[test]
    fn a_failed_write_leaves_the_old_report_whole_and_fails_the_others() {
        let lab = with_stream();
        lab.write("r.html", "The old report");
        let script = "ulimit -f 4; \"$0\" check good.sse -o r.xml -o r.html";
        lab.start_script(script, &[])
            .finish()
            .exits(2)
            .says_on_stderr("cannot write r.html");
        assert_eq!(lab.read("r.html"), "The old report");
        assert!(
            lab.read("r.xml")
                .contains("<error message=\"cannot write r.html")
        );
        assert_eq!(lab.files_in(""), ["good.sse", "r.html", "r.xml"]);
    }

    #[test]
    fn a_failed_write_leaves_no_part_of_a_suite_or_an_attachment() {
        let lab = Lab::new();
        let mock = lab.mock(&[&testdata("frozen/mock-script-v1.yaml")]);
        for arguments in [
            "init -o files/a.yaml",
            "send \"$1\" report --save-files files",
        ] {
            std::fs::create_dir_all(lab.path("files")).unwrap();
            lab.start_script(&format!("ulimit -f 0; \"$0\" {arguments}"), &[&mock.url])
                .finish()
                .exits(2)
                .says_on_stderr("cannot write");
            assert_eq!(lab.files_in("files"), [""; 0]);
        }
    }
}
