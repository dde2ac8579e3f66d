//! The secret values in a file. They go by its content and not its name, since `.envrc`, `*.tfvars` and `.npmrc` are
//! all lines of assignments. A value never spans lines, so a key is found however its lines are joined or indented.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::limits;

/// Long enough to count, and in nearly every `.env`.
const ORDINARY: [&str; 7] =
    ["localhost", "127.0.0.1", "development", "production", "undefined", "disabled", "postgres"];
/// Stands in for `$` while a line is parsed, so that no variable of this process becomes part of a value.
const DOLLAR: &str = "\u{e000}";

/// Each text in a `.env` file, a key file or a file of JSON credentials that must not be shown. A binary file has none.
pub fn values_of(file: &[u8]) -> BTreeSet<String> {
    let (text, encoding, _) = encoding_rs::UTF_8.decode(file);
    if text.contains('\0') {
        return BTreeSet::new();
    }
    let mut found = Vec::new();
    match serde_json::from_str(&text) {
        Ok(json @ (Value::Object(_) | Value::Array(_))) => {
            strings(json, &mut found);
            // `cat` shows a string as it is written.
            found.extend(quoted(&text).filter(|text| text.contains('\\')).flat_map(lines_as_written));
        }
        _ => found.extend(text.split(['\n', '\r']).flat_map(of_line)),
    }
    // A byte that is not UTF-8 is shown differently by each program.
    let parts = found.iter().flat_map(|value| value.split(['\n', '\r', char::REPLACEMENT_CHARACTER])).map(str::trim);
    let parts = parts.flat_map(|part| [Some(part), password_in_url(part)]).flatten().chain(tokens(&text));
    let decoded = |part: &str| [part.to_owned(), percent_decode_str(part).decode_utf8_lossy().into_owned()];
    let mut values: Vec<_> = parts.flat_map(decoded).filter(|part| may_be_secret(part)).collect();
    if encoding != encoding_rs::UTF_8 {
        // `cat` prints UTF-16 as it is.
        let spaced = |value: &String| value.chars().map(String::from).collect::<Vec<_>>().join("\0");
        values.extend(values.iter().map(spaced).collect::<Vec<_>>());
    }
    values.iter().flat_map(|value| forms(value)).collect()
}

/// Each word that looks like a credential, wherever it stands: in a comment, a list, a header or a connection string.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_divider = |letter: char| letter.is_whitespace() || "\"'`,;=&?:@#\\(){}[]<>".contains(letter);
    let is_token = |word: &&str| {
        let has = |test: fn(&char) -> bool| word.chars().any(|letter| test(&letter));
        let (has_lower, has_upper) = (has(char::is_ascii_lowercase), has(char::is_ascii_uppercase));
        let is_constant = !has_lower && word.contains('_');
        let is_address = !has_upper && word.contains(['.', '/']);
        has(char::is_ascii_digit) && (has_lower || has_upper) && !is_constant && !is_address
    };
    // What comes before `=` or `":` is a name, unless it is base 64 with its padding.
    let is_name = |word: &str| {
        let after = &text[word.as_ptr().addr() - text.as_ptr().addr() + word.len()..];
        after.starts_with("\":") || after.strip_prefix('=').is_some_and(|rest| !rest.starts_with(['=', '"', ';']))
    };
    text.split(is_divider).filter(move |word| !is_name(word)).map(|word| word.trim_start_matches('-')).filter(is_token)
}

fn strings(json: Value, found: &mut Vec<String>) {
    match json {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.into_iter().for_each(|item| strings(item, found)),
        Value::Object(keys) => keys.into_iter().for_each(|(_, value)| strings(value, found)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn of_line(line: &str) -> Vec<String> {
    let (line, is_comment) = (line.trim().trim_start_matches(['#', ' ']), line.trim_start().starts_with('#'));
    let assigned = dotenvy::from_read_iter(line.replace('$', DOLLAR).as_bytes()).next().and_then(Result::ok);
    match assigned.map(|(_, value)| value.replace(DOLLAR, "$")) {
        // A comment counts only if it is an assignment that was switched off.
        assigned if is_comment => assigned.into_iter().collect(),
        _ if is_padded_base64(unquoted(line)) => vec![unquoted(line).into()],
        Some(value) if line.contains(&value) => vec![value],
        assigned => assigned.into_iter().chain(as_written(line)).collect(),
    }
}

/// The last line of a key reads like an assignment of nothing.
fn is_padded_base64(line: &str) -> bool {
    let body = line.trim_end_matches('=');
    let is_base64 = body.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte));
    body != line && is_base64 && line.len().is_multiple_of(4) && body.contains(char::is_lowercase)
}

/// For a line of another format, such as `key: value`, `.netrc` or a key's: what follows its name, or else all of it.
fn as_written(line: &str) -> Vec<String> {
    let name_end = [line.find('='), line.find(": ")].into_iter().flatten().min();
    let value = match name_end {
        Some(at) => line[at + 1..].trim(),
        // The heading of a section holds no value.
        None if line.ends_with([':', '{']) || (line.starts_with('[') && line.ends_with(']')) => "",
        None => line,
    };
    let mut words = value.split_whitespace();
    let password = words.find(|word| *word == "password").and_then(|_| words.next());
    let last_field = value.rsplit_once(':').filter(|_| name_end.is_none()).map(|(_, last)| last);
    let parts = [Some(value), value.split_once(" #").map(|(value, _)| value), password, last_field];
    let parts = parts.into_iter().flatten().map(unquoted).chain(quoted(value));
    parts.flat_map(lines_as_written).collect()
}

fn lines_as_written(value: &str) -> impl Iterator<Item = String> {
    value.split("\\n").map(|line| line.trim_end_matches("\\r").to_owned())
}

fn unquoted(value: &str) -> &str {
    value.trim().trim_end_matches([',', ';']).trim_matches(['"', '\'', '`'])
}

/// Each text between double quotes, with its escapes as they are.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    let mut is_escaped = false;
    let is_quote = move |letter| {
        let was_escaped = is_escaped;
        is_escaped = letter == '\\' && !was_escaped;
        letter == '"' && !was_escaped
    };
    text.split(is_quote).skip(1).step_by(2)
}

/// A driver's error may print it without the rest.
fn password_in_url(value: &str) -> Option<&str> {
    Some(value.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?.1)
}

fn may_be_secret(value: &str) -> bool {
    let is_armour = value.starts_with("-----") && value.ends_with("-----");
    value.chars().count() >= limits::SECRET_CHARS && !is_armour && !ORDINARY.contains(&value)
}

/// The value, and what a program prints of it as JSON. A long one is cut into pieces.
fn forms(value: &str) -> Vec<String> {
    let json = Value::from(value).to_string();
    let mut pieces = Vec::new();
    for mut rest in [value, &json[1..json.len() - 1]] {
        while rest.len() > limits::SECRET_BYTES {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(limits::SECRET_BYTES / 2));
            pieces.push(piece.to_owned());
            rest = after;
        }
        pieces.push(rest.to_owned());
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn has(file: &str, values: &[&str]) {
        let found = values_of(file.as_bytes());
        assert!(values.iter().all(|value| found.contains(*value)), "{file:?} gave {found:?}");
    }

    #[test]
    fn each_way_of_writing_a_secret_gives_its_value() {
        for file in [
            "KEY=made-up-value",
            "export KEY='made-up-value' # live",
            "KEY = \"made-up-value\"  \r\nNEXT=1\r\n",
            "\u{feff}KEY=made-up-value",
            "NOTE=it's here\nKEY=made-up-value",
            "# KEY=made-up-value",
            "my-key=made-up-value # live",
            "KEY=\"first line\nmade-up-value\"",
            "KEY=\"first\\nmade-up-value\\n\"",
            "URL=postgres://app:made-up-value@db/app",
            "db:\n  password: 'made-up-value'",
            "tokens = [\"made-up-value\", \"b\"]",
            "//registry.example.com/:_authToken=made-up-value",
            "machine example.com login dev password made-up-value",
            "db:5432:app:app:made-up-value",
            "made-up-value\n",
            r#"{"a": [{"private_key": "-----BEGIN KEY-----\nmade-up-value\n-----END KEY-----\n"}]}"#,
        ] {
            has(file, &["made-up-value"]);
        }
        for file in [
            "# The old one was Made2Up2Value",
            "export KEY=${KEY:-Made2Up2Value} OTHER=1",
            "KEYS=first,Made2Up2Value",
            "DB=\"Server=db;Password=Made2Up2Value;\"",
            "HEADER=\"Bearer Made2Up2Value\"",
            "URL=https://example.com/?key=Made2Up2Value&b=1",
            "URL=postgres://app:Made2Up%32Value@db/app",
            "keys:\n  - Made2Up2Value",
            "KEY=Made2Up2Value#rest",
        ] {
            has(file, &["Made2Up2Value"]);
        }
        has("KEY=two plain words", &["two plain words"]);
        has("KEY=cost$HOME${PATH}", &["cost$HOME${PATH}"]);
        has(r#"KEY="say \"made-up\" now""#, &[r#"say "made-up" now"#, r#"say \"made-up\" now"#]);
        has(r#"{"key": "made\/up\u003d\u003d"}"#, &["made/up==", r"made\/up\u003d\u003d"]);
        has("-----BEGIN KEY-----\nbWFkZS11cC12YWx1ZS0x\nbWFkZS11cA==\n", &["bWFkZS11cC12YWx1ZS0x", "bWFkZS11cA=="]);
        let utf16: Vec<u8> = "\u{feff}KEY=made-up-value\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(
            ["made-up-value", "m\0a\0d\0e\0-\0u\0p\0-\0v\0a\0l\0u\0e"].iter().all(|it| values_of(&utf16).contains(*it))
        );
        assert!(values_of(b"KEY=made-up-value\xe9").contains("made-up-value"));
    }

    #[test]
    fn names_comments_and_short_or_ordinary_values_are_no_secrets() {
        let file = "# Settings for the database\nDATABASE_PASSWORD=\nA_LONG_PORT_NAME=5432\nS3_BUCKET_2=\noauth2_client=a\nNODE_ENV=development\n\
                    [default]\n-----BEGIN PRIVATE KEY-----\n";
        assert_eq!(values_of(file.as_bytes()), BTreeSet::new());
        assert_eq!(values_of(br#"{"a_long_name": 12345678901, "short": "abc"}"#), BTreeSet::new());
    }

    #[test]
    fn a_long_value_is_covered_by_its_pieces() {
        let value: String = (0..4000).map(|n| format!("é{n}")).collect();
        let pieces = values_of(format!("KEY={value}").as_bytes());
        assert!(pieces.iter().all(|piece| piece.len() <= limits::SECRET_BYTES));
        assert_eq!(pieces.iter().map(String::len).sum::<usize>(), value.len());
    }
}
