//! Moments and spans. The caller reads the clock; nothing here does.

use std::{
    fmt,
    str::FromStr,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Microseconds since 1970, written as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(u64);

/// A whole number of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span(pub u64);

const MICROS: u64 = 1_000_000;
/// The last second of the year 9999, where RFC 3339 ends.
const LAST: u64 = 253_402_300_799 * MICROS;

impl Time {
    pub fn micros(self) -> u64 {
        self.0
    }

    pub fn seconds(self) -> u64 {
        self.0 / MICROS
    }

    pub fn plus(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0.saturating_mul(MICROS)).min(LAST))
    }

    /// How long after `earlier` this is; zero if it is not.
    pub fn since(self, earlier: Self) -> Span {
        Span(self.0.saturating_sub(earlier.0) / MICROS)
    }

    /// `2026-11-12`
    pub fn date(self) -> String {
        format!("{:.10}", self.to_string())
    }

    /// `2026-11-12 09:30 UTC`
    pub fn minute(self) -> String {
        format!("{:.16} UTC", self.to_string().replace('T', " "))
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        let micros = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        Self(u64::try_from(micros).unwrap_or(LAST).min(LAST))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        humantime::format_rfc3339_micros(UNIX_EPOCH + Duration::from_micros(self.0)).fmt(f)
    }
}

impl FromStr for Time {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        humantime::parse_rfc3339(text).map(Self::from).map_err(|error| format!("not an RFC 3339 time in UTC: {error}"))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        crate::ids::from_text(input)
    }
}

impl Span {
    pub const fn hours(hours: u64) -> Self {
        Self(hours.saturating_mul(3600))
    }

    pub const fn days(days: u64) -> Self {
        Self::hours(days.saturating_mul(24))
    }

    /// Without the seconds, once there are minutes.
    pub fn rough(self) -> Self {
        if self.0 < 60 { self } else { Self(self.0 - self.0 % 60) }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // humantime would write "7days", and months of 30.44 days.
        let parts = [(self.0 / 86_400, 'd'), (self.0 / 3600 % 24, 'h'), (self.0 / 60 % 60, 'm'), (self.0 % 60, 's')];
        let parts: Vec<_> = parts.iter().filter(|(n, _)| *n > 0).map(|(n, unit)| format!("{n}{unit}")).collect();
        if parts.is_empty() { f.write_str("0s") } else { f.write_str(&parts.join(" ")) }
    }
}

impl FromStr for Span {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        match humantime::parse_duration(text).map(|duration| duration.as_secs()) {
            Ok(0) => Err("a duration is at least one second".into()),
            Ok(seconds) => Ok(Self(seconds)),
            Err(error) => Err(format!("{error}; write it like 90s, 45m, 8h or 2d")),
        }
    }
}
