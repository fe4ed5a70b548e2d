"""What shell.py's processes have imported before they are forked."""

import gc
from importlib import import_module

from sqlalchemy.orm import configure_mappers

from slicewise.core.tasks import all_tasks

_LIBRARIES = "pandas pyarrow.csv pyarrow.parquet pytest rich.table scipy.special"
_LIBRARIES += " sqlalchemy.dialects.sqlite"
_OWN = "cli.admin_commands cli.commands cli.evaluating cli.release_commands report"
_OWN += " workspace.releases.decisions workspace.results workspace.saving workspace.sharing.remote"

for name in (*_LIBRARIES.split(), *(f"slicewise.{each}" for each in _OWN.split())):
    import_module(name)
all_tasks()
configure_mappers()
# A child that collected garbage among all this would have to copy its memory.
gc.freeze()
