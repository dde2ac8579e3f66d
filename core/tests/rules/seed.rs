//! What `seed` says of a repository, and where it stays silent.

use cycle_core::seed::{self, Drafted, Survey};

/// `commits` name their files with spaces between.
fn survey(texts: &[(&str, &str)], commits: &[&str]) -> Drafted {
    let files = texts.iter().map(|(path, _)| (*path).to_owned()).collect();
    let read = |path: &str| Ok(texts.iter().find(|(name, _)| *name == path).unwrap().1.to_owned());
    let commits: Vec<Vec<_>> = commits.iter().map(|paths| paths.split(' ').map(str::to_owned).collect()).collect();
    seed::draft(&Survey { files: &files, read: &read, commits: &commits })
}

/// The claims, which a BOM and CRLF must not change.
fn claims(texts: &[(&str, &str)]) -> Vec<String> {
    let saved: Vec<_> = texts.iter().map(|(_, text)| format!("\u{feff}{}", text.replace('\n', "\r\n"))).collect();
    let saved: Vec<_> = texts.iter().zip(&saved).map(|((path, _), text)| (*path, text.as_str())).collect();
    let drafted = survey(texts, &[]);
    assert_eq!((&drafted.claims, drafted.unread), (&survey(&saved, &[]).claims, Vec::new()));
    drafted.claims.into_iter().map(|claim| claim.text).collect()
}

#[test]
fn a_cargo_workspace() {
    let root = "[package]\nrust-version = '1.80'\n[workspace]\nmembers = ['crates/*']\nexclude = ['crates/old']\n\
        [features]\ndefault = ['std']\nstd = ['alloc']\nalloc = []\nserde = []\n\
        [lints.clippy]\npanic = { level = 'deny' }\ntodo = 'allow'\n";
    let member = "[package]\nname = 'tax'\ndescription = 'Rates by country.'\n";
    assert_eq!(
        claims(&[("Cargo.toml", root), ("crates/tax/Cargo.toml", member), ("crates/old/Cargo.toml", member)]),
        [
            "The code must build with Rust 1.80: use nothing newer.",
            "`cargo test --workspace` tests every crate. Plain `cargo test` tests only the one at the root.",
            "These features are off by default, so test a change to one with `--features`: `serde`.",
            "These lints are turned on: `deny(clippy::panic)`.",
            "`crates/tax/` is the crate `tax`: Rates by country.",
        ]
    );
}

#[test]
fn manifests_below_the_root_say_where_they_are() {
    let package = r#"{"scripts": {"lint": "pnpm run es", "es": "eslint .", "test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let python = "[tool.pytest.ini_options]\ntestpaths = ['tests']\nfilterwarnings = ['error']\n";
    assert_eq!(
        claims(&[
            ("web/package.json", package),
            ("web/pnpm-lock.yaml", ""),
            ("examples/package.json", package),
            ("api/pyproject.toml", python),
            ("Makefile", "check := 1\n.PHONY: lint\ntest: build\n\tfmt: x\n"),
        ]),
        [
            "In `web/`: Install and add packages with `pnpm`.",
            "In `web/`: `pnpm run lint` runs `eslint .`.",
            "In `api/`: `pytest` runs the tests in `tests`. A warning fails a test.",
            "The Makefile has `make test`.",
        ]
    );
}

#[test]
fn ci_gives_only_checks_that_run_at_the_root() {
    let workflow = "on: [push, pull_request]\njobs:\n  a:\n    steps:
      - run: pip install pytest
      - run: cargo test --all-features
      - run: cargo test
      - run: ${{ env.TOOL }} lint
      - run: cargo check --target ${{ matrix.target }}
      - run: npm test\n        working-directory: web
      - run: cargo audit\n        continue-on-error: true
      - run: make docs check\n        if: github.ref == 'refs/heads/main'
      - run: |\n          cargo fmt \\\n            --check\n          cd web\n          make lint\n";
    let release = "name: Release\non:\n  push:\n    tags: ['v*']\njobs:\n  a:\n    steps: [{run: cargo build}]\n";
    let gitlab = ".base: {script: [make lint]}\nunit: {script: [go test ./...]}\n";
    assert_eq!(
        claims(&[
            (".github/workflows/a.yml", workflow),
            (".github/workflows/b.yml", release),
            (".gitlab-ci.yml", gitlab)
        ]),
        [
            "CI's checks of a pull request include `cargo test`, `cargo check --target …`, `cargo fmt --check`.",
            "Pushing a tag that matches `v*` starts the workflow `Release`.",
            "CI's checks include `go test ./...`.",
        ]
    );
}

#[test]
fn owners_are_those_of_files_that_exist() {
    let owners = "* @org/all\n/gone/ @nobody\n/billing/ @org/pay pay@example.com # money\n";
    assert_eq!(
        claims(&[("CODEOWNERS", owners), ("billing/tax.rs", "")]),
        [
            "A change to any file goes to @org/all for review, unless a later rule of CODEOWNERS covers it.",
            "A change to `/billing/` goes to @org/pay, pay@example.com for review.",
        ]
    );
}

#[test]
fn files_change_together_only_if_they_mostly_do() {
    let files = ["api", "client", "log", "Cargo.lock", "rare"].map(|path| (path, ""));
    let commits = [vec!["api client log gone Cargo.lock"; 5], vec!["api", "client rare"], vec!["log"; 9]].concat();
    let texts: Vec<_> = survey(&files, &commits).claims.into_iter().map(|claim| claim.text).collect();
    assert_eq!(
        texts,
        ["When you change `api`, look at `client`, `log`: 5 of its last 6 commits changed them together."]
    );
    let sweep = format!("api client{}", " other".repeat(20));
    assert_eq!(survey(&files, &[sweep.as_str(); 9]).claims, []);
}

#[test]
fn a_broken_file_is_named_and_the_rest_is_read() {
    let drafted = survey(&[("Cargo.toml", "[a"), ("package.json", "{"), ("go.mod", "module a.b/c\n\ngo 1.21\n")], &[]);
    assert_eq!(drafted.unread.iter().map(|(path, _)| path).collect::<Vec<_>>(), ["Cargo.toml", "package.json"]);
    assert_eq!(drafted.claims[0].text, "This is the Go module `a.b/c`, in the language of Go 1.21.");
}
