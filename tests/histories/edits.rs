//! Random edits. Each writes something that no other edit of the history writes.

use super::{
    history::History,
    project::{CRYPTO, FILES, LINES, is_within, text_of},
    repo::{Edit, Edits, Entry, FILE, LINK, PROGRAM, SUBMODULE, Tree},
};

impl History {
    /// One edit in each of `folders`, for a commit on `parent`.
    pub fn edits(&mut self, parent: &str, folders: &[&str]) -> Edits {
        let tree = self.repo.tree(parent);
        folders.iter().flat_map(|folder| self.edit_in(&tree, folder)).collect()
    }

    /// In the second part, maybe a commit on `head` that edits or deletes the Markdown of the tasks that it brings.
    /// Nobody signs those files, so this must change no verdict.
    pub fn maybe_edit_task_files(&mut self, head: &str) -> Option<String> {
        if !self.later_one_in(2) {
            return None;
        }
        let (tree, trunk, how) = (self.repo.tree(head), self.repo.tree(&self.trunk()), self.rng.u8(..4));
        let files = tree.iter().filter(|(path, _)| is_within(path, ".zones/tasks") && !trunk.contains_key(*path));
        let edit = |entry| match how {
            0 => Edit::Remove,
            1 => Edit::Write(FILE, "# Another task\n".into()),
            _ => Edit::Write(FILE, self.repo.text(entry) + "\n"),
        };
        let edits: Edits = files.map(|(path, entry)| (path.clone(), edit(entry))).collect();
        if edits.is_empty() {
            return None;
        }
        self.step(format!("  edit the Markdown of {:?}", edits.keys()));
        Some(self.repo.commit_edits(head, &edits))
    }

    fn edit_in(&mut self, tree: &Tree, folder: &str) -> Vec<(String, Edit)> {
        if folder == CRYPTO.root {
            return vec![self.point_submodule(folder)];
        }
        let files = tree.keys().filter(|path| is_within(path, folder) && path.ends_with(".txt"));
        let files: Vec<_> = files.filter(|path| tree[*path].mode != LINK).collect();
        // Most edits go to one file, so that parallel tasks meet there.
        let file = if self.rng.bool() { files.first().copied() } else { self.rng.choice(files) };
        let new = format!("{folder}/{}", self.name("new"));
        match (self.rng.u8(..16), file) {
            (0, _) | (_, None) => {
                self.step(format!("  add {new}.txt"));
                vec![(format!("{new}.txt"), Edit::Write(FILE, text_of(&new)))]
            }
            (1, _) => {
                let link = if self.rng.bool() { new } else { format!("{folder}/link") };
                vec![self.point_link(&link)]
            }
            (2, _) => vec![self.point_submodule(&new)],
            (3, Some(file)) if self.take(file) => {
                self.step(format!("  delete {file}"));
                vec![(file.clone(), Edit::Remove)]
            }
            (4..=5, Some(file)) if self.take(file) => self.rename(tree, file, &format!("{new}.txt")),
            (6, Some(file)) if self.take(file) => vec![self.flip_mode(tree, file)],
            (_, Some(file)) => vec![self.edit_line(tree, file)],
        }
    }

    /// Takes one of the project's first files, unless it is taken.
    fn take(&mut self, path: &str) -> bool {
        FILES.iter().any(|name| path.ends_with(&format!("/{name}"))) && self.taken.insert(path.into())
    }

    pub fn edit_line(&mut self, tree: &Tree, path: &str) -> (String, Edit) {
        let at = self.free_lines.pop().unwrap_or_else(|| self.rng.usize(..LINES));
        let (text, new) = (self.repo.text(&tree[path]), self.name("written") + "\n");
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        if self.one_in(4) {
            lines.insert(at, &new);
        } else {
            lines[at] = &new;
        }
        self.step(format!("  edit line {at} of {path}"));
        (path.into(), Edit::Write(tree[path].mode, lines.concat()))
    }

    pub fn rename(&mut self, tree: &Tree, from: &str, to: &str) -> Vec<(String, Edit)> {
        self.step(format!("  rename {from} to {to}"));
        vec![(from.into(), Edit::Remove), (to.into(), Edit::Write(tree[from].mode, self.repo.text(&tree[from])))]
    }

    pub fn flip_mode(&mut self, tree: &Tree, path: &str) -> (String, Edit) {
        self.step(format!("  change the mode of {path}"));
        (path.into(), Edit::Write(if tree[path].mode == FILE { PROGRAM } else { FILE }, self.repo.text(&tree[path])))
    }

    pub fn point_link(&mut self, path: &str) -> (String, Edit) {
        self.step(format!("  point the link {path}"));
        (path.into(), Edit::Write(LINK, self.name("target")))
    }

    pub fn point_submodule(&mut self, path: &str) -> (String, Edit) {
        self.step(format!("  point the submodule {path}"));
        (path.into(), Edit::Set(Entry { mode: SUBMODULE, id: format!("{:040x}", self.rng.u128(1..)) }))
    }
}
