//! Reads a tool call from an agent's payload. `cycle_core::agents` knows each agent's format.

use std::{
    env,
    io::{BufReader, Cursor, Read},
    path::Path,
    sync::Arc,
};

pub(crate) use cycle_core::agents::{Action, Phase, Search, ToolCall as Call, Touch};
use cycle_core::{
    agents::{Event, Fields, Harness, Host},
    limits,
};
use serde::Deserializer;

const HOST: Host = Host { exists: Path::exists, home: env::home_dir, is_windows: cfg!(windows) };

/// What could be read from a payload.
#[derive(Clone)]
pub(crate) struct Received {
    /// It can differ from the agent whose entry ran the hook.
    pub sender: Harness,
    pub event: Event,
    /// The call, or why there is none.
    pub call: Result<Call, String>,
    pub payload: Arc<Fields>,
}

/// Reads the payload that was sent to the hook entry of `entry`.
pub(crate) fn read(entry: Harness, input: impl Read) -> Received {
    let mut payload = Fields::default();
    let read = read_object(&mut payload, input, limits::PAYLOAD_BYTES);
    let sender = entry.sender(&payload);
    let Some(event) = sender.event(&payload) else {
        let call = read.and(Err(format!("the payload names no event of {sender}")));
        return Received { sender, event: Event::UNKNOWN, call, payload: payload.into() };
    };
    let call = read.and_then(|()| sender.call(event.phase, &payload, &HOST));
    Received { sender, event, call, payload: payload.into() }
}

/// Reads one JSON object and stops, so an agent need not close the pipe. The fields before an error are kept.
fn read_object(fields: &mut Fields, input: impl Read, limit: u64) -> Result<(), String> {
    const BOM: &str = "\u{feff}";
    let mut input = input.take(limit);
    let mut start = [0; BOM.len()];
    // Each PowerShell that a payload passes through may add a byte order mark.
    loop {
        input.read_exact(&mut start).map_err(|error| format!("no payload came on standard input: {error}"))?;
        if start != BOM.as_bytes() {
            break;
        }
    }
    let start = Cursor::new(start);
    let read = serde_json::Deserializer::from_reader(BufReader::new(start.chain(&mut input))).deserialize_map(fields);
    read.map_err(|error| match input.limit() {
        0 if error.is_eof() => format!("the payload is over the limit of {} MiB", limit >> 20),
        _ => format!("the payload cannot be read: {error}"),
    })
}

#[cfg(test)]
mod tests {
    use std::io::repeat;

    use super::*;

    #[test]
    fn any_number_of_byte_order_marks_is_passed_over() {
        for marks in 0..4 {
            let payload = "\u{feff}".repeat(marks) + r#"{"event":"Stop"}"#;
            assert_eq!(read_object(&mut Fields::default(), payload.as_bytes(), 1 << 20), Ok(()));
        }
    }

    #[test]
    fn an_endless_payload_is_refused_at_the_limit() {
        let (mut fields, endless) = (Fields::default(), br#"{"event":"Stop","content":""#.chain(repeat(b'x')));
        assert_eq!(read_object(&mut fields, endless, 1 << 20).unwrap_err(), "the payload is over the limit of 1 MiB");
        assert_eq!(fields.text(&["event"]).unwrap(), "Stop");
    }
}
