# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_host_plan
short_description: Say what a host needs before kubeadm can make a node of it
description:
- Looks at the system, the kernel, the container runtime, the CNI plugins and the Kubernetes programs. It changes nothing and dials nothing. The role C(kubejoin.cluster.prepare) carries the result out.
- A host that cannot be made ready fails with C(unsupported_host). A member's runtime, and the programs that it has, are taken as they are. A result that holds a password is hidden from Ansible's output.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: none
options:
  kube_version:
    type: str
    required: true
    description:
    - The Kubernetes release to install.
  bin_dir:
    type: str
    default: /usr/local/bin
    description:
    - The folder for kubeadm, kubelet and kubectl.
  kube_image_repo:
    type: str
    description:
    - The repository of the sandbox image. By default kubeadm's own.
  as_blank:
    type: bool
    default: false
    description:
    - Judge a member as it will be once it has been reset.
  release_url:
    type: str
    description:
    - Where the Kubernetes programs are downloaded. By default C(https://dl.k8s.io/release).
  github_url:
    type: str
    description:
    - Where containerd, runc and the CNI plugins are downloaded. By default C(https://github.com).
  binaries_dir:
    type: str
    description:
    - A folder on the controller that takes the place of both URLs.
  binaries_dir_files:
    type: list
    elements: str
    description:
    - The names of the files in C(binaries_dir).
  binaries_dir_checksums:
    type: dict
    description:
    - The text of the checksum files in C(binaries_dir), by their names.
  checksums:
    type: dict
    description:
    - SHA-256 checksums by file name. They take the place of the checksum files.
  container_manager:
    type: str
    choices:
    - containerd
    - crio
    - docker
    description:
    - The container runtime. By default the one that C(cri_socket) names, or else the host's own, or else containerd.
  cri_socket:
    type: str
    description:
    - The runtime's socket.
  containerd_version:
    type: str
    default: 2.3.4
    description:
    - The release of containerd for a host that needs one.
  runc_version:
    type: str
    default: 1.4.3
    description:
    - The release of runc that goes with it.
  cni_version:
    type: str
    default: 1.9.1
    description:
    - The release of the CNI plugins for a host that needs them.
  containerd_package:
    type: str
    description:
    - A package to install where containerd is missing, instead of upstream's release.
  containerd_cri_options:
    type: dict
    description:
    - More settings for the CRI section of a containerd configuration that has to be written.
  swap:
    type: str
    default: refuse
    choices:
    - refuse
    - disable
    - keep
    description:
    - What to do when swap is on.
  ipv6_forwarding:
    type: bool
    default: false
    description:
    - Whether to turn IPv6 forwarding on.
  selinux_state:
    type: str
    choices:
    - enforcing
    - permissive
    - disabled
    description:
    - C(permissive) and C(disabled) both make an enforcing SELinux permissive. By default it is left as it is.
  kubeadm_overrides:
    type: dict
    description:
    - As C(overrides) of C(kubeadm_config). They decide whether cgroup v1 is allowed.
  http_proxy:
    type: str
    description:
    - The proxy for C(http) URLs.
  https_proxy:
    type: str
    description:
    - The proxy for C(https) URLs.
  no_proxy:
    type: list
    elements: str
    description:
    - Names, addresses and subnets that are reached without the proxy.
  additional_no_proxy:
    type: list
    elements: str
    description:
    - More of them.
  direct:
    type: list
    elements: str
    description:
    - The cluster's own names, addresses and subnets, which never go through the proxy.
  root:
    type: str
    description:
    - Where the host's file system is mounted. By default C(/).
  timeout:
    type: float
    default: 120.0
    description:
    - Seconds in which the host's programs must have answered.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Find out what this host lacks for Kubernetes 1.36
  kubejoin.cluster.kube_host_plan:
    kube_version: 1.36.4
  become: true
  register: host
"""

RETURN = r"""
needs:
  type: list
  returned: success
  description:
  - What the host lacks, in short phrases. Empty when it is ready.
cri_socket:
  type: str
  returned: when it applies
  description:
  - The socket to give kubeadm. Null for a member, unless C(cri_socket) was given.
packages:
  type: list
  returned: success
  description:
  - The packages to install.
package_commands:
  type: list
  returned: success
  description:
  - The commands that install them, each as a list of words.
downloads:
  type: list
  returned: success
  description:
  - The programs and archives to install. Plan again after these and the packages, since the later steps depend on them.
  contains:
    name:
      type: str
      returned: success
      description:
      - Upstream's name for the file.
    url:
      type: str
      returned: when it applies
      description:
      - Where to download it. Null when it comes from C(binaries_dir).
    login:
      type: str
      returned: when it applies
      description:
      - The variable of C(download_environment) with the login for that URL, or null.
    checksum:
      type: str
      returned: success
      description:
      - Its SHA-256 checksum, or the URL of the file that holds it.
    dest:
      type: str
      returned: success
      description:
      - A program's path on the host. For an archive, the folder that gets its programs, with a slash at the end.
download_environment:
  type: str
  returned: success
  description:
  - 'Shell assignments for C(package_commands) and C(downloads): the proxy, and the logins of mirrors.'
edits_fstab:
  type: bool
  returned: success
  description:
  - Whether swap is to be commented out of C(/etc/fstab).
folders:
  type: list
  returned: success
  description:
  - The folders to create for C(files).
files:
  type: list
  returned: success
  description:
  - The files to write.
  contains:
    path:
      type: str
      returned: success
      description:
      - Its path on the host.
    content:
      type: str
      returned: success
      description:
      - Its text.
    validate:
      type: str
      returned: when it applies
      description:
      - A command that must accept the file first, with C(%s) for its path, or null.
    has_login:
      type: bool
      returned: success
      description:
      - Whether it, or the file that it replaces, holds a password.
runtime_environment_file:
  type: str
  returned: when it applies
  description:
  - A file for C(runtime_environment) that only root may read, or null if there is none to write.
runtime_environment:
  type: str
  returned: success
  description:
  - The runtime's proxy settings.
commands:
  type: list
  returned: success
  description:
  - The commands that load modules, apply settings and start services, each as a list of words.
"""

ARGUMENT_SPEC = r"""
{
  "kube_version": {
    "type": "str",
    "required": true,
    "no_log": false
  },
  "bin_dir": {
    "type": "str",
    "default": "/usr/local/bin",
    "no_log": false
  },
  "kube_image_repo": {
    "type": "str",
    "no_log": false
  },
  "as_blank": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "release_url": {
    "type": "str",
    "no_log": false
  },
  "github_url": {
    "type": "str",
    "no_log": false
  },
  "binaries_dir": {
    "type": "str",
    "no_log": false
  },
  "binaries_dir_files": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "binaries_dir_checksums": {
    "type": "dict",
    "no_log": false
  },
  "checksums": {
    "type": "dict",
    "no_log": false
  },
  "container_manager": {
    "type": "str",
    "choices": [
      "containerd",
      "crio",
      "docker"
    ],
    "no_log": false
  },
  "cri_socket": {
    "type": "str",
    "no_log": false
  },
  "containerd_version": {
    "type": "str",
    "default": "2.3.4",
    "no_log": false
  },
  "runc_version": {
    "type": "str",
    "default": "1.4.3",
    "no_log": false
  },
  "cni_version": {
    "type": "str",
    "default": "1.9.1",
    "no_log": false
  },
  "containerd_package": {
    "type": "str",
    "no_log": false
  },
  "containerd_cri_options": {
    "type": "dict",
    "no_log": false
  },
  "swap": {
    "type": "str",
    "default": "refuse",
    "choices": [
      "refuse",
      "disable",
      "keep"
    ],
    "no_log": false
  },
  "ipv6_forwarding": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "selinux_state": {
    "type": "str",
    "choices": [
      "enforcing",
      "permissive",
      "disabled"
    ],
    "no_log": false
  },
  "kubeadm_overrides": {
    "type": "dict",
    "no_log": false
  },
  "http_proxy": {
    "type": "str",
    "no_log": true
  },
  "https_proxy": {
    "type": "str",
    "no_log": true
  },
  "no_proxy": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "additional_no_proxy": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "direct": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "root": {
    "type": "str",
    "no_log": false
  },
  "timeout": {
    "type": "float",
    "default": 120.0,
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
