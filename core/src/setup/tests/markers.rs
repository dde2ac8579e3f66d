//! The block in AGENTS.md.

use proptest::{prelude::*, test_runner::RngSeed};

use crate::setup::markers::{BEGIN, EARLIER_NOTES, END, block, emptied, with_block, without_block};

/// `[` and `]` stand for the two markers.
fn file(text: &str) -> Vec<u8> {
    text.replace('[', BEGIN).replace(']', END).into_bytes()
}

#[track_caller]
fn fills(before: &str, after: &str) {
    let filled = with_block(&file(before), "new\n").unwrap();
    assert_eq!(String::from_utf8_lossy(&filled), String::from_utf8_lossy(&file(after)));
}

#[test]
fn the_block_takes_the_style_of_the_file() {
    fills("", "[\nnew\n]\n");
    fills("# Ours\n", "# Ours\n\n[\nnew\n]\n");
    fills("\u{feff}a\r\nb", "\u{feff}a\r\nb\r\n\r\n[\r\nnew\r\n]");
    fills("\u{feff}[\r\nold\r\n]\r\nafter", "\u{feff}[\r\nnew\r\n]\r\nafter");
    fills("a\n [ \nold\n]\nb\n", "a\n [ \nnew\n]\nb\n");
}

#[test]
fn a_quoted_marker_is_text() {
    for quoted in
        ["```md\n[\nx\n]\n```\n", "~~~~\n~~~\n[\n~~~~\n", "See `[`.\n", "a\n\n    ]\n", "- a\n  ```\n  [\n  ```\n"]
    {
        assert_eq!(block(&file(quoted)), Ok(None));
        fills(quoted, &format!("{quoted}\n[\nnew\n]\n"));
    }
    fills("```\n[\n```\n[\nold\n]\n", "```\n[\n```\n[\nnew\n]\n");
    fills("```\nnever closed\n", "[\nnew\n]\n\n```\nnever closed\n");
}

#[test]
fn unclear_markers_are_refused_with_their_line() {
    let cases = [
        ("a\n[\nb\n", 2),
        ("a\nb\n]\n", 3),
        ("]\na\n[\n", 1),
        ("[\na\n[\nb\n]\n", 3),
        ("[\n]\nmine\n[\n]\n", 4),
        ("[\nmine\n```\n]\n```\n", 1),
        ("<<<<<<< a\n[\n=======\nmine\n>>>>>>> b\n]\n", 6),
    ];
    for (text, line) in cases {
        for result in [with_block(&file(text), "new"), emptied(&file(text)), without_block(&file(text))] {
            assert_eq!(result.unwrap_err().line, line, "{text:?}");
        }
    }
}

#[test]
fn a_conflict_in_the_block_is_repaired_and_one_in_the_prose_stays() {
    fills("a\n[\n<<<<<<< x\n1\n=======\n2\n>>>>>>> y\n]\n", "a\n[\nnew\n]\n");
    fills("a\n<<<<<<< x\n[\n1\n]\n||||||| o\n=======\n[\n2\n]\n>>>>>>> y\n", "a\n[\nnew\n]\n");
    fills(
        "[\n<<<<<<< x\n1\n]\nours\n=======\n2\n]\ntheirs\n>>>>>>> y\n",
        "[\nnew\n]\n<<<<<<< x\nours\n=======\ntheirs\n>>>>>>> y\n",
    );
    fills(
        "<<<<<<< x\nours\n[\n1\n||||||| o\nbase\n[\n0\n=======\ntheirs\n[\n2\n>>>>>>> y\n]\n",
        "<<<<<<< x\nours\n||||||| o\nbase\n=======\ntheirs\n>>>>>>> y\n[\nnew\n]\n",
    );
}

#[test]
fn removing_a_block_keeps_paragraphs_apart() {
    for (before, after) in [("a\n\n[\nx\n]\n\nb\n", "a\n\nb\n"), ("a\n\n[\nx\n]\nb\n", "a\n\nb\n")] {
        assert_eq!(without_block(&file(before)).unwrap(), file(after));
    }
    assert_eq!(emptied(&file("a\n[\nx\n]\nb")).unwrap(), file("a\n[\n]\nb"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn adding_is_idempotent_and_removing_undoes_it(
        parts in prop::collection::vec(
            prop::sample::select(vec![&b"\n"[..], b"\r\n", b"\r", b"a", b"\xff", b"\xef\xbb\xbf", b"```", b"    ", b"- ", b"<!--"]),
            0..10,
        ),
    ) {
        let original = parts.concat();
        let once = with_block(&original, "one\n\ntwo").unwrap();
        prop_assert_eq!(&with_block(&once, "one\n\ntwo").unwrap(), &once);
        prop_assert_eq!(without_block(&with_block(&once, "other").unwrap()).unwrap(), original);
    }
}

#[test]
fn the_lines_that_a_release_wrote_above_the_block_go_and_no_other_byte() {
    // `1` and `2` stand for the two lines.
    let noted = |text: &str| file(&text.replace('1', EARLIER_NOTES[0]).replace('2', EARLIER_NOTES[1]));
    for (before, after) in [
        ("2\n1\n[\nx\n]\n", "[\nx\n]\n"),
        ("\u{feff}2\r\n[\r\nx\r\n]\r\n", "\u{feff}[\r\nx\r\n]\r\n"),
        ("Ours\n\n\n2\n\n1\n\n[\nx\n]", "Ours\n\n\n[\nx\n]"),
        ("Ours\n\n2\n\nMore\n1\n[\nx\n]\n", "Ours\n\n\nMore\n[\nx\n]\n"),
        ("1 Or ask.\n[\nx\n]\n2\n", "1 Or ask.\n[\nx\n]\n2\n"),
        ("```\n1\n```\n[\nx\n]\n", "```\n1\n```\n[\nx\n]\n"),
    ] {
        assert_eq!(with_block(&noted(before), "x").unwrap(), noted(after), "{before:?}");
        assert_eq!(without_block(&noted(before)), without_block(&noted(after)), "{before:?}");
    }
}
