"""Input as people have it."""

import codecs
import gzip
import json
import os
import random
import tracemalloc

import pytest
import yaml

from cdk8s_gpu import ConfigError
from cdk8s_gpu.analysis.reading import read_documents, split_clusters
from cdk8s_gpu.analysis.reading.documents import locate_documents
from cdk8s_gpu.analysis.reading.inputs import read_input, read_manifests
from cdk8s_gpu.analysis.reading.json_decoder import Decoder
from cdk8s_gpu.analysis.reading.parsed import MAX_BYTES, MAX_DEPTH
from tests.support.checking import config_map, daemon_set, write_yaml

OBJECTS = [config_map("settings", {"script": "echo größe\nexit 0\n", "on": "no"}), daemon_set()]
YAML = yaml.safe_dump_all(OBJECTS, explicit_start=True, allow_unicode=True)
LIST = {"apiVersion": "v1", "kind": "List", "items": OBJECTS}
HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"

FORMS = {
    "documents": YAML,
    "Helm's comments and empty documents": "---\n# Source: a.yaml\n---\n\n" + YAML + "---\n# nothing\n...\n---\n",
    "Helm's report of a download": "Pulled: registry.example.com/charts/a:1.0.0\nDigest: sha256:abc\n" + YAML,
    "YAML list": yaml.safe_dump(LIST),
    "flow style": yaml.safe_dump_all(OBJECTS, default_flow_style=True),
    "JSON list": json.dumps(LIST, indent="\t", ensure_ascii=False),
    "JSON array": json.dumps(OBJECTS),
    "JSON values in a row": "\n".join(map(json.dumps, OBJECTS)),
    "JSON between separators": "\n---\n".join(map(json.dumps, OBJECTS)),
    "a list in a list": json.dumps({**LIST, "items": [LIST, None]}),
    "with a kustomization": YAML + "---\napiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
}


def bodies(*paths):
    return [each.body for each in read_manifests(paths)]


def names(*paths):
    return [each["metadata"]["name"] for each in bodies(*paths)]


def saved(folder, content, name="in.yaml"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def saved_map(folder, name):
    return write_yaml(folder / f"{name}.yaml", [config_map(name.rpartition("/")[2], {})])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_in_every_encoding_gives_the_same_objects(tmp_path, form):
    for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        for mark in ("", "\ufeff"):
            for line_end in ("\n", "\r\n"):
                content = (mark + FORMS[form].replace("\n", line_end)).encode(encoding)
                assert bodies(saved(tmp_path, content)) == OBJECTS, (encoding, mark, line_end)


def test_files_that_were_joined_with_their_marks(tmp_path):
    assert bodies(saved(tmp_path, (codecs.BOM_UTF8 + YAML.encode()) * 2)) == OBJECTS * 2


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"# comment\n---\n{HEAD}---\n\n# comment\n{HEAD}", [3, 10]),
        ("kind: ConfigMapList\napiVersion: v1\nitems:\n- metadata: {name: a}\n\n- metadata: {name: b}\n", [4, 6]),
        ('{"kind": "ConfigMapList", "apiVersion": "v1", "items": [\n\n{"metadata": {"name": "a"}}]}', [3]),
        (f"\n[\n{json.dumps(OBJECTS[1])},\n\n{json.dumps(OBJECTS[0])}]\n{json.dumps(OBJECTS[1])}", [3, 5, 6]),
    ],
)
def test_each_object_knows_its_line(tmp_path, text, lines):
    assert [each.line for each in read_manifests([saved(tmp_path, text)])] == lines


def test_scalars_mean_what_they_do_to_kubectl(tmp_path):
    text = "[no, y, 0755, 0o14, 008, 1e3, 1_000, ~, 2026-12-25, 12:30, 535.104.05, =, '1', !!str 1]"
    expected = [False, True, 493, 12, 8, 1000, 1000, None, "2026-12-25", "12:30", "535.104.05", "=", "1", "1"]
    assert json.dumps(read_documents(saved(tmp_path, text))) == json.dumps([expected])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"""["it\'s", "a\\'b", 'c\', 'd\''e', f\'g]""", ["it's", "a\\'b", "c\\", "d\\'e", "f\\'g"]),
        ("- |\n  echo \\'a\n", ["echo \\'a\n"]),
        ("- |\n  no final newline", ["no final newline\n"]),
        ("- >\n  no final newline", ["no final newline\n"]),
        ("- |-\n  no final newline", ["no final newline"]),
        ('{"a": [2112.0, 1e3, 0.5], "b": -1.0}', {"a": [2112, 1000, 0.5], "b": -1}),
        ("[&a 1, *a, &a 2, *a]", [1, 1, 2, 2]),
        ("{a: 0, <<: [{a: 1}, {a: 2, b: 2}], '<<': 3, no: 4}", {"a": 1, "b": 2, "<<": 3, "false": 4}),
    ],
)
def test_where_kubectl_and_python_differ_kubectl_is_followed(tmp_path, text, expected):
    assert json.dumps(read_documents(saved(tmp_path, text))) == json.dumps([expected])


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_unneeded_lists_are_not_kept(tmp_path, dump):
    path = saved(tmp_path, dump({"items": [{"status": {"images": [1]}, "labels": {"images": "text"}}]}))
    (document,) = locate_documents(path, unneeded={"images"})
    assert document.data == {"items": [{"status": {"images": []}, "labels": {"images": "text"}}]}


def test_an_alias_is_a_copy(tmp_path):
    (data,) = read_documents(saved(tmp_path, "a: &a {x: [1], z: 1}\nb: *a\nc: {<<: *a, z: 2}"))
    data["a"]["x"].append(2)
    assert (data["b"], data["c"]) == ({"x": [1], "z": 1}, {"x": [1], "z": 2})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + "data:\n\ta: b\n", ":6: not valid YAML.*Indent with spaces"),
        (HEAD + " data: {}\n", ":5: not valid YAML"),
        (HEAD + "data:\n  a: 'open\n", ":7: .*starts on line 6"),
        (HEAD + "data: {{ .Values.data }}\n", ":5: .*pipe in `helm template`"),
        (HEAD + HEAD, ":6: a second `kind`.*---"),
        (HEAD + "data: *gone\n", r":5: an alias here refers to no anchor"),
        (HEAD + "data: &loop [*loop]\n", r":5: an alias here refers to no anchor"),
        (HEAD + "data: \x1b[31m\n", ":5: .*Turn off colour"),
        (HEAD + "data: .inf\n", ":5: a value here is a number that Kubernetes cannot hold"),
        ((HEAD + "# größe\n").encode("cp1252"), ":5: byte 0xf6 is not UTF-8 text"),
        (gzip.compress(HEAD.encode(), mtime=0), ":1: .*unpack it if it is compressed"),
        (json.dumps(LIST, indent=1)[:200], r":\d+: not valid JSON.*cut short"),
        ('{"kind": "List",\n "items": [{"a": 1 "b": 2}]}', ":2: not valid JSON.*commas"),
        ('{"kind": "List",\n}\n{', ":2: not valid JSON: expecting property name"),
        ('{"kind": "List",\n"a": [NaN]}', ":2: a value here is a number that Kubernetes cannot hold"),
        ('{"items": [\n{"a": NaN}]}', ":2: a value here is a number that Kubernetes cannot hold"),
        (HEAD + "---\nreplicas: 2\n", ":6: this document has no `kind`"),
        (HEAD + "---\nkind: Pod\n", ":6: this document has no `apiVersion`"),
        ("apiVersion: v1\nkind: Pod\n", ":1: this Pod has no `metadata.name`"),
        (HEAD.replace("name: a", "name: 1234"), ":1: `metadata.name` is 1234.*Quote it"),
        (HEAD.replace("Map", "Map."), ":1: 'ConfigMap.' is not a valid `kind`"),
        (HEAD.replace("v1", "'v1 '"), ":1: 'v1 ' is not a valid `apiVersion`"),
        (f"```yaml\n{HEAD}```\n", ":1: .*Remove the Markdown fence"),
        (HEAD.replace(": ", ":\xa0", 1), ":2: .*no-break spaces"),
        ("// a note\n" + json.dumps(LIST, indent=1), ":3: .*Remove the // comment"),
        ("just words", ":1: this is plain text, and not a Kubernetes object"),
        ("", ": there are no Kubernetes objects"),
        ("---\n# nothing\n", ": there are no Kubernetes objects"),
        (json.dumps({**LIST, "items": []}), ": there are no Kubernetes objects"),
    ],
)
def test_a_broken_file_gets_its_name_line_and_cause(tmp_path, content, message):
    with pytest.raises(ConfigError, match=f"in.yaml{message}"):
        bodies(saved(tmp_path, content))


def test_damaged_json_is_read_as_the_standard_library_reads_it():
    rng, outcomes = random.Random(1), set()
    samples = [
        {"kind": "List", "items": [{"a": [1]}, None, []], "": {}},
        [{}, "x"],
        {"items": []},
        {"items": 1},
        {},
        [],
    ]
    for _ in range(3000):
        text = json.dumps(rng.choice(samples), indent=rng.choice([None, 1]))
        at = rng.randrange(1, len(text))
        text = text[:at] + rng.choice(["", " ", *'{}[],:"1']) + text[at + rng.randrange(2) :]
        try:
            expected = [json.loads(text)]
        except json.JSONDecodeError:
            expected = None
        try:
            found = [document.data for document in Decoder(text, frozenset()).documents()]
        except json.JSONDecodeError:
            found = None
        assert found == expected or (expected is None and len(found) > 1), text  # Values in a row are ours alone.
        outcomes.add(found is None)
    assert outcomes == {True, False}


def test_damage_anywhere_is_read_or_refused(tmp_path):
    rng = random.Random(1)
    outcomes = set()
    for _ in range(600):
        data = bytearray(rng.choice(list(FORMS.values())).encode())
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 5, 10_000])] = rng.choices(b"{}[]:,-*&!|>'\"\\#%? \t\n\0\xff0a", k=2)
        try:
            outcomes.add(bool(bodies(saved(tmp_path, bytes(data)))))
        except ConfigError as error:
            assert str(error).startswith(str(tmp_path / "in.yaml"))
            outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a": ', "}"), ("{a: ", "}")])
def test_nesting_past_the_limit_is_refused(tmp_path, opening, closing, depth):
    assert read_documents(saved(tmp_path, opening * MAX_DEPTH + "1" + closing * MAX_DEPTH))
    with pytest.raises(ConfigError, match="nested more than 200 levels"):
        read_documents(saved(tmp_path, opening * depth + "1" + closing * depth))


def test_aliases_that_multiply_are_refused(tmp_path):
    text = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))
    with pytest.raises(ConfigError, match=r"in\.yaml:7: aliases expand to more than 500,000"):
        read_documents(saved(tmp_path, text))


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    os.truncate(saved(tmp_path, HEAD), MAX_BYTES + 1)
    with pytest.raises(ConfigError, match="larger than 512 MiB"):
        bodies(tmp_path / "in.yaml")


def test_a_small_file_takes_little_memory_to_read(tmp_path):
    path = saved(tmp_path, "a: b\n")
    tracemalloc.start()
    try:
        read_documents(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < MAX_BYTES // 50


def test_a_folder_is_read_in_order_and_other_files_are_passed_over(tmp_path):
    for name in ("b", "a/deep", ".git/hidden"):
        saved_map(tmp_path, name)
    saved(tmp_path, json.dumps(config_map("c", {})), "c.JSON")
    saved(tmp_path, "replicas: 2", "values.yaml")
    saved(tmp_path, "[unclosed", "README.md")
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert names(tmp_path, tmp_path / "b.yaml") == ["deep", "b", "c"]
    [skipped] = read_input([tmp_path]).unread
    assert skipped.name == str(tmp_path / "values.yaml")
    assert skipped.problem == "It was skipped, since it holds no Kubernetes objects."


@pytest.mark.parametrize("given", ["overlay", "overlay/kustomization.yaml"])
def test_a_kustomization_that_only_lists_resources_is_followed(tmp_path, given):
    saved_map(tmp_path, "base/listed")
    saved_map(tmp_path, "base/unlisted")
    saved(tmp_path, "resources: [listed.yaml]", "base/kustomization.yaml")
    saved(tmp_path, "resources: [../base, .]", "overlay/kustomization.yaml")
    assert names(tmp_path / given) == ["listed"]


def test_a_kustomization_that_changes_objects_is_never_passed_over_in_silence(tmp_path):
    saved_map(tmp_path, "whole")
    saved_map(tmp_path, "patch")
    kustomization = saved(tmp_path, "resources: [whole.yaml]\npatches: [{path: patch.yaml}]", "kustomization.yaml")
    for path in (tmp_path, kustomization):
        found = read_input([path])
        assert [each.file for each in found.manifests] == list(found.patched_files) == [str(tmp_path / "whole.yaml")]
        assert [unread.name for unread in found.unread] == [str(kustomization)]
        with pytest.raises(ConfigError, match=r"Only Kustomize can apply its patches.*kubectl kustomize"):
            bodies(path)


def test_a_listed_file_that_is_missing_is_refused_whatever_else_the_folder_holds(tmp_path):
    saved_map(tmp_path, "base/present")
    base = saved(tmp_path, "resources: [present.yaml, gone.yaml]", "base/kustomization.yaml")
    saved(tmp_path, "resources: [base]", "kustomization.yaml")
    with pytest.raises(ConfigError, match=r"gone\.yaml: there is no such file") as raised:
        read_input([tmp_path])
    assert str(raised.value).endswith(f"Check the path. It is listed in {base}.")


def test_each_folder_with_stage_folders_is_a_cluster(tmp_path):
    for name in ("a/0-cluster/one", "a/1-agents/two", "a/extra/three", "b/1-agents/four", "loose"):
        saved_map(tmp_path, name)
    clusters = split_clusters(read_manifests([tmp_path]))
    assert {key: [each.body["metadata"]["name"] for each in value] for key, value in clusters.items()} == {
        str(tmp_path / "a"): ["one", "two", "three"],
        str(tmp_path / "b"): ["four"],
        "": ["loose"],
    }
    assert list(split_clusters(read_manifests([tmp_path / "b", tmp_path / "loose.yaml"]))) == [str(tmp_path / "b")]
