//! The part of the benchmark that needs Rust. `boards.py` runs it.
//!
//! - `board TASKS` fills the board that `cycle init` just founded in this folder, and prints facts about it as JSON.
//! - `flood NOTES` gives such a board one task with that many notes instead, and prints its id.
//! - `tasks COUNT` prints tasks for `cycle intake --from`, one a line.
//! - `verify` prints how many signatures the board has, and the seconds that one core takes to check them.

mod life;
mod log;
mod prose;
mod verify;

use std::io::Write;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let mut out = std::io::BufWriter::new(std::io::stdout());
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["board", tasks] => writeln!(out, "{}", life::fill(tasks.parse()?)?)?,
        ["flood", notes] => writeln!(out, "{}", life::flood(notes.parse()?)?)?,
        ["tasks", count] => {
            let mut prose = prose::Prose::new(2)?;
            for _ in 0..count.parse()? {
                writeln!(out, "{}", serde_json::to_string(&prose.task())?)?;
            }
        }
        ["verify"] => writeln!(out, "{}", verify::time()?)?,
        _ => return Err("usage: generator board TASKS | flood NOTES | tasks COUNT | verify".into()),
    }
    Ok(out.flush()?)
}
