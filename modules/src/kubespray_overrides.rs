use ansible_module::{Doc, Module, Task};
use join_core::Fault;
use join_core::inventory::Inventory;
use join_core::kubeadm::bind;
use join_core::kubespray::{self, Overrides, Settings};

pub struct KubesprayOverrides;

impl Module for KubesprayOverrides {
    const DOC: Doc = Doc {
        name: "kubespray_overrides",
        summary: "Work out the variables that correct Kubespray's addresses on this host",
        description: &[
            "The role `kubespray` calls it and sets what it returns. It does not fail on an obstacle.",
            "The module runs on the controller and dials nothing. In a playbook, the inventory options are filled as \
             for `kube_discovery_address`.",
        ],
        examples: include_str!("examples/kubespray_overrides.yml"),
        writes: false,
    };
    type Options = Settings;
    type Fragment = Inventory;
    type Output = Overrides;

    fn run(settings: Settings, inventory: Inventory, task: &mut Task) -> anyhow::Result<Overrides> {
        if settings.kube_scheduler_bind_address.is_some() && settings.kube_version.is_none() {
            Err(Fault::invalid_argument(
                "option `kube_version` is required: the scheduler's probes depend on it",
            ))?;
        }
        let overrides = kubespray::overrides(&inventory, &settings)?;
        let unknown = settings.kube_version.filter(|version| !bind::KNOWN_VERSIONS.contains(&version.minor));
        if let Some(version) = unknown.filter(|_| overrides.additions.contains_key("kubeadm_patches")) {
            task.warn(format!("The probes of Kubernetes {version} are not known. They are patched as for the nearest known release."));
        }
        for warning in kubespray::warnings(&inventory, &settings)? {
            task.warn(warning);
        }
        Ok(overrides)
    }
}
