//! The findings for people.

use std::io::{Result, Write};

use super::Advice;
use super::duplicates::{DANGER, DuplicateTrap};
use super::hubs::HubAdvice;
use super::sample::Sample;
use super::spread::percent;

const LINE_WIDTH: usize = 96;
const BAR_WIDTH: usize = 32;
/// A hub with more partitions has several in each row of its chart.
const MAX_ROWS: usize = 32;
const LONGEST_KEY: usize = 60;

pub fn write(advice: &Advice, out: &mut impl Write) -> Result<()> {
    if advice.traps.is_empty() && advice.hubs.is_empty() {
        return writeln!(
            out,
            "No partitioned entity detects duplicates, and there is no event hub."
        );
    }
    for trap in &advice.traps {
        write_trap(trap, out)?;
        writeln!(out)?;
    }
    for hub in &advice.hubs {
        write_hub(hub, &advice.sample, out)?;
        writeln!(out)?;
    }
    advice.notes().into_iter().try_for_each(|note| write_wrapped("", note, out))
}

fn write_trap(trap: &DuplicateTrap, out: &mut impl Write) -> Result<()> {
    let DuplicateTrap { namespace, kind, name, fragments, senders_must } = trap;
    writeln!(out, "{kind} {name} in {namespace}: {fragments} fragments, with duplicate detection")?;
    write_wrapped("  ", &format!("{DANGER} Its senders must do this:"), out)?;
    senders_must.iter().try_for_each(|duty| write_wrapped("  - ", duty, out))
}

fn write_hub(hub: &HubAdvice, sample: &Sample, out: &mut impl Write) -> Result<()> {
    let HubAdvice { namespace, name, tier, partitions, spread, .. } = hub;
    let noun = if *partitions == 1 { "partition" } else { "partitions" };
    writeln!(out, "event hub {name} in {namespace}: {partitions} {noun}, on {tier:?}")?;
    let keys = sample.keys.len();
    if sample.is_made_up {
        writeln!(out, "  Where the service puts {keys} made-up keys (--sample-keys takes yours):")?;
    } else {
        writeln!(
            out,
            "  Where the service puts the sample (events: {}, keys: {keys}):",
            sample.events
        )?;
    }
    write_chart(&spread.events, sample.events, out)?;
    if !spread.hottest.is_empty() {
        writeln!(out, "  Hottest keys:")?;
    }
    for hot in &spread.hottest {
        let share = percent(hot.events, sample.events);
        let key: String = hot.key.chars().take(LONGEST_KEY).collect();
        writeln!(out, "    {share:>4}  partition {:<4}  {key:?}", hot.partition)?;
    }
    for warning in &spread.warnings {
        write_wrapped("  ! ", warning, out)?;
    }
    write_growth(hub, keys, out)
}

fn write_chart(events: &[usize], total: usize, out: &mut impl Write) -> Result<()> {
    let per_row = events.len().div_ceil(MAX_ROWS);
    let rows: Vec<&[usize]> = events.chunks(per_row).collect();
    let sum = |row: &[usize]| row.iter().sum::<usize>();
    let longest = rows.iter().map(|row| sum(row)).max().unwrap_or(1);
    for (index, row) in rows.into_iter().enumerate() {
        let first = index * per_row;
        let label = match row.len() {
            1 => first.to_string(),
            count => format!("{first}-{}", first + count - 1),
        };
        let bar = "#".repeat((sum(row) * BAR_WIDTH).div_ceil(longest));
        let share = percent(sum(row), total);
        let label_width = if per_row == 1 { 2 } else { 9 };
        writeln!(out, "    {label:>label_width$} |{bar:<BAR_WIDTH$}| {share:>4}  {}", sum(row))?;
    }
    Ok(())
}

fn write_growth(hub: &HubAdvice, keys: usize, out: &mut impl Write) -> Result<()> {
    let grow_to = hub.grow_to;
    let verdict = match &hub.refusal {
        None => format!(
            "It can grow to {grow_to} partitions. A key that moves then loses its order, and a running \
             consumer may not notice the new partitions."
        ),
        Some(refusal) => format!("It cannot grow to {grow_to} partitions: {refusal}."),
    };
    write_wrapped("  ", &verdict, out)?;
    if grow_to <= hub.partitions {
        return Ok(());
    }
    writeln!(out, "  Keys that would move with {grow_to} partitions:")?;
    for (client, moved) in &hub.spread.moved_keys {
        let share = percent(*moved, keys);
        writeln!(out, "    {share:>4}  {moved} of {keys} with {}", client.description)?;
    }
    Ok(())
}

/// Writes a paragraph whose first line starts with `lead`, and whose others are indented as far.
fn write_wrapped(lead: &str, text: &str, out: &mut impl Write) -> Result<()> {
    let indent = " ".repeat(lead.len());
    let options =
        textwrap::Options::new(LINE_WIDTH).initial_indent(lead).subsequent_indent(&indent);
    writeln!(out, "{}", textwrap::fill(text, options))
}
