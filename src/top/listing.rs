//! The rows of a panel, with a cursor that stays on its row while others come and go.

use std::ops::Range;

use crate::model::{FailureGroup, Name, TaskId, WorkerId};

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Lane(Option<Name>),
    Running(TaskId),
    Worker(WorkerId),
    Group(FailureGroup),
    /// A task of the group that is unfolded.
    Failed(TaskId),
}

impl Item {
    /// A group's reason becomes a pattern when a second task joins it.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Group(one), Self::Group(other)) => {
                one.reason == other.reason || one.tasks.first() == other.tasks.first()
            }
            _ => self == other,
        }
    }
}

#[derive(Default)]
pub struct Listing {
    pub items: Vec<Item>,
    pub cursor: usize,
    first_shown: usize,
}

impl Listing {
    pub fn selected(&self) -> Option<&Item> {
        self.items.get(self.cursor)
    }

    /// Replaces the rows. The cursor goes back to the top unless the panel `is_in_use`.
    pub fn replace(&mut self, items: Vec<Item>, is_in_use: bool) {
        let selected = self.selected();
        let place = selected.and_then(|old| items.iter().position(|item| item.is_same(old)));
        self.items = items;
        let place = place.unwrap_or(self.cursor);
        self.move_to(if is_in_use { place } else { 0 });
    }

    pub fn move_to(&mut self, place: usize) {
        self.cursor = place.min(self.items.len().saturating_sub(1));
    }

    /// Scrolls as little as keeps the cursor among `height` rows.
    pub fn window(&mut self, height: usize) -> Range<usize> {
        let lowest = (self.cursor + 1).saturating_sub(height.max(1));
        let highest = self.cursor.min(self.items.len().saturating_sub(height));
        self.first_shown = self.first_shown.min(highest).max(lowest);
        self.first_shown..self.items.len().min(self.first_shown + height)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tasks(ids: Range<i64>) -> Vec<Item> {
        ids.map(|id| Item::Running(TaskId(id))).collect()
    }

    #[test]
    fn the_cursor_follows_its_row_and_keeps_its_place_when_that_goes() {
        let mut listing = Listing::default();
        listing.replace(tasks(1..10), true);
        listing.move_to(5);
        assert_eq!(listing.window(3), 3..6);
        listing.replace(tasks(4..10), true);
        assert_eq!(listing.selected(), Some(&Item::Running(TaskId(6))));
        listing.replace(tasks(7..20), true);
        assert_eq!((listing.cursor, listing.window(3)), (2, 2..5));
        listing.replace(Vec::new(), true);
        assert_eq!((listing.window(3), listing.selected()), (0..0, None));
    }
}
