import hashlib
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelcast.core.errors import InputError
from kernelcast.core.expansion import Expansion
from kernelcast.io.model_file import FORMAT, VERSION, read_model, write_model

MODEL = Expansion(
    np.asfortranarray(np.arange(6, dtype=np.float32).reshape(3, 2)), 2.0, np.array([1.0, -2, 3])
)


def forge(path, tree, arrays=b"", version=VERSION):
    """A file with a right checksum and any content."""
    tree = json.dumps(tree).encode()
    manifest = {"format": FORMAT, "version": version, "sha256": hashlib.sha256(tree + arrays).hexdigest()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (
            ("manifest.json", json.dumps(manifest)),
            ("model.json", tree),
            ("arrays.bin", arrays),
        ):
            archive.writestr(name, content)
    return path


def test_every_kind_of_value_comes_back(tmp_path):
    arrays = [
        np.array(["a", "北京"]),
        np.array(["2020-01"], "M8[M]"),
        np.zeros((0, 3)),
        np.array([True]),
        np.array([""]),
    ]
    value = {
        "plain": [None, True, 2**70, -0.0, float("inf"), "é", (1, [2])],
        3: np.float32(1.5),
        "arrays": arrays,
    }
    write_model(value, tmp_path / "m.kc")
    assert repr(read_model(tmp_path / "m.kc")) == repr(value)


def test_a_model_predicts_the_same_and_saves_the_same_bytes(tmp_path):
    write_model(MODEL, tmp_path / "a.kc")
    loaded = read_model(tmp_path / "a.kc")
    write_model(loaded, tmp_path / "b.kc")
    np.testing.assert_array_equal(loaded.predict(np.eye(2)), MODEL.predict(np.eye(2)))
    assert (tmp_path / "a.kc").read_bytes() == (tmp_path / "b.kc").read_bytes()


@pytest.mark.parametrize("value", [object(), np.array([None]), len])
def test_code_is_not_saved(tmp_path, value):
    with pytest.raises(InputError, match="cannot be saved"):
        write_model([value], tmp_path / "m.kc")
    assert not list(tmp_path.iterdir())


def test_foreign_and_newer_files_are_refused(saved, tmp_path):
    for content in (b"", b"year,y\n", pickle.dumps([1])):
        with pytest.raises(InputError, match="not a kernelcast model"):
            read_model(saved(content))
    with pytest.raises(InputError, match="newer kernelcast"):
        read_model(forge(tmp_path / "m.kc", None, version=VERSION + 1))
    with pytest.raises(InputError, match="unknown here"):
        read_model(forge(tmp_path / "m.kc", {"class": ["builtins.print", {}]}))
    with pytest.raises(InputError, match="damaged"):
        read_model(forge(tmp_path / "m.kc", {"array": ["|O8", [1], "C"]}, bytes(8)))


def test_any_cut_or_changed_byte_is_refused_or_harmless(tmp_path):
    path = tmp_path / "m.kc"
    write_model(MODEL, path)
    whole, refused = path.read_bytes(), 0
    for i in range(len(whole)):
        for content in (whole[:i], whole[:i] + bytes([whole[i] ^ (1 << i % 8)]) + whole[i + 1 :]):
            path.write_bytes(content)
            try:
                assert repr(read_model(path)) == repr(MODEL)
            except InputError:
                refused += 1
    assert refused > 1.5 * len(whole)


LEAVES = st.sampled_from([None, 0, -1, 3, 2**62, 1e308, "C", "<f8", "<U1", "<M8[x]", "nan", "expansion"])
TAGS = st.sampled_from(["float", "tuple", "dict", "class", "scalar", "array", "centres"])
ARRAYS = st.tuples(LEAVES, st.lists(LEAVES, max_size=3), st.just("C")).map(lambda parts: {"array": parts})
TREES = st.recursive(
    LEAVES | ARRAYS, lambda tree: st.lists(tree, max_size=3) | st.dictionaries(TAGS, tree, max_size=2)
)


@settings(max_examples=200)
@given(tree=TREES)
def test_any_tree_gives_a_value_that_saves_or_our_error(tmp_path_factory, tree):
    path = forge(tmp_path_factory.getbasetemp() / "forged.kc", tree, bytes(24))
    try:
        value = read_model(path)
    except InputError:
        return
    write_model(value, path)
    assert repr(read_model(path)) == repr(value)
