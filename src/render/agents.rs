//! What to paste into the clients of agents.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::shell::command_line;
use super::text::{inert_json, one_line};
use super::words::{BOLD, DIM, styled};
use crate::model::Account;
use crate::queue::Location;

pub struct Agent {
    pub name: Account,
    /// The account did not exist before.
    pub created: bool,
    pub key_file: PathBuf,
}

pub struct Setup<'a> {
    /// The path of claimq itself, since a client may have another `PATH`.
    pub program: PathBuf,
    pub queue: &'a Location,
    /// The queue is a repository's own, so a worktree can be bound to an agent.
    pub can_bind: bool,
    pub agents: Vec<Agent>,
}

impl Setup<'_> {
    pub fn json(&self) -> Value {
        let agent = |agent: &Agent| {
            json!({
                "name": agent.name,
                "created": agent.created,
                "key_file": text(&agent.key_file),
                "shell": self.shell_line(agent),
                "claude_code": self.mcp_json(agent),
                "codex": self.mcp_toml(agent),
                "cursor": self.mcp_json(agent),
            })
        };
        let sandbox = self.folder().map(|folder| {
            json!({
                "folder": folder,
                "claude_code": claude_code_sandbox(&folder),
                "codex": codex_sandbox(&folder),
                "cursor": cursor_sandbox(&folder),
            })
        });
        json!({
            "db": self.queue.to_string(),
            "agents": Vec::from_iter(self.agents.iter().map(agent)),
            "sandbox": sandbox,
        })
    }

    pub fn text(&self) -> String {
        let heading = |text: &str| styled(BOLD, one_line(text)) + "\n\n";
        let block = |label: &str, body: &str| {
            let lines = body.lines().map(|line| format!("    {line}\n"));
            format!("  {}\n{}\n", styled(DIM, label), String::from_iter(lines))
        };
        let mut out = String::new();
        for agent in &self.agents {
            out += &heading(&format!(
                "{} has its key in {}",
                agent.name,
                text(&agent.key_file)
            ));
            out += &block(
                match self.can_bind {
                    true => "For its shell commands, run this in its worktree:",
                    false => "For its shell commands, run this before you start it:",
                },
                &one_line(&self.shell_line(agent)),
            );
            out += &block(
                "For MCP in Claude Code (.mcp.json) or Cursor (.cursor/mcp.json):",
                &compact(&self.mcp_json(agent)),
            );
            out += &block(
                "For MCP in Codex (.codex/config.toml):",
                &self.mcp_toml(agent),
            );
        }
        match self.folder() {
            Some(folder) => {
                out += &heading(
                    "An agent whose shell is in a sandbox must be able to write the queue's folder",
                );
                out += &block(
                    "Claude Code (.claude/settings.local.json):",
                    &compact(&claude_code_sandbox(&folder)),
                );
                out += &block(
                    "Codex, in its mode workspace-write (.codex/config.toml):",
                    &codex_sandbox(&folder),
                );
                out += &block(
                    "Cursor (.cursor/sandbox.json):",
                    &compact(&cursor_sandbox(&folder)),
                );
            }
            None => {
                out += "These settings have no password. Put yours in ~/.pgpass, and let any sandbox reach the server.\n";
            }
        }
        out.trim_end().to_owned() + "\n"
    }

    fn folder(&self) -> Option<String> {
        self.queue.file()?.parent().map(text)
    }

    fn variables(&self, agent: &Agent) -> [(&'static str, String); 2] {
        let db = self.queue.without_password().to_string_lossy().into_owned();
        [
            ("CLAIMQ_DB", db),
            ("CLAIMQ_KEY_FILE", text(&agent.key_file)),
        ]
    }

    fn shell_line(&self, agent: &Agent) -> String {
        if self.can_bind {
            return command_line(&["claimq", "agent", "use", &agent.name]);
        }
        let assignments = (self.variables(agent))
            .map(|(name, value)| format!("{name}={}", command_line(&[value])));
        format!("export {}", assignments.join(" "))
    }

    fn mcp_json(&self, agent: &Agent) -> Value {
        let env = Value::from_iter(self.variables(agent));
        json!({ "mcpServers": { "claimq": { "command": text(&self.program), "args": ["mcp"], "env": env } } })
    }

    /// A string of JSON is also one of TOML.
    fn mcp_toml(&self, agent: &Agent) -> String {
        let env = (self.variables(agent))
            .map(|(name, value)| format!("{name} = {}", compact(&value.into())));
        format!(
            "[mcp_servers.claimq]\ncommand = {}\nargs = [\"mcp\"]\nenv = {{ {} }}\n",
            compact(&text(&self.program).into()),
            env.join(", ")
        )
    }
}

fn claude_code_sandbox(folder: &str) -> Value {
    json!({ "sandbox": { "filesystem": { "allowWrite": [folder] } } })
}

fn codex_sandbox(folder: &str) -> String {
    format!(
        "[sandbox_workspace_write]\nwritable_roots = {}\n",
        compact(&json!([folder]))
    )
}

fn cursor_sandbox(folder: &str) -> Value {
    json!({ "additionalReadwritePaths": [folder] })
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

fn compact(value: &Value) -> String {
    inert_json(&value.to_string()).into_owned()
}
