//! Explores every history of a few moves with stateright, and checks the promises of `docs/security.md` on each.
//!
//! A move is one action, signed by one key that has seen any set of the earlier moves that a clone could have. The
//! real fold turns the events into state. The promises look only at which moves were made and what each had seen.
//! `DEPTH` sets the number of moves.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{Hash, Hasher},
    sync::{Arc, Mutex},
};

use cycle_core::{
    Anchor, Digest, Salt,
    authority::{Authority, Wanted},
    fold::{Board, Subject},
    gate::check,
};
use stateright::{Checker, Model, Property};

use crate::cast::*;

/// The founder and the deputy are admins, and the deputy owns every zone. The guest filed the task, and asks to join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Who {
    Founder,
    Deputy,
    Dev,
    Guest,
}

/// `schema` is published. `drafts` is only in `zones.yml`. Dev has asked for both, and `drafts` is approved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Asked {
    Schema,
    Drafts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Act {
    /// Of the guest.
    Admit {
        as_admin: bool,
    },
    /// With `distrusts`, as by `--trust-until` the last event before any move. With `is_merged`, the anchor that the
    /// command wrote reaches the trunk, if `check` lets it.
    Remove {
        whom: Who,
        distrusts: bool,
        is_merged: bool,
    },
    PublishMemoryMode,
    Approve(Asked),
    Deny(Asked),
    Start,
    Cancel,
}

use Act::{Admit, Approve, Cancel, Deny, PublishMemoryMode, Remove, Start};
use Who::{Deputy, Dev, Founder, Guest};

const ACTIONS: [(Who, Act); 19] = [
    (Founder, Admit { as_admin: true }),
    (Deputy, Admit { as_admin: false }),
    (Deputy, Admit { as_admin: true }),
    (Founder, Admit { as_admin: false }),
    (Founder, Remove { whom: Deputy, distrusts: false, is_merged: true }),
    (Founder, Remove { whom: Dev, distrusts: false, is_merged: true }),
    (Deputy, Remove { whom: Founder, distrusts: false, is_merged: true }),
    (Deputy, Remove { whom: Founder, distrusts: true, is_merged: false }),
    (Deputy, Remove { whom: Founder, distrusts: true, is_merged: true }),
    (Founder, PublishMemoryMode),
    (Dev, PublishMemoryMode),
    (Deputy, Approve(Asked::Schema)),
    (Dev, Approve(Asked::Schema)),
    (Deputy, Deny(Asked::Schema)),
    (Founder, Deny(Asked::Drafts)),
    (Dev, Start),
    (Guest, Start),
    (Dev, Cancel),
    (Guest, Cancel),
];

#[derive(Debug)]
struct Move {
    by: Who,
    act: Act,
    /// The moves that its signer had.
    saw: BTreeSet<EventId>,
    event: Event,
}

/// Two states with the same events and the same anchor are one state.
#[derive(Clone)]
struct World {
    moves: Vec<Arc<Move>>,
    /// The trunk's.
    anchor: Anchor,
    /// The removals whose anchor was merged.
    merged: BTreeSet<EventId>,
    board: Arc<Board>,
}

impl World {
    fn key(&self) -> (BTreeSet<EventId>, &BTreeSet<EventId>, &[EventId]) {
        (self.moves.iter().map(|it| it.event.id).collect(), &self.merged, &self.anchor.upheld)
    }

    fn made(&self, by: Who, act: impl Fn(Act) -> bool) -> impl Iterator<Item = &Arc<Move>> {
        self.moves.iter().filter(move |it| it.by == by && act(it.act))
    }

    fn has(&self, by: Who, act: Act) -> bool {
        self.made(by, |it| it == act).next().is_some()
    }

    fn removals(&self, of: Who) -> impl Iterator<Item = &Arc<Move>> {
        self.moves.iter().filter(move |it| matches!(it.act, Remove { whom, .. } if whom == of))
    }

    /// Whether nobody has tried to remove them.
    fn is_safe(&self, who: Who) -> bool {
        self.removals(who).next().is_none()
    }

    /// Whether it rests on a change of members or policy that a removal of its signer may have undone.
    fn is_shaken(&self, later: &Move) -> bool {
        let is_authority = |it: &&Arc<Move>| matches!(it.act, Admit { .. } | PublishMemoryMode);
        self.moves.iter().filter(is_authority).any(|it| later.saw.contains(&it.event.id) && !self.is_safe(it.by))
    }

    fn is_member(&self, who: Who) -> bool {
        self.board.authority.now().member(keys(who).person.id()).is_some()
    }

    fn task(&self) -> &Task {
        self.board.tasks().next().unwrap()
    }
}

impl Hash for World {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}

impl PartialEq for World {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_list().entries(self.moves.iter().map(|it| (it.by, it.act))).finish()
    }
}

fn keys(who: Who) -> &'static User {
    match who {
        Founder => &ADMIN,
        Deputy => &OWNER,
        Dev => &DEV,
        Guest => &GUEST,
    }
}

/// An action, and the positions of the earlier moves that its signer had.
type Action = (Who, Act, Vec<usize>);

struct Team {
    base: History,
    task: EventId,
    requests: [EventId; 2],
    join: cycle_core::authority::Join,
    local: ZoneMap,
    depth: usize,
    /// Many histories share a move.
    signed: Mutex<HashMap<Digest, Option<Arc<Move>>>>,
}

impl Team {
    fn new(depth: usize) -> Self {
        let mut base = History::found(Mode::Governance);
        base.admit(&ADMIN.person, &OWNER, true);
        base.admit(&ADMIN.person, &DEV, false);
        let join = base.sign(&GUEST.person, None, Body::JoinRequested(GUEST.enrolment(Some(base.anchor.board))));
        let Some(Subject::Join(join)) = base.folded(join).state else { panic!("no request to join") };
        let task = base.file(&GUEST.person, answered("Add a table", &[]));
        let requests = ["schema", "drafts"].map(|zone| base.ask(&DEV.person, task, zone, "Dev"));
        base.approve(&OWNER.person, task, requests[1]);
        let local = edited_map("id: billing", "id: drafts");
        Self { base, task, requests, join, local, depth, signed: Mutex::default() }
    }

    /// What the command would sign in `view`. `None` if it would find nothing to do.
    fn body(&self, view: &History, by: Who, act: Act) -> Option<Body> {
        let request = |asked| self.requests[asked as usize];
        Some(match act {
            Admit { as_admin } => {
                let fingerprint = GUEST.person.id().fingerprint();
                let wanted = Wanted { email: &GUEST.person.email, key: Some(&fingerprint), admin: as_admin };
                Body::Admitted(
                    view.authority().now().admission(&wanted, std::slice::from_ref(&self.join), None).ok()??.1,
                )
            }
            Remove { whom, distrusts, .. } => {
                let (key, trusted) = (keys(whom).person.id(), self.base.authority().heads()[0]);
                view.authority().now().member(key)?;
                let stands = view.events.iter().filter(|it| it.envelope.author == key).map(|it| it.id).collect();
                let removal = Removal { keys: vec![key], stands };
                Body::Removed(if distrusts { view.authority().trusting_until(removal, trusted) } else { removal })
            }
            PublishMemoryMode => Body::Published(Box::new(Policy::new(Mode::Memory, zone_map()))),
            Approve(asked) => Body::Approved(Approval { request: request(asked), ttl: None, break_glass: None }),
            Deny(asked) => Body::Denied(Denial { request: request(asked), reason: String::new() }),
            Start => Body::Started(Box::new(view.starting(self.task, &format!("{by:?}")))),
            Cancel => Body::Canceled(Ending {
                ends: view.task(self.task).running_ids(),
                note: "No".into(),
                observed: Vec::new(),
            }),
        })
    }

    fn history(&self, moves: &[&Arc<Move>]) -> History {
        let mut history = self.base.clone();
        history.events.extend(moves.iter().map(|it| it.event.clone()));
        history
    }

    fn sign(&self, by: Who, act: Act, seen: &[&Arc<Move>]) -> Option<Arc<Move>> {
        let saw: BTreeSet<_> = seen.iter().map(|it| it.event.id).collect();
        let name = Digest::of(format!("{by:?} {act:?} {saw:?}").as_bytes());
        if let Some(known) = self.signed.lock().unwrap().get(&name) {
            return known.clone();
        }
        let mut view = self.history(seen);
        let made = self.body(&view, by, act).map(|body| {
            let subject =
                if body.event_ref() == cycle_core::EventRef::Authority { view.anchor.board } else { self.task };
            let draft = view.draft(&keys(by).person, Some(subject), body);
            let draft = Draft { salt: Salt(name.0[..16].try_into().unwrap()), ..draft };
            let event = draft.sign(&keys(by).person.secret).unwrap().verified_before().unwrap();
            Arc::new(Move { by, act, saw, event })
        });
        self.signed.lock().unwrap().insert(name, made.clone());
        made
    }

    /// The anchor that `members remove` leaves, once the trunk's is merged into it.
    fn anchor_after(&self, trunk: &Anchor, history: &History, removal: EventId) -> Anchor {
        let authority = history.authority();
        let added: Vec<_> = [removal].into_iter().filter(|id| authority.belongs_in_anchor(*id)).collect();
        let anchor = Anchor { upheld: authority.upheld_after(trunk, &added), ..trunk.clone() };
        Anchor { floor: Authority::fold(&anchor, &history.events).floor().to_vec(), ..anchor }
    }

    /// Whether a grant of dev's opens the zone under governance.
    fn opens(&self, world: &World, zone: &str) -> bool {
        let (authority, task, zone) = (&world.board.authority, world.task(), zone.parse().unwrap());
        let maps = Maps::new(authority.now(), Ok(Some(&self.local)), None, Case::Sensitive);
        let moment = Moment::Working(self.base.clock.plus(Span(600)));
        let mut permits = task.running().map(|grant| Permit::new(task, grant, authority.now()));
        permits.any(|permit| {
            permit.holder == DEV.person.id()
                && permit.mode == Mode::Governance
                && permit.may_touch(&maps, Target::Zone(&zone), Access::Write, moment).is_open()
        })
    }
}

impl Model for Team {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        let (anchor, board) = (self.base.anchor.clone(), Arc::new(self.base.board()));
        vec![World { moves: Vec::new(), anchor, merged: BTreeSet::new(), board }]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        let count = world.moves.len();
        for bits in (0..1 << count).filter(|_| count < self.depth) {
            let view: Vec<_> = (0..count).filter(|at| bits >> at & 1 == 1).collect();
            let ids: BTreeSet<_> = view.iter().map(|at| world.moves[*at].event.id).collect();
            if view.iter().all(|at| world.moves[*at].saw.is_subset(&ids)) {
                actions.extend(ACTIONS.map(|(by, act)| (by, act, view.clone())));
            }
        }
    }

    fn next_state(&self, world: &World, (by, act, view): Action) -> Option<World> {
        let made = self.sign(by, act, &view.iter().map(|at| &world.moves[*at]).collect::<Vec<_>>())?;
        let (id, mut next) = (made.event.id, world.clone());
        if world.moves.iter().any(|it| it.event.id == id) {
            return None;
        }
        next.moves.push(made);
        let mut history =
            History { anchor: world.anchor.clone(), ..self.history(&next.moves.iter().collect::<Vec<_>>()) };
        if matches!(act, Remove { is_merged: true, .. }) {
            let (proposed, authority) = (self.anchor_after(&world.anchor, &history, id), history.authority());
            let is_signed = authority.accepted().any(|event| event.id == id);
            if is_signed && check::anchor(&world.anchor, Some(&proposed.to_text()), &authority).is_none() {
                (history.anchor, next.anchor) = (proposed.clone(), proposed);
                next.merged.insert(id);
            }
        }
        Some(World { board: Arc::new(history.board()), ..next })
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("a merged removal is for good, unless its signer is distrusted", |_, world: &World| {
                let is_distrusted =
                    |who: Who| world.removals(who).any(|it| matches!(it.act, Remove { distrusts: true, .. }));
                let is_for_good = |it: &Arc<Move>| world.merged.contains(&it.event.id) && !is_distrusted(it.by);
                [Founder, Deputy, Dev]
                    .into_iter()
                    .all(|who| !(world.is_member(who) && world.removals(who).any(is_for_good)))
            }),
            Property::always("distrusting a key undoes what it was seen to sign", |_, world: &World| {
                let [distrust] = world.removals(Founder).collect::<Vec<_>>()[..] else { return true };
                let Remove { distrusts: true, is_merged, .. } = distrust.act else { return true };
                // Only a change to the anchor can undo what the anchor upholds.
                let is_undone = |it: &Arc<Move>| {
                    distrust.saw.contains(&it.event.id) && (is_merged || !world.merged.contains(&it.event.id))
                };
                let is_enforced = world.board.authority.now().mode() == Mode::Governance;
                !world.is_safe(Deputy)
                    || (!world.is_member(Founder)
                        && is_enforced
                        && (world.is_member(Dev) || !world.removals(Dev).all(is_undone)))
            }),
            Property::always("only a member ends a member's work", |_, world: &World| {
                let is_guest = !world.moves.iter().any(|it| matches!(it.act, Admit { .. }));
                let is_clear =
                    |start: &Arc<Move>| !world.made(Guest, |_| true).any(|it| start.saw.contains(&it.event.id));
                let mut starts = world.made(Dev, |act| act == Start).filter(|start| !world.is_shaken(start));
                let has_started = starts.any(is_clear) && !world.has(Dev, Cancel);
                !(is_guest && world.is_safe(Dev) && has_started)
                    || world.task().running().any(|grant| grant.holder.key == DEV.person.id())
            }),
            Property::always("an admin's admission of an admin holds", |_, world: &World| {
                ![Founder, Deputy].into_iter().any(|who| {
                    world.is_safe(who)
                        && world.made(who, |act| act == Admit { as_admin: true }).any(|it| !world.is_shaken(it))
                }) || world.board.authority.now().is_admin(GUEST.person.id())
            }),
            Property::always("a high-risk zone opens only by its owner's last word", |team: &Team, world: &World| {
                let denials = || world.made(Deputy, |act| act == Deny(Asked::Schema)).filter(|_| world.is_safe(Deputy));
                let stands = |approval: &Arc<Move>| denials().all(|denial| approval.saw.contains(&denial.event.id));
                !team.opens(world, "schema")
                    || (world.is_member(Deputy) && world.made(Deputy, |act| act == Approve(Asked::Schema)).any(stands))
            }),
            Property::always("only an owner withdraws an approval", |team: &Team, world: &World| {
                let is_governed = |grant: &cycle_core::task::Grant| {
                    grant.holder.key == DEV.person.id() && grant.mode == Mode::Governance
                };
                !(world.is_safe(Deputy) && world.is_safe(Dev) && world.task().running().any(is_governed))
                    || team.opens(world, "drafts")
            }),
            Property::always("only an admin sets the mode", |_, world: &World| {
                world.board.authority.now().mode() == Mode::Governance || world.has(Founder, PublishMemoryMode)
            }),
            Property::sometimes("the zone opens", |team: &Team, world: &World| team.opens(world, "schema")),
        ]
    }
}

#[test]
fn every_short_history_keeps_the_promises() {
    let depth = std::env::var("DEPTH").map_or(2, |depth| depth.parse().unwrap());
    let checker = Team::new(depth).checker().threads(2).spawn_dfs().join();
    println!("{} histories of up to {depth} moves", checker.unique_state_count());
    let mut found = checker.discoveries();
    assert!(found.remove("the zone opens").is_some());
    let broken: Vec<_> =
        found.into_iter().map(|(promise, path)| format!("{promise}: {:?}", path.into_actions())).collect();
    assert!(broken.is_empty(), "{broken:#?}");
}
