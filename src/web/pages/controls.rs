//! The forms by which a person acts on a task.

use maud::{Markup, html};

use super::{Place, Viewer};
use crate::error::Result;
use crate::keyword::Keyword;
use crate::model::Task;
use crate::queue::Queue;
use crate::web::verbs::{Verb, version};

/// The hidden fields of every form.
pub fn proof(viewer: &Viewer) -> Markup {
    html! {
        input type="hidden" name="token" value=(viewer.token);
        input type="hidden" name="zone" value=(viewer.zone_name);
    }
}

/// A form that is only a button. It sends one `field`, and then comes `back`.
pub fn button(
    viewer: &Viewer,
    action: &str,
    field: (&str, &str),
    back: &str,
    button: Markup,
) -> Markup {
    html! {
        form method="post" action=(action) {
            (proof(viewer))
            input type="hidden" name="back" value=(back);
            input type="hidden" name=(field.0) value=(field.1);
            (button)
        }
    }
}

/// The names that the fields for an account or a lane suggest.
pub fn suggestions(queue: &Queue) -> Result<Markup> {
    const MOST: usize = 200;
    let names = queue.suggestions()?;
    Ok(html! {
        datalist #accounts { @for name in names.accounts.iter().take(MOST) { option value=(&**name) {} } }
        datalist #lane-names { @for name in names.lanes.iter().take(MOST) { option value=(&**name) {} } }
    })
}

/// One box for text, which goes with whichever button is pressed.
pub struct Controls<'a> {
    pub viewer: &'a Viewer,
    pub task: &'a Task,
    /// The id of the form, which is unique in the page.
    pub id: String,
    pub back: Place,
}

impl Controls<'_> {
    fn offered(&self) -> Vec<Verb> {
        let is_offered = |verb: &Verb| verb.is_offered(self.task, &self.viewer.context);
        Verb::ALL.iter().copied().filter(is_offered).collect()
    }

    /// Shows every verb but `Assign`, and the text of a form that was refused.
    pub fn in_full(&self, draft: &str) -> Markup {
        let mut verbs = self.offered();
        verbs.retain(|verb| *verb != Verb::Assign);
        // The first button is stressed, and should not finish a task that is waiting for no decision.
        verbs.sort_by_key(|verb| (!is_decision(*verb), *verb != Verb::Note));
        html! {
            form.controls id=(self.id) method="post" {
                (self.hidden())
                (self.text_box(&verbs, draft))
                .buttons { (self.buttons(&verbs, true)) }
            }
        }
    }

    /// Shows the verbs that the task is waiting for, and folds the others away.
    pub fn in_brief(&self) -> Markup {
        let mut rest = self.offered();
        let can_assign = rest.pop_if(|verb| *verb == Verb::Assign).is_some();
        let mut first = Vec::from_iter(rest.extract_if(.., |verb| is_decision(*verb)));
        if first.is_empty() && self.task.status.is_open() && self.task.last_error.is_none() {
            first.extend(rest.extract_if(.., |verb| *verb == Verb::Done));
        }
        let needs_text = first.contains(&Verb::Answer) || first.contains(&Verb::SendBack);
        html! {
            .controls id={ (self.id) "-all" } {
                form id=(self.id) method="post" {
                    (self.hidden())
                    @if needs_text { (self.text_box(&first, "")) }
                }
                .buttons {
                    (self.buttons(&first, needs_text))
                    details id={ (self.id) "-more" } {
                        summary.button.quiet { "More" span.hidden { " for task " (self.task.id) } }
                        .more {
                            @if !needs_text { (self.text_box(&rest, "")) }
                            .buttons { (self.buttons(&rest, false)) }
                            @if can_assign { (self.assignment()) }
                        }
                    }
                }
            }
        }
    }

    pub fn assignment(&self) -> Markup {
        html! {
            form.assign id={ (self.id) "-assign" } method="post" action=(self.address(Verb::Assign)) {
                (self.hidden())
                input name="to" list="accounts" value=[self.task.assigned_to.as_deref()] placeholder="Nobody"
                    aria-label={ "Assignee of task " (self.task.id) } autocomplete="off" autocapitalize="none";
                button data-done=(self.confirmation(Verb::Assign)) { "Assign" }
            }
        }
    }

    fn hidden(&self) -> Markup {
        html! {
            (proof(self.viewer))
            input type="hidden" name="back" value=(self.back.path());
            input type="hidden" name="seen" value=(version(self.task));
        }
    }

    fn text_box(&self, verbs: &[Verb], draft: &str) -> Markup {
        let (label, prompt) = match verbs.first() {
            Some(Verb::Answer) => ("Answer to", "Your answer…"),
            Some(Verb::Accept) => (
                "Note on",
                "What should change? Needed only to send it back…",
            ),
            _ => ("Note on", "Write a note…"),
        };
        // After Back, a browser would restore the text by its place, which may be another task's by then.
        html! {
            textarea autocomplete="off" id={ (self.id) "-text" } name="text" form=(self.id) rows="1" placeholder=(prompt)
                aria-label={ (label) " task " (self.task.id) } { (draft) }
        }
    }

    fn buttons(&self, verbs: &[Verb], stresses_first: bool) -> Markup {
        html! {
            @for (place, verb) in verbs.iter().enumerate() {
                button.primary[stresses_first && place == 0].danger[*verb == Verb::Cancel]
                    id={ (self.id) "-" (verb) } form=(self.id) formaction=(self.address(*verb))
                    data-done=(self.confirmation(*verb)) { (verb.words().0) }
            }
        }
    }

    fn address(&self, verb: Verb) -> String {
        format!("{}/{verb}", Place::Task(self.task.id).path())
    }

    fn confirmation(&self, verb: Verb) -> String {
        format!("{} #{}", verb.words().1, self.task.id)
    }
}

/// Whether a task that is open to this verb stands still until somebody decides.
fn is_decision(verb: Verb) -> bool {
    verb.is_verdict() || matches!(verb, Verb::Retry | Verb::Reopen)
}
