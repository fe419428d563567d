//! This host's clock against the Date header of a server's answer.

use std::ops::RangeInclusive;
use std::time::SystemTime;

use time::{Date, Month, OffsetDateTime};

use crate::{Fault, Reason, Result};

/// In seconds. Kubernetes backdates certificates by five minutes, and this warns well before that.
const TOLERANCE: i64 = 60;
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// `asked` spans the request on this host's clock, so a slow answer is not taken for an offset.
/// `None` if the header is no date.
pub fn compare(date: &str, asked: &RangeInclusive<SystemTime>) -> Option<Result<()>> {
    let theirs = unix_time(date)?;
    let seconds = |time: &SystemTime| OffsetDateTime::from(*time).unix_timestamp();
    let offset = theirs.max(seconds(asked.start())).min(seconds(asked.end())) - theirs;
    if offset.abs() <= TOLERANCE {
        return Some(Ok(()));
    }
    let direction = if offset < 0 { "behind" } else { "ahead of" };
    let msg = format!(
        "this host's clock is {} s ({}) {direction} the server's",
        offset.abs(),
        roughly(offset.abs())
    );
    Some(Err(Fault::new(Reason::ClockSkew, msg).with_detail("offset", offset)))
}

/// Reads `Sun, 06 Nov 1994 08:49:37 GMT`.
fn unix_time(date: &str) -> Option<i64> {
    let fields: Vec<_> = date.trim().split([' ', ':']).collect();
    let &[_, day, month, year, hour, minute, second, "GMT"] = fields.as_slice() else { return None };
    let month = Month::January.nth_next(MONTHS.iter().position(|name| *name == month)? as u8);
    let day = Date::from_calendar_date(year.parse().ok()?, month, day.parse().ok()?).ok()?;
    let time = day.with_hms(hour.parse().ok()?, minute.parse().ok()?, second.parse().ok()?).ok()?;
    Some(time.assume_utc().unix_timestamp())
}

fn roughly(seconds: i64) -> String {
    let (length, unit) = match seconds {
        ..3570 => (60, "min"),
        3570..172_800 => (3600, "h"),
        _ => (86_400, "days"),
    };
    format!("about {} {unit}", (seconds + length / 2) / length)
}
