//! Saves etcd's data and the cluster's keys on the controller.

use crate::Reason;
use crate::plan::schedule::Builder;
use crate::plan::step::{Op, Step};

pub(super) fn cluster(run: &mut Builder<'_>) {
    let steps = [
        Step {
            saves_to: Some("kubejoin_backup_dir"),
            ..Step::new("Take a snapshot, and copy it with the keys", Reason::Requested, Op::Backup)
        },
        Step::new("Remove the copy on the host", Reason::Requested, Op::DiscardBackup).always(),
    ];
    run.gate(
        "Back the cluster up",
        run.for_cluster(steps),
        "Left as it was, because the backup on {} failed.",
    );
}
