//! What a control plane can tell about etcd.

use join_core::distro::Family;
use join_core::etcd::{Database, Health, Member};
use join_core::kubeadm::component::Manifest;
use join_core::kubeadm::layout;
use join_core::membership::{ControlPlaneInfo, EtcdLayout, HostEtcd};
use join_core::selection::PATIENCE;
use join_host::etcd::{Etcd, LocalEtcd};
use join_host::{files, race, snapshot, static_pods};

use super::Survey;

impl Survey<'_> {
    pub(super) fn etcd(&self) -> ControlPlaneInfo {
        let mut view = ControlPlaneInfo::default();
        let data_dir = &self.node.data_dir;
        let members = match self.node.profile.family {
            Family::Kubeadm => Etcd::local(data_dir)
                .and_then(|etcd| etcd.map(|etcd| self.examine(&etcd, &mut view)).transpose()),
            _ => (self.node.etcd())
                .and_then(|etcd| etcd.map(|etcd| self.examine_as_peer(&*etcd, &mut view)).transpose()),
        };
        let (layout, etcd_members, etcd_not_checked) = match members {
            Ok(None) if self.node.uses_sqlite() => {
                (EtcdLayout::Sqlite, None, Some("the cluster uses SQLite".to_owned()))
            }
            Ok(None) => (EtcdLayout::External, None, Some("etcd is external".to_owned())),
            Ok(members) => (EtcdLayout::Stacked, members, None),
            Err(fault) => (EtcdLayout::Stacked, None, Some(fault.note.msg)),
        };
        if layout == EtcdLayout::External && self.node.profile.family == Family::Kubeadm && self.is_thorough {
            let examined =
                Etcd::of_cluster(data_dir).and_then(|etcd| etcd.examine(self.deadline.within(3 * PATIENCE)));
            view.etcd_health = examined.ok().map(|(_, health)| health);
        }
        ControlPlaneInfo { etcd: Some(layout), etcd_members, etcd_not_checked, ..view }
    }

    fn examine(&self, etcd: &Etcd, view: &mut ControlPlaneInfo) -> join_core::Result<Vec<Member>> {
        let (members, health) = etcd.examine(self.deadline)?;
        let recorded = files::read(&self.node.path(layout::OLD_MEMBERS)).ok().filter(|_| self.is_thorough);
        let mut old: Vec<Member> =
            recorded.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        old.retain(|old| {
            members.iter().all(|member| !old.peer_urls.iter().any(|peer| member.is_at(&peer.host)))
        });
        let runs = |old: &Member| {
            old.peer_urls
                .iter()
                .any(|peer| etcd.has_peer_at(peer, self.deadline))
                .then(|| old.label().to_owned())
        };
        view.returned_members = race::each(&old, runs).into_iter().flatten().collect();
        view.etcd_health = Some(health);
        Ok(members)
    }

    /// What only clients may ask for is read from this member's file.
    fn examine_as_peer(
        &self,
        etcd: &dyn LocalEtcd,
        view: &mut ControlPlaneInfo,
    ) -> join_core::Result<Vec<Member>> {
        let members = etcd.members(self.deadline)?;
        let file = snapshot::own_file(&self.node.etcd_folder().unwrap_or_default());
        let own = members.iter().find(|member| etcd.is_own(member));
        view.etcd_health = Some(Health {
            member: own.map(|member| member.id.clone()).unwrap_or_default(),
            alarms: snapshot::database(&file).unwrap_or_default().alarms,
            size: file.metadata().map_or(0, |file| file.len()),
            ..Health::by_peers(&members, self.node.service.etcd_quota())
        });
        Ok(members)
    }

    pub(super) fn etcd_name(&self) -> Option<String> {
        let manifest = Manifest::parse(&self.etcd_manifest()?, static_pods::ETCD).ok()?;
        Some(manifest.flag("name")?.value.to_owned())
    }

    pub(super) fn etcd_database(&self, host_etcd: Option<HostEtcd>) -> Option<Database> {
        let of_kubeadm = || {
            let is_kubeadms = matches!(host_etcd?, HostEtcd::StaticPod | HostEtcd::Leftover);
            is_kubeadms.then(|| snapshot::data_folder(&self.node.data_dir))
        };
        snapshot::database(&snapshot::own_file(&self.node.etcd_folder().or_else(of_kubeadm)?))
    }

    fn etcd_manifest(&self) -> Option<String> {
        static_pods::source(&self.node.data_dir, static_pods::ETCD).ok()?
    }
}
