//! An HTTP/1.1 server that writes exactly the bytes that a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::wait::DEADLINE;

/// A server that hands each request to a closure, on a thread of its own.
pub struct Canned {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

/// One request, and the connection on which to answer it.
pub struct Exchange {
    /// The request line and headers.
    pub head: String,
    pub body: Value,
    socket: TcpStream,
}

impl Canned {
    /// Listens on a free port. The threads end with the test program.
    pub fn new(answer: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let answer = Arc::new(answer);
        let log = requests.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let answer = answer.clone();
                let log = log.clone();
                std::thread::spawn(move || {
                    let mut exchange = Exchange::read(socket);
                    log.lock()
                        .push(format!("{}{}", exchange.head, exchange.body));
                    answer(&mut exchange);
                });
            }
        });
        Self { url, requests }
    }

    /// Serves a 1.0 HTTP+JSON card, and leaves each POST to `answer`.
    pub fn agent(answer: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Self {
        Self::with_card(card_at("/"), answer)
    }

    pub fn with_card(card: Value, answer: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Self {
        Self::new(move |exchange| {
            if exchange.is_get() {
                exchange.json(200, &card)
            } else {
                answer(exchange)
            }
        })
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().clone()
    }
}

impl Exchange {
    fn read(socket: TcpStream) -> Self {
        // This is longer than a test waits, so that closing a held stream never rescues a client that hangs.
        socket.set_read_timeout(Some(DEADLINE * 2)).unwrap();
        socket.set_write_timeout(Some(DEADLINE * 2)).unwrap();
        let mut reader = BufReader::new(&socket);
        let mut head = String::new();
        while reader.read_line(&mut head).is_ok_and(|length| length > 2) {}
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let text = std::io::read_to_string(reader.take(length.unwrap_or(0))).unwrap_or_default();
        // A form goes in the log as a string.
        let body = serde_json::from_str(&text).unwrap_or(if text.is_empty() {
            Value::Null
        } else {
            text.into()
        });
        socket.set_nodelay(true).unwrap();
        Self { head, body, socket }
    }

    pub fn is_get(&self) -> bool {
        self.head.starts_with("GET")
    }

    /// Writes the head. The body runs until the connection closes, unless `headers` say otherwise.
    pub fn begin(&mut self, status: u16, headers: &str) -> &mut Self {
        self.write(format!(
            "HTTP/1.1 {status} \r\nconnection: close\r\n{headers}\r\n\r\n"
        ))
    }

    pub fn stream(&mut self) -> &mut Self {
        self.begin(200, "content-type: text/event-stream")
    }

    pub fn json(&mut self, status: u16, body: &Value) {
        self.begin(status, "content-type: application/json")
            .write(body.to_string());
    }

    /// Writes a whole healthy stream that answers with `text`.
    pub fn answer(&mut self, text: &str) {
        self.stream().write(task() + &chunk(text) + &completed());
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        _ = self.socket.write_all(bytes.as_ref());
        self
    }

    /// Keeps the connection open until the client closes it.
    pub fn hold(&mut self) {
        _ = self.socket.read(&mut [0]);
    }
}

pub fn card_at(url: &str) -> Value {
    let interface = json!({"url": url, "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"});
    json!({"name": "Canned", "supportedInterfaces": [interface], "capabilities": {"streaming": true}})
}

/// Frames JSON as one server-sent event.
pub fn event(data: Value) -> String {
    format!("data: {data}\n\n")
}

/// Returns the event that opens the task "t".
pub fn task() -> String {
    let status = json!({"state": "TASK_STATE_WORKING"});
    event(json!({"task": {"id": "t", "contextId": "c", "status": status}}))
}

/// Returns an event that sets the text of the artifact "a".
pub fn chunk(text: &str) -> String {
    let artifact = json!({"artifactId": "a", "parts": [{"text": text}]});
    event(json!({"artifactUpdate": {"taskId": "t", "contextId": "c", "artifact": artifact}}))
}

/// Returns the event that completes the task "t".
pub fn completed() -> String {
    let status = json!({"state": "TASK_STATE_COMPLETED"});
    event(json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": status}}))
}
