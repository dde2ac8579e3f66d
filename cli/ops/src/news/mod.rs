//! What a sync tells the person at this machine. Events also arrive by plain `git fetch` and during a push, so this
//! goes by the board and by what was told before, never by what one exchange brought.

mod authority;
mod item;
mod lessons;
mod notify;
mod tasks;
mod waiting;

use std::path::PathBuf;

use cycle_refs::{read_text, write_atomic};
use item::Delivered;
pub use item::News;
pub(crate) use notify::notify_owners;
pub(crate) use tasks::interruptions;
pub(crate) use waiting::waiting_for_me;

use crate::{Context, Result};

pub(crate) fn gather(cx: &Context) -> Result<Vec<News>> {
    let Some(key) = cx.keys.machine_id()? else { return Ok(Vec::new()) };
    let old: Delivered =
        read_text(&delivered_file(cx))?.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let (mut delivered, since) = (old.clone(), old.version);
    let mut news = authority::new_authority(cx, key, &mut delivered.authority);
    news.extend(tasks::double_starts(cx, key)?);
    news.extend(tasks::task_news(cx, key, &mut delivered)?);
    let ahead = cx.store.ahead().filter(|it| delivered.ahead.insert(it.event));
    let ahead = ahead.map(|it| (it.event, it.warning(cx.roster())));
    news.extend(ahead.map(|(event, it)| News::new("clock", event, it.message, it.fix)));
    news.extend(waiting::waiting_for_me(cx, usize::MAX)?);
    if let Some(member) = cx.roster().member(key) {
        news.extend(lessons::proposed_lessons(cx, &member.email, since, &mut delivered.answers)?);
    }
    if delivered != old {
        remember(cx, &delivered)?;
    }
    notify::notify(cx, &news);
    Ok(news)
}

/// What happened before this clone first joined is history, not news.
pub(crate) fn begin(cx: &Context) -> Result<()> {
    if delivered_file(cx).exists() {
        return Ok(());
    }
    remember(
        cx,
        &Delivered { authority: cx.store.authority().accepted().map(|it| it.id).collect(), ..Delivered::default() },
    )
}

fn delivered_file(cx: &Context) -> PathBuf {
    cx.repo().local_dir().join("told.json")
}

fn remember(cx: &Context, delivered: &Delivered) -> Result<()> {
    Ok(write_atomic(delivered_file(cx), serde_json::to_vec(delivered).unwrap_or_default())?)
}
