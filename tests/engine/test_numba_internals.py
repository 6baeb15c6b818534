"""The private parts of Numba that the engine relies on. A failure here means that a release of Numba changed one."""

import numba
import numpy as np
import pytest

from coopgym_engine import numba_internals

SIGNATURE = (numba.float64[::1], numba.intp)


def build():
    @lambda function: numba_internals.jit_helper(function, checked=True)
    def largest_but(values, rank):
        return np.sort(values)[rank]

    def kernel(values, rank):
        values[0] = largest_but(values, rank)

    dispatcher = numba_internals.jit_kernel(kernel)
    return dispatcher, numba_internals.entry_point(dispatcher, SIGNATURE)


@pytest.mark.slow
def test_dumped_code_allocates_and_checks_indices_in_another_process(python, tmp_path):
    (tmp_path / "code").write_bytes(numba_internals.dump(build()[0]))
    program = """
        import numpy as np
        from coopgym_engine import numba_internals
        kernel, values = numba_internals.load(open("code", "rb").read()), np.array([3.0, 1.0, 2.0])
        kernel(values, 1)
        print(values[0])
        kernel(values, 3)
    """
    done = python(program, check=False)
    assert done.stdout == "2.0\n"
    assert "IndexError" in done.stderr


def test_a_kernel_is_called_without_dispatch_and_counts_no_references():
    def double(values, k):
        values[k] *= 2

    dispatcher, values = numba_internals.jit_kernel(double), np.ones(2)
    entry_point = numba_internals.entry_point(dispatcher, SIGNATURE)
    entry_point(values, 0)
    numba_internals.load(numba_internals.dump(dispatcher))(values, 1)
    assert values.tolist() == [2, 2]
    assert type(entry_point).__name__ == "builtin_function_or_method"
    assert "NRT_incref" not in dispatcher.inspect_llvm(SIGNATURE)


def test_the_toolchain_names_the_features_of_the_cpu():
    *_, features = numba_internals.toolchain()[-1]
    assert "+" in features
