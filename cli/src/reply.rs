//! A command's output, as text and as JSON. All text passes through here and loses its control characters.

use std::fmt::{Display, Write as _};

use anstyle::{AnsiColor, Style};
use comfy_table::{Table, presets};
use cycle_core::{Check, HiddenNames, Refusal, text};
use serde::Serialize;
use serde_json::{Value, json};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const ERROR: Style = AnsiColor::Red.on_default().bold();
const HINT: Style = AnsiColor::Cyan.on_default().bold();

#[derive(Clone, Default)]
pub(crate) struct Reply {
    /// The one document that `--json` prints; `None` if the command wrote its own output.
    pub(super) json: Option<Value>,
    pub(super) text: String,
    /// Printed after the text, on standard error.
    pub(super) refusal: Refusal,
    pub(super) code: u8,
}

impl Reply {
    pub(crate) fn new(json: impl Serialize) -> Self {
        Self { json: Some(serde_json::to_value(json).unwrap_or_default()), ..Self::default() }
    }

    /// Turns this into a refusal, unless there is no failure. The JSON gains `error` and `failures`.
    pub(crate) fn refusing(mut self, refusal: Refusal) -> Self {
        if !refusal.failures.is_empty() {
            let json = self.json.take().filter(Value::is_object).unwrap_or_else(|| json!({}));
            let json = self.json.insert(json);
            (json["error"], json["failures"]) = (refusal.summary().into(), json!(refusal.failures));
            (self.refusal, self.code) = (refusal, 1);
        }
        self
    }

    /// Replaces the fix of a failed check with one that is specific to the terminal.
    pub(super) fn with_fix(mut self, check: Check, fix: &str) -> Self {
        if !self.refusal.has(check) {
            return self;
        }
        let refusal = std::mem::take(&mut self.refusal).with_fix(check, fix);
        self.refusing(refusal)
    }

    /// With the names that hold redacted text replaced.
    pub(super) fn hiding(mut self, names: &HiddenNames) -> Self {
        if !names.is_empty() {
            self.json.iter_mut().for_each(|document| names.hide_json(document));
            let failures = self.refusal.failures.iter_mut().flat_map(|it| it.fix.iter_mut().chain([&mut it.message]));
            failures.chain([&mut self.text]).for_each(|text| *text = names.hide(text).into_owned());
        }
        self
    }

    /// Adds a key to the JSON object.
    pub(crate) fn with(mut self, key: &str, value: impl Serialize) -> Self {
        if let Some(Value::Object(object)) = &mut self.json {
            object.insert(key.into(), json!(value));
        }
        self
    }

    pub(crate) fn with_code(self, code: u8) -> Self {
        Self { code, ..self }
    }

    fn styled(&mut self, style: Style, line: impl Display) -> &mut Self {
        _ = writeln!(self.text, "{style}{}{style:#}", text::terminal(&line.to_string()));
        self
    }

    pub(crate) fn line(&mut self, line: impl Display) -> &mut Self {
        self.styled(Style::new(), line)
    }

    pub(crate) fn blank(&mut self) -> &mut Self {
        self.line("")
    }

    pub(crate) fn heading(&mut self, line: impl Display) -> &mut Self {
        self.styled(BOLD, text::line(&line.to_string()))
    }

    /// A line that begins with a coloured word.
    pub(crate) fn tagged(&mut self, style: Style, tag: &str, line: impl Display) -> &mut Self {
        _ = write!(self.text, "{style}{tag}{style:#} ");
        self.line(line)
    }

    /// What to run next.
    pub(crate) fn next(&mut self, line: impl Display) -> &mut Self {
        self.tagged(HINT, "next:", line)
    }

    /// An indented label and value. An empty value prints nothing.
    pub(crate) fn field(&mut self, label: &str, value: impl Display) -> &mut Self {
        let value = value.to_string();
        if value.trim().is_empty() {
            return self;
        }
        self.tagged(DIM, &format!("  {label:<10}"), value.trim_end().replace('\n', &format!("\n{:13}", "")))
    }

    /// Aligned columns, each cell on one line.
    pub(crate) fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> &mut Self {
        let mut table = Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(header)
            .add_rows(rows.into_iter().map(|row| row.map(|cell| text::line(&cell))));
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        for (position, line) in table.lines().enumerate() {
            self.styled(if position == 0 { DIM } else { Style::new() }, line.trim_end());
        }
        self
    }

    /// Each failure, then its fix, unless the next failure has the same one.
    pub(crate) fn failures(&mut self, style: Style, tag: &str, refusal: &Refusal) -> &mut Self {
        for failure in refusal.without_repeated_fixes() {
            self.tagged(style, tag, failure.message);
            if let Some(fix) = failure.fix {
                self.tagged(HINT, "hint:", fix);
            }
        }
        self
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        Self::default().refusing(refusal)
    }
}
