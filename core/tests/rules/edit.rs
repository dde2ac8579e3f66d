//! The digest of an edit stands for one result on any text, and survives changes elsewhere.

use std::collections::HashMap;

use cycle_core::{cover::Edit, event::FileMode};

fn edit(old: &[u8], new: &[u8]) -> Option<Edit> {
    Edit::between(Some((FileMode::File, old)), Some((FileMode::File, new)))
}

/// A text with one letter on each line.
fn text(letters: &str) -> Vec<u8> {
    letters.bytes().flat_map(|letter| [letter, b'\n']).collect()
}

fn is_same([old, new]: [&str; 2], [other_old, other_new]: [&str; 2]) -> bool {
    edit(&text(old), &text(new)).unwrap() == edit(&text(other_old), &text(other_new)).unwrap()
}

#[test]
fn no_two_edits_of_one_text_have_the_same_digest() {
    let mut texts = vec![Vec::new()];
    for next in 0.. {
        let Some(start) = texts.get(next).filter(|it| it.len() < 9).cloned() else { break };
        texts.extend(["a\n", "b\n", "c\n"].map(|line| [&start, line.as_bytes()].concat()));
    }
    let unended: Vec<_> = texts.iter().filter_map(|it| Some(it.strip_suffix(b"\n")?.to_vec())).collect();
    texts.extend(unended);
    for old in texts.iter().step_by(97) {
        let mut seen = HashMap::new();
        for new in texts.iter().filter(|new| *new != old) {
            assert_eq!(seen.insert(edit(old, new).unwrap().digest(), new), None, "{old:?} to {new:?}");
        }
    }
}

#[test]
fn a_change_elsewhere_leaves_it_the_same() {
    assert!(is_same(["abcdef", "aXcdef"], ["abcdYf", "aXcdYf"]));
    assert!(is_same(["abcdef", "Xabcdf"], ["abYcdef", "XabYcdf"]));
    assert!(is_same(["a}}b}c", "a}X}b}c"], ["}a}}b}}", "}a}X}b}}"]));
}

#[test]
fn the_same_lines_in_another_place_are_another_edit() {
    assert!(!is_same(["a}}b}}c", "a}X}b}}c"], ["a}}b}}c", "a}}b}X}c"]));
    assert!(!is_same(["abc", "aXc"], ["abcabc", "aXcabc"]));
    assert!(!is_same(["abc", "Xabc"], ["Yabc", "YXabc"]));
}

#[test]
fn edits_add_up_in_any_order_and_with_their_modes() {
    let [first, amended, edited, landed] = ["abcde", "abcdY", "Xbcde", "XbcdY"].map(text);
    let added = |mode, text| Edit::between(None, Some((mode, text))).unwrap();
    let child = Edit::between(Some((FileMode::File, &first)), Some((FileMode::Executable, &edited))).unwrap();
    let sum = child + added(FileMode::File, &amended);
    assert_eq!(sum, added(FileMode::Executable, &landed));
    assert_ne!(sum, added(FileMode::File, &landed));
    assert_ne!(child + added(FileMode::File, &first), added(FileMode::Executable, &landed));
}

#[test]
fn a_binary_file_has_none() {
    assert_eq!(edit(b"a\n\0", b"b\n\0"), None);
}
