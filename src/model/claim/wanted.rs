//! Which tasks a claimer will take.

use serde::{Deserialize, Serialize};

use crate::model::{Account, Context, Host, Name, Pool, RunsOn, Task, TaskId, is_among_lanes};

/// An empty list of lanes or types means any.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Wanted {
    pub lanes: Vec<Name>,
    pub kinds: Vec<Name>,
    /// The claimer passes over these tasks, for example because it is still running their commands.
    pub except: Vec<TaskId>,
    /// The claimer takes the commands that these accounts submitted, named exactly. With no accounts, it
    /// takes the tasks that have no command.
    pub commands_of: Vec<Account>,
    /// Within a priority, the claimer takes from the lanes in turn.
    pub fair: bool,
}

impl Wanted {
    /// Whether the caller would take `task`, once nothing holds it back.
    pub fn selects(&self, task: &Task, context: &Context) -> bool {
        self.accepts(task.lane.as_ref(), task.kind.as_ref())
            && task
                .pool()
                .is_some_and(|pool| self.pools(&context.caller, &context.host).contains(&pool))
    }

    /// The pools that the caller draws from.
    pub fn pools(&self, caller: &Account, host: &Host) -> Vec<Pool> {
        let mut commands = Vec::new();
        for author in &self.commands_of {
            commands.push(Some((author.clone(), RunsOn::AnyHost)));
            commands.push(Some((author.clone(), RunsOn::Host(host.clone()))));
        }
        if commands.is_empty() {
            commands.push(None);
        }
        let mut pools = Vec::new();
        for command in commands {
            for assignee in [None, Some(caller.clone())] {
                pools.push(Pool {
                    assignee,
                    command: command.clone(),
                });
            }
        }
        pools
    }

    pub fn accepts(&self, lane: Option<&Name>, kind: Option<&Name>) -> bool {
        is_among_lanes(&self.lanes, lane)
            && (self.kinds.is_empty() || kind.is_some_and(|kind| self.kinds.contains(kind)))
    }

    /// Whether the claimer takes from any of the `selected` lanes. An empty list means all lanes.
    pub fn shares_a_lane_with(&self, selected: &[Name]) -> bool {
        let is_selected = |lane| is_among_lanes(selected, Some(lane));
        self.lanes.is_empty() || self.lanes.iter().any(is_selected)
    }
}
