//! Metrics in Prometheus's text format.
//!
//! Samples have no timestamps, which node_exporter's textfile collector refuses. Zeros are written
//! out, so that an alert resolves and `increase` sees a counter's first step.

use std::fmt::Display;

use crate::keyword::Keyword;
use crate::model::{Outcome, Status};
use crate::queue::{Health, LaneSummary, ScheduleTrouble};

#[derive(Default)]
struct Exposition {
    text: String,
    family: &'static str,
}

impl Exposition {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        self.text += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
    }

    /// A family of one sample, with no labels.
    fn gauge(&mut self, name: &'static str, help: &str, value: usize) {
        self.family(name, "gauge", help);
        self.sample(&[], value);
    }

    fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) {
        self.text += self.family;
        if !labels.is_empty() {
            let pairs = labels
                .iter()
                .map(|(label, value)| format!("{label}=\"{}\"", escaped(value)));
            self.text += &format!("{{{}}}", Vec::from_iter(pairs).join(","));
        }
        self.text += &format!(" {value}\n");
    }
}

/// No name has a line break, which is the only other character to need it.
fn escaped(value: &str) -> String {
    value.replace('\\', r"\\").replace('"', r#"\""#)
}

pub fn metrics(health: &Health) -> String {
    let mut out = Exposition::default();
    add_lanes(&mut out, health);
    add_workers(&mut out, health);
    let troubles = || health.schedules.iter().map(|(_, trouble)| trouble);
    let late = troubles()
        .filter(|trouble| matches!(trouble, ScheduleTrouble::Late { .. }))
        .count();
    out.gauge(
        "claimq_schedules_late",
        "Schedules with a slot that nothing has claimed or swept for.",
        late,
    );
    out.gauge(
        "claimq_schedules_broken",
        "Schedules that could not create their tasks, and paused.",
        troubles().count() - late,
    );
    out.text
}

fn add_lanes(out: &mut Exposition, health: &Health) {
    let lanes = health.lanes.iter();
    let lanes: Vec<(&str, &LaneSummary)> = lanes
        .map(|(name, lane)| (name.as_deref().unwrap_or_default(), lane))
        .collect();
    out.family("claimq_tasks", "gauge", "Tasks outside the trash.");
    for (name, lane) in &lanes {
        for status in Status::ALL {
            let count = lane.count_of(*status);
            out.sample(&[("lane", name), ("status", status.as_str())], count);
        }
    }
    out.family(
        "claimq_oldest_ready_age_seconds",
        "gauge",
        "How long the oldest ready task has been ready, or 0 with none.",
    );
    for (name, lane) in &lanes {
        let millis = lane
            .longest_ready
            .map_or(0, |waiting| health.now.since(waiting.since).millis());
        out.sample(&[("lane", name)], millis.max(0) as f64 / 1000.0);
    }
    out.family(
        "claimq_attempts_total",
        "counter",
        "Attempts that have ended.",
    );
    for (name, lane) in &lanes {
        for outcome in Outcome::ALL {
            let count = lane.outcomes.get(outcome).unwrap_or(&0);
            out.sample(&[("lane", name), ("outcome", outcome.as_str())], count);
        }
    }
    out.family(
        "claimq_expired_leases",
        "gauge",
        "Held tasks whose lease has run out.",
    );
    for (name, lane) in &lanes {
        out.sample(&[("lane", name)], lane.expired_leases);
    }
    out.family("claimq_lane_paused", "gauge", "1 while the lane is paused.");
    for (name, lane) in &lanes {
        out.sample(&[("lane", name)], u8::from(lane.controls.paused));
    }
}

fn add_workers(out: &mut Exposition, health: &Health) {
    let live = || health.workers.iter().filter(|summary| !summary.lost);
    out.gauge("claimq_workers", "Live workers.", live().count());
    out.gauge(
        "claimq_workers_lost",
        "Workers that died or fell silent, and are not yet forgotten.",
        health.workers.len() - live().count(),
    );
    out.gauge(
        "claimq_worker_slots",
        "Tasks that the live workers can run at once.",
        live().map(|summary| summary.worker.jobs as usize).sum(),
    );
    out.gauge(
        "claimq_worker_slots_busy",
        "Tasks that the live workers hold.",
        live().map(|summary| summary.running.len()).sum(),
    );
}
