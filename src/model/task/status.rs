//! Where a task stands: its status, its stage, its priority and what it waits for.

use crate::keyword::keywords;

keywords!(
    /// The aliases are the status keys of the LH Tasks WordPress plugin.
    Status as "status" {
        New = "new" | "new_task" | "lh_tasks_new_task",
        Claimed = "claimed" | "claim_task" | "lh_tasks_claim_task",
        InProgress = "in_progress" | "prog_task" | "lh_tasks_prog_task",
        Pending = "pending" | "pend_task" | "lh_tasks_pend_task",
        Review = "review" | "revw_task" | "lh_tasks_revw_task",
        Failed = "failed" | "fail_task" | "lh_tasks_fail_task" | "block_task" | "lh_tasks_block_task",
        Deferred = "deferred" | "defr_task" | "lh_tasks_defr_task",
        Resolved = "resolved" | "res_task" | "lh_tasks_res_task",
        Closed = "closed" | "clos_task" | "lh_tasks_clos_task",
        Cancelled = "cancelled" | "cncl_task" | "lh_tasks_cncl_task" | "can_task" | "lh_tasks_can_task",
    }
);

impl Status {
    pub fn is_held(self) -> bool {
        matches!(self, Self::Claimed | Self::InProgress)
    }

    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Resolved | Self::Closed | Self::Cancelled)
    }

    pub fn is_open(self) -> bool {
        !self.is_terminal() && self != Self::Deferred
    }

    pub fn is_success(self) -> bool {
        matches!(self, Self::Resolved | Self::Closed)
    }

    /// Whether the work was done, whatever its reviewer will say.
    pub fn is_done(self) -> bool {
        self.is_success() || self == Self::Review
    }

    /// Whether a task may be created in this status, or handed off in it.
    pub fn is_unstarted(self) -> bool {
        matches!(self, Self::New | Self::Pending | Self::Deferred)
    }
}

keywords!(
    /// The aliases are the post statuses of the LH Tasks WordPress plugin.
    Stage as "stage" {
        Active = "active" | "lh_tasks_active",
        Draft = "draft",
        Proposed = "proposed" | "pending",
        Private = "private",
        Trashed = "trashed" | "trash",
    }
);

keywords!(
    /// The priorities are in rising order.
    Priority as "priority" {
        Low = "low",
        Normal = "normal",
        High = "high",
        Urgent = "urgent",
    }
);

keywords!(WaitReason as "reason to wait" {
    Stage = "stage",
    Schedule = "schedule",
    Retry = "retry",
    Prerequisites = "prerequisites",
    /// An ancestor holds the task back.
    Parent = "parent",
    LanePaused = "lane_paused",
    LaneLimit = "lane_limit",
    LaneRate = "lane_rate",
    Mutex = "mutex",
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statuses_are_read_in_any_case_with_any_separator_and_by_their_aliases() {
        for text in [
            "in_progress",
            "In Progress",
            "IN-PROGRESS",
            "prog_task",
            "lh_tasks-prog_task",
        ] {
            assert_eq!(text.parse(), Ok(Status::InProgress), "{text}");
        }
        for text in ["done", "", "lh_tasks-new"] {
            assert!(text.parse::<Status>().is_err(), "{text}");
        }
    }
}
