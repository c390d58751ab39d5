"""Files as the installed NumPy writes and reads them."""

import itertools
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
from binding import DTYPES, Kiln, KilnError

kiln = Kiln()


class Files(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "a b é.npy"
        self.addCleanup(kiln.scope_close, kiln.scope_open())

    def assert_same(self, found, wanted):
        self.assertEqual((found.dtype, found.shape), (wanted.dtype.newbyteorder("="), wanted.shape))
        np.testing.assert_array_equal(found, wanted)

    def test_every_type_layout_byte_order_and_version_goes_both_ways(self):
        shapes = [(), (0,), (7,), (3, 0, 2), (2, 3, 4), (1, 2, 1, 2, 1, 2, 1, 3)]
        forms = itertools.product(DTYPES, "<>", "CF", shapes)
        for (dtype, ends, layout, shape), version in zip(
            forms, itertools.cycle([None, (1, 0), (2, 0), (3, 0), None])
        ):
            numbers = np.random.RandomState(0).uniform(0, 3, shape) * (1 - 2j if dtype.kind == "c" else 1)
            array = np.array(
                numbers // 1 if dtype.kind == "b" else numbers * 40, dtype.newbyteorder(ends), order=layout
            )
            with self.subTest(dtype=array.dtype, layout=layout, shape=shape, version=version):
                with self.path.open("wb") as file:
                    np.lib.format.write_array(file, array, version)
                loaded = kiln.load_npy(self.path)
                self.assert_same(kiln.numpy(loaded), array)
                kiln.save_npy(self.path, loaded)
                self.assert_same(np.load(self.path), array)

    def test_a_mapped_file_and_the_first_of_several_arrays(self):
        wanted = np.arange(12, dtype="f4").reshape(3, 4)
        np.lib.format.open_memmap(self.path, "w+", "f4", (3, 4), fortran_order=True)[:] = wanted
        with self.path.open("ab") as file:
            np.save(file, wanted + 1)
        self.assert_same(kiln.numpy(kiln.load_npy(self.path)), wanted)

    def test_what_is_no_array_of_numbers_is_refused_by_name(self):
        refusals = [
            (np.save, np.array([1, "a", None], object), "Python objects"),
            (np.save, {"a": 1}, "Python objects"),
            (np.save, np.zeros(2, [("x", "f4"), ("温度", "i2", (3,))]), "records"),
            (np.save, np.zeros(2, [(f"field{i}", "f4") for i in range(5000)]), "records"),
            (np.save, np.array(["a", "bc"]), "text"),
            (np.save, np.array([b"a"]), "text"),
            (np.save, np.array(["2020-01-01"], "datetime64[ns]"), "times"),
            (np.save, np.zeros(1, "timedelta64[s]"), "times"),
            (np.save, np.zeros(2, "V2"), "bfloat16"),
            (np.save, np.zeros((1,) * 9), "more than 8 dimensions"),
            (np.savez, np.zeros(2), ".npz"),
            (np.savez_compressed, np.zeros(2), ".npz"),
            (np.savetxt, np.zeros(2), "not a .npy file"),
        ]
        if np.dtype(np.longdouble).itemsize > 8:
            refusals += [
                (np.save, np.zeros(2, dtype), "long double") for dtype in (np.longdouble, np.clongdouble)
            ]
        for save, value, words in refusals:
            with self.subTest(words), warnings.catch_warnings(action="ignore"):
                with self.path.open("wb") as file:
                    save(file, value)
                with self.assertRaisesRegex(KilnError, f"a b é.npy: .*{words}"):
                    kiln.load_npy(self.path)


if __name__ == "__main__":
    unittest.main(verbosity=2)
