//! How an etcd is, by what its members say of themselves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Member, hexadecimal_id};
use crate::endpoint::distinct;
use crate::yaml;

const USUAL_QUOTA: u64 = 2 << 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Health {
    /// The ID of the member that was asked first, which is the host's own if it has one.
    pub member: String,
    /// The release of that member.
    pub version: String,
    /// How many members have a vote.
    pub voters: usize,
    /// The names of those that do not answer, or have no leader.
    pub unhealthy: Vec<String>,
    /// The alarms that are raised, such as `NOSPACE`.
    pub alarms: Vec<String>,
    /// The bytes of the largest database.
    pub size: u64,
    /// The bytes at which it takes no more writes.
    pub quota: u64,
}

impl Health {
    /// `first` is the status of the member that listed the others, and `statuses` are those of all that answered.
    pub fn of(members: &[Member], first: &Value, statuses: &[Value], quota: Option<u64>) -> Self {
        let number = |value: &Value| value.as_str()?.parse::<u64>().ok();
        let errors =
            statuses.iter().flat_map(|status| yaml::items(&status["errors"])).filter_map(Value::as_str);
        let alarms = errors.filter_map(|error| Some(error.split_once("alarm:")?.1.trim().to_owned()));
        let voters = members.iter().filter(|member| !member.learner);
        Self {
            member: hexadecimal_id(&first["header"]["member_id"]).unwrap_or_default(),
            version: first["version"].as_str().unwrap_or_default().to_owned(),
            voters: voters.clone().count(),
            unhealthy: voters
                .filter(|member| !member.healthy)
                .map(|member| member.label().to_owned())
                .collect(),
            alarms: distinct(alarms),
            size: statuses.iter().filter_map(|status| number(&status["dbSize"])).max().unwrap_or_default(),
            quota: number(&first["dbSizeQuota"]).or(quota).filter(|quota| *quota > 0).unwrap_or(USUAL_QUOTA),
        }
    }

    /// Of an etcd that is asked as its peer, where a member answers with a leader or without.
    pub fn by_peers(members: &[Member], quota: Option<u64>) -> Self {
        let health = Self::of(members, &Value::Null, &[], quota);
        let voters = members.iter().filter(|member| !member.learner).map(|member| member.label().to_owned());
        if health.spare_votes().is_some() { health } else { Self { unhealthy: voters.collect(), ..health } }
    }

    /// How many more members may fail. `None` with no quorum.
    pub fn spare_votes(&self) -> Option<usize> {
        self.voters.saturating_sub(self.unhealthy.len()).checked_sub(self.voters / 2 + 1)
    }

    /// A member has a leader only while a majority follows that, also if this host reaches none of them.
    pub fn has_leader(&self) -> bool {
        self.unhealthy.len() < self.voters
    }
}
