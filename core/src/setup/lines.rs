//! Lines that `init` adds to a text file. They stand under a comment, which tells them from the user's own copies.

use super::{markers, splice};
use crate::paths;

pub(super) struct Lines {
    heading: &'static str,
    wanted: Vec<String>,
}

const HEADING: &str = "# Added by cycle";

impl Lines {
    pub(crate) fn import() -> Self {
        Self { heading: "<!-- Added by cycle -->", wanted: vec![format!("@{}", paths::AGENTS)] }
    }

    pub(crate) fn ignore() -> Self {
        Self { heading: HEADING, wanted: vec![format!("{}/", paths::STATE), "CLAUDE.local.md".into()] }
    }

    pub(crate) fn attributes() -> Self {
        let views = paths::VIEWS.map(|folder| format!("{folder}/*.md merge=cc-agents eol=lf"));
        let wanted = [format!("/{} merge=cc-agents", paths::AGENTS)].into_iter().chain(views).collect();
        Self { heading: HEADING, wanted }
    }

    pub(crate) fn install(&self, text: &str) -> String {
        let present: Vec<&str> = splice::lines(text.as_bytes()).map(|line| text[line].trim()).collect();
        let missing = self.wanted.iter().filter(|line| !present.contains(&line.as_str()));
        let missing: String = missing.flat_map(|line| [line, "\n"]).collect();
        // A CLAUDE.md that holds the block is AGENTS.md under another name, and must not import itself.
        if missing.is_empty() || matches!(markers::block(text.as_bytes()), Ok(Some(_))) {
            return text.to_owned();
        }
        String::from_utf8_lossy(&splice::append(text.as_bytes(), &format!("{}\n{missing}", self.heading))).into()
    }

    pub(crate) fn remove(&self, text: &str) -> Option<String> {
        let mut lines = splice::lines(text.as_bytes());
        let Some(heading) = lines.find(|line| text[line.clone()].trim() == self.heading) else {
            return Some(text.to_owned());
        };
        let ours = lines.take_while(|line| self.wanted.iter().any(|wanted| wanted == text[line.clone()].trim()));
        let rest = splice::cut(text.as_bytes(), heading.start..ours.last().unwrap_or(heading).end);
        // A later `init` may have added a second section, for a line that had gone missing.
        self.remove(&String::from_utf8_lossy(&rest)).filter(|rest| !rest.is_empty())
    }
}
