//! Many tasks in one transaction, all or none: adding them, or one request on each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::{
    Action, Children, Claim, Entry, Name, NewTask, Proof, Request, TaskId, TaskView, emptying,
};
use crate::queue::Queue;
use crate::queue::reports::gather::TextsAhead;
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::spool::Spooled;

pub struct Batch<'a> {
    pub ids: &'a [TaskId],
    pub request: Request,
    /// The proofs of single tasks, which replace the request's own.
    pub proofs: BTreeMap<TaskId, Proof>,
    /// Whether the answer has the tasks, which costs several questions to the store.
    pub with_views: bool,
}

impl Batch<'_> {
    /// The request as it is made on the first task.
    pub fn first_request(&self) -> Request {
        let proof = self.ids.first().map(|id| self.proof_for(*id));
        self.request
            .clone()
            .proof(proof.unwrap_or(self.request.proof))
    }

    pub fn proof_for(&self, id: TaskId) -> Proof {
        *self.proofs.get(&id).unwrap_or(&self.request.proof)
    }
}

/// The tasks of a batch, as it left them. There may be a million, so they wait in a spool.
pub struct Acted {
    pub last: Option<TaskView>,
    /// Others' new notes on the tasks that the caller holds.
    pub new_notes: BTreeMap<TaskId, Vec<Entry>>,
    earlier: Spooled<SpooledView>,
}

/// A view, and the fields that its task's serialised form leaves out.
#[derive(Serialize, Deserialize)]
struct SpooledView {
    claim: Option<Claim>,
    open_prerequisites: u32,
    children: Children,
    view: TaskView,
}

impl Acted {
    fn push(&mut self, view: TaskView) -> Result<()> {
        let Some(mut view) = self.last.replace(view) else {
            return Ok(());
        };
        let spooled = SpooledView {
            claim: view.task.claim.take(),
            open_prerequisites: view.task.open_prerequisites,
            children: view.task.children,
            view,
        };
        self.earlier.push(&spooled)
    }

    pub fn each_view(mut self, mut visit: impl FnMut(&TaskView) -> Result<()>) -> Result<()> {
        self.earlier.each(|spooled| {
            let mut view = spooled.view;
            view.task.claim = spooled.claim;
            view.task.open_prerequisites = spooled.open_prerequisites;
            view.task.children = spooled.children;
            visit(&view)
        })?;
        match &self.last {
            Some(view) => visit(view),
            None => Ok(()),
        }
    }
}

impl Queue {
    /// `tasks` gives them one at a time, since there may be a million. Their `lane` becomes known
    /// even if there are none.
    pub fn add_all<I>(&self, lane: Option<&Name>, tasks: impl Fn() -> I) -> Result<Vec<TaskId>>
    where
        I: Iterator<Item = Result<NewTask>>,
    {
        self.write_alone(self.permit_any_caller()?, |writer| {
            writer.flush()?.store().save_lane_names(lane)?;
            let mut ids = Vec::new();
            for new in tasks() {
                ids.push(writer.add(&new?)?.0.id);
            }
            Ok(ids)
        })
    }

    pub fn act_on_all(&self, batch: &Batch) -> Result<Acted> {
        let request_for = |id| batch.request.clone().proof(batch.proof_for(id));
        self.past_expired_claims(batch.ids, request_for, || self.write_batch(batch))
    }

    fn write_batch(&self, batch: &Batch) -> Result<Acted> {
        self.write_request(batch.ids, &batch.first_request(), |writer| {
            let mut request = batch.request.clone();
            let mut new_notes = BTreeMap::new();
            let needs_texts = matches!(request.action, Action::Edit(_))
                || emptying::gives_empty_text(&request.action);
            let mut texts = TextsAhead::of(batch.ids);
            writer.each_loaded(batch.ids, |id| {
                request.proof = batch.proof_for(id);
                if let Some(notes) = writer.new_notes(id, &request)? {
                    new_notes.entry(id).or_insert(notes);
                }
                let texts = needs_texts.then(|| texts.take(writer, id)).transpose()?;
                writer.act_knowing(id, &request, texts).and(Ok(()))
            })?;
            writer.settle()?;
            let mut acted = Acted {
                last: None,
                new_notes,
                earlier: Spooled::new(),
            };
            let shown = if batch.with_views { batch.ids } else { &[] };
            for set in shown.chunks(TASKS_AT_A_TIME) {
                let mut tasks = Vec::new();
                writer.each_loaded(set, |id| writer.load(id).map(|task| tasks.push(task)))?;
                writer.flush()?.each_view_of(tasks, |view| {
                    let new_notes = acted.new_notes.get(&view.task.id).cloned();
                    acted.push(TaskView { new_notes, ..view })
                })?;
            }
            Ok(acted)
        })
    }
}
