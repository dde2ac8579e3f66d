//! The mode and the zone map: showing them, editing `zones.yml`, and publishing.

use std::path::Path;

use cycle_core::{
    Anchor, Check, Failure, Mode, Span,
    access::Permit,
    agents::Harness,
    event::{Body, Policy},
    guard::commands::PersonAction,
    paths,
    setup::{OnFailure, installed_on_failure},
    text,
    zones::{self, Email, Pattern, Risk, Zone, ZoneId, ZoneMap},
};
use cycle_refs::{Repo, read_text};
use serde::Serialize;

use super::{
    Result, Session, git,
    setup::{Edits, neighbours::propose, required_email},
    signer::require_person,
};

#[derive(Serialize)]
pub struct ModeReport {
    pub mode: Mode,
    pub max_ttl_seconds: Span,
    pub changed: bool,
    /// How many grants run on in memory mode until they expire.
    pub memory_grants: usize,
    /// The zones that this switch proposed and published.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proposed: Vec<Zone>,
    /// Whether the hook entries let tool calls run on a machine without cycle, as memory mode's do.
    #[serde(skip)]
    pub fails_open: bool,
    #[serde(skip)]
    pub has_remote: bool,
}

#[derive(Serialize)]
pub struct MapReport {
    pub mode: Mode,
    /// The file's, or the published one where there is no file.
    #[serde(flatten)]
    pub map: ZoneMap,
    /// Whether that is the published map.
    pub published: bool,
    /// What in it has no effect until it is published.
    pub loosenings: Vec<String>,
    pub warnings: Vec<String>,
    pub admins: Vec<Email>,
    #[serde(skip)]
    pub has_remote: bool,
}

#[derive(Serialize)]
pub struct PathReport {
    pub path: String,
    /// Its zones under the published map and under the file.
    pub zones: Vec<Zone>,
    /// Whether it is listed as generated or unprotected.
    pub exempt: bool,
}

/// The tracked files, and the untracked ones that are not ignored.
pub fn listed_files(repo: &Repo) -> Result<Vec<String>> {
    let listing = repo.git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).run()?;
    Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(str::to_owned).collect())
}

/// The ignored files, for finding secrets. An ignored folder may be a huge build, so only the files right in it count.
pub(crate) fn ignored_files(repo: &Repo, root: &Path) -> Result<Vec<String>> {
    let listing = repo.git(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).run()?;
    let (folders, mut files): (Vec<_>, Vec<_>) = git::split(&listing).partition(|path| path.ends_with('/'));
    for folder in folders.iter().filter(|folder| !folder.split('/').any(zones::is_tool_folder)) {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        let names = entries.filter(|entry| !entry.path().is_dir()).map(|entry| entry.file_name());
        files.extend(names.map(|name| format!("{folder}{}", name.to_string_lossy())));
    }
    files.sort_unstable();
    files.dedup();
    Ok(files)
}

impl Session<'_> {
    /// Fails unless this clone has all of the authority that it knows of: a policy or a floor written on less would
    /// drop the rest.
    pub(super) fn require_whole(&self) -> Result<(), Failure> {
        self.store.gap().map_or(Ok(()), |gap| Err(gap.into()))
    }

    /// Fails unless an admin is at the keyboard. It unlocks no key.
    pub(super) fn require_admin(&self, action: PersonAction) -> Result<()> {
        require_person(self.frontend, action)?;
        if self.keys.person()?.is_some_and(|key| self.roster().is_admin(key.id)) {
            return Ok(self.require_whole()?);
        }
        let fix = format!("ask {} to run this command", text::list(self.roster().admins()));
        Err(Failure::of(Check::Admin, format!("only an admin may {action}")).fix(fix).into())
    }

    /// Goes on under `anchor`, and writes it where this checkout has one.
    pub(super) fn save_anchor(&mut self, anchor: Anchor) -> Result<()> {
        if self.repo().anchor_on_disk()?.is_some_and(|old| old != anchor) {
            let mut edits = Edits::new(self.work_tree()?);
            edits.text(paths::ANCHOR, |_| Ok(anchor.to_text()))?;
            edits.write()?;
        }
        self.store.set_anchor(anchor)
    }

    /// Raises the anchor's floor, and renders again what depends on members and policy.
    pub(super) fn after_authority_change(&mut self) -> Result<()> {
        if self.store.gap().is_none() {
            self.save_anchor(Anchor { floor: self.store.authority().floor().to_vec(), ..self.store.anchor().clone() })?;
        }
        self.or_warn(self.refresh_block(), "the block in AGENTS.md was not refreshed");
        self.refresh_hook_state();
        Ok(())
    }

    /// Signs the policy that follows from these changes, unless it is the one in force. The caller is an admin.
    fn publish(&mut self, mode: Option<Mode>, map: Option<&ZoneMap>, max_ttl: Option<Span>) -> Result<bool> {
        let person = self.person(if map.is_some() { PersonAction::PublishZones } else { PersonAction::SetMode })?;
        let changed = self.store.write(|tx| {
            let roster = tx.authority().now();
            let split = || Failure::of(Check::Zones, "two zone maps were published at once").fix("cycle zones publish");
            let map = map.or(roster.agreed_map()).ok_or_else(split)?.clone();
            roster.require_format_of(&map)?;
            let policy = roster.next_policy(mode.unwrap_or(roster.mode()), map, &tx.running()?);
            let policy = Policy { max_ttl: max_ttl.unwrap_or(policy.max_ttl), ..policy };
            if roster.policies().all(|current| *current == policy) {
                return Ok(false);
            }
            tx.append(&person.author(), Some(tx.anchor().board), Body::Published(Box::new(policy))).map(|_| true)
        })?;
        self.after_authority_change().map(|()| changed)
    }

    pub fn mode(&self) -> Result<ModeReport> {
        self.require_fetched()?;
        let (roster, running) = (self.roster(), self.store.running()?);
        let kept = running.iter().flat_map(|task| task.running().map(|grant| Permit::new(task, grant, roster))).filter(
            |permit| roster.mode() == Mode::Governance && permit.mode == Mode::Memory && permit.until > super::now(),
        );
        Ok(ModeReport {
            mode: roster.mode(),
            max_ttl_seconds: roster.max_ttl(),
            changed: false,
            memory_grants: kept.count(),
            proposed: Vec::new(),
            fails_open: false,
            has_remote: self.has_remote(),
        })
    }

    /// It keeps the published map: an edit of `zones.yml` is published only by a command that shows it. Only
    /// governance with no zones, which would guard nothing, is given a first map.
    pub fn set_mode(&mut self, mode: Option<Mode>, max_ttl: Option<Span>) -> Result<ModeReport> {
        self.require_admin(PersonAction::SetMode)?;
        let is_tightened = mode == Some(Mode::Governance) && self.roster().mode() == Mode::Memory;
        let first = if is_tightened { self.first_map()? } else { None };
        let (map, edits) = first.unzip();
        let changed = self.publish(mode, map.as_ref(), max_ttl)?;
        edits.map(Edits::write).transpose()?;
        if mode == Some(Mode::Governance) && self.roster().agreed_map().is_some_and(|map| map.zones.is_empty()) {
            self.frontend.warn("no zone is published: add one with `cycle protect GLOB --zone ID`");
        }
        let hooks = |harness: &Harness| read_text(&self.repo().work_tree()?.join(harness.hooks_path())).ok()?;
        let is_open = |text: String| installed_on_failure(&text) == Some(OnFailure::Open);
        Ok(ModeReport {
            changed,
            proposed: map.map(|map| map.zones).unwrap_or_default(),
            fails_open: is_tightened && Harness::ALL.iter().filter_map(hooks).any(is_open),
            ..self.mode()?
        })
    }

    /// A proposed map and the edit that writes it, if the board has none and `zones.yml` is still as `init` left it.
    fn first_map(&self) -> Result<Option<(ZoneMap, Edits)>> {
        let (Some(root), empty) = (self.repo().work_tree(), ZoneMap::default()) else { return Ok(None) };
        let is_untouched = |text: String| text.lines().eq(zones::template(&empty).lines());
        if self.roster().agreed_map() != Some(&empty) || !read_text(&root.join(paths::ZONES))?.is_some_and(is_untouched)
        {
            return Ok(None);
        }
        let (map, mut edits) =
            (propose(self.repo(), root, &required_email(self.repo())?, self.frontend)?, Edits::new(root));
        edits.text(paths::ZONES, |_| Ok(zones::template(&map)))?;
        Ok(Some((map, edits)))
    }

    pub fn zones(&self) -> Result<MapReport> {
        self.require_fetched()?;
        let (roster, root) = (self.roster(), self.repo().work_tree());
        let text = root.map(|root| read_text(&root.join(paths::ZONES))).transpose()?.flatten();
        let (map, mut warnings) = match text.as_deref().map(zones::parse).transpose().map_err(Failure::from)? {
            Some(parsed) => (parsed.map, parsed.warnings),
            None => (roster.policies().last().map(|policy| policy.zones.clone()).unwrap_or_default(), Vec::new()),
        };
        if root.is_some() {
            warnings.extend(map.warnings(&listed_files(self.repo())?));
        }
        warnings.extend(map.zones.iter().filter_map(|zone| zone.shortfall(roster)));
        warnings.extend(
            roster.require_format_of(&map).err().map(|it| format!("{}: run `cycle format upgrade`", it.message)),
        );
        Ok(MapReport {
            mode: roster.mode(),
            published: roster.agreed_map() == Some(&map),
            loosenings: roster.loosenings(&map),
            admins: roster.admins().into_iter().cloned().collect(),
            has_remote: self.has_remote(),
            map,
            warnings,
        })
    }

    pub fn zones_of(&self, given: &[String]) -> Result<Vec<PathReport>> {
        self.require_fetched()?;
        let local = Ok(self.local_map()?);
        let maps = self.maps(&local);
        let report = |given: &String| {
            let path = self.path_in_tree(given)?;
            // `src/billing/**` does not match the folder itself, which is what somebody who names it means.
            let probe =
                if self.dir.join(given).is_dir() || given.ends_with('/') { format!("{path}/-") } else { path.clone() };
            let mut zones: Vec<_> = maps.zones_of(&probe).into_iter().cloned().collect();
            zones.dedup_by(|one, other| one.id == other.id);
            Ok(PathReport { exempt: maps.is_exempt(&probe), zones, path })
        };
        given.iter().map(report).collect()
    }

    /// The report's `loosenings` are those that this published.
    pub fn publish_zones(&mut self, yes: bool) -> Result<MapReport> {
        self.require_admin(PersonAction::PublishZones)?;
        let missing =
            || Failure::of(Check::Zones, format!("there is no {} to publish", paths::ZONES)).fix("cycle init");
        let map = self.local_map()?.ok_or_else(missing)?;
        self.roster().require_format_of(&map)?;
        let loosenings = self.roster().loosenings(&map);
        let question = format!("This loosens the map:\n  {}\nPublish it?", loosenings.join("\n  "));
        if !yes && !loosenings.is_empty() && self.frontend.confirm(&question) == Some(false) {
            return Err(Failure::of(Check::Declined, "nothing was published").into());
        }
        self.publish(None, Some(&map), None)?;
        Ok(MapReport { loosenings, ..self.zones()? })
    }

    /// Refuses a path as a shell completes it, where from the root it names nothing: once published, it would guard
    /// nothing.
    fn require_from_root(&self, glob: &str) -> Result<()> {
        // No file there has a `*` in its name, so this is no escape.
        if cfg!(windows) && glob.contains(r"\*") {
            let failure = Failure::of(Check::Pattern, "a pattern has `/` between folders, and not `\\`");
            return Err(failure.fix(format!("write it as {}", text::shell(&glob.replace('\\', "/")))).into());
        }
        let (Ok(pattern), root) = (glob.parse::<Pattern>(), self.work_tree()?) else { return Ok(()) };
        let folder = pattern.literal_dir();
        let meant = if glob.starts_with('/') { Path::new("/").join(folder) } else { self.dir.join(folder) };
        if !root.join(folder).exists()
            && meant.exists()
            && let Ok(path) = self.path_in_tree(glob)
        {
            let message = format!("a pattern starts at the root of the repository, which has no {folder}");
            return Err(Failure::of(Check::Pattern, message).fix(format!("write it as {}", text::shell(&path))).into());
        }
        Ok(())
    }

    pub fn protect(&mut self, glob: &str, id: &ZoneId, risk: Option<Risk>, owner: Option<Email>) -> Result<MapReport> {
        self.require_from_root(glob)?;
        let known = self.local_map()?.and_then(|map| map.zone(id).cloned());
        if let Some((zone, owner)) = known.as_ref().zip(owner.as_ref()).filter(|(zone, owner)| !zone.is_owned_by(owner))
        {
            let message = format!("zone {id} belongs to {}, and --owner is for a new zone", text::list(&zone.owners));
            return Err(Failure::of(Check::Owner, message)
                .fix(format!("add {owner} to it in {}", paths::ZONES))
                .into());
        }
        let owner = owner.map_or_else(|| required_email(self.repo()), Ok)?;
        self.edit_map(|text| zones::protect(text, glob, id, &owner, risk))
    }

    pub fn dismiss(&mut self, glob: &str) -> Result<MapReport> {
        require_person(self.frontend, PersonAction::Exempt)?;
        self.require_from_root(glob)?;
        self.edit_map(|text| zones::dismiss(text, glob))
    }

    fn edit_map(&mut self, edit: impl FnOnce(&str) -> Result<String, Failure>) -> Result<MapReport> {
        self.require_fetched()?;
        let published = || self.roster().agreed_map().cloned().unwrap_or_default();
        let old_text =
            read_text(&self.work_tree()?.join(paths::ZONES))?.unwrap_or_else(|| zones::template(&published()));
        let text = edit(&old_text)?;
        let [old, new] = [&old_text, &text].map(|text| zones::parse(text).map_err(Failure::from));
        let (old, new) = (old?.map, new?.map);
        if !old.loosenings(&new).is_empty() {
            require_person(self.frontend, PersonAction::Loosen)?;
        }
        let mut edits = Edits::new(self.work_tree()?);
        edits.text(paths::ZONES, |_| Ok(text))?;
        edits.write()?;
        // A file that was looser already is an old branch's, or somebody else's edit. It must not ride along unseen.
        let is_ready = self.roster().loosenings(&old).is_empty() && self.roster().require_format_of(&new).is_ok();
        if is_ready && self.require_admin(PersonAction::PublishZones).is_ok() {
            self.publish(None, Some(&new), None)?;
        } else {
            self.refresh_hook_state();
        }
        self.zones()
    }
}
