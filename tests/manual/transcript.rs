//! Runs the `console` blocks of a page, in order, as one session.
//!
//! | Line | Means |
//! |---|---|
//! | `NAME$ COMMAND`, `$ COMMAND` | That person runs it in `sh`. It must fail if and only if its output shows an `error:`. |
//! | `agent$ COMMAND` | So does their agent |
//! | `agent> Write PATH` | The agent writes a file, if the hook lets it |
//! | A step that is indented by four spaces | It runs while the step around it waits |
//! | `...` | Any lines of output |
//!
//! Times and hashes match any others. An id or a fingerprint stands for the real one that it first matched.

use std::{collections::HashMap, sync::LazyLock};

use regex_lite::{Captures, Regex};

use crate::support::{Place, Run, Running};

const NAME: &str = r"CC-[0-9A-Z]{6}|REQ-[0-9A-Z]{8}|SHA256:[0-9A-Za-z+/]{43}";
const MOMENT: &str = r"\b[0-9a-f]{8,64}\b|\d{4}-\d\d-\d\d( \d\d:\d\d)?|\d+h( \d+m)?";

static NAMES: LazyLock<Regex> = LazyLock::new(|| Regex::new(NAME).unwrap());
static VARYING: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("{NAME}|{MOMENT}")).unwrap());
static PROMPT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^([a-z]*)(\$|> Write) (.*)").unwrap());

struct Step<'a> {
    prompt: Captures<'a>,
    shown: Vec<&'a str>,
    /// The step that runs once this one has printed its first line.
    meanwhile: Option<Box<Step<'a>>>,
}

/// The page's names, and the real ones that they stand for.
#[derive(Clone, Default)]
struct Names(HashMap<String, String>);

fn steps(page: &str) -> Vec<Step<'_>> {
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let mut steps: Vec<Step> = Vec::new();
    let (step, mut is_inside) = (|prompt| Step { prompt, shown: Vec::new(), meanwhile: None }, false);
    for line in blocks.flat_map(str::lines) {
        let inner = line.strip_prefix("    ");
        is_inside &= inner.is_some();
        if let Some(prompt) = PROMPT.captures(line) {
            steps.push(step(prompt));
            continue;
        }
        let outer = steps.last_mut().expect("a transcript begins with a prompt");
        match (inner.and_then(|line| PROMPT.captures(line)), outer.meanwhile.as_mut().zip(inner).filter(|_| is_inside))
        {
            (Some(prompt), _) => (outer.meanwhile, is_inside) = (Some(Box::new(step(prompt))), true),
            (None, Some((meanwhile, line))) => meanwhile.shown.push(line),
            (None, None) => outer.shown.push(line),
        }
    }
    steps
}

impl Names {
    fn fill(&self, command: &str) -> String {
        let real = |name: &Captures| self.0.get(&name[0]).unwrap_or_else(|| panic!("no output showed {}", &name[0]));
        NAMES.replace_all(command, real).into()
    }

    fn line(mut self, shown: &str, real: &str) -> Option<Self> {
        let is_alike = VARYING.replace_all(shown, "#") == VARYING.replace_all(real.trim_end(), "#");
        let mut pairs = NAMES.find_iter(shown).zip(NAMES.find_iter(real)).map(|(a, b)| (a.as_str(), b.as_str()));
        (is_alike && pairs.all(|(shown, real)| self.0.entry(shown.into()).or_insert(real.into()) == real))
            .then_some(self)
    }

    fn lines(self, shown: &[&str], real: &[&str]) -> Option<Self> {
        match (shown, real) {
            ([], []) => Some(self),
            (["...", shown @ ..], _) => (0..=real.len()).find_map(|skip| self.clone().lines(shown, &real[skip..])),
            ([first, shown @ ..], [line, real @ ..]) => self.line(first, line)?.lines(shown, real),
            _ => None,
        }
    }
}

/// `cast` gives the place of each name before a prompt.
pub fn run(page: &str, cast: &[(&str, Place)]) {
    let steps = steps(page);
    assert!(!steps.is_empty(), "the page has no transcript");
    steps.iter().enumerate().fold(Names::default(), |names, (number, step)| take(step, number, names, cast));
}

fn take(Step { prompt, shown, meanwhile }: &Step, number: usize, mut names: Names, cast: &[(&str, Place)]) -> Names {
    let (_, place) = cast.iter().find(|(name, _)| *name == &prompt[1]).expect("the prompt names one of the cast");
    let typed = names.fill(&prompt[3]);
    let Run { code, stdout, stderr, .. } = match (&prompt[2], meanwhile) {
        ("$", Some(meanwhile)) => {
            let waiting = Running::of(place.command("sh", &["-c", &typed]));
            let first = waiting.until("");
            let named =
                names.line(shown[0], &first).unwrap_or_else(|| panic!("{}\n\nbut it printed:\n{first}", shown[0]));
            names = take(meanwhile, number, named, cast);
            waiting.finish()
        }
        ("$", None) => place.run("sh", &["-c", &format!("exec 2>&1; {typed}")]),
        _ => {
            let mut run = place.edit(&typed, &format!("Step {number}\n"));
            // It repeats a denial as JSON.
            run.stdout.clear();
            run
        }
    };
    let real = stdout + &stderr;
    let fails = shown.iter().any(|line| line.starts_with("error:") || line.starts_with("cycle denied"));
    assert_eq!(code != Some(0), fails, "{}\nexited with {code:?}:\n{real}", &prompt[0]);
    let matched = names.lines(shown, &real.lines().collect::<Vec<_>>());
    matched.unwrap_or_else(|| panic!("{}\n{}\n\nbut it printed:\n{real}", &prompt[0], shown.join("\n")))
}
