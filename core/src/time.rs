//! Times and durations. The caller reads the clock; nothing here does.

use std::{
    fmt,
    str::FromStr,
    time::{SystemTime, UNIX_EPOCH},
};

use chrono::{DateTime, SecondsFormat, Utc};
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
        self.utc().format("%Y-%m-%d").to_string()
    }

    /// `2026-11-12 09:30 UTC`
    pub fn minute(self) -> String {
        self.utc().format("%Y-%m-%d %H:%M UTC").to_string()
    }

    /// chrono's range reaches far past [`LAST`], so the default is never used.
    fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.0.cast_signed()).unwrap_or_default()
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
        f.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::Micros, true))
    }
}

/// Any RFC 3339 time. An event may hold only the spelling that `Display` gives, which its verification checks.
impl FromStr for Time {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let time = DateTime::parse_from_rfc3339(text).map_err(|error| format!("not an RFC 3339 time: {error}"))?;
        let micros = u64::try_from(time.timestamp_micros()).map_err(|_| "a time before 1970")?;
        Ok(Self(micros.min(LAST)))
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn any_rfc_3339_time_is_read_and_one_spelling_is_written() {
        for (written, stored) in [
            ("1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z"),
            ("2028-02-29T09:30:05.5+00:00", "2028-02-29T09:30:05.500000Z"),
            ("2026-11-12T09:30:05.1234569999Z", "2026-11-12T09:30:05.123456Z"),
            ("2026-11-12 09:30:05+01:00", "2026-11-12T08:30:05.000000Z"),
            ("2016-12-31T23:59:60.000000Z", "2017-01-01T00:00:00.000000Z"),
            ("9999-12-31T23:59:59.9Z", "9999-12-31T23:59:59.000000Z"),
        ] {
            assert_eq!(written.parse::<Time>().unwrap().to_string(), stored);
        }
        for refused in ["1969-12-31T23:59:59.9Z", "2026-02-29T09:30:05Z", "2026-11-12T09:30:05", "2026-11-12"] {
            assert!(refused.parse::<Time>().is_err(), "{refused}");
        }
        let time: Time = "2026-01-02T03:04:59Z".parse().unwrap();
        assert_eq!([time.date(), time.minute()], ["2026-01-02", "2026-01-02 03:04 UTC"]);
    }

    /// Format 1 was written with humantime. A time is valid in an event if writing it again gives the same text.
    #[test]
    fn the_times_that_an_event_may_hold_are_those_of_format_1() {
        let mut random = fastrand::Rng::with_seed(1);
        let endings = [".000000Z", ".123456Z", ".123456+00:00", "Z", ".5+0100Z"];
        for _ in 0..20_000 {
            let time = Time(random.u64(..=LAST));
            let stored = humantime::format_rfc3339_micros(UNIX_EPOCH + Duration::from_micros(time.0)).to_string();
            assert_eq!((time.to_string(), stored.parse()), (stored.clone(), Ok(time)));

            let mut text: Vec<_> = stored[..19].chars().chain(random.choice(endings).unwrap().chars()).collect();
            for _ in 0..random.usize(..3) {
                let (at, other) = (random.usize(..text.len()), random.choice(b"0011269-+:.TZtz ").unwrap());
                match random.u8(..8) {
                    0 => _ = text.remove(at),
                    1 => text.insert(at, char::from(*other)),
                    2 => text[at] = 'é',
                    _ => text[at] = char::from(*other),
                }
            }
            let text = String::from_iter(text);
            let valid = |time: Option<Time>| time.filter(|time| time.to_string() == text);
            assert_eq!(valid(text.parse().ok()), valid(humantime::parse_rfc3339(&text).ok().map(Time::from)), "{text}");
        }
    }
}
