//! Figures for each day. They are kept up as tasks change, so that reading them reads no task.

use api::{
    stats::{Day, GetStats},
    tasks::{Outcome, RiskLevel, Task},
};
use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};
use store::records::{Change, Table, View};

use crate::{Actor, Error, Node, Result};

/// By date.
const DAYS: Table<str, Day> = Table::new("tasks.days");

impl Node {
    /// Gives the figures of the last days, the oldest first.
    pub async fn stats(&self, _: &Actor, GetStats { days }: GetStats) -> Result<Vec<Day>> {
        let days = days.unwrap_or(30);
        if !(1..=GetStats::DAYS).contains(&days) {
            return Err(Error::invalid(format!("`days` is from 1 to {}", GetStats::DAYS)));
        }
        let (view, today) = (self.ledger.read()?, date(Timestamp::now()));
        let dates = (0..i64::from(days)).rev().map(|back| today - back.days());
        dates.map(|date| Ok(DAYS.get(&view, &date.to_string())?.unwrap_or(blank(date)))).collect()
    }
}

/// The figures of every day.
pub(crate) fn all_days(view: &impl View) -> Result<Vec<Day>> {
    Ok(DAYS.all(view)?)
}

/// Takes in what has become of each task, given what it was before.
pub(super) fn update<'a>(
    change: &Change,
    tasks: impl Iterator<Item = (Option<&'a Task>, &'a Task)>,
) -> Result<()> {
    let tasks = Vec::from_iter(tasks.map(|(before, now)| (date(now.created_at), before, now)));
    for tasks in tasks.chunk_by(|a, b| a.0 == b.0) {
        let (date, key) = (tasks[0].0, tasks[0].0.to_string());
        let was = DAYS.get(change, &key)?.unwrap_or(blank(date));
        let mut day = was.clone();
        for (_, before, now) in tasks {
            before.iter().for_each(|before| count(&mut day, before, -1));
            count(&mut day, now, 1);
            day.cost += cost(now) - before.map_or(0.0, cost);
        }
        day.outcomes.retain(|_, tasks| *tasks > 0);
        if day != was {
            DAYS.put(change, &key, &day)?;
        }
    }
    Ok(())
}

/// Adds `task` to the day's counts, or with a `sign` of -1 takes it out.
fn count(day: &mut Day, task: &Task, sign: i64) {
    let add =
        |sum: &mut u64, more: u64| *sum = sum.saturating_add_signed(sign * more.cast_signed());
    add(&mut day.tasks, 1);
    add(&mut day.input_tokens, task.usage.input_tokens);
    add(&mut day.output_tokens, task.usage.output_tokens);
    let Some(outcome) = task.outcome else { return };
    add(day.outcomes.entry(outcome).or_default(), 1);
    if matches!(outcome, Outcome::Answered | Outcome::Held | Outcome::Rejected) {
        let level = match task.gate.risk_level {
            RiskLevel::Low => &mut day.levels.low,
            RiskLevel::Medium => &mut day.levels.medium,
            RiskLevel::High => &mut day.levels.high,
            RiskLevel::Critical => &mut day.levels.critical,
        };
        add(level, 1);
    }
}

fn cost(task: &Task) -> f64 {
    task.usage.cost.unwrap_or_default()
}

fn date(time: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(time).date()
}

fn blank(date: Date) -> Day {
    Day { date, ..Day::default() }
}
