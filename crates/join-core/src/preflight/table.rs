//! A report as lines of text.

use serde_json::json;

use super::Severity;
use super::report::{Entry, Row};
use crate::distro::Role;
use crate::values::listed;

const WIDTH: usize = 100;
const INDENT: &str = "         ";
/// Beyond these, the text gives a count. The report's data has everything.
const NAMES_SHOWN: usize = 6;
const ENTRIES_PER_REASON: usize = 3;

pub(super) fn render(rows: &[Row], entries: &[Entry], offline: bool) -> Vec<String> {
    let mut lines = table(rows, offline);
    for alike in
        entries.chunk_by(|one, next| one.severity == next.severity && one.note.reason == next.note.reason)
    {
        // The checks that were not made are few, and each says something else.
        let limit = if alike[0].severity == Severity::Info { alike.len() } else { ENTRIES_PER_REASON };
        let (shown, rest) = alike.split_at(limit.min(alike.len()));
        for entry in shown {
            lines.extend([String::new(), heading(entry, &entry.hosts.iter().collect::<Vec<_>>())]);
            lines.extend(wrapped(&entry.note.msg));
            // A command stays on one line, so that it can be copied.
            let (prose, command) = entry
                .note
                .hint
                .split_at(entry.note.hint.find("ansible-playbook ").unwrap_or(entry.note.hint.len()));
            lines.extend(wrapped(&format!("Remedy: {prose}")));
            lines.extend((!command.is_empty()).then(|| format!("{INDENT}{command}")));
        }
        if let Some(entry) = rest.first() {
            let hosts: Vec<_> = rest.iter().flat_map(|entry| &entry.hosts).collect();
            lines.extend([String::new(), heading(entry, &hosts)]);
            lines.extend(wrapped(&format!("{} more of this kind. The JSON report has each.", rest.len())));
        }
    }
    lines
}

fn table(rows: &[Row], offline: bool) -> Vec<String> {
    let action = if offline { "IF BLANK" } else { "A RUN WOULD" };
    let header = ["HOST", "ROLE", "STATE", action, "JOINS THROUGH", "DAYS LEFT", "WHY"].map(str::to_owned);
    let cells = |row: &Row| {
        let state = row.state.as_deref().unwrap_or(if offline { "not asked" } else { "-" });
        let address = row.address.as_deref().unwrap_or("-");
        let own = row.days_left.filter(|_| row.role == Role::ControlPlane).map(|days| days.to_string());
        let days = listed(own.into_iter().chain(row.kubelet_days_left.map(|days| format!("kubelet {days}"))));
        let (role, action) = (row.role.to_string(), json!(row.action));
        [&row.host, &role, state, action.as_str().unwrap_or_default(), address, &days, &row.why]
            .map(str::to_owned)
    };
    let grid: Vec<_> = [header].into_iter().chain(rows.iter().map(cells)).collect();
    let columns =
        (0..grid[0].len()).filter(|column| grid[1..].iter().any(|cells| !cells[*column].is_empty()));
    let width =
        |column: usize| grid.iter().map(|cells| cells[column].chars().count()).max().unwrap_or_default();
    let columns: Vec<_> = columns.map(|column| (column, width(column))).collect();
    let line = |cells: &[String; 7]| {
        let padded: String =
            columns.iter().map(|&(column, width)| format!("{:width$}  ", cells[column])).collect();
        padded.trim_end().to_owned()
    };
    grid.iter().map(line).collect()
}

fn heading(entry: &Entry, hosts: &[&String]) -> String {
    let place = match hosts.len() {
        0 => String::new(),
        1..=NAMES_SHOWN => format!(" on {}", listed(hosts)),
        count => format!(" on {} and {} more", listed(&hosts[..NAMES_SHOWN - 1]), count - NAMES_SHOWN + 1),
    };
    format!("{:width$}{}{place}", entry.severity, entry.note.reason, width = INDENT.len())
}

fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => line.extend([" ", word]),
            _ => lines.push(format!("{INDENT}{word}")),
        }
    }
    lines
}
