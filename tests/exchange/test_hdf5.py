import zlib

import numpy as np
import pytest

from neurohdc.errors import InputError
from neurohdc.exchange.hdf5 import read_hdf5

h5py = pytest.importorskip("h5py")


def test_a_file_becomes_plain_data(tmp_path):
    with h5py.File(tmp_path / "a", "w") as file:
        file["text"], file["g/names"], file["g/number"] = "Alcalá", np.array([b"a", b"bc"]), 3
        file.create_dataset("big-endian", data=np.eye(2, dtype=">f4"), compression="lzf")
        file["none"], file["flag"] = np.zeros((0, 2)), True
    tree = read_hdf5(tmp_path / "a")
    assert (tree["text"], tree["g"]["names"].tolist()) == ("Alcalá", ["a", "bc"])
    assert (tree["g"]["number"], tree["flag"], tree["none"].shape) == (3, True, (0, 2))
    assert tree["big-endian"].dtype == np.float32
    np.testing.assert_array_equal(tree["big-endian"], np.eye(2))


def virtual(file, other):
    layout = h5py.VirtualLayout((1,), int)
    layout[:] = h5py.VirtualSource(other, "secret", (1,))
    file.create_virtual_dataset("x", layout)


def bomb(file, other):
    """One small chunk whose stream unpacks to 512 MiB."""
    packer = zlib.compressobj(1)
    stream = b"".join([*(packer.compress(bytes(2**24)) for _ in range(32)), packer.flush()])
    dataset = file.create_dataset("x", (8,), "u1", chunks=(8,), compression="gzip")
    dataset.id.write_direct_chunk((0,), stream)


def put(value):
    return lambda file, other: file.__setitem__("x", value(file, other))


def declare(*arguments, **options):
    return lambda file, other: file.create_dataset("x", *arguments, **options)


FAULTS = {
    "external link": (put(lambda file, other: h5py.ExternalLink(other, "secret")), "is a link"),
    "soft link": (put(lambda file, other: h5py.SoftLink("/")), "is a link"),
    "cycle": (put(lambda file, other: file["/"]), "nested more than 32"),
    "virtual": (virtual, "elsewhere"),
    "storage": (lambda f, other: f.create_dataset("x", (8,), "u1", external=other), "elsewhere"),
    "plugin": (declare((8,), "u1", compression=32015, allow_unknown_filter=True), "neither gzip"),
    "huge": (declare((2**20, 2**20), "f4", chunks=True), "too large"),
    "huge chunk": (declare((1,), "u1", chunks=(2**31,), maxshape=(None,)), "too large"),
    "many chunks": (declare((2**20,), "u1", chunks=(1,)), "too large"),
    "many texts": (declare((2**20,), h5py.string_dtype()), "too large"),
    "reference": (declare((1,), h5py.ref_dtype), "neither real numbers nor text"),
    "bomb": (bomb, "damaged"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_what_leaves_the_file_or_its_limits_is_refused(fault, tmp_path):
    with h5py.File(tmp_path / "other", "w") as file:
        file["secret"] = [7]
    write, message = FAULTS[fault]
    with h5py.File(tmp_path / "a.net", "w") as file:
        write(file, str(tmp_path / "other"))
    with pytest.raises(InputError, match=f"a.net: .*{message}"):
        read_hdf5(tmp_path / "a.net")


def test_damage_is_one_message_even_if_the_library_loops_on_it(tmp_path):
    with h5py.File(tmp_path / "a", "w") as file:
        file["text"] = "abc"
    content = bytearray((tmp_path / "a").read_bytes())
    (tmp_path / "cut").write_bytes(content[:1000])
    first_text = content.index(b"GCOL") + 16
    content[first_text : first_text + 16] = bytes(16)  # free space of no length
    (tmp_path / "endless").write_bytes(content)
    for name in ("cut", "endless"):
        with pytest.raises(InputError, match=f"{name}: is damaged"):
            read_hdf5(tmp_path / name)
