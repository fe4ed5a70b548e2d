"""The runner's commands in the test's own process, which spares each the imports."""

import io
import json
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest import mock

from projects import Project, environment
from slicewise import SlicewiseError
from slicewise.cli.commands import app


class QuickProject(Project):
    """The user's code still runs in processes of its own."""

    def __call__(self, *arguments, code=0, **variables):
        out, errors = io.StringIO(), io.StringIO()
        variables = environment(PYTHONDONTWRITEBYTECODE="1") | variables
        with (
            chdir(self.root),
            mock.patch.dict(os.environ, variables, clear=True),
            mock.patch.object(sys, "argv", ["slicewise", *arguments]),
            redirect_stdout(out),
            redirect_stderr(errors),
        ):
            try:
                ended = app(list(arguments), standalone_mode=False) or 0
            except SlicewiseError as error:
                ended = 2
                print(error, file=errors)
        printed = out.getvalue() + errors.getvalue()
        assert ended == code, printed
        return json.loads(out.getvalue()) if "--json" in arguments else printed

    def git(self, *arguments):
        """Every commit is made in the same second, so that dates cannot put them in order."""
        author = ["-c", "user.name=Test", "-c", "user.email=", "-c", "commit.gpgsign=0"]
        variables = environment(GIT_COMMITTER_DATE="2026-06-01T00:00:00Z")
        return subprocess.check_output(
            ["git", *author, *arguments], cwd=self.root, env=variables, text=True
        ).strip()

    def commit(self, message, branch="main"):
        self.git("init", "--quiet")
        self.git("checkout", "--quiet", "-B", branch)
        self.git("add", "qa", "qaboard.yaml")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def gives(self, loss):
        self.code(f"def run(context): return {{'loss': {loss}}}")


def with_one_input(root):
    project = QuickProject(root)
    project.write({"qa/batches.yaml": "all: {inputs: [a.txt]}"})
    return project
