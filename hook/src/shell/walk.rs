//! Walks a command's syntax tree, and keeps track of the folder that each part runs in.

use std::{
    env,
    path::{Path, PathBuf},
};

use brush_parser::{
    Parser, ParserOptions,
    ast::{
        AndOr, AndOrList, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
        IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect, Pipeline, RedirectList,
        SeparatorOperator, SimpleCommand,
    },
};
use cycle_core::{limits, zones::Access};

use super::{
    found::{Finding, Found, Reach, Use},
    words::UNKNOWN,
};

#[derive(Default)]
pub(super) struct Shell {
    /// `None` once it is not certain.
    pub cwd: Option<PathBuf>,
    /// What `popd` returns to.
    pub pushed: Vec<Option<PathBuf>>,
    pub home: String,
    /// The folders that the command has made so far.
    pub made: Vec<PathBuf>,
    pub functions: Vec<String>,
    pub found: Found,
    depth: usize,
}

/// No fewer than the levels that the parser can recurse through.
fn openers(script: &str) -> usize {
    let script = script.replace("\\\n", "");
    let words = script.split(|letter: char| !letter.is_ascii_alphabetic());
    let keywords = words.filter(|word| ["if", "for", "while", "until", "case", "coproc"].contains(word));
    keywords.count() + script.matches(['(', '{', '[', '!']).count()
}

impl Shell {
    pub(crate) fn read(cwd: Option<PathBuf>, command: &str) -> Found {
        let home = env::var("HOME").ok().filter(|_| !command.contains("HOME=")).unwrap_or_else(|| UNKNOWN.into());
        let mut shell = Self { cwd, home, ..Self::default() };
        shell.script(command);
        shell.found
    }

    pub(crate) fn note(&mut self, finding: Finding) {
        if self.found.findings.len() < limits::SHELL_PATHS {
            self.found.findings.push(finding);
        }
    }

    /// Where `word` points, if that is certain.
    pub(crate) fn path(&self, word: &str) -> Option<PathBuf> {
        let from = if word.starts_with('/') { Path::new("/") } else { self.cwd.as_deref()? };
        let fits = from.as_os_str().len() + word.len() <= limits::HOOK_PATH_BYTES;
        (fits && !word.contains(UNKNOWN)).then(|| from.join(word))
    }

    pub(crate) fn is_folder(&self, path: &Path) -> bool {
        path.is_dir() || self.made.iter().any(|made| made.starts_with(path))
    }

    pub(crate) fn uses(&mut self, by: &str, word: &str, access: Access, reach: Reach) {
        let is_stream = ["/dev/null", "/dev/std", "/dev/fd/", "/dev/tty"].iter().any(|start| word.starts_with(start));
        if is_stream || ["", "-"].contains(&word) {
            return;
        }
        let Some(path) = self.path(word) else {
            self.found.runs_anything |= access == Access::Write;
            return self.note(Finding::Unsure(format!("`{by}` {access}s a path that is not certain")));
        };
        self.note(Finding::Use(Use { by: by.into(), path, access, reach }));
    }

    fn give_up(&mut self, why: &str) {
        (self.cwd, self.found.runs_anything) = (None, true);
        self.note(Finding::unread(why));
    }

    pub(crate) fn deeper(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth > limits::SHELL_DEPTH {
            return self.give_up(&format!("it nests more than {} deep", limits::SHELL_DEPTH));
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    pub(crate) fn script(&mut self, script: &str) {
        if script.len() > limits::SHELL_BYTES {
            return self.give_up(&format!("it is over {} KiB", limits::SHELL_BYTES >> 10));
        }
        if openers(script) > limits::SHELL_OPENERS {
            return self.give_up(&format!("it has over {} brackets and keywords", limits::SHELL_OPENERS));
        }
        self.deeper(|shell| match Parser::new(script.as_bytes(), &ParserOptions::default()).parse_program() {
            Ok(program) => program.complete_commands.iter().for_each(|list| shell.list(list)),
            Err(error) => shell.give_up(&format!("the parser says: {error}")),
        });
    }

    /// Reads a part whose `cd` ends with it.
    pub(crate) fn subshell(&mut self, read: impl FnOnce(&mut Self)) {
        let before = (self.cwd.clone(), self.pushed.clone());
        read(self);
        (self.cwd, self.pushed) = before;
    }

    /// Reads a part that may not run, so that after its `cd` the folder is not certain.
    fn maybe(&mut self, read: impl FnOnce(&mut Self)) {
        let before = self.cwd.clone();
        read(self);
        if self.cwd != before {
            (self.cwd, self.pushed) = (None, Vec::new());
        }
    }

    fn list(&mut self, list: &CompoundList) {
        for item in &list.0 {
            match item.1 {
                SeparatorOperator::Async => self.subshell(|shell| shell.and_or(&item.0)),
                SeparatorOperator::Sequence => self.and_or(&item.0),
            }
        }
    }

    fn and_or(&mut self, list: &AndOrList) {
        self.pipeline(&list.first);
        let first = self.cwd.clone();
        self.maybe(|shell| {
            for next in &list.additional {
                match next {
                    AndOr::And(pipeline) => shell.pipeline(pipeline),
                    AndOr::Or(pipeline) => {
                        // Any part before it may be the one that failed.
                        shell.cwd.take_if(|cwd| Some(&*cwd) != first.as_ref());
                        shell.maybe(|shell| shell.pipeline(pipeline));
                    }
                }
            }
        });
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        match pipeline.seq.as_slice() {
            [only] => self.command(only),
            stages => stages.iter().for_each(|stage| self.subshell(|shell| shell.command(stage))),
        }
    }

    fn command(&mut self, command: &Command) {
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.redirects(redirects.as_ref());
                self.compound(compound);
            }
            Command::Function(function) => self.functions.push(function.fname.value.clone()),
            Command::ExtendedTest(_, redirects) => self.redirects(redirects.as_ref()),
        }
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        let maybe = |shell: &mut Self, list: &CompoundList| shell.maybe(|shell| shell.list(list));
        match compound {
            CompoundCommand::Arithmetic(_) => {}
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(inner) => self.subshell(|shell| shell.list(&inner.list)),
            CompoundCommand::Coprocess(inner) => self.subshell(|shell| shell.command(&inner.body)),
            CompoundCommand::ArithmeticForClause(clause) => maybe(self, &clause.body.list),
            CompoundCommand::ForClause(clause) => {
                clause.values.iter().flatten().for_each(|word| _ = self.expand(&word.value));
                maybe(self, &clause.body.list);
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                [&clause.0, &clause.1.list].into_iter().for_each(|list| maybe(self, list));
            }
            CompoundCommand::CaseClause(clause) => {
                self.expand(&clause.value.value);
                clause.cases.iter().flat_map(|case| &case.cmd).for_each(|list| maybe(self, list));
            }
            CompoundCommand::IfClause(clause) => {
                let others = clause.elses.iter().flatten().flat_map(|it| it.condition.iter().chain([&it.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).for_each(|list| maybe(self, list));
            }
        }
    }

    fn simple(&mut self, simple: &SimpleCommand) {
        simple.prefix.iter().flat_map(|prefix| &prefix.0).for_each(|item| _ = self.item(item));
        let mut words = simple.word_or_name.as_ref().map(|name| self.expand(&name.value)).unwrap_or_default();
        words.extend(simple.suffix.iter().flat_map(|suffix| &suffix.0).flat_map(|item| self.item(item)));
        self.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
    }

    fn item(&mut self, item: &Item) -> Vec<String> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => self.expand(&word.value),
            Item::IoRedirect(redirect) => {
                self.redirect(redirect);
                Vec::new()
            }
            Item::ProcessSubstitution(_, inner) => {
                self.subshell(|shell| shell.list(&inner.list));
                vec!["/dev/fd/63".into()]
            }
        }
    }

    fn redirects(&mut self, redirects: Option<&RedirectList>) {
        redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
    }

    fn redirect(&mut self, redirect: &IoRedirect) {
        let is_descriptor = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        let (by, access, word) = match redirect {
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, inner)) => {
                return self.subshell(|shell| shell.list(&inner.list));
            }
            IoRedirect::File(_, Kind::Read, Target::Filename(word)) => ("<", Access::Read, word),
            IoRedirect::File(_, _, Target::Filename(word)) | IoRedirect::OutputAndError(word, _) => {
                (">", Access::Write, word)
            }
            IoRedirect::File(_, Kind::DuplicateOutput, Target::Duplicate(word)) if !is_descriptor(&word.value) => {
                (">", Access::Write, word)
            }
            IoRedirect::HereDocument(_, here) if here.requires_expansion => return self.here_document(&here.doc.value),
            IoRedirect::HereString(_, word) => return drop(self.expand(&word.value)),
            IoRedirect::File(..) | IoRedirect::HereDocument(..) => return,
        };
        self.expand(&word.value).iter().for_each(|path| self.uses(by, path, access, Reach::File));
    }
}
