//! The job that runs `cycle check` on each forge, and where that job gets `cycle`.

use std::str::FromStr;

use strum::{IntoStaticStr, VariantArray};

use super::splice::same_lines;
use crate::words::named;

/// What an earlier release wrote for GitHub.
pub(super) const EARLIER: &str = include_str!("github-with-variables.yml");
const KEYS: [&str; 2] = ["CYCLE_SOURCE:", "CYCLE_PIN:"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Forge {
    Github,
    Gitlab,
    Gitea,
}

named!(Forge, "a forge");

impl Forge {
    pub const fn path(self) -> &'static str {
        match self {
            Self::Github => ".github/workflows/cycle.yml",
            Self::Gitlab => ".gitlab/cycle.yml",
            Self::Gitea => ".gitea/workflows/cycle.yml",
        }
    }

    const fn template(self) -> &'static str {
        match self {
            Self::Github => include_str!("github.yml"),
            Self::Gitlab => include_str!("gitlab.yml"),
            Self::Gitea => include_str!("gitea.yml"),
        }
    }

    pub(super) fn install(self, text: &str) -> Result<String, String> {
        match text {
            _ if text.is_empty() || same_lines(text, EARLIER) => Ok(self.template().into()),
            _ if text.contains("cycle check") => Ok(text.into()),
            _ => Err("it holds another workflow".into()),
        }
    }

    /// Whether `init` wrote all of it, with whichever source.
    pub(super) fn is_unedited(self, text: &str) -> bool {
        let blank = |text| with_values(text, ["", ""]);
        same_lines(text, EARLIER) || same_lines(&blank(text), &blank(self.template()))
    }
}

/// Where a job gets `cycle`: `URL#SHA256` of an archive, or `URL#COMMIT` of a git repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    url: String,
    pin: String,
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (url, pin) = text.rsplit_once('#').unwrap_or((text, ""));
        let (digits, what) =
            if url.ends_with(".tar.gz") { (64, "the archive's SHA-256") } else { (40, "a full commit id") };
        if pin.len() != digits || !pin.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(format!("it must end in # and {what}"));
        }
        // A forge would expand a `$`.
        if !url.contains("://") || !url.chars().all(|c| c.is_ascii_graphic() && !"\"\\$".contains(c)) {
            return Err("it must begin with a URL, with no space, quote or $".into());
        }
        Ok(Self { url: url.into(), pin: pin.to_ascii_lowercase() })
    }
}

impl Source {
    /// The job's file, set to this source.
    pub fn applied_to(&self, text: &str) -> String {
        with_values(text, [&self.url, &self.pin])
    }

    /// Whether a job's file names a source itself.
    pub fn is_in(text: &str) -> bool {
        text.lines().any(|line| line.trim_start().starts_with(KEYS[0]) && line.contains("://"))
    }
}

fn with_values(text: &str, values: [&str; 2]) -> String {
    let set = |line: &str| {
        let found = KEYS.iter().zip(values).find(|(key, _)| line.trim_start().starts_with(**key));
        let (indent, ending) = (&line[..line.len() - line.trim_start().len()], &line[line.trim_end().len()..]);
        found.map_or_else(|| line.to_owned(), |(key, value)| format!("{indent}{key} \"{value}\"{ending}"))
    };
    text.split_inclusive('\n').map(set).collect()
}
