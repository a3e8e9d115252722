import os
import subprocess

from tests.sapri.command import SAPRI, sapri


def test_only_the_first_run_says_that_it_compiles(tmp_path):
    sapri("simulate", tmp_path / "sea.ast", "--turns", 1, "--spokes", 128, "--cells", 64)
    command, cold = [SAPRI, "inspect", tmp_path / "sea.ast"], os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.run(command, env=cold, capture_output=True, text=True) for _ in range(2))
    assert first.stderr.startswith("Compiling the inner loops of acquisition.")
    assert (second.stderr, second.stdout) == ("", first.stdout)
