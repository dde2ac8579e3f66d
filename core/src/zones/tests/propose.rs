//! Proposals for ordinary trees, and CODEOWNERS.

use super::{files, founder, map};
use crate::{
    text::list,
    zones::{Case, TreeFiles, ZoneMap, codeowners::CodeOwners, propose, propose_with, template},
};

#[test]
fn ordinary_trees_get_a_few_zones() {
    for (tree, zones, generated) in [
        ("README.md", "", ""),
        ("Cargo.toml Cargo.lock src/lib.rs tests/auth/a.rs", "dependencies: Cargo.toml", "Cargo.lock"),
        ("go.mod go.sum .github/workflows/ci.yml", "deploy: .github/workflows/**; dependencies: go.mod", "go.sum"),
        (
            "db/migrate/1.rb db/schema.rb Dockerfile Gemfile",
            "schema: db/migrate/**, db/schema.rb; deploy: Dockerfile",
            "",
        ),
        (
            "Data/Migrations/1.cs app/[lang]/auth/a.ts src/billing/auth.ts src/billing/a.ts Dockerfile vendor/stripe/a.go",
            "schema: Data/Migrations/**; auth: app/\\[lang]/auth/**, src/billing/auth.ts; billing: src/billing/**",
            "",
        ),
        ("a/migrations/1 b/migrations/1 c/migrations/1 d/migrations/1", "schema: **/migrations/**", ""),
    ] {
        let proposed = propose(&files(tree), None, &founder());
        let shown: Vec<_> =
            proposed.zones[1..].iter().map(|zone| format!("{}: {}", zone.id, list(&zone.paths))).collect();
        assert_eq!((shown.join("; ").as_str(), list(&proposed.generated).as_str()), (zones, generated));
        assert_eq!(proposed.warnings(&files(tree)), [""; 0]);
        assert_eq!(map(&template(&proposed)), proposed);
    }
}

#[test]
fn secrets_are_closed_and_what_only_looks_like_one_is_not() {
    // The files that git lists and ignores, those that a developer adds later, and which of them stay open.
    for (listed, ignored, later, open) in [
        (
            "",
            "",
            ".env auth/.env .env.bak a/master.key a.pem id_rsa a.tfvars .dev.vars .envrc service-account.json",
            "",
        ),
        ("config/master.key app.jks", "", "id_rsa.pub .env.example", "id_rsa.pub .env.example"),
        (".env.test .npmrc", ".env.qa web/.npmrc prod.env .env.sample", "", ".env.test .npmrc .env.sample"),
        ("config/prod.json", "secrets/prod.json gcp-service-account-1.json", "", "config/prod.json"),
        ("tests/a.pem tls/ca.pem tls/ca-key.pem", "server.pem tests/.env.e2e", "", "tests/a.pem tls/ca.pem"),
        ("example.tfvars jwt/public.key jwt/private.key", "prod.tfvars", "", "example.tfvars jwt/public.key"),
        (
            "chart/templates/secrets.yaml",
            "secrets.yaml node_modules/a/.npmrc",
            "",
            "chart/templates/secrets.yaml node_modules/a/.npmrc",
        ),
    ] {
        let tree = TreeFiles { listed: &files(listed), ignored: &files(ignored) };
        let proposed = propose_with(tree, &CodeOwners::default(), &founder());
        let mut all = files(&[listed, ignored, later].join(" "));
        all.retain(|path| !proposed.zones_of(path, Case::Sensitive).any(|zone| zone.secrets));
        assert_eq!(all, files(open));
        assert_eq!(proposed.open_secrets(tree, Case::Sensitive), [""; 0]);
    }
}

#[test]
fn sign_in_code_is_found_by_the_words_of_its_name() {
    for (tree, paths) in [
        ("app/core/security.py app/routes/login.py", "app/core/security.py, app/routes/login.py"),
        (
            "api/auth_cookie.go api/AdminAuth.java api/signIn.ts",
            "api/AdminAuth.java, api/auth_cookie.go, api/signIn.ts",
        ),
        ("app/sign-in/a.ts app/sign-in/jwt.ts app/auth/login.ts", "app/auth/**, app/sign-in/**"),
        ("author.py security_group.py login_test.go LoginButton.tsx SECURITY.md db/migrate/1_add_login.rb", ""),
    ] {
        let proposed = propose(&files(tree), None, &founder());
        let auth = proposed.zones.iter().find(|zone| zone.id.as_str() == "auth");
        assert_eq!(auth.map(|zone| list(&zone.paths)).unwrap_or_default(), paths);
        assert_eq!(proposed.unzoned_sign_in(&files(tree), Case::Sensitive), [""; 0]);
    }
}

#[test]
fn a_proposal_stays_short_and_what_it_leaves_out_is_named() {
    let ignored: Vec<_> = (0..100).map(|number| format!("{number}.env")).collect();
    let tree = TreeFiles { listed: &[], ignored: &ignored };
    let left = |map: &ZoneMap| map.open_secrets(tree, Case::Sensitive).len();
    let proposed = propose_with(tree, &CodeOwners::default(), &founder());
    assert_eq!((proposed.zones[0].paths.len(), left(&proposed), left(&ZoneMap::default())), (36, 76, 100));
}

#[test]
fn a_zone_goes_to_its_code_owners_or_else_the_founder() {
    let codeowners = "/migrations/ @team DBA@example.com\n/auth/ @team\n";
    let proposed = propose(&files("migrations/1.sql auth/a.rs"), Some(codeowners), &founder());
    let owners: Vec<_> = proposed.zones.iter().map(|zone| list(&zone.owners)).collect();
    assert_eq!(owners, ["founder@example.com", "dba@example.com", "founder@example.com"]);
}

#[test]
fn the_last_matching_rule_names_the_owners() {
    let rules = CodeOwners::parse(
        ".github/CODEOWNERS",
        "\u{feff}* all@x\r\n# note\n*.js js@x web@x # not@x\n/docs/* docs@x\nlogs/ ops@x\n/free\n/my\\ dir/ dir@x\n\
         bad[ bad@x\n[Data base][2] dba@x\n/db/\n",
    );
    for (path, owners) in [
        ("a/b", "all@x"),
        ("a/b.js", "js@x, web@x"),
        ("docs/a.js", "docs@x"),
        ("docs/a/b", "all@x"),
        ("a/logs/b", "ops@x"),
        ("free/a", ""),
        ("my dir/a", "dir@x"),
        ("db/a", "all@x, dba@x"),
    ] {
        assert_eq!(list(rules.emails_of_most([path].into_iter())), owners, "{path}");
    }
}
