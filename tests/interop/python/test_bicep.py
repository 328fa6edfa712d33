"""What Bicep compiles loads, and what `export` writes decompiles."""

import json
from pathlib import Path

import pytest

from clients import admin_client
from server import hearthbus
from tools import bicep, compiled

pytestmark = [pytest.mark.tools, pytest.mark.timeout(300)]
CONFIG = Path(__file__).parents[2] / "data" / "Config.json"


def succeeds(*arguments):
    ended = hearthbus(*arguments)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_a_template_with_modules_is_served(serve, tmp_path):
    server = serve("--config", compiled("shop", tmp_path), "--parameter", "stage=live")
    with admin_client(server) as admin:
        queues = {queue.name: queue for queue in admin.list_queues()}
        rules = list(admin.list_rules("events", "us"))
    assert sorted(queues) == ["audit", "invoices", "mirror", "orders"]
    assert queues["orders"].enable_partitioning
    assert queues["orders"].duplicate_detection_history_time_window.seconds == 20 * 60
    assert queues["invoices"].max_delivery_count == 3
    assert queues["mirror"].forward_to.endswith("/events")
    assert [rule.filter.sql_expression for rule in rules] == [
        "[region] = 'US' OR [region] = [home]"
    ]


def test_a_template_with_types_loads(tmp_path):
    extra = 'extra={"name": "audit", "groups": ["legal"]}'
    counts = succeeds("check", compiled("site", tmp_path), "--parameter", extra, "--json")
    assert (json.loads(counts)["hubs"], json.loads(counts)["consumer_groups"]) == (3, 3)


@pytest.mark.parametrize("source", ["Config.json", "shop", "site"])
def test_an_export_comes_back_from_bicep_unchanged(source, tmp_path):
    exported = succeeds("export", CONFIG if source == "Config.json" else compiled(source, tmp_path))
    (tmp_path / "exported.json").write_text(exported)
    bicep("decompile", tmp_path / "exported.json")
    bicep("build", tmp_path / "exported.bicep", "--outfile", tmp_path / "again.json")
    assert succeeds("export", tmp_path / "again.json") == exported
