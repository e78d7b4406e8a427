//! Seeded values, from ranges so small that names collide and times fall exactly on deadlines.

use super::{Generator, Oracle};
use crate::keyword::Keyword;
use crate::model::{
    Account, Clearable, Edit, Filter, Json, Key, LaneChange, Name, NewTask, Overrides, Rate, Stage,
    Status, StatusChoice, TaskId, Terms, Title,
};
use crate::time::{Span, Timestamp};

impl Generator {
    pub(super) fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(0..100) < percent
    }

    pub(super) fn maybe<T>(
        &mut self,
        percent: u32,
        make: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        self.chance(percent).then(|| make(self))
    }

    /// None, or else one or two.
    pub(super) fn some<T>(&mut self, percent: u32, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let count = self.maybe(percent, |this| this.rng.u32(1..3)).unwrap_or(0);
        (0..count).map(|_| make(self)).collect()
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    pub(super) fn keyword<K: Keyword>(&mut self) -> K {
        self.pick(K::ALL)
    }

    pub(super) fn name(&mut self, names: &[&str]) -> Name {
        Name::trusted(self.pick(names))
    }

    pub(super) fn lane(&mut self) -> Name {
        self.name(&["images", "video"])
    }

    pub(super) fn kind(&mut self) -> Name {
        self.name(&["crop", "crop-all"])
    }

    fn tag(&mut self) -> Name {
        self.name(&["bug", "ui", "later"])
    }

    fn mutex(&mut self) -> Name {
        self.name(&["prod", "prod", "staging"])
    }

    pub(super) fn lane_change(&mut self) -> LaneChange {
        match self.rng.u32(0..9) {
            0..2 => LaneChange::Pause {
                length: self.maybe(50, Self::span),
            },
            2..4 => LaneChange::Resume,
            4..6 => LaneChange::Limit(self.maybe(85, |this| this.pick(&[1, 1, 2]))),
            _ => LaneChange::Rate(self.maybe(85, |this| Rate {
                claims: this.pick(&[1, 2]),
                per: this.span(),
            })),
        }
    }

    pub(super) fn span(&mut self) -> Span {
        Span::MINUTE.times(self.pick(&[5, 5, 10, 15, 30, 60]))
    }

    pub(super) fn json(&mut self) -> Json {
        Json::from_value(&serde_json::json!({ "n": self.rng.u8(..) })).unwrap()
    }

    fn title(&mut self) -> Title {
        Title::trusted(format!("task {}", self.rng.u8(..)))
    }

    fn time(&mut self, oracle: &Oracle) -> Timestamp {
        oracle.now + self.span() - Span::MINUTE.times(5)
    }

    /// Now and then it names no account.
    pub(super) fn account(&mut self, oracle: &Oracle) -> Account {
        if self.chance(6) {
            Account::trusted("no-such-account")
        } else {
            self.pick(&oracle.accounts)
        }
    }

    /// Now and then it names a task that was purged or is still to come.
    pub(super) fn any_id(&mut self, oracle: &Oracle) -> TaskId {
        let existing = self
            .rng
            .choice(oracle.tasks.keys())
            .copied()
            .filter(|_| self.chance(93));
        existing.unwrap_or_else(|| TaskId(self.rng.i64(1..=oracle.last_id + 1)))
    }

    pub(super) fn terms(&mut self) -> Terms {
        Terms {
            lease: self.maybe(50, Self::span),
            max_lease: self.maybe(50, |this| Span::MINUTE.times(this.pick(&[5, 20]))),
            personal: self.chance(15),
        }
    }

    pub(super) fn new_task(&mut self, oracle: &Oracle) -> NewTask {
        NewTask {
            title: Some(self.title()),
            payload: self.maybe(30, Self::json),
            lane: self.maybe(65, Self::lane),
            kind: self.maybe(40, Self::kind),
            priority: self.maybe(50, Self::keyword),
            assigned_to: self.maybe(35, |this| this.account(oracle)),
            max_retries: self.maybe(70, |this| this.rng.u32(0..3)),
            blocked_by: self.some(35, |this| this.any_id(oracle)),
            after: self.some(25, |this| this.any_id(oracle)),
            scheduled_for: self.maybe(35, |this| this.time(oracle)),
            due_at: self.maybe(35, |this| this.time(oracle)),
            requires_review: self.maybe(30, |this| this.chance(70)),
            key: self.maybe(25, |this| Key::trusted(this.pick(&["first", "second"]))),
            status: self.maybe(12, |this| {
                this.pick(&[Status::Pending, Status::Deferred, Status::Resolved])
            }),
            stage: self.maybe(22, Self::keyword),
            mutex: self.maybe(35, Self::mutex),
            parent: self.maybe(30, |this| this.any_id(oracle)),
            tags: self.some(50, Self::tag),
            reviewer: self.maybe(25, |this| this.account(oracle)),
            ..NewTask::default()
        }
    }

    pub(super) fn edit(&mut self, oracle: &Oracle) -> Edit {
        use Clearable::{BlockedBy, DueAt, Payload, RequiresReview, RetryAt, ScheduledFor, Type};
        let overrides = self
            .maybe(45, |this| this.overrides(oracle))
            .unwrap_or_default();
        match self.rng.u32(0..100) {
            0..20 => Edit {
                overrides,
                ..Edit::default()
            },
            20..35 => {
                let fields = [
                    Payload,
                    Type,
                    DueAt,
                    ScheduledFor,
                    RetryAt,
                    BlockedBy,
                    Clearable::After,
                    RequiresReview,
                    Clearable::Parent,
                    Clearable::Reviewer,
                    Clearable::Tags,
                ];
                Edit {
                    clear: self.some(100, |this| this.pick(&fields)),
                    overrides,
                    ..Edit::default()
                }
            }
            _ => Edit {
                title: self.maybe(15, Self::title),
                payload: self.maybe(15, Self::json),
                priority: self.maybe(20, Self::keyword),
                kind: self.maybe(15, Self::kind),
                mutex: self.maybe(15, Self::mutex),
                parent: self.maybe(10, |this| this.any_id(oracle)),
                reviewer: self.maybe(15, |this| this.account(oracle)),
                tag: self.some(15, |this| this.name(&["bug", "later"])),
                untag: self.some(15, |this| this.name(&["ui"])),
                due_at: self.maybe(15, |this| this.time(oracle)),
                scheduled_for: self.maybe(15, |this| this.time(oracle)),
                max_retries: self.maybe(15, |this| this.rng.u32(0..3)),
                requires_review: self.maybe(10, |this| this.chance(50)),
                stage: self.maybe(40, |this| {
                    if this.chance(50) {
                        Stage::Active
                    } else {
                        this.keyword()
                    }
                }),
                block_on: self.some(40, |this| this.any_id(oracle)),
                after: self.some(25, |this| this.any_id(oracle)),
                unblock: self.some(25, |this| this.any_id(oracle)),
                overrides,
                ..Edit::default()
            },
        }
    }

    fn overrides(&mut self, oracle: &Oracle) -> Overrides {
        Overrides {
            status: self.maybe(50, Self::keyword),
            assigned_to: self.maybe(35, |this| this.maybe(65, |this| this.account(oracle))),
            lane: self.maybe(25, |this| this.maybe(70, Self::lane)),
            release: self.chance(20),
            reset_retries: self.chance(20),
        }
    }

    pub fn filter(&mut self, oracle: &Oracle) -> Filter {
        let status = |this: &mut Self| {
            this.maybe(85, Self::keyword)
                .map_or(StatusChoice::Open, StatusChoice::Exactly)
        };
        Filter {
            statuses: self.some(45, status),
            stages: self.some(25, Self::keyword),
            all: self.chance(30),
            lanes: self.some(15, Self::lane),
            kinds: self.some(10, Self::kind),
            priorities: self.some(10, Self::keyword),
            assigned_to: self.maybe(15, |this| this.pick(&oracle.accounts)),
            author: self.maybe(10, |this| this.pick(&oracle.accounts)),
            mine: self.chance(15),
            ready: self.chance(15),
            overdue: self.chance(15),
            unassigned: self.chance(10),
            blocked: self.chance(8),
            tags: self.some(20, Self::tag),
            without_tags: self.some(12, Self::tag),
            to_decide: self.chance(10),
            due_before: self.maybe(8, |this| oracle.now + this.span()),
            finished_after: self.maybe(8, |this| oracle.now - this.span()),
            completed_by: self.maybe(8, |this| this.pick(&oracle.accounts)),
            ..Filter::default()
        }
    }
}
