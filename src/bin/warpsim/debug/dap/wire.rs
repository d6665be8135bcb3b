//! The Debug Adapter Protocol's messages, on standard input and output.

use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use serde_json::{Value, json};
use warpsim::{Error, Result};

const LONGEST_HEADER: u64 = 1 << 10;
const LONGEST_MESSAGE: usize = 16 << 20;

#[derive(Clone, Deserialize)]
pub struct Request {
    seq: i64,
    #[serde(default)]
    pub command: String,
    #[serde(default)]
    pub arguments: Value,
}

/// The next request, unless the input has ended.
pub fn read(input: &mut impl BufRead) -> Result<Option<Request>> {
    let bad = |problem: &dyn std::fmt::Display| {
        Error::Input(format!(
            "cannot read a request of the Debug Adapter Protocol: {problem}"
        ))
    };
    let mut length = None;
    loop {
        let mut line = String::new();
        input
            .take(LONGEST_HEADER)
            .read_line(&mut line)
            .map_err(|cause| bad(&cause))?;
        match (line.trim().split_once(':'), length) {
            (None, None) if line.is_empty() => return Ok(None),
            (Some((name, value)), _) if name.eq_ignore_ascii_case("content-length") => {
                let bytes = value
                    .trim()
                    .parse()
                    .ok()
                    .filter(|&it| it <= LONGEST_MESSAGE);
                length = Some(bytes.ok_or_else(|| bad(&"its length is no number up to 16 MiB"))?);
            }
            (Some((name, _)), _) if !name.starts_with('{') => {}
            (None, Some(length)) if line.trim().is_empty() => {
                let mut body = vec![0; length];
                input.read_exact(&mut body).map_err(|cause| bad(&cause))?;
                return serde_json::from_slice(&body)
                    .map(Some)
                    .map_err(|cause| bad(&cause));
            }
            _ => return Err(bad(&"it does not start with Content-Length")),
        }
    }
}

/// The way to the client, with the number of the last message.
#[derive(Clone)]
pub struct Client(Arc<Mutex<(File, i64)>>);

impl Client {
    /// Takes standard output for itself. What kernels print then goes to standard error.
    pub fn new() -> io::Result<Client> {
        let own = io::stdout().as_fd().try_clone_to_owned()?;
        // SAFETY: both descriptors stay open, and nothing owns either.
        match unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(Client(Arc::new(Mutex::new((own.into(), 0))))),
        }
    }

    fn send(&self, mut message: Value) {
        let (file, sent) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *sent += 1;
        message["seq"] = json!(*sent);
        let body = message.to_string();
        // A client that has left also ends the input.
        let _ = file.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn event(&self, event: &str, body: Value) {
        self.send(json!({"type": "event", "event": event, "body": body}));
    }

    /// Writes to the debug console.
    pub fn output(&self, category: &str, text: &str) {
        if !text.is_empty() {
            self.event(
                "output",
                json!({"category": category, "output": crate::terminal::printable(text)}),
            );
        }
    }

    pub fn respond(&self, request: &Request, result: Result<Value>) {
        let mut response = json!({
            "type": "response", "request_seq": request.seq, "command": request.command, "success": result.is_ok(), "body": {},
        });
        match result {
            Ok(body) => response["body"] = body,
            Err(error) => response["message"] = error.to_string().into(),
        }
        self.send(response);
    }
}

/// An argument that a request must have.
pub fn text<'a>(arguments: &'a Value, key: &str) -> Result<&'a str> {
    arguments[key]
        .as_str()
        .ok_or_else(|| Error::Input(format!("the request needs `{key}`, a string")))
}

/// Bytes as `readMemory` gives them.
pub fn base64(bytes: &[u8]) -> String {
    base64::Engine::encode(&base64::prelude::BASE64_STANDARD, bytes)
}
