//! Translates the plain statements of a PowerShell command into the POSIX commands that touch the same files, so that
//! the rules for a shell command apply. It stops at the first expression, variable or block. Containment covers those.

use std::{iter::Peekable, str::Chars};

/// Stands for a statement that is not translated. The shell's rules know nothing about a program of this name.
const UNKNOWN: &str = "pwsh";

/// The names and aliases of a cmdlet, its POSIX counterpart, and how many of its unnamed arguments are paths.
const CMDLETS: [(&[&str], &str, usize); 8] = [
    (&["get-content", "gc", "cat", "type"], "cat", 1),
    (&["set-content", "add-content", "ac", "clear-content", "clc", "out-file", "tee-object", "tee"], "tee", 1),
    (&["new-item", "ni"], "touch", 1),
    (&["remove-item", "ri", "rm", "del", "erase", "rmdir", "rd"], "rm -r", 1),
    (&["copy-item", "cpi", "cp", "copy"], "cp -r", 2),
    (&["move-item", "mi", "mv", "move"], "mv", 2),
    (&["rename-item", "rni", "ren"], "rm -r", 1),
    (&["set-location", "sl", "cd", "chdir"], "cd", 1),
];
const PATH_PARAMETERS: [&str; 3] = ["-path", "-literalpath", "-filepath"];
const VALUE_PARAMETERS: [&str; 14] = [
    "-pattern",
    "-value",
    "-encoding",
    "-tail",
    "-totalcount",
    "-head",
    "-first",
    "-last",
    "-context",
    "-erroraction",
    "-ea",
    "-inputobject",
    "-newname",
    "-width",
];
/// PowerShell takes any unambiguous beginning of a parameter's name. `-fo` and `-r` are the usual ones.
const SWITCHES: [&str; 11] = [
    "-force",
    "-fo",
    "-recurse",
    "-r",
    "-append",
    "-raw",
    "-nonewline",
    "-simplematch",
    "-casesensitive",
    "-allmatches",
    "-passthru",
];
/// Programs that take the same arguments in any shell.
const PROGRAMS: [&str; 10] = ["git", "cycle", "rg", "grep", "head", "tail", "sed", "jq", "bash", "sh"];
/// Stands between the items of a list such as `a,b`.
const COMMA: char = '\0';

#[derive(Default)]
struct Statement {
    words: Vec<String>,
    /// The files that its output is redirected to.
    outputs: Vec<String>,
}

pub(super) fn translate(command: &str) -> String {
    let (mut text, mut lines) = (command.chars().peekable(), Vec::new());
    while text.peek().is_some() {
        let Some(Statement { words, outputs }) = statement(&mut text) else {
            lines.push(UNKNOWN.into());
            break;
        };
        let Some((name, arguments)) = words.split_first() else { continue };
        let name = name.to_ascii_lowercase();
        let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = name.strip_suffix(".exe").unwrap_or(name);
        let known = counterpart(name, arguments);
        let is_lost =
            known.is_none() && (name.ends_with("-location") || ["cd", "sl", "chdir", "pushd", "popd"].contains(&name));
        let redirects: String = outputs.iter().map(|file| format!(" > {}", path(file))).collect();
        lines.push(known.unwrap_or_else(|| UNKNOWN.into()) + &redirects);
        // Relative paths after this start from a folder that is not known.
        if is_lost {
            break;
        }
    }
    lines.join("\n")
}

/// Reads to the end of a statement, or of one part of a pipeline. `None` if it is more than words and redirects.
fn statement(text: &mut Peekable<Chars>) -> Option<Statement> {
    let (mut found, mut is_output) = (Statement::default(), false);
    while let Some(&next) = text.peek() {
        match next {
            ';' | '\n' | '|' | '&' => {
                text.next();
                break;
            }
            '#' => while text.next_if(|letter| *letter != '\n').is_some() {},
            '>' => {
                while text.next_if_eq(&'>').is_some() {}
                // `2>&1` names no file.
                is_output = text.next_if_eq(&'&').and_then(|_| text.next()).is_none();
            }
            _ if next.is_whitespace() => _ = text.next(),
            _ => {
                let word = word(text)?;
                let is_stream = word.len() == 1 && text.peek() == Some(&'>');
                match std::mem::take(&mut is_output) {
                    true => found.outputs.push(word),
                    false if is_stream => {}
                    false => found.words.push(word),
                }
            }
        }
    }
    Some(found)
}

fn word(text: &mut Peekable<Chars>) -> Option<String> {
    let mut word = String::new();
    while let Some(letter) = text.next_if(|letter| !letter.is_whitespace() && !";|&>".contains(*letter)) {
        match letter {
            '$' if word.is_empty() && text.clone().take(4).collect::<String>() == "null" => {
                word = text.nth(3).map(|_| "/dev/null".into())?;
            }
            '$' | '`' | '(' | ')' | '{' | '}' | '@' | '<' => return None,
            ',' => {
                word.push(COMMA);
                while text.next_if_eq(&' ').is_some() {}
            }
            '\'' | '"' => loop {
                match text.next()? {
                    '$' if letter == '"' => return None,
                    // An escape such as `` `n `` is a control character, which no path has.
                    '`' if letter == '"' => {
                        word.push(text.next().map(|it| if it.is_alphanumeric() { '\n' } else { it })?)
                    }
                    // A doubled quote stands for itself.
                    inner if inner == letter && text.next_if_eq(&letter).is_none() => break,
                    inner => word.push(inner),
                }
            },
            _ => word.push(letter),
        }
    }
    Some(word)
}

/// `None` for another program, or if a parameter could change which files are touched.
fn counterpart(name: &str, arguments: &[String]) -> Option<String> {
    if PROGRAMS.contains(&name) {
        let is_script = matches!(name, "bash" | "sh");
        let word = |argument: &String| if is_script { quoted(argument) } else { path(&argument.replace(COMMA, ",")) };
        return Some(arguments.iter().fold(name.to_owned(), |line, argument| line + " " + &word(argument)));
    }
    if matches!(name, "powershell" | "pwsh" | "cmd") {
        let is_start = |word: &String| ["-command", "-c", "/c"].iter().any(|it| word.eq_ignore_ascii_case(it));
        let inner = arguments.get(arguments.iter().position(is_start)? + 1..)?.join(" ");
        // Only one level, so that no input nests without end.
        let is_nested = ["powershell", "pwsh", "cmd"].iter().any(|it| inner.to_ascii_lowercase().contains(it));
        return (!is_nested && !inner.trim().is_empty()).then(|| format!("({UNKNOWN}\n{})", translate(&inner)));
    }
    if name == "findstr" {
        let files = arguments.iter().filter(|word| !word.starts_with('/')).skip(1).map(|file| path(file));
        let has_pattern = !arguments.iter().any(|word| word.starts_with('/') && word.contains(':'));
        return has_pattern.then(|| files.fold("cat".to_owned(), |line, file| line + " " + &file));
    }
    // Its first unnamed argument is the pattern.
    if matches!(name, "select-string" | "sls") {
        let is_named = arguments.iter().any(|argument| argument.eq_ignore_ascii_case("-pattern"));
        let is_first = !is_named && arguments.first().is_some_and(|first| !first.starts_with('-'));
        return counterpart("get-content", &arguments[usize::from(is_first)..]);
    }
    let (_, program, count) = CMDLETS.iter().find(|(names, ..)| names.contains(&name))?;
    let (mut named, mut unnamed, mut destination) = (Vec::new(), Vec::new(), None);
    // `-Path:a` is `-Path a`.
    let parts = |word: &String| match word.split_once(':').filter(|_| word.starts_with('-')) {
        Some((name, value)) => vec![name.to_owned(), value.to_owned()],
        None => vec![word.clone()],
    };
    let arguments: Vec<_> = arguments.iter().flat_map(parts).collect();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match argument.to_ascii_lowercase().as_str() {
            name if PATH_PARAMETERS.contains(&name) => named.push(arguments.next()?),
            name if VALUE_PARAMETERS.contains(&name) => _ = arguments.next(),
            name if SWITCHES.contains(&name) => {}
            "-destination" => destination = arguments.next(),
            "-itemtype" if arguments.next()?.eq_ignore_ascii_case("file") => {}
            name if name.starts_with('-') => return None,
            _ => unnamed.push(argument),
        }
    }
    let paths: Vec<_> = named.into_iter().chain(unnamed).chain(destination).take(*count).collect();
    let files: Vec<_> = paths.iter().flat_map(|list| list.split(COMMA)).collect();
    // A drive such as `Env:`, brackets and `~` all mean something else to a POSIX shell.
    let is_plain = paths.len() == *count && files.iter().all(|path| !without_disk(path).contains([':', '?', '[', '~']));
    // A cmdlet expands `*` itself, quoted or not.
    let starred = |file: &&str| file.split('*').map(path).collect::<Vec<_>>().join("*");
    is_plain.then(|| files.iter().fold((*program).to_owned(), |line, file| line + " " + &starred(file)))
}

fn without_disk(path: &str) -> &str {
    let rest = path.strip_prefix(|letter: char| letter.is_ascii_alphabetic());
    rest.and_then(|rest| rest.strip_prefix(":\\").or(rest.strip_prefix(":/"))).unwrap_or(path)
}

fn path(file: &str) -> String {
    quoted(&file.replace('\\', "/"))
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::translate;

    #[test]
    fn plain_statements_are_translated_and_nothing_else_is() {
        let cases = [
            (r"Set-Content -Value 'a; b' -Path db\1.sql", "tee 'db/1.sql'"),
            ("add-content 'it''s.txt' \"more\"", r"tee 'it'\''s.txt'"),
            ("echo x 2>&1 >> log.txt; gc .env -Raw", "pwsh > 'log.txt'\ncat '.env'"),
            ("'text' | Out-File a.txt # rm b.txt", "pwsh\ntee 'a.txt'"),
            ("cd src && Copy-Item -Destination b a", "cd 'src'\ncp -r 'a' 'b'"),
            ("sls KEY .env; Select-String -Path a -Pattern b; gc c | sls d", "cat '.env'\ncat 'a'\ncat 'c'\npwsh"),
            ("& cycle.exe approve REQ-1", "cycle 'approve' 'REQ-1'"),
            ("Remove-Item a -WhatIf; New-Item db -ItemType Directory; gc Env:HOME", "pwsh\npwsh\npwsh"),
            ("if ($a -gt 1) { rm a }; rm b", "pwsh"),
            (r"type C:\shop\.env; gc C:a", "cat 'C:/shop/.env'\npwsh"),
            (
                r"rg -n 'a,b' src\.env 2>$null; findstr /i KEY .env",
                "rg '-n' 'a,b' 'src/.env' > '/dev/null'\ncat '.env'",
            ),
            (r"gc -Path:a, b -ea 0; rm -r -fo db\*.sql", "cat 'a' 'b'\nrm -r 'db/'*'.sql'"),
            ("Set-Content a \"b`n`\"\"; Rename-Item c d", "tee 'a'\nrm -r 'c'"),
            (r"cmd /c type .env; & 'C:\bin\cycle.exe' mode", "(pwsh\ncat '.env')\ncycle 'mode'"),
            ("Push-Location src; rm a", "pwsh"),
            ("git status; @'\nrm a\n'@", "git 'status'\npwsh"),
            ("echo 'never closed; rm a", "pwsh"),
        ];
        for (command, posix) in cases {
            assert_eq!(translate(command), posix, "{command}");
        }
    }
}
