//! A proxy that the environment names is blamed for its own failures.
//!
//! Only the proxy is ever asked about the names here, so none of them is looked up.

use crate::support::{Canned, Done, Lab, Mock, Running, refusing_address};

fn run_through(variable: &str, proxy: &str, args: &[&str]) -> Done {
    let lab = Lab::new();
    let mut command = lab.command(args);
    command.env(variable, proxy);
    Running::new(command).finish()
}

#[test]
fn a_dead_proxy_is_named_without_its_password() {
    let (_socket, url) = refusing_address();
    let address = url.trim_start_matches("http://");
    let proxy = format!("http://me:proxy-password@{address}");
    let cases = [
        ("http_proxy", "send", "http://agent.invalid"),
        ("HTTPS_PROXY", "status", "https://agent.invalid"),
        ("ALL_PROXY", "trace", "http://agent.invalid"),
        ("http_proxy", "card", "http://agent.invalid"),
        ("http_proxy", "probe", "http://agent.invalid"),
        ("http_proxy", "load", "http://agent.invalid"),
    ];
    for (variable, command, agent) in cases {
        let rest: &[&str] = match command {
            "send" => &["Hi"],
            "load" => &["-n", "1"],
            _ => &[],
        };
        let args = [&[command, agent], rest].concat();
        let done = run_through(variable, &proxy, &args)
            .exits(3)
            .never_says("nothing is listening")
            .never_says("proxy-password");
        let blame = format!("the proxy {address} that {variable} names cannot be reached");
        assert!(done.all().contains(&blame), "{}", done.all());
    }
}

#[test]
fn a_proxy_that_refuses_a_tunnel_or_hangs_up_is_named() {
    let refusing = Canned::new(|exchange| _ = exchange.begin(407, "content-length: 0"));
    run_through(
        "https_proxy",
        &refusing.url,
        &["send", "https://agent.invalid", "Hi"],
    )
    .exits(3)
    .says_on_stderr("https_proxy names opened no tunnel");
    let silent = Canned::new(|_| {});
    run_through(
        "http_proxy",
        &silent.url,
        &["send", "http://agent.invalid", "Hi"],
    )
    .exits(3)
    .says_on_stderr("http_proxy names gave no HTTP reply");
}

#[test]
fn a_dead_proxy_is_named_for_a_token_server_and_a_model() {
    let (_socket, proxy) = refusing_address();
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    let oauth = ["--client-id", "me", "--client-secret", "made-up-secret"];
    let send = [
        "send",
        &mock.url,
        "Hi",
        "--token-url",
        "http://tokens.invalid",
    ];
    run_through("http_proxy", &proxy, &[&send[..], &oauth].concat())
        .exits(3)
        .says_on_stderr("http_proxy names cannot be reached");

    let model = "http://model.invalid/v1";
    let mut serve = lab.command(&[
        "serve",
        "--port",
        "0",
        "--db",
        ":memory:",
        "--model-url",
        model,
    ]);
    serve.env("http_proxy", &proxy);
    let host = Mock::listening(Running::new(serve));
    lab.run(&["send", &host.url, "Hi"])
        .exits(1)
        .says_on_stderr("http_proxy names cannot be reached");
}

#[test]
fn a_dead_agent_that_bypasses_the_proxy_is_still_blamed() {
    let (_proxy_socket, proxy) = refusing_address();
    let (_agent_socket, agent) = refusing_address();
    run_through("http_proxy", &proxy, &["send", &agent, "Hi"])
        .exits(3)
        .says_on_stderr("nothing is listening")
        .never_says("http_proxy");
}
