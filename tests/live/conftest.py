import pytest

from live.rehearsal import Rehearsal, configure


@pytest.fixture
def rehearse(tmp_path):
    made = []

    def make(grids, hosts=None, dry_run=False, measure=None, **keys):
        config = configure(tmp_path, grids if isinstance(grids, dict) else {"a": grids}, **keys)
        made.append(Rehearsal(config, hosts, dry_run, **({"measure": measure} if measure else {})))
        return made[-1]

    yield make
    for each in made:
        each.kill()
