//! A file of another tool's records, in each of the four folders.

use std::sync::LazyLock;

use cycle_core::{
    Mode,
    import::{self, File, Folder, ImportEvent, Novelty},
    testing::{History, user},
};

static EMPTY: LazyLock<History> = LazyLock::new(|| History::found(Mode::Memory));

pub fn seeds() -> Vec<Vec<u8>> {
    Folder::ALL.iter().flat_map(|folder| super::files(&format!("import/sample/{folder}"))).collect()
}

fn read(folder: Folder, bytes: &[u8]) -> Option<Vec<ImportEvent>> {
    let file = File::new(folder, format!("{folder}/cc-2.md"), bytes).ok()?;
    import::read(&[file], &["schema".parse().unwrap()]).ok().map(|found| found.records)
}

pub fn holds(input: &[u8]) {
    for &folder in Folder::ALL {
        let Some(records) = read(folder, input) else { continue };
        let text = str::from_utf8(input).unwrap();
        if !text.contains(['\r', '\u{feff}']) {
            let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(read(folder, windows.as_bytes()).as_ref(), Some(&records), "ends of line do not matter");
        }
        records.iter().for_each(|record| lands(folder, record));
    }
}

/// What the reader takes, every clone takes, and no later import takes again.
fn lands(folder: Folder, record: &ImportEvent) {
    let mut history = EMPTY.clone();
    history.sign(&user("admin").machine, Some(record.subject), record.body.clone());
    assert_eq!(history.raw[1].verify().unwrap().body, record.body);
    let board = history.board();
    assert_eq!(board.problems().map(|problem| problem.refusal.summary()).next(), None);
    assert_eq!(record.novelty(board.subjects[&record.subject].state.as_ref()), Ok(Novelty::Known));
    for view in super::rendered(&board) {
        assert_eq!(read(folder, view.as_bytes()), Some(Vec::new()), "a view is no record:\n{view}");
    }
}
