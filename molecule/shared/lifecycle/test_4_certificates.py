"""Certificates that are due on request, and then all of them expired under the running services."""

from support.lifecycle import HOSTS, assert_whole, distribution, node_uids, play, report
from support.scenario import findings


def days_left():
    return [distribution.days_left(host) for host in HOSTS]


def test_what_has_too_few_days_left_is_renewed_on_request(tmp_path):
    # With so many days left, a start of k3s or RKE2 renews nothing.
    distribution.age("cp3", "cp2", 200)
    distribution.age("w1", "cp2", 20)
    uids, others = node_uids(), distribution.starts("cp1", "cp2")
    assert findings(report(tmp_path), "warning")["cert_expiring"] == {"w1"}
    assert days_left() == [364, 364, 200, 20]
    assert play("repair", kubejoin_renew_days=201).changed >= {"cp3", "w1"}
    assert (days_left(), node_uids(), distribution.starts("cp1", "cp2")) == ([364] * 4, uids, others)


def test_all_that_has_expired_is_renewed_with_the_same_nodes(tmp_path):
    uids = node_uids()
    for host in HOSTS:
        distribution.age(host, "cp2", -1)
    assert findings(report(tmp_path), "error")["cert_expired"] == set(HOSTS)
    play("repair")
    assert_whole()
    assert (days_left(), node_uids()) == ([364] * 4, uids)
