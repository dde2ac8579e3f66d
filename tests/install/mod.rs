//! The release script, given the binary under test so that it builds nothing.

use std::{fs, path::Path};

use crate::support::{CYCLE, World};

#[test]
#[ignore = "needs bash, GNU tar, gzip and sha256sum"]
fn the_archive_unpacks_into_a_prefix_with_man_pages_and_completions() {
    let user = World::new().user("user");
    let packed = user.run(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/release"), &["the dist", CYCLE]).ok();
    let archive = packed.stdout.trim_end();
    let name = Path::new(archive).file_name().unwrap().to_str().unwrap();
    assert!(name.starts_with(concat!("cycle-", env!("CARGO_PKG_VERSION"), "-")), "{name}");
    user.at("the dist").run("sha256sum", &["--check", &format!("{name}.sha256")]).ok();

    user.run("tar", &["-tzf", archive]).ok().says("/bin/cycle\n").never_says("/\n");

    let prefix = user.at("prefix");
    fs::create_dir(&prefix.dir).unwrap();
    prefix.run("tar", &["-xzf", archive, "--strip-components=1"]).ok();
    let help = prefix.run(prefix.dir.join("bin/cycle").to_str().unwrap(), &["--help"]).ok().stdout;
    let (listing, _) = help.split_once("\nOptions:").unwrap();
    let commands: Vec<_> = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"start"), "{help}");

    let scripts =
        ["bash-completion/completions/cycle", "zsh/site-functions/_cycle", "fish/vendor_completions.d/cycle.fish"]
            .map(|path| prefix.read(&format!("share/{path}")));
    for command in commands {
        assert!(prefix.read(&format!("share/man/man1/cycle-{command}.1")).contains(".SH EXAMPLES"), "{command}");
        assert!(scripts.iter().all(|script| script.contains(command)), "{command}");
    }
    assert!(prefix.read("share/man/man1/cycle.1").contains(r"cycle\-start(1)"));
    assert!(prefix.read("share/man/man1/cycle-members-add.1").contains("cycle members add dev@example.com"));
}
