import json
import subprocess

from infra.cluster import reserve_ports
from litmine_jobs.monitoring import push_refresh_success
from tests.support import PROJECT_ROOT, require_executable, write_file

KUBERNETES_DIRECTORY = PROJECT_ROOT / "infra" / "kubernetes"


def run_promtool(*arguments):
    command = [require_executable("promtool"), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_kubernetes_prometheus_configuration_is_valid():
    run_promtool("check", "config", "--syntax-only", KUBERNETES_DIRECTORY / "prometheus.yml")


def test_alerts_fire_after_36_hours_without_refresh(tmp_path):
    def expect_alert_counts(name, series):
        count = f'count(ALERTS{{alertname="{name}", alertstate="firing"}}) or vector(0)'
        return {
            "interval": "1m",
            "input_series": series,
            "promql_expr_test": [
                {"expr": count, "eval_time": time, "exp_samples": [{"value": value}]}
                for time, value in (("35h", 0), ("37h", 1))
            ],
        }

    refresh = {"series": 'litmine_last_refresh_timestamp_seconds{pipeline="a"}', "values": "0x2300"}
    suite = {
        "rule_files": [str(KUBERNETES_DIRECTORY / "prometheus-rules.yml")],
        "tests": [
            expect_alert_counts("LitmineRefreshStale", [refresh]),
            expect_alert_counts("LitmineRefreshMissing", []),
        ],
    }
    run_promtool("test", "rules", write_file(tmp_path / "suite.yml", json.dumps(suite)))


def test_unavailable_pushgateway_logs_one_warning(monkeypatch, caplog):
    monkeypatch.setenv("LITMINE_PUSHGATEWAY", f"http://127.0.0.1:{reserve_ports(1)[0]}")
    push_refresh_success("a")
    push_refresh_success("a")
    assert caplog.text.count("Metrics were not sent") == 1
