"""Write the fixture of a new format: `python tests/team/keep_format.py`. Old ones never change."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

from histories import add_a_settled_doubt_and_an_accepted_loss, fill, summary
from questions import store_questions
from slicewise import Workspace
from slicewise.db.migrate import FORMAT
from slicewise.workspace.sharing import contents

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fill(workspace := Workspace(Path(scratch, "filled")))
        add_a_settled_doubt_and_an_accepted_loss(workspace)
        store_questions(workspace)  # a bundle is of the newest format only if it has embeddings
        workspace.upkeep.backup(copy := Path(scratch, "copy"))
        (folder := Path(__file__).with_name("formats")).mkdir(exist_ok=True)
        for name in (f"workspace-{FORMAT}", f"bundle-{contents.FORMAT}"):
            if not (file := folder / f"{name}.zip").exists():
                if name.startswith("bundle"):
                    workspace.bundles.export(file)
                else:
                    shutil.make_archive(folder / name, "zip", copy)
                file.with_suffix(".json").write_text(json.dumps(summary(workspace)) + "\n")
