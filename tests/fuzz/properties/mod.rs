//! What must hold of each parser for any input. `holds` panics where it does not, and `seeds` are inputs to start from.

pub mod event;
pub mod import;
pub mod markers;
pub mod patch;
pub mod payload;
pub mod shell;
pub mod zones;

use std::{fs, path::PathBuf};

use cycle_core::{
    fold::{Board, Subject},
    playbook::Playbook,
    views,
};

/// The `tests` folder, from cycle's package or from the fuzzer's.
fn tests() -> PathBuf {
    let package = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    if env!("CARGO_PKG_NAME") == "cycle" { package.join("tests") } else { package.join("../..") }
}

/// The content of each file in a folder under `tests`, by name.
fn files(folder: &str) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> = fs::read_dir(tests().join(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

/// Every view of a board. Each must be known again as cycle's own.
fn rendered(board: &Board) -> Vec<String> {
    let of = |subject: &Subject| match subject {
        Subject::Task(task) => [views::task(task)].into_iter().chain(views::audit(task)).collect(),
        Subject::Decision(decision) => vec![views::decision(decision)],
        Subject::Join(_) => Vec::new(),
        Subject::Playbook(fed) => {
            let whole = Playbook::assemble(fed.topic.clone(), Some(fed.clone()), Vec::new(), board.authority.now());
            vec![views::playbook(&whole)]
        }
    };
    let all: Vec<_> = board.subjects.values().filter_map(|folded| folded.state.as_ref()).flat_map(of).collect();
    all.iter().for_each(|view| assert!(views::is_rendered(view), "a view is not recognised:\n{view}"));
    all
}
