//! Reads from a server's output which port it listens on.

use std::sync::LazyLock;

use regex::Regex;

static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)(?i:running|listening|serving|started) (?:on|at) [!-~]{0,60}?(?::|(?i:port) )(\d{4,5})\b";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Lists the ports of lines such as "Uvicorn running on http://127.0.0.1:8000".
pub(crate) fn announced_ports(output: &str) -> impl Iterator<Item = u16> {
    let found = ANNOUNCEMENT.captures_iter(output);
    found.filter_map(|found| found[1].parse().ok())
}

#[test]
fn only_a_server_s_own_port_is_read() {
    let output = "using redis at localhost:6379\n\
                  INFO:     Uvicorn running on http://127.0.0.1:8000 (Press CTRL+C to quit)\n\
                  Server listening on port 41241\n";
    assert_eq!(Vec::from_iter(announced_ports(output)), [8000, 41241]);
}
