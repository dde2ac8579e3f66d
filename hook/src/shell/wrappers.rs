//! The commands that change how the rest is read: those that move the shell, run another command, or change the grant.

use std::path::{Component, PathBuf};

use cycle_core::{guard::commands, zones::Access};

use super::{
    args::Args,
    found::{Finding, Reach},
    walk::Shell,
    words::UNKNOWN,
};

/// Programs that run their operands: the options that take a value, and how many operands come first.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("command", "", 0),
    ("doas", "-u -C", 0),
    ("env", "-u --unset -C --chdir -S --split-string", 0),
    ("exec", "-a", 0),
    ("ionice", "-c -n --class --classdata", 0),
    ("nice", "-n --adjustment", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("sudo", "-u --user -g --group -p --prompt -C -D --chdir -T -U", 0),
    ("time", "-f --format -o --output", 0),
    ("timeout", "-s --signal -k --kill-after", 1),
];

impl Shell {
    pub(crate) fn run(&mut self, words: &[&str]) {
        let Some((program, rest)) = words.split_first() else { return };
        let name = program.rsplit('/').next().unwrap_or(program);
        if self.functions.iter().any(|function| function == program) {
            (self.cwd, self.found.runs_anything) = (None, true);
            return;
        }
        match name {
            "cycle" => self.subshell(|shell| shell.cycle(rest)),
            // A project's own `./install` or `scripts/rm` is not the tool of that name.
            _ if program.contains('/') && !program.starts_with('/') => self.found.runs_anything = true,
            "git" => self.subshell(|shell| shell.git(rest)),
            "cd" | "pushd" | "popd" => self.change_folder(name, rest),
            "builtin" => self.deeper(|shell| shell.run(rest)),
            "eval" => self.inline(&rest.join(" ")),
            "source" | "." => {
                let file = rest.first().copied().unwrap_or_default();
                self.uses(name, file, Access::Read, Reach::File);
                self.found.runs_anything = true;
                // A script may `cd`. Those that switch a toolchain on do not.
                self.cwd.take_if(|_| !["/activate", "/env", "/nvm.sh"].iter().any(|end| file.ends_with(end)));
            }
            "sh" | "bash" | "dash" | "zsh" | "ksh" => {
                let args = Args::leading(rest, "-o -O --rcfile --init-file");
                match args.operands.first() {
                    Some(script) if args.has("-c") && !args.has("-n") => self.subshell(|shell| shell.inline(script)),
                    _ => self.found.runs_anything = true,
                }
            }
            _ => match WRAPPERS.iter().find(|wrapper| wrapper.0 == name) {
                Some((_, valued, skipped)) => self.wrapped(name, &Args::leading(rest, valued), *skipped),
                None => self.program(name, rest),
            },
        }
    }

    fn inline(&mut self, script: &str) {
        if !script.contains(UNKNOWN) {
            return self.script(script);
        }
        (self.cwd, self.found.runs_anything) = (None, true);
        self.note(Finding::Unsure("a script is put together as the command runs".into()));
    }

    fn wrapped(&mut self, name: &str, args: &Args, skipped: usize) {
        let operands = args.operands.iter().copied().skip(skipped);
        let words: Vec<_> = operands.skip_while(|word| word.contains('=') || *word == "-").collect();
        let run = |shell: &mut Self| shell.deeper(|shell| shell.run(&words));
        match name {
            "command" if args.has("-v -V") => {}
            "command" => run(self),
            "env" if args.has("-S --split-string") => self.found.runs_anything = true,
            _ => self.subshell(|shell| {
                shell.enter(&args.values(if name == "env" { "-C --chdir" } else { "-D --chdir" }));
                shell.cwd.take_if(|_| name == "sudo" && args.has("-i --login"));
                run(shell);
            }),
        }
    }

    /// Goes through each folder, as a program's `-C` does.
    pub(crate) fn enter(&mut self, folders: &[&str]) {
        for folder in folders {
            self.cwd = self.path(folder).filter(|path| self.is_folder(path));
        }
    }

    fn change_folder(&mut self, name: &str, rest: &[&str]) {
        let args = Args::leading(rest, "");
        if name == "pushd" {
            self.pushed.push(self.cwd.clone());
        }
        let goal = match (name, args.operands.as_slice()) {
            ("popd", []) if rest.is_empty() => self.pushed.pop().flatten(),
            ("cd", []) => self.path(&self.home),
            ("cd" | "pushd", [folder]) if *folder != "-" && !args.has("-n") => self.path(folder),
            _ => None,
        };
        // Unlike the kernel, the shell takes `..` to undo the last name.
        let tidy = |path: PathBuf| match path.components().any(|part| part == Component::ParentDir) {
            true if args.has("-P") => path.canonicalize().ok(),
            _ => Some(cycle_core::paths::lexical(&path)),
        };
        self.cwd = goal.and_then(tidy).filter(|path| self.is_folder(path));
    }

    fn cycle(&mut self, rest: &[&str]) {
        let args = Args::parse(rest, "-C");
        self.enter(&args.values("-C"));
        if let Some(action) = commands::person_action(&args.operands, |name| args.has(name)) {
            self.note(Finding::Person { action, dir: self.cwd.clone() });
        } else if matches!(args.operands[..], ["start" | "renew" | "sync" | "pull" | "request-access", ..]) {
            self.note(Finding::Shift("cycle"));
        }
    }
}
