//! Files that hold no traffic, or none that can be read. Each exits 2 with its cause.

use serde_json::Value;

use super::{each, reply, sse};
use crate::support::{Lab, repository};

#[test]
fn a_file_that_cannot_be_judged_is_refused_with_its_cause() {
    let lines = each(&reply(1, "t", "Tromsø"), Value::to_string);
    let readme = std::fs::read(repository("README.md")).unwrap();
    let latin_1: Vec<_> = lines.chars().map(|letter| letter as u8).collect();
    let folded = sse(&reply(1, "t", "Hi")).replace("result", "res\nult");
    let wrapped = lines.replace("Troms", "Tr\noms");
    let files: [(&str, &[u8], &str); 17] = [
        (
            "a.json",
            br#"{"state":"ok","via":"jsonrpc","a":1,"b":2,"c":3,"d":4,"e":5,"f":6}"#,
            "is not agent traffic",
        ),
        ("a.txt", folded.as_bytes(), "line 1 is cut off or damaged"),
        (
            "a.json",
            br#"{"name": "A", "skills": [], "transport": "jsonrpc"}"#,
            "an agent card",
        ),
        (
            "a.json",
            br#"{"jsonrpc": "2.0", "id": 1, "method": "tasks/get"}"#,
            "is not agent traffic",
        ),
        (
            "a.js",
            b"send({ kind: 'task', id: taskId, status: { state: 'working' } })",
            "is not agent traffic",
        ),
        ("README.md", &readme, "is not agent traffic"),
        (
            "a.yaml",
            b"data:\n  taskId: 7\nkind: ConfigMap\n",
            "is not agent traffic",
        ),
        (
            "a.yaml",
            b"id: 7\ndata: none\nname: x\n",
            "is not agent traffic",
        ),
        (
            "package.json",
            b"{\n  \"name\": \"a\",\n  \"type\": \"module\"\n}\n",
            "is not agent traffic",
        ),
        (
            "card.json",
            b"{\n  \"name\": \"A\",\n  \"skills\": []\n}\n",
            "an agent card",
        ),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        ("a.txt", b"", "it is empty"),
        (
            "a.log",
            b"INFO task_id=7 context_id='c' took=@3\n{\"state\": \"ok\"}\n",
            "is not agent traffic",
        ),
        (
            "a.txt",
            b"curl: (7) Failed to connect to localhost\n",
            "Failed to connect",
        ),
        (
            "a.txt",
            b"\n{ kind: 'task', id: 't', status: [Object] }\n",
            "line 2 was printed with parts left out",
        ),
        ("a.jsonl", &latin_1, "line 2 was not saved as UTF-8"),
        ("a.txt", wrapped.as_bytes(), "line 2 is cut off or damaged"),
    ];
    for (name, content, cause) in files {
        let done = Lab::new()
            .write(name, content)
            .run(&["check", name])
            .exits(2)
            .says_on_stderr(cause);
        assert_eq!(done.stdout, "");
    }
}
