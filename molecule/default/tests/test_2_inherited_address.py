"""cp3's scheduler and controller manager get cp1's bind address, as from a shared configuration."""

from support.scenario import eventually, fingerprint, module, on, play

MANIFESTS = [f"/etc/kubernetes/manifests/kube-{name}.yaml" for name in ("scheduler", "controller-manager")]


def test_repair_mends_it_and_touches_no_other_host():
    healthy = on("cp3", "cat", *MANIFESTS)
    for manifest in MANIFESTS:
        # `sed -i` would show the kubelet a second manifest for a moment.
        on("cp3", "tee", manifest, stdin=on("cp3", "cat", manifest).replace("100.13", "100.11"))
    eventually(lambda: "10259" not in on("cp3", "ss", "--listening", "--tcp", "--numeric"))
    before = {host: fingerprint(host) for host in ("cp1", "cp2", "cp3", "w1")}

    rehearsal = play("repair", "--check", "--diff")
    assert rehearsal.changed == {"cp3"}
    assert rehearsal.says("+--bind-address: 198.51.100.13")
    assert fingerprint("cp3") == before["cp3"]

    assert play("repair").changed == {"cp3"}
    assert on("cp3", "cat", *MANIFESTS) == healthy
    assert "failed" not in module("cp3", "wait_apiserver", components=True, timeout=5)
    assert all(fingerprint(host) == before[host] for host in ("cp1", "cp2", "w1"))
    assert play("repair").changed == set()


def test_a_working_component_is_not_moved_to_another_hosts_address():
    before = fingerprint("cp3")
    options = {"manifests_dir": "/etc/kubernetes/manifests", "kube_apiserver_bind_address": "198.51.100.11"}
    assert "is not this host's" in module("cp3", "kube_bind_address", **options)["msg"]
    assert fingerprint("cp3") == before
