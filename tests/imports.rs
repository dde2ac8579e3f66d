//! Within each crate, imports run only downward: no files form a circle, and `docs/architecture.md` has the order.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A path such as `crate::git::Trunk`, or the path of a module from the root of its crate.
type Names = Vec<String>;

/// What one file says, without its tests.
#[derive(Default)]
struct File {
    /// `lib.rs` or `mod.rs`, which may import a name only to pass it on.
    is_index: bool,
    /// Each name that a `use` brings in, and its path.
    imports: BTreeMap<String, Names>,
    globs: Vec<Names>,
    defines: BTreeSet<String>,
    /// The words in the headers of its `impl` blocks.
    extends: BTreeSet<String>,
    /// The paths in its code.
    mentions: BTreeSet<Names>,
}

impl File {
    fn read(&mut self, code: TokenStream, is_top_level: bool) {
        let tokens: Vec<_> = code.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            let until = |is_end: fn(&TokenTree) -> bool| after.iter().position(is_end).unwrap_or(after.len());
            rest = match (first, after.first()) {
                (TokenTree::Group(group), _)
                    if group.delimiter() == Delimiter::Bracket
                        && group.to_string().replace(' ', "") == "[cfg(test)]" =>
                {
                    &after[until(|it| is(it, ';') || is_block(it)) + 1..]
                }
                (TokenTree::Group(group), _) => {
                    self.read(group.stream(), false);
                    after
                }
                (TokenTree::Ident(word), Some(next)) if word == "use" && !is(next, '<') => {
                    let (tree, after) = after.split_at(until(|it| is(it, ';')));
                    self.read_use(Names::new(), tree);
                    after
                }
                (TokenTree::Ident(word), Some(TokenTree::Ident(name)))
                    if ["mod", "fn", "struct", "enum", "trait", "type", "static"].iter().any(|it| word == it) =>
                {
                    self.defines.insert(name.to_string());
                    &after[1..]
                }
                (TokenTree::Ident(word), _) if word == "impl" && is_top_level => {
                    self.extends.extend(after[..until(is_block)].iter().map(ToString::to_string));
                    after
                }
                (TokenTree::Ident(word), _) => {
                    let (mut path, mut after) = (vec![word.to_string()], after);
                    while let [one, two, TokenTree::Ident(name), more @ ..] = after
                        && is(one, ':')
                        && is(two, ':')
                    {
                        path.push(name.to_string());
                        after = more;
                    }
                    self.mentions.insert(path);
                    after
                }
                _ => after,
            };
        }
    }

    /// A name that it uses and does not import may be one that a macro defines.
    fn may_define(&self, name: &str) -> bool {
        self.defines.contains(name)
            || (self.mentions.contains(&vec![name.to_owned()]) && !self.imports.contains_key(name))
    }

    fn read_use(&mut self, mut path: Names, tree: &[TokenTree]) {
        for (at, token) in tree.iter().enumerate() {
            match token {
                TokenTree::Group(group) => {
                    let tokens: Vec<_> = group.stream().into_iter().collect();
                    let branches = tokens.split(|it| is(it, ',')).filter(|branch| !branch.is_empty());
                    return branches.for_each(|branch| self.read_use(path.clone(), branch));
                }
                TokenTree::Ident(word) if word == "as" => {
                    return drop(self.imports.insert(tree[at + 1].to_string(), path));
                }
                TokenTree::Ident(word) if word != "self" || path.is_empty() => path.push(word.to_string()),
                _ if is(token, '*') => return self.globs.push(path),
                _ => {}
            }
        }
        self.imports.insert(path.last().unwrap().clone(), path);
    }
}

fn is(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(it) if it.as_char() == sign)
}

fn is_block(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace)
}

/// The files of a crate, by module.
#[derive(Default)]
struct Crate(BTreeMap<Names, File>);

/// For each file, the files that it uses.
type Graph = BTreeMap<Names, BTreeSet<Names>>;

impl Crate {
    fn read(folder: &str) -> Self {
        let mut files = Self::default();
        files.add_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join("src"), "");
        files
    }

    /// `path` is relative to `src`.
    fn add(&mut self, path: &str, code: &str) {
        let mut module: Names = path.trim_end_matches(".rs").split('/').map(str::to_owned).collect();
        let mut file = File { is_index: module.pop_if(|it| it == "mod" || it == "lib").is_some(), ..File::default() };
        file.read(code.parse().unwrap(), true);
        self.0.insert(module, file);
    }

    fn add_folder(&mut self, src: &Path, prefix: &str) {
        for entry in fs::read_dir(src.join(prefix)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() && name != "tests" {
                self.add_folder(src, &format!("{prefix}{name}/"));
            } else if name.ends_with(".rs") && name != "tests.rs" {
                self.add(&format!("{prefix}{name}"), &fs::read_to_string(entry.path()).unwrap());
            }
        }
    }

    /// The file that defines what `path` means in `module`, through any re-exports. `None` if it is another crate's.
    fn resolve(&self, module: &[String], path: &[String]) -> Option<Names> {
        let Some((first, rest)) = path.split_first() else { return Some(module.to_vec()) };
        let (file, child) = (self.0.get(module)?, [module, &path[..1]].concat());
        let is_child = self.0.contains_key(&child);
        match (first.as_str(), file.imports.get(first)) {
            ("crate", _) => self.within(&[], rest),
            ("self", _) => self.within(module, rest),
            ("super", _) => self.within(module.split_last()?.1, rest),
            (_, None) if is_child => self.within(&child, rest),
            (_, Some(import)) if is_child && (!rest.is_empty() || import[0] == *first) => self.within(&child, rest),
            (_, Some(import)) if import[0] != *first => self.resolve(module, &[import, rest].concat()),
            _ => None,
        }
    }

    /// As [`Crate::resolve`], for a path that is known to name something in `module`.
    fn within(&self, module: &[String], path: &[String]) -> Option<Names> {
        let (file, Some(name)) = (self.0.get(module)?, path.first()) else { return Some(module.to_vec()) };
        if file.imports.contains_key(name) || self.0.contains_key(&[module, &path[..1]].concat()) {
            return self.resolve(module, path);
        }
        let mut globs = file.globs.iter().filter_map(|glob| self.resolve(module, glob));
        match name.as_str() {
            "super" => self.resolve(module, path),
            _ => globs.find(|other| self.0[other].may_define(name)).or_else(|| Some(module.to_vec())),
        }
    }

    fn graph(&self) -> Graph {
        let uses = |(module, file): (&Names, &File)| {
            let imports = file.imports.values().chain(&file.globs).filter(|_| !file.is_index);
            // A single word in lower case may be a variable that has the name of a module.
            let is_path = |path: &&Names| path.len() > 1 || file.imports.contains_key(&path[0]);
            let used = imports.chain(file.mentions.iter().filter(is_path)).filter_map(|it| self.resolve(module, it));
            (module.clone(), used.filter(|other| other != module).collect())
        };
        self.0.iter().map(uses).collect()
    }
}

/// The shortest circle through each file that is on one.
fn circles(graph: &Graph) -> BTreeSet<String> {
    let through = |start: &Names| {
        let (mut queue, mut seen) = (std::collections::VecDeque::from([vec![start]]), BTreeSet::new());
        while let Some(mut way) = queue.pop_front() {
            let next = &graph[*way.last().unwrap()];
            if next.contains(start) {
                let least = (0..way.len()).min_by_key(|at| way[*at]).unwrap();
                way.rotate_left(least);
                return Some(way.iter().chain(&way[..1]).map(|it| it.join("::")).collect::<Vec<_>>().join(" -> "));
            }
            queue.extend(next.iter().filter(|it| seen.insert(*it)).map(|it| [&way[..], &[it]].concat()));
        }
        None
    };
    graph.keys().filter_map(through).collect()
}

/// The imports that run upward, and the top-level modules on which `order` and the crate disagree.
fn against_order(graph: &Graph, order: &[Vec<&str>]) -> BTreeSet<String> {
    let rank = |module: &Names| {
        module.first().map_or(Some(order.len()), |top| order.iter().position(|layer| layer.contains(&top.as_str())))
    };
    let gone = order.iter().flatten().filter(|top| !graph.contains_key(&vec![top.to_string()]));
    let mut faults: BTreeSet<_> = gone.map(|top| format!("{top} is listed, and does not exist")).collect();
    for (module, used) in graph {
        let Some(own) = rank(module) else {
            faults.insert(format!("{} is not listed", module[0]));
            continue;
        };
        let above = used.iter().filter(|other| rank(other).is_some_and(|other| other > own));
        faults.extend(above.map(|other| format!("{} uses {}, which is above it", module.join("::"), other.join("::"))));
    }
    faults
}

/// The folder of each library in the workspace, and its graph.
fn workspace() -> Vec<(&'static str, Graph)> {
    let members = include_str!("../Cargo.toml").lines().find(|line| line.starts_with("members")).unwrap();
    let read = |folder| {
        let graph = Crate::read(folder).graph();
        assert!(graph.values().any(|used| !used.is_empty()), "no import was found in {folder}");
        (folder, graph)
    };
    members.split('"').skip(1).step_by(2).map(read).collect()
}

/// The names in the second column of each of a crate's rows, in the table under "Layers".
fn documented_order(folder: &str) -> Vec<Vec<&'static str>> {
    let section = include_str!("../docs/architecture.md").split("\n## ").find(|it| it.starts_with("Layers")).unwrap();
    let (mut order, mut current) = (Vec::new(), "");
    for row in section.lines().filter(|line| line.starts_with('|')) {
        let cells: Vec<_> = row.split('|').collect();
        current = cells[1].split('`').nth(1).unwrap_or(current);
        order.extend((current == folder).then(|| cells[2].split('`').skip(1).step_by(2).collect()));
    }
    order
}

fn assert_none(faults: impl Fn(&str, &Graph) -> BTreeSet<String>) {
    let of_crate = |(folder, graph): (&'static str, Graph)| {
        faults(folder, &graph).into_iter().map(move |fault| format!("{folder}: {fault}\n"))
    };
    let faults: String = workspace().into_iter().flat_map(of_crate).collect();
    assert!(faults.is_empty(), "see \"Layers\" in docs/architecture.md\n{faults}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_none(|_, graph| circles(graph));
}

#[test]
fn the_layers_are_in_the_documented_order() {
    assert_none(|folder, graph| against_order(graph, &documented_order(folder)));
}

#[test]
fn a_circle_is_found_through_re_exports_and_macros_but_not_through_tests() {
    let mut files = Crate::default();
    files.add("lib.rs", "mod high; mod low; mod other; pub use high::Thing;");
    files.add("high/mod.rs", "mod thing; pub use thing::Thing;");
    files.add("high/thing.rs", "use crate::{low::{self, A}, other}; pub struct Thing;");
    files.add("low.rs", r#"fn f() { println!("{}", crate::Thing::NAME) }"#);
    files.add("other.rs", "// crate::Thing\n#[cfg(test)] mod tests { use crate::Thing; }");
    let graph = files.graph();
    assert_eq!(Vec::from_iter(circles(&graph)), ["high::thing -> low -> high::thing"]);
    assert_eq!(
        Vec::from_iter(against_order(&graph, &[vec!["low"], vec!["high", "gone"]])),
        ["gone is listed, and does not exist", "low uses high::thing, which is above it", "other is not listed"]
    );
}

/// A call of a method needs no import, so methods that are spread over many files would hide circles from the tests above.
#[test]
fn the_context_has_its_methods_in_one_file() {
    let files = Crate::read("cli/ops");
    let extends = |file: &File| file.extends.iter().any(|name| name.ends_with("Context"));
    let found: Vec<_> = files.0.iter().filter(|(_, file)| extends(file)).map(|(module, _)| module.join("::")).collect();
    assert_eq!(found, ["context"], "write a function that takes the context");
}
