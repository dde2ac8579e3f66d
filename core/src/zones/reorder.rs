//! Moving a zone up in a `zones.yml`. yaml-edit cannot: it leaves the comments behind and indents the zone wrongly.

use std::ops::Range;

use super::yaml::{self, Node, Value};

/// The texts that may result from moving the zone at `position` before the one at `earlier`. The caller parses each.
pub(super) fn move_zone(text: &str, position: usize, earlier: usize) -> Option<Vec<String>> {
    let root = yaml::read(text).ok()?;
    let splices = Source(text).move_before(zone_node(&root, position)?, zone_node(&root, earlier)?)?;
    let apply = |(range, new): Splice| Some([text.get(..range.start)?, &new, text.get(range.end..)?].concat());
    Some(splices.into_iter().filter_map(apply).collect())
}

fn zone_node(root: &Node, position: usize) -> Option<&Node> {
    root.entry("zones")?.1.items().iter().filter(|zone| !matches!(zone.value, Value::Null)).nth(position)
}

/// A range of the text, and what replaces it.
type Splice = (Range<usize>, String);

#[derive(Clone, Copy)]
struct Source<'a>(&'a str);

impl Source<'_> {
    /// The ways to move an item of a list before an earlier one. Comments go with the item below them.
    fn move_before(self, item: &Node, earlier: &Node) -> Option<Vec<Splice>> {
        let mut splices = Vec::new();
        if let Some((to, from)) = self.block_item(earlier).zip(self.block_item(item)) {
            let (passed, moved) = (self.0.get(to.start..from.start)?, self.0.get(from.clone())?);
            let gap = &passed[passed.trim_end().len()..];
            splices.push((to.start..from.end, format!("{moved}{gap}{}", passed.trim_end())));
        }
        let opening = |node: &Node| self.0.get(..node.at)?.rfind('{');
        if let Some((to, from)) = opening(earlier).zip(opening(item)) {
            let passed = self.0.get(to..from)?.trim_end().trim_end_matches(',');
            // Patterns have braces too, so any of these may close the item.
            for (offset, _) in self.0[from..].match_indices('}').take(32) {
                splices.push((to..from + offset + 1, format!("{}, {passed}", &self.0[from..=from + offset])));
            }
        }
        Some(splices)
    }

    /// The lines of an item of a block list, with the comments right above it, and without the last line break.
    fn block_item(self, item: &Node) -> Option<Range<usize>> {
        let line_start = |at: usize| Some(self.0.get(..at)?.rfind('\n').map_or(0, |end| end + 1));
        let dash = self.0.get(..item.at)?.rfind('-')?;
        let (first, mut end) = (line_start(dash)?, self.line_end(dash));
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_comment = |line: &str| line.trim_start().starts_with('#');
        let above = self.0[..first].split_inclusive('\n').rev();
        let comments = above.take_while(|line| is_comment(line) && indent(line) <= dash - first);
        let mut at = end;
        for line in self.0[end..].split_inclusive('\n') {
            if !line.trim().is_empty() && indent(line) > dash - first {
                end = self.line_end(at);
            } else if !line.trim().is_empty() && !is_comment(line) {
                break;
            }
            at += line.len();
        }
        Some(first - comments.map(str::len).sum::<usize>()..end)
    }

    fn line_end(self, from: usize) -> usize {
        self.0.get(from..).and_then(|rest| rest.find(['\r', '\n'])).map_or(self.0.len(), |offset| from + offset)
    }
}
