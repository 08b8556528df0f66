//! `serve FILE` sends the events of an SSE file to every client, ten a second. `parse FILE` only parses them.

use std::borrow::Cow;
use std::error::Error;
use std::io::{
    BufRead, BufReader, {self},
};
use std::time::Duration;

use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

const HEAD: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    result: Update<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "parsing them is the work")]
struct Update<'a> {
    kind: &'a str,
    task_id: Option<&'a str>,
    context_id: &'a str,
    append: Option<bool>,
    last_chunk: Option<bool>,
    artifact: Option<Artifact<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "parsing them is the work")]
struct Artifact<'a> {
    artifact_id: &'a str,
    parts: Vec<Part<'a>>,
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    text: Cow<'a, str>,
}

fn main() -> Result<(), Box<dyn Error>> {
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [job, path] if job == "parse" => parse(path),
        [job, path] if job == "serve" => serve(path),
        _ => Err("give serve FILE or parse FILE".into()),
    }
}

fn parse(path: &str) -> Result<(), Box<dyn Error>> {
    let (mut file, mut line, mut length) =
        (BufReader::new(std::fs::File::open(path)?), String::new(), 0);
    while file.read_line(&mut line)? > 0 {
        if let Some(json) = line.strip_prefix("data:") {
            let artifact = serde_json::from_str::<Envelope<'_>>(json)?.result.artifact;
            length += artifact
                .iter()
                .flat_map(|it| &it.parts)
                .map(|part| part.text.len())
                .sum::<usize>();
        }
        line.clear();
    }
    println!("{length} bytes of text");
    Ok(())
}

#[tokio::main]
async fn serve(path: &str) -> Result<(), Box<dyn Error>> {
    let body = std::fs::read_to_string(path)?;
    let chunks = body
        .split_inclusive("\n\n")
        .map(|event| format!("{:x}\r\n{event}\r\n", event.len()));
    let (chunks, socket) = (&*chunks.collect::<Vec<_>>().leak(), TcpSocket::new_v4()?);
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(16_384)?;
    println!("listening on http://{}", listener.local_addr()?);
    loop {
        tokio::spawn(send(listener.accept().await?.0, chunks));
    }
}

async fn send(mut socket: TcpStream, chunks: &[String]) -> io::Result<()> {
    socket.set_nodelay(true)?;
    _ = socket.read(&mut [0; 2048]).await?;
    socket.write_all(HEAD.as_bytes()).await?;
    let mut ticks = tokio::time::interval(Duration::from_millis(100));
    for chunk in chunks {
        ticks.tick().await;
        socket.write_all(chunk.as_bytes()).await?;
    }
    socket.write_all(b"0\r\n\r\n").await?;
    tokio::io::copy(&mut socket, &mut tokio::io::sink())
        .await
        .map(drop)
}
