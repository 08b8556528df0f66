//! A gateway that edits the JSON on its way to and from a healthy agent, to make a faulty one.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::canned::{Canned, Exchange};

/// Starts a gateway in front of `upstream`. `edit_reply` gets the request as the client sent it,
/// and each JSON body or event of the response. An event that it sets to null is dropped.
pub fn editing_gateway(
    upstream: &str,
    edit_request: fn(&mut Value),
    edit_reply: fn(&Value, &mut Value),
) -> Canned {
    let address = upstream.trim_start_matches("http://").to_owned();
    Canned::new(move |exchange| {
        let mut reply = forward(exchange, &address, edit_request)
            .lines()
            .map_while(Result::ok);
        for line in reply.by_ref().take_while(|line| !line.is_empty()) {
            if !line.starts_with("content-length") {
                exchange.write(line + "\r\n");
            }
        }
        exchange.write("\r\n");
        for line in reply {
            let data = line.strip_prefix("data: ");
            let Ok(mut json) = serde_json::from_str(data.unwrap_or(&line)) else {
                exchange.write(line + "\n");
                continue;
            };
            edit_reply(&exchange.body, &mut json);
            if !json.is_null() {
                exchange.write(format!("{}{json}\n", data.map_or("", |_| "data: ")));
            }
        }
    })
}

/// Sends the request on in HTTP/1.0, whose response has no chunks and ends with its connection.
fn forward(exchange: &Exchange, address: &str, edit: fn(&mut Value)) -> BufReader<TcpStream> {
    let mut json = exchange.body.clone();
    let mut body = String::new();
    if json.is_object() {
        edit(&mut json);
        body = json.to_string();
    }
    let head = exchange.head.replacen("HTTP/1.1", "HTTP/1.0", 1);
    let is_kept = |line: &&str| !line.is_empty() && !line.starts_with("content-length");
    let lines: Vec<_> = head.lines().filter(is_kept).collect();
    let request = format!(
        "{}\r\ncontent-length: {}\r\n\r\n{body}",
        lines.join("\r\n"),
        body.len()
    );
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all(request.as_bytes()).unwrap();
    BufReader::new(socket)
}
