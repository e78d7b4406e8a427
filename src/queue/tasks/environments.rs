//! Which saved environments the queue refers to. The files themselves are their users' business.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::model::{SavedEnvironment, TaskId};
use crate::queue::transaction::once;
use crate::queue::{Queue, Transaction};

impl Queue {
    /// Bytes that differ for any two queues. A copy has its original's id, so the place counts too.
    pub fn identity(&self) -> Result<Vec<u8>> {
        let load = || {
            let id = self.read(|reader| reader.store().queue_id())?;
            Ok([id.into_bytes(), self.location().identity()].concat())
        };
        once(&self.identity, load).cloned()
    }

    /// The `names` that any task, schedule or rule has, whether the caller may see it or not.
    pub fn environments_in_use(&self, names: &[String]) -> Result<BTreeSet<String>> {
        if names.is_empty() {
            return Ok(BTreeSet::new());
        }
        self.read(|reader| {
            let store = reader.store();
            let mut in_use = BTreeSet::from_iter(store.environments_of_tasks(names)?);
            for schedule in store.schedules()? {
                let name = schedule.template.task.environment.map(|saved| saved.name);
                in_use.extend(name.filter(|name| names.contains(name)));
            }
            let rules = store.notice_rules()?.into_iter();
            in_use.extend(rules.map(|(rule, ..)| rule.file.name));
            Ok(in_use)
        })
    }

    /// Variables can make a command run other code, so only its author may replace them.
    pub fn replace_environment(&self, id: TaskId, saved: &SavedEnvironment) -> Result<()> {
        let require_author = |transaction: &Transaction| {
            let author = transaction.task(id)?.author;
            if author == transaction.context.caller {
                return Ok(());
            }
            let fault = format!("only {author} can replace the environment of task {id}");
            Err(Error::forbidden(fault).hint("ask them, or use another key"))
        };
        self.write_alone(self.permit(|reader| require_author(reader))?, |writer| {
            require_author(writer)?;
            writer.flush()?.store().set_environment(id, saved)
        })
    }
}
