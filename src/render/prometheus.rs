//! Metrics in Prometheus's text format.
//!
//! Samples have no timestamps, which node_exporter's textfile collector refuses. Zeros are written
//! out, so that an alert resolves and `increase` sees a counter's first step.

use std::fmt::Display;

use crate::keyword::Keyword;
use crate::model::{Outcome, STUCK_AFTER, Status};
use crate::queue::{Health, LaneSummary, RuleSummary, ScheduleTrouble};

#[derive(Default)]
struct Exposition {
    text: String,
    family: &'static str,
}

impl Exposition {
    /// Starts a family. By Prometheus's convention, only a counter's name ends in `_total`.
    fn family(&mut self, name: &'static str, help: &str) {
        let is_counter = name.ends_with("_total");
        let kind = if is_counter { "counter" } else { "gauge" };
        self.family = name;
        self.text += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
    }

    fn sample(&mut self, labels: &str, value: impl Display) {
        self.text += &format!("{}{{{labels}}} {value}\n", self.family);
    }

    /// Adds a family of one sample, with no labels.
    fn gauge(&mut self, name: &'static str, help: &str, value: usize) {
        self.family(name, help);
        self.text += &format!("{name} {value}\n");
    }
}

/// No name has a line break, which is the only other character that needs an escape.
fn lane_label(lane: &LaneSummary) -> String {
    let name = lane.name.as_deref().unwrap_or_default();
    let escaped = name.replace('\\', r"\\").replace('"', r#"\""#);
    format!("lane=\"{escaped}\"")
}

pub fn metrics(health: &Health) -> String {
    let mut out = Exposition::default();
    let lanes = Vec::from_iter(health.lanes.values().map(|lane| (lane_label(lane), lane)));
    out.family("claimq_tasks", "Tasks outside the trash.");
    for (label, lane) in &lanes {
        for status in Status::ALL {
            let count = lane.count_of(*status);
            out.sample(&format!("{label},status=\"{status}\""), count);
        }
    }
    out.family(
        "claimq_oldest_ready_age_seconds",
        "How long the oldest ready task has been ready, or 0 with none.",
    );
    for (label, lane) in &lanes {
        let since = lane.longest_ready.map_or(health.now, |task| task.since);
        let millis = health.now.since(since).millis();
        out.sample(label, millis as f64 / 1000.0);
    }
    out.family("claimq_attempts_total", "Attempts that have ended.");
    for (label, lane) in &lanes {
        for outcome in Outcome::ALL {
            let count = lane.outcomes.get(outcome).unwrap_or(&0);
            out.sample(&format!("{label},outcome=\"{outcome}\""), count);
        }
    }
    out.family(
        "claimq_expired_leases",
        "Held tasks whose lease has run out.",
    );
    for (label, lane) in &lanes {
        out.sample(label, lane.expired_leases);
    }
    out.family("claimq_lane_paused", "1 while the lane is paused.");
    for (label, lane) in &lanes {
        out.sample(label, u8::from(lane.controls.paused));
    }

    let (lost, live): (Vec<_>, Vec<_>) = health.workers.iter().partition(|summary| summary.lost);
    out.gauge("claimq_workers", "Live workers.", live.len());
    out.gauge(
        "claimq_workers_lost",
        "Workers that died or fell silent, and are not yet forgotten.",
        lost.len(),
    );
    let slots = live.iter().map(|summary| summary.worker.jobs as usize);
    out.gauge(
        "claimq_worker_slots",
        "Tasks that the live workers can run at once.",
        slots.sum(),
    );
    let busy = live.iter().map(|summary| summary.running.len());
    out.gauge(
        "claimq_worker_slots_busy",
        "Tasks that the live workers hold.",
        busy.sum(),
    );

    let (late, broken): (Vec<_>, Vec<_>) = (health.schedules.iter())
        .partition(|(_, trouble)| matches!(trouble, ScheduleTrouble::Late { .. }));
    out.gauge(
        "claimq_schedules_late",
        "Schedules with a slot that nothing has claimed or swept for.",
        late.len(),
    );
    out.gauge(
        "claimq_schedules_broken",
        "Schedules that could not create their tasks, and paused.",
        broken.len(),
    );
    out.gauge(
        "claimq_schedules_stuck",
        "Schedules that skip slots for a run over an hour old, or have missed an expected success.",
        health.stuck_schedules(STUCK_AFTER).count(),
    );

    let waiting = health.rules.iter().map(|summary| summary.waiting as usize);
    out.gauge(
        "claimq_notices_undelivered",
        "Notices that wait for a rule to send them.",
        waiting.sum(),
    );
    let is_broken = |one: &&RuleSummary| one.off.is_some() || one.rule.pace.fault.is_some();
    out.gauge(
        "claimq_notify_rules_broken",
        "Rules for notices that are off, or whose last delivery failed.",
        health.rules.iter().filter(is_broken).count(),
    );
    out.text
}
