//! Hints, worded for an agent, which has tools and no shell.

use serde_json::{Value, json};

use crate::error::Error;
use crate::hint::{Part, Suggest};

pub fn for_agent(mut error: Error) -> Error {
    // Any other failure is about the store, and speaks to whoever gave the server its flags.
    if error.code.is_refusal() {
        error.hint = (error.hint).map(|hint| String::from_iter(hint.0.iter().map(word)).into());
    }
    error
}

fn word(part: &Part) -> String {
    match part {
        Part::Command(command, task) => as_call(command, *task),
        Part::Argument(name) => (*name).to_owned(),
        Part::GiveToken(_) => "give the token that claim-next-task returned; if it is lost, call \
                               that with the id and resume"
            .to_owned(),
        Part::FixJson => "correct the JSON".to_owned(),
        Part::Prose(_) | Part::NothingChanged => part.to_string(),
    }
}

fn as_call(command: &Suggest, id: Option<i64>) -> String {
    let call = |tool: &str, arguments: Value| format!("{tool} {arguments}");
    match command {
        Suggest::Accept => call("review-task", json!({"verdict": "accept", "id": id})),
        Suggest::Add => "create-task".to_owned(),
        Suggest::Assign => call("edit-task", json!({"id": id, "assigned_to": "ACCOUNT"})),
        Suggest::Claim if id.is_none() => "claim-next-task".to_owned(),
        Suggest::Claim => call("claim-next-task", json!({"id": id})),
        Suggest::Clear(field) => call("update-task", json!({"id": id, "clear": [field]})),
        Suggest::EditHelp => "update-task".to_owned(),
        Suggest::EndClaim => call("edit-task", json!({"id": id, "release": true})),
        Suggest::ListAll => call("list-tasks", json!({"all": true})),
        Suggest::ListTrash => call("list-tasks", json!({"stage": "trashed"})),
        Suggest::Note => call("add-note", json!({"id": id})),
        Suggest::NoteWithText => call("add-note", json!({"id": id, "note": "TEXT"})),
        Suggest::Publish => call("update-task", json!({"id": id, "stage": "active"})),
        Suggest::Reassign => call("reassign-task", json!({"id": id})),
        Suggest::Release => call("release-task", json!({"id": id, "token": "…"})),
        Suggest::Resume => call("claim-next-task", json!({"id": id, "resume": true})),
        Suggest::Return => call("review-task", json!({"verdict": "return", "id": id})),
        Suggest::ReturnWithNote => call(
            "review-task",
            json!({"verdict": "return", "id": id, "note": "TEXT"}),
        ),
        Suggest::Show | Suggest::ShowTree => call("get-task", json!({"id": id})),
        Suggest::ClaimWhenReady | Suggest::CliOnly(_) => {
            let line = command.line(id);
            format!("`{line}` (a command for a person, not a tool)")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hint::{argument, cli_only};

    #[test]
    fn commands_become_calls_and_flags_become_arguments() {
        for (hint, command_line, tools) in [
            (
                Suggest::EndClaim.on(3) + " ends it",
                "`claimq edit 3 --release` ends it",
                r#"edit-task {"id":3,"release":true} ends it"#,
            ),
            (argument("retry_in"), "--retry-in", "retry_in"),
            (
                cli_only("reopen").on(3),
                "`claimq reopen 3`",
                "`reopen 3` (a command for a person, not a tool)",
            ),
        ] {
            assert_eq!(hint.to_string(), command_line);
            let error = for_agent(Error::invalid("").hint(hint));
            assert_eq!(error.hint.unwrap().to_string(), tools);
        }
    }
}
