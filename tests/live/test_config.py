import subprocess
import sys

import pytest

from slackwater.live.cluster import Host
from slackwater.live.config import load_config
from slackwater.live.keys import Address
from slackwater.live.layout import Layout
from slackwater.model.errors import InputError

SITES = "sites: [{name: a, grid: a.csv}]\n"


def loaded(folder, text):
    (folder / "live.yaml").write_text(text)
    return load_config(folder / "live.yaml")


def test_by_default_all_listens_on_loopback_and_the_ledger_is_beside_the_file(tmp_path):
    config = loaded(tmp_path, SITES + "kubernetes:")
    addresses = config.listen, config.kubernetes.webhook.listen, config.kubernetes.extender
    assert ({each.host for each in addresses}, config.probes) == ({"127.0.0.1"}, None)
    assert config.ledger_of(dry_run=True) == tmp_path / "ledger.dry-run.sqlite"


@pytest.mark.parametrize(
    ("written", "address"),
    [("9000", ("127.0.0.1", 9000)), ("0.0.0.0:80", ("0.0.0.0", 80)), ("'[::1]:80'", ("::1", 80))],
)
def test_addresses(tmp_path, written, address):
    assert loaded(tmp_path, f"{SITES}slurm:\nlisten: {written}").listen == Address(*address)


@pytest.mark.parametrize("written", ["[green, low]", "green,low", "green, low"])
def test_a_list_may_be_written_as_slurm_does(tmp_path, written):
    assert loaded(tmp_path, f"{SITES}slurm:\n  qos: {written}").slurm.qos == ["green", "low"]


@pytest.mark.parametrize(
    ("names", "fast"),
    [("n*", ["n01", "n1", "n12"]), ("n[01-16]", ["n01", "n12"]), ("n[1-2],gpu-?", ["gpu-a", "n1"])],
)
def test_hosts_are_named_by_patterns_or_slurms_ranges(tmp_path, names, fast):
    config = loaded(tmp_path, f"slurm:\nsites: [{{name: a, grid: x, hosts: {{names: '{names}', speed: 2}}}}]")
    layout = Layout(config, [Host(name, "a", 4) for name in ("gpu-a", "n01", "n1", "n12")])
    assert (layout.groups[0][0].speed, layout.members[0][0]) == (2, fast)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("slurm:\nsites: [{name: a, grid: x, hosts: {names: 'n[a-c]'}}]", "names: 'a-c' is not a range"),
        (SITES, "`kubernetes` and `slurm`"),
        (SITES + "slurm:\nkubernetes:", "`kubernetes` and `slurm`"),
        (SITES + "slurm:\npolicies: [planner]", "line 3.*'policy'"),
        (SITES + "slurm:\njobs: {home: b}", "jobs.home"),
        (SITES + "slurm:\njobs: {slack: 8d}", "max_slack"),
        (SITES + "slurm:\nlisten: everywhere", "not an address"),
        ("slurm:\nsites: [{name: a, grid: x}, {name: a, grid: y}]", "two sites"),
    ],
)
def test_mistakes_are_named(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        loaded(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("slurm:\npolicy: {use: planner, every: soon}", "not a duration"),
        ("kubernetes: {kubeconfig: broken}", "cannot find the cluster"),
    ],
)
def test_serve_refuses_to_start_without_quoting_a_credential(tmp_path, text, words):
    (tmp_path / "live.yaml").write_text(SITES + text)
    (tmp_path / "broken").write_text("users: [{token: hunter2: [")
    command = sys.executable, "-m", "slackwater", "serve", tmp_path / "live.yaml"
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, words in done.stderr, "hunter2" in done.stderr) == (2, True, False)


def test_the_webhooks_process_imports_no_simulator():
    code = "import sys, slackwater.live.kubernetes.webhook; print({'numba', 'pyarrow'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
