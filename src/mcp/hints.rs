//! Errors for a reader who has tools and no shell.
//!
//! The queue words its hints once, for the command line. Here each `claimq …` in backticks becomes
//! a call of the tool that stands for that command, and each bare flag becomes an argument's name.

use serde_json::{Map, Value};

use super::tools::{Effect, TOOLS, Tool};
use crate::error::{Code, Error};

pub fn reword(mut error: Error) -> Error {
    // The others are about the file, and speak to whoever gave the server its flags.
    if !error.code.is_refusal() {
        return error;
    }
    // Text in quotes is the caller's own.
    if !error.message.contains('\'') {
        error.message = with_argument_names(&error.message);
    }
    // On the command line a token also comes from the environment, and JSON needs quoting.
    error.hint = match (error.code, error.hint) {
        (Code::TokenRequired, _) => Some(
            "give the token that claim-next-task returned; if it is lost, call that with the id \
             and resume"
                .into(),
        ),
        (_, Some(hint)) if hint.contains("for the shell") => Some("correct the JSON".into()),
        (_, hint) => hint.map(|hint| with_tools(&hint)),
    };
    error
}

fn with_tools(hint: &str) -> String {
    let mut reworded = String::new();
    for (place, piece) in hint.split('`').enumerate() {
        if place % 2 == 0 {
            reworded += &with_argument_names(piece);
        } else if let Some(command) = piece.strip_prefix("claimq ") {
            reworded += &as_call(command)
                .unwrap_or_else(|| format!("`{command}` (a command for a person, not a tool)"));
        } else {
            reworded += &format!("`{}`", with_argument_names(piece));
        }
    }
    reworded
}

fn with_argument_names(text: &str) -> String {
    let reword = |word: &str| {
        let flag = word.trim_end_matches([',', ';', '.', ':', ')']);
        let name = flag
            .strip_prefix("--")
            .and_then(|flag| TOOLS.iter().find_map(|tool| tool.argument(flag)));
        match name {
            Some((name, _)) => name + &word[flag.len()..],
            None => word.to_owned(),
        }
    };
    Vec::from_iter(text.split(' ').map(reword)).join(" ")
}

/// The call of the first tool that can do what `command` does.
fn as_call(command: &str) -> Option<String> {
    TOOLS.iter().find_map(|tool| {
        let rest = command.strip_prefix(tool.command)?;
        if !rest.is_empty() && !rest.starts_with(' ') {
            return None;
        }
        let mut arguments = arguments_for(tool, rest)?;
        // The command line finds it in the environment.
        if matches!(tool.command, "release" | "renew") {
            arguments.insert("token".to_owned(), "…".into());
        }
        Some(if arguments.is_empty() {
            tool.name.to_owned()
        } else {
            format!("{} {}", tool.name, Value::from(arguments))
        })
    })
}

fn arguments_for(tool: &Tool, line: &str) -> Option<Map<String, Value>> {
    let mut arguments = Map::new();
    let mut words = line.split_whitespace().peekable();
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix("--") else {
            match word.parse::<u64>() {
                Ok(id) => arguments.insert("id".to_owned(), id.into()),
                Err(_) => arguments.insert(positional(tool, word)?, word.into()),
            };
            continue;
        };
        let Some((name, schema)) = tool.argument(flag) else {
            // These choose a layout, and change nothing.
            if flag == "help" || tool.effect == Effect::Reads {
                continue;
            }
            return None;
        };
        let value = if schema["type"] == "boolean" {
            true.into()
        } else {
            let value = words.next_if(|word| !word.starts_with("--"));
            typed(value.unwrap_or("…"), &schema)
        };
        arguments.insert(name, value);
    }
    Some(arguments)
}

/// The argument that has `word` among its choices, or else the text that the tool requires.
fn positional(tool: &Tool, word: &str) -> Option<String> {
    let schema = Value::from(tool.schema());
    let properties = schema["properties"].as_object()?;
    let offers = |field: &Value| {
        field["enum"]
            .as_array()
            .is_some_and(|all| all.contains(&word.into()))
    };
    if let Some((name, _)) = properties.iter().find(|(_, field)| offers(field)) {
        return Some(name.clone());
    }
    let mut required = schema["required"]
        .as_array()?
        .iter()
        .filter_map(Value::as_str);
    required
        .find(|name| !["id", "token"].contains(name))
        .map(str::to_owned)
}

fn typed(word: &str, schema: &Value) -> Value {
    let takes = |kind: &str| match &schema["type"] {
        Value::Array(kinds) => kinds.contains(&kind.into()),
        only => only == kind,
    };
    match word.parse::<u64>() {
        _ if takes("array") => vec![typed(word, &schema["items"])].into(),
        Ok(number) if takes("integer") => number.into(),
        _ => word.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_become_calls_and_flags_become_arguments() {
        for (command_line, tools) in [
            (
                "`claimq list --all` shows",
                r#"list-tasks {"all":true} shows"#,
            ),
            ("`claimq show 3 --tree`", r#"get-task {"id":3}"#),
            (
                "`claimq review return 3`",
                r#"review-task {"verdict":"return","id":3}"#,
            ),
            (
                "`claimq edit 3 --block-on 4`",
                r#"update-task {"id":3,"block_on":[4]}"#,
            ),
            (
                "`claimq edit 3 --assign NAME`",
                r#"edit-task {"id":3,"assigned_to":"NAME"}"#,
            ),
            ("`claimq note 3 TEXT`", r#"add-note {"id":3,"note":"TEXT"}"#),
            (
                "one of --retry-in, --permanent",
                "one of retry_in, permanent",
            ),
            (
                "`claimq lane resume`",
                "`lane resume` (a command for a person, not a tool)",
            ),
        ] {
            assert_eq!(with_tools(command_line), tools);
        }
    }

    #[test]
    fn the_callers_own_text_is_left_alone() {
        let error = Error::invalid("'try --lane now' is not a count");
        assert_eq!(reword(error.clone()), error);
    }
}
