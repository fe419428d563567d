import re

import pytest
from support.program import ROOT, assert_has, fail, succeed

MODULE = "kube_cluster_report"
BIND = "kube_apiserver_bind_address"
VAGRANT = {"default_ipv4": "10.0.2.15"}
BALANCER = {"loadbalancer_apiserver": {"address": "198.51.100.100", "port": "8443"}}


def master(number, **variables):
    return {
        "role": "control_plane",
        "host": {"name": f"cp{number}", "ip": f"198.51.100.{number}", **variables},
    }


def worker(number, **variables):
    return {"role": "worker", "host": {"name": f"w{number}", **variables}}


def report(*hosts, **options):
    return succeed(MODULE, hosts=hosts, **options)["report"]


def found(report):
    return [(entry["severity"], entry["reason"], *entry["hosts"]) for entry in report["findings"]]


def plan(**actions):
    verdict = {"state": "absent", "reason": "partial", "msg": "as planned", "hint": "Reset it."}
    return {"hosts": {name: {**verdict, "action": action} for name, action in actions.items()}}


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        ([master(1), master(2), worker(1), worker(2)], []),
        ([master(1, **{BIND: "0.0.0.0"}), master(2, **{BIND: "0.0.0.0"})], []),
        (
            [
                master(1, access_ip="198.51.100.1", **{BIND: "198.51.100.1"}),
                worker(1, **{BIND: "198.51.100.1"}),
            ],
            [],
        ),
        ([master(1, **{BIND: "127.0.0.1"})], []),
        ([master(1, ip="", **VAGRANT), worker(1, **VAGRANT)], [("duplicate_address", "cp1", "w1")]),
        (
            [master(n, **{BIND: "198.51.100.1"}) for n in (1, 2, 3)],
            [("shared_bind_address", "cp1", "cp2", "cp3")],
        ),
        ([master(1, **{BIND: "127.0.0.1"}), worker(1), worker(2)], [("loopback_address", "cp1")]),
        ([master(1), master(2, ip="::1")], [("loopback_address", "cp2")]),
        ([master(1, **VAGRANT), worker(1, ip="198.51.100.21", **VAGRANT)], []),
        ([master(1), worker(1, access_ip="198.51.100.1")], [("duplicate_address", "cp1", "w1")]),
        ([master(1), master(2, **{BIND: "198.51.100.1"})], [("duplicate_address", "cp1", "cp2")]),
        (
            [master(1, ip6="2001:db8::1"), worker(1, ip6="2001:DB8:0::1")],
            [("duplicate_address", "cp1", "w1")],
        ),
        (
            [master(1), worker(1) | {"inventory": {"loadbalancer_apiserver": {"port": 1}}}],
            [("invalid_argument", "w1")],
        ),
    ],
    ids=range(13),
)
def test_layouts(hosts, expected):
    result = report(*hosts)
    assert found(result) == [("error", *flaw) for flaw in expected]
    assert_has(result, ok=not expected, offline=True)


def test_workers_that_share_their_default_route_are_told_to_set_ip():
    result = report(master(1), worker(1, **VAGRANT), worker(2, **VAGRANT))
    assert (result["ok"], found(result)) == (True, [("warning", "duplicate_address", "w1", "w2")])
    assert result["findings"][0]["hint"].startswith("Set `ip`")


@pytest.mark.parametrize("variables", [{}, {"ip6": "2001:db8::1"}])
def test_a_control_plane_with_no_address_is_an_error_only_once_it_was_asked(variables):
    hosts = [master(1, ip="", **variables), worker(1), worker(2)]
    offline = report(*hosts)
    assert (offline["ok"], found(offline)) == (True, [("info", "not_checked", "cp1")])
    assert ("error", "no_address", "cp1") in found(
        report(*hosts, plan=plan(cp1="init", w1="join", w2="join"))
    )


@pytest.mark.parametrize(
    ("name", "is_on", "words"),
    [
        ("kubelet_max_pods", True, "KubeletConfiguration.maxPods"),
        ("kube_encrypt_secret_data", True, "does not get Secrets encrypted"),
        ("kube_encrypt_secret_data", False, None),
        ("kube_encryption_algorithm", True, "ClusterConfiguration.apiServer"),
        ("kubernetes_audit", True, "audit log"),
        ("audit_policy_file", True, "ClusterConfiguration.apiServer"),
        ("kube_api_anonymous_auth", False, "anonymous access"),
        ("kube_proxy_mode", True, "KubeProxyConfiguration.mode"),
        ("kube_network_plugin", True, "kubejoin_network_manifest"),
        ("kubejoin_kubeconfg", False, "is kubejoin_kubeconfig."),
        ("KubeJoin_Rejoin", True, "is kubejoin_rejoin."),
        ("kube_verison", True, "is kube_version."),
        ("loadbalancer_api_server", True, "is loadbalancer_apiserver."),
        ("kubelet_image_gc_high_threshold", True, "these variables have no effect"),
        ("ansible_user", True, None),
        ("ftp_proxy", True, None),
        ("zip", True, None),
    ],
)
def test_a_variable_that_has_no_effect_is_named_once(name, is_on, words):
    result = report(master(1), worker(1), variables={name: is_on})
    assert found(result) == ([("warning", "no_effect")] if words else [])
    for finding in result["findings"]:
        assert name in finding["msg"]
        assert words in finding["msg"] + finding["hint"]


def test_no_variable_that_the_roles_read_or_register_is_called_idle():
    roles = "".join(
        path.read_text() for path in ROOT.glob("roles/*/*/**/*.yml") if "kubespray" not in path.parts
    )
    names = set(re.findall(r"^      (\w+):\n        description", roles, re.MULTILINE))
    names |= set(re.findall(r"\bkubejoin_\w+", roles))
    assert {"kube_version", "kubejoin_plan"} < names
    names -= {"kubejoin_data_dir", "kubejoin_distribution_config"}  # Not for kubeadm.
    assert found(report(master(1), variables=dict.fromkeys(names, True))) == []


def test_a_group_that_is_nearly_a_known_one_is_named():
    result = report(master(1), other_groups=["all", "etcd", "kube_nodes", "masters", "bastion"])
    assert [finding["hint"].split()[-1] for finding in result["findings"]] == [
        "kube_node.",
        "kube_control_plane.",
    ]


def test_each_host_has_its_own_view_of_the_cluster():
    first = {"inventory": {"first_kube_control_plane": "cp2"}}
    hosts = [
        master(1) | first,
        master(2, **{BIND: "203.0.113.2"}) | first,
        worker(1) | {"inventory": BALANCER},
    ]
    assert [(row["action"], row["address"], row["why"]) for row in report(*hosts)["hosts"]] == [
        ("join", "203.0.113.2:6443", "the bind address of control plane cp2"),
        ("init", None, "it founds the cluster"),
        ("join", "198.51.100.100:8443", "the shared endpoint"),
    ]
    assert report(*hosts, prefer="control_plane")["hosts"][2]["address"] == "198.51.100.1:6443"


@pytest.mark.parametrize(
    ("distribution", "ports"),
    [("k3s", ["6443", "6443"]), ("k0s", ["9443", "6443"]), ("rke2", ["9345", "9345"])],
)
def test_the_port_is_the_one_that_the_role_joins_on(distribution, ports):
    rows = report(master(1), master(2), worker(1), distribution=distribution)["hosts"]
    assert [row["address"] for row in rows[1:]] == [f"198.51.100.1:{port}" for port in ports]


def test_a_dead_end_is_an_error_for_a_joiner_and_a_warning_for_a_member():
    cut_off = {"discovery": {"failed": False, "reason": "no_server", "msg": "none", "hint": "Mend it."}}
    hosts = [master(1), *(worker(number) | cut_off for number in (1, 2, 3)), worker(4), worker(5)]
    result = report(*hosts, plan=plan(cp1="keep", w1="keep", w2="join", w3="rejoin", w4="refuse", w5="skip"))
    assert found(result) == [
        ("error", "no_server", "w2", "w3"),
        ("error", "partial", "w4"),
        ("warning", "no_server", "w1"),
    ]
    assert [row["address"] for row in result["hosts"][1:]] == [None] * 5
    assert result["summary"] == "6 hosts, 2 errors, 1 warning. A run would fail on 3 hosts."


@pytest.mark.parametrize(
    ("result", "reason"),
    [({"unreachable": True, "msg": "ssh"}, "unreachable"), ({"failed": False, "msg": "sudo"}, "host_error")],
)
def test_a_check_that_never_ran_is_no_pass(result, reason):
    hosts = [master(1), worker(1) | {"preflight": result}]
    assert found(report(*hosts, plan=plan(cp1="keep", w1="join"))) == [("error", reason, "w1")]


def test_a_dead_etcd_member_is_a_warning_unless_a_host_is_refused_for_it():
    stale = {"reason": "etcd_member_stale", "msg": "etcd member cp3 is stale", "hint": "Remove it."}
    planned = plan(cp1="keep") | {"etcd_troubles": [stale]}
    assert found(report(master(1), plan=planned)) == [("warning", "etcd_member_stale")]
    planned["hosts"]["cp2"] = {"action": "refuse", **stale}
    assert found(report(master(1), master(2), plan=planned)) == [("error", "etcd_member_stale", "cp2")]


def test_a_cluster_with_no_leader_is_an_error_for_its_members():
    leaderless = {"reason": "no_leader", "msg": "none is a live member", "hint": "Bring one up."}
    result = report(master(1), worker(1), plan=plan(cp1="keep", w1="skip") | {"leaderless": leaderless})
    assert (result["ok"], found(result)) == (False, [("error", "no_leader", "cp1")])


def test_joins_into_a_cluster_that_is_yet_to_be_founded_are_listed_as_not_checked():
    result = report(master(1), master(2), worker(1), plan=plan(cp1="init", cp2="join", w1="join"))
    assert (result["ok"], found(result)) == (True, [("info", "not_checked", "cp2", "w1")])


def test_many_findings_of_one_kind_are_cut_short_in_the_text_alone():
    hosts = [master(1), *(worker(number, ip=f"203.0.113.{number // 2}") for number in range(300))]
    result = succeed(MODULE, hosts=hosts)
    assert len(result["report"]["findings"]) == 150
    assert len(result["lines"]) < len(hosts) + 25
    assert "error    duplicate_address on w6, w7, w8, w9, w10 and 289 more" in result["lines"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"hosts": [worker(1)]}, "no control plane"),
        ({"hosts": [{"role": "server", "host": {"ip": "198.51.100.1"}}]}, "`name`"),
        ({"hosts": [master(1, ip="198.51.100.300")]}, "198.51.100.300"),
        ({"hosts": [master(1)], "plan": {"skipped": True}}, "`plan`"),
        ({"hosts": [master(1)], "plan": plan(other="keep")}, "lacks cp1"),
    ],
)
def test_bad_input(options, named):
    assert named in fail(MODULE, "invalid_argument", **options)["msg"]
