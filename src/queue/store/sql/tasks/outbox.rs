//! `notice_rules`, and the `outbox` of the notices that wait for each rule.

use crate::error::Result;
use crate::model::{Letter, NoticeRule, RuleId, SendingPace};
use crate::queue::store::Store;
use crate::queue::store::backend::OnConflict;
use crate::queue::store::columns::{Columns, column_list, names_of, params, set_of};
use crate::time::Timestamp;

/// A rule, with how many notices wait for it and when the oldest of them came.
pub type RuleRow = (NoticeRule, u32, Option<Timestamp>);

impl Store {
    pub fn notice_rules(&self) -> Result<Vec<RuleRow>> {
        let sql = format!(
            "SELECT {}, (SELECT count(*) FROM outbox WHERE rule = notice_rules.id),
               (SELECT min(at) FROM outbox WHERE rule = notice_rules.id)
             FROM notice_rules ORDER BY name, creator",
            column_list::<NoticeRule>()
        );
        self.all(&sql, [], |row| {
            let waiting = row.after(NoticeRule::WIDTH);
            Ok((self.decode(row)?, waiting.get(0)?, waiting.get(1)?))
        })
    }

    pub fn save_notice_rule(&self, rule: &NoticeRule) -> Result<()> {
        let (names, row) = (names_of::<NoticeRule>(), self.encode(rule));
        self.insert_rows("notice_rules", &names, OnConflict::Replace, [row])?;
        self.execute("UPDATE settings SET has_rules = 1", [])
    }

    /// The notices that wait for the rule go with it.
    pub fn delete_notice_rule(&self, rule: RuleId) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE rule = $1", [rule])?;
        self.execute("DELETE FROM notice_rules WHERE id = $1", [rule])?;
        let sql = "UPDATE settings SET has_rules = 0 WHERE NOT EXISTS (SELECT 1 FROM notice_rules)";
        self.execute(sql, [])
    }

    pub fn set_sending_pace(&self, rule: RuleId, pace: &SendingPace) -> Result<()> {
        let sql = "UPDATE notice_rules SET pace = $1 WHERE id = $2";
        self.execute(sql, params![pace, rule])
    }

    pub fn add_to_left_out(&self, rule: RuleId, count: i64) -> Result<()> {
        let sql = "UPDATE notice_rules SET left_out = left_out + $1 WHERE id = $2";
        self.execute(sql, params![count, rule])
    }

    pub fn add_letters(&self, letters: &[Letter]) -> Result<()> {
        self.insert_records("outbox", letters)
    }

    /// The first `most` of the letters that wait for the rule, oldest first.
    pub fn letters(&self, rule: RuleId, most: u32) -> Result<Vec<Letter>> {
        let from = "outbox WHERE rule = $1 ORDER BY at, id LIMIT $2";
        self.records(from, params![rule, most])
    }

    pub fn delete_letters(&self, rule: RuleId, ids: &[i64]) -> Result<()> {
        let in_set = self.in_set(2);
        let sql = format!("DELETE FROM outbox WHERE rule = $1 AND id {in_set}");
        self.execute(&sql, params![rule, set_of(ids)])
    }
}
