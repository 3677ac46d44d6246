"""Values inside an object that installs the chart, or inside an umbrella chart."""

import json
import random

import pytest
import yaml

from cdk8s_gpu import ConfigError, helm

NVIDIA = "nvidia-device-plugin"
VALUES = {"nodeSelector": {"example.com/pool": "x"}, "failOnInitError": False, "tolerations": [{"key": "a"}]}


def flux(values=VALUES, chart=NVIDIA, version="0.17.1", name="gpu", **spec):
    spec = {"chart": {"spec": {"chart": chart, "version": version}}, "values": values, **spec}
    return kubernetes("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=spec)


def argo(**settings):
    source = {"repoURL": "https://example.com", "chart": NVIDIA, "targetRevision": "v0.17.1", "helm": settings}
    return kubernetes("argoproj.io/v1alpha1", "Application", "gpu", spec={"source": source})


def kubernetes(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def kustomization(**entry):
    return {
        "helmCharts": [{"name": "other", "valuesFile": "absent.yaml"}, {"name": NVIDIA, "version": "0.17.1", **entry}]
    }


def k3s(kind, **spec):
    return kubernetes("helm.cattle.io/v1", kind, "gpu", spec=spec)


def with_sources(application):
    lender = {"repoURL": "https://example.com/config.git", "ref": "values"}
    return application | {"spec": {"sources": [lender, application["spec"]["source"]]}}


def parameters(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


OCI = kubernetes("v1", "OCIRepository", "oci", spec={"url": f"oci://example.com/{NVIDIA}", "ref": {"tag": "0.17.1"}})
CONFIG_MAP = kubernetes("v1", "ConfigMap", "more", data={"values.yaml": yaml.safe_dump(VALUES | {"tolerations": []})})
BY_REFERENCE = {"chartRef": {"kind": "OCIRepository", "name": "oci"}, "values": VALUES}
PATCH = kubernetes("v2", "HelmRelease", "gpu", spec={"values": {"tolerations": [{"key": "a"}]}})
SET = {r"nodeSelector.example\.com/pool": "x", "failOnInitError": "false", "tolerations[0].key": "a"}
FORMS = {
    "HelmRelease": [flux()],
    "among other objects": [kubernetes("v1", "Namespace", "gpu"), flux({"a": 1}, "other", name="other"), flux()],
    "as kubectl lists it": [{"apiVersion": "v1", "kind": "List", "items": [flux()]}],
    "chartRef": [OCI, flux() | {"spec": BY_REFERENCE}],
    "valuesFrom": [
        flux({"tolerations": [{"key": "a"}]}, valuesFrom=[{"kind": "ConfigMap", "name": "more"}]),
        CONFIG_MAP,
    ],
    "patched": [flux(VALUES | {"tolerations": []}), PATCH],
    "valuesObject": [argo(valuesObject=VALUES, values="migStrategy: mixed")],
    "values as text": [argo(values=yaml.safe_dump(VALUES))],
    "parameters": [argo(values="failOnInitError: true", parameters=parameters(**SET))],
    "several sources": [with_sources(argo(valuesObject=VALUES))],
    "ApplicationSet": [kubernetes("v1", "ApplicationSet", "gpu", spec={"template": argo(valuesObject=VALUES)})],
    "kustomization": [kustomization(valuesInline=VALUES)],
    "kustomization with a kind": [
        {"apiVersion": "v1beta1", "kind": "Kustomization"} | kustomization(valuesInline=VALUES)
    ],
    "HelmChart": [
        k3s("HelmChart", chart=NVIDIA, version="0.17.1", valuesContent="failOnInitError: true"),
        k3s("HelmChartConfig", valuesContent=yaml.safe_dump(VALUES)),
    ],
    "HelmChart with set": [k3s("HelmChart", chart=NVIDIA, version="0.17.1", set=SET)],
}
SAVED = {
    "YAML": yaml.safe_dump_all,
    "with comments": lambda documents: (
        f"# Ours.\n---\n---\n{yaml.safe_dump_all(documents, sort_keys=False)}---\n# End.\n"
    ),
    "with a mark of UTF-8": lambda documents: yaml.safe_dump_all(documents).encode("utf-8-sig"),
    "JSON": lambda documents: "\n".join(map(json.dumps, documents)),
    "by PowerShell": lambda documents: yaml.safe_dump_all(documents).replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_values_at_its_version_however_it_was_saved(read, form):
    plain = read(NVIDIA, VALUES, version="0.17.1")
    assert plain.device_plugin.image.endswith(":v0.17.1")
    assert [name for name, save in SAVED.items() if read(NVIDIA, save(FORMS[form])) != plain] == []


def test_the_callers_version_wins_and_a_range_is_reported(read):
    assert read(NVIDIA, flux(), version="0.18.0") == read(NVIDIA, VALUES, version="0.18.0")
    assert list(read(NVIDIA, flux(version="0.17.x")).not_carried) == ["the chart's version"]
    resolved = flux(version=">=0.15.0") | {"status": {"lastAttemptedRevision": "0.17.1"}}
    assert read(NVIDIA, resolved) == read(NVIDIA, flux())


@pytest.mark.parametrize(
    ("wrapper", "path"),
    [
        (flux(valuesFrom=[{"kind": "Secret", "name": "more"}]), "spec.valuesFrom[0]"),
        (flux(postRenderers=[{"kustomize": {}}]), "spec.postRenderers"),
        (flux(VALUES | {"image": {"tag": "${TAG:=v1}"}}), "image.tag"),
        (flux(VALUES | {"gdsEnabled": "${GDS}"}), "gdsEnabled"),
        (flux(VALUES | {"imagePullSecrets": [{"name": "${SECRET}"}]}), "imagePullSecrets"),
        (argo(valuesObject=VALUES, valueFiles=["$values/gpu/prod.yaml"]), "$values/gpu/prod.yaml"),
        (argo(valuesObject=VALUES, parameters=parameters(fullnameOverride="$ARGOCD_APP_NAME")), "fullnameOverride"),
        (argo(valuesObject=VALUES, fileParameters=[{"name": "config.map.a", "path": "a.yaml"}]), "config.map.a"),
        (argo(valuesObject=VALUES | {"runtimeClassName": "<path:secret/gpu#class>"}), "runtimeClassName"),
    ],
)
def test_what_lives_elsewhere_or_is_substituted_is_reported(read, capsys, wrapper, path):
    values = read(NVIDIA, wrapper)
    assert list(values.not_carried) == [path]
    assert f"not carried: {path}: " in capsys.readouterr().err
    assert values.device_plugin == read(NVIDIA, flux()).device_plugin


def test_a_later_file_settles_a_substitution(read):
    values = read(NVIDIA, flux({"migStrategy": "${MIG}"}), "migStrategy: mixed")
    assert (values.device_plugin.plugin.mig_strategy, values.not_carried) == ("mixed", {})


def test_a_value_file_that_is_given_lies_below_the_wrappers_own_values(write, tmp_path):
    (tmp_path / "prod.yaml").write_text("{migStrategy: single, runtimeClassName: nvidia}")
    application = write(argo(valuesObject={"migStrategy": "mixed"}, valueFiles=["$values/gpu/prod.yaml"]))
    values = helm.read_values(NVIDIA, application, tmp_path / "prod.yaml")
    assert (values.device_plugin.plugin.mig_strategy, values.device_plugin.runtime_class_name) == ("mixed", "nvidia")
    assert values.not_carried == {}


@pytest.mark.parametrize("wrap", [dict, lambda values: flux(values, "platform", "3.0.0")])
def test_an_umbrella_gives_the_chart_its_section_and_the_rest_is_reported(read, wrap):
    values = read(NVIDIA, wrap({NVIDIA: VALUES | {"enabled": True}, "other-chart": {"enabled": True}}))
    assert values.device_plugin == read(NVIDIA, VALUES).device_plugin
    assert list(values.not_carried) == ["other-chart"]
    assert read(NVIDIA, wrap({NVIDIA: {"enabled": False}})).device_plugin is None


def test_an_umbrellas_globals_reach_the_chart(read):
    values = read("health-monitoring-agent", {"global": {"region": "eu-west-1"}, "health-monitoring-agent": {}})
    assert values.health[0].agent.region == "eu-west-1"


def test_the_chart_file_beside_an_umbrellas_values_gives_the_alias_and_version(read, tmp_path):
    plain = read(NVIDIA, VALUES, version="0.17.1")
    dependency = {"name": NVIDIA, "alias": "plugin", "version": "0.17.1"}
    chart = {"apiVersion": "v2", "name": "platform", "version": "3.0.0", "dependencies": [dependency]}
    (tmp_path / "Chart.yaml").write_text(yaml.safe_dump(chart))
    assert read(NVIDIA, {"plugin": VALUES}) == plain


def test_an_application_may_install_an_umbrella_from_git_that_has_its_subcharts_name(read, write, tmp_path):
    folder = tmp_path / NVIDIA
    folder.mkdir()
    dependency = {"name": NVIDIA, "version": "0.17.1"}
    (folder / "Chart.yaml").write_text(yaml.safe_dump({"name": NVIDIA, "dependencies": [dependency]}))
    (folder / "values.yaml").write_text(yaml.safe_dump({NVIDIA: VALUES}))
    application = write(argo() | {"spec": {"source": {"path": f"apps/{NVIDIA}", "targetRevision": "main"}}})
    assert list(helm.read_values(NVIDIA, application).not_carried) == [f"apps/{NVIDIA}/values.yaml"]
    assert helm.read_values(NVIDIA, application, folder / "values.yaml") == read(NVIDIA, VALUES, version="0.17.1")


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([flux({}, "gcm")], "these are the values of gcm, not of nvidia-device-plugin"),
        ([flux(), flux(name="second")], r"HelmRelease gpu .* and HelmRelease second .* Give one release"),
        ([kubernetes("v1", "ApplicationSet", "all", spec={"a": 1})], "this is a ApplicationSet, not values"),
        ([flux(["a"])], r"spec.values: got \['a'\]. Give a map"),
        ([flux({"gdf": {}})], "values-1.yaml: gdf: the chart has no such key"),
        ([flux(version="0.12.3")], "known from 0.15"),
        ([argo(parameters=parameters(**{"a[x]": "1"}))], "got the parameter"),
        ([argo(parameters=parameters(**{".".join("a" * 2000): "1"}))], "has 2,000 parts, and Helm takes at most 30"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(read, documents, message):
    with pytest.raises(ConfigError, match=message):
        read(NVIDIA, yaml.safe_dump_all(documents))


def test_a_wrapper_of_any_shape_is_read_or_refused(read):
    rng, outcomes = random.Random(3), set()
    for _ in range(200):
        documents = json.loads(json.dumps(rng.choice(list(FORMS.values()))))
        holder = documents
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (holder[key] and isinstance(holder[key], dict | list)) or rng.random() < 0.2:
                break
            holder = holder[key]
        holder[key] = rng.choice([None, "", "x", 1.5, True, [], [1], [{}], {}, {"a": [1]}])
        try:
            outcomes.add(type(read(NVIDIA, yaml.safe_dump_all(documents))))
        except ConfigError:
            outcomes.add(ConfigError)
    assert outcomes == {helm.ChartProps, ConfigError}


def test_a_parameter_with_an_index_keeps_the_rest_of_a_value_files_list(write, tmp_path):
    tolerations = [{"key": "a", "operator": "Exists"}, {"key": "b", "operator": "Exists"}]
    (tmp_path / "prod.yaml").write_text(yaml.safe_dump({"tolerations": tolerations}))
    application = write(argo(valueFiles=["prod.yaml"], parameters=parameters(**{"tolerations[0].key": "c"})))
    values = helm.read_values(NVIDIA, application, tmp_path / "prod.yaml")
    assert list(values.device_plugin.tolerations) == [tolerations[0] | {"key": "c"}, tolerations[1]]


@pytest.mark.parametrize(
    ("given", "missing"),
    [
        (["../prod/values.yaml", "values.yaml"], []),
        (["../prod/values.yaml"], ["$values/base/values.yaml"]),
        (["../staging/values.yaml", "values.yaml"], ["$values/prod/values.yaml"]),
    ],
)
def test_value_files_of_one_name_are_told_apart_by_their_folders(write, tmp_path, monkeypatch, given, missing):
    for folder, strategy in {"base": "single", "prod": "mixed", "staging": "mixed"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "values.yaml").write_text(f"migStrategy: {strategy}")
    monkeypatch.chdir(tmp_path / "base")
    application = write(argo(valueFiles=["$values/base/values.yaml", "$values/prod/values.yaml"]))
    values = helm.read_values(NVIDIA, application, *given)
    assert (values.device_plugin.plugin.mig_strategy, list(values.not_carried)) == ("mixed", missing)


def test_a_secrets_placeholder_in_a_value_file_is_reported(write, tmp_path):
    (tmp_path / "secret.yaml").write_text('podAnnotations: {a: "<path:secret/data/x#y>", b: plain}')
    values = helm.read_values(NVIDIA, write(argo(valueFiles=["secret.yaml"])), tmp_path / "secret.yaml")
    assert (values.device_plugin.pod_annotations, list(values.not_carried)) == ({"b": "plain"}, ["podAnnotations.a"])


def test_values_come_only_from_a_config_map_in_the_releases_namespace(read):
    def within(namespace, body):
        return body | {"metadata": body["metadata"] | {"namespace": namespace}}

    release = within("gpu", flux({}, valuesFrom=[{"kind": "ConfigMap", "name": "more"}]))
    foreign = within("staging", CONFIG_MAP | {"data": {"values.yaml": "migStrategy: mixed"}})
    own = read(NVIDIA, yaml.safe_dump_all([release, within("gpu", CONFIG_MAP)]))
    assert read(NVIDIA, yaml.safe_dump_all([release, within("gpu", CONFIG_MAP), foreign])) == own
    assert list(read(NVIDIA, yaml.safe_dump_all([release, foreign])).not_carried) == ["spec.valuesFrom[0]"]


@pytest.mark.parametrize(
    ("text", "more", "expected"),
    [("new", {}, "new"), ('"true"', {}, "true"), ("'7'", {}, "7"), ('"{a,b}"', {"literal": True}, '"{a,b}"')],
)
def test_a_target_path_wins_over_the_inline_values_as_in_flux(read, text, more, expected):
    reference = {"kind": "ConfigMap", "name": "pins", "valuesKey": "a", "targetPath": "podAnnotations.a", **more}
    release = flux({"podAnnotations": {"a": "old", "b": "kept"}}, valuesFrom=[reference])
    values = read(NVIDIA, yaml.safe_dump_all([kubernetes("v1", "ConfigMap", "pins", data={"a": text}), release]))
    assert values.device_plugin.pod_annotations == {"a": expected, "b": "kept"}


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({}, {"a": "inline", "b": "file"}),
        ({"valuesMerge": "merge"}, {"a": "file", "b": "file"}),
        ({"valuesMerge": "replace"}, {"a": "inline"}),
        ({"additionalValuesFiles": ["last.yaml"]}, {"a": "last", "b": "file"}),
    ],
)
def test_a_kustomizations_files_are_read_in_kustomizes_order(write, tmp_path, entry, expected):
    (tmp_path / "own.yaml").write_text("podAnnotations: {a: file, b: file}")
    (tmp_path / "last.yaml").write_text("podAnnotations: {a: last}")
    file = write(kustomization(valuesFile="own.yaml", valuesInline={"podAnnotations": {"a": "inline"}}, **entry))
    assert helm.read_values(NVIDIA, file).device_plugin.pod_annotations == expected
    if "valuesMerge" not in entry:  # To give the file again changes nothing.
        assert helm.read_values(NVIDIA, file, tmp_path / "own.yaml").device_plugin.pod_annotations == expected


def test_kustomize_never_gives_helm_a_null_of_its_inline_values(read):
    assert read(NVIDIA, kustomization(valuesInline={"affinity": None})) == read(NVIDIA, kustomization())
    replaced = kustomization(valuesInline={"affinity": None}, valuesMerge="replace")
    assert read(NVIDIA, replaced).device_plugin.affinity is False


@pytest.mark.parametrize("order", [list, reversed])
def test_k3s_lays_the_config_over_the_chart_and_set_over_both(read, order):
    def content(**annotations):
        return yaml.safe_dump({"podAnnotations": annotations})

    chart = k3s("HelmChart", chart=NVIDIA, valuesContent=content(a="own", b="own"), set={"podAnnotations.c": "1"})
    config = k3s("HelmChartConfig", valuesContent=content(b="config", c="config"))
    props = read(NVIDIA, *order([chart, config])).device_plugin
    assert props.pod_annotations == {"a": "own", "b": "config", "c": "1"}


def test_a_kustomization_is_followed_to_its_release_and_its_generated_values(read, write, tmp_path):
    release = write(flux({}, valuesFrom=[{"kind": "ConfigMap", "name": "more"}]))
    generator = {"name": "more", "files": [f"values.yaml={write(VALUES).name}"]}
    own = {"kind": "Kustomization", "resources": [release.name, "../base"], "configMapGenerator": [generator]}
    assert read(NVIDIA, own) == read(NVIDIA, flux())
    assert list(read(NVIDIA, own | {"patches": [{"path": "a.yaml"}]}).not_carried) == ["patches"]
    assert "`kubectl kustomize`" in read(NVIDIA, own | {"components": ["../more"]}).not_carried["components"]
    with pytest.raises(ConfigError, match="Give the output of `kubectl kustomize`"):
        read(NVIDIA, {"kind": "Kustomization", "resources": ["../base"]})


def test_a_mirrors_name_is_recognised_only_with_a_version_of_that_chart(migrate):
    assert "for gpu-operator 26.3.3." in migrate(flux({}, "nvidia-gpu-operator", "26.3.3")).stdout
    refusal = migrate(flux({}, "fake-gpu-operator", "0.0.70"), status=2).stderr
    assert "install the chart fake-gpu-operator, which is not known" in refusal
