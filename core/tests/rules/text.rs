//! Users' text stays text, judged by the parser of each place that it goes.

use cycle_core::{EventId, text, typed_code};
use pulldown_cmark::{Event, Options, Parser, Tag};

const PIECES: &[&str] = &[
    "a",
    " ",
    "\n",
    "\r",
    "\r\n",
    "\t",
    ": ",
    "#",
    "-",
    "---",
    "===",
    "|",
    "\\",
    "\"",
    "'",
    "`",
    "```",
    "~~~",
    ">",
    "<b>",
    "<!--",
    "[x](y)",
    "![x]",
    "[x]: y",
    "(y)",
    "\u{1b}[2J",
    "\u{202e}",
    "\u{85}",
    "\0",
    "é",
    "null",
    "No",
    "1",
    "$(x)",
    "*",
    "&",
    "{",
];

fn samples() -> impl Iterator<Item = String> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..3000).map(move |_| (0..rng.usize(1..6)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect())
}

#[test]
fn yaml_reads_back_as_the_same_string() {
    for sample in samples() {
        let read: serde_yaml::Value = serde_yaml::from_str(&format!("title: {}\n", text::yaml(&sample))).unwrap();
        assert_eq!(read["title"].as_str(), Some(sample.as_str()));
    }
}

#[test]
fn markdown_opens_no_heading_html_link_fence_or_table() {
    let is_markup = |event: &Event| {
        matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Rule)
            || matches!(event, Event::Start(Tag::Heading { .. } | Tag::Link { .. } | Tag::Image { .. } | Tag::Table(_)))
    };
    for sample in samples() {
        let bullets =
            [format!("{sample} `<b>` {sample}"), format!("`{sample}` `` {sample}<b>``")].map(|it| text::bullet(&it));
        for safe in [text::inline(&sample), text::paragraphs(&sample), text::code(&sample)].into_iter().chain(bullets) {
            let page = format!("{safe}\n\n# Next\n");
            assert_eq!(
                Parser::new_ext(&page, Options::ENABLE_TABLES).filter(is_markup).count(),
                1,
                "{sample:?} as {safe:?}"
            );
        }
    }
}

#[test]
fn code_in_a_bullet_reads_as_it_was_typed() {
    assert_eq!(text::bullet(r"Run `a | b < c\d` (`x|y`), not <b> | `"), r"Run `a | b < c\d` (`x|y`), not &lt;b> \| \`");
    assert_eq!(text::bullet("`a|b` http://example.com/`<b>`"), r"`a|b` http://example.com/\`&lt;b>\`");
}

#[test]
fn a_terminal_a_shell_and_a_branch_get_plain_text() {
    for sample in samples() {
        let line = text::line(&sample);
        assert!(!line.contains(|c: char| c.is_control() || c == '\u{202e}'), "{sample:?}");
        assert!(!text::terminal(&sample).contains(['\u{1b}', '\r', '\0', '\u{85}']), "{sample:?}");
        assert_eq!(shlex::split(&text::shell(&sample)), Some(vec![line]));
        let slug = text::slug(&sample);
        assert!(
            !slug.starts_with('-') && slug.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'),
            "{sample:?}"
        );
    }
    assert_eq!(text::clipped("ééé é", 4), "ééé…");
}

#[test]
fn short_ids_grow_only_to_tell_rivals_apart_and_forgive_typing() {
    let id = EventId([0; 32]);
    assert_eq!(id.short("CC-", [id.code().as_str(), "001"]).as_str(), "CC-000000");
    assert_eq!(id.short("CC-", ["0000000Z"]).as_str(), "CC-00000000");
    assert_eq!(typed_code("CC-", " cc-oIl9z "), "0119Z");
}

#[test]
fn a_duration_prints_as_it_is_typed() {
    for typed in ["1s", "7h 59m", "1d", "7d", "45d 1h 1m 1s"] {
        assert_eq!(typed.parse::<cycle_core::Span>().unwrap().to_string(), typed);
    }
    assert_eq!(cycle_core::Span(0).to_string(), "0s");
}
