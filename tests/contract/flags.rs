//! Commands and their flags. A line of `flags.txt` is `COMMAND: FLAGS`, where `=` marks a flag that takes a value.

use crate::support::World;

#[test]
fn every_command_still_takes_its_flags() {
    let dev = World::new().user("dev");
    for line in include_str!("flags.txt").lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let args: Vec<_> = command.split(' ').skip(1).chain(["-h"]).collect();
        let help = dev.ok(&args).stdout.replace(" <", "= ").replace(',', " ");
        let lost = flags.split_whitespace().filter(|flag| !help.split_whitespace().any(|word| word == *flag));
        assert_eq!(lost.collect::<Vec<_>>(), [""; 0], "{command}");
    }
}
