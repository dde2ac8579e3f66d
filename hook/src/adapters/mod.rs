//! One adapter for each harness. An adapter translates, and decides nothing.

mod claude;

use std::io::{BufReader, Cursor, Read};

use cycle_core::{limits, setup::Harness};
use serde::de::DeserializeOwned;

use crate::call::Call;

/// The call in a payload, or why there is none.
pub(crate) fn read(harness: Harness, input: impl Read) -> Result<Call, String> {
    match harness {
        Harness::ClaudeCode => payload::<claude::Payload>(input, limits::PAYLOAD_BYTES)?.into_call(),
        other => Err(format!("this build has no adapter for {other}")),
    }
}

/// Reads one JSON value and stops, so a harness need not close the pipe. Fields that `T` lacks take no memory.
fn payload<T: DeserializeOwned>(input: impl Read, limit: u64) -> Result<T, String> {
    const BOM: &str = "\u{feff}";
    let mut input = input.take(limit);
    let mut start = [0; BOM.len()];
    input.read_exact(&mut start).map_err(|error| format!("no payload came on standard input: {error}"))?;
    let start = Cursor::new(start.strip_prefix(BOM.as_bytes()).unwrap_or(&start));
    let value = T::deserialize(&mut serde_json::Deserializer::from_reader(BufReader::new(start.chain(&mut input))));
    value.map_err(|error| match input.limit() {
        0 if error.is_eof() => format!("the payload is over the limit of {} MiB", limit >> 20),
        _ => format!("the payload cannot be read: {error}"),
    })
}

#[cfg(test)]
mod tests {
    use std::io::repeat;

    use serde::de::IgnoredAny;

    use super::*;

    #[test]
    fn an_endless_payload_is_refused_at_the_limit() {
        let endless = br#"{"content":""#.chain(repeat(b'x'));
        assert_eq!(payload::<IgnoredAny>(endless, 1 << 20).unwrap_err(), "the payload is over the limit of 1 MiB");
    }
}
