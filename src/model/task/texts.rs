//! A task's large texts, and the view of a task that includes them.

use serde::{Deserialize, Serialize};

use crate::model::{
    Command, Description, Entry, Json, Prerequisites, SavedEnvironment, Task, WaitReason,
    WorkerNeed,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Texts {
    pub description: Option<Description>,
    pub payload: Option<Json>,
    pub result: Option<Json>,
    pub command: Option<Command>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<SavedEnvironment>,
}

/// For each text, `None` leaves it alone and `Some(None)` clears it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TextChanges {
    pub description: Option<Option<Description>>,
    pub payload: Option<Option<Json>>,
    pub result: Option<Option<Json>>,
    pub command: Option<Option<Command>>,
}

impl Texts {
    /// Roughly how much memory the texts take.
    pub fn bytes(&self) -> usize {
        let json = self.payload.iter().chain(&self.result).map(Json::as_str);
        let command = self.command.iter();
        let arguments = command.flat_map(|command| command.argv.iter().chain(command.env.values()));
        json.chain(self.description.as_deref())
            .chain(arguments.map(String::as_str))
            .map(str::len)
            .sum()
    }

    pub fn with(&self, changes: &TextChanges) -> Self {
        let (old, new) = (self.clone(), changes.clone());
        Self {
            description: new.description.unwrap_or(old.description),
            payload: new.payload.unwrap_or(old.payload),
            result: new.result.unwrap_or(old.result),
            command: new.command.unwrap_or(old.command),
            ..old
        }
    }
}

impl TextChanges {
    /// Roughly how much memory the new texts take.
    pub fn bytes(&self) -> usize {
        let json = self.payload.iter().chain(&self.result).flatten();
        let description = self.description.iter().flatten().map(|text| &**text);
        let arguments = (self.command.iter().flatten()).flat_map(|command| &command.argv);
        let texts = json.map(Json::as_str).chain(description);
        texts
            .chain(arguments.map(String::as_str))
            .map(str::len)
            .sum()
    }
}

/// A task with all that its public JSON shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskView {
    pub task: Task,
    pub texts: Texts,
    pub prerequisites: Prerequisites,
    pub waiting_on: Vec<WaitReason>,
    pub needs_worker: Option<WorkerNeed>,
    /// A reply to the task's holder has the notes that others have written since the last reply.
    pub new_notes: Option<Vec<Entry>>,
    /// The caller is to get only the names of the command's variables, whose values may be secrets.
    pub hides_variables: bool,
}
