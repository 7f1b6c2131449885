import json
from pathlib import Path

from test_processes import launch


def test_processes_share_the_items_and_the_first_keeps_all_their_vectors(tmp_path):
    done = launch(tmp_path, Path(__file__).parent / "launched" / "encoding.py")
    assert done.returncode == 0, done.stderr
    first, second = (json.loads((tmp_path / f"seen-{rank}.json").read_text()) for rank in (0, 1))
    # Its own share, what the second could not read, and in the rerun only what is not cached.
    assert first == [0, 2, 4, 6, 5, 4]
    assert second == [1, 3, 5]
