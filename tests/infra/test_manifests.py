"""Validate the Dockerfile and the Kubernetes manifests against their schemas and linters."""

import re
import subprocess
from importlib.metadata import version
from importlib.resources import files
from zipfile import ZipFile

import kubernetes_validate
import pytest
import yaml
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)

from litmine.errors import ConflictError, SettingsError
from litmine_jobs.cli.app import app
from tests.support import LITMINE_EXECUTABLE, PROJECT_ROOT

KUBERNETES_DIRECTORY, IMAGE_DIRECTORY = (
    PROJECT_ROOT / "infra" / "kubernetes",
    PROJECT_ROOT / "infra" / "image",
)
RESOURCES = [
    resource
    for path in sorted(KUBERNETES_DIRECTORY.glob("*.yaml"))
    for resource in yaml.safe_load_all(path.read_text())
]
RESOURCES_BY_KIND = {resource["kind"]: resource for resource in RESOURCES}


def validate_resource(resource):
    kubernetes_validate.validate(resource, "1.34", strict=True)


@pytest.mark.parametrize(
    "resource",
    [resource for resource in RESOURCES if resource["kind"] not in ("RayCluster", "Kustomization")],
    ids=lambda resource: f"{resource['kind']} {resource['metadata']['name']}",
)
def test_resource_matches_kubernetes_schema(resource):
    validate_resource(resource)
    with pytest.raises(kubernetes_validate.ValidationError):
        validate_resource(resource | {"metadata": {"nmae": "x"}})


def test_ray_cluster_has_valid_autoscaler_config_and_pods():
    spec = RESOURCES_BY_KIND["RayCluster"]["spec"]
    groups = _derive_autoscaling_config_from_ray_cr(RESOURCES_BY_KIND["RayCluster"])[
        "available_node_types"
    ]
    assert groups["gpu"]["resources"]["GPU"] == 1
    assert "GPU" not in groups["cpu"]["resources"]
    assert spec["rayVersion"] == version("ray")
    for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"]):
        validate_resource({"apiVersion": "v1", "kind": "Pod", **group["template"]})


def test_kustomization_lists_every_file():
    kustomization = RESOURCES_BY_KIND["Kustomization"]
    listed_files = {
        "kustomization.yaml",
        *kustomization["resources"],
        *(
            name
            for config_map in kustomization["configMapGenerator"]
            for name in config_map["files"]
        ),
    }
    assert listed_files == {path.name for path in KUBERNETES_DIRECTORY.iterdir()}


def test_spark_defaults_contain_only_known_settings():
    jar_directory = files("pyspark") / "jars"
    jars = [*jar_directory.glob("spark-core_*"), *jar_directory.glob("spark-kubernetes_*")]
    config_bytecode = b"".join(
        archive.read(name)
        for archive in map(ZipFile, jars)
        for name in archive.namelist()
        if re.search(r"(config/package|k8s/Config|SparkConf)\$?\.class", name)
    )
    settings = re.findall(
        r"(?m)^spark\S+", (KUBERNETES_DIRECTORY / "spark-defaults.conf").read_text()
    )
    assert settings
    assert [name for name in settings if name.encode() not in config_bytecode] == []


def test_cron_job_runs_valid_command():
    (container,) = RESOURCES_BY_KIND["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"][
        "containers"
    ]
    command, bound_arguments, _ = app.parse_args(container["args"][1:])
    assert (command.__name__, bound_arguments.args[1]) == ("submit", ["refresh"])


def test_cron_job_has_deadline_and_does_not_retry_final_exit_statuses():
    job = RESOURCES_BY_KIND["CronJob"]["spec"]["jobTemplate"]["spec"]
    pod = job["template"]["spec"]
    (rule,) = (rule for rule in job["podFailurePolicy"]["rules"] if rule["action"] == "FailJob")
    assert rule["onExitCodes"] == {
        "containerName": pod["containers"][0]["name"],
        "operator": "In",
        "values": [SettingsError.exit_status, ConflictError.exit_status, 130],
    }
    assert pod["restartPolicy"] == "Never"  # podFailurePolicy requires it
    assert job["activeDeadlineSeconds"] < 24 * 3600


def test_spark_driver_pod_name_is_name_of_ray_head():
    (variable_name,) = re.findall(
        r"(?m)^spark\.kubernetes\.driver\.pod\.name +\$\{env:(\w+)\}$",
        (KUBERNETES_DIRECTORY / "spark-defaults.conf").read_text(),
    )
    head_pod = RESOURCES_BY_KIND["RayCluster"]["spec"]["headGroupSpec"]["template"]["spec"]
    pod_name = {"name": variable_name, "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
    assert pod_name in head_pod["containers"][0]["env"]


def test_gpu_image_finds_driver_that_gke_mounts():
    gpu_stage = (IMAGE_DIRECTORY / "Dockerfile").read_text().split("AS gpu")[1].split("FROM")[0]
    assert "LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in gpu_stage


def test_dockerfile_passes_lint_and_references_existing_targets():
    subprocess.run(
        [LITMINE_EXECUTABLE.with_name("hadolint"), IMAGE_DIRECTORY / "Dockerfile"], check=True
    )
    subprocess.run(["bash", "-n", IMAGE_DIRECTORY / "executor"], check=True)
    dockerfile = (IMAGE_DIRECTORY / "Dockerfile").read_text()
    for line in re.findall(r"(?m)^COPY (?:--\S+ )?(.*) \S+$", dockerfile):
        assert all((PROJECT_ROOT / source).exists() for source in line.split())
    for target in re.findall(r"RUN make (\S+)", dockerfile):
        subprocess.run(["make", "-n", target], cwd=PROJECT_ROOT, check=True, capture_output=True)
