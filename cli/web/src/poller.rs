//! Keeping the clone in step while the board's switch is on.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use cycle_core::limits;
use cycle_ops::commands::watch::Watch;

use crate::state::{Board, Caller};

/// How often the switch is looked at.
const TICK: Duration = Duration::from_millis(250);

/// Runs until the process ends.
pub(crate) fn keep_in_step(board: &Board) {
    let (mut watch, mut due) = (Watch::new(limits::WATCH_EVERY), Instant::now());
    loop {
        if !board.watching.is_on() {
            due = Instant::now();
        } else if Instant::now() >= due {
            let round = watch.poll(&board.dir, &Caller::new(board));
            due = Instant::now() + round.pause;
            if round.failure.is_some() || round.has_recovered {
                board.watching.set_trouble(round.failure.map(|it| it.summary()));
            }
        }
        sleep(TICK);
    }
}
