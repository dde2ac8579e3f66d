//! What is generated from the help: man pages, shell completions, and the parts of `docs/commands.md`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use clap::Command;
use clap_mangen::{
    Man,
    roff::{Roff, roman},
};
use cycle_ops::{Error, Result};
use serde_json::json;

use crate::{Reply, Terminal};

/// `cycle` and each visible command under it, in the order of the help.
pub(crate) fn every_command(root: Command) -> Vec<Command> {
    fn walk(command: &Command) -> Vec<Command> {
        let below = command.get_subcommands().filter(|sub| !sub.is_hide_set()).flat_map(walk);
        std::iter::once(command.clone()).chain(below).collect()
    }
    let mut root = root.disable_help_subcommand(true);
    root.build();
    walk(&root)
}

/// Each way to call it.
pub(crate) fn usage(command: &Command) -> Vec<String> {
    let usage = command.clone().render_usage().to_string();
    usage.trim_start_matches("Usage:").lines().map(|line| line.trim().into()).collect()
}

/// What the help says after the flags: any notes, and the examples.
pub(crate) fn after_help(command: &Command) -> (String, String) {
    let after = command.get_after_help().unwrap_or_default().to_string();
    let (notes, examples) = after.split_once("Example:\n").unwrap_or((&after, ""));
    let examples: Vec<_> = examples.lines().map(|line| line.strip_prefix("  ").unwrap_or(line)).collect();
    (notes.trim_end().into(), examples.join("\n"))
}

pub(crate) fn completions(terminal: &Terminal, shell: clap_complete::Shell) -> Reply {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut (terminal.command_line)(), "cycle", &mut script);
    let script = String::from_utf8_lossy(&script);
    let mut reply = Reply::new(json!({"shell": shell.to_string(), "script": script}));
    reply.line(script.trim_end());
    reply
}

/// Writes `cycle.1` and a page for each command, such as `cycle-members-add.1` for `cycle members add`.
pub(crate) fn write_man_pages(terminal: &Terminal, folder: &Path) -> Result<Reply> {
    let folder = terminal.dir.join(folder);
    fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
    let write = |command: &Command| {
        let man = Man::new(command.clone()).source(concat!("cycle ", env!("CARGO_PKG_VERSION")));
        let path = folder.join(man.get_filename());
        page(&man, command).and_then(|page| fs::write(&path, page)).map_err(Error::io(&path))?;
        Ok(path)
    };
    let pages: Vec<PathBuf> = every_command((terminal.command_line)()).iter().map(write).collect::<Result<_>>()?;
    let mut reply = Reply::new(json!({"pages": pages.iter().map(|page| page.to_string_lossy()).collect::<Vec<_>>()}));
    reply.line(format!("Wrote {} man pages to {}", pages.len(), folder.display()));
    Ok(reply)
}

/// As `Man::render`, which would leave values out of the synopsis and run the examples together in one paragraph.
fn page(man: &Man, command: &Command) -> io::Result<Vec<u8>> {
    let (notes, examples) = after_help(command);
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    section("SYNOPSIS", usage(command).iter().map(String::as_str)).to_writer(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
    }
    if !notes.is_empty() {
        section("NOTES", notes.lines()).to_writer(&mut page)?;
    }
    section("EXAMPLES", examples.lines()).to_writer(&mut page)?;
    Ok(page)
}

/// A section in which each line begins a new one.
fn section<'a>(title: &str, lines: impl Iterator<Item = &'a str>) -> Roff {
    let mut section = Roff::new();
    section.control("SH", [title]).control("ad", ["l"]).control("nh", []);
    for line in lines {
        section.text([roman(line)]).control("br", []);
    }
    section
}
